#include "conformance/edits.h"

#include "dynhlo/dynamic.h"

typedef struct editor {
  const original *from;
  edit change;
  hlo_builder *top;
  const hlo_computation **copies; /* By number. */
  bool has_dynamic_entry;
  VECTOR(hlo_literal *) arguments;
} editor;

static int64_t lowered(const editor *e, int64_t bound) {
  bool is_lowered = e->change.kind == LOWER_BOUND && bound == e->change.old_bound;
  return is_lowered ? (int64_t)e->change.amount : bound;
}

static int64_t *lowered_dims(const editor *e, const hlo_shape *shape) {
  int64_t *dims = arena_allocate(scratch(), hlo_shape_rank(shape), sizeof *dims);
  for (size_t d = 0; d < hlo_shape_rank(shape); d++) dims[d] = lowered(e, shape->dims[d]);
  return dims;
}

static const hlo_shape *with_dims(const editor *e, const hlo_shape *shape, const int64_t *dims) {
  int32_t *is_dynamic = arena_allocate(scratch(), hlo_shape_rank(shape), sizeof *is_dynamic);
  for (size_t d = 0; d < hlo_shape_rank(shape); d++) is_dynamic[d] = hlo_shape_is_dynamic(shape, d);
  return hlo_array_shape(e->top, shape->type, dims, is_dynamic, hlo_shape_rank(shape));
}

static const hlo_shape *lowered_shape(const editor *e, const hlo_shape *shape) {
  size_t count = shape->count;
  if (!count) return shape_is_array(shape) ? with_dims(e, shape, lowered_dims(e, shape)) : shape;
  const hlo_shape **parts = arena_allocate(scratch(), count, sizeof *parts);
  for (size_t i = 0; i < count; i++) parts[i] = lowered_shape(e, shape->elements[i]);
  return hlo_tuple_shape(e->top, parts, count);
}

/* A dimension that merges the lowered one with others must shrink in proportion. */
static const hlo_shape *lowered_reshape(const editor *e, const hlo_shape *shape, int64_t count) {
  const hlo_shape *plain = lowered_shape(e, shape);
  int64_t *dims = lowered_dims(e, shape);
  for (size_t d = 0; d < hlo_shape_rank(shape) && shape_element_count(plain) > count; d++) {
    int64_t others = shape_element_count(plain) / dims[d];
    if (dims[d] % e->change.old_bound || count % others) continue;
    dims[d] = count / others;
    return with_dims(e, shape, dims);
  }
  return plain;
}

static hlo_literal *size_literal(int64_t size) {
  return literal_scalar(HLO_S32, (scalar){.s = size});
}

/* An s32 scalar that fitted the old bound may well be a size, so it is made to fit the new. */
static hlo_literal *lowered_value(const editor *e, hlo_literal *value, const hlo_shape *declared) {
  if (!value || e->change.kind != LOWER_BOUND) return value;
  size_t count = declared->count, rank = hlo_shape_rank(declared);
  if (count) {
    hlo_literal **parts = arena_copy(scratch(), value->elements, count, sizeof *parts);
    for (size_t i = 0; i < count; i++) parts[i] = lowered_value(e, parts[i], declared->elements[i]);
    return literal_tuple(parts, count);
  }
  if (!rank && declared->type == HLO_S32) {
    int64_t size = *(const int32_t *)value->data, bound = (int64_t)e->change.amount;
    return size > bound && size <= e->change.old_bound ? size_literal(bound) : value;
  }
  int64_t *dims = lowered_dims(e, declared);
  const int64_t *sizes = hlo_shape_dims(hlo_literal_shape(value));
  for (size_t d = 0; d < rank; d++)
    if (sizes[d] < dims[d]) dims[d] = sizes[d];
  return shape_is_array(declared) ? array_refilled(value, dims, 0) : value;
}

static hlo_op *lowered_constant(const editor *e, hlo_builder *b, const hlo_op *op) {
  if (!op->literal) return hlo_builder_fail(b, "the constant has no value");
  return hlo_constant_literal(b, lowered_value(e, literal_hold(scratch(), op->literal), op->shape));
}

static hlo_op *add_parameter(editor *e, const hlo_shape *shape, hlo_literal *value,
                             const char *name) {
  if (e->from->arguments && !value) return hlo_builder_fail(e->top, "its value is not known");
  PUSH(scratch(), e->arguments, value);
  return hlo_parameter(e->top, (int64_t)e->arguments.count - 1, shape, name);
}

/* An entry whose parameters are static stays so, since its backend may need that. */
static hlo_op *as_parameter(editor *e, const hlo_op *op) {
  const hlo_shape *shape = op->shape;
  hlo_literal *value = e->from->values[op->index];
  if (e->has_dynamic_entry) return add_parameter(e, shape, value, op->name);
  const int64_t *bounds = shape->dims;
  hlo_op *x =
      add_parameter(e, hlo_array_shape(e->top, shape->type, bounds, NULL, hlo_shape_rank(shape)),
                    value ? array_refilled(value, bounds, 0) : NULL, op->name);
  for (size_t d = 0; d < hlo_shape_rank(shape); d++) {
    if (!hlo_shape_is_dynamic(shape, d)) continue;
    hlo_op *size = add_parameter(
        e, hlo_shape_of(e->top, "s32[]"),
        value ? size_literal(hlo_shape_dims(hlo_literal_shape(value))[d]) : NULL, "size");
    x = hlo_set_dimension_size(e->top, x, size, (int64_t)d);
  }
  return x;
}

static hlo_op *as_zeros(hlo_builder *b, const hlo_shape *shape) {
  hlo_op *zero = hlo_constant_int(b, shape->type, 0);
  return hlo_conform(b, hlo_broadcast(b, zero, shape->dims, hlo_shape_rank(shape)), shape);
}

static bool is_in_range(const editor *e, size_t number) {
  return e->change.kind == CUT_OPS && number >= e->change.op &&
         number - e->change.op < e->change.amount;
}

static bool is_cut(const editor *e, const hlo_op *op, size_t number) {
  return is_in_range(e, number) && op->operand_count && shape_is_array(op->shape);
}

static bool is_edited(const editor *e, edit_kind kind, size_t number) {
  return e->change.kind == kind && e->change.op == number;
}

static bool keeps_operand(const editor *e, const hlo_op *op, size_t number, size_t k) {
  if (is_edited(e, BYPASS_OP, number)) return k == e->change.amount;
  if (is_edited(e, DROP_RESULT, number)) return k != e->change.amount;
  if (is_edited(e, INLINE_OP, number) && op->opcode == OP_CONDITIONAL)
    return k == e->change.amount + 1;
  return !is_cut(e, op, number);
}

static hlo_op *copy_edited(editor *e, hlo_builder *b, const hlo_op *op, size_t number,
                           hlo_op *const *copies) {
  hlo_op **operands = arena_allocate(scratch(), op->operand_count, sizeof *operands);
  size_t count = 0;
  for (size_t k = 0; k < op->operand_count; k++)
    if (keeps_operand(e, op, number, k)) operands[count++] = copies[op->operands[k]->index];
  const hlo_computation **callees = arena_allocate(scratch(), op->callee_count, sizeof *callees);
  for (size_t k = 0; k < op->callee_count; k++) callees[k] = e->copies[op->callees[k]->index];

  if (is_cut(e, op, number)) return b == e->top ? as_parameter(e, op) : as_zeros(b, op->shape);
  if (is_edited(e, BYPASS_OP, number)) return operands[0];
  if (is_edited(e, INLINE_OP, number))
    return hlo_inline(b, callees[e->change.amount], operands, count);
  const hlo_shape *shape = NULL;
  if (e->change.kind == LOWER_BOUND) {
    if (op->opcode == OP_CONSTANT) return lowered_constant(e, b, op);
    if (op->opcode == OP_RESHAPE || op->opcode == OP_DYNAMIC_RESHAPE)
      shape = lowered_reshape(e, op->shape, shape_element_count(operands[0]->shape));
    else if (shape_is_array(op->shape) && op->opcode != OP_GET_TUPLE_ELEMENT &&
             op->opcode != OP_CALL)
      shape = lowered_shape(e, op->shape);
  }
  return hlo_copy_op(b, op, operands, count, callees, shape);
}

static bool may_have_effect(const hlo_op *op) {
  return op->opcode == OP_OUTFEED || op->opcode == OP_SEND_DONE || op->opcode == OP_CUSTOM_CALL;
}

static bool *needed_ops(const editor *e, const hlo_computation *computation, size_t first,
                        size_t root) {
  bool *is_needed = arena_allocate(scratch(), computation->op_count, sizeof *is_needed);
  is_needed[root] = true;
  for (size_t i = computation->op_count; i-- > 0;) {
    const hlo_op *op = computation->ops[i];
    is_needed[i] |=
        may_have_effect(op) && e->change.kind != RETURN_OP && !is_in_range(e, first + i);
    for (size_t k = 0; k < op->operand_count && is_needed[i]; k++)
      is_needed[op->operands[k]->index] |= keeps_operand(e, op, first + i, k);
  }
  return is_needed;
}

/* Returns the copy's root. */
static hlo_op *copy_computation(editor *e, hlo_builder *b, size_t number) {
  const hlo_computation *computation = e->from->module->computations[number];
  size_t first = e->from->first_op[number], count = computation->op_count;
  size_t root =
      b == e->top && e->change.kind == RETURN_OP ? e->change.op - first : computation->root->index;
  const bool *is_needed = needed_ops(e, computation, first, root);
  hlo_op **copies = arena_allocate(scratch(), count, sizeof *copies);
  for (size_t i = 0; i < computation->parameter_count; i++) {
    const hlo_op *op = computation->parameters[i];
    const hlo_shape *shape = lowered_shape(e, op->shape);
    hlo_literal *value = b == e->top && e->from->arguments ? e->from->arguments->elements[i] : NULL;
    int32_t line;
    const char *file = hlo_op_source(op, &line);
    hlo_builder_set_source(b, hlo_op_source_name(op), file, line); /* Inputs match by this name. */
    if (b != e->top)
      copies[op->index] = hlo_parameter(b, (int64_t)i, shape, op->name);
    else if (is_needed[op->index])
      copies[op->index] = add_parameter(e, shape, lowered_value(e, value, op->shape), op->name);
  }
  hlo_builder_set_source(b, NULL, NULL, 0);
  for (size_t i = 0; i < count && !hlo_builder_error(b); i++)
    if (is_needed[i] && !copies[i])
      copies[i] = copy_edited(e, b, computation->ops[i], first + i, copies);
  return copies[root];
}

specimen apply_edit(const original *from, edit change) {
  const hlo_module *module = from->module;
  const hlo_computation *entry = module->entry;
  editor e = {.from = from,
              .change = change,
              .top = scratch_builder(module->name),
              .copies = arena_allocate(scratch(), module->computation_count, sizeof *e.copies)};
  for (size_t i = 0; i < entry->parameter_count; i++)
    e.has_dynamic_entry |= shape_has_dynamic(entry->parameters[i]->shape);
  size_t entry_number = entry->index;
  for (size_t c = 0; c < entry_number; c++) {
    hlo_builder *b = hlo_builder_new(module->computations[c]->name, e.top);
    e.copies[c] = hlo_build_computation(b, copy_computation(&e, b, c));
  }
  specimen made = {0};
  tolerated(hlo_build(e.top, copy_computation(&e, e.top, entry_number), &made.module));
  if (module_adopt(made.module) && from->arguments)
    made.arguments = literal_tuple(e.arguments.at, e.arguments.count);
  return made;
}
