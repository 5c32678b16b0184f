/* Unrolls terms into places. Each place is opened once, so none needs to be looked up. */
#include "automata/regex/places.h"

gm_places gm_places_create(gm_context *context) {
    gm_places places = {.context = context};
    GM_RESERVE(context, places.all, 32);
    GM_PUSH(context, places.all, (gm_regex_place){0});
    GM_PUSH(context, places.all, (gm_regex_place){0});
    return places;
}

static uint32_t add_place(gm_places *places, const gm_regex_node *term, uint32_t next, uint32_t loop) {
    const gm_regex_place *around = &places->all.items[loop];
    const bool has_slack = loop && (around->has_slack || around->max == GM_ENDLESS ||
                                    (around->min == 0 && around->term->min < around->term->max));
    gm_spend(places->context, 24);
    GM_PUSH(places->context, places->all,
            (gm_regex_place){.term = term,
                             .next = next,
                             .min = term->min,
                             .max = term->max,
                             .loop = loop,
                             .has_slack = has_slack});
    return places->all.count - 1;
}

uint32_t gm_places_enter(gm_places *places, const gm_regex_node *term, uint32_t next) {
    return add_place(places, term, next, 0);
}

static void set_exits(gm_places *places, uint32_t place, const uint32_t *exits, uint32_t count) {
    places->all.items[place].first_exit = places->exits.count;
    places->all.items[place].exit_count = count;
    for (uint32_t i = 0; i < count; i++)
        GM_PUSH(places->context, places->exits, exits[i]);
}

static void open_repeat(gm_places *places, uint32_t place) {
    const gm_regex_place here = places->all.items[place];
    if (here.max == 0) {
        set_exits(places, place, &here.next, 1);
        return;
    }
    const gm_regex_node *term = here.term;
    const uint32_t again = add_place(places, term, here.next, here.loop);
    places->all.items[again].min = here.min - (here.min > 0);
    places->all.items[again].max = here.max - (here.max != GM_ENDLESS);
    const bool counted = term->max == GM_ENDLESS ? term->min > 1 : term->max > 1;
    const uint32_t exits[] = {add_place(places, term->children[0], again, counted ? again : here.loop),
                              here.next};
    set_exits(places, place, exits, here.min == 0 ? 2 : 1);
    if (here.max == GM_ENDLESS && here.min <= 1) /* all later rounds are alike, so they share this one */
        set_exits(places, again, exits, 2);
}

void gm_places_open(gm_places *places, uint32_t place) {
    const gm_regex_place here = places->all.items[place];
    const gm_regex_node *term = here.term;
    if (term->kind == GM_REGEX_REPEAT) {
        open_repeat(places, place);
    } else if (term->kind == GM_REGEX_SEQUENCE) {
        uint32_t next = here.next;
        for (uint32_t i = term->child_count; i-- > 0;)
            next = add_place(places, term->children[i], next, here.loop);
        set_exits(places, place, &next, 1);
    } else {
        places->all.items[place].first_exit = places->exits.count;
        places->all.items[place].exit_count = term->child_count;
        for (uint32_t i = 0; i < term->child_count; i++)
            GM_PUSH(places->context, places->exits,
                    add_place(places, term->children[i], here.next, here.loop));
    }
}

bool gm_place_covers(const gm_places *places, uint32_t wide, uint32_t narrow) {
    const gm_regex_place *all = places->all.items;
    wide = all[wide].loop;
    narrow = all[narrow].loop;
    for (; wide != narrow; wide = all[wide].loop, narrow = all[narrow].loop) {
        gm_spend(places->context, 1);
        if (all[wide].min > all[narrow].min || all[wide].max < all[narrow].max)
            return false;
    }
    return true;
}

/* The two outermost repeats decide, each by its place in the pattern and then by its rounds done. A
   repeat around another that may stop is further on with more rounds left. */
uint64_t gm_place_progress(const gm_places *places, uint32_t place) {
    const gm_regex_place *all = places->all.items;
    uint64_t progress = 0;
    bool is_high = false;
    for (uint32_t loop = all[place].loop; loop != 0; loop = all[loop].loop) {
        const gm_regex_node *repeat = all[loop].term;
        const bool is_endless = repeat->max == GM_ENDLESS;
        uint32_t done = is_endless ? repeat->min - all[loop].min : repeat->max - all[loop].max;
        done = progress != 0 && !is_endless && all[loop].min == 0 ? UINT16_MAX - done : done;
        is_high |= (is_endless ? repeat->min : repeat->max) >= GM_HIGH_COUNT;
        progress = progress >> 32 | (uint64_t)repeat->number << 48 | (uint64_t)(uint16_t)done << 32;
    }
    return is_high ? progress : 0;
}
