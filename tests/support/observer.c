#include "tests/support/observer.h"

#include "hlo/ir.h"

#include <math.h>

typedef struct watch {
  const hlo_computation *entry;
  hlo_inference *inference;
  size_t checked;
  hlo_error *violation;
} watch;

static bool in_order(hlo_type type, scalar low, scalar high) {
  if (type_is(type, KIND_FLOAT)) return !(low.f > high.f);
  return type_is(type, KIND_SIGNED) ? low.s <= high.s : low.u <= high.u;
}

/* `answers` holds the lower bounds, the upper bounds, and whether each element is dynamic. */
static bool obeys(const hlo_literal *value, hlo_literal *const *answers) {
  const hlo_shape *actual = &value->shape, *bounds = &answers[0]->shape;
  for (size_t i = 0; i < actual->count; i++)
    if (!obeys(value->elements[i],
               (hlo_literal *[]){answers[0]->elements[i], answers[1]->elements[i],
                                 answers[2]->elements[i]}))
      return false;
  for (int64_t i = 0; type_is(actual->type, KINDS_REAL) && i < shape_element_count(actual); i++) {
    int64_t position = 0, stride = 1, rest = i;
    for (int d = actual->rank - 1; d >= 0; rest /= actual->dims[d], d--) {
      position += rest % actual->dims[d] * stride;
      stride *= bounds->dims[d];
    }
    scalar element = literal_get(value, i), lower = literal_get(answers[0], position);
    bool is_constant = !literal_get(answers[2], position).u;
    if (!in_order(actual->type, lower, element) ||
        !in_order(actual->type, element, literal_get(answers[1], position)) ||
        (is_constant && type_is(actual->type, KIND_FLOAT) && !isnan(element.f) != !isnan(lower.f)))
      return false;
  }
  return true;
}

static void check(watch *state, const hlo_op *op, const hlo_literal *value) {
  static const hlo_question questions[] = {HLO_LOWER_BOUND, HLO_UPPER_BOUND, HLO_IS_DYNAMIC};
  hlo_literal *answers[COUNT_OF(questions)];
  for (size_t i = 0; i < COUNT_OF(questions); i++) {
    raise_if(hlo_infer(state->inference, op, questions[i], &answers[i]));
    literal_adopt(answers[i]);
  }
  if (!obeys(value, answers)) fail(HLO_INVALID, "%s has a value outside its bounds", op->name);
  for (int d = 0; d < value->shape.rank; d++) {
    int64_t lower, upper, size = value->shape.dims[d];
    raise_if(hlo_infer_size(state->inference, op, (size_t)d, &lower, &upper));
    if (size < lower || size > upper)
      fail(HLO_INVALID, "%s has a size outside its bounds", op->name);
  }
  state->checked++;
}

static hlo_error *observe(void *context, const hlo_op *op, hlo_literal *const *operands,
                          size_t operand_count, hlo_literal *value) {
  (void)operands, (void)operand_count;
  watch *state = context;
  if (op->parent != state->entry || state->violation) return NULL;
  trap attempt;
  TRY (attempt) check(state, op, value);
  state->violation = trap_end(&attempt);
  return NULL;
}

hlo_error *run_against_inference(const hlo_module *module, hlo_inference *inference,
                                 hlo_literal *const *arguments, size_t count, size_t *checked) {
  watch state = {.entry = module->entry, .inference = inference};
  hlo_compile_options how = {.struct_size = sizeof how, .engine = HLO_ENGINE_REFERENCE};
  hlo_run_options options = {.struct_size = sizeof options,
                             .context = &state,
                             .observe = observe,
                             .memory_limit = 64 << 20,
                             .timeout_seconds = 2};
  hlo_executable *executable;
  hlo_literal *result;
  hlo_error *error = hlo_compile(module, &how, &executable);
  if (error) return error;
  hlo_error_free(hlo_run(executable, arguments, count, &options, &result));
  hlo_literal_release(result);
  hlo_executable_release(executable);
  *checked += state.checked;
  return state.violation;
}
