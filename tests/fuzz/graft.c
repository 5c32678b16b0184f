/* A crossover for libFuzzer that keeps JSON well-formed, as changes to bytes seldom do: an object of one
 * input takes a member of an object of the other. */
#include "sequence/noise.h"

#include <cjson/cJSON.h>
#include <string.h>

typedef struct choice {
    uint64_t seed;
    unsigned seen;
    cJSON *chosen;
} choice;

/* Evenly, among the objects or among their members. */
static void choose(cJSON *value, bool member, choice *pick) {
    if (!value)
        return;
    if ((member ? value->string != NULL : cJSON_IsObject(value)) && gm_mix(++pick->seed) % ++pick->seen == 0)
        pick->chosen = value;
    for (cJSON *child = value->child; child; child = child->next)
        choose(child, member, pick);
}

/* NOLINTNEXTLINE(readability-identifier-naming) */
size_t LLVMFuzzerCustomCrossOver(const char *first, size_t first_length, const char *second,
                                 size_t second_length, char *out, size_t capacity, unsigned seed);

size_t LLVMFuzzerCustomCrossOver(const char *first, size_t first_length, const char *second,
                                 size_t second_length, char *out, size_t capacity, unsigned seed) {
    cJSON *host = cJSON_ParseWithLength(first, first_length);
    cJSON *donor = cJSON_ParseWithLength(second, second_length);
    choice place = {.seed = gm_mix(seed)};
    choice member = {.seed = gm_mix(place.seed)};
    choose(host, false, &place);
    choose(donor, true, &member);
    size_t length = 0;
    if (place.chosen && member.chosen) {
        cJSON_DeleteItemFromObjectCaseSensitive(place.chosen, member.chosen->string);
        cJSON_AddItemToObject(place.chosen, member.chosen->string, cJSON_Duplicate(member.chosen, true));
        length = cJSON_PrintPreallocated(host, out, (int)capacity, false) ? strlen(out) : 0;
    }
    cJSON_Delete(host);
    cJSON_Delete(donor);
    return length;
}
