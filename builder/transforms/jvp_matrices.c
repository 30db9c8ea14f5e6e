/* Forward rules of factorizations and solves. Each reads only the triangle that its op reads. */
#include "builder/transforms/derivatives.h"
#include "builder/transforms/indexing.h"
#include "interp/custom_calls/custom_call.h"

static hlo_op *transposed(graph *g, hlo_op *a) {
  return move_dimension(g, a, a->shape->rank - 2, a->shape->rank - 1);
}

static hlo_op *adjoint(graph *g, hlo_op *a) { return hlo_conj(g->builder, transposed(g, a)); }

/* Where each entry's row compares to its column as `direction` says. */
static hlo_op *entries_where(graph *g, const hlo_op *a, hlo_direction direction) {
  form sizes = form_of(g, a);
  hlo_op *rows = iota_of_form(g, &sizes, sizes.shape.rank - 2);
  return hlo_compare(g->builder, rows, iota_of_form(g, &sizes, sizes.shape.rank - 1), direction, 0);
}

static hlo_op *part_where(graph *g, hlo_op *a, hlo_direction direction) {
  return hlo_select(g->builder, entries_where(g, a, direction), a, filled_as(g, a, 0));
}

static hlo_op *lower_with_half_diagonal(graph *g, hlo_op *a) {
  hlo_op *weights =
      hlo_select(g->builder, entries_where(g, a, HLO_EQ), filled_as(g, a, 0.5), filled_as(g, a, 1));
  return hlo_mul(g->builder, part_where(g, a, HLO_GE), weights);
}

/* The Hermitian matrix that one triangle stands for. */
static hlo_op *hermitian_of(graph *g, hlo_op *a, bool lower) {
  hlo_op *half = lower_with_half_diagonal(g, lower ? a : adjoint(g, a));
  return hlo_add(g->builder, half, adjoint(g, half));
}

static hlo_op *product(graph *g, hlo_op *left, hlo_op *right) {
  int rank = left->shape->rank;
  hlo_op op = op_blank(OP_DOT);
  op.dot.lhs_batch = op.dot.rhs_batch = dimensions_in(first_dimensions(rank - 2));
  op.dot.lhs_contracting = INTS(rank - 1);
  op.dot.rhs_contracting = INTS(rank - 2);
  return builder_add_on(g->builder, &op, OPS(left, right));
}

enum { ON_LEFT = 1, LOWER = 2, UNIT_DIAGONAL = 4 };

static hlo_op *solved(graph *g, hlo_op *a, hlo_op *b, int flags, hlo_transposition transposition) {
  return assume_sizes(g,
                      hlo_triangular_solve(g->builder, a, b, flags & ON_LEFT, flags & LOWER,
                                           flags & UNIT_DIAGONAL, transposition),
                      b);
}

/* The operand's tangent at the sizes of a square result, whose two sizes are then known equal. */
static hlo_op *square_tangent(jvp_site *s, hlo_op *result) {
  run_size **sizes = facts_of(s->g, result)->sizes;
  int last = result->shape->rank - 1;
  if (sizes && sizes[last] && sizes[last - 1]) sizes[last] = sizes[last - 1];
  return resize_as(s->g, s->dx[0], result);
}

/* dL = L lower(L^-1 dA L^-H), with the diagonal halved. */
static hlo_op *tangent_of_factor(graph *g, hlo_op *factor, hlo_op *da, bool lower) {
  hlo_op *l = part_where(g, lower ? factor : adjoint(g, factor), HLO_GE);
  hlo_op *inner = solved(g, l, hermitian_of(g, da, lower), LOWER, HLO_ADJOINT);
  inner = solved(g, l, inner, ON_LEFT | LOWER, HLO_NO_TRANSPOSE);
  hlo_op *dl = product(g, l, lower_with_half_diagonal(g, inner));
  return lower ? dl : adjoint(g, dl);
}

hlo_op *jvp_cholesky(jvp_site *s) {
  hlo_op *factor = site_result(s);
  return tangent_of_factor(s->g, factor, square_tangent(s, factor), s->op->triangular.lower);
}

/* LAPACK leaves the other triangle as it was. */
hlo_op *jvp_potrf(jvp_site *s) {
  bool lower = lapack_option(s->op, "uplo") == 'L';
  hlo_op *factor = site_result(s), *da = square_tangent(s, factor);
  return hlo_add(s->b, tangent_of_factor(s->g, factor, da, lower),
                 part_where(s->g, da, lower ? HLO_LT : HLO_GT));
}

/* The form of a square matrix that multiplies x from one side. */
static form square_beside(graph *g, const hlo_op *x, bool on_left) {
  form square = form_of(g, x);
  int last = square.shape.rank - 1, shared = last - on_left;
  form_set(&square, last - !on_left, square.shape.dims[shared], square.sizes[shared]);
  return square;
}

hlo_op *jvp_triangular_solve(jvp_site *s) {
  graph *g = s->g;
  hlo_op *x = site_result(s), *change = s->dx[1] ? resize_as(g, s->dx[1], x) : NULL;
  bool on_left = s->op->triangular.left_side, unit = s->op->triangular.unit_diagonal;
  form square = square_beside(g, x, on_left);
  if (s->dx[0]) {
    hlo_direction read =
        s->op->triangular.lower ? (unit ? HLO_GT : HLO_GE) : (unit ? HLO_LT : HLO_LE);
    hlo_op *da = part_where(g, resize_to_form(g, s->dx[0], &square), read);
    if (s->op->triangular.transpose == TRANSPOSE_PLAIN) da = transposed(g, da);
    if (s->op->triangular.transpose == TRANSPOSE_ADJOINT) da = adjoint(g, da);
    change =
        tangent_sum(s->b, change, hlo_neg(s->b, on_left ? product(g, da, x) : product(g, x, da)));
  }
  return site_op_on(s, OPS(resize_to_form(g, s->x[0], &square), change));
}

/* The rows that LAPACK's pivots, which are swaps counted from 1, bring to each place. */
static hlo_op *row_order(graph *outer, hlo_op *pivots, const form *matrix) {
  form sizes = {.shape = shape_scalar(HLO_S32)};
  int last = pivots->shape->rank - 1;
  for (int d = 0; d <= last; d++) form_append(&sizes, matrix, d);
  op_vector state = {0}, in;
  APPEND(state, s32_constant(outer->builder, 0));
  APPEND(state, iota_of_form(outer, &sizes, last));
  APPEND(state, hlo_sub(outer->builder, pivots, s32_constant(outer->builder, 1)));

  graph *g = graph_open(outer->builder, "more_pivots", state, &in);
  const hlo_computation *condition = hlo_build_computation(
      g->builder, hlo_lt(g->builder, in.at[0], hlo_get_dimension_size(g->builder, in.at[2], last)));

  g = graph_open(outer->builder, "swap_rows", state, &in);
  hlo_builder *b = g->builder;
  sizes = form_of(g, in.at[1]);
  hlo_op *places = iota_of_form(g, &sizes, last);
  hlo_op *here = broadcast_to_form(g, in.at[0], (int_list){0}, &sizes);
  hlo_op *there = take_along(g, in.at[2], here, last);
  hlo_op *swapped = hlo_select(b, hlo_eq(b, places, here), there,
                               hlo_select(b, hlo_eq(b, places, there), here, places));
  in.at[1] = take_along(g, in.at[1], swapped, last);
  in.at[0] = hlo_add(b, in.at[0], s32_constant(g->builder, 1));
  return flat_while(outer, condition, graph_close(g, in), state).at[1];
}

/* With F = L^-1 P dA U^-1, dL = L strictly_lower(F) and dU = upper(F) U. Where A is not square, L
 * and U are made so with parts of the identity. */
hlo_op *jvp_getrf(jvp_site *s) {
  graph *g = s->g;
  hlo_builder *b = s->b;
  hlo_op *lu = site_result(s);
  form whole = form_of(g, lu), left = square_beside(g, lu, true),
       right = square_beside(g, lu, false);
  int last = whole.shape.rank - 1;
  hlo_op *l = resize_to_form(g, lu, &left), *u = resize_to_form(g, lu, &right);
  hlo_op *is_added_row =
      hlo_ge(b, iota_of_form(g, &right, last - 1), form_size(g, &whole, last - 1));
  u = hlo_select(b, hlo_and(b, is_added_row, entries_where(g, u, HLO_EQ)), filled_as(g, u, 1), u);

  hlo_op *rows = broadcast_to_form(g, row_order(g, s->outputs.values.at[1], &whole),
                                   dimensions_in(first_dimensions(last)), &whole);
  hlo_op *f = take_along(g, resize_as(g, s->dx[0], lu), rows, last - 1);
  f = solved(g, l, f, ON_LEFT | LOWER | UNIT_DIAGONAL, HLO_NO_TRANSPOSE);
  f = solved(g, u, f, 0, HLO_NO_TRANSPOSE);
  hlo_op *below = part_where(g, f, HLO_GT);
  hlo_op *dl = hlo_add(b, below, product(g, part_where(g, l, HLO_GT), below));
  return hlo_add(b, dl, product(g, part_where(g, f, HLO_LE), part_where(g, u, HLO_LE)));
}

/* With M = V^H dA V, the values change by M's diagonal, and the vectors by V (M / gaps). */
hlo_op *jvp_eigh(jvp_site *s) {
  graph *g = s->g;
  hlo_builder *b = s->b;
  hlo_op *v = site_result(s), *w = s->outputs.values.at[1];
  if (lapack_option(s->op, "mode") != 'V') refuse_derivative(s->op, " unless it finds the vectors");
  hlo_op *da = hermitian_of(g, square_tangent(s, v), lapack_option(s->op, "uplo") == 'L');
  hlo_op *m = product(g, adjoint(g, v), product(g, da, v));
  form square = form_of(g, v);
  int last = square.shape.rank - 1;
  s->outputs.tangents.at[1] = converted(
      g, sum_dimensions(g, part_where(g, m, HLO_EQ), only_dimension(last)), w->shape->type);

  hlo_op *by_row = broadcast_to_form(g, converted(g, w, v->shape->type),
                                     dimensions_in(first_dimensions(last)), &square);
  hlo_op *gaps = hlo_select(b, entries_where(g, v, HLO_EQ), filled_as(g, v, 1),
                            hlo_sub(b, transposed(g, by_row), by_row));
  return product(g, v, hlo_div(b, part_where(g, m, HLO_NE), gaps));
}
