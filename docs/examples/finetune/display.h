/* The new task: pictures of a digit on a seven-segment display, dark on light. */
#ifndef DISPLAY_H
#define DISPLAY_H

#include <stdint.h>

/* Fills `pixels` with picture `number` of an endless series, and returns the digit that it shows.
 * Its size, place, slant, contrast and noise depend on that number alone. */
int draw_display(int64_t number, int64_t channels, int64_t height, int64_t width, float *pixels);

#endif
