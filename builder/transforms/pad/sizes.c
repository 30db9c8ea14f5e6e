/* Sizes as scalar ops. Each is made once, so that equal sizes are seen to be equal. */
#include "builder/transforms/pad/padding.h"

hlo_op **known_op(padder *p, opcode code, const void *a, const void *b, int64_t c) {
  const uint64_t key[] = {code, (uintptr_t)a, (uintptr_t)b, (uint64_t)c};
  return (hlo_op **)map_slot(&p->known, key, sizeof key);
}

int_range scalar_range(padder *p, const hlo_op *integer) {
  return inference_element(builder_inference(p->b), integer, 0);
}

bool is_at_most(padder *p, const hlo_op *a, const hlo_op *b) {
  if (a == b) return true;
  if (a->opcode == OP_MINIMUM && (a->operands[0] == b || a->operands[1] == b)) return true;
  return inference_is_at_most(builder_inference(p->b), a, b);
}

static hlo_op *constant_if_known(padder *p, hlo_op *integer) {
  int_range range = scalar_range(p, integer);
  if (range.lower != range.upper || range.upper == INT64_MAX) return integer;
  return hlo_constant_int(p->b, integer->shape->type, range.lower);
}

bool is_constant_of(const hlo_op *x, int64_t value) {
  return x->opcode == OP_CONSTANT && x->literal &&
         scalar_load_index(x->shape->type, x->literal->data, 0) == value;
}

hlo_op *scalar_op(padder *p, opcode code, hlo_op *a, hlo_op *b) {
  bool commutes = op_table[code].flags & COMMUTATIVE;
  bool is_in_order = b->opcode == OP_CONSTANT || (a->opcode != OP_CONSTANT && a->index <= b->index);
  if (commutes && !is_in_order) return scalar_op(p, code, b, a);
  if ((code == OP_ADD || code == OP_SUBTRACT) && is_constant_of(b, 0)) return a;
  if ((code == OP_MULTIPLY || code == OP_DIVIDE) && is_constant_of(b, 1)) return a;
  /* Inference saturates u64. */
  if ((code == OP_MINIMUM || code == OP_MAXIMUM) && a->shape->type != HLO_U64) {
    if (is_at_most(p, a, b)) return code == OP_MINIMUM ? a : b;
    if (is_at_most(p, b, a)) return code == OP_MINIMUM ? b : a;
  }
  hlo_op **known = known_op(p, code, a, b, 0);
  return *known ? *known : (*known = constant_if_known(p, add_plain(p->b, code, OPS(a, b))));
}

hlo_op *scalar_as(padder *p, hlo_op *integer, hlo_type type) {
  if (integer->shape->type == type) return integer;
  bool was_widened = integer->opcode == OP_CONVERT && integer->shape->type == HLO_S64 &&
                     operand_shape(integer, 0)->type == HLO_S32;
  if (was_widened && type == HLO_S32) return integer->operands[0];
  hlo_op **known = known_op(p, OP_CONVERT, integer, NULL, type);
  return *known ? *known : (*known = constant_if_known(p, converted(p->sk, integer, type)));
}

hlo_op *size_along(padder *p, const padded *x, int64_t dimension) {
  int64_t bound = x->data->shape->dims[dimension];
  if (bound > MAX_DYNAMIC_BOUND)
    fail(HLO_LIMIT, "a size of %s does not fit in s32", shape_string(x->data->shape));
  return x->sizes[dimension] ? x->sizes[dimension] : s32_constant(p->b, bound);
}

static hlo_op *widened(padder *p, hlo_op *integer) {
  if (integer->shape->type == HLO_U64)
    integer = scalar_op(p, OP_MINIMUM, integer, hlo_constant_int(p->b, HLO_U64, INT64_MAX));
  return integer->shape->type == HLO_S32 ? integer : scalar_as(p, integer, HLO_S64);
}

hlo_op *as_size(padder *p, hlo_op *integer, int64_t bound) {
  hlo_op *size = widened(p, integer);
  if (scalar_range(p, size).lower >= bound) return NULL;
  hlo_type type = size->shape->type;
  size = scalar_op(p, OP_MAXIMUM, size, hlo_constant_int(p->b, type, 0));
  return scalar_as(p, scalar_op(p, OP_MINIMUM, size, hlo_constant_int(p->b, type, bound)), HLO_S32);
}

static known_size know_input(const void *context, size_t operand, int dimension) {
  const pad_site *site = context;
  const padded *x = site->inputs[operand];
  const hlo_op *size = dimension == OPERAND_VALUE ? x->data : x->sizes[dimension];
  if (!size) return (known_size){.least = x->data->shape->dims[dimension], .most = INT64_MAX};
  int_range range = scalar_range(site->p, size);
  return (known_size){range.lower, range.upper, size, false};
}

static hlo_op *chosen_if(padder *p, hlo_op *a, hlo_direction relation, hlo_op *b, hlo_op *then,
                         hlo_op *otherwise) {
  hlo_op **holds = known_op(p, OP_COMPARE, a, b, relation);
  if (!*holds) *holds = hlo_compare(p->b, a, b, relation, false);
  hlo_op *predicate = *holds,
         **known = known_op(p, OP_SELECT, then, otherwise, (intptr_t)predicate);
  return *known ? *known : (*known = hlo_select(p->b, predicate, then, otherwise));
}

/* Repeating a size again with one of its own two changes nothing. */
static hlo_op *repeated_size(padder *p, hlo_op *a, hlo_op *b) {
  if (a->index > b->index) return repeated_size(p, b, a);
  hlo_op *tied = *known_op(p, OP_BROADCAST, a, b, 0),
         *one = hlo_constant_int(p->b, a->shape->type, 1);
  if (tied) return tied;
  tied = chosen_if(p, b, HLO_EQ, one, a, scalar_op(p, OP_MINIMUM, a, b));
  tied = chosen_if(p, a, HLO_EQ, one, b, tied);
  *known_op(p, OP_BROADCAST, a, b, 0) = tied;
  *known_op(p, OP_BROADCAST, a, tied, 0) = tied;
  return *known_op(p, OP_BROADCAST, b, tied, 0) = tied;
}

static hlo_op *term_value(const pad_site *site, const size_term *term, hlo_type type) {
  static const opcode codes[] = {
      [SIZE_ADD] = OP_ADD,       [SIZE_SUBTRACT] = OP_SUBTRACT, [SIZE_MULTIPLY] = OP_MULTIPLY,
      [SIZE_DIVIDE] = OP_DIVIDE, [SIZE_MINIMUM] = OP_MINIMUM,   [SIZE_MAXIMUM] = OP_MAXIMUM,
      [SIZE_WITHIN] = OP_MINIMUM};
  padder *p = site->p;
  hlo_op *in[COUNT_OF(term->in)] = {0};
  for (size_t i = 0; i < COUNT_OF(in) && term->in[i]; i++) in[i] = site->terms[term->in[i]->index];
  switch (term->kind) {
  case SIZE_CONSTANT: return hlo_constant_int(p->b, type, term->least);
  case SIZE_DIMENSION:
    return scalar_as(p, site->inputs[term->operand]->sizes[term->dimension], type);
  case SIZE_OPERAND: {
    hlo_op *value = widened(p, site->inputs[term->operand]->data);
    return scalar_as(p, scalar_op(p, OP_MAXIMUM, value, zero_of(p, value->shape->type)), type);
  }
  case SIZE_REPEAT: return repeated_size(p, in[0], in[1]);
  case SIZE_CHOICE: return chosen_if(p, in[0], HLO_LT, in[1], in[2], in[3]);
  default: return scalar_op(p, codes[term->kind], in[0], in[1]);
  }
}

static void check_requirement(const pad_site *site, const size_requirement *wanted) {
  padder *p = site->p;
  hlo_op *a = site->terms[wanted->a->index], *b = site->terms[wanted->b->index];
  bool is_limit = wanted->relation == SIZE_AT_MOST;
  if (is_at_most(p, a, b) && (is_limit || is_at_most(p, b, a))) return;
  hlo_op *fails = (is_limit ? hlo_gt : hlo_ne)(p->b, a, b);
  if (wanted->relation == SIZES_EQUAL_OR_ONE) {
    hlo_op *one = hlo_constant_int(p->b, a->shape->type, 1);
    fails = hlo_and(p->b, fails, hlo_and(p->b, hlo_ne(p->b, a, one), hlo_ne(p->b, b, one)));
  }
  op_vector numbers = {0};
  APPEND(numbers, a);
  APPEND(numbers, b);
  for (size_t i = 0; i < COUNT_OF(wanted->numbers); i++)
    APPEND(numbers, hlo_constant_int(p->b, HLO_S64, wanted->numbers[i]));
  add_check(p, site->op, fails, wanted->message, numbers);
}

static hlo_op *size_of_term(const pad_site *site, const size_term *term, int64_t bound) {
  if (term->least >= bound) return NULL;
  hlo_op *value = site->terms[term->index];
  return scalar_range(site->p, value).lower >= bound ? NULL : scalar_as(site->p, value, HLO_S32);
}

void apply_size_rule(pad_site *site) {
  const size_rule *rule = site->rule =
      size_rule_of(site->op, &(size_question){.know = know_input, .context = site});
  hlo_type type = HLO_S32;
  for (size_t i = 0; i < rule->terms.count; i++)
    if (rule->terms.at[i]->least < INT32_MIN || rule->terms.at[i]->most > INT32_MAX) type = HLO_S64;
  site->terms = NEW_ARRAY(scratch(), hlo_op *, rule->terms.count);
  for (size_t i = 0; i < rule->terms.count; i++)
    site->terms[i] = term_value(site, rule->terms.at[i], type);
  for (size_t i = 0; i < rule->requirements.count; i++)
    check_requirement(site, &rule->requirements.at[i]);
  const hlo_shape *result = sized_result(site->op);
  for (int d = 0; d < result->rank; d++)
    site->sizes[d] = size_of_term(site, rule->result[d], result->dims[d]);
}

hlo_op *read_size_of(const pad_site *site, size_t input, int64_t dimension) {
  return size_of_term(site, site->rule->reads[input][dimension].term,
                      site->inputs[input]->data->shape->dims[dimension]);
}
