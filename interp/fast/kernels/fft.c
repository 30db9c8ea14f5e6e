/* Fourier transforms of lengths with small prime factors, one dimension at a time. */
#include "interp/fast/kernels/families.h"

#include <math.h>

enum { LONGEST_IN_LANES = 1 << 16, FINE_ROOTS = 32 };

typedef struct fft_kernel {
  array_kernel kernel;
  const hlo_op *op;
  hlo_type part;
  const fourier_kernels *passes;
  const tile_kernel *negate, *divide;
} fft_kernel;

/* Transforms the lines along one axis. Either array may be real, or hold half a spectrum. */
typedef struct axis_job {
  const fft_kernel *fft;
  array_view from, to; /* Where the lines start. */
  int64_t length, from_length, to_length, from_step, to_step;
  int64_t lanes, row, groups; /* A row of evenly spaced lines is cut into groups of `lanes`. */
  bool is_inverse;
  size_t size; /* Of a part. */
  void *roots, *buffers;
  run_context *run;
} axis_job;

/* 0 if the length has no factor that is small enough. */
static int next_radix(int64_t length) {
  if (length % 4 == 0) return 4;
  for (int radix = 2; radix <= LARGEST_RADIX; radix++)
    if (length % radix == 0) return radix;
  return 0;
}

static void root_of_unity(const axis_job *job, int64_t k, double *root) {
  double angle = M_PI_2 * (double)(4 * k % job->length) / (double)job->length;
  double re = cos(angle), im = sin(angle), turns[] = {re, -im, -re, im, re};
  int64_t quarter = 4 * k / job->length; /* Exact at each quarter turn. */
  root[0] = turns[quarter];
  root[1] = (job->is_inverse ? 1 : -1) * turns[(quarter + 3) % 4];
}

/* Most roots are the product of a coarse and a fine one. */
static void find_roots(const axis_job *job) {
  double fine[FINE_ROOTS][2], coarse[2] = {0};
  for (int64_t k = 0; k < lesser(FINE_ROOTS, job->length); k++) root_of_unity(job, k, fine[k]);
  int64_t period = job->length % 4 ? job->length : job->length / 4;
  for (int64_t k = 0, next = FINE_ROOTS, turn = 0; k < job->length; k++, next++, turn++) {
    if (turn == period) turn = 0, next = FINE_ROOTS;
    if (next == FINE_ROOTS)
      root_of_unity(job, k, coarse), next = 0, run_spend(job->run, FINE_ROOTS);
    double root[] = {coarse[0] * fine[next][0] - coarse[1] * fine[next][1],
                     coarse[0] * fine[next][1] + coarse[1] * fine[next][0]};
    for (int i = 0; i < 2; i++)
      if (job->size == sizeof(float))
        ((float *)job->roots)[2 * k + i] = (float)root[i];
      else
        ((double *)job->roots)[2 * k + i] = root[i];
  }
}

/* Copies `count` lines between an array and a buffer of [length][2][lanes]. */
static void exchange(const axis_job *job, char *buffer, bool stores, int64_t line, int64_t count) {
  const array_view *lines = stores ? &job->to : &job->from;
  int64_t length = stores ? job->to_length : job->from_length,
          step = stores ? job->to_step : job->from_step;
  int64_t parts = type_is(lines->type, KIND_COMPLEX) ? 2 : 1;
  matrix_view ours = {buffer, 2 * job->lanes, 1};
  matrix_view theirs = {element_at(lines->data, view_offset(lines, line) * parts, job->size),
                        step * parts, view_last_stride(lines, 0) * parts};
  if (parts == 2 && step == 1) /* The parts alternate on both sides, so one copy moves both. */
    ours.row_stride = job->lanes, theirs.row_stride = 1, length *= 2, parts = 1;
  for (int64_t part = 0; part < parts; part++) {
    if (part) {
      ours.data = element_at(ours.data, job->lanes, job->size);
      theirs.data = element_at(theirs.data, 1, job->size);
    }
    copy_matrix(job->size, stores ? theirs : ours, stores ? ours : theirs, length, count);
  }
}

/* The upper half of a real signal's spectrum is the conjugate of the lower, mirrored. */
static void mirror_spectrum(const axis_job *job, char *buffer, char *spare) {
  int64_t row = 2 * job->lanes, missing = job->length - job->from_length;
  char *upper = element_at(buffer, job->from_length * row, job->size);
  copy_matrix(job->size, (matrix_view){upper, row, 1},
              (matrix_view){element_at(buffer, missing * row, job->size), -row, 1}, missing, row);
  job->fft->negate->run(job->fft->negate, spare, upper, NULL, NULL, missing * row);
  copy_matrix(job->size, (matrix_view){element_at(upper, job->lanes, job->size), row, 1},
              (matrix_view){element_at(spare, job->lanes, job->size), row, 1}, missing, job->lanes);
}

static void transform_groups(void *context, int worker, int64_t begin, int64_t end) {
  const axis_job *job = context;
  const fft_kernel *fft = job->fft;
  fourier_pass *pass = job->lanes > 1 ? fft->passes->of_lanes : fft->passes->of_one;
  task_watch watch = {job->run, .worker = worker};
  int64_t parts = 2 * job->length * job->lanes;
  char *buffer = element_at(job->buffers, 2 * worker * parts, job->size),
       *spare = element_at(buffer, parts, job->size);
  for (int64_t group = begin; group < end; group++) {
    int64_t first = group % job->groups * job->lanes, count = lesser(job->lanes, job->row - first);
    int64_t line = group / job->groups * job->row + first;
    if (count < job->lanes || job->from.type == fft->part)
      memset(buffer, 0, (size_t)parts * job->size);
    exchange(job, buffer, false, line, count);
    if (job->from_length < job->length) mirror_spectrum(job, buffer, spare);
    for (int64_t done = 1; done < job->length;) {
      int radix = next_radix(job->length / done);
      int64_t butterflies = job->length / radix;
      FOR_EACH_STRETCH(from, to, butterflies, &watch) {
        pass(spare, buffer, job->roots, job->length, done, radix, from, to);
      }
      char *filled = spare;
      spare = buffer, buffer = filled, done *= radix;
    }
    if (watch.must_stop) return;
    if (job->is_inverse) {
      scalar length;
      scalar_store(fft->part, &length, 0, (scalar){.f = (double)job->length});
      fft->divide->run(fft->divide, buffer, buffer, &length, NULL, parts);
    }
    exchange(job, buffer, true, line, count);
  }
}

/* The arrays may be the same, since a group is read before it is written. */
static void transform_axis(const fft_kernel *fft, const kernel_context *context,
                           const array_view *to, const array_view *from, int axis,
                           bool is_inverse) {
  axis_job job = {fft,
                  *from,
                  *to,
                  .length = (is_inverse ? to : from)->dims[axis],
                  .to_length = to->dims[axis],
                  from->strides[axis],
                  to->strides[axis],
                  .is_inverse = is_inverse,
                  type_size(fft->part),
                  .run = context->run};
  job.from_length = lesser(from->dims[axis], job.length);
  job.from.dims[axis] = job.to.dims[axis] = 1;
  view_simplify(&job.from);
  view_simplify(&job.to);
  int64_t lines = view_element_count(&job.to);
  job.row = lesser(job.from.rank ? job.from.dims[job.from.rank - 1] : 1,
                   job.to.rank ? job.to.dims[job.to.rank - 1] : 1);
  job.lanes = job.row > 1 && job.length <= LONGEST_IN_LANES ? fft->passes->lanes : 1;
  job.groups = divide_up(job.row, job.lanes);
  int64_t tasks = lines / job.row * job.groups;
  int threads = (int)lesser(context->threads, tasks);
  job.roots =
      kernel_temporary(context, job.length, 2 * job.size * (size_t)(1 + 2 * threads * job.lanes));
  job.buffers = element_at(job.roots, 2 * job.length, job.size);
  find_roots(&job);
  parallel_for(context->run, threads, tasks, cost_of(job.length, 150), transform_groups, &job);
}

/* The halved dimension is the last: it is cut first, or made whole last. */
static void run_fft(const array_kernel *self, const kernel_context *context,
                    const kernel_call *call) {
  const fft_kernel *fft = (const fft_kernel *)self;
  const array_view *from = call->operands, *result = call->results;
  if (view_element_count(result) == 0) return;
  int64_t type = fft->op->fft.type;
  int count = (int)fft->op->fft.length.count;
  bool is_inverse = type == FFT_INVERSE || type == FFT_INVERSE_REAL;
  array_view middle = *result;
  if (type == FFT_INVERSE_REAL && count > 1)
    view_set_dense(&middle,
                   kernel_temporary(context, view_element_count(from), type_size(from->type)),
                   from->type, from->dims, from->rank);
  for (int turn = 0; turn < count; turn++, from = &middle)
    transform_axis(fft, context, turn == count - 1 ? result : &middle, from,
                   result->rank - (is_inverse ? count - turn : 1 + turn), is_inverse);
}

const array_kernel *prepare_fft_kernel(arena *memory, const kernel_isa *isa, const hlo_op *op) {
  hlo_type part = type_real_of(op->shape->type);
  if (op->fft.length.count == 0 || type_real_of(operand_shape(op, 0)->type) != part) return NULL;
  for (size_t i = 0; i < op->fft.length.count; i++)
    for (int64_t rest = op->fft.length.at[i]; rest != 1; rest /= next_radix(rest))
      if (rest == 0 || !next_radix(rest)) return NULL;
  fft_kernel made = {{.kind = "fft", run_fft},
                     op,
                     part,
                     &isa->fourier[part == HLO_F64],
                     tile_prepare_simple(memory, isa, OP_NEGATE, part, 0),
                     tile_prepare_simple(memory, isa, OP_DIVIDE, part, 2)};
  return arena_copy(memory, &made, 1, sizeof made);
}
