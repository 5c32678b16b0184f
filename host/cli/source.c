/* Reads the schema, its documents and the tokenizer, compiles them, and reports what is wrong with them. */
#include "source.h"

#include "print.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

/* Stops an endless stream. The library applies its own, lower limits to what is read. */
enum { MAX_FILE_BYTES = 256 << 20 };
/* A saved table starts with this, and no Unicode text does. */
enum { TABLE_FIRST_BYTE = 0x89 };

static cli_text read_input(const cli_options *options, const char *path) {
    size_t limit = MAX_FILE_BYTES;
    limit = options->compile.max_input_bytes > limit ? options->compile.max_input_bytes : limit;
    limit = options->compile.max_table_bytes > limit ? options->compile.max_table_bytes : limit;
    return cli_read_file(path, limit);
}

static gm_vocab *load_vocab(const cli_options *options) {
    const size_t stop_count = options->stop_tokens.count;
    gm_vocab *vocab = NULL;
    gm_error error;
    if (!options->tokenizer) {
        if (stop_count > 0 || options->vocab_size > 0)
            cli_fail("--stop-token and --vocab-size need --tokenizer");
        cli_require(gm_vocab_builtin(&vocab, NULL));
        return vocab;
    }
    int32_t *stops = cli_allocate(stop_count, sizeof *stops);
    for (size_t i = 0; i < stop_count; i++)
        stops[i] = (int32_t)cli_parse_number("stop-token", options->stop_tokens.items[i], 0, INT32_MAX);
    const gm_vocab_options vocab_options = {.size = sizeof vocab_options,
                                            .stop_tokens = stop_count > 0 ? stops : NULL,
                                            .stop_token_count = stop_count,
                                            .token_count = options->vocab_size};
    if (gm_vocab_load(options->tokenizer, &vocab_options, &vocab, &error) != GM_OK)
        cli_fail("--tokenizer: %s", error.message);
    free(stops);
    return vocab;
}

static const char *document_path(const char *argument) {
    const char *equals = strrchr(argument, '='); /* the last, since a URI's query has them too */
    if (!equals)
        cli_fail("--document takes URI=FILE, not '%s'", argument);
    return equals + 1;
}

static gm_document *read_documents(const cli_options *options) {
    gm_document *documents = cli_allocate(options->documents.count, sizeof *documents);
    for (size_t i = 0; i < options->documents.count; i++) {
        const char *argument = options->documents.items[i];
        const char *path = document_path(argument);
        char *uri = cli_allocate((size_t)(path - argument), 1);
        memcpy(uri, argument, (size_t)(path - argument) - 1);
        const cli_text text = read_input(options, path);
        documents[i] = (gm_document){uri, text.bytes, text.length};
    }
    return documents;
}

static void read_grammar_file(cli_source *source, const char *path) {
    source->name = cli_file_name(path);
    source->text = read_input(source->options, path);
    const char *extension = strrchr(path, '.');
    if (source->options->lark || (!source->options->gbnf && extension && strcasecmp(extension, ".lark") == 0))
        source->kind = CLI_LARK;
    else if (source->options->gbnf || (extension && strcasecmp(extension, ".gbnf") == 0))
        source->kind = CLI_GBNF;
    else if (source->text.length > 0 && (uint8_t)source->text.bytes[0] == TABLE_FIRST_BYTE)
        source->kind = CLI_TABLE;
}

static bool is_regular_file(const char *path) {
    struct stat file;
    return !cli_is_stdin(path) && stat(path, &file) == 0 && S_ISREG(file.st_mode);
}

cli_source cli_source_open(const cli_options *options) {
    cli_source source = {.options = options, .kind = CLI_JSON, .compile = options->compile};
    const char *path = options->gbnf ? options->gbnf : options->lark ? options->lark : options->schema;
    if (path && options->text_file && cli_is_stdin(path) && cli_is_stdin(options->text_file))
        cli_fail("stdin can't hold both the schema and the text");
    if (path) {
        read_grammar_file(&source, path);
    } else {
        source.kind = options->regex ? CLI_REGEX : CLI_CHOICES;
        source.name = options->regex ? "--regex" : "--choice";
    }
    if (source.kind == CLI_TABLE && !is_regular_file(path))
        cli_fail("a saved table can't come from stdin or a pipe: give its file");
    if (source.kind == CLI_TABLE && options->shaping_option)
        cli_fail("%s is already compiled: give --%s to 'gramask compile'", source.name,
                 options->shaping_option);
    source.documents = read_documents(options);
    source.compile.documents = source.documents;
    source.compile.document_count = options->documents.count;
    source.vocab = load_vocab(options);
    return source;
}

static gm_status compile(const cli_source *source, gm_grammar **out, gm_error *error) {
    const cli_options *options = source->options;
    const gm_compile_options *settings = &source->compile;
    const cli_text text = source->text;
    switch (source->kind) {
    case CLI_TABLE:
        return gm_grammar_load(source->vocab, options->schema, out, error);
    case CLI_REGEX:
        return gm_compile_regex(source->vocab, options->regex, strlen(options->regex), settings, out, error);
    case CLI_GBNF:
        return gm_compile_gbnf(source->vocab, text.bytes, text.length, settings, out, error);
    case CLI_LARK:
        return gm_compile_lark(source->vocab, text.bytes, text.length, settings, out, error);
    case CLI_CHOICES:
        return gm_compile_choices(source->vocab, options->choices.items, NULL, options->choices.count,
                                  settings, out, error);
    default:
        return gm_compile_request(source->vocab, text.bytes, text.length, settings, out, error);
    }
}

void cli_source_compile(cli_source *source) {
    gm_error error;
    if (compile(source, &source->grammar, &error) != GM_OK)
        cli_source_fail(source, &error);
}

void cli_source_free(cli_source *source) {
    for (size_t i = 0; i < source->compile.document_count; i++) {
        free((void *)source->documents[i].uri);
        free((void *)source->documents[i].json);
    }
    free(source->documents);
    free(source->text.bytes);
    gm_grammar_free(source->grammar);
    gm_vocab_free(source->vocab);
}

static void protect(const char *input, const char *output) {
    struct stat input_file;
    struct stat output_file;
    if (input && stat(input, &input_file) == 0 && stat(output, &output_file) == 0 &&
        input_file.st_dev == output_file.st_dev && input_file.st_ino == output_file.st_ino)
        cli_fail("writing %s would overwrite the input %s", output, input);
}

void cli_protect_inputs(const cli_options *options, const char *output) {
    protect(options->schema, output);
    protect(options->gbnf, output);
    protect(options->lark, output);
    protect(options->tokenizer, output);
    for (size_t i = 0; i < options->documents.count; i++)
        protect(document_path(options->documents.items[i]), output);
}

void cli_source_fail(const cli_source *source, const gm_error *error) {
    gm_report *report = NULL;
    if (error->status == GM_ERROR_STRICT &&
        gm_strict_check(source->text.bytes, source->text.length, &source->compile, &report, NULL) == GM_OK) {
        cli_print_findings(stderr, report);
        cli_fail("%s asks for strict mode and breaks its rules; try 'gramask lint --strict --fix'",
                 source->name);
    }
    if (source->kind == CLI_TABLE)
        cli_fail("%s", error->message); /* which names the file */
    const char *hint = "";
    if (source->kind == CLI_JSON && error->line > 0 && cli_contains(source->text, "::="))
        hint = "; a GBNF grammar needs --gbnf, or a name that ends in .gbnf";
    else if (source->kind == CLI_JSON && error->line > 0 && cli_contains(source->text, "start:"))
        hint = "; a Lark grammar needs --lark, or a name that ends in .lark";
    cli_fail("%s: %s%s", source->name, error->message, hint);
}

static void print_at(FILE *out, const char *pointer, const char *message) {
    cli_print_message(out, pointer[0] ? pointer : "(root)");
    fputs(": ", out);
    cli_print_message(out, message);
}

void cli_print_warnings(FILE *out, const gm_grammar *grammar) {
    static const char *const kinds[] = {"ignored", "narrowed", "skipped", "slow"};
    size_t count = 0;
    const gm_warning *warnings = gm_grammar_warnings(grammar, &count);
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "warning (%s): ", kinds[warnings[i].kind]);
        print_at(out, warnings[i].pointer, warnings[i].message);
        fputc('\n', out);
    }
}

void cli_print_findings(FILE *out, const gm_report *report) {
    size_t count = 0;
    const gm_finding *findings = gm_report_findings(report, &count);
    for (const gm_finding *finding = findings; finding < findings + count; finding++) {
        print_at(out, finding->pointer, finding->message);
        if (finding->keyword[0]) {
            fputs(" [", out);
            cli_print_message(out, finding->keyword);
            fputc(']', out);
        }
        if (finding->mend[0]) {
            fputs("\n  mend: ", out);
            cli_print_message(out, finding->mend);
        }
        fputc('\n', out);
    }
}
