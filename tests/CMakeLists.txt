file(GLOB_RECURSE conformance_sources CONFIGURE_DEPENDS conformance/*.c)
add_executable(ferry-conformance ${conformance_sources})
target_include_directories(ferry-conformance PRIVATE . conformance)
target_link_libraries(ferry-conformance PRIVATE ferry m Threads::Threads)

if(NOT FERRY_TESTS)
  return()
endif()

# Each unit/NAME.c is a cmocka program, which may call the library's and the CLI's inner functions.
find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.c)
foreach(source IN LISTS unit_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(unit-${name} ${source})
  target_include_directories(unit-${name} PRIVATE . ../src)
  target_link_libraries(unit-${name} PRIVATE ferry_static ferry_cli PkgConfig::cmocka m)
  add_test(NAME unit-${name} COMMAND unit-${name})
endforeach()

add_subdirectory(oclgrind)
if(FERRY_CUDA_TESTS)
  add_subdirectory(cuda)
endif()

add_library(abi-opencl OBJECT abi/opencl.c)
target_include_directories(abi-opencl PRIVATE ../src)
