/* What attributes, locations and types say, whichever reader made them. */
#include "stablehlo/mlir/tree.h"

enum { MAX_INTEGERS = 1 << 20 }; /* The longest lists are of devices. */

mlir_attribute *mlir_find(mlir_attributes attributes, const char *name) {
  for (size_t i = 0; i < attributes.count; i++)
    if (attributes.at[i].name && !strcmp(attributes.at[i].name, name)) return &attributes.at[i];
  return NULL;
}

_Noreturn static void wrong_kind(mlir_module *module, const mlir_attribute *attribute,
                                 const char *wanted) {
  mlir_fail(module, attribute->at, HLO_INVALID, "expected %s", wanted);
}

static scalar number_of(const mlir_attribute *number) {
  return scalar_load(number->type, &number->bits, 0);
}

int64_t mlir_integer(mlir_module *module, const mlir_attribute *attribute) {
  if (attribute->kind != MLIR_NUMBER || !type_is(attribute->type, KINDS_BITS) ||
      (attribute->type == HLO_U64 && attribute->bits > INT64_MAX))
    wrong_kind(module, attribute, "an integer");
  return number_of(attribute).s;
}

static void require_short_list(mlir_module *module, const mlir_attribute *attribute, size_t count) {
  if (count > MAX_INTEGERS)
    mlir_fail(module, attribute->at, HLO_LIMIT, "this list has more than %d integers",
              MAX_INTEGERS);
}

static int_list integer_elements(mlir_module *module, const mlir_attribute *attribute) {
  const hlo_literal *literal = attribute->elements->literal;
  int64_t count = shape_element_count(attribute->elements->type);
  if (!literal || !type_is(literal->shape.type, KINDS_BITS))
    wrong_kind(module, attribute, "a list of integers");
  require_short_list(module, attribute, (size_t)count);
  int64_t *values = NEW_ARRAY(scratch(), int64_t, count);
  for (int64_t i = 0; i < count; i++)
    values[i] = literal_get(literal, literal->shape.rank ? i : 0).s;
  return (int_list){values, (size_t)count};
}

int_list mlir_integers(mlir_module *module, const mlir_attribute *attribute) {
  if (attribute->kind == MLIR_ELEMENTS) return integer_elements(module, attribute);
  if (attribute->kind != MLIR_LIST) wrong_kind(module, attribute, "a list of integers");
  VECTOR(int64_t) values = {0};
  for (size_t i = 0; i < attribute->items.count; i++) {
    const mlir_attribute *row = &attribute->items.at[i];
    bool is_list = row->kind == MLIR_LIST;
    for (size_t j = 0; j < (is_list ? row->items.count : 1); j++)
      PUSH(scratch(), values, mlir_integer(module, is_list ? &row->items.at[j] : row));
    require_short_list(module, attribute, values.count);
  }
  return (int_list){values.at, values.count};
}

double mlir_float(mlir_module *module, const mlir_attribute *attribute) {
  if (attribute->kind != MLIR_NUMBER) wrong_kind(module, attribute, "a number");
  return scalar_convert(attribute->type, HLO_F64, number_of(attribute)).f;
}

const mlir_elements *mlir_elements_of(const mlir_attribute *attribute) {
  if (attribute->kind != MLIR_NUMBER) return attribute->elements;
  hlo_literal *literal = literal_new(&(hlo_shape){.type = attribute->type});
  memcpy(literal->data, &attribute->bits, type_size(attribute->type));
  return arena_copy(scratch(), &(mlir_elements){&literal->shape, literal}, 1,
                    sizeof(mlir_elements));
}

const char *mlir_text(mlir_module *module, const mlir_attribute *attribute) {
  if (attribute->kind != MLIR_TEXT) wrong_kind(module, attribute, "a name or a string");
  return attribute->text.at;
}

const mlir_op *mlir_op_at(const mlir_region *region, size_t place) {
  for (size_t i = 0; i < region->ops.count; i++) {
    const mlir_op *op = region->ops.at[i], *found = op->at == place ? op : NULL;
    for (size_t k = 0; k < op->regions.count && !found; k++)
      found = mlir_op_at(&op->regions.at[k], place);
    if (found) return found;
  }
  return NULL;
}

op_source mlir_locate(mlir_location location) {
  const char *name = location.source.name;
  for (int hops = 0; location.alias && hops < MLIR_MAX_NESTING; hops++) {
    location = *location.alias;
    if (!name) name = location.source.name;
  }
  location.source.name = name;
  return location.source;
}

static void write_type(text *out, const hlo_shape *type) {
  bool is_tuple = shape_is_tuple(type);
  text_printf(out, "%s%c", is_tuple ? "" : type_name(type->type), is_tuple ? '(' : '[');
  for (size_t i = 0; i < type->count; i++) {
    if (i) text_add(out, ", ");
    write_type(out, type->elements[i]);
  }
  for (int d = 0; d < type->rank; d++) {
    if (d) text_add_char(out, ',');
    if (type->dims[d] == MLIR_UNBOUNDED)
      text_add_char(out, '?');
    else
      text_printf(out, "%s%lld", dim_is_dynamic(type, d) ? "<=" : "", (long long)type->dims[d]);
  }
  text_add_char(out, is_tuple ? ')' : ']');
}

const char *mlir_type_string(const hlo_shape *type) {
  text out = {.memory = scratch()};
  write_type(&out, type);
  return text_string(&out);
}
