/* JAX's solver for tridiagonal systems that may be singular, as those of inverse iteration are. It
 * eliminates with scaled partial pivoting, and enlarges a pivot that would overflow the solution.
 */
#include "interp/custom_calls/builtins.h"
#include "interp/reference/arrays.h"

#include <complex.h>
#include <math.h>

enum { LOWER, MIDDLE, UPPER, RIGHT_SIDES, OPERAND_COUNT };

/* A row of the system, from its first column that is not yet eliminated. */
typedef struct equation {
  double complex terms[3], *sides;
} equation;

static double complex number_at(const hlo_literal *array, int64_t offset) {
  scalar value = literal_get(array, offset);
  return type_is(array->shape.type, KIND_COMPLEX) ? value.c : value.f;
}

static double leading_share(const equation *row) {
  double leading = cabs(row->terms[0]);
  return leading == 0 ? 0 : leading / (leading + cabs(row->terms[1]) + cabs(row->terms[2]));
}

/* Leaves the better pivot in `top`, and takes its column out of `next`. */
static void eliminate(equation *top, equation *next, int64_t width) {
  if (leading_share(next) > leading_share(top)) {
    equation better = *next;
    *next = *top;
    *top = better;
  }
  double complex factor = next->terms[0] == 0 ? 0 : next->terms[0] / top->terms[0];
  for (int i = 0; i < 3; i++)
    next->terms[i] = i < 2 ? next->terms[i + 1] - factor * top->terms[i + 1] : 0;
  for (int64_t j = 0; factor != 0 && j < width; j++) next->sides[j] -= factor * top->sides[j];
}

/* `least` is the type's least normal number, whose reciprocal no quotient may pass. */
static void divide_safely(equation *row, int64_t width, double step, double least) {
  double complex pivot = row->terms[0];
  double largest = 0;
  for (int64_t j = 0; j < width; j++) largest = fmax(largest, cabs(row->sides[j]));
  step = copysign(fmax(step, least), creal(pivot));
  while (cabs(pivot) < 1 && (pivot == 0 || largest * least > cabs(pivot))) {
    pivot += step;
    step *= 2;
  }
  for (int64_t j = 0; j < width; j++) row->sides[j] /= pivot;
}

static void solve_system(equation *rows, int64_t count, int64_t width, const type_info *type) {
  double largest = 0;
  for (int64_t k = 0; k < count; k++) {
    if (k + 1 < count) eliminate(&rows[k], &rows[k + 1], width);
    for (int i = 0; i < 3; i++) largest = fmax(largest, cabs(rows[k].terms[i]));
  }
  for (int64_t k = count; k-- > 0;) {
    for (int i = 1; i < 3 && k + i < count; i++)
      for (int64_t j = 0; j < width; j++)
        rows[k].sides[j] -= rows[k].terms[i] * rows[k + i].sides[j];
    divide_safely(&rows[k], width, ldexp(largest, -type->mantissa_bits), ldexp(1, 1 - type->bias));
  }
}

/* The lower diagonal starts with an unused element, and the upper one ends with one. */
static equation read_equation(hlo_literal *const *in, int64_t first, int64_t k, int64_t count) {
  equation row = {0};
  int terms = 0;
  if (k > 0) row.terms[terms++] = number_at(in[LOWER], first + k);
  row.terms[terms++] = number_at(in[MIDDLE], first + k);
  if (k + 1 < count) row.terms[terms] = number_at(in[UPPER], first + k);
  return row;
}

static void check(const hlo_op *op) {
  hlo_shape diagonal = *op->shape;
  bool fits = op->operand_count == OPERAND_COUNT && type_is(diagonal.type, KINDS_INEXACT) &&
              diagonal.rank-- >= 2;
  for (size_t i = 0; fits && i < OPERAND_COUNT; i++)
    fits = shape_compatible(operand_shape(op, i), i == RIGHT_SIDES ? op->shape : &diagonal);
  builtin_require(op, fits, "three diagonals of one length, and right sides like its result");
}

/* Dimensions that must be equal are cut to the least, unless the module is checked. */
static hlo_shape tied_shape(run_context *run, const hlo_op *op, hlo_literal *const *operands) {
  hlo_shape shape = operands[RIGHT_SIDES]->shape;
  for (int i = 0; i < RIGHT_SIDES; i++)
    for (int d = 0; d + 1 < shape.rank; d++) {
      if (operands[i]->shape.dims[d] != shape.dims[d] && (run->strict || op->size_checks))
        fail_at(op, HLO_RUN_FAILED, "its operands differ in the size of dimension %d", d);
      shape.dims[d] = lesser(shape.dims[d], operands[i]->shape.dims[d]);
    }
  return shape;
}

static hlo_literal *solve(run_context *run, const hlo_op *op, hlo_literal *const *operands) {
  hlo_shape shape = tied_shape(run, op, operands), diagonal = shape;
  diagonal.rank--;
  hlo_literal *in[OPERAND_COUNT], *result = literal_new(&shape);
  if (!shape_element_count(&shape)) return result;
  for (int i = 0; i < OPERAND_COUNT; i++)
    in[i] = array_resized(run, operands[i], i == RIGHT_SIDES ? &shape : &diagonal);
  int64_t count = shape.dims[shape.rank - 2], width = shape.dims[shape.rank - 1];
  equation *rows = NEW_ARRAY(scratch(), equation, (size_t)count);
  double complex *sides = NEW_ARRAY(scratch(), double complex, (size_t)(count * width));
  for (int64_t first = 0; first < shape_element_count(&diagonal); first += count) {
    run_spend(run, 16 * count * width);
    for (int64_t i = 0; i < count * width; i++)
      sides[i] = number_at(in[RIGHT_SIDES], first * width + i);
    for (int64_t k = 0; k < count; k++) {
      rows[k] = read_equation(in, first, k, count);
      rows[k].sides = sides + k * width;
    }
    solve_system(rows, count, width, &type_table[shape.type]);
    for (int64_t i = 0; i < count * width; i++)
      literal_set(result, first * width + i, (scalar){.c = rows[i / width].sides[i % width]});
  }
  return result;
}

const builtin_target perturbed_tridiagonal_target = {check, solve};
