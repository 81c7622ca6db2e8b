add_executable(bench-runtime-device copies.c device.c)
target_link_libraries(bench-runtime-device PRIVATE ferry_race)
