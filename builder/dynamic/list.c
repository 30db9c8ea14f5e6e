/* Tensor lists. A list is the tuple of:
 *  - its buffer, [<=capacity, element...]. Its actual rows double as the list grows, and its other
 *    sizes are the largest stored so far;
 *  - its length;
 *  - each element's own sizes, s32[<=capacity, rank], if the declared shape leaves any open;
 *  - an empty marker, whose dimensions carry through loops what is known only when building:
 *    pred[0, whether the element shape is settled, each declared size + 1]. */
#include "dynhlo/list.h"
#include "builder/dynamic/toolkit.h"

enum { BUFFER, LENGTH, SIZES, MARKER, PART_COUNT };
enum { MARKER_SETTLED = 1, MARKER_DECLARED = 2 };

static const char overflow_message[] = "a list overflows its capacity of {0}";

typedef struct list {
  hlo_builder *builder;
  hlo_op *buffer, *length, *sizes;
  hlo_shape marker;
} list;

static int element_rank(const list *of) { return of->marker.rank - MARKER_DECLARED; }
static int64_t declared_size(const list *of, int d) {
  return of->marker.dims[MARKER_DECLARED + d] - 1;
}
static int64_t capacity_of(const list *of) { return of->buffer->shape->dims[0]; }
static bool keeps_sizes(const list *of) { return of->sizes->shape->dims[1] > 0; }
static bool is_settled(const hlo_shape *shape) {
  return shape->elements[MARKER]->dims[MARKER_SETTLED];
}

static bool is_list(const hlo_shape *shape) {
  if (shape->count != PART_COUNT) return false;
  const hlo_shape *const *parts = shape->elements;
  return parts[MARKER]->type == HLO_PRED && parts[MARKER]->rank == parts[BUFFER]->rank + 1 &&
         parts[BUFFER]->rank >= 1 && parts[MARKER]->dims[0] == 0 &&
         parts[MARKER]->dims[MARKER_SETTLED] <= 1 &&
         shape_equal(parts[LENGTH], &(hlo_shape){.type = HLO_S32}) &&
         parts[SIZES]->type == HLO_S32 && parts[SIZES]->rank == 2;
}

static list open_list(hlo_builder *builder, hlo_op *value) {
  if (!is_list(checked_shape(builder, value)))
    fail(HLO_INVALID, "%s is not a list", shape_string(value->shape));
  builder_trust_sizes(builder);
  list opened = {.builder = builder, .marker = *value->shape->elements[MARKER]};
  opened.buffer = hlo_get_tuple_element(builder, value, BUFFER);
  opened.length = hlo_get_tuple_element(builder, value, LENGTH);
  opened.sizes = hlo_get_tuple_element(builder, value, SIZES);
  return opened;
}

static hlo_op *close_list(const list *of) {
  return hlo_tuple(of->builder, OPS(of->buffer, of->length, of->sizes,
                                    builder_filled(of->builder, &of->marker, 0)));
}

/* Makes the buffer anew, for elements like the dimensions of `model` from `first` on. */
static void settle(list *of, const hlo_shape *model, int first) {
  extent extents[MAX_RANK];
  extents_of_array(of->builder, of->buffer, extents);
  for (int d = 0; d < element_rank(of); d++)
    if (declared_size(of, d) < 0)
      extents[1 + d] =
          (extent){model->dims[first + d],
                   dim_is_dynamic(model, first + d) ? s32_constant(of->builder, 0) : NULL};
  of->buffer =
      zeros_of_extents(of->builder, of->buffer->shape->type, extents, 1 + element_rank(of));
  of->marker.dims[MARKER_SETTLED] = 1;
}

static bool settles_like(const hlo_shape *shape, const hlo_shape *other) {
  if (!is_list(shape) || !is_list(other)) return false;
  hlo_shape marker = *shape->elements[MARKER];
  marker.dims[MARKER_SETTLED] = is_settled(other);
  if (!shape_compatible(&marker, other->elements[MARKER]) ||
      shape->elements[BUFFER]->type != other->elements[BUFFER]->type)
    fail(HLO_INVALID, "lists that meet must be declared with one element type and shape");
  return !is_settled(shape) && is_settled(other);
}

const hlo_shape *list_shape_refined_like(hlo_builder *builder, const hlo_shape *shape,
                                         const hlo_shape *other) {
  if (!settles_like(shape, other)) return shape;
  arena *memory = builder_workspace(builder);
  hlo_shape buffer = *other->elements[BUFFER];
  buffer.dims[0] = shape->elements[BUFFER]->dims[0];
  const hlo_shape *parts[] = {shape_keep(memory, buffer), shape->elements[LENGTH],
                              shape->elements[SIZES], other->elements[MARKER]};
  return shape_tuple(memory, parts, PART_COUNT);
}

hlo_op *list_refined_like(hlo_builder *builder, hlo_op *value, const hlo_shape *other) {
  if (settles_like(other, value->shape))
    fail(HLO_INVALID, "a list that has had an element cannot take the shape of one that has not");
  if (!settles_like(value->shape, other)) return value;
  list opened = open_list(builder, value);
  settle(&opened, other->elements[BUFFER], 1);
  return close_list(&opened);
}

static list new_list(hlo_builder *builder, hlo_type type, int_list dims, extent length,
                     int64_t capacity) {
  check_type(type);
  if (capacity < 0 || capacity > MAX_DYNAMIC_BOUND)
    fail(HLO_INVALID, "%" PRId64 " cannot be a capacity", capacity);
  list made = {.builder = builder, .marker = shape_array(HLO_PRED, DIMS(0, 1))};
  made.length = hlo_convert_element_type(builder, extent_value(builder, length), HLO_S32);
  extent extents[MAX_RANK + 1] = {{greater(capacity, length.bound), made.length}};
  for (size_t d = 0; d < dims.count; d++) {
    if (dims.at[d] < -1 || dims.at[d] > MAX_DYNAMIC_BOUND)
      fail(HLO_INVALID, "%s cannot be an element's sizes", int_list_string(dims));
    shape_append(&made.marker, dims.at[d] + 1, false);
    if (dims.at[d] < 0) made.marker.dims[MARKER_SETTLED] = 0;
    extents[1 + d] = (extent){greater(dims.at[d], 0), NULL};
  }
  made.buffer = zeros_of_extents(builder, type, extents, 1 + (int)dims.count);
  extent table[] = {extents[0], {(int64_t)dims.count, NULL}}, no_table[2] = {{0}};
  made.sizes =
      zeros_of_extents(builder, HLO_S32, made.marker.dims[MARKER_SETTLED] ? no_table : table, 2);
  return made;
}

static hlo_op *reserve(hlo_builder *builder, hlo_type type, int_list dims, hlo_op *length,
                       int64_t capacity) {
  extent rows =
      capacity > 0 ? extent_or_bound(builder, length, capacity) : extent_of_size(builder, length);
  list made = new_list(builder, type, dims, rows, capacity);
  hlo_op *room = wide_constant(builder, capacity_of(&made));
  hlo_assert(builder, hlo_le(builder, wide(builder, length), room), overflow_message, &room, 1);
  return close_list(&made);
}

hlo_op *hlo_list_empty(hlo_builder *builder, hlo_type type, const int64_t *dims, size_t rank,
                       int64_t capacity) {
  RETURN_OP(builder,
            reserve(builder, type, checked_list(dims, rank), s32_constant(builder, 0), capacity));
}

hlo_op *hlo_list_reserve(hlo_builder *builder, hlo_type type, const int64_t *dims, size_t rank,
                         hlo_op *length, int64_t capacity) {
  RETURN_OP(builder, reserve(builder, type, checked_list(dims, rank), length, capacity));
}

static hlo_op *from_tensor(hlo_builder *builder, hlo_op *x, int64_t capacity) {
  const hlo_shape *shape = checked_dimension(builder, x, 0);
  int64_t dims[MAX_RANK];
  for (int d = 1; d < shape->rank; d++)
    dims[d - 1] = dim_is_dynamic(shape, d) ? -1 : shape->dims[d];
  list made = new_list(builder, shape->type, (int_list){dims, (size_t)shape->rank - 1},
                       extent_of_dimension(builder, x, 0), capacity);
  made.buffer = hlo_set_dimension_bound(builder, x, 0, capacity_of(&made));
  made.marker.dims[MARKER_SETTLED] = 1;
  if (keeps_sizes(&made)) {
    hlo_op *sizes =
        hlo_slice_in_dim(builder, hlo_shape_vector(builder, x, HLO_S32), 1, shape->rank, 1, 0);
    made.sizes = hlo_broadcast_like(builder, sizes, made.sizes, NULL);
  }
  return close_list(&made);
}

hlo_op *hlo_list_from_tensor(hlo_builder *builder, hlo_op *x, int64_t capacity) {
  RETURN_OP(builder, from_tensor(builder, x, capacity));
}

static void check_element(const list *of, hlo_op *element) {
  hlo_builder *builder = of->builder;
  const hlo_shape *shape = checked_array(builder, element);
  int64_t declared[MAX_RANK];
  bool fits = shape->type == of->buffer->shape->type && shape->rank == element_rank(of);
  for (int d = 0; d < element_rank(of); d++) {
    declared[d] = declared_size(of, d);
    fits = fits && (declared[d] < 0 || dim_is_dynamic(shape, d) || shape->dims[d] == declared[d]);
  }
  if (!fits)
    fail(HLO_INVALID, "a list of %s elements with sizes %s cannot hold %s",
         type_name(of->buffer->shape->type),
         int_list_string((int_list){declared, (size_t)element_rank(of)}), shape_string(shape));
  for (int d = 0; d < shape->rank; d++) {
    if (declared[d] < 0 || !dim_is_dynamic(shape, d)) continue;
    hlo_op *size = hlo_get_dimension_size(builder, element, d),
           *wanted = s32_constant(builder, declared[d]);
    hlo_assert(builder, hlo_eq(builder, size, wanted),
               "an element has size {0} where its list declares {1}", OPS(size, wanted));
  }
}

/* Widens the buffer's rows to hold the element, and returns the element as wide as they are. */
static hlo_op *make_room_for(list *of, hlo_op *element) {
  hlo_builder *builder = of->builder;
  if (!of->marker.dims[MARKER_SETTLED]) settle(of, element->shape, 0);
  for (int d = 0; d < element_rank(of); d++) {
    extent room = extent_of_dimension(builder, of->buffer, 1 + d),
           needed = extent_of_dimension(builder, element, d);
    if (declared_size(of, d) < 0 && (room.size || needed.size || room.bound != needed.bound)) {
      hlo_op *largest =
          size_max(builder, extent_value(builder, room), extent_value(builder, needed));
      room = (extent){greater(room.bound, needed.bound),
                      hlo_convert_element_type(builder, largest, HLO_S32)};
    }
    of->buffer = resize_dimension(builder, of->buffer, 1 + d, room);
    element = resize_dimension(builder, element, d, room);
  }
  return element;
}

static hlo_op *write_row(hlo_builder *builder, hlo_op *rows, hlo_op *index, hlo_op *row) {
  if (!rows->shape->dims[0]) return rows;
  hlo_op *starts[MAX_RANK] = {index};
  for (int d = 1; d < rows->shape->rank; d++)
    starts[d] = hlo_constant_int(builder, index->shape->type, 0);
  return add_update(builder, rows, hlo_broadcast(builder, row, DIMS(1)), starts,
                    (size_t)rows->shape->rank);
}

static hlo_op *store(list *of, hlo_op *index, hlo_op *element) {
  check_element(of, element);
  hlo_op *row = make_room_for(of, element);
  of->buffer = write_row(of->builder, of->buffer, index, row);
  if (keeps_sizes(of))
    of->sizes =
        write_row(of->builder, of->sizes, index, hlo_shape_vector(of->builder, element, HLO_S32));
  return close_list(of);
}

static hlo_op *push(list of, hlo_op *element) {
  hlo_builder *builder = of.builder;
  hlo_op *index = of.length, *capacity = s32_constant(builder, capacity_of(&of));
  hlo_assert(builder, hlo_lt(builder, index, capacity), overflow_message, &capacity, 1);
  of.length = hlo_add(builder, index, s32_constant(builder, 1));

  hlo_op *rows = hlo_get_dimension_size(builder, of.buffer, 0);
  hlo_op *added = hlo_min(builder, of.length, hlo_sub(builder, capacity, rows));
  rows = hlo_select(builder, hlo_lt(builder, index, rows), rows, hlo_add(builder, rows, added));
  of.buffer = hlo_set_dimension_size(builder, of.buffer, rows, 0);
  if (keeps_sizes(&of)) of.sizes = hlo_set_dimension_size(builder, of.sizes, rows, 0);
  return store(&of, index, element);
}

hlo_op *hlo_list_push(hlo_builder *builder, hlo_op *list, hlo_op *element) {
  RETURN_OP(builder, push(open_list(builder, list), element));
}

static hlo_op *checked_index(const list *of, hlo_op *index) {
  hlo_builder *builder = of->builder;
  hlo_op *position = wide(builder, index);
  hlo_op *is_inside = hlo_ge(builder, position, wide_constant(builder, 0));
  is_inside = hlo_and(builder, is_inside, hlo_lt(builder, position, wide(builder, of->length)));
  hlo_assert(builder, is_inside, "the index {0} is outside a list of {1} elements",
             OPS(index, of->length));
  return index;
}

static hlo_op *set(list of, hlo_op *index, hlo_op *element) {
  return store(&of, checked_index(&of, index), element);
}

hlo_op *hlo_list_set(hlo_builder *builder, hlo_op *list, hlo_op *index, hlo_op *element) {
  RETURN_OP(builder, set(open_list(builder, list), index, element));
}

/* Cuts the dynamic dimensions of an element, or of a stack of them, to a vector of sizes. */
static hlo_op *trim(const list *of, hlo_op *elements, hlo_op *sizes) {
  int first = elements->shape->rank - element_rank(of);
  for (int d = 0; d < element_rank(of); d++)
    if (dim_is_dynamic(elements->shape, first + d))
      elements = hlo_set_dimension_size(of->builder, elements, hlo_size_at(of->builder, sizes, d),
                                        first + d);
  return elements;
}

static hlo_op *load(const list *of, hlo_op *index) {
  hlo_op *element = hlo_take(of->builder, of->buffer, index, 0);
  return keeps_sizes(of) ? trim(of, element, hlo_take(of->builder, of->sizes, index, 0)) : element;
}

static hlo_op *get(list of, hlo_op *index) { return load(&of, checked_index(&of, index)); }

hlo_op *hlo_list_get(hlo_builder *builder, hlo_op *list, hlo_op *index) {
  RETURN_OP(builder, get(open_list(builder, list), index));
}

static hlo_op *pop(list of) {
  hlo_builder *builder = of.builder;
  hlo_assert(builder, hlo_gt(builder, of.length, s32_constant(builder, 0)),
             "an empty list is popped", NULL, 0);
  of.length = hlo_sub(builder, of.length, s32_constant(builder, 1));
  hlo_op *element = load(&of, of.length);
  return hlo_tuple(builder, OPS(close_list(&of), element));
}

hlo_op *hlo_list_pop(hlo_builder *builder, hlo_op *list) {
  RETURN_OP(builder, pop(open_list(builder, list)));
}

/* Through a loop, inference may lose sight of the checks that keep the length in range. */
static hlo_op *bounded_length(list of) {
  return hlo_clamp(of.builder, s32_constant(of.builder, 0), of.length,
                   s32_constant(of.builder, capacity_of(&of)));
}

hlo_op *hlo_list_length(hlo_builder *builder, hlo_op *list) {
  RETURN_OP(builder, bounded_length(open_list(builder, list)));
}

static hlo_op *element_shape(list of, hlo_type type) {
  check_type(type);
  hlo_shape shape = shape_array(type, DIMS(element_rank(&of)));
  hlo_literal *sizes = literal_new(&shape);
  for (int d = 0; d < element_rank(&of); d++) {
    if (!type_is(type, KIND_SIGNED) || declared_size(&of, d) > type_highest(type).s)
      fail(HLO_INVALID, "the declared sizes do not fit in %s", type_name(type));
    literal_set(sizes, d, (scalar){.s = declared_size(&of, d)});
  }
  return hlo_constant_literal(of.builder, sizes);
}

hlo_op *hlo_list_element_shape(hlo_builder *builder, hlo_op *list, hlo_type type) {
  RETURN_OP(builder, element_shape(open_list(builder, list), type));
}

/* The list's buffer and sizes hold just the elements wanted. */
static hlo_op *trim_to_largest(const list *of) {
  if (!keeps_sizes(of)) return of->buffer;
  return trim(of, of->buffer, hlo_reduce_by(of->builder, of->sizes, "maximum", DIMS(0)));
}

static hlo_op *stack(list *of) {
  extent rows = extent_within(of->builder, bounded_length(*of), capacity_of(of));
  of->buffer = resize_dimension(of->builder, of->buffer, 0, rows);
  if (keeps_sizes(of)) of->sizes = resize_dimension(of->builder, of->sizes, 0, rows);
  return trim_to_largest(of);
}

static hlo_op *stack_list(list of) { return stack(&of); }

hlo_op *hlo_list_stack(hlo_builder *builder, hlo_op *list) {
  RETURN_OP(builder, stack_list(open_list(builder, list)));
}

static hlo_op *gather(list of, hlo_op *indices) {
  hlo_builder *builder = of.builder;
  checked_rank(builder, indices, 1);
  of.buffer = hlo_take(builder, of.buffer, indices, 0);
  if (keeps_sizes(&of)) of.sizes = hlo_take(builder, of.sizes, indices, 0);
  hlo_op *positions = hlo_convert_element_type(builder, indices, HLO_S64);
  hlo_op *least = hlo_reduce_by(builder, positions, "minimum", DIMS(0)),
         *most = hlo_reduce_by(builder, positions, "maximum", DIMS(0));
  hlo_op *is_inside = hlo_ge(builder, least, wide_constant(builder, 0));
  is_inside = hlo_and(builder, is_inside, hlo_lt(builder, most, wide(builder, of.length)));
  hlo_assert(builder, is_inside, "indices from {0} to {1} reach outside a list of {2} elements",
             OPS(least, most, of.length));
  return trim_to_largest(&of);
}

hlo_op *hlo_list_gather(hlo_builder *builder, hlo_op *list, hlo_op *indices) {
  RETURN_OP(builder, gather(open_list(builder, list), indices));
}

static hlo_op *concatenate(list of) {
  hlo_builder *builder = of.builder;
  if (!element_rank(&of))
    fail(HLO_INVALID, "scalars cannot be concatenated; hlo_list_stack joins them");
  hlo_op *stacked = stack(&of);
  if (!dim_is_dynamic(stacked->shape, 1)) return hlo_collapse(builder, stacked, 0, 2);
  hlo_op *positions = count_up(builder, HLO_S32, extent_of_dimension(builder, stacked, 1));
  hlo_op *is_filled = hlo_lt(builder, positions, hlo_slice_in_dim(builder, of.sizes, 0, 1, 1, 1));
  return hlo_boolean_mask(builder, stacked, is_filled, 0);
}

hlo_op *hlo_list_concat(hlo_builder *builder, hlo_op *list) {
  RETURN_OP(builder, concatenate(open_list(builder, list)));
}
