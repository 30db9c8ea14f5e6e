/* The product_kernels of one element type, T. */
#define WIDTH (PANEL_VECTORS * LANES)

ALWAYS_INLINE void TYPED(put)(T *out, V sum, bool accumulates) {
  if (accumulates) sum += AT(out);
  AT(out) = sum;
}

/* Callers give constant `rows` and `vectors`, so that the sums stay in registers. */
ALWAYS_INLINE void TYPED(tile)(const product_strip *strip, int rows, int vectors, const T *right,
                               T *out, int64_t out_stride, bool accumulates, bool fetches) {
  V sums[PRODUCT_ROWS][PANEL_VECTORS];
  UNROLLED for (int r = 0; r < rows; r++) {
    __builtin_prefetch(out + r * out_stride + vectors * LANES - 1, 1);
    UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] = (V){0};
  }
  int64_t depth = strip->depth, right_stride = strip->right_stride, pace = strip->pace;
  const char *ahead = strip->ahead;
  for (int64_t s = 0; s < strip->segments; s++) {
    const T *left[PRODUCT_ROWS];
    UNROLLED for (int r = 0; r < rows; r++) left[r] =
        (const T *)strip->left[r] + strip->segment_offsets[s];
    for (int64_t k = 0; k < depth; k++, right += right_stride) {
      if (fetches) __builtin_prefetch(ahead, 0, 2), ahead += pace;
      V row[PANEL_VECTORS];
      UNROLLED for (int v = 0; v < vectors; v++) row[v] = AT(right + v * LANES);
      UNROLLED for (int r = 0; r < rows; r++) {
        V factor = SPLAT(left[r][k]);
        UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] = FUSED(factor, row[v], sums[r][v]);
      }
    }
  }
  UNROLLED for (int r = 0; r < rows; r++, out += out_stride) {
    UNROLLED for (int v = 0; v < vectors; v++) TYPED(put)(out + v * LANES, sums[r][v], accumulates);
  }
}

ALWAYS_INLINE void TYPED(strip_of)(const product_strip *strip, int rows) {
  const T *right = strip->right;
  for (int64_t first = 0; first < strip->columns; first += WIDTH, right += strip->panel_stride) {
    int64_t columns = lesser(WIDTH, strip->columns - first);
    int vectors = columns <= LANES ? 1 : columns <= 2 * LANES ? 2 : PANEL_VECTORS;
    bool whole = columns == vectors * LANES, accumulates = whole && strip->accumulates;
    T edge[PRODUCT_ROWS * WIDTH], *out = (T *)strip->out + first, *target = whole ? out : edge;
    int64_t stride = whole ? strip->out_stride : WIDTH;
    const hlo_type type = T_TYPE;
    if (vectors == PANEL_VECTORS && type == HLO_F32 && rows > 3 && strip->ahead)
      TYPED(tile)(strip, rows, PANEL_VECTORS, right, target, stride, accumulates, true);
    else if (vectors == PANEL_VECTORS)
      TYPED(tile)(strip, rows, PANEL_VECTORS, right, target, stride, accumulates, false);
    else if (vectors == 2)
      TYPED(tile)(strip, rows, 2, right, target, stride, accumulates, false);
    else
      TYPED(tile)(strip, rows, 1, right, target, stride, accumulates, false);
    if (whole) continue;
    for (int r = 0; strip->accumulates && r < rows; r++)
      for (int64_t c = 0; c < columns; c++) edge[r * WIDTH + c] += out[r * strip->out_stride + c];
    copy_matrix(sizeof(T), (matrix_view){out, strip->out_stride, 1}, (matrix_view){edge, WIDTH, 1},
                rows, columns);
  }
}

static void TYPED(strip)(const product_strip *strip) {
  switch (strip->rows) {
  case 1: TYPED(strip_of)(strip, 1); break;
  case 2: TYPED(strip_of)(strip, 2); break;
  case 3: TYPED(strip_of)(strip, 3); break;
  case 4: TYPED(strip_of)(strip, 4); break;
  case 5: TYPED(strip_of)(strip, 5); break;
  default: TYPED(strip_of)(strip, PRODUCT_ROWS);
  }
}

static void TYPED(pack)(void *panels, const void *matrix, int64_t depth, int64_t columns,
                        int64_t stride) {
  int64_t whole = columns - columns % WIDTH;
  for (int64_t first = 0; first < depth; first += 8) {
    int64_t end = lesser(first + 8, depth);
    for (int64_t c = 0; c < whole; c += WIDTH)
      for (int64_t k = first; k < end; k++) {
        const T *from = (const T *)matrix + k * stride + c;
        T *to = (T *)panels + c * depth + k * WIDTH;
        UNROLLED for (int v = 0; v < PANEL_VECTORS; v++) AT(to + v * LANES) = AT(from + v * LANES);
      }
  }
  if (whole == columns) return;
  T *last = (T *)panels + whole * depth;
  memset(last, 0, (size_t)(depth * WIDTH) * sizeof(T));
  copy_matrix(sizeof(T), (matrix_view){last, WIDTH, 1},
              (matrix_view){(T *)matrix + whole, stride, 1}, depth, columns - whole);
}

ALWAYS_INLINE T TYPED(sum_of_lanes)(V sum) {
  T lanes[LANES];
  AT(lanes) = sum;
  UNROLLED for (int half = LANES / 2; half; half /= 2) {
    EACH_LANE for (int i = 0; i < half; i++) lanes[i] += lanes[half + i];
  }
  return lanes[0];
}

ALWAYS_INLINE void TYPED(some_rows)(T *out, const T *vector, const T *matrix, int rows,
                                    int64_t depth, int64_t stride) {
  V totals[4];
  UNROLLED for (int r = 0; r < rows; r++) totals[r] = (V){0};
  int64_t k = 0;
  while (k + 2 * LANES <= depth) { /* Sums of a few terms each lose less than one sum of all. */
    V sums[4][2];
    UNROLLED for (int r = 0; r < rows; r++) sums[r][0] = sums[r][1] = (V){0};
    for (int64_t end = lesser(k + 32 * LANES, depth); k + 2 * LANES <= end; k += 2 * LANES)
      UNROLLED for (int r = 0; r < rows; r++) {
        UNROLLED for (int v = 0; v < 2; v++) sums[r][v] =
            FUSED(AT(vector + k + v * LANES), AT(matrix + r * stride + k + v * LANES), sums[r][v]);
      }
    UNROLLED for (int r = 0; r < rows; r++) totals[r] += sums[r][0] + sums[r][1];
  }
  for (; k < depth; k += LANES) {
    part rest = PART_OF(lesser(LANES, depth - k));
    V factors = LOAD_PART(vector + k, rest);
    UNROLLED for (int r = 0; r < rows; r++) totals[r] =
        FUSED(factors, LOAD_PART(matrix + r * stride + k, rest), totals[r]);
  }
  UNROLLED for (int r = 0; r < rows; r++) out[r] += TYPED(sum_of_lanes)(totals[r]);
}

static void TYPED(by_rows)(void *out, const void *vector, const void *matrix, int64_t count,
                           int64_t depth, int64_t stride) {
  int64_t i = 0;
  for (; i + 4 <= count; i += 4)
    TYPED(some_rows)((T *)out + i, vector, (const T *)matrix + i * stride, 4, depth, stride);
  for (; i < count; i++)
    TYPED(some_rows)((T *)out + i, vector, (const T *)matrix + i * stride, 1, depth, stride);
}

ALWAYS_INLINE void TYPED(add_rows)(T *out, const T *vector, const T *matrix, int rows,
                                   int64_t count, int64_t stride) {
  V factors[8];
  UNROLLED for (int r = 0; r < rows; r++) factors[r] = SPLAT(vector[r]);
  int64_t i = 0;
  for (; i + LANES <= count; i += LANES) {
    V sum = factors[0] * AT(matrix + i);
    UNROLLED for (int r = 1; r < rows; r++) sum =
        FUSED(factors[r], AT(matrix + r * stride + i), sum);
    AT(out + i) += sum;
  }
}

/* The last columns, which are fewer than a vector. Several sums hide the latency. */
ALWAYS_INLINE void TYPED(last_columns)(T *out, const T *vector, const T *matrix, int64_t count,
                                       int64_t depth, int64_t stride) {
  part lanes = PART_OF(count);
  V sums[4] = {LOAD_PART(out, lanes)};
  int64_t k = 0;
  for (; k + 4 <= depth; k += 4)
    UNROLLED for (int r = 0; r < 4; r++) sums[r] =
        FUSED(SPLAT(vector[k + r]), LOAD_PART(matrix + (k + r) * stride, lanes), sums[r]);
  for (; k < depth; k++)
    sums[0] = FUSED(SPLAT(vector[k]), LOAD_PART(matrix + k * stride, lanes), sums[0]);
  STORE_PART(out, lanes, (sums[0] + sums[1]) + (sums[2] + sums[3]));
}

static void TYPED(by_columns)(void *out, const void *vector, const void *matrix, int64_t count,
                              int64_t depth, int64_t stride) {
  int64_t k = 0, whole = count - count % LANES;
  for (; whole && k + 8 <= depth; k += 8)
    TYPED(add_rows)(out, (const T *)vector + k, (const T *)matrix + k * stride, 8, whole, stride);
  for (; whole && k < depth; k++)
    TYPED(add_rows)(out, (const T *)vector + k, (const T *)matrix + k * stride, 1, whole, stride);
  if (whole < count) TYPED(last_columns)
  ((T *)out + whole, vector, (const T *)matrix + whole, count - whole, depth, stride);
}

ALWAYS_INLINE V TYPED(complex_sum)(const T *vector, const T *matrix, int64_t depth, int64_t stride,
                                   bool is_whole, part lanes) {
  V straight = {0}, crossed = {0};
  for (int64_t k = 0; k < depth; k++, matrix += 2 * stride) {
    V line = is_whole ? AT(matrix) : LOAD_PART(matrix, lanes);
    straight = FUSED(SPLAT(vector[2 * k]), line, straight);
    crossed = FUSED(SPLAT(vector[2 * k + 1]), line, crossed);
  }
  crossed = __builtin_shufflevector(crossed, crossed, TYPED(PAIRS)(SWAPPED));
  return FUSED(crossed, ((V){TYPED(PAIRS)(MINUS_PLUS)}), straight);
}

static void TYPED(complex_by_columns)(void *out, const void *vector, const void *matrix,
                                      int64_t count, int64_t depth, int64_t stride) {
  int64_t i = 0;
  part rest = PART_OF(2 * count % LANES);
  for (; i + LANES <= 2 * count; i += LANES)
    AT((T *)out + i) = TYPED(complex_sum)(vector, (const T *)matrix + i, depth, stride, true, rest);
  if (i < 2 * count)
    STORE_PART((T *)out + i, rest,
               TYPED(complex_sum)(vector, (const T *)matrix + i, depth, stride, false, rest));
}

ALWAYS_INLINE void TYPED(some_pixels)(const channel_row *row, int64_t first, int pixels) {
  int64_t channels = row->channels, stride = row->pixel_stride, taps = row->taps, c = 0;
  const int64_t *offsets = row->tap_offsets;
  const T *in = (const T *)row->in + first * stride, *weights = row->weights;
  T *out = (T *)row->out + first * channels;
  bool accumulates = row->accumulates;
  for (; c + LANES <= channels; c += LANES) {
    V sums[8];
    UNROLLED for (int p = 0; p < pixels; p++) sums[p] = (V){0};
    for (int64_t t = 0; t < taps; t++) {
      V weight = AT(weights + t * channels + c);
      const T *tap = in + offsets[t] + c;
      UNROLLED for (int p = 0; p < pixels; p++) sums[p] =
          FUSED(AT(tap + p * stride), weight, sums[p]);
    }
    UNROLLED for (int p = 0; p < pixels; p++)
        TYPED(put)(out + p * channels + c, sums[p], accumulates);
  }
  for (; c < channels; c++) {
    T sums[8] = {0};
    for (int64_t t = 0; t < taps; t++) {
      const T *tap = in + offsets[t] + c, weight = weights[t * channels + c];
      UNROLLED for (int p = 0; p < pixels; p++) sums[p] += tap[p * stride] * weight;
    }
    UNROLLED for (int p = 0; p < pixels; p++) out[p * channels + c] =
        accumulates ? out[p * channels + c] + sums[p] : sums[p];
  }
}

/* With one channel, neighbouring pixels fill the lanes. The last of `vectors` may be a part. */
ALWAYS_INLINE void TYPED(pixel_vectors)(const channel_row *row, int64_t first, int vectors) {
  part lanes = PART_OF(lesser(LANES, row->pixels - first));
  V sums[8];
  UNROLLED for (int v = 0; v < vectors; v++) sums[v] = (V){0};
  for (int64_t t = 0; t < row->taps; t++) {
    V weight = SPLAT(((const T *)row->weights)[t]);
    const T *tap = (const T *)row->in + first + row->tap_offsets[t];
    UNROLLED for (int v = 0; v < vectors; v++) sums[v] =
        FUSED(vectors > 1 ? AT(tap + v * LANES) : LOAD_PART(tap, lanes), weight, sums[v]);
  }
  T *out = (T *)row->out + first;
  if (vectors == 1 && row->accumulates) sums[0] += LOAD_PART(out, lanes);
  if (vectors == 1)
    STORE_PART(out, lanes, sums[0]);
  else
    UNROLLED for (int v = 0; v < vectors; v++)
        TYPED(put)(out + v * LANES, sums[v], row->accumulates);
}

static void TYPED(channels)(const channel_row *row) {
  int64_t p = 0;
  if (row->channels == 1 && row->pixel_stride == 1) {
    for (; p + 8 * LANES <= row->pixels; p += 8 * LANES) TYPED(pixel_vectors)(row, p, 8);
    for (; p < row->pixels; p += LANES) TYPED(pixel_vectors)(row, p, 1);
    return;
  }
  for (; p + 8 <= row->pixels; p += 8) TYPED(some_pixels)(row, p, 8);
  for (; p + 3 <= row->pixels; p += 3) TYPED(some_pixels)(row, p, 3);
  for (; p < row->pixels; p++) TYPED(some_pixels)(row, p, 1);
}

/* Small products add their terms in order, and round after each multiplication. Constant arguments
 * make loops vanish. */
ALWAYS_INLINE void TYPED(small_of)(const small_product *given, int64_t columns, int64_t depth,
                                   T *restrict out, const T *left, const T *right) {
  const small_product shape = *given;
  for (int64_t b = 0; b < shape.batches; b++, left += shape.left.batch, right += shape.right.batch)
    for (int64_t r = 0; r < shape.rows; r++) {
      const T *row = left + r * shape.left.free;
      for (int64_t c = 0; c < columns; c++) {
        const T *column = right + c * shape.right.free;
        T sum = 0;
        for (int64_t k = 0; k < depth; k++)
          sum += row[k * shape.left.depth] * column[k * shape.right.depth];
        *out++ = sum;
      }
    }
}

ALWAYS_INLINE void TYPED(small_by_depth)(const small_product *shape, int64_t columns, T *out,
                                         const T *left, const T *right) {
  switch (shape->depth) {
  case 2: TYPED(small_of)(shape, columns, 2, out, left, right); break;
  case 3: TYPED(small_of)(shape, columns, 3, out, left, right); break;
  case 4: TYPED(small_of)(shape, columns, 4, out, left, right); break;
  default: TYPED(small_of)(shape, columns, shape->depth, out, left, right);
  }
}

static void TYPED(small)(const tile_kernel *self, void *out, const void *left, const void *right,
                         const void *unused, int64_t count) {
  (void)unused, (void)count;
  const small_product *shape = (const small_product *)self;
  if (shape->columns == 1)
    TYPED(small_by_depth)(shape, 1, out, left, right);
  else
    TYPED(small_by_depth)(shape, shape->columns, out, left, right);
}

/* Up to a vector of the columns of some rows. A whole vector is stored wherever later rows, up to
 * `end`, will overwrite the excess, since a part is slow to store on some processors. */
ALWAYS_INLINE void TYPED(small_rows)(const small_product *shape, int rows, part lanes, T *out,
                                     const T *end, const T *left, const T *right) {
  V sums[4] = {0};
  for (int64_t k = 0; k < shape->depth; k++) {
    V line = LOAD_PART(right + k * shape->right.depth, lanes);
    UNROLLED for (int r = 0; r < rows; r++) sums[r] +=
        left[r * shape->left.free + k * shape->left.depth] * line;
  }
  UNROLLED for (int r = 0; r < rows; r++, out += shape->columns) {
    if (VECTOR_BYTES < 64 && end - out >= LANES)
      AT(out) = sums[r];
    else
      STORE_PART(out, lanes, sums[r]);
  }
}

/* The last vector of a wide row may repeat columns. */
ALWAYS_INLINE void TYPED(small_band)(const small_product *shape, int rows, part lanes, T *out,
                                     const T *end, const T *left, const T *right) {
  int64_t last = shape->columns - LANES;
  for (int64_t c = 0; c < last; c += LANES)
    TYPED(small_rows)(shape, rows, lanes, out + c, end, left, right + c);
  last = greater(last, 0);
  TYPED(small_rows)(shape, rows, lanes, out + last, end, left, right + last);
}

static void TYPED(small_by_vectors)(const tile_kernel *self, void *outs, const void *lefts,
                                    const void *rights, const void *unused, int64_t count) {
  (void)unused, (void)count;
  const small_product shape = *(const small_product *)self;
  part lanes = PART_OF(lesser(shape.columns, LANES));
  T *out = outs, *end = out + shape.batches * shape.rows * shape.columns;
  for (int64_t b = 0; b < shape.batches; b++) {
    const T *left = (const T *)lefts + b * shape.left.batch,
            *right = (const T *)rights + b * shape.right.batch;
    int64_t rows = shape.rows;
    for (; rows >= 4; rows -= 4, out += 4 * shape.columns, left += 4 * shape.left.free)
      TYPED(small_band)(&shape, 4, lanes, out, end, left, right);
    if (rows == 3)
      TYPED(small_band)(&shape, 3, lanes, out, end, left, right);
    else if (rows == 2)
      TYPED(small_band)(&shape, 2, lanes, out, end, left, right);
    else if (rows == 1)
      TYPED(small_band)(&shape, 1, lanes, out, end, left, right);
    out += rows * shape.columns;
  }
}

const product_kernels PER_ISA(TYPED(products)) = {
    .type = T_TYPE,
    .panel_width = WIDTH,
    .packed_bytes = (VECTOR_BYTES == 64 ? 384 : 192) * 1024,
    .strip = TYPED(strip),
    .pack = TYPED(pack),
    .by_rows = TYPED(by_rows),
    .by_columns = TYPED(by_columns),
    .complex_by_columns = TYPED(complex_by_columns),
    .channels = TYPED(channels),
    .small = TYPED(small),
    .small_by_vectors = TYPED(small_by_vectors),
    .lanes = LANES,
};

#undef T
#undef T_TYPE
