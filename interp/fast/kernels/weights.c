#include "interp/fast/kernels/weights.h"

#include <math.h>

enum {
  PIECE = 4096, /* Floats on the stack, which stay in the first cache. */
  TURNED_LINES = 16,
  /* Rows that lie far apart are read so many at a time, each in a stream of its own. */
  STREAMS = 8,
  STREAMS_FOR_PASSES = 32, /* Several passes over them would spend too long on the totals. */
  DEPTH_BY_ROWS = 512,
  DEPTH_BY_COLUMNS = 4096,
  PREFETCHED_BYTES = 6144,
};

static weight_codec float_codec(weight_format format, hlo_type type) {
  const type_info *info = &type_table[type];
  uint32_t sign = 1u << (info->bits - 1), least_normal = 1u << info->mantissa_bits;
  return (weight_codec){format, .sign = sign, .shift = 23 - (uint32_t)info->mantissa_bits,
                        .rebias = (uint32_t)(127 - info->bias) << 23,
                        .sign_shift = 32 - (uint32_t)info->bits, .least_normal = least_normal,
                        .least_special = info->style == FLOAT_IEEE ? sign - least_normal
                                         : info->style == FLOAT_FN ? sign - 1
                                                                   : sign,
                        /* Bytes are loaded with their sign. */
                        .lone_nan = info->style == FLOAT_FNUZ ? -sign : INT32_MAX,
                        .least_value = ldexpf(1, 1 - info->bias - info->mantissa_bits)};
}

static weight_codec integer_codec(weight_format format, hlo_type type) {
  uint32_t top = 1u << (type_table[type].bits - 1);
  return (weight_codec){format, .mask = 2 * top - 1, .sign = type_is(type, KIND_SIGNED) ? top : 0};
}

bool weight_codec_of(hlo_type type, weight_codec *codec) {
  if (type == HLO_F32 || type == HLO_BF16)
    *codec = (weight_codec){.format = type == HLO_F32 ? FORMAT_F32 : FORMAT_BF16};
  else if (type == HLO_F16)
    *codec = float_codec(FORMAT_F16, type);
  else if (type_size(type) == 1 && type_is(type, KINDS_INTEGER))
    *codec = integer_codec(type == HLO_S8 ? FORMAT_S8 : FORMAT_BITS, type);
  else if (type_size(type) == 1 && type_is(type, KIND_FLOAT) && type != HLO_F8E8M0FNU)
    *codec = float_codec(type == HLO_F8E4M3FN ? FORMAT_E4M3FN : FORMAT_FLOAT8, type);
  else
    return false;
  return true;
}

weight_codec nibble_codec(hlo_type type) { return integer_codec(FORMAT_NIBBLES, type); }

static int64_t code_bytes(const code_matrix *matrix, int64_t codes) {
  return codes * format_bits(matrix->codec.format) / 8;
}

const char *code_address(const code_matrix *matrix, int64_t batch, int64_t row, int64_t column) {
  return (const char *)matrix->batch.data +
         code_bytes(matrix, view_offset(&matrix->batch, batch) + row * matrix->depth_stride +
                                column / WEIGHT_PANEL * matrix->panel_stride +
                                column % WEIGHT_PANEL * matrix->column_stride);
}

static void widen_turned(const weight_kernels *kernels, const code_matrix *matrix,
                         const char *codes, weight_range range, float_rows out) {
  if (matrix->codec.format == FORMAT_F32) {
    kernels->transpose(out, (float_rows){(float *)codes, matrix->column_stride}, range.columns,
                       range.depth);
    return;
  }
  _Alignas(64) float lines[PIECE];
  float_rows piece = {lines, PIECE / TURNED_LINES};
  for (int64_t column = 0; column < range.columns; column += TURNED_LINES)
    for (int64_t k = 0; k < range.depth; k += piece.stride) {
      int64_t count = lesser(TURNED_LINES, range.columns - column);
      int64_t length = lesser(piece.stride, range.depth - k);
      kernels->widen(&matrix->codec, piece,
                     codes + code_bytes(matrix, column * matrix->column_stride + k),
                     code_bytes(matrix, matrix->column_stride), count, length);
      kernels->transpose((float_rows){out.data + k * out.stride + column, out.stride}, piece, count,
                         length);
    }
}

static void widen_gathered(const weight_kernels *kernels, const code_matrix *matrix,
                           const char *codes, weight_range range, float_rows out) {
  _Alignas(64) float piece[PIECE];
  int64_t size = code_bytes(matrix, 1), height = PIECE / WEIGHT_PANEL;
  for (int64_t k = 0; k < range.depth; k += height) {
    int64_t rows = lesser(height, range.depth - k);
    copy_matrix((size_t)size, (matrix_view){piece, WEIGHT_PANEL, 1},
                (matrix_view){element_at(codes, k * matrix->depth_stride, (size_t)size),
                              matrix->depth_stride, matrix->column_stride},
                rows, range.columns);
    kernels->widen(&matrix->codec, (float_rows){out.data + k * out.stride, out.stride},
                   (const char *)piece, WEIGHT_PANEL * size, rows, range.columns);
  }
}

void codes_widen(const kernel_isa *isa, const code_matrix *matrix, weight_range range,
                 float_rows out) {
  const char *codes = code_address(matrix, range.batch, range.first_row, range.first_column);
  if (matrix->column_stride == 1)
    isa->weights->widen(&matrix->codec, out, codes, code_bytes(matrix, matrix->depth_stride),
                        range.depth, range.columns);
  else if (matrix->depth_stride == 1)
    widen_turned(isa->weights, matrix, codes, range, out);
  else
    widen_gathered(isa->weights, matrix, codes, range, out);
}

bool weights_have_distant_rows(const weights *w) {
  return w->codes.column_stride == 1 && w->codes.panel_stride == WEIGHT_PANEL &&
         w->columns > 2 * WEIGHT_PANEL;
}

int64_t weights_most_columns(const weights *w) {
  if (!weights_have_distant_rows(w)) return WEIGHT_PANEL;
  return w->group < STREAMS ? PIECE / STREAMS : PIECE;
}

/* The zeros and scales of some groups, as f32. */
typedef struct group_table {
  weight_scaling scaling;
  int64_t end_row; /* Of the codes that it serves. */
  _Alignas(64) float values[2][PIECE + WEIGHT_PANEL];
} group_table;

/* Serves as much of the range as fits, from its first row on. One that begins within a group is
 * served only to that group's end. */
static void load_groups(const kernel_isa *isa, const weights *w, weight_range range,
                        group_table *table) {
  table->end_row = range.first_row + range.depth;
  table->scaling = (weight_scaling){.group = range.depth, .roundings = w->roundings};
  if (!w->zeros && !w->scales) return;
  int64_t stride = weights_most_columns(w), first = range.first_row / w->group;
  int64_t count = lesser(range.first_row % w->group ? 1 : PIECE / stride,
                         divide_up(table->end_row, w->group) - first);
  table->end_row = lesser(table->end_row, (first + count) * w->group);
  const code_matrix *sources[] = {w->zeros, w->scales};
  for (int i = 0; i < 2; i++)
    for (int64_t column = 0; sources[i] && column < range.columns; column += WEIGHT_PANEL)
      codes_widen(isa, sources[i],
                  (weight_range){range.batch, first, count, range.first_column + column,
                                 lesser(WEIGHT_PANEL, range.columns - column)},
                  (float_rows){table->values[i] + column, stride});
  table->scaling =
      (weight_scaling){w->zeros ? table->values[0] : NULL, w->scales ? table->values[1] : NULL,
                       w->group, stride, w->roundings};
}

static weight_range rows_from(weight_range range, int64_t row) {
  range.depth -= row - range.first_row;
  range.first_row = row;
  return range;
}

static void scale_panel(const kernel_isa *isa, const weights *w, weight_range range,
                        float_rows panel) {
  group_table table;
  for (; range.depth; range = rows_from(range, table.end_row)) {
    load_groups(isa, w, range, &table);
    isa->weights->scale(&table.scaling, panel, table.end_row - range.first_row, range.columns);
    panel.data += (table.end_row - range.first_row) * panel.stride;
  }
}

void weights_widen(const kernel_isa *isa, const weights *w, weight_range range, float *panels) {
  int64_t width = isa->products[0]->panel_width, ragged = range.columns % width;
  if (ragged)
    memset(panels + (range.columns - ragged) * range.depth, 0,
           (size_t)(range.depth * width) * sizeof *panels);
  int64_t step = weights_have_distant_rows(w) ? 2 * STREAMS : range.depth;
  for (int64_t k = 0; k < range.depth; k += step)
    for (int64_t column = 0; column < range.columns; column += width)
      codes_widen(isa, &w->codes,
                  (weight_range){range.batch, range.first_row + k, lesser(step, range.depth - k),
                                 range.first_column + column,
                                 lesser(width, range.columns - column)},
                  (float_rows){panels + column * range.depth + k * width, width});
  for (int64_t column = 0; (w->zeros || w->scales) && column < range.columns; column += width)
    scale_panel(isa, w,
                (weight_range){range.batch, range.first_row, range.depth,
                               range.first_column + column, lesser(width, range.columns - column)},
                (float_rows){panels + column * range.depth, width});
}

bool weights_have_lines(const weights *w) {
  return w->codes.column_stride == 1 ||
         (w->codes.depth_stride == 1 && (w->group >= w->depth || w->group % 16 == 0));
}

/* The scaling of the rows that begin `skipped` into a table's, and how many of them it can serve.
 */
static int64_t skip_rows(weight_scaling *scaling, int64_t skipped, int64_t wanted) {
  int64_t offset = skipped / scaling->group * scaling->stride, within = skipped % scaling->group;
  if (scaling->zeros) scaling->zeros += offset;
  if (scaling->scales) scaling->scales += offset;
  return within ? lesser(wanted, scaling->group - within) : wanted;
}

void weights_multiply(const kernel_isa *isa, const weights *w, weight_range range, float_rows left,
                      int64_t rows, float_rows out) {
  const code_matrix *codes = &w->codes;
  bool by_rows = codes->column_stride == 1;
  weight_block block = {&codes->codec, .rows = rows, .columns = range.columns, .out = out};
  block.stride = code_bytes(codes, by_rows ? codes->depth_stride : codes->column_stride);
  int64_t line = greater(1, code_bytes(codes, by_rows ? WEIGHT_PANEL : range.depth));
  int64_t step = DEPTH_BY_COLUMNS, lines_ahead = round_up(divide_up(PREFETCHED_BYTES, line), 4);
  if (weights_have_distant_rows(w))
    lines_ahead = step = rows > PASS_ROWS ? STREAMS_FOR_PASSES : STREAMS;
  else if (by_rows && rows > PASS_ROWS) /* Several passes read a block, from the first cache. */
    lines_ahead = step = lesser(DEPTH_BY_ROWS, PIECE * (int64_t)sizeof(float) / line);
  else if (by_rows)
    step = DEPTH_BY_ROWS;
  else if (rows > PASS_ROWS) /* The last pass fetches what the next one reads. */
    lines_ahead += 4;
  block.ahead = lines_ahead * block.stride;
  for (int64_t r = 0; r < rows; r++)
    memset(out.data + r * out.stride, 0, (size_t)range.columns * sizeof *out.data);
  group_table table;
  for (int64_t first_row = range.first_row; range.depth; range = rows_from(range, table.end_row)) {
    load_groups(isa, w, range, &table);
    for (int64_t k = range.first_row; k < table.end_row; k += block.depth) {
      block.scaling = table.scaling;
      block.depth = skip_rows(&block.scaling, k - range.first_row, lesser(step, table.end_row - k));
      block.codes = code_address(codes, range.batch, k, range.first_column);
      block.left = (float_rows){left.data + k - first_row, left.stride};
      (by_rows ? isa->weights->by_rows : isa->weights->by_columns)(&block);
    }
  }
}
