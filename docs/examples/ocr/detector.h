/* A model that is named at run time: a library from `pgc compile`, or a program, which is compiled.
 */
#ifndef DETECTOR_H
#define DETECTOR_H

#include <pgc_model.h>

typedef struct Detector {
    void *library;
    pgc_model *model;
    pgc_context *context;
    pgc_tensor_info input;
} Detector;

/* These two return 0 on success, and else have said why not. Close the detector either way. */
int detector_open(const char *path, Detector *detector);
/* The map is the detector's, until its next run. */
int detector_run(Detector *detector, const pgc_tensor *image, pgc_tensor *map);
void detector_close(Detector *detector);

#endif
