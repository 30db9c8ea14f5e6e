/* Forward rules of QR, which comes as two ops. The first packs R with reflectors I - t y y^H, and
 * the second multiplies those out to Q. */
#include "builder/transforms/autodiff/matrices.h"
#include "builder/transforms/autodiff/patterns.h"
#include "builder/transforms/flat/indexing.h"

static hlo_op *identity_like(sketch *sk, const hlo_op *a) {
  return converted(sk, entries_where(sk, a, HLO_EQ), a->shape->type);
}

/* As many of a's first columns as there are scales. */
static hlo_op *first_columns(sketch *sk, hlo_op *a, const hlo_op *scales) {
  form count = form_of(sk, scales);
  int last = count.shape.rank - 1;
  return resize_along(sk, a, last + 1, count.shape.dims[last], count.sizes[last]);
}

static hlo_op *top_square(sketch *sk, hlo_op *a) {
  form square = square_beside(sk, a, false);
  return resize_to_form(sk, a, &square);
}

static hlo_op *reflectors_in(sketch *sk, hlo_op *packed, const hlo_op *scales) {
  hlo_op *columns = first_columns(sk, packed, scales);
  return hlo_add(sk->builder, part_where(sk, columns, HLO_GT), identity_like(sk, columns));
}

typedef struct qr_tangents {
  hlo_op *q, *dq, *dr; /* Of the thin factors. */
} qr_tangents;

/* With X = dA R^-1 and C = Q^H X, Q turns by the skew matrix W that has C's lower triangle. */
static qr_tangents tangents_of_factors(sketch *sk, const equation *factorization,
                                       op_vector outputs) {
  hlo_builder *b = sk->builder;
  hlo_op *packed = outputs.at[0], *scales = outputs.at[outputs.count - 1];
  hlo_op *da = resize_as(sk, factorization->inputs.at[0]->tangent, packed);
  int last = packed->shape->rank - 1;
  if (op_target(factorization->op) == TARGET_GEQP3) {
    form whole = form_of(sk, packed);
    hlo_op *order = broadcast_to_form(
        sk, hlo_sub(b, outputs.at[1], s32_constant(b, 1)),
        dimensions_in(first_dimensions(last + 1) & ~only_dimension(last - 1)), &whole);
    da = take_along(sk, da, order, last);
  }
  hlo_op *operands[] = {first_columns(sk, packed, scales), scales};
  form thin = form_of(sk, operands[0]);
  hlo_op *q = lapack_results(sk, type_is(thin.shape.type, KIND_COMPLEX) ? "ungqr" : "orgqr", "{}",
                             (op_vector){operands, 2, 2}, &thin, 1)
                  .at[0];
  hlo_op *r = part_where(
      sk, resize_along(sk, packed, last - 1, thin.shape.dims[last], thin.sizes[last]), HLO_LE);
  hlo_op *x =
      solved(sk, top_square(sk, operands[0]), first_columns(sk, da, scales), 0, HLO_NO_TRANSPOSE);
  hlo_op *c = product(sk, adjoint(sk, q), x);
  hlo_op *lower = hlo_add(b, part_where(sk, c, HLO_GT),
                          hlo_mul(b, part_where(sk, c, HLO_EQ), filled_as(sk, c, 0.5)));
  hlo_op *w = hlo_sub(b, lower, adjoint(sk, lower));
  return (qr_tangents){q, hlo_add(b, x, product(sk, q, hlo_sub(b, w, c))),
                       hlo_sub(b, product(sk, adjoint(sk, q), da), product(sk, w, r))};
}

/* I - Q = Y U is an LU factorization, in which U has the scales on its diagonal. */
hlo_op *jvp_qr(jvp_site *s) {
  sketch *sk = s->sk;
  hlo_builder *b = s->b;
  hlo_op *packed = site_result(s);
  size_t last = s->outputs.values.count - 1;
  qr_tangents t = tangents_of_factors(sk, s->equation, s->outputs.values);
  hlo_op *y = reflectors_in(sk, packed, s->outputs.values.at[last]), *top = top_square(sk, y);
  hlo_op *u = solved(sk, top, top_square(sk, hlo_sub(b, identity_like(sk, t.q), t.q)),
                     ON_LEFT | LOWER | UNIT_DIAGONAL, HLO_NO_TRANSPOSE);
  hlo_op *scales = along_rows(sk, s->outputs.values.at[last], u);
  scales = hlo_select(b, hlo_eq(b, scales, filled_as(sk, u, 0)), filled_as(sk, u, 1), scales);
  u = hlo_select(b, entries_where(sk, u, HLO_EQ), scales, part_where(sk, u, HLO_LT));

  /* Below its top square, Y is just that part of -Q times U^-1. */
  hlo_op *change = hlo_neg(b, t.dq), *dtop = tangent_of_lu(sk, top, u, top_square(sk, change));
  hlo_op *dy = solved(sk, u, hlo_sub(b, change, product(sk, y, part_where(sk, dtop, HLO_LE))), 0,
                      HLO_NO_TRANSPOSE);
  s->outputs.tangents.at[last] = diagonal_of(sk, dtop);
  return hlo_select(b, entries_where(sk, packed, HLO_GT), resize_as(sk, dy, packed),
                    resize_as(sk, t.dr, packed));
}

/* Q = I - Y T Y^H, where T^-1 is the scales' inverse plus the strict upper part of Y^H Y. */
static const hlo_computation *expand_householder_product(jvp_site *s) {
  op_vector in;
  sketch *sk = sketch_with_parameters(s->b, "householder_product", s->equation->inputs, &in);
  hlo_builder *b = sk->builder;
  hlo_op *y = reflectors_in(sk, in.at[0], in.at[1]), *identity = identity_like(sk, in.at[0]);
  hlo_op *overlaps = part_where(sk, product(sk, adjoint(sk, y), y), HLO_LT);
  hlo_op *y_t = solved(sk, hlo_mul(b, overlaps, along_rows(sk, in.at[1], overlaps)),
                       hlo_mul(b, y, along_rows(sk, in.at[1], y)), UNIT_DIAGONAL, HLO_NO_TRANSPOSE);
  form whole = form_of(sk, identity);
  int last = whole.shape.rank - 1;
  hlo_op *first_rows = resize_along(sk, y, last - 1, whole.shape.dims[last], whole.sizes[last]);
  return hlo_build_computation(b, hlo_sub(b, identity, product(sk, y_t, adjoint(sk, first_rows))));
}

/* The equation that gives what v is, but for its sizes. */
static const equation *origin_of(const jvp_site *s, const variable *v) {
  enum { MOST_STEPS = 32 };
  const equation *e = definition_of(s->mode.survey, v);
  for (int step = 0; e && step < MOST_STEPS; step++) {
    const hlo_op *op = e->op;
    bool resizes = op->opcode == OP_SET_DIMENSION_SIZE || op->opcode == OP_COPY ||
                   op->opcode == OP_SLICE || op->opcode == OP_PAD;
    for (int d = 0; resizes && d < op->shape->rank; d++) {
      if (op->opcode == OP_SLICE) resizes = !op->slice.at[d].start && op->slice.at[d].stride == 1;
      if (op->opcode == OP_PAD) resizes = !op->padding.at[d].low && !op->padding.at[d].interior;
    }
    if (!resizes) break;
    e = definition_of(s->mode.survey, e->inputs.at[0]);
  }
  return e;
}

/* A reflector whose scale is 0, as in the QR of a triangular matrix, has no tangent that could turn
 * Q. So where the reflectors come straight from a factorization, Q's tangent does too. */
hlo_op *jvp_householder_product(jvp_site *s) {
  sketch *sk = s->sk;
  hlo_op *general = differentiate_instead(s, expand_householder_product(s));
  s->outputs.values.count = 0;
  hlo_op *q = site_result(s);
  const equation *source = origin_of(s, s->equation->inputs.at[0]);
  if (!source || source != definition_of(s->mode.survey, s->equation->inputs.at[1]) ||
      jvp_rule_of(source->op) != jvp_qr || !source->inputs.at[0]->tangent)
    return general;
  hlo_op *thin = tangents_of_factors(sk, source, values_of(source->outputs)).dq;
  if (same_sizes(sk, thin, q)) return thin;
  form whole = form_of(sk, q);
  int last = whole.shape.rank - 1;
  hlo_op *is_thin =
      hlo_lt(s->b, iota_of_form(sk, &whole, last), hlo_get_dimension_size(s->b, s->x[1], last - 1));
  return hlo_select(s->b, is_thin, resize_as(sk, thin, q), resize_as(sk, general, q));
}
