#include <stdlib.h>
#include <string.h>

#include "runtime/weights_header.h"
#include "tests/runtime/stand_in.h"

static void assert_refused(const char *header, size_t cut, const char *message) {
    pgc_model *model = NULL;
    pgc_error error;
    assert_int_equal(load_with_header(&stand_in, header, cut, &model, &error), PGC_BAD_WEIGHTS);
    assert_null(model);
    assert_says(&error, "weights-");
    assert_says(&error, message);
}

static void accepts_any_order_spacing_and_metadata(void **state) {
    (void)state;
    static const char *const headers[] = {
        GOOD_HEADER "   ",
        "{\"__metadata__\":{\"format\":\"p\\\"t\"}," BIAS_ENTRY "," SCALE_ENTRY "}",
        " {\n" BIAS_ENTRY " , \"sc\\u0061le\" : { \"data_offsets\" : [ 0 , 8 ] , \"shape\" : [ 2 ],"
        "\"dtype\" : \"F32\" }, \"__metadata__\": null }\n",
    };
    for (size_t i = 0; i < sizeof headers / sizeof headers[0]; i++) {
        pgc_model *model = NULL;
        assert_int_equal(load_with_header(&stand_in, headers[i], 0, &model, NULL), PGC_OK);
        pgc_free(model);
    }
}

static void decodes_escapes_in_names(void **state) {
    (void)state;
    char text[] = "{\"a\\n\\\\\\/\\u00e9\\u4E2D\\ud83d\\ude00\":"
                  "{\"dtype\":\"U8\",\"shape\":[4,5],\"data_offsets\":[6,26]}}";
    HeaderReader reader = pgc_header_open(text, strlen(text));
    HeaderEntry entry;
    assert_true(pgc_header_next(&reader, &entry));
    assert_string_equal(entry.name, "a\n\\/\xc3\xa9\xe4\xb8\xad\xf0\x9f\x98\x80");
    assert_int_equal(entry.rank, 2);
    assert_int_equal(entry.shape[1], 5);
    assert_int_equal(entry.end, 26);
    assert_false(pgc_header_next(&reader, &entry));
    assert_null(reader.expected);
}

#define WITH_SCALE(dtype, shape, offsets)                                       \
    "{" BIAS_ENTRY ",\"scale\":{\"dtype\":\"" dtype "\",\"shape\":[" shape "]," \
    "\"data_offsets\":[" offsets "]}}"

static void names_what_differs_from_the_model(void **state) {
    (void)state;
    assert_refused(WITH_SCALE("I32", "2", "0,8"), 0, "'scale': expected f32[2], found i32[2]");
    assert_refused(WITH_SCALE("F32", "1,2", "0,8"), 0, "'scale': expected f32[2], found f32[1,2]");
    assert_refused(WITH_SCALE("F32", "3", "0,12"), 0, "'scale': expected f32[2], found f32[3]");
    assert_refused(WITH_SCALE("F8_E4M3", "2", "0,2"), 0, "found the element type 'F8_E4M3'");
    assert_refused(WITH_SCALE("F32", "2", "0,4"), 0, "'scale': expected 8 bytes, found 4");
    assert_refused(WITH_SCALE("F32", "2", "8,16"), 0, "'scale' is truncated");
    assert_refused("{" SCALE_ENTRY "}", 0, "expected tensor 'bias' (f32[]), found none");
    assert_refused("{" BIAS_ENTRY "," BIAS_ENTRY "}", 0, "'bias' appears twice");
    assert_refused("{\"a\\nb\":{\"dtype\":\"U8\",\"shape\":[],\"data_offsets\":[0,1]}," SCALE_ENTRY
                   "," BIAS_ENTRY "}",
                   0, "found tensor 'a\\x0ab', which this model does not have");
}

static void refuses_broken_json(void **state) {
    (void)state;
    assert_refused("[]", 0, "expected '{' at byte 8");
    assert_refused(GOOD_HEADER "x", 0, "expected the end of the header");
    assert_refused("{" BIAS_ENTRY ",}", 0, "expected a string");
    assert_refused("{\"bias\":{\"dtype\":\"F32\"}}", 0, "a shape and two data_offsets");
    assert_refused("{\"bias\":{\"stride\":[1]}}", 0, "only the keys");
    assert_refused("{\"\\u0000\":{}}", 0, "a valid escape");
    assert_refused("{\"\\ud83dx\":{}}", 0, "a valid escape");
    assert_refused(WITH_SCALE("F32", "-2", "0,8"), 0, "expected a number");
    assert_refused(WITH_SCALE("F32", "2", "0,99999999999999999999"), 0, "expected a number");
    assert_refused(WITH_SCALE("F32", "1,1,1,1,1,1,1,1,1,1,1,1,2", "0,8"), 0, "a shorter list");
}

static void refuses_every_truncation(void **state) {
    (void)state;
    static const char whole[] = GOOD_HEADER;
    for (size_t cut = 1; cut <= 8 + strlen(whole) + 12; cut++)
        assert_refused(whole, cut, "truncated");
    for (size_t length = 0; length < strlen(whole); length++) {
        char *header = strndup(whole, length);
        assert_refused(header, 0, "broken safetensors header");
        free(header);
    }
}

static void names_the_file_that_it_looked_for(void **state) {
    (void)state;
    pgc_model *model = NULL;
    pgc_error error;
    assert_int_equal(pgc_load(&stand_in, NULL, &model, &error), PGC_BAD_WEIGHTS);
    assert_says(&error, "/weights_test.safetensors: cannot open the weights");
    pgc_load_options folder = {sizeof folder, "."};
    assert_int_equal(pgc_load(&stand_in, &folder, &model, &error), PGC_BAD_WEIGHTS);
    assert_says(&error, "found a folder");
}

static void refuses_a_path_that_it_would_not_read(void **state) {
    (void)state;
    Description embedded = stand_in;
    embedded.bound_count = 0;
    pgc_model *model = NULL;
    pgc_error error;
    assert_int_equal(load_with_header(&embedded, "{}", 0, &model, &error), PGC_BAD_ARGUMENT);
    assert_says(&error, "the model holds its weights");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accepts_any_order_spacing_and_metadata),
        cmocka_unit_test(decodes_escapes_in_names),
        cmocka_unit_test(names_what_differs_from_the_model),
        cmocka_unit_test(refuses_broken_json),
        cmocka_unit_test(refuses_every_truncation),
        cmocka_unit_test(names_the_file_that_it_looked_for),
        cmocka_unit_test(refuses_a_path_that_it_would_not_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
