# libferry's targets, and the three functions with which each folder of src/ adds to them.

find_package(Threads REQUIRED)

set(ferry_isas baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  list(APPEND ferry_isas avx2 avx512)
endif()
set(ferry_flags_avx2 -mavx2 -mfma -mbmi -mbmi2 -mpopcnt)
set(ferry_flags_avx512 ${ferry_flags_avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
if(FERRY_SIMDE)
  set(ferry_flags_plain -include ${PROJECT_SOURCE_DIR}/tests/support/simde.h)
  set(ferry_flags_avx512 ${ferry_flags_avx2} ${ferry_flags_plain} -Wno-psabi)
endif()

# One object library for plain code, and one for each instruction set.
set(ferry_objects)
foreach(part IN ITEMS plain ${ferry_isas})
  add_library(ferry_${part} OBJECT)
  target_include_directories(ferry_${part} PRIVATE include src)
  target_compile_options(ferry_${part} PRIVATE -ffp-contract=off -fno-math-errno
                                               ${ferry_flags_${part}})
  string(TOUPPER ${part} upper)
  target_compile_definitions(ferry_${part} PRIVATE FY_TARGET_${upper})
  list(APPEND ferry_objects $<TARGET_OBJECTS:ferry_${part}>)
endforeach()

add_library(ferry SHARED ${ferry_objects})
add_library(ferry_static STATIC ${ferry_objects})
add_library(Ferry::ferry ALIAS ferry)
add_library(Ferry::ferry_static ALIAS ferry_static)
set_target_properties(ferry PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
set_target_properties(ferry_static PROPERTIES OUTPUT_NAME ferry)
# The pool's threads run the library's code until the process ends, so it is never unloaded.
target_link_options(ferry PRIVATE LINKER:-z,nodelete)
foreach(library IN ITEMS ferry ferry_static)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE m Threads::Threads ${CMAKE_DL_LIBS})
endforeach()

# Files compiled once.
function(ferry_sources)
  target_sources(ferry_plain PRIVATE ${ARGN})
endfunction()

# Files compiled once for each instruction set; see src/base/isa.h.
function(ferry_simd_sources)
  foreach(isa IN LISTS ferry_isas)
    target_sources(ferry_${isa} PRIVATE ${ARGN})
  endforeach()
endfunction()

# Kernel files. NAME.cl is embedded as the ferry_source fy_source_NAME, anew whenever it changes.
function(ferry_kernel_sources)
  foreach(file IN LISTS ARGN)
    get_filename_component(path ${file} ABSOLUTE)
    get_filename_component(name ${file} NAME_WE)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
    set(embedded ${PROJECT_BINARY_DIR}/kernels/${name}.c)
    configure_file(${PROJECT_SOURCE_DIR}/cmake/kernel.c.in ${embedded} @ONLY)
    target_sources(ferry_plain PRIVATE ${embedded})
  endforeach()
endfunction()
