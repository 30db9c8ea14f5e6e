/* Literals inside the library. The functions that make one return it *held by scratch()*: it lives
 * until that arena is rewound or its trap ends. To keep it longer, retain it or literal_hold it. */
#ifndef HLO_LITERAL_H
#define HLO_LITERAL_H

#include "dynhlo/literal.h"
#include "hlo/shape.h"

#include <stdatomic.h>

struct hlo_literal {
  atomic_size_t references;
  void *data;             /* Arrays. Only the holder of the sole reference may write to it. */
  hlo_literal **elements; /* Tuples: `shape.count` references. */
  void (*release)(void *context); /* Lets go of `data` that is not part of this allocation. */
  void *context;
  bool owns_data;               /* Nothing else can see the `data` that `release` lets go of. */
  bool is_lent;                 /* `data` is a caller's, so the array is not resident. */
  atomic_bool is_exposed;       /* A caller was told that it may change the elements. */
  uint8_t turned_axis;          /* If not 0, `context` is its stored form: see turned.h. */
  _Atomic uint32_t first_asker; /* The first run that wanted a derived copy, or 0. */
  _Atomic(struct derived_part *) derived; /* See derived.h. */
  _Atomic(hlo_literal *) in_order;        /* If it is turned: NULL, or its row-major copy. */
  hlo_shape shape;                        /* Actual sizes: nothing dynamic, no layout. */
};

/* An array with the type and dimensions of `shape`, or a token. literal_new leaves the elements
 * unset. literal_zeros also takes tuples. */
hlo_literal *literal_new(const hlo_shape *shape);
hlo_literal *literal_zeros(const hlo_shape *shape);

hlo_literal *literal_scalar(hlo_type type, scalar value);
hlo_literal *literal_tuple(hlo_literal *const *elements, size_t count);

/* The value with `change` of each of its elements; itself if that changes none, or it has none. */
hlo_literal *literal_with_elements(const hlo_literal *value,
                                   hlo_literal *(*change)(const hlo_literal *element));

/* An array over `data`. `release`, if not NULL, is called even when this raises. */
hlo_literal *literal_wrap(const hlo_shape *shape, const void *data, void (*release)(void *),
                          void *context);

/* An array over memory that `owner` holds, such as its own elements under another shape. */
hlo_literal *literal_alias(const hlo_literal *owner, const hlo_shape *shape, const void *data);

hlo_literal *literal_convert(const hlo_literal *literal, hlo_type type);

/* Adds a reference that `memory` holds, and returns the literal. */
hlo_literal *literal_hold(arena *memory, const hlo_literal *literal);

/* Hands the caller's reference over to scratch(), and returns the literal. */
hlo_literal *literal_adopt(hlo_literal *literal);

/* Whether the caller has the only reference to elements that the literal itself allocated. */
bool literal_is_writable(const hlo_literal *literal);

/* hlo_literal_is_shared, for the library's own use. */
bool literal_is_shared(const hlo_literal *literal);

/* Equal shapes and equal bits. */
bool literal_equal(const hlo_literal *a, const hlo_literal *b);

static inline scalar literal_get(const hlo_literal *literal, int64_t index) {
  return scalar_load(literal->shape.type, literal->data, index);
}
static inline void literal_set(hlo_literal *literal, int64_t index, scalar value) {
  scalar_store(literal->shape.type, literal->data, index, value);
}

#endif
