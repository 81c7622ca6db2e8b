# The static library on a simulated machine; see clock.h and machine.h.
set(wrapped clock_gettime nanosleep sched_yield pthread_cond_wait pthread_cond_timedwait
            pthread_cond_signal pthread_cond_broadcast pthread_create pthread_join memcpy
            fy_streaming_copy fy_parallel_for fy_tiles_cpu_create fy_opencl_backend)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
if(FERRY_SANITIZE) # which would turn each memcpy into a call of its own, whose time is not counted
  target_compile_options(ferry_plain PRIVATE -fno-builtin-memcpy)
endif()

add_library(simulated-machine OBJECT clock.c h100.c host.c machine.c)
target_include_directories(simulated-machine PUBLIC .. ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(simulated-machine PUBLIC ferry_static PkgConfig::cmocka m Threads::Threads)
target_link_options(simulated-machine PUBLIC ${wrapped})

foreach(name IN ITEMS pipeline placement trip)
  add_executable(simulated-${name} ${name}.c)
  target_link_libraries(simulated-${name} PRIVATE simulated-machine)
  ferry_test(simulated-${name} $<TARGET_FILE:simulated-${name}>)
endforeach()

add_executable(bench-simulated ${PROJECT_SOURCE_DIR}/bench/runtime/simulated.c)
target_link_libraries(bench-simulated PRIVATE simulated-machine)
