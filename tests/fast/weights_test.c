/* Products with narrow and scaled weights. */
#include "tests/fast/agreement.h"

#include "hlo/derived.h"

#include <string.h>

#define ONE_OF(seed, ...)                                                                          \
  ((const int[]){__VA_ARGS__})[random_bits(seed) % COUNT_OF(((const int[]){__VA_ARGS__}))]

static hlo_literal *matrix_of(uint64_t *seed, hlo_type type, int64_t rows, int64_t columns) {
  return random_literal(seed, type, (int64_t[]){rows, columns}, 2);
}

static void expect_one_dot(const char *source, hlo_literal *const *arguments, double tolerance) {
  const char *kinds = expect_close_everywhere(source, arguments, tolerance, NULL);
  cr_assert_str_eq(kinds, "dot ", "ran %s for %s", kinds, source);
}

/* The weights are `wide`, which `body` makes from the parameters that follow x. */
static const char *product_text(int rows, int depth, int columns, bool is_turned, bool is_left,
                                const char *body) {
  return FORMAT("ENTRY e { x = f32[%d,%d] parameter(0)\n%s\n"
                "ROOT y = f32[%d,%d] dot(%s), %s_contracting_dims={1}, %s_contracting_dims={%d} }",
                rows, depth, body, is_left ? columns : rows, is_left ? rows : columns,
                is_left ? "wide, x" : "x, wide", is_left ? "rhs" : "lhs", is_left ? "lhs" : "rhs",
                is_turned);
}

static bool is_read_directly(hlo_type type) {
  return type_is(type, KINDS_INTEGER | KIND_FLOAT) && type != HLO_F8E8M0FNU &&
         (type_size(type) == 1 || type == HLO_F16 || type == HLO_BF16);
}

/* Each column has one code that is not 0, and x is all ones. */
TRAPPED_TEST(weights, every_code_has_its_value) {
  enum { DEPTH = 16, COLUMNS = 256 };
  for (hlo_type type = HLO_PRED; type < TYPE_COUNT; type++)
    for (int form = 0; type_is_valid(type) && is_read_directly(type) && form < 4; form++) {
      int rows = form & 1 ? 33 : 1, is_turned = form >> 1;
      hlo_literal *x = matrix_of(seed, HLO_F32, rows, DEPTH);
      hlo_literal *w =
          matrix_of(seed, type, is_turned ? COLUMNS : DEPTH, is_turned ? DEPTH : COLUMNS);
      for (int i = 0; i < rows * DEPTH; i++) ((float *)x->data)[i] = 1;
      memset(w->data, 0, shape_byte_size(&w->shape));
      for (int code = 0; code < COLUMNS; code++) {
        int at = is_turned ? code * DEPTH + code % DEPTH : code % DEPTH * COLUMNS + code;
        if (type_size(type) == 2)
          ((uint16_t *)w->data)[at] = (uint16_t)(code << 8 | (code & 2 ? code : 0));
        else
          ((uint8_t *)w->data)[at] = (uint8_t)(code & ((1 << type_table[type].bits) - 1));
      }
      const char *body = FORMAT("w = %s parameter(1)  wide = f32%s convert(w)",
                                shape_string(&w->shape), strchr(shape_string(&w->shape), '['));
      expect_one_dot(product_text(rows, DEPTH, COLUMNS, is_turned, false, body),
                     (hlo_literal *[]){x, w}, 0);
    }
}

TRAPPED_TEST(weights, take_any_sizes_either_way) {
  for (int round = 0; round < 120; round++) {
    hlo_type type = ONE_OF(seed, HLO_F32, HLO_BF16, HLO_F16, HLO_S8, HLO_U4, HLO_F8E5M2);
    int rows = ONE_OF(seed, 1, 1, 2, 3, 5, 9, 32, 33), depth = ONE_OF(seed, 33, 64, 100, 601);
    int columns = ONE_OF(seed, 35, 64, 150, 259);
    if (round % 20 == 0) rows = 2, depth = round % 40 ? 4200 : 20, columns = round % 40 ? 70 : 4300;
    bool is_turned = round % 3 == 1;
    hlo_literal *w =
        matrix_of(seed, type, is_turned ? columns : depth, is_turned ? depth : columns);
    const char *shape = shape_string(&w->shape);
    const char *body =
        FORMAT("w = %s parameter(1)  wide = f32%s convert(w)", shape, strchr(shape, '['));
    expect_one_dot(product_text(rows, depth, columns, is_turned, ONE_OF(seed, 0, 0, 1), body),
                   (hlo_literal *[]){matrix_of(seed, HLO_F32, rows, depth), w}, 5e-4);
  }
}

TRAPPED_TEST(weights, take_zeros_and_scales_by_groups) {
  for (int round = 0; round < 150; round++) {
    int rows = ONE_OF(seed, 1, 2, 7, 35), columns = ONE_OF(seed, 34, 64, 200);
    int group = ONE_OF(seed, 1, 6, 16, 32, 48), groups = group == 1 ? 70 : ONE_OF(seed, 6, 13);
    if (round % 10 == 0) groups = 1, group = 70;
    if (round % 50 == 1) groups = 70, group = 16, rows = 1;
    int depth = groups * group, is_turned = ONE_OF(seed, 0, 1), is_packed = ONE_OF(seed, 0, 0, 1);
    hlo_type type =
        is_packed ? ONE_OF(seed, HLO_S4, HLO_U4) : ONE_OF(seed, HLO_S8, HLO_U4, HLO_F8E4M3FN);
    hlo_type real = ONE_OF(seed, HLO_F32, HLO_BF16);
    int outer = is_turned ? columns : depth, inner = is_turned ? depth : columns;
    hlo_literal *w = matrix_of(seed, is_packed ? HLO_U8 : type, outer, inner >> is_packed);
    for (int i = 0; is_packed && i < outer * inner / 2; i++)
      ((uint8_t *)w->data)[i] = (uint8_t)random_bits(seed);
    hlo_literal *factors[2];
    for (int i = 0; i < 2; i++)
      factors[i] =
          matrix_of(seed, real, is_turned ? columns : groups, is_turned ? groups : columns);
    const char *split = is_turned ? FORMAT("[%d,%d,%d]", columns, groups, group)
                                  : FORMAT("[%d,%d,%d]", groups, group, columns);
    const char *grouped = FORMAT("%s%s", type_name(real), split),
               *places = is_turned ? "0,1" : "0,2";
    const char *factor = shape_string(&factors[0]->shape);
    const char *unpacked =
        is_packed ? FORMAT("%s[%d,%d,2] bitcast-convert(w)", type_name(type), outer, inner / 2)
                  : "copy(w)";
    const char *body = FORMAT(
        "w = %s parameter(1)  z = %s parameter(2)  s = %s parameter(3)\n"
        "unpacked = %s  codes = %s%s reshape(unpacked)  reals = %s convert(codes)\n"
        "zeros = %s broadcast(z), dimensions={%s}  scales = %s broadcast(s), dimensions={%s}\n"
        "centred = subtract(reals, zeros)  scaled = %s  flat = %s[%d,%d] reshape(scaled)\n"
        "wide = f32[%d,%d] convert(flat)",
        shape_string(&w->shape), factor, factor, unpacked, type_name(type), split, grouped, grouped,
        places, grouped, places,
        (const char *[]){"multiply(centred, scales)", "multiply(scales, reals)",
                         "copy(centred)"}[round % 3],
        type_name(real), outer, inner, outer, inner);
    expect_one_dot(
        product_text(rows, depth, columns, is_turned, ONE_OF(seed, 0, 0, 1), body),
        (hlo_literal *[]){matrix_of(seed, HLO_F32, rows, depth), w, factors[0], factors[1]}, 5e-4);
  }
}

TRAPPED_TEST(weights, are_never_widened_whole) {
  enum { DEPTH = 1100, COLUMNS = 1500 };
  const char *body = "w = s8[1100,1500] parameter(1)  wide = f32[1100,1500] convert(w)";
  for (int rows = 1; rows < 40; rows += 32) {
    uint64_t peak;
    hlo_literal *arguments[] = {matrix_of(seed, HLO_F32, rows, DEPTH),
                                matrix_of(seed, HLO_S8, DEPTH, COLUMNS)};
    expect_close_everywhere(product_text(rows, DEPTH, COLUMNS, false, false, body), arguments, 5e-4,
                            &peak);
    cr_expect_lt(peak, DEPTH * COLUMNS / 2);
  }
}

TRAPPED_TEST(weights, may_be_sliced_or_shuffled) {
  const char *source =
      "ENTRY e { small = s8[<=3,64] parameter(0)  x = f32[<=3,64] convert(small)\n"
      "w = s8[2,64,32] parameter(1)  k = s8[32,32] parameter(2)\n"
      "s = f32[32,32] convert(k)  reals = f32[2,64,32] convert(w)\n"
      "layer = f32[1,64,32] slice(reals), slice={[1:2], [0:64], [0:32]}\n"
      "groups = f32[32,2,32] reshape(layer)\n"
      "scales = f32[32,2,32] broadcast(s), dimensions={0,2}\n"
      "centred = subtract(groups, scales)  scaled = multiply(centred, scales)\n"
      "turned = f32[32,2,32] transpose(scaled), dimensions={2,1,0}\n"
      "wide = f32[64,32] reshape(scaled)  other = f32[64,32] reshape(turned)\n"
      "a = f32[<=3,32] dot(x, wide), lhs_contracting_dims={1}, rhs_contracting_dims={0}\n"
      "b = f32[<=3,32] dot(x, other), lhs_contracting_dims={1}, rhs_contracting_dims={0}\n"
      "ROOT both = tuple(a, b) }";
  expect_agreement(seed, source, 8);
}

/* The second run makes the copy, if one pays. */
static size_t bytes_kept_by(uint64_t *seed, const char *isa, hlo_type type, int rows,
                            bool is_turned) {
  enum { DEPTH = 523, COLUMNS = 300 };
  hlo_literal *w = matrix_of(seed, type, is_turned ? COLUMNS : DEPTH, is_turned ? DEPTH : COLUMNS);
  hlo_literal *arguments[] = {matrix_of(seed, HLO_F32, rows, DEPTH), w}, *results[3];
  const char *shape = shape_string(&w->shape);
  const char *body =
      FORMAT("w = %s parameter(1)  wide = f32%s convert(w)", shape, strchr(shape, '['));
  hlo_module *module = module_of(product_text(rows, DEPTH, COLUMNS, is_turned, false, body));
  hlo_executable *fast;
  OK(hlo_compile(module, &(hlo_compile_options){sizeof(hlo_compile_options), .isa = isa}, &fast));
  for (int i = 0; i < 3; i++) {
    OK(hlo_run(fast, arguments, 2, NULL, &results[i]));
    cr_assert(literals_close(results[i], results[0], 0), "%s with %d rows", shape, rows);
  }
  size_t kept = derived_bytes();
  for (int i = 0; i < 3; i++) hlo_literal_release(results[i]);
  for (int i = 0; i < 2; i++) hlo_literal_release(arguments[i]);
  hlo_executable_release(fast);
  hlo_module_release(module);
  return kept;
}

TRAPPED_TEST(weights, keep_a_packed_copy_that_changes_no_bit) {
  for (int i = 0; i < 12; i++) {
    const char *isa = i % 4 < 2 ? "portable" : NULL;
    int rows = (int[]){5, 12, 35}[i / 4];
    bool is_turned = i % 2;
    size_t of_f32 = bytes_kept_by(seed, isa, HLO_F32, rows, is_turned);
    if (rows > 8 || is_turned) cr_expect_eq(of_f32 > 0, rows > 8);
    cr_expect_eq(bytes_kept_by(seed, isa, HLO_BF16, rows, is_turned) > 0, is_turned == (rows > 32));
    size_t of_nibbles = bytes_kept_by(seed, isa, i % 3 ? HLO_S4 : HLO_U4, rows, is_turned);
    cr_expect(of_nibbles > 0 && of_nibbles < 523 * 300 * 2 / 3);
  }
}
