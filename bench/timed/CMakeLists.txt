# gramask-bench, and a second build of it that tests the GPU benchmarks on the mock runtime.
enable_language(CXX)
find_package(benchmark REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)

file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp)
list(FILTER sources EXCLUDE REGEX "/gpu\\.c$")
add_library(gramask_bench_timed OBJECT ${sources})
target_link_libraries(gramask_bench_timed PUBLIC gramask_bench_support benchmark::benchmark OpenMP::OpenMP_C
                      ${CMAKE_DL_LIBS})

add_executable(gramask-bench gpu.c)
target_link_libraries(gramask-bench PRIVATE gramask_bench_timed)
if(GRAMASK_CUDA)
  add_library(gramask_bench_kernels OBJECT kernels.cu)
  target_include_directories(gramask_bench_kernels PRIVATE ..)
  target_link_libraries(gramask-bench PRIVATE gramask_bench_kernels)
endif()

if(GRAMASK_TESTS)
  set(mock "${PROJECT_SOURCE_DIR}/bench/mock")
  add_executable(bench-harness gpu.c "${mock}/kernels.cpp")
  target_compile_definitions(bench-harness PRIVATE GM_WITH_CUDA)
  target_compile_options(bench-harness PRIVATE "$<$<COMPILE_LANGUAGE:C>:-include${mock}/timing.h>")
  target_link_options(bench-harness PRIVATE LINKER:--wrap=mock_bind,--wrap=mock_execute)
  target_link_libraries(bench-harness PRIVATE gramask_harness gramask_bench_timed)
  add_test(NAME bench_gpu_checks
           COMMAND bench-harness --benchmark_filter=gpu --benchmark_min_time=0.00001 --max-batch 8 --pool 4
                   --logit-mib 0 --layer-kib 1 "${PROJECT_SOURCE_DIR}/bench/sample")
endif()
