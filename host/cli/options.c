/* The table of options, its parser and each command's --help. */
#include "options.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EVERY_COMMAND = 63, FIRST_OPTION = 256, HELP_COLUMN = 36 };

/* How a value is stored. A KEYWORD's placeholder lists its words in the order of their enum. */
typedef enum value_kind { FLAG, STRING, LIST, KEYWORD, POSITIVE_32, POSITIVE_64, ANY_64 } value_kind;
typedef enum section { OWN, GRAMMAR, VOCABULARY, SHAPE, LIMITS, SECTION_COUNT } section;

typedef struct option_spec {
    const char *name, *placeholder;
    value_kind kind;
    size_t offset;
    section section;
    unsigned commands;
    const char *help;
} option_spec;

_Static_assert(sizeof(size_t) == sizeof(uint64_t), "limits are stored as POSITIVE_64");
#define FIELD(name) offsetof(cli_options, name)

static const char *const headings[SECTION_COUNT] = {"Options", "In place of SCHEMA", "Vocabulary",
                                                    "What the output may be", "Limits on a compile"};

// clang-format off
static const option_spec specs[] = {
    {"output", "FILE", STRING, FIELD(output), OWN, CLI_COMPILE, "save the table here (also -o)"},
    {"count", "N", POSITIVE_32, FIELD(count), OWN, CLI_GENERATE, "how many documents (default 1)"},
    {"seed", "S", ANY_64, FIELD(seed), OWN, CLI_GENERATE, "of the random logits (default 0)"},
    {"jsonl", NULL, FLAG, FIELD(jsonl), OWN, CLI_GENERATE, "print {\"text\": ..., \"tokens\": [...]} a line"},
    {"device", "auto|cpu|cuda", KEYWORD, FIELD(device), OWN, CLI_GENERATE, "auto takes the GPU where there is one"},
    {"max-tokens", "N", POSITIVE_32, FIELD(max_tokens), OWN, CLI_GENERATE, "finish each within N tokens, stop included"},
    {"trace", NULL, FLAG, FIELD(trace), OWN, CLI_GENERATE, "show each step on stderr"},
    {"no-constraint", NULL, FLAG, FIELD(no_constraint), OWN, CLI_GENERATE, "decode the same logits unmasked"},
    {"strict", NULL, FLAG, FIELD(strict), OWN, CLI_LINT, "report every breach of OpenAI's strict rules"},
    {"fix", NULL, FLAG, FIELD(fix), OWN, CLI_LINT, "print the input rewritten in strict form"},
    {"state", "N", POSITIVE_32, FIELD(state), OWN, CLI_EXPLAIN, "print the token transitions of state N"},
    {"after", "TEXT", STRING, FIELD(after), OWN, CLI_EXPLAIN, "print the token transitions after TEXT"},
    {"all", NULL, FLAG, FIELD(all_tokens), OWN, CLI_EXPLAIN, "list every token of a transition"},
    {"dot", "FILE", STRING, FIELD(dot), OWN, CLI_EXPLAIN, "write the automaton as Graphviz; - is stdout"},

    {"regex", "PATTERN", STRING, FIELD(regex), GRAMMAR, EVERY_COMMAND, "an ECMA-262 pattern for the whole text"},
    {"choice", "TEXT", LIST, FIELD(choices), GRAMMAR, EVERY_COMMAND, "one of the allowed texts; repeat for each"},
    {"gbnf", "FILE", STRING, FIELD(gbnf), GRAMMAR, EVERY_COMMAND, "a llama.cpp grammar, whatever its name"},
    {"lark", "FILE", STRING, FIELD(lark), GRAMMAR, EVERY_COMMAND, "a Lark grammar, whatever its name"},

    {"tokenizer", "FILE", STRING, FIELD(tokenizer), VOCABULARY, EVERY_COMMAND, "a model's folder or tokenizer file (default: built in)"},
    {"stop-token", "ID", LIST, FIELD(stop_tokens), VOCABULARY, EVERY_COMMAND, "replaces the file's stops; repeat for each"},
    {"vocab-size", "N", POSITIVE_32, FIELD(vocab_size), VOCABULARY, EVERY_COMMAND, "pad to N IDs with special tokens"},

    {"any-order", NULL, FLAG, FIELD(compile.any_order), SHAPE, EVERY_COMMAND, "required keys in any order too"},
    {"schema-order", NULL, FLAG, FIELD(compile.schema_order), SHAPE, EVERY_COMMAND, "optional keys in schema order too"},
    {"open-objects", NULL, FLAG, FIELD(compile.open_objects), SHAPE, EVERY_COMMAND, "undeclared keys, unless the schema forbids them"},
    {"lenient", NULL, FLAG, FIELD(compile.lenient), SHAPE, EVERY_COMMAND, "skip what can't be enforced, with a warning"},
    {"whitespace", "free|compact|spaced", KEYWORD, FIELD(compile.whitespace), SHAPE, EVERY_COMMAND, "between JSON tokens (default free)"},
    {"max-whitespace", "N", POSITIVE_32, FIELD(compile.max_whitespace), SHAPE, EVERY_COMMAND, "bytes in a run of free whitespace"},
    {"max-depth", "N", POSITIVE_32, FIELD(compile.max_depth), SHAPE, EVERY_COMMAND, "nesting of values"},
    {"document", "URI=FILE", LIST, FIELD(documents), SHAPE, EVERY_COMMAND, "the target of an outside $ref; repeat for each"},
    {"allow-refusal", NULL, FLAG, FIELD(compile.allow_refusal), SHAPE, EVERY_COMMAND, "also {\"refusal\": \"<reason>\"}"},
    {"tool-trigger", "TEXT", STRING, FIELD(compile.tool_trigger), SHAPE, EVERY_COMMAND, "opens a tool call"},
    {"tool-closer", "TEXT", STRING, FIELD(compile.tool_closer), SHAPE, EVERY_COMMAND, "ends that call"},

    {"max-input-bytes", "N", POSITIVE_64, FIELD(compile.max_input_bytes), LIMITS, EVERY_COMMAND, "size of the schema"},
    {"max-input-nesting", "N", POSITIVE_64, FIELD(compile.max_input_nesting), LIMITS, EVERY_COMMAND, "nesting of the schema"},
    {"max-states", "N", POSITIVE_64, FIELD(compile.max_states), LIMITS, EVERY_COMMAND, "states of the automaton"},
    {"max-table-bytes", "N", POSITIVE_64, FIELD(compile.max_table_bytes), LIMITS, EVERY_COMMAND, "size of the table"},
    {"max-memory-bytes", "N", POSITIVE_64, FIELD(compile.max_memory_bytes), LIMITS, EVERY_COMMAND, "working memory"},
    {"max-work", "N", POSITIVE_64, FIELD(compile.max_work), LIMITS, EVERY_COMMAND, "work, in units of about 10 ns"},
};
// clang-format on

static void print_section(const cli_command *command, section wanted) {
    bool opened = false;
    for (const option_spec *spec = specs; spec < specs + COUNT(specs); spec++) {
        if (spec->section != wanted || !(spec->commands & command->bit))
            continue;
        if (!opened)
            printf("\n%s:\n", headings[wanted]);
        opened = true;
        const int width = printf("  --%s %s", spec->name, spec->placeholder ? spec->placeholder : "");
        printf("%*s%s\n", HELP_COLUMN - width + 2, "", spec->help);
    }
}

static void print_help(const cli_command *command) {
    printf("Usage: gramask %s %s [OPTION]...\n\n%s.\n%s\n", command->name, command->operands,
           command->summary, command->details);
    for (section each = OWN; each < SECTION_COUNT; each++)
        print_section(command, each);
}

uint64_t cli_parse_number(const char *option, const char *text, uint64_t least, uint64_t most) {
    char *end = NULL;
    errno = 0;
    const uint64_t number = strtoull(text, &end, 10);
    if (text[0] < '0' || text[0] > '9' || *end != '\0' || errno != 0 || number < least || number > most)
        cli_fail("--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", option, least, most,
                 text);
    return number;
}

static uint32_t parse_keyword(const option_spec *spec, const char *text) {
    const char *word = spec->placeholder;
    for (uint32_t index = 0; *word != '\0'; index++) {
        const size_t length = strcspn(word, "|");
        if (length == strlen(text) && memcmp(word, text, length) == 0)
            return index;
        word += length + (word[length] == '|');
    }
    cli_fail("--%s takes %s, not '%s'", spec->name, spec->placeholder, text);
}

static void store(cli_options *options, const option_spec *spec, const char *text) {
    void *field = (char *)options + spec->offset;
    cli_list *list = field;
    switch (spec->kind) {
    case FLAG:
        *(bool *)field = true;
        break;
    case STRING:
        *(const char **)field = text;
        break;
    case LIST:
        list->items[list->count++] = text;
        break;
    case KEYWORD:
        *(uint32_t *)field = parse_keyword(spec, text);
        break;
    case POSITIVE_32:
        *(uint32_t *)field = (uint32_t)cli_parse_number(spec->name, text, 1, INT32_MAX);
        break;
    case POSITIVE_64:
    case ANY_64:
        *(uint64_t *)field = cli_parse_number(spec->name, text, spec->kind == POSITIVE_64, UINT64_MAX);
        break;
    }
    if (spec->section == SHAPE)
        options->shaping_option = spec->name;
}

static void take_operands(const cli_command *command, char **operands, int count, cli_options *options) {
    const int stand_ins = (options->regex != NULL) + (options->gbnf != NULL) + (options->lark != NULL) +
                          (options->choices.count > 0);
    if (stand_ins > 1)
        cli_fail("give only one of --regex, --choice, --gbnf and --lark");
    if (stand_ins == 0 && count == 0)
        cli_fail("%s needs a SCHEMA; see 'gramask %s --help'", command->name, command->name);
    int used = 0;
    if (stand_ins == 0)
        options->schema = operands[used++];
    if (command->takes_text && used < count)
        options->text_file = operands[used++];
    if (used < count)
        cli_fail("unexpected argument '%s'; see 'gramask %s --help'", operands[used], command->name);
}

/* Reads options up to the first that asks for the help or the version, and returns its letter, else 0. */
static int take_options(const cli_command *command, int argc, char **argv, cli_options *options) {
    struct option known[COUNT(specs) + 3] = {{"help", no_argument, NULL, 'h'},
                                             {"version", no_argument, NULL, 'V'}};
    size_t known_count = 2;
    for (int i = 0; i < (int)COUNT(specs); i++)
        if (specs[i].commands & command->bit)
            known[known_count++] =
                (struct option){specs[i].name, specs[i].kind == FLAG ? no_argument : required_argument, NULL,
                                FIRST_OPTION + i};

    const char *letters = command->bit == CLI_COMPILE ? ":ho:" : ":h";
    for (int found; (found = getopt_long(argc, argv, letters, known, NULL)) != -1;) {
        if (found == 'h' || found == 'V')
            return found;
        if (found == ':')
            cli_fail("%s needs a value", argv[optind - 1]);
        if (found == '?' && optopt > 0 && optopt < FIRST_OPTION)
            cli_fail("%s has no option -%c; see 'gramask %s --help'", command->name, optopt, command->name);
        if (found == '?' && optopt >= FIRST_OPTION)
            cli_fail("--%s takes no value", specs[optopt - FIRST_OPTION].name);
        if (found == '?')
            cli_fail("%s has no option %s; see 'gramask %s --help'", command->name, argv[optind - 1],
                     command->name);
        if (found == 'o')
            options->output = optarg;
        else
            store(options, &specs[found - FIRST_OPTION], optarg);
    }
    return 0;
}

static cli_list list_with_room(int capacity) {
    return (cli_list){(const char **)cli_allocate((size_t)capacity, sizeof(const char *)), 0};
}

bool cli_parse_options(const cli_command *command, int argc, char **argv, cli_options *options) {
    *options = (cli_options){.compile.size = sizeof options->compile,
                             .count = 1,
                             .choices = list_with_room(argc),
                             .stop_tokens = list_with_room(argc),
                             .documents = list_with_room(argc)};
    const int request = take_options(command, argc, argv, options);
    if (request == 'h')
        print_help(command);
    else if (request == 'V')
        printf("gramask %s\n", gm_version());
    else
        take_operands(command, argv + optind, argc - optind, options);
    return request == 0;
}

void cli_options_free(cli_options *options) {
    free((void *)options->choices.items);
    free((void *)options->stop_tokens.items);
    free((void *)options->documents.items);
}
