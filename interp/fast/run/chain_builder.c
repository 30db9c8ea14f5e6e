/* Turns a fused group into instructions, and gives their tiles registers. */
#include "interp/fast/run/chain.h"

enum { TILE_BYTES = 4096, LOOKUP_COST = 4, MIN_EPILOGUE_ELEMENTS = 2048 };

/* One element-wise member, or a few that one kernel computes. */
typedef struct computation {
  node *inputs[3];
  int count;
  const tile_kernel *kernels[2];
} computation;

typedef struct chain_builder {
  graph *g;
  chain *made;
  step *s;
  /* Instruction numbers, by node. Reductions need whole tiles, never one element. */
  map values, whole_tiles;
  map computations; /* By member. */
} chain_builder;

static int emit(chain_builder *b, instruction next) {
  chain *c = b->made;
  int index = (int)c->code.count;
  for (int i = 0; i < next.operand_count; i++) c->code.at[next.operands[i]].last_use = index;
  next.element_size = (int64_t)type_size(next.node->type);
  next.last_use = index;
  if (next.element_size > c->widest) c->widest = next.element_size;
  if (!next.is_per_row && next.kind != LOAD_SCALAR)
    c->cost += next.kind == COMPUTE ? next.kernels[NARROW]->cost : 1;
  PUSH(b->g->memory, c->code, next);
  return index;
}

static void define(map *values, const node *n, int index) {
  *map_pointer_slot(values, n) = arena_copy(scratch(), &index, 1, sizeof index);
}

static int look_up(const map *values, const node *n) {
  const int *index = map_get_pointer(values, n);
  return index ? *index : -1;
}

static bool is_member(const chain_builder *b, const node *n) {
  return n->group == b->made->group && n != n->group->producer;
}

static bool is_per_row(const chain_builder *b, const node *n) {
  return n->rank < b->made->group->rank;
}

/* Whether a tile of the array is one element. */
static bool is_scalar_in(const chain_builder *b, node *array, int form) {
  node *base = array_base(array);
  if (is_member(b, base)) return form == WIDE && base->rank < array->rank;
  if (array_is_splat(array)) return true;
  bool is_steady = form == WIDE && !is_per_row(b, array) && array->strides;
  for (int d = b->made->column_rank; is_steady && d < array->rank; d++)
    is_steady = term_is(array->strides[d], 0);
  return is_steady;
}

static bool repeats_a_pattern(const node *array) {
  for (int d = 0; array->strides && d + 1 < array->rank; d++)
    if (term_is(array->strides[d], 0) && !term_is(array->strides[d + 1], 0)) return true;
  return false;
}

static instruction load(chain_builder *b, node *array, bool may_be_scalar) {
  instruction made = {.kind = LOAD, .node = array, .is_per_row = is_per_row(b, array)};
  for (int form = NARROW; form <= WIDE; form++)
    made.is_scalar[form] = may_be_scalar && is_scalar_in(b, array, form);
  if (array_base(array)->kind == NODE_IOTA)
    made.kind = COUNT;
  else if (made.is_scalar[NARROW])
    made.kind = LOAD_SCALAR;
  else
    made.keeps_register = repeats_a_pattern(array);
  if (made.kind == COUNT || (made.kind == LOAD && !array_is_dense(array))) b->made->view_count++;
  note_access(&b->s->reads, array);
  return made;
}

static int operand(chain_builder *b, node *array, bool may_be_scalar) {
  node *base = array_base(array);
  if (is_member(b, base) && base->rank == array->rank) return look_up(&b->values, base);
  map *values = may_be_scalar ? &b->values : &b->whole_tiles;
  int index = look_up(values, array);
  if (index >= 0) return index;
  if (is_member(b, base))
    index = emit(b, (instruction){.kind = EXPAND,
                                  .node = array,
                                  .is_scalar[WIDE] = may_be_scalar,
                                  .operands = {look_up(&b->values, base)},
                                  .operand_count = 1});
  else
    index = emit(b, load(b, array, may_be_scalar));
  define(values, array, index);
  return index;
}

/* A reduction's input needs a load of its own only if it repeats elements. */
static int reduced_operand(chain_builder *b, const node *reduction) {
  node *input = reduction->inputs[0];
  note_access(&b->s->reads, reduction->inputs[1]);
  return operand(b, input, array_is_dense(input) && input->rank);
}

static unsigned scalar_inputs(const chain_builder *b, const computation *c, int form) {
  unsigned scalars = 0;
  for (int i = 0; i < c->count; i++) scalars |= (unsigned)is_scalar_in(b, c->inputs[i], form) << i;
  return scalars;
}

static bool can_absorb(const chain_builder *b, const node *input) {
  return input->kind == NODE_ELEMENTWISE && input->has_one_use && is_member(b, input) &&
         input->input_count == 2;
}

static bool find_pair(chain_builder *b, computation *c, opcode first, opcode second,
                      hlo_type type) {
  c->count = 3;
  for (int form = NARROW; form <= WIDE; form++) {
    unsigned scalars = scalar_inputs(b, c, form);
    bool is_same = form == WIDE && scalars == scalar_inputs(b, c, NARROW);
    c->kernels[form] =
        is_same ? c->kernels[NARROW]
                : tile_prepare_pair(b->g->memory, b->g->isa, first, second, type, scalars);
    if (!c->kernels[form]) return false;
  }
  return true;
}

/* Whether it is x << a | x >> b, in which ThreeFry and other hashes spend much of their time. */
static bool find_shifts(const chain_builder *b, const node *n, node **left, node **right) {
  if (n->code != OP_OR) return false;
  *left = n->inputs[n->inputs[0]->code != OP_SHIFT_LEFT];
  *right = n->inputs[n->inputs[0]->code == OP_SHIFT_LEFT];
  return can_absorb(b, *left) && can_absorb(b, *right) && (*left)->code == OP_SHIFT_LEFT &&
         (*right)->code == OP_SHIFT_RIGHT_LOGICAL && (*left)->inputs[0] == (*right)->inputs[0];
}

static bool absorb_shifts(chain_builder *b, const node *n, computation *c) {
  node *left, *right;
  if (!find_shifts(b, n, &left, &right)) return false;
  *c = (computation){.inputs = {left->inputs[0], left->inputs[1], right->inputs[1]}};
  return left->is_absorbed = right->is_absorbed = find_pair(b, c, left->code, right->code, n->type);
}

/* A shift's distance, if that is a constant below the type's width; otherwise 0. */
static uint64_t known_distance(const node *shift) {
  node *by = shift->inputs[1];
  const void *element = array_is_splat(by) ? array_constant_data(by) : NULL;
  uint64_t distance = element ? scalar_load(by->type, element, 0).u : 0;
  return distance < (uint64_t)type_table[by->type].bits ? distance : 0;
}

static bool absorb_rotation(chain_builder *b, const node *n, computation *c, int index) {
  node *rotated = n->inputs[index], *left, *right;
  if (n->code != OP_XOR || !can_absorb(b, rotated) || !find_shifts(b, rotated, &left, &right) ||
      known_distance(left) + known_distance(right) != (uint64_t)type_table[n->type].bits)
    return false;
  *c = (computation){.inputs = {left->inputs[0], left->inputs[1], n->inputs[1 - index]}};
  return rotated->is_absorbed = left->is_absorbed = right->is_absorbed =
             find_pair(b, c, OP_SHIFT_LEFT, OP_XOR, n->type);
}

static bool absorb_input(chain_builder *b, const node *n, computation *c, int index) {
  node *first = n->inputs[index];
  if (!can_absorb(b, first) || first->type != n->type || first->code == OP_SHIFT_LEFT) return false;
  *c = (computation){.inputs = {first->inputs[0], first->inputs[1], n->inputs[1 - index]}};
  return first->is_absorbed = find_pair(b, c, first->code, n->code, n->type);
}

static void choose_kernels(chain_builder *b, const node *n) {
  computation *c = *map_pointer_slot(&b->computations, n) = NEW(scratch(), computation);
  if (n->input_count == 2) {
    if (absorb_shifts(b, n, c)) return;
    for (int i = 0; i <= !!(op_table[n->code].flags & COMMUTATIVE); i++)
      if (absorb_rotation(b, n, c, i) || absorb_input(b, n, c, i)) return;
  }
  for (c->count = 0; c->count < (int)n->input_count; c->count++)
    c->inputs[c->count] = n->inputs[c->count];
  unsigned narrow = scalar_inputs(b, c, NARROW), wide = scalar_inputs(b, c, WIDE);
  c->kernels[NARROW] = elementwise_kernel(b->g, n, narrow);
  c->kernels[WIDE] = wide == narrow ? c->kernels[NARROW] : elementwise_kernel(b->g, n, wide);
}

static void add_member(chain_builder *b, node *n) {
  graph *g = b->g;
  instruction made = {.node = n, .is_per_row = is_per_row(b, n), .is_stored = n->is_stored};
  if (n->kind == NODE_REDUCE) {
    made.kind = REDUCE_ROWS;
    made.operands[made.operand_count++] = reduced_operand(b, n);
    made.reducer = tile_reducer_for(g->isa, n->code, n->type);
    made.kernels[NARROW] = tile_prepare_simple(g->memory, g->isa, n->code, n->type, 2);
  } else if (n->kind == NODE_LOOKUP) {
    made.kind = LOOK_UP;
    note_access(&b->s->reads, n->inputs[0]);
    if (lookup_is_elementwise(n))
      made.operands[made.operand_count++] = operand(b, n->inputs[1], false);
    else
      note_access(&b->s->reads, n->inputs[1]);
    b->made->cost += LOOKUP_COST;
  } else {
    const computation *c = map_get_pointer(&b->computations, n);
    made.kind = COMPUTE;
    for (int i = 0; i < c->count; i++)
      made.operands[made.operand_count++] = operand(b, c->inputs[i], true);
    memcpy(made.kernels, c->kernels, sizeof made.kernels);
  }
  define(&b->values, n, emit(b, made));
}

static void add_fold(chain_builder *b, const node *n) {
  chain *c = b->made;
  c->folded = reduced_operand(b, n);
  c->code.at[c->folded].last_use = (int)c->code.count;
  c->reducer = tile_reducer_for(b->g->isa, n->code, n->type);
  scalar_store(n->type, c->identity, 0, reduction_identity(n->code, n->type));
  c->cost++;
}

static bool needs_register(const instruction *at) {
  return at->kind == LOAD ? !array_is_dense(at->node) : at->kind != LOAD_SCALAR && !at->is_stored;
}

/* Frees the registers of the operands that die at `index`: first those that the result may
 * overwrite as it is computed, and later the others. */
static void free_operands(chain *c, int index, bool overwritable, int *idle, int *idle_count) {
  const instruction *user = &c->code.at[index];
  for (int i = 0; i < user->operand_count; i++) {
    instruction *source = &c->code.at[user->operands[i]];
    bool is_alike = user->kind == COMPUTE && source->element_size == user->element_size &&
                    !source->is_scalar[WIDE];
    if (source->last_use != index || (overwritable && !is_alike)) continue;
    source->last_use = -1;
    if (needs_register(source) && !source->keeps_register)
      idle[(*idle_count)++] = source->register_index;
  }
}

static void assign_registers(chain *c) {
  /* In the wide form an expanded row is the row's own value, which must last as long. */
  for (size_t i = 0; i < c->code.count; i++) {
    instruction *at = &c->code.at[i];
    if (at->kind == EXPAND) c->code.at[at->operands[0]].last_use = -1;
  }
  int *idle = NEW_ARRAY(scratch(), int, c->code.count), idle_count = 0;
  for (int i = 0; i < (int)c->code.count; i++) {
    instruction *at = &c->code.at[i];
    free_operands(c, i, true, idle, &idle_count);
    if (needs_register(at))
      at->register_index =
          idle_count && !at->keeps_register ? idle[--idle_count] : c->register_count++;
    free_operands(c, i, false, idle, &idle_count);
  }
}

/* A dense input that the last instruction may overwrite, since nothing else reads its memory. */
static node *choose_overwritten(const chain_builder *b) {
  const chain *c = b->made;
  const instruction *last = &c->code.at[c->code.count - 1];
  if (c->group->folds || last->is_per_row) return NULL;
  node *chosen = NULL;
  for (size_t i = 0; i < c->code.count; i++) {
    const instruction *at = &c->code.at[i];
    node *array = (node *)at->node, *base = array_base(array);
    if (at->kind != LOAD || at->is_per_row || at->element_size != last->element_size ||
        (array != base && !array->is_whole) || base->kind == NODE_CONSTANT)
      continue;
    size_t readers = 0;
    for (size_t j = 0; j < b->s->reads.count; j++) readers += b->s->reads.at[j] == base;
    if (readers == 1 && (!chosen || base->id > array_base(chosen)->id)) chosen = array;
  }
  return chosen;
}

/* A few tiles of the usual element must fit the first cache. */
static int64_t tile_capacity(const chain *c) {
  int64_t bytes = 0, count = 0, capacity = TILE_BYTES;
  for (size_t i = 0; i < c->code.count; i++)
    if (c->code.at[i].kind != LOAD_SCALAR) bytes += c->code.at[i].element_size, count++;
  while (2 * capacity * bytes > 3 * TILE_BYTES * count) capacity /= 2;
  return capacity;
}

bool runs_as_epilogue(const group *fused) {
  int64_t count = terms_static_count(fused->dims, fused->rank);
  return fused->producer && fused->row_rank < 0 && (count < 0 || count >= MIN_EPILOGUE_ELEMENTS);
}

/* The step both makes and reads the producer's result, which therefore is not one of its inputs. */
static void take_in_producer(step *s, node *producer) {
  size_t kept = 0;
  for (size_t i = 0; i < s->reads.count; i++)
    if (s->reads.at[i] != producer) s->reads.at[kept++] = s->reads.at[i];
  s->reads.count = kept;
  note_access(&s->writes, producer);
  s->kind = ((const array_kernel *)producer->data)->kind;
  s->run = run_chain_after_kernel;
}

void prepare_chain(graph *g, step *s) {
  const group *fused = s->node->group;
  chain *c = NEW(g->memory, chain);
  map empty = {.memory = scratch()};
  chain_builder b = {g, c, s, empty, empty, empty};
  c->group = fused;
  c->column_rank = fused->row_rank >= 0 ? fused->row_rank : fused->rank - (fused->rank > 0);
  for (size_t i = 0; i < fused->members.count; i++) {
    const node *member = fused->members.at[i];
    if (member->kind == NODE_ELEMENTWISE && !member->is_absorbed) choose_kernels(&b, member);
  }
  for (size_t i = fused->members.count; i-- > 0;) {
    node *member = fused->members.at[i];
    if (member->is_absorbed) continue;
    if (i == 0 && fused->folds)
      add_fold(&b, member);
    else
      add_member(&b, member);
    if (member->is_stored) note_access(&s->writes, member);
  }
  assign_registers(c);
  c->tile_capacity = tile_capacity(c);
  for (size_t i = 0; runs_as_epilogue(fused) && i < fused->producer->input_count; i++)
    note_access(&s->reads, fused->producer->inputs[i]);
  s->overwritten = choose_overwritten(&b);
  s->kind = fused->folds ? "reduce" : fused->row_rank >= 0 ? "rows" : "elementwise";
  s->detail = c;
  s->run = run_chain;
  if (runs_as_epilogue(fused)) take_in_producer(s, fused->producer);
}
