/* Turns a dot into a batch of tiny products, of products with a vector, or of blocked products. */
#include "hlo/base/memory.h"
#include "interp/fast/kernels/dot_side.h"
#include "interp/fast/kernels/families.h"

/* Multiply-adds, on elements or on vectors, in a whole dot that is bound to fixed sizes. */
enum { SMALL_DOT = 600 };

/* So many terms are slow to add in order. */
enum { LONG_SUM = 48 };

/* So few rows on the left do not repay a converted or an expanded copy of the right side. */
enum { FEW_ROWS = 8, LEAST_WIDENED_ROW = 64, MOST_COMPLEX_DEPTH = 64 };

enum { DEPTH_GRAIN = 64 };

/* A result this small gives the threads too few blocks, so they share a long depth instead. */
enum { FEW_RESULTS = 512, LEAST_DEPTH_PART = 1024, LEAST_PART_WORK = 32768, MOST_DEPTH_PARTS = 16 };

enum { FEW_COLUMNS = 32 };

typedef struct dot_kernel {
  array_kernel kernel;
  product_domain domain;
  const dot_attributes *dims;
  const tile_kernel *negate; /* Set if the dot is complex. */
  bool left_is_vector;       /* At every size. */
  bool has_codecs;           /* It sums in f32, and weights.h can read both sides. */
  const quantized_side *quantized;
} dot_kernel;

void split_side(dot_side *side, const array_view *operand, int_list batch, int_list contracting) {
  view_begin(&side->batch, operand->data, operand->type);
  view_begin(&side->free, NULL, operand->type);
  view_begin(&side->depth, NULL, operand->type);
  uint32_t named = dimension_set(batch) | dimension_set(contracting);
  for (size_t i = 0; i < batch.count; i++) view_append_from(&side->batch, operand, batch.at[i]);
  for (size_t i = 0; i < contracting.count; i++)
    view_append_from(&side->depth, operand, contracting.at[i]);
  for (int d = 0; d < operand->rank; d++)
    if (!set_has(named, d)) view_append_from(&side->free, operand, d);
  view_simplify(&side->batch);
  view_simplify(&side->free);
  view_simplify(&side->depth);
}

static void load_side(const kernel_context *context, const dot_kernel *dot, dot_side *side,
                      const array_view *operand, bool is_left) {
  const tile_kernel *convert = is_left ? dot->domain.to_left : dot->domain.to_right;
  array_view converted;
  if (convert) {
    view_assign(&converted, operand);
    kernel_retype(context, &converted, dot->domain.kernels->type, convert);
    operand = &converted;
  }
  split_side(side, operand, is_left ? dot->dims->lhs_batch : dot->dims->rhs_batch,
             is_left ? dot->dims->lhs_contracting : dot->dims->rhs_contracting);
}

void rearrange(const kernel_context *context, dot_side *side, array_view *inner) {
  array_view *roles[] = {&side->batch, inner == &side->free ? &side->depth : &side->free, inner};
  array_view whole;
  view_begin(&whole, side->batch.data, side->batch.type);
  for (int i = 0; i < 3; i++)
    for (int d = 0; d < roles[i]->rank; d++) view_append_from(&whole, roles[i], d);
  kernel_make_dense(context, &whole);
  side->batch.data = whole.data;
  for (int i = 0, at = 0; i < 3; i++) {
    for (int d = 0; d < roles[i]->rank; d++) roles[i]->strides[d] = whole.strides[at++];
    view_simplify(roles[i]);
  }
}

static void describe_right(const kernel_context *context, product *problem, dot_side *right) {
  if (!is_matrix(right)) rearrange(context, right, &right->free);
  view_assign(&problem->right, &right->batch);
  problem->depth = view_element_count(&right->depth);
  problem->columns = view_element_count(&right->free);
  problem->right_depth_stride = view_last_stride(&right->depth, 0);
  problem->right_column_stride = view_last_stride(&right->free, 1);
}

/* Whether a transposed left side is used too few times to repay a copy. Its elements then each make
 * a segment. */
static bool is_read_transposed(const product *problem, const dot_side *left) {
  return is_contiguous(&left->free) && problem->columns <= FEW_COLUMNS && !problem->left_codec &&
         !problem->weights;
}

void run_blocked(const kernel_context *context, product *problem, dot_side *left, void *out) {
  view_begin(&problem->segments, NULL, HLO_NO_TYPE);
  if (!is_contiguous(&left->depth) && is_read_transposed(problem, left)) {
    view_assign(&problem->segments, &left->depth);
    problem->depth = 1;
  } else if (!is_contiguous(&left->depth)) {
    rearrange(context, left, &left->depth);
  }
  view_assign(&problem->left, &left->batch);
  view_assign(&problem->rows, &left->free);
  problem->out = out;
  problem->out_row_stride = problem->columns;
  problem->out_batch_stride = view_element_count(&left->free) * problem->columns;
  product_run(context, problem);
}

/* Whether transposing the result and a short left side is cheaper than transposing the right. */
static bool is_better_swapped(const dot_side *left, const dot_side *right) {
  int64_t rows = view_element_count(&left->free);
  return is_contiguous(&right->depth) && rows <= 64 &&
         2 * rows <= view_element_count(&right->depth) &&
         4 * rows <= view_element_count(&right->free);
}

static void run_swapped(const kernel_context *context, product *problem, dot_side *left,
                        dot_side *right, void *out) {
  int64_t dims[] = {view_element_count(&left->batch), view_element_count(&left->free),
                    view_element_count(&right->free)};
  array_view result, swapped;
  view_set_dense(&result, out, problem->kernels->type, dims, 3);
  view_assign(&swapped, &result);
  swapped.data = kernel_temporary(context, view_element_count(&result), type_size(result.type));
  swapped.strides[1] = 1, swapped.strides[2] = dims[1];
  rearrange(context, left, &left->free);
  describe_right(context, problem, left);
  problem->call = NULL;
  run_blocked(context, problem, right, swapped.data);
  kernel_copy(context, &result, &swapped);
}

/* Returns whether it ran the epilogue of `problem->call`. */
static bool multiply_sides(const kernel_context *context, product *problem, dot_side *left,
                           dot_side *right, void *out) {
  if (multiply_small(context, problem->kernels, out, left, right)) return false;
  if (!left->free.rank || !right->free.rank) {
    bool swaps = left->free.rank > 0;
    multiply_vectors(context, problem->kernels, out, swaps ? right : left, swaps ? left : right,
                     NULL);
    return false;
  }
  if (is_better_swapped(left, right)) {
    run_swapped(context, problem, left, right, out);
    return false;
  }
  describe_right(context, problem, right);
  run_blocked(context, problem, left, out);
  return problem->call;
}

/* Makes a batch of `parts` pieces of the side's depth, from `first` on. */
static void cut_side(dot_side *cut, const dot_side *side, int64_t first, int64_t parts,
                     int64_t length) {
  int64_t stride = side->depth.strides[0];
  *cut = *side;
  cut->batch.data = element_at(side->batch.data, first * stride, type_size(side->batch.type));
  if (parts > 1) view_append(&cut->batch, parts, length * stride);
  cut->depth.dims[0] = length;
  view_simplify(&cut->depth);
}

/* Multiplies parts of a long depth as a batch, and adds them up. Sizes alone decide the parts. */
static bool run_deep(const kernel_context *context, product *problem, const dot_side *left,
                     const dot_side *right, void *out) {
  if (left->batch.rank || left->depth.rank != 1 || right->depth.rank != 1) return false;
  int64_t count = view_element_count(&left->free) * view_element_count(&right->free);
  int64_t depth = left->depth.dims[0];
  int64_t length = round_up(divide_up(depth, MOST_DEPTH_PARTS), DEPTH_GRAIN);
  if (count > FEW_RESULTS || length < greater(LEAST_DEPTH_PART, LEAST_PART_WORK / count))
    return false;
  hlo_type type = problem->kernels->type;
  int64_t parts = (depth - 1) / length, done = parts * length;
  void *sums = kernel_temporary(context, parts * count, type_size(type));
  problem->call = NULL;
  dot_side left_part, right_part;
  cut_side(&left_part, left, 0, parts, length);
  cut_side(&right_part, right, 0, parts, length);
  multiply_sides(context, problem, &left_part, &right_part, sums);
  cut_side(&left_part, left, done, 1, depth - done);
  cut_side(&right_part, right, done, 1, depth - done);
  multiply_sides(context, problem, &left_part, &right_part, out);
  tile_reducer_for(context->isa, OP_ADD, type)->columns(out, sums, parts, count, count);
  return true;
}

/* Read as reals, a complex left side times the block matrix of (re, im; -im, re) is the result. */
static void split_complex(const kernel_context *context, const dot_kernel *dot, dot_side *left,
                          dot_side *right) {
  rearrange(context, left, &left->depth);
  rearrange(context, right, &right->free);
  hlo_type type = dot->domain.kernels->type;
  size_t size = type_size(type);
  int64_t batches = view_element_count(&left->batch), rows = view_element_count(&left->free);
  int64_t depth = view_element_count(&left->depth), columns = view_element_count(&right->free);
  char *blocks = kernel_temporary(context, batches * depth * columns, 4 * size);
  for (int64_t line = 0; line < batches * depth; line++) {
    const char *from = element_at(right->batch.data, 2 * line * columns, size);
    char *upper = element_at(blocks, 4 * line * columns, size),
         *lower = element_at(upper, 2 * columns, size);
    dot->negate->run(dot->negate, upper, from, NULL, NULL, 2 * columns);
    copy_matrix(size, (matrix_view){lower, 0, 2}, (matrix_view){upper + size, 0, 2}, 1, columns);
    copy_matrix(size, (matrix_view){lower + size, 0, 2}, (matrix_view){(char *)from, 0, 2}, 1,
                columns);
    memcpy(upper, from, 2 * (size_t)columns * size);
    run_spend(context->run, columns);
  }
  array_view real;
  view_set_dense(&real, left->batch.data, type, (int64_t[]){batches, rows, 2 * depth}, 3);
  split_side(left, &real, INTS(0), INTS(2));
  view_set_dense(&real, blocks, type, (int64_t[]){batches, 2 * depth, 2 * columns}, 3);
  split_side(right, &real, INTS(0), INTS(1));
}

/* Whether the side has long contiguous lines, each of which can be converted as it is read. */
static bool widens_by_lines(const dot_side *side) {
  const array_view *line =
      side->free.rank == 1 && is_contiguous(&side->free) ? &side->free : &side->depth;
  return is_matrix(side) && is_contiguous(line) && view_element_count(line) >= LEAST_WIDENED_ROW;
}

/* Returns false, and does nothing, unless a few vectors meet a matrix that must be converted. */
static bool run_widening(const kernel_context *context, const dot_kernel *dot,
                         const kernel_call *call, void *out) {
  const product_domain *domain = &dot->domain;
  if (call->packed || (!domain->to_left && !domain->to_right)) return false;
  dot_side left, right;
  split_side(&left, &call->operands[0], dot->dims->lhs_batch, dot->dims->lhs_contracting);
  split_side(&right, &call->operands[1], dot->dims->rhs_batch, dot->dims->rhs_contracting);
  if (!view_element_count(&left.depth)) return false;
  if (domain->to_left && !right.free.rank && left.free.rank && widens_by_lines(&left)) {
    load_side(context, dot, &right, &call->operands[1], false);
    multiply_vectors(context, domain->kernels, out, &right, &left, domain->to_left);
    return true;
  }
  if (!domain->to_right || view_element_count(&left.free) > FEW_ROWS || !right.free.rank ||
      !widens_by_lines(&right))
    return false;
  load_side(context, dot, &left, &call->operands[0], true);
  multiply_vectors(context, domain->kernels, out, &left, &right, domain->to_right);
  return true;
}

static bool has_few_complex_rows(const dot_side *left) {
  return view_element_count(&left->free) <= FEW_ROWS &&
         view_element_count(&left->depth) <= MOST_COMPLEX_DEPTH;
}

/* Returns false, and does nothing, unless it reads a side as weights. */
static bool run_coded(const kernel_context *context, const dot_kernel *dot, const kernel_call *call,
                      void *out) {
  if (!dot->has_codecs || call->packed) return false;
  kernel_call summing = *call;
  if (dot->domain.to_result) summing.epilogue = NULL;
  const quantized_side *quantized = dot->quantized;
  dot_side left, right;
  if (!quantized || !quantized->is_left)
    split_side(&left, &call->operands[0], dot->dims->lhs_batch, dot->dims->lhs_contracting);
  if (!quantized || quantized->is_left)
    split_side(&right, &call->operands[1], dot->dims->rhs_batch, dot->dims->rhs_contracting);
  if (quantized)
    multiply_quantized(context, quantized, quantized->is_left ? &right : &left, &summing, out);
  else if (!view_element_count(&left.depth) ||
           !multiply_coded(context, &left, &right, &summing, out))
    return false;
  if (dot->domain.to_result) product_domain_finish(&dot->domain, context, call, out);
  return true;
}

static void run_dot(const array_kernel *self, const kernel_context *context,
                    const kernel_call *call) {
  const dot_kernel *dot = (const dot_kernel *)self;
  int64_t count = view_element_count(call->results);
  if (count == 0) return;
  void *out = product_domain_sums(&dot->domain, context, call);
  if (run_coded(context, dot, call, out)) return;
  if (run_widening(context, dot, call, out)) {
    product_domain_finish(&dot->domain, context, call, out);
    return;
  }
  product problem;
  problem.kernels = dot->domain.kernels;
  problem.packed = call->packed;
  problem.weights = NULL;
  problem.left_codec = NULL;
  problem.call = dot->domain.to_result || dot->negate ? NULL : call;
  bool finished = false;
  dot_side left, right;
  load_side(context, dot, &left, &call->operands[0], true);
  if (view_element_count(&left.depth) == 0) {
    memset(out, 0, (size_t)count * type_size(problem.kernels->type) * (dot->negate ? 2 : 1));
  } else if (call->packed) {
    problem.depth = view_element_count(&left.depth);
    problem.columns = count / view_element_count(&left.batch) / view_element_count(&left.free);
    run_blocked(context, &problem, &left, out);
    finished = problem.call;
  } else {
    load_side(context, dot, &right, &call->operands[1], false);
    if (dot->negate && has_few_complex_rows(&left)) {
      multiply_complex_rows(context, problem.kernels, out, &left, &right);
    } else {
      if (dot->negate) split_complex(context, dot, &left, &right);
      if (!run_deep(context, &problem, &left, &right, out))
        finished = multiply_sides(context, &problem, &left, &right, out);
    }
  }
  if (!finished) product_domain_finish(&dot->domain, context, call, out);
}

static size_t dot_packed_size(const array_kernel *self, const array_view *operand) {
  const dot_kernel *dot = (const dot_kernel *)self;
  const product_kernels *kernels = dot->domain.kernels;
  dot_side right;
  split_side(&right, operand, dot->dims->rhs_batch, dot->dims->rhs_contracting);
  int64_t columns = view_element_count(&right.free);
  if (dot->has_codecs && (dot->domain.to_left || dot->domain.to_right)) return 0;
  if (columns < 8 || dot->negate || is_narrow(kernels, view_element_count(&right.depth), columns) ||
      (dot->left_is_vector && (!dot->domain.to_right || widens_by_lines(&right))))
    return 0;
  int64_t lines = view_element_count(&right.batch) * view_element_count(&right.depth);
  return memory_product((size_t)lines,
                        (size_t)round_up(columns, kernels->panel_width) * type_size(kernels->type));
}

static void dot_pack(const array_kernel *self, const kernel_context *context,
                     const array_view *operand, void *packed) {
  const dot_kernel *dot = (const dot_kernel *)self;
  dot_side right;
  load_side(context, dot, &right, operand, false);
  product problem = {.kernels = dot->domain.kernels};
  describe_right(context, &problem, &right);
  product_pack(context, &problem, packed);
}

const array_kernel *prepare_dot_kernel(arena *memory, const kernel_isa *isa, const hlo_op *op) {
  dot_kernel dot = {
      {"dot", run_dot, .takes_epilogue = true, .packed_size = dot_packed_size, dot_pack},
      .dims = &op->dot};
  hlo_type type = op->shape->type, part = type_real_of(type);
  if (part != type && operand_shape(op, 0)->type == type && operand_shape(op, 1)->type == type) {
    dot.domain.kernels = product_kernels_for(isa, part);
    dot.negate = tile_prepare_simple(memory, isa, OP_NEGATE, part, 0);
  } else if (!product_domain_prepare(memory, isa, op, &dot.domain)) {
    return NULL;
  }
  const hlo_shape *left = operand_shape(op, 0);
  weight_codec codec;
  dot.has_codecs = dot.domain.kernels->type == HLO_F32 && weight_codec_of(left->type, &codec) &&
                   weight_codec_of(operand_shape(op, 1)->type, &codec);
  uint32_t named = dimension_set(op->dot.lhs_batch) | dimension_set(op->dot.lhs_contracting);
  dot.left_is_vector = true;
  for (int d = 0; d < left->rank; d++)
    dot.left_is_vector &= set_has(named, d) || left->dims[d] == 1;
  return arena_copy(memory, &dot, 1, sizeof dot);
}

const array_kernel *prepare_coded_dot(arena *memory, const kernel_isa *isa, const hlo_op *op,
                                      hlo_type left, hlo_type right,
                                      const quantized_side *quantized) {
  dot_kernel dot = {{"dot", run_dot, .takes_epilogue = true, .is_pattern = true},
                    .dims = &op->dot,
                    .has_codecs = true};
  product_domain_of(memory, isa, left, right, op->shape->type, &dot.domain);
  if (quantized) dot.quantized = arena_copy(memory, quantized, 1, sizeof *quantized);
  return arena_copy(memory, &dot, 1, sizeof dot);
}

const tile_kernel *kernel_prepare_small_dot(arena *memory, const kernel_isa *isa, const hlo_op *op,
                                            const array_view *lhs, const array_view *rhs) {
  product_domain domain;
  if (!product_domain_prepare(memory, isa, op, &domain) || domain.to_left || domain.to_right ||
      domain.to_result || !view_element_count(lhs) || !view_element_count(rhs))
    return NULL;
  dot_side left, right;
  split_side(&left, lhs, op->dot.lhs_batch, op->dot.lhs_contracting);
  split_side(&right, rhs, op->dot.rhs_batch, op->dot.rhs_contracting);
  small_product small;
  int64_t most = SMALL_DOT / view_element_count(&left.batch);
  bool is_small = describe_small(&small, domain.kernels, &left, &right, most);
  const tile_kernel *found = is_small && small.depth < LONG_SUM
                                 ? NULL
                                 : bind_vector_product(memory, domain.kernels, &left, &right);
  return found || !is_small ? found : arena_copy(memory, &small, 1, sizeof small);
}
