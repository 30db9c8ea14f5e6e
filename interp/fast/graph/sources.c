#include "interp/fast/graph/sources.h"

#include "interp/fast/kernels/weights.h"

/* Longer runs of copies and converts are not seen through, which keeps planning linear. */
enum { MAX_SKIPPED = 8 };

/* Lists the dimensions along which the view moves, outermost first, if it meets each element of its
 * base. Returns their count, or else -1. */
static int order_in_base(graph *g, const strided *view, int64_t *order) {
  int count = 0;
  for (int d = 0; d < view->rank; d++) count += !term_is(view->strides[d], 0);
  node *span = g->one;
  for (int place = count - 1; place >= 0; place--) {
    int d = 0;
    while (d < view->rank && view->strides[d] != span) d++;
    if (d == view->rank) return -1;
    order[place] = d;
    span = term_product(g, span, view->dims[d]);
  }
  return view->offset == g->zero && span == term_product_of(g, view->base->dims, view->base->rank)
             ? count
             : -1;
}

/* Looks for a dimension of the view that runs on past the end of one of the input's. */
static void find_split(graph *g, const strided *view, const strided *input,
                       dimension_split *wanted) {
  strided dense = *input;
  strided_make_dense(g, &dense);
  for (int d = 0; d < view->rank; d++)
    for (int axis = input->rank - 1; axis > 0 && !wanted->inner; axis--) {
      node *size = view->dims[d], *inner = input->dims[axis];
      if (view->strides[d] == g->zero || view->strides[d] != dense.strides[axis] ||
          !term_is_constant(size) || !term_is_constant(inner) || inner->number < 2 ||
          size->number <= inner->number || size->number % inner->number)
        continue;
      if (input->strides[axis - 1] != term_product(g, input->strides[axis], inner) ||
          input->strides[axis - 1] == g->zero)
        *wanted = (dimension_split){d, inner->number};
    }
}

/* Only the sizes of the view's base count. */
static node *view_input(graph *g, strided outer, node *input, dimension_split *wanted) {
  strided inner;
  strided_of(g, input, &inner);
  if (array_is_dense(input)) {
    outer.offset = term_sum(g, outer.offset, inner.offset);
  } else if (array_is_splat(input)) {
    outer.offset = inner.offset;
    for (int d = 0; d < outer.rank; d++) outer.strides[d] = g->zero;
  } else {
    int64_t order[MAX_RANK];
    strided ordered;
    if ((ordered.rank = order_in_base(g, &outer, order)) < 0) return NULL;
    for (int d = 0; d < ordered.rank; d++)
      ordered.dims[d] = outer.dims[order[d]], ordered.strides[d] = g->zero;
    if (!strided_reshape(g, &inner, &ordered)) {
      if (outer.rank < MAX_RANK) find_split(g, &outer, &inner, wanted);
      return NULL;
    }
    outer.offset = inner.offset;
    for (int d = 0; d < ordered.rank; d++) outer.strides[order[d]] = ordered.strides[d];
  }
  outer.base = inner.base;
  outer.type = inner.type;
  return strided_finish(g, &outer);
}

node *same_view_of(graph *g, node *view, node *input, dimension_split *wanted) {
  if (view->kind != NODE_VIEW) return input;
  strided outer;
  strided_of(g, view, &outer);
  return view_input(g, outer, input, wanted);
}

node *reduced_by(graph *g, node *view, dimension_split *wanted) {
  const node *base = array_base(view);
  node *input = base->inputs[0], *length = input->dims[base->number];
  int last = view->rank - 1, axis = (int)base->number;
  strided outer;
  strided_of(g, view, &outer);
  int64_t order[MAX_RANK];
  int place = order_in_base(g, &outer, order);
  if (place < 0 || input->rank != base->rank + 1 || outer.dims[last] != length ||
      outer.strides[last] != g->zero)
    return NULL;
  node *inner = term_product_of(g, base->dims + axis, base->rank - axis);
  for (node *span = g->one; span != inner; span = term_product(g, span, outer.dims[order[place]]))
    if (place-- == 0) return NULL;
  while (place-- > 0)
    outer.strides[order[place]] = term_product(g, outer.strides[order[place]], length);
  outer.strides[last] = inner;
  outer.base = input;
  return view_input(g, outer, input, wanted);
}

const node *computed_by(node *view, opcode code) {
  const node *base = view ? array_base(view) : NULL;
  return base && base->kind == NODE_ELEMENTWISE && base->code == code && base->type == view->type
             ? base
             : NULL;
}

node *viewed_input(graph *g, node *view, opcode code, size_t index, dimension_split *wanted) {
  const node *base = computed_by(view, code);
  return base ? same_view_of(g, view, base->inputs[index], wanted) : NULL;
}

static bool only_widens(hlo_type from, hlo_type to) {
  weight_codec codec;
  return from != to && weight_codec_of(from, &codec) &&
         (to == HLO_F32 || (type_size(from) == 1 && (to == HLO_BF16 || to == HLO_F16)));
}

node *as_stored(graph *g, node *view, dimension_split *wanted) {
  for (int i = 0; view && i < MAX_SKIPPED; i++) {
    node *base = array_base(view);
    if (base->type != view->type || (base->kind != NODE_COPY && !computed_by(view, OP_CONVERT)))
      break;
    node *input = base->inputs[0];
    bool is_same = base->kind == NODE_COPY ? terms_equal(base->dims, input->dims, base->rank)
                                           : only_widens(input->type, base->type);
    if (!is_same || array_base(input)->kind == NODE_IOTA ||
        !(input = same_view_of(g, view, input, wanted)))
      break;
    view = input;
  }
  return view;
}

node *array_split(graph *g, node *array, dimension_split split) {
  strided view;
  strided_of(g, array, &view);
  int at = split.dimension;
  for (int d = view.rank++; d > at; d--)
    view.dims[d] = view.dims[d - 1], view.strides[d] = view.strides[d - 1];
  view.dims[at + 1] = term_constant(g, split.inner);
  view.dims[at] = term_constant(g, view.dims[at]->number / split.inner);
  view.strides[at] = term_product(g, view.strides[at], view.dims[at + 1]);
  return strided_finish(g, &view);
}
