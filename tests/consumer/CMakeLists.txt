# A user's project. It finds an installed Ferry, or with FERRY_URL fetches and builds one.
cmake_minimum_required(VERSION 3.21)
project(Consumer C)

if(FERRY_URL)
  include(FetchContent)
  FetchContent_Declare(Ferry GIT_REPOSITORY ${FERRY_URL} GIT_TAG main)
  FetchContent_MakeAvailable(Ferry)
else()
  find_package(Ferry 0.1 REQUIRED)
endif()

foreach(library IN ITEMS ferry ferry_static)
  add_executable(with-${library} main.c)
  target_link_libraries(with-${library} PRIVATE Ferry::${library})
endforeach()
