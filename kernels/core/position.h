/* Where a sequence stands in an automaton, and cursors that try bytes from there without changing it.
 *
 * A cursor writes pushed frames and record entries to a log that only grows. So a walk over a trie
 * backtracks by restoring the registers alone, and a GPU thread never copies the stack. */
#ifndef GM_POSITION_H
#define GM_POSITION_H

#include "automaton.h"

typedef struct gm_frame {
    uint64_t seen;
    uint32_t link; /* site << 8 | the frame's first record entry */
    uint32_t count;
    uint32_t first_key, key_count; /* its window's place in the pool, and the keys ever put there */
} gm_frame;

typedef struct gm_registers {
    gm_frame top; /* zero at depth 0 */
    uint32_t state, site, counter;
    uint32_t hash, hashed_length;
    uint8_t depth, record_count;
    uint8_t logged_frames, logged_records; /* zero in a position */
} gm_registers;

typedef struct gm_position {
    gm_registers registers;
    gm_frame frames[GM_MAX_DEPTH]; /* frames[d] is the top frame of depth d, for d < depth */
    /* The record, then the pool of keys. Each is length << 32 | hash; a mark has the length GM_UNBOUNDED. */
    uint64_t records[GM_MAX_RECORDS + GM_KEY_POOL];
} gm_position;

/* A token that pushes or records more often than this is refused; shorter tokens spell the same text. */
enum { GM_LOG_FRAMES = 8, GM_LOG_RECORDS = 4 };

typedef struct gm_log {
    gm_frame frames[GM_LOG_FRAMES];
    uint64_t records[GM_LOG_RECORDS];
    uint8_t frame_index[GM_LOG_FRAMES];
    uint16_t record_index[GM_LOG_RECORDS];
} gm_log;

/* The log is apart so that a compiler can keep the rest in machine registers. */
typedef struct gm_cursor {
    gm_registers registers;
    const gm_position *base;
    gm_log *log;
} gm_cursor;

GM_INLINE void gm_position_start(const gm_automaton *automaton, gm_position *position) {
    const gm_registers start = {{0, 0, 0, 0, 0}, automaton->start, 0, 0, 0, 0, 0, 0, 0, 0};
    position->registers = start;
}

GM_INLINE gm_cursor gm_cursor_at(const gm_position *position, gm_log *log) {
    gm_cursor cursor = {position->registers, position, log};
    /* They already are, but now the compiler knows that the log is not read before it is written. */
    cursor.registers.logged_frames = 0;
    cursor.registers.logged_records = 0;
    return cursor;
}

GM_INLINE gm_frame gm_cursor_frame(const gm_cursor *cursor, uint32_t index) {
    for (uint32_t i = cursor->registers.logged_frames; i-- > 0;)
        if (cursor->log->frame_index[i] == index)
            return cursor->log->frames[i];
    return cursor->base->frames[index];
}

GM_INLINE uint64_t gm_cursor_record(const gm_cursor *cursor, uint32_t index) {
    for (uint32_t i = cursor->registers.logged_records; i-- > 0;)
        if (cursor->log->record_index[i] == index)
            return cursor->log->records[i];
    return cursor->base->records[index];
}

/* `position` is the cursor's base, or a copy of it. */
GM_INLINE void gm_cursor_commit(const gm_cursor *cursor, gm_position *position) {
    for (uint32_t i = 0; i < cursor->registers.logged_frames; i++)
        position->frames[cursor->log->frame_index[i]] = cursor->log->frames[i];
    for (uint32_t i = 0; i < cursor->registers.logged_records; i++)
        position->records[cursor->log->record_index[i]] = cursor->log->records[i];
    position->registers = cursor->registers;
    position->registers.logged_frames = 0;
    position->registers.logged_records = 0;
}

/* A frame's window is a ring. The windows of open frames follow each other in the pool, which wraps too. */
GM_INLINE uint32_t gm_window_size(const gm_frame *frame) {
    return frame->key_count < GM_KEY_WINDOW ? frame->key_count : (uint32_t)GM_KEY_WINDOW;
}

GM_INLINE uint32_t gm_window_index(const gm_frame *frame, uint32_t key) {
    return GM_MAX_RECORDS + (frame->first_key + key % GM_KEY_WINDOW) % GM_KEY_POOL;
}

/* Copies only what is in use. */
GM_INLINE void gm_position_copy(gm_position *to, const gm_position *from) {
    to->registers = from->registers;
    for (uint32_t i = 0; i < from->registers.depth; i++)
        to->frames[i] = from->frames[i];
    for (uint32_t i = 0; i < from->registers.record_count; i++)
        to->records[i] = from->records[i];
    const uint32_t keys = from->registers.top.first_key + gm_window_size(&from->registers.top);
    for (uint32_t i = GM_MAX_RECORDS; i < GM_MAX_RECORDS + keys && i < GM_MAX_RECORDS + GM_KEY_POOL; i++)
        to->records[i] = from->records[i];
}

/* How many more levels fit. */
GM_INLINE int32_t gm_cursor_room(const gm_automaton *automaton, const gm_cursor *cursor) {
    const int32_t spilled = (int32_t)cursor->registers.record_count - GM_FREE_RECORDS;
    return (int32_t)automaton->max_depth - cursor->registers.depth - (spilled > 0 ? spilled : 0);
}

GM_INLINE bool gm_cursor_has_record(const gm_cursor *cursor, uint64_t entry) {
    for (uint32_t i = cursor->registers.top.link & 0xFFU; i < cursor->registers.record_count; i++)
        if (gm_cursor_record(cursor, i) == entry)
            return true;
    return false;
}

GM_INLINE uint32_t gm_hash_byte(uint32_t hash, uint32_t byte) {
    const uint32_t mixed = (hash ^ byte) * 0x9E3779B1U;
    return mixed ^ mixed >> 15;
}

/* With the depth, so that an inner object's key that has wrapped into an outer window bars nothing there. */
GM_INLINE uint64_t gm_key_entry(const gm_registers *registers, uint32_t hash, uint32_t length) {
    return (uint64_t)length << 32 | (hash ^ registers->depth * 0x85EBCA6BU);
}

GM_INLINE bool gm_cursor_has_key(const gm_cursor *cursor, uint32_t hash, uint32_t length) {
    const uint64_t entry = gm_key_entry(&cursor->registers, hash, length);
    for (uint32_t i = gm_window_size(&cursor->registers.top); i-- > 0;)
        if (gm_cursor_record(cursor, gm_window_index(&cursor->registers.top, i)) == entry)
            return true;
    return false;
}

GM_INLINE uint64_t gm_mark_entry(uint32_t mark) {
    return (uint64_t)GM_UNBOUNDED << 32 | mark;
}

GM_INLINE bool gm_cursor_has_mark(const gm_cursor *cursor, uint32_t mark) {
    if (mark < GM_FRAME_MARKS)
        return (cursor->registers.top.seen >> mark & 1U) != 0;
    if (mark >= GM_CLUSTER_MARK)
        return (mark >> (cursor->registers.top.seen >> (mark >> 16) % GM_FRAME_MARKS & 15U) & 1U) == 0;
    if (mark & GM_DEBT_MARK)
        return ((~cursor->registers.top.seen >> (mark >> 8) % GM_FRAME_MARKS |
                 cursor->registers.top.seen >> mark % GM_FRAME_MARKS) &
                1U) != 0;
    return gm_cursor_has_record(cursor, gm_mark_entry(mark));
}

#endif
