/* Finds a custom-call's target, and holds the small built-in ones. */
#include "interp/custom_calls/custom_call.h"

#include "hlo/shape_rule.h"
#include "hlo/turned.h"
#include "interp/custom_calls/builtins.h"
#include "interp/custom_calls/registry.h"
#include "interp/reference/arrays.h"
#include "interp/reference/reference.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void builtin_require(const hlo_op *op, bool condition, const char *expected) {
  if (!condition) fail_at(op, HLO_INVALID, "%s takes %s", op->custom.target, expected);
}

hlo_op builtin_as(const hlo_op *op, opcode code) {
  hlo_op stand_in = op_blank(code);
  stand_in.name = op->name;
  stand_in.source = op->source;
  stand_in.shape = op->shape;
  stand_in.operands = op->operands;
  stand_in.operand_count = op->operand_count;
  return stand_in;
}

static bool returns_its_operand(const hlo_op *op) {
  return op->operand_count == 1 && shape_compatible(operand_shape(op, 0), op->shape);
}

/* Several operands come back as a tuple, and some annotations give an empty one. */
static void check_annotation(const hlo_op *op) {
  const hlo_shape *result = op->shape;
  bool fits = shape_is_tuple(result) && (result->count == 0 || result->count == op->operand_count);
  for (size_t i = 0; fits && i < result->count; i++)
    fits = shape_compatible(operand_shape(op, i), result->elements[i]);
  if (!fits && !returns_its_operand(op))
    fail_at(op, HLO_UNSUPPORTED, "on one device %s returns its operands, but it is declared as %s",
            op->custom.target, shape_string(result));
}

static hlo_literal *run_annotation(run_context *run, const hlo_op *op,
                                   hlo_literal *const *operands) {
  (void)run;
  if (returns_its_operand(op)) return literal_hold(scratch(), operands[0]);
  return literal_tuple(operands, op->shape->count);
}

static void check_allocation(const hlo_op *op) {
  builtin_require(op, op->operand_count == 0, "no operands");
}

static hlo_literal *run_allocation(run_context *run, const hlo_op *op,
                                   hlo_literal *const *operands) {
  (void)run, (void)operands;
  return literal_zeros(op->shape);
}

static hlo_op as_topk(const hlo_op *op) {
  const hlo_shape *values = op->shape->elements[0];
  hlo_op topk = builtin_as(op, OP_TOPK);
  topk.topk.k = values->dims[values->rank - 1];
  topk.topk.largest = true;
  return topk;
}

static void check_topk(const hlo_op *op) {
  builtin_require(op, op->shape->count == 2 && op->shape->elements[0]->rank > 0,
                  "an array, and gives its largest values and their s32 indices");
  hlo_op topk = as_topk(op);
  op_verify(&topk);
}

static hlo_literal *run_topk(run_context *run, const hlo_op *op, hlo_literal *const *operands) {
  hlo_op topk = as_topk(op);
  return reference_evaluate(run, &topk, operands);
}

static void check_assertion(const hlo_op *op) {
  bool fits = op->operand_count > 0 && shape_is_tuple(op->shape) && op->shape->count == 0 &&
              shape_compatible(operand_shape(op, 0), &(hlo_shape){.type = HLO_PRED});
  for (size_t i = 1; i < op->operand_count; i++)
    fits &= shape_is_integer_scalar(operand_shape(op, i));
  builtin_require(op, fits, "a pred[] and integer scalars, and gives the empty tuple");
}

/* The config, with {0}, {1}... replaced by the operands that follow the condition. */
static const char *assertion_message(const hlo_op *op, hlo_literal *const *operands) {
  if (op->custom.config.size == 0) return "an assertion failed";
  const char **words = NEW_ARRAY(scratch(), const char *, op->operand_count);
  for (size_t i = 1; i < op->operand_count; i++) {
    scalar value = literal_get(operands[i], 0);
    words[i] = type_is(operands[i]->shape.type, KIND_SIGNED)
                   ? arena_printf(scratch(), "%" PRId64, value.s)
                   : arena_printf(scratch(), "%" PRIu64, value.u);
  }
  return message_of_words(op->custom.config.at, words + 1, op->operand_count - 1);
}

static hlo_literal *run_assertion(run_context *run, const hlo_op *op,
                                  hlo_literal *const *operands) {
  (void)run;
  if (!literal_get(operands[0], 0).u)
    fail_at(op, HLO_RUN_FAILED, "%s", assertion_message(op, operands));
  return literal_tuple(NULL, 0);
}

const builtin_target allocation_target = {check_allocation, run_allocation},
                     annotation_target = {check_annotation, run_annotation},
                     assertion_target = {check_assertion, run_assertion},
                     top_k_target = {check_topk, run_topk};

static const builtin_target *const builtins[TARGET_COUNT] = {
#define TARGET(id, name, flags, how) [TARGET_##id] = &how##_target,
#include "hlo/targets.def"
};

void fail_unknown_target(const hlo_op *op) {
  fail_at(op, HLO_UNSUPPORTED,
          "the custom-call target \"%s\" is unknown; a program can supply it with hlo_registry_add",
          op->custom.target);
}

target_id custom_call_builtin(const hlo_op *op, const hlo_registry *registry) {
  return op_target(op) && !registry_find(registry, op->custom.target) ? op_target(op) : TARGET_NONE;
}

void custom_call_check(const hlo_op *op, const hlo_registry *registry) {
  if (registry_find(registry, op->custom.target)) return;
  if (!op_target(op)) fail_unknown_target(op);
  builtins[op_target(op)]->check(op);
}

bool custom_call_is_identity(const hlo_op *op, const hlo_registry *registry) {
  return target_is(custom_call_builtin(op, registry), ANNOTATION) && returns_its_operand(op);
}

static void release_result(void *slot) { hlo_literal_release(*(hlo_literal **)slot); }

static hlo_literal *run_registered(const registered_target *target, const hlo_op *op,
                                   hlo_literal *const *operands) {
  hlo_literal **result = NEW(scratch(), hlo_literal *);
  arena_defer(scratch(), release_result, result);
  byte_string config = op->custom.config;
  raise_if(target->function(target->context, op, config.at ? config.at : "", config.size, operands,
                            op->operand_count, result));
  return literal_in_order(*result);
}

static bool has_short_operand(const hlo_op *op, hlo_literal *const *operands) {
  for (size_t i = 0; i < op->operand_count; i++)
    if (!shape_compatible(&operands[i]->shape, operand_shape(op, i))) return true;
  return false;
}

hlo_literal *custom_call_run(run_context *run, const hlo_op *op, hlo_literal *const *operands) {
  custom_call_check(op, run->registry);
  const registered_target *registered = registry_find(run->registry, op->custom.target);
  hlo_literal *result = registered ? run_registered(registered, op, operands)
                                   : builtins[op_target(op)]->run(run, op, operands);
  bool fits = result && shape_within(&result->shape, op->shape);
  /* Value inference takes a static size as exact, unless a dynamic one can flow into it. */
  if (fits && registered && !has_short_operand(op, operands))
    fits = fills_static_dimensions(&result->shape, op->shape);
  if (!fits)
    fail_at(op, HLO_RUN_FAILED, "%s gave %s where %s is declared", op->custom.target,
            result ? shape_string(&result->shape) : "nothing", shape_string(op->shape));
  return result;
}
