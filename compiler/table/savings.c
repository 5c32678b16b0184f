/* A plan's saving is what its bytes cost beyond its tokens. It is sound if, whichever descents a position
 * turns out to allow, some token along them lowers bytes minus savings. So the worst descent decides, and
 * the best place to end the token on the way. A saving of 0 is always sound, since a single byte then does;
 * it stands in wherever a saving is needed before it is known.
 *
 * A charge for a mark or an item saves the same each time that it is paid: as much as the least that is saved
 * after any descent that pays it. */
#include "table/savings.h"

#include "core/position.h"
#include "table/payments.h"

enum {
    DEEPEST = 160,       /* plans in progress; cheap plans go first, so few are */
    STEPS_FOR_EACH = 96, /* trie nodes for one descent */
    WIDEST_FILLER = 32,
    MOST_SAVED = (1 << GM_SAVING_BITS) - 1
};

#define NO_TOKEN (INT64_MIN / 4)

typedef enum progress { UNTOUCHED, BEGUN, KNOWN } progress;

typedef struct payer {
    uint32_t descent, next; /* `next` is an index plus one, or 0 */
    bool of_site;
} payer;

typedef struct account {
    uint32_t saving, first_payer;
    progress progress;
} account;

typedef struct speller {
    const gm_machine *machine;
    const gm_vocab_index *index;
    gm_descents ways;
    gm_savings savings;
    uint8_t *progress; /* of each plan */
    account *accounts;
    GM_VECTOR(payer) payers;
    uint32_t *listed; /* a bit for each of the sorted tokens that is among the closers */
    uint32_t depth;
} speller;

/* The sites that a token has called and not yet returned to, innermost first. */
typedef struct caller {
    uint32_t plan;
    const struct caller *outer;
} caller;

/* A token in progress. */
typedef struct spelling {
    const gm_trie_node *node;
    const caller *callers;
    uint32_t logged;
    int32_t *steps;
} spelling;

static int64_t plan_saving(speller *self, uint32_t plan);
static const account *settle_account(speller *self, uint32_t number);

static const gm_trie_node *child_of(const gm_vocab_index *index, const gm_trie_node *node, uint32_t byte) {
    const uint32_t child = gm_trie_child(index, node, byte);
    return child != 0 ? &index->nodes[child] : NULL;
}

static void list_closer(speller *self, const gm_trie_node *node) {
    uint32_t *word = &self->listed[node->first / 32];
    if (!(*word >> node->first % 32 & 1U))
        GM_PUSH(self->machine->context, self->savings.closers, node->first);
    *word |= 1U << node->first % 32;
}

static bool can_save(const speller *self, uint32_t number) {
    const uint32_t kind = self->ways.accounts.items[number].kind;
    return kind == GM_CHARGE_MARK || kind == GM_CHARGE_DUE || kind == GM_CHARGE_ITEMS;
}

/* How many times in all the descent may pay charges that save. */
static int64_t times_paid(const speller *self, const gm_descent *descent) {
    int64_t times = 0;
    for (uint32_t i = 0; i < descent->payment_count; i++) {
        const gm_payment *payment = &self->ways.payments.items[descent->first_payment + i];
        times += payment->most > 0 && can_save(self, payment->account) ? payment->most : 0;
    }
    return times;
}

/* The least by which a descent lowers the cost, once charges have their savings. The bytes fall by `sure`, so
   it is that less the savings of what is paid; or else it is what the payments' bounds show. */
static int64_t least_drop(speller *self, const gm_descent *descent, int64_t sure) {
    int64_t shown = descent->fall;
    const uint32_t width = descent->payment_count ? gm_filler_width(self->savings.plans[descent->plan]) : 0;
    for (uint32_t i = 0; i < descent->payment_count; i++) {
        const gm_payment *payment = &self->ways.payments.items[descent->first_payment + i];
        const gm_charge *charge = &self->ways.accounts.items[payment->account];
        const account *own = settle_account(self, payment->account);
        const uint32_t low = own->progress == KNOWN ? own->saving : 0;
        const uint32_t high = own->progress == KNOWN ? own->saving : charge->unit - 1;
        sure -= gm_times_units(payment->most, payment->most > 0 ? high : low);
        /* A length that is new is the lead's, and is paid in fillers. */
        if (charge->kind == GM_CHARGE_LENGTH && width != 0 && payment->most == 0 &&
            descent->caller_count != 0)
            shown -= (-(int64_t)payment->least + width - 1) / width;
        else
            shown += gm_times_units(payment->least, charge->unit - (payment->least > 0 ? high : low));
    }
    return shown > sure ? shown : sure;
}

static int64_t spell_from(speller *self, spelling token, uint32_t plan);

/* What is saved from the end of a descent on, with the first `called` of its callers among the token's. */
static int64_t spell_after(speller *self, spelling token, const gm_descent *descent, uint32_t called) {
    if (called < descent->caller_count) {
        const caller next = {descent->callers[called], token.callers};
        token.callers = &next;
        return spell_after(self, token, descent, called + 1);
    }
    if (descent->plan != GM_ABSENT)
        return spell_from(self, token, descent->plan);
    if (token.callers) {
        const uint32_t plan = token.callers->plan;
        token.callers = token.callers->outer;
        return spell_from(self, token, plan);
    }
    if (!token.node || !token.node->has_tokens)
        return token.node ? NO_TOKEN : 0;
    list_closer(self, token.node);
    return 0;
}

/* Whether a token that goes on through the descent stays within a cursor's log, whatever a return adds. */
static bool fits_log(const speller *self, const spelling *token, const gm_descent *descent) {
    uint32_t logged = token->logged + descent->logged;
    if (token->logged == 0 || logged > GM_LOG_RECORDS)
        return token->logged == 0;
    if (descent->plan != GM_ABSENT || !token->callers)
        return descent->plan != GM_ABSENT;
    const gm_slope *site = &self->ways.slopes[token->callers->plan];
    for (uint32_t i = site->first; i < site->first + site->count; i++)
        if (self->ways.descents.items[i].plan == GM_ABSENT ||
            logged + self->ways.descents.items[i].logged > GM_LOG_RECORDS)
            return false;
    return !site->unknown;
}

/* A number reads on through a digit, so what follows it must not count on one. */
static bool may_be_absorbed(const speller *self, const gm_descent *descent) {
    const gm_slope *slope = descent->plan == GM_ABSENT ? NULL : &self->ways.slopes[descent->plan];
    for (uint32_t i = 0; slope && i < slope->count; i++)
        if (gm_has_byte(&self->ways.absorbed, self->ways.descents.items[slope->first + i].byte))
            return true;
    return false;
}

/* What is saved after a descent, not counting its own drop. */
static int64_t spell_through(speller *self, spelling token, const gm_descent *descent, bool of_site) {
    if (!of_site && !(token.node = child_of(self->index, token.node, descent->byte)))
        return NO_TOKEN;
    token.logged += descent->logged;
    return spell_after(self, token, descent, 0);
}

static bool is_listed_whole(const gm_slope *slope) {
    return !slope->unknown && !slope->may_end && slope->count != 0;
}

/* The most that is saved from where `plan` leads, by ending the token here or by going on with it. */
static int64_t spell_from(speller *self, spelling token, uint32_t plan) {
    const gm_slope *slope = &self->ways.slopes[plan];
    int64_t going_on = NO_TOKEN;
    if (token.node && token.node->child_count != 0 && is_listed_whole(slope) && !slope->fills &&
        !slope->pads) {
        going_on = INT64_MAX;
        for (uint32_t i = slope->first; i < slope->first + slope->count && going_on > NO_TOKEN / 2; i++) {
            const gm_descent *descent = &self->ways.descents.items[i];
            /* A payment starts a token, or its saving would rest on itself. */
            int64_t saved =
                --*token.steps >= 0 && times_paid(self, descent) == 0 && fits_log(self, &token, descent)
                    ? spell_through(self, token, descent, slope->of_site)
                    : NO_TOKEN;
            saved = saved > NO_TOKEN / 2 ? saved + least_drop(self, descent, !slope->of_site) : NO_TOKEN;
            going_on = saved < going_on ? saved : going_on;
        }
    }
    if (token.node && !token.node->has_tokens)
        return going_on;
    int64_t ending = plan_saving(self, plan);
    for (const caller *site = token.callers; site; site = site->outer)
        ending += plan_saving(self, site->plan);
    if (ending < going_on)
        return going_on;
    if (token.node)
        list_closer(self, token.node);
    return ending;
}

/* What is saved after a descent that starts a token, or follows a return. It is 0 or more. */
static int64_t saving_after(speller *self, const gm_descent *descent, bool of_site) {
    int32_t steps = STEPS_FOR_EACH;
    if (of_site && may_be_absorbed(self, descent))
        return 0;
    const spelling token = {of_site ? NULL : self->index->nodes, NULL, 0, &steps};
    const int64_t saved = spell_through(self, token, descent, of_site);
    gm_spend(self->machine->context, 2 + 2 * (uint64_t)(STEPS_FOR_EACH - steps));
    return saved > 0 ? saved : 0;
}

static const account *settle_account(speller *self, uint32_t number) {
    account *own = &self->accounts[number];
    if (own->progress != UNTOUCHED || self->depth >= DEEPEST)
        return own;
    own->progress = BEGUN;
    self->depth++;
    int64_t least = self->ways.accounts.items[number].unit - 1;
    for (uint32_t next = own->first_payer; next != 0 && least > 0; next = self->payers.items[next - 1].next) {
        const payer *paying = &self->payers.items[next - 1];
        const gm_descent *descent = &self->ways.descents.items[paying->descent];
        const int64_t times = times_paid(self, descent);
        const int64_t share = saving_after(self, descent, paying->of_site) / (times > 1 ? times : 1);
        least = share < least ? share : least;
    }
    self->depth--;
    own->saving = (uint32_t)least;
    own->progress = KNOWN;
    return own;
}

static int64_t least_saving(speller *self, uint32_t plan) {
    const gm_slope *slope = &self->ways.slopes[plan];
    const gm_descent *first = &self->ways.descents.items[slope->first];
    /* A site with nothing to do may never be returned to. */
    const gm_plan *own = &self->machine->plans.items[plan];
    if (slope->of_site && own->cost == 0 && own->charge_count == 0)
        return 0;
    /* Where the value may end next there is nothing to save, however much the other ways would. */
    for (const gm_descent *descent = first; descent < first + slope->count; descent++)
        if (descent->plan == GM_ABSENT)
            return 0;
    int64_t least = INT64_MAX;
    for (const gm_descent *descent = first; descent < first + slope->count && least > 0; descent++) {
        if (descent->plan == plan && descent->caller_count == 0 && times_paid(self, descent) == 0)
            continue;
        const int64_t saved = saving_after(self, descent, slope->of_site) +
                              least_drop(self, descent, !slope->of_site) - !slope->of_site;
        least = saved < least ? saved : least;
    }
    return least < 0 || least == INT64_MAX ? 0 : least < MOST_SAVED ? least : MOST_SAVED;
}

static int64_t plan_saving(speller *self, uint32_t plan) {
    if (self->progress[plan] == UNTOUCHED && self->depth < DEEPEST) {
        self->progress[plan] = BEGUN;
        self->depth++;
        if (is_listed_whole(&self->ways.slopes[plan]))
            self->savings.plans[plan] |= (uint32_t)least_saving(self, plan);
        self->depth--;
    }
    return gm_bytes_saved(self->savings.plans[plan]);
}

/* Every run of the filler up to the width is a token. */
static uint32_t filler_width(speller *self, uint32_t filler) {
    uint32_t width = 0;
    for (const gm_trie_node *node = child_of(self->index, self->index->nodes, filler);
         node && node->has_tokens && width < WIDEST_FILLER; node = child_of(self->index, node, filler)) {
        list_closer(self, node);
        width++;
    }
    return width;
}

static void note_payers(speller *self, uint32_t plan) {
    const gm_slope *slope = &self->ways.slopes[plan];
    const gm_plan *own = &self->machine->plans.items[plan];
    if (slope->fills)
        self->savings.plans[plan] = filler_width(self, slope->filler) << GM_SAVING_BITS;
    for (uint32_t i = 0; slope->unknown && i < own->charge_count; i++)
        self->accounts[self->ways.account_of[own->first_charge + i]].progress = KNOWN;
    for (uint32_t number = slope->first; number < slope->first + slope->count; number++) {
        const gm_descent *descent = &self->ways.descents.items[number];
        for (uint32_t i = 0; i < descent->payment_count; i++) {
            const gm_payment *payment = &self->ways.payments.items[descent->first_payment + i];
            if (payment->most <= 0 || !can_save(self, payment->account))
                continue;
            uint32_t *first = &self->accounts[payment->account].first_payer;
            GM_PUSH(self->machine->context, self->payers, (payer){number, *first, slope->of_site});
            *first = self->payers.count;
        }
    }
}

/* A radix sort, since costs are mostly small. */
static const uint32_t *plans_by_cost(const gm_machine *machine) {
    const uint32_t count = machine->plans.count;
    uint32_t *order = GM_NEW(machine->context, uint32_t, count);
    uint32_t *next = GM_NEW(machine->context, uint32_t, count);
    uint32_t all = 0;
    for (uint32_t i = 0; i < count; i++) {
        order[i] = i;
        all |= (uint32_t)machine->plans.items[i].cost;
    }
    for (uint32_t shift = 0; shift < 32 && all >> shift != 0; shift += 8) {
        uint32_t starts[257] = {0};
        for (uint32_t i = 0; i < count; i++)
            starts[((uint32_t)machine->plans.items[i].cost >> shift & 0xFFU) + 1]++;
        for (uint32_t digit = 1; digit < 256; digit++)
            starts[digit] += starts[digit - 1];
        for (uint32_t i = 0; i < count; i++)
            next[starts[(uint32_t)machine->plans.items[order[i]].cost >> shift & 0xFFU]++] = order[i];
        uint32_t *sorted = next;
        next = order;
        order = sorted;
    }
    return order;
}

static void spell_plans(gm_context *context, void *argument) {
    speller *self = argument;
    const gm_machine *machine = self->machine;
    self->ways = gm_find_descents(machine, self->index);
    self->progress = GM_NEW(context, uint8_t, machine->plans.count);
    self->accounts = GM_NEW(context, account, self->ways.accounts.count);
    self->listed = GM_NEW(context, uint32_t, self->index->tokens.sorted_count / 32 + 1);
    for (uint32_t plan = 0; plan < machine->plans.count; plan++)
        note_payers(self, plan);
    for (uint32_t i = 0; i < self->ways.accounts.count; i++)
        if (self->accounts[i].first_payer == 0 || self->ways.accounts.items[i].unit == 0)
            self->accounts[i].progress = KNOWN;
    const uint32_t *order = plans_by_cost(machine);
    for (uint32_t i = 0; i < machine->plans.count; i++)
        plan_saving(self, order[i]);
    for (uint32_t i = 0; i < machine->charges.count; i++)
        self->savings.charges[i] = settle_account(self, self->ways.account_of[i])->saving;
    GM_RELEASE(context, self->ways.descents);
    GM_RELEASE(context, self->ways.payments);
    gm_release(context, self->ways.slopes, machine->plans.count * sizeof(gm_slope));
}

gm_savings gm_no_savings(const gm_machine *machine) {
    return (gm_savings){GM_NEW(machine->context, gm_plan_saving, machine->plans.count),
                        GM_NEW(machine->context, uint32_t, machine->charges.count),
                        {0}};
}

gm_savings gm_find_savings(const gm_machine *machine, const gm_vocab_index *index, gm_savings known) {
    gm_savings none = gm_no_savings(machine);
    none.closers = known.closers;
    speller self = {.machine = machine, .index = index, .savings = known};
    const gm_status status = gm_attempt(machine->context, spell_plans, &self);
    if (status != GM_OK && status != GM_ERROR_LIMIT)
        gm_fail_again(machine->context);
    return status == GM_OK ? self.savings : none;
}
