/* The commands and their options. One table drives both parsing and --help. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "support.h"

typedef enum cli_command_bit {
    CLI_COMPILE = 1,
    CLI_CHECK = 2,
    CLI_GENERATE = 4,
    CLI_VALIDATE = 8,
    CLI_LINT = 16,
    CLI_EXPLAIN = 32
} cli_command_bit;

/* The values of an option that may be repeated. */
typedef struct cli_list {
    const char **items;
    size_t count;
} cli_list;

typedef enum cli_device { CLI_DEVICE_AUTO, CLI_DEVICE_CPU, CLI_DEVICE_CUDA } cli_device;

typedef struct cli_options {
    const char *schema; /* NULL where --regex, --gbnf, --lark or --choice stands in for it */
    const char *text_file;
    const char *regex, *gbnf, *lark;
    cli_list choices;

    const char *tokenizer;
    cli_list stop_tokens;
    uint32_t vocab_size;

    gm_compile_options compile; /* but for its documents, which are named here: */
    cli_list documents;
    const char *shaping_option; /* the name of one given option that a saved table has already fixed */

    const char *output;
    bool strict, fix;

    uint32_t count, max_tokens;
    uint64_t seed;
    cli_device device;
    bool jsonl, trace, no_constraint;

    uint32_t state;
    const char *after, *dot;
    bool all_tokens;
} cli_options;

typedef struct cli_command {
    const char *name;
    cli_command_bit bit;
    bool takes_text; /* a text file may follow the schema */
    const char *operands, *summary, *details;
    int (*run)(const cli_options *options); /* returns the exit code */
} cli_command;

/* argv[0] is the command's name. Returns false where it only had to print the help or the version. */
bool cli_parse_options(const cli_command *command, int argc, char **argv, cli_options *options);
void cli_options_free(cli_options *options);
uint64_t cli_parse_number(const char *option, const char *text, uint64_t least, uint64_t most);

int cli_compile(const cli_options *options);
int cli_check(const cli_options *options);
int cli_generate(const cli_options *options);
int cli_validate(const cli_options *options);
int cli_lint(const cli_options *options);
int cli_explain(const cli_options *options);

#endif
