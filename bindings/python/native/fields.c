/* Options and info structs as dicts. */
#include "native.h"

static bool read_value(PyObject *value, field_kind kind, void *member)
{
    Py_ssize_t length;
    switch (kind) {
    case FIELD_BOOL:
        *(bool *)member = PyObject_IsTrue(value) > 0;
        break;
    case FIELD_ENUM:
        *(unsigned *)member = (unsigned)PyLong_AsLong(value);
        break;
    case FIELD_INT64:
        *(int64_t *)member = PyLong_AsLongLong(value);
        break;
    case FIELD_DOUBLE:
        *(double *)member = PyFloat_AsDouble(value);
        break;
    case FIELD_TEXT:
        *(const char **)member = PyUnicode_AsUTF8AndSize(value, &length);
        break;
    case FIELD_CHARS:
        PyErr_BadArgument();
        break;
    }
    return !PyErr_Occurred();
}

/* Python's own message would not say which argument it was. */
static void blame(const field *entry, PyObject *value)
{
    static const char *const wanted[] = {
        [FIELD_BOOL] = "a truth value", [FIELD_ENUM] = "an integer", [FIELD_INT64] = "an integer",
        [FIELD_DOUBLE] = "a number",    [FIELD_TEXT] = "a string",   [FIELD_CHARS] = "an option",
    };
    bool too_large = PyErr_ExceptionMatches(PyExc_OverflowError);
    if (!too_large && !PyErr_ExceptionMatches(PyExc_TypeError))
        return;
    PyErr_Clear();
    if (too_large)
        PyErr_Format(PyExc_ValueError, "%s: the number is too large", entry->name);
    else
        PyErr_Format(PyExc_TypeError, "%s: %R is not %s", entry->name, value, wanted[entry->kind]);
}

bool fields_read(PyObject *dict, const field *table, void *target)
{
    PyObject *name;
    PyObject *value;
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &name, &value);) {
        if (value == Py_None)
            continue;
        const field *entry = table;
        while (entry->name && PyUnicode_CompareWithASCIIString(name, entry->name) != 0)
            entry++;
        if (!entry->name) {
            PyErr_Format(PyExc_TypeError, "%R is not an option", name);
            return false;
        }
        if (!read_value(value, entry->kind, (char *)target + entry->offset)) {
            blame(entry, value);
            return false;
        }
    }
    return true;
}

PyObject *text_of(const char *text)
{
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace") : none_if(true);
}

static PyObject *value_of(field_kind kind, const void *member)
{
    switch (kind) {
    case FIELD_BOOL:
        return PyBool_FromLong(*(const bool *)member);
    case FIELD_ENUM:
        return PyLong_FromUnsignedLong(*(const unsigned *)member);
    case FIELD_INT64:
        return PyLong_FromLongLong(*(const int64_t *)member);
    case FIELD_DOUBLE:
        return PyFloat_FromDouble(*(const double *)member);
    case FIELD_TEXT:
        return text_of(*(const char *const *)member);
    default:
        return text_of(member);
    }
}

PyObject *fields_to_dict(const field *table, const void *source)
{
    PyObject *dict = PyDict_New();
    for (const field *entry = table; dict && entry->name; entry++) {
        PyObject *value = value_of(entry->kind, (const char *)source + entry->offset);
        if (!value || PyDict_SetItemString(dict, entry->name, value) < 0)
            Py_CLEAR(dict);
        Py_XDECREF(value);
    }
    return dict;
}
