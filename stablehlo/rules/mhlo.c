/* The ops of HLO that MHLO or CHLO has and StableHLO lacks. */
#include "hlo/conventions.h"
#include "stablehlo/lowering.h"

static hlo_op *lower_fusion(const site *at) {
  op_list operands = {at->in, at->count};
  return packed_results(at->builder,
                        lower_region_on(at->lowering, at->builder, site_region(at, 0), operands));
}

static hlo_op *lower_bitcast(const site *at) {
  const hlo_shape *to = site_bounded_type(at, 0);
  if (!shape_is_array(to)) fail(HLO_INVALID, "its result must be an array");
  return bitcast_between(at->builder, at->in[0],
                         laid_out(scratch(), site_array(at, 0), site_list(at, "source_layout")),
                         laid_out(scratch(), to, site_list(at, "result_layout")));
}

static hlo_op *lower_stochastic_convert(const site *at) {
  return hlo_stochastic_convert_type(at->builder, at->in[0], at->in[1], site_type(at, 0)->type);
}

static hlo_op *lower_random_state(const site *at) {
  hlo_op op = op_blank(OP_RNG_GET_AND_UPDATE_STATE);
  op.delta = site_integer(at, "delta");
  return builder_add(at->builder, &op);
}

static hlo_op *lower_scan(const site *at) {
  int64_t carries = site_list_of(at, "operandSegmentSizes", 2)[1];
  if ((uint64_t)carries >= at->count) fail(HLO_UNSUPPORTED, "it needs an input beside its carries");
  return hlo_scan(at->builder, at->in, at->count, (size_t)carries,
                  lower_computation(at, site_region(at, 0)), site_integer(at, "dimension"),
                  site_flag(at, "is_reverse"));
}

const lowering_rule mhlo_lowerings[] = {
    {"add_dependency", 2, .binary = hlo_add_dependency},
    {"bitcast", 1, .lower = lower_bitcast},
    {"copy", 1, .unary = hlo_copy},
    {"domain", 1, .unary = hlo_domain},
    {"fusion", AT_LEAST(0), .lower = lower_fusion},
    {"scan", AT_LEAST(1), .lower = lower_scan},
    {"stochastic_convert", 2, .lower = lower_stochastic_convert, .is_elementwise = true},
    {"xla.rng_get_and_update_state", 0, .lower = lower_random_state},
    {0},
};
