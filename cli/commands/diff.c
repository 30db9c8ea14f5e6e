/* A difference is traced by running ever shorter beginnings of a computation. Watching each op
 * instead would keep a compiler from fusing them, and so hide the faults that fusion causes. */
#include "cli/numbering.h"
#include "cli/program.h"
#include "cli/static_tuple.h"
#include "cli/subject.h"
#include "dynhlo/ops.h"

#include <inttypes.h>

typedef struct comparison {
  subject tried, reference;
  tolerance allowed;
  const hlo_module *module;
  verdict sought; /* How the whole module fails. A part that fails another way proves nothing. */
} comparison;

typedef struct trial {
  hlo_literal *want; /* NULL if the reference fails. */
  attempt got;
} trial;

static trial compare_on(const comparison *c, const hlo_module *module,
                        const hlo_literal *arguments) {
  trial both = {.want = run_subject(&c->reference, module, arguments).result};
  if (both.want) both.got = judge_subject(&c->tried, module, arguments, both.want, c->allowed);
  return both;
}

static hlo_module *module_of(const comparison *c, const hlo_computation *computation) {
  hlo_builder *builder = new_builder("part");
  hlo_module *module;
  hlo_import(builder, c->module);
  must(hlo_build_module(builder, computation, &module));
  return hold_module(module);
}

/* A module of the first `count` ops, which returns some of them; NULL if it cannot be built. */
static hlo_module *beginning(const comparison *c, const hlo_computation *computation, size_t count,
                             const hlo_op *const *returned, size_t returned_count) {
  hlo_builder *builder = new_builder("beginning");
  hlo_import(builder, c->module);
  hlo_op **copies = allocate(hlo_computation_op_count(computation), sizeof *copies);
  for (size_t i = 0; i < hlo_computation_parameter_count(computation); i++) {
    const hlo_op *op = hlo_computation_parameter(computation, i);
    copies[hlo_op_index(op)] =
        hlo_parameter(builder, (int64_t)i, hlo_op_shape(op), hlo_op_name(op));
  }
  for (size_t i = 0; i < count; i++) {
    const hlo_op *op = hlo_computation_op(computation, i);
    if (copies[i]) continue;
    hlo_op **operands = allocate(hlo_op_operand_count(op), sizeof *operands);
    for (size_t k = 0; k < hlo_op_operand_count(op); k++)
      operands[k] = copies[hlo_op_index(hlo_op_operand(op, k))];
    copies[i] = hlo_copy_op(builder, op, operands, hlo_op_operand_count(op), NULL, NULL);
  }
  hlo_op **parts = allocate(returned_count, sizeof *parts);
  for (size_t i = 0; i < returned_count; i++) parts[i] = copies[hlo_op_index(returned[i])];
  hlo_op *root = c->tried.backend      ? static_tuple(builder, parts, returned_count)
                 : returned_count == 1 ? parts[0]
                                       : hlo_tuple(builder, parts, returned_count);
  hlo_module *module;
  hold_error(hlo_build(builder, root, &module));
  return hold_module(module);
}

/* Compares the values that the first `count` ops pass on to the rest. */
static trial compare_beginning(const comparison *c, const hlo_computation *computation,
                               size_t count, const hlo_literal *arguments) {
  size_t total = hlo_computation_op_count(computation), passed_count = 0;
  bool *is_needed = allocate(total, sizeof *is_needed);
  const hlo_op **passed = allocate(count, sizeof *passed);
  is_needed[hlo_op_index(hlo_computation_root(computation))] = true;
  for (size_t i = total; i-- > 0;) {
    const hlo_op *op = hlo_computation_op(computation, i);
    if (i < count && is_needed[i] && !has_opcode(op, "parameter")) passed[passed_count++] = op;
    for (size_t k = 0; k < hlo_op_operand_count(op) && i >= count && is_needed[i]; k++)
      is_needed[hlo_op_index(hlo_op_operand(op, k))] = true;
  }
  hlo_module *module = passed_count ? beginning(c, computation, count, passed, passed_count) : NULL;
  return module ? compare_on(c, module, arguments) : (trial){0};
}

static bool beginning_differs(const comparison *c, const hlo_computation *computation, size_t count,
                              const hlo_literal *arguments) {
  size_t mark = held_count();
  show_progress("trying %zu instructions of %s", count, hlo_computation_name(computation));
  bool differs = compare_beginning(c, computation, count, arguments).got.verdict == c->sought;
  release_to(mark);
  return differs;
}

/* An op before which all agrees and after which something does not, or NULL. */
static const hlo_op *first_to_differ(const comparison *c, const hlo_computation *computation,
                                     const hlo_literal *arguments) {
  size_t agreeing = 0, differing = hlo_op_index(hlo_computation_root(computation)) + 1;
  if (!beginning_differs(c, computation, differing, arguments)) return NULL;
  while (differing - agreeing > 1) {
    size_t middle = agreeing + (differing - agreeing) / 2;
    *(beginning_differs(c, computation, middle, arguments) ? &differing : &agreeing) = middle;
  }
  return hlo_computation_op(computation, agreeing);
}

/* As a tuple. */
static hlo_literal *operand_values(const comparison *c, const hlo_computation *computation,
                                   const hlo_op *op, const hlo_literal *arguments) {
  size_t count = hlo_op_operand_count(op);
  const hlo_op **operands = allocate(count, sizeof *operands);
  for (size_t k = 0; k < count; k++) operands[k] = hlo_op_operand(op, k);
  comparison own = *c;
  own.tried = c->reference;
  attempt run = run_subject(
      &c->reference, beginning(&own, computation, hlo_op_index(op), operands, count), arguments);
  if (!run.result) die("%s: %s", hlo_op_name(op), run.failure);
  return count == 1 ? tuple_of(&run.result, 1) : run.result;
}

static bool trace(const comparison *c, const hlo_computation *computation,
                  const hlo_literal *arguments, const char *place);

static void release_slot(void *slot) { hlo_literal_release(*(hlo_literal **)slot); }

/* Each trip starts from the reference's state, so that roundings do not add up. */
static bool trace_loop(const comparison *c, const hlo_op *loop, const hlo_literal *operands,
                       const char *place) {
  hlo_module *condition = module_of(c, hlo_op_callee(loop, 0));
  hlo_module *body = module_of(c, hlo_op_callee(loop, 1));
  hlo_literal **state = hold(release_slot, allocate(1, sizeof *state));
  *state = hlo_literal_retain(operands);
  for (int64_t trip = 1;; trip++) {
    size_t mark = held_count();
    show_progress("trying trip %" PRId64 " of %s", trip, hlo_op_name(loop));
    const char *inside =
        formatted("\n  in trip %" PRId64 " of %s%s", trip, hlo_op_name(loop), place);
    trial goes_on = compare_on(c, condition, *state);
    if (goes_on.got.verdict == c->sought) return trace(c, hlo_op_callee(loop, 0), *state, inside);
    if (!goes_on.want || !*(const uint8_t *)hlo_literal_data(goes_on.want)) return false;
    trial next = compare_on(c, body, *state);
    if (next.got.verdict == c->sought) return trace(c, hlo_op_callee(loop, 1), *state, inside);
    if (!next.want) return false;
    hlo_literal_release(*state);
    *state = hlo_literal_retain(tuple_of(&next.want, 1));
    release_to(mark);
  }
}

static bool trace_callee(const comparison *c, const hlo_op *op, const hlo_literal *operands,
                         const char *place) {
  if (has_opcode(op, "while")) return trace_loop(c, op, operands, place);
  size_t taken = 0, last = hlo_op_callee_count(op) - 1;
  if (has_opcode(op, "conditional")) {
    const hlo_literal *choice = hlo_literal_tuple_element(operands, 0);
    double index = complex_elements(choice)[0];
    if (hlo_shape_type(hlo_literal_shape(choice)) == HLO_PRED) index = 1 - index;
    taken = index < 0 || index > (double)last ? last : (size_t)index;
    operands = tuple_of(elements_of_tuple(operands) + 1 + taken, 1);
  } else if (!has_opcode(op, "call") && !has_opcode(op, "fusion")) {
    return false;
  }
  const hlo_computation *callee = hlo_op_callee(op, taken);
  return trace(
      c, callee, operands,
      formatted("\n  in %s, called by %s%s", hlo_computation_name(callee), hlo_op_name(op), place));
}

/* Reports the innermost op that it can find. */
static bool trace(const comparison *c, const hlo_computation *computation,
                  const hlo_literal *arguments, const char *place) {
  const hlo_op *op = first_to_differ(c, computation, arguments);
  if (!op) return false;
  hlo_literal *operands = operand_values(c, computation, op, arguments);
  if (trace_callee(c, op, operands, place)) return true;

  size_t count = hlo_op_index(op) + 1;
  hlo_module *alone = beginning(c, computation, count, &op, 1);
  trial both = alone ? compare_on(c, alone, arguments) : (trial){0};
  if (!both.got.failure) both = compare_beginning(c, computation, count, arguments);
  clear_progress();
  printf("First at %s%s%s\n  %s%s\n", op_text(op), source_text(op), place,
         both.got.failure ? both.got.failure : "it differs in some runs only",
         operand_lines(op, elements_of_tuple(operands)));
  return true;
}

static const char *stored_difference(const comparison *c, const char *path,
                                     const hlo_literal *want) {
  hlo_literal *got;
  must(load_result(path, &got));
  return describe_stored_mismatch(got, want, c->allowed);
}

static int diff(const invocation *call) {
  const char *stored = flag_text(call, "--against");
  comparison c = {.tried = subject_from(call), .allowed = tolerance_from(call)};
  refuse_both(call, "--against", "--backend");
  refuse_both(call, "--against", "--isa");
  refuse_both(call, "--against", "--codegen");
  c.reference = (subject){.compile = c.tried.compile, .run = c.tried.run};
  c.reference.compile.engine = HLO_ENGINE_REFERENCE;
  program loaded = load_program(call);
  c.module = loaded.module;
  hlo_literal *arguments = tuple_of(loaded.arguments, loaded.argument_count);

  attempt want = run_subject(&c.reference, c.module, arguments), got = {0};
  if (!want.result) die("%s: %s", loaded.path, want.failure);
  if (stored)
    got.failure = stored_difference(&c, stored, want.result);
  else
    got = judge_subject(&c.tried, c.module, arguments, want.result, c.allowed);
  const char *other = stored ? stored : c.tried.backend ? "The backend" : "The engine";
  if (!got.failure) {
    printf("%s agrees with the reference.\n", other);
    return STATUS_OK;
  }
  printf("%s differs from the reference: %s\n", other, got.failure);
  fflush(stdout);
  c.sought = got.verdict;
  if (!stored && !trace(&c, hlo_module_entry(c.module), arguments, ""))
    puts("No instruction is to blame: the difference lies in passing the arguments or the result,\n"
         "or needs the layouts and fusions that a copy drops.");
  return STATUS_FAILED;
}

const command diff_command = {
    .name = "diff",
    .usage = "MODULE [INPUT...]",
    .summary = "Finds where the fast engine, or another backend, departs from the reference",
    .details =
        "If the results differ, it names the first instruction that does, looking inside\n"
        "calls, branches and loops. Inputs are as for `run`, and tolerances and backends as\n"
        "for `test`. The exit status is 1 if there is a difference.",
    .example = "dynhlo diff model.hlo x.npy --rtol 1e-6",
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .flags = {FLAGS({"--against", "FILE", "Compares with a snapshot's result, or an array file"}),
              subject_flags, input_flags, module_flags, run_flags},
    .run = diff};
