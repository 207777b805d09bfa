/* What the parts of the .pgir reader share. */
#ifndef PGC_IR_FORMATS_TEXT_PARSER_H
#define PGC_IR_FORMATS_TEXT_PARSER_H

#include "ir/formats/load.h"
#include "ir/formats/text/scanner.h"

/* Of parentheses, and of bodies. */
enum { MAX_NESTING = 200 };

typedef struct Parser {
    Scanner *s;
    Arena *scratch;
    Program *program;
    Builder *b; /* its errors have no location until they are moved to the scanner's Diag */
    Map *sizes; /* the current function's: from a name to its Dim */
    int nesting;
} Parser;

/* Counts one more level; false, with an error, if that is too many. */
bool enter_nesting(Parser *p);

/* Moves the builder's errors, if any, to the scanner's Diag, at `place`. */
void locate_errors(Parser *p, const char *place);

/* Steps through a list in brackets that has an item an axis, of which `count` have been read. */
bool axis_list_goes_on(Parser *p, int count);
int64_t parse_integer(Parser *p);
Dim parse_dim(Parser *p);
DType parse_dtype(Parser *p);
Type parse_type(Parser *p);
/* A type of fixed size, as a tensor without data. */
Tensor parse_tensor_type(Parser *p);
/* The list in braces, if there is one. */
Attrs parse_attrs(Parser *p, const OpDef *def);
/* `from(...)`, if it is there. */
Origin parse_origin(Parser *p);

/* Reads `(inputs) { ... }`. The options apply to the inputs and outputs. */
void parse_function(Parser *p, Function *function, const LoadOptions *options);
/* Reads `(inputs)`, defines the open sizes, and enters the inputs in `values` by name. */
void parse_inputs(Parser *p, const LoadOptions *options, Map *values);

#endif
