#include "tests/codegen/compiled.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "codegen/codegen.h"
#include "ir/support/folder.h"
#include "passes/pipeline.h"

const char *tested_gpu(void) { return getenv("TEST_GPU"); }

Cpus runnable_cpus(void) {
    static const char *const levels[] = {"x86-64", "x86-64-v3", "x86-64-v4"};
    Cpus cpus = {0};
    for (int i = 0; !tested_gpu() && i < COUNT_OF(levels); i++) {
        Target target;
        if (target_find(NULL, levels[i], &target, &(Diag){0}) && target_is_runnable(&target))
            cpus.at[cpus.count++] = levels[i];
    }
    return cpus.count ? cpus : (Cpus){{"native"}, 1};
}

static bool apply(Program *program, const char *passes, const Target *target, Diag *diag) {
    if (!passes) return true;
    const Pipeline *pipeline =
        pipeline_parse_for(target, program_arena(program), NULL, passes, NULL, diag);
    return pipeline && pipeline_run(pipeline, program, target, NULL, diag);
}

static void free_model(void *data, size_t size) {
    (void)size;
    const Compiled *compiled = data;
    compiled->library.free(compiled->model);
}

const Compiled *compile_or_fail(Arena *arena, Program *program, Build build) {
    for (int i = 0; build.external_weights && i < program_param_count(program); i++) {
        Param *param = program_param(program, i);
        if (param_kind(param) == PARAM_CONSTANT)
            param_set(param, PARAM_BOUND, param_tensor(param)->data);
    }
    Diag diag = {0};
    CodegenOptions options = {.emit = EMIT_SO,
                              .name = "model",
                              .cache = RUNTIME_CACHE,
                              .external_weights = build.external_weights};
    const char *folder = folder_create_scratch(arena, NULL, &diag);
    if (!folder) fail_msg("%s", diag.text);
    const char *path = arena_printf(arena, "%s/model.so", folder);
    Staging *staging = staging_create(arena);
    Compiled *compiled = NEW(arena, Compiled);
    pgc_error error;
    if (!target_find(NULL, build.cpu, &options.target, &diag) ||
        (tested_gpu() && !target_add_gpu(&options.target, tested_gpu(), PRECISION_FP32, &diag)) ||
        !apply(program, build.passes, &options.target, &diag) ||
        !apply(program, pipeline_for_codegen, &options.target, &diag) ||
        !codegen_emit(program, &options, path, staging, &diag) || !staging_commit(staging, &diag) ||
        !library_open(arena, path, &compiled->library, &diag))
        fail_msg("%s", diag.text);
    else if (compiled->library.load(NULL, &compiled->model, &error))
        fail_msg("%s", error.message);
    arena_defer(arena, free_model, compiled, 0);
    return compiled;
}

static void unmap(void *data, size_t size) { munmap(data, size); }

/* Bytes of all ones, which are NaN in every float type, next to a guard page. */
static void *guarded(Arena *arena, size_t size, bool in_front) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), inner = (size + page - 1) / page * page;
    char *start = mmap(NULL, inner + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(start, MAP_FAILED);
    arena_defer(arena, unmap, start, inner + 2 * page);
    assert_int_equal(mprotect(start + page, inner, PROT_READ | PROT_WRITE), 0);
    memset(start + page, 0xff, inner);
    return start + page + (in_front ? 0 : inner - size);
}

static pgc_tensor guarded_copy(Arena *arena, const Tensor *tensor, bool in_front) {
    pgc_tensor copy = {(pgc_dtype)tensor->dtype, tensor->shape.count};
    memcpy(copy.shape, tensor->shape.at, sizeof copy.shape);
    copy.data =
        memcpy(guarded(arena, tensor_bytes(tensor), in_front), tensor->data, tensor_bytes(tensor));
    return copy;
}

static Tensor give_memory(Arena *arena, pgc_tensor *output, bool in_front) {
    output->capacity = pgc_tensor_bytes(output);
    output->data = guarded(arena, output->capacity, in_front);
    Tensor tensor = {(DType)output->dtype, {output->rank}, output->data};
    memcpy(tensor.shape.at, output->shape, sizeof output->shape);
    return tensor;
}

Tensor *run_compiled(Arena *arena, const Compiled *compiled, const Tensor *inputs, int threads,
                     pgc_error *error) {
    const Library *library = &compiled->library;
    bool in_front = threads == 1;
    size_t input_count = library->info()->input_count, output_count = library->info()->output_count;
    pgc_tensor *in = NEW_ARRAY(arena, pgc_tensor, input_count);
    pgc_tensor *out = NEW_ARRAY(arena, pgc_tensor, output_count);
    for (size_t i = 0; i < input_count; i++) in[i] = guarded_copy(arena, &inputs[i], in_front);
    pgc_context_options options = {sizeof options, threads};
    if (library->query(compiled->model, in, input_count, out, output_count,
                       &options.workspace_bytes, error))
        return NULL;
    if (tested_gpu())
        options.workspace_bytes = 0;
    else
        options.workspace = guarded(arena, options.workspace_bytes, in_front);
    Tensor *outputs = NEW_ARRAY(arena, Tensor, output_count);
    for (size_t i = 0; i < output_count; i++) outputs[i] = give_memory(arena, &out[i], in_front);

    pgc_context *context = NULL;
    if (library->context_create(compiled->model, &options, &context, error))
        fail_msg("%s", error->message);
    pgc_status status = library->run(context, in, input_count, out, output_count, error);
    library->context_free(context);
    return status == PGC_OK ? outputs : NULL;
}

Tensor *run_or_fail(Arena *arena, const Compiled *compiled, const Tensor *inputs) {
    pgc_error error;
    Tensor *outputs = run_compiled(arena, compiled, inputs, 2, &error);
    if (!outputs) fail_msg("%s", error.message);
    return outputs;
}
