/* A long list of texts as a DFA that shares their endings too. */
#ifndef GM_WORDS_H
#define GM_WORDS_H

#include "automata/dfa.h"

/* The minimal DFA of one that has no cycle and whose edges lead to later states, as a trie's do. */
const gm_dfa *gm_share_endings(gm_context *context, const gm_dfa *trie);

#endif
