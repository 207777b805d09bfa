#include <string.h>

#include "ir/formats/tensors/npy.h"
#include "ir/formats/tensors/safetensors.h"
#include "tests/ir/formats/scratch.h"

static bool read_npy(Scratch *s, const char *path, Tensor *tensor) {
    Bytes file;
    *tensor = (Tensor){0};
    return file_map(s->arena, path, &file, &s->diag) &&
           (npy_parse(s->arena, file, tensor, &s->diag) || diag_context(&s->diag, "%s", path));
}

static Tensor counting(Scratch *s, DType dtype, Ints shape) {
    Tensor tensor = {dtype, shape};
    assert_true(tensor_allocate(s->arena, &tensor));
    for (int64_t i = 0; i < tensor_count(&tensor); i++) tensor_set_int(&tensor, i, i);
    return tensor;
}

static void assert_same(const Tensor *found, Tensor expected) {
    assert_non_null(found);
    assert_true(type_equal(tensor_type(found), tensor_type(&expected)));
    assert_memory_equal(found->data, expected.data, tensor_bytes(&expected));
}

/* ---- npy ---- */

static const char *write_npy(Scratch *s, int version, const char *header, const void *data,
                             size_t size) {
    unsigned char lead[6] = {(unsigned char)version, 0, (unsigned char)strlen(header)};
    Bytes pieces[] = {
        bytes_of("\x93NUMPY"), {lead, version == 1 ? 4 : 6}, bytes_of(header), {data, size}};
    return scratch_write(s, "x.npy", pieces, COUNT_OF(pieces));
}

static const char *save_npy(Scratch *s, Tensor tensor) {
    const char *path = scratch_path(s, "x.npy");
    Staging *staging = staging_create(s->arena);
    assert_true(npy_stage(staging, path, &tensor, &s->diag) && staging_commit(staging, &s->diag));
    return path;
}

static void npy_keeps_every_type_and_shape(void **state) {
    Scratch *s = *state;
    const Ints shapes[] = {{0}, INTS(5), INTS(2, 0, 3), INTS(2, 3, 4), ints_repeat(MAX_RANK, 1)};
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        for (int i = 0; i < COUNT_OF(shapes); i++) {
            Tensor written = counting(s, (DType)dtype, shapes[i]), read;
            assert_true(read_npy(s, save_npy(s, written), &read));
            assert_same(&read, written);
        }
    }
}

static void npy_is_written_as_numpy_expects(void **state) {
    Scratch *s = *state;
    Bytes file;
    assert_true(file_map(s->arena, save_npy(s, counting(s, I16, INTS(3))), &file, &s->diag));
    static const char start[] =
        "\x93NUMPY\x01\x00\x76\x00{'descr': '<i2', 'fortran_order': False, 'shape': (3,), }  ";
    assert_int_equal(file.size, 128 + 6);
    assert_memory_equal(file.data, start, sizeof start - 1);
    assert_memory_equal(file.data + 126, " \n\0\0\1\0\2\0", 8);
}

static void npy_reads_fortran_order_and_big_endian_in_each_version(void **state) {
    Scratch *s = *state;
    static const unsigned char data[] = {0, 0, 0, 6, 0, 2, 0, 8, 0, 4, 0, 10,
                                         0, 1, 0, 7, 0, 3, 0, 9, 0, 5, 0, 11};
    const char *header = "{\"shape\":(2L,3L,2L),\"fortran_order\":True,\"descr\":\">i2\"}\n";
    for (int version = 1; version <= 3; version++) {
        Tensor read;
        const char *path = write_npy(s, version, header, data, sizeof data);
        assert_true(read_npy(s, path, &read));
        assert_same(&read, counting(s, I16, INTS(2, 3, 2)));
    }
}

static void npy_reads_any_nonzero_byte_as_true(void **state) {
    Scratch *s = *state;
    const char *header = "{'descr': '|b1', 'fortran_order': False, 'shape': (3,)}";
    Tensor read;
    assert_true(read_npy(s, write_npy(s, 1, header, "\0\xff\2", 3), &read));
    assert_memory_equal(read.data, "\0\1\1", 3);
}

static void npy_refuses_bad_headers(void **state) {
    Scratch *s = *state;
    static const char *const cases[][3] = {
        {"'<f4'", "(3,)", "x.npy: expected 12 bytes of data for f32[3], found 8"},
        {"'<f4'", "(1,)", "expected 4 bytes of data for f32[1], found 8"},
        {"'<c8'", "(1,)", "found '<c8'"},
        {"'|O'", "(1,)", "found '|O'"},
        {"[('a', '<f4')]", "(2,)", "expected a plain array"},
        {"'<f4'", "(-2,)", "expected a plain array"},
        {"'<f4'", "(99999999999999999999999,)", "expected a plain array"},
        {"'<f4'", "(1,1,1,1,1,1,1,1,1,1,1,1,2)", "at most 12 axes"},
        {"'<f4'", "(4294967296, 4294967296)", "is too large"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *header =
            arena_printf(s->arena, "{'descr': %s, 'fortran_order': False, 'shape': %s}",
                         cases[i][0], cases[i][1]);
        assert_false(read_npy(s, write_npy(s, 1, header, "12345678", 8), &(Tensor){0}));
        assert_reported(s, cases[i][2]);
    }
    assert_false(read_npy(s, write_npy(s, 4, "{}", "", 0), &(Tensor){0}));
    assert_reported(s, "version 1 to 3, found 4");
}

static void npy_refuses_every_truncation(void **state) {
    Scratch *s = *state;
    Bytes file;
    assert_true(file_map(s->arena, save_npy(s, counting(s, F32, INTS(2))), &file, &s->diag));
    while (file.size--) {
        assert_false(read_npy(s, scratch_write(s, "cut.npy", &file, 1), &(Tensor){0}));
        assert_reported(s, "cut.npy: ");
    }
}

/* ---- safetensors ---- */

static bool save_tensors(Scratch *s, const NamedTensor *tensors, int count) {
    Staging *staging = staging_create(s->arena);
    return safetensors_stage(staging, scratch_path(s, "w"), tensors, count, &s->diag) &&
           staging_commit(staging, &s->diag);
}

static void safetensors_keeps_and_aligns_every_type(void **state) {
    Scratch *s = *state;
    NamedTensor tensors[DTYPE_COUNT + 2] = {{"empty", counting(s, F32, INTS(0, 2))},
                                            {"\"odd\"\n\xc3\xa9", counting(s, U8, (Ints){0})}};
    for (int i = 0; i < DTYPE_COUNT; i++)
        tensors[i + 2] = (NamedTensor){dtype_name((DType)i), counting(s, (DType)i, INTS(3, 1))};
    assert_true(save_tensors(s, tensors, COUNT_OF(tensors)));

    Safetensors file;
    assert_true(safetensors_read(s->arena, scratch_path(s, "w"), &file, &s->diag));
    assert_int_equal(file.count, COUNT_OF(tensors));
    assert_int_equal((uintptr_t)file.items[0].tensor.data % 64, 0);
    for (int i = 0; i < COUNT_OF(tensors); i++) {
        const Tensor *found = safetensors_find(&file, tensors[i].name);
        assert_same(found, tensors[i].tensor);
        assert_int_equal((uintptr_t)found->data % (uintptr_t)dtype_size(found->dtype), 0);
    }
    assert_null(safetensors_find(&file, "absent"));
}

static void safetensors_refuses_names_that_it_cannot_hold(void **state) {
    Scratch *s = *state;
    static const char *const names[] = {"first", "__metadata__", "\xff"};
    Tensor one = counting(s, F32, INTS(1));
    for (int i = 0; i < COUNT_OF(names); i++) {
        assert_false(save_tensors(s, (NamedTensor[]){{"first", one}, {names[i], one}}, 2));
        assert_reported(s, names[i]);
        assert_false(is_file(scratch_path(s, "w")));
    }
}

static bool read_with_header(Scratch *s, const char *header, Safetensors *file) {
    uint64_t length = strlen(header);
    Bytes pieces[] = {
        {(const unsigned char *)&length, sizeof length}, bytes_of(header), bytes_of("12345678")};
    return safetensors_read(s->arena, scratch_write(s, "w", pieces, 3), file, &s->diag);
}

#define ENTRY(name, dtype, shape, offsets) \
    "\"" name "\":{\"dtype\":\"" dtype "\",\"shape\":" shape ",\"data_offsets\":" offsets "}"

static void safetensors_skips_metadata(void **state) {
    Scratch *s = *state;
    Safetensors file;
    assert_true(read_with_header(
        s, "{\"__metadata__\":{\"a\":\"b\"}," ENTRY("w", "U8", "[8]", "[0,8]") "}", &file));
    assert_int_equal(file.count, 1);
    assert_memory_equal(file.items[0].tensor.data, "12345678", 8);
}

static void safetensors_refuses_bad_headers(void **state) {
    Scratch *s = *state;
    static const char *const cases[][2] = {
        {ENTRY("w", "F32", "[3]", "[0,8]"), "tensor 'w': expected 12 bytes for f32[3], found 8"},
        {ENTRY("w", "F32", "[3]", "[0,12]"), "truncated: expected 12 bytes of data, found 8"},
        {ENTRY("w", "F32", "[1]", "[0,4]"), "the end of the data at offset 4, found it at 8"},
        {ENTRY("w", "F32", "[1]", "[4,8]"), "a tensor at offset 0, found it at 4"},
        {ENTRY("v", "F32", "[2]", "[0,8]") "," ENTRY("w", "F32", "[1]", "[4,8]"), "offset 8"},
        {ENTRY("w", "F32", "[1]", "[0,4]") "," ENTRY("w", "F32", "[1]", "[4,8]"), "duplicate"},
        {ENTRY("w", "F32", "[1]", "[-4,0]"), "expected a dtype, a shape and two data_offsets"},
        {ENTRY("w", "F32", "[4294967296,4294967296]", "[0,0]"), "is too large"},
        {ENTRY("w", "F8_E4M3", "[8]", "[0,8]"), "unsupported element type F8_E4M3"},
        {ENTRY("w", "BOOL", "[8]", "[0,8]"), "expected bools of 0 or 1, found 49"},
        {"\"w\":", "malformed header"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_false(
            read_with_header(s, arena_printf(s->arena, "{%s}", cases[i][0]), &(Safetensors){0}));
        assert_reported(s, cases[i][1]);
    }
}

static void safetensors_refuses_every_truncation(void **state) {
    Scratch *s = *state;
    Bytes file;
    assert_true(save_tensors(s, &(NamedTensor){"w", counting(s, F32, INTS(2))}, 1));
    assert_true(file_map(s->arena, scratch_path(s, "w"), &file, &s->diag));
    while (file.size--) {
        const char *path = scratch_write(s, "cut", &file, 1);
        assert_false(safetensors_read(s->arena, path, &(Safetensors){0}, &s->diag));
        assert_reported(s, "cut: ");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(npy_keeps_every_type_and_shape),
        SCRATCH_TEST(npy_is_written_as_numpy_expects),
        SCRATCH_TEST(npy_reads_fortran_order_and_big_endian_in_each_version),
        SCRATCH_TEST(npy_reads_any_nonzero_byte_as_true),
        SCRATCH_TEST(npy_refuses_bad_headers),
        SCRATCH_TEST(npy_refuses_every_truncation),
        SCRATCH_TEST(safetensors_keeps_and_aligns_every_type),
        SCRATCH_TEST(safetensors_refuses_names_that_it_cannot_hold),
        SCRATCH_TEST(safetensors_skips_metadata),
        SCRATCH_TEST(safetensors_refuses_bad_headers),
        SCRATCH_TEST(safetensors_refuses_every_truncation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
