/* Dots and convolutions. They multiply and add in 64 bits, and narrow each result once. */
#include "interp/reference/scalar_math.h"
#include "interp/reference/static_ops.h"
#include "interp/reference/windows.h"

typedef struct dimension_order {
  int64_t at[MAX_RANK];
  int count;
} dimension_order;

static void order_add(dimension_order *order, int_list dimensions) {
  for (size_t i = 0; i < dimensions.count; i++) order->at[order->count++] = dimensions.at[i];
}

static void order_add_all_but(dimension_order *order, int rank, uint32_t excluded) {
  for (int d = 0; d < rank; d++)
    if (!set_has(excluded, d)) order->at[order->count++] = d;
}

/* It holds the operands as well as the result. */
static hlo_type wide_type(const static_op *task) {
  int kinds = type_table[task->shape->type].kind;
  for (int side = 0; side < 2; side++) kinds |= type_table[task->operands[side]->shape.type].kind;
  return kinds & KIND_COMPLEX ? HLO_C128 : kinds & KIND_FLOAT ? HLO_F64 : HLO_S64;
}

static hlo_literal *widened(const static_op *task, hlo_literal *array, dimension_order order) {
  return array_converted(task->run, array_transposed(task->run, array, order.at), wide_type(task));
}

/* Sums in the wide type. Where that is the result's own, `lost` holds what they have rounded away.
 */
typedef struct wide_sums {
  hlo_literal *values, *lost;
} wide_sums;

static wide_sums wide_zeros(const static_op *task, const hlo_shape *shape) {
  hlo_shape wide = *shape;
  wide.type = wide_type(task);
  return (wide_sums){literal_zeros(&wide),
                     type_is_double(shape->type) ? literal_zeros(&wide) : NULL};
}

/* sums[i] += *factor * row[i], on elements of one wide type. `lost` may be NULL. */
static void add_scaled_row(hlo_type type, void *restrict sums, void *restrict lost,
                           const void *restrict factor, const void *restrict row, int64_t count) {
  if (type == HLO_F64) {
    for (int64_t i = 0; i < count; i++) {
      double term = *(const double *)factor * ((const double *)row)[i];
      if (lost)
        add_exactly((double *)sums + i, (double *)lost + i, term);
      else
        ((double *)sums)[i] += term;
    }
  } else if (type == HLO_C128) {
    for (int64_t i = 0; i < count; i++) {
      double complex term =
          complex_product(*(const double complex *)factor, ((const double complex *)row)[i]);
      if (lost)
        add_complex_exactly((double complex *)sums + i, (double complex *)lost + i, term);
      else
        ((double complex *)sums)[i] += term;
    }
  } else {
    for (int64_t i = 0; i < count; i++)
      ((uint64_t *)sums)[i] += *(const uint64_t *)factor * ((const uint64_t *)row)[i];
  }
}

static void add_product(run_context *run, wide_sums sums, int64_t first_sum, const hlo_literal *lhs,
                        int64_t factor, const hlo_literal *rhs, int64_t row, int64_t count) {
  run_spend(run, count);
  add_scaled_row(sums.values->shape.type, element_address(sums.values, first_sum),
                 sums.lost ? element_address(sums.lost, first_sum) : NULL,
                 element_address(lhs, factor), element_address(rhs, row), count);
}

/* A dot as batched matrices: lhs[batches, rows, depth] and rhs[groups, batches, depth, columns]. */
typedef struct matrix_product {
  dimension_order lhs_order;
  hlo_literal *lhs, *rhs;
  wide_sums sums;
  int batch_end, rows_end; /* In lhs_order. */
  int64_t batches, rows, depth, columns;
} matrix_product;

static matrix_product as_matrices(const static_op *task, hlo_literal *lhs, hlo_literal *rhs) {
  const dot_attributes *dot = &task->op->dot;
  matrix_product product = {.batch_end = (int)dot->lhs_batch.count};
  order_add(&product.lhs_order, dot->lhs_batch);
  order_add_all_but(&product.lhs_order, lhs->shape.rank,
                    dimension_set(dot->lhs_batch) | dimension_set(dot->lhs_contracting));
  product.rows_end = product.lhs_order.count;
  order_add(&product.lhs_order, dot->lhs_contracting);

  dimension_order rhs_order = {0};
  order_add(&rhs_order, dot->rhs_group);
  order_add(&rhs_order, dot->rhs_batch);
  order_add(&rhs_order, dot->rhs_contracting);
  int first_column = rhs_order.count;
  order_add_all_but(&rhs_order, rhs->shape.rank,
                    dimension_set((int_list){rhs_order.at, (size_t)first_column}));

  product.lhs = widened(task, lhs, product.lhs_order);
  product.rhs = widened(task, rhs, rhs_order);
  product.sums = wide_zeros(task, task->shape);
  product.batches = size_between(&product.lhs->shape, 0, product.batch_end);
  product.rows = size_between(&product.lhs->shape, product.batch_end, product.rows_end);
  product.depth = size_between(&product.lhs->shape, product.rows_end, lhs->shape.rank);
  product.columns = size_between(&product.rhs->shape, first_column, rhs->shape.rank);
  return product;
}

static hlo_literal *multiply(const static_op *task, hlo_literal *lhs, hlo_literal *rhs) {
  matrix_product p = as_matrices(task, lhs, rhs);
  for (int64_t row = 0; row < p.batches * p.rows; row++) {
    int64_t matrix = row / p.rows * p.depth;
    for (int64_t k = 0; k < p.depth; k++)
      add_product(task->run, p.sums, row * p.columns, p.lhs, row * p.depth + k, p.rhs,
                  (matrix + k) * p.columns, p.columns);
  }
  return array_converted(task->run, p.sums.values, task->shape->type);
}

hlo_literal *static_dot(const static_op *task) {
  return multiply(task, task->operands[0], task->operands[1]);
}

/* For each vector of group sizes, the group at each of `length` positions, or -1 past the last. */
static const int64_t *group_table(run_context *run, const hlo_literal *sizes, int64_t vectors,
                                  int64_t length) {
  int64_t groups = sizes->shape.dims[sizes->shape.rank - 1];
  int64_t *table = NEW_ARRAY(scratch(), int64_t, (size_t)(vectors * length));
  for (int64_t v = 0; v < vectors; v++) {
    run_spend(run, groups + length);
    int64_t position = 0;
    for (int64_t g = 0; g < groups; g++)
      for (int64_t left = index_at(sizes, v * groups + g); left > 0 && position < length; left--)
        table[v * length + position++] = g;
    while (position < length) table[v * length + position++] = -1;
  }
  return table;
}

/* Groups of rows each take their own rhs; groups along the depth each give their own result; and
 * groups of batches change nothing. */
hlo_literal *static_ragged_dot(const static_op *task) {
  const dot_attributes *dot = &task->op->dot;
  if (int_list_find(dot->lhs_batch, dot->lhs_ragged.at[0]) >= 0) return static_dot(task);
  matrix_product p = as_matrices(task, task->operands[0], task->operands[1]);
  const hlo_shape *lhs = &p.lhs->shape;
  const hlo_literal *sizes = task->operands[2];
  int64_t vectors = size_between(&sizes->shape, 0, sizes->shape.rank - 1);
  if (p.depth == 0 || vectors == 0) return literal_zeros(task->shape);
  int ragged = int_list_find((int_list){p.lhs_order.at, (size_t)lhs->rank}, dot->lhs_ragged.at[0]);
  bool splits_rows = ragged < p.rows_end;
  int64_t inner = size_between(lhs, ragged + 1, splits_rows ? p.rows_end : lhs->rank);
  const int64_t *groups = group_table(task->run, sizes, vectors, lhs->dims[ragged]);

  for (int64_t row = 0; row < p.batches * p.rows; row++) {
    for (int64_t k = 0; k < p.depth; k++) {
      run_spend(task->run, 1);
      int64_t rhs_row = row / p.rows * p.depth + k, sum_row = row;
      int64_t group = groups[(splits_rows ? row : rhs_row) / inner % (vectors * lhs->dims[ragged])];
      if (group < 0) continue;
      if (splits_rows)
        rhs_row += group * p.batches * p.depth;
      else
        sum_row += group * p.batches * p.rows;
      add_product(task->run, p.sums, sum_row * p.columns, p.lhs, row * p.depth + k, p.rhs,
                  rhs_row * p.columns, p.columns);
    }
  }
  return array_converted(task->run, p.sums.values, task->shape->type);
}

/* Operand `side` times its scales, each of which serves a block of elements. */
static hlo_literal *scaled(const static_op *task, size_t side) {
  const hlo_shape *whole = operand_shape(task->op, side);
  hlo_literal *values = array_converted(task->run, task->operands[side], HLO_F64);
  hlo_literal *scales = array_converted(task->run, task->operands[2 + side], HLO_F64);
  placement in_scales = row_major(&scales->shape);
  hlo_literal *result = literal_new(&values->shape);
  int64_t offset = 0;
  FOR_EACH_INDEX (index, &values->shape) {
    run_spend(task->run, 1);
    int64_t scale = 0;
    for (int d = 0; d < scales->shape.rank; d++)
      scale += index[d] / (whole->dims[d] / scales->shape.dims[d]) * in_scales.strides[d];
    literal_set(result, offset,
                (scalar){.f = literal_get(values, offset).f * literal_get(scales, scale).f});
    offset++;
  }
  return result;
}

hlo_literal *static_scaled_dot(const static_op *task) {
  return multiply(task, scaled(task, 0), scaled(task, 1));
}

static dimension_order spatial_first(int_list spatial, int64_t second_last, int64_t last) {
  dimension_order order = {0};
  order_add(&order, spatial);
  order_add(&order, INTS(second_last, last));
  return order;
}

/* input[spatial..., batch, feature], kernel[spatial..., feature, output] and
 * sums[spatial..., batch, output]. */
typedef struct convolution {
  hlo_literal *input, *kernel;
  wide_sums sums;
  int64_t batches, features, outputs; /* The result's batch, and the kernel's two sizes. */
  int64_t input_features;
  int64_t feature_groups, batch_groups;
} convolution;

/* Adds what one spatial position of the input and one of the kernel give to one of the result.
 * Each group of outputs reads its own share of the input's features or of its batch. */
static void add_tap(run_context *run, const convolution *c, int64_t sums, int64_t input,
                    int64_t kernel) {
  int64_t groups = c->feature_groups * c->batch_groups, width = c->outputs / groups;
  for (int64_t group = 0; group < groups; group++) {
    int64_t first_batch = c->batch_groups > 1 ? group * c->batches : 0;
    int64_t first_feature = c->feature_groups > 1 ? group * c->features : 0;
    for (int64_t b = 0; b < c->batches; b++)
      for (int64_t f = 0; f < c->features; f++)
        add_product(run, c->sums, sums + b * c->outputs + group * width, c->input,
                    input + (first_batch + b) * c->input_features + first_feature + f, c->kernel,
                    kernel + f * c->outputs + group * width, width);
  }
}

hlo_literal *static_convolution(const static_op *task) {
  if (shape_element_count(&task->operands[1]->shape) == 0) return literal_zeros(task->shape);
  const convolution_labels *labels = task->op->labels;
  dimension_order output_order =
      spatial_first(labels->output_spatial, labels->output_batch, labels->output_feature);
  hlo_shape positions = *task->shape;
  for (int d = 0; d < positions.rank; d++)
    positions.dims[d] = task->shape->dims[output_order.at[d]];
  convolution c = {
      .input =
          widened(task, task->operands[0],
                  spatial_first(labels->input_spatial, labels->input_batch, labels->input_feature)),
      .kernel = widened(task, task->operands[1],
                        spatial_first(labels->kernel_spatial, labels->kernel_input_feature,
                                      labels->kernel_output_feature)),
      .sums = wide_zeros(task, &positions),
      .batches = task->shape->dims[labels->output_batch],
      .features = task->operands[1]->shape.dims[labels->kernel_input_feature],
      .outputs = task->shape->dims[labels->output_feature],
      .input_features = task->operands[0]->shape.dims[labels->input_feature],
      .feature_groups = task->op->feature_group_count,
      .batch_groups = task->op->batch_group_count};

  positions.rank -= 2;
  placement input = row_major(&c.input->shape), kernel = row_major(&c.kernel->shape);
  sliding_window sliding = {task->op->window, c.input->shape.dims, input.strides,
                            c.kernel->shape.dims, kernel.strides};
  window_overlap overlap;
  int64_t sums = 0;
  FOR_EACH_INDEX (position, &positions) {
    window_overlap_at(task->run, &sliding, position, &overlap);
    FOR_EACH_INDEX (tap, &overlap.box)
      add_tap(task->run, &c, sums, offset_at(&overlap.in_base, positions.rank, tap),
              offset_at(&overlap.in_window, positions.rank, tap));
    sums += c.batches * c.outputs;
  }
  return array_untransposed(task->run, array_converted(task->run, c.sums.values, task->shape->type),
                            output_order.at);
}
