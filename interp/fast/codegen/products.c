/* Translates small products. What its kernel does not add in order calls that. */
#include "interp/fast/codegen/translator.h"

#include "interp/fast/kernels/isa.h"

/* Terms in all: the most that are written out singly, and the fewest that short vectors repay. */
enum { MOST_MULTIPLIED = 256, FEWEST_BY_VECTORS = 48 };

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
    return array_in_vectors(
        t->f, array_stretch(t->f, side->whole,
                            ssa_with_number(t->f, SSA_ADD, side->start, k * side->depth), count));
  number *numbers = NEW_ARRAY(scratch(), number, (size_t)count);
  for (int64_t i = 0; i < count; i++) numbers[i] = factor_element(t, p, side, i, k);
  return array_in_vectors(t->f, array_of_numbers(side->whole->type, count, numbers, 1));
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
  bool is_unrolled = p->is_in_order && count <= MOST_UNROLLED;
  bool fills_vectors = count >= FEWEST_IN_VECTORS ||
                       (count >= FEWEST_LANES && count * p->depth >= FEWEST_BY_VECTORS);
  if (is_unrolled && fills_vectors && suits_vectors(t, p, &left) && suits_vectors(t, p, &right)) {
    for (int64_t k = 0; k < p->depth; k++) {
      array *terms = array_binary(t->f, OP_MULTIPLY, factors_of_term(t, p, &left, count, k),
                                  factors_of_term(t, p, &right, count, k));
      sums = array_binary(t->f, OP_ADD, sums, terms);
    }
  } else if (is_unrolled && count * p->depth <= MOST_MULTIPLIED) {
    number *numbers = NEW_ARRAY(scratch(), number, (size_t)count);
    for (int64_t i = 0; i < count; i++) {
      numbers[i] = *sums->numbers;
      for (int64_t k = 0; k < p->depth; k++) {
        number term = number_combine(t->f, OP_MULTIPLY, factor_element(t, p, &left, i, k),
                                     factor_element(t, p, &right, i, k));
        if (!term.part[0]) refuse("a product of a rare type");
        numbers[i] = number_combine(t->f, OP_ADD, numbers[i], term);
      }
    }
    sums = array_of_numbers(type, count, numbers, 1);
  } else {
    sums = array_by_kernel(t->f, &p->kernel, type, count,
                           (array *[]){span_of(t, p, &left), span_of(t, p, &right)}, 2);
  }
  set_array(t, s->out, sums);
}
