/* Reduce-window by an associative op, one dimension at a time. Where the windows along a dimension
 * all reach one end of it, each goes on from its neighbour, in linear time. */
#include "interp/fast/kernels/families.h"

enum { TASK_ELEMENTS = 2048, NARROW = 8, LONG_WINDOW = 64, MOST_GROWTH = 16 };

typedef struct window_kernel {
  array_kernel kernel;
  const hlo_op *op;
  hlo_type type;
  const tile_kernel *widen, *narrow; /* Or NULL. */
  const tile_kernel *combine, *combine_scalar;
  const reducer_row *reducers;
} window_kernel;

/* Reduces in[outer][length][inner] to out[outer][windows][inner]. */
typedef struct window_pass {
  const window_kernel *kernel;
  const window_dimension *along;
  const void *in, *initial;
  void *out;
  size_t size;
  int64_t outer, length, windows, inner;
  /* Each outer index is cut into `parts` tasks of `part` windows, or for a scan `part` columns. */
  int64_t part, parts;
  /* A scan's direction, and how many elements its first window covers, which may be below 0. */
  int64_t direction, lead;
} window_pass;

/* Reduces `count` windows that have `taps` elements each, the first of which is at `in`. */
static void reduce_windows(const window_pass *pass, char *out, const char *in, int64_t count,
                           int64_t taps) {
  const window_kernel *kernel = pass->kernel;
  const tile_reducer *reducer = &kernel->reducers->reducer;
  int64_t inner = pass->inner, stride = pass->along->stride;
  int64_t tap_stride = pass->along->window_dilation * inner;
  if (tap_stride == 1 && taps && (stride > 1 || count < NARROW)) {
    reducer->rows(out, in, count, taps, stride);
    kernel->combine_scalar->run(kernel->combine_scalar, out, out, pass->initial, NULL, count);
    return;
  }
  tile_fill(out, pass->initial, pass->size, count * inner);
  if (stride == 1) inner *= count, count = 1;
  for (int64_t j = 0; j < count; j++)
    reducer->columns(element_at(out, j * inner, pass->size),
                     element_at(in, j * stride * inner, pass->size), taps, inner, tap_stride);
}

static void slide(void *context, int worker, int64_t begin, int64_t end) {
  (void)worker;
  const window_pass *pass = context;
  const window_dimension *along = pass->along;
  int64_t gap = along->window_dilation;
  for (int64_t task = begin; task < end; task++) {
    int64_t outer = task / pass->parts, j = task % pass->parts * pass->part;
    for (int64_t stop = lesser(j + pass->part, pass->windows), count; j < stop; j += count) {
      int64_t origin = j * along->stride - along->padding_low, room = pass->length - origin;
      int64_t first = origin < 0 ? divide_up(-origin, gap) : 0;
      int64_t taps = room > 0 ? greater(0, lesser(along->size, divide_up(room, gap)) - first) : 0;
      count = taps < along->size
                  ? 1
                  : lesser(stop - j, (room - 1 - (taps - 1) * gap) / along->stride + 1);
      int64_t row = outer * pass->length + (taps ? origin + first * gap : 0);
      reduce_windows(pass,
                     element_at(pass->out, (outer * pass->windows + j) * pass->inner, pass->size),
                     element_at(pass->in, row * pass->inner, pass->size), count, taps);
    }
  }
}

/* Both arrays are given at the row where the scan starts. */
static void scan_columns(const window_pass *pass, char *out, const char *in, int64_t columns) {
  const window_kernel *kernel = pass->kernel;
  size_t size = pass->size;
  int64_t step = pass->direction * pass->inner, empty = lesser(1 - pass->lead, pass->windows);
  int64_t count = lesser(pass->length, pass->windows - empty), rest = pass->windows - empty - count;
  copy_matrix(size, (matrix_view){out, step, 1}, (matrix_view){(void *)pass->initial, 0, 0}, empty,
              columns);
  if (count == 0) return;
  out = element_at(out, empty * step, size);
  kernel->reducers->scan(out, in, pass->initial, count, step, columns);
  if (rest)
    copy_matrix(size, (matrix_view){element_at(out, count * step, size), step, 1},
                (matrix_view){element_at(out, (count - 1) * step, size), 0, 1}, rest, columns);
}

static void scan(void *context, int worker, int64_t begin, int64_t end) {
  (void)worker;
  const window_pass *pass = context;
  bool backwards = pass->direction < 0;
  for (int64_t task = begin; task < end; task++) {
    int64_t outer = task / pass->parts, column = task % pass->parts * pass->part;
    int64_t out_row = (outer + backwards) * pass->windows - backwards;
    int64_t in_row = (outer + backwards) * pass->length - backwards;
    scan_columns(pass, element_at(pass->out, out_row * pass->inner + column, pass->size),
                 element_at(pass->in, in_row * pass->inner + column, pass->size),
                 lesser(pass->part, pass->inner - column));
  }
}

/* Sets `direction` and `lead`; the direction is 0 unless the windows are cumulative. */
static void find_direction(window_pass *pass) {
  const window_dimension *along = pass->along;
  pass->direction = pass->lead = 0;
  if (along->stride != 1 || along->window_dilation != 1 || pass->windows == 1) return;
  int64_t forward_lead = along->size - along->padding_low;
  if (along->padding_low >= pass->windows - 1) pass->direction = 1, pass->lead = forward_lead;
  if (forward_lead >= pass->length && (!pass->direction || pass->lead > 1))
    pass->direction = -1, pass->lead = pass->length - pass->windows + 1 + along->padding_low;
}

static void run_pass(const kernel_context *context, window_pass *pass) {
  find_direction(pass);
  if (pass->direction && pass->lead <= 1) {
    pass->part = lesser(pass->inner, MOST_SCAN_COLUMNS);
    pass->parts = divide_up(pass->inner, pass->part);
    parallel_for(context->run, context->threads, pass->outer * pass->parts,
                 100 + cost_of(pass->windows, pass->part + 5), scan, pass);
    return;
  }
  int64_t taps = lesser(pass->along->size, pass->length);
  pass->part = clamped(TASK_ELEMENTS / pass->inner / (1 + taps / 4096), 1, pass->windows);
  pass->parts = divide_up(pass->windows, pass->part);
  parallel_for(context->run, context->threads, pass->outer * pass->parts,
               200 + cost_of(pass->part * (pass->inner + 2), taps + 1), slide, pass);
}

static bool changes_nothing(const window_dimension *along, int64_t length, int64_t windows) {
  return along->size == 1 && along->stride == 1 && along->padding_low == 0 && windows == length;
}

/* Every pass starts from the initial value, so it must not count twice. A cumulative window with a
 * head start has no scan here, though the reference is linear on it. And padding can make the array
 * between two passes far larger than the input and the result. */
static bool suits_passes(const window_kernel *kernel, const kernel_call *call,
                         const void *initial) {
  scalar twice = {0};
  kernel->combine->run(kernel->combine, &twice, initial, initial, NULL, 1);
  if (memcmp(&twice, initial, type_size(kernel->type)) != 0) return false;
  double between = (double)view_element_count(call->operands);
  double most = MOST_GROWTH * (between + (double)view_element_count(call->results));
  for (int d = 0; d < call->results->rank; d++) {
    window_pass pass = {.along = &kernel->op->window.at[d],
                        .length = call->operands->dims[d],
                        .windows = call->results->dims[d]};
    find_direction(&pass);
    if (pass.lead > 1 && lesser(pass.length, pass.windows) > LONG_WINDOW) return false;
    between *= (double)pass.windows / (double)pass.length;
    if (between > most) return false;
  }
  return true;
}

static void run_reduce_window(const array_kernel *self, const kernel_context *context,
                              const kernel_call *call) {
  const window_kernel *kernel = (const window_kernel *)self;
  const array_view *result = call->results;
  array_view input = call->operands[0], initial = call->operands[1];
  if (view_element_count(result) == 0) return;
  if (view_element_count(&input) == 0) {
    kernel_fill(context, result, initial.data);
    return;
  }
  kernel_retype(context, &initial, kernel->type, kernel->widen);
  if (!suits_passes(kernel, call, initial.data)) {
    kernel_ask_reference(kernel->op, context, call);
    return;
  }
  kernel_retype(context, &input, kernel->type, kernel->widen);
  kernel_make_dense(context, &input);

  const window_dimension *along = kernel->op->window.at;
  int last = input.rank - 1; /* Its pass runs in any case, to apply the initial value. */
  while (last > 0 && changes_nothing(&along[last], input.dims[last], result->dims[last])) last--;
  window_pass pass = {kernel,
                      NULL,
                      input.data,
                      initial.data,
                      .size = type_size(kernel->type),
                      .outer = 1,
                      .inner = view_element_count(&input)};
  for (int d = 0; d <= last; pass.outer *= result->dims[d++]) {
    pass.along = &along[d], pass.length = input.dims[d], pass.windows = result->dims[d];
    pass.inner /= pass.length;
    if (d < last && changes_nothing(pass.along, pass.length, pass.windows)) continue;
    pass.out = d == last && !kernel->narrow ? result->data
                                            : kernel_temporary(context, pass.outer * pass.windows,
                                                               (size_t)pass.inner * pass.size);
    run_pass(context, &pass);
    pass.in = pass.out;
  }
  if (kernel->narrow)
    kernel_convert(context, kernel->narrow, result->data, result->type, pass.out, kernel->type,
                   view_element_count(result));
}

const array_kernel *prepare_reduce_window_kernel(arena *memory, const kernel_isa *isa,
                                                 const hlo_op *op) {
  const hlo_op *binary = computation_as_binary_op(op->callees[0]);
  if (!binary || op->window.count == 0 || !window_is_modest(op->window)) return NULL;
  for (size_t d = 0; d < op->window.count; d++)
    if (op->window.at[d].base_dilation != 1) return NULL;
  hlo_type stored = operand_shape(op, 0)->type, type = tile_reducer_type(binary->opcode, stored);
  const reducer_row *reducers = reducer_row_for(isa, binary->opcode, type);
  if (!reducers || binary->shape->type != stored || op->shape->type != stored) return NULL;
  window_kernel made = {{.kind = "reduce-window", run_reduce_window},
                        op,
                        type,
                        convert_unless_equal(memory, isa, stored, type),
                        convert_unless_equal(memory, isa, type, stored),
                        tile_prepare_simple(memory, isa, binary->opcode, type, 0),
                        tile_prepare_simple(memory, isa, binary->opcode, type, 2),
                        reducers};
  return arena_copy(memory, &made, 1, sizeof made);
}
