/* The fuzz targets. Each gives its bytes to one reader and walks whatever loads; a fault fails a cmocka
 * assertion. libFuzzer drives them through entry.c, and replay.c runs them on the kept inputs. */
#ifndef GM_FUZZ_TARGETS_H
#define GM_FUZZ_TARGETS_H

#include <stddef.h>

typedef void fuzz_target(const char *bytes, size_t length);

fuzz_target fuzz_schema, fuzz_request, fuzz_regex, fuzz_gbnf, fuzz_lark, fuzz_tag, fuzz_vocab, fuzz_table;

#endif
