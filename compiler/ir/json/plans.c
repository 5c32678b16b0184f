/* Turns measures into plans, with the charges for what only the sequence knows. */
#include "ir/json/emit.h"

bool gm_is_sure_to_fit(const gm_emitter *emitter, const gm_shape *shape, uint32_t height) {
    return !emitter->shapes->recording &&
           (uint64_t)shape->deepest + height <= emitter->context->options.max_depth;
}

uint32_t gm_binding_height(const gm_emitter *emitter, const gm_shape *shape, uint32_t height) {
    return gm_is_sure_to_fit(emitter, shape, height) ? 0 : gm_least(height, GM_MAX_DEPTH + 1);
}

gm_completion gm_item_measure(const gm_emitter *emitter, const gm_subset_item *item) {
    const gm_move move = {
        .value = gm_item_value(emitter, item), .next = gm_item_thread(emitter, item), .spills = item->spills};
    return gm_move_measure(&move);
}

gm_subset_item gm_move_item(const gm_emitter *emitter, gm_setting setting, uint32_t member,
                            const gm_move *move) {
    const uint32_t mark = gm_mark_of(emitter, setting, move->note);
    return (gm_subset_item){.member = member,
                            .thread = move->next->id,
                            .value = move->value->id,
                            .note = move->note,
                            .spills = move->spills || (mark != GM_NO_MARK && mark >= GM_FRAME_MARKS)};
}

/* Sets `fresh` where the caller is to append the list that has this key. */
static uint32_t find_charges(gm_emitter *emitter, gm_charge key, bool *fresh) {
    const uint32_t number = gm_intern(emitter->context, &emitter->charge_keys, &key, sizeof key, fresh);
    if (*fresh)
        GM_PUSH(emitter->context, emitter->first_charges, emitter->machine->charges.count);
    return emitter->first_charges.items[number];
}

static void set_charge(gm_emitter *emitter, gm_plan *plan, gm_charge charge) {
    bool fresh = false;
    plan->first_charge = find_charges(emitter, charge, &fresh);
    plan->charge_count = 1;
    if (fresh)
        GM_PUSH(emitter->context, emitter->machine->charges, charge);
}

static const gm_charge RECORD_CHARGE = {GM_CHARGE_RECORD, 0, 1};

/* The list holds the required keys twice and then the record, so that all of them, all but one, and all with
   the record are each a run. */
static void charge_required_keys(gm_emitter *emitter, gm_setting setting, const gm_shape *shape,
                                 gm_plan *plan, uint32_t note, uint32_t slot) {
    const uint32_t count = shape->object.required_count;
    bool fresh = false;
    const uint32_t first =
        find_charges(emitter, (gm_charge){GM_CHARGE_KINDS, shape->id, setting.frame}, &fresh);
    for (uint32_t i = 0; fresh && i < 2 * shape->object.key_count; i++) {
        const gm_field *key = &shape->slots[i % shape->object.key_count];
        if (key->required)
            GM_PUSH(emitter->context, emitter->machine->charges,
                    (gm_charge){GM_CHARGE_MARK, gm_mark_of(emitter, setting, key->name),
                                gm_required_cost(emitter->shapes, key)});
    }
    if (fresh)
        GM_PUSH(emitter->context, emitter->machine->charges, RECORD_CHARGE);
    plan->first_charge = first + count;
    plan->charge_count = (uint16_t)(count + (note == GM_RECORD_NOTE));
    if (slot != GM_ABSENT && shape->slots[slot].required) {
        plan->first_charge = first + 1;
        while (emitter->machine->charges.items[plan->first_charge - 1].goal != plan->mark)
            plan->first_charge++;
        plan->charge_count--;
    }
}

gm_plan gm_container_plan(gm_emitter *emitter, gm_setting setting, uint32_t member, const gm_shape *shape,
                          gm_completion measure, uint32_t note, uint32_t slot) {
    gm_plan plan = gm_plain_plan(measure.cost, gm_binding_height(emitter, shape, measure.height));
    plan.member = member;
    plan.mark = gm_mark_of(emitter, setting, note);
    if (shape->ordered && shape->object.required_count > 0)
        charge_required_keys(emitter, setting, shape, &plan, note, slot);
    else if (note == GM_RECORD_NOTE)
        set_charge(emitter, &plan, RECORD_CHARGE);
    else if (shape->counted_min)
        set_charge(emitter, &plan,
                   (gm_charge){GM_CHARGE_ITEMS, shape->counted_min - 1,
                               gm_counted_item_cost(emitter->shapes, shape)});
    return plan;
}

void gm_add_scalar_plan(gm_emitter *emitter, const gm_subset_item *item, uint32_t extra) {
    const gm_shape *shape = gm_item_shape(emitter, item);
    const gm_lexeme *lexeme = &shape->lexeme;
    const uint64_t distance = lexeme->distances[item->state];
    const uint32_t characters = (uint32_t)(distance >> 32);
    gm_plan plan =
        gm_plain_plan(gm_add_costs((uint32_t)distance, extra + (gm_shape_type(shape) == GM_JSON_STRING)), 0);
    plan.member = item->member;
    plan.limit = lexeme->max == GM_UNBOUNDED ? GM_UNBOUNDED : lexeme->max - characters;
    plan.mark = item->note >= GM_RECORD_NOTE ? GM_NO_MARK : item->note;
    if (lexeme->min > characters)
        set_charge(emitter, &plan, (gm_charge){GM_CHARGE_LENGTH, lexeme->min - characters, 1});
    if (item->note == GM_RECORD_NOTE && plan.charge_count == 0) {
        set_charge(emitter, &plan, RECORD_CHARGE);
    } else if (item->note == GM_RECORD_NOTE) {
        const gm_charge length = emitter->machine->charges.items[plan.first_charge];
        plan.first_charge = emitter->machine->charges.count;
        plan.charge_count = 2;
        GM_PUSH(emitter->context, emitter->machine->charges, length);
        GM_PUSH(emitter->context, emitter->machine->charges, RECORD_CHARGE);
    }
    GM_PUSH(emitter->context, emitter->plans, plan);
}
