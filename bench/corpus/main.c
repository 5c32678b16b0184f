/* The corpus runner. A child process judges the schemas and sends each outcome through a pipe, so that a
 * crash or a hang costs one schema: it is counted, and a new child starts at the next. */
#include "corpus/tally.h"
#include "support/corpus.h"
#include "support/support.h"

#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char usage[] =
    "usage: gramask-corpus [OPTION]... FOLDER_OR_FILE...\n"
    "Compiles each schema of a corpus in MaskBench's layout and replays its instances.\n\n"
    "  --tokenizer FILE  the vocabulary (default: the built-in one)\n"
    "  --any-order       allow object keys in any order\n"
    "  --schema-order    keep optional keys in schema order too\n"
    "  --open-objects    allow undeclared keys; with --any-order, the whole language\n"
    "  --quick           verdicts alone: make no masks and time no steps\n"
    "  --sample N        N schemas, chosen by --seed S (default 0)\n"
    "  --shard I/N       the I-th of N parts, from 1\n"
    "  --timeout S       seconds before a schema counts as a hang (default 60)\n"
    "  --jsonl FILE      write a line of JSON for each schema\n"
    "  --json FILE       write the summary as JSON\n"
    "  --in-process      use no child process, for a debugger or a profiler\n\n"
    "Exits with 1 if an invalid instance is accepted, a mask is wrong, or a schema crashes or hangs.\n";

typedef struct runner {
    gm_judge judge;
    gm_corpus corpus;
    const char *tokenizer;
    uint32_t sample, seed, shard, shard_count, timeout;
    bool in_process;
    FILE *lines, *summary;

    char **paths; /* the part of the corpus that this run covers */
    size_t count;
    gm_tally tally;
    uint64_t last_progress_ns;
} runner;

static FILE *create_file(const char *path) {
    FILE *file = fopen(path, "w");
    if (!file)
        gm_die("can't write %s: %s", path, strerror(errno));
    return file;
}

static void parse_shard(runner *run, char *text) {
    const char *index = strsep(&text, "/");
    run->shard_count = gm_parse_number("N of --shard I/N", text ? text : "", 1, UINT16_MAX);
    run->shard = gm_parse_number("I of --shard I/N", index, 1, run->shard_count) - 1;
}

static void parse_option(runner *run, int option) {
    switch (option) {
    case 't':
        run->tokenizer = optarg;
        break;
    case 'a':
        run->judge.options.any_order = true;
        break;
    case 'r':
        run->judge.options.schema_order = true;
        break;
    case 'o':
        run->judge.options.open_objects = true;
        break;
    case 'q':
        run->judge.quick = true;
        break;
    case 'n':
        run->sample = gm_parse_number("--sample", optarg, 1, UINT32_MAX);
        break;
    case 's':
        run->seed = gm_parse_number("--seed", optarg, 0, UINT32_MAX);
        break;
    case 'p':
        parse_shard(run, optarg);
        break;
    case 'w':
        run->timeout = gm_parse_number("--timeout", optarg, 1, UINT32_MAX);
        break;
    case 'l':
        run->lines = create_file(optarg);
        break;
    case 'j':
        run->summary = create_file(optarg);
        break;
    case 'i':
        run->in_process = true;
        break;
    default:
        (void)fputs(usage, option == 'h' ? stdout : stderr);
        exit(option == 'h' ? 0 : 2);
    }
}

static void parse_arguments(runner *run, int count, char **arguments) {
    static const struct option options[] = {{"tokenizer", required_argument, NULL, 't'},
                                            {"any-order", no_argument, NULL, 'a'},
                                            {"schema-order", no_argument, NULL, 'r'},
                                            {"open-objects", no_argument, NULL, 'o'},
                                            {"quick", no_argument, NULL, 'q'},
                                            {"sample", required_argument, NULL, 'n'},
                                            {"seed", required_argument, NULL, 's'},
                                            {"shard", required_argument, NULL, 'p'},
                                            {"timeout", required_argument, NULL, 'w'},
                                            {"jsonl", required_argument, NULL, 'l'},
                                            {"json", required_argument, NULL, 'j'},
                                            {"in-process", no_argument, NULL, 'i'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int option = 0; (option = getopt_long(count, arguments, "", options, NULL)) != -1;)
        parse_option(run, option);
    run->corpus = gm_corpus_open(arguments + optind, count - optind);
}

static void choose_schemas(runner *run) {
    gm_corpus_shuffle(&run->corpus, run->seed);
    const size_t sampled = run->sample < run->corpus.count ? run->sample : run->corpus.count;
    const size_t first = sampled * run->shard / run->shard_count;
    run->paths = run->corpus.paths + first;
    run->count = sampled * (run->shard + 1) / run->shard_count - first;
    if (run->count == 0)
        gm_die("this shard holds none of the %zu schemas", sampled);
}

static void show_progress(runner *run) {
    const bool terminal = isatty(STDERR_FILENO);
    const bool last = run->tally.schemas == run->count;
    const uint64_t now = gm_now_ns();
    if (!last && now - run->last_progress_ns < (terminal ? 100000000U : 5000000000U))
        return;
    run->last_progress_ns = now;
    (void)fprintf(stderr, "%zu of %zu schemas: %zu pass, %zu faults%c", run->tally.schemas, run->count,
                  run->tally.verdicts[GM_VERDICT_PASS], gm_tally_faults(&run->tally),
                  terminal && !last ? '\r' : '\n');
}

static void count_outcome(runner *run, const gm_judgement *outcome, const float *step_ns) {
    if (run->lines)
        gm_write_outcome(run->lines, run->paths[run->tally.schemas], outcome, step_ns);
    gm_tally_add(&run->tally, outcome, step_ns);
    show_progress(run);
}

static void judge_here(runner *run) {
    gm_judgement outcome;
    float *step_ns = gm_judge_file(&run->judge, run->paths[run->tally.schemas], &outcome);
    count_outcome(run, &outcome, step_ns);
    free(step_ns);
}

static _Noreturn void send_outcomes(const runner *run, FILE *pipe) {
    for (size_t i = run->tally.schemas; i < run->count; i++) {
        gm_judgement outcome;
        alarm(run->timeout);
        float *step_ns = gm_judge_file(&run->judge, run->paths[i], &outcome);
        alarm(0);
        (void)fwrite(&outcome, sizeof outcome, 1, pipe);
        if (step_ns)
            (void)fwrite(step_ns, sizeof *step_ns, outcome.steps, pipe);
        (void)fflush(pipe);
        free(step_ns);
    }
    _exit(0);
}

static void receive_outcomes(runner *run, FILE *pipe) {
    gm_judgement outcome;
    while (fread(&outcome, sizeof outcome, 1, pipe) == 1) {
        float *step_ns = GM_ZEROED(float, outcome.steps);
        if (fread(step_ns, sizeof *step_ns, outcome.steps, pipe) == outcome.steps)
            count_outcome(run, &outcome, step_ns);
        free(step_ns);
    }
}

static void count_death(runner *run, int status) {
    const bool hung = WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM;
    gm_judgement outcome = {.verdict = hung ? GM_VERDICT_HANG : GM_VERDICT_CRASH, .instance = -1, .byte = -1};
    if (hung)
        (void)snprintf(outcome.cause, sizeof outcome.cause, "no verdict within %u s", run->timeout);
    else if (WIFSIGNALED(status))
        (void)snprintf(outcome.cause, sizeof outcome.cause, "%s", strsignal(WTERMSIG(status)));
    else
        (void)snprintf(outcome.cause, sizeof outcome.cause, "exit status %d", WEXITSTATUS(status));
    count_outcome(run, &outcome, NULL);
}

/* Judges schemas until the last is done or one ends the child. */
static void judge_in_child(runner *run) {
    int ends[2];
    const pid_t child = pipe(ends) == 0 ? fork() : -1;
    if (child < 0)
        gm_die("can't start a child process: %s", strerror(errno));
    close(ends[child == 0 ? 0 : 1]);
    if (child == 0)
        send_outcomes(run, gm_need(fdopen(ends[1], "w")));
    FILE *outcomes = gm_need(fdopen(ends[0], "r"));
    receive_outcomes(run, outcomes);
    (void)fclose(outcomes);
    int status = 0;
    waitpid(child, &status, 0);
    if (run->tally.schemas < run->count)
        count_death(run, status);
}

int main(int count, char **arguments) {
    runner run = {.judge.options.size = sizeof(gm_compile_options),
                  .sample = UINT32_MAX,
                  .shard_count = 1,
                  .timeout = 60};
    parse_arguments(&run, count, arguments);
    choose_schemas(&run);
    gm_vocab *vocab = gm_open_vocab(run.tokenizer);
    gm_encoder *encoder = gm_encoder_create(vocab);
    run.judge.vocab = vocab;
    run.judge.encoder = encoder;

    while (run.tally.schemas < run.count)
        (run.in_process ? judge_here : judge_in_child)(&run);
    gm_tally_report(&run.tally, stdout, run.summary);

    const bool faulty = gm_tally_faults(&run.tally) > 0;
    gm_tally_free(&run.tally);
    gm_encoder_free(encoder);
    gm_vocab_free(vocab);
    gm_corpus_free(&run.corpus);
    return faulty;
}
