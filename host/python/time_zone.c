/* Debian builds ICU's static archive for programs, so in a shared library its time zone code can't reach
 * these variables of the C library. Gramask never runs that code; hidden stand-ins let it link. */
#define HIDDEN __attribute__((visibility("hidden")))

/* NOLINTBEGIN(readability-identifier-naming) */
HIDDEN long __timezone;
HIDDEN char *__tzname[2], *tzname[2];
/* NOLINTEND(readability-identifier-naming) */
