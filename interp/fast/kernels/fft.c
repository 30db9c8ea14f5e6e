/* Fourier transforms of lengths with small prime factors, one dimension at a time. Each lane takes
 * a line. Long lines, and those too few to fill the lanes, are transformed as matrices. */
#include "interp/fast/kernels/families.h"
#include "interp/fast/kernels/roots.h"

enum { MOST_AXES = 3, LONGEST_IN_LANES = 4096, SHORTEST_SPLIT = 64, LEAST_SIDE = 4 };

/* The roots of longer lengths are found by each run. */
enum { LONGEST_PREPARED = 1 << 16 };

typedef struct fft_kernel {
  array_kernel kernel;
  const hlo_op *op;
  hlo_type part;
  const fourier_kernels *passes;
  const tile_kernel *negate, *divide;
  root_table tables[MOST_AXES]; /* By the op's lengths; empty for long ones. */
} fft_kernel;

/* Transforms the lines along one axis. Either array may be real, or hold half a spectrum. */
typedef struct axis_job {
  const fft_kernel *fft;
  const root_table *table; /* Of a multiple of the length. */
  array_view from, to;     /* Where the lines start. */
  int64_t length, from_length, to_length, from_step, to_step;
  int64_t lanes, row, groups; /* A row of evenly spaced lines is cut into groups of `lanes`. */
  bool is_inverse;
  size_t size; /* Of a part. */
  void *roots, *buffers;
  int64_t buffer_length; /* Of each worker, in parts. */
  /* Or NULL. Element k of a row's line i is then multiplied by the table's root k * i. These are
   * the factors for the first group. */
  void *twists;
  run_context *run;
} axis_job;

/* 0 if the length has no factor that is small enough. */
static int next_radix(int64_t length) {
  if (length % 4 == 0) return 4;
  for (int radix = 2; radix <= LARGEST_RADIX; radix++)
    if (length % radix == 0) return radix;
  return 0;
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
  const fourier_kernels *passes = job->fft->passes;
  if (count == passes->lanes && parts == 2 && theirs.column_stride == 2) {
    passes->weave(buffer, theirs.data, theirs.row_stride, length, stores);
    return;
  }
  if (parts == 2 && step == 1) /* The parts alternate on both sides, so one copy moves both. */
    ours.row_stride = job->lanes, theirs.row_stride = 1, length *= 2, parts = 1;
  if (count == passes->lanes && step == 1) {
    int64_t turned = length - length % count;
    passes->turn(buffer, ours.row_stride, theirs.data, theirs.column_stride, turned / count,
                 stores);
    ours.data = element_at(buffer, turned * ours.row_stride, job->size);
    theirs.data = element_at(theirs.data, turned, job->size);
    length -= turned;
  }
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
  char *buffer = element_at(job->buffers, worker * job->buffer_length, job->size),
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
    if (job->twists) {
      roots_write(job->table, first, job->length, job->size, spare, 2, 1);
      fft->passes->twist(buffer, job->twists, spare, job->length);
    }
    exchange(job, buffer, true, line, count);
  }
}

static void list_lines(array_view *lines, const array_view *array, int axis) {
  view_assign(lines, array);
  lines->dims[axis] = 1;
  view_simplify(lines);
}

static void describe_axis(axis_job *job, const array_view *to, const array_view *from, int axis) {
  job->length = (job->is_inverse ? to : from)->dims[axis];
  job->from_length = lesser(from->dims[axis], job->length), job->to_length = to->dims[axis];
  job->from_step = from->strides[axis], job->to_step = to->strides[axis];
  list_lines(&job->from, from, axis);
  list_lines(&job->to, to, axis);
  job->row = lesser(job->from.rank ? job->from.dims[job->from.rank - 1] : 1,
                    job->to.rank ? job->to.dims[job->to.rank - 1] : 1);
}

/* The arrays may be the same, since a group is read before it is written. */
static void transform_lines(const kernel_context *context, axis_job *job, bool twists) {
  job->lanes = job->row > 1 ? job->fft->passes->lanes : 1;
  job->groups = divide_up(job->row, job->lanes);
  int64_t tasks = view_element_count(&job->to) / job->row * job->groups;
  int64_t cost = cost_of(job->length, 150), parts = round_up(2 * job->length * job->lanes, 16);
  int threads = (int)lesser(context->threads, tasks);
  job->buffer_length = 2 * parts;
  job->buffers = kernel_temporary(context, parts, job->size * (size_t)(2 * threads + 1 + twists));
  job->roots = element_at(job->buffers, threads * job->buffer_length, job->size);
  job->twists = twists ? element_at(job->roots, parts, job->size) : NULL;
  roots_write_circle(job->table, job->length, job->size, job->roots);
  for (int64_t lane = 0; twists && lane < job->lanes; lane++)
    roots_write(job->table, lane < job->row ? lane : 0, job->length, job->size,
                element_at(job->twists, lane, job->size), 2 * job->lanes, job->lanes);
  parallel_for(context->run, threads, tasks, cost, transform_groups, job);
}

/* The rows of the squarest matrix that a line can be seen as, or 0 if that is too narrow. */
static int64_t rows_for(int64_t length) {
  int64_t rows = 1;
  while (rows * rows * 2 < length) rows *= next_radix(length / rows);
  return lesser(rows, length / rows) < LEAST_SIDE ? 0 : rows;
}

/* Sees each line as a matrix, of `rows` rows or of as many columns. */
static void as_matrices(array_view *matrices, const array_view *lines, int64_t step, int64_t length,
                        int64_t rows, bool is_turned) {
  view_assign(matrices, lines);
  view_append(matrices, rows, is_turned ? step : length / rows * step);
  view_append(matrices, length / rows, is_turned ? rows * step : step);
}

/* Dense lines like those of `like`. */
static void new_lines(const kernel_context *context, const axis_job *job, array_view *array,
                      const array_view *like) {
  hlo_type type = type_complex_of(job->fft->part);
  view_assign(array, like);
  view_append(array, job->length, 1);
  void *data = kernel_temporary(context, view_element_count(array), type_size(type));
  view_set_dense(array, data, type, array->dims, array->rank);
}

/* Copies the first elements of lines. */
static void copy_lines(const kernel_context *context, const array_view *to, int64_t to_step,
                       const array_view *from, int64_t from_step, int64_t length) {
  array_view target, source;
  view_assign(&target, to);
  view_assign(&source, from);
  view_append(&target, length, to_step);
  view_append(&source, length, from_step);
  kernel_copy(context, &target, &source);
}

/* Completes dense lines that hold half of a real signal's spectrum. */
static void mirror_lines(const axis_job *job, const array_view *lines) {
  for (int64_t line = 0; line < view_element_count(lines); line++) {
    char *first = element_at(lines->data, 2 * line * job->length, job->size);
    for (int64_t k = job->from_length, from = job->length - k; k < job->length; k++, from--)
      if (job->size == sizeof(float))
        ((float _Complex *)first)[k] = __builtin_conjf(((float _Complex *)first)[from]);
      else
        ((double _Complex *)first)[k] = __builtin_conj(((double _Complex *)first)[from]);
  }
}

/* Transforms the columns of each matrix, twists them, and transforms its rows into the result's
 * columns. Both arrays are given by where their lines start. */
static void transform_as_matrices(const kernel_context *context, const axis_job *whole,
                                  array_view *to, array_view *from, int64_t rows) {
  int64_t length = whole->length, from_step = whole->from_step, to_step = whole->to_step;
  array_view middle, full, source, target;
  new_lines(context, whole, &middle, from);
  middle.rank--;
  if (whole->from_length < length || whole->to_length < length) {
    new_lines(context, whole, &full, from);
    full.rank--;
  }
  if (whole->from_length < length) {
    copy_lines(context, &full, 1, from, from_step, whole->from_length);
    mirror_lines(whole, &full);
    from = &full, from_step = 1;
  }
  axis_job job = *whole;
  as_matrices(&source, from, from_step, length, rows, false);
  as_matrices(&target, &middle, 1, length, rows, false);
  describe_axis(&job, &target, &source, source.rank - 2);
  transform_lines(context, &job, true);
  bool is_halved = whole->to_length < length;
  as_matrices(&source, is_halved ? &full : to, is_halved ? 1 : to_step, length, rows, true);
  describe_axis(&job, &source, &target, source.rank - 1);
  transform_lines(context, &job, false);
  if (is_halved) copy_lines(context, to, to_step, &full, 1, whole->to_length);
}

static void drop_axis(array_view *lines, const array_view *array, int axis) {
  view_begin(lines, array->data, array->type);
  for (int d = 0; d < array->rank; d++)
    if (d != axis) view_append_from(lines, array, d);
}

static void transform_axis(const fft_kernel *fft, const kernel_context *context,
                           const array_view *to, const array_view *from, int axis,
                           bool is_inverse) {
  root_table table = fft->tables[axis - (to->rank - (int)fft->op->fft.length.count)];
  axis_job job = {fft, &table, .is_inverse = is_inverse, type_size(fft->part), .run = context->run};
  describe_axis(&job, to, from, axis);
  if (!table.length)
    table = root_table_in(kernel_temporary(context, root_table_count(job.length), sizeof(double)),
                          job.length, is_inverse);
  bool splits = job.length > LONGEST_IN_LANES ||
                (job.length >= SHORTEST_SPLIT && 2 * job.row < fft->passes->lanes + 1);
  int64_t rows = splits && to->rank < MAX_RANK ? rows_for(job.length) : 0;
  if (!rows) {
    transform_lines(context, &job, false);
    return;
  }
  array_view to_lines, from_lines;
  drop_axis(&to_lines, to, axis);
  drop_axis(&from_lines, from, axis);
  transform_as_matrices(context, &job, &to_lines, &from_lines, rows);
}

static bool is_inverse_type(int64_t type) {
  return type == FFT_INVERSE || type == FFT_INVERSE_REAL;
}

/* The halved dimension is the last: it is cut first, or made whole last. */
static void run_fft(const array_kernel *self, const kernel_context *context,
                    const kernel_call *call) {
  const fft_kernel *fft = (const fft_kernel *)self;
  const array_view *from = call->operands, *result = call->results;
  if (view_element_count(result) == 0) return;
  int64_t type = fft->op->fft.type;
  int count = (int)fft->op->fft.length.count;
  bool is_inverse = is_inverse_type(type);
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
  if (op->fft.length.count == 0 || op->fft.length.count > MOST_AXES ||
      type_real_of(operand_shape(op, 0)->type) != part)
    return NULL;
  for (size_t i = 0; i < op->fft.length.count; i++)
    for (int64_t rest = op->fft.length.at[i]; rest != 1; rest /= next_radix(rest))
      if (rest == 0 || !next_radix(rest)) return NULL;
  fft_kernel made = {{.kind = "fft", run_fft},
                     op,
                     part,
                     &isa->fourier[part == HLO_F64],
                     tile_prepare_simple(memory, isa, OP_NEGATE, part, 0),
                     .divide = tile_prepare_simple(memory, isa, OP_DIVIDE, part, 2)};
  for (size_t i = 0; i < op->fft.length.count; i++) {
    int64_t length = op->fft.length.at[i];
    if (length > LONGEST_PREPARED) continue;
    made.tables[i] = root_table_in(NEW_ARRAY(memory, double, (size_t)root_table_count(length)),
                                   length, is_inverse_type(op->fft.type));
  }
  return arena_copy(memory, &made, 1, sizeof made);
}
