/* Where a kernel's instructions and modelled cycles go. */
#ifndef GM_BENCH_PROFILE_H
#define GM_BENCH_PROFILE_H

#include <program.h>

/* Until this is called, the others do nothing. Only blocks that take at least so long are counted. */
void gm_profile_enable(uint32_t least_microseconds);

void gm_profile_begin_block(const sass_kernel *kernel);
void gm_profile_step(uint32_t instruction, uint64_t cycles);
void gm_profile_end_block(uint64_t microseconds);

/* Prints each kernel's costliest lines of source, with all that was inlined at them. */
void gm_profile_print_lines(void);
/* Prints its costliest runs of instructions. */
void gm_profile_print_ranges(void);

#endif
