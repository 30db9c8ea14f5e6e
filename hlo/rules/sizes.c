/* Arithmetic on sizes: at their bounds, and as terms. Terms are simplified as they are made, so
 * that a size which an op merely hands on is the operand's own term. */
#include "hlo/base/integers.h"
#include "hlo/rules/rules.h"

int64_t size_compute(size_kind kind, const int64_t *in) {
  int64_t a = in[0], b = in[1];
  switch (kind) {
  case SIZE_ADD: return a + b;
  case SIZE_SUBTRACT: return a - b;
  case SIZE_MULTIPLY: return a * b;
  case SIZE_DIVIDE: return a / b;
  case SIZE_MAXIMUM: return greater(a, b);
  case SIZE_REPEAT: return a == 1 ? b : b == 1 ? a : lesser(a, b);
  case SIZE_CHOICE: return in[a < b ? 2 : 3];
  default: return lesser(a, b);
  }
}

static const size_term *add_term(shape_query *q, size_term term) {
  if (term.least == term.most) term = (size_term){.least = term.least, .most = term.most};
  term.index = q->rule->terms.count;
  const size_term *kept = arena_copy(scratch(), &term, 1, sizeof term);
  PUSH(scratch(), q->rule->terms, kept);
  return kept;
}

static const size_term *constant_term(shape_query *q, int64_t value) {
  return add_term(q, (size_term){.least = value, .most = value});
}

static bool is_constant(const size_term *term) { return term->kind == SIZE_CONSTANT; }
static bool is_value(const size_term *term, int64_t value) {
  return is_constant(term) && term->least == value;
}
static bool may_be_one(const size_term *term) { return term->least <= 1 && term->most >= 1; }
static bool ends_in_constant(const size_term *term, size_kind kind) {
  return term->kind == kind && is_constant(term->in[1]);
}

static const size_term *apply(shape_query *q, size_kind kind, const size_term *a,
                              const size_term *b);

/* NULL if there is none. A constant is always the second input. */
static const size_term *simpler_term(shape_query *q, size_kind kind, const size_term *a,
                                     const size_term *b) {
  switch (kind) {
  case SIZE_SUBTRACT:
    return is_constant(b) ? apply(q, SIZE_ADD, a, constant_term(q, -b->least)) : NULL;
  case SIZE_ADD:
  case SIZE_MULTIPLY:
    if (is_value(b, kind == SIZE_MULTIPLY)) return a;
    if (ends_in_constant(b, kind)) return apply(q, kind, apply(q, kind, a, b->in[0]), b->in[1]);
    if (!ends_in_constant(a, kind)) return NULL;
    return is_constant(b) ? apply(q, kind, a->in[0], apply(q, kind, a->in[1], b))
                          : apply(q, kind, apply(q, kind, a->in[0], b), a->in[1]);
  case SIZE_DIVIDE:
    if (is_value(b, 1)) return a;
    if (!ends_in_constant(a, SIZE_MULTIPLY) || a->in[1]->least % b->least) return NULL;
    return apply(q, SIZE_MULTIPLY, a->in[0], constant_term(q, a->in[1]->least / b->least));
  case SIZE_MAXIMUM: return a == b || a->least >= b->most ? a : b->least >= a->most ? b : NULL;
  case SIZE_REPEAT:
    if (a == b || is_value(b, 1)) return a;
    return may_be_one(a) || may_be_one(b) ? NULL : apply(q, SIZE_MINIMUM, a, b);
  case SIZE_MINIMUM: return a == b || a->most <= b->least ? a : b->most <= a->least ? b : NULL;
  default: return a->most <= b->least ? a : NULL;
  }
}

/* Only sizes, which are not negative, are multiplied. */
static const size_term *apply(shape_query *q, size_kind kind, const size_term *a,
                              const size_term *b) {
  if (is_constant(a) && is_constant(b))
    return constant_term(q, size_compute(kind, (int64_t[4]){a->least, b->least}));
  if (is_constant(a) && kind != SIZE_SUBTRACT) return apply(q, kind, b, a);
  const size_term *simpler = simpler_term(q, kind, a, b);
  if (simpler) return simpler;
  size_term term = {.kind = kind, .in = {a, b}};
  bool falls = kind == SIZE_SUBTRACT;
  size_kind on_ends = kind == SIZE_REPEAT ? SIZE_MINIMUM : kind;
  term.least = size_compute(on_ends, (int64_t[4]){a->least, falls ? b->most : b->least});
  term.most = size_compute(on_ends, (int64_t[4]){a->most, falls ? b->least : b->most});
  if (kind == SIZE_REPEAT && may_be_one(a)) term.most = greater(term.most, b->most);
  if (kind == SIZE_REPEAT && may_be_one(b)) term.most = greater(term.most, a->most);
  return add_term(q, term);
}

dim dim_fixed(shape_query *q, int64_t size) {
  return (dim){size, .adapts = true, .term = q->rule ? constant_term(q, size) : NULL};
}

dim dim_apply(shape_query *q, size_kind kind, dim a, dim b) {
  return (dim){size_compute(kind, (int64_t[4]){a.bound, b.bound}), a.is_dynamic || b.is_dynamic,
               a.adapts && b.adapts, q->rule ? apply(q, kind, a.term, b.term) : NULL};
}

dim dim_if_below(shape_query *q, dim a, int64_t limit, dim below, dim otherwise) {
  dim chosen = a.bound < limit ? below : otherwise;
  if (!q->rule) return chosen;
  const size_term *c = below.term, *d = otherwise.term;
  if (c == d || a.term->most < limit)
    chosen.term = c;
  else if (a.term->least >= limit)
    chosen.term = d;
  else if (c == a.term && is_value(d, limit) && c->most == limit)
    chosen.term = c;
  else
    chosen.term = add_term(q, (size_term){.kind = SIZE_CHOICE,
                                          .in = {a.term, constant_term(q, limit), c, d},
                                          .least = lesser(c->least, d->least),
                                          .most = greater(c->most, d->most)});
  return chosen;
}

/* Equal sizes are looked for among the last few, which keeps a long list of operands linear. */
static const size_term *leaf_term(shape_query *q, size_term leaf, const void *identity) {
  enum { KEPT = COUNT_OF(q->recent) };
  for (size_t i = 0; identity && i < q->recent_count && i < KEPT; i++)
    if (q->recent[i].identity == identity && q->recent[i].term->most <= leaf.most)
      return q->recent[i].term;
  const size_term *term = add_term(q, leaf);
  if (identity && !is_constant(term))
    q->recent[q->recent_count++ % KEPT] = (recent_leaf){identity, term};
  return term;
}

dim dim_of_operand(shape_query *q, size_t operand, int dimension) {
  bool is_value = dimension == OPERAND_VALUE;
  const hlo_shape *shape = input(q, operand);
  dim size = {is_value ? INT64_MAX : shape->dims[dimension],
              .is_dynamic = is_value || dim_is_dynamic(shape, dimension)};
  if (!q->rule) return size;
  known_size known = q->question->know(q->question->context, operand, dimension);
  size.adapts = !size.is_dynamic && !known.is_data;
  size.term = leaf_term(q,
                        (size_term){.kind = is_value ? SIZE_OPERAND : SIZE_DIMENSION,
                                    .operand = operand,
                                    .dimension = dimension,
                                    .least = lesser(greater(known.least, 0), size.bound),
                                    .most = lesser(greater(known.most, 0), size.bound)},
                        known.identity);
  return size;
}

static bool is_always_met(size_relation relation, const size_term *a, const size_term *b) {
  if (a == b) return true;
  if (relation == SIZE_AT_MOST) return a->most <= b->least;
  if (relation == SIZES_EQUAL_OR_ONE && (is_value(a, 1) || is_value(b, 1))) return true;
  return is_constant(a) && is_value(b, a->least);
}

void require(shape_query *q, size_checks from, dim a, dim b, size_requirement requirement) {
  if (!q->rule || q->checks < from || is_always_met(requirement.relation, a.term, b.term)) return;
  requirement.a = a.term;
  requirement.b = b.term;
  requirement.is_bound = from == SIZES_CUT;
  PUSH(scratch(), q->rule->requirements, requirement);
}

void size_requirement_fail(const hlo_op *op, const size_requirement *unmet, int64_t a, int64_t b) {
  const int64_t *rest = unmet->numbers;
  const char *message =
      message_of_numbers(unmet->message, INTS(a, b, rest[0], rest[1], rest[2], rest[3]));
  fail_at(op, HLO_RUN_FAILED, "%s%s", message,
          unmet->is_bound || op->size_checks ? "" : " in a strict run");
}
