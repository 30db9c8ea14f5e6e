#include "tests/kernels/harness.h"

static const hlo_type type_pairs[][2] = {
    {HLO_F32, HLO_F32},  {HLO_F32, HLO_F32},   {HLO_F32, HLO_F32},  {HLO_F64, HLO_F64},
    {HLO_BF16, HLO_F32}, {HLO_BF16, HLO_BF16}, {HLO_F16, HLO_F16},  {HLO_S8, HLO_S32},
    {HLO_U8, HLO_U8},    {HLO_S32, HLO_S32},   {HLO_PRED, HLO_PRED}};

static test_values values_for(uint64_t *seed, const hlo_type *types) {
  if (type_is(types[0], KINDS_INTEGER)) return ANY_BITS;
  return type_size(types[1]) >= 4 && PICK(seed, 0, 1) ? FRACTIONS : SMALL_INTEGERS;
}

/* Sizes are by role: batch, left free, right free, contracting. */
static void check_dot(uint64_t *seed, const int_list roles[4]) {
  const hlo_type *types = type_pairs[random_bits(seed) % COUNT_OF(type_pairs)];
  hlo_type complex_type = (hlo_type)PICK(seed, HLO_C64, HLO_C128),
           complex_pair[] = {complex_type, complex_type};
  if (random_bits(seed) % 8 == 0) types = complex_pair;
  const char *shapes[2], *attributes[2];
  int64_t result[8];
  int result_rank = 0;
  for (size_t i = 0; i < roles[0].count; i++) result[result_rank++] = roles[0].at[i];
  for (int side = 0; side < 2; side++) {
    int_list order[] = {roles[0], roles[3], roles[1 + side]};
    int64_t places[] = {0, 1, 2, 3, 4, 5}, dims[6];
    int rank = (int)(order[0].count + order[1].count + order[2].count), next = 0;
    shuffle(seed, places, rank);
    for (int r = 0; r < 3; r++)
      for (size_t i = 0; i < order[r].count; i++) dims[places[next++]] = order[r].at[i];
    for (int d = 0; d < rank; d++)
      if (int_list_find((int_list){places, order[0].count + order[1].count}, d) < 0)
        result[result_rank++] = dims[d];
    const char *name = side ? "rhs" : "lhs";
    shapes[side] = shape_text(types[0], dims, rank);
    attributes[side] = FORMAT("%s_batch_dims=%s, %s_contracting_dims=%s", name,
                              list_text(places, (int)order[0].count), name,
                              list_text(places + order[0].count, (int)order[1].count));
  }
  check_kernel(
      seed, values_for(seed, types),
      FORMAT("ENTRY e { a = %s parameter(0) b = %s parameter(1) ROOT c = %s dot(a, b), %s, %s }",
             shapes[0], shapes[1], shape_text(types[1], result, result_rank), attributes[0],
             attributes[1]));
}

KERNEL_TEST(dot, takes_any_dimension_numbers) {
  for (int round = 0; round < 300; round++) {
    int64_t sizes[4][2];
    int_list roles[4];
    for (int r = 0; r < 4; r++) {
      roles[r] = (int_list){sizes[r], (size_t)random_between(seed, 0, 2)};
      for (int i = 0; i < 2; i++)
        sizes[r][i] = random_between(seed, round % 10 > 0, !r ? 3 : roles[r].count == 1 ? 40 : 5);
    }
    check_dot(seed, roles);
  }
}

KERNEL_TEST(dot, crosses_every_block_boundary) {
  static const int64_t sizes[][3] = {{1, 300, 333},   {333, 1, 300},  {1, 4200, 9},   {1, 1, 3000},
                                     {3, 350, 100},   {12, 256, 70},  {14, 130, 530}, {1030, 9, 20},
                                     {50, 1100, 6},   {67, 83, 90},   {5, 77, 40},    {9, 50, 64},
                                     {25, 23, 17000}, {3, 330, 1100}, {1, 530, 700},  {9, 1, 9000}};
  for (size_t round = 0; round < 3 * COUNT_OF(sizes); round++) {
    const int64_t *size = sizes[round % COUNT_OF(sizes)];
    check_dot(seed, (int_list[]){{0}, {size, 1}, {size + 1, 1}, {size + 2, 1}});
  }
}

KERNEL_TEST(dot, reads_narrow_and_shallow_sides_in_place) {
  for (int round = 0; round < 150; round++) {
    arena_mark mark = arena_position(scratch());
    int64_t sizes[] = {PICK(seed, 1, 1, 3), PICK(seed, 33, 256, 300), random_between(seed, 1, 17),
                       random_between(seed, 1, 13)};
    int is_turned = round % 3 == 0;
    check_dot(seed, (int_list[]){{sizes, 1},
                                 {sizes + 1 + is_turned, 1},
                                 {sizes + 2 - is_turned, 1},
                                 {sizes + 3, 1}});
    arena_rewind(scratch(), mark);
  }
}

KERNEL_TEST(dot, shares_a_long_depth) {
  static const int64_t sizes[][3] = {
      {8, 5, 16384}, {3, 11, 16321}, {1, 9, 60001}, {7, 1, 80000}, {1, 1, 530000}};
  for (size_t round = 0; round < 3 * COUNT_OF(sizes); round++) {
    arena_mark mark = arena_position(scratch());
    const int64_t *size = sizes[round % COUNT_OF(sizes)];
    const char *type = ARGS("f32", "s32", "c128")[round / COUNT_OF(sizes)];
    if (round >= COUNT_OF(sizes) && size[2] > 20000) continue;
    check_kernel(seed, SMALL_INTEGERS,
                 FORMAT("ENTRY e { a = %s%s parameter(0) b = %s%s parameter(1) ROOT c = dot(a, b), "
                        "lhs_contracting_dims={1}, rhs_contracting_dims={1} }",
                        type, FORMAT("[%ld,%ld]", (long)size[0], (long)size[2]), type,
                        FORMAT("[%ld,%ld]", (long)size[1], (long)size[2])));
    arena_rewind(scratch(), mark);
  }
}

KERNEL_TEST(dot, binds_small_products_to_their_strides) {
  const hlo_op *op =
      root_of("ENTRY e { a = f64[2,2] parameter(0) b = f64[2,2] parameter(1) "
              "ROOT c = dot(a, b), lhs_contracting_dims={1}, rhs_contracting_dims={0} }");
  array_view plain = {NULL, HLO_F64, 2, {2, 2}, {2, 1}},
             turned = {NULL, HLO_F64, 2, {2, 2}, {1, 2}};
  array_view large = {NULL, HLO_F64, 2, {200, 200}, {200, 1}};
  for (const kernel_isa *const *isa = test_isas(); *isa; isa++) {
    const tile_kernel *small = kernel_prepare_small_dot(scratch(), *isa, op, &plain, &turned);
    double out[4], want[] = {17, 23, 39, 53};
    small->run(small, out, (double[]){1, 2, 3, 4}, (double[]){5, 6, 7, 8}, NULL, 0);
    cr_assert_arr_eq(out, want, sizeof want);
    cr_assert_null(kernel_prepare_small_dot(scratch(), *isa, op, &large, &large));
  }
}

KERNEL_TEST(dot, binds_a_vector_and_a_matrix_in_place) {
  enum { OUTPUTS = 37, DEPTH = 50 };
  double matrix[OUTPUTS * DEPTH], vector[DEPTH], out[OUTPUTS];
  for (int i = 0; i < OUTPUTS * DEPTH; i++) matrix[i] = i % 23 - 11;
  for (int k = 0; k < DEPTH; k++) vector[k] = k % 7 - 2;
  const hlo_op *ops[] = {
      root_of("ENTRY e { m = f64[37,50] parameter(0) v = f64[50] parameter(1) "
              "ROOT c = dot(m, v), lhs_contracting_dims={1}, rhs_contracting_dims={0} }"),
      root_of("ENTRY e { m = f64[37,50] parameter(0) v = f64[50] parameter(1) "
              "ROOT c = dot(v, m), lhs_contracting_dims={0}, rhs_contracting_dims={1} }")};
  const void *data[] = {matrix, vector};
  for (const kernel_isa *const *isa = test_isas(); *isa; isa++)
    for (int form = 0; form < 4; form++) {
      int first = form % 2;
      int64_t across = form < 2 ? DEPTH : 1, along = form < 2 ? 1 : OUTPUTS;
      array_view views[] = {{NULL, HLO_F64, 2, {OUTPUTS, DEPTH}, {across, along}},
                            {NULL, HLO_F64, 1, {DEPTH}, {1}}};
      const tile_kernel *bound =
          kernel_prepare_small_dot(scratch(), *isa, ops[first], &views[first], &views[!first]);
      bound->run(bound, out, data[first], data[!first], NULL, 0);
      for (int i = 0; i < OUTPUTS; i++) {
        double want = 0;
        for (int k = 0; k < DEPTH; k++) want += matrix[i * across + k * along] * vector[k];
        cr_assert_eq(out[i], want, "form %d, output %d", form, i);
      }
    }
}

/* Puts the named dimensions, in the usual order or a random one, into a label and a shape. */
static const char *lay_out(uint64_t *seed, bool is_usual, const char *names, const int64_t *sizes,
                           hlo_type type, char *label) {
  int rank = (int)strlen(names);
  int64_t places[] = {0, 1, 2, 3, 4}, dims[5];
  if (!is_usual) shuffle(seed, places, rank);
  for (int i = 0; i < rank; i++) label[places[i]] = names[i], dims[places[i]] = sizes[i];
  label[rank] = 0;
  return shape_text(type, dims, rank);
}

typedef struct convolution_case {
  int spatial;
  int64_t batch, groups, features, outputs; /* Of each group. */
  bool groups_batch;
  int64_t sizes[3];
  window_dimension window[3];
} convolution_case;

static void check_convolution(uint64_t *seed, const convolution_case *test) {
  const hlo_type *types = type_pairs[random_bits(seed) % COUNT_OF(type_pairs)];
  int n = test->spatial;
  int64_t input[5] = {test->batch * (test->groups_batch ? test->groups : 1)}, kernel[5],
          output[5] = {test->batch};
  for (int s = 0; s < n; s++) {
    input[s + 1] = test->sizes[s], kernel[s] = test->window[s].size;
    output[s + 1] = window_count(&test->window[s], test->sizes[s], kernel[s]);
  }
  input[n + 1] = test->features * (test->groups_batch ? 1 : test->groups);
  kernel[n] = test->features;
  kernel[n + 1] = output[n + 1] = test->groups * test->outputs;
  bool is_usual = PICK(seed, 0, 1);
  char labels[3][6];
  const char *names = FORMAT("b%.*sf", n, "012");
  const char *a = lay_out(seed, is_usual, names, input, types[0], labels[0]);
  const char *b = lay_out(seed, is_usual, FORMAT("%.*sio", n, "012"), kernel, types[0], labels[1]);
  const char *c = lay_out(seed, is_usual, names, output, types[1], labels[2]);
  check_kernel(
      seed, values_for(seed, types),
      FORMAT("ENTRY e { a = %s parameter(0) b = %s parameter(1) ROOT c = %s convolution(a, b), "
             "window=%s, dim_labels=%s_%s->%s, %s_group_count=%d }",
             a, b, c, window_text(test->window, n), labels[0], labels[1], labels[2],
             test->groups_batch ? "batch" : "feature", (int)test->groups));
}

KERNEL_TEST(convolution, takes_any_layout_window_and_grouping) {
  for (int round = 0; round < 400; round++) {
    convolution_case test = {(int)PICK(seed, 0, 1, 1, 2, 2, 2, 3),
                             PICK(seed, 1, 1, 2, 3),
                             PICK(seed, 1, 1, 1, 2, 9, 18),
                             round % 30 ? PICK(seed, 1, 1, 2, 5) : 0,
                             PICK(seed, 1, 1, 2, 5),
                             .groups_batch = PICK(seed, 0, 0, 1)};
    if (test.groups == 1) test.outputs = PICK(seed, 1, 3, 8, 19);
    for (int s = 0; s < test.spatial; s++) {
      test.sizes[s] = random_between(seed, round % 10 > 0, 18 / test.spatial - 2);
      test.window[s] = (window_dimension){random_between(seed, 1, 3),
                                          PICK(seed, 1, 1, 2, 3),
                                          PICK(seed, -1, 0, 0, 1, 2),
                                          PICK(seed, 0, 0, 1, 2),
                                          PICK(seed, 1, 1, 1, 2),
                                          PICK(seed, 1, 1, 1, 1, 2, 3),
                                          PICK(seed, 0, 1)};
    }
    check_convolution(seed, &test);
  }
}

KERNEL_TEST(convolution, crosses_every_block_boundary) {
  const window_dimension same = {3, 1, 1, 1, 1, 1, 0}, gradient = {20, 1, 1, 1, 1, 1, 0},
                         spread = {300, 1, 0, 0, 2, 1, 0};
  const convolution_case tests[] = {{2, 1, 1, 70, 20, false, {9, 10}, {same, same}},
                                    {1, 1, 1, 200, 70, false, {20}, {same}},
                                    {1, 2, 35, 1, 1, false, {150}, {same}},
                                    {2, 1, 17, 2, 1, true, {20, 20}, {gradient, gradient}},
                                    {2, 5, 1, 2, 9, false, {20, 20}, {gradient, gradient}},
                                    {1, 1, 1, 1, 6, false, {620}, {spread}},
                                    {2, 2, 1, 1, 1, false, {12, 90}, {same, same}},
                                    {1, 1, 2, 3, 2, false, {700}, {gradient}}};
  for (size_t round = 0; round < 3 * COUNT_OF(tests); round++)
    check_convolution(seed, &tests[round % COUNT_OF(tests)]);
}

KERNEL_TEST(convolution, skips_padding_under_an_infinite_weight) {
  for (int round = 0; round < 16; round++) {
    const char *type = round % 2 ? "f32" : "bf16";
    check_kernel(
        seed, SMALL_INTEGERS,
        FORMAT("ENTRY e { a = %s[1,%d,1] parameter(0) b = %s[3,1,1] constant({{{inf}}, {{2}}, "
               "{{-1}}}) "
               "ROOT c = convolution(a, b), window={size=3 pad=1_1}, dim_labels=b0f_0io->b0f }",
               type, round % 4 < 2 ? 2 : 9, type));
  }
}

KERNEL_TEST(convolution, leaves_vast_padding_to_the_reference) {
  expect_no_kernel("ENTRY e { a = f32[1,4,1] parameter(0) b = f32[1,1,1] parameter(1) ROOT c = "
                   "convolution(a, b), "
                   "window={size=1 stride=100000 pad=900000_0}, dim_labels=b0f_0io->b0f }");
}
