# Too slow and too hungry for ctest: `make test-full` runs it.
add_executable(ferry-large large.c tiles.c channelizer.c cells.c limits.c growth.c
                           ../conformance/harness.c)
target_include_directories(ferry-large PRIVATE .. ../conformance ${PROJECT_SOURCE_DIR}/bench)
target_link_libraries(ferry-large PRIVATE ferry m)
