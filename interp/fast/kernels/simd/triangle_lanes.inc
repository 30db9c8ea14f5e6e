/* Factorizations of several small matrices of T at once, with one in each lane. */

ALWAYS_INLINE V TYPED(read_lanes)(const T *const *from, int64_t offset) {
  V values;
  UNROLLED for (int lane = 0; lane < LANES; lane++) values[lane] = from[lane][offset];
  return values;
}

/* Lanes past the last matrix repeat it. */
static void TYPED(load_lanes)(V *a, const lane_matrices *matrices, bool upper_only) {
  const T *from[LANES];
  for (int lane = 0; lane < LANES; lane++)
    from[lane] = matrices->from[lesser(lane, matrices->count - 1)];
  const int64_t size = matrices->size, *strides = matrices->from_strides;
  for (int64_t row = 0; row < size; row++)
    for (int64_t column = 0; column < size; column++)
      a[row * size + column] =
          upper_only && column < row
              ? (V){0}
              : TYPED(read_lanes)(from, row * strides[0] + column * strides[1]);
}

static void TYPED(store_lanes)(const V *a, const lane_matrices *matrices) {
  T *to[LANES];
  for (int lane = 0; lane < LANES; lane++)
    to[lane] = matrices->to[lesser(lane, matrices->count - 1)];
  const int64_t size = matrices->size, *strides = matrices->to_strides;
  for (int64_t row = 0; row < size; row++)
    for (int64_t column = 0; column < size; column++, a++) {
      int64_t offset = row * strides[0] + column * strides[1];
      UNROLLED for (int lane = 0; lane < LANES; lane++) to[lane][offset] = ((const T *)a)[lane];
    }
}

ALWAYS_INLINE uint32_t TYPED(set_of_lanes)(MASK mask) {
  uint32_t set = 0;
  UNROLLED for (int lane = 0; lane < LANES; lane++) set |= (uint32_t)mask[lane] & 1U << lane;
  return set;
}

static uint32_t TYPED(cholesky_lanes)(const lane_matrices *matrices, bool clears) {
  V a[LANE_MATRIX * LANE_MATRIX];
  TYPED(load_lanes)(a, matrices, clears);
  const int64_t size = matrices->size;
  MASK failed = {0};
  for (int64_t step = 0; step < size; step++) {
    V *upper = a + step * size;
    failed |= upper[step] <= 0;
    T *roots = (T *)(upper + step);
    EACH_LANE for (int lane = 0; lane < LANES; lane++) roots[lane] = ROOT(roots[lane]);
    for (int64_t column = step + 1; column < size; column++) upper[column] /= upper[step];
    for (int64_t row = step + 1; row < size; row++) {
      V factor = upper[row];
      for (int64_t column = row; column < size; column++)
        a[row * size + column] -= factor * upper[column];
    }
  }
  TYPED(store_lanes)(a, matrices);
  return TYPED(set_of_lanes)(failed);
}

/* Brings each lane's pivot row up to `step`, and gives those rows. */
ALWAYS_INLINE MASK TYPED(swap_lanes)(V *a, int64_t size, int64_t step) {
  const MASK sign = (MASK)(-(V){0});
  V *upper = a + step * size, largest = (V)((MASK)upper[step] & ~sign);
  MASK best = (T_BITS)step - (MASK){0};
  for (int64_t row = step + 1; row < size; row++) {
    V magnitude = (V)((MASK)a[row * size + step] & ~sign);
    MASK is_larger = magnitude > largest;
    largest = BLEND(is_larger, magnitude, largest);
    best = (is_larger & (T_BITS)row) | (~is_larger & best);
  }
  for (int64_t row = step + 1; row < size; row++) {
    MASK swaps = best == (T_BITS)row;
    for (int64_t column = 0; column < size; column++) {
      V held = upper[column], other = a[row * size + column];
      upper[column] = BLEND(swaps, other, held);
      a[row * size + column] = BLEND(swaps, held, other);
    }
  }
  return best;
}

static uint32_t TYPED(lu_lanes)(const lane_matrices *matrices, int32_t *pivots) {
  V a[LANE_MATRIX * LANE_MATRIX];
  TYPED(load_lanes)(a, matrices, false);
  const int64_t size = matrices->size, count = matrices->count;
  MASK failed = {0};
  for (int64_t step = 0; step < size; step++) {
    MASK best = TYPED(swap_lanes)(a, size, step);
    for (int lane = 0; lane < count; lane++) pivots[lane * size + step] = 1 + (int32_t)best[lane];
    const V *upper = a + step * size;
    failed |= upper[step] == 0;
    for (int64_t row = step + 1; row < size; row++) {
      V factor = a[row * size + step] /= upper[step];
      for (int64_t column = step + 1; column < size; column++)
        a[row * size + column] -= factor * upper[column];
    }
  }
  TYPED(store_lanes)(a, matrices);
  return TYPED(set_of_lanes)(failed);
}
