/* Gradient ops. None has an importer: `T_grad` goes back through the ops that T was imported as.
 *
 * T reads each operand that gets a gradient through a view of its own, so that the two operands of
 * x * x have separate gradients, as they do in Paddle. The views are removed at the end. */
#include "ir/autodiff/backprop.h"
#include "ir/formats/paddle/flow.h"
#include "ir/formats/paddle/training.h"

struct Trace {
    const Op *before, *last; /* its ops lie after the first, up to the second */
    Values *operands;        /* by slot */
    Value ***results;        /* by slot and item; NULL where the importer gives none */
    bool is_flow;
};

static Trace *trace_of(Import *im, const SourceOp *op) {
    return im->traces[op - im->source->ops.items];
}

/* It stands on a block's argument until the end, so that nothing takes it for a constant: a loop
 * would copy that into its body, out of the gradient's reach. */
static Value *own_view(Import *im, Value *value) {
    if (value_is_poison(value) || !dtype_is_float(value_dtype(value))) return value;
    Block *nowhere = block_create(block_function(builder_block(im->b)));
    Value *unknown = block_add_argument(nowhere, value_type(value), NULL);
    Value *view =
        ir_op(im->b, "reshape", VALUES(unknown), ATTRS(attr_dims("shape", value_shape(value))));
    VEC_PUSH(im->arena, &im->views, (View){view, value});
    return view;
}

static void start_trace(Import *im, const SourceOp *op, Values *operands) {
    Trace *trace = NEW(im->arena, Trace);
    *trace =
        (Trace){builder_previous_op(im->b), .operands = operands, .is_flow = op->blocks.count > 0};
    im->traces[op - im->source->ops.items] = trace;
}

void trace_begin(Import *im, const SourceOp *op, Values *operands) {
    for (int i = 0; i < op->wanted.count; i++) {
        const Link *link = &op->wanted.items[i];
        Value **operand = (Value **)&operands[link->slot].at[link->item];
        *operand = own_view(im, *operand);
    }
    start_trace(im, op, operands);
}

/* A block reads its variables by name, so they hold the views meanwhile. */
void trace_flow(Import *im, const FlowImporter *flow, const SourceOp *op) {
    int errors = im->problems.count, count = op->wanted.count;
    Values *operands = NEW_ARRAY(im->arena, Values, op->inputs.count);
    for (int i = 0; i < op->inputs.count; i++)
        operands[i].at = NEW_ARRAY(im->arena, Value *, op->inputs.items[i].variables.count);
    View *views = NEW_ARRAY(im->arena, View, count);
    for (int i = 0; i < count; i++) {
        Link link = op->wanted.items[i];
        const Variable *variable = op->inputs.items[link.slot].variables.items[link.item];
        if (variable->is_array) {
            flow_fail(im, op, "unsupported gradient of a tensor array");
            return;
        }
        Value *value = import_read(im, variable),
              **operand = (Value **)&operands[link.slot].at[link.item];
        if (!*operand) *operand = own_view(im, value);
        views[i] = (View){*operand, value};
        im->bindings[variable->id].value = *operand;
    }
    start_trace(im, op, operands);
    flow->import(im, op);
    if (im->problems.count == errors) trace_end(im, op);
    for (int i = count - 1; i >= 0; i--) {
        Link link = op->wanted.items[i];
        Binding *binding =
            &im->bindings[op->inputs.items[link.slot].variables.items[link.item]->id];
        if (binding->value == views[i].view) binding->value = views[i].value;
    }
}

void trace_end(Import *im, const SourceOp *op) {
    Trace *trace = trace_of(im, op);
    trace->last = builder_previous_op(im->b);
    trace->results = NEW_ARRAY(im->arena, Value **, op->outputs.count);
    for (int i = 0; i < op->outputs.count; i++) {
        Variables variables = op->outputs.items[i].variables;
        trace->results[i] = NEW_ARRAY(im->arena, Value *, variables.count);
        for (int k = 0; k < variables.count; k++)
            trace->results[i][k] = im->bindings[variables.items[k]->id].value;
    }
}

/* Paddle leaves unwritten the gradient of a result that the loss does not need. */
static bool is_left_out(const Import *im, const Links *seeds, int index) {
    int written = 0;
    for (int i = 0; i < seeds->count; i++)
        written += im->bindings[seeds->items[i].gradient->id].value != NULL;
    const Variable *seed = seeds->items[index].gradient;
    return written > 0 && !seed->is_weight && !im->bindings[seed->id].value;
}

static Value *fitted_seed(Builder *b, Value *seed, const Value *result) {
    seed = flow_match_rank(b, seed, result);
    if (value_rank(seed) != value_rank(result))
        return ir_error(b, "expected a gradient like %s, found %s", ir_type_name(b, result),
                        ir_type_name(b, seed));
    for (int axis = 0; axis < value_rank(seed); axis++)
        if (!ir_require(b, value_dim(seed, axis), RELATION_EQUAL, value_dim(result, axis),
                        "axis %d of the gradient", axis))
            return ir_poison(b);
    return ir_reshape(b, seed, value_shape(result));
}

static bool add_seeds(Import *im, Backprop *p, const Trace *trace, const Links *seeds) {
    for (int i = 0; i < seeds->count; i++) {
        const Link *link = &seeds->items[i];
        if (is_left_out(im, seeds, i)) continue;
        Value *result = trace->results[link->slot][link->item];
        if (!result && trace->is_flow) continue; /* its block is never run */
        Value *seed = import_read(im, link->gradient);
        if (!result)
            seed = import_report(im, arena_printf(im->arena, "'%s' is for an unsupported result",
                                                  link->gradient->name));
        if (value_is_poison(seed) || value_is_poison(result)) return false;
        seed = fitted_seed(im->b, seed, result);
        if (value_is_poison(seed)) return false;
        backprop_add(p, result, seed);
    }
    return diag_ok(im->problems.of_builder);
}

static bool go_back(Import *im, const Trace *trace, const Pairing *pair) {
    Backprop *p = backprop_create(im->arena, im->b, false);
    for (int i = 0; i < pair->wants.count; i++)
        backprop_vary(p, trace->operands[pair->wants.items[i].slot].at[pair->wants.items[i].item]);
    const Op *first = trace->before ? op_next(trace->before) : block_first(builder_block(im->b));
    if (trace->last == trace->before) first = NULL;
    backprop_trace(p, first, trace->last);
    if (!add_seeds(im, p, trace, &pair->seeds)) return false;
    backprop_run(p, first, trace->last);

    builder_set_origin(im->b, im->origin);
    for (int i = 0; i < pair->wants.count && diag_ok(im->problems.of_builder); i++) {
        const Link *link = &pair->wants.items[i];
        const Value *operand = trace->operands[link->slot].at[link->item];
        if (value_is_poison(operand)) return false;
        Value *gradient = backprop_gradient(p, operand);
        import_write(im, link->gradient,
                     gradient ? gradient : ir_full(im->b, value_type(operand), 0));
    }
    return diag_ok(im->problems.of_builder);
}

/* NULL if the op can be imported. */
static const char *obstacle(Import *im, const SourceOp *op) {
    const char *type = forward_type(im->arena, op->type);
    if (!op->pairing) return "unsupported gradient op inside control flow";
    if (forward_type(im->arena, type)) return "unsupported gradient of a gradient op";
    if (op->pairing->forward >= 0) return NULL;
    return arena_printf(im->arena, "no earlier %s op has the variables of this gradient op", type);
}

void import_gradient(Import *im, const SourceOp *op) {
    const char *message = obstacle(im, op);
    const Trace *trace = message ? NULL : im->traces[op->pairing->forward];
    /* A forward op that failed has been reported. */
    bool ok = trace && trace->results && go_back(im, trace, op->pairing);
    problems_drain(&im->problems, true);
    if (!ok) flow_fail(im, op, message);
}

void tidy_gradients(Import *im) {
    /* A later view may stand for an earlier one. */
    for (int i = im->views.count - 1; i >= 0; i--)
        value_replace(im->views.items[i].view, im->views.items[i].value);
    program_refresh_facts(builder_program(im->b));
    Op *op = op_previous(block_last(builder_block(im->b)));
    for (Op *previous; op; op = previous) {
        previous = op_previous(op);
        if (!op_is_used(op)) op_erase(op);
    }
}
