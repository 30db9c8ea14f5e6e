/* What the readers of text and of bytecode share. */
#ifndef STABLEHLO_MLIR_TREE_H
#define STABLEHLO_MLIR_TREE_H

#include "stablehlo/mlir/mlir.h"

#include <string.h>

enum { MLIR_MAX_NESTING = 100 };

typedef VECTOR(const hlo_shape *) mlir_types;
typedef VECTOR(mlir_op *) mlir_ops;

static inline bool spells(byte_string word, const char *spelling) {
  return word.size == strlen(spelling) && (!word.size || !memcmp(word.at, spelling, word.size));
}

/* tree.c */

mlir_value *mlir_new_value(mlir_module *module, const hlo_shape *type);

/* Notes a value, defined inside `level` of the open ops, in each op whose regions it enters. The
 * last open op is the one that uses it. */
void mlir_capture(map *captures, mlir_ops open_ops, mlir_value *value, size_t level);

mlir_attribute mlir_integer_attribute(const char *name, int64_t value, size_t at);

/* Sets the weight, from its own bytes and its items' weights. */
mlir_attribute mlir_weighed(mlir_attribute attribute, size_t own_bytes);

/* shapes.c */

/* From a name such as `ui8`. */
hlo_type mlir_element_type(mlir_module *module, size_t at, byte_string name);
hlo_type mlir_complex_type(mlir_module *module, size_t at, hlo_type part);
_Noreturn void mlir_refuse_quantized(mlir_module *module, size_t at);
_Noreturn void mlir_refuse_unranked(mlir_module *module, size_t at);

/* Gives a tensor type the bounds in its encoding. */
void mlir_set_bounds(mlir_module *module, hlo_shape *type, mlir_attribute encoding);
void mlir_require_fewer_elements(mlir_module *module, size_t at, const hlo_shape *type);
void mlir_require_static_tensor(mlir_module *module, size_t at, const hlo_shape *type);

/* A constant's bytes are all its elements, one that stands for all, or eight booleans each. The
 * caller copies them to the start of this literal's data, and then unpacks them. */
hlo_literal *mlir_literal_for_bytes(mlir_module *module, size_t at, const hlo_shape *type,
                                    size_t given);
void mlir_unpack_bytes(hlo_literal *literal, size_t given);

#endif
