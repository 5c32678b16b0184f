/* gramask compile and gramask lint: what becomes of a schema, with no text to match. */
#include "print.h"
#include "source.h"

#include <time.h>

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int cli_compile(const cli_options *options) {
    if (options->output && cli_is_stdin(options->output))
        cli_fail("a table is binary, and can't go to stdout: give -o a file");
    if (options->output)
        cli_protect_inputs(options, options->output);
    cli_source source = cli_source_open(options);
    const double start = milliseconds();
    cli_source_compile(&source);
    const double elapsed = milliseconds() - start;
    gm_error error;
    if (options->output && gm_grammar_save(source.grammar, options->output, &error) != GM_OK)
        cli_fail("%s", error.message);

    size_t warning_count = 0;
    gm_grammar_warnings(source.grammar, &warning_count);
    printf("states: %zu\nbytes: %zu\ntime: %.2f ms\nwarnings: %zu\n", gm_grammar_state_count(source.grammar),
           gm_grammar_table_bytes(source.grammar), elapsed, warning_count);
    cli_print_warnings(stdout, source.grammar);
    cli_source_free(&source);
    return 0;
}

static gm_report *check_strictly(const cli_source *source, const char *text, size_t length) {
    gm_report *report = NULL;
    gm_error error;
    if (gm_strict_check(text, length, &source->compile, &report, &error) != GM_OK)
        cli_source_fail(source, &error);
    return report;
}

/* Prints the strict form and what it lost, and returns the report of its remaining breaches. */
static gm_report *rewrite(const cli_source *source) {
    gm_report *rewritten = NULL;
    gm_error error;
    if (gm_strict_rewrite(source->text.bytes, source->text.length, &source->compile, &rewritten, &error) !=
        GM_OK)
        cli_source_fail(source, &error);
    size_t length = 0;
    const char *text = gm_report_text(rewritten, &length);
    cli_print_document(stdout, text, length);
    if (length > 0 && text[length - 1] != '\n')
        putchar('\n');
    fflush(stdout);
    cli_print_findings(stderr, rewritten);
    gm_report *remaining = check_strictly(source, text, length);
    gm_report_free(rewritten);
    return remaining;
}

static int lint_strictly(const cli_source *source, bool fix) {
    if (source->kind != CLI_JSON)
        cli_fail("%s is not a JSON Schema or a request, which is what strict rules apply to", source->name);
    gm_report *report =
        fix ? rewrite(source) : check_strictly(source, source->text.bytes, source->text.length);
    size_t breaches = 0;
    gm_report_findings(report, &breaches);
    if (!fix)
        cli_print_findings(stdout, report);
    if (breaches > 0)
        cli_notice("%s: %zu breach%s of the strict rules%s", source->name, breaches,
                   breaches == 1 ? "" : "es", fix ? " left to mend" : "");
    else if (!fix)
        puts("no breach of the strict rules");
    gm_report_free(report);
    return breaches > 0 ? EXIT_BAD_INPUT : 0;
}

static int lint_by_compiling(cli_source *source) {
    cli_source_compile(source);
    size_t warning_count = 0;
    gm_grammar_warnings(source->grammar, &warning_count);
    cli_print_warnings(stdout, source->grammar);
    if (warning_count == 0)
        puts("no warnings");
    return 0;
}

int cli_lint(const cli_options *options) {
    if (options->fix && !options->strict)
        cli_fail("--fix needs --strict");
    cli_source source = cli_source_open(options);
    const int code = options->strict ? lint_strictly(&source, options->fix) : lint_by_compiling(&source);
    cli_source_free(&source);
    return code;
}
