/* Chooses the variant of the vector primitives that this processor can run. */
#include "vector/vector.h"

const gm_vector_variant *gm_vector_at(gm_vector_level level) {
#ifdef __x86_64__
    /* Every processor with AVX2 also has F16C, for which older compilers have no test. */
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (level == GM_VECTOR_AVX2 && avx2)
        return &gm_vector_avx2;
    if (level == GM_VECTOR_AVX512 && avx2 && __builtin_cpu_supports("avx512bw"))
        return &gm_vector_avx512;
#endif
    return level == GM_VECTOR_PORTABLE ? &gm_vector_portable : NULL;
}

const gm_vector_variant *gm_vector_best(void) {
    for (gm_vector_level level = GM_VECTOR_LEVELS - 1; level > GM_VECTOR_PORTABLE; level--)
        if (gm_vector_at(level))
            return gm_vector_at(level);
    return &gm_vector_portable;
}
