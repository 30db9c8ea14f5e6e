/* XLA's own factorizations, each as the LAPACK target that does the same. */
#include "interp/custom_calls/builtins.h"
#include "interp/custom_calls/lapack.h"

#include <string.h>

static hlo_op as_lapack(const hlo_op *op, const char *real_name, const char *complex_name) {
  static const char letters[TYPE_COUNT] = {
      [HLO_F32] = 's', [HLO_F64] = 'd', [HLO_C64] = 'c', [HLO_C128] = 'z'};
  hlo_type type = op->operand_count ? operand_shape(op, 0)->type : HLO_NO_TYPE;
  builtin_require(op, letters[type], "matrices of f32, f64, c64 or c128");
  hlo_op call = *op;
  call.custom.target = arena_printf(scratch(), "lapack_%c%s_ffi", letters[type],
                                    type_is(type, KIND_COMPLEX) ? complex_name : real_name);
  call.custom.builtin = target_named(call.custom.target);
  return call;
}

/* The config is "lower,sort,iterations,tolerance". Values that need not be sorted may be. */
static hlo_op as_syevd(const hlo_op *op) {
  const char *config = op->custom.config.size ? op->custom.config.at : "";
  builtin_require(
      op, !strncmp(config, "0,", 2) || !strncmp(config, "1,", 2),
      "a backend_config such as \"1,1,100,1e-6\", whose first number picks the triangle");
  builtin_require(op, op->shape->count == 2 && op->shape->elements[1]->rank > 0,
                  "square matrices, and gives their vectors and values");
  hlo_op call = as_lapack(op, "syevd", "heevd");
  config = arena_printf(scratch(), "{mode = %d, uplo = %d}", 'V', *config == '1' ? 'L' : 'U');
  call.custom.config = (byte_string){config, strlen(config)};
  hlo_shape status = *op->shape->elements[1];
  status.type = HLO_S32;
  shape_set_dim(&status, --status.rank, 0, false);
  const hlo_shape *results[] = {op->shape->elements[0], op->shape->elements[1],
                                shape_keep(scratch(), status)};
  call.shape = shape_tuple(scratch(), results, COUNT_OF(results));
  return call;
}

hlo_op lapack_stand_in(const hlo_op *op) {
  switch (op_target(op)) {
  case TARGET_QR: return as_lapack(op, "geqrf", "geqrf");
  case TARGET_HOUSEHOLDER_PRODUCT: return as_lapack(op, "orgqr", "ungqr");
  default: return as_syevd(op);
  }
}

static void check(const hlo_op *op) {
  hlo_op call = lapack_stand_in(op);
  lapack_target.check(&call);
}

static hlo_literal *factorize(run_context *run, const hlo_op *op, hlo_literal *const *operands) {
  hlo_op call = lapack_stand_in(op);
  hlo_literal *result = lapack_target.run(run, &call, operands);
  return op_target(op) == TARGET_EIGH ? literal_tuple(result->elements, 2) : result;
}

const builtin_target eigh_target = {check, factorize},
                     householder_product_target = {check, factorize},
                     qr_target = {check, factorize};
