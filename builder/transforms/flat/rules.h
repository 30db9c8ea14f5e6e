/* The derivative rules of calls, as both autodiff and vmap apply them. */
#ifndef BUILDER_TRANSFORMS_FLAT_RULES_H
#define BUILDER_TRANSFORMS_FLAT_RULES_H

#include "builder/transforms/flat/flat.h"

/* A stored rule takes arguments, results and a seed for every array, and gives only derivatives.
 * Any other is as hlo_derivative_function describes. */
typedef struct derivative_rule {
  const hlo_computation *computation; /* NULL to differentiate the callee. */
  bool is_reverse, is_stored;
} derivative_rule;

/* It is put at the start of a struct of its own, which lasts as long as any call that has it. */
typedef struct rule_source {
  /* May answer in the other mode. That rule is to be transposed, so it has no source itself. */
  derivative_rule (*derive)(hlo_builder *builder, const struct rule_source *source, int_list wrt,
                            bool is_reverse);
} rule_source;

typedef VECTOR(const hlo_shape *) shape_list;

shape_list leaf_shapes(const hlo_shape *shape);
shape_list parameter_leaf_shapes(const hlo_computation *computation);
shape_list shapes_of(op_vector ops);

/* Calls a computation whose arrays may have other tuples, bounds and marks than these operands, and
 * than the shapes that its results are to have. Raises if they differ in more than that. */
op_vector call_rule_on(sketch *sk, const hlo_computation *rule, op_vector operands,
                       shape_list results);

/* A sketch with a parameter for each shape. */
sketch *sketch_taking(hlo_builder *parent, const char *name, shape_list shapes,
                      op_vector *parameters);

/* That call, as a computation with a parameter for each array, and a flat tuple for a result. */
const hlo_computation *adapted_rule(hlo_builder *builder, const hlo_computation *rule,
                                    shape_list parameters, shape_list results);

/* Fails the run unless each dynamic size of a float or complex seed is that of its value. */
void require_sizes_of(sketch *sk, op_vector seeds, op_vector values, const char *what);

#endif
