/* What every reader needs to grow the tree, and to keep it within the limits. */
#include "stablehlo/mlir/tree.h"

#include "hlo/base/integers.h"

void mlir_fail(mlir_module *module, size_t at, hlo_code code, const char *format, ...) {
  text message = {.memory = scratch()};
  va_list arguments;
  va_start(arguments, format);
  text_vprintf(&message, format, arguments);
  va_end(arguments);
  module->place = at;
  fail(code, "%s", text_string(&message));
}

mlir_value *mlir_new_value(mlir_module *module, const hlo_shape *type) {
  mlir_value *value = NEW(scratch(), mlir_value);
  value->type = type;
  value->number = module->value_count++;
  return value;
}

void mlir_capture(map *captures, mlir_ops open_ops, mlir_value *value, size_t level) {
  for (size_t i = open_ops.count - 1; i-- > level;) {
    mlir_op *op = open_ops.at[i];
    const void *key[] = {op, value};
    void **seen = map_slot(captures, key, sizeof key);
    if (*seen) return;
    *seen = value;
    PUSH(scratch(), op->captures, value);
  }
}

void mlir_add_attributes(mlir_op *op, mlir_attributes attributes) {
  for (size_t i = 0; i < attributes.count; i++) {
    const mlir_attribute *attribute = &attributes.at[i];
    if (attribute->kind != MLIR_RECORD) {
      PUSH(scratch(), op->attributes, *attribute);
      continue;
    }
    for (size_t j = 0; j < attribute->items.count; j++) {
      mlir_attribute field = attribute->items.at[j];
      field.must_be_read = true;
      PUSH(scratch(), op->attributes, field);
    }
  }
}

mlir_attribute mlir_integer_attribute(const char *name, int64_t value, size_t at) {
  return (mlir_attribute){
      .name = name, .kind = MLIR_NUMBER, .at = at, .type = HLO_S64, .bits = (uint64_t)value};
}

mlir_attribute mlir_weighed(mlir_attribute attribute, size_t own_bytes) {
  int64_t weight = attribute.kind == MLIR_ELEMENTS ? 0 : (int64_t)own_bytes;
  for (size_t i = 0; i < attribute.items.count; i++)
    weight = lesser(weight + (int64_t)attribute.items.at[i].weight, MAX_MODULE_FILE_BYTES);
  attribute.weight = (size_t)weight;
  return attribute;
}
