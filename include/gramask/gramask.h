/* Gramask: vocabularies, grammars and the single-sequence matcher. Needs no CUDA header.
 *
 * These rules hold in every header. Options and `error` may be NULL; read `error` only after a failure, which
 * also sets `*out` to NULL. The _free calls take NULL. So does a call that returns no status: a NULL object
 * reads as empty, and a NULL `count` or `length` is not written.
 *
 * A struct that starts with `size` can grow: zero it, set `size` to its sizeof, then set what you need. A
 * zero field means its default. A field that this release doesn't know must be zero, or the call fails with
 * GM_ERROR_ARGUMENT.
 *
 * Vocabularies and grammars are immutable and may be shared between threads. They are reference counted,
 * so objects may be freed in any order. A matcher belongs to one thread at a time. */
#ifndef GRAMASK_GRAMASK_H
#define GRAMASK_GRAMASK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GM_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef enum gm_status {
    GM_OK = 0,
    GM_ERROR_ARGUMENT = 1,      /* the call itself is wrong */
    GM_ERROR_MEMORY = 2,        /* an allocation failed */
    GM_ERROR_IO = 3,            /* a file could not be read or written */
    GM_ERROR_SYNTAX = 4,        /* malformed JSON, regex, grammar, tokenizer or table file */
    GM_ERROR_SCHEMA = 5,        /* well-formed, but not a valid schema or request */
    GM_ERROR_UNSUPPORTED = 6,   /* valid, but it can't be enforced */
    GM_ERROR_UNSATISFIABLE = 7, /* no document matches */
    GM_ERROR_LIMIT = 8,         /* past a documented limit, which the message names */
    GM_ERROR_CANCELLED = 9,
    GM_ERROR_REFUSED = 10,    /* the grammar forbids this token or text */
    GM_ERROR_VOCABULARY = 11, /* the wrong vocabulary, or one that can't spell the grammar */
    GM_ERROR_NO_DEVICE = 12,  /* built without CUDA, or no usable GPU */
    GM_ERROR_CUDA = 13,
    GM_ERROR_STRICT = 14 /* a request breaks the strict rules that it asks for; see gm_strict_check */
} gm_status;

typedef struct gm_error {
    gm_status status;
    uint32_t line, column; /* from 1 for a syntax error, else 0 */
    char pointer[256];     /* JSON Pointer to the cause, where there is one */
    char message[768];     /* the cause and the place, ready to print */
} gm_error;

GM_API const char *gm_status_string(gm_status status);
GM_API const char *gm_version(void);

/* ---- Vocabularies ---- */

typedef struct gm_vocab gm_vocab;

typedef struct gm_special_token {
    const char *name; /* such as "<|python_tag|>" */
    int32_t token;
} gm_special_token;

typedef struct gm_vocab_options {
    size_t size;
    const int32_t *stop_tokens; /* replace the stops that the file names; may lie past its last token */
    size_t stop_token_count;
    size_t token_count; /* pads the vocabulary to this many IDs with special tokens */
    /* Makes these tokens special and names them, whatever the file says; may lie past its last token. */
    const gm_special_token *special_tokens;
    size_t special_token_count;
    /* The output is decoded without its prompt, so a SentencePiece decoder drops its first space. */
    bool decoded_alone;
} gm_vocab_options;

/* Reads a tiktoken file, a GGUF file, or a tokenizer.json, tekken.json or tokenizer.model (or the folder that
   holds it) with the stop tokens of the configuration files beside it. */
GM_API gm_status gm_vocab_load(const char *path, const gm_vocab_options *options, gm_vocab **out,
                               gm_error *error);
/* From raw token bytes. A NULL or empty token is special, and matches in no value. `lengths` may be NULL
   for NUL-terminated tokens. */
GM_API gm_status gm_vocab_create(const char *const *tokens, const size_t *lengths, size_t count,
                                 const gm_vocab_options *options, gm_vocab **out, gm_error *error);
/* All 256 bytes (token b is byte b), some longer pieces and one stop token. */
GM_API gm_status gm_vocab_builtin(gm_vocab **out, gm_error *error);
GM_API size_t gm_vocab_size(const gm_vocab *vocab);
/* NULL, with a length of 0, for a special token or an ID out of range. */
GM_API const char *gm_vocab_token(const gm_vocab *vocab, int32_t token, size_t *length);
/* The name of a special or stop token, followed by a NUL; NULL where it has none. `length` may be NULL. */
GM_API const char *gm_vocab_token_name(const gm_vocab *vocab, int32_t token, size_t *length);
/* The first special token of this name, or else the last token with these bytes, or else -1. */
GM_API int32_t gm_vocab_find_token(const gm_vocab *vocab, const char *text, size_t length);
GM_API const int32_t *gm_vocab_stop_tokens(const gm_vocab *vocab, size_t *count);
/* For sending a vocabulary to another process. Returns how many bytes it takes, and writes them only if they
   all fit. Equal vocabularies give equal bytes. */
GM_API size_t gm_vocab_serialize(const gm_vocab *vocab, void *bytes, size_t capacity);
GM_API gm_status gm_vocab_deserialize(const void *bytes, size_t length, gm_vocab **out, gm_error *error);
GM_API void gm_vocab_free(gm_vocab *vocab);

/* ---- Grammars ---- */

typedef struct gm_grammar gm_grammar;

typedef enum gm_whitespace {
    GM_WHITESPACE_FREE = 0,    /* any, between JSON tokens, up to max_whitespace bytes a run */
    GM_WHITESPACE_COMPACT = 1, /* none */
    GM_WHITESPACE_SPACED = 2   /* one space after each comma and colon */
} gm_whitespace;

/* The target of a $ref that points outside the schema. The library never fetches anything. */
typedef struct gm_document {
    const char *uri;
    const char *json;
    size_t length;
} gm_document;

typedef struct gm_compile_options {
    size_t size;
    gm_whitespace whitespace;
    uint32_t max_whitespace; /* default 64 */
    uint32_t max_depth;      /* nesting of the output: default 32, at most 64 */
    bool any_order;          /* object keys in any order */
    bool lenient;            /* skip a keyword that can't be enforced, with a warning */
    bool allow_refusal;      /* also allow {"refusal": "<reason>"} */
    const gm_document *documents;
    size_t document_count;
    const char *tool_trigger; /* the text that opens a tool call */
    const char *tool_closer;  /* and the text that ends it */

    /* Limits; docs/limits.md has the defaults. */
    size_t max_input_bytes;
    size_t max_input_nesting;
    size_t max_states;
    size_t max_table_bytes;
    size_t max_memory_bytes;
    uint64_t max_work;

    /* Polled on the compiling thread; true ends the compile with GM_ERROR_CANCELLED. */
    bool (*cancelled)(void *argument);
    void *cancelled_argument;

    /* By default required keys keep schema order and optional ones go anywhere, and an object that lists
       its properties and says nothing of other keys has no others. */
    bool schema_order; /* all keys in schema order; not with any_order */
    bool open_objects; /* undeclared keys wherever the schema allows them */
} gm_compile_options;

GM_API gm_status gm_compile_json_schema(const gm_vocab *vocab, const char *json, size_t length,
                                        const gm_compile_options *options, gm_grammar **out, gm_error *error);
/* A provider's request body, or a bare schema. */
GM_API gm_status gm_compile_request(const gm_vocab *vocab, const char *json, size_t length,
                                    const gm_compile_options *options, gm_grammar **out, gm_error *error);
/* ECMA-262 syntax; the whole output must match. */
GM_API gm_status gm_compile_regex(const gm_vocab *vocab, const char *regex, size_t length,
                                  const gm_compile_options *options, gm_grammar **out, gm_error *error);
/* Text, markup and tool calls in a model's own format, as XGrammar's JSON; see docs/tool-calls.md. */
GM_API gm_status gm_compile_structural_tag(const gm_vocab *vocab, const char *json, size_t length,
                                           const gm_compile_options *options, gm_grammar **out,
                                           gm_error *error);
/* llama.cpp's GBNF, with the additions of XGrammar's EBNF. */
GM_API gm_status gm_compile_gbnf(const gm_vocab *vocab, const char *gbnf, size_t length,
                                 const gm_compile_options *options, gm_grammar **out, gm_error *error);
/* Lark, with llguidance's extensions; see docs/lark.md. */
GM_API gm_status gm_compile_lark(const gm_vocab *vocab, const char *lark, size_t length,
                                 const gm_compile_options *options, gm_grammar **out, gm_error *error);
/* `lengths` may be NULL for NUL-terminated choices. */
GM_API gm_status gm_compile_choices(const gm_vocab *vocab, const char *const *choices, const size_t *lengths,
                                    size_t count, const gm_compile_options *options, gm_grammar **out,
                                    gm_error *error);

typedef enum gm_warning_kind {
    GM_WARNING_IGNORED = 0,  /* the specification gives this no effect, which may surprise */
    GM_WARNING_NARROWED = 1, /* some valid values are not allowed */
    GM_WARNING_SKIPPED = 2,  /* `lenient` left a keyword unenforced */
    GM_WARNING_SLOW = 3      /* some steps will take milliseconds */
} gm_warning_kind;

typedef struct gm_warning {
    gm_warning_kind kind;
    const char *pointer;
    const char *message;
} gm_warning;

/* The array lives as long as the grammar. */
GM_API const gm_warning *gm_grammar_warnings(const gm_grammar *grammar, size_t *count);
GM_API size_t gm_grammar_state_count(const gm_grammar *grammar);
/* States for which the limits left no row of tokens. A mask there is as exact, but walks the vocabulary. */
GM_API size_t gm_grammar_slow_state_count(const gm_grammar *grammar);
GM_API size_t gm_grammar_table_bytes(const gm_grammar *grammar);
/* Replaces `path` atomically. */
GM_API gm_status gm_grammar_save(const gm_grammar *grammar, const char *path, gm_error *error);
GM_API gm_status gm_grammar_load(const gm_vocab *vocab, const char *path, gm_grammar **out, gm_error *error);
/* The same bytes in memory. Returns how many they are, and writes them only if they all fit. */
GM_API size_t gm_grammar_serialize(const gm_grammar *grammar, void *bytes, size_t capacity);
GM_API gm_status gm_grammar_deserialize(const gm_vocab *vocab, const void *bytes, size_t length,
                                        gm_grammar **out, gm_error *error);
GM_API void gm_grammar_free(gm_grammar *grammar);

/* ---- One sequence on the host ---- */

typedef struct gm_matcher gm_matcher;

GM_API gm_status gm_matcher_create(const gm_grammar *grammar, gm_matcher **out);
GM_API gm_status gm_matcher_clone(const gm_matcher *matcher, gm_matcher **out);
GM_API void gm_matcher_reset(gm_matcher *matcher);
/* Bit (t % 32) of words[t / 32] is 1 where token t is allowed, as in XGrammar and llguidance.
   Words past the vocabulary are cleared; too few for it are GM_ERROR_ARGUMENT. */
GM_API gm_status gm_matcher_fill_bitmask(gm_matcher *matcher, uint32_t *words, size_t word_count);
/* GM_ERROR_REFUSED changes nothing. A stop token is allowed where the text is complete, and only stop tokens
   follow it. */
GM_API gm_status gm_matcher_accept_token(gm_matcher *matcher, int32_t token);
/* Advances over as much of `text` as the grammar allows, whatever its tokens; returns how many bytes. */
GM_API size_t gm_matcher_accept_text(gm_matcher *matcher, const char *text, size_t length);
/* The text so far is a whole document. */
GM_API bool gm_matcher_is_complete(const gm_matcher *matcher);
GM_API void gm_matcher_free(gm_matcher *matcher);

#ifdef __cplusplus
}
#endif
#endif
