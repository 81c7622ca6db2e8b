add_executable(bench-channelizer-device device.c workload.c)
target_link_libraries(bench-channelizer-device PRIVATE ferry_race)

if(FERRY_PEERS)
  find_library(LIQUID_LIBRARY liquid REQUIRED)
  add_executable(bench-channelizer peers.c workload.c)
  target_link_libraries(bench-channelizer PRIVATE ferry_race ${LIQUID_LIBRARY} Threads::Threads)
endif()
