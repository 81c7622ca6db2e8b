# Each NAME.c is a program, example-NAME, that checks its own answer.
foreach(name IN ITEMS cells channelizer devices pipeline tiles)
  add_executable(example-${name} ${name}.c)
  target_link_libraries(example-${name} PRIVATE ferry m Threads::Threads)
  if(FERRY_TESTS)
    ferry_test(example-${name} $<TARGET_FILE:example-${name}>)
  endif()
endforeach()
