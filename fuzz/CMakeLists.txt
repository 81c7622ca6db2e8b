# libFuzzer targets. Without FERRY_FUZZ they are only compiled, which keeps them from going stale.

set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
set(instrumented -O1 -gline-tables-only ${sanitizers} -fsanitize=fuzzer-no-link)

if(FERRY_FUZZ)
  # No input reaches the rest, which is built unoptimised to save time.
  set(root ${PROJECT_SOURCE_DIR})
  file(GLOB_RECURSE readers ${root}/cli/formats/*.c ${root}/src/plan/*.c ${root}/src/placement/*.c)
  file(GLOB cost_models ${root}/src/*/model/model.c)
  list(APPEND readers ${cost_models} ${root}/cli/plan/profiles.c ${root}/cli/units.c
       ${root}/src/base/text.c ${root}/src/device/cache.c)
  set_source_files_properties(${readers} TARGET_DIRECTORY ferry_cli ferry_plain
                              PROPERTIES COMPILE_OPTIONS "${instrumented}")
endif()

# fuzz_target(NAME SOURCE [FUNCTION...]). SOURCE replaces each FUNCTION by __wrap_FUNCTION.
function(fuzz_target name source)
  string(REPLACE archive sigmf.zip extension ${name})
  if(FERRY_FUZZ)
    add_executable(fuzz-${name} ${source})
    list(TRANSFORM ARGN PREPEND LINKER:--wrap= OUTPUT_VARIABLE wraps)
    target_compile_options(fuzz-${name} PRIVATE ${instrumented})
    target_link_options(fuzz-${name} PRIVATE ${sanitizers} -fsanitize=fuzzer ${wraps})
  else()
    add_library(fuzz-${name} OBJECT ${source})
  endif()
  target_compile_definitions(fuzz-${name} PRIVATE FILE_NAME="input.${extension}"
                             EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
  target_include_directories(fuzz-${name} PRIVATE ../src)
  target_link_libraries(fuzz-${name} PRIVATE ferry_cli ferry_static)
endfunction()

foreach(name IN ITEMS npy csv taps channel_list sigmf recording_name profile kernel_cache)
  fuzz_target(${name} ${name}.c)
endforeach()
fuzz_target(wav recording.c output_protect)
fuzz_target(archive recording.c output_protect)
foreach(name IN ITEMS vtk vtu vtp vts vtm stl)
  fuzz_target(${name} mesh.c memory_limit stat64 input_open output_protect)
endforeach()
foreach(name IN ITEMS bmp pnm)
  fuzz_target(${name} image.c)
endforeach()
fuzz_target(profile_cache profile_cache.c fy_cache_load)
