/* JSON as Python's json.dumps(value, ensure_ascii=False) spells it, which is how MaskBench is measured. */
#ifndef GM_BENCH_SPELL_H
#define GM_BENCH_SPELL_H

#include "json/json.h"

/* The text holds no NUL before its end. */
const char *gm_spell_as_python(gm_context *context, const gm_json *value);

#endif
