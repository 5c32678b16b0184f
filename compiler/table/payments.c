/* Each bound here must hold at every position where the plan leads. */
#include "table/payments.h"

void gm_ledger_start(gm_ledger *ledger, const gm_machine *machine, gm_descents *found) {
    gm_context *context = machine->context;
    gm_interner accounts = {0};
    found->account_of = GM_NEW(context, uint32_t, machine->charges.count);
    for (uint32_t i = 0; i < machine->charges.count; i++) {
        gm_charge key = machine->charges.items[i];
        key.goal = key.kind == GM_CHARGE_MARK || key.kind == GM_CHARGE_DUE ? key.goal : 0;
        bool added = false;
        found->account_of[i] = gm_intern(context, &accounts, &key, sizeof key, &added);
        if (added)
            GM_PUSH(context, found->accounts, key);
    }
    *ledger = (gm_ledger){machine, found, GM_NEW(context, const gm_charge *, found->accounts.count)};
}

static bool counts_rivals(const gm_charge *charge) {
    return charge->kind == GM_CHARGE_RECORD || charge->kind == GM_CHARGE_KEY;
}

/* Whether a GM_CHARGE_DUE is made, for a count from `low` to `high`. */
static gm_range due_between(const gm_charge *charge, uint32_t low, uint32_t high) {
    return (gm_range){gm_is_due(charge, low) && gm_is_due(charge, high),
                      low <= (charge->goal & GM_DUE_MASK) && high >= charge->goal >> GM_DUE_BITS};
}

static gm_range due_after(const gm_charge *charge, const gm_changes *changes) {
    if (changes->counts != 0)
        return (gm_range){0, 1};
    return changes->sets_count ? due_between(charge, changes->new_count, changes->new_count)
                               : due_between(charge, changes->count_from, changes->count_below - 1);
}

static bool has_goal(uint64_t marks, const gm_charge *charge) {
    return charge->kind == GM_CHARGE_MARK && charge->goal < GM_FRAME_MARKS && (marks >> charge->goal & 1U);
}

/* The times that a charge was due before the byte. A byte need pay for one recorded string at most. */
static gm_range due_before(const gm_charge *charge, const gm_changes *changes) {
    if (charge->kind == GM_CHARGE_DUE)
        return due_between(charge, changes->count_from, changes->count_below - 1);
    if (has_goal(changes->seen, charge))
        return (gm_range){0, 0};
    return (gm_range){has_goal(changes->unseen, charge), counts_rivals(charge) ? 1 : gm_most_times(charge)};
}

/* For a charge that only the plan after has. */
static gm_range incurred(const gm_charge *charge, const gm_changes *changes) {
    if (charge->kind == GM_CHARGE_DUE)
        return (gm_range){-due_after(charge, changes).most, -due_after(charge, changes).least};
    if (has_goal(changes->seen | changes->marked, charge))
        return (gm_range){0, 0};
    return (gm_range){-(int64_t)gm_most_times(charge), -(int64_t)has_goal(changes->unseen, charge)};
}

static gm_range carried_by_cluster(uint32_t mark, uint64_t marked) {
    const uint32_t added = (uint32_t)(marked >> (mark >> 16) % GM_FRAME_MARKS) & 15U;
    gm_range paid = {0, 0};
    for (uint32_t state = 0; added && state < 16; state++) {
        const int64_t times = (int64_t)(mark >> state & 1U) - (int64_t)(mark >> (state | added) & 1U);
        paid = (gm_range){times < paid.least ? times : paid.least, times > paid.most ? times : paid.most};
    }
    return paid;
}

/* For a charge that the plans before and after both have. */
static gm_range carried(const gm_charge *before, const gm_charge *after, const gm_changes *changes) {
    if (before->kind == GM_CHARGE_MARK && before->goal >= GM_CLUSTER_MARK)
        return carried_by_cluster(before->goal, changes->marked);
    if (before->kind == GM_CHARGE_MARK && (before->goal & GM_DEBT_MARK))
        return (gm_range){-(int64_t)(changes->marked >> (before->goal >> 8) % GM_FRAME_MARKS & 1U),
                          (int64_t)(changes->marked >> before->goal % GM_FRAME_MARKS & 1U)};
    if (before->kind == GM_CHARGE_MARK) {
        const bool marked =
            before->goal < GM_FRAME_MARKS ? has_goal(changes->marked, before) : changes->recorded;
        return marked ? (gm_range){has_goal(changes->unseen, before), due_before(before, changes).most}
                      : (gm_range){0, 0};
    }
    if (before->kind == GM_CHARGE_DUE && !changes->sets_count && changes->counts == 0)
        return (gm_range){0, 0};
    if (before->kind == GM_CHARGE_DUE || (before->kind == GM_CHARGE_ITEMS && changes->sets_count)) {
        const gm_range paid = due_before(before, changes);
        const gm_range owed = incurred(after, changes);
        return (gm_range){paid.least + owed.least, paid.most + owed.most};
    }
    const bool lost = changes->counter == GM_COUNTER_RESET || changes->counter == GM_COUNTER_UNKNOWN;
    if (counts_rivals(before) || (before->kind == GM_CHARGE_LENGTH && lost))
        return (gm_range){-(int64_t)gm_most_times(after), due_before(before, changes).most};
    const int64_t step =
        before->kind == GM_CHARGE_ITEMS ? changes->counts : changes->counter == GM_COUNTER_INCREMENT;
    const int64_t nearer = (int64_t)gm_most_times(before) - gm_most_times(after) + step;
    return (gm_range){nearer < 0 ? nearer : 0, nearer > 0 ? nearer : 0};
}

static void pay(gm_ledger *ledger, uint32_t account, gm_range times, gm_range *drop) {
    if (times.least == 0 && times.most == 0)
        return;
    const uint32_t unit = ledger->found->accounts.items[account].unit;
    drop->least += gm_times_units(times.least, unit);
    drop->most += gm_times_units(times.most, unit);
    GM_PUSH(ledger->machine->context, ledger->found->payments,
            (gm_payment){account, (int32_t)times.least, (int32_t)times.most});
}

/* `changes` is NULL for a plan in a new frame. */
static void pay_after(gm_ledger *ledger, const gm_plan *plan, const gm_changes *changes, gm_range *drop) {
    static const gm_changes NONE = {0};
    for (uint32_t i = plan->first_charge; i < plan->first_charge + plan->charge_count; i++) {
        const gm_charge *charge = &ledger->machine->charges.items[i];
        const uint32_t account = ledger->found->account_of[i];
        const gm_charge *before = changes ? ledger->before[account] : NULL;
        pay(ledger, account,
            before ? carried(before, charge, changes) : incurred(charge, changes ? changes : &NONE), drop);
        if (before)
            ledger->before[account] = NULL;
    }
}

/* As along a key: the plan after has the same charges, and the byte touches nothing that they hang on. */
static bool pays_nothing(const gm_machine *machine, const gm_plan *plan, const gm_plan *lead,
                         const gm_changes *changes) {
    if (plan->charge_count == 0 || lead->charge_count != plan->charge_count)
        return lead->charge_count == plan->charge_count;
    if (lead->first_charge != plan->first_charge || changes->pushed || changes->marked != 0 ||
        changes->recorded || changes->sets_count || changes->counts != 0)
        return false;
    const gm_charge *charge = &machine->charges.items[plan->first_charge];
    for (const gm_charge *end = charge + plan->charge_count; charge < end; charge++)
        if (charge->kind != GM_CHARGE_MARK && charge->kind != GM_CHARGE_DUE)
            return false;
    return true;
}

gm_range gm_add_payments(gm_ledger *ledger, const gm_plan *plan, const gm_changes *changes,
                         gm_descent *descent) {
    const gm_machine *machine = ledger->machine;
    gm_range drop = {descent->fall, descent->fall};
    descent->first_payment = ledger->found->payments.count;
    const gm_plan *lead = &machine->plans.items[descent->plan];
    if (machine->charges.count == 0 ||
        (descent->caller_count == 0 && pays_nothing(machine, plan, lead, changes)))
        return drop;
    const uint32_t *account_of = ledger->found->account_of;
    const uint32_t end = plan->first_charge + plan->charge_count;
    for (uint32_t i = plan->first_charge; i < end; i++) {
        const gm_charge *charge = &machine->charges.items[i];
        if (ledger->before[account_of[i]]) /* twice in one plan */
            pay(ledger, account_of[i], due_before(charge, changes), &drop);
        else
            ledger->before[account_of[i]] = charge;
    }
    /* Of the plans after, the outermost is in the same value as the plan before. */
    for (uint32_t i = 0; i <= descent->caller_count; i++)
        pay_after(ledger, i < descent->caller_count ? &machine->plans.items[descent->callers[i]] : lead,
                  i == 0 && !changes->pushed ? changes : NULL, &drop);
    for (uint32_t i = plan->first_charge; i < end; i++) {
        const gm_charge *left = ledger->before[account_of[i]];
        ledger->before[account_of[i]] = NULL;
        if (!left)
            continue;
        gm_range times = due_before(left, changes);
        /* The lead's own mark is not seen, so it was not before either. */
        times.least |= left->kind == GM_CHARGE_MARK && left->goal == lead->mark && times.most != 0 &&
                       descent->logged == 0 && (!(left->goal & GM_DEBT_MARK) || changes->marked == 0);
        pay(ledger, account_of[i], times, &drop);
    }
    descent->payment_count = ledger->found->payments.count - descent->first_payment;
    return drop;
}
