/* Single instructions at their edges, against what the manual says. */
#include <inttypes.h>

#include "tests/cuda/stand_in_tests/harness.h"

/* Each case leaves its result in %p0, %h0, %r0 or %d0; the others stay 0. */
static const char prologue[] = "mov.pred %p0, 0; mov.b16 %h0, 0; mov.b32 %r0, 0; mov.b64 %d0, 0;";
static const char epilogue[] =
    "selp.u64 %d5, 1, 0, %p0; cvt.u64.u16 %d6, %h0; cvt.u64.u32 %d7, %r0;"
    "or.b64 %d0, %d0, %d5; or.b64 %d0, %d0, %d6; or.b64 %d0, %d0, %d7;"
    "st.global.u64 [%data], %d0;";

#define ONE "0f3F800000"
#define NOT_A_NUMBER "0f7FC00000"
#define HALVES(a, b) "mov.b16 %h1, " #a "; mov.b16 %h2, " #b ";"

static const struct {
    const char *body;
    uint64_t result;
} cases[] = {
    {"add.s32 %r0, 0x7fffffff, 1;", 0x80000000},
    {"add.sat.s32 %r0, 0x7fffffff, 1;", 0x7fffffff},
    {"mul.hi.s32 %r0, -2, 3;", 0xffffffff},
    {"mul.hi.u32 %r0, -2, 3;", 2},
    {"mul.hi.u64 %d0, -1, -1;", 0xfffffffffffffffe},
    {"mul.hi.s16 %h0, -32768, 4;", 0xfffe},
    {"mul.wide.s32 %d0, -2, 0x40000001;", 0xffffffff7ffffffe},
    {"mul.wide.u16 %r0, 0xffff, 0xffff;", 0xfffe0001},
    {"mad.lo.s64 %d0, 0x100000000, 3, -1;", 0x2ffffffff},
    {"div.s32 %r0, -7, 2;", 0xfffffffd},
    {"div.u32 %r0, 7, -1;", 0},
    {"div.s64 %d0, 0x8000000000000000, -1;", 0x8000000000000000},
    {"rem.s32 %r0, -7, 2;", 0xffffffff},
    {"min.s16 %h0, 0x8000, 1;", 0x8000},
    {"min.u16 %h0, 0x8000, 1;", 1},
    {"abs.s32 %r0, 0x80000000;", 0x80000000},
    {"add.cc.u32 %r1, -1, 1; addc.u32 %r0, 5, 0;", 6},
    {"sub.cc.u64 %d1, 0, 1; subc.u64 %d0, 5, 1;", 3},
    {"mad.lo.cc.u32 %r1, -1, -1, -1; madc.hi.u32 %r0, -1, -1, 0;", 0xffffffff},

    {"shl.b32 %r0, 1, 32;", 0},
    {"shl.b64 %d0, 1, 40;", 0x10000000000},
    {"shr.s32 %r0, -8, 99;", 0xffffffff},
    {"shr.u16 %h0, 0x8000, 15;", 1},
    {"shf.l.wrap.b32 %r0, 0x80000000, 1, 33;", 3},
    {"shf.r.clamp.b32 %r0, 1, 2, 40;", 2},
    {"bfe.s32 %r0, 0xf0, 4, 4;", 0xffffffff},
    {"bfe.u32 %r0, 0xf0000000, 28, 8;", 0xf},
    {"bfe.s64 %d0, 0x8000000000000000, 70, 4;", UINT64_MAX},
    {"bfi.b32 %r0, 0x1ff, 0x10000001, 4, 8;", 0x10000ff1},
    {"prmt.b32 %r0, 0x33221180, 0x77665544, 0x7481;", 0x7744ff11},
    {"clz.b64 %r0, 0;", 64},
    {"popc.b64 %r0, -2;", 63},
    {"brev.b32 %r0, 6;", 0x60000000},
    {"bfind.s32 %r0, -5;", 2},
    {"mov.b64 %d0, {1, 2};", 0x200000001},
    {"mov.b64 %d1, 0x4000300020001; mov.b64 {%h1, %h2, %h0, %h3}, %d1;", 3},

    {"setp.lt.s32 %p0, -1, 0;", 1},
    {"setp.lt.u32 %p0, -1, 0;", 0},
    {"setp.ne.f32 %p0, " NOT_A_NUMBER ", " ONE ";", 0},
    {"setp.geu.f32 %p0, " NOT_A_NUMBER ", " ONE ";", 1},
    {"setp.eq.ftz.f32 %p0, 0f00000001, 0f80000000;", 1},
    {"mov.pred %p2, 0; setp.gt.and.s32 %p1|%p0, 1, 2, !%p2;", 1},
    {"mov.pred %p1, 1; selp.b64 %d0, 5, 6, %p1;", 5},

    {"add.rn.f32 %r0, " ONE ", 0f33800000;", 0x3f800000},
    {"add.rp.f32 %r0, " ONE ", 0f33800000;", 0x3f800001},
    {"sub.rz.f32 %r0, " ONE ", 0f30000000;", 0x3f7fffff},
    {"fma.rn.f32 %r0, 0f3F800001, 0f3F800001, 0fBF800002;", 0x28800000},
    {"fma.rm.f32 %r0, 0fBF800001, 0f3F800001, 0f00000000;", 0xbf800003},
    {"mul.rn.f32 %r0, 0f80800000, 0f3F000000;", 0x80400000},
    {"mul.rn.ftz.f32 %r0, 0f80800000, 0f3F000000;", 0x80000000},
    {"add.sat.f32 %r0, " ONE ", " ONE ";", 0x3f800000},
    {"add.sat.f32 %r0, " ONE ", " NOT_A_NUMBER ";", 0},
    {"div.rn.f64 %d0, 0d3FF0000000000000, 0d4008000000000000;", 0x3fd5555555555555},
    {"div.rp.f64 %d0, 0d3FF0000000000000, 0d4008000000000000;", 0x3fd5555555555556},
    {"max.f32 %r0, " NOT_A_NUMBER ", " ONE ";", 0x3f800000},
    {"max.NaN.f32 %r1, " ONE ", " NOT_A_NUMBER "; testp.notanumber.f32 %p0, %r1;", 1},
    {"min.f32 %r0, 0f00000000, 0f80000000;", 0x80000000},
    {"max.f32 %r0, 0f00000000, 0f80000000;", 0},
    {"copysign.f32 %r0, 0f80000000, " ONE ";", 0xbf800000},
    {"ex2.approx.ftz.f32 %r0, 0fC3020000;", 0},
    {"ex2.approx.f32 %r0, 0fC3020000;", 0x80000},
    {"rsqrt.approx.f32 %r0, 0f40800000;", 0x3f000000},
    {HALVES(0x3c00, 0x1000) "add.rn.f16 %h0, %h1, %h2;", 0x3c00},
    {HALVES(0x3f80, 0x4000) "mov.b32 %r1, {%h1, %h2}; fma.rn.bf16x2 %r0, %r1, %r1, %r1;",
     0x40c04000},
    {HALVES(0xbc00, 0x0001) "setp.lt.f16 %p0, %h1, %h2;", 1},

    {"mov.b32 %r1, 0x180; cvt.s32.s8 %r0, %r1;", 0xffffff80},
    {"cvt.u64.s32 %d0, -1;", UINT64_MAX},
    {"cvt.sat.u8.s32 %h0, 300;", 255},
    {"cvt.rni.s32.f32 %r0, 0f40200000;", 2},
    {"cvt.rmi.s64.f32 %d0, 0fC0200000;", (uint64_t)-3},
    {"cvt.rzi.s32.f32 %r0, 0f7F800000;", 0x7fffffff},
    {"cvt.rzi.s32.f32 %r0, " NOT_A_NUMBER ";", 0},
    {"cvt.rzi.s64.f32 %d0, " NOT_A_NUMBER ";", 0x8000000000000000},
    {"cvt.rzi.u32.f32 %r0, 0fBF800000;", 0},
    {"cvt.rzi.u64.f64 %d0, 0d7FE0000000000000;", UINT64_MAX},
    {"cvt.rn.f32.u64 %r0, 0x8000008000000001;", 0x5f000001},
    {"cvt.rz.f32.s32 %r0, 0x7fffffff;", 0x4effffff},
    {"cvt.rz.f32.f64 %r0, 0d7FE0000000000000;", 0x7f7fffff},
    {"cvt.rpi.f32.f32 %r0, 0fBF000000;", 0x80000000},
    {"cvt.rn.f16.f32 %h0, 0f477FF000;", 0x7c00},
    {"cvt.rn.f16.f32 %h0, 0f477FEFFF;", 0x7bff},
    {"cvt.rn.f16.f32 %h0, 0f33C00000;", 2},
    {HALVES(0x8001, 0) "cvt.f32.f16 %r0, %h1;", 0xb3800000},
    {"mov.b32 %r1, 0x3F818000; cvt.rn.bf16.f32 %h0, %r1;", 0x3f82},
    {"mov.b32 %r1, 0x3F808000; cvt.rn.bf16.f32 %h0, %r1;", 0x3f80},
    {"mov.b32 %r1, 0x7F800001; cvt.rn.bf16.f32 %h0, %r1;", 0x7fff},
    {"cvt.rn.bf16x2.f32 %r0, " ONE ", 0f40000000;", 0x3f804000},
    {"cvt.rn.relu.f16x2.f32 %r0, " ONE ", 0fC0000000;", 0x3c000000},
    {"mov.b32 %r1, 0x3F801000; cvt.rna.tf32.f32 %r0, %r1;", 0x3f802000},
    {"cvt.rn.tf32.f32 %r0, 0f3F801000;", 0x3f800000},

    {"st.global.u8 [%data], 0x80; ld.global.s8 %r0, [%data];", 0xffffff80},
    {"st.global.u32 [%data], -1; ld.global.u32 %d0, [%data];", 0xffffffff},
    {"st.global.u32 [%data], -2; ld.global.s32 %d0, [%data];", (uint64_t)-2},
    {HALVES(1, 2) "st.v2.u16 [%data], {%h1, %h2}; ld.u32 %r0, [%data];", 0x20001},
    {"atom.global.cas.b64 %d1, [%data], 0, 7; atom.global.cas.b64 %d1, [%data], 0, 9;"
     "atom.global.exch.b64 %d0, [%data], 1;",
     7},
    {"red.global.min.s32 [%data], -3; atom.global.max.u32 %r0, [%data], 1;", 0xfffffffd},
};

TEST(instructions_give_the_manuals_results) {
    const char *kernels = "";
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *body = arena_printf(arena, "%s\n%s\n%s", prologue, cases[i].body, epilogue);
        kernels =
            arena_printf(arena, "%s%s", kernels, kernel_text(arena_printf(arena, "k%d", i), body));
    }
    CUmodule module = load_module(module_text(90, kernels));
    int wrong = 0;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        uint64_t result = 0;
        OK(run_block(find_kernel(module, arena_printf(arena, "k%d", i)), 1, &result,
                     sizeof result));
        if (result == cases[i].result) continue;
        print_error("%s gives %#" PRIx64 "\n", cases[i].body, result);
        wrong++;
    }
    assert_int_equal(wrong, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {ON_DEVICE(instructions_give_the_manuals_results)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
