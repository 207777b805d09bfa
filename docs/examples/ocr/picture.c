#include "picture.h"

#include <math.h>
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { CHANNELS = 3, JPEG_QUALITY = 92 };

static unsigned char *pixel_at(const Picture *picture, int x, int y) {
    return picture->pixels + (((size_t)y * (size_t)picture->width + (size_t)x) * CHANNELS);
}

int picture_read(const char *path, Picture *picture) {
    picture->pixels = stbi_load(path, &picture->width, &picture->height, NULL, CHANNELS);
    if (picture->pixels) return 0;
    (void)fprintf(stderr, "%s: cannot read a picture: %s\n", path, stbi_failure_reason());
    return 1;
}

int picture_write(const char *path, const Picture *p) {
    const char *dot = strrchr(path, '.');
    int is_jpeg = dot && (strcasecmp(dot, ".jpg") == 0 || strcasecmp(dot, ".jpeg") == 0);
    if (is_jpeg ? stbi_write_jpg(path, p->width, p->height, CHANNELS, p->pixels, JPEG_QUALITY)
                : stbi_write_png(path, p->width, p->height, CHANNELS, p->pixels, 0))
        return 0;
    perror(path);
    return 1;
}

void picture_free(Picture *picture) { stbi_image_free(picture->pixels); }

/* Interpolates between the four nearest pixels. */
static double sample(const Picture *picture, double x, double y, int channel) {
    x = fmin(fmax(x, 0), picture->width - 1);
    y = fmin(fmax(y, 0), picture->height - 1);
    double sum = 0;
    for (int row = (int)y; row <= (int)ceil(y); row++)
        for (int column = (int)x; column <= (int)ceil(x); column++)
            sum += (1 - fabs(x - column)) * (1 - fabs(y - row)) *
                   pixel_at(picture, column, row)[channel];
    return sum;
}

float *picture_planes(const Picture *picture, int width, int height) {
    static const double mean[] = {0.485, 0.456, 0.406}, deviation[] = {0.229, 0.224, 0.225};
    float *planes = malloc(sizeof(float) * CHANNELS * (size_t)width * (size_t)height),
          *next = planes;
    for (int plane = 0; planes && plane < CHANNELS; plane++) {
        for (int y = 0; y < height; y++) {
            for (int x = 0; x < width; x++) {
                double value =
                    sample(picture, ((x + 0.5) * picture->width / width) - 0.5,
                           ((y + 0.5) * picture->height / height) - 0.5, CHANNELS - 1 - plane);
                *next++ = (float)((value / 255 - mean[plane]) / deviation[plane]);
            }
        }
    }
    return planes;
}

static void draw_dot(Picture *picture, int left, int top, int size) {
    static const unsigned char red[CHANNELS] = {255, 0, 0};
    for (int y = top; y < top + size; y++)
        for (int x = left; x < left + size; x++)
            if (x >= 0 && y >= 0 && x < picture->width && y < picture->height)
                memcpy(pixel_at(picture, x, y), red, sizeof red);
}

void picture_draw_line(Picture *picture, Point from, Point to) {
    int size = 2 + (picture->width / 1000), steps = 1 + (int)hypot(to.x - from.x, to.y - from.y);
    for (int i = 0; i <= steps; i++)
        draw_dot(picture, (int)(from.x + ((to.x - from.x) * i / steps)) - (size / 2),
                 (int)(from.y + ((to.y - from.y) * i / steps)) - (size / 2), size);
}
