/* The gramask command: picks a subcommand, runs it, and makes sure that its output was written. */
#include "options.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static const cli_command commands[] = {
    {"compile", CLI_COMPILE, false, "SCHEMA [-o FILE]", "Compile a schema to a token table",
     "Prints its states, bytes, compile time and warnings. The other commands take the saved\n"
     "table in place of the schema, with the same --tokenizer.",
     cli_compile},
    {"check", CLI_CHECK, true, "SCHEMA [TEXT_FILE]", "Replay a text through the masks",
     "Reads stdin by default; a final newline is not part of the text. On a refusal, says\n"
     "where and what was expected, and exits with 1.",
     cli_check},
    {"generate", CLI_GENERATE, false, "SCHEMA", "Decode documents from seeded random logits",
     "Runs a batch through the same masking calls as an engine. Documents go to stdout, and\n"
     "notices to stderr.",
     cli_generate},
    {"validate", CLI_VALIDATE, true, "SCHEMA [TEXT_FILE]", "Validate JSON in any key order or spelling",
     "Reads stdin by default. Prints the outcome (valid, refusal, parse error, schema violation\n"
     "or truncated) and each error; exits with 1 for the last three.",
     cli_validate},
    {"lint", CLI_LINT, false, "SCHEMA",
     "Report a schema's warnings, or its breaches of OpenAI's strict rules",
     "Exits with 2 where the schema doesn't compile or a breach remains.", cli_lint},
    {"explain", CLI_EXPLAIN, true, "SCHEMA [TEXT_FILE]",
     "Show what the grammar forces and what the model chooses",
     "Takes apart the given text, or else an example that visits much of the schema.", cli_explain},
};

static void print_usage(FILE *out) {
    fputs("Usage: gramask COMMAND SCHEMA [OPTION]...\n\n"
          "Makes a language model's output obey a schema.\n\nCommands:\n",
          out);
    for (size_t i = 0; i < COUNT(commands); i++)
        fprintf(out, "  %-10s%s\n", commands[i].name, commands[i].summary);
    fputs("\nSCHEMA is a JSON Schema, a provider's request body, a structural tag,\na .gbnf or .lark grammar "
          "or a "
          "saved table; - is "
          "stdin.\n"
          "Every command takes --tokenizer FILE. 'gramask COMMAND --help' lists its options, and\n"
          "'gramask --version' prints the version.\n\n"
          "Exit status: 0 success, 1 a refused text, 2 a bad schema, file or usage.\n",
          out);
}

static int run_command(int argc, char **argv) {
    for (const cli_command *command = commands; command < commands + COUNT(commands); command++) {
        if (strcmp(command->name, argv[0]) != 0)
            continue;
        cli_options options;
        const int code = cli_parse_options(command, argc, argv, &options) ? command->run(&options) : 0;
        cli_options_free(&options);
        return code;
    }
    if (argv[0][0] == '-')
        cli_fail("the command comes first, then %s; see 'gramask --help'", argv[0]);
    cli_fail("'%s' is not a command; see 'gramask --help'", argv[0]);
}

int main(int argc, char **argv) {
    (void)setvbuf(stderr, NULL, _IOLBF, 0); /* a trace is written in many small pieces */
    int code = 0;
    if (argc < 2) {
        print_usage(stderr);
        code = EXIT_BAD_INPUT;
    } else if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0) {
        print_usage(stdout);
    } else if (strcmp(argv[1], "--version") == 0) {
        printf("gramask %s\n", gm_version());
    } else {
        code = run_command(argc - 1, argv + 1);
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        cli_fail("can't write the output: %s", strerror(errno));
    return code;
}
