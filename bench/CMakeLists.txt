add_library(ferry_race STATIC race.c)
target_include_directories(ferry_race PUBLIC . ../tests)
target_link_libraries(ferry_race PUBLIC ferry m)

if(FERRY_PEERS)
  enable_language(CXX)
  target_sources(ferry_race PRIVATE floor.c)
  set_source_files_properties(floor.c PROPERTIES COMPILE_OPTIONS "-O3;-march=native;-ffp-contract=fast")
endif()

# Each job's folder builds bench-JOB-device, which needs only libferry and times the job resident
# and end to end; and, with FERRY_PEERS, bench-JOB, which races it against its peers.
add_subdirectory(runtime)
add_subdirectory(tiles)
add_subdirectory(channelizer)
add_subdirectory(cells)
add_subdirectory(tuner)
add_subdirectory(placement)
