#include "cli/edits.h"

#include "cli/values.h"
#include "dynhlo/dynamic.h"
#include "dynhlo/inference.h"

#include <string.h>

typedef struct editor {
  const original *from;
  edit change;
  hlo_builder *top;
  const hlo_computation **copies; /* By number. */
  bool has_dynamic_entry;
  hlo_literal **arguments;
  size_t parameter_count;
} editor;

static int64_t lowered(const editor *e, int64_t bound) {
  bool is_lowered = e->change.kind == LOWER_BOUND && bound == e->change.old_bound;
  return is_lowered ? (int64_t)e->change.amount : bound;
}

static int64_t *lowered_dims(const editor *e, const hlo_shape *shape) {
  int64_t *dims = allocate(hlo_shape_rank(shape), sizeof *dims);
  for (size_t d = 0; d < hlo_shape_rank(shape); d++) dims[d] = lowered(e, hlo_shape_dims(shape)[d]);
  return dims;
}

static const hlo_shape *with_dims(const editor *e, const hlo_shape *shape, const int64_t *dims) {
  int32_t *is_dynamic = allocate(hlo_shape_rank(shape), sizeof *is_dynamic);
  for (size_t d = 0; d < hlo_shape_rank(shape); d++) is_dynamic[d] = hlo_shape_is_dynamic(shape, d);
  return hlo_array_shape(e->top, hlo_shape_type(shape), dims, is_dynamic, hlo_shape_rank(shape));
}

static bool is_array(const hlo_shape *shape) { return hlo_type_size(hlo_shape_type(shape)); }

static const hlo_shape *lowered_shape(const editor *e, const hlo_shape *shape) {
  size_t count = hlo_shape_tuple_size(shape);
  if (!count) return is_array(shape) ? with_dims(e, shape, lowered_dims(e, shape)) : shape;
  const hlo_shape **parts = allocate(count, sizeof *parts);
  for (size_t i = 0; i < count; i++) parts[i] = lowered_shape(e, hlo_shape_tuple_element(shape, i));
  return hlo_tuple_shape(e->top, parts, count);
}

/* A dimension that merges the lowered one with others must shrink in proportion. */
static const hlo_shape *lowered_reshape(const editor *e, const hlo_shape *shape, int64_t count) {
  const hlo_shape *plain = lowered_shape(e, shape);
  int64_t *dims = lowered_dims(e, shape);
  for (size_t d = 0; d < hlo_shape_rank(shape) && element_count(plain) > count; d++) {
    int64_t others = element_count(plain) / dims[d];
    if (dims[d] % e->change.old_bound || count % others) continue;
    dims[d] = count / others;
    return with_dims(e, shape, dims);
  }
  return plain;
}

/* Cut, or extended with zeros. */
static hlo_literal *resized(const hlo_literal *array, const int64_t *dims) {
  const hlo_shape *shape = hlo_literal_shape(array);
  size_t rank = hlo_shape_rank(shape), width = hlo_type_size(hlo_shape_type(shape)), count = 1;
  if (!rank || memcmp(dims, hlo_shape_dims(shape), rank * sizeof *dims) == 0)
    return hold_literal(hlo_literal_retain(array));
  for (size_t d = 0; d < rank; d++) count *= (size_t)dims[d];
  char *data = allocate(count, width);
  for (int64_t i = 0, total = element_count(shape); i < total; i++) {
    int64_t rest = i, place = 0, stride = 1;
    bool is_kept = true;
    for (size_t d = rank; d-- > 0; rest /= hlo_shape_dims(shape)[d], stride *= dims[d]) {
      is_kept &= rest % hlo_shape_dims(shape)[d] < dims[d];
      place += rest % hlo_shape_dims(shape)[d] * stride;
    }
    if (is_kept)
      memcpy(data + (size_t)place * width,
             (const char *)hlo_literal_data(array) + (size_t)i * width, width);
  }
  hlo_literal *result;
  must(hlo_literal_new(hlo_shape_type(shape), dims, rank, data, &result));
  return hold_literal(result);
}

static hlo_literal *size_literal(int64_t size) {
  hlo_literal *literal;
  must(hlo_literal_new(HLO_S32, NULL, 0, &(int32_t){(int32_t)size}, &literal));
  return hold_literal(literal);
}

/* An s32 scalar that fitted the old bound may well be a size, so it is made to fit the new. */
static hlo_literal *lowered_value(const editor *e, hlo_literal *value, const hlo_shape *declared) {
  if (!value || e->change.kind != LOWER_BOUND) return value;
  size_t count = hlo_shape_tuple_size(declared), rank = hlo_shape_rank(declared);
  if (count) {
    hlo_literal **parts = elements_of_tuple(value);
    for (size_t i = 0; i < count; i++)
      parts[i] = lowered_value(e, parts[i], hlo_shape_tuple_element(declared, i));
    return tuple_of(parts, count);
  }
  if (!rank && hlo_shape_type(declared) == HLO_S32) {
    int64_t size = *(const int32_t *)hlo_literal_data(value), bound = (int64_t)e->change.amount;
    return size > bound && size <= e->change.old_bound ? size_literal(bound) : value;
  }
  int64_t *dims = lowered_dims(e, declared);
  const int64_t *sizes = hlo_shape_dims(hlo_literal_shape(value));
  for (size_t d = 0; d < rank; d++)
    if (sizes[d] < dims[d]) dims[d] = sizes[d];
  return resized(value, dims);
}

static hlo_op *lowered_constant(const editor *e, hlo_builder *b, const hlo_op *op) {
  hlo_inference *inference;
  hlo_literal *value;
  must(hlo_inference_new(&inference));
  hlo_error *error = hold_error(hlo_infer(inference, op, HLO_CONSTANT_VALUE, &value));
  hlo_inference_free(inference);
  if (error) return hlo_builder_fail(b, "the constant has no value");
  return hlo_constant_literal(b, lowered_value(e, hold_literal(value), hlo_op_shape(op)));
}

static hlo_op *add_parameter(editor *e, const hlo_shape *shape, hlo_literal *value,
                             const char *name) {
  if (e->from->arguments && !value) return hlo_builder_fail(e->top, "its value is not known");
  e->arguments = grown(e->arguments, e->parameter_count, sizeof *e->arguments);
  e->arguments[e->parameter_count] = value;
  return hlo_parameter(e->top, (int64_t)e->parameter_count++, shape, name);
}

/* An entry whose parameters are static stays so, since its backend may need that. */
static hlo_op *as_parameter(editor *e, const hlo_op *op) {
  const hlo_shape *shape = hlo_op_shape(op);
  hlo_literal *value = e->from->values[hlo_op_index(op)];
  if (e->has_dynamic_entry) return add_parameter(e, shape, value, hlo_op_name(op));
  const int64_t *bounds = hlo_shape_dims(shape);
  hlo_op *x = add_parameter(
      e, hlo_array_shape(e->top, hlo_shape_type(shape), bounds, NULL, hlo_shape_rank(shape)),
      value ? resized(value, bounds) : NULL, hlo_op_name(op));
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
  hlo_op *zero = hlo_constant_int(b, hlo_shape_type(shape), 0);
  return hlo_conform(b, hlo_broadcast(b, zero, hlo_shape_dims(shape), hlo_shape_rank(shape)),
                     shape);
}

static bool is_in_range(const editor *e, size_t number) {
  return e->change.kind == CUT_OPS && number >= e->change.op &&
         number - e->change.op < e->change.amount;
}

static bool is_cut(const editor *e, const hlo_op *op, size_t number) {
  return is_in_range(e, number) && hlo_op_operand_count(op) && is_array(hlo_op_shape(op));
}

static bool is_edited(const editor *e, edit_kind kind, size_t number) {
  return e->change.kind == kind && e->change.op == number;
}

static bool keeps_operand(const editor *e, const hlo_op *op, size_t number, size_t k) {
  if (is_edited(e, BYPASS_OP, number)) return k == e->change.amount;
  if (is_edited(e, DROP_RESULT, number)) return k != e->change.amount;
  if (is_edited(e, INLINE_OP, number) && has_opcode(op, "conditional"))
    return k == e->change.amount + 1;
  return !is_cut(e, op, number);
}

static hlo_op *copy_edited(editor *e, hlo_builder *b, const hlo_op *op, size_t number,
                           hlo_op *const *copies) {
  hlo_op **operands = allocate(hlo_op_operand_count(op), sizeof *operands);
  size_t count = 0;
  for (size_t k = 0; k < hlo_op_operand_count(op); k++)
    if (keeps_operand(e, op, number, k))
      operands[count++] = copies[hlo_op_index(hlo_op_operand(op, k))];
  const hlo_computation **callees = allocate(hlo_op_callee_count(op), sizeof *callees);
  for (size_t k = 0; k < hlo_op_callee_count(op); k++)
    callees[k] = e->copies[computation_number(&e->from->numbers, hlo_op_callee(op, k))];

  if (is_cut(e, op, number))
    return b == e->top ? as_parameter(e, op) : as_zeros(b, hlo_op_shape(op));
  if (is_edited(e, BYPASS_OP, number)) return operands[0];
  if (is_edited(e, INLINE_OP, number))
    return hlo_inline(b, callees[e->change.amount], operands, count);
  const hlo_shape *shape = NULL;
  if (e->change.kind == LOWER_BOUND) {
    if (has_opcode(op, "constant")) return lowered_constant(e, b, op);
    if (has_opcode(op, "reshape") || has_opcode(op, "dynamic-reshape"))
      shape = lowered_reshape(e, hlo_op_shape(op), element_count(hlo_op_shape(operands[0])));
    else if (is_array(hlo_op_shape(op)) && !has_opcode(op, "get-tuple-element") &&
             !has_opcode(op, "call"))
      shape = lowered_shape(e, hlo_op_shape(op));
  }
  return hlo_copy_op(b, op, operands, count, callees, shape);
}

static bool may_have_effect(const hlo_op *op) {
  return has_opcode(op, "outfeed") || has_opcode(op, "send-done") || has_opcode(op, "custom-call");
}

static bool *needed_ops(const editor *e, const hlo_computation *computation, size_t first,
                        size_t root) {
  bool *is_needed = allocate(hlo_computation_op_count(computation), sizeof *is_needed);
  is_needed[root] = true;
  for (size_t i = hlo_computation_op_count(computation); i-- > 0;) {
    const hlo_op *op = hlo_computation_op(computation, i);
    is_needed[i] |=
        may_have_effect(op) && e->change.kind != RETURN_OP && !is_in_range(e, first + i);
    for (size_t k = 0; k < hlo_op_operand_count(op) && is_needed[i]; k++)
      is_needed[hlo_op_index(hlo_op_operand(op, k))] |= keeps_operand(e, op, first + i, k);
  }
  return is_needed;
}

/* Returns the copy's root. */
static hlo_op *copy_computation(editor *e, hlo_builder *b, size_t number) {
  const hlo_computation *computation = hlo_module_computation(e->from->numbers.module, number);
  size_t first = e->from->numbers.first_op[number], count = hlo_computation_op_count(computation);
  size_t root = b == e->top && e->change.kind == RETURN_OP
                    ? e->change.op - first
                    : hlo_op_index(hlo_computation_root(computation));
  const bool *is_needed = needed_ops(e, computation, first, root);
  hlo_op **copies = allocate(count, sizeof *copies);
  for (size_t i = 0; i < hlo_computation_parameter_count(computation); i++) {
    const hlo_op *op = hlo_computation_parameter(computation, i);
    const hlo_shape *shape = lowered_shape(e, hlo_op_shape(op));
    hlo_literal *value =
        e->from->arguments ? hlo_literal_tuple_element(e->from->arguments, i) : NULL;
    int32_t line;
    const char *file = hlo_op_source(op, &line);
    hlo_builder_set_source(b, hlo_op_source_name(op), file, line); /* Inputs match by this name. */
    if (b != e->top)
      copies[hlo_op_index(op)] = hlo_parameter(b, (int64_t)i, shape, hlo_op_name(op));
    else if (is_needed[hlo_op_index(op)])
      copies[hlo_op_index(op)] =
          add_parameter(e, shape, lowered_value(e, value, hlo_op_shape(op)), hlo_op_name(op));
  }
  hlo_builder_set_source(b, NULL, NULL, 0);
  for (size_t i = 0; i < count && !hlo_builder_error(b); i++)
    if (is_needed[i] && !copies[i])
      copies[i] = copy_edited(e, b, hlo_computation_op(computation, i), first + i, copies);
  return copies[root];
}

specimen apply_edit(const original *from, edit change) {
  const hlo_module *module = from->numbers.module;
  const hlo_computation *entry = hlo_module_entry(module);
  editor e = {.from = from,
              .change = change,
              .top = new_builder(hlo_module_name(module)),
              .copies = allocate(from->numbers.computation_count, sizeof *e.copies)};
  for (size_t i = 0; i < hlo_computation_parameter_count(entry); i++)
    e.has_dynamic_entry |= has_dynamic_dimension(hlo_op_shape(hlo_computation_parameter(entry, i)));
  size_t entry_number = computation_number(&from->numbers, entry);
  for (size_t c = 0; c < entry_number; c++) {
    hlo_builder *b =
        hlo_builder_new(hlo_computation_name(hlo_module_computation(module, c)), e.top);
    e.copies[c] = hlo_build_computation(b, copy_computation(&e, b, c));
  }
  specimen made = {0};
  hold_error(hlo_build(e.top, copy_computation(&e, e.top, entry_number), &made.module));
  if (hold_module(made.module) && from->arguments)
    made.arguments = tuple_of(e.arguments, e.parameter_count);
  return made;
}
