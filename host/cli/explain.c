/* gramask explain: forced text against the model's choices, a state's token transitions, or the graph. */
#include "expected.h"
#include "explore.h"
#include "graphviz.h"
#include "print.h"
#include "replay.h"
#include "spelling.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { TEXT_COLUMN_WIDTH = 24, EXAMPLE_TOKENS = 6 };

/* Advances over a run of text that is all forced, or all one choice, and returns its length. */
static size_t take_run(gm_matcher *matcher, const char *text, size_t length, bool forced) {
    for (size_t taken = 0; taken < length; taken++) {
        cli_expected expected;
        cli_expect(matcher, &expected);
        const uint8_t byte = (uint8_t)text[taken];
        const bool same_choice = gm_matcher_place(matcher).in_scalar || expected.count > CLI_FEW_BYTES;
        const bool joins = cli_is_forced(&expected) ? forced : !forced && same_choice;
        if (taken > 0 && !joins && !expected.next[byte].in_gap && (byte & 0xC0) != 0x80)
            return taken;
        gm_matcher_accept_text(matcher, text + taken, 1);
    }
    return length;
}

static void print_runs(const gm_grammar *grammar, cli_text text) {
    gm_matcher *matcher = NULL;
    cli_require(gm_matcher_create(grammar, &matcher));
    gm_matcher *ahead = cli_matcher_after(matcher, "", 0);
    text.length =
        gm_matcher_accept_text(ahead, text.bytes, text.length); /* up to a token that goes by its ID */
    gm_matcher_free(ahead);
    size_t forced_bytes = 0;
    bool has_gaps = false;
    printf("\n%7s  %-6s  %-*s  %s\n", "state", "by", TEXT_COLUMN_WIDTH, "text", "the choice begins with");
    for (size_t at = 0; at < text.length;) {
        gm_matcher *before = cli_matcher_after(matcher, "", 0);
        cli_expected expected;
        cli_expect(before, &expected);
        const bool forced = cli_is_forced(&expected);
        const size_t length = take_run(matcher, text.bytes + at, text.length - at, forced);
        printf("%7u  %-6s  ", gm_matcher_place(before).state, forced ? "forced" : "model");
        cli_print_visible(stdout, text.bytes + at, length);
        if (!forced) {
            printf("%*s  ", length < TEXT_COLUMN_WIDTH ? TEXT_COLUMN_WIDTH - (int)length : 0, "");
            cli_print_expected(stdout, before);
        }
        putchar('\n');
        gm_matcher_free(before);
        has_gaps = has_gaps || expected.next[' '].in_gap;
        forced_bytes += forced ? length : 0;
        at += length;
    }
    printf("\n%zu of %zu bytes are forced%s.\n", forced_bytes, text.length,
           has_gaps ? ", apart from optional whitespace, which --whitespace compact or spaced removes" : "");
    if (!gm_matcher_is_complete(matcher))
        puts("The document goes on from here.");
    gm_matcher_free(matcher);
}

static int explain_example(const cli_source *source) {
    const cli_text example = cli_find_example(source->grammar);
    fputs("Example: ", stdout);
    cli_print_visible(stdout, example.bytes, example.length);
    putchar('\n');
    print_runs(source->grammar, example);
    free(example.bytes);
    return 0;
}

/* Replays a text that need not be whole. NULL, after a report, where it is refused. */
static gm_matcher *replay_prefix(const cli_source *source, const char *name, cli_text text) {
    const cli_replay replay = cli_replay_text(source, text);
    if (replay.bytes == text.length)
        return replay.matcher;
    cli_report_refusal(&replay, name, text);
    gm_matcher_free(replay.matcher);
    return NULL;
}

static int explain_file(const cli_source *source, const char *path) {
    const cli_text text = cli_read_text(path);
    gm_matcher *matcher = replay_prefix(source, cli_file_name(path), text);
    const int code = matcher ? 0 : EXIT_REFUSED;
    if (matcher)
        print_runs(source->grammar, text);
    gm_matcher_free(matcher);
    free(text.bytes);
    return code;
}

typedef struct transition {
    uint32_t target; /* 0 for a stop token */
    int32_t token;
} transition;

static int compare_transitions(const void *left, const void *right) {
    const transition *a = left;
    const transition *b = right;
    return a->target != b->target ? (a->target > b->target) - (a->target < b->target) : a->token - b->token;
}

static transition *find_transitions(const gm_vocab *vocab, gm_matcher *matcher, size_t *count) {
    uint32_t *mask = cli_allocate(cli_mask_words(vocab), sizeof *mask);
    cli_require(gm_matcher_fill_bitmask(matcher, mask, cli_mask_words(vocab)));
    transition *transitions = cli_allocate(gm_vocab_size(vocab), sizeof *transitions);
    *count = 0;
    for (int32_t token = 0; (size_t)token < gm_vocab_size(vocab); token++) {
        if (!cli_mask_allows(mask, token))
            continue;
        gm_matcher *next = NULL;
        cli_require(gm_matcher_clone(matcher, &next));
        cli_require(gm_matcher_accept_token(next, token));
        const bool stops = cli_is_stop(vocab, token);
        transitions[(*count)++] = (transition){stops ? 0 : gm_matcher_place(next).state, token};
        gm_matcher_free(next);
    }
    free(mask);
    qsort(transitions, *count, sizeof *transitions, compare_transitions);
    return transitions;
}

static void print_transition_group(const cli_source *source, const transition *group, size_t count) {
    if (group->target == 0)
        printf("  -> %-7s", "stop");
    else
        printf("  -> %-7u", group->target);
    printf("%7zu token%s ", count, count == 1 ? ": " : "s:");
    const size_t shown = source->options->all_tokens || count < EXAMPLE_TOKENS ? count : EXAMPLE_TOKENS;
    for (size_t i = 0; i < shown; i++) {
        fputs(i > 0 ? ", " : "", stdout);
        cli_print_token(stdout, source->vocab, group[i].token);
    }
    puts(shown < count ? ", ..." : "");
}

static void print_transitions(const cli_source *source, gm_matcher *matcher, cli_text text) {
    size_t count = 0;
    transition *transitions = find_transitions(source->vocab, matcher, &count);
    printf("State %u, after ", gm_matcher_place(matcher).state);
    cli_print_literal(stdout, text.bytes, text.length);
    printf(", allows %zu of %zu tokens.\nExpected: ", count, gm_vocab_size(source->vocab));
    cli_print_expected(stdout, matcher);
    putchar('\n');
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && transitions[end].target == transitions[first].target)
            end++;
        print_transition_group(source, transitions + first, end - first);
    }
    free(transitions);
}

static int explain_state(const cli_source *source) {
    const cli_options *options = source->options;
    const size_t state_count = gm_grammar_state_count(source->grammar);
    cli_text text = {0};
    if (options->after)
        cli_append(&text, options->after, strlen(options->after));
    else if (options->state >= state_count)
        cli_fail("there is no state %u: they run from 1 to %zu", options->state, state_count - 1);
    else if (!cli_find_state(source->grammar, options->state, &text))
        cli_fail("found no short text that ends in state %u; give one with --after", options->state);
    gm_matcher *matcher = replay_prefix(source, "--after", text);
    const int code = matcher ? 0 : EXIT_REFUSED;
    if (matcher)
        print_transitions(source, matcher, text);
    gm_matcher_free(matcher);
    free(text.bytes);
    return code;
}

static int write_graph(const cli_source *source, const char *path) {
    cli_protect_inputs(source->options, path);
    FILE *out = cli_is_stdin(path) ? stdout : fopen(path, "w");
    if (out)
        cli_write_graphviz(out, source->grammar, source->vocab);
    if (!out || ferror(out) || (out != stdout && fclose(out) != 0))
        cli_fail("can't write %s: %s", path, strerror(errno));
    return 0;
}

int cli_explain(const cli_options *options) {
    const bool one_state = options->state > 0 || options->after;
    if ((options->state > 0) + (options->after != NULL) + (options->dot != NULL) +
            (options->text_file != NULL) >
        1)
        cli_fail("give only one of TEXT_FILE, --state, --after and --dot");
    if (options->all_tokens && !one_state)
        cli_fail("--all needs --state or --after");
    cli_source source = cli_source_open(options);
    cli_source_compile(&source);
    cli_print_warnings(stderr, source.grammar);
    int code = 0;
    if (options->dot)
        code = write_graph(&source, options->dot);
    else if (one_state)
        code = explain_state(&source);
    else
        code = options->text_file ? explain_file(&source, options->text_file) : explain_example(&source);
    cli_source_free(&source);
    return code;
}
