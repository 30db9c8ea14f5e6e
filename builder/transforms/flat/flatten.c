/* Makes the flat form of a computation. */
#include "builder/transforms/flat/flat.h"

#include "builder/inference/inference.h"
#include "hlo/shape_rule.h"
#include "interp/custom_calls/custom_call.h"

enum { MAX_INLINED_OPS = 1 << 22, MAX_INLINED_ARRAYS = 1 << 25 };

typedef struct flattener {
  hlo_builder *builder;
  work_tally *tally;
  bool keeps_rules;
} flattener;

static void count_work(const flattener *f, size_t ops, size_t arrays) {
  if ((f->tally->ops += ops) > MAX_INLINED_OPS)
    fail(HLO_LIMIT, "with its calls inlined, the computation has over %d ops", MAX_INLINED_OPS);
  if ((f->tally->arrays += arrays) > MAX_INLINED_ARRAYS)
    fail(HLO_LIMIT, "with its calls inlined, the computation passes over %d arrays between ops",
         MAX_INLINED_ARRAYS);
}

/* An op's value: a variable, or a tuple of trees. */
typedef struct tree {
  variable *leaf;
  struct tree *elements;
  size_t count;
} tree;

static const hlo_shape *shape_with_marks(const hlo_shape *shape, uint32_t more_marks) {
  hlo_shape marked = *shape;
  marked.dynamic |= more_marks;
  return marked.dynamic == shape->dynamic ? shape : shape_keep(scratch(), marked);
}

static variable *variable_new(const hlo_shape *shape) {
  variable *v = NEW(scratch(), variable);
  v->shape = shape;
  return v;
}

static void append_variables(const hlo_shape *shape, variable_list *list) {
  if (!shape_is_tuple(shape)) PUSH(scratch(), *list, variable_new(shape));
  for (size_t i = 0; i < shape->count; i++) append_variables(shape->elements[i], list);
}

static variable_list variables_for(const hlo_shape *shape) {
  variable_list list = {NEW(scratch(), variable *), 0, 1};
  append_variables(shape, &list);
  return list;
}

/* Adds the marks of `from` to `to`, and returns whether there were any to add. */
static bool add_marks(variable_list to, variable *const *from) {
  bool changed = false;
  for (size_t i = 0; i < to.count; i++) {
    if (!(from[i]->shape->dynamic & ~to.at[i]->shape->dynamic)) continue;
    to.at[i]->shape = shape_with_marks(to.at[i]->shape, from[i]->shape->dynamic);
    changed = true;
  }
  return changed;
}

static void append_tree(tree value, variable_list *list) {
  if (value.leaf) PUSH(scratch(), *list, value.leaf);
  for (size_t i = 0; i < value.count; i++) append_tree(value.elements[i], list);
}

static tree tree_of(const hlo_shape *structure, variable_list leaves, size_t *next) {
  if (!shape_is_tuple(structure)) return (tree){.leaf = leaves.at[(*next)++]};
  tree tuple = {.elements = NEW_ARRAY(scratch(), tree, structure->count),
                .count = structure->count};
  for (size_t i = 0; i < tuple.count; i++)
    tuple.elements[i] = tree_of(structure->elements[i], leaves, next);
  return tuple;
}

static tree inline_call(flattener *f, routine *into, const hlo_computation *callee,
                        const tree *arguments);

static variable_list inline_on_leaves(flattener *f, routine *into, const hlo_computation *callee,
                                      variable_list leaves) {
  tree *arguments = NEW_ARRAY(scratch(), tree, callee->parameter_count);
  for (size_t i = 0, next = 0; i < callee->parameter_count; i++)
    arguments[i] = tree_of(callee->parameters[i]->shape, leaves, &next);
  variable_list results = {0};
  append_tree(inline_call(f, into, callee, arguments), &results);
  return results;
}

/* `given`, unless it is NULL, has a variable for each input, whose marks the input takes on. */
static routine routine_of(flattener *f, const hlo_computation *callee, variable *const *given) {
  routine r = {.name = callee->name, .must_not_idle = callee->has_side_effect};
  for (size_t i = 0; i < callee->parameter_count; i++)
    append_variables(callee->parameters[i]->shape, &r.inputs);
  if (given) add_marks(r.inputs, given);
  r.outputs = inline_on_leaves(f, &r, callee, r.inputs);
  count_work(f, 0, r.inputs.count + r.outputs.count);
  return r;
}

static void flatten_while(flattener *f, equation *s) {
  routine *body = &s->routines[1];
  add_marks(s->outputs, s->inputs.at);
  do {
    *body = routine_of(f, s->op->callees[1], s->outputs.at);
    add_marks(s->outputs, body->inputs.at);
  } while (add_marks(s->outputs, body->outputs.at));
  s->routines[0] = routine_of(f, s->op->callees[0], s->outputs.at);
}

static void flatten_conditional(flattener *f, equation *s) {
  for (size_t i = 0, first = 1; i < s->routine_count; first += s->routines[i++].inputs.count) {
    s->routines[i] = routine_of(f, s->op->callees[i], s->inputs.at + first);
    add_marks(s->outputs, s->routines[i].outputs.at);
  }
}

static void survey_call(const flattener *f, routine *into, equation *s) {
  routine callee =
      routine_of(&(flattener){f->builder, f->tally, false}, s->op->callees[0], s->inputs.at);
  add_marks(s->outputs, callee.outputs.at);
  into->has_loop |= callee.has_loop;
  into->must_not_idle |= callee.must_not_idle;
}

static bool makes_static(const hlo_op *op) {
  return op->opcode == OP_SET_DIMENSION_SIZE && !dim_is_dynamic(op->shape, op->dimensions.at[0]) &&
         op->operands[1]->opcode == OP_CONSTANT && op->operands[1]->literal &&
         scalar_load_index(operand_shape(op, 1)->type, op->operands[1]->literal->data, 0) ==
             op->shape->dims[op->dimensions.at[0]];
}

/* A module need not declare every dimension that varies. */
static void infer_marks(equation *s) {
  const hlo_op *op = s->op;
  bool may_vary = op->opcode == OP_SET_DIMENSION_SIZE;
  for (size_t i = 0; i < s->inputs.count; i++) may_vary |= s->inputs.at[i]->shape->dynamic != 0;
  if (may_vary && op_target(op) == TARGET_STOP_GRADIENT && s->inputs.count == s->outputs.count)
    add_marks(s->outputs, s->inputs.at);
  if (!may_vary || !op_has_size_rule(op)) return;

  arena_mark mark = arena_position(scratch());
  hlo_op copy = *op, *operands = NEW_ARRAY(scratch(), hlo_op, op->operand_count);
  op_vector pointers = op_vector_new(op->operand_count);
  for (size_t i = 0; i < op->operand_count; i++) {
    operands[i].shape = s->inputs.at[i]->shape;
    pointers.at[i] = &operands[i];
  }
  copy.operands = pointers.at;
  const hlo_shape *result = shape_infer(scratch(), &copy);
  uint32_t marks = (shape_is_tuple(result) ? result->elements[0] : result)->dynamic;
  if (makes_static(op)) marks &= ~only_dimension(op->dimensions.at[0]);
  arena_rewind(scratch(), mark);
  for (size_t i = 0; i < s->outputs.count; i++)
    s->outputs.at[i]->shape = shape_with_marks(s->outputs.at[i]->shape, marks);
}

/* A dynamic-reshape takes every size from an operand, whatever it declares. */
static const hlo_op *with_varying_sizes_marked(const flattener *f, const hlo_op *op) {
  uint32_t marks = 0;
  for (int d = 0; d < op->shape->rank; d++)
    if (!dim_is_dynamic(op->shape, d) &&
        !is_full_size(f->builder, op->operands[1 + d], op->shape->dims[d]))
      marks |= only_dimension(d);
  if (!marks) return op;
  hlo_op *marked = arena_copy(scratch(), op, 1, sizeof *op);
  marked->shape = shape_with_marks(op->shape, marks);
  return marked;
}

/* As SetBound does, and as a program's own target may. */
static bool may_refuse_values(const equation *s) {
  if (checks_only_range(s->op)) return false;
  if (!s->routine_count && (op_has_foreign_call(s->op) || op_has_check(s->op))) return true;
  target_id target = op_target(s->op);
  return target && !target_is(target, LAPACK) && target != TARGET_STOP_GRADIENT;
}

static variable_list add_equation(flattener *f, routine *into, equation s, bool is_as_declared) {
  const hlo_computation *lowering = lowering_of(f->builder, &s, is_as_declared);
  if (lowering) return inline_on_leaves(f, into, lowering, s.inputs);
  if (s.op->opcode == OP_DYNAMIC_RESHAPE) s.op = with_varying_sizes_marked(f, s.op);
  s.outputs = variables_for(s.op->shape);
  count_work(f, 0, s.inputs.count + s.outputs.count);
  bool loops = s.op->opcode == OP_WHILE;
  if (loops || s.op->opcode == OP_CONDITIONAL) {
    s.routine_count = s.op->callee_count;
    s.routines = NEW_ARRAY(scratch(), routine, s.routine_count);
    (loops ? flatten_while : flatten_conditional)(f, &s);
  } else if (s.op->opcode == OP_CALL) {
    survey_call(f, into, &s);
  } else {
    infer_marks(&s);
  }
  into->has_loop |= loops;
  into->must_not_idle |= loops || may_refuse_values(&s);
  for (size_t i = 0; i < s.routine_count; i++) {
    into->has_loop |= s.routines[i].has_loop;
    into->must_not_idle |= s.routines[i].must_not_idle;
  }
  PUSH(scratch(), into->equations, s);
  if (!loops) return s.outputs;
  variable_list results = {0};
  for (size_t i = 0; i < s.outputs.count; i++)
    PUSH(scratch(), results, (is_invariant(&s.routines[1], i) ? s.inputs : s.outputs).at[i]);
  return results;
}

/* A `<=` changes how a dimension ties, so one that an op adds to a value needs an equation. */
static tree declared_as(flattener *f, routine *into, tree value, const hlo_op *op) {
  if (!value.leaf || !(op->shape->dynamic & ~value.leaf->shape->dynamic)) return value;
  hlo_op *copy = NEW(scratch(), hlo_op);
  *copy = op_blank(OP_COPY);
  copy->shape = shape_with_marks(op->shape, value.leaf->shape->dynamic);
  copy->operands = arena_copy(scratch(), &op, 1, sizeof op);
  copy->operand_count = 1;
  equation s = {.op = copy};
  append_tree(value, &s.inputs);
  return (tree){.leaf = add_equation(f, into, s, false).at[0]};
}

/* The branch that a conditional always takes, or else the number of its branches. */
static size_t known_branch(const flattener *f, const hlo_op *op) {
  int_range selector = inference_element(builder_inference(f->builder), op->operands[0], 0);
  if (selector.lower != selector.upper) return op->callee_count;
  if (operand_shape(op, 0)->type == HLO_PRED) return !selector.lower;
  return (uint64_t)selector.lower < op->callee_count ? (size_t)selector.lower
                                                     : op->callee_count - 1;
}

/* One call that is being inlined. */
typedef struct call_frame {
  const tree *arguments;
  tree *values;        /* By op index. */
  bool is_as_declared; /* No argument varies where its parameter is static, as inference assumes. */
} call_frame;

static bool tree_varies_more(const flattener *f, tree value, const hlo_shape *declared) {
  count_work(f, 0, value.count);
  for (size_t i = 0; i < value.count; i++)
    if (tree_varies_more(f, value.elements[i], declared->elements[i])) return true;
  return value.leaf && value.leaf->shape->dynamic & ~declared->dynamic;
}

static tree flatten_op(flattener *f, routine *into, const hlo_op *op, const call_frame *frame) {
  const tree *values = frame->values;
  count_work(f, 0, op->operand_count);
  tree *operands = NEW_ARRAY(scratch(), tree, op->operand_count);
  for (size_t i = 0; i < op->operand_count; i++) operands[i] = values[op->operands[i]->index];
  if (op_row(op)->flags & IDENTITY) return operands[0];
  switch (op->opcode) {
  case OP_PARAMETER: return frame->arguments[op->parameter_number];
  case OP_TUPLE: return (tree){.elements = operands, .count = op->operand_count};
  case OP_GET_TUPLE_ELEMENT: return operands[0].elements[op->tuple_index];
  case OP_CALL:
  case OP_FUSION:
    if (f->keeps_rules && rules_of(op)) break;
    return inline_call(f, into, op->callees[0], operands);
  case OP_CONDITIONAL: {
    size_t taken = frame->is_as_declared ? known_branch(f, op) : op->callee_count;
    if (taken == op->callee_count) break;
    return inline_call(f, into, op->callees[taken], &operands[1 + taken]);
  }
  case OP_COPY_DONE:
    if (op->operands[0]->opcode != OP_COPY_START) break;
    return values[op->operands[0]->operands[0]->index];
  case OP_CUSTOM_CALL:
    if (!custom_call_is_identity(op, NULL) || op_target(op) == TARGET_STOP_GRADIENT) break;
    return operands[0];
  default: break;
  }
  equation s = {.op = op};
  s.inputs.at = NEW_ARRAY(scratch(), variable *, s.inputs.capacity = op->operand_count);
  for (size_t i = 0; i < op->operand_count; i++) append_tree(operands[i], &s.inputs);
  return tree_of(op->shape, add_equation(f, into, s, frame->is_as_declared), &(size_t){0});
}

static tree inline_call(flattener *f, routine *into, const hlo_computation *callee,
                        const tree *arguments) {
  count_work(f, callee->op_count, 0);
  call_frame frame = {.arguments = arguments, .is_as_declared = true};
  for (size_t p = 0; p < callee->parameter_count; p++)
    frame.is_as_declared &= !tree_varies_more(f, arguments[p], callee->parameters[p]->shape);
  tree *values = frame.values = NEW_ARRAY(scratch(), tree, callee->op_count);
  for (size_t i = 0; i < callee->op_count; i++) {
    const hlo_op *op = callee->ops[i];
    values[i] = declared_as(f, into, flatten_op(f, into, op, &frame), op);
  }
  return values[callee->root->index];
}

static routine *flatten(flattener f, const hlo_computation *computation) {
  routine *flat = NEW(scratch(), routine);
  *flat = routine_of(&f, computation, NULL);
  return flat;
}

routine *flat_form_of(hlo_builder *builder, const hlo_computation *computation, work_tally *tally) {
  return flatten((flattener){builder, tally, false}, computation);
}

routine *flat_form_with_rules(hlo_builder *builder, const hlo_computation *computation,
                              work_tally *tally) {
  return flatten((flattener){builder, tally, true}, computation);
}
