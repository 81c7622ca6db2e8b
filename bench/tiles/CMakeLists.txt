add_library(tiles_workload STATIC workload.c)
target_link_libraries(tiles_workload PUBLIC ferry_race)

add_executable(bench-tiles-device device.c)
target_link_libraries(bench-tiles-device PRIVATE tiles_workload)

if(FERRY_PEERS AND FERRY_CLI)
  find_path(OPENCV_HEADERS opencv2/imgproc.hpp PATH_SUFFIXES opencv4 REQUIRED)
  find_library(OPENCV_CORE opencv_core REQUIRED)
  find_library(OPENCV_IMGPROC opencv_imgproc REQUIRED)
  add_executable(bench-tiles peers.c baseline.c batches.c cliffs.c photos.c opencv.cpp)
  set_source_files_properties(baseline.c PROPERTIES COMPILE_OPTIONS "-O3;-march=native;-ffast-math")
  target_compile_definitions(bench-tiles PRIVATE
                             DEFAULT_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
  target_include_directories(bench-tiles SYSTEM PRIVATE ${OPENCV_HEADERS})
  target_link_libraries(bench-tiles PRIVATE tiles_workload ferry_cli ${OPENCV_IMGPROC}
                                            ${OPENCV_CORE} Threads::Threads)
endif()
