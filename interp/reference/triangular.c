/* Cholesky factors and triangular solves, in double precision. */
#include "interp/reference/scalar_math.h"
#include "interp/reference/static_ops.h"

/* One matrix of a batch of f64 or c128, perhaps seen transposed. */
typedef struct matrix {
  hlo_literal *array;
  int64_t start, row_stride, column_stride;
} matrix;

static bool is_complex(matrix m) { return m.array->shape.type == HLO_C128; }

static matrix matrix_in(hlo_literal *array, int64_t batch, bool transposed) {
  const int64_t *dims = array->shape.dims + array->shape.rank - 2;
  return (matrix){array, batch * dims[0] * dims[1], transposed ? 1 : dims[1],
                  transposed ? dims[1] : 1};
}

static double complex entry(matrix m, int64_t row, int64_t column) {
  int64_t offset = m.start + row * m.row_stride + column * m.column_stride;
  return is_complex(m) ? ((const double complex *)m.array->data)[offset]
                       : ((const double *)m.array->data)[offset];
}

static void set_entry(matrix m, int64_t row, int64_t column, double complex value) {
  literal_set(m.array, m.start + row * m.row_stride + column * m.column_stride,
              (scalar){.c = value});
}

static hlo_literal *widened(run_context *run, hlo_literal *array) {
  return array_converted(run, array, type_is(array->shape.type, KIND_COMPLEX) ? HLO_C128 : HLO_F64);
}

/* Factors the lower triangle of `a` into `l`. Returns whether `a` is positive definite. */
static bool factor(run_context *run, matrix a, matrix l, int64_t size) {
  for (int64_t i = 0; i < size; i++) {
    for (int64_t j = 0; j <= i; j++) {
      run_spend(run, j + 1);
      double complex rest = entry(a, i, j);
      for (int64_t k = 0; k < j; k++) rest -= complex_product(entry(l, i, k), conj(entry(l, j, k)));
      if (i == j && !(creal(rest) > 0)) return false;
      set_entry(l, i, j, i == j ? sqrt(creal(rest)) : rest / creal(entry(l, j, j)));
    }
  }
  return true;
}

hlo_literal *static_cholesky(const static_op *task) {
  hlo_literal *a = widened(task->run, task->operands[0]), *result = literal_zeros(&a->shape);
  int rank = a->shape.rank;
  int64_t size = a->shape.dims[rank - 1];
  bool upper = !task->op->triangular.lower;
  for (int64_t batch = 0, batches = size_between(&a->shape, 0, rank - 2); batch < batches;
       batch++) {
    matrix l = matrix_in(result, batch, upper);
    if (factor(task->run, matrix_in(a, batch, upper), l, size)) continue;
    for (int64_t i = 0; i < size; i++)
      for (int64_t j = 0; j < size; j++) set_entry(l, i, j, complex_from(NAN, NAN));
  }
  return array_converted(task->run, result, task->shape->type);
}

typedef struct triangle {
  matrix entries;
  int64_t size;
  bool lower, conjugated, unit_diagonal;
} triangle;

static double complex coefficient(const triangle *a, int64_t row, int64_t column) {
  double complex value = entry(a->entries, row, column);
  return a->conjugated ? conj(value) : value;
}

/* Solves a x = b by substitution, for one column of each. */
static void substitute(run_context *run, const triangle *a, matrix b, matrix x, int64_t column) {
  for (int64_t turn = 0; turn < a->size; turn++) {
    run_spend(run, turn + 1);
    int64_t row = a->lower ? turn : a->size - 1 - turn, first_known = a->lower ? 0 : row + 1;
    double complex rest = entry(b, row, column);
    for (int64_t k = first_known; k < first_known + turn; k++)
      rest -= complex_product(coefficient(a, row, k), entry(x, k, column));
    if (!a->unit_diagonal) {
      double complex pivot = coefficient(a, row, row);
      rest = is_complex(x) ? rest / pivot : creal(rest) / creal(pivot);
    }
    set_entry(x, row, column, rest);
  }
}

/* x a = b is solved as its transpose. */
hlo_literal *static_triangular_solve(const static_op *task) {
  const hlo_op *op = task->op;
  hlo_literal *a = widened(task->run, task->operands[0]),
              *b = widened(task->run, task->operands[1]);
  hlo_literal *x = literal_new(&b->shape);
  int rank = b->shape.rank;
  bool right_side = !op->triangular.left_side;
  bool transposed = (op->triangular.transpose != TRANSPOSE_NONE) != right_side;
  triangle system = {.size = a->shape.dims[rank - 1],
                     .lower = op->triangular.lower != transposed,
                     .conjugated = op->triangular.transpose == TRANSPOSE_ADJOINT,
                     .unit_diagonal = op->triangular.unit_diagonal};
  for (int64_t batch = 0, batches = size_between(&b->shape, 0, rank - 2); batch < batches;
       batch++) {
    system.entries = matrix_in(a, batch, transposed);
    for (int64_t column = 0; column < b->shape.dims[rank - 1 - right_side]; column++)
      substitute(task->run, &system, matrix_in(b, batch, right_side),
                 matrix_in(x, batch, right_side), column);
  }
  return array_converted(task->run, x, task->shape->type);
}
