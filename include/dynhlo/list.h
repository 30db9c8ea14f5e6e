/* Tensor lists with a bounded capacity. builder.h has the rules on errors, ownership and threads.
 *
 * A list is an op of a tuple shape, whose parts are private. It goes wherever a value can; through
 * hlo_dynamic_while and the dynamic conditionals its element shape may still be refined. Elements
 * have one type and rank. Their sizes may differ, or be dynamic, where the list declares -1.
 * Overflow, popping an empty list, a bad index and a wrong size are run-time errors. */
#ifndef DYNHLO_LIST_H
#define DYNHLO_LIST_H

#include "dynhlo/dynamic.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A list with room for `capacity` elements. `dims` has their sizes, with -1 for any. */
HLO_API hlo_op *hlo_list_empty(hlo_builder *builder, hlo_type type, const int64_t *dims,
                               size_t rank, int64_t capacity);

/* A list of `length` elements that read as zeros until they are set. Its capacity is the upper
 * bound of `length`, or `capacity` if that is more. */
HLO_API hlo_op *hlo_list_reserve(hlo_builder *builder, hlo_type type, const int64_t *dims,
                                 size_t rank, hlo_op *length, int64_t capacity);

/* A list of x's slices along its first dimension, with -1 for their dynamic dimensions. Its
 * capacity is that dimension's bound, or `capacity` if that is more. */
HLO_API hlo_op *hlo_list_from_tensor(hlo_builder *builder, hlo_op *x, int64_t capacity);

/* The list with one more element at its end. */
HLO_API hlo_op *hlo_list_push(hlo_builder *builder, hlo_op *list, hlo_op *element);

/* The tuple of the list without its last element, and that element. */
HLO_API hlo_op *hlo_list_pop(hlo_builder *builder, hlo_op *list);

/* The element at an integer scalar, with the sizes that it was stored with. */
HLO_API hlo_op *hlo_list_get(hlo_builder *builder, hlo_op *list, hlo_op *index);

/* The list with one element replaced. */
HLO_API hlo_op *hlo_list_set(hlo_builder *builder, hlo_op *list, hlo_op *index, hlo_op *element);

/* The number of elements, as s32. */
HLO_API hlo_op *hlo_list_length(hlo_builder *builder, hlo_op *list);

/* The sizes that the list was declared with, -1s included, as a constant of a signed type. */
HLO_API hlo_op *hlo_list_element_shape(hlo_builder *builder, hlo_op *list, hlo_type type);

/* The elements along a new first dimension. Smaller ones are extended with zeros to the largest. */
HLO_API hlo_op *hlo_list_stack(hlo_builder *builder, hlo_op *list);

/* The same for the elements at `indices`, an integer array of rank 1. */
HLO_API hlo_op *hlo_list_gather(hlo_builder *builder, hlo_op *list, hlo_op *indices);

/* The elements joined along their own first dimension, in which each has its own size. */
HLO_API hlo_op *hlo_list_concat(hlo_builder *builder, hlo_op *list);

#ifdef __cplusplus
}
#endif
#endif
