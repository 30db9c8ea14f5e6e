/* Translates a chain of few elements, one whole instruction after another. */
#include "interp/fast/codegen/translator.h"

/* Below this size a fold is one tile, whatever its views, and so adds up as a small reduction. */
enum { MOST_FOLDED = 255 };

static array *look_up(translator *t, const instruction *at, array *indices) {
  ssa *f = t->f;
  const array_ref *table = at->source;
  int64_t parts = fixed_count(t, table->dims, at->axis);
  int64_t width = fixed_count(t, table->dims + at->axis + 1, table->rank - at->axis - 1);
  if (indices->count * width > MOST_ELEMENTS) refuse("a large array");
  ssa_value length = term_value(t, table->dims[at->axis]), zero = ssa_constant(f, SSA_WORD, 0);
  ssa_value last = ssa_with_number(f, SSA_ADD, length, -1),
            is_filled = ssa_compare(f, IS_LESS, zero, length);
  array *whole = slot_value(t, table);
  number *numbers = NEW_ARRAY(scratch(), number, (size_t)(indices->count * width));
  number none = number_constant(f, at->type, &(scalar){.c = 0});
  for (int64_t i = 0; i < indices->count; i++) {
    ssa_value row = number_as_index(f, array_element(f, indices, i));
    row = ssa_with_number(f, SSA_MAX_SIGNED, ssa_binary(f, SSA_MIN_SIGNED, row, last), 0);
    row = ssa_binary(f, SSA_ADD, row,
                     ssa_with_number(f, SSA_MULTIPLY, length, i / (indices->count / parts)));
    row = ssa_binary(f, SSA_ADD, term_value(t, table->offset),
                     ssa_with_number(f, SSA_MULTIPLY, row, width));
    for (int64_t k = 0; k < width; k++)
      numbers[i * width + k] =
          number_select(f, is_filled, array_element_at(f, whole, row, k), none);
  }
  return array_of_numbers(at->type, indices->count * width, numbers, 1);
}

static array *expand(translator *t, array *rows, int64_t count) {
  if (rows->count == 1) return array_splat(array_element(t->f, rows, 0), count);
  number *numbers = NEW_ARRAY(scratch(), number, (size_t)count);
  for (int64_t i = 0; i < count; i++)
    numbers[i] = array_element(t->f, rows, i / (count / rows->count));
  return array_of_numbers(rows->type, count, numbers, 1);
}

static array *compute(translator *t, const chain *c, const instruction *at, array **values) {
  operation op = {&at->formula, at->type, at->operand_count, at->kernels[NARROW], 0};
  array *in[3];
  for (int k = 0; k < op.arity; k++) {
    in[k] = array_as(t->f, values[at->operands[k]], operand_type(at, k));
    op.scalars |= (unsigned)c->code[at->operands[k]].is_scalar[NARROW] << k;
  }
  return array_compute(t->f, &op, in);
}

static array *evaluate(translator *t, const chain *c, const instruction *at, array **values) {
  int64_t total = fixed_count(t, c->dims, c->rank), rows = fixed_count(t, c->dims, c->row_rank);
  array *first =
      at->operand_count ? array_as(t->f, values[at->operands[0]], operand_type(at, 0)) : NULL;
  switch (at->kind) {
  case LOAD:
  case LOAD_SCALAR:
  case COUNT: return read_array(t, at->source);
  case LOOK_UP: return look_up(t, at, first ? first : read_array(t, at->indices));
  case COMPUTE: return compute(t, c, at, values);
  case EXPAND: return expand(t, first, total);
  case REDUCE_ROWS:
    return reduce_array(t,
                        &(small_reduction){at->formula.code, rows, total / rows, 1, at->reducer,
                                           at->kernels[NARROW]},
                        first, read_scalar(t, at->source));
  default: refuse("this kind of instruction");
  }
}

static void translate_fold(translator *t, const chain *c, array *in) {
  const fold *how = c->fold;
  if (in->count > MOST_FOLDED || in->count > c->tile_capacity) refuse("a long fold");
  small_reduction r = {
      .code = how->code,
      .outer = fixed_count(t, how->result.dims, how->axis),
      .inner = fixed_count(t, how->result.dims + how->axis, how->result.rank - how->axis),
      .reducer = how->reducer,
      .with_initial = tile_prepare_simple(t->memory, t->plan->isa, how->code, in->type, 2)};
  r.length = in->count / (r.outer * r.inner);
  set_array(t, &how->result, reduce_array(t, &r, in, read_scalar(t, &how->initial)));
}

void translate_chain(translator *t, const step *s) {
  const chain *c = s->chain;
  if (c->producer) refuse("an epilogue");
  array **values = NEW_ARRAY(scratch(), array *, c->length);
  for (size_t i = 0; i < c->length; i++) {
    values[i] = evaluate(t, c, &c->code[i], values);
    if (c->code[i].stored) set_array(t, c->code[i].stored, values[i]);
  }
  if (c->fold) translate_fold(t, c, array_as(t->f, values[c->fold->source], c->fold->result.type));
}
