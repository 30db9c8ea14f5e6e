/* Translates small reductions, scans and products. Floats are combined in the order that the
 * kernels state, and what has no such order calls its kernel. */
#include "interp/fast/codegen/translator.h"

#include "interp/fast/kernels/isa.h"
#include "interp/fast/run/steps.h"

/* simd/reduce.c takes a row of fewer than ORDERED_ROW elements from left to right. It takes fewer
 * than ORDERED_COLUMN rows from the top, and all but products go a GROUP at a time while they can,
 * as total + ((a + b) + (c + d)). Its scans have groups too. */
enum { ORDERED_ROW = 16, ORDERED_COLUMN = 64, GROUP = 4 };

enum { MOST_COMBINED = 128, MOST_MULTIPLIED = 256 };

static number combine(translator *t, opcode code, number a, number b) {
  number combined = number_combine(t->f, code, a, b);
  if (!combined.part[0]) refuse("a reduction of a rare type");
  return combined;
}

static array *combine_arrays(translator *t, opcode code, array *a, array *b) {
  return array_compute(t->f, &(operation){&(formula){.code = code}, a->type, .arity = 2},
                       (array *[]){a, b});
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
  return array_stretch(t->f, in, ssa_constant(t->f, SSA_WORD, row * r->inner), r->inner);
}

static array *reduce_columns(translator *t, const small_reduction *r, array *in, number initial,
                             int64_t first) {
  array *totals = array_splat(initial, r->inner), *halves[2];
  int64_t row = first, end = first + r->length;
  for (; r->code != OP_MULTIPLY && row + GROUP <= end; row += GROUP) {
    for (int h = 0; h < 2; h++)
      halves[h] = combine_arrays(t, r->code, row_of(t, r, in, row + 2 * h),
                                 row_of(t, r, in, row + 2 * h + 1));
    totals = combine_arrays(t, r->code, totals, combine_arrays(t, r->code, halves[0], halves[1]));
  }
  for (; row < end; row++) totals = combine_arrays(t, r->code, totals, row_of(t, r, in, row));
  return totals;
}

array *reduce_array(translator *t, const small_reduction *r, array *in, number initial) {
  int64_t count = r->outer * r->inner;
  bool has_order = r->length < (r->inner == 1 ? ORDERED_ROW : ORDERED_COLUMN);
  if (has_order && r->inner > 1 && r->outer == 1) return reduce_columns(t, r, in, initial, 0);
  if (!has_order || in->count > MOST_COMBINED) {
    reducing_kernel kernel = {
        {run_reducing_kernel, (int)r->length}, *r, (int64_t)type_size(in->type)};
    const reducing_kernel *kept = arena_copy(t->memory, &kernel, 1, sizeof kernel);
    return array_by_kernel(t->f, &kept->kernel, in->type, count,
                           (array *[]){in, array_splat(initial, 1)}, 2);
  }
  if (r->inner == 1) return reduce_rows(t, r, in, initial);
  number *numbers = NEW_ARRAY(scratch(), number, (size_t)count);
  for (int64_t block = 0; block < r->outer; block++) {
    array *totals = reduce_columns(t, r, in, initial, block * r->length);
    for (int64_t i = 0; i < r->inner; i++)
      numbers[block * r->inner + i] = array_element(t->f, totals, i);
  }
  return array_of_numbers(in->type, count, numbers, 1);
}

/* One operand of a small product. */
typedef struct factor {
  array *whole;
  ssa_value start;
  int64_t batch, row, column, depth; /* Strides. */
} factor;

static number factor_element(translator *t, const small_product *p, const factor *side, int64_t i,
                             int64_t k) {
  int64_t offset = i / (p->rows * p->columns) * side->batch + i / p->columns % p->rows * side->row +
                   i % p->columns * side->column + k * side->depth;
  return array_element_at(t->f, side->whole, side->start, offset);
}

static bool is_one_per_term(const small_product *p, const factor *side) {
  return (p->batches == 1 || !side->batch) && (p->rows == 1 || !side->row) &&
         (p->columns == 1 || !side->column);
}

/* Whether vectors of the terms' factors cost nothing on each pass. */
static bool suits_vectors(const translator *t, const small_product *p, const factor *side) {
  return is_one_per_term(p, side) ||
         (array_is_invariant(t->f, side->whole) && ssa_at(t->f, side->start)->op == SSA_CONSTANT);
}

static array *factors_of_term(translator *t, const small_product *p, const factor *side,
                              int64_t count, int64_t k) {
  if (is_one_per_term(p, side)) return array_splat(factor_element(t, p, side, 0, k), count);
  if (p->batches * p->rows == 1 && side->column == 1)
    return array_stretch(t->f, side->whole,
                         ssa_with_number(t->f, SSA_ADD, side->start, k * side->depth), count);
  number *numbers = NEW_ARRAY(scratch(), number, (size_t)count);
  for (int64_t i = 0; i < count; i++) numbers[i] = factor_element(t, p, side, i, k);
  return array_of_numbers(side->whole->type, count, numbers, 1);
}

/* All that lies between the first element and the last. */
static array *span_of(translator *t, const small_product *p, const factor *side) {
  if (side->batch < 0 || side->row < 0 || side->column < 0 || side->depth < 0 ||
      side->whole->count < 0)
    refuse("a product of such views");
  int64_t last = (p->batches - 1) * side->batch + (p->rows - 1) * side->row +
                 (p->columns - 1) * side->column + (p->depth - 1) * side->depth;
  return array_stretch(t->f, side->whole, side->start, last + 1);
}

void translate_dot(translator *t, const step *s) {
  const small_product *p = (const small_product *)s->compute.kernel;
  hlo_type type = s->out->type;
  int64_t count = fixed_count(t, s->out->dims, s->out->rank);
  factor left = {slot_value(t, s->in), term_value(t, s->in->offset), p->left.batch, p->left.free, 0,
                 p->left.depth};
  factor right = {slot_value(t, &s->in[1]),
                  term_value(t, s->in[1].offset),
                  p->right.batch,
                  0,
                  p->right.free,
                  p->right.depth};
  array *sums = array_splat(number_constant(t->f, type, &(scalar){.c = 0}), count);
  if (s->in->type != type || s->in[1].type != type) refuse("a product of mixed types");
  if (count >= FEWEST_IN_VECTORS && suits_vectors(t, p, &left) && suits_vectors(t, p, &right)) {
    for (int64_t k = 0; k < p->depth; k++) {
      array *terms = combine_arrays(t, OP_MULTIPLY, factors_of_term(t, p, &left, count, k),
                                    factors_of_term(t, p, &right, count, k));
      sums = combine_arrays(t, OP_ADD, sums, terms);
    }
  } else if (count * p->depth <= MOST_MULTIPLIED) {
    number *numbers = NEW_ARRAY(scratch(), number, (size_t)count);
    for (int64_t i = 0; i < count; i++) {
      numbers[i] = *sums->numbers;
      for (int64_t k = 0; k < p->depth; k++) {
        number term = combine(t, OP_MULTIPLY, factor_element(t, p, &left, i, k),
                              factor_element(t, p, &right, i, k));
        numbers[i] = combine(t, OP_ADD, numbers[i], term);
      }
    }
    sums = array_of_numbers(type, count, numbers, 1);
  } else {
    sums = array_by_kernel(t->f, &p->kernel, type, count,
                           (array *[]){span_of(t, p, &left), span_of(t, p, &right)}, 2);
  }
  set_array(t, s->out, sums);
}

/* Replaces the first two of the reducer's four parameters with its results. */
static void apply_pair_reducer(translator *t, const hlo_computation *reducer, number *parameters) {
  number *values = NEW_ARRAY(scratch(), number, reducer->op_count);
  for (size_t i = 0; i < reducer->op_count; i++) {
    const hlo_op *op = reducer->ops[i];
    number in[3] = {0};
    for (size_t k = 0; k < op->operand_count && k < 3; k++) in[k] = values[op->operands[k]->index];
    if (op->opcode == OP_PARAMETER)
      values[i] = parameters[op->parameter_number];
    else if (op_row(op)->flags & ELEMENTWISE)
      values[i] = number_compute(t->f, &(formula){.code = op->opcode, .attributes = op},
                                 op->shape->type, in);
  }
  for (int k = 0; k < 2; k++)
    if (!(parameters[k] = values[reducer->root->operands[k]->index]).part[0])
      refuse("an argmax of a rare type");
}

/* The elements as [outer, length, inner], around a dimension. */
static small_reduction shape_around(const translator *t, const array_ref *in, int axis) {
  if (fixed_count(t, in->dims, in->rank) > MOST_COMBINED / 2) refuse("a long scan");
  return (small_reduction){.outer = fixed_count(t, in->dims, axis),
                           .length = fixed_size(t, in->dims[axis]),
                           .inner = fixed_count(t, in->dims + axis + 1, in->rank - axis - 1)};
}

/* The kernel gives what the reducer gives when it takes the pairs in order. */
static void translate_argmax(translator *t, const step *s) {
  small_reduction r = shape_around(t, s->in, (int)s->op->dimensions.at[0]);
  array *in[2] = {read_array(t, s->in), read_array(t, &s->in[1])};
  int64_t count = r.outer * r.inner;
  number *results = NEW_ARRAY(scratch(), number, 2 * (size_t)count);
  for (int64_t line = 0; line < count; line++) {
    number pairs[4] = {read_scalar(t, &s->in[2]), read_scalar(t, &s->in[3])};
    for (int64_t i = 0; i < r.length; i++) {
      for (int k = 0; k < 2; k++)
        pairs[2 + k] =
            array_element(t->f, in[k], (line / r.inner * r.length + i) * r.inner + line % r.inner);
      apply_pair_reducer(t, s->op->callees[0], pairs);
    }
    for (int k = 0; k < 2; k++) results[k * count + line] = pairs[k];
  }
  for (int k = 0; k < 2; k++)
    set_array(t, &s->out[k], array_of_numbers(in[k]->type, count, results + k * count, 1));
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
