#include "hlo/literal.h"
#include "tests/proto/assemble.h"

#include <string.h>

TestSuite(literal, .init = enter_test_folder, .fini = leave_test_folder);

static hlo_error *read_literal(byte_string source, hlo_literal **literal) {
  return hlo_literal_read(source.at, source.size, HLO_FORMAT_PROTO, literal);
}

static void expect_read(byte_string source, const char *want) {
  hlo_literal *literal;
  OK(hlo_literal_read(source.at, source.size, HLO_FORMAT_AUTO, &literal));
  expect_literal(literal, want);
  hlo_literal_release(literal);
}

static void expect_refusal(byte_string source, const char *words) {
  hlo_literal *literal;
  FAILS(read_literal(source, &literal), words);
  cr_assert_null(literal);
}

Test(literal, each_encoding_of_elements_is_read) {
  expect_read(JOIN(FIELD(1, SHAPE(HLO_PRED, "\3")), STRING(2, "\1\0\1")), "pred[3] {1, 0, 1}");
  expect_read(JOIN(FIELD(1, SHAPE(HLO_S32, "\2")), number_field(4, -1), number_field(4, 300)),
              "s32[2] {-1, 300}");
  expect_read(JOIN(FIELD(1, SHAPE(HLO_S16, "\1")), STRING(17, "\xfe\xff")), "s16[1] {-2}");
  expect_read(JOIN(FIELD(1, SHAPE(HLO_C64, "")), STRING(12, "\0\0\x80\x3f\0\0\0\xc0")),
              "c64[] (1, -2)");
  expect_read(JOIN(FIELD(1, SHAPE(HLO_S4, "\2")), STRING(21, "\x0f\xf9")), "s4[2] {-1, -7}");
  expect_read(FIELD(1, SHAPE(HLO_F64, "\0\5")), "f64[0,5] {}");
}

Test(literal, elements_lie_in_the_order_of_the_layout) {
  expect_read(
      JOIN(FIELD(1, SHAPE(HLO_U8, "\2\3"), FIELD(5, STRING(1, "\0\1"))), STRING(3, "\1\4\2\5\3\6")),
      "u8[2,3] {{1, 2, 3}, {4, 5, 6}}");
  expect_read(JOIN(FIELD(1, SHAPE(HLO_U8, "\2\2\2"), FIELD(5, STRING(1, "\1\0\2"))),
                   STRING(3, "\0\2\4\6\1\3\5\7")),
              "u8[2,2,2] {{{0, 1}, {2, 3}}, {{4, 5}, {6, 7}}}");
}

Test(literal, the_bytes_written_are_those_of_xla) {
  hlo_literal *literal = literal_of("s32[2] {1, 300}");
  char *bytes;
  size_t size;
  OK(hlo_literal_write(literal, HLO_FORMAT_PROTO, &bytes, &size));
  byte_string want = JOIN(FIELD(1, SHAPE(HLO_S32, "\2"),
                                FIELD(5, STRING(1, "\0"), number_field(16, 1)), STRING(6, "\0")),
                          STRING(4, "\1\xac\2"));
  cr_assert(size == want.size && memcmp(bytes, want.at, size) == 0);
  hlo_free(bytes);
  hlo_literal_release(literal);
}

static hlo_error *write_and_read(void *literal) {
  char *bytes;
  size_t size;
  hlo_literal *back = NULL;
  hlo_error *error = hlo_literal_write(literal, HLO_FORMAT_PROTO, &bytes, &size);
  if (!error) error = read_literal((byte_string){bytes, size}, &back);
  hlo_free(bytes);
  if (!error) cr_assert(literal_equal(back, literal));
  hlo_literal_release(back);
  return error;
}

Test(literal, every_type_survives_small_and_large) {
  uint64_t seed = 1;
  for (hlo_type type = 1; type < TYPE_COUNT; type++) {
    if (!type_is_valid(type)) continue;
    if (!hlo_type_size(type)) continue;
    hlo_literal *tuple, *parts[] = {random_literal(&seed, type, (int64_t[]){3, 2}, 2),
                                    random_literal(&seed, type, (int64_t[]){5000}, 1), NULL};
    OK(hlo_literal_new(HLO_TOKEN, NULL, 0, NULL, &parts[2]));
    OK(hlo_literal_tuple(parts, 3, &tuple));
    OK(write_and_read(tuple));
    if (type == HLO_F32) fail_each_allocation(write_and_read, tuple);
    hlo_literal_release(tuple);
    for (size_t i = 0; i < 3; i++) hlo_literal_release(parts[i]);
  }
}

Test(literal, malformed_ones_are_refused) {
  expect_refusal(JOIN(FIELD(1, SHAPE(HLO_U8, "\3")), STRING(3, "ab")), "holds 2 elements, not 3");
  expect_refusal(FIELD(1, number_field(2, HLO_F32), number_field(3, INT64_C(1) << 40)), "holds 0");
  expect_refusal(FIELD(1, number_field(2, HLO_F32), number_field(3, -1)), "negative");
  expect_refusal(FIELD(1, number_field(2, HLO_F32), number_field(3, INT64_MIN)), "unbounded");
  expect_refusal(FIELD(1, SHAPE(99, "")), "type number 99");
  expect_refusal(FIELD(1, SHAPE(HLO_OPAQUE, "")), "opaque");
  expect_refusal(FIELD(1, SHAPE(HLO_U8, "\0\1"), FIELD(5, STRING(1, "\1\1"))), "permutation");
  expect_refusal(FIELD(1, SHAPE(HLO_TUPLE, ""), FIELD(4, SHAPE(HLO_U8, ""))), "holds ()");
  expect_refusal(STRING(3, "ab"), "a shape is missing");
  expect_refusal(JOIN(FIELD(1, SHAPE(HLO_U8, "")), FIELD(1, SHAPE(HLO_U8, ""))), "two of `shape`");
  expect_refusal(BYTES("\x0a\x05\x10"), "cut short");
}

static byte_string nested_tuples(int depth) {
  byte_string shape = SHAPE(HLO_TUPLE, ""), literal = FIELD(1, shape);
  while (--depth) {
    shape = JOIN(SHAPE(HLO_TUPLE, ""), FIELD(4, shape));
    literal = JOIN(FIELD(1, shape), FIELD(10, literal));
  }
  return literal;
}

Test(literal, tuples_nest_up_to_the_limit) {
  hlo_literal *literal;
  OK(read_literal(nested_tuples(MAX_TUPLE_DEPTH), &literal));
  cr_assert_eq(literal->shape.depth, MAX_TUPLE_DEPTH);
  hlo_literal_release(literal);
  expect_refusal(nested_tuples(MAX_TUPLE_DEPTH + 1), "nested deeper");
}

Test(literal, nesting_that_would_overflow_the_stack_is_refused) {
  enum { DEPTH = 200000, LEVEL_BYTES = 4 };
  char *bytes = NEW_ARRAY(test_memory(), char, DEPTH *LEVEL_BYTES);
  for (int i = 0; i < DEPTH; i++) {
    int rest = (DEPTH - 1 - i) * LEVEL_BYTES;
    char level[] = {10 << 3 | 2, (char)(rest | 128), (char)(rest >> 7 | 128), (char)(rest >> 14)};
    memcpy(bytes + i * LEVEL_BYTES, level, LEVEL_BYTES);
  }
  expect_refusal((byte_string){bytes, DEPTH * LEVEL_BYTES}, "nested deeper");
}

Test(literal, dynamic_sizes_cut_an_array_that_lies_at_its_bounds) {
  byte_string shape = JOIN(SHAPE(HLO_U8, "\2\3"), STRING(6, "\0\1"));
  byte_string whole = JOIN(FIELD(1, shape), STRING(3, "\1\2\3\4\5\6")),
              cut = JOIN(whole, STRING(34, "\2\2"));
  expect_read(cut, "u8[2,2] {{1, 2}, {4, 5}}");
  expect_read(JOIN(FIELD(1, number_field(2, HLO_TUPLE), FIELD(4, shape)), FIELD(10, cut)),
              "(u8[2,2] {{1, 2}, {4, 5}})");
  expect_refusal(JOIN(whole, STRING(34, "\2\4")), "cannot have the size 4");
  expect_refusal(JOIN(whole, STRING(34, "\2")), "has 1 dynamic_sizes");
}
