find_program(OCLGRIND oclgrind REQUIRED)
find_library(OCLGRIND_LIBRARY oclgrind REQUIRED)
enable_language(CXX)

add_library(oclgrind-one-thread MODULE one_thread.c)
target_include_directories(oclgrind-one-thread PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(oclgrind-one-thread PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

add_library(oclgrind-sectors MODULE sectors.cpp)
target_compile_options(oclgrind-sectors PRIVATE -fno-rtti)
target_link_libraries(oclgrind-sectors PRIVATE ${OCLGRIND_LIBRARY})

configure_file(on-oclgrind.in ${PROJECT_BINARY_DIR}/on-oclgrind @ONLY)
