/* Walks the token trie once, and gives each node the class of its text: the moves that it makes, joined as
 * far as they go. So `the` and `été` are one class in a passage that counts characters. The classes form an
 * automaton, and its shortest paths are the tree that a step walks. */
#include "table/token_classes.h"

#include "table/moves.h"

#include <string.h>

/* Joining costs a pass over a move's arrows, so a larger one is joined only within a character. */
enum { SMALL_MOVE = 512, CLASS_COST = 30, VISITS_TO_LEARN = 512 };
enum { CLASS_DEAD, CLASS_EMPTY };

typedef struct class_key {
    uint32_t earlier;       /* the number of the moves before the last, or GM_NO_MOVE */
    uint32_t last, pending; /* moves or GM_NO_MOVE; the second is that of an unfinished character */
    uint32_t front;
} class_key;

typedef struct text_class {
    const uint8_t *run_of;
    gm_classes stays; /* ASCII that is known to lead back to it */
    uint32_t visits;
    uint16_t *next; /* for each run of its front's bytes: 0, or a class plus one */
    uint32_t parent, first_child, sibling;
    uint32_t depth, number; /* in the tree */
    uint8_t byte;
    bool has_tokens, needed;
} text_class;

typedef struct sorter {
    gm_context *context;
    const gm_vocab_index *index;
    gm_moves moves;
    gm_interner keys, sequences;
    GM_VECTOR(text_class) classes;
    uint16_t *map;
    uint64_t last_work;
    bool given_up;
} sorter;

static uint32_t number_class(sorter *s, class_key key) {
    bool added = false;
    const uint32_t number = gm_intern(s->context, &s->keys, &key, sizeof key, &added);
    if (added) {
        const gm_front *front = s->moves.fronts.items[key.front];
        GM_PUSH(s->context, s->classes,
                (text_class){.run_of = front->run_of,
                             .next = GM_NEW(s->context, uint16_t, front->run_count),
                             .depth = GM_UNBOUNDED});
    }
    return number;
}

/* Makes the pending move the last, or a part of it. */
static void settle(sorter *s, class_key *key) {
    const bool small = key->last != GM_NO_MOVE && gm_arrow_count(&s->moves, key->last) <= SMALL_MOVE;
    const uint32_t joined = small ? gm_moves_join(&s->moves, key->last, key->pending) : GM_NO_MOVE;
    if (joined == GM_NO_MOVE && key->last != GM_NO_MOVE) {
        const uint32_t sequence[] = {key->earlier, key->last};
        key->earlier = gm_intern(s->context, &s->sequences, sequence, sizeof sequence, NULL);
    }
    key->last = joined == GM_NO_MOVE ? key->pending : joined;
    key->pending = GM_NO_MOVE;
}

static uint32_t class_after(sorter *s, uint32_t number, uint32_t byte) {
    gm_spend(s->context, CLASS_COST);
    s->given_up |= s->classes.count == GM_MOST_TOKEN_CLASSES || s->context->work > s->last_work;
    if (s->given_up)
        return CLASS_DEAD;
    class_key key = *(const class_key *)s->keys.entries.items[number].key;
    const gm_passage passage = gm_moves_pass(&s->moves, key.front, byte);
    if (passage.move == GM_MOVE_DEAD)
        return CLASS_DEAD;
    const uint32_t joined =
        key.pending == GM_NO_MOVE ? passage.move : gm_moves_join(&s->moves, key.pending, passage.move);
    if (joined == GM_NO_MOVE)
        settle(s, &key);
    key.pending = joined == GM_NO_MOVE ? passage.move : joined;
    key.front = passage.front;
    if (key.pending != GM_MOVE_DEAD && s->moves.fronts.items[key.front]->due == 0)
        settle(s, &key);
    return key.last == GM_MOVE_DEAD || key.pending == GM_MOVE_DEAD ? CLASS_DEAD : number_class(s, key);
}

static void find_stays(const gm_vocab_index *index, text_class *own, uint32_t number) {
    own->stays = (1ULL << index->class_of[0xC2]) - 2;
    for (uint32_t byte = 0; byte < 0x80; byte++)
        own->stays &= ~((gm_classes)(own->next[own->run_of[byte]] != number + 1) << index->class_of[byte]);
}

static void sort_below(sorter *s, const gm_trie_node *node, uint32_t number) {
    const gm_vocab_index *index = s->index;
    s->context->work += node->child_count;
    for (uint32_t i = node->first_child; i < node->first_child + node->child_count && !s->given_up; i++) {
        const uint8_t byte = index->labels[i];
        uint16_t *next = &s->classes.items[number].next[s->classes.items[number].run_of[byte]];
        if (*next == 0)
            *next = (uint16_t)(class_after(s, number, byte) + 1);
        if (*next - 1 == CLASS_DEAD)
            continue;
        text_class *found = &s->classes.items[*next - 1];
        if (s->classes.items[number].depth + 1 < found->depth) {
            found->depth = s->classes.items[number].depth + 1;
            found->parent = number;
            found->byte = byte;
        }
        const gm_trie_node *child = &index->nodes[i];
        if (++found->visits % VISITS_TO_LEARN == 0)
            find_stays(index, found, *next - 1U);
        const bool is_settled = !(child->below & ~found->stays);
        const uint32_t end = is_settled ? child->end : gm_trie_own_end(index, child);
        found->has_tokens |= end != child->first;
        for (uint32_t rank = child->first; rank < end; rank++)
            s->map[gm_item_token(index->tokens.sorted[rank])] = *next - 1;
        if (!is_settled)
            sort_below(s, child, *next - 1U);
    }
}

/* Whether one byte makes a key a repeat hangs on the byte, so each is a class. */
static void part_single_bytes(sorter *s) {
    const gm_vocab_index *index = s->index;
    for (uint32_t i = index->nodes->first_child; i < index->nodes->first_child + index->nodes->child_count;
         i++) {
        const gm_trie_node *child = &index->nodes[i];
        if (!child->has_tokens || s->map[gm_item_token(index->tokens.sorted[child->first])] == CLASS_DEAD)
            continue;
        for (uint32_t rank = child->first; rank < gm_trie_own_end(index, child); rank++)
            s->map[gm_item_token(index->tokens.sorted[rank])] = (uint16_t)s->classes.count;
        GM_PUSH(s->context, s->classes,
                (text_class){.parent = CLASS_EMPTY, .byte = index->labels[i], .has_tokens = true});
    }
}

/* Keeps the classes that have tokens, and those on the way to them. */
static void link_children(sorter *s) {
    text_class *classes = s->classes.items;
    for (uint32_t i = CLASS_EMPTY + 1; i < s->classes.count; i++)
        for (uint32_t at = i; classes[i].has_tokens && at != CLASS_EMPTY && !classes[at].needed;
             at = classes[at].parent) {
            classes[at].needed = true;
            classes[at].sibling = classes[classes[at].parent].first_child;
            classes[classes[at].parent].first_child = at;
        }
}

/* The least byte that is known to make the same passage, so that long texts are runs of a few bytes. */
static uint8_t plainest_byte(const sorter *s, uint32_t parent, uint8_t byte) {
    if (parent == CLASS_EMPTY)
        return byte;
    const gm_front *front =
        s->moves.fronts.items[((const class_key *)s->keys.entries.items[parent].key)->front];
    const gm_passage own = front->passages[front->run_of[byte]];
    uint8_t least = 0;
    while (memcmp(&front->passages[front->run_of[least]], &own, sizeof own) != 0)
        least++;
    return least;
}

static void list_below(sorter *s, uint32_t parent, uint32_t depth, uint32_t first, gm_rows *rows) {
    for (uint32_t at = s->classes.items[parent].first_child; at != 0; at = s->classes.items[at].sibling) {
        text_class *own = &s->classes.items[at];
        own->number = rows->classes.count - first;
        GM_PUSH(s->context, rows->classes,
                (gm_token_class){(uint16_t)s->classes.items[parent].number,
                                 plainest_byte(s, parent, own->byte), (uint8_t)depth, own->has_tokens, 0});
        list_below(s, at, depth + 1, first, rows);
    }
}

gm_part gm_add_token_classes(gm_analysis *analysis, const uint32_t *states, uint32_t count,
                             uint64_t most_work, gm_rows *rows) {
    gm_context *context = analysis->context;
    const uint32_t map_size = analysis->index->tokens.word_count * 32;
    const uint32_t map_number = rows->class_maps.count / map_size;
    if (map_number > UINT8_MAX)
        return (gm_part){0};
    GM_RESERVE(context, rows->class_maps, (size_t)rows->class_maps.count + map_size);
    sorter s = {.context = context,
                .index = analysis->index,
                .map = rows->class_maps.items + rows->class_maps.count,
                .last_work = context->work + most_work};
    memset(s.map, 0, map_size * sizeof *s.map);
    const bool is_hashed = analysis->automaton.states[states[0]].flags & GM_STATE_HASHED;
    const uint32_t front = gm_moves_start(&s.moves, analysis, states, count, is_hashed);
    number_class(&s, (class_key){GM_NO_MOVE, GM_MOVE_DEAD, GM_NO_MOVE, GM_FRONT_EMPTY});
    number_class(&s, (class_key){GM_NO_MOVE, GM_NO_MOVE, GM_NO_MOVE, front});
    s.classes.items[CLASS_EMPTY].depth = 0;
    sort_below(&s, s.index->nodes, CLASS_EMPTY);
    if (s.given_up || s.classes.count + 256 > GM_MOST_TOKEN_CLASSES)
        return (gm_part){0};
    if (s.moves.skips_bytes)
        part_single_bytes(&s);

    const uint32_t first = rows->classes.count;
    link_children(&s);
    GM_PUSH(context, rows->classes, (gm_token_class){0});
    list_below(&s, CLASS_EMPTY, 1, first, rows);
    for (uint32_t token = 0; token < map_size; token++)
        s.map[token] = (uint16_t)s.classes.items[s.map[token]].number;
    rows->class_maps.count += map_size;
    return (gm_part){GM_PART_CLASSES,
                     s.moves.skips_bytes ? GM_MEASURE_BLIND : GM_MEASURE_COUNTER,
                     (uint8_t)map_number,
                     0,
                     GM_UNBOUNDED,
                     first,
                     rows->classes.count - first};
}
