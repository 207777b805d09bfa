/* Marks the text in a picture, and prints the corners of each region.
 *
 * usage: find_text DETECTOR PICTURE MARKED */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "detector.h"
#include "picture.h"

static const double longest_side = 960, side_step = 32;

typedef struct Canvas {
    Picture *picture;
    Point scale; /* from the map's pixels to the picture's */
} Canvas;

static void mark(Region region, void *argument) {
    const Canvas *canvas = argument;
    Point *corners = region.corners;
    for (int i = 0; i < 4; i++) {
        corners[i] =
            (Point){(corners[i].x + 0.5) * canvas->scale.x, (corners[i].y + 0.5) * canvas->scale.y};
        printf("%.0f,%.0f%s", corners[i].x, corners[i].y, i < 3 ? " " : "\n");
    }
    for (int i = 0; i < 4; i++)
        picture_draw_line(canvas->picture, corners[i], corners[(i + 1) % 4]);
}

/* `fixed` is the detector's own size, or -1 if it takes any multiple of the step. */
static int input_side(const Picture *picture, int side, int64_t fixed) {
    double scale = fmin(1, longest_side / fmax(picture->width, picture->height));
    return fixed > 0 ? (int)fixed : (int)(side_step * fmax(1, round(side * scale / side_step)));
}

static int find_text(Detector *detector, Picture *picture) {
    int height = input_side(picture, picture->height, detector->input.shape[2]);
    int width = input_side(picture, picture->width, detector->input.shape[3]);
    pgc_tensor image = {PGC_F32, 4, {1, 3, height, width}, picture_planes(picture, width, height)};
    pgc_tensor map = {0};
    int failed = detector_run(detector, &image, &map);
    free(image.data);
    if (failed) return 1;

    height = (int)map.shape[2];
    width = (int)map.shape[3];
    Canvas canvas = {picture, {(double)picture->width / width, (double)picture->height / height}};
    if (find_regions(map.data, width, height, mark, &canvas) >= 0) return 0;
    perror("find_text");
    return 1;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        (void)fputs("usage: find_text DETECTOR PICTURE MARKED\n", stderr);
        return 2;
    }
    Picture picture = {0};
    Detector detector = {0};
    int failed = picture_read(argv[2], &picture) || detector_open(argv[1], &detector) ||
                 find_text(&detector, &picture) || picture_write(argv[3], &picture);
    detector_close(&detector);
    picture_free(&picture);
    return failed;
}
