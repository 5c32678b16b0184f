/* The options in brackets after a rule's name, which Lark and XGrammar's EBNF share. */
#ifndef GM_RULE_OPTIONS_H
#define GM_RULE_OPTIONS_H

#include "front/scanner.h"

typedef struct gm_rule_options {
    uint32_t rule;                       /* in the IR */
    uint32_t max_characters, max_tokens; /* GM_UNBOUNDED for any number */
    size_t tokens_offset;                /* where max_tokens stands */
    bool is_lazy;
} gm_rule_options;

typedef GM_VECTOR(gm_rule_options) gm_bounded_rules;

#define GM_NO_RULE_OPTIONS ((gm_rule_options){.max_characters = GM_UNBOUNDED, .max_tokens = GM_UNBOUNDED})

/* Whether they leave the rule fewer texts. */
static inline bool gm_options_narrow(const gm_rule_options *options) {
    return options->is_lazy || options->max_characters != GM_UNBOUNDED;
}

/* After the option's name, which is `word`. */
void gm_scan_rule_option(gm_scanner *in, const gm_named_rule *rule, gm_text word, gm_rule_options *options);
/* What the options leave of a rule's texts. Refuses a max_tokens that those could exceed. */
const gm_dfa *gm_texts_under_options(const gm_scanner *in, const gm_dfa *texts,
                                     const gm_rule_options *options);
/* The same for the bodies of rules, once all that they lead to have one. */
void gm_apply_rule_options(const gm_scanner *in, gm_bounded_rules rules);

#endif
