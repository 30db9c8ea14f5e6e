#include "tests/kernels/harness.h"

static hlo_type random_key_type(uint64_t *seed) {
  return (hlo_type)PICK(seed, HLO_F32, HLO_F32, HLO_F64, HLO_BF16, HLO_S32, HLO_U32, HLO_S64,
                        HLO_U64, HLO_S8, HLO_PRED);
}

/* Sorts keys (a and b), second keys (p and q) and a payload. */
static const char *sort_text(uint64_t *seed, hlo_type type, const char *dims, int axis,
                             const char *body) {
  const char *payload = ARGS("u16", "s32", "s64")[random_between(seed, 0, 2)];
  const char *payload_op =
      PICK(seed, 0, 1) ? "parameter(2)" : FORMAT("iota(), iota_dimension=%d", axis);
  const char *name = type_name(type);
  return FORMAT(
      "f { a = %s[] parameter(0) b = %s[] parameter(1) p = s8[] parameter(2) q = s8[] parameter(3) "
      "u = %s[] parameter(4) v = %s[] parameter(5) %s }\n"
      "ENTRY e { x = %s[%s] parameter(0) y = s8[%s] parameter(1) z = %s[%s] %s "
      "ROOT s = sort(x, y, z), dimensions={%d}, is_stable=true, to_apply=f }",
      name, name, payload, payload, body, name, dims, dims, payload, dims, payload_op, axis);
}

static void check_sort(uint64_t *seed, hlo_type type, const char *body) {
  int64_t length = PICK(seed, 0, 1, 2, 7, 32, 33, 33, 140, 140, 2100),
          lines = length > 200 ? 1 : PICK(seed, 1, 3);
  int axis = (int)PICK(seed, 0, 1);
  const char *dims = FORMAT("%d,%d", (int)(axis ? lines : length), (int)(axis ? length : lines));
  check_kernel(seed, (test_values)PICK(seed, SMALL_INTEGERS, ANY_BITS, EDGE_CASES),
               sort_text(seed, type, dims, axis, body));
}

KERNEL_TEST(sort, follows_plain_and_lexicographic_comparators) {
  const char *const *bodies =
      ARGS("ROOT c = compare(a, b), direction=LT", "ROOT c = compare(a, b), direction=GT",
           "ROOT c = compare(b, a), direction=LT",
           "l = compare(p, q), direction=LT e = compare(p, q), direction=EQ r = compare(a, b), "
           "direction=GT t = and(e, r) ROOT c = or(l, t)",
           "l = compare(a, b), direction=LT e = compare(a, b), direction=NE r = compare(p, q), "
           "direction=LT ROOT c = select(e, l, r)");
  for (int round = 0; round < 150; round++)
    check_sort(seed, random_key_type(seed), bodies[round % 5]);
}

KERNEL_TEST(sort, follows_comparators_that_compute_their_keys) {
  for (int round = 0; round < 40; round++) {
    hlo_type type = (hlo_type)PICK(seed, HLO_F32, HLO_F64, HLO_BF16);
    check_sort(seed, type,
               round % 2 ? "ROOT c = compare(a, b), direction=GT, type=TOTALORDER"
                         : FORMAT("zero = %s[] constant(0) no = %s[] constant(nan) "
                                  "a0 = compare(a, zero), direction=EQ a1 = select(a0, zero, a) a2 "
                                  "= compare(a, a), direction=NE "
                                  "b0 = compare(b, zero), direction=EQ b1 = select(b0, zero, b) b2 "
                                  "= compare(b, b), direction=NE "
                                  "a3 = select(a2, no, a1) b3 = select(b2, no, b1) ROOT c = "
                                  "compare(a3, b3), direction=LT, type=TOTALORDER",
                                  type_name(type), type_name(type)));
  }
}

KERNEL_TEST(sort, takes_any_bits_but_zero_as_a_true_key) {
  for (int round = 0; round < 10; round++)
    check_sort(seed, HLO_F32,
               "l = pred[] bitcast-convert(p) r = pred[] bitcast-convert(q) "
               "ROOT c = compare(l, r), direction=LT");
}

KERNEL_TEST(sort, merges_the_halves_of_a_long_line) {
  check_kernel(seed, SMALL_INTEGERS,
               sort_text(seed, HLO_S64, "66001", 0, "ROOT c = compare(a, b), direction=LT"));
}

KERNEL_TEST(sort, leaves_other_comparators_to_the_reference) {
  for (const char *const *body = ARGS(
           "ROOT c = compare(a, b), direction=LE", "ROOT c = compare(a, a), direction=LT",
           "n = negate(b) ROOT c = compare(a, n), direction=LT", "ROOT c = pred[] constant(true)",
           ("l = compare(a, b), direction=LT e = compare(p, q), direction=EQ r = compare(u, v), "
            "direction=LT t = and(e, r) ROOT c = or(l, t)"));
       *body; body++)
    expect_no_kernel(sort_text(seed, HLO_F32, "4", 0, *body));
}

KERNEL_TEST(topk, keeps_the_first_of_equal_elements) {
  for (int round = 0; round < 200; round++) {
    int length = (int)PICK(seed, 1, 10, 33, 100, 700, 2500),
        k = (int)lesser(length, PICK(seed, 0, 1, 1, 3, 20, 100));
    check_kernel(seed, (test_values)random_between(seed, 0, 3),
                 FORMAT("ENTRY e { x = %s[%d,%d] parameter(0) ROOT y = topk(x), k=%d, largest=%s }",
                        type_name(random_key_type(seed)), (int)PICK(seed, 1, 2), length, k,
                        round % 2 ? "true" : "false"));
  }
}

KERNEL_TEST(topk, searches_long_lines_in_pieces) {
  for (int round = 0; round < 40; round++) {
    arena_mark mark = arena_position(scratch());
    int length = (int)PICK(seed, 7001, 14000, 60003), k = (int)PICK(seed, 1, 7, 40, 300);
    const char *source = round % 5 ? "parameter(0)" : "iota(), iota_dimension=1";
    check_kernel(seed, (test_values)(round % 4),
                 FORMAT("ENTRY e { x = %s[1,%d] %s ROOT y = topk(x), k=%d, largest=%s }",
                        type_name(round % 5 ? random_key_type(seed) : HLO_F32), length, source, k,
                        PICK(seed, 0, 1) ? "true" : "false"));
    arena_rewind(scratch(), mark);
  }
}

static const char *argmax_text(hlo_type type, const char *dims, int axis, const char *body) {
  const char *name = type_name(type);
  return FORMAT("f { a = %s[] parameter(0) i = s32[] parameter(1) b = %s[] parameter(2) j = s32[] "
                "parameter(3) %s ROOT t = tuple(v, k) }\n"
                "ENTRY e { x = %s[%s] parameter(0) y = s32[%s] parameter(1) x0 = %s[] parameter(2) "
                "y0 = s32[] parameter(3) "
                "ROOT r = reduce(x, y, x0, y0), dimensions={%d}, to_apply=f }",
                name, name, body, name, dims, dims, name, axis);
}

KERNEL_TEST(argmax, follows_each_frontend_on_ties_and_nans) {
  for (int round = 0; round < 200; round++) {
    const char *body =
        round % 2
            ? FORMAT(
                  "g = compare(a, b), direction=%s n = compare(a, a), direction=NE keep = or(g, n) "
                  "v = select(keep, a, b) "
                  "e = compare(a, b), direction=EQ l = compare(i, j), direction=LT tie = and(e, l) "
                  "either = or(keep, tie) k = select(either, i, j)",
                  round % 4 == 1 ? "GT" : "LT")
            : FORMAT("g = compare(a, b), direction=%s v = select(g, a, b) e = compare(a, b), "
                     "direction=EQ "
                     "m = minimum(i, j) s = select(g, i, j) k = select(e, m, s)",
                     round % 4 ? "GE" : "LE");
    int length = (int)PICK(seed, 0, 1, 5, 10, 40, 200, 2200),
        lines = length > 10 ? (int)PICK(seed, 1, 3, 9) : (int)PICK(seed, 1, 20, 300),
        axis = (int)PICK(seed, 0, 1);
    check_kernel(seed, (test_values)random_between(seed, 0, 3),
                 argmax_text((hlo_type)PICK(seed, HLO_F32, HLO_F32, HLO_F64, HLO_F16, HLO_S32,
                                            HLO_PRED, HLO_S64, HLO_U64),
                             FORMAT("%d,%d", axis ? lines : length, axis ? length : lines), axis,
                             body));
  }
  expect_no_kernel(argmax_text(HLO_F32, "4", 0, "v = add(a, b) k = add(i, j)"));
  expect_no_kernel(argmax_text(
      HLO_F32, "4", 0, "g = compare(a, b), direction=GT v = select(g, a, b) k = minimum(i, j)"));
}
