/* Real documents to replay, each with its compiled schema, over a vocabulary of a chosen size. */
#include "timed/workload.h"
#include "support/support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SPECIAL_TOKENS = 256 };

typedef struct gm_candidate {
    const char *path;
    uint32_t instance;
    double arrival;
} gm_candidate;

static int compare_arrivals(const void *left, const void *right) {
    const double difference = ((const gm_candidate *)left)->arrival - ((const gm_candidate *)right)->arrival;
    return (difference > 0) - (difference < 0);
}

static gm_entry read_entry(const gm_settings *settings, const char *path) {
    gm_entry entry;
    gm_error error;
    if (!settings->schema && gm_entry_read(path, &entry, &error) != GM_OK)
        gm_die("%s: %s", path, error.message);
    if (settings->schema && gm_entry_read_pair(settings->schema, path, &entry, &error) != GM_OK)
        gm_die("%s or %s: %s", settings->schema, path, error.message);
    return entry;
}

/* Documents race with exponential waits at the rate of their length. So a long one is likelier to be drawn,
 * as it has more of the corpus's steps. */
static void draw_candidates(gm_workload *workload) {
    const gm_corpus *corpus = &workload->settings->corpus;
    workload->candidates = GM_ZEROED(gm_candidate, corpus->count);
    uint64_t draws = 0;
    for (size_t i = 0; i < corpus->count; i++) {
        gm_entry entry = read_entry(workload->settings, corpus->paths[i]);
        gm_candidate first = {corpus->paths[i], 0, INFINITY};
        for (uint32_t j = 0; j < entry.instance_count; j++) {
            const double wait = -log1p(-gm_uniform(workload->settings->seed, draws++));
            const double arrival = wait / (double)strlen(entry.instances[j].text);
            if (entry.instances[j].valid && arrival < first.arrival)
                first = (gm_candidate){first.path, j, arrival};
        }
        if (isfinite(first.arrival))
            workload->candidates[workload->candidate_count++] = first;
        gm_entry_free(&entry);
    }
    qsort(workload->candidates, workload->candidate_count, sizeof(gm_candidate), compare_arrivals);
}

uint32_t gm_natural_width(const gm_settings *settings) {
    return ((uint32_t)gm_vocab_size(settings->vocab) + SPECIAL_TOKENS + 7) / 8 * 8;
}

/* The token with its last character repeated: a new token that the same kinds of state allow. */
static char *lengthen(const char *token, size_t length, uint32_t repeats, size_t *new_length) {
    size_t last = length ? 1 : 0;
    while (last < length && (token[length - last] & 0xC0) == 0x80)
        last++;
    *new_length = length + repeats * last;
    char *longer = GM_ZEROED(char, *new_length);
    for (size_t i = 0; i < *new_length; i++)
        longer[i] = token[i < length ? i : length - last + (i - length) % last];
    return longer;
}

gm_vocab *gm_resize_vocab(const gm_vocab *vocab, uint32_t width) {
    const uint32_t own = (uint32_t)gm_vocab_size(vocab);
    const uint32_t count = width - SPECIAL_TOKENS;
    char **tokens = GM_ZEROED(char *, count);
    size_t *lengths = GM_ZEROED(size_t, count);
    for (uint32_t i = 0; i < count; i++) {
        size_t length = 0;
        const char *token = gm_vocab_token(vocab, (int32_t)(i % own), &length);
        tokens[i] = lengthen(token, length, i / own, &lengths[i]);
    }
    const int32_t stop = (int32_t)count;
    const gm_vocab_options options = {
        .size = sizeof options, .stop_tokens = &stop, .stop_token_count = 1, .token_count = width};
    gm_vocab *resized = NULL;
    gm_error error;
    gm_insist(gm_vocab_create((const char *const *)tokens, lengths, count, &options, &resized, &error),
              &error);
    for (uint32_t i = 0; i < count; i++)
        free(tokens[i]);
    free(tokens);
    free(lengths);
    return resized;
}

static void free_replay(const gm_workload *workload, gm_replay *replay) {
    if (workload->peer && replay->peer_matcher)
        workload->peer->free(replay->peer_matcher);
    gm_grammar_free(replay->grammar);
    free(replay->tokens.items);
}

static bool gramask_accepts(const gm_workload *workload, const char *schema, const char *text,
                            gm_replay *replay) {
    gm_error error;
    const gm_status status =
        gm_compile_json_schema(workload->vocab, schema, strlen(schema), NULL, &replay->grammar, &error);
    if (status != GM_OK && workload->settings->schema)
        gm_die("%s: %s", workload->settings->schema, error.message);
    return status == GM_OK && gm_grammar_accepts(replay->grammar, text);
}

static bool peer_accepts(const gm_peer *peer, const char *schema, gm_replay *replay) {
    replay->peer_matcher = gm_peer_compile(peer, schema);
    gm_peer_matcher *trial = peer->clone(replay->peer_matcher);
    const bool accepted = peer->consume(trial, replay->tokens.items, replay->tokens.count) == 0;
    peer->free(trial);
    return accepted;
}

static void try_candidate(gm_workload *workload, gm_candidate candidate) {
    gm_entry entry = read_entry(workload->settings, candidate.path);
    const char *text = entry.instances[candidate.instance].text;
    gm_replay replay = {.path = candidate.path, .tokens = gm_encode(workload->encoder, text)};
    if (replay.tokens.count >= GM_DRAFT_NODES &&
        (!workload->peer || peer_accepts(workload->peer, entry.schema, &replay)) &&
        gramask_accepts(workload, entry.schema, text, &replay)) {
        workload->replays = gm_make_room(workload->replays, workload->replay_count, sizeof replay);
        workload->replays[workload->replay_count++] = replay;
    } else {
        free_replay(workload, &replay);
    }
    gm_entry_free(&entry);
}

static void drop_vocabulary(gm_workload *workload) {
    for (uint32_t i = 0; i < workload->replay_count; i++)
        free_replay(workload, &workload->replays[i]);
    workload->replay_count = 0;
    workload->candidates_tried = 0;
    gm_peer_close(workload->peer);
    if (workload->encoder)
        gm_encoder_free(workload->encoder);
    gm_vocab_free(workload->vocab);
}

uint32_t gm_workload_prepare(gm_workload *workload, uint32_t width, uint32_t wanted) {
    const gm_settings *settings = workload->settings;
    if (!workload->candidates)
        draw_candidates(workload);
    if (workload->width != width) {
        drop_vocabulary(workload);
        workload->width = width;
        workload->vocab = gm_resize_vocab(settings->vocab, width);
        workload->encoder = gm_encoder_create(workload->vocab);
        workload->peer = settings->llguidance ? gm_peer_open(settings->llguidance, workload->vocab) : NULL;
    }
    while (workload->replay_count < wanted && workload->candidates_tried < workload->candidate_count)
        try_candidate(workload, workload->candidates[workload->candidates_tried++]);
    if (workload->replay_count == 0)
        gm_die("no schema has a valid instance of %d tokens or more that every engine accepts",
               GM_DRAFT_NODES);
    return workload->replay_count < wanted ? workload->replay_count : wanted;
}

void gm_workload_free(gm_workload *workload) {
    drop_vocabulary(workload);
    free(workload->replays);
    free(workload->candidates);
}
