#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "ir/core/target.h"

static Target find(const char *triple, const char *cpu) {
    Target target;
    Diag diag = {0};
    assert_true(target_find(triple, cpu, &target, &diag));
    return target;
}

static void a_cpu_decides_the_vectors(void **state) {
    (void)state;
    Target zen = find("x86_64-pc-linux-gnu", "znver3");
    assert_string_equal(zen.triple, "x86_64-linux-gnu");
    assert_string_equal(zen.isa, "x86-64-v3");
    assert_int_equal(zen.vector_bytes, 32);
    assert_int_equal(zen.l2_bytes, 512 << 10);
    assert_int_equal(find("x86_64-linux-gnu", "sapphirerapids").vector_registers, 32);
    assert_false(find("x86_64-linux-gnu", "sandybridge").has_fma);
    Target arm = find("aarch64-unknown-linux-gnu", "neoverse-n1");
    assert_string_equal(arm.isa, "generic");
    assert_int_equal(arm.pointer_registers, 20);
}

static void this_machine_runs_its_own_code_only(void **state) {
    (void)state;
    Target native = find(NULL, NULL);
    assert_true(target_is_runnable(&native));
    assert_string_equal(find(NULL, "native").cpu, native.cpu);
    assert_string_equal(find(NULL, native.cpu).isa, native.isa);
    bool is_x86 = strstr(native.triple, "x86_64");
    Target other = find(is_x86 ? "aarch64-linux-gnu" : "x86_64-linux-gnu", NULL);
    assert_string_equal(other.cpu, is_x86 ? "generic" : "x86-64");
    assert_false(target_is_runnable(&other));
#ifdef __x86_64__
    assert_int_equal(native.vector_bytes >= 32, __builtin_cpu_supports("avx2") != 0);
#endif
}

static void assert_refused(const char *triple, const char *cpu, const char *message) {
    Target target;
    Diag diag = {0};
    assert_false(target_find(triple, cpu, &target, &diag));
    assert_non_null(strstr(diag.text, message));
}

static void unknown_names_are_refused(void **state) {
    (void)state;
    assert_refused("riscv64-linux-gnu", NULL, "unknown triple 'riscv64-linux-gnu'");
    assert_refused("x86_64-apple-darwin", NULL, "unknown triple");
    assert_refused("x86_64", NULL, "unknown triple");
    assert_refused("", NULL, "unknown triple");
    assert_refused("x86_64-linux-gnu", "zen3", " znver3 ");
    assert_refused("aarch64-linux-gnu", "haswell", "unknown CPU 'haswell' for aarch64-linux-gnu");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cpu_decides_the_vectors),
        cmocka_unit_test(this_machine_runs_its_own_code_only),
        cmocka_unit_test(unknown_names_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
