#include "tests/kernels/harness.h"

static const void *nth(const array_view *view, int64_t position) {
  int64_t offset = 0;
  for (int d = view->rank - 1; d >= 0; position /= view->dims[d--])
    offset += position % view->dims[d] * view->strides[d];
  return element_at(view->data, offset, type_size(view->type));
}

KERNEL_TEST(copy, reads_spaced_words_up_to_the_last) {
  for (int64_t step = 2; step <= 5; step++)
    for (int64_t count = 1; count < 30; count++) {
      int64_t length = (count - 1) * step + 1;
      uint32_t *words = test_buffer((size_t)length * 4), *tile = test_buffer((size_t)count * 4);
      for (int64_t i = 0; i < length; i++) words[i] = (uint32_t)i;
      view_read(&(array_view){words, HLO_U32, 1, {count}, {step}}, 0, count, tile);
      for (int64_t i = 0; i < count; i++) cr_assert_eq(tile[i], i * step);
    }
}

KERNEL_TEST(copy, moves_every_element_between_any_strides) {
  for (int round = 0; round < 600; round++) {
    arena_mark mark = arena_position(scratch());
    hlo_type type = (hlo_type)PICK(seed, HLO_U8, HLO_U16, HLO_U32, HLO_U32, HLO_U64, HLO_C128);
    size_t size = type_size(type);
    int rank = (int)random_between(seed, 0, 4);
    int64_t dims[4];
    for (int d = 0; d < rank; d++)
      dims[d] = random_between(seed, round % 20 > 0, (int64_t[]){0, 9000, 150, 24, 8}[rank]);
    array_view from = random_view(seed, type, dims, rank), to = random_view(seed, type, dims, rank);
    int64_t count = view_element_count(&from);
    for (int64_t i = 0; i < count; i++)
      memcpy((void *)nth(&from, i), (uint64_t[]){random_bits(seed), 1}, size);
    if (rank && PICK(seed, 0, 0, 1)) from.strides[random_between(seed, 0, rank - 1)] = 0;

    kernel_context context = test_context(&portable_isa, 3);
    kernel_copy(&context, &to, &from);
    int64_t first = random_between(seed, 0, count), length = random_between(seed, 0, count - first);
    char *tile = test_buffer((size_t)length * size);
    array_view simple = from;
    view_simplify(&simple);
    view_read(&simple, first, length, tile);
    bool agree = true;
    for (int64_t i = 0; i < count; i++) agree &= !memcmp(nth(&to, i), nth(&from, i), size);
    for (int64_t i = 0; i < length; i++)
      agree &= !memcmp(element_at(tile, i, size), nth(&from, first + i), size);
    cr_assert(agree, "round %d, %s", round, shape_text(type, dims, rank));
    arena_rewind(scratch(), mark);
  }
}
