/* Follows `otherwise` from every state. A chain that a position could not follow is cut here. */
#include "table/chains.h"

#include "core/row.h"

enum { LINKS_AFTER_RETURN = 2 /* a guess: a longer chain is found at run time, and walked */ };

typedef struct finder {
    gm_analysis *analysis;
    gm_chaining *chains; /* the states', then the actions' */
    bool returns_indented;
} finder;

static gm_chaining *chaining_of(const finder *find, gm_target target) {
    return &find->chains[target & GM_ACTION ? find->analysis->machine->states.count + (target & ~GM_ACTION)
                                            : target];
}

/* A chain's cursor has no log. */
static bool writes_log(const gm_action *action) {
    return action->op == GM_OP_PUSH || action->op == GM_OP_RECORD || action->op == GM_OP_REMEMBER_KEY ||
           action->op == GM_OP_END_ITEM || (action->op == GM_OP_MARK && action->argument >= GM_FRAME_MARKS);
}

static uint32_t count_links(finder *find, gm_target target, uint32_t hops);

static uint32_t action_links(finder *find, const gm_action *action, uint32_t hops) {
    if (action->op == GM_OP_RETURN)
        return LINKS_AFTER_RETURN;
    if (writes_log(action))
        return GM_MAX_LINKS;
    const uint32_t next = count_links(find, action->next, hops);
    const uint32_t other = count_links(find, action->other, hops);
    return next > other ? next : other;
}

static uint32_t state_links(finder *find, uint32_t state, uint32_t hops) {
    const gm_state *own = &find->analysis->automaton.states[state];
    const uint32_t after = count_links(find, own->otherwise, hops);
    if (after == 0 || after >= GM_MAX_LINKS)
        return 1;
    const gm_byte_set chained = gm_chained_bytes(find->analysis, state);
    if ((own->flags & GM_STATE_HASHED) && gm_next_byte(&chained, 0) > UINT8_MAX)
        return 1; /* only the end of the text goes on, and classes can't serve a hashed chain */
    /* Whitespace stays here, so the next row must say nothing of it. */
    return (own->flags & GM_STATE_SPACE) && gm_bytes_meet(&chained, &GM_SPACE_BYTES) ? 1 : after + 1;
}

static uint32_t count_links(finder *find, gm_target target, uint32_t hops) {
    if (target == GM_DEAD || hops > GM_MAX_HOPS)
        return 0;
    gm_chaining *chaining = chaining_of(find, target);
    if (chaining->links == 0)
        chaining->links =
            (uint8_t)(target & GM_ACTION
                          ? action_links(find, &find->analysis->automaton.actions[target & ~GM_ACTION],
                                         hops + 1)
                          : state_links(find, target, hops + 1));
    return chaining->links;
}

static void indent(finder *find, gm_target target) {
    const gm_machine *machine = find->analysis->machine;
    while (target != GM_DEAD && !chaining_of(find, target)->indented) {
        chaining_of(find, target)->indented = true;
        if (!(target & GM_ACTION)) {
            /* A chain is followed before the whitespace is counted, so it must not test the counter. */
            const gm_target otherwise = machine->states.items[target].otherwise;
            if (gm_horizon(find->analysis, otherwise) != 0)
                find->chains[target].links = 1;
            target = find->chains[target].links > 1 ? otherwise : GM_DEAD;
            continue;
        }
        const gm_action *action = &machine->actions.items[target & ~GM_ACTION];
        find->returns_indented |= action->op == GM_OP_RETURN;
        indent(find, action->other);
        target = action->next;
    }
}

const gm_chaining *gm_find_chains(gm_analysis *analysis) {
    const gm_machine *machine = analysis->machine;
    const size_t count = (size_t)machine->states.count + machine->actions.count;
    finder find = {analysis, GM_NEW(analysis->context, gm_chaining, count), false};
    for (uint32_t state = 1; state < machine->states.count; state++)
        count_links(&find, state, 0);
    for (uint32_t state = 1; state < machine->states.count; state++)
        if (machine->states.items[state].flags & GM_STATE_SPACE)
            indent(&find, state);
    for (uint32_t i = 0; find.returns_indented && i < machine->returns.count; i++)
        indent(&find, machine->returns.items[i]);
    return find.chains;
}
