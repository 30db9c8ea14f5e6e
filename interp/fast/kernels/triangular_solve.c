/* triangular-solve, and LAPACK's trsm. Every form is read as a triangle on the left, and a task is
 * a few columns of one right side. */
#include "interp/custom_calls/custom_call.h"
#include "interp/fast/kernels/families.h"
#include "interp/fast/kernels/triangles.h"

enum {
  TINY_SOLVE = 256,   /* The size squared, times the columns. */
  FEW_COLUMNS = 2,    /* These are solved one at a time. */
  LONG_STRIDES = 128, /* From this size, a panel is slow to read down the triangle's columns. */
  ROWS_AT_ONCE = 64   /* Between looks at the run. */
};

typedef struct solve_kernel {
  array_kernel kernel;
  const triangle_kernels *kernels;
  bool is_on_right, transposes; /* Whether to transpose the right side, and the triangle. */
  bool lower, divides;          /* Of the triangle as it is then. */
} solve_kernel;

typedef struct solve_job {
  const solve_kernel *solve;
  run_context *run;
  matrix_batch factors, given, out;
  int64_t size, columns, width, parts;
  char *buffers; /* One for each worker. */
  int64_t buffer_length;
} solve_job;

static void solve_tiny(void *context, int worker, int64_t begin, int64_t end) {
  (void)worker;
  const solve_job *job = context;
  for (int64_t batch = begin; batch < end; batch++) {
    matrix_view out = matrix_in_batch(&job->out, batch),
                given = matrix_in_batch(&job->given, batch);
    matrix_view factors = matrix_in_batch(&job->factors, batch);
    job->solve->kernels->solve_tiny(&out, &given, &factors, job->size, job->columns,
                                    job->solve->divides);
  }
}

static matrix_view part_of(const solve_job *job, const matrix_batch *matrices, int64_t task) {
  return matrix_from(matrix_in_batch(matrices, task / job->parts), 0,
                     task % job->parts * job->width, matrices->size);
}

static void solve_vectors(void *context, int worker, int64_t begin, int64_t end) {
  const solve_job *job = context;
  const solve_kernel *solve = job->solve;
  size_t size = solve->kernels->size;
  matrix_view x = {element_at(job->buffers, worker * job->buffer_length, size), 1, 1};
  for (int64_t task = begin; task < end; task++) {
    matrix_view factors = matrix_in_batch(&job->factors, task / job->parts);
    copy_matrix(size, x, part_of(job, &job->given, task), job->size, 1);
    solve->kernels->solve_vector(x.data, element_at(x.data, job->buffer_length / 2, size), &factors,
                                 job->size, solve->lower, solve->divides);
    copy_matrix(size, part_of(job, &job->out, task), x, job->size, 1);
  }
}

/* An upper triangle is a lower one read from its far corner, with the panel upside down. */
static void solve_panels(void *context, int worker, int64_t begin, int64_t end) {
  const solve_job *job = context;
  const triangle_kernels *kernels = job->solve->kernels;
  task_watch watch = {job->run, .worker = worker};
  matrix_panel panel = {element_at(job->buffers, worker * job->buffer_length, kernels->size),
                        job->width, 0};
  for (int64_t task = begin; task < end; task++) {
    panel.columns = lesser(job->width, job->columns - task % job->parts * job->width);
    panel_fill(kernels, panel, part_of(job, &job->given, task), job->size);
    elimination rows = {panel, matrix_in_batch(&job->factors, task / job->parts),
                        .end_known = job->size,
                        .diagonal = job->solve->divides ? DIAGONAL_DIVIDES : DIAGONAL_OF_ONES};
    if (!job->solve->lower) {
      rows.panel.data = element_at(panel.data, (job->size - 1) * panel.stride, kernels->size);
      rows.panel.stride = -panel.stride;
    }
    for (; rows.first_row < job->size; rows.first_row = rows.end_row) {
      if (task_must_stop(&watch, rows.first_row * ROWS_AT_ONCE)) return;
      rows.end_row = lesser(rows.first_row + ROWS_AT_ONCE, job->size);
      kernels->eliminate(&rows);
    }
    copy_matrix(kernels->size, part_of(job, &job->out, task), panel_view(panel), job->size,
                panel.columns);
  }
}

static void reverse_rows(matrix_batch *matrices, int64_t rows) {
  matrices->first = matrix_from(matrices->first, rows - 1, 0, matrices->size);
  matrices->first.row_stride *= -1;
}

static void reverse_triangle(solve_job *job) {
  matrix_view *corner = &job->factors.first;
  *corner = matrix_from(*corner, job->size - 1, job->size - 1, job->factors.size);
  corner->row_stride *= -1;
  corner->column_stride *= -1;
}

static void make_rows_contiguous(const kernel_context *context, solve_job *job) {
  array_view whole;
  view_assign(&whole, &job->factors.batch);
  whole.data = job->factors.first.data;
  view_append(&whole, job->size, job->factors.first.row_stride);
  view_append(&whole, job->size, job->factors.first.column_stride);
  kernel_make_dense(context, &whole);
  matrix_batch_of(&job->factors, &whole, false, job->factors.size);
}

/* A column's values do not depend on how wide its panel is, so the threads may decide that. */
static int64_t panel_width_for(const solve_job *job, int64_t batches, int threads) {
  const triangle_kernels *kernels = job->solve->kernels;
  int64_t parts = job->size < LONG_STRIDES ? 1 : divide_up(threads, batches);
  return lesser(kernels->panel_width, round_up(divide_up(job->columns, parts), kernels->lanes));
}

static void run_solve(const array_kernel *self, const kernel_context *context,
                      const kernel_call *call) {
  const solve_kernel *solve = (const solve_kernel *)self;
  const triangle_kernels *kernels = solve->kernels;
  const array_view *result = call->results;
  solve_job job;
  job.solve = solve;
  job.run = context->run;
  job.size = result->dims[result->rank - 2 + solve->is_on_right];
  job.columns = result->dims[result->rank - 1 - solve->is_on_right];
  matrix_batch_of(&job.factors, &call->operands[0], solve->transposes, kernels->size);
  matrix_batch_of(&job.given, &call->operands[1], solve->is_on_right, kernels->size);
  matrix_batch_of(&job.out, result, solve->is_on_right, kernels->size);
  int64_t batches = view_element_count(&job.out.batch), area = cost_of(job.size, job.size);
  if (!batches || !job.size || !job.columns) return;
  if (cost_of(area, job.columns) <= TINY_SOLVE) {
    if (!solve->lower) {
      reverse_triangle(&job);
      reverse_rows(&job.given, job.size);
      reverse_rows(&job.out, job.size);
    }
    parallel_for(context->run, context->threads, batches, 50 + 4 * area * job.columns, solve_tiny,
                 &job);
    return;
  }
  bool has_rows = job.factors.first.column_stride == 1;
  bool by_vectors = job.columns <= FEW_COLUMNS && (has_rows || job.factors.first.row_stride == 1);
  if (!by_vectors && !has_rows && job.size >= LONG_STRIDES) make_rows_contiguous(context, &job);
  if (!by_vectors && !solve->lower) reverse_triangle(&job);
  job.width = by_vectors ? 1 : panel_width_for(&job, batches, context->threads);
  job.parts = divide_up(job.columns, job.width);
  job.buffer_length = by_vectors ? 2 * round_up(job.size, 16) : job.size * job.width;
  job.buffers = kernel_temporary(context, context->threads * job.buffer_length, kernels->size);
  int64_t cost = 300 + job.size * (50 + 4 * job.width) +
                 elimination_cost(kernels, cost_of(area / 2, greater(job.width, 4)));
  parallel_for(context->run, context->threads, batches * job.parts, cost,
               by_vectors ? solve_vectors : solve_panels, &job);
}

const array_kernel *prepare_solve_kernel(arena *memory, const kernel_isa *isa, const hlo_op *op) {
  solve_kernel solve = {{.kind = "solve", run_solve},
                        .kernels = triangle_kernels_for(isa, op->shape->type)};
  if (!solve.kernels) return NULL;
  bool is_call = op->opcode == OP_CUSTOM_CALL;
  bool is_transposed =
      is_call ? lapack_option(op, "trans_x") != 'N' : op->triangular.transpose != TRANSPOSE_NONE;
  bool is_lower = is_call ? lapack_option(op, "uplo") == 'L' : op->triangular.lower;
  solve.is_on_right = is_call ? lapack_option(op, "side") == 'R' : !op->triangular.left_side;
  solve.divides = is_call ? lapack_option(op, "diag") == 'N' : !op->triangular.unit_diagonal;
  solve.transposes = is_transposed != solve.is_on_right;
  solve.lower = is_lower != solve.transposes;
  return arena_copy(memory, &solve, 1, sizeof solve);
}
