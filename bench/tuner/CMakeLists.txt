add_executable(bench-tuner-device device.c workload.c)
target_link_libraries(bench-tuner-device PRIVATE ferry_race)

if(FERRY_PEERS)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(tuner_peers REQUIRED IMPORTED_TARGET fftw3f gnuradio-filter gnuradio-fft fmt)
  add_executable(bench-tuner peers.c workload.c overlap_save.c filter_bank.cc)
  set_source_files_properties(overlap_save.c PROPERTIES COMPILE_OPTIONS
                                                        "-O3;-march=native;-ffast-math")
  target_compile_features(bench-tuner PRIVATE cxx_std_17)
  target_link_libraries(bench-tuner PRIVATE ferry_race PkgConfig::tuner_peers)
endif()
