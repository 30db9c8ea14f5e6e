/* Forward rules of factorizations and solves. Each reads only the triangle that its op reads. */
#include "builder/transforms/autodiff/matrices.h"
#include "builder/transforms/flat/indexing.h"
#include "interp/custom_calls/custom_call.h"

static hlo_op *lower_with_half_diagonal(sketch *sk, hlo_op *a) {
  hlo_op *weights = hlo_select(sk->builder, entries_where(sk, a, HLO_EQ), filled_as(sk, a, 0.5),
                               filled_as(sk, a, 1));
  return hlo_mul(sk->builder, part_where(sk, a, HLO_GE), weights);
}

/* The Hermitian matrix that one triangle stands for. */
static hlo_op *hermitian_of(sketch *sk, hlo_op *a, bool lower) {
  hlo_op *half = lower_with_half_diagonal(sk, lower ? a : adjoint(sk, a));
  return hlo_add(sk->builder, half, adjoint(sk, half));
}

/* The operand's tangent at the sizes of a square result, whose two sizes are then known equal. */
static hlo_op *square_tangent(jvp_site *s, hlo_op *result) {
  run_size **sizes = notes_of(s->sk, result)->sizes;
  int last = result->shape->rank - 1;
  if (sizes && sizes[last] && sizes[last - 1]) sizes[last] = sizes[last - 1];
  return resize_as(s->sk, s->dx[0], result);
}

/* dL = L lower(L^-1 dA L^-H), with the diagonal halved. */
static hlo_op *tangent_of_factor(sketch *sk, hlo_op *factor, hlo_op *da, bool lower) {
  hlo_op *l = part_where(sk, lower ? factor : adjoint(sk, factor), HLO_GE);
  hlo_op *inner = solved(sk, l, hermitian_of(sk, da, lower), LOWER, HLO_ADJOINT);
  inner = solved(sk, l, inner, ON_LEFT | LOWER, HLO_NO_TRANSPOSE);
  hlo_op *dl = product(sk, l, lower_with_half_diagonal(sk, inner));
  return lower ? dl : adjoint(sk, dl);
}

hlo_op *jvp_cholesky(jvp_site *s) {
  hlo_op *factor = site_result(s);
  return tangent_of_factor(s->sk, factor, square_tangent(s, factor), s->op->triangular.lower);
}

/* LAPACK leaves the other triangle as it was. */
hlo_op *jvp_potrf(jvp_site *s) {
  bool lower = lapack_option(s->op, "uplo") == 'L';
  hlo_op *factor = site_result(s), *da = square_tangent(s, factor);
  return hlo_add(s->b, tangent_of_factor(s->sk, factor, da, lower),
                 part_where(s->sk, da, lower ? HLO_LT : HLO_GT));
}

hlo_op *jvp_triangular_solve(jvp_site *s) {
  sketch *sk = s->sk;
  hlo_op *x = site_result(s), *change = s->dx[1] ? resize_as(sk, s->dx[1], x) : NULL;
  bool on_left = s->op->triangular.left_side, unit = s->op->triangular.unit_diagonal;
  form square = square_beside(sk, x, on_left);
  if (s->dx[0]) {
    hlo_direction read =
        s->op->triangular.lower ? (unit ? HLO_GT : HLO_GE) : (unit ? HLO_LT : HLO_LE);
    hlo_op *da = part_where(sk, resize_to_form(sk, s->dx[0], &square), read);
    if (s->op->triangular.transpose == TRANSPOSE_PLAIN) da = transposed(sk, da);
    if (s->op->triangular.transpose == TRANSPOSE_ADJOINT) da = adjoint(sk, da);
    change =
        tangent_sum(s->b, change, hlo_neg(s->b, on_left ? product(sk, da, x) : product(sk, x, da)));
  }
  return site_op_on(s, OPS(resize_to_form(sk, s->x[0], &square), change));
}

/* The rows that LAPACK's pivots, which are swaps counted from 1, bring to each place. */
static hlo_op *row_order(sketch *outer, hlo_op *pivots, const form *matrix) {
  form sizes = {.shape = shape_scalar(HLO_S32)};
  int last = pivots->shape->rank - 1;
  for (int d = 0; d <= last; d++) form_append(&sizes, matrix, d);
  op_vector state = {0}, in;
  APPEND(state, s32_constant(outer->builder, 0));
  APPEND(state, iota_of_form(outer, &sizes, last));
  APPEND(state, hlo_sub(outer->builder, pivots, s32_constant(outer->builder, 1)));

  sketch *sk = sketch_open(outer->builder, "more_pivots", state, &in);
  const hlo_computation *condition = hlo_build_computation(
      sk->builder,
      hlo_lt(sk->builder, in.at[0], hlo_get_dimension_size(sk->builder, in.at[2], last)));

  sk = sketch_open(outer->builder, "swap_rows", state, &in);
  hlo_builder *b = sk->builder;
  sizes = form_of(sk, in.at[1]);
  hlo_op *places = iota_of_form(sk, &sizes, last);
  hlo_op *here = broadcast_to_form(sk, in.at[0], (int_list){0}, &sizes);
  hlo_op *there = take_along(sk, in.at[2], here, last);
  hlo_op *swapped = hlo_select(b, hlo_eq(b, places, here), there,
                               hlo_select(b, hlo_eq(b, places, there), here, places));
  in.at[1] = take_along(sk, in.at[1], swapped, last);
  in.at[0] = hlo_add(b, in.at[0], s32_constant(sk->builder, 1));
  return flat_while(outer, condition, sketch_close(sk, in), state).at[1];
}

/* Where A is not square, L and U are made so with parts of the identity. */
hlo_op *jvp_getrf(jvp_site *s) {
  sketch *sk = s->sk;
  hlo_builder *b = s->b;
  hlo_op *lu = site_result(s);
  form whole = form_of(sk, lu), left = square_beside(sk, lu, true),
       right = square_beside(sk, lu, false);
  int last = whole.shape.rank - 1;
  hlo_op *l = resize_to_form(sk, lu, &left), *u = resize_to_form(sk, lu, &right);
  hlo_op *is_added_row =
      hlo_ge(b, iota_of_form(sk, &right, last - 1), form_size(sk, &whole, last - 1));
  u = hlo_select(b, hlo_and(b, is_added_row, entries_where(sk, u, HLO_EQ)), filled_as(sk, u, 1), u);

  hlo_op *rows = broadcast_to_form(sk, row_order(sk, s->outputs.values.at[1], &whole),
                                   dimensions_in(first_dimensions(last)), &whole);
  hlo_op *f = take_along(sk, resize_as(sk, s->dx[0], lu), rows, last - 1);
  return tangent_of_lu(sk, l, u, f);
}

/* With M = V^H dA V, the values change by M's diagonal, and the vectors by V (M / gaps). */
hlo_op *jvp_eigh(jvp_site *s) {
  sketch *sk = s->sk;
  hlo_builder *b = s->b;
  hlo_op *v = site_result(s), *w = s->outputs.values.at[1];
  bool is_xlas = op_target(s->op) == TARGET_EIGH;
  if (!is_xlas && lapack_option(s->op, "mode") != 'V')
    refuse_derivative(s->op, " unless it finds the vectors");
  bool lower = is_xlas ? *s->op->custom.config.at == '1' : lapack_option(s->op, "uplo") == 'L';
  hlo_op *da = hermitian_of(sk, square_tangent(s, v), lower);
  hlo_op *m = product(sk, adjoint(sk, v), product(sk, da, v));
  form square = form_of(sk, v);
  int last = square.shape.rank - 1;
  s->outputs.tangents.at[1] = converted(sk, diagonal_of(sk, m), w->shape->type);

  hlo_op *by_row = broadcast_to_form(sk, converted(sk, w, v->shape->type),
                                     dimensions_in(first_dimensions(last)), &square);
  hlo_op *gaps = hlo_select(b, entries_where(sk, v, HLO_EQ), filled_as(sk, v, 1),
                            hlo_sub(b, transposed(sk, by_row), by_row));
  return product(sk, v, hlo_div(b, part_where(sk, m, HLO_NE), gaps));
}
