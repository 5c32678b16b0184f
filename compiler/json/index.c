/* Small objects are scanned; a large one is hashed when first searched. */
#include "json/index.h"

#include <string.h>

enum { MOST_SCANNED = 24 };

static const gm_interner *keys_of(gm_context *context, gm_json_index *index, const gm_json *object) {
    bool added = false;
    const uintptr_t address = (uintptr_t)object;
    const uint32_t number = gm_intern(context, &index->objects, &address, sizeof address, &added);
    if (added) {
        gm_interner keys = {0};
        for (uint32_t i = 0; i < object->count; i++)
            gm_intern(context, &keys, object->items[i].key.bytes, object->items[i].key.length, NULL);
        GM_PUSH(context, index->keys, keys);
    }
    return &index->keys.items[number];
}

const gm_json *gm_json_find(gm_context *context, gm_json_index *index, const gm_json *object, gm_text key) {
    if (!object || object->type != GM_JSON_OBJECT)
        return NULL;
    gm_spend(context, 4 + key.length / 16);
    if (object->count > MOST_SCANNED) {
        const uint32_t member = gm_intern_find(keys_of(context, index, object), key.bytes, key.length);
        return member == GM_ABSENT ? NULL : &object->items[member];
    }
    for (uint32_t i = 0; i < object->count; i++)
        if (gm_text_equal(object->items[i].key, key))
            return &object->items[i];
    return NULL;
}
