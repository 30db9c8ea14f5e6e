#include "api/call.h"
#include "conformance/describe.h"
#include "hlo/turned.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A negative field stands for the default. */
typedef struct tolerance {
  double rtol, atol;
} tolerance;

/* Room for a sum's roundings. Narrower floats are so coarse that they must be equal. */
static double default_rtol(hlo_type type) {
  switch (type) {
  case HLO_F64:
  case HLO_C128: return 1e-11;
  case HLO_F32:
  case HLO_C64: return 1e-5;
  case HLO_F16: return 8e-3;
  case HLO_BF16: return 6e-2;
  default: return 0;
  }
}

static double magnitude(const double *number) { return hypot(number[0], number[1]); }
static double distance(const double *a, const double *b) { return hypot(a[0] - b[0], a[1] - b[1]); }
static bool is_nan(const double *number) { return isnan(number[0]) || isnan(number[1]); }

/* A power of two that is just above the errors of a good part of the elements that agree. A few
 * alone, however large, show nothing about the others. */
static double common_rounding(double rtol, const double *got, const double *want, int64_t count) {
  enum { LEAST = DBL_MIN_EXP - DBL_MANT_DIG, PART = 16 };
  int64_t with_exponent[DBL_MAX_EXP - LEAST] = {0}, seen = 0;
  for (int64_t i = 0; i < count; i++) {
    double error = distance(got + 2 * i, want + 2 * i);
    if (error > 0 && isfinite(error) && error <= rtol * magnitude(want + 2 * i))
      with_exponent[ilogb(error) - LEAST]++;
  }
  for (int exponent = DBL_MAX_EXP; exponent-- > LEAST;)
    if ((seen += with_exponent[exponent - LEAST]) > 1 + count / PART) return ldexp(2, exponent);
  return 0;
}

/* Where a sum cancels, its error follows the size of its terms and not its own. But a huge element,
 * such as a mask's filler, may be no term of any sum, so only roundings that show can excuse more
 * than a few units in the last place of the others. */
static tolerance with_defaults(tolerance allowed, hlo_type type, const double *got,
                               const double *want, int64_t count) {
  enum { HUGE_ELEMENT = 8192, SPREAD = 8 };
  if (allowed.rtol < 0) allowed.rtol = default_rtol(type);
  if (allowed.atol >= 0) return allowed;
  double largest = 0, ordinary = 0;
  for (int64_t i = 0; i < count; i++) {
    double size = magnitude(want + 2 * i);
    if (isfinite(size)) largest = fmax(largest, size);
    if (size < HUGE_ELEMENT) ordinary = fmax(ordinary, size);
  }
  double shown = SPREAD * common_rounding(allowed.rtol, got, want, count);
  allowed.atol = fmax(allowed.rtol / 16 * ordinary, fmin(allowed.rtol / 4 * largest, shown));
  return allowed;
}

static bool is_close(const double *got, const double *want, tolerance allowed) {
  if (is_nan(got) || is_nan(want)) return is_nan(got) && is_nan(want);
  if (got[0] == want[0] && got[1] == want[1]) return true;
  return isfinite(want[0]) && isfinite(want[1]) &&
         distance(got, want) <= allowed.atol + allowed.rtol * magnitude(want);
}

static const char *array_mismatch(const hlo_literal *got, const hlo_literal *want,
                                  tolerance allowed) {
  const hlo_shape *shape = hlo_literal_shape(want);
  hlo_type type = shape->type;
  int64_t count = shape_element_count(shape), differing = 0, first = 0;
  size_t width = type_size(type);
  arena_mark mark = arena_position(scratch());
  const char *got_bytes = got->data, *want_bytes = want->data;
  if (!width || !count || memcmp(got_bytes, want_bytes, (size_t)count * width) == 0) return NULL;

  const double *got_parts = type_is(type, KINDS_INEXACT) ? complex_elements(got) : NULL;
  const double *want_parts = type_is(type, KINDS_INEXACT) ? complex_elements(want) : NULL;
  double largest_error = 0;
  if (want_parts) allowed = with_defaults(allowed, type, got_parts, want_parts, count);
  for (size_t i = 0; i < (size_t)count; i++) {
    bool passes = want_parts ? is_close(got_parts + 2 * i, want_parts + 2 * i, allowed)
                             : memcmp(got_bytes + i * width, want_bytes + i * width, width) == 0;
    if (!passes && differing++ == 0) first = (int64_t)i;
    if (!passes && want_parts)
      largest_error = fmax(largest_error, distance(got_parts + 2 * i, want_parts + 2 * i));
  }
  arena_rewind(scratch(), mark);
  if (!differing) return NULL;
  return arena_printf(
      scratch(), "%" PRId64 " of %" PRId64 " differ%s; at %s got %s, want %s%s", differing, count,
      largest_error > 0 ? arena_printf(scratch(), ", by up to %.3g", largest_error) : "",
      index_text(shape, first), element_text(got, first), element_text(want, first),
      type_is(type, KINDS_INEXACT)
          ? arena_printf(scratch(), " (rtol %g, atol %g)", allowed.rtol, allowed.atol)
          : "");
}

static const char *value_mismatch(const hlo_literal *got, const hlo_literal *want,
                                  tolerance allowed) {
  size_t count = want->shape.count;
  if (count && got->shape.count == count) {
    for (size_t i = 0; i < count; i++) {
      const char *why = value_mismatch(got->elements[i], want->elements[i], allowed);
      if (why) return arena_printf(scratch(), "element %zu: %s", i, why);
    }
    return NULL;
  }
  if (shape_equal(&got->shape, &want->shape)) return array_mismatch(got, want, allowed);
  return arena_printf(scratch(), "got %s, want %s", shape_string(&got->shape),
                      shape_string(&want->shape));
}

typedef VECTOR(hlo_literal *) array_vector;

static void add_arrays(array_vector *arrays, const hlo_literal *value) {
  for (size_t i = 0; i < value->shape.count; i++) add_arrays(arrays, value->elements[i]);
  if (shape_is_array(&value->shape)) PUSH(scratch(), *arrays, (hlo_literal *)value);
}

static const hlo_literal *without_nesting(const hlo_literal *value) {
  array_vector arrays = {0};
  add_arrays(&arrays, value);
  return arrays.count == 1 ? arrays.at[0] : literal_tuple(arrays.at, arrays.count);
}

static double read_limit(const double *given, const char *name) {
  if (given && !(*given >= 0)) fail(HLO_INVALID, "%s must be a number from 0 up", name);
  return given ? *given : -1;
}

const char *describe_mismatch(const hlo_literal *got, const hlo_literal *want,
                              const hlo_tolerance *given) {
  REQUIRE_ARGUMENT(got);
  REQUIRE_ARGUMENT(want);
  got = literal_in_order(got), want = literal_in_order(want);
  hlo_tolerance options;
  options_read(&options, sizeof options, given);
  tolerance allowed = {read_limit(options.rtol, "rtol"), read_limit(options.atol, "atol")};
  if (!options.ignores_nesting) return value_mismatch(got, want, allowed);
  return value_mismatch(without_nesting(got), without_nesting(want), allowed);
}

hlo_error *hlo_literal_mismatch(const hlo_literal *got, const hlo_literal *want,
                                const hlo_tolerance *tolerance, char **text) {
  RETURN_THROUGH(text, exported_text(describe_mismatch(got, want, tolerance)));
}
