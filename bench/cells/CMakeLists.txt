add_library(cells_runners STATIC runners.c)
target_link_libraries(cells_runners PUBLIC ferry_race)

add_executable(bench-cells-device device.c)
target_link_libraries(bench-cells-device PRIVATE cells_runners)

add_executable(bench-cells-unkind unkind.c)
target_link_libraries(bench-cells-unkind PRIVATE cells_runners)

if(FERRY_PEERS)
  find_library(EMBREE_LIBRARY embree3 REQUIRED)
  add_executable(bench-cells-rays rays.c)
  target_link_libraries(bench-cells-rays PRIVATE ferry_race ${EMBREE_LIBRARY})

  find_package(Boost CONFIG REQUIRED)
  add_executable(bench-cells peers.cpp)
  target_compile_definitions(bench-cells PRIVATE BOOST_ALLOW_DEPRECATED_HEADERS)
  target_link_libraries(bench-cells PRIVATE cells_runners Boost::headers Threads::Threads)
endif()
