#include "runtime/plan.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/error.h"

#define MAX_TENSOR_ELEMENTS ((int64_t)1 << 40)
#define MAX_OPEN_SIZE INT32_MAX /* the compiler's proofs count on it */
#define MAX_PLAN_VALUE ((int64_t)1 << 46)

pgc_status pgc_plan_init(Plan *plan, const Description *description, const EntryPoint *entry,
                         pgc_error *error) {
    size_t sizes = description->size_count;
    int64_t *memory = calloc(2 * (sizes + entry->code.plan_length), sizeof(int64_t));
    *plan = (Plan){description, entry, memory};
    if (!memory) return OUT_OF_MEMORY(error);
    plan->trial_sizes = memory + sizes;
    plan->values = memory + 2 * sizes;
    plan->final_values = plan->values + entry->code.plan_length;
    return PGC_OK;
}

void pgc_plan_release(Plan *plan) { free(plan->sizes); }

/* ---- Messages ---- */

void pgc_error_about(pgc_error *error, const char *kind, const pgc_tensor_info *all, size_t index) {
    if (*all[index].name)
        pgc_error_set(error, "%s '%s': ", kind, all[index].name);
    else
        pgc_error_set(error, "%s %zu: ", kind, index);
}

/* Starts a message that the caller ends with the rule that the input breaks. */
static void blame_input(const pgc_info *info, const pgc_tensor *inputs, size_t index,
                        pgc_error *error) {
    const pgc_tensor *input = &inputs[index];
    pgc_error_about(error, "input", info->inputs, index);
    pgc_error_add(error, "expected %s, found ", info->inputs[index].type);
    if (input->rank >= 0 && input->rank <= PGC_MAX_RANK)
        pgc_error_add_type(error, input->dtype, input->rank, input->shape);
    else
        pgc_error_add(error, "rank %" PRId32, input->rank);
}

/* Ends a message about a rule that the inputs break together. */
static pgc_status blame_all_inputs(const pgc_info *info, const pgc_tensor *inputs,
                                   pgc_error *error) {
    for (size_t i = 0; i < info->input_count; i++) {
        pgc_error_add(error, "%s input '%s' (%s) is ", i ? "," : ";", info->inputs[i].name,
                      info->inputs[i].type);
        pgc_error_add_type(error, inputs[i].dtype, inputs[i].rank, inputs[i].shape);
    }
    return PGC_BAD_INPUT;
}

/* ---- The inputs ---- */

/* Empty axes count as 1, since the others still take part in strides. */
static bool is_valid_shape(int32_t rank, const int64_t *shape) {
    int64_t count = 1;
    for (int32_t axis = 0; axis < rank; axis++)
        if (shape[axis] < 0 || (shape[axis] && __builtin_mul_overflow(count, shape[axis], &count)))
            return false;
    return count <= MAX_TENSOR_ELEMENTS;
}

static pgc_status check_input(const pgc_info *info, const pgc_tensor *inputs, size_t index,
                              pgc_error *error) {
    const pgc_tensor_info *expected = &info->inputs[index];
    const pgc_tensor *input = &inputs[index];
    const char *broken = NULL;
    if (input->dtype != expected->dtype)
        broken = "the element type differs";
    else if (input->rank != expected->rank)
        broken = "the rank differs";
    else if (!is_valid_shape(input->rank, input->shape))
        broken = "sizes must not be negative, nor make more than 2^40 elements";
    if (broken) {
        blame_input(info, inputs, index, error);
        pgc_error_add(error, ": %s", broken);
        return PGC_BAD_INPUT;
    }
    for (int32_t axis = 0; axis < input->rank; axis++) {
        if (expected->shape[axis] < 0 || expected->shape[axis] == input->shape[axis]) continue;
        blame_input(info, inputs, index, error);
        pgc_error_add(error, ": axis %" PRId32 " must be %" PRId64, axis, expected->shape[axis]);
        return PGC_BAD_INPUT;
    }
    return PGC_OK;
}

/* Reads the open sizes from the inputs. One that no input has is 0. */
static pgc_status bind_sizes(Plan *plan, const pgc_tensor *inputs, pgc_error *error) {
    const Description *description = plan->description;
    const pgc_info *info = &plan->entry->info;
    int64_t *sizes = plan->trial_sizes;
    for (size_t i = 0; i < description->size_count; i++) sizes[i] = -1;
    for (size_t i = 0; i < info->input_count; i++) {
        for (int32_t axis = 0; axis < inputs[i].rank; axis++) {
            if (info->inputs[i].shape[axis] >= 0) continue;
            if (inputs[i].shape[axis] > MAX_OPEN_SIZE) {
                blame_input(info, inputs, i, error);
                pgc_error_add(error, ": axis %" PRId32 " must be below 2^31", axis);
                return PGC_BAD_INPUT;
            }
            int size = plan->entry->input_axes[i].size[axis];
            if (sizes[size] < 0) sizes[size] = inputs[i].shape[axis];
            if (sizes[size] == inputs[i].shape[axis]) continue;
            blame_input(info, inputs, i, error);
            pgc_error_add(error, ": axis %" PRId32 " must be %s, which is already %" PRId64, axis,
                          description->size_names[size], sizes[size]);
            return blame_all_inputs(info, inputs, error);
        }
    }
    for (size_t i = 0; i < description->size_count; i++)
        if (sizes[i] < 0) sizes[i] = 0;
    return PGC_OK;
}

/* ---- The plan's values ---- */

static size_t first_rule_value(const pgc_info *info) {
    size_t position = 1;
    for (size_t i = 0; i < info->output_count; i++) position += (size_t)info->outputs[i].rank;
    return position;
}

/* The plan function's arithmetic wraps around. So this walks up to the real sizes by doubling.
 * A doubling makes a product of up to 16 sizes at most 2^16 times larger, so a value must be seen
 * between MAX_PLAN_VALUE and 2^63 before it can wrap. Returns false if one is. */
static bool evaluate(Plan *plan) {
    const Description *description = plan->description;
    size_t checked = first_rule_value(&plan->entry->info) + 2 * plan->entry->rule_count;
    int halvings = 0;
    for (size_t i = 0; i < description->size_count; i++)
        while (plan->sizes[i] > (int64_t)1 << halvings) halvings++;
    for (; halvings >= 0; halvings--) {
        for (size_t i = 0; i < description->size_count; i++)
            plan->trial_sizes[i] = (plan->sizes[i] + ((int64_t)1 << halvings) - 1) >> halvings;
        plan->entry->code.plan(plan->trial_sizes, plan->values);
        for (size_t i = 0; i < checked; i++)
            if (plan->values[i] > MAX_PLAN_VALUE || plan->values[i] < -MAX_PLAN_VALUE) return false;
    }
    return true;
}

static bool meets_rules(const Plan *plan, pgc_error *error) {
    const int64_t *sides = plan->values + first_rule_value(&plan->entry->info);
    for (size_t i = 0; i < plan->entry->rule_count; i++) {
        const SizeRule *rule = &plan->entry->rules[i];
        int64_t left = sides[2 * i], right = sides[2 * i + 1];
        if (rule->at_least ? left >= right : left == right) continue;
        pgc_error_set(error, "%s: expected %s %s %s, found %" PRId64 " %s %" PRId64, rule->reason,
                      rule->left, rule->at_least ? ">=" : "==", rule->right, left,
                      rule->at_least ? "<" : "!=", right);
        return false;
    }
    return true;
}

static bool has_valid_outputs(const Plan *plan, pgc_error *error) {
    const pgc_info *info = &plan->entry->info;
    const int64_t *shape = plan->values + 1;
    for (size_t i = 0; i < info->output_count; shape += info->outputs[i++].rank) {
        if (pgc_found_axes(plan->entry, i) || is_valid_shape(info->outputs[i].rank, shape))
            continue;
        pgc_error_about(error, "output", info->outputs, i);
        pgc_error_add(error, "expected no negative size and at most 2^40 elements, found ");
        pgc_error_add_type(error, info->outputs[i].dtype, info->outputs[i].rank, shape);
        return false;
    }
    return true;
}

static bool compute(Plan *plan, pgc_error *error) {
    if (evaluate(plan)) return meets_rules(plan, error) && has_valid_outputs(plan, error);
    pgc_error_set(error, "the inputs are too large: a size in the model would be over 2^46");
    return false;
}

static pgc_status check_count(const char *kind, const void *tensors, size_t expected, size_t found,
                              pgc_error *error) {
    if (found == expected && (tensors || !expected)) return PGC_OK;
    return FAIL(error, PGC_BAD_ARGUMENT, "expected %zu %s%s, found %zu", expected, kind,
                expected == 1 ? "" : "s", tensors ? found : 0);
}

pgc_status pgc_plan_update(Plan *plan, const pgc_tensor *inputs, size_t input_count,
                           pgc_tensor *outputs, size_t output_count, pgc_error *error) {
    const pgc_info *info = &plan->entry->info;
    TRY(check_count("input", inputs, info->input_count, input_count, error));
    TRY(check_count("output", outputs, info->output_count, output_count, error));
    for (size_t i = 0; i < input_count; i++) TRY(check_input(info, inputs, i, error));
    TRY(bind_sizes(plan, inputs, error));

    size_t size_bytes = plan->description->size_count * sizeof(int64_t);
    if (!plan->is_valid || memcmp(plan->sizes, plan->trial_sizes, size_bytes) != 0) {
        memcpy(plan->sizes, plan->trial_sizes, size_bytes);
        plan->is_valid = compute(plan, error);
        if (!plan->is_valid) return blame_all_inputs(info, inputs, error);
    }
    const int64_t *size = plan->values + 1;
    for (size_t i = 0; i < output_count; i++) {
        outputs[i].dtype = info->outputs[i].dtype;
        outputs[i].rank = info->outputs[i].rank;
        for (int32_t axis = 0; axis < outputs[i].rank; axis++, size++)
            outputs[i].shape[axis] = pgc_found_axes(plan->entry, i) >> axis & 1 ? -1 : *size;
    }
    return PGC_OK;
}

void pgc_plan_complete(Plan *plan, pgc_tensor *outputs) {
    plan->entry->code.plan(plan->trial_sizes, plan->final_values);
    const int64_t *size = plan->final_values + 1;
    for (size_t i = 0; i < plan->entry->info.output_count; i++)
        for (int32_t axis = 0; axis < outputs[i].rank; axis++) outputs[i].shape[axis] = *size++;
}
