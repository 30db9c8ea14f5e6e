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
  matrix_view in_array;
  size_t place; /* In a worker's buffer. */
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
  part->size = type_size(array->type);
}

typedef struct lapack_job {
  lapack_problem problem;
  problem_part in[LAPACK_MOST_ARRAYS], out[LAPACK_MOST_ARRAYS];
  char *buffers, *lent; /* Some of each for each worker. */
  size_t buffer_size, lent_size;
  int64_t first; /* The problem that tasks count from. */
} lapack_job;

/* For a few elements, a plain loop costs less than finding a better way. */
static void copy_part(const problem_part *part, int64_t batch, char *buffer, bool is_out) {
  enum { FEW_ELEMENTS = 32 };
  matrix_view array = part->in_array, columns = {buffer + part->place, 1, part->rows};
  array.data = element_at(part->batch.data, view_offset(&part->batch, batch), part->size);
  matrix_view to = is_out ? array : columns, from = is_out ? columns : array;
  const int64_t height = part->rows, width = part->columns;
  const size_t size = part->size;
  if (height * width > FEW_ELEMENTS) {
    copy_matrix(size, to, from, height, width);
    return;
  }
  for (int64_t c = 0; c < width; c++)
    for (int64_t r = 0; r < height; r++)
      copy_element(element_at(to.data, r * to.row_stride + c * to.column_stride, size),
                   element_at(from.data, r * from.row_stride + c * from.column_stride, size), size);
}

static bool solve_problem(const lapack_job *job, lapack_problem *p, int worker, int64_t batch) {
  char *buffer = job->buffers + (size_t)worker * job->buffer_size;
  for (size_t i = 0; i < p->operands.count; i++) {
    p->call.in[i] = buffer + job->in[i].place;
    copy_part(&job->in[i], batch, buffer, false);
  }
  for (size_t i = 0; i < p->results.count; i++) {
    const problem_part *part = &job->out[i];
    p->call.out[i] = buffer + part->place;
    if (p->results.at[i][0] != '=')
      memset(p->call.out[i], 0, (size_t)(part->rows * part->columns) * part->size);
  }
  bool is_solved = lapack_solve(p);
  for (size_t i = 0; i < p->results.count; i++) copy_part(&job->out[i], batch, buffer, true);
  return is_solved;
}

static void solve_problems(void *context, int worker, int64_t begin, int64_t end) {
  const lapack_job *job = context;
  lapack_problem own = job->problem;
  own.call.lent = job->lent + (size_t)worker * job->lent_size;
  for (int64_t i = begin; i < end; i++) solve_problem(job, &own, worker, job->first + i);
}

static size_t make_room(lapack_job *job, const problem_part *part) {
  size_t place = job->buffer_size;
  job->buffer_size += (size_t)round_up(part->rows * part->columns * (int64_t)part->size, 64);
  return place;
}

/* The first problem shows what memory the routine takes, and raises whatever the sizes call for.
 * Workers can then share the rest. */
static void solve_batch(lapack_job *job, const kernel_context *context, bool can_share) {
  lapack_problem *p = &job->problem;
  int64_t batches = shape_element_count(&p->batch), volume = p->m * p->n * p->call.k;
  can_share &= batches > 2 && op_target(p->call.op) != TARGET_TRSM;
  job->buffers = kernel_temporary(context, can_share ? context->threads : 1, job->buffer_size);
  arena_mark mark = arena_position(scratch());
  for (bool is_known = false; job->first < batches && !(is_known && can_share); job->first++) {
    run_spend(context->run, volume);
    is_known = solve_problem(job, p, 0, job->first);
    arena_rewind(scratch(), mark);
  }
  if (job->first == batches) return;
  job->lent_size = (size_t)round_up((int64_t)p->call.taken, 64);
  job->lent = kernel_temporary(context, context->threads * (int64_t)job->lent_size, 1);
  parallel_for(context->run, context->threads, batches - job->first,
               3000 + 300 * p->m * p->n + 4 * volume, solve_problems, job);
}

static void run_lapack(const array_kernel *self, const kernel_context *context,
                       const kernel_call *call) {
  lapack_job job;
  job.problem = ((const lapack_kernel *)self)->problem;
  job.buffer_size = 0;
  job.first = 0;
  lapack_problem *p = &job.problem;
  const int64_t *dims[LAPACK_MOST_ARRAYS];
  for (size_t i = 0; i < p->operands.count; i++) dims[i] = call->operands[i].dims;
  lapack_take_sizes(p, dims);
  if (!p->m || !p->n || !shape_element_count(&p->batch)) {
    kernel_ask_reference(p->call.op, context, call);
    return;
  }
  int64_t largest = 0;
  for (size_t i = 0; i < p->operands.count; i++) {
    find_part(&job.in[i], &call->operands[i], p->batch.rank);
    job.in[i].place = make_room(&job, &job.in[i]);
    largest = greater(largest, job.in[i].rows * job.in[i].columns);
  }
  for (size_t i = 0; i < p->results.count; i++) {
    const char *word = p->results.at[i];
    find_part(&job.out[i], &call->results[i], p->batch.rank);
    job.out[i].place = word[0] == '=' ? job.in[word[1] - '0'].place : make_room(&job, &job.out[i]);
    largest = greater(largest, job.out[i].rows * job.out[i].columns);
  }
  arena_mark mark = arena_position(scratch());
  lapack_begin(p, context->run, context->threads, largest);
  if (largest >= LAPACK_WORTH_THREADS) threads_rest();
  solve_batch(&job, context, largest <= LAPACK_SMALL_MATRIX);
  arena_rewind(scratch(), mark);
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
