# How a test is run.

# The first Python that has what the program's tests import: the system's, or the one on the PATH.
foreach(python IN ITEMS ${TEST_PYTHON} /usr/bin/python3 python3)
  execute_process(COMMAND ${python} -c "import cv2, numpy, PIL, pytest, tifffile"
                  RESULT_VARIABLE missing OUTPUT_QUIET ERROR_QUIET)
  if(NOT missing)
    set(TEST_PYTHON ${python} CACHE INTERNAL "")
    break()
  endif()
endforeach()
if(missing)
  message(FATAL_ERROR "The tests need a python3 with pytest, NumPy, Pillow, tifffile and OpenCV")
endif()

# ferry_test(NAME COMMAND...). Caches go under the build folder, so a clean build starts cold.
function(ferry_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set(environment
      FERRY_BUILD=${PROJECT_BINARY_DIR}
      FERRY_PROGRAM=${PROJECT_BINARY_DIR}/ferry
      FERRY_SANITIZE=${FERRY_SANITIZE}
      FERRY_CACHE_DIR=${PROJECT_BINARY_DIR}/cache/ferry
      POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/cache/pocl
      POCL_WORK_GROUP_SPECIALIZATION=0 # Else PoCL compiles each kernel again for each launch size.
      LSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/tests/leaks.supp:print_suppressions=0)
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 ENVIRONMENT "${environment}")
endfunction()

# ferry_pytest(NAME ARGUMENT...)
function(ferry_pytest name)
  ferry_test(${name} ${TEST_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${ARGN})
endfunction()
