/* Size arithmetic, in a canonical form where that is cheap. It wraps: an offset or a stride can
 * overflow only in a view that has no elements. */
#include "interp/fast/graph/graph.h"

#include <stdlib.h>

enum { MAX_FACTORS = 8, MAX_LEVELS = 4, MAX_SUMMED = 24 };

node *term_constant(graph *g, int64_t value) {
  if (value == 0 && g->zero) return g->zero;
  if (value == 1 && g->one) return g->one;
  return graph_add(g, &(node){.kind = TERM_CONSTANT, .number = value, .bound = value});
}

static node *term_of_two(graph *g, node_kind kind, node *a, node *b, int64_t bound) {
  return graph_add(
      g, &(node){.kind = kind, .inputs = (node *[]){a, b}, .input_count = 2, .bound = bound});
}

node *term_sum(graph *g, node *a, node *b) {
  if (term_is(a, 0)) return b;
  if (term_is(b, 0)) return a;
  if (term_is_constant(a) && term_is_constant(b))
    return term_constant(g, (int64_t)((uint64_t)a->number + (uint64_t)b->number));
  int64_t bound;
  if (a->bound < 0 || b->bound < 0 || __builtin_add_overflow(a->bound, b->bound, &bound))
    bound = INT64_MAX;
  return a->id < b->id ? term_of_two(g, TERM_SUM, a, b, bound)
                       : term_of_two(g, TERM_SUM, b, a, bound);
}

node *term_difference(graph *g, node *a, node *b) {
  return a == b ? g->zero : term_sum(g, a, term_product(g, b, term_constant(g, -1)));
}

typedef struct factors {
  uint64_t coefficient;
  size_t count;
  node *at[2 * MAX_FACTORS];
} factors;

static void insert_factor(factors *all, node *term) {
  size_t i = all->count++;
  for (; i > 0 && all->at[i - 1]->id > term->id; i--) all->at[i] = all->at[i - 1];
  all->at[i] = term;
}

static void multiply_by(factors *all, node *term) {
  bool is_product = term->kind == TERM_PRODUCT && term->input_count <= MAX_FACTORS;
  if (!is_product && !term_is_constant(term)) {
    insert_factor(all, term);
    return;
  }
  all->coefficient *= (uint64_t)term->number;
  for (size_t i = 0; i < term->input_count; i++) insert_factor(all, term->inputs[i]);
}

node *term_product(graph *g, node *a, node *b) {
  if (term_is(a, 1)) return b;
  if (term_is(b, 1)) return a;
  factors all = {.coefficient = 1};
  multiply_by(&all, a);
  multiply_by(&all, b);
  if (!all.count || !all.coefficient) return term_constant(g, (int64_t)all.coefficient);
  if (all.count == 1 && all.coefficient == 1) return all.at[0];
  int64_t bound;
  if (a->bound < 0 || b->bound < 0 || __builtin_mul_overflow(a->bound, b->bound, &bound))
    bound = INT64_MAX;
  return graph_add(g, &(node){.kind = TERM_PRODUCT,
                              .number = (int64_t)all.coefficient,
                              .inputs = all.at,
                              .input_count = all.count,
                              .bound = bound});
}

node *term_product_of(graph *g, node *const *terms, int count) {
  node *product = g->one;
  for (int i = 0; i < count; i++) product = term_product(g, product, terms[i]);
  return product;
}

/* Whether `part` has gone into `whole` by this function, so that applying it again changes nothing.
 */
static bool is_part_of(const node *whole, int64_t kind, const node *part, int levels) {
  if (whole == part) return true;
  if (!levels || whole->kind != TERM_FUNCTION || whole->number != kind) return false;
  return is_part_of(whole->inputs[0], kind, part, levels - 1) ||
         is_part_of(whole->inputs[1], kind, part, levels - 1);
}

bool term_is_at_most(const node *a, const node *b) {
  return (term_is_constant(b) && a->bound <= b->number) || term_is(a, 0) ||
         is_part_of(a, SIZE_MINIMUM, b, MAX_LEVELS);
}

node *term_function(graph *g, size_kind kind, node *const *inputs, int64_t bound) {
  node *in[] = {inputs[0], inputs[1], inputs[2], inputs[3]};
  if (kind == SIZE_WITHIN) kind = SIZE_MINIMUM;
  if (kind == SIZE_MINIMUM || kind == SIZE_MAXIMUM || kind == SIZE_REPEAT) {
    if (in[0]->id > in[1]->id) in[0] = inputs[1], in[1] = inputs[0];
    if (is_part_of(in[1], kind, in[0], MAX_LEVELS)) return in[1];
  }
  return graph_add(g, &(node){.kind = TERM_FUNCTION,
                              .number = kind,
                              .inputs = in,
                              .input_count = kind == SIZE_CHOICE ? 4 : 2,
                              .bound = bound});
}

node *term_repeat(graph *g, node *size, node *stride) {
  if (term_is(size, 1) || term_is(stride, 0)) return g->zero;
  return term_is_constant(size) ? stride : term_of_two(g, TERM_REPEAT, size, stride, INT64_MAX);
}

/* A scalar as a sum of multiples of sizes and a constant. No partial sum passes `magnitude`. */
typedef struct size_sum {
  node *sizes;
  int64_t constant, magnitude;
  int visits;
} size_sum;

static bool add_to_sum(graph *g, size_sum *sum, node *scalar_array, int64_t factor) {
  node *n = array_base(scalar_array);
  int64_t value;
  if (++sum->visits > MAX_SUMMED || (n->type != HLO_S32 && n->type != HLO_S64) ||
      n->type != scalar_array->type || llabs(factor) > INT32_MAX || sum->magnitude > INT32_MAX)
    return false;
  if (array_known_index(g, scalar_array, &value)) {
    if (value < -INT32_MAX || value > INT32_MAX) return false;
    sum->constant += factor * value;
    sum->magnitude += llabs(factor * value);
    return true;
  }
  if (n->kind == NODE_FROM_TERM && factor > 0 && n->inputs[0]->bound <= INT32_MAX) {
    sum->sizes = term_sum(g, sum->sizes, term_product(g, n->inputs[0], term_constant(g, factor)));
    sum->magnitude += factor * n->inputs[0]->bound;
    return true;
  }
  if (n->kind != NODE_ELEMENTWISE || n->rank) return false;
  switch (n->code) {
  case OP_CONVERT: return add_to_sum(g, sum, n->inputs[0], factor);
  case OP_ADD:
  case OP_SUBTRACT:
    return add_to_sum(g, sum, n->inputs[0], factor) &&
           add_to_sum(g, sum, n->inputs[1], n->code == OP_ADD ? factor : -factor);
  case OP_MULTIPLY:
    return array_known_index(g, n->inputs[1], &value) && value > 0 && value <= INT32_MAX &&
           add_to_sum(g, sum, n->inputs[0], factor * value);
  default: return false;
  }
}

/* Frontends add sizes up as scalars, so this finds that a mask is as long as a concatenation. NULL
 * unless the scalar is such a sum, and neither negative nor able to wrap. */
static node *as_sum_of_sizes(graph *g, node *scalar_array) {
  size_sum sum = {.sizes = g->zero};
  if (!add_to_sum(g, &sum, scalar_array, 1) || sum.constant < 0 || sum.magnitude > INT32_MAX)
    return NULL;
  return term_sum(g, sum.sizes, term_constant(g, sum.constant));
}

node *term_clamp(graph *g, node *scalar_array, node *limit) {
  if (term_is_constant(limit) && limit->number <= 0) return g->zero;
  int64_t value;
  if (array_known_index(g, scalar_array, &value)) {
    if (value <= 0) return g->zero;
    if (term_is_constant(limit)) return value < limit->number ? term_constant(g, value) : limit;
  }
  node *base = array_base(scalar_array);
  if (base->kind == NODE_FROM_TERM && base->type == scalar_array->type && term_is_constant(limit) &&
      base->inputs[0]->bound <= limit->number)
    return base->inputs[0];
  node *sum = term_is_constant(limit) ? as_sum_of_sizes(g, scalar_array) : NULL;
  if (sum && sum->bound <= limit->number) return sum;
  return term_of_two(g, TERM_CLAMP, array_in_memory(g, scalar_array), limit, limit->bound);
}

node *term_outside(graph *g, node *scalar_array, node *limit) {
  int64_t value;
  if (array_known_index(g, scalar_array, &value) && term_is_constant(limit))
    return term_constant(g, value < 0 || value > limit->number);
  return term_of_two(g, TERM_OUTSIDE, array_in_memory(g, scalar_array), limit, 1);
}

node *term_output(graph *g, node *producer, size_t index, int64_t bound) {
  return graph_add(g, &(node){.kind = TERM_OUTPUT,
                              .number = (int64_t)index,
                              .inputs = &producer,
                              .input_count = 1,
                              .bound = bound});
}

bool terms_equal(node *const *a, node *const *b, int count) {
  for (int i = 0; i < count; i++)
    if (a[i] != b[i]) return false;
  return true;
}

int64_t terms_static_count(node *const *terms, int count) {
  int64_t product = 1;
  for (int i = 0; i < count; i++) {
    if (!term_is_constant(terms[i])) return -1;
    product *= terms[i]->number;
  }
  return product;
}
