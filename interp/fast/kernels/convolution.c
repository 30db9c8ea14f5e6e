/* A convolution reads a zero-padded copy of its input with the features innermost, so that a window
 * is a few contiguous segments: either as the left side of a product, or, where groups are narrow,
 * channel by channel. A dilated input makes several plain convolutions, one for each phase. */
#include "interp/fast/kernels/cascade.h"
#include "interp/fast/kernels/families.h"
#include "interp/fast/kernels/product.h"

#include <math.h>

enum { MOST_SPATIAL = 8, MOST_PHASES = 1024 };
enum { TAPS_AT_ONCE = 64, TAPS_PER_TOTAL = 8 * TAPS_AT_ONCE, PIXELS_AT_ONCE = 128 };

typedef struct convolution_kernel {
  array_kernel kernel;
  product_domain domain;
  const hlo_op *op;
} convolution_kernel;

/* Output o reads the input at start + o * stride + tap * dilation, and zero outside it. */
typedef struct axis_walk {
  int64_t start, stride, dilation;
} axis_walk;

/* The views' dimensions are, with S for the spatial ones:
 * input (batch, S, group, feature), weights (S, feature, group, output), out (batch, S, output of
 * every group). */
typedef struct plain_convolution {
  int spatial;
  array_view input, weights, out;
  axis_walk walks[MOST_SPATIAL];
} plain_convolution;

/* A temporary that the phases share. */
typedef struct reused_buffer {
  void *data;
  int64_t length;
} reused_buffer;

typedef struct convolution_run {
  const kernel_context *context;
  const product_kernels *kernels;
  const kernel_call *epilogue_call; /* NULL once its epilogue has run, or if it must run last. */
  reused_buffer input, weights, out;
} convolution_run;

/* Makes `view` row-major over the buffer. */
static void place(convolution_run *run, reused_buffer *buffer, array_view *view) {
  int64_t count = 1;
  for (int d = 0; d < view->rank; d++)
    if (__builtin_mul_overflow(count, view->dims[d], &count) || count > MAX_ELEMENTS)
      fail(HLO_LIMIT, "a convolution's padded input is too large");
  if (count > buffer->length)
    *buffer = (reused_buffer){kernel_temporary(run->context, count, type_size(view->type)), count};
  view_set_dense(view, buffer->data, view->type, view->dims, view->rank);
}

static void copy_dense(convolution_run *run, reused_buffer *buffer, array_view *view) {
  array_view from;
  view_assign(&from, view);
  place(run, buffer, view);
  kernel_copy(run->context, view, &from);
}

static void narrow(array_view *view, int d, int64_t first, int64_t count) {
  if (count) view->data = element_at(view->data, first * view->strides[d], type_size(view->type));
  view->dims[d] = count;
}

static void fill_slab(const convolution_run *run, const array_view *view, int d, int64_t first,
                      int64_t count) {
  array_view slab;
  view_assign(&slab, view);
  narrow(&slab, d, first, count);
  kernel_fill(run->context, &slab, NULL);
}

/* Makes `input`, which is the convolution's with other last dimensions, start where the walks do
 * and reach as far. Its dimensions from `contiguous` on become row-major. */
static void pad_input(convolution_run *run, const plain_convolution *plain, array_view *input,
                      int contiguous) {
  array_view inner, padded;
  view_begin(&inner, NULL, input->type);
  for (int d = contiguous; d < input->rank; d++) view_append_from(&inner, input, d);
  bool serves = view_is_dense(&inner);
  view_assign(&padded, input);
  int64_t lows[MOST_SPATIAL];
  for (int s = 0; s < plain->spatial; s++) {
    const axis_walk *walk = &plain->walks[s];
    int64_t size = input->dims[s + 1], extent = 1 + (plain->out.dims[s + 1] - 1) * walk->stride +
                                                (plain->weights.dims[s] - 1) * walk->dilation;
    int64_t first = clamped(walk->start, 0, size), end = clamped(walk->start + extent, 0, size);
    narrow(input, s + 1, first, end - first);
    padded.dims[s + 1] = extent;
    lows[s] = clamped(-walk->start, 0, extent);
    serves &= end - first == extent;
  }
  if (serves) return;
  place(run, &run->input, &padded);
  view_assign(&inner, &padded);
  for (int s = 0; s < plain->spatial; s++) {
    int64_t end = lows[s] + input->dims[s + 1];
    fill_slab(run, &inner, s + 1, 0, lows[s]);
    fill_slab(run, &inner, s + 1, end, padded.dims[s + 1] - end);
    narrow(&inner, s + 1, lows[s], input->dims[s + 1]);
  }
  kernel_copy(run->context, &inner, input);
  view_assign(input, &padded);
}

/* Where each window starts in the padded input, in the order of the output's memory; and the output
 * with its dimensions in that order. */
static void list_windows(const plain_convolution *plain, const array_view *input,
                         array_view *windows, array_view *out) {
  view_assign(out, &plain->out);
  out->rank--;
  int order[MAX_RANK], count = view_memory_order(out, order);
  view_begin(windows, input->data, input->type);
  out->rank = 0;
  for (int i = 0; i < count; i++) {
    int d = order[i];
    view_append(windows, plain->out.dims[d],
                input->strides[d] * (d ? plain->walks[d - 1].stride : 1));
    view_append_from(out, &plain->out, d);
  }
  view_append_from(out, &plain->out, plain->spatial + 1);
  view_simplify(windows);
}

/* Where each element of a window lies, given the dimension of the input's features. */
static void list_taps(const plain_convolution *plain, const array_view *input, int feature,
                      array_view *taps) {
  view_begin(taps, NULL, input->type);
  for (int s = 0; s < plain->spatial; s++)
    view_append(taps, plain->weights.dims[s], input->strides[s + 1] * plain->walks[s].dilation);
  view_append_from(taps, input, feature);
  view_simplify(taps);
}

/* Takes the last dimension off, if its stride is 1 or `any_stride`, and returns its size. */
static int64_t take_last(array_view *view, bool any_stride) {
  if (!view->rank || !(any_stride || view_last_stride(view, 1) == 1)) return 1;
  return view->dims[--view->rank];
}

static void convolve_as_product(convolution_run *run, const plain_convolution *plain,
                                const array_view *input, const array_view *windows, void *out) {
  int spatial = plain->spatial;
  product problem = {.kernels = run->kernels, .out = out, .call = run->epilogue_call};
  array_view weights, depth;
  view_assign(&weights, &plain->weights);
  view_assign(&depth, &weights);
  depth.rank = spatial + 1;
  view_simplify(&depth);
  if (depth.rank > 1) copy_dense(run, &run->weights, &weights);
  problem.right_depth_stride =
      depth.rank > 1 ? weights.strides[spatial] : view_last_stride(&depth, 0);
  problem.right_column_stride = weights.strides[spatial + 2];
  problem.columns = problem.out_batch_stride = weights.dims[spatial + 2];
  problem.out_row_stride = plain->out.dims[spatial + 1];
  view_begin(&problem.right, weights.data, weights.type);
  view_append_from(&problem.right, &weights, spatial + 1);
  view_begin(&problem.left, input->data, input->type);
  view_append_from(&problem.left, input, spatial + 1);
  view_assign(&problem.rows, windows);
  list_taps(plain, input, spatial + 2, &problem.segments);
  problem.depth = take_last(&problem.segments, false);
  product_run(run->context, &problem);
}

typedef struct channel_job {
  const convolution_run *run;
  array_view rows, taps;
  const void *weights;
  void *out;
  int64_t channels, pixels, pixel_stride, row_parts, part_pixels;
  const tile_reducer *add;
  char *levels; /* A cascade's, for each worker. */
  int64_t levels_length;
} channel_job;

static void convolve_rows(void *context, int worker, int64_t begin, int64_t end) {
  const channel_job *job = context;
  const kernel_call *call = job->run->epilogue_call;
  task_watch watch = {job->run->context->run, .worker = worker};
  size_t size = type_size(job->rows.type);
  int64_t offsets[TAPS_AT_ONCE], taps = view_element_count(&job->taps);
  channel_row row = {
      .tap_offsets = offsets, .pixel_stride = job->pixel_stride, .channels = job->channels};
  for (int64_t task = begin; task < end; task++) {
    int64_t line = task / job->row_parts, pixel = task % job->row_parts * job->part_pixels;
    int64_t corner = (line * job->pixels + pixel) * job->channels;
    row.pixels = lesser(job->part_pixels, job->pixels - pixel);
    row.in =
        element_at(job->rows.data, view_offset(&job->rows, line) + pixel * row.pixel_stride, size);
    row.out = element_at(job->out, corner, size);
    cascade sums = {job->add, size, row.out, .rows = 1, .columns = row.pixels * row.channels};
    if (job->levels) sums.levels = element_at(job->levels, worker * job->levels_length, size);
    for (int64_t tap = 0; tap < taps; tap += TAPS_AT_ONCE) {
      if (task_must_stop(&watch, row.pixels * row.channels)) return;
      row.taps = lesser(TAPS_AT_ONCE, taps - tap);
      row.weights = element_at(job->weights, tap * job->channels, size);
      row.accumulates = tap % TAPS_PER_TOTAL > 0;
      if (tap && !row.accumulates) cascade_set_aside(&sums);
      view_offsets(&job->taps, tap, row.taps, offsets);
      job->run->kernels->channels(&row);
    }
    cascade_collect(&sums);
    if (call && call->epilogue)
      call->epilogue(call->epilogue_context, worker, corner, row.pixels, row.channels,
                     row.channels);
  }
}

static void convolve_channels(convolution_run *run, const plain_convolution *plain,
                              const array_view *input, const array_view *windows, void *out) {
  channel_job job = {run, .out = out, .channels = plain->out.dims[plain->spatial + 1]};
  array_view weights;
  view_assign(&weights, &plain->weights);
  if (!view_is_dense(&weights)) copy_dense(run, &run->weights, &weights);
  job.weights = weights.data;
  list_taps(plain, input, plain->spatial + 1, &job.taps);
  view_assign(&job.rows, windows);
  job.pixel_stride = view_last_stride(&job.rows, 0);
  job.pixels = take_last(&job.rows, true);
  job.part_pixels = job.channels == 1 ? 8 * PIXELS_AT_ONCE : PIXELS_AT_ONCE;
  job.row_parts = divide_up(job.pixels, job.part_pixels);
  job.levels_length = cascade_levels((view_element_count(&job.taps) - 1) / TAPS_PER_TOTAL) *
                      lesser(job.pixels, job.part_pixels) * job.channels;
  if (job.levels_length) {
    job.add = tile_reducer_for(run->context->isa, OP_ADD, weights.type);
    job.levels = kernel_temporary(run->context, run->context->threads * job.levels_length,
                                  type_size(weights.type));
  }
  int64_t cost = cost_of(round_up(lesser(job.pixels, job.part_pixels) * job.channels, 8),
                         view_element_count(&job.taps));
  parallel_for(run->context->run, run->context->threads,
               view_element_count(&job.rows) * job.row_parts, 200 + cost / 2, convolve_rows, &job);
}

/* Returns whether it ran the epilogue. */
static bool convolve_plain(convolution_run *run, const plain_convolution *plain) {
  if (view_element_count(&plain->weights) == 0 || view_element_count(&plain->input) == 0) {
    kernel_fill(run->context, &plain->out, NULL);
    return false;
  }
  int group = plain->spatial + 1;
  int64_t outputs = plain->weights.dims[group + 1];
  int64_t channels = plain->input.dims[group] * outputs;
  bool is_plane = channels == 1 && plain->input.dims[group + 1] == 1 && plain->spatial &&
                  plain->walks[plain->spatial - 1].stride == 1;
  bool by_channel = is_plane || (outputs <= 4 && channels >= 8);
  array_view input, windows, out, sums;
  view_assign(&input, &plain->input);
  if (by_channel) { /* To (batch, S, feature, group, output), repeating each input. */
    input.rank = group;
    view_append_from(&input, &plain->input, group + 1);
    view_append_from(&input, &plain->input, group);
    view_append(&input, outputs, 0);
  }
  pad_input(run, plain, &input, group + 1);
  list_windows(plain, &input, &windows, &out);
  view_assign(&sums, &out);
  bool is_direct = view_is_dense(&out);
  if (!is_direct) {
    place(run, &run->out, &sums);
    run->epilogue_call = NULL;
  }
  (by_channel ? convolve_channels : convolve_as_product)(run, plain, &input, &windows, sums.data);
  if (!is_direct) kernel_copy(run->context, &out, &sums);
  return run->epilogue_call;
}

/* Outputs this far apart meet the dilated input's elements with the same taps. */
static int64_t phase_count(const window_dimension *shape) {
  return shape->base_dilation / common_divisor(shape->base_dilation, shape->stride);
}

static void take_every(array_view *view, int d, int64_t first, int64_t step) {
  narrow(view, d, first, first < view->dims[d] ? divide_up(view->dims[d] - first, step) : 0);
  view->strides[d] *= step;
}

/* Keeps the outputs of one phase along an axis, and the taps that do not fall between elements. */
static void select_phase(plain_convolution *plain, int s, const window_dimension *shape,
                         int64_t phase) {
  int64_t base = shape->base_dilation, phases = phase_count(shape);
  int64_t tap_step = base / common_divisor(base, shape->window_dilation), tap = 0;
  int64_t position = phase * shape->stride - shape->padding_low;
  for (; tap < tap_step && position % base; tap++) position += shape->window_dilation;
  take_every(&plain->out, s + 1, phase, phases);
  take_every(&plain->weights, s, tap < tap_step ? tap : plain->weights.dims[s], tap_step);
  plain->walks[s] = (axis_walk){position / base, phases * shape->stride / base,
                                tap_step * shape->window_dilation / base};
}

static void describe(plain_convolution *plain, const hlo_op *op, const array_view *input,
                     const array_view *weights, const array_view *out) {
  const convolution_labels *labels = op->labels;
  int64_t groups = op->feature_group_count * op->batch_group_count;
  int64_t batch = out->dims[labels->output_batch],
          batch_stride = input->strides[labels->input_batch];
  int64_t features = weights->dims[labels->kernel_input_feature];
  int64_t feature_stride = input->strides[labels->input_feature];
  int64_t outputs = out->dims[labels->output_feature] / groups;
  int64_t output_stride = weights->strides[labels->kernel_output_feature];
  plain->spatial = (int)op->window.count;
  view_begin(&plain->input, input->data, input->type);
  view_begin(&plain->weights, weights->data, weights->type);
  view_begin(&plain->out, out->data, out->type);
  view_append(&plain->input, batch, batch_stride);
  view_append_from(&plain->out, out, labels->output_batch);
  for (int s = 0; s < plain->spatial; s++) {
    view_append_from(&plain->input, input, labels->input_spatial.at[s]);
    view_append_from(&plain->weights, weights, labels->kernel_spatial.at[s]);
    view_append_from(&plain->out, out, labels->output_spatial.at[s]);
    if (!op->window.at[s].reversal) continue;
    narrow(&plain->weights, s, plain->weights.dims[s] - 1, plain->weights.dims[s]);
    plain->weights.strides[s] *= -1;
  }
  view_append(&plain->input, groups,
              op->batch_group_count > 1 ? batch * batch_stride : features * feature_stride);
  view_append(&plain->input, features, feature_stride);
  view_append_from(&plain->weights, weights, labels->kernel_input_feature);
  view_append(&plain->weights, groups, outputs * output_stride);
  view_append(&plain->weights, outputs, output_stride);
  view_append_from(&plain->out, out, labels->output_feature);
}

/* Returns whether it ran the epilogue. */
static bool convolve_phases(convolution_run *run, const hlo_op *op, const array_view *input,
                            const array_view *weights, const array_view *out) {
  int64_t phases = 1;
  for (size_t s = 0; s < op->window.count; s++) phases *= phase_count(&op->window.at[s]);
  if (phases > 1) run->epilogue_call = NULL;
  bool finished = false;
  for (int64_t phase = 0; phase < phases; phase++) {
    plain_convolution plain;
    describe(&plain, op, input, weights, out);
    for (int64_t s = 0, rest = phase; s < plain.spatial; s++) {
      const window_dimension *shape = &op->window.at[s];
      select_phase(&plain, (int)s, shape, rest % phase_count(shape));
      rest /= phase_count(shape);
    }
    if (view_element_count(&plain.out)) finished = convolve_plain(run, &plain);
  }
  return finished;
}

/* False if an element is infinite or NaN, and also if a sum of some overflows. */
static bool seems_finite(const kernel_context *context, const array_view *floats) {
  enum { CHUNK = 1024 };
  int order[MAX_RANK], rank = view_memory_order(floats, order);
  array_view stored;
  view_begin(&stored, floats->data, floats->type);
  for (int i = 0; i < rank; i++) view_append_from(&stored, floats, order[i]);
  view_simplify(&stored);
  const tile_reducer *add = tile_reducer_for(context->isa, OP_ADD, stored.type);
  for (int64_t first = 0, count = view_element_count(&stored); first < count; first += CHUNK) {
    _Alignas(64) char tile[CHUNK * sizeof(double)], sum[sizeof(double)];
    int64_t length = lesser(CHUNK, count - first);
    view_read(&stored, first, length, tile);
    add->rows(sum, tile, 1, length, length);
    if (!isfinite(scalar_load(stored.type, sum, 0).f)) return false;
    run_spend(context->run, length);
  }
  return true;
}

static bool has_padding(window attributes) {
  for (size_t s = 0; s < attributes.count; s++)
    if (attributes.at[s].padding_low > 0 || attributes.at[s].padding_high > 0) return true;
  return false;
}

/* Padding counts for nothing, but zero times a weight that is not finite is NaN. Such weights are
 * for the reference. They spoil the sums, so it is enough to look at the smaller of the two arrays.
 */
static void run_convolution(const array_kernel *self, const kernel_context *context,
                            const kernel_call *call) {
  product_domain domain = ((const convolution_kernel *)self)->domain;
  const hlo_op *op = ((const convolution_kernel *)self)->op;
  if (view_element_count(call->results) == 0) return;
  hlo_type type = domain.kernels->type;
  array_view input = call->operands[0], weights = call->operands[1], out = call->results[0];
  kernel_retype(context, &input, type, domain.to_left);
  kernel_retype(context, &weights, type, domain.to_right);
  out.data = product_domain_sums(&domain, context, call);
  out.type = type;

  bool is_at_risk = type_is(type, KIND_FLOAT) && has_padding(op->window);
  bool checks_sums = is_at_risk && view_element_count(&out) < view_element_count(&weights);
  bool is_sound = !is_at_risk || checks_sums || seems_finite(context, &weights);
  convolution_run run = {context, domain.kernels,
                         .epilogue_call = checks_sums || domain.to_result ? NULL : call};
  if (is_sound && convolve_phases(&run, op, &input, &weights, &out)) return;
  if (checks_sums) is_sound = seems_finite(context, &out) || seems_finite(context, &weights);
  if (!is_sound) {
    kernel_ask_reference(op, context, call);
    domain.to_result = NULL;
  }
  product_domain_finish(&domain, context, call, out.data);
}

/* Whether the phases are few, and the padded input not much larger than the arrays themselves. */
static bool is_practical(const hlo_op *op) {
  if (!window_is_modest(op->window)) return false;
  double padded = 1, covered = 1, dilations = 1;
  for (size_t s = 0; s < op->window.count; s++) {
    const window_dimension *shape = &op->window.at[s];
    int64_t size = operand_shape(op, 0)->dims[op->labels->input_spatial.at[s]];
    padded *= (double)(size + greater(shape->padding_low, 0) + greater(shape->padding_high, 0));
    covered *= (double)(size + 1 + op->shape->dims[op->labels->output_spatial.at[s]]);
    dilations *= (double)shape->base_dilation;
  }
  return op->window.count <= MOST_SPATIAL && dilations <= MOST_PHASES && padded <= 16 * covered;
}

const array_kernel *prepare_convolution_kernel(arena *memory, const kernel_isa *isa,
                                               const hlo_op *op) {
  convolution_kernel made = {{"convolution", run_convolution, .takes_epilogue = true}, .op = op};
  if (!is_practical(op) || !product_domain_prepare(memory, isa, op, &made.domain)) return NULL;
  return arena_copy(memory, &made, 1, sizeof made);
}
