/* Callees, their results, and the sites that call them.
 *
 * A result is a set of members, numbered when it is first returned. Each site gets a target for each result
 * of its callee, so only the combinations that can really happen make states. */
#include "ir/json/emit.h"

#include <stdlib.h>

typedef struct gm_callee {
    gm_target entry;
    gm_interner results;
    GM_VECTOR(uint32_t) sites;
} gm_callee;

typedef struct gm_open_site {
    uint32_t site;
    gm_callee *callee;       /* NULL for one member and no note */
    const uint32_t *members; /* that each item waits for */
    uint32_t member_count;
    bool crowded;
    GM_VECTOR(gm_target) returns;
} gm_open_site;

static gm_target entry_of(gm_emitter *emitter, uint32_t callee, gm_subset members) {
    gm_subset_builder items = {0};
    for (uint32_t i = 0; i < members.count; i++) {
        const gm_value *value = gm_item_value(emitter, &members.items[i]);
        GM_RESERVE(emitter->context, items, (size_t)items.count + value->count);
        for (uint32_t j = 0; j < value->count; j++)
            items.items[items.count++] =
                (gm_subset_item){.member = i, .shape = value->shapes[j]->id, .note = members.items[i].note};
    }
    return gm_state_for(emitter, (gm_setting){.phase = GM_PHASE_ENTRY, .callee = callee}, gm_span_of(&items));
}

static gm_target plain_entry(gm_emitter *emitter, const gm_value *value) {
    const gm_subset_item member = {.value = value->id, .note = GM_NO_NOTE};
    return entry_of(emitter, 0, (gm_subset){&member, 1});
}

/* A member's note is a mark's number, since the callee does not know the caller's frame. */
static gm_subset list_members(gm_emitter *emitter, gm_setting setting, gm_subset items, uint32_t *numbers) {
    gm_subset_builder members = {0};
    gm_interner seen = {0};
    for (uint32_t i = 0; i < items.count; i++) {
        const uint32_t note = items.items[i].note;
        const gm_subset_item member = {.value = items.items[i].value,
                                       .note = note >= GM_RECORD_NOTE ? note
                                                                      : gm_mark_of(emitter, setting, note)};
        numbers[i] = items.count == 1 ? 0 : gm_intern(emitter->context, &seen, &member, sizeof member, NULL);
        if (numbers[i] == members.count)
            GM_PUSH(emitter->context, members, member);
    }
    return gm_span_of(&members);
}

static gm_callee *callee_of(gm_emitter *emitter, gm_subset members) {
    bool added = false;
    const uint32_t number = gm_intern_items(emitter, &emitter->callee_keys, (gm_setting){0}, members, &added);
    if (added) {
        GM_PUSH(emitter->context, emitter->callees, GM_NEW(emitter->context, gm_callee, 1));
        emitter->callees.items[number]->entry = entry_of(emitter, number + 1, members);
    }
    return emitter->callees.items[number];
}

gm_target gm_entry_for(gm_emitter *emitter, gm_subset members, const gm_interner **results) {
    const gm_callee *callee = members.count > 1 ? callee_of(emitter, members) : NULL;
    *results = callee ? &callee->results : NULL;
    return callee ? callee->entry : entry_of(emitter, 0, members);
}

static gm_target call_all(gm_emitter *emitter, gm_setting setting, gm_subset items) {
    gm_context *context = emitter->context;
    bool added = false;
    const uint32_t number = gm_intern_items(emitter, &emitter->site_keys, setting, items, &added);
    if (added) {
        uint32_t *numbers = GM_NEW(context, uint32_t, items.count);
        const gm_subset members = list_members(emitter, setting, items, numbers);
        const bool plain = members.count == 1 && members.items[0].note == GM_NO_NOTE;
        gm_callee *callee = plain ? NULL : callee_of(emitter, members);
        if (callee)
            GM_PUSH(context, callee->sites, number);
        const bool crowded = items.count > 1 && gm_crowd_of(emitter, setting, items);
        GM_PUSH(context, emitter->sites,
                (gm_open_site){
                    gm_machine_add_site(emitter->machine), callee, numbers, members.count, crowded, {0}});
        GM_PUSH(context, emitter->unfilled, number);
    }
    const gm_open_site *site = &emitter->sites.items[number];
    const gm_value *value = gm_item_value(emitter, &items.items[0]);
    gm_target entry = site->callee ? site->callee->entry : plain_entry(emitter, value);
    if (value->salt)
        entry = gm_machine_action(emitter->machine, GM_OP_SKIP_RANKS, value->salt, entry, GM_DEAD);
    return gm_machine_action(emitter->machine, GM_OP_CALL, site->site, entry, GM_DEAD);
}

static uint32_t room_after(const gm_emitter *emitter, const gm_subset_item *item) {
    const gm_thread *next = gm_item_thread(emitter, item);
    return gm_binding_height(emitter, next->shape, next->measure.height + item->spills);
}

/* The callee sees only that the value fits, so an item whose later values don't fit is left out here. */
gm_target gm_call(gm_emitter *emitter, gm_setting setting, gm_subset items, bool roomy) {
    uint32_t least = GM_UNBOUNDED;
    uint32_t most = 0;
    for (uint32_t i = 0; i < items.count; i++) {
        least = gm_least(least, room_after(emitter, &items.items[i]));
        most = gm_most(most, room_after(emitter, &items.items[i]));
    }
    setting = gm_in_phase(setting, GM_PHASE_AFTER_VALUE);
    if (items.count == 0)
        return GM_DEAD;
    if (most == 0 || (roomy && least == most))
        return call_all(emitter, setting, items);
    gm_subset_builder lower = {0};
    for (uint32_t i = 0; i < items.count; i++)
        if (room_after(emitter, &items.items[i]) < most)
            GM_PUSH(emitter->context, lower, items.items[i]);
    const gm_target all = call_all(emitter, setting, items);
    return gm_machine_action(emitter->machine, GM_OP_IF_ROOM, most, all,
                             gm_call(emitter, setting, gm_span_of(&lower), roomy));
}

static uint32_t result_of(gm_emitter *emitter, gm_setting setting, gm_subset items) {
    gm_context *context = emitter->context;
    if (setting.callee == 0 || (setting.callee & GM_SETTLED))
        return setting.callee & ~GM_SETTLED;
    gm_callee *callee = emitter->callees.items[setting.callee - 1];
    emitter->key.count = 0;
    gm_spend(context, items.count);
    for (uint32_t i = 0; i < items.count; i++)
        if (i == 0 || items.items[i].member != items.items[i - 1].member)
            GM_PUSH(context, emitter->key, items.items[i].member);
    bool added = false;
    const uint32_t result = gm_intern(context, &callee->results, emitter->key.items,
                                      emitter->key.count * sizeof(uint32_t), &added);
    emitter->key.count = 0;
    for (uint32_t i = 0; added && i < callee->sites.count; i++)
        if (emitter->sites.items[callee->sites.items[i]].returns.count == result)
            GM_PUSH(context, emitter->unfilled, callee->sites.items[i]);
    return result;
}

gm_target gm_return(gm_emitter *emitter, gm_setting setting, gm_subset items) {
    return items.count ? gm_machine_action(emitter->machine, GM_OP_RETURN, result_of(emitter, setting, items),
                                           GM_DEAD, GM_DEAD)
                       : GM_DEAD;
}

/* Members that stand at one place in one scalar go on together to its end. */
static bool are_in_step(gm_setting setting, gm_subset items) {
    const gm_subset_item *first = items.items;
    bool alike = setting.phase == GM_PHASE_SCALAR;
    for (const gm_subset_item *item = first; alike && item < first + items.count; item++)
        alike = item->shape == first->shape && item->state == first->state && item->note == GM_NO_NOTE;
    return alike;
}

gm_setting gm_settle(gm_emitter *emitter, gm_setting setting, gm_subset *items) {
    if (setting.callee == 0 || (setting.callee & GM_SETTLED))
        return setting;
    const bool in_step = are_in_step(setting, *items);
    if (!in_step && items->items[0].member != items->items[items->count - 1].member)
        return setting;
    const uint32_t result = result_of(emitter, setting, *items);
    setting.callee = result ? GM_SETTLED | result : 0;
    items->count = in_step ? 1 : items->count;
    return setting;
}

static gm_target return_target(gm_emitter *emitter, uint32_t number, uint32_t result) {
    const gm_open_site *site = &emitter->sites.items[number];
    const gm_interned *members = site->callee ? &site->callee->results.entries.items[result] : NULL;
    gm_setting setting;
    const gm_subset items = gm_interned_items(&emitter->site_keys, number, &setting);
    gm_spend(emitter->context, 1 + items.count / 2);
    emitter->scratch.count = 0;
    for (uint32_t i = 0; i < items.count; i++) {
        gm_subset_item item = items.items[i];
        item.spills &= item.note != GM_NO_NOTE;
        if (!members || bsearch(&site->members[i], members->key, members->bytes / sizeof(uint32_t),
                                sizeof(uint32_t), gm_compare_u32))
            GM_PUSH(emitter->context, emitter->scratch, item);
    }
    if (site->crowded)
        gm_thin_crowd(emitter, setting, &emitter->scratch);
    for (uint32_t i = 0; i < emitter->scratch.count; i++)
        emitter->scratch.items[i].value = 0;
    return gm_take_notes(emitter, setting, gm_span_of(&emitter->scratch));
}

static void fill_site(gm_emitter *emitter, uint32_t number) {
    gm_open_site *site = &emitter->sites.items[number];
    while (site->returns.count < (site->callee ? site->callee->results.entries.count : 1))
        GM_PUSH(emitter->context, site->returns, return_target(emitter, number, site->returns.count));
}

bool gm_fill_sites(gm_emitter *emitter) {
    if (emitter->unfilled.count == 0) {
        if (emitter->crowded_done == emitter->crowded.count)
            return false;
        fill_site(emitter, emitter->crowded.items[emitter->crowded_done++]);
    }
    while (emitter->unfilled.count > 0) {
        const uint32_t number = emitter->unfilled.items[--emitter->unfilled.count];
        if (emitter->sites.items[number].crowded)
            GM_PUSH(emitter->context, emitter->crowded, number);
        else
            fill_site(emitter, number);
    }
    return true;
}

void gm_define_sites(gm_emitter *emitter) {
    for (uint32_t number = 0; number < emitter->sites.count; number++) {
        const gm_open_site *site = &emitter->sites.items[number];
        gm_setting setting;
        const gm_subset items = gm_interned_items(&emitter->site_keys, number, &setting);
        emitter->plans.count = 0;
        for (uint32_t i = 0; i < items.count; i++) {
            gm_subset_item item = items.items[i];
            item.note = GM_NO_NOTE;
            const gm_completion measure = gm_item_thread(emitter, &item)->measure;
            if (site->members[i] == emitter->plans.count)
                GM_PUSH(emitter->context, emitter->plans,
                        gm_container_plan(emitter, setting, &item, measure, GM_ABSENT, GM_PADDING_LATER));
        }
        gm_machine_define_site(emitter->machine, site->site, site->returns.items, site->returns.count,
                               emitter->plans.items, site->member_count);
    }
}
