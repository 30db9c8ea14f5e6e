/* Translates small reductions and scans. Floats are combined in the order that the
 * kernels state, and what has no such order calls its kernel. */
#include "interp/fast/codegen/translator.h"

#include "interp/fast/run/steps.h"

/* simd/reduce.c takes a row of fewer than ORDERED_ROW elements from left to right. It takes fewer
 * than ORDERED_COLUMN rows from the top, and all but products go a GROUP at a time while they can,
 * as total + ((a + b) + (c + d)). Its scans have groups too. Complex sums go another way. */
enum { ORDERED_ROW = 16, ORDERED_COLUMN = 64, GROUP = 4 };

enum { MOST_COMBINED = 128 };

static number combine(translator *t, opcode code, number a, number b) {
  number combined = number_combine(t->f, code, a, b);
  if (!combined.part[0]) refuse("a reduction of a rare type");
  return combined;
}

typedef struct reducing_kernel {
  tile_kernel kernel;
  small_reduction reduction;
  int64_t element_size;
} reducing_kernel;

static void run_reducing_kernel(const tile_kernel *self, void *out, const void *in,
                                const void *initial, const void *unused, int64_t count) {
  (void)unused, (void)count;
  const reducing_kernel *kernel = (const reducing_kernel *)self;
  reduce_small(&kernel->reduction, out, in, initial, kernel->element_size);
}

static array *reduce_rows(translator *t, const small_reduction *r, array *in, number initial) {
  number *totals = NEW_ARRAY(scratch(), number, (size_t)r->outer);
  for (int64_t row = 0; row < r->outer; row++) {
    number total = array_element(t->f, in, row * r->length);
    for (int64_t i = 1; i < r->length; i++)
      total = combine(t, r->code, total, array_element(t->f, in, row * r->length + i));
    totals[row] = combine(t, r->code, total, initial);
  }
  return array_of_numbers(in->type, r->outer, totals, 1);
}

static array *row_of(translator *t, const small_reduction *r, array *in, int64_t row) {
  array *part = array_stretch(t->f, in, ssa_constant(t->f, SSA_WORD, row * r->inner), r->inner);
  return part->numbers || in->count < FEWEST_IN_VECTORS ? part : array_in_vectors(t->f, part);
}

static array *reduce_columns(translator *t, const small_reduction *r, array *in, number initial,
                             int64_t first) {
  array *totals = array_splat(initial, r->inner), *halves[2];
  int64_t row = first, end = first + r->length;
  for (; r->code != OP_MULTIPLY && row + GROUP <= end; row += GROUP) {
    for (int h = 0; h < 2; h++)
      halves[h] = array_binary(t->f, r->code, row_of(t, r, in, row + 2 * h),
                               row_of(t, r, in, row + 2 * h + 1));
    totals = array_binary(t->f, r->code, totals, array_binary(t->f, r->code, halves[0], halves[1]));
  }
  for (; row < end; row++) totals = array_binary(t->f, r->code, totals, row_of(t, r, in, row));
  return totals;
}

array *reduce_array(translator *t, const small_reduction *r, array *in, number initial) {
  int64_t count = r->outer * r->inner;
  bool has_order = r->length < (r->inner == 1 ? ORDERED_ROW : ORDERED_COLUMN) &&
                   !type_is(in->type, KIND_COMPLEX);
  bool is_by_vectors = r->inner >= FEWEST_LANES && type_has_lanes(in->type);
  if (!has_order || in->count > (is_by_vectors ? MOST_UNROLLED : MOST_COMBINED)) {
    reducing_kernel kernel = {
        {run_reducing_kernel, (int)r->length}, *r, (int64_t)type_size(in->type)};
    const reducing_kernel *kept = arena_copy(t->memory, &kernel, 1, sizeof kernel);
    return array_by_kernel(t->f, &kept->kernel, in->type, count,
                           (array *[]){in, array_splat(initial, 1)}, 2);
  }
  if (r->inner == 1) return reduce_rows(t, r, in, initial);
  array **blocks = NEW_ARRAY(scratch(), array *, (size_t)r->outer);
  for (int64_t block = 0; block < r->outer; block++)
    blocks[block] = reduce_columns(t, r, in, initial, block * r->length);
  return array_of_rows(t->f, blocks, r->outer);
}

/* Replaces the first two of the reducer's four parameters with its results. */
static void apply_pair_reducer(translator *t, const hlo_computation *reducer, array **parameters) {
  array **values = NEW_ARRAY(scratch(), array *, reducer->op_count);
  for (size_t i = 0; i < reducer->op_count; i++) {
    const hlo_op *op = reducer->ops[i];
    if (op->opcode == OP_PARAMETER) values[i] = parameters[op->parameter_number];
    if (op->opcode == OP_PARAMETER || op == reducer->root) continue;
    if (!(op_row(op)->flags & ELEMENTWISE) || op->operand_count > 3) refuse("such an argmax");
    array *in[3];
    for (size_t k = 0; k < op->operand_count; k++) in[k] = values[op->operands[k]->index];
    formula how = {.code = op->opcode, .attributes = op};
    values[i] = array_compute(
        t->f, &(operation){&how, op->shape->type, .arity = (int)op->operand_count}, in);
  }
  for (int k = 0; k < 2; k++) parameters[k] = values[reducer->root->operands[k]->index];
}

/* The elements as [outer, length, inner], around a dimension. */
static small_reduction shape_around(const translator *t, const array_ref *in, int axis) {
  int64_t inner = fixed_count(t, in->dims + axis + 1, in->rank - axis - 1);
  if (unrolled_count(t, in->dims, in->rank) >
      (inner < FEWEST_LANES ? MOST_COMBINED / 2 : MOST_UNROLLED))
    refuse("a long scan");
  return (small_reduction){.outer = fixed_count(t, in->dims, axis),
                           .length = fixed_size(t, in->dims[axis]),
                           .inner = inner};
}

/* The kernel gives what the reducer gives when it takes the pairs in order. */
static void translate_argmax(translator *t, const step *s) {
  small_reduction r = shape_around(t, s->in, (int)s->op->dimensions.at[0]);
  array *in[2] = {read_array(t, s->in), read_array(t, &s->in[1])};
  array **results = NEW_ARRAY(scratch(), array *, 2 * (size_t)r.outer);
  for (int64_t block = 0; block < r.outer; block++) {
    array *pairs[4];
    for (int k = 0; k < 2; k++) pairs[k] = array_splat(read_scalar(t, &s->in[2 + k]), r.inner);
    for (int64_t i = 0; i < r.length; i++) {
      for (int k = 0; k < 2; k++) pairs[2 + k] = row_of(t, &r, in[k], block * r.length + i);
      apply_pair_reducer(t, s->op->callees[0], pairs);
    }
    for (int k = 0; k < 2; k++) results[k * r.outer + block] = pairs[k];
  }
  for (int k = 0; k < 2; k++)
    set_array(t, &s->out[k], array_of_rows(t->f, results + k * r.outer, r.outer));
}

/* For a sum it is +0, which frontends use. */
static bool is_identity(translator *t, opcode code, number value) {
  scalar identity = {0};
  if (code != OP_ADD) scalar_store(value.type, &identity, 0, reduction_identity(code, value.type));
  return number_constant(t->f, value.type, &identity).part[0] == value.part[0];
}

/* A cumulative sum, or the like, of one line. */
static void translate_scan(translator *t, const step *s) {
  const window_dimension *along = s->op->window.at;
  opcode code = computation_as_binary_op(s->op->callees[0])->opcode;
  int64_t length = s->in->rank == 1 ? shape_around(t, s->in, 0).length : 0;
  number total = read_scalar(t, &s->in[1]), part = total;
  if (length < 2 || along->size != length || along->padding_low != length - 1 ||
      along->stride != 1 || along->window_dilation != 1 ||
      fixed_size(t, s->out->dims[0]) != length ||
      tile_reducer_type(code, total.type) != total.type || code == OP_MULTIPLY ||
      !is_identity(t, code, total))
    refuse("such windows");
  array *in = read_array(t, s->in);
  number *numbers = NEW_ARRAY(scratch(), number, (size_t)length);
  for (int64_t i = 0; i < length; i++) {
    number next = array_element(t->f, in, i);
    bool continues = i % GROUP && i < length - length % GROUP;
    if (!continues && i) total = numbers[i - 1];
    part = continues ? combine(t, code, part, next) : next;
    numbers[i] = combine(t, code, total, part);
  }
  set_array(t, s->out, array_of_numbers(total.type, length, numbers, 1));
}

void translate_kernel(translator *t, const step *s) {
  if (!s->kernel->is_pattern && s->op->opcode == OP_REDUCE)
    translate_argmax(t, s);
  else if (!s->kernel->is_pattern && s->op->opcode == OP_REDUCE_WINDOW)
    translate_scan(t, s);
  else
    refuse("this kernel");
}
