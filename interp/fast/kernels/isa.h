/* What simd/ provides for each instruction set. */
#ifndef INTERP_FAST_KERNELS_ISA_H
#define INTERP_FAST_KERNELS_ISA_H

#include "interp/fast/kernels/strides.h"

/* A compare's variant is its direction, plus this for a float's total order. */
enum { VARIANT_TOTAL_ORDER = 8, VARIANT_WEAK_ORDER = 16 };

/* An fma rounded to odd, which can then be rounded to f16 or bf16 as if but once. */
enum { VARIANT_TO_ODD = 1 };

/* A pair's variant is this plus its second opcode. */
enum { VARIANT_PAIR = 24 };

/* Tables of both kinds end with a zeroed row. Sets of types have a bit for each. */
typedef struct tile_row {
  tile_function *run;
  uint32_t operand_types, result_types;
  uint8_t code, variant, scalars, cost;
} tile_row;

enum { MOST_SCAN_COLUMNS = 256 };

/* Down each column, out[i] = *start + in[0] + ... + in[i], or the like for another op. There is at
 * least one row, and rows are `step` elements apart. */
typedef void scan_function(void *out, const void *in, const void *start, int64_t count,
                           int64_t step, int64_t columns);

typedef struct reducer_row {
  tile_reducer reducer;
  scan_function *scan;
  uint32_t types;
  uint8_t code;
} reducer_row;

enum { MOST_BEST_COLUMNS = 256 };

/* For each column of a matrix of f32 or f64, its greatest element, or its least if `sign` is -1, or
 * a NaN if it has one; and the first row that holds it, complemented if another does too. There is
 * at least one row. */
typedef void best_row_function(void *bests, int32_t *best_rows, const void *in, int32_t rows,
                               int64_t columns, int64_t stride, int sign);

enum { PRODUCT_ROWS = 6 };

/* Up to PRODUCT_ROWS rows of a product. A row of the left side is made of segments, each of `depth`
 * contiguous elements. The right side is cut into panels of `panel_width` columns, of which even
 * the last can be read in full. Strides count elements. */
typedef struct product_strip {
  const void *left[PRODUCT_ROWS];
  const int64_t *segment_offsets;
  int64_t rows, segments, depth, columns;
  const void *right;
  int64_t right_stride, panel_stride;
  void *out;
  int64_t out_stride;
  bool accumulates; /* Adds to `out`. */
  /* Or NULL: memory that a whole panel of f32 fetches meanwhile, `pace` bytes for each term. */
  const char *ahead;
  int64_t pace;
} product_strip;

/* out[p][c] = the sum over t of in[p * pixel_stride + tap_offsets[t] + c] * weights[t][c]. */
typedef struct channel_row {
  void *out;
  const void *in, *weights;
  const int64_t *tap_offsets;
  int64_t pixels, pixel_stride, taps, channels;
  bool accumulates;
} channel_row;

/* The product of a vector and a matrix that has `count` outputs' worth of lines. */
typedef void vector_product(void *out, const void *vector, const void *matrix, int64_t count,
                            int64_t depth, int64_t stride);

/* A batch of small products with any strides, and a row-major result. */
typedef struct small_product {
  tile_kernel kernel;
  int64_t batches, rows, columns, depth;
  struct {
    int64_t batch, free, depth;
  } left, right;
  bool is_in_order; /* Each sum takes its terms in order, and rounds after each multiplication. */
} small_product;

typedef struct product_kernels {
  hlo_type type;
  int64_t panel_width;
  int64_t packed_bytes; /* What sits well in the second-level cache of such processors. */
  void (*strip)(const product_strip *strip);
  /* Cuts contiguous rows into panels of `depth` rows each, and pads the last with zeros. */
  void (*pack)(void *panels, const void *matrix, int64_t depth, int64_t columns, int64_t stride);
  vector_product *by_rows;    /* out[i] += the sum over k of vector[k] * matrix[i * stride + k] */
  vector_product *by_columns; /* out[i] += the sum over k of vector[k] * matrix[k * stride + i] */
  vector_product *complex_by_columns; /* The same on complex numbers, but it sets `out`. */
  void (*channels)(const channel_row *row);
  /* Their `self` is a small_product. The second needs contiguous rows on the right. */
  tile_function *small, *small_by_vectors;
  int64_t lanes;
} product_kernels;

enum { LARGEST_RADIX = 97 };

/* The butterflies begin..end, of length / radix, in one pass of a Fourier transform, after those
 * whose radices multiply to `done`. A complex number is its real parts, one for each lane, and then
 * its imaginary ones. `roots` has the `length` powers of the root of unity, in one lane. */
typedef void fourier_pass(void *to, const void *from, const void *roots, int64_t length,
                          int64_t done, int radix, int64_t begin, int64_t end);

typedef struct fourier_kernels {
  int64_t lanes;
  fourier_pass *of_one, *of_lanes;
  /* Transposes `count` squares of `lanes` parts a side, which follow each other along the rows of
   * `lines` and down those of `numbers`. Strides count parts. */
  void (*turn)(void *numbers, int64_t pitch, void *lines, int64_t stride, int64_t count,
               bool stores);
  /* Moves `count` numbers from or to `lines`, where their lanes are neighbouring complex elements.
   */
  void (*weave)(void *numbers, void *lines, int64_t stride, int64_t count, bool stores);
  /* Multiplies each number by one of `factors`, which have lanes, and by one of `roots`. */
  void (*twist)(void *numbers, const void *factors, const void *roots, int64_t count);
} fourier_kernels;

/* Writes the `kept` elements, among begin..end, at which the mask holds. They have up to 32
 * bytes. Without `values`, they are their own s32 positions. */
typedef struct compaction {
  void *out;
  const void *values;
  const uint8_t *mask;
  int64_t begin, end, kept;
  size_t size;
} compaction;

typedef struct compaction_kernels {
  int64_t (*count)(const uint8_t *mask, int64_t length);
  void (*compact)(const compaction *job);
} compaction_kernels;

typedef struct triangle_kernels triangle_kernels;
typedef struct weight_kernels weight_kernels;

enum { TILE_TABLES = 6, PRODUCT_TYPES = 3 };

struct kernel_isa {
  const char *name;
  const tile_row *tiles[TILE_TABLES];
  const reducer_row *reducers;
  best_row_function *best_row_f32, *best_row_f64;
  const product_kernels *products[PRODUCT_TYPES];
  const fourier_kernels *fourier;       /* For f32, then f64. */
  const triangle_kernels *triangles[2]; /* Likewise. */
  const compaction_kernels *compaction;
  const weight_kernels *weights;
  /* Of rows that lie `stride` apart in both arrays, which may be one. */
  void (*softmax)(float *out, const float *in, int64_t length, int64_t rows, int64_t stride);
};

extern const kernel_isa avx512_isa, avx2_isa, portable_isa;

/* NULL where tile_reducer_for gives NULL. */
const reducer_row *reducer_row_for(const kernel_isa *isa, opcode code, hlo_type type);

#endif
