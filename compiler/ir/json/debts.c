/* Obligations of the form "with this key, or this value of it, that key too".
 *
 * Threads would take a state for each set of them that is open. A free twin leaves them to its marks instead:
 * a key is owed where the mark of a trigger is set and its own is not. A move that triggers debts leads to a
 * thread that only stands for their cost, and the emitter leaves that for the real one as it sets the marks.
 */
#include "ir/json/shapes.h"

enum {
    FEWEST_DEBTS = 4,     /* fewer are left to threads, which need no marks */
    MOST_PENDING_KEYS = 9 /* past this, the ordered stand-in does without them */
};

/* The slots of an obligation's trigger and of the key that it asks for. */
typedef struct implication {
    uint32_t trigger, owed;
} implication;

static bool read_implication(const gm_shape *shape, uint64_t bit, implication *found) {
    *found = (implication){GM_ABSENT, GM_ABSENT};
    for (uint32_t slot = 0; slot < shape->object.key_count; slot++) {
        const gm_field *key = &shape->slots[slot];
        if (!key->value || !((key->absent | key->dependent | key->forced) & bit))
            continue;
        const bool owed = key->forced & bit;
        uint32_t *role = owed ? &found->owed : &found->trigger;
        if (*role != GM_ABSENT || !(owed || key->required || (key->absent & bit)))
            return false;
        *role = slot;
    }
    return found->trigger != GM_ABSENT && found->owed != GM_ABSENT && !(shape->object.closable & bit);
}

static uint64_t debt_of(const gm_debts *debts, uint32_t slot) {
    for (uint32_t i = 0; i < debts->count; i++)
        if (debts->items[i].slot == slot)
            return 1ULL << i;
    return 0;
}

static void list_debts(gm_shapes *shapes, const gm_shape *shape, uint64_t open, gm_debts *debts) {
    gm_spend(shapes->context, (uint64_t)shape->object.key_count * 16);
    for (; open; open &= open - 1) {
        const int number = __builtin_ctzll(open);
        implication found;
        if (!read_implication(shape, 1ULL << number, &found))
            continue;
        if (!debt_of(debts, found.owed) && debts->count < GM_MAX_DEBTS)
            debts->items[debts->count++].slot = found.owed;
        debts->incurs[number] = debt_of(debts, found.owed);
        debts->obligations |= (uint64_t)(debts->incurs[number] != 0) << number;
        debts->triggers[number] = found.trigger;
    }
}

/* What a value of the key incurs, where it meets the obligations in `met`. */
static uint64_t incurred_by(const gm_debts *debts, uint32_t slot, uint64_t met) {
    uint64_t incurred = 0;
    for (uint64_t rest = debts->obligations & ~met; rest; rest &= rest - 1)
        if (debts->triggers[__builtin_ctzll(rest)] == slot)
            incurred |= debts->incurs[__builtin_ctzll(rest)];
    return incurred;
}

/* Paying a debt must never incur another, so each obligation incurs all that follow from it. */
static void close_debts(gm_context *context, gm_debts *debts) {
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = 0; i < debts->count; i++) {
            const uint64_t further = incurred_by(debts, debts->items[i].slot, 0);
            gm_spend(context, GM_MAX_OBLIGATIONS / 4);
            for (uint64_t *incurs = debts->incurs; incurs < debts->incurs + GM_MAX_OBLIGATIONS; incurs++) {
                changed |= (*incurs >> i & 1U) && (further & ~*incurs);
                *incurs |= *incurs >> i & 1U ? further : 0;
            }
        }
    }
}

/* A debt whose one trigger is a loose key, of any value, needs no mark but that key's. Returns how many do.
 */
static uint32_t name_triggers(gm_shapes *shapes, const gm_shape *shape, gm_debts *debts) {
    uint32_t own_marks = 0;
    for (uint32_t i = 0; i < debts->count; i++) {
        gm_debt *debt = &debts->items[i];
        uint32_t sources = 0;
        for (uint32_t slot = 0; slot < shape->object.key_count; slot++) {
            const gm_field *key = &shape->slots[slot];
            if (slot == debt->slot || !(incurred_by(debts, slot, 0) >> i & 1U))
                continue;
            sources += key->required || (key->dependent & debts->obligations) ? 2 : 1;
            debt->trigger = key->name;
        }
        const uint32_t no_text[] = {UINT32_MAX, shape->id, i};
        if (sources != 1)
            debt->trigger = gm_name_of(shapes->normal, (gm_text){(const char *)no_text, sizeof no_text});
        own_marks += sources != 1;
    }
    return own_marks;
}

/* Whether an owed key can always be written, and changes nothing else when it is. */
static bool are_payable(const gm_shape *shape, const gm_debts *debts) {
    const uint64_t others = shape->object.open & ~debts->obligations;
    for (uint32_t slot = 0; slot < shape->object.key_count; slot++) {
        const gm_field *key = &shape->slots[slot];
        const bool owed = debt_of(debts, slot) != 0;
        if ((owed && (key->dependent & debts->obligations)) ||
            ((owed || incurred_by(debts, slot, 0)) && ((key->absent | key->dependent) & others)))
            return false;
    }
    return true;
}

bool gm_may_leave_to_marks(const gm_shape *shape) {
    const gm_objects *objects = &shape->alternative->objects;
    return objects->min <= 1 && objects->max == GM_UNBOUNDED && shape->object.distinctness == GM_REPEATABLE &&
           !shape->object.shares_bits;
}

uint32_t gm_marked_key_count(const gm_shapes *shapes, const gm_shape *shape) {
    return shape->object.key_count - (gm_is_unordered(shapes, shape) ? 0 : shape->object.required_count);
}

gm_debts *gm_find_debts(gm_shapes *shapes, const gm_shape *shape, const gm_clusters *beside) {
    const uint64_t open = shape->object.open & ~(beside ? beside->obligations : 0);
    const uint32_t marked = gm_marked_key_count(shapes, shape) + (beside ? beside->extra_marks : 0);
    if (__builtin_popcountll(open) < FEWEST_DEBTS || marked > GM_FRAME_MARKS || !gm_may_leave_to_marks(shape))
        return NULL;
    gm_debts *debts = GM_NEW(shapes->context, gm_debts, 1);
    list_debts(shapes, shape, open, debts);
    if (__builtin_popcountll(debts->obligations) < FEWEST_DEBTS || !are_payable(shape, debts) ||
        debts->count + (beside ? beside->all.count : 0) > GM_MAX_DEBTS)
        return NULL;
    close_debts(shapes->context, debts);
    return marked + name_triggers(shapes, shape, debts) <= GM_FRAME_MARKS ? debts : NULL;
}

/* The most keys that an object in schema order must remember at once, for a later key's sake. */
static uint32_t most_pending_keys(gm_context *context, const gm_shape *shape, uint64_t obligations) {
    uint32_t most = 0;
    for (uint32_t position = 1; position < shape->object.key_count; position++) {
        const uint64_t pending = shape->slots[position].closable & obligations;
        uint32_t keys = 0;
        gm_spend(context, position / 2);
        for (const gm_field *key = shape->slots; key < shape->slots + position; key++)
            keys += ((key->absent | key->dependent | key->forced) & pending) != 0;
        most = gm_most(most, keys);
    }
    return most;
}

void gm_simplify_stand_in(gm_context *context, gm_shape *shape, const gm_debts *debts) {
    gm_object_layout *object = &shape->object;
    if (shape->alternative->objects.min > 0 ||
        most_pending_keys(context, shape, debts->obligations) <= MOST_PENDING_KEYS)
        return;
    object->open &= ~debts->obligations;
    uint64_t kept = 0;
    for (uint32_t slot = 0; slot < object->key_count; slot++)
        kept |= shape->slots[slot].required || object->open ? incurred_by(debts, slot, 0) : 0;
    for (uint32_t slot = object->key_count, barrier = slot; slot-- > 0;) {
        gm_field *key = &shape->slots[slot];
        if (debt_of(debts, slot) & kept) {
            key->required = true;
            object->required_count++;
        } else if (incurred_by(debts, slot, 0) & ~kept) {
            *key = (gm_field){.closable = key->closable, .name = key->name, .spelling = key->spelling};
        }
        key->barrier = barrier = key->required ? slot : barrier;
    }
    shape->partial = true;
}

uint64_t gm_debts_incurred(const gm_shape *shape, uint32_t slot, const gm_cell *cell) {
    return shape->debts ? incurred_by(shape->debts, slot, cell->failed) & ~debt_of(shape->debts, slot) : 0;
}

gm_thread *gm_owing_thread(gm_shapes *shapes, gm_thread *paid, uint32_t slot, const gm_cell *cell) {
    const gm_shape *shape = paid->shape;
    const uint64_t incurred = gm_debts_incurred(shape, slot, cell);
    if (!incurred)
        return paid;
    gm_extent progress = paid->progress;
    progress.open = incurred;
    progress.used = paid->id;
    progress.position =
        shape->slots[slot].dependent & shape->debts->obligations ? GM_OWING_BY_VALUE : GM_OWING_BY_KEY;
    gm_thread *owing = gm_thread_at(shapes, progress);
    owing->paid = paid;
    return owing;
}
