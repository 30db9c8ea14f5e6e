/* Makes a module of the live part of a computation and of all that it calls. */
#include "hlo/annotations.h"
#include "hlo/base/map.h"

#include <string.h>

typedef struct extraction {
  hlo_module *module;
  map copies;                      /* From computations to their copies. */
  map op_names, computation_names; /* From each name given out to the last suffix tried on it. */
  VECTOR(hlo_computation *) computations;
  size_t tuple_leaves;
} extraction;

/* XLA wants the ops of a module to have distinct names, and likewise its computations. */
static const char *unique_name(extraction *job, map *taken, const char *wanted) {
  size_t length = strlen(wanted);
  size_t *suffix = map_get(taken, wanted, length);
  const char *name = wanted;
  while (suffix && map_get(taken, name, strlen(name)))
    name = arena_printf(&job->module->memory, "%s.%zu", wanted, ++*suffix);
  size_t *own_suffix = NEW(scratch(), size_t);
  *map_slot(taken, name, strlen(name)) = own_suffix;
  return name;
}

static bool *find_live_ops(const hlo_computation *computation) {
  bool *live = NEW_ARRAY(scratch(), bool, computation->op_count);
  live[computation->root->index] = true;
  for (size_t i = computation->op_count; i-- > 0;) {
    const hlo_op *op = computation->ops[i];
    live[i] |= op->opcode == OP_PARAMETER || op_stays_if_unused(op);
    for (size_t k = 0; live[i] && k < op->operand_count; k++) live[op->operands[k]->index] = true;
  }
  return live;
}

static hlo_computation *copy_computation(extraction *job, const hlo_computation *original);

static hlo_op *copy_op(extraction *job, const hlo_op *original, hlo_op *const *copies) {
  arena *memory = &job->module->memory;
  hlo_op *op = arena_copy(memory, original, 1, sizeof *op);
  hlo_op **operands = NEW_ARRAY(memory, hlo_op *, op->operand_count);
  for (size_t k = 0; k < op->operand_count; k++) operands[k] = copies[op->operands[k]->index];
  const hlo_computation **callees = NEW_ARRAY(memory, const hlo_computation *, op->callee_count);
  for (size_t k = 0; k < op->callee_count; k++) callees[k] = copy_computation(job, op->callees[k]);
  if (rules_of(op)) {
    derivative_rules *rules = arena_copy(memory, op->rules, 1, sizeof *rules);
    for (int kind = 0; kind < RULE_KINDS; kind++)
      if (rules->stored[kind]) rules->stored[kind] = copy_computation(job, rules->stored[kind]);
    op->rules = rules;
  }
  op->operands = operands;
  op->callees = callees;
  if (!annotations_of(op)->stands_alone) op->annotations = NULL;
  op_count_tuple_leaves(op, &job->tuple_leaves);
  return op;
}

static hlo_computation *copy_computation(extraction *job, const hlo_computation *original) {
  hlo_computation *copy = map_get_pointer(&job->copies, original);
  if (copy) return copy;
  arena *memory = &job->module->memory;
  const bool *live = find_live_ops(original);
  hlo_op **copies = NEW_ARRAY(scratch(), hlo_op *, original->op_count);
  copy = NEW(memory, hlo_computation);
  copy->name = original->name ? original->name : "computation";
  copy->ops = NEW_ARRAY(memory, hlo_op *, original->op_count);
  for (size_t i = 0; i < original->op_count; i++)
    if (live[i]) copy->ops[copy->op_count++] = copies[i] = copy_op(job, original->ops[i], copies);
  copy->root = copies[original->root->index];
  computation_finish(memory, copy);
  copy->index = job->computations.count;
  PUSH(memory, job->computations, copy);
  *map_pointer_slot(&job->copies, original) = copy;
  return copy;
}

hlo_module *module_extract(const char *name, const hlo_computation *entry) {
  hlo_module *module = module_new();
  arena_mark mark = arena_position(scratch());
  extraction job = {.module = module};
  job.copies.memory = job.op_names.memory = job.computation_names.memory = scratch();
  if (name) module->name = arena_string(&module->memory, name, strlen(name));
  module->entry = copy_computation(&job, entry);
  module->computations = job.computations.at;
  module->computation_count = job.computations.count;
  /* The entry is named first, so that its parameters keep the names that files are matched by. */
  for (size_t c = module->computation_count; c-- > 0;) {
    hlo_computation *computation = module->computations[c];
    computation->name = unique_name(&job, &job.computation_names, computation->name);
    for (size_t i = 0; i < computation->op_count; i++) {
      hlo_op *op = computation->ops[i];
      op->name = unique_name(&job, &job.op_names, op->name ? op->name : op_row(op)->name);
    }
  }
  arena_rewind(scratch(), mark);
  return module;
}
