/* A difference is traced by running ever shorter beginnings of a computation. Watching each op
 * instead would keep a compiler from fusing them, and so hide the faults that fusion causes. */
#include "api/call.h"
#include "conformance/describe.h"
#include "conformance/static_tuple.h"
#include "dynhlo/ops.h"
#include "hlo/turned.h"

#include <inttypes.h>

typedef struct comparison {
  subject tried, reference;
  hlo_tolerance allowed;
  const hlo_module *module;
  hlo_code sought; /* How the whole module fails. A part that fails another way proves nothing. */
  int32_t (*progress)(void *context, const char *trial);
  struct finding {
    const hlo_op *op;
    const char *report;
  } * found;
} comparison;

typedef struct trial {
  hlo_literal *want; /* NULL if the reference fails. */
  outcome got;
} trial;

static void announce(const comparison *c, const char *text) {
  if (c->progress && c->progress(c->tried.context, text))
    fail(HLO_CANCELLED, "the search was told to stop");
}

static outcome judged(const comparison *c, const hlo_module *module, const hlo_literal *arguments,
                      const hlo_literal *want) {
  outcome got = run_subject(&c->tried, module, arguments);
  if (got.result && (got.failure = describe_mismatch(got.result, want, &c->allowed)))
    got.verdict = WRONG_RESULT;
  return got;
}

static trial compare_on(const comparison *c, const hlo_module *module,
                        const hlo_literal *arguments) {
  trial both = {.want = run_subject(&c->reference, module, arguments).result};
  if (both.want) both.got = judged(c, module, arguments, both.want);
  return both;
}

static hlo_module *module_of(const comparison *c, const hlo_computation *computation) {
  hlo_builder *builder = scratch_builder("part");
  hlo_module *module;
  hlo_import(builder, c->module);
  raise_if(hlo_build_module(builder, computation, &module));
  return module_adopt(module);
}

/* A module of the first `count` ops, which returns some of them; NULL if it cannot be built. */
static hlo_module *beginning(const comparison *c, const hlo_computation *computation, size_t count,
                             const hlo_op *const *returned, size_t returned_count) {
  hlo_builder *builder = scratch_builder("beginning");
  hlo_import(builder, c->module);
  hlo_op **copies = arena_allocate(scratch(), computation->op_count, sizeof *copies);
  for (size_t i = 0; i < computation->parameter_count; i++) {
    const hlo_op *op = computation->parameters[i];
    copies[op->index] = hlo_parameter(builder, (int64_t)i, op->shape, op->name);
  }
  for (size_t i = 0; i < count; i++) {
    const hlo_op *op = computation->ops[i];
    if (copies[i]) continue;
    hlo_op **operands = arena_allocate(scratch(), op->operand_count, sizeof *operands);
    for (size_t k = 0; k < op->operand_count; k++) operands[k] = copies[op->operands[k]->index];
    copies[i] = hlo_copy_op(builder, op, operands, op->operand_count, NULL, NULL);
  }
  hlo_op **parts = arena_allocate(scratch(), returned_count, sizeof *parts);
  for (size_t i = 0; i < returned_count; i++) parts[i] = copies[returned[i]->index];
  hlo_op *root = c->tried.backend      ? static_tuple(builder, parts, returned_count)
                 : returned_count == 1 ? parts[0]
                                       : hlo_tuple(builder, parts, returned_count);
  hlo_module *module;
  tolerated(hlo_build(builder, root, &module));
  return module_adopt(module);
}

/* Compares the values that the first `count` ops pass on to the rest. */
static trial compare_beginning(const comparison *c, const hlo_computation *computation,
                               size_t count, const hlo_literal *arguments) {
  size_t total = computation->op_count, passed_count = 0;
  bool *is_needed = arena_allocate(scratch(), total, sizeof *is_needed);
  const hlo_op **passed = arena_allocate(scratch(), count, sizeof *passed);
  is_needed[computation->root->index] = true;
  for (size_t i = total; i-- > 0;) {
    const hlo_op *op = computation->ops[i];
    if (i < count && is_needed[i] && op->opcode != OP_PARAMETER) passed[passed_count++] = op;
    for (size_t k = 0; k < op->operand_count && i >= count && is_needed[i]; k++)
      is_needed[op->operands[k]->index] = true;
  }
  hlo_module *module = passed_count ? beginning(c, computation, count, passed, passed_count) : NULL;
  return module ? compare_on(c, module, arguments) : (trial){0};
}

static bool beginning_differs(const comparison *c, const hlo_computation *computation, size_t count,
                              const hlo_literal *arguments) {
  arena_mark mark = arena_position(scratch());
  announce(c, arena_printf(scratch(), "trying %zu instructions of %s", count, computation->name));
  bool differs = compare_beginning(c, computation, count, arguments).got.verdict == c->sought;
  arena_rewind(scratch(), mark);
  return differs;
}

/* An op before which all agrees and after which something does not, or NULL. */
static const hlo_op *first_to_differ(const comparison *c, const hlo_computation *computation,
                                     const hlo_literal *arguments) {
  size_t agreeing = 0, differing = computation->root->index + 1;
  if (!beginning_differs(c, computation, differing, arguments)) return NULL;
  while (differing - agreeing > 1) {
    size_t middle = agreeing + (differing - agreeing) / 2;
    *(beginning_differs(c, computation, middle, arguments) ? &differing : &agreeing) = middle;
  }
  return computation->ops[agreeing];
}

/* As a tuple. */
static hlo_literal *operand_values(const comparison *c, const hlo_computation *computation,
                                   const hlo_op *op, const hlo_literal *arguments) {
  size_t count = op->operand_count;
  const hlo_op **operands = arena_allocate(scratch(), count, sizeof *operands);
  for (size_t k = 0; k < count; k++) operands[k] = op->operands[k];
  comparison own = *c;
  own.tried = c->reference;
  const hlo_module *module = beginning(&own, computation, op->index, operands, count);
  hlo_literal *values = result_of_run(run_subject(&c->reference, module, arguments));
  return count == 1 ? literal_tuple(&values, 1) : values;
}

static bool trace(const comparison *c, const hlo_computation *computation,
                  const hlo_literal *arguments, const char *place);

static void release_slot(void *slot) { hlo_literal_release(*(hlo_literal **)slot); }

/* Each trip starts from the reference's state, so that roundings do not add up. */
static bool trace_loop(const comparison *c, const hlo_op *loop, const hlo_literal *operands,
                       const char *place) {
  hlo_module *condition = module_of(c, loop->callees[0]);
  hlo_module *body = module_of(c, loop->callees[1]);
  hlo_literal **state = NEW(scratch(), hlo_literal *);
  arena_defer(scratch(), release_slot, state);
  *state = hlo_literal_retain(operands);
  for (int64_t trip = 1;; trip++) {
    arena_mark mark = arena_position(scratch());
    announce(c, arena_printf(scratch(), "trying trip %" PRId64 " of %s", trip, loop->name));
    const char *inside =
        arena_printf(scratch(), "\n  in trip %" PRId64 " of %s%s", trip, loop->name, place);
    trial goes_on = compare_on(c, condition, *state);
    if (goes_on.got.verdict == c->sought) return trace(c, loop->callees[0], *state, inside);
    if (!goes_on.want || !*(const uint8_t *)goes_on.want->data) return false;
    trial next = compare_on(c, body, *state);
    if (next.got.verdict == c->sought) return trace(c, loop->callees[1], *state, inside);
    if (!next.want) return false;
    hlo_literal *after = literal_tuple(&next.want, 1);
    hlo_literal_release(*state);
    *state = hlo_literal_retain(after);
    arena_rewind(scratch(), mark);
  }
}

static bool trace_callee(const comparison *c, const hlo_op *op, const hlo_literal *operands,
                         const char *place) {
  if (op->opcode == OP_WHILE) return trace_loop(c, op, operands, place);
  size_t taken = 0, last = op->callee_count - 1;
  if (op->opcode == OP_CONDITIONAL) {
    const hlo_literal *choice = operands->elements[0];
    double index = complex_elements(choice)[0];
    if (choice->shape.type == HLO_PRED) index = 1 - index;
    taken = index < 0 || index > (double)last ? last : (size_t)index;
    operands = literal_tuple(operands->elements + 1 + taken, 1);
  } else if (op->opcode != OP_CALL && op->opcode != OP_FUSION) {
    return false;
  }
  const hlo_computation *callee = op->callees[taken];
  return trace(c, callee, operands,
               arena_printf(scratch(), "\n  in %s, called by %s%s", callee->name, op->name, place));
}

/* Reports the innermost op that it can find. */
static bool trace(const comparison *c, const hlo_computation *computation,
                  const hlo_literal *arguments, const char *place) {
  const hlo_op *op = first_to_differ(c, computation, arguments);
  if (!op) return false;
  hlo_literal *operands = operand_values(c, computation, op, arguments);
  if (trace_callee(c, op, operands, place)) return true;

  size_t count = op->index + 1;
  hlo_module *alone = beginning(c, computation, count, &op, 1);
  trial both = alone ? compare_on(c, alone, arguments) : (trial){0};
  if (!both.got.failure) both = compare_beginning(c, computation, count, arguments);
  const char *how = both.got.failure ? both.got.failure : "it differs in some runs only";
  *c->found =
      (struct finding){op, arena_printf(scratch(), "First at %s%s\n  %s%s", located_op_text(op),
                                        place, how, operand_lines(op, operands->elements))};
  return true;
}

static char *find_difference(const hlo_module *module, const hlo_literal *arguments,
                             const hlo_diff_options *given, const hlo_op **culprit) {
  REQUIRE_ARGUMENT(module);
  require_argument_tuple(arguments);
  hlo_diff_options options;
  options_read(&options, sizeof options, given);
  struct finding found = {
      .report = "No instruction is to blame: the difference lies in passing the arguments or the "
                "result,\nor needs the layouts and fusions that a copy drops."};
  comparison c = {.module = module, .progress = options.progress, .found = &found};
  options_read(&c.allowed, sizeof c.allowed, options.tolerance);
  options_read(&c.tried.compile, sizeof c.tried.compile, options.compile);
  options_read(&c.tried.run, sizeof c.tried.run, options.run);
  c.allowed.struct_size = sizeof c.allowed;
  c.tried.compile.struct_size = sizeof c.tried.compile;
  c.tried.run.struct_size = sizeof c.tried.run;
  c.reference = c.tried;
  c.reference.compile.engine = HLO_ENGINE_REFERENCE;
  c.tried.backend = options.backend;
  c.tried.context = options.context;
  c.allowed.ignores_nesting |= options.backend != NULL;

  const hlo_literal *want = result_of_run(run_subject(&c.reference, module, arguments));
  outcome got = judged(&c, module, arguments, want);
  if (!got.failure) return NULL;
  c.sought = got.verdict;
  trace(&c, module->entry, arguments, "");
  char *report = exported_text(arena_printf(scratch(), "%s\n%s", got.failure, found.report));
  if (culprit) *culprit = found.op;
  return report;
}

hlo_error *hlo_diff(const hlo_module *module, const hlo_literal *arguments,
                    const hlo_diff_options *options, char **report, const hlo_op **culprit) {
  if (culprit) *culprit = NULL;
  RETURN_THROUGH(report, find_difference(module, literal_in_order(arguments), options, culprit));
}
