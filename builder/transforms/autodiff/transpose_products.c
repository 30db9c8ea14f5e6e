/* Transposes of dot, convolution, window sums, Fourier transforms and triangular solves. */
#include "builder/transforms/autodiff/derivatives.h"

/* ---- dot ---- */

typedef struct dot_side {
  int_list batch, contracting, free;
} dot_side;

static dot_side dot_side_of(const hlo_op *op, int side) {
  dot_side dims = {side ? op->dot.rhs_batch : op->dot.lhs_batch,
                   side ? op->dot.rhs_contracting : op->dot.lhs_contracting,
                   {0}};
  dims.free = dimensions_in(first_dimensions(operand_shape(op, (size_t)side)->rank) &
                            ~dimension_set(dims.batch) & ~dimension_set(dims.contracting));
  return dims;
}

/* The cotangent takes the linear operand's place, so that plain products need no transpose. */
void transpose_dot(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  int side = is_linear(sk, op->operands[1]);
  dot_side linear = dot_side_of(op, side), known = dot_side_of(op, !side);
  int batches = (int)linear.batch.count,
      first_summed = batches + (side ? 0 : (int)linear.free.count);
  int_list batch = dimensions_in(first_dimensions(batches));
  int_list summed = dimensions_in(first_dimensions(first_summed + (int)known.free.count) &
                                  ~first_dimensions(first_summed));
  hlo_op dot = op_blank(OP_DOT), *operands[2];
  dot.dot = side ? (dot_attributes){known.batch, batch, known.free, summed, {0}, {0}}
                 : (dot_attributes){batch, known.batch, summed, known.free, {0}, {0}};
  hlo_type type = type_for_product(operand_shape(op, (size_t)!side)->type, op->shape->type);
  operands[side] = converted(sk, cotangent, type);
  operands[!side] = converted(sk, op->operands[!side], type);
  hlo_op *product = builder_add_on(sk->builder, &dot, operands, 2);

  int64_t order[MAX_RANK];
  int first_free = batches + (side ? (int)linear.contracting.count : 0);
  int first_contracted = batches + (side ? 0 : (int)linear.free.count);
  for (int i = 0; i < batches; i++) order[linear.batch.at[i]] = i;
  for (size_t i = 0; i < linear.free.count; i++) order[linear.free.at[i]] = first_free + (int)i;
  for (size_t i = 0; i < linear.contracting.count; i++)
    order[linear.contracting.at[i]] =
        first_contracted + __builtin_popcount(dimension_set(known.contracting) &
                                              first_dimensions((int)known.contracting.at[i]));
  product = hlo_transpose(sk->builder, product, order, (size_t)product->shape->rank);
  add_cotangent(sk, op->operands[side], product);
}

/* ---- Windows ---- */

static int64_t dilated_length(int64_t size, int64_t dilation) { return (size - 1) * dilation + 1; }

/* The window that takes `count` results back to at least the `length` elements that gave them. */
static window_dimension mirrored_window(window_dimension w, int64_t length, int64_t count,
                                        bool is_dynamic) {
  int64_t reach = dilated_length(w.size, w.window_dilation);
  int64_t exact =
      dilated_length(length, w.base_dilation) - dilated_length(count, w.stride) + w.padding_low;
  return (window_dimension){.size = w.size,
                            .stride = w.base_dilation,
                            .padding_low = reach - 1 - w.padding_low,
                            .padding_high =
                                is_dynamic ? reach - 1 - w.padding_high + w.stride - 1 : exact,
                            .window_dilation = w.window_dilation,
                            .base_dilation = w.stride};
}

/* The only linear reduce-window is a sum from zero. */
void transpose_reduce_window(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  window_dimension windows[MAX_RANK];
  pad_dimension gaps[MAX_RANK] = {0};
  for (int d = 0; d < op->shape->rank; d++) {
    windows[d] = mirrored_window(op->window.at[d], operand_shape(op, 0)->dims[d],
                                 op->shape->dims[d], dim_is_dynamic(op->shape, d));
    gaps[d].interior = windows[d].base_dilation - 1;
    windows[d].base_dilation = 1;
  }
  hlo_op sums = prototype_of(op);
  sums.window.at = windows;
  hlo_op *spaced = pad_with_zeros(sk, cotangent, gaps);
  add_cotangent(sk, op->operands[0],
                builder_add_on(sk->builder, &sums, OPS(spaced, op->operands[1])));
}

static hlo_op *convolved(sketch *sk, hlo_op *input, hlo_op *kernel,
                         const convolution_labels *labels, const window_dimension *windows,
                         int64_t feature_groups, int64_t batch_groups) {
  hlo_op op = op_blank(OP_CONVOLUTION);
  op.labels = labels;
  op.window = (window){windows, labels->input_spatial.count};
  op.feature_group_count = feature_groups;
  op.batch_group_count = batch_groups;
  return builder_add_on(sk->builder, &op, OPS(input, kernel));
}

static hlo_op *reversed(sketch *sk, hlo_op *x, uint32_t dimensions) {
  int_list list = dimensions_in(dimensions);
  return dimensions ? hlo_rev(sk->builder, x, list.at, list.count) : x;
}

static uint32_t reversed_taps(const hlo_op *op) {
  uint32_t set = 0;
  for (size_t i = 0; i < op->window.count; i++)
    if (op->window.at[i].reversal) set |= only_dimension(op->labels->kernel_spatial.at[i]);
  return set;
}

/* Takes the outermost factor `groups` out of one dimension and makes it that of another. */
static hlo_op *move_groups(sketch *sk, hlo_op *x, int64_t groups, int64_t from, int64_t to) {
  if (groups == 1) return x;
  x = resize_along(sk, x, from, x->shape->dims[from], NULL);
  x = resize_along(sk, x, to, x->shape->dims[to], NULL);
  form merged = form_of(sk, x), split = {.shape = shape_scalar(x->shape->type)};
  merged.shape.dims[from] /= groups;
  for (int d = 0; d < merged.shape.rank; d++) {
    if (d == from) shape_append(&split.shape, groups, false);
    form_append(&split, &merged, d);
  }
  merged.shape.dims[to] *= groups;
  return reshape_to_form(sk, move_dimension(sk, reshape_to_form(sk, x, &split), from, to), &merged);
}

static hlo_op *input_cotangent(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  const convolution_labels *was = op->labels;
  int64_t groups = op->feature_group_count * op->batch_group_count;
  hlo_op *kernel =
      reversed(sk, converted(sk, op->operands[1], cotangent->shape->type), reversed_taps(op));
  window_dimension windows[MAX_RANK];
  for (size_t i = 0; i < op->window.count; i++) {
    int64_t along = was->output_spatial.at[i];
    windows[i] =
        mirrored_window(op->window.at[i], operand_shape(op, 0)->dims[was->input_spatial.at[i]],
                        op->shape->dims[along], dim_is_dynamic(op->shape, along));
    kernel = resize_along(sk, kernel, was->kernel_spatial.at[i], windows[i].size, NULL);
  }
  kernel = reversed(sk, kernel, dimension_set(was->kernel_spatial));
  kernel = move_groups(sk, kernel, groups, was->kernel_output_feature, was->kernel_input_feature);
  convolution_labels labels = {.input_batch = was->output_batch,
                               .input_feature = was->output_feature,
                               .kernel_input_feature = was->kernel_output_feature,
                               .kernel_output_feature = was->kernel_input_feature,
                               .output_batch = was->input_batch,
                               .output_feature = was->input_feature,
                               .input_spatial = was->output_spatial,
                               .kernel_spatial = was->kernel_spatial,
                               .output_spatial = was->input_spatial};
  hlo_op *result = convolved(sk, cotangent, kernel, &labels, windows, groups, 1);
  return move_groups(sk, result, op->batch_group_count, was->input_feature, was->input_batch);
}

/* Where sizes vary, pads the input now, and then gives it just the length that leaves one result
 * per tap. The cotangent gets at least one element, since it is to be a window. */
static void fit_dynamic_taps(sketch *sk, hlo_op **input, int64_t input_dim, hlo_op **cotangent,
                             int64_t output_dim, window_dimension *w) {
  hlo_builder *b = sk->builder;
  pad_dimension padding[MAX_RANK] = {0};
  padding[input_dim] = (pad_dimension){w->padding_low, w->padding_high, w->base_dilation - 1};
  form results = form_of(sk, *cotangent);
  int64_t most = results.shape.dims[output_dim],
          reach = dilated_length(w->size, w->window_dilation);
  hlo_op *count = hlo_max(b, form_size(sk, &results, output_dim), s32_constant(sk->builder, 1));
  hlo_op *length = hlo_add(b, hlo_mul(b, count, s32_constant(sk->builder, w->stride)),
                           s32_constant(sk->builder, reach - w->stride));
  *cotangent = resize_along(sk, *cotangent, output_dim, most, run_size_of(sk, count));
  *input = resize_along(sk, pad_with_zeros(sk, *input, padding), input_dim,
                        (most - 1) * w->stride + reach, run_size_of(sk, length));
  w->padding_low = 0;
  w->base_dilation = 1;
}

static hlo_op *kernel_cotangent(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  const convolution_labels *was = op->labels;
  hlo_op *input = converted(sk, op->operands[0], cotangent->shape->type);
  window_dimension windows[MAX_RANK];
  for (size_t i = 0; i < op->window.count; i++) {
    window_dimension w = op->window.at[i];
    int64_t input_dim = was->input_spatial.at[i], output_dim = was->output_spatial.at[i];
    if (dim_is_dynamic(op->shape, output_dim))
      fit_dynamic_taps(sk, &input, input_dim, &cotangent, output_dim, &w);
    int64_t count = op->shape->dims[output_dim], length = input->shape->dims[input_dim];
    int64_t needed =
        dilated_length(count, w.stride) + dilated_length(w.size, w.window_dilation) - 1;
    windows[i] = (window_dimension){
        .size = count,
        .stride = w.window_dilation,
        .padding_low = w.padding_low,
        .padding_high =
            needed - (length ? dilated_length(length, w.base_dilation) : 0) - w.padding_low,
        .window_dilation = w.stride,
        .base_dilation = w.base_dilation};
  }
  convolution_labels labels = {.input_batch = was->input_feature,
                               .input_feature = was->input_batch,
                               .kernel_input_feature = was->output_batch,
                               .kernel_output_feature = was->output_feature,
                               .output_batch = was->kernel_input_feature,
                               .output_feature = was->kernel_output_feature,
                               .input_spatial = was->input_spatial,
                               .kernel_spatial = was->output_spatial,
                               .output_spatial = was->kernel_spatial};
  hlo_op *result = convolved(sk, input, cotangent, &labels, windows, op->batch_group_count,
                             op->feature_group_count);
  return reversed(sk, resize_as(sk, result, op->operands[1]), reversed_taps(op));
}

void transpose_convolution(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  int side = is_linear(sk, op->operands[1]);
  if (shape_element_count(operand_shape(op, (size_t)!side)) == 0) return;
  cotangent = converted(sk, cotangent,
                        type_for_product(operand_shape(op, (size_t)!side)->type, op->shape->type));
  add_cotangent(sk, op->operands[side],
                (side ? kernel_cotangent : input_cotangent)(sk, op, cotangent));
}

/* ---- Fourier transforms and solves ---- */

/* The terms between the first and the Nyquist one stand for their mirror images too. */
static hlo_op *weighted_half_spectrum(sketch *sk, hlo_op *spectrum, int_list lengths) {
  hlo_builder *b = sk->builder;
  double scale = 1;
  for (size_t i = 0; i < lengths.count; i++) scale /= (double)lengths.at[i];
  form sizes = form_of(sk, spectrum);
  hlo_op *term = iota_of_form(sk, &sizes, sizes.shape.rank - 1);
  hlo_op *is_mirrored =
      hlo_and(b, hlo_gt(b, term, s32_constant(sk->builder, 0)),
              hlo_lt(b, term, s32_constant(sk->builder, (lengths.at[lengths.count - 1] + 1) / 2)));
  return hlo_mul(b, spectrum,
                 hlo_select(b, is_mirrored, filled_form(sk, &sizes, 2 * scale),
                            filled_form(sk, &sizes, scale)));
}

/* The matrix of a whole transform is symmetric. */
void transpose_fft(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  hlo_builder *b = sk->builder;
  int_list lengths = op->fft.length;
  hlo_op *result;
  if (op->fft.type == FFT_REAL) {
    hlo_op *whole =
        resize_along(sk, cotangent, op->shape->rank - 1, lengths.at[lengths.count - 1], NULL);
    result = hlo_fft(b, whole, HLO_FFT, lengths.at, lengths.count);
  } else if (op->fft.type == FFT_INVERSE_REAL) {
    hlo_op *spectrum = hlo_fft(b, cotangent, HLO_RFFT, lengths.at, lengths.count);
    result = hlo_conj(b, weighted_half_spectrum(sk, spectrum, lengths));
  } else {
    result = hlo_copy_op(b, op, &cotangent, 1, NULL, NULL);
  }
  add_cotangent(sk, op->operands[0], result);
}

void transpose_triangular_solve(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  hlo_op solve = prototype_of(op), *a = op->operands[0];
  if (op->triangular.transpose == TRANSPOSE_ADJOINT) a = hlo_conj(sk->builder, a);
  solve.triangular.transpose =
      op->triangular.transpose == TRANSPOSE_NONE ? TRANSPOSE_PLAIN : TRANSPOSE_NONE;
  add_cotangent(sk, op->operands[1], builder_add_on(sk->builder, &solve, OPS(a, cotangent)));
}
