/* Reads Mistral's tekken.json. The special tokens take the first IDs, and the ranked tokens follow them up to
 * the configured size; the file lists more than the model has. */
#include "vocab/draft.h"
#include "vocab/fields.h"

/* What mistral-common takes for files up to version 7, which don't list their special tokens. */
static const char *const UNLISTED_NAMES[] = {"<unk>",
                                             "<s>",
                                             "</s>",
                                             "[INST]",
                                             "[/INST]",
                                             "[AVAILABLE_TOOLS]",
                                             "[/AVAILABLE_TOOLS]",
                                             "[TOOL_RESULTS]",
                                             "[/TOOL_RESULTS]",
                                             "[TOOL_CALLS]",
                                             "[IMG]",
                                             "<pad>",
                                             "[IMG_BREAK]",
                                             "[IMG_END]",
                                             "[PREFIX]",
                                             "[MIDDLE]",
                                             "[SUFFIX]",
                                             "[SYSTEM_PROMPT]",
                                             "[/SYSTEM_PROMPT]",
                                             "[TOOL_CONTENT]"};

static void read_special_tokens(gm_context *context, gm_vocab_draft *draft, const gm_json *listed,
                                uint32_t count) {
    for (uint32_t id = 0; id < count; id++) {
        const bool is_known = !listed && id < sizeof UNLISTED_NAMES / sizeof *UNLISTED_NAMES;
        const char *name = is_known ? UNLISTED_NAMES[id] : gm_format(context, "<SPECIAL_%u>", id);
        gm_draft_special(context, draft, id, (gm_text){name, strlen(name)});
    }
    for (uint32_t i = 0; listed && i < expect(context, listed, GM_JSON_ARRAY)->count; i++) {
        const gm_json *rank = required(context, &listed->items[i], "rank");
        if (id_of(context, rank) >= count)
            gm_fail(context, GM_ERROR_SYNTAX, rank, "the rank is past the %u special tokens", count);
        gm_draft_special(context, draft, id_of(context, rank),
                         required_text(context, &listed->items[i], "token_str"));
    }
}

bool gm_is_tekken(const gm_json *file) {
    return !optional(file, "model") && optional(file, "config") &&
           has_type(optional(file, "vocab"), GM_JSON_ARRAY);
}

void gm_read_tekken(gm_context *context, gm_vocab_draft *draft, const gm_json *file) {
    const gm_json *config = required(context, file, "config");
    const gm_json *ranked = required(context, file, "vocab");
    const uint64_t size = id_of(context, required(context, config, "default_vocab_size"));
    const uint64_t first = id_of(context, required(context, config, "default_num_special_tokens"));
    gm_draft_check_count(context, size);
    if (first > size || size - first > ranked->count)
        gm_fail(context, GM_ERROR_SYNTAX, config, "the sizes don't fit the %u ranked tokens", ranked->count);
    read_special_tokens(context, draft, optional(file, "special_tokens"), (uint32_t)first);
    const uint32_t stop = gm_draft_find(draft, GM_LITERAL("</s>"));
    if (stop != GM_ABSENT && !draft->stops_given)
        gm_draft_stop(context, draft, stop);

    for (uint32_t rank = 0; rank < size - first; rank++) {
        const gm_json *token = &ranked->items[rank];
        if (id_of(context, required(context, token, "rank")) != rank)
            gm_fail(context, GM_ERROR_SYNTAX, token, "expected rank %u", rank);
        const gm_text digits = required_text(context, token, "token_bytes");
        size_t at = 0;
        const gm_text bytes = gm_decode_base64(context, digits, &at);
        if (!bytes.bytes || at != digits.length)
            gm_fail(context, GM_ERROR_SYNTAX, token, "\"token_bytes\" is not base64");
        gm_draft_text(context, draft, first + rank, bytes);
    }
}
