/* cholesky, and LAPACK's potrf and getrf. A matrix is copied into panels. Each step factors one
 * panel, and then brings those to its right up to date, each on its own. Threads share either the
 * batch or those panels, which makes no difference to the arithmetic. */
#include "interp/custom_calls/custom_call.h"
#include "interp/fast/kernels/families.h"
#include "interp/fast/kernels/triangles.h"

#include <math.h>

/* Rows times columns times steps: the least whose panels are worth sharing, and the most that a
 * task may do without a look at the run. */
enum { WORTH_SHARING = 128 * 128 * 128, LONGEST_TASK = 512 * 512 * 512 };

/* A tiny LU of more elements than this is quicker in a panel. */
enum { TINY_LU = 36 };

typedef struct factor_kernel {
  array_kernel kernel;
  const triangle_kernels *kernels;
  bool is_lu;
  bool transposes; /* A lower Cholesky factor is found as an upper one. */
  bool is_op;      /* It clears the other triangle, and fails with NaNs and not a status. */
} factor_kernel;

typedef struct factor_job {
  const factor_kernel *factor;
  const kernel_context *context;
  matrix_batch given, out;
  int32_t *pivots, *statuses;
  int64_t batches, rows, columns, steps, width, panels;
  bool is_tiny, shares_panels;
  char *buffers; /* One for each worker. */
  int64_t buffer_length;
} factor_job;

/* One matrix of the batch. */
typedef struct factoring {
  const factor_job *job;
  const triangle_kernels *kernels;
  matrix_view given, out;
  char *panels;
  int32_t *pivots;
  int64_t first_panel; /* Of those that tasks count. */
  int64_t current;     /* The panel that was factored last. */
} factoring;

static matrix_panel panel_at(const factoring *f, int64_t index) {
  const factor_job *job = f->job;
  return (matrix_panel){element_at(f->panels, index * job->rows * job->width, f->kernels->size),
                        job->width, lesser(job->width, job->columns - index * job->width)};
}

static void for_panels_from(factoring *f, int64_t first, int64_t cost, parallel_task *task) {
  const factor_job *job = f->job;
  f->first_panel = first;
  if (job->shares_panels)
    parallel_for(job->context->run, job->context->threads, job->panels - first, cost, task, f);
  else
    task(f, 0, 0, job->panels - first);
}

/* Cholesky needs a panel only down to the diagonal. */
static void load_panels(void *context, int worker, int64_t begin, int64_t end) {
  (void)worker;
  const factoring *f = context;
  for (int64_t index = begin; index < end; index++) {
    matrix_panel panel = panel_at(f, index);
    int64_t left = index * panel.stride;
    panel_fill(f->kernels, panel, matrix_from(f->given, 0, left, f->kernels->size),
               f->job->factor->is_lu ? f->job->rows : left + panel.columns);
  }
}

/* The factored panel as factors, with its first column numbered as its first step is. */
static int64_t eliminate_for_cholesky(const factoring *f, int64_t index) {
  matrix_panel factored = panel_at(f, f->current);
  int64_t top = f->current * factored.stride, bottom = top + factored.columns;
  matrix_view factors = {element_at(factored.data, -top, f->kernels->size), 1, factored.stride};
  return f->kernels->eliminate(
      &(elimination){panel_at(f, index), factors, top, bottom, 0, bottom,
                     index == f->current ? DIAGONAL_IS_ROOTED : DIAGONAL_DIVIDES});
}

static void update_for_cholesky(void *context, int worker, int64_t begin, int64_t end) {
  (void)worker;
  const factoring *f = context;
  for (int64_t i = begin; i < end; i++) eliminate_for_cholesky(f, f->first_panel + i);
}

static void store_cholesky(void *context, int worker, int64_t begin, int64_t end) {
  (void)worker;
  static const double zero = 0;
  const factoring *f = context;
  size_t size = f->kernels->size;
  matrix_view other = f->job->factor->is_op ? (matrix_view){(void *)&zero, 0, 0} : f->given;
  for (int64_t index = begin; index < end; index++) {
    matrix_panel panel = panel_at(f, index);
    int64_t left = index * panel.stride;
    matrix_view diagonal = matrix_from(f->out, left, left, size);
    copy_matrix(size, matrix_from(f->out, 0, left, size), panel_view(panel), left, panel.columns);
    copy_matrix(size, diagonal, matrix_from(other, left, left, size), f->job->rows - left,
                panel.columns);
    f->kernels->copy_upper(diagonal, matrix_from(panel_view(panel), left, 0, size), panel.columns);
  }
}

static int64_t cholesky_in_panels(factoring *f) {
  const factor_job *job = f->job;
  int64_t status = 0, width = job->width;
  for_panels_from(f, 0, 2 * job->rows * width, load_panels);
  for (f->current = 0; f->current < job->panels && !status; f->current++) {
    status = eliminate_for_cholesky(f, f->current);
    int64_t cost = elimination_cost(f->kernels, (f->current + 1) * width * width * width);
    if (!status) for_panels_from(f, f->current + 1, cost, update_for_cholesky);
  }
  for_panels_from(f, 0, 4 * job->rows * width, store_cholesky);
  return status;
}

static void update_for_lu(void *context, int worker, int64_t begin, int64_t end) {
  (void)worker;
  const factoring *f = context;
  const factor_job *job = f->job;
  int64_t top = f->current * job->width, steps = lesser(job->width, job->steps - top);
  size_t size = f->kernels->size;
  for (int64_t i = begin; i < end; i++) {
    matrix_panel panel = panel_at(f, f->first_panel + i);
    f->kernels->swap_rows(panel, top, top + steps, f->pivots);
    panel.data = element_at(panel.data, top * panel.stride, size);
    f->kernels->eliminate(
        &(elimination){panel, matrix_from(panel_view(panel_at(f, f->current)), top, 0, size),
                       .end_row = job->rows - top, .end_known = steps});
  }
}

/* A panel has yet to make the swaps that were found after its own. */
static void store_lu(void *context, int worker, int64_t begin, int64_t end) {
  (void)worker;
  const factoring *f = context;
  for (int64_t index = begin; index < end; index++) {
    matrix_panel panel = panel_at(f, index);
    int64_t left = index * panel.stride;
    f->kernels->swap_rows(panel, left + panel.stride, f->job->steps, f->pivots);
    copy_matrix(f->kernels->size, matrix_from(f->out, 0, left, f->kernels->size), panel_view(panel),
                f->job->rows, panel.columns);
  }
}

static int64_t lu_in_panels(factoring *f) {
  const factor_job *job = f->job;
  int64_t status = 0, width = job->width;
  for_panels_from(f, 0, 2 * job->rows * width, load_panels);
  for (f->current = 0; f->current * width < job->steps; f->current++) {
    int64_t top = f->current * width;
    int64_t failed = f->kernels->pivot_panel(panel_at(f, f->current), top, job->rows, f->pivots);
    if (!status) status = failed;
    int64_t cost = elimination_cost(f->kernels, (job->rows - top) * width * width);
    for_panels_from(f, f->current + 1, cost, update_for_lu);
  }
  for_panels_from(f, 0, 4 * job->rows * width, store_lu);
  return status;
}

/* A NaN anywhere in the triangle reaches the last pivot. */
static void finish_matrix(const factor_job *job, int64_t batch, int64_t status) {
  static const float single = NAN;
  static const double twice = NAN;
  if (!job->factor->is_op) {
    job->statuses[batch] = (int32_t)status;
    return;
  }
  size_t size = job->out.size;
  matrix_view out = matrix_in_batch(&job->out, batch);
  const void *last = matrix_from(out, job->rows - 1, job->rows - 1, size).data;
  bool is_single = size == sizeof single;
  if (status || isnan(is_single ? *(const float *)last : *(const double *)last))
    tile_fill(out.data, is_single ? (const void *)&single : &twice, size, job->rows * job->rows);
}

static void factor_matrices(void *context, int worker, int64_t begin, int64_t end) {
  const factor_job *job = context;
  const factor_kernel *factor = job->factor;
  const triangle_kernels *kernels = factor->kernels;
  factoring f = {job, .kernels = kernels};
  if (!job->is_tiny)
    f.panels = element_at(job->buffers, worker * job->buffer_length, kernels->size);
  for (int64_t batch = begin; batch < end; batch++) {
    f.given = matrix_in_batch(&job->given, batch);
    f.out = matrix_in_batch(&job->out, batch);
    int64_t status;
    if (factor->is_lu) {
      f.pivots = job->pivots + batch * job->steps;
      status = job->is_tiny
                   ? kernels->lu_tiny(f.out.data, &f.given, job->rows, job->columns, f.pivots)
                   : lu_in_panels(&f);
    } else {
      status = job->is_tiny ? kernels->cholesky_tiny(&f.out, &f.given, job->rows, factor->is_op)
                            : cholesky_in_panels(&f);
    }
    finish_matrix(job, batch, status);
  }
}

static void factor_in_lanes(void *context, int worker, int64_t begin, int64_t end) {
  const factor_job *job = context;
  const factor_kernel *factor = job->factor;
  const triangle_kernels *kernels = factor->kernels;
  lane_matrices group = {
      .size = job->rows,
      .from_strides = {job->given.first.row_stride, job->given.first.column_stride},
      .to_strides = {job->out.first.row_stride, job->out.first.column_stride}};
  for (int64_t first = begin * kernels->lanes; first < end * kernels->lanes;
       first += kernels->lanes) {
    group.count = lesser(kernels->lanes, job->batches - first);
    for (int64_t lane = 0; lane < group.count; lane++) {
      group.from[lane] = matrix_in_batch(&job->given, first + lane).data;
      group.to[lane] = matrix_in_batch(&job->out, first + lane).data;
    }
    uint32_t failed = factor->is_lu ? kernels->lu_lanes(&group, job->pivots + first * job->steps)
                                    : kernels->cholesky_lanes(&group, factor->is_op);
    for (int64_t lane = 0, batch = first; lane < group.count; lane++, batch++) {
      if (set_has(failed, lane))
        factor_matrices(context, worker, batch, batch + 1);
      else
        finish_matrix(job, batch, 0);
    }
  }
}

static void run_factor(const array_kernel *self, const kernel_context *context,
                       const kernel_call *call) {
  const factor_kernel *factor = (const factor_kernel *)self;
  const triangle_kernels *kernels = factor->kernels;
  const array_view *given = call->operands;
  factor_job job;
  job.factor = factor;
  job.context = context;
  job.rows = given->dims[given->rank - 2];
  job.columns = given->dims[given->rank - 1];
  job.steps = lesser(job.rows, job.columns);
  job.pivots = factor->is_lu ? call->results[1].data : NULL;
  job.statuses = factor->is_op ? NULL : call->results[1 + factor->is_lu].data;
  matrix_batch_of(&job.given, given, factor->transposes, kernels->size);
  matrix_batch_of(&job.out, call->results, factor->transposes, kernels->size);
  int64_t batches = job.batches = view_element_count(&job.out.batch);
  if (!batches || !job.steps) {
    if (!factor->is_op) kernel_fill(context, &call->results[1 + factor->is_lu], NULL);
    return;
  }
  int64_t area = cost_of(job.rows, job.columns), volume = cost_of(area, job.steps);
  job.is_tiny = factor->is_lu ? area <= TINY_LU : job.rows <= TINY_MATRIX;
  job.shares_panels =
      volume > LONGEST_TASK || (volume >= WORTH_SHARING && batches < context->threads);
  if (!job.is_tiny) {
    job.width = lesser(kernels->panel_width, round_up(job.columns, kernels->lanes));
    job.panels = divide_up(job.columns, job.width);
    job.buffer_length = job.panels * job.rows * job.width;
    int64_t workers = job.shares_panels || batches == 1 ? 1 : context->threads;
    job.buffers = kernel_temporary(context, workers * job.buffer_length, kernels->size);
  }
  if (job.shares_panels)
    factor_matrices(&job, 0, 0, batches);
  else if (job.rows == job.columns && job.rows <= LANE_MATRIX && batches >= kernels->lanes / 2 + 1)
    parallel_for(context->run, context->threads, divide_up(batches, kernels->lanes),
                 200 + 4 * (area * kernels->lanes + volume), factor_in_lanes, &job);
  else
    parallel_for(context->run, context->threads, batches,
                 50 + 16 * area + elimination_cost(kernels, volume / 4), factor_matrices, &job);
}

static const array_kernel *prepare(arena *memory, const kernel_isa *isa, const hlo_op *op,
                                   factor_kernel factor) {
  factor.kernel = (array_kernel){.kind = factor.is_lu ? "lu" : "cholesky", run_factor};
  factor.kernels = triangle_kernels_for(isa, operand_shape(op, 0)->type);
  return factor.kernels ? arena_copy(memory, &factor, 1, sizeof factor) : NULL;
}

const array_kernel *prepare_cholesky_kernel(arena *memory, const kernel_isa *isa,
                                            const hlo_op *op) {
  bool is_op = op->opcode == OP_CHOLESKY;
  bool lower = is_op ? op->triangular.lower : lapack_option(op, "uplo") == 'L';
  return prepare(memory, isa, op, (factor_kernel){.transposes = lower, .is_op = is_op});
}

const array_kernel *prepare_lu_kernel(arena *memory, const kernel_isa *isa, const hlo_op *op) {
  return prepare(memory, isa, op, (factor_kernel){.is_lu = true});
}
