add_executable(bench-placement accuracy.c)
target_link_libraries(bench-placement PRIVATE ferry_race)
