/* gramask-counts: what the kernels' machine code does in a decode step, by executing it on the CPU. */
#include "counts/cases.h"
#include "counts/profile.h"
#include "counts/report.h"
#include "support/support.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct plan {
    gm_settings settings;
    gm_request request;
    uint32_t documents, rows, logit_rows, spare_tokens, profile_over;
    bool every_step, has_budget;
    const char *cases, *json;
    void (*print_profile)(void);
} plan;

static const char usage[] =
    "usage: gramask-counts [OPTION]... FOLDER_OR_FILE...\n"
    "Executes the kernels' machine code at states from a corpus in MaskBench's layout, and counts.\n\n"
    "  --schema FILE        your own schema; the other files are then JSON documents that obey it\n"
    "  --cases FILE         no corpus, but the grammars and texts of a file like bench/peers/costly.jsonl\n"
    "  --tokenizer FILE     the vocabulary (default: the built-in one)\n"
    "  --documents N        how many to draw (default 1024)\n"
    "  --rows N             how many steps of theirs to draw (default 16384)\n"
    "  --every-step         all their steps instead\n"
    "  --logit-rows N       how many of the steps also apply and sample (default 1024)\n"
    "  --spare-tokens N     give each a budget: the least that lets its document through, and N more\n"
    "  --temperature X, --top-k N, --top-p X   how to sample (default: temperature 1)\n"
    "  --profile lines|ranges   where each kernel's instructions and cycles go\n"
    "  --profile-over N     profile only the blocks that take N microseconds or more by the model\n"
    "  --seed S             chooses the documents and the steps (default 0)\n"
    "  --json FILE          also write the figures there";

static float parse_real(const char *option) {
    char *end = NULL;
    const float value = strtof(optarg, &end);
    if (end == optarg || *end != 0)
        gm_die("%s takes a number", option);
    return value;
}

static void parse_option(plan *self, int option) {
    switch (option) {
    case 'j':
        self->settings.schema = optarg;
        break;
    case 'c':
        self->cases = optarg;
        break;
    case 't':
        self->settings.tokenizer = optarg;
        break;
    case 'd':
        self->documents = gm_parse_number("--documents", optarg, 1, 1 << 14);
        break;
    case 'r':
        self->rows = gm_parse_number("--rows", optarg, 1, 1 << 24);
        break;
    case 'e':
        self->every_step = true;
        break;
    case 'l':
        self->logit_rows = gm_parse_number("--logit-rows", optarg, 0, 1 << 24);
        break;
    case 'b':
        self->has_budget = true;
        self->spare_tokens = gm_parse_number("--spare-tokens", optarg, 0, 1 << 24);
        break;
    case 'T':
        self->request.temperature = parse_real("--temperature");
        break;
    case 'K':
        self->request.top_k = gm_parse_number("--top-k", optarg, 0, UINT32_MAX);
        break;
    case 'P':
        self->request.top_p = parse_real("--top-p");
        break;
    case 'p':
        if (strcmp(optarg, "lines") != 0 && strcmp(optarg, "ranges") != 0)
            gm_die("--profile takes lines or ranges");
        self->print_profile = *optarg == 'l' ? gm_profile_print_lines : gm_profile_print_ranges;
        break;
    case 'o':
        self->profile_over = gm_parse_number("--profile-over", optarg, 0, UINT32_MAX);
        break;
    case 's':
        self->settings.seed = gm_parse_number("--seed", optarg, 0, UINT32_MAX);
        break;
    case 'J':
        self->json = optarg;
        break;
    case 'h':
        (void)puts(usage);
        exit(0);
    default:
        gm_die("--help has the options");
    }
}

static plan parse_arguments(int count, char **arguments) {
    static const struct option options[] = {{"schema", required_argument, NULL, 'j'},
                                            {"cases", required_argument, NULL, 'c'},
                                            {"tokenizer", required_argument, NULL, 't'},
                                            {"documents", required_argument, NULL, 'd'},
                                            {"rows", required_argument, NULL, 'r'},
                                            {"every-step", no_argument, NULL, 'e'},
                                            {"logit-rows", required_argument, NULL, 'l'},
                                            {"spare-tokens", required_argument, NULL, 'b'},
                                            {"temperature", required_argument, NULL, 'T'},
                                            {"top-k", required_argument, NULL, 'K'},
                                            {"top-p", required_argument, NULL, 'P'},
                                            {"profile", required_argument, NULL, 'p'},
                                            {"profile-over", required_argument, NULL, 'o'},
                                            {"seed", required_argument, NULL, 's'},
                                            {"json", required_argument, NULL, 'J'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    plan self = {.request = {.size = sizeof(gm_request), .temperature = 1},
                 .documents = 1024,
                 .rows = 16384,
                 .logit_rows = 1024};
    for (int option = 0; (option = getopt_long(count, arguments, "", options, NULL)) != -1;)
        parse_option(&self, option);
    if (self.cases && (optind < count || self.settings.schema))
        gm_die("--cases takes the place of a corpus or a schema");
    if (!self.cases)
        self.settings.corpus = gm_corpus_open(arguments + optind, count - optind);
    return self;
}

/* The documents take turns, so that any batch holds their mix. Sets the count of rows. */
static gm_counted_step *choose_steps(plan *self, const gm_workload *workload, gm_stepper *stepper) {
    const uint32_t documents = workload->replay_count;
    uint32_t *budgets = GM_ZEROED(uint32_t, documents);
    uint32_t all_steps = 0;
    for (uint32_t i = 0; i < documents; i++) {
        budgets[i] = self->has_budget
                         ? gm_stepper_least_budget(stepper, &workload->replays[i]) + self->spare_tokens
                         : 0;
        all_steps += workload->replays[i].tokens.count;
    }
    self->rows = self->every_step ? all_steps : self->rows;
    gm_counted_step *steps = GM_ZEROED(gm_counted_step, self->rows);
    for (uint32_t turn = 0, count = 0; count < self->rows; turn++) {
        for (uint32_t i = 0; i < documents && count < self->rows; i++) {
            const gm_replay *replay = &workload->replays[i];
            const uint32_t drawn = (uint32_t)(gm_uniform(~self->settings.seed, count) * replay->tokens.count);
            const uint32_t place = self->every_step ? turn : drawn;
            if (place < replay->tokens.count)
                steps[count++] =
                    (gm_counted_step){.replay = replay, .place = place, .max_tokens = budgets[i]};
        }
    }
    free(budgets);
    return steps;
}

int main(int count, char **arguments) {
    plan self = parse_arguments(count, arguments);
    gm_vocab *vocab = gm_open_vocab(self.settings.tokenizer);
    self.settings.vocab = vocab;
    gm_workload workload = {.settings = &self.settings};
    if (self.cases)
        workload = gm_workload_of_cases(&self.settings, self.cases);
    else
        gm_workload_prepare(&workload, gm_natural_width(&self.settings), self.documents);
    gm_stepper *stepper = gm_stepper_create(&workload, self.request);
    gm_counted_step *steps = choose_steps(&self, &workload, stepper);

    if (self.print_profile)
        gm_profile_enable(self.profile_over);
    uint32_t with_logits = 0;
    for (uint32_t first = 0; first < self.rows; first += GM_COUNTED_BATCH) {
        const uint32_t batch = self.rows - first < GM_COUNTED_BATCH ? self.rows - first : GM_COUNTED_BATCH;
        gm_stepper_count(stepper, steps + first, batch, first < self.logit_rows);
        with_logits += first < self.logit_rows ? batch : 0;
    }
    gm_report_counts(workload.vocab, steps, self.rows, with_logits, self.json);
    if (self.print_profile)
        self.print_profile();

    free(steps);
    gm_stepper_free(stepper);
    gm_workload_free(&workload);
    gm_vocab_free(vocab);
    gm_corpus_free(&self.settings.corpus);
    return 0;
}
