/* PNG and JPEG files, by way of stb. */
#ifndef PICTURE_H
#define PICTURE_H

#include "regions.h"

/* Three bytes a pixel: red, green and blue. */
typedef struct Picture {
    unsigned char *pixels;
    int width, height;
} Picture;

/* These two return 0 on success, and else have said why not. The ending chooses the format. */
int picture_read(const char *path, Picture *picture);
int picture_write(const char *path, const Picture *picture);
void picture_free(Picture *picture);

/* Resized and normalised as PaddleOCR's detectors want it: planes of blue, green and red, in memory
 * from malloc. NULL if there is none. */
float *picture_planes(const Picture *picture, int width, int height);

void picture_draw_line(Picture *picture, Point from, Point to);

#endif
