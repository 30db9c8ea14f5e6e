/* Batches of tiny products, and products whose right side fits a few registers. Both sides are read
 * in place. */
#include "interp/fast/kernels/dot_side.h"

enum { TINY_PRODUCT = 300, NARROW_DEPTH = 12, SCALAR_DEPTH = 3, ROWS_AT_ONCE = 256 };

bool describe_small(small_product *small, const product_kernels *kernels, const dot_side *left,
                    const dot_side *right, int64_t most) {
  if (!is_matrix(left) || !is_matrix(right) || left->batch.rank > 1 || right->batch.rank > 1)
    return false;
  *small = (small_product){{kernels->small, 1},
                           view_element_count(&left->batch),
                           view_element_count(&left->free),
                           view_element_count(&right->free),
                           view_element_count(&left->depth),
                           {view_last_stride(&left->batch, 0), view_last_stride(&left->free, 0),
                            view_last_stride(&left->depth, 0)},
                           {view_last_stride(&right->batch, 0), view_last_stride(&right->free, 0),
                            view_last_stride(&right->depth, 0)},
                           .is_in_order = true};
  int64_t across = small->columns;
  if (small->right.free == 1 && small->columns > 1) {
    small->kernel.run = kernels->small_by_vectors;
    across = divide_up(small->columns, kernels->lanes);
  }
  int64_t work = cost_of(cost_of(small->rows, across), small->depth);
  small->kernel.cost = 4 * (int)lesser(work, most);
  return work <= most;
}

bool is_narrow(const product_kernels *kernels, int64_t depth, int64_t columns) {
  if (columns == 1) return depth <= SCALAR_DEPTH;
  return columns < 16 && depth * divide_up(columns, kernels->lanes) <= NARROW_DEPTH;
}

typedef struct small_job {
  small_product shape;
  void *out;
  const void *left, *right;
  size_t size;
  int64_t parts; /* Of each product's rows. */
} small_job;

static void multiply_part(const small_job *job, small_product *part, int64_t batch, int64_t row) {
  part->kernel.run(
      &part->kernel,
      element_at(job->out, (batch * job->shape.rows + row) * part->columns, job->size),
      element_at(job->left, batch * part->left.batch + row * part->left.free, job->size),
      element_at(job->right, batch * part->right.batch, job->size), NULL, 0);
}

static void multiply_batches(void *context, int worker, int64_t begin, int64_t end) {
  (void)worker;
  const small_job *job = context;
  small_product part = job->shape;
  part.batches = end - begin;
  multiply_part(job, &part, begin, 0);
}

static void multiply_rows(void *context, int worker, int64_t begin, int64_t end) {
  (void)worker;
  const small_job *job = context;
  small_product part = job->shape;
  part.batches = 1;
  for (int64_t item = begin; item < end; item++) {
    int64_t row = item % job->parts * ROWS_AT_ONCE;
    part.rows = lesser(ROWS_AT_ONCE, job->shape.rows - row);
    multiply_part(job, &part, item / job->parts, row);
  }
}

bool multiply_small(const kernel_context *context, const product_kernels *kernels, void *out,
                    const dot_side *left, const dot_side *right) {
  small_job job = {.out = out, left->batch.data, right->batch.data, type_size(kernels->type)};
  small_product *shape = &job.shape;
  int64_t rows = view_element_count(&left->free), depth = view_element_count(&left->depth);
  int64_t columns = view_element_count(&right->free);
  bool has_many_rows = rows >= 32 && is_narrow(kernels, depth, columns);
  /* A vector is quicker along a long row. */
  if (columns == 1 && rows >= 32 && (!has_many_rows || is_contiguous(&left->free))) return false;
  if (!has_many_rows) {
    if (!describe_small(shape, kernels, left, right, TINY_PRODUCT)) return false;
    parallel_for(context->run, context->threads, shape->batches, shape->kernel.cost,
                 multiply_batches, &job);
    return true;
  }
  dot_side turned;
  if (!is_contiguous(&right->free) && is_matrix(left)) {
    turned = *right;
    rearrange(context, &turned, &turned.free);
    right = &turned;
    job.right = turned.batch.data;
  }
  if (!describe_small(shape, kernels, left, right, INT32_MAX / 4)) return false;
  job.parts = divide_up(rows, ROWS_AT_ONCE);
  parallel_for(context->run, context->threads, shape->batches * job.parts,
               4 * lesser(rows, ROWS_AT_ONCE) * depth, multiply_rows, &job);
  return true;
}
