set(wrapped malloc calloc realloc free pthread_create)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
add_executable(ferry-faults faults.c main.c runs.c)
target_include_directories(ferry-faults PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(ferry-faults PRIVATE ferry_static Threads::Threads)
target_link_options(ferry-faults PRIVATE ${wrapped})

# `make test-full` takes every step on each device.
ferry_test(faults-cpu $<TARGET_FILE:ferry-faults> cpu 1)
ferry_test(faults-opencl $<TARGET_FILE:ferry-faults> opencl 23)
