// The Python module round the class that vtkWrapPython has wrapped.
#include <vtkPython.h>

#include <vtkPythonUtil.h>

extern "C" void PyVTKAddFile_vtkFerryCellLocator(PyObject *dictionary);

PyMODINIT_FUNC PyInit_ferry_vtk()
{
    static PyModuleDef definition{};
    definition.m_base = PyModuleDef_HEAD_INIT;
    definition.m_name = "ferry_vtk";
    definition.m_doc = "vtkFerryCellLocator: Ferry's cell locator as a vtkAbstractCellLocator.";

    PyObject *bases = PyImport_ImportModule("vtkmodules.vtkCommonDataModel");
    PyObject *module = bases ? PyModule_Create(&definition) : nullptr;
    Py_XDECREF(bases);
    if (!module)
        return nullptr;
    PyVTKAddFile_vtkFerryCellLocator(PyModule_GetDict(module));
    vtkPythonUtil::AddModule("ferry_vtk");
    return module;
}
