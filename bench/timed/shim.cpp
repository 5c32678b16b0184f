/* Google Benchmark, for C. */
#include "timed/shim.h"

#include <benchmark/benchmark.h>

struct gm_timer {
    benchmark::State &state;
};

void gm_benchmarks_start(int *count, char **arguments, void (*help)(void)) {
    benchmark::Initialize(count, arguments, help);
}

void gm_benchmarks_describe(const char *key, const char *value) {
    benchmark::AddCustomContext(key, value);
}

void gm_benchmarks_add(const char *name, gm_benchmark *benchmark, const void *argument) {
    const auto run = [=](benchmark::State &state) {
        gm_timer timer{state};
        benchmark(&timer, argument);
    };
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library's registry owns the benchmark
    benchmark::RegisterBenchmark(name, run)->UseManualTime()->Unit(benchmark::kMicrosecond);
}

void gm_benchmarks_run(void) {
    benchmark::RunSpecifiedBenchmarks();
    benchmark::Shutdown();
}

bool gm_timer_continue(gm_timer *timer, uint32_t iterations) {
    return timer->state.KeepRunningBatch(iterations);
}

void gm_timer_record(gm_timer *timer, uint64_t nanoseconds) {
    timer->state.SetIterationTime(static_cast<double>(nanoseconds) * 1e-9);
}

void gm_timer_count(gm_timer *timer, const char *name, double value) {
    timer->state.counters[name] = value;
}
