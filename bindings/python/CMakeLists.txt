# The Python package. pip builds it through pyproject.toml. With -DFERRY_PYTHON=ON it is left in
# the build folder instead, to be used with PYTHONPATH=build/python.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

set(package ${PROJECT_BINARY_DIR}/python/ferry)

function(python_module target name library)
  Python_add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE ${library})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} INSTALL_RPATH $ORIGIN
                                             LIBRARY_OUTPUT_DIRECTORY ${package})
  # From 3.11 on, the stable ABI has all that is needed, and one wheel serves every later Python.
  if(Python_VERSION VERSION_GREATER_EQUAL 3.11)
    target_compile_definitions(${target} PRIVATE Py_LIMITED_API=0x030B0000)
    set_target_properties(${target} PROPERTIES SUFFIX .abi3.so)
  endif()
endfunction()

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
python_module(ferry_python _native ferry ${sources})

# Dask's workers read images with the program's decoders, where those can be built.
if(TARGET ferry_cli)
  python_module(ferry_python_decoders _decoders ferry_cli native/decoders/module.c)
  add_dependencies(ferry_python ferry_python_decoders)
  set(formats "BMP PNM")
  foreach(format PNG JPEG TIFF WEBP)
    if(cli_${format}_FOUND)
      string(APPEND formats " ${format}")
    endif()
  endforeach()
  target_compile_definitions(ferry_python_decoders PRIVATE FORMATS="${formats}")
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
  install(TARGETS ferry_python_decoders LIBRARY DESTINATION ferry COMPONENT python)
  install(TARGETS ferry_program RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
else()
  install(PROGRAMS no-program RENAME ferry DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()
