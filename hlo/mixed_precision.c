#include "hlo/mixed_precision.h"

#include "hlo/annotations.h"

static bool may_mix(hlo_type type) { return type == HLO_BF16 || type == HLO_F32; }

/* Whether its rule wants one float type throughout. */
static bool wants_one_type(const hlo_op *op) {
  switch (op->opcode) {
  case OP_BITCAST:
  case OP_BITCAST_CONVERT:
  case OP_CONVERT:
  case OP_CONVOLUTION:
  case OP_DOT:
  case OP_MAP:
  case OP_RAGGED_DOT:
  case OP_SCALED_DOT:
  case OP_STOCHASTIC_CONVERT: return false;
  default:
    return (op_row(op)->flags & (ELEMENTWISE | SIZED) || op->opcode == OP_COPY) && op->shape &&
           shape_is_array(op->shape);
  }
}

/* For an op that mixes the two: its callee's type, or else f32. HLO_NO_TYPE for any other. */
static hlo_type working_type(const hlo_op *op) {
  if (!wants_one_type(op)) return HLO_NO_TYPE;
  bool has_narrow = op->shape->type == HLO_BF16, has_wide = op->shape->type == HLO_F32;
  for (size_t i = 0; i < op->operand_count; i++) {
    has_narrow |= operand_shape(op, i)->type == HLO_BF16;
    has_wide |= operand_shape(op, i)->type == HLO_F32;
  }
  hlo_type called = op->callee_count && op->callees[0]->parameter_count
                        ? op->callees[0]->parameters[0]->shape->type
                        : HLO_NO_TYPE;
  if (!(has_narrow || called == HLO_BF16) || !(has_wide || called == HLO_F32)) return HLO_NO_TYPE;
  return may_mix(called) ? called : HLO_F32;
}

static bool module_mixes(const hlo_module *module) {
  for (size_t c = 0; c < module->computation_count; c++)
    for (size_t i = 0; i < module->computations[c]->op_count; i++)
      if (working_type(module->computations[c]->ops[i])) return true;
  return false;
}

typedef struct copier {
  hlo_module *module;
  hlo_op **copies; /* By the index of the original. */
  VECTOR(hlo_op *) ops;
} copier;

static hlo_op *add_op(copier *to, hlo_op op) {
  hlo_op *kept = arena_copy(&to->module->memory, &op, 1, sizeof op);
  PUSH(&to->module->memory, to->ops, kept);
  return kept;
}

static const hlo_shape *retyped(arena *memory, const hlo_shape *shape, hlo_type type) {
  if (!type || !may_mix(shape->type) || shape->type == type) return shape;
  hlo_shape changed = *shape;
  changed.type = type;
  return shape_keep(memory, changed);
}

static hlo_op *converted(copier *to, hlo_op *x, const hlo_shape *shape, const char *name) {
  if (shape == x->shape) return x;
  hlo_op convert = op_blank(OP_CONVERT);
  convert.name = name;
  convert.shape = shape;
  convert.source = x->source;
  convert.operands = arena_copy(&to->module->memory, &x, 1, sizeof x);
  convert.operand_count = 1;
  return add_op(to, convert);
}

static hlo_op *copy_op(copier *to, const hlo_op *op) {
  arena *memory = &to->module->memory;
  hlo_type type = working_type(op);
  hlo_op copy = *op, **operands = NEW_ARRAY(memory, hlo_op *, op->operand_count);
  for (size_t i = 0; i < op->operand_count; i++) {
    hlo_op *x = to->copies[op->operands[i]->index];
    const char *name = type ? arena_printf(memory, "%s.operand.%zu", op->name, i) : NULL;
    operands[i] = converted(to, x, retyped(memory, x->shape, type), name);
  }
  const hlo_computation **callees = NEW_ARRAY(memory, const hlo_computation *, op->callee_count);
  for (size_t i = 0; i < op->callee_count; i++)
    callees[i] = to->module->computations[op->callees[i]->index];
  copy.operands = operands;
  copy.callees = callees;
  copy.shape = retyped(memory, op->shape, type);
  if (copy.shape != op->shape) copy.name = arena_printf(memory, "%s.%s", op->name, type_name(type));
  if (annotations_of(op)->control_predecessors.count) { /* The order of the ops now says that. */
    op_annotations *notes = arena_copy(memory, op->annotations, 1, sizeof *notes);
    notes->control_predecessors.count = 0;
    copy.annotations = notes;
  }
  return converted(to, add_op(to, copy), op->shape, op->name);
}

static hlo_computation *copy_computation(hlo_module *module, const hlo_computation *original) {
  copier to = {module, NEW_ARRAY(scratch(), hlo_op *, original->op_count), {0}};
  for (size_t i = 0; i < original->op_count; i++) to.copies[i] = copy_op(&to, original->ops[i]);
  hlo_computation *copy = arena_copy(&module->memory, original, 1, sizeof *original);
  copy->ops = to.ops.at;
  copy->op_count = to.ops.count;
  copy->root = to.copies[original->root->index];
  computation_finish(&module->memory, copy);
  return copy;
}

void spell_out_mixed_precision(hlo_module *module) {
  if (!module_mixes(module)) return;
  module->as_read = arena_copy(&module->memory, module, 1, sizeof *module);
  module->computations = NEW_ARRAY(&module->memory, hlo_computation *, module->computation_count);
  for (size_t i = 0; i < module->computation_count; i++)
    module->computations[i] = copy_computation(module, module->as_read->computations[i]);
  module->entry = module->computations[module->entry->index];
}
