/* Answers one prompt with a GGUF model under a constraint, or compares that speed with free generation. */
#define _GNU_SOURCE
#include "decode.h"
#include "sampler.h"

#include <err.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_USAGE = 2, EXIT_CUT_OFF = 3 };

static const char USAGE[] =
    "usage: gramask-llama MODEL.gguf PROMPT (--schema FILE | --regex TEXT | --gbnf FILE) [OPTION...]\n"
    "  --gbnf FILE        beside another constraint: llama.cpp's own, should Gramask refuse that\n"
    "  --compact          JSON with no whitespace, which makes the drafts longer\n"
    "  --max-tokens N     default 256; an answer that is cut off there has exit status 3\n"
    "  --steer            close the document within --max-tokens\n"
    "  --temperature T    default 0\n"
    "  --seed N           default 0\n"
    "  --draft N          the most forced tokens to verify in a pass: 0 to 31, default 31\n"
    "  --threads N        default: one for each processor\n"
    "  --compare ROUNDS   time it against free generation of as many tokens\n";

typedef struct settings {
    const char *model, *prompt;
    gramask_constraint constraint;
    gm_compile_options options;
    bool steer;
    float temperature;
    int32_t max_tokens, seed, draft, threads, rounds;
} settings;

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory)
        errx(EXIT_FAILURE, "out of memory");
    return memory;
}

static char *read_file(const char *path) {
    FILE *file = fopen(path, "rbe");
    char *text = NULL;
    size_t capacity = 0;
    const ssize_t length = file ? getdelim(&text, &capacity, '\0', file) : -1;
    if (!file || ferror(file))
        err(EXIT_FAILURE, "%s", path);
    if (length <= 0 || text[length - 1] == '\0')
        errx(EXIT_FAILURE, "%s is empty, or is not UTF-8 text", path);
    (void)fclose(file);
    return text;
}

static double number(const char *name, double least, double most, bool is_whole) {
    char *end = NULL;
    const double value = strtod(optarg, &end);
    if (end == optarg || *end || !(value >= least && value <= most) || (is_whole && value != floor(value)))
        errx(EXIT_USAGE, "--%s takes a %snumber from %.0f to %.0f", name, is_whole ? "whole " : "", least,
             most);
    return value;
}

static void read_option(settings *chosen, int letter, const char *name) {
    switch (letter) {
    case 's':
    case 'r':
        if (chosen->constraint.text)
            errx(EXIT_USAGE, "give only one --schema or --regex");
        chosen->constraint.source = letter == 's' ? GM_SOURCE_JSON_SCHEMA : GM_SOURCE_REGEX;
        chosen->constraint.text = letter == 's' ? read_file(optarg) : optarg;
        break;
    case 'g':
        chosen->constraint.fallback_gbnf = read_file(optarg);
        break;
    case 'c':
        chosen->options.whitespace = GM_WHITESPACE_COMPACT;
        break;
    case 'm':
        chosen->max_tokens = (int32_t)number(name, 1, 1 << 20, true);
        break;
    case 'S':
        chosen->steer = true;
        break;
    case 't':
        chosen->temperature = (float)number(name, 0, 100, false);
        break;
    case 'e':
        chosen->seed = (int32_t)number(name, 0, INT32_MAX, true);
        break;
    case 'd':
        chosen->draft = (int32_t)number(name, 0, MAX_DRAFT, true);
        break;
    case 'j':
        chosen->threads = (int32_t)number(name, 1, 512, true);
        break;
    case 'C':
        chosen->rounds = (int32_t)number(name, 1, 1000, true);
        break;
    default:
        (void)fputs(USAGE, letter == 'h' ? stdout : stderr);
        exit(letter == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
    }
}

static void read_settings(settings *chosen, int count, char **arguments) {
    static const struct option options[] = {{"schema", required_argument, NULL, 's'},
                                            {"regex", required_argument, NULL, 'r'},
                                            {"gbnf", required_argument, NULL, 'g'},
                                            {"compact", no_argument, NULL, 'c'},
                                            {"max-tokens", required_argument, NULL, 'm'},
                                            {"steer", no_argument, NULL, 'S'},
                                            {"temperature", required_argument, NULL, 't'},
                                            {"seed", required_argument, NULL, 'e'},
                                            {"draft", required_argument, NULL, 'd'},
                                            {"threads", required_argument, NULL, 'j'},
                                            {"compare", required_argument, NULL, 'C'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    *chosen = (settings){.options.size = sizeof chosen->options,
                         .constraint = {.source = GM_SOURCE_GBNF, .options = &chosen->options},
                         .max_tokens = 256,
                         .draft = MAX_DRAFT,
                         .threads = (int32_t)sysconf(_SC_NPROCESSORS_ONLN)};
    for (int letter = 0, index = 0; (letter = getopt_long(count, arguments, "", options, &index)) != -1;)
        read_option(chosen, letter, options[index].name);
    if (!chosen->constraint.text)
        chosen->constraint.text = chosen->constraint.fallback_gbnf;
    if (count - optind != 2 || !chosen->constraint.text)
        read_option(chosen, '?', NULL);
    chosen->model = arguments[optind];
    chosen->prompt = arguments[optind + 1];
    chosen->constraint.max_tokens = chosen->steer ? (uint32_t)chosen->max_tokens : 0;
}

static void log_errors(enum ggml_log_level level, const char *text, void *unused) {
    (void)unused;
    if (level == GGML_LOG_LEVEL_ERROR)
        (void)fputs(text, stderr);
}

/* As a user's turn, where llama.cpp knows the model's chat template. */
static llama_token *tokenize(const struct llama_model *model, const char *prompt, int32_t *count) {
    const char *format = llama_model_chat_template(model, NULL);
    const struct llama_chat_message message = {"user", prompt};
    int32_t length = format ? llama_chat_apply_template(format, &message, 1, true, NULL, 0) : -1;
    char *turn = length < 0 ? NULL : allocate((size_t)length + 1, 1);
    if (turn)
        llama_chat_apply_template(format, &message, 1, true, turn, length + 1);
    else
        length = (int32_t)strlen(prompt);
    const struct llama_vocab *vocab = llama_model_get_vocab(model);
    const char *text = turn ? turn : prompt;
    *count = -llama_tokenize(vocab, text, length, NULL, 0, true, true);
    if (*count <= 0)
        errx(EXIT_FAILURE, "the prompt has no tokens");
    llama_token *tokens = allocate((size_t)*count, sizeof *tokens);
    llama_tokenize(vocab, text, length, tokens, *count, true, true);
    free(turn);
    return tokens;
}

static struct llama_sampler *make_chain(const settings *chosen, struct llama_sampler *constraint) {
    struct llama_sampler *chain = llama_sampler_chain_init(llama_sampler_chain_default_params());
    if (constraint)
        llama_sampler_chain_add(chain, constraint);
    if (chosen->temperature > 0)
        llama_sampler_chain_add(chain, llama_sampler_init_temp(chosen->temperature));
    llama_sampler_chain_add(chain, chosen->temperature > 0 ? llama_sampler_init_dist((uint32_t)chosen->seed)
                                                           : llama_sampler_init_greedy());
    return chain;
}

static struct llama_sampler *make_constraint(const settings *chosen, const struct llama_vocab *engine_vocab) {
    gm_vocab *vocab = NULL;
    gm_cache *cache = NULL; /* a server keeps one for all its requests */
    gm_error error;
    struct llama_sampler *sampler = NULL;
    if (gramask_load_vocab(chosen->model, engine_vocab, &vocab, &error) == GM_OK &&
        gm_cache_create(vocab, 64 << 20, &cache, &error) == GM_OK)
        sampler = gramask_sampler_init(cache, engine_vocab, &chosen->constraint, &error);
    gm_cache_free(cache);
    gm_vocab_free(vocab);
    if (!sampler)
        errx(EXIT_FAILURE, "%s", error.message);
    return sampler;
}

static decode_result run(const decode_job *job) {
    const decode_result result = decode(job);
    if (result.ending == DECODE_ERROR)
        errx(EXIT_FAILURE, "decoding failed after %d tokens", result.tokens);
    return result;
}

static void print_answer(const struct llama_vocab *vocab, const llama_token *tokens, int32_t count) {
    char piece[4096];
    for (int32_t i = 0; i < count && !llama_vocab_is_eog(vocab, tokens[i]); i++) {
        const int32_t length = llama_token_to_piece(vocab, tokens[i], piece, sizeof piece, 0, true);
        (void)fwrite(piece, 1, length > 0 ? (size_t)length : 0, stdout);
    }
    if (putchar('\n') == EOF || fflush(stdout) != 0)
        err(EXIT_FAILURE, "writing the answer");
}

/* The ways take turns, so that a change in the machine's speed meets them all. */
static void compare(const settings *chosen, const decode_job *constrained, int32_t tokens) {
    static const char *const names[] = {"free", "constrained", "constrained, with drafts"};
    decode_job jobs[] = {*constrained, *constrained, *constrained};
    jobs[0].chain = make_chain(chosen, NULL);
    jobs[0].constraint = NULL;
    jobs[0].max_tokens = tokens;
    jobs[1].max_draft = 0;
    decode_result sums[3] = {0};
    for (int32_t turn = 0; turn < 3 * chosen->rounds; turn++) {
        const decode_result result = run(&jobs[turn % 3]);
        sums[turn % 3].tokens += result.tokens;
        sums[turn % 3].passes += result.passes;
        sums[turn % 3].seconds += result.seconds;
    }
    for (int way = 0; way < 3; way++) {
        const double speed = sums[way].tokens / sums[way].seconds;
        (void)fprintf(stderr, "%-25s %5d tokens in %5d passes, %7.1f tokens/s, %.2f times free\n", names[way],
                      sums[way].tokens, sums[way].passes, speed, speed * sums[0].seconds / sums[0].tokens);
    }
    llama_sampler_free(jobs[0].chain);
}

int main(int count, char **arguments) {
    static settings chosen;
    read_settings(&chosen, count, arguments);
    llama_log_set(log_errors, NULL);
    llama_backend_init();
    struct llama_model *model = llama_model_load_from_file(chosen.model, llama_model_default_params());
    if (!model)
        errx(EXIT_FAILURE, "llama.cpp can't load %s", chosen.model);
    const struct llama_vocab *vocab = llama_model_get_vocab(model);
    struct llama_sampler *constraint = make_constraint(&chosen, vocab);
    decode_job job = {.chain = make_chain(&chosen, constraint),
                      .constraint = constraint,
                      .max_draft = chosen.draft,
                      .max_tokens = chosen.max_tokens,
                      .output = allocate((size_t)chosen.max_tokens, sizeof(llama_token))};
    llama_token *prompt = tokenize(model, chosen.prompt, &job.prompt_length);
    job.prompt = prompt;

    struct llama_context_params parameters = llama_context_default_params();
    parameters.n_ctx = parameters.n_batch = (uint32_t)(job.prompt_length + job.max_tokens + MAX_DRAFT);
    parameters.n_threads = parameters.n_threads_batch = chosen.threads;
    if (lacks_vector_kernels()) { /* it would convert half floats one at a time */
        parameters.type_k = parameters.type_v = GGML_TYPE_F32;
        parameters.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_DISABLED;
    }
    job.context = llama_init_from_model(model, parameters);
    if (!job.context)
        errx(EXIT_FAILURE, "llama.cpp can't make a context of %u tokens", parameters.n_ctx);

    const decode_result result = run(&job);
    print_answer(vocab, job.output, result.tokens);
    (void)fprintf(stderr, "%s: %d tokens in %d passes\n", result.ending == DECODE_STOP ? "stop" : "length",
                  result.tokens, result.passes);
    if (chosen.rounds > 0)
        compare(&chosen, &job, result.tokens);
    llama_sampler_free(job.chain);
    llama_free(job.context);
    llama_model_free(model);
    free(prompt);
    free(job.output);
    return result.ending == DECODE_STOP ? EXIT_SUCCESS : EXIT_CUT_OFF;
}
