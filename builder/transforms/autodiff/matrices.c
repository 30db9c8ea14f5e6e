#include "builder/transforms/autodiff/matrices.h"

#include <string.h>

hlo_op *transposed(sketch *sk, hlo_op *a) {
  return move_dimension(sk, a, a->shape->rank - 2, a->shape->rank - 1);
}

hlo_op *adjoint(sketch *sk, hlo_op *a) { return hlo_conj(sk->builder, transposed(sk, a)); }

hlo_op *entries_where(sketch *sk, const hlo_op *a, hlo_direction direction) {
  form sizes = form_of(sk, a);
  hlo_op *rows = iota_of_form(sk, &sizes, sizes.shape.rank - 2);
  return hlo_compare(sk->builder, rows, iota_of_form(sk, &sizes, sizes.shape.rank - 1), direction,
                     0);
}

hlo_op *part_where(sketch *sk, hlo_op *a, hlo_direction direction) {
  return hlo_select(sk->builder, entries_where(sk, a, direction), a, filled_as(sk, a, 0));
}

hlo_op *product(sketch *sk, hlo_op *left, hlo_op *right) {
  int rank = left->shape->rank;
  hlo_op op = op_blank(OP_DOT);
  op.dot.lhs_batch = op.dot.rhs_batch = dimensions_in(first_dimensions(rank - 2));
  op.dot.lhs_contracting = INTS(rank - 1);
  op.dot.rhs_contracting = INTS(rank - 2);
  return builder_add_on(sk->builder, &op, OPS(left, right));
}

hlo_op *solved(sketch *sk, hlo_op *a, hlo_op *b, int flags, hlo_transposition transposition) {
  return assume_sizes(sk,
                      hlo_triangular_solve(sk->builder, a, b, flags & ON_LEFT, flags & LOWER,
                                           flags & UNIT_DIAGONAL, transposition),
                      b);
}

form square_beside(sketch *sk, const hlo_op *x, bool on_left) {
  form square = form_of(sk, x);
  int last = square.shape.rank - 1, shared = last - on_left;
  form_set(&square, last - !on_left, square.shape.dims[shared], square.sizes[shared]);
  return square;
}

hlo_op *diagonal_of(sketch *sk, hlo_op *a) {
  return sum_dimensions(sk, part_where(sk, a, HLO_EQ), only_dimension(a->shape->rank - 2));
}

hlo_op *along_rows(sketch *sk, hlo_op *vector, const hlo_op *matrix) {
  form whole = form_of(sk, matrix);
  int rank = whole.shape.rank;
  return broadcast_to_form(sk, converted(sk, vector, whole.shape.type),
                           dimensions_in(first_dimensions(rank) & ~only_dimension(rank - 2)),
                           &whole);
}

/* With F = L^-1 dA U^-1, dL = L strictly_lower(F) and dU = upper(F) U. */
hlo_op *tangent_of_lu(sketch *sk, hlo_op *l, hlo_op *u, hlo_op *da) {
  hlo_builder *b = sk->builder;
  hlo_op *f = solved(sk, l, da, ON_LEFT | LOWER | UNIT_DIAGONAL, HLO_NO_TRANSPOSE);
  f = solved(sk, u, f, 0, HLO_NO_TRANSPOSE);
  hlo_op *below = part_where(sk, f, HLO_GT);
  hlo_op *dl = hlo_add(b, below, product(sk, part_where(sk, l, HLO_GT), below));
  return hlo_add(b, dl, product(sk, part_where(sk, f, HLO_LE), part_where(sk, u, HLO_LE)));
}

op_vector lapack_results(sketch *sk, const char *routine, const char *config, op_vector operands,
                         const form *results, size_t count) {
  static const char letters[TYPE_COUNT] = {
      [HLO_F32] = 's', [HLO_F64] = 'd', [HLO_C64] = 'c', [HLO_C128] = 'z'};
  const hlo_shape **shapes = NEW_ARRAY(scratch(), const hlo_shape *, count);
  for (size_t i = 0; i < count; i++) shapes[i] = &results[i].shape;
  const char *target =
      arena_printf(scratch(), "lapack_%c%s_ffi", letters[operands.at[0]->shape->type], routine);
  hlo_custom_call_options options = {sizeof options, .config = config,
                                     .config_size = strlen(config)};
  op_vector values =
      leaves_of(sk, hlo_custom_call(sk->builder, target, operands.at, operands.count,
                                    count == 1 ? shapes[0] : shape_tuple(scratch(), shapes, count),
                                    &options));
  for (size_t i = 0; i < count; i++) values.at[i] = resize_to_form(sk, values.at[i], &results[i]);
  return values;
}
