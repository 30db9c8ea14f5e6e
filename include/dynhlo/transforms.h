/* Derivatives, batching and padding: a computation in, a computation out, so that they compose.
 *
 * builder.h has the rules on errors, ownership and threads; a module's entry comes from hlo_import.
 * Call a result, transform it again, or give it to hlo_build_module.
 *
 * A tangent or cotangent has the shape of its primal, tuples and run-time sizes included. Arrays in
 * it that are neither float nor complex are ignored as inputs, and are zero as results. */
#ifndef DYNHLO_TRANSFORMS_H
#define DYNHLO_TRANSFORMS_H

#include "dynhlo/builder.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hlo_derivative_options {
  size_t struct_size;
  /* The numbers of the parameters to differentiate with respect to, in the order of their tangents
   * or gradients. The default is every parameter that holds a float or complex array. */
  const int64_t *wrt;
  size_t wrt_count;
  /* hlo_jvp: gives every tangent, the result's too, a leading axis of this size. The primal is
   * computed once for them all. The default is no such axis. */
  int64_t batch;
  /* Reverse mode: the most iterations of any loop for which value inference finds no smaller bound.
   * A run that needs more fails. By default a loop with no inferred bound is an error. */
  int64_t trip_bound;
  /* hlo_jacobian: uses reverse mode, which is cheaper when the result is smaller than the
   * parameters. Ignored for a complex result of a real parameter, which needs forward mode. */
  int32_t reverse;
} hlo_derivative_options;

/* Forward mode: (parameters..., a tangent for each of `wrt`...) -> (value, tangent). */
HLO_API const hlo_computation *hlo_jvp(hlo_builder *builder, const hlo_computation *function,
                                       const hlo_derivative_options *options);

/* Reverse mode: (parameters..., the result's cotangent) -> (value, a cotangent for each of
 * `wrt`...). As in JAX, this is the transpose of hlo_jvp, with no complex conjugate. */
HLO_API const hlo_computation *hlo_vjp(hlo_builder *builder, const hlo_computation *function,
                                       const hlo_derivative_options *options);

/* For a function whose result is one float scalar: (parameters...) -> (value, a gradient for each
 * of `wrt`...). */
HLO_API const hlo_computation *hlo_grad(hlo_builder *builder, const hlo_computation *function,
                                        const hlo_derivative_options *options);

/* (parameters...) -> the Jacobian. For a result f32[m] and a parameter f32[n] that is f32[m,n].
 * Tuples nest likewise: the result's outermost, then one over `wrt` if that has several, then the
 * parameter's. It has the result's types. Complex functions must be holomorphic. */
HLO_API const hlo_computation *hlo_jacobian(hlo_builder *builder, const hlo_computation *function,
                                            const hlo_derivative_options *options);

/* (parameters...) -> the Jacobian of the Jacobian, by forward mode over reverse mode. */
HLO_API const hlo_computation *hlo_hessian(hlo_builder *builder, const hlo_computation *function,
                                           const hlo_derivative_options *options);

/* The value of `operand`, which may be a tuple, with a derivative of zero. */
HLO_API hlo_op *hlo_stop_gradient(hlo_builder *builder, hlo_op *operand);

/* `function`, with rules that transforms take for its derivative. One of them may be NULL.
 *
 *   jvp: (parameters..., the result, a tangent for each parameter...) -> the result's tangent
 *   vjp: (parameters..., the result, its cotangent) -> a cotangent for each parameter
 *
 * Each is linear in its tangents. Reverse mode transposes `jvp` if there is no `vjp`; forward mode
 * needs `jvp`. The rules are saved with the module as HLO, and change nothing in a run. */
HLO_API const hlo_computation *hlo_custom_derivative(hlo_builder *builder,
                                                     const hlo_computation *function,
                                                     const hlo_computation *jvp,
                                                     const hlo_computation *vjp);

/* Makes a module's derivative when a transform needs it, on that transform's thread. `wrt` numbers
 * the arrays in the parameters, with tuples taken apart. As `*reverse` is 0 or 1, `*rule` gets a
 * reference to a module that takes and gives these arrays, in any tuples:
 *
 *   (arguments..., a tangent for each of `wrt`...) -> (results..., their tangents...)
 *   (arguments..., the results' cotangents...) -> (results..., a cotangent for each of `wrt`...)
 *
 * Only float and complex results have tangents here. A source that has only the other mode changes
 * `*reverse`, and its rule is transposed. Leaving `*rule` NULL has the module's ops differentiated.
 */
typedef hlo_error *(*hlo_derivative_function)(void *context, const int64_t *wrt, size_t wrt_count,
                                              int32_t *reverse, hlo_module **rule);

/* The same module, with a source of derivatives, which saving leaves out. Unless this call fails,
 * `release` (which may be NULL) gets the context once no module needs it, on any thread. */
HLO_API hlo_error *hlo_module_with_derivatives(const hlo_module *module,
                                               hlo_derivative_function source,
                                               void (*release)(void *context), void *context,
                                               hlo_module **result);

enum { HLO_NOT_MAPPED = -1 };

typedef struct hlo_vmap_options {
  size_t struct_size;
  /* For each parameter, where the new axis goes in every array of it, or HLO_NOT_MAPPED. By default
   * it leads in every parameter. */
  const int64_t *in_axes;
  size_t in_axis_count;
  /* Makes the new axis `<=size`. The mapped arguments must all have one run-time size there. */
  int32_t is_dynamic;
  /* Lets the sizes of results differ between elements, which otherwise fails the run. The result is
   * then (results, sizes). Each array is extended with zeros to the largest element's sizes, and in
   * its place in `sizes` is an s32 matrix with a row of sizes for each element. */
  int64_t ragged;
} hlo_vmap_options;

/* Applies `function` to each of the `size` elements along a new axis of its parameters. The axis
 * leads in every array of the result. */
HLO_API const hlo_computation *hlo_vmap(hlo_builder *builder, const hlo_computation *function,
                                        int64_t size, const hlo_vmap_options *options);

/* The function with no dynamic dimension, and nothing that only dynhlo knows, for any XLA backend:
 * (each array of the parameters at its bounds..., s32[N] of all their sizes)
 *     -> (each array of the result at its bounds..., s32[M] of all their sizes, s32[] status).
 * Tuples are flattened, and static dimensions have sizes too. Padding in arguments may hold
 * anything; in results it is zero. A status other than 0 numbers the first check that failed, and
 * leaves the other results meaningless. */
HLO_API const hlo_computation *hlo_padded(hlo_builder *builder, const hlo_computation *function);

/* An op that XLA cannot be relied on for until the module is padded, or NULL: one with a dynamic
 * shape, a check, or a custom-call that XLA does not run. */
HLO_API const hlo_op *hlo_module_op_to_pad(const hlo_module *module);

/* What a status of a padded module means, for as long as the module lives; NULL if no check of the
 * module has it. Checks count up from 2, and 1 is for an argument's size that is out of range. */
HLO_API const char *hlo_status_message(const hlo_module *module, int32_t status);

#ifdef __cplusplus
}
#endif
#endif
