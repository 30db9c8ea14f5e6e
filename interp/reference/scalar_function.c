#include "interp/reference/scalar_function.h"

#include "interp/reference/scalar_math.h"

enum {
  MOST_OPERANDS = 3,
  MOST_INLINED_OPS = 1 << 16 /* Nested calls can multiply a computation's size. */
};

typedef struct scalar_step {
  const hlo_op *op;
  size_t operands[MOST_OPERANDS], result;
  size_t branch; /* A conditional's step gives operand 1 if this is taken, and else operand 2. */
} scalar_step;

/* Where a value is kept: a scalar in a register, and a tuple wherever its elements are. */
typedef struct location {
  size_t index;
  const struct location *elements;
} location;

static location new_register(scalar_function *function, scalar value) {
  PUSH(scratch(), function->registers, value);
  return (location){.index = function->registers.count - 1};
}

static location add_step(scalar_function *function, const hlo_op *op, const location *operands) {
  location result = new_register(function, (scalar){0});
  scalar_step step = {.op = op, .result = result.index};
  for (size_t i = 0; i < op->operand_count; i++) step.operands[i] = operands[i].index;
  PUSH(scratch(), function->steps, step);
  return result;
}

static bool flatten(scalar_function *function, const hlo_computation *computation,
                    const location *arguments, location *result, int64_t *budget);

/* Adds a copy of the step `choice` for each scalar in a value of this shape. */
static location add_choices(scalar_function *function, scalar_step choice, const hlo_shape *shape,
                            location taken, location otherwise, int64_t *budget) {
  --*budget;
  if (shape_is_tuple(shape)) {
    location *elements = NEW_ARRAY(scratch(), location, shape->count);
    for (size_t i = 0; i < shape->count; i++)
      elements[i] = add_choices(function, choice, shape->elements[i], taken.elements[i],
                                otherwise.elements[i], budget);
    return (location){.elements = elements};
  }
  location result = new_register(function, (scalar){0});
  choice.operands[1] = taken.index;
  choice.operands[2] = otherwise.index;
  choice.result = result.index;
  PUSH(scratch(), function->steps, choice);
  return result;
}

/* No step can fail, so every branch may run. */
static bool flatten_conditional(scalar_function *function, const hlo_op *op,
                                const location *operands, location *value, int64_t *budget) {
  for (size_t i = 0; i < op->callee_count; i++) {
    location taken;
    if (!flatten(function, op->callees[i], &operands[1 + i], &taken, budget)) return false;
    scalar_step choice = {op, {operands[0].index}, .branch = i};
    *value = i ? add_choices(function, choice, op->shape, taken, *value, budget) : taken;
  }
  return *budget >= 0;
}

static bool flatten_op(scalar_function *function, const hlo_op *op, const location *operands,
                       location *value, int64_t *budget) {
  switch (op->opcode) {
  case OP_TUPLE: value->elements = operands; return true;
  case OP_GET_TUPLE_ELEMENT: *value = operands[0].elements[op->tuple_index]; return true;
  case OP_CONDITIONAL: return flatten_conditional(function, op, operands, value, budget);
  case OP_CALL:
  case OP_FUSION: return flatten(function, op->callees[0], operands, value, budget);
  default: break;
  }
  if (!shape_is_scalar(op->shape) || op->range_check) return false;
  switch (op->opcode) {
  case OP_CONSTANT:
    if (op->literal) *value = new_register(function, literal_get(op->literal, 0));
    return op->literal != NULL;
  case OP_BROADCAST:
  case OP_COPY:
  case OP_RESHAPE: *value = operands[0]; return true;
  case OP_MAP: return flatten(function, op->callees[0], operands, value, budget);
  default:
    if (op->opcode != OP_BITCAST_CONVERT && !(op_row(op)->flags & ELEMENTWISE)) return false;
    *value = add_step(function, op, operands);
    return true;
  }
}

static bool flatten(scalar_function *function, const hlo_computation *computation,
                    const location *arguments, location *result, int64_t *budget) {
  if ((*budget -= (int64_t)computation->op_count) < 0) return false;
  location *values = NEW_ARRAY(scratch(), location, computation->op_count);
  for (size_t i = 0; i < computation->op_count; i++) {
    const hlo_op *op = computation->ops[i];
    if (op->opcode == OP_PARAMETER) {
      values[i] = arguments[op->parameter_number];
      continue;
    }
    location *operands = NEW_ARRAY(scratch(), location, op->operand_count);
    for (size_t j = 0; j < op->operand_count; j++) operands[j] = values[op->operands[j]->index];
    if (!flatten_op(function, op, operands, &values[i], budget)) return false;
  }
  *result = values[computation->root->index];
  return true;
}

scalar_function *scalar_function_new(interpreter *self, const hlo_computation *computation) {
  const hlo_shape *returned = computation->root->shape;
  size_t count = shape_is_tuple(returned) ? returned->count : 1;
  scalar_function *function = NEW(scratch(), scalar_function);
  *function = (scalar_function){.results = NEW_ARRAY(scratch(), scalar, count),
                                .self = self,
                                .computation = computation,
                                .result_count = count,
                                .result_registers = NEW_ARRAY(scratch(), size_t, count)};
  location *arguments = NEW_ARRAY(scratch(), location, computation->parameter_count), result = {0};
  for (size_t i = 0; i < computation->parameter_count; i++)
    arguments[i] = new_register(function, (scalar){0});
  int64_t budget = MOST_INLINED_OPS;
  function->is_flat = flatten(function, computation, arguments, &result, &budget);
  run_spend(self->run, MOST_INLINED_OPS - budget);
  for (size_t i = 0; i < count && function->is_flat; i++)
    function->result_registers[i] = result.elements ? result.elements[i].index : result.index;
  function->arguments = function->registers.at;
  return function;
}

void scalar_function_keep_lost(scalar_function *function) {
  function->lost_of_arguments = NEW_ARRAY(scratch(), scalar, function->registers.count);
  function->lost_of_results = NEW_ARRAY(scratch(), scalar, function->result_count);
}

static scalar reinterpreted(const hlo_op *op, scalar value) {
  /* The stored element is read as another type, so it goes through memory without one. */
  _Alignas(scalar) unsigned char element[sizeof(scalar)] = {0};
  scalar_store(operand_shape(op, 0)->type, element, 0, value);
  return scalar_load(op->shape->type, element, 0);
}

/* What a step's result lacks, given what its operands do. A sum takes in as much of it as it can.
 */
static scalar lost_by(const scalar_step *step, const scalar *operands, const scalar *lost,
                      scalar *result) {
  hlo_type type = step->op->shape->type;
  scalar first = lost[step->operands[0]], second = lost[step->operands[1]], none = {.c = 0};
  if (!type_is_double(type)) return none;
  double sign = step->op->opcode == OP_SUBTRACT ? -1 : 1;
  switch (step->op->opcode) {
  case OP_ADD:
  case OP_SUBTRACT:
    *result = operands[0];
    first.c += sign * second.c;
    if (type == HLO_F64)
      add_exactly(&result->f, &first.f, sign * operands[1].f);
    else
      add_complex_exactly(&result->c, &first.c, sign * operands[1].c);
    return first;
  case OP_MULTIPLY:
    if (type != HLO_F64 || !isfinite(result->f)) return none;
    return (scalar){.c = first.f * operands[1].f + second.f * operands[0].f};
  case OP_NEGATE: return (scalar){.c = -first.c};
  case OP_MAXIMUM:
  case OP_MINIMUM: return result->f == operands[0].f ? first : second;
  case OP_SELECT: return operands[0].u ? second : lost[step->operands[2]];
  case OP_CONVERT: return operand_shape(step->op, 0)->type == type ? first : none;
  default: return none;
  }
}

static void call_on_registers(scalar_function *function) {
  scalar *registers = function->registers.at, *lost = function->lost_of_arguments;
  run_spend(function->self->run, 1 + (int64_t)function->steps.count);
  for (size_t i = 0; i < function->steps.count; i++) {
    const scalar_step *step = &function->steps.at[i];
    if (step->op->opcode == OP_CONDITIONAL) {
      size_t taken = branch_taken(registers[step->operands[0]].s, operand_shape(step->op, 0)->type,
                                  step->op->callee_count);
      size_t from = step->operands[taken == step->branch ? 1 : 2];
      registers[step->result] = registers[from];
      if (lost) lost[step->result] = lost[from];
      continue;
    }
    scalar operands[MOST_OPERANDS];
    for (int j = 0; j < MOST_OPERANDS; j++) operands[j] = registers[step->operands[j]];
    registers[step->result] = step->op->opcode == OP_BITCAST_CONVERT
                                  ? reinterpreted(step->op, operands[0])
                                  : reference_scalar(step->op, operands);
    if (lost) lost[step->result] = lost_by(step, operands, lost, &registers[step->result]);
  }
  for (size_t i = 0; i < function->result_count; i++) {
    function->results[i] = registers[function->result_registers[i]];
    if (lost) function->lost_of_results[i] = lost[function->result_registers[i]];
  }
}

static void call_on_literals(scalar_function *function) {
  const hlo_computation *computation = function->computation;
  interpreter *self = function->self;
  arena_mark mark = arena_position(scratch());
  hlo_literal **arguments = slots_new(computation->parameter_count);
  for (size_t i = 0; i < computation->parameter_count; i++)
    slot_set(&arguments[i],
             literal_scalar(computation->parameters[i]->shape->type, function->arguments[i]));
  bool was_observed = self->is_observed;
  self->is_observed = false;
  hlo_literal *value = interpret_computation(self, computation, arguments);
  self->is_observed = was_observed;
  for (size_t i = 0; i < function->result_count; i++)
    function->results[i] = literal_get(value->elements ? value->elements[i] : value, 0);
  arena_rewind(scratch(), mark);
}

void scalar_function_call(scalar_function *function) {
  if (function->is_flat)
    call_on_registers(function);
  else
    call_on_literals(function);
}
