/* libFuzzer's way in to the target that FUZZ_TARGET names. */
#include "fuzz/targets.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length); /* NOLINT(readability-identifier-naming) */

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    FUZZ_TARGET((const char *)bytes, length);
    return 0;
}
