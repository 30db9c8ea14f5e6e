/* Element types and shapes. A shape is immutable, and is owned by the literal, module or builder
 * that it came from. */
#ifndef DYNHLO_SHAPE_H
#define DYNHLO_SHAPE_H

#include "dynhlo/base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The numbers are those of XLA's PrimitiveType. */
typedef int32_t hlo_type;
enum {
  HLO_NO_TYPE = 0,
  HLO_PRED = 1,
  HLO_S8 = 2,
  HLO_S16 = 3,
  HLO_S32 = 4,
  HLO_S64 = 5,
  HLO_U8 = 6,
  HLO_U16 = 7,
  HLO_U32 = 8,
  HLO_U64 = 9,
  HLO_F16 = 10,
  HLO_F32 = 11,
  HLO_F64 = 12,
  HLO_TUPLE = 13,
  HLO_OPAQUE = 14,
  HLO_C64 = 15,
  HLO_BF16 = 16,
  HLO_TOKEN = 17,
  HLO_C128 = 18,
  HLO_F8E5M2 = 19,
  HLO_F8E4M3FN = 20,
  HLO_S4 = 21,
  HLO_U4 = 22,
  HLO_F8E4M3B11FNUZ = 23,
  HLO_F8E5M2FNUZ = 24,
  HLO_F8E4M3FNUZ = 25,
  HLO_S2 = 26,
  HLO_U2 = 27,
  HLO_F8E4M3 = 28,
  HLO_F8E3M4 = 29,
  HLO_S1 = 30,
  HLO_U1 = 31,
  HLO_F4E2M1FN = 32,
  HLO_F8E8M0FNU = 33,
  HLO_F6E3M2FN = 35,
  HLO_F6E2M3FN = 36
};

/* The type's name in HLO text, such as "f32", in static storage; NULL if there is no such type. */
HLO_API const char *hlo_type_name(hlo_type type);

/* Bytes per stored element; 0 for tuples, tokens and unknown types. A type narrower than a byte
 * takes a whole byte, with the high bits zero. */
HLO_API size_t hlo_type_size(hlo_type type);

typedef int32_t hlo_kind;
enum {
  HLO_KIND_NONE = 0, /* Tuples, tokens and unknown types. */
  HLO_KIND_PRED = 1,
  HLO_KIND_SIGNED = 2,
  HLO_KIND_UNSIGNED = 4,
  HLO_KIND_FLOAT = 8,
  HLO_KIND_COMPLEX = 16
};

/* What the type's elements are. Each kind is one bit, so a set of them can be tested at once. */
HLO_API hlo_kind hlo_type_kind(hlo_type type);

typedef struct hlo_shape hlo_shape;

/* The element type, or HLO_TUPLE or HLO_TOKEN. HLO_NO_TYPE for NULL. */
HLO_API hlo_type hlo_shape_type(const hlo_shape *shape);

/* The number of dimensions; 0 for tuples and tokens. */
HLO_API size_t hlo_shape_rank(const hlo_shape *shape);

/* The size of each dimension, or its bound where it is dynamic. Valid as long as the shape. */
HLO_API const int64_t *hlo_shape_dims(const hlo_shape *shape);

/* Whether a dimension is declared `<=`. */
HLO_API int32_t hlo_shape_is_dynamic(const hlo_shape *shape, size_t dimension);

/* The product of the sizes or bounds; 0 for tuples and tokens. */
HLO_API int64_t hlo_shape_element_count(const hlo_shape *shape);

/* The number of elements of a tuple; 0 for other shapes. */
HLO_API size_t hlo_shape_tuple_size(const hlo_shape *shape);

/* An element of a tuple, valid as long as the tuple; NULL if there is none. */
HLO_API const hlo_shape *hlo_shape_tuple_element(const hlo_shape *shape, size_t index);

/* Writes the shape as in "f32[<=8,3]", without layouts. Free `*text` with hlo_free. */
HLO_API hlo_error *hlo_shape_to_string(const hlo_shape *shape, char **text);

#ifdef __cplusplus
}
#endif
#endif
