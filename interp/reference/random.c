/* Random numbers, from the counter-based generators of Salmon et al., "Parallel random numbers: as
 * easy as 1, 2, 3". Which bits go to which element is XLA's choice, followed exactly. */
#include "interp/reference/scalar_math.h"
#include "interp/reference/static_ops.h"

#include <string.h>

typedef struct bits128 {
  uint64_t low, high;
} bits128;

static bits128 advanced(bits128 counter, uint64_t steps) {
  uint64_t low = counter.low + steps;
  return (bits128){low, counter.high + (low < steps)};
}

static uint64_t joined(uint32_t low, uint32_t high) { return (uint64_t)high << 32 | low; }

/* Threefry-2x32, with 20 rounds. */
static uint64_t three_fry(uint64_t key, uint64_t counter) {
  static const int rotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  uint32_t keys[] = {(uint32_t)key, (uint32_t)(key >> 32), 0x1BD11BDA};
  keys[2] ^= keys[0] ^ keys[1];
  uint32_t x = (uint32_t)counter + keys[0], y = (uint32_t)(counter >> 32) + keys[1];
  for (uint32_t round = 1; round <= 20; round++) {
    int rotation = rotations[(round - 1) % 8];
    x += y;
    y = (y << rotation | y >> (32 - rotation)) ^ x;
    if (round % 4 != 0) continue;
    x += keys[round / 4 % 3];
    y += keys[(round / 4 + 1) % 3] + round / 4;
  }
  return joined(x, y);
}

/* Philox-4x32, with 10 rounds. */
static bits128 philox(uint64_t key, bits128 x) {
  uint32_t low_key = (uint32_t)key, high_key = (uint32_t)(key >> 32);
  for (int round = 0; round < 10; round++, low_key += 0x9E3779B9, high_key += 0xBB67AE85) {
    uint64_t low = (uint32_t)x.low * UINT64_C(0xD2511F53);
    uint64_t high = (uint32_t)x.high * UINT64_C(0xCD9E8D57);
    x = (bits128){joined((uint32_t)((high ^ x.low) >> 32) ^ low_key, (uint32_t)high),
                  joined((uint32_t)((low ^ x.high) >> 32) ^ high_key, (uint32_t)low)};
  }
  return x;
}

/* Stores an element's bits, whatever its type. */
static void store_bits(hlo_literal *array, int64_t offset, uint64_t bits) {
  hlo_type type = type_of_kind(KIND_UNSIGNED, type_table[array->shape.type].bits);
  scalar_store(type, array->data, offset, (scalar){.u = bits});
}

/* The first even dimension, or else the first of the longest. */
static int paired_axis(const hlo_shape *shape) {
  int longest = 0;
  for (int d = 0; d < shape->rank; d++) {
    if (shape->dims[d] % 2 == 0) return d;
    if (shape->dims[d] > shape->dims[longest]) longest = d;
  }
  return longest;
}

/* These two return how many counter values they used. One of ThreeFry's gives a 64-bit element, or
 * two narrower ones that are neighbours along the paired axis. */
static uint64_t fill_by_three_fry(run_context *run, hlo_literal *bits, uint64_t key,
                                  uint64_t counter) {
  hlo_shape draws = bits->shape;
  int axis = paired_axis(&draws);
  bool is_paired = draws.rank > 0 && type_size(draws.type) < 8;
  placement place = row_major(&draws);
  int64_t neighbour = place.strides[axis];
  if (is_paired) {
    draws.dims[axis] = (draws.dims[axis] + 1) / 2;
    place.strides[axis] *= 2;
  }
  uint64_t used = 0;
  FOR_EACH_INDEX (index, &draws) {
    run_spend(run, 1);
    uint64_t draw = three_fry(key, counter + used++);
    int64_t offset = offset_at(&place, draws.rank, index);
    store_bits(bits, offset, draw);
    if (is_paired && 2 * index[axis] + 1 < bits->shape.dims[axis])
      store_bits(bits, offset + neighbour, draw >> 32);
  }
  return used;
}

static uint64_t fill_by_philox(run_context *run, hlo_literal *bits, uint64_t key, bits128 counter) {
  int width = type_size(bits->shape.type) == 8 ? 64 : 32;
  uint64_t used = 0;
  for (int64_t offset = 0, count = shape_element_count(&bits->shape); offset < count;) {
    run_spend(run, 1);
    bits128 draw = philox(key, advanced(counter, used++));
    for (int bit = 0; bit < 128 && offset < count; bit += width)
      store_bits(bits, offset++, (bit < 64 ? draw.low : draw.high) >> bit % 64);
  }
  return used;
}

/* The state is 64-bit words: a key, then a counter. Philox's counter has two words, of which the
 * key is also the high one if the state has no third. */
hlo_literal *static_rng_bit_generator(const static_op *task) {
  if (shape_byte_size(&task->operands[0]->shape) < 16 ||
      type_size(task->operands[0]->shape.type) < 4)
    fail_at(task->op, HLO_UNSUPPORTED,
            "its state must be at least 128 bits, in 32- or 64-bit words");
  hlo_literal *state = array_writable(task->run, task->operands[0]);
  hlo_literal *bits = literal_new(task->shape);
  uint64_t words[3] = {0};
  size_t size = (size_t)lesser((int64_t)shape_byte_size(&state->shape), sizeof words);
  memcpy(words, state->data, size);
  if (task->op->generator == GENERATOR_THREE_FRY) {
    words[1] += fill_by_three_fry(task->run, bits, words[0], words[1]);
  } else {
    bits128 counter = {words[1], size == sizeof words ? words[2] : words[0]};
    counter = advanced(counter, fill_by_philox(task->run, bits, words[0], counter));
    words[1] = counter.low;
    words[2] = counter.high;
  }
  memcpy(state->data, words, size);
  return literal_tuple((hlo_literal *[]){state, bits}, 2);
}

static bits128 draw(run_context *run) {
  run_spend(run, 1);
  return philox(run->options.seed, (bits128){run->random_count++, 0});
}

/* In [0, 1). */
static double fraction(uint64_t bits) { return ldexp((double)(bits >> 11), -53); }

static scalar uniform(run_context *run, hlo_type type, scalar low, scalar high) {
  enum { MOST_DRAWS = 64 };
  if (!type_is(type, KIND_FLOAT)) {
    bool is_empty = scalar_total_order(type, low, high) >= 0;
    return (scalar){.u = low.u + high_product(draw(run).low, is_empty ? 0 : high.u - low.u)};
  }
  /* Rounding can reach the upper limit, which is excluded. */
  for (int i = 0; i < MOST_DRAWS && low.f < high.f; i++) {
    double share = fraction(draw(run).low);
    scalar value = scalar_narrow(type, (scalar){.f = (1 - share) * low.f + share * high.f});
    if (value.f >= low.f && value.f < high.f) return value;
  }
  return low;
}

/* By the Box-Muller transform. */
static scalar normal(run_context *run, scalar mean, scalar deviation) {
  bits128 bits = draw(run);
  double radius = sqrt(-2 * log(1 - fraction(bits.low)));
  return (scalar){.f = mean.f + deviation.f * radius * cos(2 * M_PI * fraction(bits.high))};
}

hlo_literal *static_rng(const static_op *task) {
  scalar a = literal_get(task->operands[0], 0), b = literal_get(task->operands[1], 0);
  hlo_literal *result = literal_new(task->shape);
  for (int64_t i = 0, count = shape_element_count(task->shape); i < count; i++)
    literal_set(result, i,
                task->op->distribution == DISTRIBUTION_NORMAL
                    ? normal(task->run, a, b)
                    : uniform(task->run, task->shape->type, a, b));
  return result;
}

hlo_literal *rng_state_advanced(run_context *run, const hlo_op *op) {
  bits128 steps = {run->random_state[0], run->random_state[1]};
  bits128 before = advanced(steps, run->options.seed);
  steps = advanced(steps, (uint64_t)op->delta);
  run->random_state[0] = steps.low;
  run->random_state[1] = steps.high;
  hlo_literal *result = literal_zeros(op->shape);
  memcpy(result->data, &before, (size_t)lesser((int64_t)shape_byte_size(op->shape), sizeof before));
  return result;
}
