/* What a descent does to charges: it compares those of the plan before with those of the plans after. */
#ifndef GM_PAYMENTS_H
#define GM_PAYMENTS_H

#include "table/descent.h"

enum { GM_COUNTER_UNKNOWN = GM_COUNTER_INCREMENT + 1 };

/* What a byte did in the frame of the plan that it started from. */
typedef struct gm_changes {
    uint64_t seen, unseen; /* the marks that were known to be so before it */
    uint64_t marked;
    uint32_t count_from, count_below; /* bounds on the count before it; `count_below` is 0 for none */
    uint32_t new_count;
    bool sets_count;
    uint16_t counter; /* as in an edge, or GM_COUNTER_UNKNOWN */
    uint8_t counts;
    bool recorded;
    bool pushed; /* with no call, so the plan after is in another frame */
} gm_changes;

typedef struct gm_range {
    int64_t least, most;
} gm_range;

typedef struct gm_ledger {
    const gm_machine *machine;
    gm_descents *found;
    const gm_charge **before; /* for each account, between calls NULL */
} gm_ledger;

/* Opens the accounts in `found`. */
void gm_ledger_start(gm_ledger *ledger, const gm_machine *machine, gm_descents *found);
/* Appends the payments of a descent from `plan`, and returns by how many bytes it lowers the cost. */
gm_range gm_add_payments(gm_ledger *ledger, const gm_plan *plan, const gm_changes *changes,
                         gm_descent *descent);

/* A cost of `times` units, kept far from overflow. */
static inline int64_t gm_times_units(int64_t times, uint32_t unit) {
    const int64_t most = 1LL << 40;
    const int64_t cost = times * unit;
    return cost > most ? most : cost < -most ? -most : cost;
}

#endif
