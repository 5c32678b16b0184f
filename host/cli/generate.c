/* gramask generate: batches of documents decoded from a stand-in model's logits. */
#include "decoder.h"
#include "logits.h"
#include "print.h"

#include <gramask/inspect.h>
#include <math.h>
#include <stdlib.h>

enum {
    BATCH_SIZE = 256,
    SPARE_TOKENS = 400,   /* the default budget is the least that would do, plus this */
    UNMASKED_TOKENS = 64, /* the default length with --no-constraint */
    STOP_ONE_TIME_IN = 8, /* how often a whole document ends where there is no stop token */
    STRUCK_OUT_SHOWN = 3
};

typedef struct sequence {
    uint64_t seed;
    cli_text text, tokens; /* the second holds int32_t IDs, without the stop token */
    int32_t last_token;
    gm_slot_status status;
} sequence;

typedef struct generation {
    const cli_source *source;
    cli_model *model;
    cli_decoder decoder;
    uint32_t max_steps;
    bool has_stop;
    uint64_t random;
    uint32_t first; /* the number of the batch's first document, from 0 */
    sequence sequences[BATCH_SIZE];
    uint32_t whole_count, narrowed_count;
} generation;

static uint32_t choose_max_tokens(const cli_source *source) {
    if (source->options->max_tokens > 0)
        return source->options->max_tokens;
    if (source->options->no_constraint)
        return UNMASKED_TOKENS;
    gm_matcher *matcher = NULL;
    cli_require(gm_matcher_create(source->grammar, &matcher));
    const uint32_t least = gm_matcher_place(matcher).finish_cost;
    gm_matcher_free(matcher);
    return least + SPARE_TOKENS;
}

/* `unmasked` is used up. */
static void print_struck_out(const generation *run, float *unmasked, const float *masked, int32_t chosen) {
    for (int shown = 0; shown < STRUCK_OUT_SHOWN; shown++) {
        int32_t best = chosen;
        for (int32_t token = 0; token < (int32_t)run->decoder.width; token++)
            if (masked[token] == -INFINITY && unmasked[token] > unmasked[best])
                best = token;
        if (best == chosen)
            return;
        fputs(shown == 0 ? "; struck out " : ", ", stderr);
        cli_print_token(stderr, run->source->vocab, best);
        unmasked[best] = -INFINITY;
    }
}

static void trace_row(const generation *run, uint32_t row, uint32_t step) {
    const cli_decoder *decoder = &run->decoder;
    const sequence *current = &run->sequences[decoder->slots[row]];
    const float *masked = decoder->logits + (size_t)row * decoder->width;
    uint32_t allowed = 0;
    for (uint32_t token = 0; token < decoder->width; token++)
        allowed += masked[token] != -INFINITY;
    fprintf(stderr, "document %u step %u: %u of %u allowed", run->first + (uint32_t)decoder->slots[row] + 1,
            step + 1, allowed, decoder->width);
    float *unmasked = cli_allocate(decoder->width, sizeof *unmasked);
    cli_model_logits(run->model, current->seed, step, current->text, unmasked);
    print_struck_out(run, unmasked, masked, decoder->tokens[row]);
    free(unmasked);
    fputs("; chose ", stderr);
    cli_print_token(stderr, run->source->vocab, decoder->tokens[row]);
    fputc('\n', stderr);
}

static void take_token(const generation *run, sequence *current, int32_t token, uint32_t step) {
    size_t length = 0;
    const char *bytes = gm_vocab_token(run->source->vocab, token, &length);
    current->last_token = token;
    if (token >= 0 && !cli_is_stop(run->source->vocab, token)) {
        bytes = bytes ? bytes : gm_vocab_token_name(run->source->vocab, token, &length);
        cli_append(&current->text, bytes ? bytes : "", length);
        cli_append(&current->tokens, (const char *)&token, sizeof token);
    }
    uint64_t random = ~current->seed + step;
    if (current->status == GM_SLOT_MAY_STOP && !run->has_stop && !run->source->options->no_constraint &&
        cli_random(&random) % STOP_ONE_TIME_IN == 0)
        current->status = GM_SLOT_FINISHED;
}

/* Returns false once every sequence has ended. */
static bool decode_step(generation *run, uint32_t count, uint32_t step) {
    const cli_decoder *decoder = &run->decoder;
    uint32_t row_count = 0;
    for (uint32_t slot = 0; slot < count; slot++) {
        const sequence *current = &run->sequences[slot];
        if (current->status == GM_SLOT_FINISHED || current->status == GM_SLOT_FAILED)
            continue;
        cli_model_logits(run->model, current->seed, step, current->text,
                         decoder->logits + (size_t)row_count * decoder->width);
        decoder->slots[row_count++] = (int32_t)slot;
    }
    if (row_count == 0)
        return false;
    cli_decoder_step(decoder, row_count);
    if (run->source->options->trace)
        cli_decoder_fetch_logits(decoder, row_count);
    for (uint32_t row = 0; row < row_count; row++) {
        if (run->source->options->trace)
            trace_row(run, row, step);
        sequence *current = &run->sequences[decoder->slots[row]];
        current->status = (gm_slot_status)decoder->statuses[row];
        take_token(run, current, decoder->tokens[row], step);
    }
    return true;
}

static bool is_whole(const generation *run, const sequence *done) {
    gm_matcher *matcher = NULL;
    cli_require(gm_matcher_create(run->source->grammar, &matcher));
    const int32_t *tokens = (const int32_t *)(const void *)done->tokens.bytes;
    bool whole = true;
    for (size_t i = 0; whole && i < done->tokens.length / sizeof *tokens; i++)
        whole = gm_matcher_accept_token(matcher, tokens[i]) == GM_OK;
    if (cli_is_stop(run->source->vocab, done->last_token)) /* which may be the grammar's own last token */
        gm_matcher_accept_token(matcher, done->last_token);
    whole &= gm_matcher_is_complete(matcher);
    gm_matcher_free(matcher);
    return whole;
}

static void print_sequence(const cli_options *options, const sequence *done, bool whole) {
    if (options->jsonl) {
        fputs("{\"text\": ", stdout);
        cli_print_json_string(stdout, done->text.bytes, done->text.length);
        fputs(", \"tokens\": [", stdout);
        const int32_t *tokens = (const int32_t *)(const void *)done->tokens.bytes;
        for (size_t i = 0; i < done->tokens.length / sizeof *tokens; i++)
            printf(i > 0 ? ", %d" : "%d", tokens[i]);
        fputs(!options->no_constraint ? "]}"
              : whole                 ? "], \"matches\": true}"
                                      : "], \"matches\": false}",
              stdout);
    } else if (options->no_constraint) {
        cli_print_visible(stdout, done->text.bytes, done->text.length);
    } else {
        cli_print_document(stdout, done->text.bytes, done->text.length);
    }
    putchar('\n');
}

static void run_batch(generation *run, uint32_t count) {
    const cli_options *options = run->source->options;
    for (uint32_t slot = 0; slot < count; slot++) {
        sequence *fresh = &run->sequences[slot];
        *fresh = (sequence){.seed = cli_random(&run->random),
                            .status = cli_decoder_join(&run->decoder, (int32_t)slot)};
        cli_append(&fresh->text, "", 0);
    }
    uint32_t step = 0;
    while (step < run->max_steps && decode_step(run, count, step))
        step++;
    run->narrowed_count += cli_decoder_count_narrowed(&run->decoder, count);
    for (uint32_t slot = 0; slot < count; slot++) {
        sequence *done = &run->sequences[slot];
        const bool whole = is_whole(run, done);
        run->whole_count += whole;
        if (whole || options->no_constraint)
            print_sequence(options, done, whole);
        else
            cli_notice("document %u did not finish, and is left out", run->first + slot + 1);
        free(done->text.bytes);
        free(done->tokens.bytes);
    }
}

int cli_generate(const cli_options *options) {
    cli_source source = cli_source_open(options);
    cli_source_compile(&source);
    cli_print_warnings(stderr, source.grammar);
    size_t stop_count = 0;
    gm_vocab_stop_tokens(source.vocab, &stop_count);
    generation run = {.source = &source, .has_stop = stop_count > 0, .random = options->seed};
    const uint32_t batch_size = options->count < BATCH_SIZE ? options->count : BATCH_SIZE;
    run.max_steps = choose_max_tokens(&source);
    run.decoder = cli_decoder_create(&source, batch_size, run.max_steps);
    run.model = cli_model_create(source.vocab, source.grammar, options->compile.tool_trigger);
    for (; run.first < options->count && !ferror(stdout); run.first += batch_size)
        run_batch(&run, options->count - run.first < batch_size ? options->count - run.first : batch_size);

    if (run.narrowed_count > 0)
        cli_notice("the budget of %u tokens narrowed the masks of %u of %u documents; --max-tokens sets it",
                   run.max_steps, run.narrowed_count, options->count);
    cli_notice("device %s: %u of %u %s", run.decoder.device == GM_DEVICE_CUDA ? "cuda" : "cpu",
               run.whole_count, options->count,
               options->no_constraint ? "unconstrained texts match the grammar" : "documents finished");
    cli_model_free(run.model);
    cli_decoder_free(&run.decoder);
    cli_source_free(&source);
    return options->no_constraint || run.whole_count == options->count ? 0 : EXIT_REFUSED;
}
