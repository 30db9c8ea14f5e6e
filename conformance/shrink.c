/* The search for a smaller module on which a test still fails. */
#include "conformance/edits.h"

#include "hlo/turned.h"
#include "interp/run_context.h"

#include <math.h>

typedef struct bulk {
  size_t ops;
  double elements;
} bulk;

typedef struct reducer {
  hlo_test_function test;
  hlo_shrink_options options;
  subject oracle;
  arena *kept; /* Holds the best so far. */
  original best;
  bulk least;
} reducer;

static bulk bulk_of(const hlo_module *module) {
  bulk sum = {0};
  for (size_t c = 0; c < module->computation_count; c++) {
    const hlo_computation *computation = module->computations[c];
    for (size_t i = 0; i < computation->op_count; i++, sum.ops++) {
      const hlo_op *op = computation->ops[i];
      sum.elements += (double)(shape_element_count(op->shape) + (int64_t)op->operand_count);
    }
  }
  return sum;
}

static bool is_less(bulk a, bulk b) {
  return a.ops < b.ops || (a.ops == b.ops && a.elements < b.elements);
}

static bool still_fails(reducer *r, specimen candidate) {
  hlo_literal *result = NULL;
  if (r->options.with_result &&
      !(result = run_subject(&r->oracle, candidate.module, candidate.arguments).result))
    return false;
  int32_t fails = false;
  raise_if(r->test(r->options.context, candidate.module, candidate.arguments, result, &fails));
  return fails;
}

static hlo_error *keep_value(void *context, const hlo_op *op, hlo_literal *const *operands,
                             size_t operand_count, hlo_literal *value) {
  (void)operands, (void)operand_count;
  const original *best = context;
  if (op->parent == best->module->entry) best->values[op->index] = hlo_literal_retain(value);
  return NULL;
}

static void release_values(void *best) {
  const original *done = best;
  for (size_t i = 0; i < done->module->entry->op_count; i++) hlo_literal_release(done->values[i]);
}

static void adopt(reducer *r, specimen better) {
  arena_free(r->kept);
  const hlo_module *module = better.module;
  module_hold(r->kept, module);
  r->least = bulk_of(module);
  r->best = (original){
      module,
      arena_copy(r->kept, first_op_numbers(module), module->computation_count + 1, sizeof(size_t)),
      better.arguments ? literal_hold(r->kept, better.arguments) : NULL,
      NEW_ARRAY(r->kept, hlo_literal *, module->entry->op_count)};
  arena_defer(r->kept, release_values, &r->best);
  subject watched = r->oracle;
  watched.run.context = &r->best;
  watched.run.observe = keep_value;
  if (better.arguments) run_subject(&watched, module, better.arguments);
}

static bool try_edit(reducer *r, edit change) {
  arena_mark mark = arena_position(scratch());
  specimen candidate = apply_edit(&r->best, change);
  bool is_better =
      candidate.module && is_less(bulk_of(candidate.module), r->least) && still_fails(r, candidate);
  if (is_better) adopt(r, candidate);
  arena_rewind(scratch(), mark);
  return is_better;
}

static const hlo_op *op_numbered(const original *best, size_t number) {
  size_t c = 0;
  while (best->first_op[c + 1] <= number) c++;
  return best->module->computations[c]->ops[number - best->first_op[c]];
}

static const hlo_computation *best_entry(const reducer *r) { return r->best.module->entry; }

static size_t entry_start(const reducer *r) { return r->best.first_op[best_entry(r)->index]; }

static void return_earlier(reducer *r, size_t stride) {
  for (size_t i = stride - 1; i + 1 < hlo_computation_op_count(best_entry(r)); i += stride)
    try_edit(r, (edit){.kind = RETURN_OP, .op = entry_start(r) + i});
}

static void cut_ranges(reducer *r, size_t stride) {
  for (size_t end = r->least.ops; end > 0; end = end < r->least.ops ? end : r->least.ops) {
    size_t length = stride < end ? stride : end;
    end -= length;
    try_edit(r, (edit){.kind = CUT_OPS, .op = end, .amount = length});
  }
}

static bool is_alike(const hlo_shape *a, const hlo_shape *b) {
  return a->type == b->type && hlo_shape_rank(a) == hlo_shape_rank(b);
}

static void simplify_op(reducer *r, size_t number) {
  const hlo_op *op = op_numbered(&r->best, number);
  bool is_result = op == hlo_computation_root(best_entry(r)) && op->opcode == OP_TUPLE;
  for (size_t k = 0; k < op->operand_count; k++) {
    if (is_result && try_edit(r, (edit){.kind = DROP_RESULT, .op = number, .amount = k})) return;
    if (is_alike(op->shape, op->operands[k]->shape) &&
        try_edit(r, (edit){.kind = BYPASS_OP, .op = number, .amount = k}))
      return;
  }
  if (op->opcode != OP_CALL && op->opcode != OP_CONDITIONAL && op->opcode != OP_WHILE) return;
  for (size_t k = 0; k < op->callee_count; k++)
    if (try_edit(r, (edit){.kind = INLINE_OP, .op = number, .amount = k})) return;
}

/* The largest size or bound in the module that is below `limit`, or 0. */
static int64_t largest_bound_below(const hlo_module *module, int64_t limit) {
  int64_t largest = 0;
  for (size_t c = 0; c < module->computation_count; c++) {
    const hlo_computation *computation = module->computations[c];
    for (size_t i = 0; i < computation->op_count; i++) {
      const hlo_shape *shape = computation->ops[i]->shape;
      for (size_t d = 0; d < hlo_shape_rank(shape); d++)
        if (shape->dims[d] < limit && shape->dims[d] > largest) largest = shape->dims[d];
    }
  }
  return largest;
}

/* Tries 1, and then ever closer to the old bound. */
static void lower_bounds(reducer *r) {
  for (int64_t bound = INT64_MAX; (bound = largest_bound_below(r->best.module, bound)) > 1;)
    for (int64_t less = bound - 1; less > 0; less /= 2)
      if (try_edit(
              r, (edit){.kind = LOWER_BOUND, .amount = (size_t)(bound - less), .old_bound = bound}))
        break;
}

/* Long strides come first, so that most of a large module goes in a few tests. */
static void search(reducer *r) {
  bulk before;
  do {
    before = r->least;
    for (size_t stride = (r->least.ops + 1) / 2; stride > 0; stride /= 2) {
      if (stride >= r->least.ops) continue;
      return_earlier(r, stride);
      cut_ranges(r, stride);
    }
    for (size_t number = r->least.ops; number-- > 0;)
      if (number < r->least.ops) simplify_op(r, number);
    lower_bounds(r);
  } while (is_less(r->least, before));
}

static bool has_form_of(const hlo_shape *actual, const hlo_shape *declared) {
  size_t count = declared->count;
  bool is_same = is_alike(actual, declared) && actual->count == count;
  for (size_t i = 0; i < count && is_same; i++)
    is_same = has_form_of(actual->elements[i], declared->elements[i]);
  return is_same;
}

/* Edits rely on the arguments' types and ranks, even where the reference cannot run the module. */
static bool fits(specimen input) {
  const hlo_computation *entry = input.module->entry;
  const hlo_shape *shapes = hlo_literal_shape(input.arguments);
  bool is_fit = shapes->count == entry->parameter_count;
  for (size_t i = 0; i < shapes->count && is_fit; i++)
    is_fit = has_form_of(shapes->elements[i], entry->parameters[i]->shape);
  return is_fit;
}

/* If the input's tied sizes are equal then so must a candidate's be, or a backend could be blamed
 * for a case that XLA leaves open. An edit can also make a loop endless, so a candidate gets only
 * so much longer than the input took. */
static void prepare_oracle(reducer *r, specimen input) {
  require_argument_tuple(input.arguments);
  double start = clock_seconds(), most = r->options.timeout_seconds;
  r->oracle.run.timeout_seconds = most;
  r->oracle.compile.strict = true;
  outcome run = run_subject(&r->oracle, input.module, input.arguments);
  r->oracle.compile.strict = run.result != NULL;
  if (!run.result) run = run_subject(&r->oracle, input.module, input.arguments);
  if (r->options.with_result || !fits(input)) result_of_run(run);
  r->oracle.run.timeout_seconds =
      fmin(most ? most : INFINITY, 0.1 + 10 * (clock_seconds() - start));
}

static void shrink(specimen input, hlo_test_function test, const hlo_shrink_options *options,
                   hlo_module **smallest, hlo_literal **smallest_arguments) {
  REQUIRE_ARGUMENT(input.module);
  REQUIRE_ARGUMENT(test);
  input.arguments = literal_in_order(input.arguments);
  reducer *r = NEW(scratch(), reducer);
  *r = (reducer){.test = test, .oracle = reference_subject, .kept = inner_arena()};
  options_read(&r->options, sizeof r->options, options);
  if (input.arguments || r->options.with_result) prepare_oracle(r, input);
  if (!still_fails(r, input)) fail(HLO_INVALID, "the test must fail on the module that is given");
  adopt(r, input);
  try_edit(r, (edit){.kind = NO_EDIT});
  search(r);
  if (smallest) *smallest = hlo_module_retain(r->best.module);
  if (smallest_arguments) *smallest_arguments = hlo_literal_retain(r->best.arguments);
}

hlo_error *hlo_shrink(const hlo_module *module, const hlo_literal *arguments,
                      hlo_test_function test, const hlo_shrink_options *options,
                      hlo_module **smallest, hlo_literal **smallest_arguments) {
  if (smallest) *smallest = NULL;
  if (smallest_arguments) *smallest_arguments = NULL;
  specimen input = {(hlo_module *)module, (hlo_literal *)arguments};
  trap attempt;
  TRY (attempt) shrink(input, test, options, smallest, smallest_arguments);
  return trap_end(&attempt);
}
