#include "tools/pgc/cache_key.h"

#include <link.h>
#include <xxhash.h>

#include "ir/formats/text/text.h"

static void append_hash(Text *text, const void *data, size_t size) {
    XXH128_hash_t hash = XXH3_128bits(data, size);
    text_printf(text, "%016llx%016llx", (unsigned long long)hash.high64,
                (unsigned long long)hash.low64);
}

/* The notes of pgc and of each library it has loaded hold their build ids. So this tells apart any
 * two builds of pgc, of LLVM, and of the libm that folds constants. */
static int append_build(struct dl_phdr_info *object, size_t size, void *text) {
    (void)size;
    text_printf(text, "\n%s ", object->dlpi_name);
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_NOTE) continue;
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers */
        append_hash(text, (const void *)(object->dlpi_addr + segment->p_vaddr), segment->p_memsz);
    }
    return 0;
}

static void append_target(Text *text, const Target *target) {
    text_printf(text, "\n%s %s %s %d %d %d %d %lld %lld", target->triple, target->isa, target->cpu,
                target->vector_bytes, target->vector_registers, target->pointer_registers,
                target->has_fma, (long long)target->l1_bytes, (long long)target->l2_bytes);
    if (target->gpu_arch)
        text_printf(text, " %s %s", target->gpu_arch, precision_name(target->precision));
}

const char *cache_key(Job *job, Passes passes, const Program *program) {
    Arena *arena = arena_create();
    Text facts = text_create(arena);
    pgir_print(&facts, program);
    for (int i = 0; i < program_param_count(program); i++) {
        const Tensor *tensor = param_tensor(program_param(program, i));
        if (tensor->data) append_hash(&facts, tensor->data, tensor_bytes(tensor));
    }
    pipeline_print(&facts, passes.chosen);
    for (int i = 0; registry_plugin_file(job->registry, i).size; i++) {
        Bytes plugin = registry_plugin_file(job->registry, i);
        append_hash(&facts, plugin.data, plugin.size);
    }
    append_target(&facts, &job->target);
    text_printf(&facts, "\n%s", job->options.cc ? job->options.cc : "");
    dl_iterate_phdr(append_build, &facts);

    Text key = text_create(job->arena);
    append_hash(&key, facts.data, facts.length);
    arena_destroy(arena);
    return key.data;
}
