#include "proto/values.h"

#include "hlo/stored_array.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const bound_record split_record = {BINDINGS(layout_split,
                                                   BIND(layout_split, dimension, "dimension"),
                                                   BIND(layout_split, indices, "split_indices"))};

static const bound_record layout_details_record = {
    BINDINGS(layout_details, BIND_STRUCT(layout_details, tiles, "tiles", int_list_record),
             BIND(layout_details, tail_alignment, "tail_padding_alignment_in_elements"),
             BIND(layout_details, index_type, "index_primitive_type"),
             BIND(layout_details, pointer_type, "pointer_primitive_type"),
             BIND(layout_details, element_bits, "element_size_in_bits"),
             BIND(layout_details, memory_space, "memory_space"),
             BIND(layout_details, metadata_prefix_bytes, "dynamic_shape_metadata_prefix_bytes"),
             BIND_STRUCT(layout_details, splits, "split_configs", split_record),
             BIND(layout_details, physical_shape, "physical_shape"))};

static const layout_details *read_details(value_store *store, const Dynhlo__Layout *message) {
  if (!is_all_zero(message->dim_level_types, message->n_dim_level_types * sizeof(int32_t)))
    fail(HLO_UNSUPPORTED, "sparse layouts (`dim_level_types`) are not supported");
  layout_details details = {0};
  record_read(store, &layout_details_record, message, &details);
  if (details.tail_alignment == 1) details.tail_alignment = 0;
  if (is_all_zero(&details, sizeof details)) return NULL;
  const hlo_shape *physical = details.physical_shape;
  if (physical && (!shape_is_array(physical) || (physical->layout && physical->layout->details &&
                                                 physical->layout->details->physical_shape)))
    fail(HLO_INVALID, "a layout's physical shape must be a plain array");
  return arena_copy(store->memory, &details, 1, sizeof details);
}

static void check_order(int_list order, const hlo_shape *shape) {
  bool is_valid = order.count == (size_t)shape->rank;
  for (int d = 0; is_valid && d < shape->rank; d++) is_valid = int_list_find(order, d) >= 0;
  if (!is_valid)
    fail(HLO_INVALID, "the layout of %s is not a permutation of its dimensions",
         shape_string(shape));
}

static const hlo_shape *share_shape(value_store *store, hlo_shape shape, layout given) {
  int64_t key[3 + 2 * MAX_RANK] = {shape.type, shape.dynamic | (int64_t)shape.rank << 32,
                                   (int64_t)(intptr_t)given.details};
  size_t length = 3;
  for (int d = 0; d < shape.rank; d++) key[length++] = shape.dims[d];
  for (size_t d = 0; d < given.minor_to_major.count; d++)
    key[length++] = given.minor_to_major.at[d];
  void **slot = map_slot(&store->shapes, key, length * sizeof *key);
  if (*slot) return *slot;
  if (given.minor_to_major.count || given.details) {
    given.minor_to_major =
        int_list_copy(store->memory, given.minor_to_major.at, given.minor_to_major.count);
    shape.layout = arena_copy(store->memory, &given, 1, sizeof given);
  }
  return *slot = (void *)shape_keep(store->memory, shape);
}

const hlo_shape *shape_from_message(value_store *store, const Dynhlo__Shape *message) {
  if (!message) fail(HLO_INVALID, "a shape is missing");
  if (message->element_type == HLO_TUPLE) {
    const hlo_shape **elements = NEW_ARRAY(scratch(), const hlo_shape *, message->n_tuple_shapes);
    for (size_t i = 0; i < message->n_tuple_shapes; i++)
      elements[i] = shape_from_message(store, message->tuple_shapes[i]);
    return shape_tuple(store->memory, elements, message->n_tuple_shapes);
  }
  if (message->element_type == XLA_BUFFER_TYPE)
    fail(HLO_UNSUPPORTED, "buffer shapes, `b(...)`, are not supported");
  if (message->element_type >= TYPE_COUNT)
    fail(HLO_UNSUPPORTED, "XLA's element type number %d is not supported", message->element_type);
  for (size_t d = 0; d < message->n_dimensions; d++)
    if (message->dimensions[d] == INT64_MIN)
      fail(HLO_UNSUPPORTED, "a dimension is unbounded (`?`); give it a bound, or pass the program "
                            "as text with --bound");
  hlo_shape shape = shape_array(message->element_type, message->dimensions, message->n_dimensions);
  for (int d = 0; d < shape.rank && (size_t)d < message->n_is_dynamic_dimension; d++)
    shape_set_dim(&shape, d, shape.dims[d], message->is_dynamic_dimension[d]);
  shape_check(&shape);

  layout given = {0};
  if (message->layout && shape_is_array(&shape)) {
    given.minor_to_major =
        (int_list){message->layout->minor_to_major, message->layout->n_minor_to_major};
    given.details = read_details(store, message->layout);
    if (given.minor_to_major.count || given.details) check_order(given.minor_to_major, &shape);
  }
  return share_shape(store, shape, given);
}

static int_list order_of(const hlo_shape *shape) {
  return shape->layout ? shape->layout->minor_to_major : (int_list){0};
}

static Dynhlo__Layout *layout_to_message(arena *memory, const hlo_shape *shape) {
  Dynhlo__Layout *message = message_new(memory, &dynhlo__layout__descriptor);
  int_list order = order_of(shape);
  message->n_minor_to_major = (size_t)shape->rank;
  message->minor_to_major = NEW_ARRAY(memory, int64_t, (size_t)shape->rank);
  for (int d = 0; d < shape->rank; d++)
    message->minor_to_major[d] = order.count ? order.at[d] : shape->rank - 1 - d;
  if (shape->layout && shape->layout->details)
    record_write(memory, &layout_details_record, shape->layout->details, message);
  if (!message->tail_padding_alignment_in_elements) message->tail_padding_alignment_in_elements = 1;
  return message;
}

Dynhlo__Shape *shape_to_message(arena *memory, const hlo_shape *shape) {
  Dynhlo__Shape *message = message_new(memory, &dynhlo__shape__descriptor);
  message->element_type = shape->type;
  message->n_tuple_shapes = shape->count;
  message->tuple_shapes = NEW_ARRAY(memory, Dynhlo__Shape *, shape->count);
  for (size_t i = 0; i < shape->count; i++)
    message->tuple_shapes[i] = shape_to_message(memory, shape->elements[i]);
  if (!shape_is_array(shape)) return message;

  message->n_dimensions = message->n_is_dynamic_dimension = (size_t)shape->rank;
  message->dimensions = (int64_t *)shape->dims;
  message->is_dynamic_dimension = NEW_ARRAY(memory, protobuf_c_boolean, (size_t)shape->rank);
  for (int d = 0; d < shape->rank; d++) message->is_dynamic_dimension[d] = dim_is_dynamic(shape, d);
  message->layout = layout_to_message(memory, shape);
  return message;
}

/* The field of a literal message that holds elements of one type. */
typedef struct element_field {
  size_t *count;
  void **data;
  size_t width; /* The bytes of our array that each unit of `count` stands for. */
} element_field;

static element_field element_field_of(const Dynhlo__Literal *message, hlo_type type) {
  char name[24];
  snprintf(name, sizeof name, "%ss", type_name(type));
  const ProtobufCFieldDescriptor *field =
      protobuf_c_message_descriptor_get_field_by_name(&dynhlo__literal__descriptor, name);
  char *base = (char *)message;
  if (field->type == PROTOBUF_C_TYPE_BYTES) {
    ProtobufCBinaryData *bytes = (ProtobufCBinaryData *)(base + field->offset);
    return (element_field){&bytes->len, (void **)&bytes->data, 1};
  }
  return (element_field){(size_t *)(base + field->quantifier_offset),
                         (void **)(base + field->offset), type_size(type_real_of(type))};
}

static hlo_literal *read_array(const hlo_shape *shape, const Dynhlo__Literal *message) {
  element_field field = element_field_of(message, shape->type);
  size_t size = shape_byte_size(shape);
  if (*field.count * field.width != size)
    fail(HLO_INVALID, "a literal of shape %s holds %zu elements, not %" PRId64, shape_string(shape),
         *field.count * field.width / type_size(shape->type), shape_element_count(shape));
  hlo_literal *stored;
  if (shape->type == HLO_PRED) {
    stored = literal_new(shape);
    for (size_t i = 0; i < size; i++) ((uint8_t *)stored->data)[i] = message->preds[i] != 0;
  } else if (wire_adopt_block(*field.data, size)) {
    stored = literal_wrap(shape, *field.data, wire_release_block, *field.data);
  } else {
    stored = literal_new(shape);
    if (size) memcpy(stored->data, *field.data, size);
  }
  return array_from_stored(stored, order_of(shape));
}

/* A dynamic array's elements lie as they would at its bounds. */
static hlo_literal *cut_to_sizes(hlo_literal *whole, const hlo_shape *declared,
                                 const Dynhlo__Literal *message) {
  if (!message->n_dynamic_sizes) return whole;
  hlo_shape actual = whole->shape;
  if (message->n_dynamic_sizes != (size_t)actual.rank)
    fail(HLO_INVALID, "a literal of shape %s has %zu dynamic_sizes", shape_string(declared),
         message->n_dynamic_sizes);
  for (int d = 0; d < actual.rank; d++) {
    if (dim_is_dynamic(declared, d)) actual.dims[d] = message->dynamic_sizes[d];
    if (actual.dims[d] < 0 || actual.dims[d] > declared->dims[d])
      fail(HLO_INVALID, "dimension %d of a literal of shape %s cannot have the size %" PRId64, d,
           shape_string(declared), actual.dims[d]);
  }
  hlo_literal *cut = literal_new(&actual);
  size_t width = type_size(actual.type), row_bytes = (size_t)actual.dims[actual.rank - 1] * width;
  int64_t strides[MAX_RANK];
  shape_strides(declared, strides);
  for (size_t done = 0, total = shape_byte_size(&actual); done < total; done += row_bytes) {
    int64_t offset = 0, row = (int64_t)(done / row_bytes);
    for (int d = actual.rank - 1; d-- > 0; row /= actual.dims[d])
      offset += row % actual.dims[d] * strides[d];
    memcpy((char *)cut->data + done, (char *)whole->data + (size_t)offset * width, row_bytes);
  }
  return cut;
}

hlo_literal *literal_from_message(value_store *store, const Dynhlo__Literal *message) {
  const hlo_shape *shape = shape_from_message(store, message->shape);
  if (shape->type == HLO_OPAQUE) fail(HLO_UNSUPPORTED, "a literal cannot be opaque");
  if (message->n_sparse_indices)
    fail(HLO_UNSUPPORTED, "a literal's `sparse_indices` are not supported");
  if (shape_is_array(shape)) return cut_to_sizes(read_array(shape, message), shape, message);
  if (!shape_is_tuple(shape)) return literal_new(shape);

  hlo_literal **elements = NEW_ARRAY(scratch(), hlo_literal *, message->n_tuple_literals);
  bool fits = message->n_tuple_literals == shape->count;
  for (size_t i = 0; i < message->n_tuple_literals; i++) {
    const Dynhlo__Literal *element = message->tuple_literals[i];
    elements[i] = literal_from_message(store, element);
    fits = fits && shape_compatible(shape_from_message(store, element->shape), shape->elements[i]);
  }
  hlo_literal *tuple = literal_tuple(elements, message->n_tuple_literals);
  if (!fits)
    fail(HLO_INVALID, "a literal of shape %s holds %s", shape_string(shape),
         shape_string(&tuple->shape));
  return tuple;
}

Dynhlo__Literal *literal_to_message(arena *memory, const hlo_literal *literal,
                                    const hlo_shape *shape) {
  Dynhlo__Literal *message = message_new(memory, &dynhlo__literal__descriptor);
  message->shape = shape_to_message(memory, shape);
  message->n_tuple_literals = shape->count;
  message->tuple_literals = NEW_ARRAY(memory, Dynhlo__Literal *, shape->count);
  for (size_t i = 0; i < shape->count; i++)
    message->tuple_literals[i] =
        literal_to_message(memory, literal->elements[i], shape->elements[i]);
  if (!shape_is_array(shape)) return message;

  const hlo_literal *stored = array_to_stored(literal, order_of(shape));
  element_field field = element_field_of(message, shape->type);
  *field.count = shape_byte_size(shape) / field.width;
  *field.data = stored->data;
  if (shape->type == HLO_PRED) {
    message->preds = NEW_ARRAY(memory, protobuf_c_boolean, message->n_preds);
    for (size_t i = 0; i < message->n_preds; i++)
      message->preds[i] = ((const uint8_t *)stored->data)[i];
  }
  return message;
}
