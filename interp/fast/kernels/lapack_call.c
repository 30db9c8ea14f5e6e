/* A LAPACK target that was read when planning. One problem at a time is copied to column-major
 * buffers, which stay in cache. */
#include "interp/custom_calls/lapack.h"
#include "interp/fast/kernels/families.h"

typedef struct lapack_kernel {
  array_kernel kernel;
  lapack_problem problem;
} lapack_kernel;

/* One problem's part of an array. A scalar or a vector is a column. */
typedef struct problem_part {
  array_view batch;
  matrix_view in_array, in_buffer;
  int64_t rows, columns;
  size_t size;
} problem_part;

static void find_part(problem_part *part, const array_view *array, int batch_rank) {
  view_assign(&part->batch, array);
  part->batch.rank = batch_rank;
  const int64_t *dims = array->dims + batch_rank, *strides = array->strides + batch_rank;
  int rank = array->rank - batch_rank;
  part->rows = rank > 0 ? dims[0] : 1;
  part->columns = rank > 1 ? dims[1] : 1;
  part->in_array = (matrix_view){NULL, rank > 0 ? strides[0] : 1, rank > 1 ? strides[1] : 1};
  part->in_buffer = (matrix_view){NULL, 1, part->rows};
  part->size = type_size(array->type);
}

static matrix_view part_at(const problem_part *part, int64_t batch) {
  matrix_view matrix = part->in_array;
  matrix.data = element_at(part->batch.data, view_offset(&part->batch, batch), part->size);
  return matrix;
}

static void *give_buffer(const kernel_context *context, problem_part *part) {
  return part->in_buffer.data = kernel_temporary(context, part->rows * part->columns, part->size);
}

static void solve_batch(lapack_problem *p, const problem_part *in, const problem_part *out,
                        int64_t batch) {
  for (const problem_part *part = in; part < in + p->operands.count; part++)
    copy_matrix(part->size, part->in_buffer, part_at(part, batch), part->rows, part->columns);
  for (size_t i = 0; i < p->results.count; i++)
    if (p->results.at[i][0] != '=')
      memset(p->call.out[i], 0, (size_t)(out[i].rows * out[i].columns) * out[i].size);
  lapack_solve(p);
  for (const problem_part *part = out; part < out + p->results.count; part++)
    copy_matrix(part->size, part_at(part, batch), part->in_buffer, part->rows, part->columns);
}

static void run_lapack(const array_kernel *self, const kernel_context *context,
                       const kernel_call *call) {
  lapack_problem p = ((const lapack_kernel *)self)->problem;
  problem_part in[LAPACK_MOST_ARRAYS], out[LAPACK_MOST_ARRAYS];
  const int64_t *dims[LAPACK_MOST_ARRAYS];
  int64_t largest = 0;
  for (size_t i = 0; i < p.operands.count; i++) {
    dims[i] = call->operands[i].dims;
    find_part(&in[i], &call->operands[i], p.batch.rank);
    largest = greater(largest, in[i].rows * in[i].columns);
  }
  lapack_take_sizes(&p, dims);
  if (!p.m || !p.n) {
    kernel_ask_reference(p.call.op, context, call);
    return;
  }
  for (size_t i = 0; i < p.results.count; i++) {
    find_part(&out[i], &call->results[i], p.batch.rank);
    largest = greater(largest, out[i].rows * out[i].columns);
  }
  lapack_begin(&p, context->run, context->threads, largest);
  int64_t batches = shape_element_count(&p.batch);
  if (!batches) return;
  for (size_t i = 0; i < p.operands.count; i++) p.call.in[i] = give_buffer(context, &in[i]);
  for (size_t i = 0; i < p.results.count; i++) {
    const char *word = p.results.at[i];
    out[i].in_buffer.data =
        word[0] == '=' ? p.call.in[word[1] - '0'] : give_buffer(context, &out[i]);
    p.call.out[i] = out[i].in_buffer.data;
  }
  if (p.call.threads > 1) threads_rest();
  for (int64_t batch = 0; batch < batches; batch++) solve_batch(&p, in, out, batch);
}

const array_kernel *prepare_lapack_kernel(arena *memory, const kernel_isa *isa, const hlo_op *op) {
  target_id target = op_target(op);
  const array_kernel *own = target == TARGET_POTRF   ? prepare_cholesky_kernel(memory, isa, op)
                            : target == TARGET_GETRF ? prepare_lu_kernel(memory, isa, op)
                            : target == TARGET_TRSM  ? prepare_solve_kernel(memory, isa, op)
                                                     : NULL;
  if (own) return own;
  lapack_kernel lapack = {{.kind = "lapack", run_lapack}, lapack_read(op)};
  return arena_copy(memory, &lapack, 1, sizeof lapack);
}
