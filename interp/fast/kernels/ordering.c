#include "interp/fast/kernels/ordering.h"

enum { FEW_ITEMS = 32, MANY_ITEMS = 2048, ITEMS_WORTH_HALVING = 1 << 16 };

hlo_type key_type(hlo_type type) {
  return type_size(type) >= 4 ? type : type_is(type, KIND_FLOAT) ? HLO_F32 : HLO_S32;
}

/* Makes unsigned order agree with the key's. The value's bits are at the top of `bits`. */
ALWAYS_INLINE uint64_t rank_of(key_order order, bool is_float, uint64_t bits) {
  const uint64_t sign = UINT64_C(1) << 63;
  if (is_float && !order.is_total && bits == sign) bits = 0;
  uint64_t flip = is_float ? (uint64_t)((int64_t)bits >> 63) | sign
                  : order.type == HLO_S32 || order.type == HLO_S64 ? sign
                                                                   : 0;
  return bits ^ flip ^ (order.descends ? UINT64_MAX : 0);
}

ALWAYS_INLINE bool words_of(key_order order, bool is_float, bool is_long, const char *values,
                            int64_t count, uint32_t *high, uint32_t *low) {
  uint64_t infinity = is_long ? UINT64_C(0x7ff) << 53 : UINT64_C(0xff) << 56, has_nan = 0;
  for (int64_t i = 0; i < count; i++) {
    uint64_t bits;
    uint32_t word;
    if (is_long)
      memcpy(&bits, values + 8 * i, 8);
    else
      memcpy(&word, values + 4 * i, 4), bits = (uint64_t)word << 32;
    has_nan |= is_float && bits << 1 > infinity;
    uint64_t rank = rank_of(order, is_float, bits);
    high[i] = (uint32_t)(rank >> 32);
    if (is_long) low[i] = (uint32_t)rank;
  }
  return order.is_total || !has_nan;
}

bool key_words(key_order order, const void *values, int64_t count, uint32_t *high, uint32_t *low) {
  if (order.type == HLO_F32) return words_of(order, true, false, values, count, high, low);
  if (order.type == HLO_F64) return words_of(order, true, true, values, count, high, low);
  return words_of(order, false, key_word_count(order) == 2, values, count, high, low);
}

/* Counting each item's rank takes no branch that could be mispredicted. */
static void sort_few(uint64_t *items, int64_t count) {
  uint64_t before[FEW_ITEMS];
  memcpy(before, items, (size_t)count * sizeof *items);
  for (int64_t i = 0; i < count; i++) {
    int64_t rank = 0;
    for (int64_t j = 0; j < count; j++) rank += before[j] < before[i];
    items[rank] = before[i];
  }
}

/* A radix sort from the lowest digit, which skips digits that all items share. */
ALWAYS_INLINE void sort_by_digits(task_watch *watch, uint64_t *items, uint64_t *spare,
                                  int64_t count, int digits, int bits) {
  uint32_t starts[3 << 11], mask = (1u << bits) - 1;
  memset(starts, 0, ((size_t)digits << bits) * sizeof *starts);
  FOR_EACH_STRETCH(first, end, count, watch) {
    for (int64_t i = first; i < end; i++)
#pragma GCC unroll 4
      for (int d = 0; d < digits; d++)
        starts[(d << bits) + (item_word(items[i]) >> d * bits & mask)]++;
  }
  uint64_t *from = items, *to = spare;
  for (int d = 0; d < digits; d++) {
    uint32_t *next = starts + (d << bits), total = 0;
    int shift = 32 + d * bits;
    if (next[*from >> shift & mask] == count) continue;
    for (uint32_t digit = 0; digit <= mask; digit++) {
      uint32_t size = next[digit];
      next[digit] = total;
      total += size;
    }
    FOR_EACH_STRETCH(first, end, count, watch) {
      for (int64_t i = first; i < end; i++) to[next[from[i] >> shift & mask]++] = from[i];
    }
    if (watch->must_stop) return;
    uint64_t *filled = to;
    to = from, from = filled;
  }
  if (from != items) memcpy(items, from, (size_t)count * sizeof *items);
}

__attribute__((noinline)) static void sort_many(task_watch *watch, uint64_t *items, uint64_t *spare,
                                                int64_t count) {
  if (count < MANY_ITEMS)
    sort_by_digits(watch, items, spare, count, 4, 8);
  else
    sort_by_digits(watch, items, spare, count, 3, 11);
}

int64_t sort_spare_length(int64_t count) {
  return count < ITEMS_WORTH_HALVING ? count : greater(ITEMS_WORTH_HALVING, divide_up(count, 2));
}

/* Sorting a long line as two halves takes half the spare memory. */
static void sort_halves(task_watch *watch, uint64_t *items, uint64_t *spare, int64_t count) {
  int64_t half = count / 2, left = 0, right = half;
  sort_many(watch, items, spare, half);
  sort_many(watch, items + half, spare, count - half);
  if (watch->must_stop) return;
  memcpy(spare, items, (size_t)half * sizeof *items);
  while (left < half && right < count) {
    int64_t steps = lesser(lesser(half - left, count - right), LONGEST_STRETCH);
    if (task_must_stop(watch, steps)) break;
    for (uint64_t *to = items + left + right - half, *end = to + steps; to < end; to++) {
      uint64_t a = spare[left], b = items[right];
      *to = b < a ? b : a;
      left += a < b, right += b < a;
    }
  }
  memcpy(items + left + right - half, spare + left, (size_t)(half - left) * sizeof *items);
}

/* Items that tie are sorted again by their next word. */
void sort_items(sort_space space, int64_t count) {
  uint64_t *items = space.items;
  if (count <= FEW_ITEMS)
    sort_few(items, count);
  else if (count < ITEMS_WORTH_HALVING)
    sort_many(space.watch, items, space.spare, count);
  else
    sort_halves(space.watch, items, space.spare, count);
  if (space.later_word_count-- == 0) return;
  const uint32_t *words = space.later_words;
  space.later_words += space.length;
  for (int64_t first = 0, end = 1; first < count; first = end++) {
    while (end < count && item_word(items[end]) == item_word(items[first])) end++;
    if (end - first == 1) continue;
    if (task_must_stop(space.watch, end - first)) return;
    for (int64_t i = first; i < end; i++)
      items[i] = sort_item(words[item_index(items[i])], item_index(items[i]));
    space.items = items + first;
    sort_items(space, end - first);
  }
}

void copy_in_order(void *to, int64_t to_stride, const void *from, int64_t from_stride, size_t size,
                   const uint64_t *items, int64_t count) {
  for (int64_t i = 0; i < count; i++)
    copy_element(element_at(to, i * to_stride, size),
                 element_at(from, item_index(items[i]) * from_stride, size), size);
}
