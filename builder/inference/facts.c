#include "builder/inference/facts.h"

bool afford(inference *known, int64_t cells) {
  if (cells <= SYMBOLIC_ELEMENTS) return true;
  if (cells > known->cells) return false;
  known->cells -= cells;
  return true;
}

cell facts_size(const facts *array, int64_t dimension) {
  return array->sizes ? array->sizes[dimension] : cell_of_integer(array->shape->dims[dimension]);
}

cell facts_cell(const facts *array, int64_t position) {
  if (array->cells) return array->cells[position];
  if (!array->constant) return array->all;
  const hlo_shape *actual = &array->constant->shape;
  if (array->sizes) {
    int64_t rest = position, stride = 1;
    position = 0;
    for (int d = actual->rank - 1; d >= 0; rest /= array->shape->dims[d], d--) {
      if (rest % array->shape->dims[d] >= actual->dims[d]) return array->all;
      position += rest % array->shape->dims[d] * stride;
      stride *= actual->dims[d];
    }
  }
  return cell_of_scalar(actual->type, literal_get(array->constant, position));
}

bool facts_may_be_short(const facts *value) {
  for (size_t i = 0; i < value->shape->count; i++)
    if (facts_may_be_short(value->elements[i])) return true;
  return value->sizes != NULL;
}

facts *facts_new(inference *known, const hlo_shape *shape, const cell *sizes, cell all) {
  facts *array = NEW(known->memory, facts);
  *array = (facts){.shape = shape, .all = all};
  for (int d = 0; sizes && d < shape->rank; d++)
    if (sizes[d].range.lower < shape->dims[d]) array->sizes = sizes;
  return array;
}

cell *facts_new_cells(inference *known, const hlo_shape *shape, const facts *source) {
  int64_t count = shape_element_count(shape), limit = known->detail;
  if (source && facts_are_detailed(source) && shape_element_count(source->shape) > limit)
    limit = shape_element_count(source->shape);
  if (count == 0 || count > limit || !afford(known, count)) return NULL;
  return NEW_ARRAY(known->memory, cell, (size_t)count);
}

const facts *facts_finish(inference *known, facts *array, cell *cells) {
  hlo_type type = array->shape->type;
  int64_t count = shape_element_count(array->shape);
  bool is_symbolic = type_is(type, KINDS_BITS) && count <= SYMBOLIC_ELEMENTS;
  if (is_symbolic && !cells && count && !array->all.form && !array->all.is_constant) {
    cells = NEW_ARRAY(known->memory, cell, (size_t)count);
    for (int64_t i = 0; i < count; i++) cells[i] = array->all;
  }
  for (int64_t i = 0; cells && i < count; i++) {
    if (is_symbolic) cells[i] = cell_named(&known->ring, cells[i]);
    array->all = i ? cell_join(NULL, type, array->all, cells[i]) : cells[0];
  }
  if (count > 1 && !array->all.is_constant && !array->all.form) array->cells = cells;
  return array;
}

const facts *facts_of_scalar(inference *known, const hlo_shape *shape, cell value) {
  return facts_finish(known, facts_new(known, shape, NULL, value), NULL);
}

const facts *facts_of_tuple(inference *known, const hlo_shape *shape, const facts **elements) {
  facts *tuple = facts_new(known, shape, NULL, (cell){0});
  tuple->elements = elements;
  return tuple;
}

const facts *facts_unknown(inference *known, const hlo_shape *shape, bool may_be_short) {
  if (!shape_is_array(shape)) {
    const facts **elements = NEW_ARRAY(known->memory, const facts *, shape->count);
    for (size_t i = 0; i < shape->count; i++)
      elements[i] = facts_unknown(known, shape->elements[i], may_be_short);
    return facts_of_tuple(known, shape, elements);
  }
  cell *sizes = may_be_short || shape->dynamic ? NEW_ARRAY(known->memory, cell, shape->rank) : NULL;
  for (int d = 0; sizes && d < shape->rank; d++) {
    int64_t least = may_be_short || dim_is_dynamic(shape, d) ? 0 : shape->dims[d];
    sizes[d] = cell_named(&known->ring, cell_of_range((interval){least, shape->dims[d]}));
  }
  return facts_finish(known, facts_new(known, shape, sizes, cell_unknown(shape->type)), NULL);
}

const facts *facts_of_literal(inference *known, const hlo_shape *shape,
                              const hlo_literal *literal) {
  if (!shape_is_array(shape)) {
    const facts **elements = NEW_ARRAY(known->memory, const facts *, shape->count);
    for (size_t i = 0; i < shape->count; i++)
      elements[i] = facts_of_literal(known, shape->elements[i], literal->elements[i]);
    return facts_of_tuple(known, shape, elements);
  }
  cell *sizes = NEW_ARRAY(known->memory, cell, shape->rank);
  for (int d = 0; d < shape->rank; d++) sizes[d] = cell_of_integer(literal->shape.dims[d]);
  int64_t count = shape_element_count(&literal->shape);
  facts *array = facts_new(known, shape, sizes, cell_unknown(shape->type));
  /* A model's weights are not worth reading to find a size. */
  if (count > known->detail && (!type_is(shape->type, KINDS_BITS) || !afford(known, count)))
    return array;
  if (count == 0) array->all = cell_of_scalar(shape->type, (scalar){.c = 0});
  for (int64_t i = 0; i < count; i++) {
    cell value = cell_of_scalar(shape->type, literal_get(literal, i));
    array->all = i ? cell_join(NULL, shape->type, array->all, value) : value;
  }
  if (!array->all.is_constant) array->constant = literal_hold(known->memory, literal);
  return array;
}

const facts *facts_join(inference *known, const facts *a, const facts *b) {
  const hlo_shape *shape = a->shape;
  if (a == b) return a;
  if (!shape_is_array(shape)) {
    const facts **elements = NEW_ARRAY(known->memory, const facts *, shape->count);
    for (size_t i = 0; i < shape->count; i++)
      elements[i] = facts_join(known, a->elements[i], b->elements[i]);
    return facts_of_tuple(known, shape, elements);
  }
  cell *sizes = NEW_ARRAY(known->memory, cell, shape->rank);
  for (int d = 0; d < shape->rank; d++)
    sizes[d] = cell_join(&known->ring, SIZE_TYPE, facts_size(a, d), facts_size(b, d));
  facts *either = facts_new(known, shape, sizes, cell_join(NULL, shape->type, a->all, b->all));
  int64_t count = shape_element_count(shape);
  bool is_small = count <= SYMBOLIC_ELEMENTS;
  const facts *source = facts_are_detailed(a) ? a : b;
  cell *cells =
      is_small || facts_are_detailed(source) ? facts_new_cells(known, shape, source) : NULL;
  for (int64_t i = 0; cells && i < count; i++)
    cells[i] =
        cell_join(is_small ? &known->ring : NULL, shape->type, facts_cell(a, i), facts_cell(b, i));
  return facts_finish(known, either, cells);
}

/* The position within the bounds of an element that has the given one within the actual sizes. */
static int64_t position_at_bounds(const hlo_shape *actual, const hlo_shape *bounds,
                                  int64_t position) {
  int64_t moved = 0, stride = 1;
  for (int d = actual->rank - 1; d >= 0; position /= actual->dims[d], d--) {
    moved += position % actual->dims[d] * stride;
    stride *= bounds->dims[d];
  }
  return moved;
}

hlo_literal *facts_literal(const facts *value, int64_t limit) {
  hlo_shape actual = *value->shape;
  if (shape_is_tuple(&actual)) {
    hlo_literal **elements = NEW_ARRAY(scratch(), hlo_literal *, actual.count);
    for (size_t i = 0; i < actual.count; i++) {
      elements[i] = facts_literal(value->elements[i], limit);
      if (!elements[i]) return NULL;
    }
    return literal_tuple(elements, actual.count);
  }
  if (!shape_is_array(&actual)) return NULL;
  if (value->constant) return literal_hold(scratch(), value->constant);
  for (int d = 0; d < actual.rank; d++) {
    if (!facts_size(value, d).is_constant) return NULL;
    actual.dims[d] = (int64_t)facts_size(value, d).range.lower;
  }
  int64_t count = shape_element_count(&actual);
  if (count > limit || (count && !facts_cell(value, 0).is_constant)) return NULL;
  hlo_literal *literal = literal_new(&actual);
  for (int64_t i = 0; i < count; i++) {
    cell element = facts_cell(value, position_at_bounds(&actual, value->shape, i));
    if (!element.is_constant) return NULL;
    literal_set(literal, i, cell_lower(actual.type, element));
  }
  return literal;
}
