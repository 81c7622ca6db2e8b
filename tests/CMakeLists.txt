file(GLOB_RECURSE conformance_sources CONFIGURE_DEPENDS conformance/*.c)
add_executable(ferry-conformance ${conformance_sources})
target_include_directories(ferry-conformance PRIVATE . conformance)
target_link_libraries(ferry-conformance PRIVATE ferry m Threads::Threads)
# Some checks repeat the library's arithmetic to the bit, which AArch64 would otherwise fuse.
target_compile_options(ferry-conformance PRIVATE -ffp-contract=off)

add_executable(ferry-stress threads/stress.c)
target_include_directories(ferry-stress PRIVATE .)
target_link_libraries(ferry-stress PRIVATE ferry Threads::Threads)

if(NOT FERRY_TESTS)
  return()
endif()

include(Testing.cmake)

# The suite runs in parts, so that they can run side by side.
set(conformance $<TARGET_FILE:ferry-conformance>)
set(subjects runtime tiles channelizer cells tuner)
foreach(subject IN LISTS subjects)
  ferry_test(cpu-${subject} ${conformance} --device cpu --isa each --threads 3 ${subject}_)
  ferry_test(opencl-${subject} ${conformance} --device opencl ${subject}_)
endforeach()
ferry_test(every-test-has-a-subject ${conformance} --list)
list(JOIN subjects | any_subject)
set_tests_properties(every-test-has-a-subject PROPERTIES
                     PASS_REGULAR_EXPRESSION "^((${any_subject})_[a-z0-9_]*\n)+$")

# Each unit/NAME.c is a cmocka program, which may call the library's and the CLI's inner functions.
find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.c)
foreach(source IN LISTS unit_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(unit-${name} ${source})
  target_include_directories(unit-${name} PRIVATE . ../src)
  target_compile_definitions(unit-${name} PRIVATE STORED="${CMAKE_CURRENT_SOURCE_DIR}/stored")
  target_link_libraries(unit-${name} PRIVATE ferry_static ferry_cli PkgConfig::cmocka m)
  ferry_test(unit-${name} $<TARGET_FILE:unit-${name}>)
endforeach()

add_subdirectory(large)
add_subdirectory(simulated)
add_subdirectory(calls)
add_subdirectory(faults)
ferry_test(stress $<TARGET_FILE:ferry-stress> cpu 5)

find_package(OpenCL REQUIRED)
add_executable(opencl-overlap opencl/overlap.c)
target_include_directories(opencl-overlap PRIVATE .)
target_link_libraries(opencl-overlap PRIVATE ferry OpenCL::OpenCL PkgConfig::cmocka)
ferry_test(opencl-overlap $<TARGET_FILE:opencl-overlap>)

add_library(abi-opencl OBJECT abi/opencl.c)
target_include_directories(abi-opencl PRIVATE ../src)
target_link_libraries(abi-opencl PRIVATE OpenCL::OpenCL)

file(GLOB program_tests CONFIGURE_DEPENDS cli/test_*.py)
foreach(file IN LISTS program_tests)
  get_filename_component(name ${file} NAME_WE)
  string(REPLACE test_ program- name ${name})
  ferry_pytest(${name} ${file})
endforeach()

# Oclgrind and the test driver take over the process in ways that the sanitizers do not allow.
if(NOT FERRY_SANITIZE)
  add_subdirectory(oclgrind)
  ferry_pytest(manual ${CMAKE_CURRENT_SOURCE_DIR}/manual)
  ferry_pytest(layout ${CMAKE_CURRENT_SOURCE_DIR}/layout)
  ferry_pytest(abi ${CMAKE_CURRENT_SOURCE_DIR}/abi)
  ferry_test(gpu-peers ${TEST_PYTHON} ${PROJECT_SOURCE_DIR}/bench/card/peers.py numpy --small)
  if(FERRY_CUDA_TESTS)
    add_subdirectory(cuda)
  endif()
endif()
