/* Builds random programs twice: with the toolkit on dynamic arrays, and with plain static ops on
 * the arrays cut to their sizes, whose attributes are worked out here. The two must agree. */
#include "tests/builder/fixture.h"

#include <stdlib.h>

enum { STEPS = 6, INPUTS = 2, MOST_NUMBERS = 16 * STEPS, LARGEST_BOUND = 40 };

/* An s32 matrix in both programs. */
typedef struct pair {
  hlo_op *dynamic, *fixed;
} pair;

typedef struct number {
  hlo_op *op;
  int64_t value;
} number;

static hlo_builder *plain;
static uint64_t seed;
static hlo_op *numbers_parameter;
static int32_t numbers[MOST_NUMBERS];
static int number_count;

static int64_t pick(int64_t lowest, int64_t highest) {
  return random_between(&seed, lowest, highest);
}
static int64_t least(int64_t x, int64_t y) { return x < y ? x : y; }
static int64_t within(int64_t lowest, int64_t x, int64_t highest) {
  return least(x, highest) < lowest ? lowest : least(x, highest);
}
static int64_t size(pair x, int64_t d) { return x.fixed->shape->dims[d]; }
static hlo_op *actual_size(pair x, int64_t d) { return hlo_get_dimension_size(b, x.dynamic, d); }

/* Known when building, or only when running. */
static number random_number(int64_t lowest, int64_t highest) {
  int64_t value = pick(lowest, highest);
  if (pick(0, 2) == 0) return (number){s32(b, value), value};
  numbers[number_count] = (int32_t)value;
  return (number){hlo_clamp(b, s32(b, lowest), hlo_size_at(b, numbers_parameter, number_count++),
                            s32(b, highest)),
                  value};
}

static hlo_op *random_vector(int64_t lowest, int64_t highest, int64_t *values) {
  number first = random_number(lowest, highest), second = random_number(lowest, highest);
  values[0] = first.value;
  values[1] = second.value;
  return VECTOR_OF(first.op, second.op);
}

static hlo_op *fit(hlo_op *x, int64_t rows, int64_t columns) {
  const int64_t *dims = x->shape->dims;
  return hlo_pad(plain, x, s32(plain, 0), NULL, LIST(rows - dims[0], columns - dims[1]), NULL, 2);
}

static hlo_op *window_of(hlo_op *x, const int64_t *starts, const int64_t *sizes) {
  int64_t first[2], limits[2];
  for (int d = 0; d < 2; d++) {
    int64_t n = x->shape->dims[d], length = least(sizes[d], n);
    first[d] = within(0, starts[d], n - length);
    limits[d] = first[d] + length;
  }
  return fit(hlo_slice(plain, x, first, limits, NULL, 2), sizes[0], sizes[1]);
}

static hlo_op *slices_at(hlo_op *x, const int64_t *positions, int64_t count, int64_t d) {
  hlo_op *result = hlo_slice_in_dim(plain, x, 0, 0, 1, d);
  for (int64_t i = 0; i < count; i++) {
    int64_t starts[2] = {0}, sizes[] = {x->shape->dims[0], x->shape->dims[1]};
    starts[d] = positions[i];
    sizes[d] = 1;
    result = hlo_concat_in_dim(plain, OPS(result, window_of(x, starts, sizes)), d);
  }
  return result;
}

static hlo_literal *evaluate(hlo_op *fixed) {
  hlo_module *module;
  hlo_literal *value;
  OK(hlo_build(plain, fixed, &module));
  OK(run_on(HLO_ENGINE_REFERENCE, module, NULL, 0, &value));
  hlo_module_release(module);
  return value;
}

static pair subtract(pair x, pair y) {
  int64_t rows = least(size(x, 0), size(y, 0)), columns = least(size(x, 1), size(y, 1));
  return (pair){hlo_sub(b, hlo_tie(b, x.dynamic, y.dynamic), hlo_tie(b, y.dynamic, x.dynamic)),
                hlo_sub(plain, fit(x.fixed, rows, columns), fit(y.fixed, rows, columns))};
}

static pair with_width(pair x, pair model) {
  hlo_op *sizes = VECTOR_OF(actual_size(x, 0), actual_size(model, 1));
  return (pair){hlo_resize(b, x.dynamic, sizes), fit(x.fixed, size(x, 0), size(model, 1))};
}

static pair concatenate(pair x, pair y) {
  y = with_width(y, x);
  return (pair){hlo_concat_in_dim(b, OPS(x.dynamic, y.dynamic), 0),
                hlo_concat_in_dim(plain, OPS(x.fixed, y.fixed), 0)};
}

static pair multiply(pair x, pair y) {
  y = with_width(y, x);
  hlo_dot_options options = {.struct_size = sizeof options,
                             .lhs_contracting = LIST(1),
                             .rhs_contracting = LIST(1),
                             .contracting_count = 1};
  return (pair){hlo_dot_general(b, x.dynamic, y.dynamic, &options),
                hlo_dot_general(plain, x.fixed, y.fixed, &options)};
}

static pair update(pair x, pair y) {
  int64_t starts[2];
  hlo_op *vector = random_vector(-1, 3, starts);
  hlo_op *cut = fit(y.fixed, least(size(x, 0), size(y, 0)), least(size(x, 1), size(y, 1)));
  return (pair){hlo_update_window(b, x.dynamic, y.dynamic, vector),
                hlo_dynamic_update_slice(plain, x.fixed, cut,
                                         OPS(s32(plain, starts[0]), s32(plain, starts[1])))};
}

static hlo_op *first(void *context, hlo_builder *builder, hlo_op *both) {
  (void)context;
  return element(builder, both, 0);
}
static hlo_op *second(void *context, hlo_builder *builder, hlo_op *both) {
  (void)context;
  return element(builder, both, 1);
}

static pair choose(pair x, pair y) {
  number which = random_number(0, 1);
  hlo_op *both = hlo_tuple(b, OPS(x.dynamic, y.dynamic));
  return (pair){hlo_smart_conditional(b, hlo_eq(b, which.op, s32(b, 0)), both, first, second, NULL),
                which.value ? y.fixed : x.fixed};
}

static hlo_op *list_of(pair x, pair y) {
  hlo_op *list = hlo_list_empty(b, HLO_S32, DIMS(-1, -1), pick(2, 3));
  return hlo_list_push(b, hlo_list_push(b, list, x.dynamic), y.dynamic);
}

static pair get_from_list(pair x, pair y) {
  number which = random_number(0, 1);
  return (pair){hlo_list_get(b, list_of(x, y), which.op), which.value ? y.fixed : x.fixed};
}

static pair concatenate_list(pair x, pair y) {
  int64_t width = size(x, 1) + size(y, 1) - least(size(x, 1), size(y, 1));
  return (pair){
      hlo_list_concat(b, list_of(x, y)),
      hlo_concat_in_dim(plain,
                        OPS(fit(x.fixed, size(x, 0), width), fit(y.fixed, size(y, 0), width)), 0)};
}

static pair turn(pair x) {
  return (pair){hlo_rev(b, hlo_transpose(b, x.dynamic, DIMS(1, 0)), DIMS(0)),
                hlo_rev(plain, hlo_transpose(plain, x.fixed, DIMS(1, 0)), DIMS(0))};
}

static pair slice_range(pair x) {
  int64_t starts[2], limits[2], strides[2];
  hlo_op *from = random_vector(-1, 2, starts), *to = random_vector(0, 7, limits),
         *by = random_vector(1, 2, strides);
  for (int d = 0; d < 2; d++) {
    starts[d] = within(0, starts[d], size(x, d));
    limits[d] = within(starts[d], limits[d], size(x, d));
  }
  return (pair){hlo_slice_range(b, x.dynamic, from, to, by),
                hlo_slice(plain, x.fixed, starts, limits, strides, 2)};
}

static pair slice_from_end(pair x) {
  number start = random_number(-3, 2), limit = random_number(-2, 5);
  int64_t d = pick(0, 1), n = size(x, d),
          from = within(0, start.value + (start.value < 0 ? n : 0), n);
  return (pair){hlo_slice_range_in_dim(b, x.dynamic, start.op, limit.op, NULL, d),
                hlo_slice_in_dim(plain, x.fixed, from,
                                 within(from, limit.value + (limit.value < 0 ? n : 0), n), 1, d)};
}

static pair slice_window(pair x) {
  int64_t starts[2], sizes[2];
  hlo_op *at = random_vector(-1, 4, starts), *of = random_vector(0, 5, sizes);
  return (pair){hlo_slice_window(b, x.dynamic, at, of), window_of(x.fixed, starts, sizes)};
}

/* Two windows, one above the other. The index vectors lie along either dimension. */
static pair gather_windows(pair x) {
  int64_t starts[2][2], sizes[2], vector_dim = pick(0, 1), place = pick(0, 2);
  hlo_op *rows[2], *of = random_vector(0, 4, sizes);
  for (int i = 0; i < 2; i++) rows[i] = hlo_reshape(b, random_vector(-1, 4, starts[i]), DIMS(1, 2));
  hlo_op *indices =
      hlo_transpose(b, hlo_concat_in_dim(b, rows, 2, 0), DIMS(1 - vector_dim, vector_dim));
  const int64_t window_dims[] = {place == 0, 1 + (place < 2)};
  hlo_indexing indexing = {.struct_size = sizeof indexing,
                           .window_dims = window_dims,
                           .window_dim_count = 2,
                           .index_map = LIST(0, 1),
                           .index_map_count = 2,
                           .index_vector_dim = vector_dim};
  hlo_op *windows = hlo_transpose(b, hlo_gather_windows(b, x.dynamic, indices, &indexing, of),
                                  DIMS(place, window_dims[0], window_dims[1]));
  return (pair){hlo_collapse(b, windows, 0, 2),
                hlo_concat_in_dim(
                    plain,
                    OPS(window_of(x.fixed, starts[0], sizes), window_of(x.fixed, starts[1], sizes)),
                    0)};
}

static pair pad(pair x) {
  int64_t low[2], high[2], interior[2], lowest = pick(-2, 0), added[2][2], starts[2], limits[2];
  hlo_op *before = random_vector(lowest, 2, low), *after = random_vector(lowest, 2, high),
         *between = random_vector(0, pick(0, 1), interior);
  for (int d = 0; d < 2; d++) {
    int64_t total =
        size(x, d) + within(0, size(x, d) - 1, INT32_MAX) * interior[d] + low[d] + high[d];
    added[0][d] = low[d] + 4;
    added[1][d] = high[d] + 4;
    starts[d] = 4;
    limits[d] = 4 + within(0, total, INT32_MAX);
  }
  hlo_op *padded = hlo_pad(plain, x.fixed, s32(plain, 7), added[0], added[1], interior, 2);
  return (pair){hlo_pad_by(b, x.dynamic, s32(b, 7), before, after, between),
                hlo_slice(plain, padded, starts, limits, NULL, 2)};
}

static pair tile(pair x) {
  int64_t copies[2];
  hlo_op *vector = random_vector(0, 2, copies), *fixed = x.fixed;
  for (int d = 0; d < 2; d++)
    fixed = copies[d] ? hlo_concat_in_dim(plain, (hlo_op *[]){fixed, fixed}, (size_t)copies[d], d)
                      : hlo_slice_in_dim(plain, fixed, 0, 0, 1, d);
  return (pair){hlo_tile(b, x.dynamic, vector), fixed};
}

static pair reshape(pair x) {
  int64_t count = size(x, 0) * size(x, 1);
  number width = random_number(1, 3);
  /* The -1 must leave no remainder where all is static, so the rows are made to divide. */
  hlo_op *tiled = hlo_tile(b, x.dynamic, VECTOR_OF(width.op, s32(b, 1)));
  hlo_op *copies =
      hlo_concat_in_dim(plain, (hlo_op *[]){x.fixed, x.fixed, x.fixed}, (size_t)width.value, 0);
  return (pair){hlo_reshape_to(b, tiled, VECTOR_OF(s32(b, -1), width.op)),
                hlo_reshape(plain, copies, DIMS(count, width.value))};
}

static pair swap_sizes(pair x) {
  return (pair){
      hlo_reshape_to(b, x.dynamic, hlo_rev(b, hlo_shape_vector(b, x.dynamic, HLO_S64), DIMS(0))),
      hlo_reshape(plain, x.fixed, DIMS(size(x, 1), size(x, 0)))};
}

static pair take_range(pair x) {
  number start = random_number(-1, 4), limit = random_number(-1, 5), step = random_number(0, 3);
  int64_t positions[8], count = 0, d = pick(0, 1), by = 2 * step.value - 3;
  for (int64_t i = start.value; by > 0 ? i < limit.value : i > limit.value; i += by)
    positions[count++] = i;
  hlo_op *indices =
      hlo_range(b, start.op, limit.op, hlo_sub(b, hlo_add(b, step.op, step.op), s32(b, 3)));
  return (pair){hlo_take(b, x.dynamic, indices, d), slices_at(x.fixed, positions, count, d)};
}

static pair keep_odd_sums(pair x) {
  int64_t d = pick(0, 1), positions[LARGEST_BOUND], count = 0;
  hlo_literal *sums = evaluate(hlo_reduce_by(plain, x.fixed, "add", DIMS(1 - d)));
  for (int64_t i = 0; i < size(x, d); i++)
    if (literal_get(sums, i).s & 1) positions[count++] = i;
  hlo_literal_release(sums);
  hlo_op *is_odd = hlo_convert_element_type(
      b, hlo_and(b, hlo_reduce_by(b, x.dynamic, "add", DIMS(1 - d)), s32(b, 1)), HLO_PRED);
  return (pair){hlo_boolean_mask(b, x.dynamic, is_odd, d), slices_at(x.fixed, positions, count, d)};
}

static pair nonzero(pair x) {
  hlo_literal *value = evaluate(x.fixed);
  int32_t coordinates[LARGEST_BOUND * LARGEST_BOUND][2];
  int64_t count = 0;
  for (int64_t i = 0; i < size(x, 0) * size(x, 1); i++) {
    coordinates[count][0] = (int32_t)(i / size(x, 1));
    coordinates[count][1] = (int32_t)(i % size(x, 1));
    count += literal_get(value, i).s != 0;
  }
  hlo_literal_release(value);
  return (pair){hlo_nonzero(b, x.dynamic),
                hlo_constant(plain, HLO_S32, DIMS(count, 2), coordinates)};
}

/* The distinct values, and then the positions, in one column. */
static pair unique(pair x) {
  hlo_literal *value = evaluate(x.fixed);
  int32_t distinct[LARGEST_BOUND * LARGEST_BOUND], places[LARGEST_BOUND * LARGEST_BOUND];
  int64_t count = 0, total = size(x, 0) * size(x, 1);
  for (int64_t i = 0; i < total; i++) {
    distinct[count] = (int32_t)literal_get(value, i).s;
    for (places[i] = 0; distinct[places[i]] != distinct[count];) places[i]++;
    count += places[i] == count;
  }
  hlo_literal_release(value);
  hlo_op *found = hlo_unique(b, hlo_collapse(b, x.dynamic, 0, 2));
  hlo_op *joined = hlo_concat_in_dim(b, OPS(element(b, found, 0), element(b, found, 1)), 0);
  return (pair){hlo_broadcast(b, joined, DIMS(1)),
                hlo_concat_in_dim(plain,
                                  OPS(hlo_constant(plain, HLO_S32, DIMS(1, count), distinct),
                                      hlo_constant(plain, HLO_S32, DIMS(1, total), places)),
                                  1)};
}

static pair running_sums(pair x) {
  hlo_shape square = {.type = HLO_S32, .rank = 2, .dims = {size(x, 0), size(x, 0)}};
  int32_t reverse = (int32_t)pick(0, 1);
  hlo_op *triangle = hlo_compare(plain, hlo_iota(plain, &square, 0), hlo_iota(plain, &square, 1),
                                 reverse ? HLO_LE : HLO_GE, 0);
  return (pair){hlo_cumsum(b, x.dynamic, 0, reverse),
                hlo_dot(plain, hlo_convert_element_type(plain, triangle, HLO_S32), x.fixed)};
}

static pair pool(pair x) {
  int64_t sizes[2], strides[2], low[2], high[2];
  for (int d = 0; d < 2; d++) {
    sizes[d] = pick(1, 4);
    strides[d] = pick(1, 3);
    int64_t windows = (size(x, d) + strides[d] - 1) / strides[d];
    int64_t total =
        windows ? within(0, (windows - 1) * strides[d] + sizes[d] - size(x, d), INT32_MAX) : 0;
    low[d] = total / 2;
    high[d] = total - low[d];
  }
  hlo_window same = {
      .struct_size = sizeof same, .rank = 2, .sizes = sizes, .strides = strides, .same_padding = 1};
  hlo_window spelled = {.struct_size = sizeof same,
                        .rank = 2,
                        .sizes = sizes,
                        .strides = strides,
                        .padding_low = low,
                        .padding_high = high};
  return (pair){hlo_reduce_window(b, &x.dynamic, (hlo_op *[]){hlo_min_value(b, HLO_S32)}, 1,
                                  hlo_reducer(b, "maximum", HLO_S32), &same),
                hlo_reduce_window(plain, &x.fixed, (hlo_op *[]){hlo_min_value(plain, HLO_S32)}, 1,
                                  hlo_reducer(plain, "maximum", HLO_S32), &spelled)};
}

static pair spread_sums(pair x) {
  number rows = random_number(0, 3);
  hlo_op *sizes = VECTOR_OF(rows.op, actual_size(x, 1));
  hlo_op *spread = hlo_broadcast_to(b, hlo_reduce_by(b, x.dynamic, "add", DIMS(0)), sizes, NULL);
  hlo_op *fixed =
      hlo_broadcast(plain, hlo_reduce_by(plain, x.fixed, "add", DIMS(0)), &rows.value, 1);
  return (pair){hlo_add(b, spread, hlo_iota_to(b, HLO_S32, sizes, 0)),
                hlo_add(plain, fixed, hlo_iota(plain, fixed->shape, 0))};
}

static pair sort_rows(pair x) {
  const hlo_type type = HLO_S32;
  return (pair){hlo_sort(b, &x.dynamic, 1, hlo_comparator(b, &type, 1, 1), 1, 0),
                hlo_sort(plain, &x.fixed, 1, hlo_comparator(plain, &type, 1, 1), 1, 0)};
}

static pair resize(pair x) {
  int64_t sizes[2];
  hlo_op *vector = random_vector(-1, 5, sizes);
  return (pair){hlo_resize(b, x.dynamic, vector),
                fit(x.fixed, within(0, sizes[0], 5), within(0, sizes[1], 5))};
}

static pair add_one(pair x) {
  return (pair){hlo_add(b, x.dynamic, s32(b, 1)), hlo_add(plain, x.fixed, s32(plain, 1))};
}

static pair random_step(const pair *pool_of, int count) {
  static pair (*const unary[])(pair) = {
      turn,    slice_range, slice_from_end, slice_window,  gather_windows, pad,    tile,
      reshape, swap_sizes,  take_range,     keep_odd_sums, nonzero,        unique, running_sums,
      pool,    spread_sums, sort_rows,      resize,        add_one};
  static pair (*const binary[])(pair, pair) = {subtract, concatenate,   multiply,        update,
                                               choose,   get_from_list, concatenate_list};
  pair x = pool_of[pick(count - 2, count - 1)], y = pool_of[pick(0, count - 1)];
  size_t which = (size_t)pick(0, COUNT_OF(unary) + COUNT_OF(binary) - 1);
  return which < COUNT_OF(unary) ? unary[which](x) : binary[which - COUNT_OF(unary)](x, y);
}

/* Case 0 to 3 gives every dynamic dimension the size 0, 1, bound - 1 or bound; case 4 mixes them.
 */
static pair random_input(int64_t position, int size_case, hlo_literal **argument) {
  int64_t bounds[2], sizes[2];
  int32_t dynamic[2];
  for (int d = 0; d < 2; d++) {
    bounds[d] = pick(1, 5);
    dynamic[d] = pick(0, 3) > 0;
    int64_t choices[] = {0, 1, bounds[d] - 1, bounds[d], pick(1, bounds[d])};
    sizes[d] = dynamic[d] ? choices[size_case] : bounds[d];
  }
  uint64_t data_seed = random_bits(&seed);
  *argument = random_literal(&data_seed, HLO_S32, sizes, 2);
  return (pair){hlo_parameter(b, position, hlo_array_shape(b, HLO_S32, bounds, dynamic, 2), NULL),
                hlo_constant_literal(plain, *argument)};
}

static void check_program(uint64_t program, int size_case) {
  restart();
  plain = hlo_builder_new("plain", NULL);
  seed = program;
  number_count = 0;
  numbers_parameter =
      hlo_parameter(b, INPUTS, hlo_array_shape(b, HLO_S32, LIST(MOST_NUMBERS), NULL, 1), NULL);
  pair values[INPUTS + STEPS];
  hlo_op *dynamic[STEPS], *fixed[STEPS];
  hlo_literal *arguments[INPUTS + 1];
  int count = 0;
  for (; count < INPUTS; count++) values[count] = random_input(count, size_case, &arguments[count]);
  for (int step = 0; step < STEPS; step++) {
    pair made = random_step(values, count);
    cr_assert(made.dynamic && made.fixed, "program %d, case %d: %s%s", (int)program, size_case,
              hlo_error_message(hlo_builder_error(b)), hlo_error_message(hlo_builder_error(plain)));
    dynamic[step] = made.dynamic;
    fixed[step] = made.fixed;
    const int64_t *bounds = made.dynamic->shape->dims;
    if (bounds[0] <= LARGEST_BOUND && bounds[1] <= LARGEST_BOUND) values[count++] = made;
  }

  hlo_module *module;
  hlo_literal *want = evaluate(hlo_tuple(plain, fixed, STEPS)), *got;
  OK(hlo_literal_new(HLO_S32, LIST(MOST_NUMBERS), 1, numbers, &arguments[INPUTS]));
  OK(hlo_build(b, hlo_tuple(b, dynamic, STEPS), &module));
  for (hlo_engine engine = HLO_ENGINE_REFERENCE; engine >= HLO_ENGINE_FAST; engine--) {
    hlo_error *error = run_on(engine, module, arguments, INPUTS + 1, &got);
    cr_assert_null(error, "program %d, case %d, engine %d: %s", (int)program, size_case, engine,
                   hlo_error_message(error));
    for (int step = 0; step < STEPS; step++)
      cr_assert(literals_close(got->elements[step], want->elements[step], 0),
                "program %d, case %d, engine %d: step %d differs", (int)program, size_case, engine,
                step);
    hlo_literal_release(got);
  }
  for (int i = 0; i <= INPUTS; i++) hlo_literal_release(arguments[i]);
  hlo_literal_release(want);
  hlo_module_release(module);
  hlo_builder_free(plain);
}

BUILDER_SUITE(random_program);

/* DYNHLO_TEST_PROGRAMS sets how many, for a longer search. */
Test(random_program, agrees_with_the_static_program_on_the_cut_arrays) {
  const char *wanted = getenv("DYNHLO_TEST_PROGRAMS");
  uint64_t count = wanted ? strtoull(wanted, NULL, 10) : 200;
  for (uint64_t program = 1; program <= count; program++)
    for (int size_case = 0; size_case < 5; size_case++) check_program(program, size_case);
}
