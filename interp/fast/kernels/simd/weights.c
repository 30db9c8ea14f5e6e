/* Products of a few rows with weights that are widened in registers, and the pieces of
 * weights_widen.
 */
#include "interp/fast/kernels/simd/codes.h"
#include "interp/fast/kernels/simd/parts.h"

#define T f32

/* How many vectors of sums the registers hold, beside what goes into them. */
#if VECTOR_BYTES == 64 || defined(__aarch64__)
#define SUMS 16
#else
#define SUMS 8
#endif

enum { MOST_VECTORS = 4, LINES = 4, CACHE_LINE = 64 };

/* The lanes of a and b in turn, from their first halves or their second. */
#define ZIP_2(i) i, LANE_COUNT + (i), (i) + 1, LANE_COUNT + (i) + 1
#define ZIP_4(i) ZIP_2(i), ZIP_2((i) + 2)
#define LANE_COUNT (VECTOR_BYTES / 4)
#if VECTOR_BYTES == 64
#define ZIP_FROM(i) ZIP_4(i), ZIP_4((i) + 4)
#elif VECTOR_BYTES == 32
#define ZIP_FROM ZIP_4
#else
#define ZIP_FROM ZIP_2
#endif
#define ZIP_LOW(a, b) __builtin_shufflevector(a, b, ZIP_FROM(0))
#define ZIP_HIGH(a, b) __builtin_shufflevector(a, b, ZIP_FROM(LANE_COUNT / 2))

ALWAYS_INLINE int64_t bytes_of(weight_format format, int64_t codes) {
  return (codes * format_bits(format)) >> 3;
}

/* Up to a vector of codes of any format. The other lanes are zero. */
static __attribute__((noinline)) V widen_some(const weight_codec *codec, const char *codes,
                                              int64_t count) {
  _Alignas(VECTOR_BYTES) char copy[VECTOR_BYTES] = {0};
  if (count < LANES) {
    memcpy(copy, codes, (size_t)(count * format_bits(codec->format) + 7) / 8);
    if (codec->format == FORMAT_NIBBLES && count % 2) copy[count / 2] &= 15;
    codes = copy;
  }
  return in_order(codec->format, widen_vector(codec->format, codec, codes));
}

ALWAYS_INLINE V rounded(V value) {
  vector_u32 bits = (vector_u32)value;
  bits = (bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000;
  vector_s32 is_nan = ((vector_s32)value & INT32_MAX) > 0x7f800000;
  return (V)((vector_s32)bits | is_nan);
}

ALWAYS_INLINE V scaled(V code, V zero, V scale, int roundings) {
  code -= zero;
  if (roundings & ROUNDS_DIFFERENCE) code = rounded(code);
  code *= scale;
  return roundings & ROUNDS_PRODUCT ? rounded(code) : code;
}

/* Up to a vector of weights from their codes, with the zeros and scales from `at` on. */
ALWAYS_INLINE V scaled_part(const weight_scaling *by, V code, int64_t at, part lanes) {
  V zero = SPLAT(0.f), scale = SPLAT(1.f);
  if (by->zeros) zero = LOAD_PART(by->zeros + at, lanes);
  if (by->scales) scale = LOAD_PART(by->scales + at, lanes);
  return scaled(code, zero, scale, by->roundings);
}

/* The branches are the same for a whole product, and cost less than a loop for each case. */
typedef enum scaling_kind { UNSCALED, MULTIPLIED, ANY_SCALING } scaling_kind;

ALWAYS_INLINE scaling_kind kind_of(weight_format format, const weight_scaling *by) {
  if (format_bits(format) > 8) return UNSCALED;
  return by->zeros || by->roundings ? ANY_SCALING : by->scales ? MULTIPLIED : UNSCALED;
}

ALWAYS_INLINE void scale_all(scaling_kind kind, int roundings, int count, V *codes, const V *zeros,
                             const V *scales) {
  if (kind == UNSCALED) return;
  if (kind == ANY_SCALING) {
    UNROLLED for (int i = 0; i < count; i++) codes[i] -= zeros[i];
    if (roundings & ROUNDS_DIFFERENCE)
      UNROLLED for (int i = 0; i < count; i++) codes[i] = rounded(codes[i]);
  }
  UNROLLED for (int i = 0; i < count; i++) codes[i] *= scales[i];
  if (roundings & ROUNDS_PRODUCT)
    UNROLLED for (int i = 0; i < count; i++) codes[i] = rounded(codes[i]);
}

/* A pass may take more rows than are left, and then repeats the last. */
ALWAYS_INLINE void find_rows(const weight_block *b, float_rows all, int64_t first, int rows,
                             f32 **found) {
  UNROLLED for (int r = 0; r < rows; r++) found[r] =
      all.data + lesser(first + r, b->rows - 1) * all.stride;
}

/* Returns how many columns it has done. */
ALWAYS_INLINE int64_t rows_pass(weight_format format, int rows, const weight_block *b,
                                int64_t first_row) {
  const int vectors = (int)lesser(SUMS / rows, MOST_VECTORS);
  const weight_codec codec = *b->codec;
  const weight_scaling by = b->scaling;
  const scaling_kind kind = kind_of(format, &by);
  const int64_t stride = b->stride;
  /* Where lines follow each other, each pass fetches its share, so that memory is never idle. */
  const int64_t passes =
      stride == bytes_of(format, WEIGHT_PANEL) ? divide_up(b->rows, PASS_ROWS) : 1;
  const int64_t pace = stride / passes, share = first_row / PASS_ROWS % passes * b->depth * pace;
  f32 *left[PASS_ROWS], *out[PASS_ROWS];
  find_rows(b, b->left, first_row, rows, left);
  find_rows(b, b->out, first_row, rows, out);
  int64_t column = 0;
  for (; column + vectors * LANES <= b->columns; column += vectors * LANES) {
    V sums[PASS_ROWS][MOST_VECTORS], line[MOST_VECTORS], zeros[MOST_VECTORS], scales[MOST_VECTORS];
    UNROLLED for (int v = 0; v < vectors; v++) {
      UNROLLED for (int r = 0; r < rows; r++) sums[r][v] =
          as_widened(format, AT(out[r] + column + v * LANES));
      zeros[v] = SPLAT(0.f), scales[v] = SPLAT(1.f);
    }
    const char *codes = b->codes + bytes_of(format, column), *later = codes + b->ahead + share;
    for (int64_t k = 0, at = column; k < b->depth; at += by.stride) {
      if (kind != UNSCALED && by.zeros)
        UNROLLED for (int v = 0; v < vectors; v++) zeros[v] =
            as_widened(format, AT(by.zeros + at + v * LANES));
      if (kind != UNSCALED && by.scales)
        UNROLLED for (int v = 0; v < vectors; v++) scales[v] =
            as_widened(format, AT(by.scales + at + v * LANES));
      for (int64_t end = lesser(k + by.group, b->depth); k < end;
           k++, codes += stride, later += pace) {
        UNROLLED for (int64_t i = 0; i < bytes_of(format, vectors * LANES); i += CACHE_LINE)
            __builtin_prefetch(later + i);
        UNROLLED for (int v = 0; v < vectors; v++) line[v] =
            widen_vector(format, &codec, codes + bytes_of(format, v * LANES));
        scale_all(kind, kind == UNSCALED ? 0 : by.roundings, vectors, line, zeros, scales);
        UNROLLED for (int r = 0; r < rows; r++) {
          V factor = SPLAT(left[r][k]);
          UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] =
              FUSED(factor, line[v], sums[r][v]);
        }
      }
    }
    UNROLLED for (int r = 0; r < rows; r++) {
      UNROLLED for (int v = 0; v < vectors; v++) AT(out[r] + column + v * LANES) =
          in_order(format, sums[r][v]);
    }
  }
  return column;
}

/* The columns that rows_pass leaves, with its very arithmetic. */
static void last_columns(const weight_block *b, int64_t first_row, int64_t column) {
  f32 *left[PASS_ROWS], *out[PASS_ROWS];
  find_rows(b, b->left, first_row, PASS_ROWS, left);
  find_rows(b, b->out, first_row, PASS_ROWS, out);
  bool is_scaled = kind_of(b->codec->format, &b->scaling) != UNSCALED;
  for (; column < b->columns; column += LANES) {
    int64_t count = lesser(LANES, b->columns - column);
    part lanes = PART_OF(count);
    const char *codes = b->codes + bytes_of(b->codec->format, column);
    V sums[PASS_ROWS];
    UNROLLED for (int r = 0; r < PASS_ROWS; r++) sums[r] = LOAD_PART(out[r] + column, lanes);
    for (int64_t k = 0; k < b->depth; k++, codes += b->stride) {
      V line = b->codec->format == FORMAT_F32 ? LOAD_PART(codes, lanes)
                                              : widen_some(b->codec, codes, count);
      if (is_scaled)
        line = scaled_part(&b->scaling, line, k / b->scaling.group * b->scaling.stride + column,
                           lanes);
      UNROLLED for (int r = 0; r < PASS_ROWS; r++) sums[r] =
          FUSED(SPLAT(left[r][k]), line, sums[r]);
    }
    UNROLLED for (int r = 0; r < PASS_ROWS; r++) STORE_PART(out[r] + column, lanes, sums[r]);
  }
}

ALWAYS_INLINE void by_rows_of(weight_format format, const weight_block *b) {
  for (int64_t row = 0; row < b->rows; row += PASS_ROWS) {
    int64_t done = b->rows - row == 1                 ? rows_pass(format, 1, b, row)
                   : b->rows - row == 2 && SUMS == 16 ? rows_pass(format, 2, b, row)
                                                      : rows_pass(format, PASS_ROWS, b, row);
    if (done < b->columns) last_columns(b, row, done);
  }
}

static void by_rows(const weight_block *b) { FOR_FORMAT(b->codec->format, by_rows_of, b) }

typedef f32 four_floats __attribute__((vector_size(4 * LINES), aligned(4), may_alias));

/* The sum of each vector's lanes. */
ALWAYS_INLINE four_floats totals_of(const V sums[LINES]) {
  V even = ZIP_LOW(sums[0], sums[2]) + ZIP_HIGH(sums[0], sums[2]);
  V odd = ZIP_LOW(sums[1], sums[3]) + ZIP_HIGH(sums[1], sums[3]);
  V all = ZIP_LOW(even, odd) + ZIP_HIGH(even, odd);
#define QUARTER(i) __builtin_shufflevector(all, all, i, (i) + 1, (i) + 2, (i) + 3)
#if VECTOR_BYTES == 64
  return (QUARTER(0) + QUARTER(8)) + (QUARTER(4) + QUARTER(12));
#elif VECTOR_BYTES == 32
  return QUARTER(0) + QUARTER(4);
#else
  return all;
#endif
}

/* Takes LINES columns from `column` on, or repeats the last, through the depth in whole vectors. */
ALWAYS_INLINE void columns_pass(weight_format format, int rows, const weight_codec *codec,
                                const weight_block *b, int64_t first_row, int64_t column,
                                int64_t ahead, int64_t pace) {
  const weight_scaling *by = &b->scaling;
  const scaling_kind kind = kind_of(format, by);
  const int roundings = kind == UNSCALED ? 0 : by->roundings;
  const int64_t depth = b->depth - b->depth % LANES;
  f32 *left[PASS_ROWS];
  find_rows(b, b->left, first_row, rows, left);
  const char *codes[LINES];
  V sums[PASS_ROWS][LINES], line[LINES], zeros[LINES], scales[LINES];
  UNROLLED for (int i = 0; i < LINES; i++) {
    codes[i] = b->codes + lesser(column + i, b->columns - 1) * b->stride;
    UNROLLED for (int r = 0; r < rows; r++) sums[r][i] = (V){0};
    zeros[i] = SPLAT(0.f), scales[i] = SPLAT(1.f);
  }
  for (int64_t k = 0, offset = 0, at = column; k < depth; at += by->stride) {
    if (kind != UNSCALED && by->zeros)
      UNROLLED for (int i = 0; i < LINES; i++) zeros[i] = SPLAT(by->zeros[at + i]);
    if (kind != UNSCALED && by->scales)
      UNROLLED for (int i = 0; i < LINES; i++) scales[i] = SPLAT(by->scales[at + i]);
    for (int64_t end = lesser(k + by->group, depth); k < end;
         k += LANES, offset += bytes_of(format, LANES), ahead += pace) {
      UNROLLED for (int i = 0; i < LINES; i++) {
        __builtin_prefetch(codes[i] + ahead);
        line[i] = widen_vector(format, codec, codes[i] + offset);
      }
      scale_all(kind, roundings, LINES, line, zeros, scales);
      UNROLLED for (int r = 0; r < rows; r++) {
        V factors = as_widened(format, AT(left[r] + k));
        UNROLLED for (int i = 0; i < LINES; i++) sums[r][i] = FUSED(factors, line[i], sums[r][i]);
      }
    }
  }
  UNROLLED for (int r = 0; r < rows; r++) if (first_row + r < b->rows) {
    f32 *out = b->out.data + (first_row + r) * b->out.stride + column;
    UNROLLED for (int i = 0; i < LINES; i++) sums[r][i] = in_order(format, sums[r][i]);
    four_floats totals = totals_of(sums[r]);
    if (column + LINES <= b->columns)
      *(four_floats *)out += totals;
    else
      for (int i = 0; column + i < b->columns; i++) out[i] += totals[i];
  }
}

ALWAYS_INLINE void by_columns_of(weight_format format, const weight_block *b) {
  const weight_codec codec = *b->codec;
  /* Each pass fetches its share of the later lines, so that memory is never idle. */
  int64_t passes = divide_up(b->rows, SUMS / LINES), share = bytes_of(format, b->depth) / passes;
  int64_t pace = divide_up(bytes_of(format, LANES), passes);
  for (int64_t column = 0; column < b->columns; column += LINES)
    for (int64_t row = 0, ahead = b->ahead; row < b->rows; row += SUMS / LINES, ahead += share)
      if (b->rows - row == 1)
        columns_pass(format, 1, &codec, b, row, column, ahead, pace);
      else if (b->rows - row == 2 && SUMS == 16)
        columns_pass(format, 2, &codec, b, row, column, ahead, pace);
      else
        columns_pass(format, SUMS / LINES, &codec, b, row, column, ahead, pace);
}

/* The depth that fills no vector. */
static void last_rows(const weight_block *b) {
  const weight_scaling *by = &b->scaling;
  int64_t count = b->depth % LANES, k = b->depth - count;
  for (int64_t column = 0; column < b->columns; column++) {
    V line =
        widen_some(b->codec, b->codes + column * b->stride + bytes_of(b->codec->format, k), count);
    int64_t at = k / by->group * by->stride + column;
    line = scaled(line, SPLAT(by->zeros ? by->zeros[at] : 0),
                  SPLAT(by->scales ? by->scales[at] : 1), by->roundings);
    for (int64_t r = 0; r < b->rows; r++) {
      f32 sum = 0;
      for (int64_t i = 0; i < count; i++) sum += line[i] * b->left.data[r * b->left.stride + k + i];
      b->out.data[r * b->out.stride + column] += sum;
    }
  }
}

static void by_columns(const weight_block *b) {
  FOR_FORMAT(b->codec->format, by_columns_of, b)
  if (b->depth % LANES) last_rows(b);
}

ALWAYS_INLINE void widen_of(weight_format format, const weight_codec *given, float_rows out,
                            const char *codes, int64_t stride, int64_t lines, int64_t length) {
  const weight_codec codec = *given;
  for (; lines > 0; lines--, codes += stride, out.data += out.stride) {
    int64_t i = 0;
    for (; i + LANES <= length; i += LANES)
      AT(out.data + i) =
          in_order(format, widen_vector(format, &codec, codes + bytes_of(format, i)));
    if (i < length)
      STORE_PART(out.data + i, PART_OF(length - i),
                 widen_some(given, codes + bytes_of(format, i), length - i));
  }
}

static void widen(const weight_codec *codec, float_rows out, const char *codes, int64_t stride,
                  int64_t lines, int64_t length){
    FOR_FORMAT(codec->format, widen_of, codec, out, codes, stride, lines, length)}

/* Zipping the two halves of a square's rows, once for each bit of its size, transposes it. */
ALWAYS_INLINE void transpose_square(V *square) {
  UNROLLED for (int round = 1; round < LANES; round *= 2) {
    V zipped[LANES];
    UNROLLED for (int i = 0; i < LANES / 2; i++) {
      zipped[2 * i] = ZIP_LOW(square[i], square[i + LANES / 2]);
      zipped[2 * i + 1] = ZIP_HIGH(square[i], square[i + LANES / 2]);
    }
    UNROLLED for (int i = 0; i < LANES; i++) square[i] = zipped[i];
  }
}

static void transpose(float_rows out, float_rows in, int64_t lines, int64_t length) {
  for (int64_t top = 0; top < lines; top += LANES)
    for (int64_t left = 0; left < length; left += LANES) {
      const f32 *from = in.data + top * in.stride + left;
      f32 *to = out.data + left * out.stride + top;
      int64_t down = lesser(LANES, lines - top), along = lesser(LANES, length - left);
      V square[LANES];
      if (down == LANES && along == LANES) {
        UNROLLED for (int i = 0; i < LANES; i++) square[i] = AT(from + i * in.stride);
        transpose_square(square);
        UNROLLED for (int i = 0; i < LANES; i++) AT(to + i * out.stride) = square[i];
      } else {
        copy_matrix(sizeof(f32), (matrix_view){to, out.stride, 1},
                    (matrix_view){(f32 *)from, 1, in.stride}, along, down);
      }
    }
}

static void scale(const weight_scaling *by, float_rows values, int64_t depth, int64_t columns) {
  for (int64_t k = 0, at = 0; k < depth; at += by->stride)
    for (int64_t end = lesser(k + by->group, depth); k < end; k++)
      for (int64_t i = 0; i < columns; i += LANES) {
        f32 *line = values.data + k * values.stride + i;
        AT(line) = scaled_part(by, AT(line), at + i, PART_OF(lesser(LANES, columns - i)));
      }
}

const weight_kernels PER_ISA(weight_kernels) = {by_rows, by_columns, widen, transpose, scale};
