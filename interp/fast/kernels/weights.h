/* The right side of a product in f32, read as it is stored: in a narrower type, perhaps with
 * scales, and with either dimension contiguous. */
#ifndef INTERP_FAST_KERNELS_WEIGHTS_H
#define INTERP_FAST_KERNELS_WEIGHTS_H

#include "interp/fast/kernels/isa.h"

typedef enum weight_format {
  FORMAT_F32,
  FORMAT_BF16,
  FORMAT_F16,
  FORMAT_S8,
  FORMAT_BITS, /* Any other integer, in the low bits of a byte. */
  FORMAT_E4M3FN,
  FORMAT_FLOAT8,  /* Any other signed float, likewise. */
  FORMAT_NIBBLES, /* Two integers in a byte, the first in its low half. */
} weight_format;

static inline int64_t format_bits(weight_format format) {
  return format == FORMAT_F32 ? 32 : format <= FORMAT_F16 ? 16 : format == FORMAT_NIBBLES ? 4 : 8;
}

typedef struct weight_codec {
  weight_format format;
  uint32_t mask, sign; /* The bits of a code, and the one of them that is its sign, or 0. */
  /* A float's magnitude, shifted by `shift` and plus `rebias`, is an f32 if it is normal. */
  uint32_t shift, rebias, sign_shift, least_normal, least_special, lone_nan;
  float least_value;
} weight_codec;

/* False for a type that has no format. */
bool weight_codec_of(hlo_type type, weight_codec *codec);

/* The codec of s4 or u4 when two share a byte. */
weight_codec nibble_codec(hlo_type type);

enum { WEIGHT_PANEL = 64 };

/* How many rows share one widening of the codes, where registers allow. */
enum { PASS_ROWS = 4 };

/* A batch of matrices, whose memory is `batch.data`. Strides count codes. Nibbles are contiguous
 * along one dimension, and their other strides are even. */
typedef struct code_matrix {
  weight_codec codec;
  array_view batch;
  int64_t depth_stride, column_stride;
  int64_t panel_stride; /* From a column to that WEIGHT_PANEL further on. */
} code_matrix;

enum { ROUNDS_DIFFERENCE = 1, ROUNDS_PRODUCT = 2 }; /* To bf16. */

/* A weight is (code - zero) * scale, where `group` rows of codes share a row of the other two. Only
 * codes of a byte or less have those. */
typedef struct weights {
  code_matrix codes;
  const code_matrix *zeros, *scales; /* Either may be NULL. */
  int64_t depth, columns, group;
  int roundings;
} weights;

/* Some of one matrix. It begins at an even row, and at a panel unless it lies within one. */
typedef struct weight_range {
  int64_t batch, first_row, depth, first_column, columns;
} weight_range;

typedef struct float_rows {
  float *data;
  int64_t stride;
} float_rows;

/* weights.c. Workers may call these. */

const char *code_address(const code_matrix *matrix, int64_t batch, int64_t row, int64_t column);

/* Writes a range of at most WEIGHT_PANEL columns as f32. */
void codes_widen(const kernel_isa *isa, const code_matrix *matrix, weight_range range,
                 float_rows out);

/* Writes a range as the panels that product_kernels' `pack` makes. */
void weights_widen(const kernel_isa *isa, const weights *w, weight_range range, float *panels);

/* Whether weights_multiply can read them. */
bool weights_have_lines(const weights *w);

/* Whether rows are contiguous, and too long for a panel's part of one to lie near the next. */
bool weights_have_distant_rows(const weights *w);

/* The most columns in a range for weights_multiply: whole panels. */
int64_t weights_most_columns(const weights *w);

/* out = left times the range, for a few rows, widening in registers. How the columns are cut into
 * ranges does not change the result. Where rows are contiguous, each sum takes its terms in order.
 */
void weights_multiply(const kernel_isa *isa, const weights *w, weight_range range, float_rows left,
                      int64_t rows, float_rows out);

/* What simd/ provides. */

/* Row i of `zeros` and `scales`, which are `stride` apart, serves the depth from i * group on. */
typedef struct weight_scaling {
  const float *zeros, *scales;
  int64_t group, stride;
  int roundings;
} weight_scaling;

/* Adds left times the codes to `out`. Their lines are `stride` bytes apart, and what lies `ahead`
 * bytes further on is fetched meanwhile. */
typedef struct weight_block {
  const weight_codec *codec;
  const char *codes;
  int64_t stride, ahead;
  int64_t rows, depth, columns;
  weight_scaling scaling;
  float_rows left, out;
} weight_block;

struct weight_kernels {
  /* A line is a row of the weights in the first, and a column in the second, where a group is whole
   * vectors. */
  void (*by_rows)(const weight_block *block);
  void (*by_columns)(const weight_block *block);
  /* Lines of `length` codes, `stride` bytes apart. */
  void (*widen)(const weight_codec *codec, float_rows out, const char *codes, int64_t stride,
                int64_t lines, int64_t length);
  void (*transpose)(float_rows out, float_rows in, int64_t lines, int64_t length);
  void (*scale)(const weight_scaling *scaling, float_rows values, int64_t depth, int64_t columns);
};

#endif
