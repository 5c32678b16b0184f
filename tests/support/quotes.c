#include "support/quotes.h"

#include <stdlib.h>
#include <string.h>

enum { KEPT = 4 };

const char *with_quotes(const char *literal) {
    static char *copies[KEPT];
    static unsigned calls;
    char **copy = &copies[calls++ % KEPT];
    free(*copy);
    *copy = strdup(literal);
    for (char *at = *copy; at && (at = strchr(at, '\''));)
        *at = '"';
    return *copy;
}
