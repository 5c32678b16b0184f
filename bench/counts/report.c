/* Percentiles are by nearest rank. */
#include "counts/report.h"
#include "support/support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SLOWEST_SHOWN = 10, TOKENS_SHOWN = 10 };

static double apply_instructions(const gm_counted_step *step) {
    return (double)step->apply.instructions;
}

/* A row that allows everything stores nothing, and is left out. */
static double apply_misses(const gm_counted_step *step) {
    return step->apply.store_misses == GM_NO_STORE ? NAN : (double)step->apply.store_misses;
}

static double apply_code(const gm_counted_step *step) {
    return step->apply.code_bytes;
}

static double sample_instructions(const gm_counted_step *step) {
    return (double)step->sample.instructions;
}

static double prepare_instructions(const gm_counted_step *step) {
    return (double)step->prepare.instructions;
}

static double prepare_latency(const gm_counted_step *step) {
    return (double)step->prepare.cycles / GM_MODEL_MEGAHERTZ;
}

static const struct series {
    const char *key, *label;
    double (*value)(const gm_counted_step *step);
    bool needs_logits;
} all_series[] = {{"apply_instructions", "apply: warp instructions", apply_instructions, true},
                  {"apply_misses", "apply: misses before a store", apply_misses, true},
                  {"apply_code_bytes", "apply: bytes of code", apply_code, true},
                  {"sample_instructions", "sample: warp instructions", sample_instructions, true},
                  {"prepare_instructions", "prepare: warp instructions", prepare_instructions, false},
                  {"prepare_model_us", "prepare: us by the model", prepare_latency, false}};

static const struct {
    const char *name;
    double share;
} points[] = {{"p50", 0.5}, {"p99", 0.99}, {"p99.9", 0.999}, {"max", 1}};

static int ascending(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static void report_series(const struct series *series, const gm_counted_step *steps, uint32_t count,
                          FILE *json) {
    double *values = GM_ZEROED(double, count);
    uint32_t kept = 0;
    double sum = 0;
    for (uint32_t i = 0; i < count; i++)
        if (!isnan(series->value(&steps[i])))
            sum += values[kept++] = series->value(&steps[i]);
    qsort(values, kept, sizeof *values, ascending);
    const double mean = kept ? sum / kept : 0;
    (void)printf("%-30s %6u %10.1f", series->label, kept, mean);
    (void)fprintf(json, "\"%s\": {\"rows\": %u, \"mean\": %.2f", series->key, kept, mean);
    for (size_t i = 0; i < GM_LENGTH(points); i++) {
        const double value = values[kept ? (uint32_t)ceil(points[i].share * kept) - 1 : 0];
        (void)printf(" %10.1f", value);
        (void)fprintf(json, ", \"%s\": %.2f", points[i].name, value);
    }
    (void)printf("\n");
    (void)fprintf(json, "},\n");
    free(values);
}

static int slower_first(const void *left, const void *right) {
    return ascending(&(double){prepare_latency(right)}, &(double){prepare_latency(left)});
}

static void print_printable(const char *text, size_t length) {
    for (size_t i = 0; i < length; i++)
        (void)putchar(text[i] >= ' ' && text[i] <= '~' ? text[i] : '?');
}

static void print_step(const gm_vocab *vocab, const gm_counted_step *step) {
    const char *file = basename(step->replay->path);
    (void)printf("%10.1f  ", prepare_latency(step));
    print_printable(file, strlen(file));
    (void)printf(", token %u, after: ", step->place);
    for (uint32_t i = step->place < TOKENS_SHOWN ? 0 : step->place - TOKENS_SHOWN + 1; i <= step->place;
         i++) {
        size_t length = 0;
        const char *text = gm_vocab_token(vocab, step->replay->tokens.items[i], &length);
        print_printable(text, length);
    }
    (void)printf("\n");
}

void gm_report_counts(const gm_vocab *vocab, gm_counted_step *steps, uint32_t count, uint32_t with_logits,
                      const char *json_path) {
    FILE *json = fopen(json_path ? json_path : "/dev/null", "w");
    if (!json)
        gm_die("can't write %s", json_path);
    (void)printf("Counted in an interpreter; nothing here is a measured time.\n%-30s %6s %10s",
                 "for each row", "rows", "mean");
    for (size_t i = 0; i < GM_LENGTH(points); i++)
        (void)printf(" %10s", points[i].name);
    (void)printf("\n");
    (void)fprintf(json, "{\n");
    for (const struct series *series = all_series; series < all_series + GM_LENGTH(all_series); series++)
        report_series(series, steps, series->needs_logits ? with_logits : count, json);
    (void)fprintf(json, "\"width\": %zu\n}\n", (size_t)gm_vocab_size(vocab));
    if (fclose(json) != 0)
        gm_die("can't write %s", json_path);
    qsort(steps, count, sizeof *steps, slower_first);
    (void)printf("\nThe slowest rows to prepare, in us by the model:\n");
    for (uint32_t i = 0; i < count && i < SLOWEST_SHOWN; i++)
        print_step(vocab, &steps[i]);
}
