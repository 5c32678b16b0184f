/* A state's edges on token IDs: for the special tokens whose names its threads can read, and for their token
 * sets. An edge overrules a token's bytes, so it leads to the threads of every way to read the token. */
#include "automata/builder.h"
#include "base/utf8.h"
#include "ir/pushdown/pushdown.h"

#include <string.h>

/* Sets of threads go by their number in `walked`. A hit is token << 32 | the threads after it. */
static uint32_t remember(gm_pushdown *p, const gm_threads *threads) {
    return threads->count ? gm_threads_intern(&p->paths, &p->walked, threads, NULL) : GM_ABSENT;
}

static uint32_t advance(gm_pushdown *p, uint32_t walked, uint32_t symbol) {
    const gm_threads threads = gm_interned_threads(&p->walked, walked);
    gm_threads_advance(&p->paths, &threads, symbol, &p->moved);
    return remember(p, &p->moved);
}

static bool is_stop(const gm_vocab *vocab, uint32_t token) {
    for (uint32_t i = 0; i < vocab->stop_count; i++)
        if ((uint32_t)vocab->stop_tokens[i] == token)
            return true;
    return false;
}

static bool may_end(const gm_pushdown *p, uint32_t walked) {
    if (walked == GM_ABSENT)
        return false;
    const gm_threads threads = gm_interned_threads(&p->walked, walked);
    return gm_threads_may_end(p, GM_ROOT_SCOPE, &threads);
}

/* ---- Names ---- */

/* The sorted names from `first` up to `end`, which agree in their first `depth` bytes. */
typedef struct name_range {
    uint32_t first, end, depth;
} name_range;

/* Takes those that go on with the same character off the front of `names`. The character is GM_ABSENT for a
   name that has ended or is not UTF-8. */
static name_range take_names(const gm_vocab *vocab, name_range *names, uint32_t *character) {
    const gm_token_name *head = &vocab->sorted_names[names->first];
    const uint32_t depth = names->depth;
    const uint32_t width = (uint32_t)gm_utf8_decode(head->name + depth, head->length - depth, character);
    name_range taken = {names->first, names->first + 1, depth + width};
    *character = width ? *character : GM_ABSENT;
    for (uint32_t end = width ? names->end : taken.end; taken.end < end;) {
        const uint32_t middle = taken.end + (end - taken.end) / 2;
        const gm_token_name *other = &vocab->sorted_names[middle];
        if (other->length >= taken.depth && memcmp(other->name + depth, head->name + depth, width) == 0)
            taken.end = middle + 1;
        else
            end = middle;
    }
    names->first = taken.end;
    return taken;
}

/* Adds the hits of names whose latest character led from `before` to `after`. A stop token ends the text, so
   it counts only where its name does that, and not just any text would. */
static void find_names(gm_pushdown *p, name_range names, uint32_t before, uint32_t after) {
    const gm_vocab *vocab = p->paths.grammar->vocab;
    while (names.first < names.end) {
        const gm_token_name *head = &vocab->sorted_names[names.first];
        uint32_t character = 0;
        const name_range taken = take_names(vocab, &names, &character);
        gm_spend(p->context, 4);
        const uint32_t next =
            character == GM_ABSENT ? GM_ABSENT : advance(p, after, GM_FIRST_NAMED + character);
        if (next != GM_ABSENT)
            find_names(p, taken, after, next);
        if (head->length == names.depth &&
            (!is_stop(vocab, (uint32_t)head->token) ||
             (may_end(p, after) && !may_end(p, advance(p, before, GM_FIRST_TOKEN - 1)))))
            GM_PUSH(p->context, p->name_hits, (uint64_t)head->token << 32 | after);
    }
}

/* The states of one free text agree after a name's first character, so the rest is walked once. */
static void add_name_hits(gm_pushdown *p, const gm_threads *threads) {
    const gm_vocab *vocab = p->paths.grammar->vocab;
    for (name_range names = {0, vocab->name_count, 0}; names.first < names.end;) {
        uint32_t character = 0;
        const name_range taken = take_names(vocab, &names, &character);
        if (character == GM_ABSENT)
            continue;
        gm_threads_advance(&p->paths, threads, GM_FIRST_NAMED + character, &p->moved);
        const uint32_t key[] = {taken.first, remember(p, &p->moved)};
        if (key[1] == GM_ABSENT)
            continue;
        bool added = false;
        const uint32_t walk = gm_intern(p->context, &p->name_walks, key, sizeof key, &added);
        if (added) {
            find_names(p, taken, remember(p, threads), key[1]);
            GM_PUSH(p->context, p->name_walk_ends, p->name_hits.count);
        }
        for (uint32_t i = walk ? p->name_walk_ends.items[walk - 1] : 0; i < p->name_walk_ends.items[walk];
             i++)
            GM_PUSH(p->context, p->hits, p->name_hits.items[i]);
    }
}

/* ---- Token sets ---- */

static _Noreturn void fail_token(gm_pushdown *p, uint32_t token, const char *fault) {
    const gm_rules *grammar = p->paths.grammar;
    gm_fail_in_rule(grammar, grammar->blocks.items[0], GM_ERROR_UNSUPPORTED, "",
                    gm_format(p->context, " allows token %u by its ID %s", token, fault));
}

/* The threads after an ordinary token's bytes. */
static uint32_t read_bytes(gm_pushdown *p, uint32_t walked, uint32_t token) {
    const gm_vocab *vocab = p->paths.grammar->vocab;
    for (uint32_t i = vocab->offsets[token]; i < vocab->offsets[token + 1] && walked != GM_ABSENT; i++) {
        const gm_threads threads = gm_interned_threads(&p->walked, walked);
        gm_byte_set text = {{0}}, values = {{0}};
        gm_add_first_bytes(p, &threads, &text, &values);
        if (gm_has_byte(&values, vocab->bytes[i]))
            fail_token(p, token, "where its bytes may also start a JSON value");
        if (advance(p, walked, GM_SPACE_SYMBOL) != GM_ABSENT)
            p->clashes->space = p->clashes->found = true;
        walked = advance(p, walked, vocab->bytes[i]);
    }
    return walked;
}

/* Adds a hit for each token from `first` up to `end` that the threads can also read as text. */
static void add_text_hits(gm_pushdown *p, const gm_threads *threads, uint32_t first, uint32_t end) {
    const gm_vocab *vocab = p->paths.grammar->vocab;
    const uint32_t walked = remember(p, threads);
    gm_byte_set live = advance(p, walked, GM_SPACE_SYMBOL) != GM_ABSENT ? GM_SPACE_BYTES : (gm_byte_set){{0}};
    gm_add_first_bytes(p, threads, &live, &live);
    if (gm_count_bytes(&live) == 0)
        return;
    gm_spend(p->context, (end - first) / 4);
    for (uint32_t token = first; token < end; token++) {
        if (vocab->offsets[token] == vocab->offsets[token + 1] ||
            !gm_has_byte(&live, vocab->bytes[vocab->offsets[token]]))
            continue;
        const uint32_t after = read_bytes(p, walked, token);
        if (after != GM_ABSENT)
            GM_PUSH(p->context, p->hits, (uint64_t)token << 32 | after);
    }
}

typedef struct token_run {
    uint32_t first, end, walked;
} token_run;

typedef GM_VECTOR(token_run) token_runs;

/* The tokens that the threads' sets hold, in order. */
static token_runs list_runs(gm_pushdown *p, const gm_threads *threads) {
    const gm_vocab *vocab = p->paths.grammar->vocab;
    token_runs runs = {0};
    gm_threads_cuts(&p->paths, threads, GM_FIRST_TOKEN, GM_END_OF_TOKENS, &p->key);
    for (uint32_t i = 1; i < p->key.count; i++) {
        gm_threads_advance(&p->paths, threads, (uint32_t)p->key.items[i - 1], &p->moved);
        const token_run run = {(uint32_t)p->key.items[i - 1] - GM_FIRST_TOKEN,
                               (uint32_t)p->key.items[i] - GM_FIRST_TOKEN, remember(p, &p->moved)};
        if (run.walked == GM_ABSENT)
            continue;
        for (const int32_t *stop = vocab->stop_tokens; stop < vocab->stop_tokens + vocab->stop_count; stop++)
            if ((uint32_t)*stop - run.first < run.end - run.first && !may_end(p, run.walked))
                fail_token(p, (uint32_t)*stop, "before the end, but that is a stop token");
        add_text_hits(p, threads, run.first, run.end);
        GM_PUSH(p->context, runs, run);
    }
    return runs;
}

/* ---- Edges ---- */

typedef struct edge_writer {
    gm_pushdown *p;
    uint32_t state, scope;
    uint32_t max_length; /* of counted text, which a token ends; or 0 */
    uint32_t walked;     /* of the latest edge */
    gm_target target;
    const gm_latch *latch;
} edge_writer;

/* The target of a special token that ends a key, or GM_DEAD for any other. */
static gm_target latched_target(const edge_writer *out, token_run run) {
    gm_pushdown *p = out->p;
    const gm_vocab *vocab = p->paths.grammar->vocab;
    for (uint32_t i = 0; out->latch->symbol && i < vocab->name_count; i++) {
        const gm_token_name *name = &vocab->sorted_names[i];
        uint32_t character = 0;
        gm_spend(p->context, 1);
        if ((uint32_t)name->token != run.first || !gm_utf8_decode(name->name, name->length, &character) ||
            !gm_is_latched(p, out->latch, GM_FIRST_NAMED + character))
            continue;
        uint32_t walked = remember(p, &out->latch->refused);
        for (size_t used = 0; used < name->length && walked != GM_ABSENT;) {
            const size_t width = gm_utf8_decode(name->name + used, name->length - used, &character);
            walked = width ? advance(p, walked, GM_FIRST_NAMED + character) : GM_ABSENT;
            used += width;
        }
        const gm_threads passing = gm_interned_threads(&p->walked, run.walked);
        const gm_threads refused =
            walked == GM_ABSENT ? (gm_threads){0} : gm_interned_threads(&p->walked, walked);
        return gm_latched_target(p, out->scope, out->latch->symbol, &passing, &refused);
    }
    return GM_DEAD;
}

static void add_edge(edge_writer *out, token_run run) {
    if (run.first >= run.end)
        return;
    const gm_target latched = latched_target(out, run);
    if (latched != GM_DEAD) {
        out->target = latched;
        out->walked = GM_ABSENT;
    } else if (run.walked != out->walked) {
        const gm_threads threads = gm_interned_threads(&out->p->walked, run.walked);
        out->target = gm_pushdown_target(out->p, out->scope, &threads);
        if (out->max_length)
            out->target = gm_machine_action(out->p->machine, GM_OP_IF_COUNTER_BELOW, out->max_length + 1,
                                            out->target, GM_DEAD);
        out->walked = run.walked;
    }
    gm_machine_add_token_edge(out->p->machine,
                              (gm_token_edge){out->state, run.first, run.end - 1, out->target});
}

static uint32_t join(gm_pushdown *p, uint32_t first, uint32_t second) {
    p->moved.count = 0;
    for (uint32_t side = 0; side < 2; side++) {
        const gm_threads threads = gm_interned_threads(&p->walked, side ? second : first);
        for (uint32_t i = 0; i < threads.count; i++)
            GM_PUSH(p->context, p->moved, threads.items[i]);
    }
    gm_threads_tidy(&p->paths, &p->moved);
    return remember(p, &p->moved);
}

uint8_t gm_add_token_edges(gm_pushdown *p, uint32_t state, uint32_t scope, const gm_latch *latch,
                           uint32_t max_length) {
    if (!p->paths.grammar->vocab)
        return 0;
    p->hits.count = 0;
    add_name_hits(p, &latch->passing);
    token_runs runs = list_runs(p, &latch->own);
    if (runs.count && gm_key_flags(p, &latch->own)) /* an edge would take bytes past the hash */
        p->clashes->keys = p->clashes->found = true;
    p->hits.count = gm_sort_unique(p->context, p->hits.items, p->hits.count);
    edge_writer out = {p, state, scope, max_length, GM_ABSENT, GM_DEAD, latch};
    uint32_t next = 0;
    for (uint32_t i = 0; i < p->hits.count; i++) {
        const uint32_t token = (uint32_t)(p->hits.items[i] >> 32);
        uint32_t walked = (uint32_t)p->hits.items[i];
        for (; next < runs.count && runs.items[next].end <= token; next++)
            add_edge(&out, runs.items[next]);
        if (next < runs.count && runs.items[next].first <= token) {
            token_run *run = &runs.items[next];
            add_edge(&out, (token_run){run->first, token, run->walked});
            run->first = token + 1;
            walked = join(p, walked, run->walked);
        }
        add_edge(&out, (token_run){token, token + 1, walked});
    }
    for (; next < runs.count; next++)
        add_edge(&out, runs.items[next]);
    return runs.count ? GM_STATE_TOKEN_EDGES | GM_STATE_TOKEN_SETS : p->hits.count ? GM_STATE_TOKEN_EDGES : 0;
}
