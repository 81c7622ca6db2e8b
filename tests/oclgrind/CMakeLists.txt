find_program(OCLGRIND oclgrind REQUIRED)
find_library(OCLGRIND_LIBRARY oclgrind REQUIRED)
enable_language(CXX)

add_library(oclgrind-one-thread MODULE one_thread.c)
target_include_directories(oclgrind-one-thread PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(oclgrind-one-thread PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

add_library(oclgrind-sectors MODULE sectors.cpp)
target_compile_options(oclgrind-sectors PRIVATE -fno-rtti)
target_link_libraries(oclgrind-sectors PRIVATE ${OCLGRIND_LIBRARY})

configure_file(on-oclgrind.in ${PROJECT_BINARY_DIR}/on-oclgrind @ONLY)

# Oclgrind is slow, so where a job has a core.txt, it runs only the tests that are listed there.
foreach(subject IN LISTS subjects)
  set(tests ${subject}_)
  set(core ${PROJECT_SOURCE_DIR}/tests/conformance/${subject}/core.txt)
  if(EXISTS ${core})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${core})
    file(STRINGS ${core} tests)
  endif()
  ferry_test(oclgrind-${subject} ${PROJECT_BINARY_DIR}/on-oclgrind ${conformance} --device opencl
             --small ${tests})
endforeach()

add_executable(oclgrind-racy racy.c)
target_link_libraries(oclgrind-racy PRIVATE ferry)
ferry_test(oclgrind-catches-a-race ${PROJECT_BINARY_DIR}/on-oclgrind $<TARGET_FILE:oclgrind-racy>)
set_tests_properties(oclgrind-catches-a-race PROPERTIES
                     PASS_REGULAR_EXPRESSION "data race.*Oclgrind reported the errors above")
