#include "conformance/draw/inferred.h"

#include "api/call.h"
#include "conformance/describe.h"

#include <inttypes.h>

static const hlo_literal *inferred(hlo_inference *inference, const hlo_op *op,
                                   hlo_question question) {
  hlo_literal *answer;
  raise_if(hlo_infer(inference, op, question, &answer));
  return literal_adopt(answer);
}

static const char *number_text(hlo_type type, scalar value) {
  return element_text(literal_scalar(type, value), 0);
}

static const char *range_text(hlo_type type, scalar lower, scalar upper) {
  if (lower.u == upper.u) return number_text(type, lower);
  bool has_lower = lower.u != type_lowest(type).u, has_upper = upper.u != type_highest(type).u;
  if (!has_lower && !has_upper) return "?";
  return arena_printf(scratch(), "%s..%s", has_lower || !lower.u ? number_text(type, lower) : "?",
                      has_upper ? number_text(type, upper) : "?");
}

static bool is_less(hlo_type type, scalar a, scalar b) {
  return type_is(type, KIND_SIGNED) ? a.s < b.s : a.u < b.u;
}

static const char *hull_text(const hlo_literal *lower, const hlo_literal *upper, int64_t count) {
  hlo_type type = lower->shape.type;
  scalar least = literal_get(lower, 0), greatest = literal_get(upper, 0);
  for (int64_t i = 1; i < count; i++) {
    if (is_less(type, literal_get(lower, i), least)) least = literal_get(lower, i);
    if (is_less(type, greatest, literal_get(upper, i))) greatest = literal_get(upper, i);
  }
  return arena_printf(scratch(), "all %s", range_text(type, least, greatest));
}

const char *values_text(hlo_inference *inference, const hlo_op *op) {
  enum { MOST_LISTED = 6, MOST_EXAMINED = 1 << 24 };
  REQUIRE_ARGUMENT(op);
  const hlo_shape *shape = op->shape;
  int64_t count = shape_element_count(shape);
  if (!type_is(shape->type, KINDS_BITS)) return "";
  if (count == 0) return "{}";
  if (count > MOST_EXAMINED) return "too large to show";
  const hlo_literal *lower = inferred(inference, op, HLO_LOWER_BOUND);
  const hlo_literal *upper = inferred(inference, op, HLO_UPPER_BOUND);
  if (count > MOST_LISTED) return hull_text(lower, upper, count);
  const char *list = "";
  for (int64_t i = 0; i < count; i++)
    list = arena_printf(scratch(), "%s%s%s", list, i ? ", " : "",
                        range_text(shape->type, literal_get(lower, i), literal_get(upper, i)));
  return shape->rank ? arena_printf(scratch(), "{%s}", list) : list;
}

const char *sizes_text(hlo_inference *inference, const hlo_op *op) {
  REQUIRE_ARGUMENT(op);
  const hlo_shape *shape = op->shape;
  const char *list = "";
  bool is_dynamic = false;
  for (size_t d = 0; d < hlo_shape_rank(shape); d++) {
    int64_t lower, upper;
    raise_if(hlo_infer_size(inference, op, d, &lower, &upper));
    is_dynamic |= hlo_shape_is_dynamic(shape, d) || lower != upper;
    list = arena_printf(scratch(), "%s%s%" PRId64, list, d ? ", " : "", lower);
    if (lower != upper) list = arena_printf(scratch(), "%s..%" PRId64, list, upper);
  }
  return is_dynamic ? arena_printf(scratch(), "[%s]", list) : "";
}

hlo_error *hlo_infer_sizes_string(hlo_inference *inference, const hlo_op *op, char **text) {
  RETURN_THROUGH(text, exported_text(sizes_text(inference, op)));
}

hlo_error *hlo_infer_values_string(hlo_inference *inference, const hlo_op *op, char **text) {
  RETURN_THROUGH(text, exported_text(values_text(inference, op)));
}
