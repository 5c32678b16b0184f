/* What a corpus run reports: a line of JSON for each schema, and a summary of them all. */
#include "corpus/tally.h"
#include "base/utf8.h"
#include "support/support.h"

#include <cjson/cJSON.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const verdict_names[GM_VERDICTS] = {
    "pass",  "unreadable", "refused_schema", "refused_valid", "accepted_invalid", "wrong_mask",
    "crash", "hang"};

static void write_json(FILE *out, cJSON *value) {
    char *text = gm_need(cJSON_PrintUnformatted(value));
    if (fprintf(out, "%s\n", text) < 0 || fflush(out))
        gm_die("can't write the results");
    cJSON_free(text);
    cJSON_Delete(value);
}

/* Messages are cut to fit at both ends, so part of a character may have to go. */
static void add_text(cJSON *object, const char *key, const char *text) {
    while ((*text & 0xC0) == 0x80)
        text++;
    const size_t length = gm_utf8_valid_length(text, strlen(text));
    char *whole = gm_need(strndup(text, length));
    if (length)
        cJSON_AddStringToObject(object, key, whole);
    free(whole);
}

void gm_write_outcome(FILE *out, const char *path, const gm_judgement *outcome, const float *step_ns) {
    cJSON *line = cJSON_CreateObject();
    add_text(line, "file", basename(path));
    add_text(line, "verdict", verdict_names[outcome->verdict]);
    add_text(line, "cause", outcome->cause);
    add_text(line, "message", outcome->message);
    if (outcome->instance >= 0)
        cJSON_AddNumberToObject(line, "instance", outcome->instance);
    if (outcome->byte >= 0)
        cJSON_AddNumberToObject(line, "byte", outcome->byte);
    cJSON_AddNumberToObject(line, "warnings", outcome->warnings);
    cJSON_AddNumberToObject(line, "narrowing_warnings", outcome->narrowing_warnings);
    add_text(line, "warning", outcome->warning);
    cJSON_AddNumberToObject(line, "compile_us", (double)outcome->compile_ns / 1e3);
    cJSON_AddNumberToObject(line, "states", (double)outcome->states);
    cJSON_AddNumberToObject(line, "table_bytes", (double)outcome->table_bytes);
    cJSON_AddNumberToObject(line, "cut_by_budget", outcome->cut_by_budget);
    if (outcome->steps) {
        double total = 0;
        double longest = 0;
        for (uint32_t i = 0; i < outcome->steps; i++) {
            total += step_ns[i];
            longest = fmax(longest, step_ns[i]);
        }
        cJSON_AddNumberToObject(line, "steps", outcome->steps);
        cJSON_AddNumberToObject(line, "rowless_steps", outcome->rowless_steps);
        cJSON_AddNumberToObject(line, "step_mean_us", round(total / outcome->steps) / 1e3);
        cJSON_AddNumberToObject(line, "step_max_us", longest / 1e3);
        cJSON_AddNumberToObject(line, "budget_mask_max_us", (double)outcome->budget_mask_ns / 1e3);
    }
    write_json(out, line);
}

static void record(gm_series *series, double value) {
    series->values = gm_make_room(series->values, series->count, sizeof value);
    series->values[series->count++] = value;
}

static void count_cause(gm_tally *tally, const char *text) {
    size_t i = 0;
    while (i < tally->cause_count && strcmp(tally->causes[i].text, text) != 0)
        i++;
    if (i == tally->cause_count) {
        tally->causes = gm_make_room(tally->causes, i, sizeof *tally->causes);
        tally->causes[tally->cause_count++] = (gm_cause){gm_need(strdup(text)), 0};
    }
    tally->causes[i].schemas++;
}

void gm_tally_add(gm_tally *tally, const gm_judgement *outcome, const float *step_ns) {
    tally->schemas++;
    tally->verdicts[outcome->verdict]++;
    if (outcome->verdict != GM_VERDICT_PASS) {
        count_cause(tally, outcome->cause);
        return;
    }
    record(&tally->compile_us, (double)outcome->compile_ns / 1e3);
    record(&tally->states, (double)outcome->states);
    record(&tally->table_bytes, (double)outcome->table_bytes);
    for (uint32_t i = 0; i < outcome->steps; i++)
        record(&tally->step_us, step_ns[i] / 1e3);
    tally->narrowed_schemas += outcome->narrowing_warnings > 0;
    tally->rowless_steps += outcome->rowless_steps;
    tally->budgeted_schemas += outcome->budgeted > 0;
    tally->within_budget += outcome->budgeted > 0 && outcome->cut_by_budget == 0;
    if (outcome->budget_mask_ns)
        record(&tally->slowest_budget_mask_us, (double)outcome->budget_mask_ns / 1e3);
}

size_t gm_tally_faults(const gm_tally *tally) {
    size_t faults = 0;
    for (int verdict = GM_VERDICT_ACCEPTED_INVALID; verdict < GM_VERDICTS; verdict++)
        faults += tally->verdicts[verdict];
    return faults;
}

static int compare_values(const void *left, const void *right) {
    const double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

static int compare_causes(const void *left, const void *right) {
    const gm_cause *first = left;
    const gm_cause *second = right;
    if (first->schemas == second->schemas)
        return strcmp(first->text, second->text);
    return first->schemas > second->schemas ? -1 : 1;
}

/* Percentiles are by nearest rank. */
static void report_series(gm_series *series, const char *name, FILE *text, cJSON *summary) {
    static const struct {
        const char *name;
        size_t per_mille;
    } points[] = {{"p50", 500}, {"p90", 900}, {"p99", 990}, {"p99.9", 999}, {"max", 1000}};
    if (series->count == 0)
        return;
    qsort(series->values, series->count, sizeof *series->values, compare_values);
    double total = 0;
    for (size_t i = 0; i < series->count; i++)
        total += series->values[i];
    cJSON *figures = cJSON_AddObjectToObject(summary, name);
    cJSON_AddNumberToObject(figures, "mean", total / (double)series->count);
    (void)fprintf(text, "%-12s mean %-10.2f", name, total / (double)series->count);
    for (size_t i = 0; i < GM_LENGTH(points); i++) {
        const double value = series->values[(series->count * points[i].per_mille + 999) / 1000 - 1];
        cJSON_AddNumberToObject(figures, points[i].name, value);
        (void)fprintf(text, " %s %-10.*f", points[i].name, value < 100 ? 2 : 0, value);
    }
    (void)fputc('\n', text);
}

static void report_verdicts(gm_tally *tally, FILE *text, cJSON *summary) {
    cJSON_AddNumberToObject(summary, "schemas", (double)tally->schemas);
    cJSON *verdicts = cJSON_AddObjectToObject(summary, "verdicts");
    for (int i = 0; i < GM_VERDICTS; i++) {
        cJSON_AddNumberToObject(verdicts, verdict_names[i], (double)tally->verdicts[i]);
        (void)fprintf(text, "%-17s %6zu  %6.2f%%\n", verdict_names[i], tally->verdicts[i],
                      100.0 * (double)tally->verdicts[i] / (double)tally->schemas);
    }
    cJSON *causes = cJSON_AddArrayToObject(summary, "causes");
    if (tally->cause_count) {
        qsort(tally->causes, tally->cause_count, sizeof *tally->causes, compare_causes);
        (void)fputs("\nThe remainder, by cause:\n", text);
    }
    for (size_t i = 0; i < tally->cause_count; i++) {
        cJSON *cause = cJSON_CreateObject();
        add_text(cause, "cause", tally->causes[i].text);
        cJSON_AddNumberToObject(cause, "schemas", (double)tally->causes[i].schemas);
        cJSON_AddItemToArray(causes, cause);
        (void)fprintf(text, "%6zu  %s\n", tally->causes[i].schemas, tally->causes[i].text);
    }
}

static void report_budgets(gm_tally *tally, FILE *text, cJSON *summary) {
    cJSON_AddNumberToObject(summary, "budgeted_schemas", (double)tally->budgeted_schemas);
    cJSON_AddNumberToObject(summary, "within_budget", (double)tally->within_budget);
    if (tally->budgeted_schemas)
        (void)fprintf(
            text,
            "\nA budget of 1.1 times its tokens plus 2 lets every valid instance through in %zu of the "
            "%zu that have one: %.2f%%\n",
            tally->within_budget, tally->budgeted_schemas,
            100.0 * (double)tally->within_budget / (double)tally->budgeted_schemas);
    report_series(&tally->slowest_budget_mask_us, "slowest_budget_mask_us", text, summary);
}

void gm_tally_report(gm_tally *tally, FILE *text, FILE *json) {
    cJSON *summary = cJSON_CreateObject();
    report_verdicts(tally, text, summary);
    (void)fprintf(text, "\nOf the schemas that pass, %zu carry a narrowing warning.\n",
                  tally->narrowed_schemas);
    cJSON_AddNumberToObject(summary, "narrowed_schemas", (double)tally->narrowed_schemas);
    report_series(&tally->compile_us, "compile_us", text, summary);
    report_series(&tally->states, "states", text, summary);
    report_series(&tally->table_bytes, "table_bytes", text, summary);
    report_series(&tally->step_us, "step_us", text, summary);
    cJSON_AddNumberToObject(summary, "steps", (double)tally->step_us.count);
    cJSON_AddNumberToObject(summary, "rowless_steps", (double)tally->rowless_steps);
    if (tally->step_us.count)
        (void)fprintf(text, "%zu steps, %.3f%% of them in a state without a row\n", tally->step_us.count,
                      100.0 * (double)tally->rowless_steps / (double)tally->step_us.count);
    report_budgets(tally, text, summary);
    if (json)
        write_json(json, summary);
    else
        cJSON_Delete(summary);
}

void gm_tally_free(gm_tally *tally) {
    for (size_t i = 0; i < tally->cause_count; i++)
        free(tally->causes[i].text);
    free(tally->causes);
    free(tally->compile_us.values);
    free(tally->states.values);
    free(tally->table_bytes.values);
    free(tally->step_us.values);
    free(tally->slowest_budget_mask_us.values);
}
