/* Masks, nonzero and unique are recognized, and nothing that only looks like them is. */
#include "builder/builder.h"
#include "dynhlo/dynamic.h"
#include "hlo/text/hlo_text.h"
#include "interp/fast/graph/patterns.h"
#include "tests/fast/agreement.h"

enum { RUNS = 6 };

static hlo_op *parameter(hlo_builder *b, int64_t number, const char *shape) {
  return hlo_parameter(b, number, parse_shape(scratch(), (byte_string){shape, strlen(shape)}),
                       NULL);
}

static const char *text_of(hlo_builder *b, hlo_op *root) {
  hlo_module *module;
  OK(hlo_build(b, root, &module));
  text out = {.memory = scratch()};
  print_module(&out, module);
  hlo_module_release(module);
  hlo_builder_free(b);
  return text_string(&out);
}

static void expect_no_sort(uint64_t *seed, const char *program, const char *wanted) {
  const char *kinds = expect_agreement(seed, program, RUNS);
  cr_expect(strstr(kinds, wanted) && !strstr(kinds, "sort") && !strstr(kinds, "scatter"),
            "%s\nran %s", program, kinds);
}

/* Keeps the slices of x whose sum is odd. */
static const char *masking(const char *shape, int64_t axis) {
  hlo_builder *b = hlo_builder_new("masking", NULL);
  hlo_op *x = parameter(b, 0, shape);
  int64_t others[MAX_RANK];
  for (int d = 0; d + 1 < x->shape->rank; d++) others[d] = d + (d >= axis);
  hlo_op *sums = hlo_reduce_by(b, hlo_convert_element_type(b, x, HLO_S32), "add", others,
                               (size_t)x->shape->rank - 1);
  hlo_op *one = hlo_constant_int(b, HLO_S32, 1);
  return text_of(b, hlo_boolean_mask(b, x, hlo_eq(b, hlo_and(b, sums, one), one), axis));
}

static const char *applying(hlo_op *(*function)(hlo_builder *, hlo_op *), const char *shape) {
  hlo_builder *b = hlo_builder_new("applying", NULL);
  return text_of(b, function(b, parameter(b, 0, shape)));
}

TRAPPED_TEST(patterns, masks_are_compactions) {
  const char *const rows[] = {"f32[<=300]",   "s8[200]",        "bf16[<=200]", "f64[<=200]",
                              "s32[<=200,2]", "f32[<=150,3]",   "u16[9]",      "s64[<=99,2]",
                              "pred[<=500]",  "f32[<=70,<=40]", "s32[<=20000]"};
  for (size_t i = 0; i < COUNT_OF(rows); i++) expect_no_sort(seed, masking(rows[i], 0), "compact");
  expect_no_sort(seed, masking("f32[<=5,<=300]", 1), "compact");
  expect_no_sort(seed, masking("s16[3,<=100,2]", 1), "compact");
  expect_no_sort(seed, applying(hlo_nonzero, "s32[<=30,<=20]"), "compact");
  expect_no_sort(seed, applying(hlo_nonzero, "pred[4,5,6]"), "compact");
}

/* Inference knows that most of this mask is false, and so lowers the result's bound. */
static hlo_op *nonzero_among_first(hlo_builder *b, hlo_op *x) {
  hlo_op *is_early = hlo_lt(b, hlo_iota(b, x->shape, 0), hlo_constant_int(b, HLO_S32, 40));
  return hlo_nonzero(b, hlo_and(b, is_early, hlo_gt(b, x, hlo_constant_int(b, HLO_S32, 0))));
}

TRAPPED_TEST(patterns, a_mask_that_is_partly_known_needs_no_sort) {
  const char *program = applying(nonzero_among_first, "s32[127]");
  cr_expect_not_null(strstr(program, "s32[<=40,1]"));
  expect_no_sort(seed, program, "compact");
  expect_near_misses_agree(seed, program, NULL);
}

TRAPPED_TEST(patterns, positions_past_a_short_table_are_clamped) {
  expect_no_sort(seed,
                 "less { a = s32[] parameter(0)  b = s32[] parameter(1)"
                 "  ROOT r = compare(a, b), direction=LT }"
                 "sum { a = s32[] parameter(0)  b = s32[] parameter(1)  ROOT r = add(a, b) }"
                 "ENTRY main { mask = pred[150] parameter(0)  x = f32[2,<=170] parameter(1)"
                 "  at = s32[150] iota(), iota_dimension=0  zero = s32[] constant(0)"
                 "  far = s32[] constant(150)  fars = s32[150] broadcast(far), dimensions={}"
                 "  keys = select(mask, at, fars)  s = sort(keys), dimensions={0}, to_apply=less"
                 "  ones = s32[150] convert(mask)"
                 "  n = reduce(ones, zero), dimensions={0}, to_apply=sum"
                 "  kept = set-dimension-size(s, n), dimensions={0}"
                 "  ROOT y = gather(x, kept), offset_dims={0}, collapsed_slice_dims={1},"
                 "    start_index_map={1}, index_vector_dim=1, slice_sizes={2,1} }",
                 "compact");
}

TRAPPED_TEST(patterns, unique_hashes) {
  const char *const shapes[] = {"s32[<=900]", "f32[<=300]", "f64[100]",    "u64[<=80]",
                                "s8[7]",      "pred[<=9]",  "bf16[<=200]", "f8e4m3fnuz[<=50]"};
  for (size_t i = 0; i < COUNT_OF(shapes); i++)
    expect_no_sort(seed, applying(hlo_unique, shapes[i]), "distinct");
  expect_no_sort(seed, tensorflow_unique_text(HLO_S32, 70), "distinct");
  expect_no_sort(seed, tensorflow_unique_text(HLO_S64, 3), "distinct");
}

/* Appends ops that make "c<level>", the cumulative sum of "v<level>", as a tree of radix 4. */
static void add_prefix_sums(text *out, int level, int length) {
  int groups = (length + 3) / 4;
  const char *format =
      "w{0} = pad(v{0}, zero), padding=0_{1}\n"
      "a{0} = slice(w{0}), slice={[0:{2}:4]}\n b{0} = slice(w{0}), slice={[1:{2}:4]}\n"
      "d{0} = slice(w{0}), slice={[2:{2}:4]}\n e{0} = slice(w{0}), slice={[3:{2}:4]}\n"
      "ab{0} = add(a{0}, b{0})\n abd{0} = add(ab{0}, d{0})\n v{3} = add(abd{0}, e{0})\n";
  int_list numbers = INTS(level, 4 * groups - length, 4 * groups, level + 1, length);
  text_add(out, message_of_numbers(format, numbers));
  if (groups > 2)
    add_prefix_sums(out, level + 1, groups);
  else
    text_add(out,
             message_of_numbers("u{0} = pad(v{0}, zero), padding=1_0\n"
                                "t{0} = slice(u{0}), slice={[0:{1}]}\n c{0} = add(v{0}, t{0})\n",
                                INTS(level + 1, groups)));
  format = "f{0} = subtract(c{3}, e{0})\n g{0} = subtract(f{0}, d{0})\n"
           "h{0} = subtract(g{0}, b{0})\n"
           "i{0} = pad(h{0}, zero), padding=0_3_3\n j{0} = pad(g{0}, zero), padding=1_2_3\n"
           "k{0} = pad(f{0}, zero), padding=2_1_3\n l{0} = pad(c{3}, zero), padding=3_0_3\n"
           "m{0} = add(i{0}, j{0})\n n{0} = add(m{0}, k{0})\n o{0} = add(n{0}, l{0})\n"
           "c{0} = slice(o{0}), slice={[0:{4}]}\n";
  text_add(out, message_of_numbers(format, numbers));
}

static const char *scattering(int rows, int columns, bool by_window) {
  text out = {.memory = scratch()};
  int_list numbers = INTS(rows, columns, rows * columns, rows * columns - 1);
  text_add(&out,
           message_of_numbers(
               "put { a = s32[] parameter(0)  ROOT b = s32[] parameter(1) }\n"
               "sum { a = s32[] parameter(0)  b = s32[] parameter(1)  ROOT r = add(a, b) }\n"
               "ENTRY main { x = s32[{0},{1}] parameter(0)\n"
               "zero = s32[] constant(0)  one = s32[] constant(1)  far = s32[] constant({2})\n"
               "ones = s32[{2}] broadcast(one), dimensions={}\n flat = s32[{2}] reshape(x)\n"
               "bit = and(flat, ones)  mask = pred[{2}] convert(bit)\n"
               "v0 = s32[{2}] convert(mask)\n",
               numbers));
  if (by_window)
    text_add(&out, message_of_numbers(
                       "c0 = reduce-window(v0, zero), window={size={2} pad={3}_0}, to_apply=sum\n",
                       numbers));
  else
    add_prefix_sums(&out, 0, rows * columns);
  text_add(
      &out,
      message_of_numbers(
          "late = pad(c0, zero), padding=1_0\n before = slice(late), slice={[0:{2}]}\n"
          "rises = compare(c0, before), direction=NE\n place = subtract(c0, ones)\n"
          "fars = s32[{2}] broadcast(far), dimensions={}\n to = select(rises, place, fars)\n"
          "at = s32[{2},1] reshape(to)\n zeros = s32[{2},2] broadcast(zero), dimensions={}\n"
          "row = s32[{0},{1}] iota(), iota_dimension=0\n rows = s32[{2},1] reshape(row)\n"
          "col = s32[{0},{1}] iota(), iota_dimension=1\n cols = s32[{2},1] reshape(col)\n"
          "both = concatenate(rows, cols), dimensions={ 1 }\n"
          "all = scatter(zeros, at, both), update_window_dims={ 1 }, inserted_window_dims={ 0 },"
          "  scatter_dims_to_operand_dims={ 0 }, index_vector_dim=1, to_apply=put\n"
          "wide = s64[{2},2] convert(all)\n"
          "count = reduce(v0, zero), dimensions={ 0 }, to_apply=sum\n"
          "ROOT y = set-dimension-size(wide, count), dimensions={ 0 } }",
          numbers));
  return text_string(&out);
}

TRAPPED_TEST(patterns, scattered_coordinates_are_a_compaction) {
  for (int i = 0; i < 12; i++)
    expect_no_sort(
        seed,
        scattering((int)random_between(seed, 1, 40), (int)random_between(seed, 2, 30), i % 4 == 0),
        "compact");
}

TRAPPED_TEST(patterns, near_misses_of_masks) {
  expect_near_misses_agree(seed, masking("f32[<=17,2]", 0), NULL);
  expect_near_misses_agree(seed, scattering(3, 7, false), NULL);
  expect_near_misses_agree(seed, scattering(2, 7, true), NULL);
}

static hlo_op *unique_with_both_zeros(hlo_builder *b, hlo_op *x) {
  return hlo_unique(b, hlo_rem(b, x, hlo_sub(b, hlo_abs(b, x), hlo_constant_int(b, HLO_F32, 2))));
}

TRAPPED_TEST(patterns, near_misses_of_unique) {
  expect_near_misses_agree(seed, applying(hlo_unique, "s32[<=17]"), NULL);
  expect_near_misses_agree(seed, applying(unique_with_both_zeros, "f32[<=27]"), NULL);
  expect_near_misses_agree(seed, tensorflow_unique_text(HLO_S32, 17),
                           "one = s32[] constant(1)  next = add(i, one)");
}

TRAPPED_TEST(patterns, one_place_of_a_fixed_axis_is_a_view) {
  const char *program = "ENTRY main { x = f32[<=70,3,<=2] parameter(0)  at = s32[] parameter(1)"
                        "  column = gather(x, at), offset_dims={0,1}, collapsed_slice_dims={1},"
                        "    start_index_map={1}, index_vector_dim=0, slice_sizes={70,1,2}"
                        "  kept = gather(x, at), offset_dims={0,1,2}, collapsed_slice_dims={},"
                        "    start_index_map={1}, index_vector_dim=0, slice_sizes={70,1,2}"
                        "  ROOT y = tuple(column, kept) }";
  cr_expect_null(strstr(expect_agreement(seed, program, 20), "elementwise"));
  expect_near_misses_agree(seed, program, NULL);
}
