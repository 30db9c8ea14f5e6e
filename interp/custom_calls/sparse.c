/* JAX's product of a matrix in compressed rows and a dense matrix or vector. */
#include "interp/custom_calls/builtins.h"
#include "interp/reference/arrays.h"

#include <inttypes.h>

enum { VALUES, STARTS, COLUMNS, DENSE, OPERAND_COUNT };

/* sums += factor * row. Sums are held in the widest type of their kind. */
#define ADD_ROW(Element, member)                                                                   \
  for (int64_t j = 0; j < count; j++) sums[j].member += factor.member * ((const Element *)row)[j]

static void add_row(hlo_type type, scalar *sums, scalar factor, const void *row, int64_t count) {
  switch (type) {
  case HLO_S32: ADD_ROW(uint32_t, u); break;
  case HLO_S64: ADD_ROW(uint64_t, u); break;
  case HLO_F32: ADD_ROW(float, f); break;
  case HLO_F64: ADD_ROW(double, f); break;
  case HLO_C64: ADD_ROW(float _Complex, c); break;
  default: ADD_ROW(double _Complex, c);
  }
}

static bool is_index_vector(const hlo_shape *shape) {
  return shape->rank == 1 && type_is(shape->type, KINDS_INTEGER);
}

static void check(const hlo_op *op) {
  const char *expected = "vectors of values, of where each row starts and of columns, and a dense "
                         "vector or matrix like its result";
  builtin_require(op, op->operand_count == OPERAND_COUNT, expected);
  const hlo_shape *values = operand_shape(op, VALUES), *starts = operand_shape(op, STARTS);
  hlo_shape product = *operand_shape(op, DENSE);
  builtin_require(op,
                  values->rank == 1 && values->type == product.type && is_index_vector(starts) &&
                      is_index_vector(operand_shape(op, COLUMNS)) &&
                      (product.rank == 1 || product.rank == 2),
                  expected);
  product.dims[0] = starts->dims[0] - 1;
  builtin_require(op, shape_compatible(&product, op->shape), expected);
  builtin_require(
      op,
      int_list_find(INTS(HLO_S32, HLO_S64, HLO_F32, HLO_F64, HLO_C64, HLO_C128), product.type) >= 0,
      "s32, s64, f32, f64, c64 or c128");
}

static int64_t index_below(const hlo_op *op, const char *what, int64_t index, int64_t limit) {
  if (index < 0 || index >= limit)
    fail_at(op, HLO_RUN_FAILED, "%s %" PRId64 " does not lie in 0..%" PRId64, what, index,
            limit - 1);
  return index;
}

static hlo_literal *multiply(run_context *run, const hlo_op *op, hlo_literal *const *operands) {
  const hlo_literal *dense = operands[DENSE];
  hlo_shape shape = dense->shape;
  shape.dims[0] = greater(operands[STARTS]->shape.dims[0] - 1, 0);
  int64_t width = size_between(&shape, 1, shape.rank);
  int64_t stored = lesser(operands[VALUES]->shape.dims[0], operands[COLUMNS]->shape.dims[0]);
  hlo_literal *result = literal_new(&shape);
  scalar *sums = NEW_ARRAY(scratch(), scalar, (size_t)width);
  for (int64_t row = 0; row < shape.dims[0]; row++) {
    int64_t end = index_below(op, "a row's end", index_at(operands[STARTS], row + 1), stored + 1);
    int64_t at = index_below(op, "a row's start", index_at(operands[STARTS], row), end + 1);
    for (; at < end; at++) {
      run_spend(run, 1 + width);
      int64_t column =
          index_below(op, "the column", index_at(operands[COLUMNS], at), dense->shape.dims[0]);
      add_row(shape.type, sums, literal_get(operands[VALUES], at),
              element_address(dense, column * width), width);
    }
    for (int64_t j = 0; j < width; j++) {
      literal_set(result, row * width + j, sums[j]);
      sums[j].c = 0;
    }
  }
  return result;
}

const builtin_target csr_product_target = {check, multiply};
