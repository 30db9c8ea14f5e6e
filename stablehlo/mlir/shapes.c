/* Which of MLIR's types are shapes, and how their elements lie in bytes, in text or in bytecode. */
#include "stablehlo/mlir/tree.h"

#include <limits.h>

/* MLIR writes f8E4M3FN for f8e4m3fn, i8 or si8 for s8, and ui8 for u8. */
static hlo_type element_type_named(byte_string word) {
  if (spells(word, "i1")) return HLO_PRED;
  if (spells(word, "index")) return HLO_S64;
  char name[24];
  if (word.size < 2 || word.size > sizeof name) return HLO_NO_TYPE;
  size_t size = 0;
  for (size_t i = 0; i < word.size; i++) {
    char letter = word.at[i];
    if (letter == 'i' && i == 1) continue;
    name[size++] = letter == 'i' ? 's' : letter >= 'A' && letter <= 'Z' ? letter | 32 : letter;
  }
  hlo_type type = type_named(name, size);
  return type_is(type, KINDS_INTEGER | KIND_FLOAT) ? type : HLO_NO_TYPE;
}

hlo_type mlir_element_type(mlir_module *module, size_t at, byte_string name) {
  hlo_type type = element_type_named(name);
  if (!type) mlir_fail(module, at, HLO_INVALID, "unknown type `%.*s`", (int)name.size, name.at);
  return type;
}

hlo_type mlir_complex_type(mlir_module *module, size_t at, hlo_type part) {
  if (part != HLO_F32 && part != HLO_F64) mlir_fail(module, at, HLO_INVALID, "expected f32 or f64");
  return type_complex_of(part);
}

void mlir_refuse_quantized(mlir_module *module, size_t at) {
  mlir_fail(module, at, HLO_UNSUPPORTED,
            "quantized types are not supported; pass the module with integer arithmetic in their "
            "place, as `stablehlo-opt --stablehlo-legalize-quant-to-math` writes it");
}

void mlir_refuse_unranked(mlir_module *module, size_t at) {
  mlir_fail(module, at, HLO_UNSUPPORTED, "every tensor's rank must be given");
}

void mlir_set_bounds(mlir_module *module, hlo_shape *type, mlir_attribute encoding) {
  const mlir_attribute *bounds =
      encoding.kind == MLIR_RECORD ? mlir_find(encoding.items, "bounds") : &encoding;
  if (!bounds || bounds->kind != MLIR_LIST || bounds->items.count != (size_t)type->rank)
    mlir_fail(module, encoding.at, HLO_INVALID,
              "expected #stablehlo.bounds<...>, with an entry for each dimension");
  for (int d = 0; d < type->rank; d++) {
    const mlir_attribute *bound = &bounds->items.at[d];
    if (spells(bound->text, "?")) continue;
    int64_t value = mlir_integer(module, bound);
    if (!dim_is_dynamic(type, d) || value < 0)
      mlir_fail(module, bound->at, HLO_INVALID,
                "a bound belongs to a `?` dimension, and is not negative");
    if (value > MAX_DYNAMIC_BOUND)
      mlir_fail(module, bound->at, HLO_LIMIT, "this bound is above the limit of %lld",
                (long long)MAX_DYNAMIC_BOUND);
    type->dims[d] = value;
  }
}

void mlir_require_fewer_elements(mlir_module *module, size_t at, const hlo_shape *type) {
  int64_t count = 1;
  for (int d = 0; d < type->rank; d++)
    if (type->dims[d] > 0 &&
        (__builtin_mul_overflow(count, type->dims[d], &count) || count > MAX_ELEMENTS))
      mlir_fail(module, at, HLO_LIMIT, "this type has too many elements");
}

void mlir_require_static_tensor(mlir_module *module, size_t at, const hlo_shape *type) {
  if (!shape_is_array(type) || type->dynamic)
    mlir_fail(module, at, HLO_INVALID, "a constant's type must be a tensor of static shape");
}

hlo_literal *mlir_literal_for_bytes(mlir_module *module, size_t at, const hlo_shape *type,
                                    size_t given) {
  size_t wanted = shape_byte_size(type);
  if (given == wanted || (type->type == HLO_PRED && given == (wanted + 7) / 8))
    return literal_new(type);
  if (given != type_size(type->type))
    mlir_fail(module, at, HLO_INVALID, "%s takes %zu bytes, but %zu are given",
              mlir_type_string(type), wanted, given);
  return literal_new(&(hlo_shape){.type = type->type});
}

void mlir_unpack_bytes(hlo_literal *literal, size_t given) {
  int bits = literal->shape.type == HLO_PRED ? 1 : type_table[literal->shape.type].bits;
  if (bits >= CHAR_BIT) return;
  uint8_t *bytes = literal->data;
  size_t size = shape_byte_size(&literal->shape);
  for (size_t i = size; i--;)
    bytes[i] = (given < size ? bytes[i / 8] >> i % 8 : bytes[i]) & ((1 << bits) - 1);
}
