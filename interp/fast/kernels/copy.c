/* Copies, fills and converts of whole arrays, on threads. */
#include "hlo/base/memory.h"
#include "interp/fast/kernels/strides.h"

#include <stdlib.h>

enum { BLOCK_BYTES = 16 * 1024, TRANSPOSE_SIDE = 64 };

/* A copy as a batch of matrices, each cut into blocks. */
typedef struct copy_job {
  array_view to, from; /* The batch's dimensions. */
  matrix_view to_matrix, from_matrix;
  int64_t rows, columns, block_rows, block_columns, row_blocks, column_blocks;
  /* Where matrices are small, a block is several of those along the next dimension. */
  int64_t layers, block_layers, layer_blocks, to_step, from_step;
} copy_job;

static void copy_blocks(void *context, int worker, int64_t begin, int64_t end) {
  (void)worker;
  const copy_job *job = context;
  size_t size = type_size(job->to.type);
  for (int64_t block = begin; block < end; block++) {
    int64_t strip = block / job->column_blocks, stack = strip / job->row_blocks;
    int64_t batch = stack / job->layer_blocks,
            layer = stack % job->layer_blocks * job->block_layers;
    int64_t column = block % job->column_blocks * job->block_columns;
    int64_t row = strip % job->row_blocks * job->block_rows;
    matrix_view to = job->to_matrix, from = job->from_matrix;
    int64_t to_offset = layer * job->to_step + row * to.row_stride + column * to.column_stride;
    int64_t from_offset =
        layer * job->from_step + row * from.row_stride + column * from.column_stride;
    to.data = element_at(job->to.data, view_offset(&job->to, batch) + to_offset, size);
    from.data = element_at(job->from.data, view_offset(&job->from, batch) + from_offset, size);
    copy_matrices(size, lesser(job->block_layers, job->layers - layer), job->to_step,
                  job->from_step, &to, &from, lesser(job->block_rows, job->rows - row),
                  lesser(job->block_columns, job->columns - column));
  }
}

/* Puts the dimensions in the order of the target's memory, and merges them where both allow it. */
static void order_dimensions(copy_job *job, const array_view *to, const array_view *from) {
  int order[MAX_RANK], count = view_memory_order(to, order);
  view_begin(&job->to, to->data, to->type);
  view_begin(&job->from, from->data, to->type);
  for (int i = 0; i < count; i++) {
    int d = order[i], last = job->to.rank - 1;
    int64_t size = to->dims[d];
    if (last >= 0 && job->to.strides[last] == size * to->strides[d] &&
        job->from.strides[last] == size * from->strides[d]) {
      size *= job->to.dims[last];
      job->to.rank = job->from.rank = last;
    }
    view_append(&job->to, size, to->strides[d]);
    view_append(&job->from, size, from->strides[d]);
  }
}

/* Takes dimension `d` out of the batch, and returns its size; 1 if there is none. */
static int64_t take_dimension(copy_job *job, int d, int64_t *to_stride, int64_t *from_stride) {
  *to_stride = *from_stride = 0;
  if (d < 0) return 1;
  int64_t size = job->to.dims[d];
  *to_stride = job->to.strides[d], *from_stride = job->from.strides[d];
  int rank = job->to.rank;
  job->to.rank = job->from.rank = d;
  for (d++; d < rank; d++) {
    view_append_from(&job->to, &job->to, d);
    view_append_from(&job->from, &job->from, d);
  }
  return size;
}

void kernel_copy(const kernel_context *context, const array_view *to, const array_view *from) {
  if (view_element_count(to) == 0) return;
  copy_job job;
  order_dimensions(&job, to, from);
  job.columns = take_dimension(&job, job.to.rank - 1, &job.to_matrix.column_stride,
                               &job.from_matrix.column_stride);
  int across = job.to.rank - 1;
  bool transposes = false;
  if (llabs(job.from_matrix.column_stride) > 1)
    for (int d = 0; d < job.from.rank; d++)
      if (llabs(job.from.strides[d]) == 1) across = d, transposes = true;
  job.rows = take_dimension(&job, across, &job.to_matrix.row_stride, &job.from_matrix.row_stride);

  int64_t size = (int64_t)type_size(to->type), block = BLOCK_BYTES / size;
  job.block_columns =
      lesser(job.columns, block / (transposes ? lesser(job.rows, TRANSPOSE_SIDE) : 1));
  job.block_rows = lesser(job.rows, block / job.block_columns);
  job.row_blocks = divide_up(job.rows, job.block_rows);
  job.column_blocks = divide_up(job.columns, job.block_columns);
  job.layers = take_dimension(&job, job.to.rank - 1, &job.to_step, &job.from_step);
  job.block_layers = clamped(block / (job.rows * job.columns), 1, job.layers);
  job.layer_blocks = divide_up(job.layers, job.block_layers);
  parallel_for(context->run, context->threads,
               view_element_count(&job.to) * job.layer_blocks * job.row_blocks * job.column_blocks,
               200 + job.block_layers * job.block_rows * job.block_columns * size /
                         (transposes ? 1 : 3),
               copy_blocks, &job);
}

void kernel_fill(const kernel_context *context, const array_view *to, const void *element) {
  static const scalar zero = {.c = 0};
  array_view from;
  view_begin(&from, element ? element : &zero, to->type);
  for (int d = 0; d < to->rank; d++) view_append(&from, to->dims[d], 0);
  kernel_copy(context, to, &from);
}

void *kernel_temporary(const kernel_context *context, int64_t count, size_t size) {
  return context->temporary(context->owner, memory_product((size_t)greater(count, 1), size));
}

typedef struct convert_job {
  const tile_kernel *convert;
  void *to;
  const void *from;
  size_t to_size, from_size;
} convert_job;

static void convert_range(void *context, int worker, int64_t begin, int64_t end) {
  (void)worker;
  const convert_job *job = context;
  job->convert->run(job->convert, element_at(job->to, begin, job->to_size),
                    element_at(job->from, begin, job->from_size), NULL, NULL, end - begin);
}

void kernel_convert(const kernel_context *context, const tile_kernel *convert, void *to,
                    hlo_type to_type, const void *from, hlo_type from_type, int64_t count) {
  convert_job job = {convert, to, from, type_size(to_type), type_size(from_type)};
  parallel_for(context->run, context->threads, count, convert->cost, convert_range, &job);
}

void kernel_make_dense(const kernel_context *context, array_view *view) {
  if (view_is_dense(view)) return;
  array_view dense;
  view_set_dense(&dense, kernel_temporary(context, view_element_count(view), type_size(view->type)),
                 view->type, view->dims, view->rank);
  kernel_copy(context, &dense, view);
  view_assign(view, &dense);
}

void kernel_retype(const kernel_context *context, array_view *view, hlo_type type,
                   const tile_kernel *convert) {
  if (!convert) return;
  int order[MAX_RANK], rank = view_memory_order(view, order);
  array_view stored;
  view_begin(&stored, view->data, view->type);
  /* Broadcast dimensions come last in that order, and stay broadcast. */
  for (int i = 0; i < rank; i++)
    if (view->strides[order[i]]) view_append_from(&stored, view, order[i]);
  kernel_make_dense(context, &stored);
  int64_t count = view_element_count(&stored);
  view->data = kernel_temporary(context, count, type_size(type));
  view->type = type;
  kernel_convert(context, convert, view->data, type, stored.data, stored.type, count);
  for (int i = 0; i < stored.rank; i++) view->strides[order[i]] = stored.strides[i];
}
