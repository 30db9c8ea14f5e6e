#include "tests/kernels/harness.h"

static const window_dimension still = {1, 1, 0, 0, 1, 1, 0};

static void check_reduce_window(uint64_t *seed, const int64_t *dims, const window_dimension *along,
                                int rank) {
  static const struct {
    hlo_type type;
    const char *body, *initial;
    test_values values;
  } reducers[] = {{HLO_F32, "add(a, b)", "0", FRACTIONS},
                  {HLO_F32, "maximum(a, b)", "-inf", EDGE_CASES},
                  {HLO_F64, "minimum(b, a)", "0.25", FRACTIONS},
                  {HLO_BF16, "add(a, b)", "0", SMALL_INTEGERS},
                  {HLO_S32, "add(a, b)", "0", ANY_BITS},
                  {HLO_S32, "add(a, b)", "5", ANY_BITS},
                  {HLO_U8, "multiply(a, b)", "1", SMALL_INTEGERS},
                  {HLO_PRED, "or(a, b)", "false", ANY_BITS}};
  size_t r = random_bits(seed) % COUNT_OF(reducers);
  hlo_type type = reducers[r].type;
  check_kernel(seed, reducers[r].values,
               FORMAT("%s ENTRY e { x = %s parameter(0) i = %s[] constant(%s) ROOT y = "
                      "reduce-window(x, i), window=%s, to_apply=f }",
                      binary_text("f", type, reducers[r].body), shape_text(type, dims, rank),
                      type_name(type), reducers[r].initial, window_text(along, rank)));
}

static window_dimension random_window(uint64_t *seed, bool dilates) {
  if (PICK(seed, 0, 0, 1)) return still;
  return (window_dimension){random_between(seed, 1, 4),
                            PICK(seed, 1, 1, 2, 3),
                            PICK(seed, -1, 0, 0, 1, 4),
                            PICK(seed, 0, 0, 1, 4),
                            dilates ? PICK(seed, 1, 1, 2) : 1,
                            1,
                            0};
}

KERNEL_TEST(windows, pool_over_any_dimensions) {
  for (int round = 0; round < 400; round++) {
    int rank = (int)random_between(seed, 1, 4);
    int64_t dims[4];
    window_dimension along[4];
    for (int d = 0; d < rank; d++) {
      dims[d] = random_between(seed, round % 10 > 0, (int64_t[]){0, 3000, 40, 11, 5}[rank]);
      along[d] = random_window(seed, true);
    }
    check_reduce_window(seed, dims, along, rank);
  }
}

KERNEL_TEST(windows, accumulate_from_either_end) {
  for (int round = 0; round < 300; round++) {
    int64_t dims[] = {PICK(seed, 1, 3), random_between(seed, 1, 80),
                      round % 50 ? PICK(seed, 1, 1, 3, 9) : 300};
    int64_t size = dims[1] + PICK(seed, 0, 0, 20), long_side = size - PICK(seed, 1, 1, 1, 0, -1, 3),
            short_side = PICK(seed, 0, 0, 0, -1, 2);
    window_dimension along[] = {still, {size, 1, long_side, short_side, 1, 1, 0}, still};
    if (round % 2) along[1].padding_low = short_side, along[1].padding_high = long_side;
    check_reduce_window(seed, dims, along, 3);
  }
}

/* The first pass alone would make 40 GB. */
KERNEL_TEST(windows, take_no_more_memory_than_their_arrays) {
  check_reduce_window(seed, (int64_t[]){1, 1000000},
                      (window_dimension[]){{1, 1, 10000, 0, 1, 1, 0}, {2, 1000000, 0, 0, 1, 1, 0}},
                      2);
}

KERNEL_TEST(windows, scatter_to_the_selected_element) {
  for (int round = 0; round < 300; round++) {
    int rank = (int)random_between(seed, 1, 4);
    int64_t dims[4], windows[4];
    window_dimension along[4];
    for (int d = 0; d < rank; d++) {
      dims[d] = random_between(seed, round % 10 > 0, 24 / rank);
      along[d] = random_window(seed, false);
      windows[d] = window_count(&along[d], dims[d], along[d].size);
    }
    hlo_type type = (hlo_type)PICK(seed, HLO_F32, HLO_F64, HLO_F16);
    const char *direction = ARGS("GE", "GT", "LE", "LT")[round % 4];
    check_kernel(
        seed, SMALL_INTEGERS,
        FORMAT("%s %s ENTRY e { x = %s parameter(0) g = %s parameter(1) i = %s[] parameter(2) "
               "ROOT y = select-and-scatter(x, g, i), window=%s, select=pick, scatter=sum }",
               binary_text("pick", type, FORMAT("compare(a, b), direction=%s", direction)),
               binary_text("sum", type, "add(a, b)"), shape_text(type, dims, rank),
               shape_text(type, windows, rank), type_name(type), window_text(along, rank)));
  }
}
