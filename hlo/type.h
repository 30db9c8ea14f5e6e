/* The type table, and elements as values of the four domains that the reference computes in. */
#ifndef HLO_TYPE_H
#define HLO_TYPE_H

#include "dynhlo/shape.h"

#include <stdbool.h>

/* One bit each, so that the op table can give sets of them. */
typedef enum type_kind {
  KIND_NONE = 0, /* Tuples, tokens and opaque values. */
  KIND_PRED = 1,
  KIND_SIGNED = 2,
  KIND_UNSIGNED = 4,
  KIND_FLOAT = 8,
  KIND_COMPLEX = 16,
  KINDS_INTEGER = KIND_SIGNED | KIND_UNSIGNED,
  KINDS_BITS = KIND_PRED | KINDS_INTEGER,
  KINDS_INEXACT = KIND_FLOAT | KIND_COMPLEX,
  KINDS_NUMBER = KINDS_INTEGER | KINDS_INEXACT,
  KINDS_REAL = KINDS_BITS | KIND_FLOAT,
  KINDS_ALL = KIND_PRED | KINDS_NUMBER
} type_kind;

/* Which values a float format has beside the finite ones. */
typedef enum float_style {
  FLOAT_IEEE,     /* Infinities and NaNs at the top exponent. */
  FLOAT_FN,       /* No infinity; all ones is NaN. */
  FLOAT_FNUZ,     /* No infinity; what would be -0 is NaN. */
  FLOAT_FINITE,   /* No infinity and no NaN. */
  FLOAT_EXPONENT, /* No sign, mantissa, zero or infinity; all ones is NaN. */
} float_style;

typedef struct type_info {
  const char *name;
  type_kind kind;
  int bits, size; /* `size` is in stored bytes. */
  int exponent_bits, mantissa_bits, bias;
  float_style style;
} type_info;

/* XLA numbers its buffers among the types; they are none of ours. */
enum { XLA_BUFFER_TYPE = 34, TYPE_COUNT = HLO_F6E2M3FN + 1 };
extern const type_info type_table[TYPE_COUNT];

static inline bool type_is_valid(int64_t type) {
  return type > HLO_NO_TYPE && type < TYPE_COUNT && type != XLA_BUFFER_TYPE;
}
static inline bool type_is(hlo_type type, int kinds) { return type_table[type].kind & kinds; }
static inline size_t type_size(hlo_type type) { return (size_t)type_table[type].size; }
static inline const char *type_name(hlo_type type) { return type_table[type].name; }

/* HLO_NO_TYPE if there is none. */
hlo_type type_named(const char *name, size_t length);
hlo_type type_of_kind(type_kind kind, int bits); /* For floats, the IEEE type. */
hlo_type type_complex_of(hlo_type part);

/* The type of a complex type's parts; any other type itself. */
hlo_type type_real_of(hlo_type type);

/* The type in which a product of these two loses nothing of either: their own if they are equal,
 * or else one of f32, f64, c64 and c128. Integers are exact in f64 up to 53 bits. */
hlo_type type_for_product(hlo_type a, hlo_type b);

/* Signed types use `s`; unsigned types and pred use `u`; floats `f`; complex types `c`. */
typedef union scalar {
  int64_t s;
  uint64_t u;
  double f;
  double _Complex c;
} scalar;

scalar scalar_load(hlo_type type, const void *data, int64_t index);

/* Wraps an integer, or rounds a float to nearest even. pred stores whether `u` is not 0. */
void scalar_store(hlo_type type, void *data, int64_t index, scalar value);

/* What storing and loading the value would give. */
scalar scalar_narrow(hlo_type type, scalar value);

/* HLO's convert; the result is already narrowed. Floats saturate to integers, and NaN gives 0. */
scalar scalar_convert(hlo_type from, hlo_type to, scalar value);

/* An element of an integer array as an index or size: u64 saturates at INT64_MAX. */
int64_t scalar_load_index(hlo_type type, const void *data, int64_t index);

/* The least and greatest values of a real type: infinities where it has them. */
scalar type_lowest(hlo_type type);
scalar type_highest(hlo_type type);

/* The codec of every float narrower than f32. NaNs keep their sign and what fits of their payload.
 */
double small_float_decode(hlo_type type, uint32_t bits);
uint32_t small_float_encode(hlo_type type, double value);

#endif
