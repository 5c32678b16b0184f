/* What the library says about itself: its version and the names of its statuses. */
#include <gramask/gramask.h>

const char *gm_version(void) {
    return GM_VERSION;
}

const char *gm_status_string(gm_status status) {
    switch (status) {
    case GM_OK:
        return "success";
    case GM_ERROR_ARGUMENT:
        return "invalid argument";
    case GM_ERROR_MEMORY:
        return "out of memory";
    case GM_ERROR_IO:
        return "a file could not be read or written";
    case GM_ERROR_SYNTAX:
        return "syntax error";
    case GM_ERROR_SCHEMA:
        return "invalid schema or request";
    case GM_ERROR_UNSUPPORTED:
        return "not supported";
    case GM_ERROR_UNSATISFIABLE:
        return "no document matches";
    case GM_ERROR_LIMIT:
        return "past a limit";
    case GM_ERROR_CANCELLED:
        return "cancelled";
    case GM_ERROR_REFUSED:
        return "refused by the grammar";
    case GM_ERROR_VOCABULARY:
        return "unsuitable vocabulary";
    case GM_ERROR_NO_DEVICE:
        return "no usable GPU";
    case GM_ERROR_CUDA:
        return "CUDA error";
    case GM_ERROR_STRICT:
        return "breaks the strict rules";
    }
    return "unknown status";
}
