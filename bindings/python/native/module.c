#include "native.h"

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "ferry._native", .m_size = -1};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    PyMethodDef *const tables[] = {
        array_functions,  cells_functions,    channelizer_functions, device_functions,
        dlpack_functions, pipeline_functions, plan_functions,        program_functions,
        queue_functions,  tiles_functions,    trace_functions,       tuner_functions,
    };
    PyObject *module = PyModule_Create(&definition);
    bool ok = module && PyModule_AddStringConstant(module, "version", ferry_version()) == 0;
    for (size_t i = 0; ok && i < sizeof tables / sizeof(PyMethodDef *); i++)
        ok = PyModule_AddFunctions(module, tables[i]) == 0;
    if (!ok)
        Py_CLEAR(module);
    return module;
}
