# The class as the Python module ferry_vtk, wrapped by VTK's own tool.
find_package(VTK REQUIRED COMPONENTS CommonCore CommonDataModel WrappingPythonCore WrappingTools)
find_package(Python3 ${VTK_PYTHON_VERSION} REQUIRED COMPONENTS Interpreter Development.Module)

set(header ${PROJECT_SOURCE_DIR}/vtkFerryCellLocator.h)
set(hierarchy ${CMAKE_CURRENT_BINARY_DIR}/hierarchy.txt)
file(CONFIGURE OUTPUT ${hierarchy}
     CONTENT "vtkFerryCellLocator : vtkAbstractCellLocator ; vtkFerryCellLocator.h ; ferry_vtk\n")
get_target_property(data_model VTK::CommonDataModel INTERFACE_vtk_module_hierarchy)
get_target_property(core VTK::CommonCore INTERFACE_vtk_module_hierarchy)
add_custom_command(
  OUTPUT wrapper.cpp
  COMMAND VTK::WrapPython -o wrapper.cpp --types ${core} --types ${data_model} --types ${hierarchy}
          "-I$<JOIN:$<TARGET_PROPERTY:VTK::CommonCore,INTERFACE_INCLUDE_DIRECTORIES>,;-I>" ${header}
  DEPENDS ${header}
  COMMAND_EXPAND_LISTS VERBATIM)
set_source_files_properties(wrapper.cpp PROPERTIES COMPILE_OPTIONS -w)

set(FERRY_VTK_PYTHON_DIR "" CACHE STRING "Where to install ferry_vtk; default: that Python's own")
if(NOT FERRY_VTK_PYTHON_DIR)
  cmake_path(GET Python3_SITEARCH FILENAME packages) # Debian's is dist-packages
  set(FERRY_VTK_PYTHON_DIR lib/python${Python3_VERSION_MAJOR}.${Python3_VERSION_MINOR}/${packages})
endif()
cmake_path(ABSOLUTE_PATH FERRY_VTK_PYTHON_DIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
           OUTPUT_VARIABLE installed)
file(RELATIVE_PATH to_library ${installed} ${CMAKE_INSTALL_FULL_LIBDIR})

Python3_add_library(ferry_vtk MODULE module.cpp wrapper.cpp)
target_link_libraries(ferry_vtk PRIVATE ferry-vtk VTK::WrappingPythonCore)
set_target_properties(ferry_vtk PROPERTIES
  INSTALL_RPATH "$ORIGIN/${to_library}"
  INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ferry_vtk DESTINATION ${FERRY_VTK_PYTHON_DIR})
