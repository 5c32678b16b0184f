/* gramask-bench: the decode step, the growth of compiles and the loading of a vocabulary. */
#include "support/support.h"
#include "timed/shim.h"
#include "timed/suites.h"

#include <getopt.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_CORES = 8 };

static void print_usage(void) {
    (void)puts(
        "usage: gramask-bench [OPTION]... FOLDER_OR_FILE...\n"
        "Times decode steps on the CPU and any GPU, at states from a corpus in MaskBench's layout;\n"
        "then compiles of growing schemas, and loading the vocabulary.\n\n"
        "  --schema FILE      your own schema; the other files are then JSON documents that obey it\n"
        "  --tokenizer FILE   the vocabulary (default: the built-in one)\n"
        "  --llguidance FILE  its shared library, for the usual design (default: leave that out)\n"
        "  --cores N          threads that make its masks (default: 8, or as many as there are)\n"
        "  --max-batch N      the largest batch (default 4096)\n"
        "  --pool N           the least number of sequences that a pass goes through (default 256)\n"
        "  --layer-kib N      a layer of the stand-in model, to exceed the GPU's cache (default 262144)\n"
        "  --logit-mib N      the least size of logits that are not to be cached (default 256)\n"
        "  --full             every combination of shapes, not one variation at a time\n"
        "  --seed S           chooses the documents and the places in them (default 0)\n\n"
        "Google Benchmark's options work too, such as --benchmark_list_tests,\n"
        "--benchmark_filter=REGEX and --benchmark_out=FILE.");
}

static void parse_option(gm_settings *settings, int option) {
    switch (option) {
    case 'j':
        settings->schema = optarg;
        break;
    case 't':
        settings->tokenizer = optarg;
        break;
    case 'l':
        settings->llguidance = optarg;
        break;
    case 'c':
        settings->cores = gm_parse_number("--cores", optarg, 1, 1024);
        break;
    case 'b':
        settings->max_batch = gm_parse_number("--max-batch", optarg, 1, UINT32_MAX);
        break;
    case 'm':
        settings->logit_mib = gm_parse_number("--logit-mib", optarg, 0, 4096);
        break;
    case 'p':
        settings->pool = gm_parse_number("--pool", optarg, 1, 8192);
        break;
    case 'w':
        settings->layer_kib = gm_parse_number("--layer-kib", optarg, 1, 1 << 24);
        break;
    case 'f':
        settings->full = true;
        break;
    case 's':
        settings->seed = gm_parse_number("--seed", optarg, 0, UINT32_MAX);
        break;
    default:
        gm_die("--help has the options");
    }
}

/* More threads than this process has cores would slow the usual design, and the results would not say so. */
static uint32_t default_cores(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        gm_die("can't count this process's cores");
    const int count = CPU_COUNT(&allowed);
    return (uint32_t)(count < USUAL_CORES ? count : USUAL_CORES);
}

static gm_settings parse_arguments(int count, char **arguments) {
    static const struct option options[] = {{"tokenizer", required_argument, NULL, 't'},
                                            {"llguidance", required_argument, NULL, 'l'},
                                            {"cores", required_argument, NULL, 'c'},
                                            {"max-batch", required_argument, NULL, 'b'},
                                            {"logit-mib", required_argument, NULL, 'm'},
                                            {"pool", required_argument, NULL, 'p'},
                                            {"layer-kib", required_argument, NULL, 'w'},
                                            {"full", no_argument, NULL, 'f'},
                                            {"seed", required_argument, NULL, 's'},
                                            {"schema", required_argument, NULL, 'j'},
                                            {0}};
    gm_settings settings = {
        .cores = default_cores(), .max_batch = 4096, .pool = 256, .logit_mib = 256, .layer_kib = 256 << 10};
    for (int option = 0; (option = getopt_long(count, arguments, "", options, NULL)) != -1;)
        parse_option(&settings, option);
    settings.corpus = gm_corpus_open(arguments + optind, count - optind);
    return settings;
}

int main(int count, char **arguments) {
    gm_benchmarks_start(&count, arguments, print_usage);
    gm_settings settings = parse_arguments(count, arguments);
    gm_vocab *vocab = gm_open_vocab(settings.tokenizer);
    settings.vocab = vocab;
    char cores[16];
    (void)snprintf(cores, sizeof cores, "%u", settings.cores);
    gm_benchmarks_describe("usual_design_cores", cores);
    gm_benchmarks_describe("tokenizer", settings.tokenizer ? basename(settings.tokenizer) : "built-in");

    gm_add_growth_benchmarks(&settings);
    gm_add_load_benchmarks(&settings);
    gm_decode_suite *decode = gm_add_decode_benchmarks(&settings);
    gm_benchmarks_run();

    gm_decode_suite_free(decode);
    gm_vocab_free(vocab);
    gm_corpus_free(&settings.corpus);
    return 0;
}
