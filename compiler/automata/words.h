/* A long list of texts as a DFA that shares their endings too. */
#ifndef GM_WORDS_H
#define GM_WORDS_H

#include "automata/dfa.h"

/* The minimal DFA of a trie from gm_dfa_texts. */
const gm_dfa *gm_share_endings(gm_context *context, const gm_dfa *trie);

#endif
