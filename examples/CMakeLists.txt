# Each NAME.c is a program, example-NAME, that checks its own answer.
set(arguments_plan cpu)
foreach(name IN ITEMS cells channelizer devices fir plan tiles tuner)
  add_executable(example-${name} ${name}.c)
  target_link_libraries(example-${name} PRIVATE ferry m Threads::Threads)
  if(FERRY_TESTS)
    ferry_test(example-${name} $<TARGET_FILE:example-${name}> ${arguments_${name}})
  endif()
endforeach()
