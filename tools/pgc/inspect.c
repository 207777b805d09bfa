/* pgc inspect: what a program takes, gives, holds and costs. */
#include <stdlib.h>
#include <string.h>

#include "tools/pgc/steps.h"

static void print_tensor(Text *out, int index, const char *name, const Value *value) {
    text_printf(out, "  %d", index);
    if (name) {
        text_puts(out, " ");
        text_quote(out, name);
    }
    text_puts(out, ": ");
    type_print(out, value_type(value));
    text_puts(out, "\n");
}

static void print_signature(Text *out, const Function *entry) {
    const Block *body = function_body(entry);
    text_printf(out, "inputs: %d\n", block_argument_count(body));
    for (int i = 0; i < block_argument_count(body); i++)
        print_tensor(out, i, value_name(block_argument(body, i)), block_argument(body, i));
    const Op *last = block_last(body);
    text_printf(out, "outputs: %d\n", op_operand_count(last));
    for (int i = 0; i < op_operand_count(last); i++)
        print_tensor(out, i, function_output_name(entry, i), op_operand(last, i));
}

static void print_params(Text *out, const Program *program, bool has_weights) {
    int64_t elements = 0;
    size_t bytes = 0;
    for (int i = 0; i < program_param_count(program); i++) {
        if (param_is_coalesced(program_param(program, i))) continue;
        elements += tensor_count(param_tensor(program_param(program, i)));
        bytes += tensor_bytes(param_tensor(program_param(program, i)));
    }
    text_printf(out, "params: %d, with %lld elements in %zu bytes%s\n",
                program_param_count(program), (long long)elements, bytes,
                has_weights ? "" : " (the weights were not found)");
}

/* ---- Ops ---- */

typedef struct Tally {
    const char *name;
    int count;
} Tally;

static bool is_same_text(const char *a, const char *b) {
    return a == b || (a && b && !strcmp(a, b));
}

static int commonest_first(const void *first, const void *second) {
    const Tally *a = first, *b = second;
    return a->count != b->count ? b->count - a->count : strcmp(a->name, b->name);
}

/* A source op became a run of ops with its origin. An op without one counts as itself. */
static void print_ops(Job *job, const Function *entry) {
    Tally *tallies = NEW_ARRAY(job->arena, Tally, program_op_limit(function_program(entry)));
    Map *by_name = map_create(job->arena);
    int kinds = 0, total = 0;
    Origin previous = {0};
    FOR_EACH_NESTED_OP (op, entry) {
        if (op_is(op, "param") || op_is(op, "return")) continue;
        Origin origin = op_origin(op);
        if (origin.op && is_same_text(origin.op, previous.op) &&
            is_same_text(origin.variable, previous.variable))
            continue;
        previous = origin;
        const char *name = origin.op ? origin.op : op_name(op);
        Tally *tally = map_get(by_name, name);
        if (!tally) tally = &tallies[kinds++];
        map_put(by_name, name, tally);
        *tally = (Tally){name, tally->count + 1};
        total++;
    }
    qsort(tallies, (size_t)kinds, sizeof *tallies, commonest_first);
    text_printf(&job->out, "ops: %d\n", total);
    for (int i = 0; i < kinds; i++) {
        text_printf(&job->out, "  %5d ", tallies[i].count);
        text_printable(&job->out, tallies[i].name);
        text_puts(&job->out, "\n");
    }
}

/* `program` is decomposed. Work on the weights alone is done once, and is not counted. */
static void print_flops(Text *out, const Program *program) {
    double flops = 0;
    FOR_EACH_OP (op, function_body(program_entry(program))) {
        if (op_result_count(op) && !value_is_invariant(op_result(op, 0)))
            flops += (double)dim_typical(op_flops(op));
    }
    text_printf(out, "flops: %.0f (%.3g G)", flops, flops * 1e-9);
    for (int i = 0; i < program_size_count(program); i++) {
        text_puts(out, i ? ", " : " if ");
        dim_print(out, program_size_at(program, i));
        text_printf(out, " = %lld", (long long)dim_typical(program_size_at(program, i)));
    }
    text_puts(out, "\n");
}

/* Made-up weights stand in only for absent ones, so every other fault is found again. */
static Program *load_with_any_weights(Job *job, bool *has_weights) {
    job->options.load.random_params = false;
    Program *program = load_source(job);
    *has_weights = program != NULL;
    if (program) return program;
    *job->diag = (Diag){0};
    job->options.load.random_params = true;
    return load_source(job);
}

static bool inspect(Job *job) {
    Passes passes;
    bool has_weights = false;
    if (!parse_passes(job, "", pipeline_for_interpreter, &passes)) return false;
    Program *program = load_with_any_weights(job, &has_weights);
    if (!program) return false;
    print_signature(&job->out, program_entry(program));
    print_params(&job->out, program, has_weights);
    print_ops(job, program_entry(program));
    if (!run_passes(job, passes, program)) return false;
    print_flops(&job->out, program);
    text_puts(&job->out, "unsupported: nothing\n");
    return true;
}

const Command command_inspect = {
    .name = "inspect",
    .synopsis = "PROGRAM",
    .summary = "Lists inputs, outputs, params, ops and FLOPs, or everything that is unsupported",
    .flags = FLAGS_PROGRAM | FLAGS_SOURCE,
    .run = inspect,
};
