/* Divergence, calls, and what threads do together. Thread t starts with 100 + t in its word. */
#include "tests/cuda/stand_in_tests/harness.h"

enum { THREADS = 64 };

static void run_threads(const char *definitions, const char *body, uint32_t *words) {
    body =
        arena_printf(arena, "ld.global.u32 %%r0, [%%mine]; %s st.global.u32 [%%mine], %%r0;", body);
    const char *text = arena_printf(arena, "%s\n%s", definitions, kernel_text("k", body));
    for (uint32_t t = 0; t < THREADS; t++) words[t] = 100 + t;
    OK(run_block(find_kernel(load_module(module_text(80, text)), "k"), THREADS, words,
                 THREADS * sizeof *words));
}

/* `value` is what thread `t` leaves in %r0. */
#define EXPECT_WITH(definitions, body, value)                                     \
    do {                                                                          \
        uint32_t words[THREADS];                                                  \
        run_threads(definitions, body, words);                                    \
        for (uint32_t t = 0; t < THREADS; t++) assert_int_equal(words[t], value); \
    } while (0)
#define EXPECT(body, value) EXPECT_WITH("", body, value)

TEST(lanes_leave_a_loop_one_by_one_and_meet_again) {
    EXPECT("mov.u32 %r1, 0; again: add.u32 %r0, %r0, %r1; setp.lt.u32 %p0, %r1, %t;"
           "add.u32 %r1, %r1, 1; @%p0 bra again; shfl.sync.bfly.b32 %r0, %r0, 1, 31, -1;",
           100 + (t ^ 1) + (t ^ 1) * ((t ^ 1) + 1) / 2);
}

TEST(lanes_wait_for_a_branch_that_lies_further_on) {
    EXPECT("and.b32 %r1, %t, 1; setp.ne.u32 %p0, %r1, 0; @%p0 bra odd;"
           "join: shfl.sync.bfly.b32 %r0, %r0, 1, 31, -1; bar.sync 0; bra end;"
           "odd: mov.u32 %r0, 7; bra join; end:",
           t % 2 ? 99 + t : 7);
}

TEST(lanes_branch_by_an_index) {
    EXPECT("rem.u32 %r1, %t, 4; setp.eq.u32 %p0, %r1, 3; cases: .branchtargets one, end, two;"
           "@!%p0 brx.idx %r1, cases; mov.u32 %r0, 3; bra end;"
           "one: mov.u32 %r0, 0; bra end; two: mov.u32 %r0, 2; end:",
           t % 4 == 1 ? 100 + t : t % 4);
}

TEST(shuffles_stay_in_their_segments) {
    EXPECT("shfl.sync.down.b32 %r0, %r0, 3, 0x181f, -1;", 100 + t + (t % 8 < 5 ? 3 : 0));
    EXPECT("shfl.sync.up.b32 %r0|%p0, %r0, 3, 0x1000, -1; @!%p0 mov.u32 %r0, 0;",
           t % 16 < 3 ? 0 : 97 + t);
    EXPECT("shfl.sync.idx.b32 %r0, %r0, 6, 0x1c1f, -1;", 102 + t / 4 * 4);
}

TEST(threads_vote) {
    EXPECT("setp.lt.u32 %p0, %t, 35; vote.sync.ballot.b32 %r0, %p0, -1;", t < 32 ? UINT32_MAX : 7);
    EXPECT("setp.lt.u32 %p0, %t, 35; vote.sync.all.pred %p1, %p0, -1; selp.u32 %r0, 1, 0, %p1;",
           t < 32);
    EXPECT("setp.lt.u32 %p0, %t, 35; bar.red.popc.u32 %r0, 0, %p0;", 35);
    EXPECT("redux.sync.max.u32 %r0, %r0, -1;", t < 32 ? 131 : 163);
    EXPECT("setp.lt.u32 %p0, %t, 3; @%p0 activemask.b32 %r0;", t < 3 ? 7 : 100 + t);
}

TEST(a_copy_fills_the_rest_with_zeros) {
    EXPECT("st.shared.u32 [%own], -1; setp.ge.u32 %p0, %t, 40;"
           "cp.async.ca.shared.global [%own], [%mine], 4, %p0; cp.async.wait_all;"
           "ld.shared.u32 %r0, [%own];",
           t < 40 ? 100 + t : 0);
    EXPECT("mad.lo.u32 %r1, %t, 16, %s; cp.async.cg.shared.global [%r1], [%data+240], 16, 8;"
           "cp.async.wait_all; bar.sync 0; ld.shared.u32 %r0, [%own];",
           t % 4 < 2 ? 160 + t % 4 : 0);
}

TEST(functions_have_locals_and_read_tables) {
    EXPECT_WITH(".const .align 4 .b8 table[8] = {5, 0, 0, 0, 0, 1};\n"
                ".func (.param .b32 y) pick(.param .b32 x) {\n"
                ".reg .pred %p; .reg .b32 %r<2>; .reg .b64 %d; .local .u32 kept;\n"
                "ld.param.b32 %r0, [x]; st.local.u32 [kept], %r0; st.param.b32 [y], 0;\n"
                "setp.gt.u32 %p, %r0, 1; @%p ret;\n"
                "mov.u64 %d, table; mad.wide.u32 %d, %r0, 4, %d; ld.const.u32 %r1, [%d];\n"
                "cvta.local.u64 %d, kept; ld.u32 %r0, [%d]; add.u32 %r1, %r1, %r0;\n"
                "st.param.b32 [y], %r1; ret; }",
                "rem.u32 %r1, %t, 3; { .param .b32 a; .param .b32 b; st.param.b32 [a], %r1;"
                "call.uni (b), pick, (a); ld.param.b32 %r0, [b]; }",
                t % 3 == 0   ? 5
                : t % 3 == 1 ? 257
                             : 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_DEVICE(lanes_leave_a_loop_one_by_one_and_meet_again),
        ON_DEVICE(lanes_wait_for_a_branch_that_lies_further_on),
        ON_DEVICE(lanes_branch_by_an_index),
        ON_DEVICE(shuffles_stay_in_their_segments),
        ON_DEVICE(threads_vote),
        ON_DEVICE(a_copy_fills_the_rest_with_zeros),
        ON_DEVICE(functions_have_locals_and_read_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
