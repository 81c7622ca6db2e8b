# SPDX-License-Identifier: GPL-3.0-or-later
# `cmake --install`. What it installs refers to nothing in the checkout, and can be moved as a whole.

get_filename_component(ferry_folder ${FERRY_LIBRARY} DIRECTORY)
set(ferry_lib_path "\${prefix}/${CMAKE_INSTALL_LIBDIR}")
set(ferry_include_path "\${prefix}/${CMAKE_INSTALL_INCLUDEDIR}")
set(other_run_paths)
if(EXISTS ${ferry_folder}/CMakeCache.txt)
  # That Ferry is only a build, so the library and its headers come along.
  install(CODE "file(INSTALL \"${FERRY_LIBRARY}\" FOLLOW_SYMLINK_CHAIN
                     DESTINATION \"\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_LIBDIR}\")")
  install(DIRECTORY ${FERRY_INCLUDE_DIR}/ferry TYPE INCLUDE)
else()
  set(ferry_lib_path ${ferry_folder})
  set(ferry_include_path ${FERRY_INCLUDE_DIR})
  set(other_run_paths ${ferry_folder})
endif()

get_filename_component(python_folder ${GR_PYTHON_DIR}/gnuradio ABSOLUTE
                       BASE_DIR ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH python_to_lib ${python_folder} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET gnuradio-ferry PROPERTY INSTALL_RPATH $ORIGIN ${other_run_paths})
set_property(TARGET ferry_python PROPERTY INSTALL_RPATH $ORIGIN/${python_to_lib} ${other_run_paths})

install(TARGETS gnuradio-ferry)
install(TARGETS ferry_python DESTINATION ${GR_PYTHON_DIR}/gnuradio)
install(DIRECTORY include/ TYPE INCLUDE)
install(DIRECTORY grc/ DESTINATION ${CMAKE_INSTALL_DATADIR}/gnuradio/grc/blocks)
install(DIRECTORY examples/ DESTINATION ${CMAKE_INSTALL_DATADIR}/gnuradio/examples/ferry)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gnuradio-ferry)
file(RELATIVE_PATH package_to_prefix ${CMAKE_INSTALL_PREFIX}/${package_folder} ${CMAKE_INSTALL_PREFIX})
configure_file(cmake/gnuradio-ferryConfig.cmake.in package/gnuradio-ferryConfig.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/gnuradio-ferryConfig.cmake DESTINATION ${package_folder})
