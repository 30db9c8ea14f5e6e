/* Ops that move elements to places that follow from the sizes. */
#include "builder/transforms/pad/padding.h"

hlo_op *pad_placing(pad_site *site) {
  int_list places = site->op->dimensions;
  bool transposes = site->op->opcode == OP_TRANSPOSE;
  site->dirty = 0;
  for (size_t i = 0; i < places.count; i++)
    if (set_has(site->inputs[0]->dirty, transposes ? places.at[i] : (int64_t)i))
      site->dirty |= only_dimension(transposes ? (int64_t)i : places.at[i]);
  return add_static(site, fitted_data(site));
}

/* One element past the size is a zero, which the result is given, not the larger operand. */
hlo_op *pad_slice(pad_site *site) {
  padder *p = site->p;
  padded *x = site->inputs[0];
  hlo_op *result = add_static(site, (op_vector){&x->data, 1, 1}), *present = NULL;
  for (int d = 0; d < result->shape->rank; d++) {
    if (result->shape->dims[d] != 1 || !set_has(x->dirty, d)) continue;
    hlo_op *start = s32_constant(p->b, site->op->slice.at[d].start);
    present = both_hold(p, present, hlo_lt(p->b, start, x->sizes[d]));
  }
  site->dirty = x->dirty;
  return present ? hlo_select(p->b, present, result, zero_of(p, result->shape->type)) : result;
}

hlo_op *reversed(padder *p, const padded *x, uint32_t dimensions) {
  int_list all = dimensions_in(dimensions), moved = dimensions_in(dimensions & short_dimensions(x));
  hlo_op *result = hlo_rev(p->b, x->data, all.at, all.count);
  for (size_t i = 0; i < moved.count; i++) {
    int64_t d = moved.at[i], bound = result->shape->dims[d];
    hlo_op *start = scalar_op(p, OP_SUBTRACT, s32_constant(p->b, bound), x->sizes[d]);
    result = window_of(p, result, d, start, (int_range){0, bound}, bound);
  }
  return result;
}

hlo_op *pad_reverse(pad_site *site) {
  uint32_t dimensions = dimension_set(site->op->dimensions);
  site->dirty = site->inputs[0]->dirty & ~dimensions;
  return reversed(site->p, site->inputs[0], dimensions);
}

/* Each part is written over the padding of those before it. Parts up to a short one are joined. */
hlo_op *pad_concatenate(pad_site *site) {
  padder *p = site->p;
  int64_t along = site->op->dimensions.at[0], total = site->op->shape->dims[along];
  hlo_op *result = NULL, *starts[MAX_RANK], *end = zero_of(p, HLO_S32);
  for (int d = 0; d < site->op->shape->rank; d++) starts[d] = end;
  op_vector run = {0};
  site->dirty = 0;
  for (size_t i = 0, count = site->op->operand_count; i < count; i++) {
    const padded *part = fitted_input(site, i);
    site->dirty |= part->dirty;
    APPEND(run, part->data);
    if (site->sizes[along]) end = scalar_op(p, OP_ADD, end, size_along(p, part, along));
    if (!part->sizes[along] && i + 1 < count) continue;
    hlo_op *joined = run.count > 1 ? hlo_concat_in_dim(p->b, run.at, run.count, along) : run.at[0];
    result =
        result ? hlo_dynamic_update_slice(p->b, result, joined, starts, (size_t)joined->shape->rank)
               : window_of(p, joined, along, NULL, (int_range){0}, total);
    starts[along] = end;
    run.count = 0;
  }
  return result;
}

hlo_op *pad_pad(pad_site *site) {
  padded *x = site->inputs[0];
  hlo_op *value = site->inputs[1]->data;
  uint32_t extended = 0, cut = 0;
  for (int d = 0; d < x->data->shape->rank; d++) {
    if (site->op->padding.at[d].high > 0) extended |= only_dimension(d);
    if (site->op->padding.at[d].high < 0) cut |= only_dimension(d);
  }
  hlo_op *operands[] = {masked_with(site->p, x, extended, value), value};
  if (is_zero_constant(value)) site->dirty = x->dirty | cut;
  return add_static(site, (op_vector){operands, 2, 2});
}
