#include "hlo/literal.h"

#include "hlo/base/memory.h"
#include "hlo/base/trap.h"
#include "hlo/derived.h"

#include <string.h>

/* Elements follow the struct in one block, at an offset that keeps the block's alignment. */
enum { HEADER_SIZE = (sizeof(hlo_literal) + 63) / 64 * 64 };

static void release_literal(void *literal) { hlo_literal_release(literal); }
static void *own_storage(const hlo_literal *literal) { return (char *)literal + HEADER_SIZE; }

static hlo_literal *initialize(hlo_literal *literal, const hlo_shape *shape) {
  *literal = (hlo_literal){.references = 1, .shape = {.type = shape->type, .rank = shape->rank}};
  memcpy(literal->shape.dims, shape->dims, (size_t)shape->rank * sizeof *shape->dims);
  return literal;
}

hlo_literal *literal_adopt(hlo_literal *literal) {
  arena_defer(scratch(), release_literal, literal);
  return literal;
}

hlo_literal *literal_new(const hlo_shape *shape) {
  hlo_literal *literal = initialize(memory_allocate(HEADER_SIZE + shape_byte_size(shape)), shape);
  if (shape_is_array(shape)) literal->data = own_storage(literal);
  return literal_adopt(literal);
}

hlo_literal *literal_zeros(const hlo_shape *shape) {
  if (shape_is_tuple(shape)) {
    hlo_literal **elements = NEW_ARRAY(scratch(), hlo_literal *, shape->count);
    for (size_t i = 0; i < shape->count; i++) elements[i] = literal_zeros(shape->elements[i]);
    return literal_tuple(elements, shape->count);
  }
  hlo_literal *literal = literal_new(shape);
  if (literal->data) memset(literal->data, 0, shape_byte_size(shape));
  return literal;
}

hlo_literal *literal_scalar(hlo_type type, scalar value) {
  hlo_literal *literal = literal_new(&(hlo_shape){.type = type});
  literal_set(literal, 0, value);
  return literal;
}

hlo_literal *literal_tuple(hlo_literal *const *elements, size_t count) {
  void *block = memory_allocate(HEADER_SIZE + memory_product(count, 2 * sizeof(void *)));
  hlo_literal *tuple = literal_adopt(initialize(block, &(hlo_shape){.type = HLO_TUPLE}));
  tuple->elements = own_storage(tuple);
  const hlo_shape **shapes = (const hlo_shape **)(tuple->elements + count);
  for (size_t i = 0; i < count; i++) {
    tuple->elements[i] = hlo_literal_retain(elements[i]);
    shapes[i] = &elements[i]->shape;
  }
  shape_make_tuple(&tuple->shape, shapes, count);
  return tuple;
}

hlo_literal *literal_with_elements(const hlo_literal *value,
                                   hlo_literal *(*change)(const hlo_literal *element)) {
  hlo_literal **elements = NULL;
  size_t count = value->shape.count;
  for (size_t i = 0; i < count; i++) {
    hlo_literal *changed = change(value->elements[i]);
    if (changed == value->elements[i]) continue;
    if (!elements) elements = arena_copy(scratch(), value->elements, count, sizeof *elements);
    elements[i] = changed;
  }
  return elements ? literal_tuple(elements, count) : (hlo_literal *)value;
}

hlo_literal *literal_wrap(const hlo_shape *shape, const void *data, void (*release)(void *),
                          void *context) {
  hlo_literal *literal = memory_try_allocate(HEADER_SIZE);
  if (!literal) {
    if (release) release(context);
    memory_raise_refusal();
  }
  initialize(literal, shape);
  literal->data = data ? (void *)data : own_storage(literal);
  literal->release = release;
  literal->context = context;
  return literal_adopt(literal);
}

hlo_literal *literal_alias(const hlo_literal *owner, const hlo_shape *shape, const void *data) {
  /* Holding the first owner keeps a chain of aliases from growing, and with it the recursion. */
  if (owner->release == release_literal) owner = owner->context;
  hlo_literal *alias = literal_wrap(shape, data, release_literal, hlo_literal_retain(owner));
  alias->is_lent = owner->is_lent;
  return alias;
}

hlo_literal *literal_convert(const hlo_literal *literal, hlo_type type) {
  hlo_shape shape = literal->shape;
  shape.type = type;
  hlo_literal *converted = literal_new(&shape);
  for (int64_t i = 0, count = shape_element_count(&shape); i < count; i++)
    literal_set(converted, i, scalar_convert(literal->shape.type, type, literal_get(literal, i)));
  return converted;
}

hlo_literal *literal_hold(arena *memory, const hlo_literal *literal) {
  hlo_literal *held = hlo_literal_retain(literal);
  arena_defer(memory, release_literal, held);
  return held;
}

bool literal_is_writable(const hlo_literal *literal) {
  return literal->data == own_storage(literal) && atomic_load(&literal->references) == 1;
}

bool literal_is_shared(const hlo_literal *literal) {
  if (!literal || !literal->data || atomic_load(&literal->references) > 1) return true;
  if (literal->release == release_literal) return literal_is_shared(literal->context);
  return literal->data != own_storage(literal) && !literal->owns_data;
}

int32_t hlo_literal_is_shared(const hlo_literal *literal) {
  if (literal_is_shared(literal)) return true;
  hlo_literal *only = (hlo_literal *)literal;
  atomic_store_explicit(&only->is_exposed, true, memory_order_relaxed);
  return false;
}

bool literal_equal(const hlo_literal *a, const hlo_literal *b) {
  if (a == b) return true;
  if (!shape_equal(&a->shape, &b->shape)) return false;
  for (size_t i = 0; i < a->shape.count; i++)
    if (!literal_equal(a->elements[i], b->elements[i])) return false;
  return !a->data || memcmp(a->data, b->data, shape_byte_size(&a->shape)) == 0;
}

hlo_literal *hlo_literal_retain(const hlo_literal *literal) {
  hlo_literal *shared = (hlo_literal *)literal;
  if (shared) atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
  return shared;
}

void hlo_literal_release(hlo_literal *literal) {
  if (!literal || atomic_fetch_sub(&literal->references, 1) > 1) return;
  for (size_t i = 0; i < literal->shape.count; i++) hlo_literal_release(literal->elements[i]);
  hlo_literal_release(atomic_load_explicit(&literal->in_order, memory_order_relaxed));
  derived_drop(literal);
  if (literal->release) literal->release(literal->context);
  memory_free(literal);
}
