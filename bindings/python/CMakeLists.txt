# The Python package. pip builds it through pyproject.toml. With -DFERRY_PYTHON=ON it is left in
# the build folder instead, to be used with PYTHONPATH=build/python.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
Python_add_library(ferry_python MODULE ${sources})
target_link_libraries(ferry_python PRIVATE ferry)
set(package ${PROJECT_BINARY_DIR}/python/ferry)
set_target_properties(ferry_python PROPERTIES OUTPUT_NAME _native INSTALL_RPATH $ORIGIN
                                              LIBRARY_OUTPUT_DIRECTORY ${package})

# From 3.11 on, the stable ABI has all that is needed, and one wheel serves every later Python.
if(Python_VERSION VERSION_GREATER_EQUAL 3.11)
  target_compile_definitions(ferry_python PRIVATE Py_LIMITED_API=0x030B0000)
  set_target_properties(ferry_python PROPERTIES SUFFIX .abi3.so)
endif()

if(NOT SKBUILD)
  file(MAKE_DIRECTORY ${package})
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/ferry ferry/*)
  foreach(module IN LISTS modules)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/ferry/${module} ${package}/${module} SYMBOLIC)
  endforeach()
  return()
endif()

# A wheel cannot hold links, so its library has one name.
set_property(TARGET ferry PROPERTY VERSION)
set_property(TARGET ferry PROPERTY SOVERSION)
install(TARGETS ferry ferry_python LIBRARY DESTINATION ferry COMPONENT python)
if(TARGET ferry_program)
  install(TARGETS ferry_program RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
else()
  install(PROGRAMS no-program RENAME ferry DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()
