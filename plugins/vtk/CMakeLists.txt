cmake_minimum_required(VERSION 3.20)
project(FerryVTK LANGUAGES C CXX) # some of VTK's dependencies are found with a C compiler

option(FERRY_VTK_TESTS "Build the tests, which need GoogleTest" OFF)
option(FERRY_WERROR "Treat warnings as errors" OFF)
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
include(GNUInstallDirs)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${FERRY_WERROR}>:-Werror>)

find_package(VTK 9.1 REQUIRED COMPONENTS CommonCore CommonDataModel
             OPTIONAL_COMPONENTS WrappingPythonCore WrappingTools)
option(FERRY_VTK_PYTHON "Build the Python module ferry_vtk" ${VTK_WrappingPythonCore_FOUND})

# Ferry as it is installed on CMAKE_PREFIX_PATH, or else as it is built in this checkout.
set(checkout ${PROJECT_SOURCE_DIR}/../..)
find_library(FERRY_LIBRARY ferry HINTS ${checkout}/build REQUIRED)
find_path(FERRY_INCLUDE_DIR ferry/cells.h HINTS ${checkout}/include REQUIRED)

add_library(ferry-vtk SHARED
  vtkFerryCellLocator.cpp batches.cpp bounds.cpp lines.cpp points.cpp solves.cpp views.cpp)
add_library(FerryVTK::locator ALIAS ferry-vtk)
set_target_properties(ferry-vtk PROPERTIES
  EXPORT_NAME locator
  PUBLIC_HEADER vtkFerryCellLocator.h
  CXX_VISIBILITY_PRESET hidden
  INSTALL_RPATH_USE_LINK_PATH ON)
target_compile_features(ferry-vtk PUBLIC cxx_std_17)
target_include_directories(ferry-vtk PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_include_directories(ferry-vtk SYSTEM PUBLIC $<BUILD_INTERFACE:${FERRY_INCLUDE_DIR}>)
target_link_libraries(ferry-vtk PUBLIC ${FERRY_LIBRARY} VTK::CommonCore VTK::CommonDataModel)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/FerryVTK)
configure_file(FerryVTKConfig.cmake.in FerryVTKConfig.cmake @ONLY)
install(TARGETS ferry-vtk EXPORT FerryVTKTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT FerryVTKTargets NAMESPACE FerryVTK:: DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/FerryVTKConfig.cmake DESTINATION ${package_dir})

if(FERRY_VTK_PYTHON)
  add_subdirectory(python)
endif()

if(FERRY_VTK_TESTS)
  find_package(VTK REQUIRED COMPONENTS FiltersCore FiltersSources)
  find_package(GTest REQUIRED)
  # The manual's C++, with OpenCL in the place of CUDA.
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${checkout}/docs/vtk.md)
  execute_process(COMMAND sed -En [=[/^```cpp/,/^```$/{ /^[`#]/d; s/cuda/opencl/; p }]=]
                  INPUT_FILE ${checkout}/docs/vtk.md OUTPUT_FILE ${PROJECT_BINARY_DIR}/manual.inc)
  add_executable(ferry-vtk-tests tests/data_sets.cpp tests/life.cpp tests/manual.cpp
                                 tests/queries.cpp)
  target_include_directories(ferry-vtk-tests PRIVATE ${PROJECT_BINARY_DIR})
  target_link_libraries(ferry-vtk-tests PRIVATE
    ferry-vtk VTK::FiltersCore VTK::FiltersSources GTest::gtest_main)
endif()
