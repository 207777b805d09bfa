/* Non-maximum suppression. Boxes are f32 [left, top, right, bottom].
 *
 * multiclass_nms and matrix_nms take boxes [n, m, 4] and scores [n, classes, m]. multiclass_nms
 * also takes boxes [m, classes, 4], scores [m, classes] and the i32 number of boxes of each image.
 * They give rows [label, score, box] and each row's i32 index among the boxes, both followed by
 * zeros; the i32 number of rows of each image; and their scratch memory.
 *
 * nms_by_class takes the same boxes and scores, the overlap that is too much, and optionally the
 * score that is too little. It gives i64 [n, classes, most], and its scratch memory. */
#include <math.h>

#include "ir/ops/families.h"

/* clang-format off */
C_TEXT(suppression_text,
    enum { CORNERS = 4, ROW_WIDTH = 6 };

    /* Sorted by group, then by falling score, then by order. */
    typedef struct Candidate {
        int32_t group, order, label, box;
        float score, worst_overlap;
    } Candidate;

    typedef struct Image {
        const float *boxes, *scores;
        int64_t count, classes, first_index;
        bool has_class_boxes;
        float border; /* 1 if a box includes its last pixel */
    } Image;

    /* Moves the survivors among the sorted candidates of one class to the front. */
    typedef int64_t Suppress(const KernelCall *call, const Image *image, Candidate *all,
                             int64_t count);

    static bool precedes(const Candidate *a, const Candidate *b) {
        if (a->group != b->group) return a->group < b->group;
        return a->score == b->score ? a->order < b->order : a->score > b->score;
    }

    static void sink(Candidate *heap, int64_t size, int64_t at, Candidate item) {
        for (int64_t child = 2 * at + 1; child < size; at = child, child = 2 * at + 1) {
            if (child + 1 < size && precedes(&heap[child], &heap[child + 1])) child++;
            if (precedes(&heap[child], &item)) break;
            heap[at] = heap[child];
        }
        heap[at] = item;
    }

    /* Keeps and sorts the first `limit`, or all if that is negative. qsort would allocate. */
    static int64_t keep_first(Candidate *all, int64_t count, int64_t limit) {
        int64_t kept = limit >= 0 && limit < count ? limit : count;
        for (int64_t i = kept / 2 - 1; i >= 0; i--) sink(all, kept, i, all[i]);
        for (int64_t i = kept; i < count && kept > 0; i++)
            if (precedes(&all[i], &all[0])) sink(all, kept, 0, all[i]);
        for (int64_t size = kept - 1; size > 0; size--) {
            Candidate last = all[size];
            all[size] = all[0];
            sink(all, size, 0, last);
        }
        return kept;
    }

    static float span(const float *a, const float *b, int axis) {
        float low = a[axis] < b[axis] ? b[axis] : a[axis];
        return (b[axis + 2] < a[axis + 2] ? b[axis + 2] : a[axis + 2]) - low;
    }

    static float area(const float *box, float border) {
        if (box[2] < box[0] || box[3] < box[1]) return 0;
        return (box[2] - box[0] + border) * (box[3] - box[1] + border);
    }

    /* Intersection over union. */
    static float overlap(const float *a, const float *b, float border) {
        if (b[0] > a[2] || b[2] < a[0] || b[1] > a[3] || b[3] < a[1]) return 0;
        float shared = (span(a, b, 0) + border) * (span(a, b, 1) + border);
        return shared / (area(a, border) + area(b, border) - shared);
    }

    static const float *box_of(const Image *image, const Candidate *candidate) {
        return image->boxes + (int64_t)candidate->box * CORNERS;
    }

    static int64_t drop_overlapping(const KernelCall *call, const Image *image, Candidate *all,
                                    int64_t count) {
        float threshold = (float)kernel_float(call, "nms_threshold");
        float eta = (float)kernel_float(call, "eta");
        int64_t kept = 0, most = kernel_int(call, "keep_top_k");
        for (int64_t i = 0; i < count && kept != most; i++) {
            const float *box = box_of(image, &all[i]);
            int64_t k = 0;
            while (k < kept && overlap(box, box_of(image, &all[k]), image->border) <= threshold)
                k++;
            if (k < kept) continue;
            all[kept++] = all[i];
            if (eta < 1 && 2 * threshold > 1) threshold *= eta;
        }
        return kept;
    }

    static int64_t decay_overlapping(const KernelCall *call, const Image *image, Candidate *all,
                                     int64_t count) {
        float sigma = (float)kernel_float(call, "sigma");
        float threshold = (float)kernel_float(call, "post_threshold");
        bool is_gaussian = kernel_int(call, "gaussian") != 0;
        for (int64_t i = 0; i < count; i++) {
            float least = 1;
            for (int64_t k = 0; k < i; k++) {
                float own = overlap(box_of(image, &all[i]), box_of(image, &all[k]), image->border);
                float other = all[k].worst_overlap;
                float decay = is_gaussian ? expf((other * other - own * own) * sigma)
                                          : (float)((1.0 - own) / (1.0 - other));
                if (decay < least) least = decay;
                if (own > all[i].worst_overlap) all[i].worst_overlap = own;
            }
            all[i].score *= least;
        }
        int64_t kept = 0;
        for (int64_t i = 0; i < count; i++)
            if (all[i].score > threshold) all[kept++] = all[i];
        return kept;
    }

    static int64_t best_of_class(const KernelCall *call, const Image *image, int32_t label,
                                 Candidate *all) {
        float threshold = (float)kernel_float(call, "score_threshold");
        int64_t count = 0;
        for (int32_t i = 0; i < image->count; i++) {
            int32_t box = image->has_class_boxes ? (int32_t)(i * image->classes + label) : i;
            float score = image->scores[image->has_class_boxes ? box : label * image->count + i];
            if (score > threshold) all[count++] = (Candidate){0, i, label, box, score, 0};
        }
        return keep_first(all, count, kernel_int(call, "nms_top_k"));
    }

    static int64_t detect(const KernelCall *call, const Image *image, Suppress *suppress,
                          Candidate *all) {
        int64_t count = 0;
        for (int32_t label = 0; label < image->classes; label++) {
            if (label == kernel_int(call, "background")) continue;
            Candidate *own = all + count;
            count += suppress(call, image, own, best_of_class(call, image, label, own));
        }
        for (int64_t i = 0; i < count; i++)
            all[i].order += (int32_t)(all[i].label * image->count);
        count = keep_first(all, count, kernel_int(call, "keep_top_k"));
        if (suppress == decay_overlapping) return count;
        for (int64_t i = 0; i < count; i++)
            all[i].group = image->has_class_boxes ? all[i].order : all[i].label;
        return keep_first(all, count, count);
    }

    static void write_row(const KernelCall *call, const Image *image, const Candidate *found,
                          int64_t position) {
        float *row = (float *)call->results[0].data + position * ROW_WIDTH;
        row[0] = (float)found->label;
        row[1] = found->score;
        memcpy(row + 2, box_of(image, found), CORNERS * sizeof(float));
        ((int32_t *)call->results[1].data)[position] = (int32_t)(image->first_index + found->box);
    }

    static const char *detect_in_batch(const KernelCall *call, Suppress *suppress) {
        const KernelTensor *boxes = &call->operands[0], *scores = &call->operands[1];
        if (scores->count > INT32_MAX) return "expected fewer than 2^31 scores";
        for (int i = 0; i < 2; i++)
            if (call->results[i].count)
                memset(call->results[i].data, 0, (size_t)call->results[i].count * sizeof(float));
        const int32_t *sizes = call->operand_count > 2 ? call->operands[2].data : NULL;
        int32_t *counts = call->results[2].data;
        Candidate *all = call->results[3].data;
        Image image = {boxes->data, scores->data, 0, scores->shape[1], 0, sizes != NULL,
                       kernel_int(call, "normalized") ? 0 : 1};
        for (int64_t i = 0, rows = 0; i < call->results[2].count; i++) {
            image.count = sizes ? sizes[i] : scores->shape[2];
            int64_t box_count = image.count * (sizes ? image.classes : 1);
            if (image.count < 0 || (image.first_index + box_count) * CORNERS > boxes->count)
                return "expected the images' numbers of boxes to fit the boxes";
            counts[i] = (int32_t)detect(call, &image, suppress, all);
            for (int64_t k = 0; k < counts[i]; k++) write_row(call, &image, &all[k], rows++);
            image.first_index += box_count;
            image.boxes += box_count * CORNERS;
            image.scores += image.count * image.classes;
        }
        return NULL;
    }

    static const char *multiclass_nms(const KernelCall *call) {
        return detect_in_batch(call, drop_overlapping);
    }

    static const char *matrix_nms(const KernelCall *call) {
        return detect_in_batch(call, decay_overlapping);
    }

    static const char *nms(const KernelCall *call) {
        const float *boxes = call->operands[0].data;
        float threshold = (float)kernel_float(call, "threshold");
        uint8_t *kept = call->results[0].data;
        for (int64_t i = 0; i < call->results[0].count; i++) {
            kept[i] = 1;
            for (int64_t k = 0; k < i && kept[i]; k++) {
                const float *a = boxes + k * CORNERS, *b = boxes + i * CORNERS;
                if (kept[k] && overlap(a, b, 0) > threshold) kept[i] = 0;
            }
        }
        return NULL;
    }

    static void keep_apart(const float *boxes, const Candidate *all, int64_t count, float threshold,
                           int64_t *kept, int64_t most) {
        int64_t found = 0;
        for (int64_t i = 0; i < count && found < most; i++) {
            const float *box = boxes + (int64_t)all[i].box * CORNERS;
            int64_t k = 0;
            while (k < found && !(overlap(box, boxes + kept[k] * CORNERS, 0) > threshold)) k++;
            if (k == found) kept[found++] = all[i].box;
        }
        while (found < most) kept[found++] = -1;
    }

    static const char *nms_by_class(const KernelCall *call) {
        const KernelTensor *scores = &call->operands[1];
        int64_t classes = scores->shape[1], length = scores->shape[2];
        int64_t most = call->results[0].shape[2];
        if (length > INT32_MAX) return "expected fewer than 2^31 boxes";
        const float *threshold = call->operands[2].data;
        const float *least = call->operand_count > 3 ? call->operands[3].data : NULL;
        Candidate *all = call->results[1].data;
        for (int64_t list = 0; list * most < call->results[0].count; list++) {
            int64_t count = 0;
            for (int32_t i = 0; i < length; i++) {
                float score = ((const float *)scores->data)[list * length + i];
                if (!least || score > *least) all[count++] = (Candidate){0, i, 0, i, score, 0};
            }
            const float *boxes = call->operands[0].data;
            keep_apart(boxes + list / classes * length * CORNERS, all, keep_first(all, count, -1),
                       *threshold, (int64_t *)call->results[0].data + list * most, most);
        }
        return NULL;
    }
);
/* clang-format on */

static bool expect_operand(Builder *b, const Op *op, int index, DType dtype, int rank) {
    const Value *x = op_operand(op, index);
    if (value_dtype(x) == dtype && value_rank(x) == rank) return true;
    ir_error(b, "%s: expected %s of rank %d as operand %d, found %s", op_name(op),
             dtype_name(dtype), rank, index, ir_type_name(b, x));
    return false;
}

static bool expect_boxes(Builder *b, const Op *op, int rank) {
    return expect_operand(b, op, 0, F32, rank) &&
           ir_require(b, value_dim(op_operand(op, 0), rank - 1), RELATION_EQUAL, dim_of(CORNERS),
                      "%s: the coordinates of a box", op_name(op));
}

static Dim at_most(Dim count, int64_t limit) {
    return limit < 0 ? count : dim_min(count, dim_of(limit));
}

static Type room_for_candidates(Dim count) {
    return (Type){I32, DIMS(count, dim_of(sizeof(Candidate) / sizeof(int32_t)))};
}

static void infer_detections(Builder *b, const Op *op, Type *results) {
    const Value *boxes = op_operand(op, 0), *scores = op_operand(op, 1), *sizes = op_operand(op, 2);
    if (!expect_boxes(b, op, 3) || !expect_operand(b, op, 1, F32, sizes ? 2 : 3) ||
        (sizes && !expect_operand(b, op, 2, I32, 1)))
        return;
    unify_sizes(b, value_dim(boxes, 0), value_dim(scores, 0), 0);
    unify_sizes(b, value_dim(boxes, 1), value_dim(scores, sizes ? 1 : 2), 1);

    Dim images = value_dim(sizes ? sizes : scores, 0), count = value_dim(scores, sizes ? 0 : 2);
    Dim survivors = dim_mul(value_dim(scores, 1), at_most(count, op_int(op, "nms_top_k")));
    Dim rows = dim_mul(images, at_most(survivors, op_int(op, "keep_top_k")));
    results[0] = (Type){F32, DIMS(rows, dim_of(ROW_WIDTH))};
    results[1] = (Type){I32, DIMS(rows, dim_of(1))};
    results[2] = (Type){I32, DIMS(images)};
    results[3] = room_for_candidates(dim_add(survivors, count));
}

static void infer_nms_by_class(Builder *b, const Op *op, Type *results) {
    const Value *boxes = op_operand(op, 0), *scores = op_operand(op, 1);
    Dims most = op_dims(op, "most");
    if (!expect_boxes(b, op, 3) || !expect_operand(b, op, 1, F32, 3) ||
        !expect_length(b, op, "most", most.count, 1))
        return;
    for (int i = 2; i < op_operand_count(op); i++) expect_operand(b, op, i, F32, 0);
    unify_sizes(b, value_dim(boxes, 0), value_dim(scores, 0), 0);
    unify_sizes(b, value_dim(boxes, 1), value_dim(scores, 2), 1);
    results[0] = (Type){I64, dims_join(dims_slice(value_shape(scores), 0, 2), most)};
    results[1] = room_for_candidates(value_dim(scores, 2));
}

static void infer_nms(Builder *b, const Op *op, Type *results) {
    if (expect_boxes(b, op, 2)) results[0] = (Type){BOOL, DIMS(value_dim(op_operand(op, 0), 0))};
}

/* clang-format off */
#define DETECTION_ATTRS                                                                   \
    {"score_threshold", ATTR_FLOAT}, {"nms_top_k", ATTR_INT}, {"keep_top_k", ATTR_INT},   \
    {"background", ATTR_INT}, {"normalized", ATTR_BOOL}, {"offsets", ATTR_INTS, ATTR_ANNOTATION}
/* clang-format on */

const OpDef suppression_ops[] = {
    {"multiclass_nms", "each class's best boxes that overlap no better one, by class",
     CLASS_C_KERNEL, .operands = 2, .optional_operands = 1, .extra_results = 3,
     .attrs = ATTR_DEFS({"nms_threshold", ATTR_FLOAT}, {"eta", ATTR_FLOAT}, DETECTION_ATTRS),
     .infer = infer_detections, .kernel = KERNEL_IN(suppression_text, multiclass_nms)},
    {"matrix_nms", "the best boxes once overlaps have lowered their scores, by score",
     CLASS_C_KERNEL, .operands = 2, .extra_results = 3,
     .attrs = ATTR_DEFS({"post_threshold", ATTR_FLOAT}, {"gaussian", ATTR_BOOL},
                        {"sigma", ATTR_FLOAT}, DETECTION_ATTRS),
     .infer = infer_detections, .kernel = KERNEL_IN(suppression_text, matrix_nms)},
    {"nms", "for each box, whether it overlaps no earlier one that is kept", CLASS_C_KERNEL,
     .operands = 1,
     .attrs = ATTR_DEFS({"threshold", ATTR_FLOAT}, {"offsets", ATTR_INTS, ATTR_ANNOTATION}),
     .infer = infer_nms, .kernel = KERNEL_IN(suppression_text, nms)},
    {"nms_by_class", "the indices of each class's best boxes that overlap no better one, then -1",
     CLASS_C_KERNEL, .operands = 3, .optional_operands = 1, .extra_results = 1,
     .attrs = ATTR_DEFS({"most", ATTR_DIMS}, {"offsets", ATTR_INTS, ATTR_ANNOTATION}),
     .infer = infer_nms_by_class, .kernel = KERNEL_IN(suppression_text, nms_by_class)},
    {0},
};
