/* Forward rules of the singular value decomposition, and of a general matrix's eigenvalues. */
#include "builder/transforms/autodiff/matrices.h"
#include "interp/custom_calls/custom_call.h"

enum { SVD_VALUES = 1, SVD_LEFT, SVD_RIGHT, SVD_RESULTS = 5 };

/* With 0 for 1 / 0. */
static hlo_op *inverse_where(sketch *sk, hlo_op *is_wanted, hlo_op *x) {
  hlo_builder *b = sk->builder;
  return hlo_div(b, converted(sk, is_wanted, x->shape->type),
                 hlo_select(b, is_wanted, x, filled_as(sk, x, 1)));
}

static hlo_op *is_nonzero(sketch *sk, hlo_op *x) {
  return hlo_ne(sk->builder, x, filled_as(sk, x, 0));
}

/* The tangent of the thin vectors U, where A V = U S. `change` is dA V, and `m` is U^H dA V. */
static hlo_op *tangent_of_vectors(sketch *sk, hlo_op *u, hlo_op *values, hlo_op *change, hlo_op *m,
                                  bool takes_phase) {
  hlo_builder *b = sk->builder;
  hlo_op *by_column = along_rows(sk, values, m), *by_row = transposed(sk, by_column);
  hlo_op *gaps = hlo_mul(b, hlo_sub(b, by_column, by_row), hlo_add(b, by_column, by_row));
  hlo_op *scaled = hlo_mul(b, m, by_column),
         *inverses = inverse_where(sk, is_nonzero(sk, values), values);
  hlo_op *turn = hlo_mul(b, hlo_add(b, scaled, adjoint(sk, scaled)),
                         inverse_where(sk, entries_where(sk, m, HLO_NE), gaps));
  if (takes_phase && type_is(m->shape->type, KIND_COMPLEX)) {
    hlo_op *halves = hlo_mul(b, inverses, filled_as(sk, inverses, 0.5));
    turn = hlo_add(b, turn,
                   hlo_mul(b, part_where(sk, hlo_sub(b, m, adjoint(sk, m)), HLO_EQ),
                           along_rows(sk, halves, m)));
  }
  int last = u->shape->rank - 1;
  if (!u->shape->dynamic && u->shape->dims[last] == u->shape->dims[last - 1])
    return product(sk, u, turn);
  hlo_op *outside = hlo_sub(b, change, product(sk, u, m));
  return hlo_add(b, product(sk, u, turn), hlo_mul(b, outside, along_rows(sk, inverses, u)));
}

/* Any basis may complete the thin vectors. This one turns no more than it must. */
static hlo_op *with_full_basis(sketch *sk, hlo_op *full, hlo_op *thin, hlo_op *tangent) {
  if (same_sizes(sk, full, thin)) return tangent;
  hlo_builder *b = sk->builder;
  form whole = form_of(sk, thin), given = form_of(sk, full);
  int last = whole.shape.rank - 1;
  form_set(&whole, last, given.shape.dims[last], given.sizes[last]);
  full = resize_to_form(sk, full, &whole);
  hlo_op *is_thin =
      hlo_lt(b, iota_of_form(sk, &whole, last), hlo_get_dimension_size(b, thin, last));
  hlo_op *rest = hlo_neg(b, product(sk, thin, product(sk, adjoint(sk, tangent), full)));
  return hlo_select(b, is_thin, resize_as(sk, tangent, full), resize_as(sk, rest, full));
}

static void forms_of_results(jvp_site *s, form *forms) {
  for (size_t i = 0; i < s->outputs.values.count; i++)
    forms[i] = form_of(s->sk, s->outputs.values.at[i]);
}

static op_vector thin_decomposition(jvp_site *s, bool has_vectors) {
  form forms[SVD_RESULTS], matrix = form_of(s->sk, s->x[0]);
  forms_of_results(s, forms);
  int last = forms[SVD_VALUES].shape.rank - 1;
  for (int d = 0; d < last; d++)
    form_set(&forms[SVD_VALUES], d, matrix.shape.dims[d], matrix.sizes[d]);
  for (int side = SVD_LEFT; side <= SVD_RIGHT; side++) {
    forms[side] = matrix;
    form_set(&forms[side], last + (side == SVD_LEFT), forms[SVD_VALUES].shape.dims[last],
             forms[SVD_VALUES].sizes[last]);
  }
  if (!has_vectors)
    return lapack_results(s->sk, "gesdd", "{mode = 83 : ui8}", (op_vector){s->x, 1, 1}, forms,
                          SVD_RESULTS);
  op_vector thin = op_vector_new(SVD_RESULTS);
  for (size_t i = 0; i < SVD_RESULTS; i++)
    thin.at[i] = resize_to_form(s->sk, s->outputs.values.at[i], &forms[i]);
  return thin;
}

hlo_op *jvp_svd(jvp_site *s) {
  sketch *sk = s->sk;
  site_result(s);
  bool has_vectors = lapack_option(s->op, "mode") != 'N';
  op_vector thin = thin_decomposition(s, has_vectors), full = s->outputs.values;
  hlo_op *values = thin.at[SVD_VALUES], *u = thin.at[SVD_LEFT],
         *v = adjoint(sk, thin.at[SVD_RIGHT]);
  hlo_op *change = product(sk, s->dx[0], v), *m = product(sk, adjoint(sk, u), change);
  hlo_op **tangents = s->outputs.tangents.at;
  tangents[SVD_VALUES] = converted(sk, diagonal_of(sk, m), values->shape->type);
  if (!has_vectors) return NULL;
  hlo_op *du = tangent_of_vectors(sk, u, values, change, m, true);
  hlo_op *dv = tangent_of_vectors(sk, v, values, product(sk, adjoint(sk, s->dx[0]), u),
                                  adjoint(sk, m), false);
  tangents[SVD_LEFT] = with_full_basis(sk, full.at[SVD_LEFT], u, du);
  tangents[SVD_RIGHT] = adjoint(sk, with_full_basis(sk, adjoint(sk, full.at[SVD_RIGHT]), v, dv));
  return NULL;
}

/* A value with the left and right vectors l and r changes by l^H dA r / l^H r. The results are the
 * values, as two arrays for a real matrix, then those vectors and a status. */
hlo_op *jvp_eigenvalues(jvp_site *s) {
  enum { MOST_RESULTS = 5 };
  sketch *sk = s->sk;
  hlo_builder *b = s->b;
  site_result(s);
  size_t count = s->outputs.values.count, left = count - 3;
  if (is_active(s->equation->outputs.at[left]) || is_active(s->equation->outputs.at[left + 1]))
    refuse_derivative(s->op, " for its eigenvectors");
  form forms[MOST_RESULTS];
  forms_of_results(s, forms);
  forms[left] = forms[left + 1];
  op_vector all = lapack_results(sk, "geev", "{compute_left = 86 : ui8, compute_right = 86 : ui8}",
                                 (op_vector){s->x, 1, 1}, forms, count);
  hlo_op *l = hlo_conj(b, all.at[left]), *r = all.at[left + 1];
  hlo_op *change = product(sk, converted(sk, resize_as(sk, s->dx[0], r), r->shape->type), r);
  uint32_t rows = only_dimension(r->shape->rank - 2);
  hlo_op *dw = hlo_div(b, sum_dimensions(sk, hlo_mul(b, l, change), rows),
                       sum_dimensions(sk, hlo_mul(b, l, r), rows));
  if (left == 1) return dw;
  s->outputs.tangents.at[1] = hlo_imag(b, dw);
  return hlo_real(b, dw);
}
