/* The tokens that llama.cpp ends a generation on by their names, since many GGUF files declare only one. */
#include "vocab/draft.h"

#include <string.h>

static const char *const TURN_ENDS[] = {
    "<|eot_id|>", "<|eom_id|>", "<|eot|>", "<|im_end|>", "<|ifm|im_end|>", "<|end|>", "<|return|>",
    "<|call|>", "<|calls|>", "<|flush|>", "<|endoftext|>", "<|end_of_text|>", "<end_of_turn>",
    "<end_of_utterance>", "<eos>", "<turn|>", "<|tool_response>", "</s>", "<EOT>", "_<EOT>", "[EOT]", "[EOS]",
    "[e~[", "<｜end▁of▁sentence｜>",
    /* Padding and separators of code infilling. */
    "<|fim_pad|>", "<fim-pad>", "<fim_pad>", "<PAD>", "[PAD]", "<|fim_repo|>", "<|repo_name|>", "<fim-repo>",
    "<REPO>", "<reponame>", "<|file_sep|>", "<|plamo:file_separator|>"};

static bool has(const gm_vocab_draft *draft, const char *name) {
    return gm_draft_find(draft, (gm_text){name, strlen(name)}) != GM_ABSENT;
}

/* In Harmony and Solar <|end|> closes only one message of a turn, and to some models </s> is HTML. */
static bool means_otherwise(const gm_vocab_draft *draft, gm_text name) {
    if (gm_text_is(name, "<|end|>"))
        return (has(draft, "<|call|>") || has(draft, "<|calls|>")) &&
               (has(draft, "<|return|>") || has(draft, "<|flush|>"));
    return gm_text_is(name, "</s>") && (has(draft, "<|tool_response>") || has(draft, "<|plamo:eos|>") ||
                                        has(draft, "<rfl:parameter name=\""));
}

void gm_stop_at_turn_ends(gm_context *context, gm_vocab_draft *draft, gm_text pre_tokenizer) {
    gm_interner names = {0};
    for (size_t i = 0; i < sizeof TURN_ENDS / sizeof *TURN_ENDS; i++)
        gm_intern(context, &names, TURN_ENDS[i], strlen(TURN_ENDS[i]), NULL);
    const bool roles_end_turns = gm_text_is(pre_tokenizer, "flint");
    for (uint32_t id = 0; id < draft->tokens.count; id++) {
        const gm_text name = draft->tokens.items[id].name;
        if ((gm_intern_find(&names, name.bytes, name.length) != GM_ABSENT && !means_otherwise(draft, name)) ||
            (roles_end_turns && (gm_text_is(name, "<|user|>") || gm_text_is(name, "<|observation|>"))))
            gm_draft_implied_stop(context, draft, id);
    }
}
