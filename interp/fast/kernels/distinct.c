/* Numbers keys in the order of their first appearance. Integers that lie close together index a
 * table. Others go into a hash table that grows with the distinct ones. */
#include "hlo/base/machine.h"
#include "interp/fast/kernels/selection.h"
#include "interp/fast/kernels/strides.h"

#include <math.h>

/* A table that fits the cache is kept emptier, since a second probe is a wrong branch. */
enum { FIRST_BITS = 10, CACHED_BITS = 16, STRETCH = 256, LOOK_AHEAD = 16, PATIENCE = 16 };

enum { MAX_SPAN_PER_KEY = 4 };

/* A number is 1 more than the key's; 0 marks an empty slot. */
typedef struct slot {
  uint32_t low_key, number;
} slot;

typedef struct key_table {
  const array_view *keys;
  uint8_t *is_first;
  int32_t *numbers;
  slot *slots;
  uint32_t *high_keys; /* By slot, for keys of 64 bits. */
  int bits;
  uint64_t multiplier;
  int64_t count, probes; /* The latter since the table was last filled, beyond each key's first. */
} key_table;

ALWAYS_INLINE uint64_t key_at(const void *keys, int64_t i, bool is_wide) {
  uint32_t narrow;
  uint64_t wide;
  const char *at = element_at(keys, i, is_wide ? sizeof wide : sizeof narrow);
  if (is_wide) return memcpy(&wide, at, sizeof wide), wide;
  return memcpy(&narrow, at, sizeof narrow), narrow;
}

static bool is_nan(const array_view *keys, int64_t i) {
  if (keys->type == HLO_F32) return isnan(((const float *)keys->data)[i]);
  return keys->type == HLO_F64 && isnan(((const double *)keys->data)[i]);
}

ALWAYS_INLINE size_t home_of(const key_table *t, uint64_t key) {
  return key * t->multiplier >> (64 - t->bits);
}

/* The slot that holds the key, or the empty one where it belongs. */
ALWAYS_INLINE size_t find(key_table *t, uint64_t key, bool is_wide) {
  size_t at = home_of(t, key);
  while (t->slots[at].number &&
         (t->slots[at].low_key != (uint32_t)key || (is_wide && t->high_keys[at] != key >> 32))) {
    at = (at + 1) & (((size_t)1 << t->bits) - 1);
    t->probes++;
  }
  return at;
}

ALWAYS_INLINE void store(key_table *t, size_t at, uint64_t key, int64_t number, bool is_wide) {
  t->slots[at] = (slot){(uint32_t)key, (uint32_t)number + 1};
  if (is_wide) t->high_keys[at] = (uint32_t)(key >> 32);
}

ALWAYS_INLINE void number_keys(key_table *table, int64_t begin, int64_t end, bool is_wide) {
  key_table t = *table; /* A copy, which stores of bytes cannot alias. */
  const void *keys = t.keys->data;
  int64_t fetched_end = t.bits > CACHED_BITS ? t.keys->dims[0] - LOOK_AHEAD : 0;
  memset(t.is_first + begin, 0, (size_t)(end - begin));
  for (int64_t i = begin; i < end; i++) {
    if (i < fetched_end)
      __builtin_prefetch(&t.slots[home_of(&t, key_at(keys, i + LOOK_AHEAD, is_wide))]);
    uint64_t key = key_at(keys, i, is_wide);
    size_t at = find(&t, key, is_wide);
    if (t.slots[at].number) {
      t.numbers[i] = (int32_t)(t.slots[at].number - 1);
      continue;
    }
    if (!is_nan(t.keys, i)) store(&t, at, key, t.count, is_wide);
    t.is_first[i] = true;
    t.numbers[i] = (int32_t)t.count++;
  }
  *table = t;
}

/* Makes a table of the first `seen` keys. */
static void fill_table(const kernel_context *context, key_table *t, int bits, int64_t seen) {
  bool is_wide = type_size(t->keys->type) == 8;
  int64_t length = INT64_C(1) << bits;
  if (bits != t->bits) {
    t->slots = kernel_temporary(context, length, sizeof(slot) + (is_wide ? sizeof(uint32_t) : 0));
    t->high_keys = (uint32_t *)(t->slots + length);
    t->bits = bits;
  }
  array_view words;
  view_set_dense(&words, t->slots, HLO_U64, &length, 1);
  kernel_fill(context, &words, NULL);
  for (int64_t i = 0; i < seen; i++) {
    if (!t->is_first[i] || is_nan(t->keys, i)) continue;
    uint64_t key = key_at(t->keys->data, i, is_wide);
    t->probes = 0;
    store(t, find(t, key, is_wide), key, t->numbers[i], is_wide);
    run_spend(context->run, 8 + t->probes);
  }
  t->probes = 0;
}

static int bits_to_hold(int64_t count) {
  int bits = 64 - __builtin_clzll((uint64_t)count);
  return bits + (bits + 2 <= CACHED_BITS ? 2 : 1);
}

static void number_by_hash(const kernel_context *context, const kernel_call *call) {
  /* The golden ratio spreads runs of keys perfectly. If it suits these badly, chance takes over. */
  key_table t = {call->operands, call->results[0].data, call->results[1].data,
                 .multiplier = UINT64_C(0x9e3779b97f4a7c15)};
  int64_t length = t.keys->dims[0];
  for (int64_t begin = 0, end; begin < length; begin = end) {
    end = lesser(begin + STRETCH, length);
    int needed = bits_to_hold(t.count + end - begin);
    if (needed > t.bits) {
      fill_table(context, &t, (int)lesser(greater(needed + 1, FIRST_BITS), bits_to_hold(length)),
                 begin);
    } else if (t.probes > PATIENCE * end) {
      t.multiplier = (t.multiplier ^ (uint64_t)(clock_seconds() * 1e9)) * t.multiplier | 1;
      fill_table(context, &t, t.bits, begin);
    }
    int64_t probes = t.probes;
    if (type_size(t.keys->type) == 8)
      number_keys(&t, begin, end, true);
    else
      number_keys(&t, begin, end, false);
    run_spend(context->run, 4 * (end - begin) + t.probes - probes);
  }
}

static uint64_t extreme_key(const kernel_context *context, const array_view *keys, opcode code) {
  uint64_t extreme;
  tile_reducer_for(context->isa, code, keys->type)
      ->rows(&extreme, keys->data, 1, keys->dims[0], keys->dims[0]);
  run_spend(context->run, keys->dims[0] / 8);
  return key_at(&extreme, 0, type_size(keys->type) == 8);
}

/* `seen` has, for each key from `least` on, 1 more than its number, or 0. */
ALWAYS_INLINE void number_close_keys(run_context *run, const kernel_call *call, uint64_t least,
                                     uint32_t *seen, bool is_wide) {
  const void *keys = call->operands->data;
  uint8_t *is_first = call->results[0].data;
  uint32_t *numbers = call->results[1].data, count = 0;
  for (int64_t begin = 0, end, length = call->operands->dims[0]; begin < length; begin = end) {
    end = lesser(begin + LONGEST_STRETCH, length);
    memset(is_first + begin, 0, (size_t)(end - begin));
    for (int64_t i = begin; i < end; i++) {
      uint32_t *number = &seen[(uint32_t)(key_at(keys, i, is_wide) - least)];
      if (!*number) *number = ++count, is_first[i] = true;
      numbers[i] = *number - 1;
    }
    run_spend(run, end - begin);
  }
}

/* Returns whether the keys span no more than a few times their count. */
static bool number_by_index(const kernel_context *context, const kernel_call *call) {
  const array_view *keys = call->operands;
  if (!keys->dims[0] || type_is(keys->type, KIND_FLOAT)) return false;
  bool is_wide = type_size(keys->type) == 8;
  uint64_t least = extreme_key(context, keys, OP_MINIMUM);
  uint64_t span =
      (extreme_key(context, keys, OP_MAXIMUM) - least) & (is_wide ? UINT64_MAX : UINT32_MAX);
  if (span > (uint64_t)lesser(MAX_SPAN_PER_KEY * keys->dims[0], INT32_MAX)) return false;
  array_view seen;
  int64_t length = (int64_t)span + 1;
  view_set_dense(&seen, kernel_temporary(context, length, sizeof(uint32_t)), HLO_U32, &length, 1);
  kernel_fill(context, &seen, NULL);
  if (is_wide)
    number_close_keys(context->run, call, least, seen.data, true);
  else
    number_close_keys(context->run, call, least, seen.data, false);
  return true;
}

static void run_distinct(const array_kernel *self, const kernel_context *context,
                         const kernel_call *call) {
  (void)self;
  if (!number_by_index(context, call)) number_by_hash(context, call);
}

const array_kernel distinct_kernel = {"distinct", run_distinct, .is_pattern = true};
