# SPDX-License-Identifier: GPL-3.0-or-later
cmake_minimum_required(VERSION 3.20)
project(gr-ferry VERSION 0.2.0 LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
option(FERRY_WERROR "Treat warnings as errors" OFF)
add_compile_options(-Wall -Wextra $<$<BOOL:${FERRY_WERROR}>:-Werror>)

# The repository's own build comes before an installed Ferry.
find_library(FERRY_LIBRARY ferry HINTS ${PROJECT_SOURCE_DIR}/../../build REQUIRED)
find_path(FERRY_INCLUDE_DIR ferry/pipeline.h HINTS ${PROJECT_SOURCE_DIR}/../../include REQUIRED)
find_package(Gnuradio 3.10 REQUIRED)
include(GNUInstallDirs)
include(GrPython)
find_package(pybind11 REQUIRED)

add_library(gnuradio-ferry SHARED
  lib/blocks.cc lib/bridge.cc lib/channelizer.cc lib/kernel.cc lib/trace_file.cc lib/tuner.cc
  lib/tuning.cc)
target_include_directories(gnuradio-ferry PUBLIC include ${FERRY_INCLUDE_DIR})
target_link_libraries(gnuradio-ferry PUBLIC gnuradio::gnuradio-runtime ${FERRY_LIBRARY})
set_target_properties(gnuradio-ferry PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# With python/ of the build folder on PYTHONPATH, `from gnuradio import ferry` works uninstalled.
pybind11_add_module(ferry_python NO_EXTRAS python/bindings.cc)
target_link_libraries(ferry_python PRIVATE gnuradio-ferry)
set_target_properties(ferry_python PROPERTIES
  OUTPUT_NAME ferry LIBRARY_OUTPUT_DIRECTORY python/gnuradio)

include(cmake/Install.cmake)
