/* Constants and globals. Their elements may have been left out of the file. */
#include "stablehlo/lowering.h"

static hlo_op *without_elements(hlo_builder *builder, const hlo_shape *type) {
  hlo_op constant = op_blank(OP_CONSTANT);
  constant.shape = type;
  return builder_add(builder, &constant);
}

hlo_op *constant_of(const site *at, const mlir_attribute *attribute) {
  const mlir_elements *value = mlir_elements_of(attribute);
  if (!value) fail(HLO_INVALID, "its value must be dense<...>, with a type");
  if (!value->literal) return without_elements(at->builder, value->type);
  hlo_op *constant = hlo_constant_literal(at->builder, value->literal);
  if (value->literal->shape.rank == value->type->rank) return constant;
  return hlo_broadcast(at->builder, constant, value->type->dims, (size_t)value->type->rank);
}

static hlo_op *lower_constant(const site *at) {
  return constant_of(at, site_attribute(at, "value"));
}

static hlo_op *lower_constant_like(const site *at) {
  return hlo_broadcast_like(at->builder, lower_constant(at), at->in[0], NULL);
}

/* A run keeps no state, so a global has its first value. Its address stands for that too. */
static hlo_op *lower_global(const site *at) {
  const char *name = site_text(at, "global");
  const mlir_op *global = map_get(&at->lowering->symbols, name, strlen(name));
  if (!global || !strstr(global->name, ".global"))
    fail(HLO_INVALID, "the global @%s is not defined", name);
  const mlir_attribute *value = mlir_find(global->attributes, "value");
  if (!value) value = mlir_find(global->attributes, "initial_value");
  if (at->lowering->has_initializer && (!value || mlir_find(global->attributes, "is_mutable")))
    fail(HLO_UNSUPPORTED, "an initializer may set @%s; give the global a constant value", name);
  if (value && mlir_elements_of(value)) return constant_of(at, value);
  return without_elements(at->builder, site_bounded_type(at, 0));
}

static hlo_op *refuse_store(const site *at) {
  (void)at;
  fail(HLO_UNSUPPORTED, "a run keeps no state; make the global a parameter and a result");
}

static hlo_op *lower_pointee(const site *at) { return at->in[0]; }

const lowering_rule constant_lowerings[] = {
    {"arith.constant", 0, .lower = lower_constant},
    {"constant", 0, .lower = lower_constant},
    {"constant_like", 1, .lower = lower_constant_like},
    {"ml_program.global_load", 0, .lower = lower_global},
    {"ml_program.global_load_const", 0, .lower = lower_global},
    {"ml_program.global_store", UNLOWERED, .lower = refuse_store},
    {"util.global.address", 0, .lower = lower_global},
    {"util.global.load", 0, .lower = lower_global},
    {"util.global.load.indirect", 1, .lower = lower_pointee},
    {"util.global.store", UNLOWERED, .lower = refuse_store},
    {"util.unfoldable_constant", 0, .lower = lower_constant},
    {0},
};
