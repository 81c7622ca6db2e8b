# The static library on a simulated machine; see clock.h and machine.h.
set(wrapped clock_gettime nanosleep sched_yield pthread_cond_wait pthread_cond_timedwait
            pthread_cond_signal pthread_cond_broadcast pthread_create pthread_join
            fy_tiles_cpu_create)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)

add_library(simulated-machine OBJECT clock.c machine.c)
target_include_directories(simulated-machine PUBLIC .. ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(simulated-machine PUBLIC ferry_static PkgConfig::cmocka m Threads::Threads)
target_link_options(simulated-machine PUBLIC ${wrapped})

foreach(name IN ITEMS pipeline placement)
  add_executable(simulated-${name} ${name}.c)
  target_link_libraries(simulated-${name} PRIVATE simulated-machine)
  ferry_test(simulated-${name} $<TARGET_FILE:simulated-${name}>)
endforeach()
