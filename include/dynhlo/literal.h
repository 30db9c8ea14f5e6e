/* Literals: arrays, tuples and tokens, at their actual sizes. Elements are dense, in row-major
 * order and in the machine's byte order. */
#ifndef DYNHLO_LITERAL_H
#define DYNHLO_LITERAL_H

#include "dynhlo/shape.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hlo_literal hlo_literal;

/* Makes an array from a copy of `data`, or of zeros if `data` is NULL. HLO_TOKEN with rank 0 makes
 * a token. */
HLO_API hlo_error *hlo_literal_new(hlo_type type, const int64_t *dims, size_t rank,
                                   const void *data, hlo_literal **literal);

/* Makes an array over the caller's memory, without a copy. The memory must be aligned for its type
 * and stay unchanged until the last reference goes; a run's result may hold one. Then `release`,
 * if not NULL, is called with `context`, on the thread that let go. It is not called on failure. */
HLO_API hlo_error *hlo_literal_wrap(hlo_type type, const int64_t *dims, size_t rank,
                                    const void *data, void (*release)(void *context), void *context,
                                    hlo_literal **literal);

/* Makes a tuple, which takes its own reference to each element. */
HLO_API hlo_error *hlo_literal_tuple(hlo_literal *const *elements, size_t count,
                                     hlo_literal **literal);

/* Makes an array with each element converted to `type`, as HLO's convert does. */
HLO_API hlo_error *hlo_literal_convert(const hlo_literal *literal, hlo_type type,
                                       hlo_literal **converted);

/* Adds a reference, and returns its argument. */
HLO_API hlo_literal *hlo_literal_retain(const hlo_literal *literal);

/* Drops a reference. */
HLO_API void hlo_literal_release(hlo_literal *literal);

/* The actual shape, which has no dynamic dimension. Valid as long as the literal. */
HLO_API const hlo_shape *hlo_literal_shape(const hlo_literal *literal);

/* An array's elements, valid as long as the literal; NULL for tuples and tokens. An array that
 * hlo_run_donating grew along an inner axis is put in row-major order by the first call, which
 * gives NULL if there is no memory for that. */
HLO_API const void *hlo_literal_data(const hlo_literal *literal);

/* 0 if the caller has the only reference to an array, and nothing else sees its elements: no
 * argument, constant, file or other result. The caller may then change them, in place of a copy,
 * and so kernels keep no copy of it from then on.
 * To ask of a tuple's element, first retain it and release the tuple. */
HLO_API int32_t hlo_literal_is_shared(const hlo_literal *literal);

/* An element of a tuple, valid as long as the tuple; NULL if there is none. */
HLO_API hlo_literal *hlo_literal_tuple_element(const hlo_literal *literal, size_t index);

#ifdef __cplusplus
}
#endif
#endif
