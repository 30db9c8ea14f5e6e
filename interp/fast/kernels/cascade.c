#include "interp/fast/kernels/cascade.h"

static char *level_row(const cascade *sums, int level, int64_t row) {
  return element_at(sums->levels, (level * sums->rows + row) * sums->columns, sums->size);
}

static char *totals_row(const cascade *sums, int64_t row) {
  return element_at(sums->totals, row * sums->stride, sums->size);
}

static void fold_levels(const cascade *sums, uint64_t levels) {
  for (; levels; levels &= levels - 1)
    for (int64_t r = 0; r < sums->rows; r++)
      sums->reducer->columns(totals_row(sums, r), level_row(sums, __builtin_ctzll(levels), r), 1,
                             sums->columns, sums->columns);
}

void cascade_set_aside(cascade *sums) {
  int level = __builtin_ctzll(++sums->held);
  fold_levels(sums, (UINT64_C(1) << level) - 1);
  for (int64_t r = 0; r < sums->rows; r++)
    memcpy(level_row(sums, level, r), totals_row(sums, r), (size_t)sums->columns * sums->size);
}

void cascade_collect(cascade *sums) {
  fold_levels(sums, sums->held);
  sums->held = 0;
}
