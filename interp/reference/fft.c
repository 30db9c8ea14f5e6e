/* Fourier transforms in double precision: radix 2 where the length is a power of two, and
 * otherwise Bluestein's algorithm, which makes a transform of any length a convolution. */
#include "interp/reference/scalar_math.h"
#include "interp/reference/static_ops.h"

typedef struct fourier_plan {
  run_context *run;
  int64_t length, padded;         /* `padded` is a power of two. */
  double complex *roots;          /* exp(-2 pi i k / padded), for half a turn. */
  double complex *chirp, *filter; /* exp(-pi i k^2 / length), and its conjugate's transform. */
  double complex *line;           /* Room for `padded` elements. */
} fourier_plan;

/* exp(-2 pi i k / n) for 0 <= k < n, exact at each quarter turn. */
static double complex root_of_unity(int64_t k, int64_t n) {
  double angle = M_PI_2 * (double)(4 * k % n) / (double)n;
  double complex root = complex_from(cos(angle), -sin(angle));
  for (int64_t turns = 4 * k / n; turns > 0; turns--)
    root = complex_from(cimag(root), -creal(root));
  return root;
}

static void transform_padded(const fourier_plan *plan, double complex *x) {
  int64_t n = plan->padded;
  for (int64_t i = 1, reversed = 0; i < n; i++) {
    run_spend(plan->run, 1);
    int64_t bit = n / 2;
    for (; reversed & bit; bit /= 2) reversed ^= bit;
    reversed |= bit;
    if (i >= reversed) continue;
    double complex held = x[i];
    x[i] = x[reversed];
    x[reversed] = held;
  }
  for (int64_t half = 1; half < n; half *= 2) {
    int64_t root_step = n / (2 * half);
    for (double complex *low = x; low < x + n; low += 2 * half) {
      for (int64_t k = 0; k < half; k++) {
        run_spend(plan->run, 2);
        double complex odd = low[half + k];
        if (k > 0) odd = complex_product(odd, plan->roots[k * root_step]);
        low[half + k] = low[k] - odd;
        low[k] += odd;
      }
    }
  }
}

static double complex *new_numbers(int64_t count) {
  return NEW_ARRAY(scratch(), double complex, (size_t)count);
}

static fourier_plan plan_for(run_context *run, int64_t length) {
  bool is_power_of_two = (length & (length - 1)) == 0;
  fourier_plan plan = {.run = run, .length = length, .padded = 1};
  while (plan.padded < (is_power_of_two ? length : 2 * length - 1)) plan.padded *= 2;
  plan.line = new_numbers(plan.padded);
  plan.roots = new_numbers(plan.padded / 2);
  for (int64_t k = 0; k < plan.padded / 2; k++) {
    run_spend(run, 1);
    plan.roots[k] = root_of_unity(k, plan.padded);
  }
  if (is_power_of_two) return plan;

  plan.chirp = new_numbers(length);
  plan.filter = new_numbers(plan.padded);
  for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k++ + 1) % (2 * length)) {
    run_spend(run, 1);
    plan.chirp[k] = root_of_unity(square, 2 * length);
    plan.filter[k] = plan.filter[(plan.padded - k) % plan.padded] = conj(plan.chirp[k]);
  }
  transform_padded(&plan, plan.filter);
  return plan;
}

/* The forward transform of the plan's line. */
static void transform_line(const fourier_plan *plan) {
  double complex *x = plan->line;
  for (int64_t k = 0; k < plan->padded && plan->chirp; k++)
    x[k] = k < plan->length ? complex_product(x[k], plan->chirp[k]) : 0;
  transform_padded(plan, x);
  if (!plan->chirp) return;
  for (int64_t k = 0; k < plan->padded; k++) x[k] = conj(complex_product(x[k], plan->filter[k]));
  transform_padded(plan, x);
  for (int64_t k = 0; k < plan->length; k++)
    x[k] = complex_product(conj(x[k]), plan->chirp[k]) / (double)plan->padded;
}

/* Transforms lines of `length` along `axis`, and keeps `kept` elements of each. Lines that are
 * held shorter are half of a real signal's spectrum. */
static hlo_literal *transform_axis(run_context *run, const hlo_literal *array, int axis,
                                   int64_t length, int64_t kept, bool is_inverse) {
  hlo_shape shape = array->shape;
  int64_t held = shape.dims[axis], stride = size_between(&shape, axis + 1, shape.rank);
  shape.dims[axis] = kept;
  hlo_literal *result = literal_new(&shape);
  arena_mark mark = arena_position(scratch());
  fourier_plan plan = plan_for(run, length);
  for (int64_t line = 0, lines = shape_element_count(&shape) / kept; line < lines; line++) {
    run_spend(run, length);
    const double complex *from = element_address(array, line_start(line, held, stride));
    double complex *to = element_address(result, line_start(line, kept, stride));
    for (int64_t k = 0; k < length; k++) {
      double complex value = k < held ? from[k * stride] : conj(from[(length - k) * stride]);
      plan.line[k] = is_inverse ? conj(value) : value;
    }
    transform_line(&plan);
    for (int64_t k = 0; k < kept; k++)
      to[k * stride] = is_inverse ? conj(plan.line[k]) / (double)length : plan.line[k];
  }
  arena_rewind(scratch(), mark);
  return result;
}

hlo_literal *static_fft(const static_op *task) {
  if (shape_element_count(&task->operands[0]->shape) == 0) return literal_zeros(task->shape);
  int_list lengths = task->op->fft.length;
  bool is_inverse = task->op->fft.type == FFT_INVERSE || task->op->fft.type == FFT_INVERSE_REAL;
  hlo_literal *array = array_converted(task->run, task->operands[0], HLO_C128);
  /* The halved dimension is the last: it is cut first, or made whole last. */
  for (size_t turn = 0; turn < lengths.count; turn++) {
    size_t i = is_inverse ? turn : lengths.count - 1 - turn;
    int axis = array->shape.rank - (int)(lengths.count - i);
    int64_t kept = task->shape->dims[axis];
    array = transform_axis(task->run, array, axis, is_inverse ? kept : array->shape.dims[axis],
                           kept, is_inverse);
  }
  return array_converted(task->run, array, task->shape->type);
}
