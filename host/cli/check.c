/* gramask check and gramask validate: a text against the masks, or against the schema itself. */
#include "print.h"
#include "replay.h"

#include <stdlib.h>

static gm_status validate(const cli_source *source, cli_text text, gm_report **report, gm_error *error) {
    return gm_validate(source->text.bytes, source->text.length, text.bytes, text.length, &source->compile,
                       report, error);
}

/* The masks know only bytes. The validator can name the keyword, or tell that the value is not at fault. */
static void add_second_opinion(const cli_source *source, cli_text text) {
    gm_report *report = NULL;
    if (source->kind != CLI_JSON || validate(source, text, &report, NULL) != GM_OK)
        return;
    if (gm_report_outcome(report) == GM_OUTCOME_SCHEMA_VIOLATION)
        cli_print_findings(stderr, report);
    if (gm_report_outcome(report) == GM_OUTCOME_VALUE)
        cli_notice("'gramask validate' finds this valid, but the masks also restrict spelling, whitespace, "
                   "depth%s%s",
                   source->compile.any_order ? "" : ", key order (see --any-order)",
                   source->compile.open_objects ? "" : ", undeclared keys (see --open-objects)");
    gm_report_free(report);
}

static int check_text(cli_source *source, const char *path, bool show_counts) {
    cli_source_compile(source);
    cli_print_warnings(stderr, source->grammar);
    const cli_text text = cli_read_text(path);
    const cli_replay replay = cli_replay_text(source, text);
    const bool accepted = replay.bytes == text.length && gm_matcher_is_complete(replay.matcher);
    if (accepted && show_counts) {
        printf("accepted: %zu byte%s in %zu token%s\n", replay.bytes, replay.bytes == 1 ? "" : "s",
               replay.tokens, replay.tokens == 1 ? "" : "s");
    } else if (accepted) {
        puts("valid");
    } else {
        cli_report_refusal(&replay, cli_file_name(path), text);
        add_second_opinion(source, text);
        if (replay.bytes == text.length && gm_matcher_accept_text(replay.matcher, "\n", 1) == 1 &&
            gm_matcher_is_complete(replay.matcher))
            cli_notice(
                "a file's final newline is not part of the text, so this one needs an empty last line");
    }
    gm_matcher_free(replay.matcher);
    free(text.bytes);
    return accepted ? 0 : EXIT_REFUSED;
}

static int check_and_count(cli_source *source, const char *path) {
    return check_text(source, path, true);
}

static int validate_text(cli_source *source, const char *path) {
    static const char *const outcomes[] = {"valid", "refusal: ", "parse error", "schema violation",
                                           "truncated"};
    if (source->kind == CLI_TABLE)
        cli_notice("%s keeps no schema, so only the spellings that its masks allow will pass", source->name);
    if (source->kind != CLI_JSON)
        return check_text(source, path, false);

    const cli_text text = cli_read_text(path);
    gm_report *report = NULL;
    gm_error error;
    if (validate(source, text, &report, &error) != GM_OK)
        cli_source_fail(source, &error);
    const gm_outcome outcome = gm_report_outcome(report);
    size_t length = 0;
    const char *reason = gm_report_text(report, &length);
    fputs(outcomes[outcome], stdout);
    cli_print_visible(stdout, reason, length);
    putchar('\n');
    cli_print_findings(stdout, report);
    gm_report_free(report);
    free(text.bytes);
    return outcome == GM_OUTCOME_VALUE || outcome == GM_OUTCOME_REFUSAL ? 0 : EXIT_REFUSED;
}

static int run_on_text(const cli_options *given, int (*run)(cli_source *source, const char *path)) {
    cli_options options = *given;
    options.text_file = options.text_file ? options.text_file : "-";
    cli_source source = cli_source_open(&options);
    const int code = run(&source, options.text_file);
    cli_source_free(&source);
    return code;
}

int cli_check(const cli_options *options) {
    return run_on_text(options, check_and_count);
}

int cli_validate(const cli_options *options) {
    return run_on_text(options, validate_text);
}
