/* Ops that an OpSet maps: shows each to its import function as a ForeignOp. */
#include <string.h>

#include "ir/formats/foreign.h"
#include "ir/formats/paddle/node.h"

/* PIR keeps user-defined ops in dialect 3. */
static const char *type_without_dialect(const char *type) {
    return strncmp(type, "3.", 2) == 0 ? type + 2 : type;
}

ImportFunction *custom_importer(const OpSet *set, const SourceOp *op) {
    return op_set_importer(set, SOURCE_PADDLE, type_without_dialect(op->type));
}

static DType dtype_with_code(int64_t code) {
    const Element *element = element_with_code(code);
    return element ? element->dtype : DTYPE_COUNT;
}

static ForeignOp as_foreign(const Node *n, const SourceOp *op) {
    ForeignOp foreign = {n->b, n->arena, type_without_dialect(op->type), dtype_with_code};
    for (int i = 0; i < op->inputs.count; i++)
        VEC_PUSH(n->arena, &foreign.operands,
                 (ForeignOperand){op->inputs.items[i].name, n->arguments.items[i].values});
    for (int i = 0; i < op->outputs.count; i++)
        VEC_PUSH(n->arena, &foreign.results,
                 (ForeignResult){op->outputs.items[i].name, op->outputs.items[i].variables.count});
    for (int i = 0; i < op->attrs.count; i++)
        VEC_PUSH(n->arena, &foreign.attrs, foreign_attr(&op->attrs.items[i]));
    return foreign;
}

Value *import_custom(Node *n) {
    const SourceOp *op = paddle_node(n)->source;
    ForeignOp foreign = as_foreign(n, op);
    custom_importer(program_ops(builder_program(n->b)), op)(n->b, &foreign);

    /* The node's arguments are the operands and then the attributes. */
    Argument *argument = n->arguments.items;
    for (int i = 0; i < op->inputs.count; i++)
        argument++->is_read = foreign.operands.items[i].is_read;
    for (int i = 0; i < op->attrs.count; i++) argument++->is_read = foreign.attrs.items[i].is_read;

    VEC(Value *) results = {0};
    paddle_node(n)->outputs = (Variables){0};
    for (int i = 0; i < op->outputs.count; i++) {
        const ForeignResult *slot = &foreign.results.items[i];
        for (int k = 0; k < slot->values.count; k++) {
            VEC_PUSH(n->arena, &results, slot->values.items[k]);
            VEC_PUSH(n->arena, &paddle_node(n)->outputs, op->outputs.items[i].variables.items[k]);
        }
    }
    if (results.count) return node_results(n, (Values){results.items, results.count});
    /* An error of the import function's own says more. */
    return diag_ok(builder_diag(n->b)) ? node_error(n, "its import function sets no result")
                                       : ir_poison(n->b);
}
