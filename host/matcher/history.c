/* An entry is its log, if it has one, and then its head, so that the stack can be read from the top. */
#include "matcher/history.h"

#include <stdlib.h>
#include <string.h>

typedef struct entry_head {
    gm_registers registers;
    gm_progress progress;
    bool begins_step;
} entry_head;

enum { FIRST_CAPACITY = 4096 };

static size_t log_bytes(const gm_registers *registers) {
    return (registers->logged_frames | registers->logged_records) != 0 ? sizeof(gm_log) : 0;
}

static bool make_room(gm_undo_stack *stack) {
    if (stack->capacity - stack->used >= sizeof(gm_log) + sizeof(entry_head))
        return true;
    const size_t capacity = 2 * stack->capacity + FIRST_CAPACITY;
    char *grown = realloc(stack->bytes, capacity);
    if (!grown)
        return false;
    stack->bytes = grown;
    stack->capacity = capacity;
    return true;
}

void gm_history_push(gm_undo_stack *stack, const gm_undo *undo, bool begins_step) {
    if (!make_room(stack)) {
        stack->used = stack->step_count = 0;
        return;
    }
    if (log_bytes(&undo->registers) != 0)
        memcpy(stack->bytes + stack->used, &undo->log, sizeof undo->log);
    stack->used += log_bytes(&undo->registers);
    const entry_head head = {undo->registers, undo->progress, begins_step};
    memcpy(stack->bytes + stack->used, &head, sizeof head);
    stack->used += sizeof head;
    stack->step_count += begins_step;
}

void gm_history_undo_step(gm_undo_stack *stack, gm_sequence *sequence) {
    entry_head head;
    do {
        stack->used -= sizeof head;
        memcpy(&head, stack->bytes + stack->used, sizeof head);
        gm_undo undo = {.progress = head.progress, .registers = head.registers};
        stack->used -= log_bytes(&head.registers);
        memcpy(&undo.log, stack->bytes + stack->used, log_bytes(&head.registers));
        gm_sequence_undo(sequence, &undo);
    } while (!head.begins_step);
    stack->step_count--;
}

bool gm_history_copy(gm_undo_stack *to, const gm_undo_stack *from) {
    *to = (gm_undo_stack){0};
    if (from->used == 0)
        return true;
    char *bytes = malloc(from->used);
    if (bytes)
        *to =
            (gm_undo_stack){memcpy(bytes, from->bytes, from->used), from->used, from->used, from->step_count};
    return bytes != NULL;
}
