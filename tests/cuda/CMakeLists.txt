# The test driver. It needs NVRTC and cuda.h, from the toolkit or from NVIDIA's wheels under
# FERRY_CUDA_ROOT.
set(roots ${FERRY_CUDA_ROOT} ENV CUDA_HOME /usr/local/cuda)
find_library(NVRTC_LIBRARY NAMES libnvrtc.so.13 libnvrtc.so.12 HINTS ${roots}
             PATH_SUFFIXES lib64 lib REQUIRED)
find_path(CUDA_INCLUDE cuda.h HINTS ${roots} PATH_SUFFIXES include REQUIRED)
find_program(KERNEL_HOST_COMPILER g++ REQUIRED)

# Kernels are cached by their text, so a change of the prelude needs a new folder.
set(prelude ${CMAKE_CURRENT_SOURCE_DIR}/driver/cuda_on_host.hpp)
set(prelude_hash "")
foreach(part IN ITEMS cuda_on_host.hpp ptx_on_host.hpp kernel_interface.h translate.c)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS driver/${part})
  file(READ driver/${part} text)
  string(MD5 prelude_hash "${prelude_hash}${text}")
endforeach()
set(folder ${PROJECT_BINARY_DIR}/test-driver)

add_library(cuda-test-driver SHARED driver/context.c driver/copy.c driver/fibers.c driver/memory.c
                                    driver/module.c driver/nvrtc.c driver/stream.c
                                    driver/translate.c)
set_target_properties(cuda-test-driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                                  LIBRARY_OUTPUT_DIRECTORY ${folder})
target_include_directories(cuda-test-driver PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(cuda-test-driver PRIVATE
  REAL_NVRTC="${NVRTC_LIBRARY}" HOST_COMPILER="${KERNEL_HOST_COMPILER}" PRELUDE="${prelude}"
  MODULE_FOLDER="${folder}/modules-${prelude_hash}")
target_link_libraries(cuda-test-driver PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
configure_file(on-test-driver.in ${PROJECT_BINARY_DIR}/on-test-driver @ONLY)

add_executable(cuda-planted planted.c)
target_include_directories(cuda-planted PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(cuda-planted PRIVATE ferry_static Threads::Threads)

add_library(abi-cuda OBJECT ../abi/cuda.c)
target_include_directories(abi-cuda PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(abi-cuda SYSTEM PRIVATE ${CUDA_INCLUDE})

set(on_driver ${PROJECT_BINARY_DIR}/on-test-driver)
foreach(subject IN LISTS subjects)
  foreach(seed RANGE 2)
    # The last has no pools, so that each buffer is new, poisoned, and ends at a guard page.
    set(pools "")
    if(seed EQUAL 2)
      set(pools FERRY_POOL_BYTES=0)
    endif()
    ferry_test(cuda-${subject}-order-${seed} ${CMAKE_COMMAND} -E env FERRY_TEST_CUDA_SEED=${seed}
               ${pools} ${on_driver} ${conformance} --device cuda --small ${subject}_)
    # The first compiles the kernels, and the others find them in the cache.
    set_tests_properties(cuda-${subject}-order-${seed} PROPERTIES RESOURCE_LOCK cuda-${subject})
  endforeach()
endforeach()
foreach(seed RANGE 1)
  ferry_test(cuda-unit-call-order-${seed} ${CMAKE_COMMAND} -E env FERRY_TEST_CUDA_SEED=${seed}
             ${on_driver} $<TARGET_FILE:unit-call> cuda)
endforeach()
ferry_test(cuda-example ${on_driver} $<TARGET_FILE:example-fir> cuda)
ferry_test(cuda-calls ${on_driver} $<TARGET_FILE:ferry-calls> cuda)
ferry_test(cuda-faults ${on_driver} $<TARGET_FILE:ferry-faults> cuda 23)
ferry_pytest(cuda-driver ${CMAKE_CURRENT_SOURCE_DIR})
foreach(job IN ITEMS tiles channelizer tuner cells)
  ferry_pytest(cuda-budgets-${job} ${PROJECT_SOURCE_DIR}/tests/kernels -k ${job})
endforeach()

get_directory_property(cuda_tests TESTS)
set_tests_properties(${cuda_tests} PROPERTIES LABELS cuda)
