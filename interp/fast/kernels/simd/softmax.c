/* The softmax of rows. */
#include "interp/fast/kernels/simd/parts.h"

#include <math.h>

#define T f32

/* The indices of a shuffle that swaps lanes `by` apart. */
#define ACROSS_4(first, by)                                                                        \
  (first) ^ (by), (first + 1) ^ (by), (first + 2) ^ (by), (first + 3) ^ (by)
#if VECTOR_BYTES == 64
#define ACROSS(by) ACROSS_4(0, by), ACROSS_4(4, by), ACROSS_4(8, by), ACROSS_4(12, by)
#elif VECTOR_BYTES == 32
#define ACROSS(by) ACROSS_4(0, by), ACROSS_4(4, by)
#else
#define ACROSS(by) ACROSS_4(0, by)
#endif

/* Leaves in every lane what `combine` makes of them all. */
#define FOLD_BY(by, combine, lanes)                                                                \
  if (by < LANES)                                                                                  \
  lanes = combine(lanes, __builtin_shufflevector(lanes, lanes, ACROSS(by % (VECTOR_BYTES / 4))))
#define FOLD(combine, lanes)                                                                       \
  FOLD_BY(8, combine, lanes);                                                                      \
  FOLD_BY(4, combine, lanes);                                                                      \
  FOLD_BY(2, combine, lanes);                                                                      \
  FOLD_BY(1, combine, lanes)

/* b, if either is NaN. */
ALWAYS_INLINE V larger(V a, V b) {
#if VECTOR_BYTES == 64
  return _mm512_max_ps(a, b);
#elif VECTOR_BYTES == 32
  return _mm256_max_ps(a, b);
#else
  return choose_lanes(a > b, a, b);
#endif
}

ALWAYS_INLINE V plus(V a, V b) { return a + b; }

/* exp(x) for x <= 0, as 2^n * exp(r). What is below the least normal number becomes 0: it is too
 * small to show beside a sum of at least 1, and slow to multiply on some processors. */
ALWAYS_INLINE V exp_of_negative(V x) {
  const V rounder = SPLAT(0x1.8p23f);
  V rounded = FUSED(x, SPLAT((f32)M_LOG2E), rounder), n = rounded - rounder;
  V r = FUSED(n, SPLAT(-0x1.7f7d1cp-20f), FUSED(n, SPLAT(-0x1.62e4p-1f), x));
  V power = FUSED(SPLAT(0.00138825178f), r, SPLAT(0.00836653821f));
  power = FUSED(FUSED(power, r, SPLAT(0.0416672006f)), r, SPLAT(0.166665435f));
  power = FUSED(FUSED(FUSED(power, r, SPLAT(0.49999997f)), r, SPLAT(1.f)), r, SPLAT(1.f));
  V scale = (V)(((vector_u32)rounded << 23) + bits_of_f32(1));
  return choose_lanes(x < -87, SPLAT(0.f), power * scale);
}

/* The maximum may miss a NaN, which reaches every result through the sum. Each pass over a short
 * row mostly waits for the one before, so several rows take each pass together. */
void PER_ISA(softmax)(f32 *out, const f32 *in, int64_t length, int64_t rows, int64_t stride) {
  enum { GROUP = 8, SHORT_ROW = 256 };
  static const s32 places[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  int64_t whole = (length - 1) / LANES * LANES, group = length <= SHORT_ROW ? GROUP : 1;
  part rest = PART_OF(length - whole);
  for (; rows > 0; rows -= group, out += group * stride, in += group * stride) {
    V last[GROUP], folded[GROUP];
    group = lesser(group, rows);
    for (int64_t r = 0; r < group; r++) {
      const f32 *row = in + r * stride;
      V most = last[r] = choose_lanes(*(const vector_s32 *)places < (s32)(length - whole),
                                      LOAD_PART(row + whole, rest), SPLAT(-INFINITY));
      for (int64_t i = 0; i < whole; i += LANES) most = larger(AT(row + i), most);
      FOLD(larger, most);
      folded[r] = most;
    }
    for (int64_t r = 0; r < group; r++) {
      V most = folded[r], sum = last[r] = exp_of_negative(last[r] - most);
      for (int64_t i = r * stride; i < r * stride + whole; i += LANES)
        sum += AT(out + i) = exp_of_negative(AT(in + i) - most);
      folded[r] = sum;
    }
    for (int64_t r = 0; r < group; r++) {
      V sum = folded[r];
      FOLD(plus, sum);
      folded[r] = 1 / sum;
    }
    for (int64_t r = 0; r < group; r++) {
      f32 *row = out + r * stride;
      for (int64_t i = 0; i < whole; i += LANES) AT(row + i) *= folded[r];
      STORE_PART(row + whole, rest, last[r] * folded[r]);
    }
    if (group == rows) return;
  }
}
