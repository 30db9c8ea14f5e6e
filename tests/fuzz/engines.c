/* Runs a verified module on made-up arguments. */
#include "hlo/ir.h"
#include "tests/fuzz/targets.h"
#include "tests/support/observer.h"
#include "tests/support/padding.h"
#include "tests/support/tiers.h"

#include <math.h>

enum { MOST_ELEMENTS = 1 << 14 };

static scalar awkward_element(uint64_t *seed, hlo_type type) {
  static const double floats[] = {NAN, INFINITY, -INFINITY, -0.0, 1e-40, 3e38};
  static const int64_t integers[] = {INT64_MIN, INT64_MAX, INT32_MIN, INT32_MAX, -1, 200};
  uint64_t choice = random_bits(seed) % (8 * COUNT_OF(floats));
  if (choice >= COUNT_OF(floats))
    return scalar_convert(HLO_S64, type, (scalar){.s = random_between(seed, -2, 6)});
  if (type_is(type, KINDS_INEXACT))
    return scalar_convert(HLO_F64, type, (scalar){.f = floats[choice]});
  return scalar_convert(HLO_S64, type, (scalar){.s = integers[choice]});
}

static hlo_literal *made_up(uint64_t *seed, const hlo_shape *declared) {
  hlo_literal **elements = NEW_ARRAY(scratch(), hlo_literal *, declared->count);
  for (size_t i = 0; i < declared->count; i++) elements[i] = made_up(seed, declared->elements[i]);
  if (shape_is_tuple(declared)) return literal_tuple(elements, declared->count);
  hlo_shape shape = *declared;
  for (int d = 0; d < shape.rank; d++)
    if (dim_is_dynamic(&shape, d) && random_bits(seed) % 4)
      shape.dims[d] = random_between(seed, 0, shape.dims[d] < 70 ? shape.dims[d] : 70);
  if (shape_element_count(&shape) > MOST_ELEMENTS) fail(HLO_LIMIT, "too large to fuzz");
  hlo_literal *array = literal_new(&shape);
  for (int64_t i = 0; array->data && i < shape_element_count(&shape); i++)
    literal_set(array, i, awkward_element(seed, shape.type));
  return array;
}

static bool has_kind(const hlo_shape *shape, int kinds) {
  for (size_t i = 0; i < shape->count; i++)
    if (has_kind(shape->elements[i], kinds)) return true;
  return type_is(shape->type, kinds);
}

/* Whether an op leaves engines no freedom: no approximate function, no order of rounding, no order
 * of combining that could show, and no view of the bits of a NaN. */
static bool is_determined(const hlo_op *op) {
  bool on_floats = op->operand_count && has_kind(operand_shape(op, 0), KINDS_INEXACT);
  const hlo_op *combiner = op->callee_count ? computation_as_binary_op(op->callees[0]) : NULL;
  switch (op->opcode) {
  case OP_REDUCE:
  case OP_REDUCE_WINDOW:
  case OP_SCATTER:
    if (!combiner || !(op_row(combiner)->flags & COMMUTATIVE) || combiner->opcode == OP_MULHI)
      return false;
    return !on_floats || combiner->opcode == OP_MAXIMUM || combiner->opcode == OP_MINIMUM;
  case OP_SORT:
    return !on_floats && combiner && combiner->opcode == OP_COMPARE &&
           (combiner->compare.direction == COMPARE_LT || combiner->compare.direction == COMPARE_GT);
  case OP_COMPARE: return op->compare.order != ORDER_TOTAL;
  case OP_DOT:
  case OP_CONVOLUTION:
    return !on_floats && !has_kind(op->shape, KINDS_INEXACT) &&
           !has_kind(operand_shape(op, 1), KINDS_INEXACT);
  case OP_SELECT_AND_SCATTER:
  case OP_BITCAST_CONVERT:
  case OP_TOPK:
  case OP_FFT:
  case OP_CHOLESKY:
  case OP_TRIANGULAR_SOLVE:
  case OP_BATCH_NORM_TRAINING:
  case OP_BATCH_NORM_INFERENCE:
  case OP_BATCH_NORM_GRAD: return !on_floats;
  case OP_BITCAST: return op->shape->type == operand_shape(op, 0)->type;
  case OP_ADD:
  case OP_SUBTRACT:
  case OP_NEGATE:
  case OP_MAXIMUM:
  case OP_MINIMUM:
  case OP_SELECT:
  case OP_CLAMP:
  case OP_CONVERT:
  case OP_FLOOR:
  case OP_CEIL:
  case OP_SIGN:
  case OP_IS_FINITE:
  case OP_MULTIPLY:
  case OP_DIVIDE:
  case OP_ABS: return !has_kind(operand_shape(op, 0), KIND_COMPLEX);
  default: return !(op_row(op)->flags & ELEMENTWISE && on_floats);
  }
}

static bool all_determined(const hlo_module *module) {
  for (size_t c = 0; c < module->computation_count; c++)
    for (size_t i = 0; i < module->computations[c]->op_count; i++)
      if (!is_determined(module->computations[c]->ops[i])) return false;
  return true;
}

/* Which NaN an op gives is not specified, and these could show it. */
static bool sees_nan_bits(const hlo_module *module) {
  for (size_t c = 0; c < module->computation_count; c++)
    for (size_t i = 0; i < module->computations[c]->op_count; i++) {
      const hlo_op *op = module->computations[c]->ops[i];
      bool sees_bits = op->opcode == OP_BITCAST_CONVERT || op->opcode == OP_BITCAST ||
                       op->opcode == OP_TOPK ||
                       (op->opcode == OP_COMPARE && op->compare.order == ORDER_TOTAL);
      if (sees_bits && has_kind(operand_shape(op, 0), KINDS_INEXACT)) return true;
    }
  return false;
}

static const hlo_run_options limits = {
    .struct_size = sizeof limits, .memory_limit = 16 << 20, .timeout_seconds = 0.1};

/* NULL if the module is refused or the run fails; an engine may drop a dead op that would fail. */
static hlo_literal *result_on(hlo_engine engine, const char *isa, const hlo_module *module,
                              hlo_literal **arguments) {
  hlo_compile_options how = {.struct_size = sizeof how, .engine = engine, .threads = 1, .isa = isa};
  hlo_executable *executable;
  hlo_literal *result = NULL;
  hlo_error *error = hlo_compile(module, &how, &executable);
  char *plan = NULL;
  if (!error && engine == HLO_ENGINE_FAST)
    forbid(hlo_executable_plan(executable, &plan), "planning");
  hlo_free(plan);
  if (!error)
    error = hlo_run(executable, arguments, module->entry->parameter_count, &limits, &result);
  hlo_error_free(error);
  hlo_executable_release(executable);
  return result ? literal_adopt(result) : NULL;
}

static int64_t element_total(const hlo_shape *shape) {
  int64_t total = shape_element_count(shape);
  for (size_t i = 0; i < shape->count && total <= MOST_ELEMENTS; i++)
    total += element_total(shape->elements[i]);
  return total;
}

static void check_inference(const hlo_module *module, hlo_literal **arguments) {
  for (size_t i = 0; i < module->entry->op_count; i++)
    if (element_total(module->entry->ops[i]->shape) > MOST_ELEMENTS / 16) return;
  hlo_inference *inference;
  size_t checked = 0;
  raise_if(hlo_inference_new(&inference));
  forbid(
      run_against_inference(module, inference, arguments, module->entry->parameter_count, &checked),
      "value inference");
  hlo_inference_free(inference);
}

static hlo_literal **made_up_arguments(uint64_t *seed, const hlo_module *module) {
  hlo_literal **arguments = NEW_ARRAY(scratch(), hlo_literal *, module->entry->parameter_count);
  for (size_t i = 0; i < module->entry->parameter_count; i++)
    arguments[i] = made_up(seed, module->entry->parameters[i]->shape);
  return arguments;
}

static void compare_engines(const hlo_module *module, uint64_t seed) {
  hlo_literal **arguments = made_up_arguments(&seed, module);
  hlo_literal *fast = result_on(HLO_ENGINE_FAST, seed % 2 ? "portable" : NULL, module, arguments);
  hlo_literal *reference = result_on(HLO_ENGINE_REFERENCE, NULL, module, arguments);
  if (reference && !shape_within(&reference->shape, module->entry->root->shape))
    fail(HLO_INVALID, "the result is %s", shape_string(&reference->shape));
  if (fast && reference && all_determined(module) && !literals_close(fast, reference, 0))
    fail(HLO_INVALID, "the engines differ");
  hlo_compile_options how = {.threads = 1, .isa = seed % 4 == 1 ? "avx2" : NULL};
  const char *fault =
      sees_nan_bits(module) ? NULL : tiers_difference(module, how, arguments, &limits);
  if (fault) fail(HLO_INVALID, "the tiers differ: %s", fault);
  if (reference) check_inference(module, arguments);
}

void run_and_compare(const hlo_module *module, uint64_t seed) {
  trap attempt;
  TRY (attempt) compare_engines(module, seed);
  forbid(trap_end(&attempt), "running");
}

/* Padding is paid for in full, and draws random numbers too. */
static bool is_comparable_when_padded(const hlo_module *module) {
  for (size_t c = 0; c < module->computation_count; c++)
    for (size_t i = 0; i < module->computations[c]->op_count; i++) {
      const hlo_op *op = module->computations[c]->ops[i];
      if (element_total(op->shape) > MOST_ELEMENTS || op->opcode == OP_RNG) return false;
    }
  return all_determined(module);
}

static void compare_with_padded(const hlo_module *module, uint64_t seed) {
  hlo_module *volatile padded = NULL;
  trap attempt;
  TRY (attempt) padded = hlo_module_retain(padded_module(module));
  hlo_error *error = trap_end(&attempt);
  if (padded) module_hold(scratch(), padded);
  hlo_module_release(padded);
  if (hlo_error_code(error) == HLO_RUN_FAILED) raise_error(error);
  hlo_error_free(error);
  if (!padded || !is_comparable_when_padded(module)) return;

  hlo_literal **arguments = made_up_arguments(&seed, module);
  hlo_literal *want = result_on(HLO_ENGINE_REFERENCE, NULL, module, arguments);
  hlo_literal *given =
      padded_arguments(module, literal_tuple(arguments, module->entry->parameter_count));
  hlo_literal *results = result_on(HLO_ENGINE_REFERENCE, NULL, padded, given->elements);
  hlo_literal *got = results ? unpadded_result(module, results) : NULL;
  if (want && results && !(got && literals_close(got, want, 0)))
    fail(HLO_INVALID, "the padded module differs");
}

void pad_and_compare(const hlo_module *module, uint64_t seed) {
  trap attempt;
  TRY (attempt) compare_with_padded(module, seed);
  forbid(trap_end(&attempt), "padding");
}
