/* The ways down from each plan. A descent is a byte that may lower a plan's cost, with the plan that then
 * leads. Whatever the position, one of its lead's descents is open and does lower the cost; where the lead
 * alone shows that a certain one is, no other is listed. A site's plan descends with no byte, to each plan
 * that may lead once the callee has returned. */
#ifndef GM_DESCENT_H
#define GM_DESCENT_H

#include "ir/machine.h"
#include "vocab/index.h"

enum { GM_MOST_CALLERS = 3 };

/* A descent lowers the times that a charge is due by `least` to `most`. Either may be negative. */
typedef struct gm_payment {
    uint32_t account;
    int32_t least, most;
} gm_payment;

typedef struct gm_descent {
    int64_t fall;                      /* of the cost before charges */
    uint32_t plan;                     /* that leads afterwards, or GM_ABSENT if the value has ended */
    uint32_t callers[GM_MOST_CALLERS]; /* the plans of the sites called on the way, outermost first */
    uint32_t first_payment, payment_count;
    uint8_t caller_count, byte;
    uint8_t logged; /* frames pushed and entries recorded */
} gm_descent;

typedef struct gm_slope {
    uint32_t first, count; /* its descents */
    bool of_site;
    bool may_end; /* the value, or the text, may be over with no further byte */
    bool unknown; /* the search gave up, so there may be other descents */
    bool fills;   /* `filler` keeps it in the lead, and pays its charges for length and for the record */
    bool pads;    /* the window may rule out some bytes of an edge, so no token can count on one midway */
    uint8_t filler;
} gm_slope;

typedef struct gm_descents {
    gm_slope *slopes; /* for each plan */
    GM_VECTOR(gm_descent) descents;
    GM_VECTOR(gm_payment) payments;
    /* Charges that stand for the same debt in different plans share an account. */
    uint32_t *account_of;
    GM_VECTOR(gm_charge) accounts;
    gm_byte_set absorbed; /* the bytes that a value which might have ended, such as a number, may read on */
} gm_descents;

/* Only bytes that are tokens by themselves are tried. */
gm_descents gm_find_descents(const gm_machine *machine, const gm_vocab_index *index);

#endif
