# Built on its own, by ./run, since it needs a particular VTK.
cmake_minimum_required(VERSION 3.20)
project(FerryVTKBench LANGUAGES C CXX)

set(FERRY_VTK_PYTHON OFF CACHE BOOL "")
add_subdirectory(../../plugins/vtk plugin)
find_package(VTK REQUIRED COMPONENTS CommonCore CommonDataModel FiltersCore)

add_executable(bench-vtk peers.cpp ../race.c ../cells/runners.c)
target_compile_definitions(bench-vtk PRIVATE _GNU_SOURCE)
target_compile_options(bench-vtk PRIVATE -Wall -Wextra -Wshadow)
target_include_directories(bench-vtk PRIVATE .. ../../tests)
target_link_libraries(bench-vtk PRIVATE FerryVTK::locator VTK::FiltersCore m)
