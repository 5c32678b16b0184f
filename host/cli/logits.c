/* Random logits that make readable documents with any vocabulary.
 *
 * Each kind of token has a fixed share of the probability, however many tokens are of that kind. Closing
 * tokens gain with every step. And since chance would never spell an optional key where any key is allowed,
 * the model leans toward the keys of an example, as a real one copies them from its prompt. In free text
 * it leans toward the trigger of a tool call for the same reason. */
#include "logits.h"

#include "explore.h"
#include "spelling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum token_kind {
    QUOTE,
    BRACKET,
    BRACE,
    STOP, /* the closing kinds */
    WORD,
    DIGIT,
    DIGITS,
    COMMA,
    COLON,
    OPENER,
    SIGN,
    LITERAL,
    PUNCTUATION,
    SPACE,
    OTHER,
    UNWANTED,
    KIND_COUNT
} token_kind;

static const float shares[KIND_COUNT] = {
    [QUOTE] = 0.2F,        [BRACKET] = 0.015F, [BRACE] = 0.006F,  [STOP] = 0.03F,
    [WORD] = 0.6F,         [DIGIT] = 0.015F,   [DIGITS] = 0.004F, [COMMA] = 0.02F,
    [COLON] = 0.02F,       [OPENER] = 0.06F,   [SIGN] = 0.003F,   [LITERAL] = 0.04F,
    [PUNCTUATION] = 0.02F, [SPACE] = 0.0005F,  [OTHER] = 0.02F,   [UNWANTED] = 1e-20F};

static const float closing_gain_per_step = 0.008F;
static const float empty_text_loss = 3.0F;
static const float opening_trigger_logit = -1.5F, later_trigger_logit = 8.0F;
static const float first_key_logit = 4.0F, later_key_loss = 1.5F;
/* A random exponent is valid, but makes a number that nobody would write. */
static const float exponent_loss = 20.0F;
enum { NOISE_WINDOWS = 1 << 16, KEY_CANDIDATES = 4 };

/* A key with its closing quote. */
typedef struct key {
    const char *bytes;
    size_t length;
} key;

struct cli_model {
    size_t width;
    float *bias;                  /* for each token */
    float *noise;                 /* a row takes a window of it */
    int32_t *closers, *exponents; /* the second are the tokens that start with an e */
    size_t closer_count, exponent_count;
    cli_spelling spelling;
    cli_text example;
    key *keys;
    size_t key_count;
    const int32_t *stops;
    size_t stop_count;
    const char *trigger; /* NULL where the grammar has none */
};

static bool is_made_of(const char *bytes, size_t length, const char *alphabet) {
    for (size_t i = 0; i < length; i++)
        if (!strchr(alphabet, bytes[i]))
            return false;
    return true;
}

static token_kind kind_of_text(const char *bytes, size_t length) {
    static const struct {
        const char *text;
        token_kind kind;
    } exact[] = {{"\"", QUOTE},      {"]", BRACKET},    {"}", BRACE}, {",", COMMA}, {"{", OPENER},
                 {"[", OPENER},      {"-", SIGN},       {".", SIGN},  {" ", SPACE}, {"true", LITERAL},
                 {"false", LITERAL}, {"null", LITERAL}, {":", COLON}};
    for (size_t i = 0; i < COUNT(exact); i++)
        if (length == strlen(exact[i].text) && memcmp(bytes, exact[i].text, length) == 0)
            return exact[i].kind;
    for (size_t i = 0; i < length; i++)
        if ((uint8_t)bytes[i] < ' ' || bytes[i] == 0x7F)
            return UNWANTED; /* which keeps a document on one line */
    if (is_made_of(bytes, length, " "))
        return UNWANTED;
    if (is_made_of(bytes, length, "0123456789"))
        return length == 1 ? DIGIT : DIGITS;
    if (is_made_of(bytes, length, "{}[]\":, "))
        return PUNCTUATION;
    return is_made_of(bytes, length, " abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") ? WORD : OTHER;
}

static void weigh_tokens(cli_model *model, const gm_vocab *vocab) {
    token_kind *kinds = cli_allocate(model->width, sizeof *kinds);
    for (size_t token = 0; token < model->width; token++) {
        size_t length = 0;
        const char *bytes = gm_vocab_token(vocab, (int32_t)token, &length);
        kinds[token] = bytes ? kind_of_text(bytes, length) : UNWANTED;
        if (bytes && (bytes[0] == 'e' || bytes[0] == 'E'))
            model->exponents[model->exponent_count++] = (int32_t)token;
    }
    model->stops = gm_vocab_stop_tokens(vocab, &model->stop_count);
    for (size_t i = 0; i < model->stop_count; i++)
        kinds[model->stops[i]] = STOP;
    size_t population[KIND_COUNT] = {0};
    for (size_t token = 0; token < model->width; token++)
        population[kinds[token]]++;
    for (size_t token = 0; token < model->width; token++) {
        model->bias[token] = logf(shares[kinds[token]] / (float)population[kinds[token]]);
        if (kinds[token] <= STOP)
            model->closers[model->closer_count++] = (int32_t)token;
    }
    free(kinds);
}

/* The offset just past the last quote before `end`, or 0. */
static size_t after_last_quote(cli_text text, size_t end) {
    while (end > 0 && text.bytes[end - 1] != '"')
        end--;
    return end;
}

/* The key that ends at the colon at `offset`; empty where that is no such colon. */
static key key_before(cli_text text, size_t offset) {
    if (offset == 0 || text.bytes[offset] != ':' || text.bytes[offset - 1] != '"')
        return (key){NULL, 0};
    const size_t start = after_last_quote(text, offset - 1);
    return (key){text.bytes + start, offset - start};
}

static void collect_keys(cli_model *model, const gm_grammar *grammar) {
    model->example = cli_find_example(grammar);
    model->keys = cli_allocate(model->example.length, sizeof *model->keys);
    for (size_t i = 0; i < model->example.length; i++) {
        const key found = key_before(model->example, i);
        if (found.length > 0)
            model->keys[model->key_count++] = found;
    }
}

static bool opens_a_call(const gm_grammar *grammar, const char *trigger) {
    gm_matcher *matcher = NULL;
    cli_require(gm_matcher_create(grammar, &matcher));
    const bool opens = gm_matcher_is_complete(matcher) &&
                       gm_matcher_accept_text(matcher, trigger, strlen(trigger)) == strlen(trigger) &&
                       !gm_matcher_is_complete(matcher);
    gm_matcher_free(matcher);
    return opens;
}

cli_model *cli_model_create(const gm_vocab *vocab, const gm_grammar *grammar, const char *trigger) {
    cli_model *model = cli_allocate(1, sizeof *model);
    model->width = gm_vocab_size(vocab);
    model->bias = cli_allocate(model->width, sizeof *model->bias);
    model->closers = cli_allocate(model->width, sizeof *model->closers);
    model->exponents = cli_allocate(model->width, sizeof *model->exponents);
    model->noise = cli_allocate(model->width + NOISE_WINDOWS, sizeof *model->noise);
    uint64_t random = 0;
    for (size_t i = 0; i < model->width + NOISE_WINDOWS; i++)
        model->noise[i] = (float)-log(-log(((double)(cli_random(&random) >> 12) + 0.5) * 0x1p-52));
    model->spelling = cli_spelling_create(vocab);
    weigh_tokens(model, vocab);
    collect_keys(model, grammar);
    trigger = trigger ? trigger : "<tool_call>";
    model->trigger = opens_a_call(grammar, trigger) ? trigger : NULL;
    return model;
}

/* The index in the example of the key after the text's latest one. */
static size_t next_key(const cli_model *model, cli_text text) {
    key latest = {NULL, 0};
    for (size_t i = text.length; i > 0 && latest.length == 0; i--)
        latest = key_before(text, i - 1);
    for (size_t i = 0; i < model->key_count && latest.length > 0; i++)
        if (model->keys[i].length == latest.length &&
            memcmp(model->keys[i].bytes, latest.bytes, latest.length) == 0)
            return i + 1;
    return 0;
}

static void lean_toward_keys(const cli_model *model, cli_text text, const float *noise, float *logits) {
    const size_t start = after_last_quote(text, text.length);
    const size_t lead_in = start > 2 && text.bytes[start - 2] == ' ' ? 3 : 2;
    if (start < 2 || (text.bytes[start - lead_in] != '{' && text.bytes[start - lead_in] != ','))
        return;
    const size_t typed = text.length - start;
    const size_t first = next_key(model, text);
    int rank = 0;
    for (size_t i = 0; i < model->key_count && rank < KEY_CANDIDATES; i++) {
        const key candidate = model->keys[(first + i) % model->key_count];
        if (candidate.length <= typed || memcmp(candidate.bytes, text.bytes + start, typed) != 0)
            continue;
        const cli_token *token =
            cli_longest_token(&model->spelling, candidate.bytes + typed, candidate.length - typed, NULL);
        const float logit = first_key_logit - later_key_loss * (float)rank++;
        if (token)
            logits[token->id] = fmaxf(logits[token->id], logit + noise[token->id]);
    }
}

static void lean_toward_a_call(const cli_model *model, cli_text text, const float *noise, float *logits) {
    if (!model->trigger || cli_contains(text, model->trigger))
        return;
    const size_t length = strlen(model->trigger);
    size_t typed = text.length < length ? text.length : length;
    while (memcmp(text.bytes + text.length - typed, model->trigger, typed) != 0)
        typed--;
    const cli_token *token =
        cli_longest_token(&model->spelling, model->trigger + typed, length - typed, NULL);
    if (token)
        logits[token->id] = (typed > 0 ? later_trigger_logit : opening_trigger_logit) + noise[token->id];
}

void cli_model_logits(const cli_model *model, uint64_t seed, uint32_t step, cli_text text, float *logits) {
    uint64_t random = seed + step;
    const float *noise = model->noise + cli_random(&random) % NOISE_WINDOWS;
    for (size_t token = 0; token < model->width; token++)
        logits[token] = model->bias[token] + noise[token];
    for (size_t i = 0; i < model->closer_count; i++)
        logits[model->closers[i]] += closing_gain_per_step * (float)step;
    if (text.length > 0 && is_made_of(text.bytes + text.length - 1, 1, "0123456789"))
        for (size_t i = 0; i < model->exponent_count; i++)
            logits[model->exponents[i]] -= exponent_loss;
    for (size_t i = 0; step == 0 && i < model->stop_count; i++)
        logits[model->stops[i]] -= empty_text_loss;
    lean_toward_keys(model, text, noise, logits);
    lean_toward_a_call(model, text, noise, logits);
}

void cli_model_free(cli_model *model) {
    free(model->bias);
    free(model->noise);
    free(model->closers);
    free(model->exponents);
    free(model->spelling.tokens);
    free(model->example.bytes);
    free(model->keys);
    free(model);
}
