#include "cli/inferred.h"

#include <inttypes.h>
#include <math.h>

static void free_inference(void *inference) { hlo_inference_free(inference); }

hlo_inference *new_inference(void) {
  hlo_inference *inference;
  must(hlo_inference_new(&inference));
  return hold(free_inference, inference);
}

static bool is_signed(hlo_type type) { return hlo_type_name(type)[0] == 's'; }

bool holds_integers(const hlo_op *op) {
  hlo_type type = hlo_shape_type(hlo_op_shape(op));
  return hlo_type_size(type) && !is_inexact(type);
}

static integers integers_of(const hlo_literal *array) {
  const hlo_shape *shape = hlo_literal_shape(array);
  bool has_sign = is_signed(hlo_shape_type(shape));
  return (integers){hlo_literal_data(converted_array(array, has_sign ? HLO_S64 : HLO_U64)),
                    element_count(shape), has_sign};
}

integers infer_bound(hlo_inference *inference, const hlo_op *op, hlo_question question) {
  hlo_literal *answer;
  must_for(hlo_op_name(op), hlo_infer(inference, op, question, &answer));
  return integers_of(hold_literal(answer));
}

/* What one instruction's elements can be, beside what its type allows. */
typedef struct ranges {
  hlo_type type;
  integers lower, upper, limits;
} ranges;

/* Conversion saturates. */
static integers limits_of(hlo_type type) {
  double extremes[] = {type == HLO_PRED ? 0 : -INFINITY, INFINITY};
  hlo_literal *pair;
  must(hlo_literal_new(HLO_F64, &(int64_t){2}, 1, extremes, &pair));
  return integers_of(converted_array(hold_literal(pair), type));
}

static const char *number_text(const ranges *known, uint64_t value) {
  if (known->type == HLO_PRED) return value ? "true" : "false";
  return is_signed(known->type) ? formatted("%" PRId64, (int64_t)value)
                                : formatted("%" PRIu64, value);
}

static const char *range_text(const ranges *known, uint64_t lower, uint64_t upper) {
  if (lower == upper) return number_text(known, lower);
  bool has_lower = lower != known->limits.at[0], has_upper = upper != known->limits.at[1];
  if (!has_lower && !has_upper) return "?";
  return formatted("%s..%s", has_lower || !lower ? number_text(known, lower) : "?",
                   has_upper ? number_text(known, upper) : "?");
}

static bool is_less(const ranges *known, uint64_t a, uint64_t b) {
  return known->lower.is_signed ? (int64_t)a < (int64_t)b : a < b;
}

static const char *hull_text(const ranges *known) {
  uint64_t least = known->lower.at[0], greatest = known->upper.at[0];
  for (int64_t i = 1; i < known->lower.count; i++) {
    if (is_less(known, known->lower.at[i], least)) least = known->lower.at[i];
    if (is_less(known, greatest, known->upper.at[i])) greatest = known->upper.at[i];
  }
  return formatted("all %s", range_text(known, least, greatest));
}

const char *values_text(hlo_inference *inference, const hlo_op *op) {
  enum { MOST_LISTED = 6, MOST_EXAMINED = 1 << 24 };
  const hlo_shape *shape = hlo_op_shape(op);
  if (element_count(shape) == 0) return "{}";
  if (element_count(shape) > MOST_EXAMINED) return "too large to show";
  ranges known = {hlo_shape_type(shape), infer_bound(inference, op, HLO_LOWER_BOUND),
                  infer_bound(inference, op, HLO_UPPER_BOUND), limits_of(hlo_shape_type(shape))};
  if (known.lower.count > MOST_LISTED) return hull_text(&known);
  const char *list = "";
  for (int64_t i = 0; i < known.lower.count; i++)
    list = formatted("%s%s%s", list, i ? ", " : "",
                     range_text(&known, known.lower.at[i], known.upper.at[i]));
  return hlo_shape_rank(shape) ? formatted("{%s}", list) : list;
}

const char *sizes_text(hlo_inference *inference, const hlo_op *op) {
  const hlo_shape *shape = hlo_op_shape(op);
  const char *list = "";
  bool is_dynamic = false;
  for (size_t d = 0; d < hlo_shape_rank(shape); d++) {
    int64_t lower, upper;
    must_for(hlo_op_name(op), hlo_infer_size(inference, op, d, &lower, &upper));
    is_dynamic |= hlo_shape_is_dynamic(shape, d) || lower != upper;
    list = formatted("%s%s%" PRId64, list, d ? ", " : "", lower);
    if (lower != upper) list = formatted("%s..%" PRId64, list, upper);
  }
  return is_dynamic ? formatted("[%s]", list) : "";
}
