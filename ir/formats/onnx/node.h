/* What an importer of an ONNX op is. To support an op, add a row to a table in ops/.
 *
 * An importer reads inputs and attributes alike by name, with the readers of ir/formats/node.h. So
 * `arg_axes(n, "axes", rank)` serves the opsets in which that is an attribute and those in which it
 * is an input. It returns its result, or `node_results` for several, in the order of the outputs;
 * one that the node does not want may be NULL or missing at the end. */
#ifndef PGC_IR_FORMATS_ONNX_NODE_H
#define PGC_IR_FORMATS_ONNX_NODE_H

#include "ir/formats/node.h"

enum { OLDEST_OPSET = 7, NEWEST_OPSET = 29 };

/* A signature is `TYPE(INPUT, ...)`, which names the inputs in order. `name...` takes all the rest,
 * for `arg_values`. Without parentheses the inputs are x and y. A type of another domain than the
 * standard one is written `DOMAIN:TYPE`.
 *
 * A type may have several rows: the one with the latest `since` that the opset has reached holds.
 */
typedef struct OnnxImporter {
    const char *signature;
    int since; /* the first opset; 1 will do for any up to OLDEST_OPSET */
    Value *(*import)(Node *n);
    const char *op; /* `n->op`, for an importer with several rows: what to build */
} OnnxImporter;

/* The version of the node's domain that its model, or its function, imports. */
int onnx_opset(const Node *n);
/* Outputs count even if they have no name, which is how a node leaves out one before the last. */
int onnx_output_count(const Node *n);
bool onnx_wants(const Node *n, int output);

/* What a random op needs: the value of RANDOM_STATE, and an attribute `stream` that no other op
 * has, unless it has the same attribute `seed`. The second reads that attribute. */
Value *onnx_random_key(Node *n);
Attr onnx_stream(Node *n);

#endif
