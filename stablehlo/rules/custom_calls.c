/* Custom-calls: those that stand for an op, shape assertions, and those that HLO keeps. */
#include "stablehlo/lowering.h"
#include "stablehlo/write/configuration.h"

#include <inttypes.h>
#include <stdlib.h>

/* No run could pass the check. Saying so now spares an obscure error from an op that follows. */
_Noreturn static void fail_assertion(const site *at, const char *message) {
  int64_t *values = NEW_ARRAY(scratch(), int64_t, at->count);
  for (size_t i = 1; i < at->count; i++) values[i] = upper_bound_of(at->builder, at->in[i]);
  fail(HLO_INVALID, "no sizes within the bounds pass this check: %s",
       message_of_numbers(message, (int_list){values + 1, at->count - 1}));
}

static hlo_op *lower_shape_assertion(const site *at) {
  const char *message = site_text_or(at, "error_message", "a shape assertion failed");
  if (at->builder == at->lowering->entry && !upper_bound_of(at->builder, at->in[0]))
    fail_assertion(at, message);
  /* JAX has proved that every size fits, given what it asserts of the arguments'. */
  if (at->lowering->is_jax_export) builder_trust_sizes(at->builder);
  return hlo_assert(at->builder, at->in[0], message, at->in + 1, at->count - 1);
}

/* A result's shape, with the bounds that inference finds for its vector of sizes. */
static const hlo_shape *shape_from_sizes(hlo_builder *builder, hlo_op *vector, hlo_shape type) {
  hlo_op **sizes =
      vector_entries(builder, sizes_within_type(builder, vector, &type), (size_t)type.rank);
  for (int d = 0; d < type.rank; d++) {
    int64_t size, most = upper_bound_of(builder, sizes[d]);
    shape_set_dim(&type, d, most < 0 ? 0 : most, !known_integer(builder, sizes[d], &size));
  }
  return shape_keep(scratch(), type);
}

static const hlo_literal *whole_literal(const site *at, const mlir_elements *elements) {
  const hlo_literal *given = elements->literal;
  if (!given || given->shape.rank == elements->type->rank) return given;
  spend_on_bytes(at->lowering, shape_byte_size(elements->type));
  hlo_literal *whole = literal_new(elements->type);
  size_t each = type_size(given->shape.type);
  for (size_t offset = 0; offset < shape_byte_size(elements->type); offset += each)
    memcpy((char *)whole->data + offset, given->data, each);
  return whole;
}

static hlo_op *lower_foreign_call(const site *at, const char *target, hlo_op *const *sizes) {
  size_t count = at->op->results.count;
  const hlo_shape **shapes = NEW_ARRAY(scratch(), const hlo_shape *, count);
  for (size_t i = 0; i < count; i++)
    shapes[i] = sizes ? shape_from_sizes(at->builder, sizes[i], *site_type(at, i))
                      : site_bounded_type(at, i);

  hlo_custom_call_options options = {.struct_size = sizeof options,
                                     .has_side_effect = site_flag(at, "has_side_effect")};
  const mlir_attribute *config = mlir_find(at->op->attributes, "mhlo.backend_config");
  if (!config) config = mlir_find(at->op->attributes, "backend_config");
  if (config) {
    byte_string bytes =
        config->kind == MLIR_TEXT ? config->text : configuration_text(at->lowering->module, config);
    spend_on_bytes(at->lowering, bytes.size);
    options.config = bytes.at;
    options.config_size = bytes.size;
  }
  const mlir_attribute *literal = mlir_find(at->op->attributes, "mhlo.literal");
  if (literal && literal->elements) options.literal = whole_literal(at, literal->elements);
  const mlir_attribute *names = mlir_find(at->op->attributes, "called_computations");
  VECTOR(const hlo_computation *) callees = {0};
  for (size_t i = 0; names && i < names->items.count; i++) {
    const char *name = mlir_text(at->lowering->module, &names->items.at[i]);
    PUSH(scratch(), callees, lower_computation(at, function_body(at->lowering, name)));
  }
  options.computations = callees.at;
  options.computation_count = callees.count;
  const hlo_shape *shape = count == 1 ? shapes[0] : shape_tuple(scratch(), shapes, count);
  hlo_op *call = hlo_custom_call(at->builder, target, at->in, at->count, shape, &options);
  keep_calling_convention(at, call, config && config->kind == MLIR_DICTIONARY);
  return call;
}

/* Takes out the operands that only give the results' sizes. NULL if there are none. */
static hlo_op **take_size_operands(site *at) {
  int_list positions = site_list(at, "indices_of_shape_operands");
  if (!positions.count) return NULL;
  if (positions.count != at->op->results.count)
    fail(HLO_INVALID, "`indices_of_shape_operands` needs an entry per result");
  hlo_op **sizes = NEW_ARRAY(scratch(), hlo_op *, positions.count);
  for (size_t i = 0; i < positions.count; i++) {
    if ((uint64_t)positions.at[i] >= at->count || !at->in[positions.at[i]])
      fail(HLO_INVALID, "`indices_of_shape_operands` has a position out of range, or repeated");
    sizes[i] = at->in[positions.at[i]];
    at->in[positions.at[i]] = NULL;
  }
  size_t kept = 0;
  for (size_t i = 0; i < at->count; i++)
    if (at->in[i]) at->in[kept++] = at->in[i];
  at->count = kept;
  return sizes;
}

/* The op, with the fields of a dictionary among its attributes as attributes of its own. */
static const mlir_op *with_fields_of(const site *at, const char *name) {
  const mlir_op *op = at->op;
  const mlir_attribute *dictionary = mlir_find(op->attributes, name);
  if (!dictionary || !dictionary->items.count) return op;
  mlir_op *copy = arena_copy(scratch(), op, 1, sizeof *op);
  copy->attributes.capacity = copy->attributes.count; /* So that a push leaves the original be. */
  mlir_add_attributes(copy, dictionary->items);
  spend_on_bytes(at->lowering, copy->attributes.capacity * sizeof *copy->attributes.at);
  return copy;
}

static hlo_op *lower_custom_call(const site *given) {
  site at = *given;
  const char *target = site_text(&at, "call_target_name");
  hlo_op **sizes = take_size_operands(&at);
  bool is_op = !strncmp(target, "mhlo.", 5);
  const lowering_rule *rule =
      lowering_rule_named(at.lowering, is_op ? target : arena_printf(scratch(), "@%s", target));
  if (!rule || rule == at.rule || rule->operand_count == UNLOWERED)
    return lower_foreign_call(&at, target, sizes);
  at.op = with_fields_of(&at, is_op ? "mhlo.attributes" : "mhlo.backend_config");
  at.op = with_fields_of(&at, "backend_config");
  return apply_lowering_rule(at, rule);
}

const lowering_rule custom_call_lowerings[] = {
    {"@shape_assertion", AT_LEAST(1), .lower = lower_shape_assertion},
    {"custom_call", AT_LEAST(0), .lower = lower_custom_call},
    {0},
};
