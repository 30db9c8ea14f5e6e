/* The static ops: what each op on arrays computes, once its operands have been fitted to the sizes
 * that its size rule asks for (hlo/shape_rule.h). Results live until scratch() is rewound. */
#ifndef INTERP_REFERENCE_STATIC_OPS_H
#define INTERP_REFERENCE_STATIC_OPS_H

#include "interp/reference/interpreter.h"

typedef struct static_op {
  interpreter *self;
  run_context *run;
  const hlo_op *op;
  hlo_literal *const *operands; /* One that literal_is_writable may be changed and returned. */
  const hlo_shape *shape;       /* The result's, or that of its first array. */
} static_op;

hlo_literal *static_op_run(const static_op *task);

/* For an op that gives an array, or a tuple of arrays with the same dimensions: makes `count` such
 * arrays with their elements unset, and makes its value of them. */
hlo_literal **static_op_outputs(const static_op *task, size_t count);
hlo_literal *static_op_value(const static_op *task, hlo_literal *const *outputs);

/* elementwise.c */
hlo_literal *static_elementwise(const static_op *task);
hlo_literal *static_select(const static_op *task);
hlo_literal *static_map(const static_op *task);
hlo_literal *static_iota(const static_op *task);

/* movement.c */
hlo_literal *static_broadcast(const static_op *task);
hlo_literal *static_reshape(const static_op *task);
hlo_literal *static_dynamic_reshape(const static_op *task);
hlo_literal *static_reverse(const static_op *task);
hlo_literal *static_slice(const static_op *task);
hlo_literal *static_dynamic_slice(const static_op *task);
hlo_literal *static_dynamic_update_slice(const static_op *task);
hlo_literal *static_concatenate(const static_op *task);
hlo_literal *static_pad(const static_op *task);
hlo_literal *static_bitcast(const static_op *task);
hlo_literal *static_bitcast_convert(const static_op *task);

/* indexing.c */
hlo_literal *static_gather(const static_op *task);
hlo_literal *static_scatter(const static_op *task);

/* reductions.c */
hlo_literal *static_reduce(const static_op *task);
hlo_literal *static_reduce_window(const static_op *task);
hlo_literal *static_select_and_scatter(const static_op *task);

/* sort.c */
hlo_literal *static_sort(const static_op *task);
hlo_literal *static_topk(const static_op *task);

/* products.c */
hlo_literal *static_dot(const static_op *task);
hlo_literal *static_ragged_dot(const static_op *task);
hlo_literal *static_scaled_dot(const static_op *task);
hlo_literal *static_convolution(const static_op *task);

/* triangular.c */
hlo_literal *static_cholesky(const static_op *task);
hlo_literal *static_triangular_solve(const static_op *task);

/* fft.c */
hlo_literal *static_fft(const static_op *task);

/* batch_norm.c */
hlo_literal *static_batch_norm_inference(const static_op *task);
hlo_literal *static_batch_norm_training(const static_op *task);
hlo_literal *static_batch_norm_grad(const static_op *task);

/* random.c */
hlo_literal *static_rng(const static_op *task);
hlo_literal *static_rng_bit_generator(const static_op *task);
hlo_literal *rng_state_advanced(run_context *run, const hlo_op *op);

#endif
