/* What the rules of factorizations are written with. A matrix is an array's last two dimensions. */
#ifndef BUILDER_TRANSFORMS_AUTODIFF_MATRICES_H
#define BUILDER_TRANSFORMS_AUTODIFF_MATRICES_H

#include "builder/transforms/autodiff/derivatives.h"

hlo_op *transposed(sketch *sk, hlo_op *a);
hlo_op *adjoint(sketch *sk, hlo_op *a);
hlo_op *product(sketch *sk, hlo_op *left, hlo_op *right);

/* Where each entry's row compares to its column as `direction` says; and a with 0 elsewhere. */
hlo_op *entries_where(sketch *sk, const hlo_op *a, hlo_direction direction);
hlo_op *part_where(sketch *sk, hlo_op *a, hlo_direction direction);

/* An element for each column. */
hlo_op *diagonal_of(sketch *sk, hlo_op *a);

/* A matrix like this one, each row of which is the vector. */
hlo_op *along_rows(sketch *sk, hlo_op *vector, const hlo_op *matrix);

/* The form of a square matrix that multiplies x from one side. */
form square_beside(sketch *sk, const hlo_op *x, bool on_left);

enum { ON_LEFT = 1, LOWER = 2, UNIT_DIAGONAL = 4 };
hlo_op *solved(sketch *sk, hlo_op *a, hlo_op *b, int flags, hlo_transposition transposition);

/* The tangents of A's factors, packed as LAPACK packs those. `l` and `u` are square. */
hlo_op *tangent_of_lu(sketch *sk, hlo_op *l, hlo_op *u, hlo_op *da);

/* Calls the LAPACK routine of that name for the first operand's type. Its results have these forms.
 */
op_vector lapack_results(sketch *sk, const char *routine, const char *config, op_vector operands,
                         const form *results, size_t count);

#endif
