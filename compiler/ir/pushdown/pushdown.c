/* Defines the state of each set of threads: its edges, its call of JSON values and its plans. */
#include "ir/pushdown/pushdown.h"

enum { UNROLLED_STATES = 6000, WORK_FOR_ANY = 6000000, WORK_FOR_EACH_NODE = 1500 };
enum { SHARE_BEFORE_KEYWORDS = 3 }; /* one part in this many of the work that is left */

static uint32_t number_state(gm_pushdown *p, uint32_t scope, const gm_threads *threads) {
    p->key.count = 0;
    for (uint32_t i = 0; i <= threads->count; i++)
        GM_PUSH(p->context, p->key, i < threads->count ? threads->items[i] : scope);
    bool added = false;
    const uint32_t number = gm_threads_intern(&p->paths, &p->states, &p->key, &added);
    if (added) {
        GM_PUSH(p->context, p->state_numbers, gm_machine_add_state(p->machine));
        GM_PUSH(p->context, p->undefined, number);
        gm_check_patience(&p->paths, number);
    }
    return p->state_numbers.items[number];
}

gm_target gm_pushdown_state(gm_pushdown *p, uint32_t scope, const gm_threads *threads) {
    gm_threads all = *threads;
    const bool begins_object = gm_begin_keys(p, &all);
    const uint32_t state = number_state(p, scope, &all);
    return begins_object ? gm_machine_action(p->machine, GM_OP_FORGET, 0, state, GM_DEAD) : state;
}

/* Whether each thread is in a call whose own text needs all of the room. Then the push, or the plans after
   it, make the test, and the tokens that pass it need no walk at run time. */
static bool is_tight(const gm_pushdown *p, const gm_threads *threads, uint32_t room) {
    for (uint32_t i = 0; i < threads->count; i++) {
        const gm_path path = gm_thread_path(&p->paths, threads->items[i]);
        if (path.length < 2 ||
            (room >= path.length && gm_network_cost(p->paths.network, path.nodes[path.length - 1],
                                                    room - path.length) != GM_UNREACHED))
            return false;
    }
    return true;
}

gm_target gm_branch_on_room(gm_pushdown *p, uint32_t scope, const gm_threads *threads,
                            gm_target_in_room *in_room, bool may_skip) {
    gm_target target = GM_DEAD, with_less = GM_DEAD;
    for (uint32_t room = 0, ample = gm_threads_ample_room(&p->paths, threads); room <= ample; room++) {
        const gm_target here = in_room(p, scope, threads, room);
        if (here != with_less)
            target = room && (target != GM_DEAD || !may_skip || !is_tight(p, threads, room))
                         ? gm_machine_action(p->machine, GM_OP_IF_ROOM, room, here, target)
                         : here;
        with_less = here;
    }
    return target;
}

static uint64_t cost_of(gm_pushdown *p, const gm_threads *all, const gm_threads *own, uint32_t room) {
    return gm_has_keyword_and_name(&p->paths, all) ? gm_cost_beside_keywords(&p->paths, own, room)
                                                   : gm_threads_cost(&p->paths, own, room);
}

/* For each member, a plan for each amount of room that lowers its cost, the cheapest first. */
static void list_plans(gm_pushdown *p, const gm_threads *threads, uint32_t limit) {
    p->plans.count = 0;
    for (uint32_t first = 0, end = 0; first < threads->count; first = end) {
        const uint32_t member = gm_thread_member(threads->items[first]);
        end = gm_end_of_member(threads, first);
        const gm_threads own = {threads->items + first, end - first, 0};
        uint32_t room = gm_threads_ample_room(&p->paths, &own);
        for (uint64_t cost = cost_of(p, threads, &own, room); cost != GM_UNREACHED; room--) {
            const uint64_t with_less = room ? cost_of(p, threads, &own, room - 1) : GM_UNREACHED;
            gm_plan plan = gm_plain_plan((uint32_t)cost, room);
            plan.member = member;
            plan.limit = limit;
            if (with_less > cost)
                GM_PUSH(p->context, p->plans, plan);
            cost = with_less;
        }
    }
}

/* The counter can cap whitespace only where it leaves every thread as it was, and none reads it as text. */
static bool takes_capped_space(gm_pushdown *p, const gm_threads *threads) {
    uint32_t waiting = 0, staying = 0;
    for (uint32_t i = 0; i < threads->count; i++) {
        const uint64_t thread = threads->items[i];
        const gm_edge_range edges = gm_thread_edges(&p->paths, thread, GM_SPACE_SYMBOL, GM_FIRST_VALUE);
        waiting += edges.first < edges.end;
        staying += edges.first < edges.end && edges.first->target == gm_thread_node(&p->paths, thread);
    }
    if (waiting == 0)
        return false;
    gm_byte_set text = {{0}}, values = {{0}};
    gm_add_first_bytes(p, threads, &text, &values);
    if (staying < threads->count || gm_bytes_meet(&text, &GM_SPACE_BYTES))
        p->clashes->space = p->clashes->found = true;
    return true;
}

static gm_target target_of_byte(gm_pushdown *p, uint32_t scope, const gm_latch *latch, uint32_t byte) {
    if (!gm_is_latched(p, latch, byte)) {
        gm_threads_advance(&p->paths, &latch->refused, byte, &p->moved);
        return gm_target_after_byte(p, scope, &p->moved, byte);
    }
    gm_threads passing = {0}, refused = {0};
    gm_threads_advance(&p->paths, &latch->passing, byte, &passing);
    gm_threads_advance(&p->paths, &latch->refused, byte, &refused);
    return gm_latched_target(p, scope, latch->symbol, &passing, &refused);
}

static void note_successors(gm_pushdown *p, uint32_t state, const gm_state_draft *draft,
                            uint32_t first_token_edge) {
    gm_threads targets = {0};
    if (draft->otherwise != GM_DEAD)
        GM_PUSH(p->context, targets, draft->otherwise);
    for (uint32_t i = 0; i < draft->edge_count; i++)
        if (i == 0 || draft->edges[i].target != draft->edges[i - 1].target)
            GM_PUSH(p->context, targets, draft->edges[i].target);
    for (uint32_t i = first_token_edge; i < p->machine->token_edges.count; i++)
        GM_PUSH(p->context, targets, p->machine->token_edges.items[i].target);
    gm_threads_tidy(&p->paths, &targets);
    while (p->successors.count <= state)
        GM_PUSH(p->context, p->successors, (gm_threads){0});
    p->successors.items[state] = targets;
}

static void define_state(gm_pushdown *p, uint32_t number) {
    gm_threads threads = gm_interned_threads(&p->states, number);
    const uint32_t scope = (uint32_t)threads.items[--threads.count];
    const gm_production *rule = gm_block_rule(
        p->paths.grammar, p->paths.network->block_of[gm_thread_node(&p->paths, threads.items[0])]);
    if (number == 0 || rule->origin->place.source.bytes) /* not the text of a request around its grammar */
        p->clashes->culprit = rule->origin;
    p->clashes->is_ambiguous = number > 2 * p->paths.network->graph.state_count;
    const gm_counting counting = gm_counting_of(p, &threads);
    const uint32_t first_token_edge = p->machine->token_edges.count;
    gm_edge edges[256];
    gm_state_draft draft = {.edges = edges};
    const gm_latch latch = gm_latch_of(p, &threads);
    gm_threads_cuts(&p->paths, &latch.passing, 0, GM_FIRST_NAMED, &p->key);
    for (uint32_t i = 1; i < p->key.count; i++)
        edges[draft.edge_count++] =
            (gm_edge){.low = (uint8_t)p->key.items[i - 1], .high = (uint8_t)(p->key.items[i] - 1)};
    uint32_t kept = 0; /* a dead edge would hide `otherwise` */
    for (uint32_t i = 0; i < draft.edge_count; i++) {
        edges[kept] = edges[i];
        edges[kept].target = target_of_byte(p, scope, &latch, edges[i].low);
        edges[kept].counter = edges[kept].target & GM_ACTION ? GM_COUNTER_RESET : counting.counter;
        kept += edges[kept].target != GM_DEAD;
    }
    draft.edge_count = kept;
    draft.otherwise = gm_call_waiting_values(p, scope, &threads);
    draft.flags |= gm_threads_may_end(p, scope, &threads) ? GM_STATE_ACCEPTS : 0;
    draft.flags |= takes_capped_space(p, &threads) ? GM_STATE_SPACE : 0;
    draft.flags |= gm_add_token_edges(p, p->state_numbers.items[number], scope, &latch, counting.max_length);
    draft.flags |= gm_key_flags(p, &threads);
    if (gm_has_riders(&p->paths))
        note_successors(p, p->state_numbers.items[number], &draft, first_token_edge);
    list_plans(p, &threads, counting.limit);
    gm_add_latched_plans(p, &threads);
    draft.plans = p->plans.items;
    draft.plan_count = p->plans.count;
    gm_machine_define(p->machine, p->state_numbers.items[number], &draft);
}

/* Recursion that states count is unrolled a few levels at first, and then as far as the states allow. */
static void deepen(const gm_pushdown *p, const gm_named_rule *rule) {
    gm_context *context = p->context;
    if (p->clashes->levels == 0) {
        const uint32_t affordable = (GM_FEWEST_LEVELS + 1) * UNROLLED_STATES / p->states.entries.count;
        p->clashes->levels =
            gm_least(gm_most(affordable, GM_FEWEST_LEVELS + 1) - 1, context->options.max_depth);
        p->clashes->found |= p->clashes->levels > GM_FEWEST_LEVELS;
    }
    if (p->clashes->levels < context->options.max_depth)
        gm_warn(context, GM_WARNING_NARROWED, rule->place.field,
                "%s nests at most %u deep where no closer marks the levels", gm_rule_place(context, rule),
                p->clashes->levels);
}

static bool may_reserve_keywords(const gm_rules *grammar, const gm_clashes *clashes) {
    if (!clashes->has_words || !clashes->has_names || clashes->reserves_keywords)
        return false;
    return grammar->may_shrink ||
           !(grammar->has_terminals || grammar->has_latches || grammar->has_values_in_rules ||
             gm_is_request(grammar, grammar->blocks.items[0]));
}

/* Where names may run into keywords, a few rules can have a DFA of any size. So this attempt leaves work
   for one that reserves the keywords, and for that one's rows. One that can call rules sets its own limit
   later. */
static gm_network build_network(gm_rules *grammar, gm_clashes *clashes) {
    gm_context *context = grammar->context;
    const uint64_t max_work = context->options.max_work;
    if (clashes->is_limited || !may_reserve_keywords(grammar, clashes))
        return gm_network_build(grammar);
    gm_poll(context);
    gm_limit_attempt(context, clashes, (max_work - context->work) / SHARE_BEFORE_KEYWORDS);
    clashes->spares_work = true;
    const gm_network network = gm_network_build(grammar);
    if (grammar->may_shrink) {
        context->options.max_work = max_work;
        clashes->is_limited = clashes->spares_work = false;
    }
    return network;
}

/* A smaller attempt would spend as much on the JSON values, so their work counts only against `max_work`. */
static void run_unlimited(const gm_pushdown *p, void (*task)(gm_values *), uint64_t max_work) {
    gm_context *context = p->context;
    const uint64_t limit = context->options.max_work, before = context->work;
    const bool is_limited = p->clashes->is_limited;
    context->options.max_work = max_work;
    p->clashes->is_limited = false;
    task(p->values);
    p->clashes->is_limited = is_limited;
    if (context->work - before < max_work - limit)
        context->options.max_work = limit + context->work - before;
}

void gm_emit_pushdown(gm_ir *ir, const gm_expression *root, gm_values *values, gm_clashes *clashes) {
    gm_context *context = ir->context;
    const uint64_t max_work = context->options.max_work;
    gm_rules grammar = gm_rules_lower(ir, root, values, clashes);
    gm_rules_sort_recursion(&grammar, clashes);
    gm_rules_call_shared(&grammar, clashes);
    if (!grammar.is_large)
        gm_rules_share(&grammar);
    gm_place_values(values, grammar.blocks.count > 1);
    const gm_network network = build_network(&grammar, clashes);
    const uint64_t nodes = network.graph.state_count;
    if (grammar.may_shrink && !clashes->calls_few)
        gm_limit_attempt(context, clashes,
                         WORK_FOR_ANY + (clashes->reserves_keywords ? 10 : 1) * WORK_FOR_EACH_NODE * nodes);
    gm_pushdown p = {.context = context,
                     .machine = values->machine,
                     .values = values,
                     .clashes = clashes,
                     .paths = {context, &grammar, &network, .clashes = clashes}};
    gm_thread_enter(&p.paths, 0, (gm_path){0}, network.starts[0], &p.moved);
    gm_threads_tidy(&p.paths, &p.moved);
    gm_find_routes(&p);
    gm_threads first = p.moved;
    gm_begin_keys(&p, &first);
    p.machine->start = number_state(&p, gm_root_scope(&p, &first), &first);
    for (bool growing = true; growing;) {
        /* Depth first, to meet undecided recursion before the sets that lead to it multiply. */
        while (p.undefined.count > 0)
            define_state(&p, p.undefined.items[--p.undefined.count]);
        growing = gm_fill_block_sites(&p);
        run_unlimited(&p, gm_emit_called_values, max_work);
        growing |= gm_fill_value_sites(&p);
    }
    gm_define_block_sites(&p);
    run_unlimited(&p, gm_finish_values, max_work);
    gm_define_value_sites(&p);
    gm_machine_sort_token_edges(p.machine);
    gm_machine_fall_back(p.machine, false);
    if (grammar.unrolled)
        deepen(&p, grammar.unrolled);
}
