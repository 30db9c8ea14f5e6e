/* What a module's aliases and buffer donors say. A *leaf* is an array or a token. */
#ifndef HLO_DONATION_H
#define HLO_DONATION_H

#include "hlo/ir.h"

typedef struct marked_leaf {
  const hlo_shape *shape;
  bool is_marked;
} marked_leaf;

typedef VECTOR(marked_leaf) marked_leaves;

typedef struct donations {
  bool *parameters;      /* By number: whether it has a donated leaf. */
  marked_leaves donated; /* The leaves of all parameters. */
  marked_leaves results; /* Marked as hlo_executable_returns_donated says. */
} donations;

/* An alias or a donor that names nothing is ignored, since neither changes a value. */
donations donations_of(arena *memory, const hlo_module *module);

/* hlo_module_donate. The result is held by scratch(). */
hlo_module *module_donating(const hlo_module *module, int_list parameters);

#endif
