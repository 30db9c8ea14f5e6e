/* Shapes. An array shape is a plain value, free to copy and change on the stack. */
#ifndef HLO_SHAPE_H
#define HLO_SHAPE_H

#include "hlo/base/limits.h"
#include "hlo/base/text.h"
#include "hlo/type.h"

typedef struct int_list {
  const int64_t *at;
  size_t count;
} int_list;

/* A list of constants or variables that lasts for the enclosing block: INTS(0, rank - 1). */
#define INTS(...)                                                                                  \
  ((int_list){(const int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)})

int_list int_list_copy(arena *memory, const int64_t *values, size_t count);
bool int_list_equal(int_list a, int_list b);

/* The position of `value`, or -1. */
int int_list_find(int_list list, int64_t value);

/* A list of valid dimension numbers, as a set. */
uint32_t dimension_set(int_list dimensions);
static inline bool set_has(uint32_t set, int64_t dimension) { return set >> dimension & 1; }

/* "{1,2}", in scratch(). */
const char *int_list_string(int_list list);

/* Only bitcast gives a layout meaning: values are always held in row-major order. */
typedef struct layout {
  int_list minor_to_major;
  const struct layout_details *details; /* Tiles and the like (annotations.h), or NULL. */
} layout;

struct hlo_shape {
  hlo_type type;
  int rank;
  uint32_t dynamic;     /* The set of dimensions declared `<=`. */
  int depth;            /* Tuples: levels of nesting. */
  size_t count, leaves; /* Tuples: elements, and shapes at all levels below. */
  const hlo_shape *const *elements;
  const layout *layout; /* NULL where none is written. */
  int64_t dims[MAX_RANK];
};

static inline bool shape_is_tuple(const hlo_shape *shape) { return shape->type == HLO_TUPLE; }
static inline bool shape_is_array(const hlo_shape *shape) {
  return type_is(shape->type, KINDS_ALL);
}
static inline bool shape_is_scalar(const hlo_shape *shape) {
  return shape_is_array(shape) && shape->rank == 0;
}
static inline bool dim_is_dynamic(const hlo_shape *shape, int64_t dimension) {
  return set_has(shape->dynamic, dimension);
}
static inline int_list shape_dims(const hlo_shape *shape) {
  return (int_list){shape->dims, (size_t)shape->rank};
}

/* A static array or a token. Raises unless it passes shape_check. */
hlo_shape shape_array(hlo_type type, const int64_t *dims, size_t rank);
static inline hlo_shape shape_scalar(hlo_type type) { return (hlo_shape){.type = type}; }

/* Raises if an array has a bad type, a negative dimension, or a size past the limits. */
void shape_check(const hlo_shape *shape);

/* Adds a last dimension. Raises past MAX_RANK. */
void shape_append(hlo_shape *shape, int64_t size, bool dynamic);
void shape_set_dim(hlo_shape *shape, int64_t dimension, int64_t size, bool dynamic);

/* A copy in the arena. It shares a tuple's elements and the layout with the original. */
const hlo_shape *shape_keep(arena *memory, hlo_shape shape);

/* Copies the list, not the elements. Raises past the limits on tuples. */
const hlo_shape *shape_tuple(arena *memory, const hlo_shape *const *elements, size_t count);

/* The same, in place, and pointing at the caller's list. */
void shape_make_tuple(hlo_shape *tuple, const hlo_shape *const *elements, size_t count);

/* The product of an array's dimensions, and the bytes that those elements take. */
int64_t shape_element_count(const hlo_shape *shape);
size_t shape_byte_size(const hlo_shape *shape);

/* Row-major strides, in elements. */
void shape_strides(const hlo_shape *shape, int64_t *strides);

/* Whether any array in it has a `<=` dimension. */
bool shape_has_dynamic(const hlo_shape *shape);

/* Equal structure, types and bounds. Only shape_equal compares `<=`; neither compares layouts. */
bool shape_compatible(const hlo_shape *a, const hlo_shape *b);
bool shape_equal(const hlo_shape *a, const hlo_shape *b);

/* Equal structure, types and ranks, with no size above its bound. */
bool shape_within(const hlo_shape *actual, const hlo_shape *declared);

/* As in "(f32[<=8,3], s32[])", without layouts. shape_string's result is in scratch(). */
void shape_write(text *out, const hlo_shape *shape);
const char *shape_string(const hlo_shape *shape);

#endif
