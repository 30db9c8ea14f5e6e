/* Turns a fused group into instructions, and gives their tiles registers. */
#include "interp/fast/plan/chain.h"
#include "interp/fast/plan/planner.h"

enum { TILE_BYTES = 4096, LOOKUP_COST = 4, MIN_EPILOGUE_ELEMENTS = 2048 };

/* One element-wise member, or a few that one kernel computes. */
typedef struct kernel_choice {
  node *inputs[3];
  int count;
  formula formula;
  const tile_kernel *kernels[2];
} kernel_choice;

typedef VECTOR(array_ref) ref_vector;

typedef struct chain_builder {
  planner *p;
  const group *group;
  chain *made;
  VECTOR(instruction) code;
  node_vector reads;
  node_vector overwritable; /* Whole arrays that it loads. */
  ref_vector writes;
  /* Instruction numbers, by node. Reductions need whole tiles, never one element. */
  map values, whole_tiles;
  map choices; /* By member; `absorbed` for one that is part of another's kernel. */
} chain_builder;

static char absorbed;

static int emit(chain_builder *b, instruction next) {
  chain *c = b->made;
  next.element_size = (int64_t)type_size(next.type);
  if (!next.operand_type) next.operand_type = next.type;
  if (next.element_size > c->widest) c->widest = next.element_size;
  if (!next.is_per_row && next.kind != LOAD_SCALAR)
    c->cost += next.kind == COMPUTE ? next.kernels[NARROW]->cost : 1;
  PUSH(scratch(), b->code, next);
  return (int)b->code.count - 1;
}

static const array_ref *kept_ref(chain_builder *b, const node *array) {
  array_ref ref = ref_of(b->p, array);
  return arena_copy(b->p->memory, &ref, 1, sizeof ref);
}

static const array_ref *read_from(chain_builder *b, node *array) {
  PUSH(scratch(), b->reads, array);
  return kept_ref(b, array);
}

static void define(map *values, const node *n, int index) {
  *map_pointer_slot(values, n) = arena_copy(scratch(), &index, 1, sizeof index);
}

static int look_up(const map *values, const node *n) {
  const int *index = map_get_pointer(values, n);
  return index ? *index : -1;
}

static bool is_member(const chain_builder *b, const node *n) {
  return b->p->fused[n->id].group == b->group && n != b->group->producer;
}

static bool is_per_row(const chain_builder *b, const node *n) { return n->rank < b->group->rank; }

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
  instruction made = {.kind = LOAD,
                      .type = array->type,
                      .source = read_from(b, array),
                      .is_per_row = is_per_row(b, array)};
  for (int form = NARROW; form <= WIDE; form++)
    made.is_scalar[form] = may_be_scalar && is_scalar_in(b, array, form);
  if (array_base(array)->kind == NODE_IOTA)
    made.kind = COUNT;
  else if (made.is_scalar[NARROW])
    made.kind = LOAD_SCALAR;
  else
    made.keeps_register = repeats_a_pattern(array);
  if (made.kind == COUNT || (made.kind == LOAD && !array_is_dense(array))) b->made->view_count++;
  if (made.kind == LOAD && !made.is_per_row && (array->kind != NODE_VIEW || array->is_whole))
    PUSH(scratch(), b->overwritable, array);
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
                                  .type = array->type,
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
  return operand(b, input, array_is_dense(input) && input->rank);
}

static unsigned scalar_inputs(const chain_builder *b, const kernel_choice *c, int form) {
  unsigned scalars = 0;
  for (int i = 0; i < c->count; i++) scalars |= (unsigned)is_scalar_in(b, c->inputs[i], form) << i;
  return scalars;
}

static bool can_absorb(const chain_builder *b, const node *input) {
  return input->kind == NODE_ELEMENTWISE && b->p->fused[input->id].has_one_use &&
         is_member(b, input) && input->input_count == 2;
}

static bool absorb(chain_builder *b, const node *n) {
  *map_pointer_slot(&b->choices, n) = &absorbed;
  return true;
}

static bool find_pair(chain_builder *b, kernel_choice *c, opcode first, opcode second,
                      hlo_type type) {
  c->count = 3;
  c->formula.code = first;
  c->formula.then = second;
  for (int form = NARROW; form <= WIDE; form++) {
    unsigned scalars = scalar_inputs(b, c, form);
    bool is_same = form == WIDE && scalars == scalar_inputs(b, c, NARROW);
    c->kernels[form] =
        is_same ? c->kernels[NARROW]
                : tile_prepare_pair(b->p->memory, b->p->g->isa, first, second, type, scalars);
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

static bool absorb_shifts(chain_builder *b, const node *n, kernel_choice *c) {
  node *left, *right;
  if (!find_shifts(b, n, &left, &right)) return false;
  *c = (kernel_choice){.inputs = {left->inputs[0], left->inputs[1], right->inputs[1]},
                       .formula.form = FORMULA_SHIFTS};
  return find_pair(b, c, left->code, right->code, n->type) && absorb(b, left) && absorb(b, right);
}

/* A shift's distance, if that is a constant below the type's width; otherwise 0. */
static uint64_t known_distance(const node *shift) {
  node *by = shift->inputs[1];
  const void *element = array_is_splat(by) ? array_constant_data(by) : NULL;
  uint64_t distance = element ? scalar_load(by->type, element, 0).u : 0;
  return distance < (uint64_t)type_table[by->type].bits ? distance : 0;
}

static bool absorb_rotation(chain_builder *b, const node *n, kernel_choice *c, int index) {
  node *rotated = n->inputs[index], *left, *right;
  if (n->code != OP_XOR || !can_absorb(b, rotated) || !find_shifts(b, rotated, &left, &right) ||
      known_distance(left) + known_distance(right) != (uint64_t)type_table[n->type].bits)
    return false;
  *c = (kernel_choice){.inputs = {left->inputs[0], left->inputs[1], n->inputs[1 - index]},
                       .formula.form = FORMULA_ROTATE};
  return find_pair(b, c, OP_SHIFT_LEFT, OP_XOR, n->type) && absorb(b, rotated) && absorb(b, left) &&
         absorb(b, right);
}

static bool absorb_input(chain_builder *b, const node *n, kernel_choice *c, int index) {
  node *first = n->inputs[index];
  if (!can_absorb(b, first) || first->type != n->type || first->code == OP_SHIFT_LEFT) return false;
  *c = (kernel_choice){.inputs = {first->inputs[0], first->inputs[1], n->inputs[1 - index]},
                       .formula.form = FORMULA_PAIR};
  return find_pair(b, c, first->code, n->code, n->type) && absorb(b, first);
}

static void choose_kernels(chain_builder *b, const node *n) {
  kernel_choice *c = *map_pointer_slot(&b->choices, n) = NEW(scratch(), kernel_choice);
  if (n->input_count == 2) {
    if (absorb_shifts(b, n, c)) return;
    for (int i = 0; i <= !!(op_table[n->code].flags & COMMUTATIVE); i++)
      if (absorb_rotation(b, n, c, i) || absorb_input(b, n, c, i)) return;
  }
  for (c->count = 0; c->count < (int)n->input_count; c->count++)
    c->inputs[c->count] = n->inputs[c->count];
  c->formula = formula_of(n);
  unsigned narrow = scalar_inputs(b, c, NARROW), wide = scalar_inputs(b, c, WIDE);
  c->kernels[NARROW] = elementwise_kernel(b->p->memory, b->p->g->isa, n, narrow);
  c->kernels[WIDE] =
      wide == narrow ? c->kernels[NARROW] : elementwise_kernel(b->p->memory, b->p->g->isa, n, wide);
}

static void add_member(chain_builder *b, node *n) {
  const kernel_isa *isa = b->p->g->isa;
  instruction made = {.type = n->type, .is_per_row = is_per_row(b, n)};
  if (b->p->fused[n->id].is_stored) {
    made.stored = kept_ref(b, n);
    PUSH(scratch(), b->writes, *made.stored);
  }
  if (n->kind == NODE_REDUCE) {
    made.kind = n->data ? BEST_OF_ROWS : REDUCE_ROWS;
    made.finder = n->data;
    made.operands[made.operand_count++] = reduced_operand(b, n);
    made.source = read_from(b, n->inputs[1]);
    made.formula.code = n->code;
    made.reducer = tile_reducer_for(isa, n->code, n->type);
    if (made.reducer)
      made.kernels[NARROW] = tile_prepare_simple(b->p->memory, isa, n->code, n->type, 2);
  } else if (n->kind == NODE_LOOKUP) {
    made.kind = LOOK_UP;
    made.axis = (int)n->number;
    made.operand_type = n->inputs[1]->type;
    made.source = read_from(b, n->inputs[0]);
    if (lookup_is_elementwise(n))
      made.operands[made.operand_count++] = operand(b, n->inputs[1], false);
    made.indices = made.operand_count ? kept_ref(b, n->inputs[1]) : read_from(b, n->inputs[1]);
    b->made->cost += LOOKUP_COST;
  } else if (n->kind != NODE_ELEMENTWISE) {
    step *joined = NEW(b->p->memory, step);
    step_of_node(b->p, n, joined);
    made.kind = JOIN;
    made.joined = joined;
    for (size_t i = 0; i < n->input_count; i++) PUSH(scratch(), b->reads, n->inputs[i]);
    b->made->cost++;
  } else {
    const kernel_choice *c = map_get_pointer(&b->choices, n);
    made.kind = COMPUTE;
    made.formula = c->formula;
    made.operand_type = c->inputs[c->count - 1]->type;
    for (int i = 0; i < c->count; i++)
      made.operands[made.operand_count++] = operand(b, c->inputs[i], true);
    memcpy(made.kernels, c->kernels, sizeof made.kernels);
  }
  define(&b->values, n, emit(b, made));
}

static void add_fold(chain_builder *b, const node *n) {
  fold *made = NEW(b->p->memory, fold);
  *made = (fold){.code = n->code,
                 .source = reduced_operand(b, n),
                 .axis = (int)n->number,
                 .result = ref_of(b->p, n),
                 .initial = ref_of(b->p, n->inputs[1]),
                 .reducer = tile_reducer_for(b->p->g->isa, n->code, n->type)};
  scalar_store(n->type, made->identity, 0, reduction_identity(n->code, n->type));
  PUSH(scratch(), b->reads, n->inputs[1]);
  PUSH(scratch(), b->writes, made->result);
  b->made->fold = made;
  b->made->cost++;
}

static void add_placing(chain_builder *b, const step *joins) {
  const node *last = b->group->members.at[0];
  b->made->joins = joins;
  b->made->view_count++;
  b->made->part = b->group->part;
  PUSH(scratch(), b->reads, (node *)b->group->joins);
  emit(b, (instruction){.kind = PLACE,
                        .type = last->type,
                        .is_per_row = is_per_row(b, last),
                        .operands = {look_up(&b->values, last)},
                        .operand_count = 1});
}

typedef struct register_pool {
  const instruction *code;
  int *last_uses; /* By instruction; negative if its register is not to be freed. */
  int *idle, idle_count;
} register_pool;

/* Frees the registers of the operands that die at `index`: first those that the result may
 * overwrite as it is computed, and later the others. */
static void free_operands(register_pool *pool, int index, bool overwritable) {
  const instruction *user = &pool->code[index];
  for (int i = 0; i < user->operand_count; i++) {
    const instruction *source = &pool->code[user->operands[i]];
    int *last_use = &pool->last_uses[user->operands[i]];
    bool is_alike = user->kind == COMPUTE && source->element_size == user->element_size &&
                    !source->is_scalar[WIDE];
    if (*last_use != index || (overwritable && !is_alike)) continue;
    *last_use = -1;
    if (instruction_needs_register(source) && !source->keeps_register)
      pool->idle[pool->idle_count++] = source->register_index;
  }
}

static void assign_registers(chain *c, instruction *code) {
  register_pool pool = {code, NEW_ARRAY(scratch(), int, c->length),
                        NEW_ARRAY(scratch(), int, c->length), 0};
  for (int i = 0; i < (int)c->length; i++)
    for (int j = 0; j < code[i].operand_count; j++) pool.last_uses[code[i].operands[j]] = i;
  if (c->fold) pool.last_uses[c->fold->source] = -1;
  /* In the wide form an expanded row is the row's own value, which must last as long. */
  for (size_t i = 0; i < c->length; i++)
    if (code[i].kind == EXPAND) pool.last_uses[code[i].operands[0]] = -1;
  for (int i = 0; i < (int)c->length; i++) {
    instruction *at = &code[i];
    free_operands(&pool, i, true);
    if (instruction_needs_register(at))
      at->register_index = pool.idle_count && !at->keeps_register ? pool.idle[--pool.idle_count]
                                                                  : c->register_count++;
    free_operands(&pool, i, false);
  }
}

/* A dense input that the last instruction may overwrite, since nothing else reads its memory. */
static node *choose_overwritten(const chain_builder *b) {
  const instruction *last = &b->code.at[b->code.count - 1];
  if (b->group->folds || b->group->joins || last->is_per_row) return NULL;
  node *chosen = NULL;
  for (size_t i = 0; i < b->overwritable.count; i++) {
    node *array = b->overwritable.at[i], *base = array_base(array);
    if (type_size(array->type) != (size_t)last->element_size || base->kind == NODE_CONSTANT)
      continue;
    size_t readers = 0;
    for (size_t j = 0; j < b->reads.count; j++) readers += array_base(b->reads.at[j]) == base;
    if (readers == 1 && (!chosen || base->id > array_base(chosen)->id)) chosen = array;
  }
  return chosen;
}

/* A few tiles of the usual element must fit the first cache. */
static int64_t tile_capacity(const chain *c) {
  int64_t bytes = 0, count = 0, capacity = TILE_BYTES;
  for (size_t i = 0; i < c->length; i++)
    if (c->code[i].kind != LOAD_SCALAR) bytes += c->code[i].element_size, count++;
  while (2 * capacity * bytes > 3 * TILE_BYTES * count) capacity /= 2;
  return capacity;
}

bool runs_as_epilogue(const group *fused) {
  int64_t count = terms_static_count(fused->dims, fused->rank);
  return fused->producer && fused->row_rank < 0 && (count < 0 || count >= MIN_EPILOGUE_ELEMENTS);
}

static void take_in_producer(chain_builder *b, node *producer) {
  step made = step_of_kernel(b->p, producer);
  made.overwritten = NULL;
  b->made->producer = arena_copy(b->p->memory, &made, 1, sizeof made);
  for (size_t i = 0; i < producer->input_count; i++) PUSH(scratch(), b->reads, producer->inputs[i]);
  PUSH(scratch(), b->writes, *made.out);
}

static void list_origins(chain_builder *b) {
  node_vector members = b->group->members;
  const hlo_op **origins = NEW_ARRAY(b->p->memory, const hlo_op *, members.count + 1);
  size_t count = 0;
  if (b->made->producer) origins[count++] = b->made->producer->op;
  for (size_t i = members.count; i-- > 0;) {
    const hlo_op *op = members.at[i]->op;
    if (op && (!count || origins[count - 1] != op)) origins[count++] = op;
  }
  b->made->origins = origins;
  b->made->origin_count = count;
}

/* The step both makes and reads a producer's result, which therefore is not one of its inputs. */
static step finish_step(chain_builder *b) {
  const node *overwritten = choose_overwritten(b);
  array_ref *in = NEW_ARRAY(b->p->memory, array_ref, b->reads.count);
  step s = {.kind = STEP_CHAIN,
            .chain = b->made,
            .op = b->group->members.at[0]->op,
            .target = NOWHERE,
            .in = in,
            .out = arena_copy(b->p->memory, b->writes.at, b->writes.count, sizeof(array_ref)),
            .out_count = (uint32_t)b->writes.count};
  for (size_t i = 0; i < b->reads.count; i++) {
    node *read = b->reads.at[i];
    bool is_own = b->made->producer && array_base(read) == b->group->producer;
    if (read == overwritten) s.overwritten = is_own ? kept_ref(b, read) : &in[s.in_count];
    if (!is_own) in[s.in_count++] = ref_of(b->p, read);
  }
  return s;
}

step step_of_group(planner *p, const group *fused, const step *joins) {
  chain *c = NEW(p->memory, chain);
  map empty = {.memory = scratch()};
  chain_builder b = {p, fused, c, .values = empty, .whole_tiles = empty, .choices = empty};
  c->dims = term_refs_of(p, fused->dims, (size_t)fused->rank);
  c->rank = fused->rank;
  c->row_rank = fused->row_rank;
  c->column_rank = fused->row_rank >= 0 ? fused->row_rank : fused->rank - (fused->rank > 0);
  if (runs_as_epilogue(fused)) take_in_producer(&b, fused->producer);
  for (size_t i = 0; i < fused->members.count; i++) {
    const node *member = fused->members.at[i];
    if (member->kind == NODE_ELEMENTWISE && !map_get_pointer(&b.choices, member))
      choose_kernels(&b, member);
  }
  for (size_t i = fused->members.count; i-- > 0;) {
    node *member = fused->members.at[i];
    if (i == 0 && fused->folds)
      add_fold(&b, member);
    else if (map_get_pointer(&b.choices, member) != &absorbed)
      add_member(&b, member);
  }
  if (joins) add_placing(&b, joins);
  instruction *code = arena_copy(p->memory, b.code.at, b.code.count, sizeof *code);
  c->code = code;
  c->length = b.code.count;
  assign_registers(c, code);
  c->tile_capacity = tile_capacity(c);
  list_origins(&b);
  return finish_step(&b);
}
