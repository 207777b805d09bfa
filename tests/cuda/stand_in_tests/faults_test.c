/* Each kind of fault is found, and its nearest correct twin is not taken for one. */
#include "tests/cuda/stand_in_tests/harness.h"

enum { THREADS = 64 };

#define WRITE_OWN "st.shared.u32 [%own], %t;"
#define READ_OWN "ld.shared.u32 %r0, [%own];"
#define OTHER(bit) "xor.b32 %r1, %t, " #bit "; mad.lo.u32 %r1, %r1, 4, %s;"
#define READ_OTHER(bit) OTHER(bit) "ld.shared.u32 %r0, [%r1];"
#define BELOW(count) "setp.lt.u32 %p0, %t, " #count ";"
#define BARRIER "bar.sync 0;"
#define WARP_BARRIER "bar.warp.sync -1;"
#define COPY_OWN "cp.async.ca.shared.global [%own], [%mine], 4; cp.async.commit_group;"
#define SHUFFLE(lanes) "shfl.sync.bfly.b32 %r2, %t, 1, 31, " #lanes ";"
#define LOAD_MATRIX                                                                         \
    "and.b32 %r1, %t, 39; shl.b32 %r2, %r1, 4; shr.u32 %r1, %r1, 5; and.b32 %r2, %r2, 127;" \
    "mad.lo.u32 %r2, %r1, 128, %r2; add.u32 %r2, %r2, %s;"                                  \
    "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%r2];"

static const struct {
    const char *body, *fault;
} cases[] = {
    {"ld.global.u32 %r0, [%mine];"},
    {"ld.global.u32 %r0, [%mine+4];",
     "kernel k, line 7, block 0, thread 63: a read of 4 bytes is out of bounds: offset 256 in an "
     "allocation of 256 bytes"},
    {"st.u32 [%mine+-4], %t;", "thread 0: a write of 4 bytes is out of bounds: offset -4"},
    {BELOW(63) "@%p0 ld.global.u32 %r0, [%mine+4];"},
    {"ld.global.v2.u32 {%r0, %r1}, [%mine];", "thread 1: a read of 8 bytes is misaligned"},
    {"mov.u64 %d0, 0; ld.global.u32 %r0, [%d0];", "no allocation is near"},
    {"cvta.shared.u64 %d0, tile; st.global.u32 [%d0], %t;", "no allocation is near"},
    {"st.shared.u32 [%own+772], %t;", "thread 63: a write of 4 bytes is out of bounds"},
    {"st.shared.u32 [%own+2], %t;", "misaligned: offset 2 in shared memory"},
    {".local .u32 l[2]; mov.u64 %d0, l; st.local.u32 [%d0+8], %t;", "in local memory of 8"},
    {"trap;", "executes a trap"},

    {READ_OWN, "thread 0: a read of shared memory at offset 0 finds it unwritten"},
    {"st.shared.u16 [%own], 1;" BARRIER READ_OWN, "finds it unwritten"},
    {"atom.shared.add.u32 %r0, [%s], 1;", "finds it unwritten"},
    {WRITE_OWN READ_OWN WRITE_OWN},
    {WRITE_OWN BARRIER READ_OTHER(32)},
    {WRITE_OWN BARRIER WRITE_OWN WARP_BARRIER READ_OTHER(32), "races with a read by thread 0"},
    {WRITE_OWN BELOW(32) OTHER(32) "@!%p0 ld.shared.u32 %r0, [%r1];",
     "thread 32: a read of shared memory at offset 0 races with a write by thread 0"},
    {WRITE_OWN READ_OTHER(1), "races with a write by thread 1"},
    {WRITE_OWN SHUFFLE(-1) READ_OTHER(1), "races with a write by thread 1"},
    {WRITE_OWN WARP_BARRIER READ_OTHER(1)},
    {WRITE_OWN "and.b32 %r3, %t, 16; shl.b32 %r3, 0xffff, %r3; bar.warp.sync %r3;" READ_OTHER(8)},
    {WRITE_OWN "and.b32 %r3, %t, 16; shl.b32 %r3, 0xffff, %r3; bar.warp.sync %r3;" READ_OTHER(16),
     "races with a write by thread 16"},
    {WRITE_OWN BARRIER READ_OTHER(1) WRITE_OWN, "races with a read by thread 1"},
    {WRITE_OWN BARRIER READ_OTHER(1) WARP_BARRIER WRITE_OWN},
    {WRITE_OWN BARRIER READ_OTHER(32) BARRIER WRITE_OWN},
    {WRITE_OWN BARRIER "ld.shared.u32 %r0, [%s+252];" WARP_BARRIER WRITE_OWN, "races with read"},
    {WRITE_OWN BARRIER READ_OTHER(
         1) "mov.u32 %r2, 0; again: ld.shared.u32 %r0, [%own];"
            "add.u32 %r2, %r2, 1; setp.lt.u32 %p0, %r2, 10000; @%p0 bra again;" WRITE_OWN,
     "races with a read by thread 1"},
    {"st.shared.u32 [%s], %t;", "thread 1: a write of shared memory at offset 0 races"},
    {"mad.lo.u32 %r1, %t, 2, %s; st.shared.u16 [%r1], 1;"},
    {"cvta.shared.u64 %d0, tile; st.u32 [%d0], %t;", "races with a write"},
    {WRITE_OWN BARRIER "atom.shared.add.u32 %r0, [%s], 1;"},
    {WRITE_OWN BARRIER "atom.shared.add.u32 %r0, [%s], 1;" READ_OWN, "races with a write"},
    {WRITE_OWN LOAD_MATRIX, "races with a write"},
    {WRITE_OWN WARP_BARRIER LOAD_MATRIX},
    {WRITE_OWN WARP_BARRIER LOAD_MATRIX WRITE_OWN, "races with a read"},

    {COPY_OWN READ_OWN, "comes before the wait for a cp.async"},
    {COPY_OWN BARRIER WRITE_OWN, "comes before the wait"},
    {COPY_OWN "cp.async.wait_group 1;" READ_OWN, "comes before the wait"},
    {COPY_OWN "cp.async.commit_group; cp.async.wait_group 1;" READ_OWN},
    {"cp.async.ca.shared.global [%own], [%mine], 4; cp.async.wait_group 0;" READ_OWN,
     "comes before the wait"},
    {COPY_OWN BARRIER "cp.async.wait_all;" READ_OTHER(1), "races with a write by thread 1"},
    {COPY_OWN "cp.async.wait_all;" BARRIER READ_OTHER(32)},
    {WRITE_OWN BARRIER READ_OTHER(1) COPY_OWN, "races with a read"},
    {"cp.async.ca.shared.global [%own], [%mine+4], 4;", "thread 63: a read of 4 bytes is out of"},
    {"cp.async.ca.shared.global [%own], [%mine+4], 4, 0;"},
    {"mov.u32 %r0, 8; cp.async.ca.shared.global [%own], [%mine], 4, %r0;", "has a source of 8"},

    {BELOW(32) "@%p0 " BARRIER, "thread 32 has exited before this barrier"},
    {BELOW(8) "@%p0 ret;" BARRIER, "thread 8: thread 0 has exited before this barrier"},
    {BELOW(32) "@%p0 " BARRIER "@!%p0 " BARRIER, "thread 32 does not reach this barrier"},
    {BELOW(8) "@%p0 " BARRIER "@!%p0 " BARRIER, "does not reach this barrier"},
    {BELOW(8) "@%p0 " SHUFFLE(-1), "thread 8 has exited before this collective"},
    {BELOW(8) "@%p0 " SHUFFLE(0xff)},
    {BELOW(7) "@%p0 " SHUFFLE(0x7f), "thread 6: a shuffle reads lane 7"},
    {SHUFFLE(0xff), "thread 8: the member mask 0xff leaves this lane out"},
    {WRITE_OWN BARRIER BELOW(8) "@%p0 ret;" LOAD_MATRIX, "has exited before this collective"},
};

TEST(kernels_fault_as_expected) {
    for (int i = 0; i < COUNT_OF(cases); i++) {
        print_message("%s\n", cases[i].body);
        assert_false(open_device(NULL));
        uint32_t data[THREADS] = {0};
        CUresult result = run_block(load_kernel(cases[i].body), THREADS, data, sizeof data);
        assert_says(result, cases[i].fault ? cases[i].fault : "no error");
        assert_false(close_device(NULL));
    }
}

TEST(a_block_does_not_inherit_shared_memory) {
    CUfunction kernel = load_kernel("mov.u32 %r1, %ctaid.x; setp.eq.u32 %p0, %r1, 0;"
                                    "@%p0 " WRITE_OWN BARRIER READ_OWN);
    OK(cuLaunchKernel(kernel, 2, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&(CUdeviceptr){0}}, NULL));
    assert_says(cuCtxSynchronize(), "block 1, thread 0: a read of shared memory at offset 0 finds");
}

TEST(a_block_may_leave_a_copy_pending) {
    CUdeviceptr data = 0;
    OK(cuMemAlloc_v2(&data, 4));
    OK(cuLaunchKernel(load_kernel(COPY_OWN), 2, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&data}, NULL));
    OK(cuCtxSynchronize());
}

TEST(bad_text_is_refused) {
    static const struct {
        int target;
        const char *body, *reason;
    } texts[] = {
        {80, "frobnicate.b32 %r0, %r1;", "kernel k, line 7: unknown instruction 'frobnicate.b32'"},
        {80, "add.wide.s32 %r0, %r1, %r2;", "unknown instruction"},
        {80, "ld.global.fast.u32 %r0, [%data];", "unknown instruction"},
        {80, "add.s64 %r0, %r1, %r2;", "the operands do not fit 'add.s64'"},
        {80, "add.s32 %r0, %r1;", "the operands do not fit"},
        {80, "cp.async.cg.shared.global [%own], [%mine], 4;", "the operands do not fit"},
        {80, "mov.u32 %r16, 0;", "unknown name '%r16'"},
        {80, "bra nowhere;", "unknown label 'nowhere'"},
        {75, COPY_OWN, "needs sm_80, but the target is sm_75"},
        {75, "cvt.rna.tf32.f32 %r0, %r1;", "needs sm_80"},
        {75, "max.NaN.f32 %r0, %r1, %r2;", "needs sm_80"},
        {80, "add.rn.bf16 %h0, %h1, %h2;", "needs sm_90"},
        {75,
         "mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32 {%r0, %r1, %r2, %r3}, {%r4, %r5}, "
         "{%r6}, {%r0, %r1, %r2, %r3};",
         "needs sm_80"},
    };
    for (int i = 0; i < COUNT_OF(texts); i++)
        assert_refused(module_text(texts[i].target, kernel_text("k", texts[i].body)),
                       texts[i].reason);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_fault_as_expected),
        ON_DEVICE(a_block_does_not_inherit_shared_memory),
        ON_DEVICE(a_block_may_leave_a_copy_pending),
        ON_DEVICE(bad_text_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
