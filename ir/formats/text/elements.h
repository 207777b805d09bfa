/* Numbers and tensor data as text. What is printed reads back as the same bits. */
#ifndef PGC_IR_FORMATS_TEXT_ELEMENTS_H
#define PGC_IR_FORMATS_TEXT_ELEMENTS_H

#include "ir/core/type.h"
#include "ir/formats/text/scanner.h"

/* A float gets the fewest digits that give it back. A NaN other than the usual one is printed as
 * its bits, as in 0xffc00000. */
void element_print(Text *text, const Tensor *tensor, int64_t position);
void element_parse(Scanner *s, Tensor *tensor, int64_t position);

/* One element if the rank is 0, else a flat list. */
void elements_print(Text *text, const Tensor *tensor);
/* Gives `tensor`, whose type is set, its data: one element for all, a flat list, or nested ones. */
void elements_parse(Scanner *s, Arena *arena, Tensor *tensor);

#endif
