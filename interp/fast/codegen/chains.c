/* Translates a chain of fixed sizes: a short one an instruction at a time, and a longer one as
 * loops over blocks of its elements. */
#include "interp/fast/codegen/translator.h"

#include "interp/fast/kernels/strides.h"

/* Below this size a fold is one tile, whatever its views, and so adds up as a small reduction. */
enum { MOST_FOLDED = 255 };

/* Past this much work a chain's set-up is nothing beside it, and threads could share it. */
enum { MOST_WORK = 1 << 15 };

enum { VECTORS_IN_BLOCK = 4 };

static array *look_up(translator *t, const instruction *at, array *indices) {
  ssa *f = t->f;
  const array_ref *table = at->source;
  int64_t parts = fixed_count(t, table->dims, at->axis);
  int64_t width = fixed_count(t, table->dims + at->axis + 1, table->rank - at->axis - 1);
  if (indices->count * width > MOST_UNROLLED) refuse("a large array");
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

static array *expand(translator *t, array *values, int64_t count) {
  int64_t length = count / values->count;
  if (values->count == 1) return array_splat(array_element(t->f, values, 0), count);
  if (count > MOST_UNROLLED)
    return read_view(t, &(array_view){NULL, values->type, 2, {values->count, length}, {1, 0}},
                     values, ssa_constant(t->f, SSA_WORD, 0));
  array **rows = NEW_ARRAY(scratch(), array *, (size_t)values->count);
  for (int64_t i = 0; i < values->count; i++)
    rows[i] = array_splat(array_element(t->f, values, i), length);
  return array_of_rows(t->f, rows, values->count);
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

static bool is_one_tile(const chain *c, int64_t count) {
  for (const instruction *at = c->code; count > MOST_FOLDED && at < c->code + c->length; at++)
    if (at->is_per_row ||
        (c->rank > 1 && (at->kind == COUNT || (at->kind == LOAD && !at->source->is_dense))))
      return false;
  return count <= c->tile_capacity;
}

static void translate_fold(translator *t, const chain *c, array *in) {
  const fold *how = c->fold;
  small_reduction r = {
      .code = how->code,
      .outer = fixed_count(t, how->result.dims, how->axis),
      .inner = fixed_count(t, how->result.dims + how->axis, how->result.rank - how->axis),
      .reducer = how->reducer,
      .with_initial = tile_prepare_simple(t->memory, t->plan->isa, how->code, in->type, 2)};
  r.length = in->count / (r.outer * r.inner);
  if (!is_one_tile(c, in->count) || (in->count > MOST_FOLDED && r.outer > 1 && r.inner > 1))
    refuse("a long fold");
  set_array(t, &how->result, reduce_array(t, &r, in, read_scalar(t, &how->initial)));
}

static bool is_needed_after(const chain *c, int i, int end) {
  for (const instruction *at = c->code + end; at < c->code + c->length; at++)
    for (int k = 0; k < at->operand_count; k++)
      if (at->operands[k] == i) return true;
  return c->code[i].stored || (c->fold && c->fold->source == i);
}

/* A few vectors stay in registers. Other types go through kernels, which need long runs. */
static int64_t block_length(const ssa *f, const chain *c, int64_t count) {
  for (const instruction *at = c->code; at < c->code + c->length; at++)
    if (!type_has_lanes(at->type)) return divide_up(count, divide_up(count, MOST_UNROLLED));
  return greater(VECTORS_IN_BLOCK * f->target->vector_bytes / greater(c->widest, 4),
                 FEWEST_IN_VECTORS);
}

/* Computes those of the instructions from `first` to `end` that have no value yet, which have
 * `count` elements each. The last block may overlap the one before it. */
static void compute_in_blocks(translator *t, const chain *c, array **values, int first, int end,
                              int64_t count) {
  ssa *f = t->f;
  int64_t block = block_length(f, c, count);
  array **parts = NEW_ARRAY(scratch(), array *, (size_t)end),
        **made = NEW_ARRAY(scratch(), array *, (size_t)end);
  for (int i = first; i < end; i++)
    if (!values[i] && is_needed_after(c, i, end))
      made[i] = array_at(c->code[i].type, count, array_room(f, c->code[i].type, count), NULL);
  ssa_value done = ssa_constant(f, SSA_WORD, 0);
  ssa_loop(f, &done, 1);
  ssa_exit_unless(f, ssa_compare(f, IS_LESS, done, ssa_constant(f, SSA_WORD, count)));
  ssa_value index = ssa_with_number(f, SSA_MIN_UNSIGNED, done, count - block);
  for (int i = first; i < end; i++) {
    const instruction *at = &c->code[i];
    if (values[i]) continue;
    for (const int *k = at->operands; k < at->operands + at->operand_count; k++)
      if (!parts[*k]) parts[*k] = array_stretch(f, values[*k], index, block);
    parts[i] = compute(t, c, at, parts);
    if (made[i]) array_write(f, place_of_element(f, made[i]->place, at->type, index, 0), parts[i]);
  }
  ssa_value next = ssa_with_number(f, SSA_ADD, done, block);
  ssa_repeat(f, &done, &next, 1);
  for (int i = first; i < end; i++)
    if (made[i]) values[i] = made[i];
}

void translate_chain(translator *t, const step *s) {
  const chain *c = s->chain;
  int64_t counts[] = {fixed_count(t, c->dims, c->rank), fixed_count(t, c->dims, c->row_rank)};
  if (c->producer) refuse("an epilogue");
  if (counts[0] > MOST_UNROLLED && counts[0] * c->cost > MOST_WORK) refuse("a long chain");
  array **values = NEW_ARRAY(scratch(), array *, c->length);
  for (int i = 0, length = (int)c->length; i < length;) {
    bool is_per_row = c->code[i].is_per_row;
    if (c->code[i].kind != COMPUTE || counts[is_per_row] <= MOST_UNROLLED) {
      values[i] = evaluate(t, c, &c->code[i], values);
      i++;
      continue;
    }
    int first = i;
    for (; i < length; i++) {
      const instruction *at = &c->code[i];
      if (!at->operand_count)
        values[i] = evaluate(t, c, at, values);
      else if (at->kind != COMPUTE || at->is_per_row != is_per_row)
        break;
    }
    compute_in_blocks(t, c, values, first, i, counts[is_per_row]);
  }
  for (size_t i = 0; i < c->length; i++)
    if (c->code[i].stored) set_array(t, c->code[i].stored, values[i]);
  if (c->fold) translate_fold(t, c, array_as(t->f, values[c->fold->source], c->fold->result.type));
}
