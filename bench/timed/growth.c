/* How a compile's time and memory grow with a schema's keys, enum values, nesting, bounds, overlaps and
 * counts. */
#include "sequence/noise.h"
#include "support/support.h"
#include "timed/shim.h"
#include "timed/suites.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIZES = 3, DEEPEST = 64 };

/* Writes a schema of that size, and a document that it must accept. */
typedef void schema_writer(FILE *schema, FILE *document, uint32_t size);

typedef gm_status source_compiler(const gm_vocab *vocab, const char *text, size_t length,
                                  const gm_compile_options *options, gm_grammar **out, gm_error *error);

typedef struct family {
    const char *name;
    source_compiler *compile;
    schema_writer *write;
    uint32_t sizes[SIZES]; /* a zero ends them early */
} family;

typedef struct growth_case {
    const gm_vocab *vocab;
    const family *kind;
    uint32_t size;
} growth_case;

/* Distinct names that share few prefixes. */
static void write_name(FILE *out, uint32_t index) {
    (void)fputc('"', out);
    for (uint32_t rest = (index + 1) * 2654435761U; rest; rest /= 26)
        (void)fputc('a' + (int)(rest % 26), out);
    (void)fputc('"', out);
}

/* Optional keys are the hard case, since any later one may come next. */
static void write_keys(FILE *schema, FILE *document, uint32_t size) {
    (void)fputs("{\"type\": \"object\", \"additionalProperties\": false, \"properties\": {", schema);
    for (uint32_t i = 0; i < size; i++) {
        write_name(schema, i);
        (void)fprintf(schema, ": {\"type\": \"%s\"}%s", i % 2 ? "string" : "integer",
                      i + 1 < size ? ", " : "}}");
    }
    (void)fputc('{', document);
    write_name(document, size - 2);
    (void)fputs(": 1}", document);
}

/* 24 random letters and digits, so that values share next to nothing at either end. */
static void write_random_string(FILE *out, uint32_t index) {
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    (void)fputc('"', out);
    for (uint64_t i = 0; i < 24; i++)
        (void)fputc(alphabet[gm_mix((uint64_t)index * 24 + i) % (sizeof alphabet - 1)], out);
    (void)fputc('"', out);
}

static void write_enum(FILE *schema, FILE *document, uint32_t size) {
    (void)fputs("{\"enum\": [", schema);
    for (uint32_t i = 0; i < size; i++) {
        write_random_string(schema, i);
        (void)fputs(i + 1 < size ? ", " : "]}", schema);
    }
    write_random_string(document, size - 1);
}

static void write_nesting(FILE *schema, FILE *document, uint32_t size) {
    for (uint32_t i = 0; i < size; i++) {
        (void)fputs("{\"type\": \"object\", \"required\": [\"inner\"], \"properties\": {\"inner\": ", schema);
        (void)fputs("{\"inner\": ", document);
    }
    (void)fputs("{\"type\": \"integer\"}", schema);
    (void)fputc('1', document);
    for (uint32_t i = 0; i < size; i++) {
        (void)fputs("}}", schema);
        (void)fputc('}', document);
    }
}

static void write_bounds(FILE *schema, FILE *document, uint32_t size) {
    (void)fprintf(
        schema,
        "{\"type\": \"array\", \"maxItems\": %u, \"items\": "
        "{\"type\": [\"string\", \"integer\"], \"maxLength\": %u, \"minimum\": -%u, \"maximum\": %u}}",
        size, size, size, size);
    (void)fprintf(document, "[%u, \"%*s\"]", size, (int)size, "");
}

/* Writes `part` that many times with commas between, and each @ in it as its number. */
static void repeat(FILE *out, const char *before, const char *part, uint32_t count) {
    (void)fputs(before, out);
    for (uint32_t i = 0; i < count; i++) {
        (void)fputs(i ? ", " : "", out);
        for (const char *at = part; *at; at++)
            (void)(*at == '@' ? fprintf(out, "%u", i) : fputc(*at, out));
    }
}

static void write_pairs(FILE *schema, FILE *document, uint32_t size) {
    repeat(schema, "{\"type\": \"object\", \"properties\": {",
           "\"a@\": {\"type\": \"string\"}, \"b@\": {\"type\": \"string\"}", size);
    (void)fputs("{\"a1\": \"x\", \"b1\": \"y\"}", document);
}

static void write_any_key(FILE *schema, FILE *document, uint32_t size) {
    write_pairs(schema, document, size);
    repeat(schema, "}, \"anyOf\": [", "{\"required\": [\"a@\"]}", size);
    (void)fputs("]}", schema);
}

static void write_dependencies(FILE *schema, FILE *document, uint32_t size) {
    write_pairs(schema, document, size);
    repeat(schema, "}, \"dependentRequired\": {", "\"a@\": [\"b@\"]", size);
    (void)fputs("}}", schema);
}

static void write_conditions(FILE *schema, FILE *document, uint32_t size) {
    write_pairs(schema, document, size);
    repeat(schema, "}, \"allOf\": [",
           "{\"if\": {\"properties\": {\"a@\": {\"const\": \"x\"}}, \"required\": [\"a@\"]}, "
           "\"then\": {\"required\": [\"b@\"]}}",
           size);
    (void)fputs("]}", schema);
}

static void write_choices(FILE *schema, FILE *document, uint32_t size) {
    write_pairs(schema, document, size);
    repeat(schema, "}, \"allOf\": [",
           "{\"if\": {\"properties\": {\"a@\": {\"const\": \"x\"}}, \"required\": [\"a@\"]}, "
           "\"then\": {\"required\": [\"b@\"]}, \"else\": {\"not\": {\"required\": [\"b@\"]}}}",
           size);
    (void)fputs("]}", schema);
}

static void write_branches(FILE *schema, FILE *document, uint32_t size) {
    repeat(schema, "{\"anyOf\": [",
           "{\"type\": \"object\", \"additionalProperties\": true, "
           "\"properties\": {\"p@\": {\"type\": \"string\"}, \"q@\": {\"type\": \"integer\"}}}",
           size);
    (void)fputs("]}", schema);
    (void)fputs("{\"q1\": 1}", document);
}

static void write_patterns(FILE *schema, FILE *document, uint32_t size) {
    repeat(schema, "{\"type\": \"object\", \"patternProperties\": {",
           "\"<@>\": {\"type\": \"string\", \"maxLength\": @}", size);
    (void)fputs("}}", schema);
    (void)fputs("{\"<1><2>\": \"x\"}", document);
}

static void write_constants(FILE *schema, FILE *document, uint32_t size) {
    repeat(schema, "{\"oneOf\": [", "{\"const\": \"c@\", \"title\": \"Choice @\"}", size);
    (void)fputs("]}", schema);
    (void)fputs("\"c1\"", document);
}

static void write_unique(FILE *schema, FILE *document, uint32_t size) {
    repeat(schema, "{\"type\": \"object\", \"properties\": {",
           "\"s@\": {\"type\": \"array\", \"uniqueItems\": true, \"items\": {\"type\": \"integer\", "
           "\"minimum\": @}}",
           size);
    (void)fputs("}}", schema);
    (void)fputs("{\"s1\": [4, 41]}", document);
}

static void write_tail(FILE *schema, FILE *document, uint32_t size) {
    (void)fprintf(schema, "{\"type\": \"string\", \"pattern\": \"^.+-.{%u}$\"}", size);
    (void)fprintf(document, "\"run-%*s\"", (int)size, "");
}

static void write_fields(FILE *schema, FILE *document, uint32_t size) {
    (void)fprintf(schema, "{\"type\": \"string\", \"pattern\": \"^.{1,%u}: .{1,%u}$\"}", size, 2 * size);
    (void)fprintf(document, "\"a: %*s\"", 2 * (int)size, "");
}

static void write_passage(FILE *regex, FILE *document, uint32_t size) {
    (void)fprintf(regex, "<think>[\\s\\S]{0,%u}</think>(yes|no)", size);
    (void)fprintf(document, "<think>%*s</think>no", (int)size, "");
}

static void write_lines(FILE *grammar, FILE *document, uint32_t size) {
    (void)fprintf(grammar, "root ::= item{1,%u}\nitem ::= \"- \" [^\\n]{1,%u} \"\\n\"\n", size, 20 * size);
    (void)fprintf(document, "- a\n- %*s\n", 20 * (int)size, "");
}

#define SCHEMA gm_compile_json_schema

static const family families[] = {{"keys", SCHEMA, write_keys, {50, 500, 5000}},
                                  {"enum", SCHEMA, write_enum, {5000, 50000, 500000}},
                                  {"nesting", SCHEMA, write_nesting, {6, 60}},
                                  {"bounds", SCHEMA, write_bounds, {1000, 10000, 100000}},
                                  {"any_key", SCHEMA, write_any_key, {14, 140}},
                                  {"dependencies", SCHEMA, write_dependencies, {16, 160}},
                                  {"conditions", SCHEMA, write_conditions, {16, 160}},
                                  {"if_else", SCHEMA, write_choices, {16, 160}},
                                  {"branches", SCHEMA, write_branches, {16, 160}},
                                  {"patterns", SCHEMA, write_patterns, {12, 120}},
                                  {"constants", SCHEMA, write_constants, {500, 5000, 50000}},
                                  {"unique", SCHEMA, write_unique, {10, 100}},
                                  {"tail", SCHEMA, write_tail, {36, 360}},
                                  {"fields", SCHEMA, write_fields, {100, 1000}},
                                  {"passage", gm_compile_regex, write_passage, {1000, 10000}},
                                  {"lines", gm_compile_gbnf, write_lines, {10, 100}}};

/* NULL where it is past a limit. */
static gm_grammar *compile(const growth_case *wanted, const char *schema, size_t length) {
    const gm_compile_options options = {.size = sizeof options, .max_depth = DEEPEST};
    gm_grammar *grammar = NULL;
    gm_error error;
    const gm_status status = wanted->kind->compile(wanted->vocab, schema, length, &options, &grammar, &error);
    if (status != GM_ERROR_LIMIT)
        gm_insist(status, &error);
    return grammar;
}

static bool is_narrowed(const gm_grammar *grammar) {
    size_t count = 0;
    const gm_warning *warnings = gm_grammar_warnings(grammar, &count);
    while (count > 0 && warnings[count - 1].kind != GM_WARNING_NARROWED)
        count--;
    return count > 0;
}

static long peak_kib(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

/* How far one compile raises the resident size of a new process, whose peak starts afresh. */
static double compile_memory(const growth_case *wanted, const char *schema, size_t length) {
    long *rise = mmap(NULL, sizeof *rise, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    malloc_trim(0);
    const pid_t child = rise == MAP_FAILED ? -1 : fork();
    if (child == 0) {
        const long before = peak_kib();
        compile(wanted, schema, length);
        *rise = peak_kib() - before;
        _exit(0);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0)
        gm_die("can't measure a compile's memory in a child process");
    const double bytes = 1024.0 * (double)*rise;
    munmap(rise, sizeof *rise);
    return bytes;
}

static void measure(gm_timer *timer, const void *argument) {
    const growth_case *wanted = argument;
    char *schema = NULL;
    char *document = NULL;
    size_t length = 0;
    size_t document_length = 0;
    FILE *schema_stream = gm_need(open_memstream(&schema, &length));
    FILE *document_stream = gm_need(open_memstream(&document, &document_length));
    wanted->kind->write(schema_stream, document_stream, wanted->size);
    (void)fclose(schema_stream);
    (void)fclose(document_stream);

    gm_grammar *grammar = compile(wanted, schema, length);
    if (grammar && (!gm_grammar_accepts(grammar, document) || gm_grammar_accepts(grammar, "null")))
        gm_die("the grammar for %u %s is wrong", wanted->size, wanted->kind->name);
    gm_timer_count(timer, "refused", !grammar);
    gm_timer_count(timer, "narrowed", grammar && is_narrowed(grammar));
    gm_timer_count(timer, "states", grammar ? (double)gm_grammar_state_count(grammar) : 0);
    gm_timer_count(timer, "table_bytes", grammar ? (double)gm_grammar_table_bytes(grammar) : 0);
    gm_grammar_free(grammar);
    gm_timer_count(timer, "memory_bytes", compile_memory(wanted, schema, length));
    while (gm_timer_continue(timer, 1)) {
        const uint64_t start = gm_now_ns();
        grammar = compile(wanted, schema, length);
        gm_timer_record(timer, gm_now_ns() - start);
        gm_grammar_free(grammar);
    }
    free(schema);
    free(document);
}

void gm_add_growth_benchmarks(const gm_settings *settings) {
    static growth_case cases[GM_LENGTH(families)][SIZES];
    for (size_t i = 0; i < GM_LENGTH(families); i++) {
        for (size_t j = 0; j < SIZES && families[i].sizes[j]; j++) {
            cases[i][j] = (growth_case){settings->vocab, &families[i], families[i].sizes[j]};
            char name[64];
            (void)snprintf(name, sizeof name, "growth/%s/%u", families[i].name, cases[i][j].size);
            gm_benchmarks_add(name, measure, &cases[i][j]);
        }
    }
}
