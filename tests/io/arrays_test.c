#include "dynhlo/arrays.h"
#include "hlo/base/memory.h"
#include "hlo/literal.h"
#include "tests/support/files.h"

#include <string.h>
#include <unistd.h>
#include <zlib.h>

TestSuite(arrays, .init = enter_test_folder, .fini = leave_test_folder);

/* A magic string, the length of the header in `width` bytes, the header, and the data. */
static byte_string framed(byte_string magic, int width, const char *header, byte_string data) {
  text out = {.memory = test_memory()};
  text_append(&out, magic.at, magic.size);
  for (int i = 0; i < width; i++) text_add_char(&out, (char)(strlen(header) >> 8 * i));
  text_add(&out, header);
  text_append(&out, data.at, data.size);
  return (byte_string){out.at, out.size};
}

static byte_string npy(const char *type, const char *order, const char *shape, byte_string data) {
  return framed(BYTES("\x93NUMPY\1\0"), 2,
                arena_printf(test_memory(), "{'descr': %s, 'fortran_order': %s, 'shape': %s, }\n",
                             type, order, shape),
                data);
}

static byte_string safetensors(const char *table, byte_string data) {
  return framed(BYTES(""), 8, table, data);
}

static void put(text *out, int width, uint64_t number) {
  for (int i = 0; i < width; i++) text_add_char(out, (char)(i < 8 ? number >> 8 * i : 0));
}

/* A zip archive as a writer that cannot seek makes it: with no sizes in its local records. */
static byte_string compressed(const char *const *names, const byte_string *members) {
  text out = {.memory = test_memory()}, directory = {.memory = test_memory()};
  size_t count = 0;
  for (; names[count]; count++) {
    const Bytef *bytes = (const Bytef *)members[count].at;
    uLong size = members[count].size, framed_size = compressBound(size);
    Bytef *framed_bytes = NEW_ARRAY(test_memory(), Bytef, framed_size);
    cr_assert_eq(compress(framed_bytes, &framed_size, bytes, size), Z_OK);
    byte_string deflated = {(char *)framed_bytes + 2, framed_size - 6}; /* Without zlib's frame. */
    text_append(&directory, "PK\1\2\24\0\24\0\10\0\10\0\0\0\0\0", 16);
    put(&directory, 4, crc32(0, bytes, (uInt)size));
    put(&directory, 4, deflated.size);
    put(&directory, 4, size);
    put(&directory, 14, strlen(names[count]));
    put(&directory, 4, out.size);
    text_add(&directory, names[count]);
    text_append(&out, "PK\3\4\24\0\10\0\10", 9);
    put(&out, 17, 0);
    put(&out, 4, strlen(names[count]));
    text_add(&out, names[count]);
    text_append(&out, deflated.at, deflated.size);
  }
  size_t start = out.size;
  if (count) text_append(&out, directory.at, directory.size);
  text_append(&out, "PK\5\6\0\0\0\0", 8);
  put(&out, 4, count << 16 | count);
  put(&out, 4, directory.size);
  put(&out, 4, start);
  text_append(&out, "\7\0comment", 9);
  return (byte_string){out.at, out.size};
}

static hlo_error *load(byte_string contents, hlo_arrays **arrays) {
  put_file("given", contents);
  return hlo_arrays_load("given", NULL, arrays);
}

static void expect_values(byte_string contents, const char *const *wanted) {
  hlo_arrays *arrays;
  OK(load(contents, &arrays));
  size_t count = 0;
  for (; wanted[count]; count++) expect_literal(hlo_arrays_value(arrays, count), wanted[count]);
  cr_assert_eq(hlo_arrays_count(arrays), count);
  cr_assert(!hlo_arrays_value(arrays, count) && !hlo_arrays_name(arrays, count));
  hlo_arrays_free(arrays);
}

static hlo_error *load_and_free(byte_string contents) {
  hlo_arrays *arrays;
  hlo_error *error = load(contents, &arrays);
  hlo_arrays_free(arrays);
  return error;
}

Test(arrays, npy_as_people_save_it) {
  expect_values(npy("'<i2'", "False", "(2,)", BYTES("\1\0\xfe\xff")), ARGS("s16[2] {1, -2}"));
  expect_values(npy("'>c8'", "False", "()", BYTES("\x3f\x80\0\0\xc0\0\0\0")),
                ARGS("c64[] (1, -2)"));
  expect_values(npy("'|u1'", "True", "(2L, 3L)", BYTES("\1\4\2\5\3\6")),
                ARGS("u8[2,3] {{1, 2, 3}, {4, 5, 6}}"));
  expect_values(npy("'<f8'", "True", "(0, 3)", BYTES("")), ARGS("f64[0,3] {}"));
  expect_values(npy("'|b1'", "False", "(2,)", BYTES("\0\xff")), ARGS("pred[2] {0, 1}"));
  expect_values(npy("'<V2'", "False", "()", BYTES("\xc0\x3f")), ARGS("bf16[] 1.5"));
  expect_values(framed(BYTES("\x93NUMPY\2\0"), 4,
                       "{\"shape\":(),\"descr\":\"|i1\",\"fortran_order\":False}", BYTES("\xff")),
                ARGS("s8[] -1"));
}

Test(arrays, bad_npy_is_refused) {
  FAILS(load_and_free(npy("'<f4'", "False", "(2,)", BYTES("1234"))), "takes 8 bytes, but 4 follow");
  FAILS(load_and_free(npy("'|O'", "False", "()", BYTES(""))), "pickled");
  FAILS(load_and_free(npy("'<U3'", "False", "()", BYTES(""))), "dtype '<U3'");
  FAILS(load_and_free(npy("[('a', '<f4')]", "False", "()", BYTES(""))), "structured");
  FAILS(load_and_free(npy("'<f4'", "False", "(-1,)", BYTES(""))), "malformed");
  FAILS(load_and_free(npy("'<f4'", "False", "(4294967296, 4294967296)", BYTES(""))), "limit");
  FAILS(load_and_free(BYTES("\x93NUMPY\1\0\xff\0{}")), "cut short");
  FAILS(load_and_free(BYTES("\x93NUMPY\4\0\0\0\0\0")), "version 4");
  FAILS(load_and_free(BYTES("\x89PNG\r\n\x1a\n\0\0")), "is not npy, npz");
  FAILS(load_and_free(BYTES("")), "given: the file is empty");
}

Test(arrays, npz_entries_come_by_number) {
  byte_string members[3];
  for (size_t i = 0; i < 3; i++)
    members[i] = npy("'|u1'", "False", "()", (byte_string){&"\12\2\7"[i], 1});
  expect_values(compressed(ARGS("arr_10.npy", "w.npy", "arr_7.npy"), members),
                ARGS("u8[] 7", "u8[] 10", "u8[] 2"));
  expect_values(compressed(NO_ARGS, members), NO_ARGS);
  FAILS(load_and_free(compressed(ARGS("w.npy", "w.npy"), members)), "two entries are named w");
  FAILS(load_and_free(compressed(ARGS("data.pkl"), &BYTES("x"))), "data.pkl: it is not an npy");
}

Test(arrays, an_npz_bomb_is_refused_before_it_expands) {
  byte_string archive =
      compressed(ARGS("a.npy"), (byte_string[]){npy("'|u1'", "False", "()", BYTES("x"))});
  enum { SIZE_IN_DIRECTORY = 24 };
  char *record = memmem(archive.at, archive.size, "PK\1\2", 4);
  memcpy(record + SIZE_IN_DIRECTORY, "\0\0\0\xf0", 4);
  FAILS(load_and_free(archive), "expands past the limit");
}

/* From np.savez_compressed(y=np.int8([1, 2]), x=np.float32(7)) with zipfile.ZIP64_LIMIT lowered, so
 * that it has the records of an archive past 2 GiB. */
Test(arrays, npz_with_zip64_sizes_and_offsets) {
  byte_string archive = get_file(PROJECT_DIRECTORY "/tests/io/data/zip64.npz");
  expect_values(archive, ARGS("s8[2] {1, 2}", "f32[] 7"));
  read_corruptions(archive, 1000, load_and_free);
}

static hlo_error *load_archive(void *archive) { return load_and_free(*(byte_string *)archive); }

Test(arrays, a_damaged_npz_is_refused) {
  enum { FLAGS = 8, METHOD = 10, CHECKSUM = 16, PACKED_SIZE = 20, SIZE = 24, OFFSET = 42 };
  static const struct {
    int field, change;
    const char *words;
  } cases[] = {{FLAGS, 1, "encrypted"},  {METHOD, 4, "compression"},   {METHOD, -8, "damaged"},
               {CHECKSUM, 1, "damaged"}, {PACKED_SIZE, -2, "damaged"}, {SIZE, 1, "damaged"},
               {SIZE, -1, "damaged"},    {OFFSET, 1, "damaged"}};
  byte_string archive =
      compressed(ARGS("a.npy"), (byte_string[]){npy("'|u1'", "False", "()", BYTES("x"))});
  uint8_t *record = memmem(archive.at, archive.size, "PK\1\2", 4);
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    record[cases[i].field] += cases[i].change;
    FAILS(load_and_free(archive), cases[i].words);
    record[cases[i].field] -= cases[i].change;
  }
  FAILS(load_and_free((byte_string){archive.at, archive.size - 10}), "cut short");
  fail_each_allocation(load_archive, &archive);
}

Test(arrays, an_npz_of_more_entries_than_16_bits_count_is_written_as_zip64) {
  enum { COUNT = 1 << 16 };
  hlo_literal *one = literal_of("u8[] 1"), *tuple;
  hlo_literal **elements = NEW_ARRAY(test_memory(), hlo_literal *, COUNT);
  for (size_t i = 0; i < COUNT; i++) elements[i] = one;
  OK(hlo_literal_tuple(elements, COUNT, &tuple));
  OK(hlo_literal_save(tuple, NULL, 0, "a.npz"));
  byte_string file = get_file("a.npz");
  const char *wide_end = file.at + file.size - 22 - 20 - 56;
  cr_assert(!memcmp(wide_end, "PK\6\6", 4) && !memcmp(wide_end + 32, "\0\0\1\0\0\0\0\0", 8));
  hlo_arrays *arrays;
  OK(hlo_arrays_load("a.npz", NULL, &arrays));
  cr_assert_str_eq(hlo_arrays_name(arrays, COUNT - 1), "arr_65535");
  expect_literal(hlo_arrays_value(arrays, COUNT - 1), "u8[] 1");
  hlo_arrays_free(arrays);
  hlo_literal_release(tuple);
  hlo_literal_release(one);
}

static byte_string tensor(const char *dtype, const char *shape, const char *offsets) {
  return safetensors(arena_printf(test_memory(),
                                  "{\"__metadata__\":{\"a\":\"b\"},\"w\":{\"dtype\":\"%s\","
                                  "\"shape\":%s,\"data_offsets\":%s}}",
                                  dtype, shape, offsets),
                     BYTES("\1\2\0\3\0"));
}

#define ENTRY(name, dtype, shape, offsets)                                                         \
  "\"" name "\":{\"dtype\":\"" dtype "\",\"shape\":" shape ",\"data_offsets\":" offsets "}"
#define TWO_BYTES ENTRY("w", "U8", "[2]", "[0,2]")

Test(arrays, safetensors_at_any_alignment) {
  expect_values(
      safetensors("\n {" ENTRY("a", "I16", "[2]", "[1,5]") "," ENTRY(
                      "b", "F32", "[0]", "[5,5]") "," ENTRY("c", "F4", "[2]", "[0,1]") "} ",
                  BYTES("\x72\2\0\3\0")),
      ARGS("s16[2] {2, 3}", "f32[0] {}", "f4e2m1fn[2] {1, 6}"));
}

/* safetensors 0.8 refuses each. */
Test(arrays, safetensors_hide_nothing) {
  FAILS(load_and_free(safetensors("{" TWO_BYTES "}", BYTES("123"))), "byte 2 of the data");
  FAILS(load_and_free(tensor("U8", "[4]", "[1,5]")), "byte 0 of the data");
  FAILS(load_and_free(
            safetensors("{" TWO_BYTES "," ENTRY("v", "U8", "[0]", "[1,1]") "}", BYTES("12"))),
        "overlap");
  FAILS(load_and_free(safetensors("{" TWO_BYTES "}x", BYTES("12"))), "not valid JSON");
  FAILS(load_and_free(safetensors("{" ENTRY("\xff", "U8", "[0]", "[0,0]") "}", BYTES(""))),
        "UTF-8");
  FAILS(load_and_free(safetensors("{\"__metadata__\":{\"a\":1}}", BYTES(""))),
        "strings to strings");
  FAILS(load_and_free(tensor("U8", "[5],\"shape\":[1,5]", "[0,5]")), "two of shape");
}

/* As np.load does. */
Test(arrays, npy_headers_are_python) {
  expect_values(npy("'uint8'", "False", "(1,)", BYTES("\7\1")), ARGS("u8[1] {7}"));
  expect_values(npy("'>h'", "False", "()", BYTES("\1\0")), ARGS("s16[] 256"));
  FAILS(load_and_free(npy("'u1'", "False", "(1)", BYTES("\7"))), "malformed");
  FAILS(load_and_free(npy("'u1'", "False", "(1 1)", BYTES("\7"))), "malformed");
  FAILS(load_and_free(npy("'u1'", "False", "(1,)} {", BYTES("\7"))), "malformed");
}

Test(arrays, bad_safetensors_are_refused) {
  FAILS(load_and_free(tensor("U8", "[6]", "[0,6]")), "lie outside");
  FAILS(load_and_free(tensor("U8", "[1]", "[3,2]")), "lie outside");
  FAILS(load_and_free(tensor("U8", "[1]", "[-1,0]")), "whole numbers");
  FAILS(load_and_free(tensor("U8", "[1.5]", "[0,1]")), "whole numbers");
  FAILS(load_and_free(tensor("U8", "[3]", "[0,2]")), "takes 3 bytes");
  FAILS(load_and_free(tensor("F4", "[3]", "[0,2]")), "ends within a byte");
  FAILS(load_and_free(tensor("F5", "[8]", "[0,5]")), "dtype F5");
  FAILS(load_and_free(tensor("U8", "3", "[0,3]")), "w has no shape");
  FAILS(load_and_free(safetensors("{\"w\":1}", BYTES(""))), "w has no dtype");
  FAILS(load_and_free(safetensors("{\"w\"", BYTES(""))), "not valid JSON");
  FAILS(load_and_free(BYTES("\x40\0\0\0\0\0\0\0{}")), "cut short");
  FAILS(load_and_free(safetensors("{\"a\":{\"dtype\":\"U8\",\"shape\":[2],\"data_offsets\":[0,2]},"
                                  "\"b\":{\"dtype\":\"U8\",\"shape\":[2],\"data_offsets\":[0,2]}}",
                                  BYTES("12"))),
        "overlap");
}

Test(arrays, the_bytes_written_follow_the_formats) {
  hlo_literal *value = literal_of("(u8[1] {7}, (s16[] 2))");
  OK(hlo_literal_save(hlo_literal_tuple_element(value, 0), NULL, 0, "a.npy"));
  byte_string file = get_file("a.npy");
  const char *header = "{'descr': '|u1', 'fortran_order': False, 'shape': (1,), }  ";
  cr_assert(file.size == 129 && memcmp(file.at, "\x93NUMPY\1\0\x76\0", 10) == 0);
  cr_assert(strncmp(file.at + 10, header, strlen(header)) == 0 &&
            strcmp(file.at + 127, "\n\7") == 0);

  OK(hlo_literal_save(value, ARGS("a\"", "b"), 2, "a.safetensors"));
  file = get_file("a.safetensors");
  header = "{\"b\":{\"dtype\":\"I16\",\"shape\":[],\"data_offsets\":[0,2]},"
           "\"a\\\"\":{\"dtype\":\"U8\",\"shape\":[1],\"data_offsets\":[2,3]}} ";
  cr_assert(file.size == 131 && memcmp(file.at, "\x78\0\0\0\0\0\0\0", 8) == 0);
  cr_assert(strncmp(file.at + 8, header, strlen(header)) == 0 &&
            !memcmp(file.at + 128, "\2\0\7", 3));

  FAILS(hlo_literal_save(value, NULL, 0, "a.npy"), "there are 2; use .npz");
  FAILS(hlo_literal_save(value, NULL, 0, "a.csv"), "the extension must be");
  FAILS(hlo_literal_save(value, ARGS("a"), 1, "a.npz"), "1 names for 2 arrays");
  FAILS(hlo_literal_save(value, ARGS("a", "a"), 2, "a.npz"), "two entries are named a");
  hlo_literal_release(value);
  value = literal_of("s4[] 1");
  FAILS(hlo_literal_save(value, NULL, 0, "a.safetensors"), "no dtype for s4");
  hlo_literal_release(value);
}

static const char *const paths[] = {"a.npy", "a.npz", "a.safetensors", "a.pb", "a.txt"};

static hlo_error *save_and_load(void *value) {
  hlo_error *error = NULL;
  for (size_t i = 0; !error && i < COUNT_OF(paths); i++) {
    hlo_arrays *arrays = NULL;
    error = hlo_literal_save(value, NULL, 0, paths[i]);
    if (!error) error = hlo_arrays_load(paths[i], NULL, &arrays);
    if (!error) cr_assert(literal_equal(hlo_arrays_value(arrays, 0), value), "%s", paths[i]);
    hlo_arrays_free(arrays);
  }
  return error;
}

Test(arrays, every_format_survives_failed_allocations_and_corruption) {
  hlo_literal *value = literal_of("f32[2,2] {{1, -0.0}, {inf, 0.1}}");
  fail_each_allocation(save_and_load, value);
  cr_assert_eq(files_in_folder(), COUNT_OF(paths));
  for (size_t i = 0; i < COUNT_OF(paths); i++)
    read_corruptions(get_file(paths[i]), 500, load_and_free);
  hlo_literal_release(value);
}

Test(arrays, mapped_arrays_take_no_memory_and_outlive_their_list_and_file) {
  uint64_t seed = 1;
  hlo_literal *value = random_literal(&seed, HLO_F32, (int64_t[]){1 << 18}, 1);
  for (const char *const *path = ARGS("a.npy", "a.safetensors"); *path; path++) {
    OK(hlo_literal_save(value, NULL, 0, *path));
    memory_budget budget = {.limit = 1 << 17}, *outer = memory_use_budget(&budget);
    hlo_arrays *arrays;
    OK(hlo_arrays_load(*path, &(hlo_arrays_options){sizeof(hlo_arrays_options), .map = 1},
                       &arrays));
    hlo_literal *mapped = hlo_literal_retain(hlo_arrays_value(arrays, 0));
    hlo_arrays_free(arrays);
    OK(hlo_literal_save(mapped, NULL, 0, *path));
    cr_assert(literal_equal(mapped, value));
    hlo_literal_release(mapped);
    memory_use_budget(outer);
  }
  hlo_literal_release(value);
}

Test(arrays, loaded_arrays_outlive_the_truncation_of_their_file) {
  uint64_t seed = 1;
  hlo_literal *value = random_literal(&seed, HLO_F32, (int64_t[]){1 << 15}, 1);
  const hlo_arrays_options overruled = {sizeof overruled, .copy = 1, .map = 1};
  for (size_t i = 0; i < 2 * COUNT_OF(paths); i++) {
    OK(hlo_literal_save(value, NULL, 0, paths[i / 2]));
    hlo_arrays *arrays;
    OK(hlo_arrays_load(paths[i / 2], i % 2 ? &overruled : NULL, &arrays));
    cr_assert_eq(truncate(paths[i / 2], 0), 0);
    cr_assert(literal_equal(hlo_arrays_value(arrays, 0), value));
    hlo_arrays_free(arrays);
  }
  hlo_literal_release(value);
}

static hlo_code code_within(uint64_t limit, const char *path) {
  hlo_arrays_options options = {.struct_size = sizeof options, .memory_limit = limit};
  hlo_arrays *arrays;
  hlo_error *error = hlo_arrays_load(path, &options, &arrays);
  hlo_code code = hlo_error_code(error);
  hlo_arrays_free(arrays);
  hlo_error_free(error);
  return code;
}

Test(arrays, reading_keeps_to_a_memory_limit) {
  enum { COUNT = 1 << 15, BYTES_HELD = 8 * COUNT };
  hlo_literal *zeros;
  OK(hlo_literal_new(HLO_S64, (int64_t[]){COUNT}, 1, NEW_ARRAY(test_memory(), int64_t, COUNT),
                     &zeros));
  for (size_t i = 0; i < COUNT_OF(paths); i++) {
    OK(hlo_literal_save(zeros, NULL, 0, paths[i]));
    cr_assert_eq(code_within(BYTES_HELD - 1, paths[i]), HLO_LIMIT, "%s", paths[i]);
    cr_assert_eq(code_within(16 * BYTES_HELD, paths[i]), HLO_OK, "%s", paths[i]);
  }
  hlo_literal_release(zeros);

  text table = {.memory = test_memory()};
  text_add(&table, "{\"__metadata__\":[0");
  for (int i = 0; i < COUNT; i++) text_add(&table, ",0");
  text_add(&table, "]}");
  put_file("given", safetensors(text_string(&table), BYTES("")));
  cr_assert_eq(code_within(4 * BYTES_HELD, "given"), HLO_LIMIT);
}
