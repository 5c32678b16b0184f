/* A workload from a file of cases, as bench/peers/costly.jsonl is. */
#ifndef GM_COUNTS_CASES_H
#define GM_COUNTS_CASES_H

#include "timed/workload.h"

/* Each line is {"id", "kind": "schema", "regex" or "gbnf", "source", "accept": [texts]}, and each text
 * becomes a replay. The IDs go into the corpus of `settings`, which must be empty. */
gm_workload gm_workload_of_cases(gm_settings *settings, const char *path);

#endif
