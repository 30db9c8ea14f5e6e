#include "interp/fast/kernels/strides.h"

/* Blocks of a constant length become vector code. */
#define COUNT_UP(T, Counter)                                                                       \
  do {                                                                                             \
    int64_t i = 0;                                                                                 \
    for (; i + 8 <= count; i += 8)                                                                 \
      for (int32_t j = 0; j < 8; j++) ((T *)out)[i + j] = (T)((Counter)(start + i) + (Counter)j);  \
    for (; i < count; i++) ((T *)out)[i] = (T)(start + i);                                         \
  } while (0)

/* Writes start, start + 1 and so on. */
static void count_up(void *out, hlo_type type, int64_t start, int64_t count) {
  if (type == HLO_S32 || type == HLO_U32)
    COUNT_UP(uint32_t, uint32_t);
  else if (type == HLO_S64 || type == HLO_U64)
    COUNT_UP(int64_t, int64_t);
  else if (type == HLO_F32 && start + count <= INT32_MAX)
    COUNT_UP(float, int32_t);
  else if (type == HLO_F64)
    COUNT_UP(double, int64_t);
  else
    for (int64_t i = 0; i < count; i++)
      scalar_store(type, out, i, scalar_convert(HLO_S64, type, (scalar){.s = start + i}));
}

void tile_iota(void *out, hlo_type type, int64_t first, int64_t count, int64_t repeat,
               int64_t period) {
  size_t size = type_size(type);
  _Alignas(16) char values[2048];
  while (count > 0) {
    int64_t step = first / repeat, value = step % period, length;
    if (repeat == 1) {
      length = lesser(count, period - value);
      count_up(out, type, value, length);
    } else {
      int64_t columns = lesser(count, repeat - first % repeat), rows = 1;
      if (columns == repeat)
        rows = lesser(lesser(count / repeat, period - value), (int64_t)(sizeof values / size));
      count_up(values, type, value, rows);
      copy_matrix(size, (matrix_view){out, columns, 1}, (matrix_view){values, 1, 0}, rows, columns);
      length = rows * columns;
    }
    out = element_at(out, length, size);
    first += length;
    count -= length;
  }
}
