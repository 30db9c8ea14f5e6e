/* Reductions and scans. */
#include "interp/fast/kernels/simd/parts.h"

#include <math.h>

/* Rows narrower than this are reduced across lanes, one column at a time. */
enum { NARROW = 16, TURNED_ROWS = 144 };

/* Fewer columns than this are scanned one at a time. */
enum { NARROW_SCAN = 8 };

/* Narrow contiguous rows are folded this many at a time, as one wide row. */
enum { STACKED_ROWS = 16 };

/* `fold` does totals[i] = op(totals[i], in[i]). Four vectors of totals hide the op's latency. */
#define TUNED_FOLDS(name, code, T, ...)                                                            \
  ALWAYS_INLINE T name(T a, T b) { return (T)(__VA_ARGS__); }                                      \
  ALWAYS_INLINE void name##_fold(T *totals, const T *in, int64_t count) {                          \
    EACH_LANE for (int64_t i = 0; i < count; i++) totals[i] = name(totals[i], in[i]);              \
  }                                                                                                \
  ALWAYS_INLINE T name##_row(const T *in, int64_t count) {                                         \
    enum { WIDE = NARROW * sizeof(T) < VECTOR_BYTES ? NARROW : VECTOR_BYTES / sizeof(T) };         \
    T lanes[4][WIDE];                                                                              \
    int64_t done = WIDE;                                                                           \
    EACH_LANE for (int i = 0; i < WIDE; i++) lanes[0][i] = in[i];                                  \
    if (count >= 4 * WIDE) {                                                                       \
      UNROLLED for (int v = 1; v < 4; v++) {                                                       \
        EACH_LANE for (int i = 0; i < WIDE; i++) lanes[v][i] = in[v * WIDE + i];                   \
      }                                                                                            \
      for (done = 4 * WIDE; done + 4 * WIDE <= count; done += 4 * WIDE)                            \
        UNROLLED for (int v = 0; v < 4; v++) name##_fold(lanes[v], in + done + v * WIDE, WIDE);    \
      UNROLLED for (int v = 1; v < 4; v++) name##_fold(lanes[0], lanes[v], WIDE);                  \
    }                                                                                              \
    for (; done + WIDE <= count; done += WIDE) name##_fold(lanes[0], in + done, WIDE);             \
    if (code != OP_ADD && done < count) /* Elements may count twice. */                            \
      name##_fold(lanes[0], in + count - WIDE, WIDE), done = count;                                \
    UNROLLED for (int half = WIDE / 2; half >= 4; half /= 2)                                       \
        name##_fold(lanes[0], lanes[0] + half, half);                                              \
    T total = name(lanes[0][0], lanes[0][1]);                                                      \
    if (WIDE > 2) total = name(total, name(lanes[0][2 % WIDE], lanes[0][3 % WIDE]));               \
    for (; done < count; done++) total = name(total, in[done]);                                    \
    return total;                                                                                  \
  }                                                                                                \
  ALWAYS_INLINE T name##_short_row(const T *in, int64_t count) {                                   \
    T total = in[0];                                                                               \
    for (int64_t c = 1; c < count; c++) total = name(total, in[c]);                                \
    return total;                                                                                  \
  }                                                                                                \
  ALWAYS_INLINE void name##_packed_rows(T *out, const T *in, int64_t rows, int columns) {          \
    _Pragma("omp simd simdlen(4)") for (int64_t r = 0; r < rows; r++) out[r] =                     \
        name##_short_row(in + r * columns, columns);                                               \
  }                                                                                                \
  static void name##_rows(void *out_, const void *in_, int64_t rows, int64_t columns,              \
                          int64_t stride) {                                                        \
    T *out = out_;                                                                                 \
    const T *in = in_;                                                                             \
    if (columns >= NARROW) {                                                                       \
      for (int64_t r = 0; r < rows; r++) out[r] = name##_row(in + r * stride, columns);            \
      return;                                                                                      \
    }                                                                                              \
    if (rows < 8) {                                                                                \
      for (int64_t r = 0; r < rows; r++) out[r] = name##_short_row(in + r * stride, columns);      \
      return;                                                                                      \
    }                                                                                              \
    if (stride == columns && columns >= 2 && columns <= 4 && code == OP_ADD &&                     \
        (TYPES_##T & (TYPES_f32 | TYPES_f64))) {                                                   \
      if (columns == 2)                                                                            \
        name##_packed_rows(out, in, rows, 2);                                                      \
      else if (columns == 3)                                                                       \
        name##_packed_rows(out, in, rows, 3);                                                      \
      else                                                                                         \
        name##_packed_rows(out, in, rows, 4);                                                      \
      return;                                                                                      \
    }                                                                                              \
    for (int64_t first = 0; first < rows; first += TURNED_ROWS) {                                  \
      T turned[NARROW * TURNED_ROWS];                                                              \
      int64_t count = lesser(TURNED_ROWS, rows - first);                                           \
      copy_matrix(sizeof(T), (matrix_view){turned, TURNED_ROWS, 1},                                \
                  (matrix_view){(T *)in + first * stride, 1, stride}, columns, count);             \
      for (int64_t c = 1; c < columns; c++) name##_fold(turned, turned + c * TURNED_ROWS, count);  \
      memcpy(out + first, turned, (size_t)count * sizeof(T));                                      \
    }                                                                                              \
  }                                                                                                \
  /* The last columns, which are fewer than a vector. */                                           \
  ALWAYS_INLINE void name##_last_columns(T *totals, const T *in, int64_t rows, int64_t columns,    \
                                         int64_t stride) {                                         \
    enum { COUNT = VECTOR_BYTES / sizeof(T) };                                                     \
    part lanes = part_of(columns * (int64_t)sizeof(T));                                            \
    T sums[COUNT], next[4][COUNT];                                                                 \
    *(vector_u32 *)sums = load_part(totals, lanes);                                                \
    int64_t done = 0;                                                                              \
    for (; done + 4 <= rows; done += 4) {                                                          \
      UNROLLED for (int r = 0; r < 4; r++) * (vector_u32 *)next[r] =                               \
          load_part(in + (done + r) * stride, lanes);                                              \
      EACH_LANE for (int c = 0; c < COUNT; c++) sums[c] =                                          \
          name(sums[c], name(name(next[0][c], next[1][c]), name(next[2][c], next[3][c])));         \
    }                                                                                              \
    for (; done < rows; done++) {                                                                  \
      *(vector_u32 *)next[0] = load_part(in + done * stride, lanes);                               \
      name##_fold(sums, next[0], COUNT);                                                           \
    }                                                                                              \
    store_part(totals, lanes, *(vector_u32 *)sums);                                                \
  }                                                                                                \
  __attribute__((noinline)) static void name##_columns(                                            \
      void *totals, const void *in_, int64_t rows, int64_t columns, int64_t stride) {              \
    const T *in = in_;                                                                             \
    int64_t done = 0;                                                                              \
    if (columns < NARROW && stride == columns && rows >= 4 * STACKED_ROWS) {                       \
      T stack[STACKED_ROWS * NARROW];                                                              \
      int64_t width = STACKED_ROWS * columns;                                                      \
      memcpy(stack, in, (size_t)width * sizeof(T));                                                \
      name##_columns(stack, in + width, rows / STACKED_ROWS - 1, width, width);                    \
      name##_columns(totals, stack, STACKED_ROWS, columns, columns);                               \
      done = rows - rows % STACKED_ROWS;                                                           \
    }                                                                                              \
    int64_t rest = sizeof(T) >= 4 ? columns % (VECTOR_BYTES / (int64_t)sizeof(T)) : 0;             \
    columns -= rest;                                                                               \
    if (rest)                                                                                      \
      name##_last_columns((T *)totals + columns, in + done * stride + columns, rows - done, rest,  \
                          stride);                                                                 \
    if (!columns) return;                                                                          \
    for (; done + 4 <= rows; done += 4) EACH_LANE for (int64_t c = 0; c < columns; c++) {          \
        const T *top = in + done * stride + c;                                                     \
        ((T *)totals)[c] = name(((T *)totals)[c], name(name(top[0], top[stride]),                  \
                                                       name(top[2 * stride], top[3 * stride])));   \
      }                                                                                            \
    for (; done < rows; done++) name##_fold(totals, in + done * stride, columns);                  \
  }

/* Scans by `scan_line`, or across the columns if they are many. */
#define SCAN_FUNCTION(name, T)                                                                     \
  static void name##_scan(void *out_, const void *in_, const void *start, int64_t count,           \
                          int64_t step, int64_t columns) {                                         \
    T *out = out_, first = *(const T *)start;                                                      \
    const T *in = in_;                                                                             \
    if (columns < NARROW_SCAN) {                                                                   \
      for (int64_t c = 0; c < columns; c++) name##_scan_line(out + c, in + c, first, count, step); \
      return;                                                                                      \
    }                                                                                              \
    EACH_LANE for (int64_t c = 0; c < columns; c++) out[c] = name(first, in[c]);                   \
    for (int64_t r = 1; r < count; r++)                                                            \
      EACH_LANE for (int64_t c = 0; c < columns; c++) out[r * step + c] =                          \
          name(out[(r - 1) * step + c], in[r * step + c]);                                         \
  }

/* A scan's running total enters once per block, so that blocks overlap in the processor. */
#define TUNED_SCAN_LINE(name, T)                                                                   \
  ALWAYS_INLINE T name##_scan_line(T *out, const T *in, T total, int64_t count, int64_t step) {    \
    int64_t i = 0;                                                                                 \
    _Pragma("GCC unroll 8") for (; i + 4 <= count; i += 4) {                                       \
      T part = in[i * step], before = total;                                                       \
      UNROLLED for (int j = 0; j < 4; j++) {                                                       \
        if (j) part = name(part, in[(i + j) * step]);                                              \
        out[(i + j) * step] = total = name(before, part);                                          \
      }                                                                                            \
    }                                                                                              \
    for (; i < count; i++) out[i * step] = total = name(total, in[i * step]);                      \
    return total;                                                                                  \
  }

#define TUNED_FUNCTIONS(name, code, T, ...)                                                        \
  TUNED_FOLDS(name, code, T, __VA_ARGS__)                                                          \
  TUNED_SCAN_LINE(name, T)                                                                         \
  SCAN_FUNCTION(name, T)

/* For rare reductions, which do not earn that much code. */
#define PLAIN_FUNCTIONS(name, code, T, ...)                                                        \
  ALWAYS_INLINE T name(T a, T b) { return (T)(__VA_ARGS__); }                                      \
  static void name##_rows(void *out, const void *in, int64_t rows, int64_t columns,                \
                          int64_t stride) {                                                        \
    for (int64_t r = 0; r < rows; r++) {                                                           \
      T total = ((const T *)in)[r * stride];                                                       \
      for (int64_t c = 1; c < columns; c++) total = name(total, ((const T *)in)[r * stride + c]);  \
      ((T *)out)[r] = total;                                                                       \
    }                                                                                              \
  }                                                                                                \
  static void name##_columns(void *totals, const void *in, int64_t rows, int64_t columns,          \
                             int64_t stride) {                                                     \
    for (int64_t r = 0; r < rows; r++)                                                             \
      EACH_LANE for (int64_t c = 0; c < columns; c++)((T *)totals)[c] =                            \
          name(((T *)totals)[c], ((const T *)in)[r * stride + c]);                                 \
  }                                                                                                \
  ALWAYS_INLINE void name##_scan_line(T *out, const T *in, T total, int64_t count, int64_t step) { \
    for (int64_t i = 0; i < count; i++) out[i * step] = total = name(total, in[i * step]);         \
  }                                                                                                \
  SCAN_FUNCTION(name, T)

/* Float sums round, so no total may take many terms one by one: long rows are halved, and long
 * columns go in a tree. */
enum { LONG_ROW = 32 * VECTOR_BYTES, LONG_COLUMN = 64, BRANCHES = 8, TREE_COLUMNS = 512 };
#define SUM_FUNCTIONS(name, code, F, ...)                                                          \
  TUNED_FOLDS(name##_part, code, F, __VA_ARGS__)                                                   \
  static void name##_rows(void *out, const void *in, int64_t rows, int64_t columns,                \
                          int64_t stride) {                                                        \
    if (columns <= LONG_ROW) {                                                                     \
      name##_part_rows(out, in, rows, columns, stride);                                            \
      return;                                                                                      \
    }                                                                                              \
    int64_t half = round_up(columns / 2, VECTOR_BYTES);                                            \
    for (int64_t r = 0; r < rows; r++) {                                                           \
      F left, right;                                                                               \
      name##_rows(&left, (const F *)in + r * stride, 1, half, 0);                                  \
      name##_rows(&right, (const F *)in + r * stride + half, 1, columns - half, 0);                \
      ((F *)out)[r] = left + right;                                                                \
    }                                                                                              \
  }                                                                                                \
  static void name##_columns(void *totals, const void *in, int64_t rows, int64_t columns,          \
                             int64_t stride) {                                                     \
    if (rows <= LONG_COLUMN) {                                                                     \
      name##_part_columns(totals, in, rows, columns, stride);                                      \
      return;                                                                                      \
    }                                                                                              \
    int64_t branch = greater(divide_up(rows, BRANCHES), LONG_COLUMN);                              \
    for (int64_t c = 0; c < columns; c += TREE_COLUMNS)                                            \
      for (int64_t r = 0; r < rows; r += branch) {                                                 \
        int64_t width = lesser(TREE_COLUMNS, columns - c);                                         \
        F sums[TREE_COLUMNS];                                                                      \
        EACH_LANE for (int64_t i = 0; i < width; i++) sums[i] = (F)-0.0;                           \
        name##_columns(sums, (const F *)in + r * stride + c, lesser(branch, rows - r), width,      \
                       stride);                                                                    \
        name##_part_fold((F *)totals + c, sums, width);                                            \
      }                                                                                            \
  }                                                                                                \
  TUNED_SCAN_LINE(name##_part, F)                                                                  \
  CUMULATIVE_SUM_FUNCTIONS(name, F)

/* A cumulative sum is a base plus a small rest, which takes the terms. Every few terms the rest
 * moves to the base, and keeps exactly what that rounds away (Knuth's two-sum). So the error does
 * not grow with the length, and terms that are not negative never lower the sum. */
enum { SHORT_SCAN = 128, SCAN_STRETCH = 32, STRETCHES_AT_ONCE = 16, ROWS_PER_STRETCH = 16 };
#define CUMULATIVE_SUM_FUNCTIONS(name, F)                                                          \
  ALWAYS_INLINE void name##_rebase(F *base, F *rest) {                                             \
    F sum = *base + *rest, taken = sum - *base;                                                    \
    F lost = (*base - (sum - taken)) + (*rest - taken);                                            \
    *base = sum;                                                                                   \
    *rest = -(0 - (isnan(lost) ? 0 : lost)); /* No loss is -0, which keeps a sum's sign. */        \
  }                                                                                                \
  ALWAYS_INLINE void name##_lift(F *stretch, int64_t step, F base, F rest) {                       \
    if (step == 1 || step == -1) {                                                                 \
      F *low = step == 1 ? stretch : stretch - (SCAN_STRETCH - 1);                                 \
      EACH_LANE for (int j = 0; j < SCAN_STRETCH; j++) low[j] = base + (rest + low[j]);            \
    } else {                                                                                       \
      for (int j = 0; j < SCAN_STRETCH; j++)                                                       \
        stretch[j * step] = base + (rest + stretch[j * step]);                                     \
    }                                                                                              \
  }                                                                                                \
  /* Stretches are summed from zero, so that they overlap in the processor, and then lifted. */    \
  static void name##_scan_line(F *out, const F *in, F base, int64_t count, int64_t step) {         \
    if (count <= SHORT_SCAN) {                                                                     \
      name##_part_scan_line(out, in, base, count, step);                                           \
      return;                                                                                      \
    }                                                                                              \
    F rest = (F)-0.0, bases[STRETCHES_AT_ONCE], rests[STRETCHES_AT_ONCE];                          \
    int64_t i = 0;                                                                                 \
    while (i + SCAN_STRETCH <= count) {                                                            \
      int64_t first = i, stretches = lesser((count - i) / SCAN_STRETCH, STRETCHES_AT_ONCE);        \
      for (int64_t s = 0; s < stretches; s++, i += SCAN_STRETCH) {                                 \
        F part =                                                                                   \
            name##_part_scan_line(out + i * step, in + i * step, (F)-0.0, SCAN_STRETCH, step);     \
        bases[s] = base, rests[s] = rest;                                                          \
        rest += part;                                                                              \
        name##_rebase(&base, &rest);                                                               \
      }                                                                                            \
      for (int64_t s = 0; s < stretches; s++)                                                      \
        name##_lift(out + (first + s * SCAN_STRETCH) * step, step, bases[s], rests[s]);            \
    }                                                                                              \
    for (; i < count; i++) out[i * step] = base + (rest += in[i * step]);                          \
  }                                                                                                \
  static void name##_scan(void *out_, const void *in_, const void *start, int64_t count,           \
                          int64_t step, int64_t columns) {                                         \
    F *out = out_, bases[MOST_SCAN_COLUMNS], rests[MOST_SCAN_COLUMNS];                             \
    const F *in = in_;                                                                             \
    if (columns < NARROW_SCAN) {                                                                   \
      for (int64_t c = 0; c < columns; c++)                                                        \
        name##_scan_line(out + c, in + c, *(const F *)start, count, step);                         \
      return;                                                                                      \
    }                                                                                              \
    EACH_LANE for (int64_t c = 0; c < columns; c++) bases[c] = *(const F *)start,                  \
                                                    rests[c] = (F)-0.0;                            \
    for (int64_t r = 0; r < count; r++) {                                                          \
      EACH_LANE for (int64_t c = 0; c < columns; c++) out[r * step + c] =                          \
          bases[c] + (rests[c] += in[r * step + c]);                                               \
      if ((r + 1) % ROWS_PER_STRETCH) continue;                                                    \
      EACH_LANE for (int64_t c = 0; c < columns; c++) name##_rebase(&bases[c], &rests[c]);         \
    }                                                                                              \
  }

#define REDUCER_ROW(name, code, T, ...)                                                            \
  {{name##_rows, name##_columns}, name##_scan, TYPES_##T, code},
#define REDUCER(X, code, T, ...) X(code##_##T, OP_##code, T, __VA_ARGS__)

#define FLOATS(SUMS, TUNED, PLAIN, F)                                                              \
  REDUCER(SUMS, ADD, F, a + b)                                                                     \
  REDUCER(TUNED, MAXIMUM, F, maximum_##F(a, b))                                                    \
  REDUCER(TUNED, MINIMUM, F, minimum_##F(a, b))                                                    \
  REDUCER(PLAIN, MULTIPLY, F, (a * b))

#define INTEGERS(bits, SUMS, ORDERS, MASKS, PLAIN)                                                 \
  REDUCER(SUMS, ADD, i##bits, a + b)                                                               \
  REDUCER(ORDERS, MAXIMUM, s##bits, a > b ? a : b)                                                 \
  REDUCER(ORDERS, MINIMUM, s##bits, a < b ? a : b)                                                 \
  REDUCER(MASKS, AND, b##bits, a &b)                                                               \
  REDUCER(MASKS, OR, b##bits, a | b)                                                               \
  REDUCER(PLAIN, XOR, b##bits, a ^ b)                                                              \
  REDUCER(PLAIN, MULTIPLY, i##bits, 1u * a * b)                                                    \
  REDUCER(PLAIN, MAXIMUM, u##bits, a > b ? a : b)                                                  \
  REDUCER(PLAIN, MINIMUM, u##bits, a < b ? a : b)

#define ROWS(SUMS, TUNED, PLAIN)                                                                   \
  FLOATS(SUMS, TUNED, PLAIN, f32)                                                                  \
  FLOATS(SUMS, TUNED, PLAIN, f64)                                                                  \
  INTEGERS(32, TUNED, TUNED, PLAIN, PLAIN)                                                         \
  INTEGERS(64, TUNED, PLAIN, PLAIN, PLAIN)                                                         \
  INTEGERS(8, PLAIN, PLAIN, TUNED, PLAIN)                                                          \
  INTEGERS(16, PLAIN, PLAIN, PLAIN, PLAIN)

ROWS(SUM_FUNCTIONS, TUNED_FUNCTIONS, PLAIN_FUNCTIONS)
const reducer_row PER_ISA(reducer_rows)[] = {
    ROWS(REDUCER_ROW, REDUCER_ROW, REDUCER_ROW){.scan = NULL}};

/* `S` is the integer of F's width. A NaN, once it is the best, stays so. */
#define BEST_ROW_FUNCTION(F, S)                                                                    \
  void PER_ISA(best_row_##F)(void *bests, int32_t *best_rows, const void *in, int32_t rows,        \
                             int64_t columns, int64_t stride, int sign) {                          \
    enum { COUNT = VECTOR_BYTES / sizeof(F) };                                                     \
    typedef S marks __attribute__((vector_size(VECTOR_BYTES)));                                    \
    for (int64_t c = 0; c < columns; c += COUNT) {                                                 \
      int64_t count = lesser(COUNT, columns - c);                                                  \
      part lanes = part_of(count * (int64_t)sizeof(F));                                            \
      vector_##F best = (F)sign * (vector_##F)load_part((const F *)in + c, lanes);                 \
      marks place = {0}, is_tied = {0}, is_nan = best != best;                                     \
      for (S r = 1; r < rows; r++) {                                                               \
        vector_##F next = (F)sign * (vector_##F)load_part((const F *)in + r * stride + c, lanes);  \
        marks wins = next > best;                                                                  \
        is_tied = (is_tied | (next == best)) & ~wins;                                              \
        is_nan |= next != next;                                                                    \
        place = (place & ~wins) | (r & wins);                                                      \
        best = (vector_##F)(((marks)best & ~wins) | ((marks)next & wins));                         \
      }                                                                                            \
      store_part((F *)bests + c, lanes, (vector_u32)((marks)((F)sign * best) | is_nan));           \
      place ^= is_tied;                                                                            \
      for (int64_t i = 0; i < count; i++) best_rows[c + i] = (int32_t)place[i];                    \
    }                                                                                              \
  }
BEST_ROW_FUNCTION(f32, s32)
BEST_ROW_FUNCTION(f64, s64)
