# SPDX-License-Identifier: GPL-3.0-or-later
cmake_minimum_required(VERSION 3.20)
project(find_tone LANGUAGES C CXX)

find_package(Gnuradio REQUIRED COMPONENTS blocks)
find_package(gnuradio-ferry REQUIRED)
add_executable(find_tone find_tone.cpp)
target_link_libraries(find_tone PRIVATE gnuradio::gnuradio-ferry gnuradio::gnuradio-blocks)
