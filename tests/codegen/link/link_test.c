/* Linking and loading, with compiled C in place of generated code. */
#include <dirent.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/stat.h>

#include <cmocka.h>

#include "codegen/link/elf_machine.h"
#include "codegen/link/library.h"
#include "codegen/link/link.h"
#include "codegen/link/params.h"
#include "codegen/link/toolchain.h"
#include "ir/formats/text/text.h"
#include "runtime/region.h"

static const char program_text[] = "pgir 1\n"
                                   "param @unread: f32[2] = [7, 7]\n"
                                   "param @a: i8[3] = [1, 2, 3]\n"
                                   "param @b: i64[1] = [40]\n"
                                   "func @run() {\n"
                                   "  %a = param {name = \"a\"}\n"
                                   "  %b = param {name = \"b\"}\n"
                                   "  return %b as \"*/\\\"?\?/\\x0a%s\"\n"
                                   "}\n";

/* Gives a[2] + b[0], and more if the constants are misplaced. */
static const char code_text[] =
    "#include <stdint.h>\n"
    "void pgc_plan_run(const int64_t *sizes, int64_t *plan) { plan[0] = 0, plan[1] = 1; }\n"
    "void pgc_host_run(void *context, void *sizes, void *plan, char **params, void *inputs,\n"
    "                  int64_t **outputs) {\n"
    "    *outputs[0] = params[1][2] + *(int64_t *)params[2] + !!params[0] +\n"
    "                  (intptr_t)params[1] % 64 + (intptr_t)params[2] % 64;\n"
    "}\n";

static struct {
    Arena *arena;
    Diag diag;
    Toolchain scratch;
    Program *program;
    MachineCode code;
    CodegenOptions options;
} t;

static const char *in_scratch(const char *name) { return scratch_path(&t.scratch, name); }

static Bytes contents(const char *path) {
    Bytes bytes;
    assert_true(file_map(t.arena, path, &bytes, &t.diag));
    return bytes;
}

static void assert_reported(const char *part) {
    if (!strstr(t.diag.text, part)) fail_msg("expected \"%s\" in \"%s\"", part, t.diag.text);
    t.diag = (Diag){0};
}

static bool link_to(const char *name, CodegenOptions options) {
    Arena *arena = arena_create();
    Staging *staging = staging_create(arena);
    Versions versions = {&(Version){t.program, options.target}, 1};
    Link *link = link_begin(arena, versions, &options, in_scratch(name), staging, &t.diag);
    bool ok = link && link_finish(link, &t.code, &t.diag) && staging_commit(staging, &t.diag);
    arena_destroy(arena);
    return ok;
}

static void compile_c(const char *source) {
    assert_true(scratch_write(&t.scratch, "code.c", source, strlen(source), &t.diag));
    assert_non_null(process_run(&t.scratch, compile_command(&t.scratch, "code.c", "code.o", "-O0"),
                                "compile", &t.diag));
}

static int set_up(void **state) {
    (void)state;
    t.arena = arena_create();
    Bytes text = {(const unsigned char *)program_text, strlen(program_text)};
    t.program = read_pgir(t.arena, "test.pgir", text, &(LoadOptions){0}, &t.diag);
    assert_string_equal(t.diag.text, "");
    assert_true(target_find(NULL, NULL, &t.options.target, &t.diag));
    assert_true(toolchain_open(t.arena, NULL, t.options.target.triple, &t.scratch, &t.diag));
    compile_c(code_text);
    Bytes object = contents(in_scratch("code.o"));
    object.data = arena_copy(t.arena, object.data, object.size);
    VEC_PUSH(t.arena, &t.code.parts, object);
    VEC_PUSH(t.arena, &t.code.manifest.hosts, (HostCode){program_entry(t.program), "run", 2});
    t.options.name = "my_net";
    t.options.cache = in_scratch("cache");
    link_to("net.so", t.options);
    assert_string_equal(t.diag.text, "");
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    arena_destroy(t.arena);
    return 0;
}

static void assert_runs(const char *name) {
    Library library;
    assert_true(library_open(t.arena, in_scratch(name), &library, &t.diag));
    assert_string_equal(library.name, "my_net");
    assert_string_equal(library.info()->outputs[0].name, "*/\"?\?/\n%s");

    pgc_model *model = NULL;
    pgc_context *context = NULL;
    pgc_tensor output = {0};
    assert_int_equal(library.load(NULL, &model, NULL), PGC_OK);
    assert_int_equal(library.context_create(model, NULL, &context, NULL), PGC_OK);
    assert_int_equal(library.run(context, NULL, 0, &output, 1, NULL), PGC_OK);
    assert_int_equal(*(int64_t *)output.data, 43);
    library.context_free(context);
    library.free(model);
}

static void loads_and_runs(void **state) {
    (void)state;
    assert_true(is_library(in_scratch("net.so")));
    assert_false(is_library(in_scratch("net.h")));
    assert_runs("net.so");
}

/* A compiler that strips the library hides where the constants go. */
static void holds_large_constants_with_any_linker(void **state) {
    (void)state;
    const char *rest = strstr(program_text, "param @b");
    const char *text =
        arena_printf(t.arena, "%.*s%s", (int)(strstr(program_text, "param @a") - program_text),
                     program_text, "param @a: i8[9000001] = 3\n");
    text = arena_printf(t.arena, "%s%s", text, rest);
    Program *small = t.program;
    t.program = read_pgir(t.arena, "test.pgir", (Bytes){(const unsigned char *)text, strlen(text)},
                          &(LoadOptions){0}, &t.diag);
    assert_string_equal(t.diag.text, "");
    assert_true(link_to("large.so", t.options));
    assert_int_equal(
        library_find_data(contents(in_scratch("large.so")), CONSTANTS_SYMBOL) % HUGE_PAGE, 0);
    assert_runs("large.so");

    const char *script = arena_printf(t.arena, "#!/bin/sh\nexec %s \"$@\" -Wl,-s\n", t.scratch.cc);
    CodegenOptions options = t.options;
    options.cc = in_scratch("stripping-cc");
    options.cache = NULL;
    assert_true(scratch_write(&t.scratch, "stripping-cc", script, strlen(script), &t.diag));
    assert_int_equal(chmod(options.cc, 0700), 0);
    assert_true(link_to("stripped.so", options));
    assert_int_equal(library_find_data(contents(in_scratch("stripped.so")), CONSTANTS_SYMBOL), -1);
    assert_runs("stripped.so");
    t.program = small;
}

static void assert_links_the_same(const char *name) {
    assert_true(link_to(name, t.options));
    Bytes first = contents(in_scratch("net.so")), second = contents(in_scratch(name));
    assert_int_equal(first.size, second.size);
    assert_memory_equal(first.data, second.data, first.size);
}

static void is_reproducible_whatever_the_cache_holds(void **state) {
    (void)state;
    assert_links_the_same("warm.so");
    DIR *cache = opendir(t.options.cache);
    assert_non_null(cache);
    int entries = 0;
    for (struct dirent *entry; cache && (entry = readdir(cache));) {
        if (entry->d_name[0] == '.') continue;
        const char *name = arena_printf(t.arena, "cache/%s", entry->d_name);
        assert_true(scratch_write(&t.scratch, name, code_text, sizeof code_text, &t.diag));
        entries++;
    }
    if (cache) closedir(cache);
    assert_int_equal(entries, 1);
    assert_links_the_same("after 'damage', $x.so");
}

static void assert_not_opened(Bytes file, const char *message) {
    Library library;
    assert_true(scratch_write(&t.scratch, "bad.so", file.data, file.size, &t.diag));
    assert_false(library_open(t.arena, in_scratch("bad.so"), &library, &t.diag));
    assert_non_null(strstr(t.diag.text, "bad.so: "));
    assert_reported(message);
}

static void refuses_truncated_and_foreign_files(void **state) {
    (void)state;
    Bytes whole = contents(in_scratch("net.so"));
    for (size_t size = SELFMAG; size < whole.size; size += 509)
        assert_not_opened((Bytes){whole.data, size}, "truncated");
    assert_not_opened((Bytes){whole.data, whole.size - 1}, "truncated");
    assert_not_opened(contents(in_scratch("net.h")), "no ELF header");
    assert_not_opened(t.code.parts.items[0], "found an object file");

    Elf64_Ehdr *copy = arena_copy(t.arena, whole.data, whole.size);
    Elf64_Shdr *sections = (void *)((char *)copy + copy->e_shoff);
    for (int i = 0; i < copy->e_shnum; i++)
        if (sections[i].sh_type == SHT_SYMTAB) sections[i].sh_size = UINT64_MAX;
    assert_true(library_find_data(whole, "my_net_run") > 0);
    assert_int_equal(library_find_data((Bytes){(unsigned char *)copy, whole.size}, "my_net_run"),
                     -1);

    copy->e_machine = EM_RISCV;
    assert_not_opened((Bytes){(unsigned char *)copy, whole.size}, "found one for another machine");
}

static void assert_c_library_refused(const char *source, const char *message) {
    compile_c(arena_printf(t.arena, "__attribute__((visibility(\"default\"))) %s", source));
    const char *path = in_scratch(arena_printf(t.arena, "other%d.so", t.scratch.started));
    Command link = {0};
    COMMAND_ADD(t.arena, &link, t.scratch.cc, "-shared", in_scratch("code.o"), "-o", path);
    assert_non_null(process_run(&t.scratch, link, "link", &t.diag));
    Library library;
    assert_false(library_open(t.arena, path, &library, &t.diag));
    assert_reported(message);
}

static void refuses_other_libraries(void **state) {
    (void)state;
    assert_c_library_refused("int f(void) { return 1; }", "one NAME_abi_version; found 0");
    assert_c_library_refused("int m_abi_version(void) { return 99; }", "model ABI, found 99");
    assert_c_library_refused("int m_abi_version(void) { return 1; }", "found no m_");
}

static void reports_why_it_cannot_link(void **state) {
    (void)state;
    CodegenOptions options = t.options;
    options.name = "2fast";
    assert_false(link_to("no.so", options));
    assert_reported("expected a C identifier, found '2fast'");
    options.name = "pgc";
    assert_false(link_to("no.so", options));
    assert_reported("would clash");
    options = t.options;
    options.cc = in_scratch("absent-cc");
    assert_false(link_to("no.so", options));
    assert_reported("absent-cc' to compile the runtime: No such file");
    assert_false(link_to("no.h", t.options));
    assert_reported("no.h: that name is kept");

    t.code.parts.count = 0;
    assert_false(link_to("no.so", t.options));
    t.code.parts.count = 1;
    assert_non_null(strstr(t.diag.text, "failed to link the library (exit status 1)"));
    assert_reported("pgc_host_run");
    assert_false(is_file(in_scratch("no.so")) || is_file(in_scratch("no.h")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loads_and_runs),
        cmocka_unit_test(is_reproducible_whatever_the_cache_holds),
        cmocka_unit_test(holds_large_constants_with_any_linker),
        cmocka_unit_test(refuses_truncated_and_foreign_files),
        cmocka_unit_test(refuses_other_libraries),
        cmocka_unit_test(reports_why_it_cannot_link),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
