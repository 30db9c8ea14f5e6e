/* The ops with which tests of StableHLO and IREE state their results. Each fails a run that
 * differs. */
#include "stablehlo/lowering.h"

typedef hlo_op *agreement(const site *at, hlo_op *got, hlo_op *want);

static hlo_op *is_nan(hlo_builder *b, hlo_op *x) { return hlo_ne(b, x, x); }

static hlo_op *are_equal(const site *at, hlo_op *got, hlo_op *want) {
  hlo_builder *b = at->builder;
  return hlo_or(b, hlo_eq(b, got, want), hlo_and(b, is_nan(b, got), is_nan(b, want)));
}

static hlo_op *number_or(const site *at, const char *name, double fallback) {
  const mlir_attribute *given = mlir_find(at->op->attributes, name);
  return hlo_constant_float(at->builder, HLO_F64,
                            given ? mlir_float(at->lowering->module, given) : fallback);
}

static hlo_op *are_almost_equal(const site *at, hlo_op *got, hlo_op *want) {
  hlo_builder *b = at->builder;
  bool is_named_atol = mlir_find(at->op->attributes, "atol");
  got = hlo_convert_element_type(b, got, HLO_F64);
  want = hlo_convert_element_type(b, want, HLO_F64);
  hlo_op *allowed = hlo_add(b, number_or(at, is_named_atol ? "atol" : "tolerance", 1e-4),
                            hlo_mul(b, number_or(at, "rtol", 0), hlo_abs(b, want)));
  hlo_op *is_near = hlo_le(b, hlo_abs(b, hlo_sub(b, got, want)), allowed);
  return hlo_or(b, are_equal(at, got, want), hlo_and(b, is_near, hlo_is_finite(b, want)));
}

/* How many floats lie from 0 to x's magnitude. */
static hlo_op *steps_from_zero(hlo_builder *b, hlo_op *x) {
  hlo_type bits = type_of_kind(KIND_UNSIGNED, type_table[x->shape->type].bits);
  return hlo_convert_element_type(b, hlo_bitcast_convert_type(b, hlo_abs(b, x), bits), HLO_U64);
}

static hlo_op *are_close(const site *at, hlo_op *got, hlo_op *want) {
  hlo_builder *b = at->builder;
  hlo_op *zero = hlo_constant_int(b, got->shape->type, 0);
  hlo_op *x = steps_from_zero(b, got), *y = steps_from_zero(b, want);
  hlo_op *steps = hlo_select(b, hlo_eq(b, hlo_lt(b, got, zero), hlo_lt(b, want, zero)),
                             hlo_sub(b, hlo_max(b, x, y), hlo_min(b, x, y)), hlo_add(b, x, y));
  hlo_op *most = hlo_constant_int(b, HLO_U64, site_integer_or(at, "max_ulp_difference", 1));
  hlo_op *are_finite = hlo_and(b, hlo_is_finite(b, got), hlo_is_finite(b, want));
  return hlo_or(b, are_equal(at, got, want), hlo_and(b, are_finite, hlo_le(b, steps, most)));
}

static hlo_op *assert_all(const site *at, hlo_op *holds, const char *message) {
  int64_t all[MAX_RANK];
  size_t rank = (size_t)checked_array(at->builder, holds)->rank;
  for (size_t d = 0; d < rank; d++) all[d] = (int64_t)d;
  return hlo_assert(at->builder, hlo_reduce_by(at->builder, holds, "and", all, rank), message, NULL,
                    0);
}

static hlo_op *expect(const site *at, agreement *agree) {
  hlo_builder *b = at->builder;
  hlo_op *pair[] = {at->in[0],
                    at->count == 2 ? at->in[1] : constant_of(at, site_attribute(at, "value"))};
  require_equal_shapes(b, pair, 2, 0);
  const char *name = at->rule->name + (at->rule->name[0] == '@');
  const char *message = arena_printf(scratch(), "%s on line %d failed", name, at->op->line);
  if (!type_is(pair[0]->shape->type, KINDS_INEXACT)) agree = are_equal;
  if (!type_is(pair[0]->shape->type, KIND_COMPLEX))
    return assert_all(at, agree(at, pair[0], pair[1]), message);
  hlo_op *real = agree(at, hlo_real(b, pair[0]), hlo_real(b, pair[1]));
  return assert_all(at, hlo_and(b, real, agree(at, hlo_imag(b, pair[0]), hlo_imag(b, pair[1]))),
                    message);
}

static hlo_op *lower_equal(const site *at) { return expect(at, are_equal); }
static hlo_op *lower_almost_equal(const site *at) { return expect(at, are_almost_equal); }
static hlo_op *lower_close(const site *at) { return expect(at, are_close); }

static hlo_op *lower_truth(const site *at) {
  hlo_op *holds = hlo_convert_element_type(at->builder, at->in[0], HLO_PRED);
  if (!strcmp(at->rule->name, "check.expect_false")) holds = hlo_not(at->builder, holds);
  const char *message =
      arena_printf(scratch(), "%s on line %d failed", at->rule->name, at->op->line);
  return assert_all(at, holds, site_text_or(at, "msg", message));
}

const lowering_rule expectation_lowerings[] = {
    {"@check.expect_almost_eq", 2, .lower = lower_almost_equal},
    {"@check.expect_close", 2, .lower = lower_close},
    {"@check.expect_eq", 2, .lower = lower_equal},
    {"cf.assert", 1, .lower = lower_truth},
    {"check.expect_all_true", 1, .lower = lower_truth},
    {"check.expect_almost_eq", 2, .lower = lower_almost_equal},
    {"check.expect_almost_eq_const", 1, .lower = lower_almost_equal},
    {"check.expect_close", 2, .lower = lower_close},
    {"check.expect_eq", 2, .lower = lower_equal},
    {"check.expect_eq_const", 1, .lower = lower_equal},
    {"check.expect_false", 1, .lower = lower_truth},
    {"check.expect_true", 1, .lower = lower_truth},
    {0},
};
