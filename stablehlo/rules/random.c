/* Random numbers. HLO's generators fill static shapes, and which bits go where depends on the
 * shape. For sizes known only at run time they are therefore written out, element by element. */
#include "stablehlo/lowering.h"

#include <math.h>

static hlo_rng_algorithm algorithm_of(const site *at) {
  return (hlo_rng_algorithm)site_attributes(at, OP_RNG_BIT_GENERATOR).generator;
}

static hlo_op *lower_bit_generator(const site *at) {
  return hlo_rng_bit_generator(at->builder, algorithm_of(at), at->in[0], site_bounded_type(at, 1));
}

static hlo_op *wide(hlo_builder *b, int64_t value) { return hlo_constant_int(b, HLO_U64, value); }
static hlo_op *word(hlo_builder *b, uint32_t value) { return hlo_constant_int(b, HLO_U32, value); }
static hlo_op *widened(hlo_builder *b, hlo_op *x) {
  return hlo_convert_element_type(b, x, HLO_U64);
}
static hlo_op *low_word(hlo_builder *b, hlo_op *x) {
  return hlo_convert_element_type(b, x, HLO_U32);
}

static hlo_op *high_word(hlo_builder *b, hlo_op *x) {
  return low_word(b, hlo_shift_right_logical(b, x, wide(b, 32)));
}

static hlo_op *joined_words(hlo_builder *b, hlo_op *const *words) {
  return hlo_or(b, widened(b, words[0]), hlo_shift_left(b, widened(b, words[1]), wide(b, 32)));
}

static hlo_op *ceiling_ratio(hlo_builder *b, hlo_op *x, int64_t divisor) {
  return hlo_div(b, hlo_add(b, x, wide(b, divisor - 1)), wide(b, divisor));
}

/* Every number here is a u64. */
typedef struct draw {
  hlo_builder *builder;
  hlo_op *state[3]; /* The key, and the counter's low and high halves. */
  hlo_op **sizes;
  int rank;
  hlo_op *count, *position; /* Of the elements, the second in row-major order. */
  bool is_wide;             /* An element takes two words. */
} draw;

/* The one of `count` choices that `lane` names. */
static hlo_op *chosen(hlo_builder *b, hlo_op *lane, hlo_op *const *choices, int count) {
  hlo_op *result = choices[0];
  for (int i = 1; i < count; i++)
    result = hlo_select(b, hlo_eq(b, lane, wide(b, i)), choices[i], result);
  return result;
}

/* Adds to a 128-bit counter. */
static void advance(hlo_builder *b, hlo_op *const *counter, hlo_op *steps, hlo_op **sum) {
  hlo_op *low = hlo_add(b, counter[0], steps);
  sum[1] = hlo_add(b, counter[1], widened(b, hlo_lt(b, low, counter[0])));
  sum[0] = low;
}

static hlo_op *philox_bits(draw *d) {
  static const uint32_t multipliers[] = {0xd2511f53, 0xcd9e8d57},
                        bumps[] = {0x9e3779b9, 0xbb67ae85};
  hlo_builder *b = d->builder;
  int lanes = d->is_wide ? 2 : 4;
  hlo_op *counter[2], *x[4], *key[] = {low_word(b, d->state[0]), high_word(b, d->state[0])};
  advance(b, d->state + 1, hlo_div(b, d->position, wide(b, lanes)), counter);
  advance(b, d->state + 1, ceiling_ratio(b, d->count, lanes), d->state + 1);
  for (int i = 0; i < 4; i++) x[i] = (i % 2 ? high_word : low_word)(b, counter[i / 2]);
  for (int round = 0; round < 10; round++) {
    hlo_op *products[2];
    for (int i = 0; i < 2; i++)
      products[1 - i] = hlo_mul(b, widened(b, x[2 * i]), wide(b, multipliers[i]));
    for (int i = 0; i < 2; i++) {
      x[2 * i] = hlo_xor(b, hlo_xor(b, high_word(b, products[i]), x[2 * i + 1]), key[i]);
      x[2 * i + 1] = low_word(b, products[i]);
      key[i] = hlo_add(b, key[i], word(b, bumps[i]));
    }
  }
  for (int i = 0; d->is_wide && i < lanes; i++) x[i] = joined_words(b, x + 2 * i);
  return chosen(b, hlo_rem(b, d->position, wide(b, lanes)), x, lanes);
}

static void three_fry_words(const draw *d, hlo_op *offset, hlo_op **x) {
  static const uint32_t rotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  hlo_builder *b = d->builder;
  hlo_op *key[3] = {low_word(b, d->state[0]), high_word(b, d->state[0])};
  key[2] = hlo_xor(b, hlo_xor(b, key[0], key[1]), word(b, 0x1bd11bda));
  hlo_op *counter = hlo_add(b, d->state[1], offset);
  x[0] = hlo_add(b, low_word(b, counter), key[0]);
  x[1] = hlo_add(b, high_word(b, counter), key[1]);
  for (uint32_t round = 0; round < 20; round++) {
    uint32_t bits = rotations[round % 8], injection = round / 4 + 1;
    hlo_op *left = hlo_shift_left(b, x[1], word(b, bits));
    hlo_op *rotated = hlo_or(b, left, hlo_shift_right_logical(b, x[1], word(b, 32 - bits)));
    x[0] = hlo_add(b, x[0], x[1]);
    x[1] = hlo_xor(b, x[0], rotated);
    if (round % 4 < 3) continue;
    x[0] = hlo_add(b, x[0], key[injection % 3]);
    x[1] = hlo_add(b, x[1], hlo_add(b, key[(injection + 1) % 3], word(b, injection)));
  }
}

/* XLA pairs neighbours along the first even dimension, or else along the first of the longest. */
static void find_paired_dimension(const draw *d, hlo_op **length, hlo_op **stride) {
  hlo_builder *b = d->builder;
  hlo_op *inner = wide(b, 1), *is_even = hlo_constant_int(b, HLO_PRED, 0);
  *length = *stride = inner;
  for (int i = d->rank - 1; i >= 0; i--) {
    hlo_op *even = hlo_eq(b, hlo_rem(b, d->sizes[i], wide(b, 2)), wide(b, 0));
    hlo_op *longer = hlo_ge(b, d->sizes[i], *length);
    hlo_op *wins = hlo_or(b, even, hlo_and(b, longer, hlo_not(b, is_even)));
    is_even = hlo_or(b, is_even, even);
    *length = hlo_select(b, wins, d->sizes[i], *length);
    *stride = hlo_select(b, wins, inner, *stride);
    inner = hlo_mul(b, inner, d->sizes[i]);
  }
  *length = hlo_max(b, *length, wide(b, 1));
}

static hlo_op *three_fry_bits(draw *d) {
  hlo_builder *b = d->builder;
  hlo_op *words[2], *length, *stride;
  if (d->is_wide) {
    three_fry_words(d, d->position, words);
    d->state[1] = hlo_add(b, d->state[1], d->count);
    return joined_words(b, words);
  }
  find_paired_dimension(d, &length, &stride);
  hlo_op *two = wide(b, 2), *pairs = ceiling_ratio(b, length, 2);
  hlo_op *row = hlo_div(b, d->position, stride), *along = hlo_rem(b, row, length);
  hlo_op *pair = hlo_mul(b, hlo_div(b, row, length), pairs);
  pair = hlo_mul(b, hlo_add(b, pair, hlo_div(b, along, two)), stride);
  three_fry_words(d, hlo_add(b, pair, hlo_rem(b, d->position, stride)), words);
  d->state[1] = hlo_add(b, d->state[1], hlo_mul(b, hlo_div(b, d->count, length), pairs));
  return chosen(b, hlo_rem(b, along, two), words, 2);
}

static draw start_draw(hlo_builder *b, hlo_op *state, hlo_op *sizes, const hlo_shape *type) {
  const hlo_shape *shape = state->shape;
  if (shape->type != HLO_U64 || shape->rank != 1 || shape->dims[0] < 2 || shape->dims[0] > 3)
    fail(HLO_INVALID, "its state must be u64[2] or u64[3], not %s", shape_string(shape));
  draw d = {.builder = b, .rank = type->rank, .is_wide = type_size(type->type) == 8};
  for (int i = 0; i < 3; i++) d.state[i] = hlo_size_at(b, state, i % shape->dims[0]);
  d.sizes = vector_entries(b, widened(b, sizes), (size_t)d.rank);
  d.count = wide(b, 1);
  d.position = wide(b, 0);
  for (int i = d.rank - 1; i >= 0; i--) {
    d.position = hlo_add(b, d.position, hlo_mul(b, hlo_iota_to(b, HLO_U64, sizes, i), d.count));
    d.count = hlo_mul(b, d.count, d.sizes[i]);
  }
  return d;
}

static hlo_op *lower_dynamic_bit_generator(const site *at) {
  hlo_builder *b = at->builder;
  const hlo_shape *type = site_type(at, 1);
  draw d = start_draw(b, at->in[0], sizes_within_type(b, at->in[1], type), type);
  hlo_op *bits = algorithm_of(at) == HLO_RNG_THREE_FRY ? three_fry_bits(&d) : philox_bits(&d);
  bits =
      hlo_convert_element_type(b, bits, type_of_kind(KIND_UNSIGNED, type_table[type->type].bits));
  hlo_op *state[3];
  for (int i = 0; i < 3; i++) state[i] = hlo_broadcast(b, d.state[i], DIMS(1));
  hlo_op *next = hlo_concat_in_dim(b, state, (size_t)at->in[0]->shape->dims[0], 0);
  return hlo_tuple(b, OPS(next, hlo_bitcast_convert_type(b, bits, type->type)));
}

static hlo_op *real(hlo_builder *b, double value) { return hlo_constant_float(b, HLO_F64, value); }
static hlo_op *as_real(hlo_builder *b, hlo_op *x) {
  return hlo_convert_element_type(b, x, HLO_F64);
}

/* The next f64 for each element, uniform in [0, 1). */
static hlo_op *fractions(draw *d) {
  hlo_builder *b = d->builder;
  hlo_op *top_bits = hlo_shift_right_logical(b, philox_bits(d), wide(b, 11));
  return hlo_mul(b, as_real(b, top_bits), real(b, 0x1p-53));
}

/* A value that is rounded up to `high`, and any in an empty range, becomes `low`. */
static hlo_op *uniform_values(draw *d, hlo_op *low, hlo_op *high) {
  hlo_builder *b = d->builder;
  hlo_op *x;
  if (type_is(low->shape->type, KIND_FLOAT)) {
    hlo_op *share = fractions(d);
    x = hlo_add(b, hlo_mul(b, hlo_sub(b, real(b, 1), share), as_real(b, low)),
                hlo_mul(b, share, as_real(b, high)));
  } else {
    hlo_op *span = hlo_sub(b, widened(b, high), widened(b, low));
    x = hlo_add(b, widened(b, low), hlo_mulhi(b, philox_bits(d), span));
  }
  x = hlo_convert_element_type(b, x, low->shape->type);
  return hlo_select(b, hlo_and(b, hlo_ge(b, x, low), hlo_lt(b, x, high)), x, low);
}

/* By the Box-Muller transform. */
static hlo_op *normal_values(draw *d, hlo_op *mean, hlo_op *deviation) {
  hlo_builder *b = d->builder;
  hlo_op *logarithm = hlo_log(b, hlo_sub(b, real(b, 1), fractions(d)));
  hlo_op *radius = hlo_sqrt(b, hlo_mul(b, real(b, -2), logarithm));
  hlo_op *x = hlo_mul(b, radius, hlo_cos(b, hlo_mul(b, fractions(d), real(b, 2 * M_PI))));
  x = hlo_add(b, as_real(b, mean), hlo_mul(b, as_real(b, deviation), x));
  return hlo_convert_element_type(b, x, mean->shape->type);
}

/* For run-time sizes, HLO's rng draws only a state, from which the elements follow. */
static hlo_op *lower_rng(const site *at) {
  hlo_builder *b = at->builder;
  bool is_normal = site_attributes(at, OP_RNG).distribution == DISTRIBUTION_NORMAL;
  const hlo_shape *type = site_type(at, 0), *first = site_array(at, 0);
  if (!shape_is_scalar(first) || !shape_equal(first, site_array(at, 1)) ||
      !type_is(first->type, is_normal ? KIND_FLOAT : KINDS_REAL))
    fail(HLO_INVALID, "a %s distribution takes two %s scalars of one type",
         is_normal ? "NORMAL" : "UNIFORM", is_normal ? "float" : "real");
  hlo_op *sizes = sizes_within_type(b, at->in[2], type);
  if (!type->dynamic)
    return (is_normal ? hlo_rng_normal : hlo_rng_uniform)(b, at->in[0], at->in[1], type);
  hlo_shape pair = shape_array(HLO_U64, DIMS(2)), bits = {.type = HLO_U64, .rank = type->rank};
  hlo_op *highest = builder_scalar(b, HLO_U64, type_highest(HLO_U64));
  draw d = start_draw(b, hlo_rng_uniform(b, wide(b, 0), highest, &pair), sizes, &bits);
  return (is_normal ? normal_values : uniform_values)(&d, at->in[0], at->in[1]);
}

const lowering_rule random_lowerings[] = {
    {"@stablehlo.dynamic_rng_bit_generator", 2, .lower = lower_dynamic_bit_generator},
    {"rng", 3, .lower = lower_rng},
    {"rng_bit_generator", 1, .lower = lower_bit_generator},
    {0},
};
