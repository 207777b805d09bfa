/* A program as a Graphviz graph: a node for each op, and an edge with its type for each use.
 *
 * A kernel is one node. Params and constants are lines in the nodes that use them, and other work
 * that is the same in every run is grey. */
#ifndef PGC_IR_FORMATS_DOT_DOT_H
#define PGC_IR_FORMATS_DOT_DOT_H

#include "ir/core/graph.h"

void dot_print(Text *text, const Program *program);

#endif
