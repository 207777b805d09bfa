/* From a detector's map of probabilities to a rectangle around each line of text. */
#ifndef REGIONS_H
#define REGIONS_H

typedef struct Point {
    double x, y;
} Point;

/* Its corners in order, in the map's pixels. It may be turned. */
typedef struct Region {
    Point corners[4];
} Region;

/* Calls `found` for each, and erases the map. Returns how many there are, or -1 without memory. */
int find_regions(float *map, int width, int height, void (*found)(Region, void *), void *argument);

#endif
