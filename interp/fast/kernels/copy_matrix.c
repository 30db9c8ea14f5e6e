/* Two-dimensional copies, to which every other copy comes down. Memory bounds them, so 16-byte
 * vectors serve on every processor. */
#include "interp/fast/kernels/strides.h"

typedef uint32_t four_words __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint64_t two_longs __attribute__((vector_size(16), aligned(1), may_alias));

enum { FEW_ROWS = 8, TINY_MATRIX = 64 };

/* Below, strides count bytes. */
ALWAYS_INLINE char *element_of(matrix_view matrix, int64_t row, int64_t column) {
  return (char *)matrix.data + row * matrix.row_stride + column * matrix.column_stride;
}

ALWAYS_INLINE matrix_view corner(matrix_view matrix, int64_t row, int64_t column) {
  return (matrix_view){element_of(matrix, row, column), matrix.row_stride, matrix.column_stride};
}

ALWAYS_INLINE matrix_view flipped(matrix_view matrix) {
  return (matrix_view){matrix.data, matrix.column_stride, matrix.row_stride};
}

ALWAYS_INLINE void copy_elements(size_t size, matrix_view to, matrix_view from, int64_t rows,
                                 int64_t columns) {
  for (int64_t r = 0; r < rows; r++) {
    char *target = element_of(to, r, 0);
    const char *source = element_of(from, r, 0);
#pragma GCC unroll 4
    for (int64_t c = 0; c < columns; c++)
      memcpy(target + c * to.column_stride, source + c * from.column_stride, size);
  }
}

/* Copies rows of `piece` to 2 * `piece` bytes as two pieces that overlap. */
ALWAYS_INLINE void copy_short_rows(size_t piece, matrix_view to, matrix_view from, int64_t rows,
                                   size_t bytes) {
  if (bytes == piece) {
    copy_elements(piece, flipped(to), flipped(from), 1, rows);
    return;
  }
  for (int64_t r = 0; r < rows; r++) {
    memcpy(element_of(to, r, 0), element_of(from, r, 0), piece);
    memcpy(element_of(to, r, 0) + bytes - piece, element_of(from, r, 0) + bytes - piece, piece);
  }
}

static void copy_rows(matrix_view to, matrix_view from, int64_t rows, size_t bytes) {
  if (bytes > 128)
    for (int64_t r = 0; r < rows; r++) memcpy(element_of(to, r, 0), element_of(from, r, 0), bytes);
  else if (bytes > 64)
    copy_short_rows(64, to, from, rows, bytes);
  else if (bytes > 32)
    copy_short_rows(32, to, from, rows, bytes);
  else if (bytes >= 16)
    copy_short_rows(16, to, from, rows, bytes);
  else if (bytes >= 8)
    copy_short_rows(8, to, from, rows, bytes);
  else if (bytes >= 4)
    copy_short_rows(4, to, from, rows, bytes);
  else if (bytes >= 2)
    copy_short_rows(2, to, from, rows, bytes);
  else
    copy_short_rows(1, to, from, rows, bytes);
}

ALWAYS_INLINE four_words repeated(size_t size, const char *element) {
  if (size == 16) return *(const four_words *)element;
  uint64_t bits = 0;
  memcpy(&bits, element, size < sizeof bits ? size : sizeof bits);
  if (size == 8) return (four_words)(two_longs){bits, bits};
  uint32_t word = (uint32_t)bits * (size == 1 ? 0x01010101 : size == 2 ? 0x00010001 : 1);
  return (four_words){word, word, word, word};
}

/* Fills each row with its first element in `from`. Short rows must have room for 16 bytes. */
ALWAYS_INLINE void fill_rows(size_t size, matrix_view to, matrix_view from, int64_t rows,
                             int64_t bytes) {
  int64_t last = greater(bytes - 16, 0);
  for (int64_t r = 0; r < rows; r++) {
    char *row = element_of(to, r, 0);
    four_words vector = repeated(size, element_of(from, r, 0));
    *(four_words *)row = *(four_words *)(row + last) = vector;
    for (int64_t i = 16; i < last; i += 32)
      *(four_words *)(row + i) = *(four_words *)(row + lesser(i + 16, last)) = vector;
  }
}

ALWAYS_INLINE uint32_t word_at(const char *place) {
  uint32_t word;
  memcpy(&word, place, sizeof word);
  return word;
}

/* Four words that are `step` bytes apart. It reads nothing before the first or after the last. */
ALWAYS_INLINE four_words spaced_words(const char *first, int64_t step) {
  if (step == 8)
    return __builtin_shufflevector(*(const four_words *)first, *(const four_words *)(first + 12), 0,
                                   2, 5, 7);
  if (step == 12)
    return __builtin_shufflevector(*(const four_words *)first, *(const four_words *)(first + 24), 0,
                                   3, 4, 7);
  return (four_words){word_at(first), word_at(first + step), word_at(first + 2 * step),
                      word_at(first + 3 * step)};
}

/* `to` has contiguous rows, and `step` is the column stride of `from`. */
ALWAYS_INLINE void gather_words(int64_t step, matrix_view to, matrix_view from, int64_t rows,
                                int64_t columns) {
  for (int64_t r = 0; r < rows; r++) {
    char *target = element_of(to, r, 0);
    const char *source = element_of(from, r, 0);
    int64_t c = 0;
#pragma GCC unroll 2
    for (; c + 4 <= columns; c += 4)
      *(four_words *)(target + 4 * c) = spaced_words(source + c * step, step);
    for (; c < columns; c++) memcpy(target + 4 * c, source + c * step, 4);
  }
}

ALWAYS_INLINE void transpose_words(matrix_view to, matrix_view from) {
  four_words a = *(four_words *)element_of(from, 0, 0), b = *(four_words *)element_of(from, 0, 1);
  four_words c = *(four_words *)element_of(from, 0, 2), d = *(four_words *)element_of(from, 0, 3);
  four_words ab_low = __builtin_shufflevector(a, b, 0, 4, 1, 5);
  four_words ab_high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
  four_words cd_low = __builtin_shufflevector(c, d, 0, 4, 1, 5);
  four_words cd_high = __builtin_shufflevector(c, d, 2, 6, 3, 7);
  *(four_words *)element_of(to, 0, 0) = __builtin_shufflevector(ab_low, cd_low, 0, 1, 4, 5);
  *(four_words *)element_of(to, 1, 0) = __builtin_shufflevector(ab_low, cd_low, 2, 3, 6, 7);
  *(four_words *)element_of(to, 2, 0) = __builtin_shufflevector(ab_high, cd_high, 0, 1, 4, 5);
  *(four_words *)element_of(to, 3, 0) = __builtin_shufflevector(ab_high, cd_high, 2, 3, 6, 7);
}

ALWAYS_INLINE void transpose_longs(matrix_view to, matrix_view from) {
  two_longs a = *(two_longs *)element_of(from, 0, 0), b = *(two_longs *)element_of(from, 0, 1);
  *(two_longs *)element_of(to, 0, 0) = __builtin_shufflevector(a, b, 0, 2);
  *(two_longs *)element_of(to, 1, 0) = __builtin_shufflevector(a, b, 1, 3);
}

/* `to` has contiguous rows and `from` contiguous columns. Lines that lie far apart can evict each
 * other, so each of the source's is used up at once. */
ALWAYS_INLINE void transpose(size_t size, matrix_view to, matrix_view from, int64_t rows,
                             int64_t columns) {
  int64_t side = 16 / (int64_t)size, line = 4 * side;
  int64_t whole_rows = rows - rows % side, whole_columns = columns - columns % side;
  int64_t height = to.row_stride % 1024 ? line : 2 * side;
  for (int64_t left = 0; left < whole_columns; left += line)
    for (int64_t top = 0; top < whole_rows; top += height)
      for (int64_t c = left, right = lesser(left + line, whole_columns); c < right; c += side)
        for (int64_t r = top, bottom = lesser(top + height, whole_rows); r < bottom; r += side)
          if (size == 4)
            transpose_words(corner(to, r, c), corner(from, r, c));
          else
            transpose_longs(corner(to, r, c), corner(from, r, c));
  if (whole_rows < rows)
    copy_elements(size, corner(to, whole_rows, 0), corner(from, whole_rows, 0), rows - whole_rows,
                  columns);
  if (whole_columns < columns)
    copy_elements(size, flipped(corner(to, 0, whole_columns)),
                  flipped(corner(from, 0, whole_columns)), columns - whole_columns, whole_rows);
}

ALWAYS_INLINE void copy_sized(size_t size, matrix_view to, matrix_view from, int64_t rows,
                              int64_t columns) {
  int64_t unit = (int64_t)size;
  bool to_rows = to.column_stride == unit;
  if (to_rows && from.column_stride == 0 && columns * unit >= 16)
    fill_rows(size, to, from, rows, columns * unit);
  else if (to_rows && from.column_stride == 0 && to.row_stride == columns * unit && rows > 16) {
    /* Each row mends what the last spilled. */
    fill_rows(size, to, from, rows - 16, columns * unit);
    copy_elements(size, corner(to, rows - 16, 0), corner(from, rows - 16, 0), 16, columns);
  } else if (to_rows && from.row_stride == unit && (size == 8 || (size == 4 && rows >= 4)))
    transpose(size, to, from, rows, columns);
  else if (columns < 8 && rows > columns)
    copy_elements(size, flipped(to), flipped(from), columns, rows);
  else if (to_rows && size == 4 && from.column_stride == 8)
    gather_words(8, to, from, rows, columns);
  else if (to_rows && size == 4 && from.column_stride == 12)
    gather_words(12, to, from, rows, columns);
  else if (to_rows && size == 4)
    gather_words(from.column_stride, to, from, rows, columns);
  else
    copy_elements(size, to, from, rows, columns);
}

ALWAYS_INLINE matrix_view in_bytes(const matrix_view *matrix, size_t size) {
  return (matrix_view){matrix->data, matrix->row_stride * (int64_t)size,
                       matrix->column_stride * (int64_t)size};
}

void copy_matrices(size_t size, int64_t count, int64_t to_step, int64_t from_step,
                   const matrix_view *first_to, const matrix_view *first_from, int64_t rows,
                   int64_t columns) {
  if (rows == 0 || columns == 0) return;
  if (rows < FEW_ROWS && count >= 2 * FEW_ROWS && rows * columns <= TINY_MATRIX) {
    /* The same row of each matrix makes a matrix that repays the set-up. */
    copy_matrices(size, rows, first_to->row_stride, first_from->row_stride,
                  &(matrix_view){first_to->data, to_step, first_to->column_stride},
                  &(matrix_view){first_from->data, from_step, first_from->column_stride}, count,
                  columns);
    return;
  }
  int64_t unit = (int64_t)size;
  matrix_view to = in_bytes(first_to, size), from = in_bytes(first_from, size);
  if (columns == 1 || (to.column_stride != unit && to.row_stride == unit && rows > 1)) {
    int64_t old_rows = rows;
    to = flipped(to), from = flipped(from), rows = columns, columns = old_rows;
  }
  for (int64_t i = 0; i < count; i++) {
    to.data = element_at(first_to->data, i * to_step, size);
    from.data = element_at(first_from->data, i * from_step, size);
    if (to.column_stride == unit && from.column_stride == unit)
      copy_rows(to, from, rows, (size_t)columns * size);
    else if (size == 1)
      copy_sized(1, to, from, rows, columns);
    else if (size == 2)
      copy_sized(2, to, from, rows, columns);
    else if (size == 4)
      copy_sized(4, to, from, rows, columns);
    else if (size == 8)
      copy_sized(8, to, from, rows, columns);
    else
      copy_sized(16, to, from, rows, columns);
  }
}

void copy_matrix(size_t size, matrix_view to, matrix_view from, int64_t rows, int64_t columns) {
  copy_matrices(size, 1, 0, 0, &to, &from, rows, columns);
}

void tile_fill(void *out, const void *element, size_t size, int64_t count) {
  copy_matrix(size, (matrix_view){out, 0, 1}, (matrix_view){(void *)element, 0, 0}, 1, count);
}
