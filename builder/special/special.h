/* Functions that HLO has no op for. Each is a call of its series that says which function it is, so
 * that derivatives need not go through the series. */
#ifndef BUILDER_SPECIAL_SPECIAL_H
#define BUILDER_SPECIAL_SPECIAL_H

#include "builder/parts.h"

typedef enum special_id {
  SPECIAL_BESSEL_I0E,
  SPECIAL_BESSEL_I1E,
  SPECIAL_DIGAMMA,
  SPECIAL_ERF_INV,
  SPECIAL_ERFC,
  SPECIAL_LGAMMA,
  SPECIAL_POLYGAMMA,
  SPECIAL_ZETA,
  SPECIAL_COUNT
} special_id;

typedef struct special_function {
  const char *name; /* CHLO's. */
  hlo_op *(*unary)(hlo_builder *builder, hlo_op *x);
  hlo_op *(*binary)(hlo_builder *builder, hlo_op *x, hlo_op *y);
  bool is_accurate_in_f32; /* The others are computed in f64 for every type. */
} special_function;

extern const special_function special_functions[SPECIAL_COUNT];

/* Each gives NULL if there is none. */
const special_function *special_function_named(const char *name);
const special_function *special_function_of(const hlo_op *op);

/* On floats. A unary function takes its operand twice. */
hlo_op *add_special(hlo_builder *builder, const special_function *function, hlo_op *first,
                    hlo_op *last);

#endif
