/* Explores every state of a reader of numbers, to make its minimal DFA. */
#include "automata/builder.h"
#include "automata/number/spelling.h"
#include "base/intern.h"

#include <string.h>

const gm_dfa *gm_reader_dfa(gm_context *context, const gm_reader *reader) {
    const size_t size = reader->state_size;
    gm_dfa_builder builder = {.context = context};
    gm_interner states = {0};
    gm_intern(context, &states, reader->start, size, NULL);
    for (uint32_t source = 0; source < states.entries.count; source++) {
        const void *state = states.entries.items[source].key;
        gm_dfa_add_state(&builder, reader->accepts(reader->rules, state));
        gm_spend(context, 16);
        uint32_t target = source;
        for (const char *byte = "+-.0123456789Ee"; *byte; byte++) {
            _Alignas(16) char next[GM_MAX_READER_STATE];
            memcpy(next, state, size);
            if (!reader->advance(reader->rules, next, *byte))
                continue;
            /* Neighbouring digits mostly agree, which saves the look-up. */
            if (memcmp(next, states.entries.items[target].key, size) != 0)
                target = gm_intern(context, &states, next, size, NULL);
            gm_dfa_add_edge(&builder, source, (uint8_t)*byte, (uint8_t)*byte, target);
        }
    }
    return gm_dfa_minimize(context, gm_dfa_finish(&builder));
}
