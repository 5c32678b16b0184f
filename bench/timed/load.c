/* Loading a vocabulary: all of it, the part that follows reading and parsing its file, and the same part of
 * llguidance's work. */
#include "support/support.h"
#include "timed/shim.h"
#include "timed/workload.h"
#include "vocab/vocab.h"

static void check_vocab(const gm_vocab *vocab) {
    gm_grammar *grammar = NULL;
    gm_error error;
    gm_insist(gm_compile_json_schema(vocab, "true", 4, NULL, &grammar, &error), &error);
    if (!gm_grammar_accepts(grammar, "[1]"))
        gm_die("a grammar over the loaded vocabulary is wrong");
    gm_grammar_free(grammar);
}

static void measure_whole(gm_timer *timer, const void *argument) {
    const gm_settings *settings = argument;
    check_vocab(settings->vocab);
    gm_timer_count(timer, "tokens", (double)gm_vocab_size(settings->vocab));
    while (gm_timer_continue(timer, 1)) {
        const uint64_t start = gm_now_ns();
        gm_vocab *vocab = gm_open_vocab(settings->tokenizer);
        gm_timer_record(timer, gm_now_ns() - start);
        gm_vocab_free(vocab);
    }
}

static void measure_index(gm_timer *timer, const void *argument) {
    const gm_settings *settings = argument;
    while (gm_timer_continue(timer, 1)) {
        gm_vocab borrowed = *settings->vocab;
        gm_error error;
        const uint64_t start = gm_now_ns();
        gm_insist(gm_vocab_index_create(&borrowed, &error), &error);
        gm_timer_record(timer, gm_now_ns() - start);
        gm_vocab_index_free(borrowed.index);
    }
}

static void measure_peer(gm_timer *timer, const void *argument) {
    const gm_settings *settings = argument;
    gm_vocab *vocab = gm_resize_vocab(settings->vocab, gm_natural_width(settings));
    while (gm_timer_continue(timer, 1)) {
        gm_peer *peer = gm_peer_open(settings->llguidance, vocab);
        gm_timer_record(timer, peer->tokenizer_ns);
        gm_peer_close(peer);
    }
    gm_vocab_free(vocab);
}

void gm_add_load_benchmarks(const gm_settings *settings) {
    gm_benchmarks_add("load/whole", measure_whole, settings);
    gm_benchmarks_add("load/index", measure_index, settings);
    if (settings->llguidance)
        gm_benchmarks_add("load/llguidance", measure_peer, settings);
}
