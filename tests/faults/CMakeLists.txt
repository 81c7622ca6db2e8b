set(wrapped malloc calloc realloc free pthread_create)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
add_executable(ferry-faults faults.c main.c runs.c)
target_include_directories(ferry-faults PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(ferry-faults PRIVATE ferry_static Threads::Threads)
target_link_options(ferry-faults PRIVATE ${wrapped})

# `make test-full` takes every step on each device.
ferry_test(faults-cpu $<TARGET_FILE:ferry-faults> cpu 1)
ferry_test(faults-opencl $<TARGET_FILE:ferry-faults> opencl 23)

# The conformance harness fails each flawed test, and ends with a failing status.
add_executable(harness-planted planted_tests.c ../conformance/harness.c)
target_include_directories(harness-planted PRIVATE .. ../conformance)
target_link_libraries(harness-planted PRIVATE ferry)
ferry_test(harness-planted sh -c "\"$0\" --device cpu --small || echo status $?"
           $<TARGET_FILE:harness-planted>)
string(JOIN ".*" verdicts "ok [^\n]* a_sound" "made no check\nFAILED [^\n]* b_test"
       "FAILED [^\n]* c_test" "overwritten\nFAILED [^\n]* d_test" "1 passed, 3 failed\nstatus 1")
set_tests_properties(harness-planted PROPERTIES PASS_REGULAR_EXPRESSION "${verdicts}")
