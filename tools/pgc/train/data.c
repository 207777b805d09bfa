#include "tools/pgc/train/data.h"

#include <string.h>

#include "ir/formats/tensors/convert.h"
#include "tools/pgc/arrays.h"

/* ---- Reading ---- */

static bool place_inputs(Job *job, Inputs inputs, DataFiles files, Dataset *data) {
    for (int i = 0; i < files.inputs.count; i++) {
        NamedFile file = files.inputs.items[i];
        bool is_obvious = !file.name && files.label && inputs.count == 2 && !job->options.step.loss;
        int index = is_obvious ? 0 : find_input(job, inputs, files.input_flag, file.name);
        if (index < 0) return false;
        if (data->paths[index])
            return check_usage(job, diag_error(job->diag, "%s: '%s' is given twice",
                                               files.input_flag, inputs.at[index].name));
        data->paths[index] = file.path;
    }
    return true;
}

static void place_label(const char *path, Dataset *data) {
    data->label = data->count;
    /* A sole input is the data, even if its file was forgotten. */
    for (int i = 0; i < data->count; i++)
        if (!data->paths[i] && data->count > 1) data->label = i;
    data->paths[data->label] = path;
    data->count += data->label == data->count;
}

static bool count_rows(Job *job, Dataset *data) {
    const char *first = NULL;
    data->rows = 1;
    for (int i = 0; i < data->count; i++) {
        Ints shape = data->tensors[i].shape;
        if (shape.count == 0) continue;
        if (shape.at[0] == 0)
            return diag_error(job->diag, "%s: expected rows of data, found none", data->paths[i]);
        if (first && shape.at[0] != data->rows)
            return diag_error(job->diag, "%s: expected %lld rows as in %s, found %lld",
                              data->paths[i], (long long)data->rows, first, (long long)shape.at[0]);
        first = data->paths[i];
        data->rows = shape.at[0];
    }
    return true;
}

bool dataset_read(Job *job, Inputs inputs, DataFiles files, Dataset *data) {
    *data = (Dataset){NEW_ARRAY(job->arena, Tensor, inputs.count + 1),
                      NEW_ARRAY(job->arena, const char *, inputs.count + 1), inputs.count, -1};
    files.inputs = spread_archives(job->arena, inputs, files.inputs);
    if (!place_inputs(job, inputs, files, data)) return false;
    if (files.label) place_label(files.label, data);
    for (int i = 0; i < data->count; i++) {
        if (!data->paths[i])
            return diag_error(job->diag, "%s: input '%s': expected %s, found no %s %s=FILE.npy",
                              job->options.program, inputs.at[i].name, inputs.at[i].type,
                              files.input_flag, inputs.at[i].name);
        const char *name = i < inputs.count ? inputs.at[i].name : "label";
        if (!read_array(job->arena, data->paths[i], name, &data->tensors[i], job->diag))
            return false;
    }
    return count_rows(job, data);
}

/* ---- Fitting ---- */

/* Labels come as [n] or as [n,1]. */
static void fit_label_shape(const pgc_tensor_info *input, Ints *shape) {
    if (shape->count == input->rank + 1 && input->rank && shape->at[input->rank] == 1)
        shape->count--;
    else if (shape->count == input->rank - 1 && shape->count && input->shape[shape->count] == 1)
        shape->at[shape->count++] = 1;
}

/* Labels are in whatever element type NumPy chose, which is not worth a note. */
static bool fit_elements(Job *job, const pgc_tensor_info *input, Dataset *data, int index) {
    DType dtype = (DType)input->dtype;
    Tensor *tensor = &data->tensors[index];
    if (index != data->label)
        return convert_array(job, data->paths[index], input->name, dtype, tensor);
    return tensor_convert(job->arena, tensor, dtype, data->paths[index], NULL, job->diag);
}

/* `found` is the file's type, as it was before its shape was fitted. */
static bool check_rows(Job *job, const pgc_tensor_info *input, const Dataset *data, int index,
                       const char *found) {
    const Tensor *tensor = &data->tensors[index];
    bool has_form = tensor->shape.count == input->rank;
    bool has_sizes = true;
    for (int axis = 1; has_form && axis < input->rank; axis++)
        has_sizes &= input->shape[axis] < 0 || input->shape[axis] == tensor->shape.at[axis];
    if (has_form && has_sizes) return true;
    return diag_error(job->diag, "%s: input '%s': expected the rows of %s, found %s in %s%s",
                      job->options.program, input->name, input->type, found, data->paths[index],
                      has_form && index != data->label ? "; --shape overrides the declared sizes"
                                                       : "");
}

bool dataset_fit(Job *job, Inputs inputs, Dataset *data) {
    const char *program = job->options.program;
    if (data->count < inputs.count && data->label >= 0)
        return diag_error(job->diag, "%s: input '%s': expected %s, found no file for it", program,
                          inputs.at[data->label].name, inputs.at[data->label].type);
    if (data->count < inputs.count)
        return diag_error(
            job->diag,
            "%s: expected labels such as %s, found no file of them; see --label and --eval-label",
            program, inputs.at[data->count].type);
    if (data->count > inputs.count)
        return diag_error(job->diag, "%s: the step takes no label, found %s", program,
                          data->paths[data->label]);
    for (int i = 0; i < inputs.count; i++) {
        const char *found = type_string(job->arena, tensor_type(&data->tensors[i]));
        if (i == data->label) fit_label_shape(&inputs.at[i], &data->tensors[i].shape);
        if (!check_rows(job, &inputs.at[i], data, i, found) ||
            !fit_elements(job, &inputs.at[i], data, i))
            return false;
    }
    return true;
}

/* ---- Batches ---- */

struct Batches {
    const Dataset *data;
    Order order;
    Tensor *tensors;
    int64_t *rows; /* in the order of `epoch` */
    int64_t epoch;
};

Batches *batches_create(Job *job, const Dataset *data, Order order) {
    Batches *b = NEW(job->arena, Batches);
    *b = (Batches){data, order, NEW_ARRAY(job->arena, Tensor, data->count),
                   arena_try_alloc(job->arena, sizeof(int64_t) * (size_t)data->rows), -1};
    bool ok = b->rows != NULL;
    for (int i = 0; ok && i < data->count; i++) {
        Tensor *tensor = &b->tensors[i];
        *tensor = data->tensors[i];
        if (tensor->shape.count) tensor->shape.at[0] = own_rows(b, 0);
        ok = tensor_allocate(job->arena, tensor);
    }
    if (!ok) diag_error(job->diag, "no memory for a batch");
    return ok ? b : NULL;
}

int64_t batches_in_epoch(const Batches *b) {
    return (b->data->rows + (b->order.drops_last ? 0 : b->order.batch - 1)) / b->order.batch;
}

static int64_t first_row(const Batches *b, int64_t number) {
    return number % batches_in_epoch(b) * b->order.batch;
}

int64_t batch_rows(const Batches *b, int64_t number) {
    int64_t left = b->data->rows - first_row(b, number);
    return left < b->order.batch ? left : b->order.batch;
}

/* The first ranks take one more, if the rows do not come out even. */
static int64_t rows_before(const Batches *b, int64_t number, int rank) {
    int64_t rows = batch_rows(b, number), rest = rows % b->order.ranks;
    return rows / b->order.ranks * rank + (rank < rest ? rank : rest);
}

int64_t own_rows(const Batches *b, int64_t number) {
    return rows_before(b, number, b->order.rank + 1) - rows_before(b, number, b->order.rank);
}

/* SplitMix64. */
static uint64_t next_random(uint64_t *state) {
    uint64_t x = *state += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

static void begin_epoch(Batches *b, int64_t epoch) {
    uint64_t seed = b->order.seed, state = next_random(&seed) + (uint64_t)epoch;
    state = next_random(&state);
    for (int64_t i = 0; i < b->data->rows; i++) {
        int64_t other = b->order.shuffles ? (int64_t)(next_random(&state) % (uint64_t)(i + 1)) : i;
        if (other < i) b->rows[i] = b->rows[other];
        b->rows[other] = i;
    }
    b->epoch = epoch;
}

const Tensor *batch_at(Batches *b, int64_t number) {
    if (number / batches_in_epoch(b) != b->epoch) begin_epoch(b, number / batches_in_epoch(b));
    const int64_t *rows = b->rows + first_row(b, number) + rows_before(b, number, b->order.rank);
    for (int i = 0; i < b->data->count; i++) {
        const Tensor *all = &b->data->tensors[i];
        Tensor *batch = &b->tensors[i];
        if (all->shape.count == 0) {
            memcpy(batch->data, all->data, tensor_bytes(all));
            continue;
        }
        size_t bytes = tensor_bytes(all) / (size_t)b->data->rows;
        batch->shape.at[0] = own_rows(b, number);
        for (int64_t k = 0; k < batch->shape.at[0]; k++)
            memcpy((char *)batch->data + ((size_t)k * bytes),
                   (const char *)all->data + ((size_t)rows[k] * bytes), bytes);
    }
    return b->tensors;
}
