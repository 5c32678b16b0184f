/* The interpreter's own checks must fire. A fault ends the process, so each case has one of its own. */
#include "support/test.h"

#include "machine.h"
#include "mock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BUFFER_BYTES = 4096 };

/* Runs kernels on a warp, and gives each the same zeroed buffer. The list ends with NULL. */
static _Noreturn void run_kernels(const char *listing, const char *const *names) {
    void *buffer = NULL;
    if (cudaMallocHost(&buffer, BUFFER_BYTES) != cudaSuccess)
        _exit(1);
    memset(buffer, 0, BUFFER_BYTES);
    sass_read_listing(listing);
    for (; *names; names++)
        sass_run_grid(sass_find_kernel(*names), (dim3){1, 1, 1}, SASS_LANES, &buffer);
    _exit(0);
}

/* `fault` is a part of the message, or NULL where there must be none. */
static void expect(const char *listing, const char *const *names, const char *fault) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    (void)fflush(NULL);
    const pid_t child = fork();
    if (child == 0 && dup2(ends[1], STDERR_FILENO) >= 0)
        run_kernels(listing, names);
    int status = 0;
    char message[4096] = {0};
    close(ends[1]);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(read(ends[0], message, sizeof message - 1) >= 0);
    close(ends[0]);
    assert_contains(message, fault ? fault : "");
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), fault ? 3 : 0);
}

/* The kernel has 16 bytes of shared memory from 0x400, of which the first is written, and no stack. R2 and R3
   point to the buffer. A line of `code` is an instruction or a label. */
static void expect_of_code(const char *code, const char *fault) {
    char *text = NULL;
    size_t length = 0;
    FILE *file = open_memstream(&text, &length);
    (void)fputs(".target sm_90\n"
                ".section\t.nv.info.k\n// EIATTR_PARAM_CBANK\n.word 0, 0, 0x80210\n"
                ".section\t.nv.constant0.k\n.zero 536\n"
                ".section\t.nv.shared.k\n.zero 1040\n"
                ".section\t.text.k\n/**/ LDC.64 R2, c[0x0][0x210]\n/**/ STS.U8 [0x400], RZ\n",
                file);
    for (const char *line = code; *line; line += strcspn(line, "\n") + 1)
        (void)fprintf(file, "%s%.*s\n", *line == '.' ? "" : "/**/ ", (int)strcspn(line, "\n"), line);
    (void)fputs(".end:\n/**/ EXIT\n", file);
    assert_int_equal(fclose(file), 0);
    expect(scratch_file("k.sass", text, length), (const char *[]){"k", NULL}, fault);
    free(text);
}

static void unknown_forms_are_refused(void **state) {
    (void)state;
    expect_of_code("IADD3 R4, R2, 0x1, RZ\n", NULL);
    expect_of_code("IDP.4A R4, R2, R2, RZ\n", "unknown form, in sm_90's k at 0x20: IDP.4A");
    expect_of_code("IADD3.SAT R4, R2, 0x1, RZ\n", "unknown form");
    expect_of_code("IADD3 R4, R2.H1, 0x1, RZ\n", "unknown form");
    expect_of_code("MOV R4, c[0x0][0x100]\n", "unknown form");
}

static void addresses_are_checked(void **state) {
    (void)state;
    expect_of_code("STG.E.128 [R2.64+0xff0], RZ\nLDS R4, [0x40c]\n", NULL);
    expect_of_code("STG.E [R2.64+0x1000], RZ\n", "is out of bounds");
    expect_of_code("LDG.E R4, [R2.64+-0x4]\n", "is out of bounds");
    expect_of_code("STG.E.128 [R2.64+0x8], RZ\n", "is misaligned");
    expect_of_code("LDS R4, [0x410]\n", "the shared address 0x410 is out of bounds");
    expect_of_code("LDS R4, [0x3fc]\n", "the shared address 0x3fc is out of bounds");
    expect_of_code("STS.64 [0x404], RZ\n", "the shared address 0x404 is misaligned");
    expect_of_code("STL [0x4], RZ\n", "the local address 0x4 is out of bounds");
}

#define BRANCH_ON_R4 "ISETP.EQ.AND P0, PT, R4, RZ, PT\n@P0 BRA `(.end)\n"

static void unwritten_memory_may_be_copied_but_not_used(void **state) {
    (void)state;
    static const char fault[] = "unwritten shared memory";
    expect_of_code("LDS R4, [0x400]\nSTG.E [R2.64], R4\nLOP3.LUT R4, R4, 0xff, RZ, 0xc0, !PT\n" BRANCH_ON_R4,
                   NULL);
    expect_of_code("LDS R4, [0x400]\n" BRANCH_ON_R4, fault);
    expect_of_code("LDS R4, [0x404]\nSTS [0x400], R4\nLDS.U8 R4, [0x400]\n" BRANCH_ON_R4, fault);
    expect_of_code("LDS.U8 R4, [0x401]\nIMAD.WIDE.U32 R2, R4, 0x4, R2\nLDG.E R4, [R2.64]\n", fault);
    expect_of_code("ATOMS.OR RZ, [0x404], R2\n", fault);
}

static void a_deadlock_is_found(void **state) {
    (void)state;
    expect_of_code(
        "S2R R4, SR_TID.X\nBSSY B0, `(.end)\nISETP.EQ.AND P0, PT, R4, RZ, PT\n@P0 BAR.SYNC 0x0\nBSYNC B0\n",
        "it waits for lanes that never come");
}

static void the_miscompile_of_1_0_0_is_found(void **state) {
    (void)state;
    static const char listing[] = GM_SOURCE_DIR "/tests/data/miscompiled.sass";
    expect(listing, (const char *[]){"make_chain", "plan_chain", NULL},
           "unwritten shared memory\n  in sm_90's plan_chain");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unknown_forms_are_refused), cmocka_unit_test(addresses_are_checked),
        cmocka_unit_test(unwritten_memory_may_be_copied_but_not_used), cmocka_unit_test(a_deadlock_is_found),
        cmocka_unit_test(the_miscompile_of_1_0_0_is_found)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
