/* The gradient of max and min pooling: a select-and-scatter of floats that compares and adds. */
#include "interp/fast/kernels/families.h"

enum { FEW_TAPS = 9, MOST_TAPS = 1024, PLANE_LANES = 16 };

typedef struct unpool_kernel {
  array_kernel kernel;
  window attributes;
  hlo_type type;
  const tile_kernel *widen, *narrow; /* Or NULL. */
  bool prefers_low, keeps_ties;
} unpool_kernel;

/* The arrays are planes of the dimensions first..end, which windows move along, and then `inner`
 * elements that they do not. */
typedef struct unpool_job {
  const unpool_kernel *kernel;
  array_view operand, source;
  void *out;
  int first, end;
  int64_t inner, positions, plane_length;
  run_context *run;
} unpool_job;

/* The offsets in a plane of the elements in one window, in row-major order. */
static int list_window(const unpool_job *job, int64_t position, int64_t *offsets) {
  int count = 1;
  offsets[0] = 0;
  int64_t stride = job->inner;
  for (int d = job->end - 1; d >= job->first; stride *= job->operand.dims[d--]) {
    const window_dimension *along = &job->kernel->attributes.at[d];
    int64_t origin = position % job->source.dims[d] * along->stride - along->padding_low;
    int64_t low = greater(origin, 0),
            taps = lesser(origin + along->size, job->operand.dims[d]) - low;
    if (taps <= 0) return 0;
    for (int64_t t = taps - 1; t >= 0; t--)
      for (int i = 0; i < count; i++) offsets[t * count + i] = offsets[i] + (low + t) * stride;
    count *= (int)taps;
    position /= job->source.dims[d];
  }
  return count;
}

/* Which element wins is as good as random, so it is chosen by masks and not by branches. */
#define SCATTER_FUNCTION(T)                                                                        \
  ALWAYS_INLINE void scatter_##T(T *out, const T *in, const T *source, const int64_t *offsets,     \
                                 int taps, int64_t inner, T sign, bool keeps_ties) {               \
    for (int64_t c = 0; c < inner; c++) {                                                          \
      int64_t best = offsets[0];                                                                   \
      for (int t = 1; t < taps; t++) {                                                             \
        T held = sign * in[best + c], next = sign * in[offsets[t] + c];                            \
        best ^= (best ^ offsets[t]) & ((int64_t)(keeps_ties ? held >= next : held > next) - 1);    \
      }                                                                                            \
      out[best + c] += source[c];                                                                  \
    }                                                                                              \
  }
SCATTER_FUNCTION(float)
SCATTER_FUNCTION(double)

static void scatter_planes(void *context, int worker, int64_t begin, int64_t end) {
  const unpool_job *job = context;
  const unpool_kernel *kernel = job->kernel;
  size_t size = type_size(kernel->type);
  task_watch watch = {job->run, .worker = worker};
  int sign = kernel->prefers_low ? -1 : 1;
  int64_t offsets[MOST_TAPS], together = divide_up(PLANE_LANES, job->inner);
  for (int64_t first = begin; first < end; first += together)
    for (int64_t position = 0; position < job->positions; position++) {
      int taps = list_window(job, position, offsets);
      /* Small windows make only a few passes over a plane, and cannot spare the time to ask. */
      if (taps > FEW_TAPS && task_must_stop(&watch, taps * job->inner)) return;
      for (int64_t plane = first; taps && plane < lesser(first + together, end); plane++) {
        void *out = element_at(job->out, plane * job->plane_length, size);
        void *in = element_at(job->operand.data, plane * job->plane_length, size);
        void *source =
            element_at(job->source.data, (plane * job->positions + position) * job->inner, size);
        if (kernel->type == HLO_F32)
          scatter_float(out, in, source, offsets, taps, job->inner, (float)sign,
                        kernel->keeps_ties);
        else
          scatter_double(out, in, source, offsets, taps, job->inner, sign, kernel->keeps_ties);
      }
    }
}

static bool stays_put(const unpool_job *job, int d) {
  const window_dimension *along = &job->kernel->attributes.at[d];
  return along->size == 1 && along->stride == 1 && along->padding_low == 0 &&
         job->source.dims[d] == job->operand.dims[d];
}

static void scatter_all(const kernel_context *context, unpool_job *job) {
  const unpool_kernel *kernel = job->kernel;
  kernel_retype(context, &job->operand, kernel->type, kernel->widen);
  kernel_retype(context, &job->source, kernel->type, kernel->widen);
  kernel_make_dense(context, &job->operand);
  kernel_make_dense(context, &job->source);
  int64_t planes = 1, taps = 1;
  job->inner = 1;
  job->end = job->operand.rank;
  while (job->first < job->end && stays_put(job, job->first))
    planes *= job->source.dims[job->first++];
  while (job->first < job->end && stays_put(job, job->end - 1))
    job->inner *= job->source.dims[--job->end];
  for (int d = job->first; d < job->end; d++) taps *= kernel->attributes.at[d].size;
  job->plane_length = view_element_count(&job->operand) / planes;
  job->positions = view_element_count(&job->source) / planes / job->inner;
  parallel_for(context->run, context->threads, planes,
               cost_of(job->positions * job->inner, 10 * taps), scatter_planes, job);
}

static void run_unpool(const array_kernel *self, const kernel_context *context,
                       const kernel_call *call) {
  const unpool_kernel *kernel = (const unpool_kernel *)self;
  array_view sums = call->results[0], initial = call->operands[2];
  int64_t count = view_element_count(&sums);
  if (count == 0) return;
  sums.type = kernel->type;
  if (kernel->narrow) sums.data = kernel_temporary(context, count, type_size(sums.type));
  kernel_retype(context, &initial, kernel->type, kernel->widen);
  kernel_fill(context, &sums, initial.data);
  unpool_job job = {kernel, call->operands[0], call->operands[1], .out = sums.data,
                    .run = context->run};
  if (view_element_count(&job.source)) scatter_all(context, &job);
  if (kernel->narrow)
    kernel_convert(context, kernel->narrow, call->results->data, call->results->type, sums.data,
                   sums.type, count);
}

const array_kernel *prepare_select_and_scatter_kernel(arena *memory, const kernel_isa *isa,
                                                      const hlo_op *op) {
  const hlo_op *select = computation_as_binary_op(op->callees[0]);
  const hlo_op *scatter = computation_as_binary_op(op->callees[1]);
  hlo_type stored = op->shape->type, type = type_widened(stored);
  if (!select || select->opcode != OP_COMPARE || compare_orders_nans(select) ||
      select->compare.direction == COMPARE_EQ || select->compare.direction == COMPARE_NE ||
      !scatter || scatter->opcode != OP_ADD || (type != HLO_F32 && type != HLO_F64) ||
      operand_shape(op, 0)->type != stored || operand_shape(op, 1)->type != stored ||
      !window_is_modest(op->window))
    return NULL;
  int64_t taps = 1, direction = select->compare.direction;
  for (size_t d = 0; d < op->window.count; d++) {
    const window_dimension *along = &op->window.at[d];
    if (along->base_dilation != 1 || along->window_dilation != 1 ||
        (taps *= along->size) > MOST_TAPS)
      return NULL;
  }
  unpool_kernel made = {{.kind = "select-and-scatter", run_unpool},
                        op->window,
                        type,
                        convert_unless_equal(memory, isa, stored, type),
                        convert_unless_equal(memory, isa, type, stored),
                        direction == COMPARE_LE || direction == COMPARE_LT,
                        direction == COMPARE_LE || direction == COMPARE_GE};
  return arena_copy(memory, &made, 1, sizeof made);
}
