/* Ops that an OpSet maps: shows each to its import function as a ForeignOp. */
#include "ir/formats/foreign.h"
#include "ir/formats/onnx/import.h"

/* A mapping of `DOMAIN:TYPE` comes before one of `TYPE`, which serves any domain. */
ImportFunction *plugin_importer(const Import *im, const Ox__Node *node) {
    const OpSet *ops = im->options->ops;
    ImportFunction *import = op_set_importer(ops, SOURCE_ONNX, qualified_type(im->arena, node));
    return import ? import : op_set_importer(ops, SOURCE_ONNX, node->type);
}

static DType dtype_with_code(int64_t code) { return onnx_element_type(code).dtype; }

static ForeignOp as_foreign(const Node *n) {
    const OnnxNode *node = onnx_node(n);
    ForeignOp foreign = {n->b, n->arena, node->proto->type, dtype_with_code};
    for (int i = 0; i < node->inputs.count; i++)
        VEC_PUSH(n->arena, &foreign.operands,
                 (ForeignOperand){NULL, {&node->inputs.at[i], node->inputs.at[i] != NULL}});
    for (int i = 0; i < onnx_output_count(n); i++)
        VEC_PUSH(n->arena, &foreign.results, (ForeignResult){NULL, 1});
    for (int i = 0; i < n->arguments.count; i++) {
        const SourceAttr *attr = n->arguments.items[i].attr;
        if (attr) VEC_PUSH(n->arena, &foreign.attrs, foreign_attr(attr));
    }
    return foreign;
}

static void refuse_unread(Node *n, const ForeignOp *foreign) {
    for (int i = 0; i < foreign->operands.count; i++) {
        const ForeignOperand *operand = &foreign->operands.items[i];
        if (operand->values.count && !operand->is_read) node_refuse(n, "unsupported input %d", i);
    }
    const ForeignAttr *attr = foreign->attrs.items;
    for (int i = 0; i < n->arguments.count; i++) {
        Argument *argument = &n->arguments.items[i];
        argument->is_read = !argument->attr || attr++->is_read;
    }
}

Value *import_by_plugin(Node *n) {
    ForeignOp foreign = as_foreign(n);
    plugin_importer(onnx_node(n)->import, onnx_node(n)->proto)(n->b, &foreign);
    refuse_unread(n, &foreign);
    Value **results = NEW_ARRAY(n->arena, Value *, foreign.results.count);
    for (int i = 0; i < foreign.results.count; i++)
        if (foreign.results.items[i].values.count)
            results[i] = foreign.results.items[i].values.items[0];
    return node_results(n, (Values){results, foreign.results.count});
}
