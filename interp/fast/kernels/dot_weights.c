/* Dots in f32 that read one side as weights: in registers for a few rows, and else a slab at a
 * time.
 */
#include "interp/fast/kernels/dot_side.h"

/* Up to so many rows, each of a few passes over the weights widens them again. */
enum { FEW_ROWS = 32 };

/* In f32 that saves no copy, and past so many rows pays only on packed weights. */
enum { FEW_F32_ROWS = 8 };

/* Up to so many rows, a plain product is the quicker way round a matrix that needs transposing. */
enum { SWAPPED_ROWS = 64 };

/* So few columns on the right make the left side the weights. */
enum { FEW_COLUMNS = 16 };

/* Along contiguous columns, each pass ends by adding up lanes, which takes this depth to repay. */
enum { DEPTH_PER_ROW = 8 };

/* Sums of stretches are added in order, which would lose too much of a longer depth. */
enum { LONGEST_DEPTH = 32768 };

/* Smaller matrices are widened whole, and thinner ones of f32 go to loops with less to set up. */
enum { LEAST_WEIGHTS = 1024, LEAST_LINE = 32 };

code_matrix codes_of_side(const dot_side *side, weight_codec codec) {
  code_matrix codes;
  codes.codec = codec;
  view_assign(&codes.batch, &side->batch);
  codes.depth_stride = view_last_stride(&side->depth, 1);
  codes.column_stride = view_last_stride(&side->free, 0);
  codes.panel_stride = WEIGHT_PANEL * codes.column_stride;
  return codes;
}

typedef struct rows_job {
  const kernel_isa *isa;
  const weights *weights;
  const dot_side *left;
  float *out, *more; /* The second takes the sums of each stretch after the first. */
  const tile_reducer *add;
  int64_t rows, chunk, chunks, stretch;
} rows_job;

static void multiply_chunks(void *context, int worker, int64_t begin, int64_t end) {
  const rows_job *job = context;
  const weights *w = job->weights;
  const array_view *lefts = &job->left->batch;
  for (int64_t task = begin; task < end; task++) {
    int64_t batch = task / job->chunks, first = task % job->chunks * job->chunk;
    int64_t corner = batch * job->rows * w->columns + first;
    int64_t columns = lesser(job->chunk, w->columns - first);
    float *left = (float *)lefts->data + view_offset(lefts, batch);
    for (int64_t k = 0; k < w->depth; k += job->stretch) {
      float_rows sums = {job->out + corner, w->columns};
      if (k) sums = (float_rows){job->more + worker * job->rows * job->chunk, job->chunk};
      weights_multiply(
          job->isa, w, (weight_range){batch, k, lesser(job->stretch, w->depth - k), first, columns},
          (float_rows){left + k, view_last_stride(&job->left->free, 0)}, job->rows, sums);
      for (int64_t r = 0; k && r < job->rows; r++)
        job->add->columns(job->out + corner + r * w->columns, sums.data + r * sums.stride, 1,
                          columns, columns);
    }
  }
}

static void widen_rows(const kernel_context *context, dot_side *side) {
  weight_codec codec;
  weight_codec_of(side->batch.type, &codec);
  rearrange(context, side, &side->depth);
  int64_t count = view_element_count(&side->batch) * view_element_count(&side->free) *
                  view_element_count(&side->depth);
  float *values = kernel_temporary(context, count, sizeof *values);
  context->isa->weights->widen(&codec, (float_rows){values, 0}, side->batch.data, 0, 1, count);
  side->batch.data = values;
  side->batch.type = HLO_F32;
}

static void multiply_few_rows(const kernel_context *context, const weights *w, dot_side *left,
                              float *out) {
  if (left->batch.type != HLO_F32)
    widen_rows(context, left);
  else if (!is_matrix(left) || !is_contiguous(&left->depth))
    rearrange(context, left, &left->depth);
  rows_job job = {context->isa, w, left, out, .rows = view_element_count(&left->free)};
  int64_t batches = view_element_count(&left->batch);
  int64_t parts = batches >= context->threads ? 1 : context->threads;
  parts = round_up(divide_up(w->columns, weights_most_columns(w)), parts);
  job.chunk = round_up(divide_up(w->columns, parts), WEIGHT_PANEL);
  job.chunks = divide_up(w->columns, job.chunk);
  job.stretch = w->codes.column_stride == 1 ? product_stretch(w->depth) : w->depth;
  if (job.stretch < w->depth) {
    job.add = tile_reducer_for(context->isa, OP_ADD, HLO_F32);
    job.more = kernel_temporary(context, context->threads * job.rows * job.chunk, sizeof *out);
  }
  parallel_for(
      context->run, context->threads, batches * job.chunks,
      200 + cost_of(divide_up(job.rows, PASS_ROWS) * lesser(job.chunk, w->columns), w->depth),
      multiply_chunks, &job);
}

/* `operand` is the call's that holds the codes. Returns whether it ran the call's epilogue. */
static bool multiply_by(const kernel_context *context, weights *w, dot_side *left,
                        const kernel_call *call, size_t operand, float *out) {
  int64_t rows = view_element_count(&left->free);
  bool are_few = rows <= (w->codes.codec.format == FORMAT_F32 ? FEW_F32_ROWS : FEW_ROWS) &&
                 w->depth <= LONGEST_DEPTH && weights_have_lines(w) &&
                 (w->codes.column_stride == 1 || w->depth >= DEPTH_PER_ROW * rows);
  const void *packed = use_packed_copy(context, call, operand, are_few, w);
  /* Either way gives the same bits then, and this one fetches ahead. */
  if (packed == w->codes.batch.data) are_few |= rows <= FEW_ROWS && w->depth <= PLAIN_DEPTH;
  if (are_few) {
    multiply_few_rows(context, w, left, out);
    return false;
  }
  weight_codec codec;
  weight_codec_of(left->batch.type, &codec);
  product problem = {product_kernels_for(context->isa, HLO_F32),
                     .depth = w->depth,
                     .columns = w->columns,
                     .packed = packed,
                     .weights = w,
                     .left_codec = codec.format == FORMAT_F32 ? NULL : &codec,
                     .call = operand ? call : NULL};
  run_blocked(context, &problem, left, out);
  return problem.call;
}

/* With the weights on the left, the product is that of the transposes, transposed. */
static void multiply_either_way(const kernel_context *context, weights *w, bool are_left,
                                dot_side *other, const kernel_call *call, float *out) {
  int64_t dims[] = {view_element_count(&other->batch), w->columns,
                    view_element_count(&other->free)};
  if (are_left && dims[2] > 1) {
    array_view result, turned;
    view_set_dense(&result, out, HLO_F32, dims, 3);
    view_assign(&turned, &result);
    turned.data = kernel_temporary(context, view_element_count(&result), sizeof *out);
    turned.strides[1] = 1, turned.strides[2] = w->columns;
    multiply_by(context, w, other, call, 0, turned.data);
    kernel_copy(context, &result, &turned);
  } else if (multiply_by(context, w, other, call, !are_left, out)) {
    return;
  }
  product_domain_finish(&(product_domain){0}, context, call, out);
}

/* The plain ways suit f32, unless they would wait for memory, transpose it, or miss a packed copy.
 */
static bool is_worth_coding(const dot_side *side, const dot_side *other, bool is_resident) {
  int64_t rows = view_element_count(&other->free), columns = view_element_count(&side->free);
  int64_t depth = view_element_count(&side->depth);
  if (side->batch.type != HLO_F32 || other->batch.type != HLO_F32)
    return cost_of(greater(rows, columns), depth) >= LEAST_WEIGHTS &&
           (depth <= LONGEST_DEPTH || lesser(rows, columns) > 1);
  if (!is_matrix(side) || lesser(columns, depth) < LEAST_LINE || depth > LONGEST_DEPTH ||
      (rows > FEW_F32_ROWS && !is_contiguous(&other->depth)))
    return false;
  if (is_contiguous(&side->depth) && rows > 1 && (rows <= FEW_F32_ROWS || rows > SWAPPED_ROWS))
    return true;
  return columns * depth >= LEAST_PACKED && (is_resident || rows <= PASS_ROWS);
}

bool multiply_coded(const kernel_context *context, dot_side *left, dot_side *right,
                    const kernel_call *call, float *out) {
  int64_t rows = view_element_count(&left->free), columns = view_element_count(&right->free);
  bool are_left = columns <= FEW_COLUMNS && columns < rows;

  if (are_left && columns > 1 && left->batch.type == HLO_F32 && right->batch.type == HLO_F32)
    return false;
  dot_side *side = are_left ? left : right, *other = are_left ? right : left;
  const hlo_literal *argument = call->arguments[!are_left];
  if (!is_worth_coding(side, other, argument && !argument->is_lent)) return false;
  if (!is_matrix(side)) rearrange(context, side, &side->free);
  weight_codec codec;
  weight_codec_of(side->batch.type, &codec);
  int64_t depth = view_element_count(&side->depth);
  weights w = {codes_of_side(side, codec), .depth = depth, .columns = are_left ? rows : columns,
               .group = depth};
  multiply_either_way(context, &w, are_left, other, call, out);
  return true;
}

void multiply_quantized(const kernel_context *context, const quantized_side *quantized,
                        dot_side *other, const kernel_call *call, float *out) {
  quantized_side side = *quantized;
  weights *w = &side.weights;
  w->codes.batch.data = call->operands[!side.is_left].data;
  const array_view *operands = call->operands + 2;
  if (side.has_zeros) w->zeros = &side.zeros, side.zeros.batch.data = operands++->data;
  if (side.has_scales) w->scales = &side.scales, side.scales.batch.data = operands->data;
  multiply_either_way(context, w, side.is_left, other, call, out);
}
