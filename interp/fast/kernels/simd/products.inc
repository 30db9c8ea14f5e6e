/* The product_kernels of one element type, T. */
#define WIDTH (PANEL_VECTORS * LANES)

ALWAYS_INLINE void TYPED(put)(T *out, V sum, bool accumulates) {
  if (accumulates) sum += AT(out);
  AT(out) = sum;
}

/* Callers give constant `rows` and `vectors`, so that the sums stay in registers. */
ALWAYS_INLINE void TYPED(tile)(const product_strip *strip, int rows, int vectors, const T *right,
                               T *out, int64_t out_stride, bool accumulates) {
  V sums[PRODUCT_ROWS][PANEL_VECTORS];
  UNROLLED for (int r = 0; r < rows; r++) {
    __builtin_prefetch(out + r * out_stride + vectors * LANES - 1, 1);
    UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] = (V){0};
  }
  int64_t depth = strip->depth, right_stride = strip->right_stride;
  for (int64_t s = 0; s < strip->segments; s++) {
    const T *left[PRODUCT_ROWS];
    UNROLLED for (int r = 0; r < rows; r++) left[r] =
        (const T *)strip->left[r] + strip->segment_offsets[s];
    for (int64_t k = 0; k < depth; k++, right += right_stride) {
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
    if (vectors == PANEL_VECTORS)
      TYPED(tile)(strip, rows, PANEL_VECTORS, right, target, stride, accumulates);
    else if (vectors == 2)
      TYPED(tile)(strip, rows, 2, right, target, stride, accumulates);
    else
      TYPED(tile)(strip, rows, 1, right, target, stride, accumulates);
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
  UNROLLED for (int r = 0; r < rows; r++) {
    V sum = totals[r];
    int64_t done = k;
    if (done + LANES <= depth)
      sum = FUSED(AT(vector + k), AT(matrix + r * stride + k), sum), done += LANES;
    T lanes[LANES];
    AT(lanes) = sum;
    UNROLLED for (int half = LANES / 2; half; half /= 2) {
      EACH_LANE for (int i = 0; i < half; i++) lanes[i] += lanes[half + i];
    }
    T total = lanes[0];
    for (; done < depth; done++) total += vector[done] * matrix[r * stride + done];
    out[r] = total;
  }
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
  for (; i < count; i++) {
    T sum = vector[0] * matrix[i];
    UNROLLED for (int r = 1; r < rows; r++) sum += vector[r] * matrix[r * stride + i];
    out[i] += sum;
  }
}

static void TYPED(by_columns)(void *out, const void *vector, const void *matrix, int64_t count,
                              int64_t depth, int64_t stride) {
  memset(out, 0, (size_t)count * sizeof(T));
  int64_t k = 0;
  for (; k + 8 <= depth; k += 8)
    TYPED(add_rows)(out, (const T *)vector + k, (const T *)matrix + k * stride, 8, count, stride);
  for (; k < depth; k++)
    TYPED(add_rows)(out, (const T *)vector + k, (const T *)matrix + k * stride, 1, count, stride);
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

static void TYPED(channels)(const channel_row *row) {
  int64_t p = 0;
  for (; p + 8 <= row->pixels; p += 8) TYPED(some_pixels)(row, p, 8);
  for (; p + 3 <= row->pixels; p += 3) TYPED(some_pixels)(row, p, 3);
  for (; p < row->pixels; p++) TYPED(some_pixels)(row, p, 1);
}

/* A constant `depth` keeps a row of the left side in registers. */
ALWAYS_INLINE void TYPED(small_of)(const small_product *shape, int64_t depth, T *restrict out,
                                   const T *left, const T *right) {
  int64_t left_step = shape->left.depth, right_step = shape->right.depth;
  for (int64_t b = 0; b < shape->batches; b++)
    for (int64_t r = 0; r < shape->rows; r++) {
      const T *row = left + b * shape->left.batch + r * shape->left.free;
      for (int64_t c = 0; c < shape->columns; c++) {
        const T *column = right + b * shape->right.batch + c * shape->right.free;
        T sum = 0;
        for (int64_t k = 0; k < depth; k++) sum += row[k * left_step] * column[k * right_step];
        *out++ = sum;
      }
    }
}

typedef T TYPED(short_vector)
    __attribute__((vector_size(SHORT_BYTES), aligned(sizeof(T)), may_alias));

ALWAYS_INLINE void TYPED(small_rows)(const small_product *shape, int rows, T *out, const T *left,
                                     const T *right) {
  const int64_t lanes = SHORT_BYTES / sizeof(T);
  for (int64_t c = 0; c < shape->columns; c += lanes) {
    int64_t first = lesser(c, shape->columns - lanes); /* The last vector may repeat columns. */
    TYPED(short_vector) sums[4] = {0};
    for (int64_t k = 0; k < shape->depth; k++) {
      TYPED(short_vector)
      row = *(const TYPED(short_vector) *)(right + k * shape->right.depth + first);
      UNROLLED for (int r = 0; r < rows; r++) sums[r] +=
          left[r * shape->left.free + k * shape->left.depth] * row;
    }
    UNROLLED for (int r = 0; r < rows; r++) *
        (TYPED(short_vector) *)(out + r * shape->columns + first) = sums[r];
  }
}

static void TYPED(small_by_vectors)(const tile_kernel *self, void *outs, const void *lefts,
                                    const void *rights, const void *unused, int64_t count) {
  (void)unused, (void)count;
  const small_product shape = *(const small_product *)self;
  for (int64_t b = 0; b < shape.batches; b++) {
    const T *left = (const T *)lefts + b * shape.left.batch,
            *right = (const T *)rights + b * shape.right.batch;
    T *out = (T *)outs + b * shape.rows * shape.columns;
    int64_t r = 0;
    for (; r + 4 <= shape.rows; r += 4)
      TYPED(small_rows)(&shape, 4, out + r * shape.columns, left + r * shape.left.free, right);
    for (; r < shape.rows; r++)
      TYPED(small_rows)(&shape, 1, out + r * shape.columns, left + r * shape.left.free, right);
  }
}

static void TYPED(small)(const tile_kernel *self, void *out, const void *left, const void *right,
                         const void *unused, int64_t count) {
  (void)unused, (void)count;
  const small_product *shape = (const small_product *)self;
  switch (shape->depth) {
  case 2: TYPED(small_of)(shape, 2, out, left, right); break;
  case 3: TYPED(small_of)(shape, 3, out, left, right); break;
  case 4: TYPED(small_of)(shape, 4, out, left, right); break;
  default: TYPED(small_of)(shape, shape->depth, out, left, right);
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
    .channels = TYPED(channels),
    .small = TYPED(small),
    .small_by_vectors = TYPED(small_by_vectors),
    .short_lanes = SHORT_BYTES / sizeof(T),
};

#undef T
#undef T_TYPE
