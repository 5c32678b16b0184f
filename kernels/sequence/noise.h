/* Sampling by the Gumbel-max rule: the winner is the first token with the greatest score, where
 * score = logit / temperature - log(wait), and the waits are independent standard exponentials.
 *
 * Waits are drawn in groups of 32 tokens. The least of a group is one exponential over 32, at a uniform
 * place, and each of the others exceeds it by an exponential of its own. So a single hash bounds the noise
 * of a whole group, and nearly every group is passed over without a logarithm.
 *
 * Every rounding below is a lone operation or an explicit fmaf, so all processors agree bit for bit. */
#ifndef GM_NOISE_H
#define GM_NOISE_H

#include "../core/portable.h"

#include <math.h>
#include <string.h>

/* The random numbers of one step of one request. */
typedef struct gm_noise {
    uint32_t key[2];
    float inverse_temperature;
} gm_noise;

GM_INLINE uint32_t gm_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

GM_INLINE float gm_bits_float(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* SplitMix64's output function. */
GM_INLINE uint64_t gm_mix(uint64_t value) {
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9ULL;
    value = (value ^ value >> 27) * 0x94D049BB133111EBULL;
    return value ^ value >> 31;
}

GM_INLINE gm_noise gm_noise_at(uint64_t seed, uint32_t step, float inverse_temperature) {
    const uint64_t key = gm_mix(gm_mix(seed) + (step + 1ULL) * 0x9E3779B97F4A7C15ULL);
    const gm_noise noise = {{(uint32_t)key, (uint32_t)(key >> 32)}, inverse_temperature};
    return noise;
}

/* Counters below GM_COUNTER_PLACE are tokens. */
#define GM_COUNTER_PLACE 0x80000000U
#define GM_COUNTER_GROUP 0xC0000000U

GM_INLINE uint32_t gm_noise_bits(const gm_noise *noise, uint32_t counter) {
    uint32_t bits = (counter ^ noise->key[0]) * 0x9E3779B1U;
    bits = ((bits ^ bits >> 16) + noise->key[1]) * 0x85EBCA6BU;
    bits = (bits ^ bits >> 13) * 0xC2B2AE35U;
    return bits ^ bits >> 16;
}

/* log(1 + x) / x for x in [-0.293, 0.415]: a least-squares fit, good to 6e-8. */
GM_INLINE float gm_log_ratio(float x) {
    float sum = fmaf(0.090059634F, x, -0.142596723F);
    sum = fmaf(sum, x, 0.148066764F);
    sum = fmaf(sum, x, -0.165748475F);
    sum = fmaf(sum, x, 0.19973074F);
    sum = fmaf(sum, x, -0.25001615F);
    sum = fmaf(sum, x, 0.333336604F);
    sum = fmaf(sum, x, -0.499999948F);
    return fmaf(sum, x, 1.0F);
}

/* For a positive, normal value. */
GM_INLINE float gm_log_of(float value) {
    const uint32_t root_half = 0x3F3504F3U;
    const uint32_t shifted = gm_float_bits(value) + (0x3F800000U - root_half);
    const float x = gm_bits_float((shifted & 0x7FFFFFU) + root_half) - 1.0F;
    return fmaf(x, gm_log_ratio(x), (float)((int32_t)(shifted >> 23) - 127) * 0.693147181F);
}

/* -log(1 - u) for u = (bits | 1) / 2^32. Short waits decide the winner, so they keep full precision. */
GM_INLINE float gm_exponential(uint32_t bits) {
    if (bits >= 0x40000000U)
        return -gm_log_of((float)(~bits | 1U) * 0x1p-32F);
    const float uniform = (float)(bits | 1U) * 0x1p-32F;
    return fmaf(uniform, gm_log_ratio(-uniform), 0.0F);
}

/* At least -log(wait), for a wait of at least gm_exponential(bits) / 32. That is at least its u over 32, and
   a float's bits over 2^23 fall short of its base 2 logarithm plus 127; the constant is 164 log 2, and a
   margin. */
GM_INLINE float gm_wait_bound(uint32_t bits) {
    return fmaf((float)(int32_t)gm_float_bits((float)(bits | 1U)), -0.693147181F * 0x1p-23F, 113.68F);
}

/* No token of the group (token / 32) has more noise than this. */
GM_INLINE float gm_noise_bound(const gm_noise *noise, uint32_t group) {
    return gm_wait_bound(gm_noise_bits(noise, GM_COUNTER_GROUP | group));
}

GM_INLINE bool gm_waits_least(const gm_noise *noise, uint32_t token) {
    return gm_noise_bits(noise, GM_COUNTER_PLACE | token / 32) >> 27 == token % 32;
}

/* At least the token's score, with no logarithm. Any but the least of its group waits its own excess or more.
 */
GM_INLINE float gm_token_bound(const gm_noise *noise, uint32_t token, float logit) {
    const bool is_least = gm_waits_least(noise, token);
    const float bound = gm_wait_bound(gm_noise_bits(noise, is_least ? GM_COUNTER_GROUP | token / 32 : token));
    return fmaf(logit, noise->inverse_temperature, is_least ? bound : bound - 3.4657F /* log 32 */);
}

/* At least the score of any token of the group whose logit is at most `logit`. */
GM_INLINE float gm_score_bound(const gm_noise *noise, uint32_t group, float logit) {
    return fmaf(logit, noise->inverse_temperature, gm_noise_bound(noise, group));
}

GM_INLINE float gm_score(const gm_noise *noise, uint32_t token, float logit) {
    const uint32_t group = token / 32;
    const float excess = gm_waits_least(noise, token) ? 0.0F : gm_exponential(gm_noise_bits(noise, token));
    const float wait = fmaf(gm_exponential(gm_noise_bits(noise, GM_COUNTER_GROUP | group)), 0x1p-5F, excess);
    return fmaf(logit, noise->inverse_temperature, -gm_log_of(wait));
}

#endif
