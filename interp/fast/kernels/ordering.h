/* Sorting by keys of one or more 32-bit words. An item is a word above an element's index, so no
 * two are equal, and any sort of them is stable. */
#ifndef INTERP_FAST_KERNELS_ORDERING_H
#define INTERP_FAST_KERNELS_ORDERING_H

#include "interp/fast/kernels/families.h"

typedef struct key_order {
  hlo_type type; /* One that key_type gives. */
  bool is_total; /* Otherwise -0 equals +0, and NaN has no place. */
  bool descends;
} key_order;

/* The type of 32 or 64 bits that orders a real type's values as it does. */
hlo_type key_type(hlo_type type);

static inline int key_word_count(key_order order) { return (int)type_size(order.type) / 4; }

/* Writes each value's high word, and its low word if it has two. Returns false if a value has no
 * place in the order. */
bool key_words(key_order order, const void *values, int64_t count, uint32_t *high, uint32_t *low);

static inline uint64_t sort_item(uint32_t word, int64_t index) {
  return (uint64_t)word << 32 | (uint64_t)index;
}
static inline uint32_t item_index(uint64_t item) { return (uint32_t)item; }
static inline uint32_t item_word(uint64_t item) { return (uint32_t)(item >> 32); }

typedef struct sort_space {
  uint64_t *items, *spare;
  /* The words after the first: word w of element i is later_words[w * length + i]. */
  uint32_t *later_words;
  int64_t length;
  int later_word_count;
  task_watch *watch;
} sort_space;

/* How many spare items sorting `count` of them takes. */
int64_t sort_spare_length(int64_t count);

/* Sorts the first items, which hold their first words and are in the order of their indices. If
 * the task must stop, they are left in no order, but each still holds one of the indices. */
void sort_items(sort_space space, int64_t count);

/* Copies the elements of a line that the items name. `to` may be the items themselves. */
void copy_in_order(void *to, int64_t to_stride, const void *from, int64_t from_stride, size_t size,
                   const uint64_t *items, int64_t count);

#endif
