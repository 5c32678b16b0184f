/* Turns measures into plans, with the charges for what only the sequence knows. */
#include "ir/json/emit.h"
#include "ir/json/key_index.h"
#include "ir/lexicon.h"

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
                            .spills = move->spills || (mark >= GM_FRAME_MARKS && mark < GM_CLUSTER_MARK)};
}

/* A run of charges: the required keys of a shape in a frame, if `shape` is not GM_ABSENT, and then `last`. */
typedef struct charge_key {
    uint32_t shape, frame;
    gm_charge last;
} charge_key;

/* Sets `fresh` where the caller is to append the list that has this key. */
static uint32_t find_charges(gm_emitter *emitter, charge_key key, bool *fresh) {
    const uint32_t number = gm_intern(emitter->context, &emitter->charge_keys, &key, sizeof key, fresh);
    if (*fresh)
        GM_PUSH(emitter->context, emitter->first_charges, emitter->machine->charges.count);
    return emitter->first_charges.items[number];
}

void gm_set_charge(gm_emitter *emitter, gm_plan *plan, gm_charge charge) {
    bool fresh = false;
    plan->first_charge = find_charges(emitter, (charge_key){GM_ABSENT, 0, charge}, &fresh);
    plan->charge_count = 1;
    if (fresh)
        GM_PUSH(emitter->context, emitter->machine->charges, charge);
}

static const gm_charge RECORD_CHARGE = {GM_CHARGE_RECORD, GM_RIVALS_OF_STRING, 1};

/* A charge for each run of positions from which the same required keys are left to write. */
static void list_due_keys(gm_emitter *emitter, const gm_shape *shape) {
    for (uint32_t from = 0, due = 0; (due = gm_due_key(shape, from)) < shape->object.key_count;
         from = due + 1)
        GM_PUSH(emitter->context, emitter->machine->charges,
                (gm_charge){GM_CHARGE_DUE, from << GM_DUE_BITS | due, shape->slots[due].due_cost});
}

static void list_marked_keys(gm_emitter *emitter, gm_setting setting, const gm_shape *shape) {
    for (const gm_field *key = shape->slots; key < shape->slots + shape->object.key_count; key++)
        if (key->required)
            GM_PUSH(emitter->context, emitter->machine->charges,
                    (gm_charge){GM_CHARGE_MARK, gm_mark_of(emitter, setting, key->name),
                                gm_required_cost(emitter->shapes, shape, key)});
}

/* Loose required keys are listed twice, so that all but any one of them are a run too. A `last` of no unit is
   left out. */
static void charge_required_keys(gm_emitter *emitter, gm_setting setting, const gm_shape *shape,
                                 gm_plan *plan, gm_charge last, uint32_t slot) {
    const uint32_t count = shape->object.required_count;
    bool fresh = false;
    const uint32_t first = find_charges(emitter, (charge_key){shape->id, setting.frame, last}, &fresh);
    if (fresh && shape->sequenced)
        list_due_keys(emitter, shape);
    for (uint32_t copy = 0; fresh && !shape->sequenced && copy < 2; copy++)
        list_marked_keys(emitter, setting, shape);
    if (fresh && last.unit)
        GM_PUSH(emitter->context, emitter->machine->charges, last);
    plan->first_charge = shape->sequenced ? first : first + count;
    plan->charge_count = (uint16_t)(count + (last.unit != 0));
    if (slot != GM_ABSENT && shape->slots[slot].required) {
        plan->first_charge = first + 1;
        while (emitter->machine->charges.items[plan->first_charge - 1].goal != plan->mark)
            plan->first_charge++;
        plan->charge_count--;
    }
}

/* Adds the debts to the plan's charges, but for the key in `slot`, which the plan writes. A last charge stays
 * last. */
static void charge_debts(gm_emitter *emitter, gm_setting setting, const gm_shape *shape, gm_plan *plan,
                         uint32_t slot) {
    gm_context *context = emitter->context;
    gm_machine *machine = emitter->machine;
    const gm_debt *end = shape->debts->items + shape->debts->count;
    const gm_debt *written = shape->debts->items;
    while (written < end && written->slot != slot)
        written++;
    const charge_key key = {
        shape->id,
        setting.frame,
        {GM_CHARGE_KINDS + (uint32_t)(end - written), plan->first_charge, plan->charge_count}};
    bool fresh = false;
    const uint32_t first = find_charges(emitter, key, &fresh);
    for (const gm_debt *debt = shape->debts->items; fresh && debt < end; debt++)
        if (debt != written)
            GM_PUSH(context, machine->charges,
                    (gm_charge){GM_CHARGE_MARK, gm_debt_mark(emitter, setting, shape, debt),
                                gm_required_cost(emitter->shapes, shape, &shape->slots[debt->slot])});
    for (uint32_t i = 0; fresh && i < plan->charge_count; i++)
        GM_PUSH(context, machine->charges, machine->charges.items[plan->first_charge + i]);
    plan->first_charge = first;
    plan->charge_count += (uint16_t)(shape->debts->count - (written < end));
}

/* A charge for each cost that a state may have. */
static void list_cluster_costs(gm_emitter *emitter, gm_setting setting, const gm_cluster *cluster) {
    uint32_t left = cluster->states & ~cluster->closing;
    while (left) {
        const gm_completion measure = cluster->measures[__builtin_ctz(left)];
        uint32_t alike = 0;
        for (uint32_t state = 0; state < GM_CLUSTER_STATES; state++)
            alike |= (uint32_t)(cluster->measures[state].cost == measure.cost) << state & left;
        left &= ~alike;
        if (measure.cost != GM_UNBOUNDED)
            GM_PUSH(emitter->context, emitter->machine->charges,
                    (gm_charge){GM_CHARGE_MARK, gm_mark_of(emitter, setting, gm_cluster_note(cluster, alike)),
                                measure.cost});
    }
}

/* Likewise the clusters, but for one whose state the plan knows. */
static void charge_clusters(gm_emitter *emitter, gm_setting setting, const gm_thread *thread, gm_plan *plan) {
    gm_machine *machine = emitter->machine;
    const gm_clusters *clusters = thread->shape->clusters;
    const uint32_t known = thread->cluster ? thread->cluster->number : GM_MAX_CLUSTERS;
    const charge_key key = {
        thread->shape->id, setting.frame, {known, plan->first_charge, plan->charge_count}};
    bool fresh = false;
    const uint32_t number = gm_intern(emitter->context, &emitter->cluster_keys, &key, sizeof key, &fresh);
    if (fresh) {
        const uint32_t first = machine->charges.count;
        for (uint32_t i = 0; i < clusters->all.count; i++)
            if (&clusters->all.items[i] != thread->cluster)
                list_cluster_costs(emitter, setting, &clusters->all.items[i]);
        for (uint32_t i = 0; i < plan->charge_count; i++)
            GM_PUSH(emitter->context, machine->charges, machine->charges.items[plan->first_charge + i]);
        GM_PUSH(emitter->context, emitter->cluster_runs,
                (uint64_t)first << 32 | (machine->charges.count - first));
    }
    plan->charge_count = (uint16_t)emitter->cluster_runs.items[number];
    plan->first_charge = plan->charge_count ? (uint32_t)(emitter->cluster_runs.items[number] >> 32) : 0;
}

static gm_charge own_charge(const gm_emitter *emitter, const gm_shape *shape, uint32_t note,
                            uint32_t padding) {
    if (note == GM_RECORD_NOTE)
        return RECORD_CHARGE;
    if (note == GM_WINDOW_NOTE && padding != GM_PADDING_NEVER)
        return (gm_charge){GM_CHARGE_KEY, padding,
                           padding == GM_PADDING_ONCE ? 1 : shape->object.index->longest_detour};
    if (shape->counted_min)
        return (gm_charge){GM_CHARGE_ITEMS, shape->counted_min - 1,
                           gm_counted_item_cost(emitter->shapes, shape)};
    return (gm_charge){0};
}

gm_plan gm_container_plan(gm_emitter *emitter, gm_setting setting, const gm_subset_item *item,
                          gm_completion measure, uint32_t slot, uint32_t padding) {
    const gm_shape *shape = gm_item_thread(emitter, item)->shape;
    const bool known = shape->sequenced && !item->stored;
    if (known && item->position < shape->object.key_count)
        measure = gm_longer(measure, shape->slots[item->position].due_cost);
    gm_plan plan = gm_plain_plan(measure.cost, gm_binding_height(emitter, shape, measure.height));
    plan.member = item->member;
    plan.mark = gm_mark_of(emitter, setting, item->note);
    const gm_charge charge = shape->array.identified && setting.phase == GM_PHASE_BEFORE_VALUE
                                 ? (gm_charge){GM_CHARGE_RECORD, GM_RIVALS_OF_ITEM, shape->array.detour}
                                 : own_charge(emitter, shape, item->note, padding);
    if (shape->ordered && !known && shape->object.required_count > 0)
        charge_required_keys(emitter, setting, shape, &plan, charge, slot);
    else if (charge.unit)
        gm_set_charge(emitter, &plan, charge);
    if (shape->debts)
        charge_debts(emitter, setting, shape, &plan, slot);
    if (shape->clusters)
        charge_clusters(emitter, setting, gm_item_thread(emitter, item), &plan);
    plan.mark = item->unseen ? GM_NO_MARK : plan.mark;
    return plan;
}

void gm_add_scalar_plan(gm_emitter *emitter, const gm_subset_item *item, uint32_t extra) {
    const gm_shape *shape = gm_item_shape(emitter, item);
    const gm_lexeme *lexeme = &shape->lexeme;
    const uint64_t distance = lexeme->dfa
                                  ? lexeme->distances[item->state]
                                  : gm_node_of_lexicon(emitter->machine, lexeme->lexicon, item->state)->bytes;
    const uint32_t characters = (uint32_t)(distance >> 32);
    gm_plan plan =
        gm_plain_plan(gm_add_costs((uint32_t)distance, extra + (gm_shape_type(shape) == GM_JSON_STRING)), 0);
    plan.member = item->member;
    plan.limit = lexeme->max == GM_UNBOUNDED ? GM_UNBOUNDED : lexeme->max - characters;
    plan.mark = item->note >= GM_RECORD_NOTE ? GM_NO_MARK : item->note;
    if (lexeme->min > characters)
        gm_set_charge(emitter, &plan, (gm_charge){GM_CHARGE_LENGTH, lexeme->min - characters, 1});
    if (item->note == GM_RECORD_NOTE && plan.charge_count == 0) {
        gm_set_charge(emitter, &plan, RECORD_CHARGE);
    } else if (item->note == GM_RECORD_NOTE) {
        const gm_charge length = emitter->machine->charges.items[plan.first_charge];
        plan.first_charge = emitter->machine->charges.count;
        plan.charge_count = 2;
        GM_PUSH(emitter->context, emitter->machine->charges, length);
        GM_PUSH(emitter->context, emitter->machine->charges, RECORD_CHARGE);
    }
    GM_PUSH(emitter->context, emitter->plans, plan);
}
