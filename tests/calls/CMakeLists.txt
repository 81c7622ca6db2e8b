add_executable(ferry-calls cases.c main.c)
target_include_directories(ferry-calls PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(ferry-calls PRIVATE ferry_static Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(ferry-calls PRIVATE LINKER:--wrap=pthread_create LINKER:--wrap=fy_event_wait)

ferry_test(calls-opencl $<TARGET_FILE:ferry-calls> opencl)
