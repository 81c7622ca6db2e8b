find_package(PkgConfig REQUIRED)
pkg_check_modules(cli_libraries REQUIRED IMPORTED_TARGET
  libpng libjpeg libtiff-4 sndfile jansson expat zlib liblz4 liblzma)

# Everything but main(), so that tests can link it too.
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS *.c)
list(FILTER cli_sources EXCLUDE REGEX "/main\\.c$")
add_library(ferry_cli STATIC ${cli_sources})
target_include_directories(ferry_cli PUBLIC .)
target_link_libraries(ferry_cli PUBLIC ferry PkgConfig::cli_libraries m Threads::Threads)

add_executable(ferry_program main.c)
target_link_libraries(ferry_program PRIVATE ferry_cli)
set_target_properties(ferry_program PROPERTIES OUTPUT_NAME ferry)
