/* Element-wise ops, which leave padding to itself. */
#include "builder/transforms/pad/padding.h"

/* Unless it is provably cut, a dimension may be one of size 1 that repeats. */
static padded *repeated_input(const pad_site *site, size_t index) {
  padder *p = site->p;
  padded *x = site->inputs[index];
  const hlo_shape *shape = x->data->shape;
  for (int d = 0; d < shape->rank; d++) {
    hlo_op *own = x->sizes[d], *read = read_size_of(site, index, d);
    if (own == read) continue;
    padded changed = *x;
    changed.sizes[d] = read;
    int_range range = own ? scalar_range(p, own) : (int_range){0};
    bool may_repeat = range.lower <= 1 && range.upper >= 1 && shape->dims[d] > 1;
    if (may_repeat && !(read && is_at_most(p, read, own))) {
      hlo_op *first = hlo_slice_in_dim(p->b, x->data, 0, 1, 1, d);
      first =
          broadcast_at_bounds(p->b, first, shape, dimensions_in(first_dimensions(shape->rank)).at);
      changed.data = hlo_select(p->b, hlo_eq(p->b, own, s32_constant(p->b, 1)), first, x->data);
    }
    x = padded_new(changed.data, changed.sizes, x->dirty | only_dimension(d));
  }
  return x;
}

static bool keeps_zeros(const hlo_op *op) {
  if (type_table[op->shape->type].style == FLOAT_EXPONENT) return false;
  if (op->opcode == OP_CONVERT)
    return type_table[operand_shape(op, 0)->type].style != FLOAT_EXPONENT;
  return int_list_find(INTS(OP_ABS, OP_ADD, OP_AND, OP_MAXIMUM, OP_MINIMUM, OP_MULTIPLY, OP_OR,
                            OP_SELECT, OP_SQRT, OP_SUBTRACT, OP_TANH, OP_XOR),
                       op->opcode) >= 0;
}

static void check_range(const pad_site *site, op_vector clamp) {
  padder *p = site->p;
  hlo_op *low = clamp.at[0], *x = clamp.at[1], *high = clamp.at[2];
  if (is_at_most(p, low, x) && is_at_most(p, x, high)) return;
  hlo_op *is_outside = hlo_or(p->b, hlo_lt(p->b, x, low), hlo_gt(p->b, x, high));
  hlo_op *present = presence(p, padded_new(x, site->sizes, 0), UINT32_MAX);
  add_check(p, site->op, both_hold(p, is_outside, present), site->op->range_check,
            (op_vector){(hlo_op *[]){x, low, high}, 3, 3});
}

/* A program's own arithmetic on sizes is merged with the padder's. NULL for any other op. */
static hlo_op *size_arithmetic(padder *p, const hlo_op *op, op_vector x) {
  if (!is_size_like(op->shape) || !is_size_like(x.at[0]->shape)) return NULL;
  if (op->opcode == OP_CONVERT) return scalar_as(p, x.at[0], op->shape->type);
  if (op->opcode == OP_CLAMP)
    return scalar_op(p, OP_MINIMUM, scalar_op(p, OP_MAXIMUM, x.at[1], x.at[0]), x.at[2]);
  return x.count == 2 && !op->callee_count ? scalar_op(p, op->opcode, x.at[0], x.at[1]) : NULL;
}

hlo_op *pad_elementwise(pad_site *site) {
  const hlo_op *op = site->op;
  op_vector operands = op_vector_new(op->operand_count);
  uint32_t dirty = 0;
  for (size_t i = 0; i < operands.count; i++) {
    padded *x = repeated_input(site, i);
    /* What is mapped might never end on the NaNs of padding. */
    operands.at[i] = op->callee_count ? zeroed(site->p, x, UINT32_MAX) : x->data;
    if (op->opcode != OP_SELECT || i) dirty |= x->dirty;
  }
  if (keeps_zeros(op)) site->dirty = dirty;
  if (op->range_check) check_range(site, operands);
  hlo_op *size = size_arithmetic(site->p, op, operands);
  return size ? size : add_static(site, operands);
}
