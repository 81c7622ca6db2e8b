cmake_minimum_required(VERSION 3.20)
project(FerryVTKExample LANGUAGES C CXX)

find_package(FerryVTK REQUIRED)
add_executable(boxes boxes.cpp)
target_link_libraries(boxes PRIVATE FerryVTK::locator)
