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

static int64_t vector_count(int64_t count, int lanes) {
  return lanes ? divide_up(count, lanes) : 1;
}
static int64_t vector_start(int64_t count, int lanes, int64_t i) {
  return lesser(i * lanes, count - lanes);
}

/* The most of `count` elements that go in a vector; 1 if they do not. */
static int lanes_for(const ssa *f, hlo_type type, int64_t count) {
  if (count < FEWEST_LANES || !type_has_lanes(type)) return 1;
  int lanes = f->target->vector_bytes / part_type(type, 1).width;
  while (lanes > count) lanes /= 2;
  return lanes;
}

static void require_few(const array *a) {
  if (a->count < 0 || a->count > MOST_UNROLLED) refuse("a large array");
}

static bool has_fixed_size(const ssa *f, ssa_place place) { return !f->areas.at[place.area].last; }

uint32_t array_scope(const ssa *f, const array *a) {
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
  return array_scope(f, a) < loop;
}

/* The stores go ahead of any loop that the array does not depend on. */
ssa_place array_place(ssa *f, array *a) {
  if (a->is_in_memory && ssa_scope_is_visible(f, f->areas.at[a->place.area].scope)) return a->place;
  uint32_t current = ssa_leave_loops(f, array_scope(f, a));
  a->is_in_memory = false;
  a->place = array_room(f, a->type, a->count);
  array_write(f, a->place, a);
  a->is_in_memory = true;
  f->current = current;
  return a->place;
}

/* Vector i of the array, or with one lane, element i. */
static number array_vector(ssa *f, array *a, int lanes, int64_t i) {
  if (array_is_splat(a)) return lanes > 1 ? number_splat(f, *a->numbers, lanes) : *a->numbers;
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
  if (array_is_splat(a)) return *a->numbers;
  if (!index || ssa_is_constant(f, index, &known))
    return array_element(f, a, (int64_t)((uint64_t)known + (uint64_t)offset));
  return number_load(f, a->type, 1, place_of_element(f, array_place(f, a), a->type, index, offset));
}

array *array_stretch(ssa *f, array *a, ssa_value index, int64_t count) {
  int64_t first;
  bool is_known = ssa_is_constant(f, index, &first);
  if (is_known) require_within(a, first, count);
  if (is_known && count == a->count) return a;
  if (array_is_splat(a)) return array_splat(*a->numbers, count);
  if (is_known && a->numbers && first % a->lanes == 0 && count % a->lanes == 0)
    return array_of_numbers(a->type, count, a->numbers + first / a->lanes, a->lanes);
  ssa_place place = place_of_element(f, array_place(f, a), a->type, index, 0);
  array *window = array_at(a->type, count, place, a->reused);
  if (is_known && a->data) window->data = element_at(a->data, first, type_size(a->type));
  if (has_fixed_size(f, place)) return window;
  require_few(window);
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
  if (a->numbers && a->lanes) return a->lanes;
  return a->count < FEWEST_IN_VECTORS ? 1 : lanes_for(f, a->type, a->count);
}

static array *by_lanes(ssa *f, array *a, int lanes) {
  number *numbers = NEW_ARRAY(scratch(), number, (size_t)vector_count(a->count, lanes));
  for (int64_t i = 0; i < vector_count(a->count, lanes); i++)
    numbers[i] = array_vector(f, a, lanes, i);
  return array_of_numbers(a->type, a->count, numbers, lanes);
}

array *array_in_vectors(ssa *f, array *a) {
  return a->numbers && a->lanes > 1 ? a : by_lanes(f, a, lanes_for(f, a->type, a->count));
}

array *array_loaded(ssa *f, array *a) {
  if (a->numbers) return a;
  if (a->count < 0) refuse("a size that varies");
  if (a->count <= MOST_UNROLLED) return by_lanes(f, a, own_lanes(f, a));
  if (!a->reused) return a;
  array *copy = array_at(a->type, a->count, array_room(f, a->type, a->count), NULL);
  array_write(f, copy->place, a);
  return copy;
}

/* Narrow vectors slow all that follows, which a longer array does not repay. */
array *array_of_rows(ssa *f, array *const *rows, int64_t count) {
  enum { MOST_IN_NARROW_VECTORS = 64 };
  hlo_type type = rows[0]->type;
  int64_t length = rows[0]->count, total = count * length;
  int lanes = lanes_for(f, type, length);
  for (int64_t r = 0; r < count; r++)
    if (rows[r]->lanes) lanes = (int)lesser(lanes, rows[r]->lanes);
  bool is_narrow = lanes > 1 && lanes < lanes_for(f, type, total);
  if (length % lanes || (is_narrow && total > MOST_IN_NARROW_VECTORS)) {
    ssa_place room = array_room(f, type, total);
    for (int64_t r = 0; r < count; r++)
      array_write(f, place_of_element(f, room, type, 0, r * length), by_lanes(f, rows[r], lanes));
    return array_at(type, total, room, NULL);
  }
  number *numbers = NEW_ARRAY(scratch(), number, (size_t)(total / lanes));
  for (int64_t i = 0, each = length / lanes; i < count * each; i++)
    numbers[i] = array_vector(f, rows[i / each], lanes, i % each);
  return array_of_numbers(type, total, numbers, lanes);
}

typedef struct sized_kernel {
  tile_kernel kernel;
  size_t size;
} sized_kernel;

static void run_copy_or_fill(const tile_kernel *self, void *out, const void *all, const void *one,
                             const void *unused, int64_t count) {
  (void)unused;
  size_t size = ((const sized_kernel *)self)->size;
  if (one)
    tile_fill(out, one, size, count);
  else
    memmove(out, all, (size_t)count * size);
}

static void write_by_kernel(ssa *f, ssa_place to, array *a) {
  static const sized_kernel kernels[] = {{{run_copy_or_fill, 1}, 1},
                                         {{run_copy_or_fill, 1}, 2},
                                         {{run_copy_or_fill, 1}, 4},
                                         {{run_copy_or_fill, 1}, 8},
                                         {{run_copy_or_fill, 1}, 16}};
  array *from = array_is_splat(a) ? array_splat(*a->numbers, 1) : a;
  array_call(f, &kernels[__builtin_ctzll(type_size(a->type))].kernel, a->count,
             array_at(a->type, a->count, to, NULL), (array *[]){from, from}, 1 + array_is_splat(a));
}

void array_write(ssa *f, ssa_place to, array *a) {
  if (a->count < 0) refuse("a size that varies");
  if (a->count > MOST_UNROLLED) {
    write_by_kernel(f, to, a);
    return;
  }
  int lanes = has_fixed_size(f, to) ? own_lanes(f, a) : 1;
  for (int64_t i = 0; i < vector_count(a->count, lanes); i++)
    number_store(f, place_of_element(f, to, a->type, 0, vector_start(a->count, lanes, i)),
                 array_vector(f, a, lanes, i));
}

void array_call(ssa *f, const tile_kernel *kernel, int64_t count, const array *out,
                array *const *in, int arity) {
  ssa_place places[4] = {out->place};
  ssa_value addresses[4] = {0};
  for (int i = 0; i < arity; i++) places[1 + i] = array_place(f, in[i]);
  for (int i = 0; i <= arity; i++) {
    const array *a = i ? in[i - 1] : out;
    addresses[i] = ssa_address(f, places[i], a->count * (int64_t)type_size(a->type));
  }
  ssa_call(f, kernel, addresses, count);
}

array *array_by_kernel(ssa *f, const tile_kernel *kernel, hlo_type type, int64_t count,
                       array *const *in, int arity) {
  array *out = array_at(type, count, array_room(f, type, count), NULL);
  array_call(f, kernel, count, out, in, arity);
  return out;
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
    operands[k] = array_is_splat(in[k]) ? array_vector(f, in[k], lanes, 0)
                                        : number_unknown(f, in[k]->type, lanes);
  return number_compute(f, op->how, op->type, operands).part[0];
}

/* Single numbers are slow to put in a vector, so a few of them stay as they are. */
static int lanes_of_operation(const ssa *f, const operation *op, array *const *in) {
  int64_t count = in[0]->count;
  int lanes = lanes_for(f, op->type, count);
  bool has_vectors = false, has_singles = false;
  for (int k = 0; k < op->arity; k++) {
    if (in[k]->lanes > 1) lanes = (int)lesser(lanes, in[k]->lanes);
    lanes = (int)lesser(lanes, lanes_for(f, in[k]->type, count));
    has_vectors |= in[k]->lanes > 1;
    has_singles |= in[k]->lanes == 1;
  }
  return count >= FEWEST_IN_VECTORS || (has_vectors && !has_singles) ? lanes : 1;
}

array *array_compute(ssa *f, const operation *op, array *const *in) {
  int64_t count = in[0]->count;
  int lanes = lanes_of_operation(f, op, in), splats = 0;
  for (int k = 0; k < op->arity; k++) splats += array_is_splat(in[k]);
  require_few(in[0]);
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

array *array_binary(ssa *f, opcode code, array *a, array *b) {
  return array_compute(f, &(operation){&(formula){.code = code}, a->type, .arity = 2},
                       (array *[]){a, b});
}
