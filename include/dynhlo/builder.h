/* Builders, which make computations and modules op by op. These rules hold for every function that
 * takes an `hlo_builder *`, here and in ops.h, dynamic.h and list.h:
 *
 * - A call that fails records its error and returns NULL. So does every later call on that builder,
 *   its parent and its sub-builders. hlo_build reports the first error, so nothing before it needs
 *   a check.
 * - Ops, shapes, computations and sub-builders belong to the root builder, and live until it is
 *   freed. Other arguments are copied.
 * - An operand must come from the very builder that is given it. A computation may come from any
 *   builder under the same root, and a shape from anywhere.
 * - One thread at a time may use a root builder and its sub-builders. */
#ifndef DYNHLO_BUILDER_H
#define DYNHLO_BUILDER_H

#include "dynhlo/module.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hlo_builder hlo_builder;

/* Makes a root builder, or with a `parent` a sub-builder for a computation that will be called.
 * Never returns NULL: when memory runs out, the builder that it returns holds that error. */
HLO_API hlo_builder *hlo_builder_new(const char *name, hlo_builder *parent);

/* Frees a root builder and all that it owns; its modules live on. Ignores a sub-builder. */
HLO_API void hlo_builder_free(hlo_builder *builder);

/* The first error, or NULL. The builder keeps it. */
HLO_API const hlo_error *hlo_builder_error(const hlo_builder *builder);

/* Hands the first error, or NULL, to the caller, and lets the builder go on. */
HLO_API hlo_error *hlo_builder_take_error(hlo_builder *builder);

/* Records an error of the caller's own, unless there is one already. Returns NULL. */
HLO_API hlo_op *hlo_builder_fail(hlo_builder *builder, const char *message);

/* Marks later ops, of all builders under this root, with a name and a place in the frontend's
 * source. Errors cite them, and modules keep them as metadata. Either string may be NULL. */
HLO_API void hlo_builder_set_source(hlo_builder *builder, const char *name, const char *file,
                                    int32_t line);

/* From now on, all builders under this root keep the run-time checks of ops whose values nothing
 * needs, so that a program fails wherever it would if each op ran at once. For a frontend that
 * makes one computation with each builder. */
HLO_API void hlo_builder_keep_unused_checks(hlo_builder *builder);

/* Makes a module that returns `root`, or reports the first error. It holds the parameters, the ops
 * with side effects and what those and `root` need. The builder can go on, or be freed. */
HLO_API hlo_error *hlo_build(hlo_builder *builder, hlo_op *root, hlo_module **module);

/* The same, but makes a computation for other ops to call. */
HLO_API const hlo_computation *hlo_build_computation(hlo_builder *builder, hlo_op *root);

/* Makes a module whose entry is `computation`, or reports the first error. */
HLO_API hlo_error *hlo_build_module(hlo_builder *builder, const hlo_computation *computation,
                                    hlo_module **module);

/* Returns a module's entry. The builder takes a reference to the module, and from then on accepts
 * all of its computations. If the module has a source of derivatives (transforms.h), the result
 * is a call of the entry that carries that source. */
HLO_API const hlo_computation *hlo_import(hlo_builder *builder, const hlo_module *module);

/* Copies a computation's ops, with `operands` for its parameters, and returns its root's copy. */
HLO_API hlo_op *hlo_inline(hlo_builder *builder, const hlo_computation *computation,
                           hlo_op *const *operands, size_t count);

/* Adds an op with the opcode, attributes and source of `op`, which may come from anywhere, on new
 * operands. It calls `callees`, or if that is NULL what `op` calls (import their module first).
 * `shape`, if not NULL, replaces what `op` declares, where operands do not settle the result. */
HLO_API hlo_op *hlo_copy_op(hlo_builder *builder, const hlo_op *op, hlo_op *const *operands,
                            size_t count, const hlo_computation *const *callees,
                            const hlo_shape *shape);

/* Reads a shape in HLO syntax, such as "f32[<=8,3]" or "(s32[], pred[2])". */
HLO_API const hlo_shape *hlo_shape_of(hlo_builder *builder, const char *text);

/* An array's shape. `dynamic` is NULL, or has a flag per dimension that makes its size a bound. */
HLO_API const hlo_shape *hlo_array_shape(hlo_builder *builder, hlo_type type, const int64_t *dims,
                                         const int32_t *dynamic, size_t rank);

/* A tuple's shape. */
HLO_API const hlo_shape *hlo_tuple_shape(hlo_builder *builder, const hlo_shape *const *elements,
                                         size_t count);

/* A parameter. Numbers run from 0 without gaps, in any order. `name` may be NULL. */
HLO_API hlo_op *hlo_parameter(hlo_builder *builder, int64_t number, const hlo_shape *shape,
                              const char *name);

/* A constant array, from a copy of `data` in row-major order, or of zeros if `data` is NULL. */
HLO_API hlo_op *hlo_constant(hlo_builder *builder, hlo_type type, const int64_t *dims, size_t rank,
                             const void *data);

/* A constant that takes a reference to an array or a tuple, and does not copy it. */
HLO_API hlo_op *hlo_constant_literal(hlo_builder *builder, const hlo_literal *literal);

/* A scalar of any type: an integer, converted as hlo_convert_element_type would. */
HLO_API hlo_op *hlo_constant_int(hlo_builder *builder, hlo_type type, int64_t value);

/* A scalar of any type: a double, converted as hlo_convert_element_type would. */
HLO_API hlo_op *hlo_constant_float(hlo_builder *builder, hlo_type type, double value);

/* A scalar with a real type's least value: minus infinity, where the type has it. */
HLO_API hlo_op *hlo_min_value(hlo_builder *builder, hlo_type type);

/* A scalar with a real type's greatest value: infinity, where the type has it. */
HLO_API hlo_op *hlo_max_value(hlo_builder *builder, hlo_type type);

/* A computation of two scalars, for reductions and scatters. `opcode` is that of an element-wise
 * op in HLO text, such as "add", "multiply", "maximum", "minimum", "and" or "or". */
HLO_API const hlo_computation *hlo_reducer(hlo_builder *builder, const char *opcode, hlo_type type);

/* A comparator for hlo_sort on operands of these types, by the first of them. Floats are in total
 * order: -NaN, -inf, ..., -0, +0, ..., inf, NaN. */
HLO_API const hlo_computation *hlo_comparator(hlo_builder *builder, const hlo_type *types,
                                              size_t count, int32_t descending);

#ifdef __cplusplus
}
#endif
#endif
