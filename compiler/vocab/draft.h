/* A vocabulary while it is being read, in an arena, and the readers that fill it. */
#ifndef GM_VOCAB_DRAFT_H
#define GM_VOCAB_DRAFT_H

#include "base/file.h"
#include "base/intern.h"
#include "vocab/vocab.h"
#include "json/json.h"

typedef struct gm_draft_entry {
    gm_text text;        /* empty where special, and with no bytes at all where never given */
    gm_text name;        /* as the file spells the token; kept only where it is special */
    gm_text former_text; /* of an implied stop */
    bool is_stop;
} gm_draft_entry;

typedef struct gm_vocab_draft {
    GM_VECTOR(gm_draft_entry) tokens; /* by ID */
    GM_VECTOR(int32_t) stops;
    bool stops_given; /* by the caller, so those in files don't count */
    bool dummy_prefix;
} gm_vocab_draft;

#define GM_LITERAL(text) ((gm_text){text, sizeof(text) - 1})
#define GM_SPACE_MARK GM_LITERAL("\xE2\x96\x81")

/* SentencePiece's types of piece, which GGUF shares. The others are special. */
enum { GM_PIECE_NORMAL = 1, GM_PIECE_USER_DEFINED = 4, GM_PIECE_BYTE = 6 };

typedef void gm_vocab_reader(gm_context *context, gm_vocab_draft *draft, const void *input);

/* Runs the reader, applies the options and makes the vocabulary. */
gm_status gm_vocab_make(gm_vocab_reader *reader, const void *input, const gm_vocab_options *options,
                        gm_vocab **out, gm_error *error);

/* The draft grows to hold the ID. Without a name of its own, a special token is named by its text. */
void gm_draft_text(gm_context *context, gm_vocab_draft *draft, uint64_t id, gm_text text);
void gm_draft_piece(gm_context *context, gm_vocab_draft *draft, uint64_t id, gm_text piece, gm_text text);
void gm_draft_special(gm_context *context, gm_vocab_draft *draft, uint64_t id, gm_text name);
void gm_draft_stop(gm_context *context, gm_vocab_draft *draft, uint64_t id);
/* A stop that the first release did not read. Tables saved then have its text among their tokens. */
void gm_draft_implied_stop(gm_context *context, gm_vocab_draft *draft, uint64_t id);
bool gm_draft_has(const gm_vocab_draft *draft, uint64_t id);
/* The last token that the file spells so, which favours added tokens, or GM_ABSENT. */
uint32_t gm_draft_find(const gm_vocab_draft *draft, gm_text name);
void gm_draft_check_count(gm_context *context, uint64_t count);

/* The room that the names need, within their limits, and their copy into that much zeroed room. */
size_t gm_names_size(gm_context *context, const gm_vocab_draft *draft);
void gm_names_pack(gm_vocab *vocab, const gm_vocab_draft *draft, void *room);

/* How tokenizers spell bytes in their pieces. A result may point into the piece. */
gm_text gm_decode_byte_level(gm_context *context, gm_text piece);
gm_text gm_decode_spaces(gm_context *context, gm_text piece, gm_text space_mark);
/* Reads from `at` to the end of the digits and their padding. The result has no bytes where they are cut. */
gm_text gm_decode_base64(gm_context *context, gm_text text, size_t *at);
/* Whether the piece is <0xNN>, and if so the byte. */
bool gm_decode_byte_piece(gm_context *context, gm_text piece, gm_text *byte);

void gm_read_tiktoken(gm_context *context, gm_vocab_draft *draft, gm_text text);
void gm_read_gguf(gm_context *context, gm_vocab_draft *draft, gm_file *file);
void gm_read_tokenizer_json(gm_context *context, gm_vocab_draft *draft, const gm_json *tokenizer);
bool gm_is_tekken(const gm_json *file);
void gm_read_tekken(gm_context *context, gm_vocab_draft *draft, const gm_json *file);
bool gm_is_sentencepiece(gm_text file);
void gm_read_sentencepiece(gm_context *context, gm_vocab_draft *draft, gm_text file);
/* Adds the stops that llama.cpp finds by name in a GGUF file. */
void gm_stop_at_turn_ends(gm_context *context, gm_vocab_draft *draft, gm_text pre_tokenizer);

/* The files beside a tokenizer. */
const gm_json *gm_parse_config(gm_context *context, gm_text text);
void gm_read_added_tokens(gm_context *context, gm_vocab_draft *draft, const gm_json *config);
void gm_read_eos_token(gm_context *context, gm_vocab_draft *draft, const gm_json *config);
/* Returns whether the file names any stop. */
bool gm_read_generation_config(gm_context *context, gm_vocab_draft *draft, const gm_json *config);
/* Where generation_config.json overrules it, config.json may hold a stale default that is a text token. */
void gm_read_model_config(gm_context *context, gm_vocab_draft *draft, const gm_json *config, bool overruled);

#endif
