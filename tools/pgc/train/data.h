/* The files that `pgc train` learns from, and the batches that it cuts from them. */
#ifndef PGC_TOOLS_PGC_TRAIN_DATA_H
#define PGC_TOOLS_PGC_TRAIN_DATA_H

#include "tools/pgc/inputs.h"

/* A file for each input, with the same number of rows. One of rank 0 is the same in each batch. */
typedef struct Dataset {
    Tensor *tensors;
    const char **paths;
    int count; /* 0 if no file was named */
    int label; /* which of them it is, or -1 */
    int64_t rows;
} Dataset;

typedef struct DataFiles {
    const char *input_flag; /* for messages */
    NamedFiles inputs;
    const char *label;
} DataFiles;

/* The label goes to the input that has no file. If all have one, it is for one that --loss adds. */
MUST_USE bool dataset_read(Job *job, Inputs inputs, DataFiles files, Dataset *data);
/* Checks the data against the step's inputs, but for the number of rows. The label is converted. */
MUST_USE bool dataset_fit(Job *job, Inputs inputs, Dataset *data);

typedef struct Order {
    int64_t batch;
    bool shuffles, drops_last;
    uint64_t seed;
    int rank, ranks; /* that share each batch */
} Order;

typedef struct Batches Batches;

/* NULL on an error. */
Batches *batches_create(Job *job, const Dataset *data, Order order);
int64_t batches_in_epoch(const Batches *batches);
/* Of all ranks together, and of this one, which may have none. */
int64_t batch_rows(const Batches *batches, int64_t number);
int64_t own_rows(const Batches *batches, int64_t number);
/* This rank's rows. A batch depends on its number alone, which counts from 0 through all epochs. So
 * training can go on from any step, with any number of ranks. The tensors last until the next call.
 */
const Tensor *batch_at(Batches *batches, int64_t number);

#endif
