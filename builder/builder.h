/* The builder inside the library. Everything here raises. So do the public builder functions, when
 * the builder is in *raising* mode: within a BUILDER_CALL, and for one from builder_new. Each
 * public call has a scratch() of its own, so a long run of them piles nothing up. */
#ifndef BUILDER_BUILDER_H
#define BUILDER_BUILDER_H

#include "builder/inference/inference.h"
#include "dynhlo/dynamic.h"
#include "hlo/ir.h"

/* A root builder in raising mode, held by scratch(). */
hlo_builder *builder_new(const char *name);

/* hlo_build_module, for a module held by scratch(). */
hlo_module *builder_module(hlo_builder *builder, const hlo_computation *entry);

typedef struct builder_call {
  trap attempt;
  hlo_builder *builder;
  bool was_raising;
  size_checks outer_checks;
  size_t first_op;
} builder_call;

/* False if the builder is NULL or holds an error. Otherwise enters raising mode. */
bool builder_call_begin(builder_call *call, hlo_builder *builder);

/* Restores the mode, and raises or records what was raised. Returns whether nothing was. */
bool builder_call_end(builder_call *call, const char *function);

/* The whole body of a public function that returns a pointer: `work`, or NULL if that raises. */
#define BUILDER_CALL(builder, type, work)                                                          \
  builder_call call_;                                                                              \
  if (!builder_call_begin(&call_, builder)) return NULL;                                           \
  type volatile result_ = NULL;                                                                    \
  TRY (call_.attempt) result_ = (work);                                                            \
  return builder_call_end(&call_, __func__) ? result_ : NULL

/* Has the checks that the call added kept for as long as its result is needed. Returns that. */
hlo_op *builder_call_result(const builder_call *call, hlo_op *result);

#define RETURN_OP(builder, work) BUILDER_CALL(builder, hlo_op *, builder_call_result(&call_, work))
#define RETURN_COMPUTATION(builder, work) BUILDER_CALL(builder, const hlo_computation *, work)

/* The whole body of a public function that returns an error: a copy of the builder's if it has
 * one, or else what the statement `work` raises, which is not recorded. */
#define RETURN_ERROR(builder, work)                                                                \
  builder_call call_;                                                                              \
  if (!builder_call_begin(&call_, builder)) return builder_error_copy(builder);                    \
  TRY (call_.attempt) work;                                                                        \
  return builder_call_error(&call_)

hlo_error *builder_error_copy(const hlo_builder *builder);
hlo_error *builder_call_error(builder_call *call);

/* Calls a user's function outside raising mode, then raises what it recorded. A function of the
 * library's own starts with builder_start_raising. */
hlo_op *builder_callback(hlo_builder *builder, hlo_build_function function, void *context,
                         hlo_op *operand);
void builder_start_raising(hlo_builder *builder);

/* How the ops that are added check their sizes: SIZES_CHECKED at first. A change lasts until the
 * public call that it is made in returns. */
size_checks builder_checks(const hlo_builder *builder);
void builder_set_checks(hlo_builder *builder, size_checks checks);

/* For what the library composes, whose sizes fit, or are meant to be cut as plain HLO's are. */
static inline void builder_trust_sizes(hlo_builder *builder) {
  builder_set_checks(builder, SIZES_CUT);
}

/* Lasts as long as the root builder or any module that it built. */
arena *builder_memory(hlo_builder *builder);

/* Lasts as long as the root builder. */
arena *builder_workspace(hlo_builder *builder);

/* The builder's ops so far, which never change or move. It is their `parent`, and is never
 * finished: finished computations hold copies. */
const hlo_computation *builder_computation(const hlo_builder *builder);

/* One per root. */
inference *builder_inference(hlo_builder *builder);

/* Sets the source of later ops, which is copied, or none with NULL. Returns the one before. */
const op_source *builder_set_source(hlo_builder *builder, const op_source *source);

/* A parameter of `shape` with the number, name and source of `original`. The source has the
 * frontend's name, by which array files and Python's keywords find the parameter. */
hlo_op *parameter_like(hlo_builder *builder, const hlo_op *original, const hlo_shape *shape);

/* Adds an op with no implicit broadcast, matching of bounds or check. Start the prototype from
 * op_blank; all that it points to is checked or copied, so it may be on the stack. Its shape is
 * NULL, or what shape_infer needs. Layouts and annotations are dropped. */
hlo_op *builder_add(hlo_builder *builder, const hlo_op *prototype);

/* Sets the prototype's operands, and adds it. */
hlo_op *builder_add_on(hlo_builder *builder, hlo_op *prototype, hlo_op *const *operands,
                       size_t count);

/* An array and its count, as two arguments: hlo_tuple(builder, OPS(x, y)). */
#define OPS(...)                                                                                   \
  (hlo_op *const[]){__VA_ARGS__}, sizeof((hlo_op *const[]){__VA_ARGS__}) / sizeof(hlo_op *)
#define DIMS(...) (const int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)

/* A scalar constant; `value` is in the type's own domain. */
hlo_op *builder_scalar(hlo_builder *builder, hlo_type type, scalar value);

/* A static array with the type and bounds of `shape`, every element of which is `value`. */
hlo_op *builder_filled(hlo_builder *builder, const hlo_shape *shape, double value);

/* HLO's bitcast of x, as if it had the layout of `from`. Both types have one width. */
hlo_op *bitcast_between(hlo_builder *builder, hlo_op *x, const hlo_shape *from,
                        const hlo_shape *to);

typedef struct reduction {
  const hlo_computation *reducer;
  hlo_op **inputs, **initial;
  size_t count;
} reduction;

/* A scalar for each input that the reducer passes over, to pad with. If the reducer has no known
 * identity, `r` gains a last input that tells elements from padding; first_results drops its
 * result. */
hlo_op **neutral_elements(hlo_builder *builder, reduction *r);
hlo_op *first_results(hlo_builder *builder, hlo_op *results, size_t count);

/* Each raises unless the op is this builder's, and returns its shape. */
const hlo_shape *checked_shape(const hlo_builder *builder, const hlo_op *op);
const hlo_shape *checked_array(const hlo_builder *builder, const hlo_op *op);

/* Raises unless the op is an array of this builder's with that dimension. */
const hlo_shape *checked_dimension(const hlo_builder *builder, const hlo_op *op, int64_t dimension);

/* Raises unless the computation was built under this root or imported. */
void check_computation(const hlo_builder *builder, const hlo_computation *computation);

#endif
