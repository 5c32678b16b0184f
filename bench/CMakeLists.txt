# The benchmark programs. docs/benchmarks.md says what each one measures.
find_library(GRAMASK_PCRE2 NAMES libpcre2-8.a pcre2-8 REQUIRED)

add_library(gramask_bench_support STATIC support/corpus.c support/encoder.c support/spell.c support/support.c)
target_include_directories(gramask_bench_support PUBLIC .)
target_compile_definitions(gramask_bench_support PUBLIC _GNU_SOURCE)
target_link_libraries(gramask_bench_support PUBLIC gramask_static gramask_internal ${GRAMASK_PCRE2})

add_executable(gramask-corpus corpus/budget.c corpus/judge.c corpus/main.c corpus/tally.c)
target_link_libraries(gramask-corpus PRIVATE gramask_bench_support)

add_subdirectory(timed)
add_custom_target(bench-programs)
add_dependencies(bench-programs gramask_shared gramask-corpus gramask-bench)
if(TARGET gramask_sass)
  add_subdirectory(counts)
  add_dependencies(bench-programs gramask-counts)
endif()

if(GRAMASK_TESTS)
  set(sample ${CMAKE_CURRENT_SOURCE_DIR}/sample)
  add_test(NAME bench_corpus COMMAND gramask-corpus --open-objects ${sample})
  set_tests_properties(bench_corpus PROPERTIES PASS_REGULAR_EXPRESSION "pass +4  100.00%")

  # The runner must notice each kind of wrong answer, so it gets instances with false labels.
  foreach(kind accepted_invalid refused_valid refused_schema)
    add_test(NAME bench_${kind} COMMAND gramask-corpus ${PROJECT_SOURCE_DIR}/tests/data/verdicts/${kind}.json)
    set_tests_properties(bench_${kind} PROPERTIES PASS_REGULAR_EXPRESSION "${kind} +1  100.00%")
  endforeach()

  # Every benchmark checks its results, so one short pass is a test.
  add_test(NAME bench_checks COMMAND gramask-bench --benchmark_min_time=0.00001 --max-batch 256 --logit-mib 0
           ${sample})
endif()
