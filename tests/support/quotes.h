/* Lets a test write JSON in a literal without backslashes. */
#ifndef GM_TEST_QUOTES_H
#define GM_TEST_QUOTES_H

/* A copy with a double quote for each apostrophe. It lasts for the next three calls. */
const char *with_quotes(const char *literal);

#endif
