#include "regions.h"

#include <math.h>
#include <stdlib.h>

/* PaddleOCR's defaults. A detector marks only the core of a line, which is then grown. */
static const double pixel_threshold = 0.3, region_threshold = 0.6, growth = 1.5, smallest_side = 3;

/* Pixels that touch. */
typedef struct Blob {
    Point *pixels;
    int count;
    double score; /* the sum of their probabilities */
} Blob;

static void take(Blob *blob, float *map, int width, int x, int y) {
    float *pixel = &map[(y * width) + x];
    if (!(*pixel > pixel_threshold)) return;
    blob->pixels[blob->count++] = (Point){x, y};
    blob->score += *pixel;
    *pixel = 0;
}

static void flood(Blob *blob, float *map, int width, int height) {
    for (int i = 0; i < blob->count; i++) {
        int x = (int)blob->pixels[i].x, y = (int)blob->pixels[i].y;
        if (x > 0) take(blob, map, width, x - 1, y);
        if (y > 0) take(blob, map, width, x, y - 1);
        if (x + 1 < width) take(blob, map, width, x + 1, y);
        if (y + 1 < height) take(blob, map, width, x, y + 1);
    }
}

static Point turn(Point p, double angle) {
    return (Point){(p.x * cos(angle)) - (p.y * sin(angle)),
                   (p.x * sin(angle)) + (p.y * cos(angle))};
}

/* The direction in which the pixels spread most. */
static double slant(const Blob *blob) {
    double x = 0, y = 0, xx = 0, xy = 0, yy = 0, n = blob->count;
    for (const Point *p = blob->pixels; p < blob->pixels + blob->count; p++) {
        x += p->x / n;
        y += p->y / n;
        xx += p->x * p->x / n;
        xy += p->x * p->y / n;
        yy += p->y * p->y / n;
    }
    return atan2(2 * (xy - (x * y)), xx - (x * x) - (yy - (y * y))) / 2;
}

/* Returns 0 if the blob is too thin to be text. */
static int enclose(const Blob *blob, Region *region) {
    double angle = slant(blob);
    Point low = {INFINITY, INFINITY}, high = {-INFINITY, -INFINITY};
    for (int i = 0; i < blob->count; i++) {
        Point p = turn(blob->pixels[i], -angle);
        low = (Point){fmin(low.x, p.x), fmin(low.y, p.y)};
        high = (Point){fmax(high.x, p.x), fmax(high.y, p.y)};
    }
    double length = high.x - low.x, thickness = high.y - low.y;
    if (fmin(length, thickness) < smallest_side) return 0;
    double margin = growth * length * thickness / (2 * (length + thickness));
    for (int i = 0; i < 4; i++) {
        Point corner = {i == 0 || i == 3 ? low.x - margin : high.x + margin,
                        i < 2 ? low.y - margin : high.y + margin};
        region->corners[i] = turn(corner, angle);
    }
    return 1;
}

int find_regions(float *map, int width, int height, void (*found)(Region, void *), void *argument) {
    Point *pixels = malloc(sizeof(Point) * (size_t)width * (size_t)height);
    if (!pixels) return -1;
    int count = 0;
    for (int i = 0; i < width * height; i++) {
        Blob blob = {pixels};
        Region region;
        take(&blob, map, width, i % width, i / width);
        flood(&blob, map, width, height);
        if (blob.score > region_threshold * blob.count && enclose(&blob, &region)) {
            found(region, argument);
            count++;
        }
    }
    free(pixels);
    return count;
}
