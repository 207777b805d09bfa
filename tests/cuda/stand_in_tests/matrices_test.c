/* The fragments of `mma` and `ldmatrix`. The stand-in follows the manual's formulas; the layouts
 * here are from a second source, the shapes and strides that CUTLASS gives for these instructions.
 */
#include "tests/cuda/stand_in_tests/harness.h"

enum { LANES = 32, M = 16, N = 8 };

/* The place in a column-major matrix of a lane's value: a stride for lane % 4, one for lane / 4,
 * and one for each bit of the value's number. B counts as N x K. */
typedef struct Layout {
    int in_group, group, bits[3];
} Layout;

static int place(Layout layout, int lane, int value) {
    int at = lane % 4 * layout.in_group + lane / 4 * layout.group;
    for (int bit = 0; bit < 3; bit++) at += (value >> bit & 1) * layout.bits[bit];
    return at;
}

typedef struct Form {
    const char *type;
    int depth;
    Layout a, b;
} Form;

static const Layout accumulators = {32, 1, {16, 8}};
static const Form forms[] = {
    {"tf32", 4, {16, 1, {8}}, {8, 1}},
    {"tf32", 8, {16, 1, {8, 64}}, {8, 1, {32}}},
    {"bf16", 8, {32, 1, {16, 8}}, {16, 1, {8}}},
    {"f16", 8, {32, 1, {16, 8}}, {16, 1, {8}}},
    {"bf16", 16, {32, 1, {16, 8, 128}}, {16, 1, {8, 64}}},
    {"f16", 16, {32, 1, {16, 8, 128}}, {16, 1, {8, 64}}},
};

/* A lane's registers, as the kernel loads them. */
typedef struct Fragments {
    float c[4];
    uint32_t a[4], b[4];
} Fragments;

/* Whole numbers that every type holds, without a pattern. */
static float sample(int index) {
    uint32_t mixed = (uint32_t)index * 2654435761u;
    return (float)((mixed ^ mixed >> 13) % 101) - 50.0f;
}

static void put(const Form *form, uint32_t *registers, int index, float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (*form->type == 't') {
        registers[index] = bits | 0xfff; /* bits that tf32 lacks */
        return;
    }
    uint32_t half =
        value == 0 ? 0 : (bits >> 16 & 0x8000) | ((bits & 0x7fffffff) - (112 << 23)) >> 13;
    registers[index / 2] |= (*form->type == 'b' ? bits >> 16 : half) << index % 2 * 16;
}

static CUfunction load_product(const Form *form) {
    bool is_long = form->depth == (*form->type == 't' ? 8 : 16);
    return load_kernel(arena_printf(
        arena,
        "mad.wide.u32 %%d0, %%t, 48, %%data; ld.global.v4.b32 {%%r0, %%r1, %%r2, %%r3}, [%%d0];"
        "ld.global.v4.b32 {%%r4, %%r5, %%r6, %%r7}, [%%d0+16];"
        "ld.global.v2.b32 {%%r8, %%r9}, [%%d0+32];"
        "mma.sync.aligned.m16n8k%d.row.col.f32.%s.%s.f32 {%%r0, %%r1, %%r2, %%r3}, %s,"
        "{%%r0, %%r1, %%r2, %%r3}; st.global.v4.b32 [%%d0], {%%r0, %%r1, %%r2, %%r3};",
        form->depth, form->type, form->type,
        is_long ? "{%r4, %r5, %r6, %r7}, {%r8, %r9}" : "{%r4, %r5}, {%r8}"));
}

static void check_product(const Form *form) {
    enum { A = 0, B = 1000, C = 2000 };
    Fragments lanes[LANES] = {0};
    for (int lane = 0; lane < LANES; lane++) {
        for (int i = 0; i < M * form->depth / LANES; i++)
            put(form, lanes[lane].a, i, sample(A + place(form->a, lane, i)));
        for (int i = 0; i < N * form->depth / LANES; i++)
            put(form, lanes[lane].b, i, sample(B + place(form->b, lane, i)));
        for (int i = 0; i < 4; i++) lanes[lane].c[i] = sample(C + place(accumulators, lane, i));
    }
    OK(run_block(load_product(form), LANES, lanes, sizeof lanes));
    for (int lane = 0; lane < LANES; lane++)
        for (int i = 0; i < 4; i++) {
            int at = place(accumulators, lane, i);
            float sum = sample(C + at);
            for (int k = 0; k < form->depth; k++)
                sum += sample(A + at % M + M * k) * sample(B + at / M + N * k);
            assert_true(lanes[lane].c[i] == sum);
        }
}

TEST(mma_multiplies) {
    for (int i = 0; i < COUNT_OF(forms); i++) check_product(&forms[i]);
}

/* Lane l points to row 31 - l of the data, whose 16-bit elements are numbered. */
static void check_load(int count, bool transposes) {
    static const char *const registers[] = {[1] = "%r0", "%r0, %r1", [4] = "%r0, %r1, %r2, %r3"};
    CUfunction kernel = load_kernel(arena_printf(
        arena,
        "mad.wide.u32 %%d0, %%t, 16, %%data; ld.global.v4.b32 {%%r0, %%r1, %%r2, %%r3}, [%%d0];"
        "mad.lo.u32 %%r4, %%t, 16, %%s; st.shared.v4.b32 [%%r4], {%%r0, %%r1, %%r2, %%r3};"
        "bar.sync 0; mad.lo.s32 %%r4, %%t, -16, %%s;"
        "ldmatrix.sync.aligned.m8n8.x%d%s.shared.b16 {%s}, [%%r4+496];"
        "st.global.v4.b32 [%%d0], {%%r0, %%r1, %%r2, %%r3};",
        count, transposes ? ".trans" : "", registers[count]));
    uint16_t data[LANES][8];
    for (int i = 0; i < LANES * 8; i++) data[i / 8][i % 8] = (uint16_t)i;
    OK(run_block(kernel, LANES, data, sizeof data));
    /* Here a place is 8 times the lane that gave the row, plus the element. */
    Layout layout = transposes ? (Layout){16, 1, {8, 64, 128}} : (Layout){2, 8, {1, 64, 128}};
    for (int lane = 0; lane < LANES; lane++)
        for (int i = 0; i < 2 * count; i++) {
            int at = place(layout, lane, i);
            assert_int_equal(data[lane][i], (31 - at / 8) * 8 + at % 8);
        }
}

TEST(ldmatrix_deals_out_rows_or_columns) {
    for (int count = 1; count <= 4; count *= 2) {
        check_load(count, false);
        check_load(count, true);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {ON_DEVICE(mma_multiplies),
                                       ON_DEVICE(ldmatrix_deals_out_rows_or_columns)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
