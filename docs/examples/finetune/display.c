#include "display.h"

#include <math.h>

enum { SEGMENTS = 7 };

/* Each digit's lit segments, a bit each: from the top clockwise, and then the middle one. */
static const unsigned lit[10] = {0x3f, 0x06, 0x5b, 0x4f, 0x66, 0x6d, 0x7d, 0x07, 0x7f, 0x6f};

/* The centre of each segment, in segment lengths from the digit's centre, with y downwards. */
static const struct {
    double x, y;
} centres[SEGMENTS] = {{0, -1}, {.5, -.5}, {.5, .5}, {0, 1}, {-.5, .5}, {-.5, -.5}, {0, 0}};

/* SplitMix64, scaled to [low, high). */
static double uniform(uint64_t *random, double low, double high) {
    uint64_t bits = *random += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return low + (high - low) * (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

static double distance_to_digit(int digit, double x, double y) {
    double nearest = INFINITY;
    for (int i = 0; i < SEGMENTS; i++) {
        if (!(lit[digit] >> i & 1)) continue;
        double dx = fabs(x - centres[i].x), dy = fabs(y - centres[i].y);
        double along = centres[i].x == 0 ? dx : dy, across = centres[i].x == 0 ? dy : dx;
        double distance = along > 0.5 ? along - 0.5 + across : across;
        if (distance < nearest) nearest = distance;
    }
    return nearest;
}

int draw_display(int64_t number, int64_t channels, int64_t height, int64_t width, float *pixels) {
    uint64_t random = (uint64_t)number;
    int digit = (int)uniform(&random, 0, 10);
    double length = uniform(&random, 0.25, 0.35) * (double)height;
    double centre_x = uniform(&random, 0.4, 0.6) * (double)width;
    double centre_y = uniform(&random, 0.42, 0.58) * (double)height;
    double slant = uniform(&random, -0.25, 0.25);
    double contrast = uniform(&random, 0.5, 1);

    for (int64_t row = 0; row < height; row++) {
        for (int64_t column = 0; column < width; column++) {
            double y = ((double)row + 0.5 - centre_y) / length;
            double x = ((double)column + 0.5 - centre_x) / length + slant * y;
            double ink = fmax(0, 1 - 4 * distance_to_digit(digit, x, y));
            float shade = (float)(1 - contrast * ink + uniform(&random, -0.15, 0.15));
            for (int64_t c = 0; c < channels; c++)
                pixels[(c * height + row) * width + column] = shade;
        }
    }
    return digit;
}
