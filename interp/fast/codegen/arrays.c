#include "interp/fast/codegen/arrays.h"

#include "interp/fast/kernels/strides.h"

void refuse(const char *what) { fail(HLO_UNSUPPORTED, "no code is generated for %s", what); }

static array *kept(array made) { return arena_copy(scratch(), &made, 1, sizeof made); }

array *array_of_numbers(hlo_type type, int64_t count, const number *numbers, int lanes) {
  return kept((array){type, count, numbers, .lanes = lanes});
}

array *array_splat(number value, int64_t count) {
  return array_of_numbers(value.type, count, arena_copy(scratch(), &value, 1, sizeof value), 0);
}

array *array_at(hlo_type type, int64_t count, ssa_place place, storage *reused) {
  return kept((array){type, count, .is_in_memory = true, .place = place, .reused = reused});
}

ssa_place array_room(ssa *f, hlo_type type, int64_t count) {
  return (ssa_place){.area = ssa_local_area(f, count * (int64_t)type_size(type), part_size(type))};
}

ssa_place place_of_element(ssa *f, ssa_place start, hlo_type type, ssa_value index,
                           int64_t offset) {
  index = ssa_with_number(f, SSA_MULTIPLY, index, type_parts(type));
  if (index) start.index = start.index ? ssa_binary(f, SSA_ADD, start.index, index) : index;
  start.offset = (int64_t)((uint64_t)start.offset + (uint64_t)offset * (uint64_t)type_parts(type));
  return start;
}

static bool is_splat(const array *a) { return a->numbers && !a->lanes; }
static int64_t vector_count(int64_t count, int lanes) {
  return lanes ? divide_up(count, lanes) : 1;
}
static int64_t vector_start(int64_t count, int lanes, int64_t i) {
  return lesser(i * lanes, count - lanes);
}

/* How many elements go in a vector beside others of `width` bytes; 1 if they do not. */
static int lanes_for(const ssa *f, hlo_type type, int64_t count, int width) {
  if (count < FEWEST_IN_VECTORS || !type_has_lanes(type)) return 1;
  return f->target->vector_bytes / (int)greater(width, part_type(type, 1).width);
}

static bool has_fixed_size(const ssa *f, ssa_place place) { return !f->areas.at[place.area].last; }

/* The innermost of the scopes that compute it. */
static uint32_t scope_of(const ssa *f, const array *a) {
  uint32_t scope = 0;
  if (!a->numbers) {
    scope = f->areas.at[a->place.area].scope;
    return (uint32_t)greater(scope, ssa_at(f, a->place.index)->scope);
  }
  for (int64_t i = 0; i < vector_count(a->count, a->lanes); i++)
    for (int p = 0; p < 2; p++)
      scope = (uint32_t)greater(scope, ssa_at(f, a->numbers[i].part[p])->scope);
  return scope;
}

bool array_is_invariant(const ssa *f, const array *a) {
  uint32_t loop = f->current;
  while (loop && !f->scopes.at[loop].is_loop) loop = f->scopes.at[loop].outer;
  return scope_of(f, a) < loop;
}

/* The stores go ahead of any loop that the array does not depend on. */
ssa_place array_place(ssa *f, array *a) {
  if (a->is_in_memory && ssa_scope_is_visible(f, f->areas.at[a->place.area].scope)) return a->place;
  uint32_t current = f->current, scope = scope_of(f, a);
  a->is_in_memory = false;
  while (f->scopes.at[f->current].is_loop && f->current > scope)
    f->current = f->scopes.at[f->current].outer;
  a->place = array_room(f, a->type, a->count);
  array_write(f, a->place, a);
  a->is_in_memory = true;
  f->current = current;
  return a->place;
}

/* Vector i of the array, or with one lane, element i. */
static number array_vector(ssa *f, array *a, int lanes, int64_t i) {
  if (is_splat(a)) return lanes > 1 ? number_splat(f, *a->numbers, lanes) : *a->numbers;
  if (a->numbers && a->lanes == lanes) return a->numbers[i];
  if (lanes > 1) i = vector_start(a->count, lanes, i);
  if (lanes == 1 && a->data)
    return number_constant(f, a->type, element_at(a->data, i, type_size(a->type)));
  return number_load(f, a->type, lanes, place_of_element(f, array_place(f, a), a->type, 0, i));
}

static void require_within(const array *a, int64_t first, int64_t count) {
  if (a->count >= 0 && (first < 0 || first > a->count - count)) refuse("a place outside its array");
}

number array_element(ssa *f, array *a, int64_t i) {
  require_within(a, i, 1);
  return array_vector(f, a, 1, i);
}

number array_element_at(ssa *f, array *a, ssa_value index, int64_t offset) {
  int64_t known = 0;
  if (is_splat(a)) return *a->numbers;
  if (!index || ssa_is_constant(f, index, &known))
    return array_element(f, a, (int64_t)((uint64_t)known + (uint64_t)offset));
  return number_load(f, a->type, 1, place_of_element(f, array_place(f, a), a->type, index, offset));
}

array *array_stretch(ssa *f, array *a, ssa_value index, int64_t count) {
  int64_t first;
  bool is_known = ssa_is_constant(f, index, &first);
  if (is_known) require_within(a, first, count);
  if (is_known && count == a->count) return a;
  if (is_splat(a)) return array_splat(*a->numbers, count);
  if (is_known && a->numbers && a->lanes == 1)
    return array_of_numbers(a->type, count, a->numbers + first, 1);
  ssa_place place = place_of_element(f, array_place(f, a), a->type, index, 0);
  array *window = array_at(a->type, count, place, a->reused);
  if (is_known && a->data) window->data = element_at(a->data, first, type_size(a->type));
  if (has_fixed_size(f, place)) return window;
  number *numbers = NEW_ARRAY(scratch(), number, (size_t)count);
  for (int64_t i = 0; i < count; i++) numbers[i] = array_element(f, window, i);
  return array_of_numbers(a->type, count, numbers, 1);
}

array *array_as(ssa *f, array *a, hlo_type type) {
  if (a->type == type) return a;
  if (part_size(a->type) != part_size(type)) refuse("a view of complex numbers as others");
  if (a->numbers && type_size(type) >= 4)
    return array_compute(f, &(operation){&(formula){.code = OP_BITCAST_CONVERT}, type, .arity = 1},
                         &a);
  array *retyped = array_at(type, a->count, array_place(f, a), a->reused);
  retyped->data = a->data;
  return retyped;
}

static int own_lanes(const ssa *f, const array *a) {
  return a->numbers && a->lanes ? a->lanes : lanes_for(f, a->type, a->count, 0);
}

static void require_few(const array *a) {
  if (a->count < 0 || a->count > MOST_ELEMENTS) refuse("a large copy");
}

array *array_loaded(ssa *f, array *a) {
  if (a->numbers) return a;
  require_few(a);
  int lanes = own_lanes(f, a);
  number *numbers = NEW_ARRAY(scratch(), number, (size_t)vector_count(a->count, lanes));
  for (int64_t i = 0; i < vector_count(a->count, lanes); i++)
    numbers[i] = array_vector(f, a, lanes, i);
  return array_of_numbers(a->type, a->count, numbers, lanes);
}

void array_write(ssa *f, ssa_place to, array *a) {
  require_few(a);
  int lanes = has_fixed_size(f, to) ? own_lanes(f, a) : 1;
  for (int64_t i = 0; i < vector_count(a->count, lanes); i++)
    number_store(f, place_of_element(f, to, a->type, 0, vector_start(a->count, lanes, i)),
                 array_vector(f, a, lanes, i));
}

array *array_by_kernel(ssa *f, const tile_kernel *kernel, hlo_type type, int64_t count,
                       array *const *in, int arity) {
  ssa_place places[4] = {array_room(f, type, count)};
  ssa_value addresses[4] = {0};
  for (int i = 0; i < arity; i++) places[1 + i] = array_place(f, in[i]);
  for (int i = 0; i <= arity; i++)
    addresses[i] = ssa_address(f, places[i],
                               i ? in[i - 1]->count * (int64_t)type_size(in[i - 1]->type)
                                 : count * (int64_t)type_size(type));
  ssa_call(f, kernel, addresses, count);
  return array_at(type, count, places[0], NULL);
}

/* NULL if the op has no such form. */
static array *compute_by(ssa *f, const operation *op, array *const *in, int lanes) {
  int64_t count = in[0]->count, vectors = vector_count(count, lanes);
  number *numbers = NEW_ARRAY(scratch(), number, (size_t)vectors);
  for (int64_t i = 0; i < vectors; i++) {
    number operands[3] = {0};
    for (int k = 0; k < op->arity; k++) operands[k] = array_vector(f, in[k], lanes ? lanes : 1, i);
    numbers[i] = number_compute(f, op->how, op->type, operands);
    if (!numbers[i].part[0]) return NULL;
  }
  return array_of_numbers(op->type, count, numbers, lanes);
}

/* Tries the op on operands that stand for any, which leaves only dead code. */
static bool has_form(ssa *f, const operation *op, array *const *in, int lanes) {
  number operands[3] = {0};
  for (int k = 0; k < op->arity; k++)
    operands[k] =
        is_splat(in[k]) ? array_vector(f, in[k], lanes, 0) : number_unknown(f, in[k]->type, lanes);
  return number_compute(f, op->how, op->type, operands).part[0];
}

array *array_compute(ssa *f, const operation *op, array *const *in) {
  int64_t count = in[0]->count;
  int lanes = lanes_for(f, op->type, count, 0), splats = 0;
  for (int k = 0; k < op->arity; k++) {
    lanes = (int)lesser(lanes, lanes_for(f, in[k]->type, count, 0));
    if (in[k]->numbers && in[k]->lanes > 1) lanes = (int)lesser(lanes, in[k]->lanes);
    splats += is_splat(in[k]);
  }
  array *made = NULL;
  if (splats == op->arity)
    made = compute_by(f, op, in, 0);
  else if (lanes > 1 && has_form(f, op, in, lanes))
    made = compute_by(f, op, in, lanes);
  else if (count <= FEWEST_IN_VECTORS || !op->kernel)
    made = compute_by(f, op, in, 1);
  if (made) return made;
  if (!op->kernel) refuse("an op without a kernel");
  array *operands[3];
  for (int k = 0; k < op->arity; k++)
    operands[k] = op->scalars >> k & 1 ? array_splat(array_element(f, in[k], 0), 1) : in[k];
  return array_by_kernel(f, op->kernel, op->type, count, operands, op->arity);
}
