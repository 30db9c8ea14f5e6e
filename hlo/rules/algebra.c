/* Shape rules of products, convolution, Fourier transforms and matrix routines. */
#include "hlo/rules/rules.h"

/* A product may mix types, and may declare any result type; by default it has the wider one. */
static hlo_type product_type(const shape_query *q) {
  hlo_type left = input(q, 0)->type, right = input(q, 1)->type;
  hlo_type wider = type_table[right].bits > type_table[left].bits ? right : left;
  hlo_type result = q->op->shape ? declared_array(q)->type : wider;
  CHECK(q, type_is(left, KIND_COMPLEX) == type_is(right, KIND_COMPLEX),
        "it cannot mix complex and real operands");
  CHECK(q, type_is(left, KIND_FLOAT) == type_is(right, KIND_FLOAT) || q->op->shape,
        "operands 0 and 1 differ in element type");
  return result;
}

static void tie_pairs(shape_query *q, const char *kind, int_list left, int_list right) {
  CHECK(q, left.count == right.count, "its operands have different numbers of %s dimensions", kind);
  for (size_t i = 0; i < left.count; i++) tie(q, 0, left.at[i], 1, right.at[i]);
}

static void append_others(shape_query *q, size_t operand, uint32_t used) {
  for (int d = 0; d < input(q, operand)->rank; d++)
    if (!set_has(used, d)) result_append(q, read_size(q, operand, d));
}

static uint32_t tie_dot(shape_query *q, uint32_t *right_used) {
  const dot_attributes *dot = &q->op->dot;
  int left_rank = input(q, 0)->rank, right_rank = input(q, 1)->rank;
  uint32_t left = check_dimensions(q, "lhs_batch_dims", dot->lhs_batch, left_rank, 0);
  left = check_dimensions(q, "lhs_contracting_dims", dot->lhs_contracting, left_rank, left);
  uint32_t right = check_dimensions(q, "rhs_batch_dims", dot->rhs_batch, right_rank, 0);
  *right_used =
      check_dimensions(q, "rhs_contracting_dims", dot->rhs_contracting, right_rank, right);
  tie_pairs(q, "batch", dot->lhs_batch, dot->rhs_batch);
  tie_pairs(q, "contracting", dot->lhs_contracting, dot->rhs_contracting);
  return left;
}

static void append_dot(shape_query *q, uint32_t left_used, uint32_t right_used) {
  for (size_t i = 0; i < q->op->dot.lhs_batch.count; i++)
    result_append(q, read_size(q, 0, q->op->dot.lhs_batch.at[i]));
  append_others(q, 0, left_used);
  append_others(q, 1, right_used);
  q->out->type = product_type(q);
}

void dot_rule(shape_query *q) {
  uint32_t right_used, left_used = tie_dot(q, &right_used);
  append_dot(q, left_used, right_used);
}

/* Group sizes may differ along the left operand's dimensions that come before the ragged one, in
 * the order batch, then its own kind. */
static void tie_group_sizes(shape_query *q, int64_t ragged, uint32_t left_used) {
  const dot_attributes *dot = &q->op->dot;
  int64_t order[MAX_RANK];
  size_t count = 0;
  for (size_t i = 0; i < dot->lhs_batch.count; i++) order[count++] = dot->lhs_batch.at[i];
  for (int d = 0; !set_has(left_used, ragged) && d < input(q, 0)->rank; d++)
    if (!set_has(left_used, d)) order[count++] = d;
  for (size_t i = 0; i < dot->lhs_contracting.count; i++)
    order[count++] = dot->lhs_contracting.at[i];
  int leading = int_list_find((int_list){order, count}, ragged);
  CHECK(q, input(q, 2)->rank == 1 || input(q, 2)->rank == leading + 1,
        "its group sizes must have rank 1 or %d", leading + 1);
  for (int d = 0; d < input(q, 2)->rank - 1; d++) tie(q, 0, order[d], 2, d);
}

void ragged_dot_rule(shape_query *q) {
  const dot_attributes *dot = &q->op->dot;
  uint32_t right_used, left_used = tie_dot(q, &right_used);
  CHECK(q, dot->lhs_ragged.count == 1, "it needs exactly one ragged dimension");
  check_dimensions(q, "lhs_ragged_dims", dot->lhs_ragged, input(q, 0)->rank, 0);
  CHECK(q, type_is(input(q, 2)->type, KINDS_INTEGER) && input(q, 2)->rank >= 1,
        "its group sizes must be an array of integers");
  int64_t ragged = dot->lhs_ragged.at[0], groups = input(q, 2)->rank - 1;
  size_t group_dims = !set_has(left_used, ragged);
  CHECK(q, dot->rhs_group.count == group_dims, "rhs_group_dims must have %zu entries", group_dims);
  tie_group_sizes(q, ragged, left_used);
  right_used = check_dimensions(q, "rhs_group_dims", dot->rhs_group, input(q, 1)->rank, right_used);
  if (group_dims) tie(q, 1, dot->rhs_group.at[0], 2, groups);
  if (int_list_find(dot->lhs_contracting, ragged) >= 0) result_append(q, read_size(q, 2, groups));
  append_dot(q, left_used, right_used);
}

/* Each scale covers a fixed block of its operand, so only unblocked dimensions can vary. */
void scaled_dot_rule(shape_query *q) {
  for (size_t side = 0; side < 2; side++) {
    size_t scales = side + 2;
    CHECK(q, input(q, scales)->rank == 0 || input(q, scales)->rank == input(q, side)->rank,
          "operand %zu must be a scalar or have the rank of operand %zu", scales, side);
    for (int d = 0; d < input(q, scales)->rank; d++) {
      int64_t size = input(q, side)->dims[d], blocks = input(q, scales)->dims[d];
      CHECK(q, blocks ? size % blocks == 0 : size == 0,
            "dimension %d of operand %zu must divide that of operand %zu", d, scales, side);
      read_whole(q, side, d);
      read_whole(q, scales, d);
    }
  }
  dot_rule(q);
}

static void check_labels(const shape_query *q, int64_t first, int64_t second, int_list spatial,
                         int rank) {
  CHECK(q, spatial.count + 2 == (size_t)rank, "its dim_labels do not fit operands of rank %d",
        rank);
  check_dimensions(q, "dim_labels", spatial, rank,
                   check_dimensions(q, "dim_labels", INTS(first, second), rank, 0));
}

/* Groups split a dimension evenly at its bound, so a grouped dimension is read whole. */
static void relate_features(shape_query *q) {
  const convolution_labels *labels = q->op->labels;
  int64_t feature_groups = q->op->feature_group_count, batch_groups = q->op->batch_group_count;
  int64_t features = input(q, 0)->dims[labels->input_feature];
  CHECK(q, feature_groups >= 1 && batch_groups >= 1 && (feature_groups == 1 || batch_groups == 1),
        "its group counts must be positive, and one of them 1");
  CHECK(q,
        (is_draft(q) && feature_groups == 1) ||
            (features % feature_groups == 0 &&
             features / feature_groups == input(q, 1)->dims[labels->kernel_input_feature]),
        "the input's features must be feature_group_count times the kernel's input features");
  CHECK(q, input(q, 1)->dims[labels->kernel_output_feature] % (feature_groups * batch_groups) == 0,
        "the group count must divide the kernel's output features");
  CHECK(q, input(q, 0)->dims[labels->input_batch] % batch_groups == 0,
        "batch_group_count must divide the input's batch");
  if (feature_groups == 1) {
    tie(q, 0, labels->input_feature, 1, labels->kernel_input_feature);
  } else {
    read_whole(q, 0, labels->input_feature);
    read_whole(q, 1, labels->kernel_input_feature);
  }
  if (batch_groups > 1) read_whole(q, 0, labels->input_batch);
  if (feature_groups > 1 || batch_groups > 1) read_whole(q, 1, labels->kernel_output_feature);
}

void convolution_rule(shape_query *q) {
  const convolution_labels *labels = q->op->labels;
  const hlo_shape *image = input(q, 0), *kernel = input(q, 1);
  CHECK(q, labels, "it needs dim_labels");
  CHECK(q, kernel->rank == image->rank, "the input and the kernel differ in rank");
  check_labels(q, labels->input_batch, labels->input_feature, labels->input_spatial, image->rank);
  check_labels(q, labels->kernel_input_feature, labels->kernel_output_feature,
               labels->kernel_spatial, image->rank);
  check_labels(q, labels->output_batch, labels->output_feature, labels->output_spatial,
               image->rank);
  check_window(q, labels->input_spatial.count);
  relate_features(q);

  *q->out = (hlo_shape){.type = product_type(q), .rank = image->rank};
  result_set(
      q, labels->output_batch,
      dim_with(q, SIZE_DIVIDE, read_size(q, 0, labels->input_batch), q->op->batch_group_count));
  result_set(q, labels->output_feature, read_size(q, 1, labels->kernel_output_feature));
  for (size_t i = 0; i < labels->input_spatial.count; i++) {
    int64_t place = labels->output_spatial.at[i];
    dim taps = read_size(q, 1, labels->kernel_spatial.at[i]);
    CHECK(q, q->op->window.at[i].size == taps.bound,
          "window dimension %zu must have the kernel's size, %" PRId64, i, taps.bound);
    /* A shorter kernel fits in more places than the bound was reckoned for. */
    dim count = count_windows(q, i, labels->input_spatial.at[i], taps);
    result_set(
        q, place,
        within_bound(q, place, count, q->is_verified ? q->op->shape->dims[place] : count.bound));
  }
}

void fft_rule(shape_query *q) {
  int64_t type = q->op->fft.type;
  int_list length = q->op->fft.length;
  hlo_type element = input(q, 0)->type;
  int rank = input(q, 0)->rank;
  CHECK(q, type >= FFT_FORWARD && type <= FFT_INVERSE_REAL, "its fft_type is unknown");
  CHECK(q, length.count >= 1 && length.count <= (size_t)rank, "fft_length=%s does not fit rank %d",
        int_list_string(length), rank);
  CHECK(q, type == FFT_REAL ? type_complex_of(element) : type_is(element, KIND_COMPLEX),
        "its operand must be %s", type == FFT_REAL ? "f32 or f64" : "complex");
  int64_t last = length.at[length.count - 1], halved = last > 0 ? last / 2 + 1 : last;
  for (size_t i = 0; i < length.count; i++) {
    int d = rank - (int)(length.count - i);
    read_whole(q, 0, d);
    CHECK(q,
          input(q, 0)->dims[d] ==
              (type == FFT_INVERSE_REAL && d == rank - 1 ? halved : length.at[i]),
          "fft_length=%s does not fit dimension %d", int_list_string(length), d);
  }
  result_like(q, 0);
  if (type == FFT_REAL) {
    q->out->type = type_complex_of(element);
    result_set(q, rank - 1, dim_fixed(q, halved));
  } else if (type == FFT_INVERSE_REAL) {
    q->out->type = type_real_of(element);
    result_set(q, rank - 1, dim_fixed(q, last));
  }
}

void cholesky_rule(shape_query *q) {
  int rank = input(q, 0)->rank;
  CHECK(q, rank >= 2, "it needs a matrix");
  tie(q, 0, rank - 2, 0, rank - 1);
  result_like(q, 0);
}

void triangular_solve_rule(shape_query *q) {
  int rank = input(q, 0)->rank;
  int64_t transpose = q->op->triangular.transpose;
  CHECK(q, transpose >= TRANSPOSE_NONE && transpose <= TRANSPOSE_ADJOINT, "transpose_a is unknown");
  check_same_type(q, 0, 1);
  cholesky_rule(q);
  tie_operands(q, 0, 2, UINT32_C(3) << (rank - 2));
  tie(q, 0, rank - 1, 1, q->op->triangular.left_side ? rank - 2 : rank - 1);
  result_like(q, 1);
}
