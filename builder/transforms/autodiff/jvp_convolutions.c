/* TensorFlow's calls for a convolution's gradients. Each is a convolution whose padding follows the
 * actual sizes, so its tangent is that of a plain one on a padded input. */
#include "builder/transforms/autodiff/derivatives.h"

static hlo_op *dilated_size(hlo_builder *b, hlo_op *size, int64_t dilation) {
  hlo_op *last = hlo_mul(b, hlo_sub(b, size, s32_constant(b, 1)), s32_constant(b, dilation));
  return hlo_max(b, hlo_add(b, last, s32_constant(b, 1)), s32_constant(b, 0));
}

/* One spatial dimension, at its actual sizes. */
typedef struct span {
  hlo_op *count, *reach; /* Of the windows. */
  hlo_op *length;        /* Of the padded input. */
  hlo_op *size;          /* Of the dilated one. */
} span;

static hlo_op *low_padding_of(hlo_builder *b, const hlo_op *op, window_dimension w, span at) {
  hlo_op *zero = s32_constant(b, 0), *one = s32_constant(b, 1), *two = s32_constant(b, 2);
  bool is_same = op->custom.padding_type == PADDING_SAME;
  if (op_target(op) == TARGET_CONVOLUTION_KERNEL_GRAD)
    return is_same ? hlo_div(b, hlo_max(b, hlo_sub(b, at.length, at.size), zero), two) : zero;
  hlo_op *full = hlo_sub(b, at.reach, one);
  if (!is_same) return full;
  hlo_op *left_over = hlo_rem(b, hlo_sub(b, at.count, one), s32_constant(b, w.base_dilation));
  return hlo_sub(b, full, hlo_div(b, hlo_max(b, hlo_sub(b, full, left_over), zero), two));
}

static hlo_op *shifted(sketch *sk, hlo_op *x, int64_t dimension, hlo_op *low, int64_t most) {
  hlo_builder *b = sk->builder;
  hlo_op *amounts[MAX_RANK];
  low = hlo_clamp(b, s32_constant(b, 0), low, s32_constant(b, most));
  for (int d = 0; d < x->shape->rank; d++) amounts[d] = d == dimension ? low : s32_constant(b, 0);
  return hlo_pad_by(b, x, hlo_constant_int(b, x->shape->type, 0),
                    hlo_size_vector(b, amounts, (size_t)x->shape->rank), NULL, NULL);
}

static hlo_op *window_count_in(sketch *sk, const hlo_op *op, op_vector in, size_t spatial) {
  hlo_builder *b = sk->builder;
  hlo_op *most =
      s32_constant(b, greater(op->shape->dims[op->labels->output_spatial.at[spatial]], 1));
  if (op_target(op) == TARGET_CONVOLUTION_KERNEL_GRAD) return most;
  hlo_op *sizes = resize_along(sk, in.at[0], 0, op->shape->rank, NULL);
  hlo_op *given = row_stack_get(sk, sizes, s32_constant(b, op->labels->input_spatial.at[spatial]));
  return hlo_clamp(b, s32_constant(b, 1), as_index(b, given, HLO_S32), most);
}

static const hlo_computation *expand_convolution_gradient(jvp_site *s) {
  const hlo_op *op = s->op;
  op_vector in;
  sketch *sk = sketch_with_parameters(s->b, "convolution_gradient", s->equation->inputs, &in);
  hlo_builder *b = sk->builder;
  hlo_op *x = in.at[in.count - 2], *kernel = in.at[in.count - 1], plain = op_blank(OP_CONVOLUTION);
  window_dimension *windows =
      arena_copy(scratch(), op->window.at, op->window.count, sizeof *windows);
  for (size_t i = 0; i < op->window.count; i++) {
    window_dimension *w = &windows[i];
    int64_t along = op->labels->input_spatial.at[i], taps = op->labels->kernel_spatial.at[i];
    int64_t most = greater(op->shape->dims[op->labels->output_spatial.at[i]], 1);
    int64_t bound = (most - 1) * w->stride + dilated(w->size, w->window_dilation);
    hlo_op *tap_count = hlo_max(b, hlo_get_dimension_size(b, kernel, taps), s32_constant(b, 1));
    if (dim_is_dynamic(kernel->shape, taps))
      kernel =
          resize_along(sk, kernel, taps, kernel->shape->dims[taps], run_size_of(sk, tap_count));
    pad_dimension gaps[MAX_RANK] = {0};
    gaps[along].interior = w->base_dilation - 1;
    x = pad_with_zeros(sk, x, gaps);

    span at = {.count = window_count_in(sk, op, in, i),
               .reach = dilated_size(b, tap_count, w->window_dilation),
               .size = hlo_get_dimension_size(b, x, along)};
    at.length =
        hlo_add(b, dilated_size(b, at.count, w->stride), hlo_sub(b, at.reach, s32_constant(b, 1)));
    x = shifted(sk, x, along, low_padding_of(b, op, *w, at), bound);
    x = resize_along(sk, x, along, bound, run_size_of(sk, at.length));
    w->padding_low = w->padding_high = 0;
    w->base_dilation = 1;
  }
  plain.window = (window){windows, op->window.count};
  plain.labels = op->labels;
  plain.feature_group_count = op->feature_group_count;
  plain.batch_group_count = op->batch_group_count;
  plain.shape = &(hlo_shape){.type = op->shape->type};
  return hlo_build_computation(b, builder_add_on(b, &plain, OPS(x, kernel)));
}

/* The value stays the call's own, which never multiplies its padding. */
hlo_op *jvp_convolution_gradient(jvp_site *s) {
  hlo_op *tangent = differentiate_instead(s, expand_convolution_gradient(s));
  s->outputs.values.count = 0;
  return tangent;
}
