/* Products of a matrix with one vector or a few, which read the matrix once and in place. */
#include "interp/fast/kernels/cascade.h"
#include "interp/fast/kernels/dot_side.h"

/* Outputs are cut at multiples of this, so that a result's lane never depends on the cut. */
enum { VECTOR_GRAIN = 64, MOST_OUTPUTS = 64 * VECTOR_GRAIN };

/* How much of the depth is summed before the totals are set aside. */
enum { STRETCH_BY_ROWS = 2048, STRETCH_BY_COLUMNS = 128 };

/* What is widened at a time stays in the first cache. The loops take so many lines at once. */
enum { PIECE_BYTES = 16384, LINES_BY_ROWS = 4, LINES_BY_COLUMNS = 8 };

/* Multiply-adds in a product that is bound to fixed sizes, and the shortest rows that suit it. */
enum { MOST_BOUND_WORK = 16384, LEAST_BOUND_ROW = 8 };

typedef struct vector_job {
  vector_product *multiply;
  bool by_columns;
  const tile_kernel *widen;
  const dot_side *vectors, *matrix;
  void *out;
  size_t size, matrix_size;
  int64_t rows, outputs, depth, stride, chunk, chunks;
  int64_t stretch;
  const tile_reducer *add;
  run_context *run;
  char *levels; /* A cascade's, for each worker. */
  int64_t levels_length;
} vector_job;

static void multiply_each(const vector_job *job, char *out, const char *vectors, const void *matrix,
                          int64_t count, int64_t depth, int64_t stride) {
  int64_t step = view_last_stride(&job->vectors->free, 0);
  for (int64_t r = 0; r < job->rows; r++)
    job->multiply(element_at(out, r * job->outputs, job->size),
                  element_at(vectors, r * step, job->size), matrix, count, depth, stride);
}

static void multiply_widened(const vector_job *job, char *out, const char *vectors,
                             const char *matrix, int64_t count, int64_t depth) {
  _Alignas(64) char piece[PIECE_BYTES];
  int64_t lines = job->by_columns ? depth : count, length = job->by_columns ? count : depth;
  int64_t height = job->by_columns ? LINES_BY_COLUMNS : LINES_BY_ROWS;
  int64_t width = PIECE_BYTES / height / (int64_t)job->size;
  for (int64_t top = 0; top < lines; top += height)
    for (int64_t left = 0; left < length; left += width) {
      int64_t down = lesser(height, lines - top), along = lesser(width, length - left);
      for (int64_t i = 0; i < down; i++)
        job->widen->run(job->widen, element_at(piece, i * width, job->size),
                        element_at(matrix, (top + i) * job->stride + left, job->matrix_size), NULL,
                        NULL, along);
      if (job->by_columns)
        multiply_each(job, element_at(out, left, job->size), element_at(vectors, top, job->size),
                      piece, along, down, width);
      else
        multiply_each(job, element_at(out, top, job->size), element_at(vectors, left, job->size),
                      piece, down, along, width);
    }
}

static void multiply_chunks(void *context, int worker, int64_t begin, int64_t end) {
  const vector_job *job = context;
  const array_view *vectors = &job->vectors->batch, *matrices = &job->matrix->batch;
  int64_t depth_stride = view_last_stride(&job->matrix->depth, 0);
  task_watch watch = {job->run, .worker = worker};
  cascade sums = {job->add, job->size, .rows = job->rows, .stride = job->outputs};
  if (job->levels) sums.levels = element_at(job->levels, worker * job->levels_length, job->size);
  for (int64_t task = begin; task < end; task++) {
    int64_t batch = task / job->chunks, first = task % job->chunks * job->chunk;
    int64_t corner = view_offset(matrices, batch) + first * view_last_stride(&job->matrix->free, 0);
    const char *vector = element_at(vectors->data, view_offset(vectors, batch), job->size);
    sums.totals = element_at(job->out, batch * job->rows * job->outputs + first, job->size);
    sums.columns = lesser(job->chunk, job->outputs - first);
    for (int64_t k = 0; k < job->depth; k += job->stretch) {
      if (k && task_must_stop(&watch, job->stretch * sums.columns / 8)) return;
      if (k) cascade_set_aside(&sums);
      for (int64_t r = 0; r < job->rows; r++)
        memset(element_at(sums.totals, r * job->outputs, job->size), 0,
               (size_t)sums.columns * job->size);
      const char *part = element_at(vector, k, job->size);
      const char *matrix = element_at(matrices->data, corner + k * depth_stride, job->matrix_size);
      int64_t depth = lesser(job->stretch, job->depth - k);
      if (job->widen)
        multiply_widened(job, sums.totals, part, matrix, sums.columns, depth);
      else
        multiply_each(job, sums.totals, part, matrix, sums.columns, depth, job->stride);
    }
    cascade_collect(&sums);
  }
}

void multiply_vectors(const kernel_context *context, const product_kernels *kernels, void *out,
                      dot_side *vectors, dot_side *matrix, const tile_kernel *widen) {
  if (!is_matrix(vectors) || !is_contiguous(&vectors->depth))
    rearrange(context, vectors, &vectors->depth);
  vector_job job = {.widen = widen,
                    .vectors = vectors,
                    .matrix = matrix,
                    .out = out,
                    .size = type_size(kernels->type),
                    .matrix_size = type_size(matrix->batch.type),
                    .rows = view_element_count(&vectors->free),
                    .outputs = view_element_count(&matrix->free),
                    .depth = view_element_count(&matrix->depth),
                    .add = tile_reducer_for(context->isa, OP_ADD, kernels->type),
                    .run = context->run};
  job.by_columns = matrix->free.rank == 1 && is_contiguous(&matrix->free) && is_matrix(matrix);
  if (!job.by_columns && !(is_matrix(matrix) && is_contiguous(&matrix->depth)))
    rearrange(context, matrix, &matrix->depth);
  job.multiply = job.by_columns ? kernels->by_columns : kernels->by_rows;
  job.stride = view_last_stride(job.by_columns ? &matrix->depth : &matrix->free, 0);

  int64_t batches = view_element_count(&vectors->batch);
  int64_t parts = batches >= context->threads ? 1 : context->threads;
  job.chunk = job.by_columns ? round_up(divide_up(job.outputs, parts), VECTOR_GRAIN)
                             : round_up(divide_up(8192, job.depth), LINES_BY_ROWS);
  job.chunk = lesser(lesser(job.chunk, MOST_OUTPUTS), job.outputs);
  job.chunks = divide_up(job.outputs, job.chunk);
  job.stretch = job.by_columns ? STRETCH_BY_COLUMNS : STRETCH_BY_ROWS;
  job.levels_length =
      cascade_levels((job.depth - 1) / job.stretch) * round_up(job.rows * job.chunk, 16);
  if (job.levels_length)
    job.levels = kernel_temporary(context, context->threads * job.levels_length, job.size);
  parallel_for(context->run, context->threads, batches * job.chunks,
               200 + cost_of(job.rows * job.chunk, job.depth), multiply_chunks, &job);
}

typedef struct bound_product {
  small_product shape;
  vector_product *multiply;
  bool has_left_vector;
  int64_t stride;
  size_t size;
} bound_product;

static void run_bound_product(const tile_kernel *self, void *out, const void *left,
                              const void *right, const void *unused, int64_t count) {
  (void)unused, (void)count;
  const bound_product *p = (const bound_product *)self;
  int64_t outputs = p->shape.rows * p->shape.columns;
  memset(out, 0, (size_t)outputs * p->size);
  p->multiply(out, p->has_left_vector ? left : right, p->has_left_vector ? right : left, outputs,
              p->shape.depth, p->stride);
}

const tile_kernel *bind_vector_product(arena *memory, const product_kernels *kernels,
                                       const dot_side *left, const dot_side *right) {
  bound_product p = {.has_left_vector = !left->free.rank, .size = type_size(kernels->type)};
  const dot_side *vector = p.has_left_vector ? left : right,
                 *matrix = p.has_left_vector ? right : left;
  int64_t depth = view_element_count(&vector->depth);
  int64_t work = cost_of(view_element_count(&matrix->free), depth);
  bool by_columns = matrix->free.rank == 1 && is_contiguous(&matrix->free);
  if (work > MOST_BOUND_WORK || vector->free.rank || vector->batch.rank ||
      !is_contiguous(&vector->depth) ||
      (!by_columns && (!is_contiguous(&matrix->depth) || depth < LEAST_BOUND_ROW)) ||
      depth > (by_columns ? STRETCH_BY_COLUMNS : STRETCH_BY_ROWS) ||
      !describe_small(&p.shape, kernels, left, right, MOST_BOUND_WORK))
    return NULL;
  p.shape.kernel = (tile_kernel){run_bound_product, (int)depth};
  p.shape.is_in_order = false;
  p.multiply = by_columns ? kernels->by_columns : kernels->by_rows;
  p.stride = view_last_stride(by_columns ? &matrix->depth : &matrix->free, 0);
  return arena_copy(memory, &p, 1, sizeof p);
}

enum { COMPLEX_CHUNK = 256 };

typedef struct complex_job {
  vector_product *multiply;
  const dot_side *left, *right;
  void *out;
  int64_t rows, depth, columns, chunks;
} complex_job;

static void multiply_complex_chunks(void *context, int worker, int64_t begin, int64_t end) {
  (void)worker;
  const complex_job *job = context;
  const array_view *lefts = &job->left->batch, *rights = &job->right->batch;
  size_t size = type_size(lefts->type);
  for (int64_t task = begin; task < end; task++) {
    int64_t batch = task / job->chunks, first = task % job->chunks * COMPLEX_CHUNK;
    const char *left = element_at(lefts->data, view_offset(lefts, batch), size);
    const char *right = element_at(rights->data, view_offset(rights, batch) + first, size);
    for (int64_t r = 0; r < job->rows; r++)
      job->multiply(element_at(job->out, (batch * job->rows + r) * job->columns + first, size),
                    element_at(left, r * job->depth, size), right,
                    lesser(COMPLEX_CHUNK, job->columns - first), job->depth,
                    view_last_stride(&job->right->depth, 0));
  }
}

void multiply_complex_rows(const kernel_context *context, const product_kernels *kernels, void *out,
                           dot_side *left, dot_side *right) {
  rearrange(context, left, &left->depth);
  if (!is_matrix(right) || !is_contiguous(&right->free)) rearrange(context, right, &right->free);
  complex_job job = {kernels->complex_by_columns,
                     left,
                     right,
                     out,
                     view_element_count(&left->free),
                     view_element_count(&left->depth),
                     .columns = view_element_count(&right->free)};
  job.chunks = divide_up(job.columns, COMPLEX_CHUNK);
  parallel_for(context->run, context->threads, view_element_count(&left->batch) * job.chunks,
               50 + 2 * job.rows * job.depth * lesser(job.columns, COMPLEX_CHUNK),
               multiply_complex_chunks, &job);
}
