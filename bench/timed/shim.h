/* Google Benchmark, for C. Benchmarks take their own times, so that a GPU's clock can serve. */
#ifndef GM_BENCH_SHIM_H
#define GM_BENCH_SHIM_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gm_timer gm_timer;
/* Called several times, with more iterations each time, until the figure is steady. */
typedef void gm_benchmark(gm_timer *timer, const void *argument);

/* Takes the --benchmark_ options out of the arguments. `help` is called for --help, which then exits. */
void gm_benchmarks_start(int *count, char **arguments, void (*help)(void));
void gm_benchmarks_describe(const char *key, const char *value);
void gm_benchmarks_add(const char *name, gm_benchmark *benchmark, const void *argument);
void gm_benchmarks_run(void);

/* While this is true, run that many iterations and record the time that they took together. */
bool gm_timer_continue(gm_timer *timer, uint32_t iterations);
void gm_timer_record(gm_timer *timer, uint64_t nanoseconds);
void gm_timer_count(gm_timer *timer, const char *name, double value);

#ifdef __cplusplus
}
#endif
#endif
