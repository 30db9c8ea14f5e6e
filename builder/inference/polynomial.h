/* Integers that are not known, as polynomials over symbols. This is how `(n + m) - n` comes to be
 * bounded like `m`. Polynomials are interned, so equal ones are the same pointer. An operation
 * whose result would be too large gives NULL, and so does any operation on NULL. */
#ifndef BUILDER_INFERENCE_POLYNOMIAL_H
#define BUILDER_INFERENCE_POLYNOMIAL_H

#include "hlo/base/map.h"

#include <stdbool.h>

/* Holds every s64 and u64. Arithmetic on it saturates at WIDE_LIMIT, which stands for infinity. */
typedef __int128 wide;
#define WIDE_LIMIT ((wide)1 << 100)

static inline wide wide_min(wide a, wide b) { return a < b ? a : b; }
static inline wide wide_max(wide a, wide b) { return a > b ? a : b; }

typedef struct interval {
  wide lower, upper;
} interval;

static inline interval interval_of(wide value) { return (interval){value, value}; }
static inline interval interval_hull(interval a, interval b) {
  return (interval){wide_min(a.lower, b.lower), wide_max(a.upper, b.upper)};
}
static inline bool interval_within(interval inner, interval outer) {
  return inner.lower >= outer.lower && inner.upper <= outer.upper;
}
static inline bool interval_has(interval range, wide value) {
  return range.lower <= value && value <= range.upper;
}

/* What the two share. If that is nothing then no run gets here, and any answer holds. */
interval interval_meet(interval a, interval b);
interval interval_add(interval a, interval b);
interval interval_subtract(interval a, interval b);
interval interval_multiply(interval a, interval b);

typedef struct polynomial polynomial;

typedef enum symbol_kind {
  SYMBOL_FREE,     /* Related to nothing. */
  SYMBOL_FUNCTION, /* Some function of a and b, told from others by its tag. */
  SYMBOL_BETWEEN,  /* Somewhere from a to b, in either order. */
  SYMBOL_QUOTIENT, /* Its tag, which is above 1, times it lies from a to b. */
  SYMBOL_MINIMUM,
  SYMBOL_MAXIMUM,
  SYMBOL_POSITIVE, /* 1 if a > 0, else 0. */
  SYMBOL_NONZERO   /* 1 if a != 0, else 0. */
} symbol_kind;

typedef struct symbol {
  interval range;
  const polynomial *a, *b;
  int32_t kind, tag;
  uint32_t newest_source; /* The last-made symbol that its value is not a function of others. */
  uint32_t unused;        /* Symbols are compared as bytes, so they have no padding. */
} symbol;

typedef struct algebra {
  arena *memory;
  map polynomials, functions;
  VECTOR(symbol) symbols; /* Numbered from 1. */
} algebra;

const polynomial *polynomial_constant(algebra *ring, wide value);

/* A symbol. Equal definitions give the same one, except for the FREE and BETWEEN kinds, which do
 * not settle their value. */
const polynomial *polynomial_symbol(algebra *ring, symbol definition);

/* a + factor * b */
const polynomial *polynomial_add(algebra *ring, const polynomial *a, int64_t factor,
                                 const polynomial *b);
const polynomial *polynomial_multiply(algebra *ring, const polynomial *a, const polynomial *b);

/* The exact quotient by a single term, or NULL if there is none. */
const polynomial *polynomial_divide(algebra *ring, const polynomial *a, const polynomial *divisor);

/* Unlimited for NULL. */
interval polynomial_range(algebra *ring, const polynomial *form);

/* The definition, if the polynomial is just one symbol; else a free one's. */
symbol polynomial_as_symbol(const algebra *ring, const polynomial *form);

/* Whether its value was settled before the algebra had more than `symbol_count` symbols. */
bool polynomial_predates(const algebra *ring, const polynomial *form, size_t symbol_count);

/* The coefficient of a polynomial that is one symbol, in the term that has no other. */
int64_t polynomial_coefficient(const polynomial *form, const polynomial *variable);

#endif
