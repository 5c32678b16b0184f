/* From the command line's files and options to a vocabulary and a grammar. */
#ifndef CLI_SOURCE_H
#define CLI_SOURCE_H

#include "options.h"

#include <gramask/validate.h>
#include <stdio.h>

typedef enum cli_source_kind {
    CLI_JSON,
    CLI_TABLE,
    CLI_REGEX,
    CLI_GBNF,
    CLI_LARK,
    CLI_CHOICES
} cli_source_kind;

typedef struct cli_source {
    const cli_options *options;
    cli_source_kind kind;
    const char *name; /* for messages */
    cli_text text;
    gm_compile_options compile;
    gm_document *documents;
    gm_vocab *vocab;
    gm_grammar *grammar; /* after cli_source_compile */
} cli_source;

/* Reads the files. Like every call here, it ends the program on bad input. */
cli_source cli_source_open(const cli_options *options);
/* Compiles the grammar, or loads the saved table. */
void cli_source_compile(cli_source *source);
void cli_source_free(cli_source *source);

/* Fails where `output` is one of the files that the command reads. */
void cli_protect_inputs(const cli_options *options, const char *output);
/* Lists every breach where the error is about strict rules. */
_Noreturn void cli_source_fail(const cli_source *source, const gm_error *error);
void cli_print_warnings(FILE *out, const gm_grammar *grammar);
void cli_print_findings(FILE *out, const gm_report *report);

#endif
