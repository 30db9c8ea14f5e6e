/* Runs computations an op at a time, and lets go of each value at its last use. */
#include "interp/reference/interpreter.h"

#include "hlo/annotations.h"
#include "hlo/size_rule.h"
#include "interp/custom_calls/custom_call.h"
#include "interp/reference/deferred.h"

#include <string.h>

typedef struct slot_block {
  size_t count;
  hlo_literal *at[];
} slot_block;

static void release_slots(void *slots) {
  slot_block *block = slots;
  for (size_t i = 0; i < block->count; i++) hlo_literal_release(block->at[i]);
}

hlo_literal **slots_new(size_t count) {
  slot_block *block = arena_allocate(scratch(), 1, sizeof *block + count * sizeof *block->at);
  block->count = count;
  arena_defer(scratch(), release_slots, block);
  return block->at;
}

/* A computation's order, but for each get-tuple-element following its tuple at once. Tuples then
 * die young, and leave the arrays of a loop's state free to be updated in place. */
typedef struct schedule {
  const hlo_op **ops;
  size_t count;
  const hlo_op **last_user; /* By op index; NULL for unused values and the root's. */
} schedule;

typedef struct element_readers {
  const hlo_op *first, *next; /* The first that reads this op; the next that reads its operand. */
} element_readers;

static void schedule_op(schedule *order, const element_readers *readers, const hlo_op *op) {
  order->ops[order->count++] = op;
  for (size_t i = 0; i < op->operand_count; i++) order->last_user[op->operands[i]->index] = op;
  for (const hlo_op *reader = readers[op->index].first; reader;
       reader = readers[reader->index].next)
    schedule_op(order, readers, reader);
}

static const schedule *schedule_of(interpreter *self, const hlo_computation *computation) {
  void **known = map_pointer_slot(&self->schedules, computation);
  if (*known) return *known;
  size_t count = computation->op_count;
  schedule *order = NEW(self->memory, schedule);
  order->ops = NEW_ARRAY(self->memory, const hlo_op *, count);
  order->last_user = NEW_ARRAY(self->memory, const hlo_op *, count);
  element_readers *readers = NEW_ARRAY(scratch(), element_readers, count);
  for (size_t i = count; i-- > 0;) {
    const hlo_op *op = computation->ops[i];
    if (op->opcode != OP_GET_TUPLE_ELEMENT) continue;
    readers[i].next = readers[op->operands[0]->index].first;
    readers[op->operands[0]->index].first = op;
  }
  for (size_t i = 0; i < count; i++)
    if (computation->ops[i]->opcode != OP_GET_TUPLE_ELEMENT)
      schedule_op(order, readers, computation->ops[i]);
  order->last_user[computation->root->index] = NULL;
  return *known = order;
}

void interpreter_pass_on(interpreter *self, hlo_error *error) {
  if (error) self->current = NULL;
  raise_if(error);
}

static void check_constant(const hlo_op *op) {
  if (op->literal) return;
  fail_at(op, HLO_UNSUPPORTED,
          "its elements were left out as {...}, so the module can be checked but not run; dump it "
          "again with --xla_dump_large_constants, or print it with print_large_constants=True, "
          "or as MLIR with no limit on large elements");
}

static hlo_literal **settle_all(interpreter *self, hlo_literal **slots, size_t count) {
  for (size_t i = 0; i < count; i++) slot_set(&slots[i], value_settled(self, slots[i]));
  return slots;
}

static hlo_literal *interpret_op(interpreter *self, const hlo_op *op, hlo_literal **operands) {
  if (op_has_size_rule(op)) return interpret_array_op(self, op, operands);
  if (op_row(op)->flags & IDENTITY) return operands[0];
  switch (op->opcode) {
  case OP_CONSTANT: check_constant(op); return (hlo_literal *)op->literal;
  case OP_TUPLE: return literal_tuple(operands, op->operand_count);
  case OP_GET_TUPLE_ELEMENT: return operands[0]->elements[op->tuple_index];
  case OP_CALL:
  case OP_FUSION: return interpret_computation(self, op->callees[0], operands);
  case OP_CONDITIONAL: return interpret_conditional(self, op, operands);
  case OP_WHILE: return interpret_while(self, op, operands);
  case OP_SCAN: return interpret_scan(self, op, settle_all(self, operands, op->operand_count));
  case OP_CUSTOM_CALL:
    if (custom_call_is_identity(op, self->run->registry)) return operands[0];
    return custom_call_run(self->run, op, settle_all(self, operands, op->operand_count));
  default: return interpret_transfer(self, op, settle_all(self, operands, op->operand_count));
  }
}

/* Computes values[op->index]. */
static void step(interpreter *self, const schedule *order, const hlo_op *op, hlo_literal **values,
                 hlo_literal **arguments) {
  size_t count = op->operand_count;
  hlo_literal **operands = slots_new(self->is_observed ? 2 * count : count);
  hlo_literal **observed = operands + count;
  for (size_t i = 0; i < count; i++) {
    slot_set(&operands[i], values[op->operands[i]->index]);
    if (self->is_observed) slot_set(&observed[i], operands[i]);
  }
  for (size_t i = 0; i < count; i++)
    if (order->last_user[op->operands[i]->index] == op)
      slot_set(&values[op->operands[i]->index], NULL);

  hlo_literal **value = &values[op->index];
  if (op->opcode == OP_PARAMETER) {
    slot_set(value, arguments[op->parameter_number]);
    slot_set(&arguments[op->parameter_number], NULL);
  } else {
    slot_set(value, interpret_op(self, op, operands));
  }
  const hlo_run_options *options = &self->run->options;
  if (self->is_observed)
    interpreter_pass_on(self, options->observe(options->context, op, observed, count, *value));
}

hlo_literal *interpret_computation(interpreter *self, const hlo_computation *computation,
                                   hlo_literal **arguments) {
  enum { WORK_PER_OP = 16 };
  const hlo_op *caller = self->current;
  const schedule *order = schedule_of(self, computation);
  hlo_literal **values = slots_new(order->count);
  for (size_t i = 0; i < order->count; i++) {
    const hlo_op *op = self->current = order->ops[i];
    run_spend(self->run, WORK_PER_OP + (int64_t)op->operand_count);
    arena_mark mark = arena_position(scratch());
    step(self, order, op, values, arguments);
    arena_rewind(scratch(), mark);
    if (!order->last_user[op->index] && op != computation->root) slot_set(&values[op->index], NULL);
  }
  self->current = caller;
  return values[computation->root->index];
}

static void free_error(void *error) { hlo_error_free(error); }

/* The allocator and the run's limits raise without knowing the op. */
static void raise_naming(const hlo_op *op, hlo_error *error) {
  if (!op || error == error_out_of_memory()) raise_if(error);
  arena_defer(scratch(), free_error, error);
  const char *description = op_description(op), *message = hlo_error_message(error);
  if (strncmp(message, description, strlen(description)) == 0)
    fail(hlo_error_code(error), "%s", message);
  fail(hlo_error_code(error), "%s: %s", description, message);
}

static void compute(interpreter *self, const hlo_computation *computation, const hlo_op *op,
                    hlo_literal *const *inputs, hlo_literal **result) {
  size_t count = op ? op->operand_count : computation->parameter_count;
  hlo_literal **slots = slots_new(count);
  for (size_t i = 0; i < count; i++) slot_set(&slots[i], inputs[i]);
  hlo_literal *value =
      op ? interpret_op(self, op, slots) : interpret_computation(self, computation, slots);
  slot_set(result, value_settled(self, value));
}

/* Runs either a computation or an op. */
static hlo_literal *interpret(run_context *run, const hlo_computation *computation,
                              const hlo_op *op, hlo_literal *const *inputs) {
  interpreter *self = NEW(scratch(), interpreter);
  arena *memory = inner_arena();
  *self = (interpreter){.run = run,
                        .current = op,
                        .is_observed = run->options.observe != NULL,
                        .memory = memory,
                        .schedules = {.memory = memory},
                        .widened = {.memory = memory}};
  hlo_literal **result = slots_new(1);
  trap attempt;
  TRY (attempt) compute(self, computation, op, inputs, result);
  hlo_error *error = trap_end(&attempt);
  if (error) raise_naming(self->current, error);
  arena_free(self->memory);
  return *result;
}

hlo_literal *reference_call(run_context *run, const hlo_computation *computation,
                            hlo_literal *const *arguments) {
  return interpret(run, computation, NULL, arguments);
}

hlo_literal *reference_evaluate(run_context *run, const hlo_op *op, hlo_literal *const *operands) {
  return interpret(run, NULL, op, operands);
}

static bool declares_several_devices(const hlo_module *module) {
  string_pairs header = annotations_of_module(module)->text_only;
  for (size_t i = 0; i < header.count; i++)
    if (is_device_count(header.at[i].key) && strcmp(header.at[i].value, "1") != 0) return true;
  return false;
}

void reference_check_runnable(const hlo_module *module, const hlo_registry *registry) {
  bool has_peers = declares_several_devices(module);
  for (size_t c = 0; c < module->computation_count; c++) {
    const hlo_computation *computation = module->computations[c];
    for (size_t i = 0; i < computation->op_count; i++) {
      const hlo_op *op = computation->ops[i];
      arena_mark mark = arena_position(scratch());
      if (op->opcode == OP_CONSTANT) check_constant(op);
      if (op->opcode == OP_CUSTOM_CALL) custom_call_check(op, registry);
      require_one_device(op, has_peers);
      arena_rewind(scratch(), mark);
    }
  }
}
