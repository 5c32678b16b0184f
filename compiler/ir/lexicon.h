/* Puts a long list of texts into a machine as a lexicon; see kernels/core/lexicon.h. */
#ifndef GM_IR_LEXICON_H
#define GM_IR_LEXICON_H

#include "ir/machine.h"
#include "vocab/classes.h"

typedef struct gm_lexicon {
    const gm_text *texts; /* as they are spelled, in any order */
    uint32_t count;
    uint32_t shortest, longest; /* in bytes */
    gm_byte_set bytes;          /* that they hold */
    bool quoted;                /* each is the inside of a JSON string */
    uint32_t root, end;         /* of its nodes in the machine; both 0 until its first use */
} gm_lexicon;

/* NULL where the texts are better off with a state for each byte: they are few, or `vocab` is NULL or lacks a
   token for one of their bytes. */
gm_lexicon *gm_lexicon_of(gm_context *context, const gm_vocab *vocab, const gm_text *texts, uint32_t count,
                          bool quoted);

/* The node that lies `offset` after the root. Valid until another lexicon is first used. */
const gm_lexicon_node *gm_node_of_lexicon(gm_machine *machine, gm_lexicon *lexicon, uint32_t offset);
/* The offset of the node for a prefix of one of its texts. */
uint32_t gm_find_in_lexicon(gm_machine *machine, gm_lexicon *lexicon, gm_text prefix);
/* Defines `reader` to read on from the counter's node, and then go on in `after`, whose one plan is `ending`.
 */
void gm_define_lexicon_reader(gm_machine *machine, gm_lexicon *lexicon, uint32_t reader, uint32_t after,
                              gm_plan ending);
/* Defines `state` to hand over to such a reader, at a node that doesn't follow a backslash. */
void gm_define_lexicon_entry(gm_machine *machine, gm_lexicon *lexicon, uint32_t offset, uint32_t state,
                             uint32_t reader, gm_plan ending);

#endif
