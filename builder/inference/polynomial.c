#include "builder/inference/polynomial.h"

#include <string.h>

enum { MAX_DEGREE = 6, MAX_TERMS = 12, SPLIT_DEPTH = 4 };

typedef struct term {
  int64_t coefficient;
  uint32_t factors[MAX_DEGREE]; /* Symbols' numbers, from the highest down, then zeros. */
} term;

struct polynomial {
  interval range;
  bool has_range;
  int count;
  const term *terms; /* In the order of their factors' bytes. */
};

static const interval unlimited = {-WIDE_LIMIT, WIDE_LIMIT};

static wide saturate(wide value) { return wide_max(-WIDE_LIMIT, wide_min(value, WIDE_LIMIT)); }

/* A bound that has saturated on the wrong side would claim too much, so it is pulled far back. */
static interval bounded(wide lower, wide upper) {
  return (interval){wide_min(saturate(lower), WIDE_LIMIT / 2),
                    wide_max(saturate(upper), -WIDE_LIMIT / 2)};
}

interval interval_meet(interval a, interval b) {
  interval both = {wide_max(a.lower, b.lower), wide_min(a.upper, b.upper)};
  if (both.lower <= both.upper) return both;
  return interval_of(a.upper < b.lower ? b.lower : b.upper);
}

interval interval_add(interval a, interval b) {
  return bounded(a.lower == -WIDE_LIMIT || b.lower == -WIDE_LIMIT ? -WIDE_LIMIT : a.lower + b.lower,
                 a.upper == WIDE_LIMIT || b.upper == WIDE_LIMIT ? WIDE_LIMIT : a.upper + b.upper);
}

interval interval_subtract(interval a, interval b) {
  return interval_add(a, (interval){-b.upper, -b.lower});
}

static wide times(wide a, wide b) {
  wide product;
  if (!__builtin_mul_overflow(a, b, &product)) return saturate(product);
  return (a < 0) == (b < 0) ? WIDE_LIMIT : -WIDE_LIMIT;
}

interval interval_multiply(interval a, interval b) {
  wide w = times(a.lower, b.lower), x = times(a.lower, b.upper);
  wide y = times(a.upper, b.lower), z = times(a.upper, b.upper);
  return bounded(wide_min(wide_min(w, x), wide_min(y, z)),
                 wide_max(wide_max(w, x), wide_max(y, z)));
}

/* A polynomial being put together. */
typedef struct sum {
  term terms[MAX_TERMS];
  int count;
  bool overflowed;
} sum;

static void add_term(sum *total, term added) {
  int at = 0, order = 1;
  while (at < total->count &&
         (order = memcmp(total->terms[at].factors, added.factors, sizeof added.factors)) < 0)
    at++;
  term *place = &total->terms[at];
  if (at < total->count && order == 0) {
    total->overflowed |=
        __builtin_add_overflow(place->coefficient, added.coefficient, &place->coefficient);
    if (!place->coefficient)
      memmove(place, place + 1, (size_t)(--total->count - at) * sizeof *place);
  } else if (added.coefficient && total->count == MAX_TERMS) {
    total->overflowed = true;
  } else if (added.coefficient) {
    memmove(place + 1, place, (size_t)(total->count++ - at) * sizeof *place);
    *place = added;
  }
}

static void add_product(sum *total, const term *a, const term *b) {
  term product = {0};
  total->overflowed |= __builtin_mul_overflow(a->coefficient, b->coefficient, &product.coefficient);
  int i = 0, j = 0;
  for (int k = 0; k < MAX_DEGREE; k++)
    product.factors[k] = a->factors[i] >= b->factors[j] ? a->factors[i++] : b->factors[j++];
  total->overflowed |= (i < MAX_DEGREE && a->factors[i]) || (j < MAX_DEGREE && b->factors[j]);
  add_term(total, product);
}

static const polynomial *intern(algebra *ring, const sum *total) {
  if (total->overflowed) return NULL;
  void **slot = map_slot(&ring->polynomials, total->terms, (size_t)total->count * sizeof(term));
  if (!*slot) {
    polynomial *form = NEW(ring->memory, polynomial);
    form->terms = arena_copy(ring->memory, total->terms, (size_t)total->count, sizeof(term));
    form->count = total->count;
    *slot = form;
  }
  return *slot;
}

const polynomial *polynomial_constant(algebra *ring, wide value) {
  sum total = {.overflowed = value < INT64_MIN || value > INT64_MAX};
  add_term(&total, (term){.coefficient = (int64_t)value});
  return intern(ring, &total);
}

static const symbol *symbol_numbered(const algebra *ring, uint32_t number) {
  return &ring->symbols.at[number - 1];
}

static uint32_t newest_source(const algebra *ring, const polynomial *form) {
  uint32_t newest = 0;
  for (int i = 0; form && i < form->count; i++)
    for (int k = 0; k < MAX_DEGREE && form->terms[i].factors[k]; k++) {
      uint32_t source = symbol_numbered(ring, form->terms[i].factors[k])->newest_source;
      if (source > newest) newest = source;
    }
  return newest;
}

bool polynomial_predates(const algebra *ring, const polynomial *form, size_t symbol_count) {
  return form && newest_source(ring, form) <= symbol_count;
}

const polynomial *polynomial_symbol(algebra *ring, symbol definition) {
  bool settled = definition.kind != SYMBOL_FREE && definition.kind != SYMBOL_BETWEEN;
  if (definition.kind == SYMBOL_BETWEEN && definition.a == definition.b) settled = true;
  if (definition.kind != SYMBOL_FREE && (!definition.a || !definition.b)) return NULL;
  uint32_t number = (uint32_t)ring->symbols.count + 1;
  uint32_t from_a = newest_source(ring, definition.a), from_b = newest_source(ring, definition.b);
  definition.newest_source = !settled ? number : from_a > from_b ? from_a : from_b;
  /* The range is part of the key: it may hold only where the symbol was derived, as in a branch. */
  void *unshared = NULL;
  void **slot = settled ? map_slot(&ring->functions, &definition, sizeof definition) : &unshared;
  if (!*slot) {
    PUSH(ring->memory, ring->symbols, definition);
    *slot = (void *)intern(ring, &(sum){.terms = {{1, {number}}}, .count = 1});
  }
  return *slot;
}

const polynomial *polynomial_add(algebra *ring, const polynomial *a, int64_t factor,
                                 const polynomial *b) {
  if (!a || !b) return NULL;
  sum total = {0};
  for (int i = 0; i < a->count; i++) add_term(&total, a->terms[i]);
  for (int i = 0; i < b->count; i++)
    add_product(&total, &b->terms[i], &(term){.coefficient = factor});
  return intern(ring, &total);
}

const polynomial *polynomial_multiply(algebra *ring, const polynomial *a, const polynomial *b) {
  if (!a || !b) return NULL;
  sum total = {0};
  for (int i = 0; i < a->count; i++)
    for (int j = 0; j < b->count; j++) add_product(&total, &a->terms[i], &b->terms[j]);
  return intern(ring, &total);
}

/* Takes one occurrence of a symbol out of a term, if it has one. */
static bool remove_factor(term *from, uint32_t number) {
  for (int k = 0; k < MAX_DEGREE; k++) {
    if (from->factors[k] != number) continue;
    memmove(&from->factors[k], &from->factors[k + 1], (size_t)(MAX_DEGREE - 1 - k) * sizeof number);
    from->factors[MAX_DEGREE - 1] = 0;
    return true;
  }
  return false;
}

const polynomial *polynomial_divide(algebra *ring, const polynomial *a, const polynomial *divisor) {
  if (!a || !divisor || divisor->count != 1 || divisor->terms[0].coefficient < 1) return NULL;
  const term *by = &divisor->terms[0];
  sum total = {0};
  for (int i = 0; i < a->count; i++) {
    term quotient = a->terms[i];
    if (quotient.coefficient % by->coefficient) return NULL;
    quotient.coefficient /= by->coefficient;
    for (int k = 0; k < MAX_DEGREE && by->factors[k]; k++)
      if (!remove_factor(&quotient, by->factors[k])) return NULL;
    add_term(&total, quotient);
  }
  return intern(ring, &total);
}

static interval term_range(const algebra *ring, const term *one) {
  interval range = interval_of(one->coefficient);
  for (int k = 0; k < MAX_DEGREE && one->factors[k]; k++) {
    interval factor = symbol_numbered(ring, one->factors[k])->range;
    if (k + 1 < MAX_DEGREE && one->factors[k + 1] == one->factors[k]) {
      factor = interval_meet(interval_multiply(factor, factor), (interval){0, WIDE_LIMIT});
      k++;
    }
    range = interval_multiply(range, factor);
  }
  return range;
}

/* The newest symbol in the sum that lies between two polynomials, or 0. */
static uint32_t symbol_to_split(const algebra *ring, const sum *total) {
  uint32_t newest = 0;
  for (int i = 0; i < total->count; i++)
    for (int k = 0; k < MAX_DEGREE && total->terms[i].factors[k] > newest; k++) {
      int kind = symbol_numbered(ring, total->terms[i].factors[k])->kind;
      if (kind >= SYMBOL_BETWEEN && kind <= SYMBOL_MAXIMUM) newest = total->terms[i].factors[k];
    }
  return newest;
}

/* What lies between a symbol's two polynomials is the symbol times this. */
static int64_t scale_of(const symbol *split) {
  return split->kind == SYMBOL_QUOTIENT ? split->tag : 1;
}

/* The integers that, times `scale`, lie in the range. */
static interval unscaled(interval range, wide scale) {
  if (range.lower > -WIDE_LIMIT) range.lower = range.lower / scale + (range.lower % scale > 0);
  if (range.upper < WIDE_LIMIT) range.upper = range.upper / scale - (range.upper % scale < 0);
  return range;
}

/* Replaces one occurrence of the symbol in each term, so that the sum is linear in what is
 * replaced. `slope` gets the range of its coefficient. The whole is multiplied by the symbol's
 * scale. */
static sum substitute(const algebra *ring, const sum *total, uint32_t number,
                      const polynomial *value, interval *slope) {
  sum replaced = {0};
  *slope = interval_of(0);
  for (int i = 0; i < total->count; i++) {
    term rest = total->terms[i];
    if (!remove_factor(&rest, number)) {
      add_product(&replaced, &rest,
                  &(term){.coefficient = scale_of(symbol_numbered(ring, number))});
      continue;
    }
    *slope = interval_add(*slope, term_range(ring, &rest));
    for (int j = 0; j < value->count; j++) add_product(&replaced, &rest, &value->terms[j]);
  }
  return replaced;
}

/* Term by term, and then tightened by trying both ends of a symbol that lies between two
 * polynomials: that is what shows `n - min(n, 3)` not to be negative. */
static interval sum_range(const algebra *ring, const sum *total, int depth) {
  if (total->overflowed) return unlimited;
  interval range = interval_of(0), slope;
  for (int i = 0; i < total->count; i++)
    range = interval_add(range, term_range(ring, &total->terms[i]));
  uint32_t number = depth && total->count > 1 ? symbol_to_split(ring, total) : 0;
  if (!number) return range;

  const symbol *split = symbol_numbered(ring, number);
  sum with_a = substitute(ring, total, number, split->a, &slope);
  sum with_b = substitute(ring, total, number, split->b, &slope);
  interval a = sum_range(ring, &with_a, depth - 1), b = sum_range(ring, &with_b, depth - 1);
  interval either = interval_hull(a, b);
  if (split->kind >= SYMBOL_MINIMUM && (slope.lower >= 0 || slope.upper <= 0)) {
    if ((split->kind == SYMBOL_MINIMUM) == (slope.lower >= 0))
      either.upper = wide_min(a.upper, b.upper);
    else
      either.lower = wide_max(a.lower, b.lower);
  }
  return interval_meet(range, unscaled(either, scale_of(split)));
}

interval polynomial_range(algebra *ring, const polynomial *form) {
  if (!form) return unlimited;
  if (!form->has_range) {
    sum total = {.count = form->count};
    for (int i = 0; i < form->count; i++) total.terms[i] = form->terms[i];
    polynomial *cached = (polynomial *)form;
    cached->range = sum_range(ring, &total, SPLIT_DEPTH);
    cached->has_range = true;
  }
  return form->range;
}

symbol polynomial_as_symbol(const algebra *ring, const polynomial *form) {
  if (!form || form->count != 1) return (symbol){.kind = SYMBOL_FREE};
  const term *only = &form->terms[0];
  if (only->coefficient != 1 || !only->factors[0] || only->factors[1])
    return (symbol){.kind = SYMBOL_FREE};
  return *symbol_numbered(ring, only->factors[0]);
}

int64_t polynomial_coefficient(const polynomial *form, const polynomial *variable) {
  for (int i = 0; i < form->count; i++)
    if (memcmp(form->terms[i].factors, variable->terms[0].factors, sizeof form->terms[i].factors) ==
        0)
      return form->terms[i].coefficient;
  return 0;
}
