/* Translates the steps that move elements. */
#include "interp/fast/codegen/translator.h"

#include "interp/fast/kernels/strides.h"

array *own_copy(translator *t, array *a) {
  if (a->count < 0 || a->count > t->most_elements) refuse("a large copy");
  ssa_place room = array_room(t->f, a->type, a->count);
  storage *reused = NEW(scratch(), storage);
  reused->slot = NOWHERE;
  array_write(t->f, room, a);
  return array_at(a->type, a->count, room, reused);
}

static bool have_same_sizes(const array_ref *a, const array_ref *b) {
  return !a->rank || !memcmp(a->dims, b->dims, a->rank * sizeof *a->dims);
}

void translate_copy(translator *t, const step *s) {
  if (!have_same_sizes(s->in, s->out)) refuse("a copy that cuts or extends");
  bool are_pooled = t->plan->slots[s->in->slot].kind == SLOT_POOLED && !s->out->is_in_frame;
  if (s->kind != STEP_DETACH && are_pooled && is_whole_slot(t, s->in) &&
      t->plan->slots[s->in->slot].size == t->plan->slots[s->out->slot].size)
    variable_of(t, false, s->out->slot)->now = (holding){.value = slot_value(t, s->in)};
  else
    set_array(t, s->out, read_array(t, s->in));
}

/* Gathers the parts of a result: in memory if they are long runs, and else as single numbers. */
typedef struct assembler {
  hlo_type type;
  int64_t count;
  number *numbers; /* Or NULL. */
  ssa_place room;
} assembler;

static assembler begin_parts(translator *t, const array_ref *out, int64_t longest_run) {
  assembler made = {out->type, .count = unrolled_count(t, out->dims, out->rank)};
  if (longest_run < FEWEST_IN_VECTORS)
    made.numbers = NEW_ARRAY(scratch(), number, (size_t)made.count);
  else
    made.room = array_room(t->f, made.type, made.count);
  return made;
}

static void put_run(translator *t, const assembler *into, int64_t at, array *from, int64_t first,
                    int64_t count) {
  ssa *f = t->f;
  if (!into->numbers)
    array_write(f, place_of_element(f, into->room, into->type, 0, at),
                array_stretch(f, from, ssa_constant(f, SSA_WORD, first), count));
  for (int64_t i = 0; into->numbers && i < count; i++)
    into->numbers[at + i] = array_element(f, from, first + i);
}

static array *finish_parts(const assembler *parts) {
  return parts->numbers ? array_of_numbers(parts->type, parts->count, parts->numbers, 1)
                        : array_at(parts->type, parts->count, parts->room, NULL);
}

/* Memory for a long result, which `view` becomes a view of. */
static array *begin_long_result(translator *t, const array_ref *out, array_view *view) {
  int64_t count = fixed_count(t, out->dims, out->rank);
  fixed_view(t, out, out->dims, view);
  return array_at(out->type, count, array_room(t->f, out->type, count), NULL);
}

static void concatenate_long(translator *t, const step *s, int axis) {
  array_view part;
  array *result = begin_long_result(t, s->out, &part);
  for (int64_t k = 0, start = 0; k < s->in_count; k++, start += part.dims[axis]) {
    part.dims[axis] = fixed_size(t, s->in[k].dims[axis]);
    write_view(t, &part, result, ssa_constant(t->f, SSA_WORD, start * part.strides[axis]),
               read_array(t, &s->in[k]));
  }
  set_array(t, s->out, result);
}

void translate_concatenate(translator *t, const step *s) {
  int axis = s->kind == STEP_CONCATENATE ? s->axis : 0;
  if (fixed_count(t, s->out->dims, s->out->rank) > MOST_UNROLLED) {
    concatenate_long(t, s, axis);
    return;
  }
  int64_t rows = fixed_count(t, s->out->dims, axis), longest = 0, start = 0;
  for (size_t k = 0; k < s->in_count; k++)
    longest = greater(longest, fixed_count(t, s->in[k].dims, s->in[k].rank) / rows);
  assembler parts = begin_parts(t, s->out, longest);
  for (size_t k = 0; k < s->in_count; k++) {
    array *part = read_array(t, &s->in[k]);
    int64_t run = part->count / rows;
    for (int64_t row = 0; row < rows; row++)
      put_run(t, &parts, row * (parts.count / rows) + start, part, row * run, run);
    start += run;
  }
  set_array(t, s->out, finish_parts(&parts));
}

/* Which element of the input is at place i of the result; -1 for padding. */
static int64_t padded_source(const translator *t, const step *s, int64_t i) {
  int64_t source = 0, stride = 1;
  for (int d = s->out->rank - 1; d >= 0; d--) {
    pad_dimension pad = s->op->padding.at[d];
    int64_t size = fixed_size(t, s->in->dims[d]), gap = size > 1 ? pad.interior + 1 : 1;
    int64_t padded = fixed_size(t, s->out->dims[d]), along = i % padded - pad.low;
    if (along < 0 || along % gap || along / gap >= size) return -1;
    source += along / gap * stride;
    stride *= size;
    i /= padded;
  }
  return source;
}

/* How many places from i on are all padding, or follow each other in the input. */
static int64_t padded_run(const translator *t, const step *s, int64_t i, int64_t count) {
  int64_t first = padded_source(t, s, i), run = 1;
  while (i + run < count && padded_source(t, s, i + run) == (first < 0 ? -1 : first + run)) run++;
  return run;
}

static void pad_long(translator *t, const step *s, array *in, array *padding) {
  array_view inside;
  array *result = begin_long_result(t, s->out, &inside);
  int64_t start = 0;
  for (int d = 0; d < inside.rank; d++) {
    pad_dimension pad = s->op->padding.at[d];
    if (pad.low < 0 || pad.high < 0) refuse("a long pad that cuts");
    start += pad.low * inside.strides[d];
    inside.dims[d] = fixed_size(t, s->in->dims[d]);
    if (inside.dims[d] > 1) inside.strides[d] *= pad.interior + 1;
  }
  array_write(t->f, result->place, padding);
  write_view(t, &inside, result, ssa_constant(t->f, SSA_WORD, start), in);
  set_array(t, s->out, result);
}

void translate_pad(translator *t, const step *s) {
  int64_t count = fixed_count(t, s->out->dims, s->out->rank), longest = 0;
  array *in = read_array(t, s->in), *padding = array_splat(read_scalar(t, &s->in[1]), count);
  if (count > MOST_UNROLLED) {
    pad_long(t, s, in, padding);
    return;
  }
  for (int64_t i = 0, run; i < count; i += run)
    longest = greater(longest, run = padded_run(t, s, i, count));
  assembler parts = begin_parts(t, s->out, longest);
  for (int64_t i = 0, run; i < count; i += run) {
    int64_t source = padded_source(t, s, i);
    run = padded_run(t, s, i, count);
    put_run(t, &parts, i, source < 0 ? padding : in, greater(source, 0), run);
  }
  set_array(t, s->out, finish_parts(&parts));
}

/* Returns NULL unless the update is small and at a known place, or is one element of very few. */
static array *update_numbers(translator *t, const step *s, array *update, ssa_value applies) {
  enum { MOST_SELECTS = 4 };
  ssa *f = t->f;
  ssa_value offset = term_value(t, s->terms[0]);
  int64_t first, size = t->plan->slots[s->out->slot].size, count = size / s->out->element_size;
  bool is_known = ssa_is_constant(f, offset, &first);
  if (size < 0 || count >= FEWEST_IN_VECTORS ||
      (!is_known && (update->count > 1 || count > MOST_SELECTS)))
    return NULL;
  array *target = read_array(t, s->in);
  number *numbers = NEW_ARRAY(scratch(), number, (size_t)count);
  for (int64_t i = 0; i < count; i++) numbers[i] = array_element(f, target, i);
  for (int64_t i = 0; i < (is_known ? update->count : count); i++) {
    int64_t at = is_known ? first + offset_in(t, s->out, s->in[1].dims, i).constant : i;
    ssa_value is_here =
        ssa_compare(f, IS_EQUAL, offset, ssa_constant(f, SSA_WORD, is_known ? first : i));
    if (at < 0 || at >= count) refuse("a place outside its array");
    numbers[at] = number_select(f, ssa_binary(f, SSA_AND, applies, is_here),
                                array_element(f, update, is_known ? i : 0), numbers[at]);
  }
  return array_of_numbers(target->type, count, numbers, 1);
}

/* The array to write into: the step's input if nothing else holds that, or else a copy. */
static array *update_target(translator *t, const step *s) {
  if (s->overwritten && !s->out->is_in_frame && is_whole_slot(t, s->in) &&
      t->plan->slots[s->in->slot].kind != SLOT_IOTA) {
    array *whole = slot_value(t, s->in);
    if (whole->reused && storage_holders(t, whole->reused) == 1) return whole;
  }
  return own_copy(t, read_array(t, s->in));
}

static void write_update(translator *t, const step *s, array *target, array *update) {
  ssa *f = t->f;
  ssa_value index = term_value(t, s->terms[0]);
  ssa_place start = place_of_element(f, target->place, target->type, index, 0);
  if (s->kind == STEP_CONTIGUOUS_UPDATE) {
    array_write(f, start, update);
  } else if (update->count > MOST_UNROLLED) {
    array_view window;
    fixed_view(t, s->out, s->in[1].dims, &window);
    write_view(t, &window, target, index, update);
  } else {
    for (int64_t i = 0; i < update->count; i++) {
      element_offset at = offset_in(t, s->out, s->in[1].dims, i);
      number_store(f, place_of_element(f, start, target->type, at.index, at.constant),
                   array_element(f, update, i));
    }
  }
}

void translate_update(translator *t, const step *s) {
  ssa *f = t->f;
  array *update = read_array(t, &s->in[1]);
  ssa_value applies =
      ssa_compare(f, IS_EQUAL, term_value(t, s->terms[1]), ssa_constant(f, SSA_WORD, 0));
  array *updated = update_numbers(t, s, update, applies);
  if (updated) {
    set_array(t, s->out, updated);
    return;
  }
  array *target = update_target(t, s);
  if (update->reused == target->reused) update = array_loaded(f, update);
  int64_t known;
  bool is_certain = ssa_is_constant(f, applies, &known) && known;
  if (!is_certain) ssa_if(f, applies);
  write_update(t, s, target, update);
  if (!is_certain) {
    ssa_else(f);
    ssa_end(f, NULL, NULL, 0);
  }
  target->reused->is_written = true;
  updated = array_at(target->type, target->count,
                     (ssa_place){.area = ssa_area_renewed(f, target->place.area)},
                     s->out->is_in_frame ? NULL : target->reused);
  variable_of(t, false, s->out->slot)->now = (holding){.value = updated};
}
