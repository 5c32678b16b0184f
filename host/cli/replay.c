/* Spells a text in allowed tokens, and points at the place where none fits. */
#include "replay.h"

#include "expected.h"
#include "print.h"
#include "spelling.h"

#include <stdlib.h>

enum { CONTEXT_BYTES = 48 };

/* As in a tokenizer, a special token goes first, and text stops short of its name where it can. */
static const cli_token *next_token(const cli_spelling *spelling, const cli_spelling *names, const char *text,
                                   size_t length, const uint32_t *mask) {
    const cli_token *special = cli_longest_token(names, text, length, mask);
    const cli_token *token = special ? NULL : cli_longest_token(spelling, text, length, mask);
    for (size_t i = 1; token && i < token->length; i++) {
        const cli_token *shorter = cli_longest_token(names, text + i, length - i, NULL)
                                       ? cli_longest_token(spelling, text, i, mask)
                                       : NULL;
        token = shorter ? shorter : token;
    }
    return special ? special : token;
}

cli_replay cli_replay_text(const cli_source *source, cli_text text) {
    cli_replay replay = {.vocab = source->vocab};
    cli_require(gm_matcher_create(source->grammar, &replay.matcher));
    const cli_spelling spelling = cli_spelling_create(source->vocab);
    const cli_spelling names = cli_spelling_of_names(source->vocab);
    const size_t word_count = cli_mask_words(source->vocab);
    uint32_t *mask = cli_allocate(word_count, sizeof *mask);
    while (replay.bytes < text.length) {
        cli_require(gm_matcher_fill_bitmask(replay.matcher, mask, word_count));
        const cli_token *token =
            next_token(&spelling, &names, text.bytes + replay.bytes, text.length - replay.bytes, mask);
        if (!token)
            break;
        cli_require(gm_matcher_accept_token(replay.matcher, token->id));
        replay.bytes += token->length;
        replay.tokens++;
    }
    free(mask);
    free(spelling.tokens);
    free(names.tokens);
    return replay;
}

static bool continues_character(cli_text text, size_t offset) {
    return offset < text.length && (text.bytes[offset] & 0xC0) == 0x80;
}

/* The start of the whole character that holds the byte at `offset`. */
static size_t character_start(cli_text text, size_t offset) {
    size_t start = offset;
    while (start > 0 && offset - start < 3 && continues_character(text, start))
        start--;
    const bool whole =
        start < offset && start + cli_character_length(text.bytes + start, text.length - start) > offset;
    return whole ? start : offset;
}

static void name_needed_token(const cli_replay *replay) {
    cli_expected expected;
    cli_expect(replay->matcher, &expected);
    uint32_t *mask = cli_allocate(cli_mask_words(replay->vocab), sizeof *mask);
    cli_require(gm_matcher_fill_bitmask(replay->matcher, mask, cli_mask_words(replay->vocab)));
    for (int32_t token = 0; cli_needs_token(&expected) && (size_t)token < gm_vocab_size(replay->vocab);
         token++)
        if (cli_mask_allows(mask, token)) {
            fputs(", such as ", stderr);
            cli_print_token(stderr, replay->vocab, token);
            break;
        }
    free(mask);
}

static void print_reason(const cli_replay *replay, cli_text text, size_t start) {
    if (replay->bytes == text.length) {
        fputs("the text ends early", stderr);
    } else {
        gm_place next[256];
        gm_matcher_next_places(replay->matcher, next);
        const size_t length = cli_character_length(text.bytes + start, text.length - start);
        fputs(next[(uint8_t)text.bytes[replay->bytes]].state != 0 ? "the tokenizer has no token for "
                                                                  : "found ",
              stderr);
        cli_print_literal(stderr, text.bytes + start, length ? length : 1);
    }
    fputs("; expected ", stderr);
    cli_print_expected(stderr, replay->matcher);
    name_needed_token(replay);
}

void cli_report_refusal(const cli_replay *replay, const char *name, cli_text text) {
    const size_t start = character_start(text, replay->bytes);
    size_t line = 1;
    size_t column = 1;
    for (size_t i = 0; i < start; i++) {
        line += text.bytes[i] == '\n';
        column = text.bytes[i] == '\n' ? 1 : column + !continues_character(text, i);
    }
    cli_print_message(stderr, name);
    fprintf(stderr, ": refused at line %zu, column %zu (byte %zu): ", line, column, start);
    print_reason(replay, text, start);
    if (start > 0) {
        const size_t from = character_start(text, start > CONTEXT_BYTES ? start - CONTEXT_BYTES : 0);
        fputs(from > 0 ? "\n  after: ..." : "\n  after: ", stderr);
        cli_print_visible(stderr, text.bytes + from, start - from);
    }
    fputc('\n', stderr);
}
