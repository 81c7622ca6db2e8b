cmake_minimum_required(VERSION 3.21)

file(STRINGS include/ferry/base.h version_lines REGEX "#define FERRY_VERSION_")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts . version)
project(Ferry VERSION ${version} LANGUAGES C)

set(top_level OFF)
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(top_level ON)
endif()

# With the first three off, Ferry needs nothing but a C compiler.
option(FERRY_CLI "Build the ferry program" ${top_level})
option(FERRY_TESTS "Build the tests that need cmocka, Python, PoCL and Oclgrind" OFF)
option(FERRY_PEERS "Build the benchmarks beside liquid-dsp, Boost and the other peers" OFF)
option(FERRY_CHECKS "Build the conformance suite, device benchmark and examples" ${top_level})
option(FERRY_CUDA_TESTS "With FERRY_TESTS, build the test CUDA driver, which needs NVRTC" OFF)
option(FERRY_WERROR "Treat warnings as errors" OFF)
set(FERRY_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")

if(top_level AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/Compiler.cmake)
include(cmake/Library.cmake)

add_subdirectory(src)
if(FERRY_CLI)
  add_subdirectory(cli)
endif()
if(FERRY_CHECKS OR FERRY_TESTS OR FERRY_PEERS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()
