# It runs the kernels on the tests' interpreter.
add_executable(gramask-counts cases.c main.c model.c profile.c report.c steps.c ../timed/peer.c ../timed/workload.c)
target_link_libraries(gramask-counts PRIVATE gramask_sass gramask_bench_support ${CMAKE_DL_LIBS})
add_dependencies(gramask-counts gramask_listings)

# It checks each row against the CPU, so a short run is a test.
add_test(NAME bench_counts COMMAND gramask-counts --every-step --spare-tokens 2 --profile ranges
                                   ${PROJECT_SOURCE_DIR}/bench/sample)
add_test(NAME bench_counts_cases COMMAND gramask-counts --rows 20 --cases ${PROJECT_SOURCE_DIR}/bench/peers/costly.jsonl)
