/* The branches, conditions and bodies that an hlo_build_function builds. HLO's computations see
 * only their parameters, so what such a function captures is passed beside its operand. Everything
 * here raises. */
#ifndef BUILDER_DYNAMIC_CLOSURE_H
#define BUILDER_DYNAMIC_CLOSURE_H

#include "builder/dynamic/toolkit.h"

typedef VECTOR(hlo_op *) captured_ops;

typedef struct closure {
  hlo_builder *outer;
  captured_ops captured; /* The outer builder's. Each has a parameter, after the operand's. */
  int depth;
  struct body_draft *draft; /* That of the nearest loop's body around it, or NULL. */
} closure;

typedef struct built_function {
  hlo_builder *builder;
  hlo_op *parameter, *result;
} built_function;

/* NULL for a builder that function_start did not make. */
closure *closure_of(const hlo_builder *builder);

built_function function_start(hlo_builder *outer, const char *name, const hlo_shape *operand);

/* Adds what the function captures to a list that lacks it, in scratch(). */
void add_captured(captured_ops *all, built_function function);

/* The operand, or if anything is captured the tuple of it and those ops. */
hlo_op *with_captured(hlo_builder *builder, hlo_op *operand, captured_ops all);

/* A computation of with_captured's value. If it `hands_on`, its result is of that form too. */
const hlo_computation *function_finish(built_function function, captured_ops all, bool hands_on);

#endif
