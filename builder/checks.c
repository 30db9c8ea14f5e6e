/* Checks of run-time sizes. What an op requires comes from its size rule, and what inference proves
 * is left out. A check is a clamp of scalars, which XLA sees as unused. */
#include "builder/dynamic/toolkit.h"

static hlo_op *check_range(hlo_builder *builder, hlo_op *x, hlo_op *low, hlo_op *high,
                           const char *message) {
  REQUIRE_ARGUMENT(message);
  if (!type_is(checked_array(builder, x)->type, KINDS_INTEGER))
    fail(HLO_INVALID, "it checks integers, not %s", shape_string(x->shape));
  hlo_op *operands[] = {checked_integer(builder, low), x, checked_integer(builder, high)};
  hlo_type type = HLO_S32;
  for (int i = 0; i < 3; i++)
    if (operands[i]->shape->type != HLO_S32) type = HLO_S64;
  for (int i = 0; i < 3; i++) operands[i] = as_index(builder, operands[i], type);
  inference *known = builder_inference(builder);
  if (inference_is_at_most(known, operands[0], operands[1]) &&
      inference_is_at_most(known, operands[1], operands[2]))
    return x;
  hlo_op op = op_blank(OP_CLAMP);
  op.name = "check";
  op.range_check = message;
  return builder_add_on(builder, &op, operands, 3);
}

static hlo_op *checked_values(hlo_builder *builder, hlo_op *x, hlo_op *low, hlo_op *high,
                              const char *message) {
  hlo_op *checked = check_range(builder, x, low, high, message);
  return hlo_convert_element_type(builder, checked, x->shape->type);
}

hlo_op *hlo_check_range(hlo_builder *builder, hlo_op *x, hlo_op *low, hlo_op *high,
                        const char *message) {
  RETURN_OP(builder, checked_values(builder, x, low, high, message));
}

void require_equal_sizes(hlo_builder *builder, hlo_op *a, hlo_op *b, const char *message) {
  check_range(builder, a, b, b, message);
}

void require_same_size(hlo_builder *builder, hlo_op *x, int64_t dimension, extent wanted,
                       const char *message) {
  if (has_size(builder, x, dimension, wanted)) return;
  hlo_op *size = extent_value(builder, wanted), *own = wide_size(builder, x, dimension);
  if (is_filler(builder, x, dimension)) own = size_min(builder, own, size);
  require_equal_sizes(builder, own, size, message);
}

static hlo_op *fold_term(hlo_builder *builder, hlo_op *const *operands, const size_term *term,
                         hlo_op *const *folded) {
  hlo_op *in[COUNT_OF(term->in)] = {0};
  for (size_t i = 0; i < COUNT_OF(in) && term->in[i]; i++) in[i] = folded[term->in[i]->index];
  hlo_op *a = in[0], *b = in[1];
  switch (term->kind) {
  case SIZE_CONSTANT: return wide_constant(builder, term->least);
  case SIZE_DIMENSION: return wide_size(builder, operands[term->operand], term->dimension);
  case SIZE_OPERAND: return size_at_least(builder, wide(builder, operands[term->operand]), 0);
  case SIZE_ADD: return size_add(builder, a, b);
  case SIZE_SUBTRACT: return size_sub(builder, a, b);
  case SIZE_MULTIPLY: return size_mul(builder, a, b);
  case SIZE_DIVIDE: return size_div(builder, a, b);
  case SIZE_MINIMUM: return size_min(builder, a, b);
  case SIZE_MAXIMUM: return size_max(builder, a, b);
  case SIZE_WITHIN: return a;
  case SIZE_CHOICE: return hlo_select(builder, hlo_lt(builder, a, b), in[2], in[3]);
  default: {
    hlo_op *one = wide_constant(builder, 1), *least = size_min(builder, a, b);
    hlo_op *unless_a_is_one = hlo_select(builder, hlo_eq(builder, b, one), a, least);
    return hlo_select(builder, hlo_eq(builder, a, one), b, unless_a_is_one);
  }
  }
}

hlo_op **size_rule_values(hlo_builder *builder, const size_rule *rule, hlo_op *const *operands) {
  hlo_op **folded = NEW_ARRAY(scratch(), hlo_op *, rule->terms.count);
  for (size_t i = 0; i < rule->terms.count; i++)
    folded[i] = fold_term(builder, operands, rule->terms.at[i], folded);
  return folded;
}

static void add_requirement(hlo_builder *builder, const hlo_op *op, const size_requirement *wanted,
                            hlo_op *const *values) {
  bool is_limit = wanted->relation == SIZE_AT_MOST;
  const char *words[2 + COUNT_OF(wanted->numbers)] = {"{0}", is_limit ? "{2}" : "{1}"};
  for (size_t i = 2; i < COUNT_OF(words); i++)
    words[i] = arena_printf(scratch(), "%" PRId64, wanted->numbers[i - 2]);
  hlo_op nameless = *op;
  nameless.name = NULL;
  nameless.source = NULL;
  const char *message = arena_printf(scratch(), "%s: %s", op_description(&nameless),
                                     message_of_words(wanted->message, words, COUNT_OF(words)));
  hlo_op *a = values[wanted->a->index], *b = values[wanted->b->index];
  check_range(builder, a, is_limit ? wide_constant(builder, 0) : b, b, message);
}

typedef struct site {
  hlo_builder *builder;
  hlo_op *const *operands;
} site;

static known_size know_declared(const void *context, size_t operand, int dimension) {
  const site *at = context;
  const hlo_op *x = at->operands[operand];
  if (dimension == OPERAND_VALUE) return (known_size){.most = INT64_MAX};
  int64_t bound = x->shape->dims[dimension];
  if (dim_is_dynamic(x->shape, dimension)) return (known_size){.most = bound};
  return (known_size){bound, bound, .is_data = !is_filler(at->builder, x, dimension)};
}

const size_rule *declared_size_rule(hlo_builder *builder, const hlo_op *op,
                                    hlo_op *const *operands) {
  return size_rule_of(
      op, &(size_question){.know = know_declared, .context = &(site){builder, operands}});
}

void match_sizes(hlo_builder *builder, hlo_op *op, hlo_op **operands, size_t count) {
  bool may_vary = op_takes_sizes(op);
  for (size_t i = 0; i < count; i++) may_vary |= checked_shape(builder, operands[i])->dynamic != 0;
  if (!may_vary) return;
  for (size_t i = 0; i < op->callee_count; i++) check_computation(builder, op->callees[i]);
  op->operands = operands;
  op->operand_count = count;
  const size_rule *rule =
      size_rule_of(op, &(size_question){know_declared, &(site){builder, operands},
                                        builder_checks(builder), true});
  const bool *proven = NULL;
  hlo_op **values = NULL;
  for (size_t i = 0; i < rule->requirements.count; i++) {
    if (rule->requirements.at[i].is_bound) continue;
    if (!proven) proven = inference_proofs(builder_inference(builder), op, rule);
    if (proven[i]) continue;
    if (!values) values = size_rule_values(builder, rule, operands);
    add_requirement(builder, op, &rule->requirements.at[i], values);
  }
  for (size_t i = 0; i < count; i++)
    for (int d = 0; d < operands[i]->shape->rank; d++)
      operands[i] = change_bound(builder, operands[i], d, rule->reads[i][d].bound);
}

hlo_op *add_matched(hlo_builder *builder, hlo_op *op, hlo_op *const *given, size_t count) {
  hlo_op **operands = checked_operands(builder, given, count, 0);
  match_sizes(builder, op, operands, count);
  return builder_add_on(builder, op, operands, count);
}
