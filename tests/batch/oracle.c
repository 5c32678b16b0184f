/* The expected behaviour of a sequence. */
#include "oracle.h"

#include "matcher/mask.h"

#include <stdlib.h>
#include <string.h>

static gm_request with_stops(gm_request request) {
    request.size = sizeof request;
    if (!request.stop_tokens)
        request.stop_tokens = gm_vocab_stop_tokens(rig.vocab, &request.stop_token_count);
    return request;
}

uint32_t least_budget(gm_request request) {
    uint32_t least = (uint32_t)request.marker_token_count + (with_stops(request).stop_token_count > 0);
    if (request.grammar) {
        gm_position start;
        gm_log log;
        gm_position_start(&request.grammar->table.automaton, &start);
        least += gm_finish_tokens(&request.grammar->table, gm_cursor_at(&start, &log));
    }
    return least;
}

static uint32_t marker_tokens_seen(const oracle *self) {
    for (uint32_t length = (uint32_t)self->request.marker_token_count; length > 0; length--) {
        uint32_t same = 0;
        while (same < length && self->recent[same] == self->request.marker_tokens[length - 1 - same])
            same++;
        if (same == length && length <= self->count)
            return length;
    }
    return 0;
}

static void assign(oracle *self, int32_t token, bool allowed) {
    self->mask[token / 32] = (self->mask[token / 32] & ~(1U << token % 32)) | (uint32_t)allowed << token % 32;
}

static void assign_stops(oracle *self, bool allowed) {
    for (size_t i = 0; i < self->request.stop_token_count; i++)
        assign(self, self->request.stop_tokens[i], allowed);
}

static bool allows_a_single_byte(const oracle *self) {
    for (uint32_t token = 0; token < rig.size; token++) {
        size_t length = 0;
        if (has_bit(self->mask, token) && gm_vocab_token(rig.vocab, (int32_t)token, &length) && length == 1)
            return true;
    }
    return false;
}

static bool allows_by_id(const oracle *self, uint32_t room) {
    const gm_query query = {&self->request.grammar->table, NULL, &self->position,
                            self->request.max_tokens ? room - 1 : GM_NO_BUDGET, NULL};
    return (self->request.max_tokens == 0 || room > 0) && gm_allows_a_token_edge(&query);
}

static bool is_json(const gm_grammar *grammar) {
    return grammar && (grammar->table.automaton.states[grammar->block->start].flags & GM_STATE_OPENS_JSON);
}

/* The length of a token that may come between the marker and the document, or 0. */
static uint32_t gap_bytes(const oracle *self, int32_t token) {
    size_t length = 0;
    const char *text = gm_vocab_token(rig.vocab, token, &length);
    for (size_t i = 0; i < length; i++)
        if (!gm_is_space((uint8_t)text[i]))
            return 0;
    return length <= self->gap ? (uint32_t)length : 0;
}

static bool is_stop(const oracle *self, int32_t token) {
    for (size_t i = 0; i < self->request.stop_token_count; i++)
        if (self->request.stop_tokens[i] == token)
            return true;
    return false;
}

static void allow_gap(oracle *self, uint32_t room) {
    gm_log log;
    const gm_grammar *grammar = self->request.grammar;
    if (!grammar || (self->request.max_tokens &&
                     gm_finish_tokens(&grammar->table, gm_cursor_at(&self->position, &log)) >= room))
        return;
    for (int32_t token = 0; token < (int32_t)rig.size; token++)
        if (gap_bytes(self, token) != 0 && !is_stop(self, token))
            assign(self, token, true);
}

static void settle(oracle *self) {
    const gm_request *request = &self->request;
    const gm_grammar *grammar = self->is_reasoning ? NULL : request->grammar;
    const uint32_t room = request->max_tokens - self->count - (request->stop_token_count > 0);
    memset(self->mask, 0, sizeof self->mask);
    if (self->is_reasoning && self->count >= self->reasoning_limit)
        assign(self, request->marker_tokens[marker_tokens_seen(self)], true);
    else if (grammar && (request->max_tokens == 0 || room > 0))
        gm_mask_reference(grammar, &self->position, request->max_tokens ? room - 1 : GM_NO_BUDGET, self->mask,
                          MAX_WORDS);
    else if (request->max_tokens == 0 || room > 0)
        for (int32_t token = 0; token < (int32_t)rig.size; token++)
            assign(self, token, true);
    assign_stops(self, false);
    uint32_t any = 0;
    for (uint32_t word = 0; word <= rig.size / 32; word++)
        any |= self->mask[word];
    gm_log log;
    if (self->is_reasoning ||
        (grammar && !gm_is_complete(&grammar->table.automaton, gm_cursor_at(&self->position, &log)))) {
        for (size_t i = 0; grammar && i < request->stop_token_count; i++) {
            const int32_t stop = request->stop_tokens[i];
            assign(self, stop,
                   gm_ends_with_token(&grammar->table.automaton, &self->position, (uint32_t)stop));
            any |= has_bit(self->mask, (uint32_t)stop);
        }
        assert_true(any); /* no dead ends */
        if (self->gap != 0)
            allow_gap(self, room);
        self->status = GM_SLOT_RUNNING;
        return;
    }
    /* A budget counts bytes, so it ends a whole document that no single byte can extend. */
    if (grammar && !allows_a_single_byte(self) && !allows_by_id(self, room)) {
        assert_true(!any || request->max_tokens);
        memset(self->mask, 0, sizeof self->mask);
        any = 0;
    }
    if (any && self->gap != 0)
        allow_gap(self, room);
    assign_stops(self, true);
    self->status = any ? GM_SLOT_MAY_STOP : request->stop_token_count ? GM_SLOT_MUST_STOP : GM_SLOT_FINISHED;
}

void join_both(oracle *self, int32_t slot, gm_request request) {
    request.size = sizeof request;
    OK(gm_batch_join(rig.batch, slot, &request, NULL, &rig.error));
    *self = (oracle){.request = with_stops(request), .is_reasoning = request.marker_token_count > 0};
    self->reasoning_limit = request.max_reasoning_tokens ? request.max_reasoning_tokens : UINT32_MAX;
    const uint32_t spare = request.max_tokens - least_budget(request);
    if (request.max_tokens && spare - spare / 2 < self->reasoning_limit)
        self->reasoning_limit = spare - spare / 2; /* every budget here is small */
    if (request.grammar)
        gm_position_start(&request.grammar->table.automaton, &self->position);
    settle(self);
}

bool oracle_is_live(const oracle *self) {
    return self->status != GM_SLOT_EMPTY && self->status != GM_SLOT_FINISHED &&
           self->status != GM_SLOT_FAILED;
}

bool oracle_masks(const oracle *self) {
    return oracle_is_live(self) && (self->request.grammar || self->status != GM_SLOT_MAY_STOP);
}

const uint32_t *oracle_row(const oracle *slot, const oracle *node) {
    static oracle failed;
    if (slot->status != GM_SLOT_FAILED)
        return oracle_masks(node) ? node->mask : NULL;
    failed = (oracle){.request = slot->request};
    assign_stops(&failed, true);
    return failed.mask;
}

bool oracle_allows(const oracle *self, int32_t token) {
    return oracle_is_live(self) && (uint32_t)token < rig.size && has_bit(self->mask, (uint32_t)token);
}

void oracle_accept(oracle *self, int32_t token) {
    if (!oracle_is_live(self))
        return;
    if (!oracle_allows(self, token)) {
        self->status = GM_SLOT_FAILED;
        return;
    }
    self->count++;
    for (size_t i = 0; i < self->request.stop_token_count; i++) {
        if (self->request.stop_tokens[i] != token)
            continue;
        self->status = GM_SLOT_FINISHED;
        return;
    }
    const gm_grammar *grammar = self->request.grammar;
    if (self->is_reasoning) {
        memmove(self->recent + 1, self->recent, sizeof self->recent - sizeof *self->recent);
        self->recent[0] = token;
        self->is_reasoning = marker_tokens_seen(self) < self->request.marker_token_count;
        self->gap = !self->is_reasoning && is_json(grammar) ? 8 : 0;
    } else if (grammar) {
        gm_log log;
        gm_cursor cursor = gm_cursor_at(&self->position, &log);
        const gm_request *request = &self->request;
        const uint32_t left = request->max_tokens - self->count - (request->stop_token_count > 0);
        if (gm_step_token(&grammar->table.automaton, &rig.vocab->index->tokens, &cursor, (uint32_t)token) &&
            (request->max_tokens == 0 || gm_finish_tokens(&grammar->table, cursor) <= left)) {
            gm_cursor_commit(&cursor, &self->position);
            self->gap = 0;
        } else {
            assert_int_not_equal(gap_bytes(self, token), 0);
            self->gap -= gap_bytes(self, token);
        }
    }
    settle(self);
}

static bool is_punctuation(int32_t token) {
    size_t length = 0;
    const char *text = gm_vocab_token(rig.vocab, token, &length);
    return !text || memchr(text, '"', length) || memchr(text, '[', length) || memchr(text, '}', length) ||
           memchr(text, ']', length);
}

int32_t oracle_draw(const oracle *self) {
    if (!oracle_is_live(self))
        return 0;
    if (self->is_reasoning && draw(4) > 0)
        return self->request.marker_tokens[marker_tokens_seen(self)];
    const bool leans = draw(2);
    int32_t chosen[2] = {-1, -1};
    uint32_t seen[2] = {0, 0};
    for (int32_t token = 0; token < (int32_t)rig.size; token++) {
        if (!has_bit(self->mask, (uint32_t)token))
            continue;
        const bool kind = leans && is_punctuation(token);
        chosen[kind] = draw(++seen[kind]) == 0 ? token : chosen[kind];
    }
    return chosen[seen[1] > 0];
}

uint32_t logit_bits(gm_logit_type type, float value) {
    const uint32_t bits = gm_float_bits(value);
    if (type != GM_FLOAT16)
        return type == GM_FLOAT32 ? bits : bits >> 16;
    const int32_t exponent = (int32_t)(bits >> 23 & 0xFF) - 112;
    const uint32_t size = exponent <= 0   ? 0
                          : exponent < 31 ? (uint32_t)exponent << 10 | (bits >> 13 & 0x3FF)
                                          : 0x7C00U | (isnan(value) ? 0x200U : 0);
    return (bits >> 16 & 0x8000U) | size;
}

float logit_at(const void *row, gm_logit_type type, size_t column) {
    if (type == GM_FLOAT32)
        return ((const float *)row)[column];
    const uint32_t bits = ((const uint16_t *)row)[column];
    if (type == GM_BFLOAT16)
        return gm_bits_float(bits << 16);
    const uint32_t sign = bits >> 15 << 31;
    const uint32_t rest = (bits & 0x7FFFU) << 13;
    return (bits & 0x7C00U) == 0x7C00U ? gm_bits_float(sign | 0x7F800000U | rest)
                                       : gm_bits_float(sign | rest) * 0x1p112F;
}

static int descending(const void *a, const void *b) {
    return (*(const float *)a < *(const float *)b) - (*(const float *)a > *(const float *)b);
}

static double weight_of(const oracle *self, float logit, float peak) {
    const double temperature = self->request.temperature > 0 ? self->request.temperature : 1;
    return logit == peak ? 1 : exp(((double)logit - peak) / temperature);
}

/* How many of the sorted logits the filters keep. */
static uint32_t kept_count(const oracle *self, const float *sorted, uint32_t count) {
    const gm_request *request = &self->request;
    while (request->top_k && count > request->top_k && sorted[count - 1] < sorted[request->top_k - 1])
        count--;
    double total = 0;
    for (uint32_t i = 0; i < count; i++)
        total += weight_of(self, sorted[i], sorted[0]);
    uint32_t kept = 1;
    double before = 1;
    for (; kept < count; kept++) {
        if (sorted[kept] < sorted[kept - 1] &&
            ((request->top_p > 0 && request->top_p < 1 && before >= request->top_p * total) ||
             weight_of(self, sorted[kept], sorted[0]) < request->min_p))
            break;
        before += weight_of(self, sorted[kept], sorted[0]);
    }
    return kept;
}

void oracle_distribution(const oracle *self, const void *row, gm_logit_type type, uint32_t width,
                         double *out) {
    float *sorted = test_malloc(width * sizeof *sorted);
    uint32_t count = 0;
    for (uint32_t token = 0; token < width; token++)
        if (oracle_allows(self, (int32_t)token) && logit_at(row, type, token) > -INFINITY)
            sorted[count++] = logit_at(row, type, token);
    qsort(sorted, count, sizeof *sorted, descending);
    if (count > 0 && self->request.temperature > 0)
        count = kept_count(self, sorted, count);
    double total = 0;
    for (uint32_t i = 0; i < count; i++)
        total += weight_of(self, sorted[i], sorted[0]);
    for (uint32_t token = 0; token < width; token++) {
        const float logit = logit_at(row, type, token);
        const bool is_kept = count > 0 && oracle_allows(self, (int32_t)token) && logit >= sorted[count - 1];
        out[token] = is_kept ? fmax(weight_of(self, logit, sorted[0]) / total, DBL_MIN) : 0;
    }
    test_free(sorted);
}

int32_t oracle_pick(const oracle *self, const void *row, gm_logit_type type, uint32_t width) {
    const float temperature = self->request.temperature;
    const gm_noise noise =
        gm_noise_at(self->request.seed, self->count, temperature > 0 ? 1 / temperature : 0);
    int32_t best = -1;
    float best_score = -INFINITY;
    const bool is_filtered = self->request.top_k || self->request.top_p > 0 || self->request.min_p > 0;
    double *shares = test_malloc(width * sizeof *shares);
    if (is_filtered)
        oracle_distribution(self, row, type, width, shares);
    for (uint32_t token = 0; token < width; token++) {
        if (!oracle_allows(self, (int32_t)token))
            continue;
        const float logit = is_filtered && shares[token] == 0 ? NAN : logit_at(row, type, token);
        const float score = temperature > 0 ? gm_score(&noise, token, logit) : logit;
        if (best < 0 || score > best_score) {
            best = (int32_t)token;
            best_score = isnan(score) ? -INFINITY : score;
        }
    }
    test_free(shares);
    return best;
}
