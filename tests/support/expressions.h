/* Expressions of the IR written as JSON, with ' for ", so that a test can state any of them:
 *
 *     'text'                        a literal              ['seq', ...], ['or', ...]
 *     {...}                         a JSON Schema          ['compact', schema]: one with options of its own
 *     ['repeat', min, max, part]    max -1 for no bound    ['regex', pattern], ['space']
 *     ['self']                      the whole expression   ['tokens', id, ...], ['not', id, ...]
 *     ['text', excluded, ...]                              ['dispatch', 'r?e?', [excluded], trigger, tag,
 * ...]
 *
 * A dispatch's flags are r for `required` and e for `repeats`. */
#ifndef GM_TEST_EXPRESSIONS_H
#define GM_TEST_EXPRESSIONS_H

#include "support/walks.h"

text_compiler compile_expression;

#endif
