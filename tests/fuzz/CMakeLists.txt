# The replay of the kept inputs, and with GRAMASK_FUZZ a libFuzzer program for each folder of them.
add_library(gramask_fuzz_targets STATIC targets.c walk.c)
target_link_libraries(gramask_fuzz_targets PUBLIC gramask_test_support)

gramask_add_test(test_fuzz_inputs replay.c)
target_link_libraries(test_fuzz_inputs PRIVATE gramask_fuzz_targets)

if(GRAMASK_FUZZ)
  add_custom_target(fuzzers)
  foreach(target schema request regex gbnf lark tag vocab table)
    add_executable(fuzz_${target} entry.c graft.c)
    target_compile_definitions(fuzz_${target} PRIVATE FUZZ_TARGET=fuzz_${target})
    target_link_libraries(fuzz_${target} PRIVATE gramask_fuzz_targets)
    target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz_${target})
  endforeach()
endif()
