/* Loops and branches. Their regions refer to the nodes around them, so only what changes is moved
 * in and out, through NODE_MERGE nodes. */
#include "interp/fast/graph/growth.h"
#include "interp/fast/graph/lower.h"

#include <string.h>

enum { MAX_UNROLLED_TRIPS = 8, MAX_UNROLLED_OPS = 2048, MIN_UNROLLED_ELEMENTS = 1024 };
enum { MAX_EXACT_GUESSES = 3 };

static node *new_control(graph *g, node_kind kind, const hlo_op *op, node *index, size_t regions) {
  node *control =
      graph_new(g, &(node){.kind = kind, .op = op, .inputs = &index, .input_count = !!index});
  control->regions = NEW_ARRAY(scratch(), region *, regions);
  control->region_count = regions;
  return control;
}

/* A control node is required if something in it is, but for a loop's own test. */
static void place_control(graph *g, node *control) {
  for (size_t r = 0; r < control->region_count; r++)
    for (size_t i = 0; i < control->regions[r]->nodes.count; i++) {
      const node *inner = control->regions[r]->nodes.at[i];
      control->is_required |= inner->is_required && inner->kind != NODE_TEST;
    }
  graph_place(control, g->current);
}

/* An array like `like` but of sizes `dims`, or without `like` a term, that takes `count` moves. */
static node *new_merge(graph *g, node *control, size_t count, const node *like, node **dims) {
  node **inputs = NEW_ARRAY(scratch(), node *, 1 + count);
  for (size_t i = 0; i <= count; i++) inputs[i] = control;
  return graph_new(g, &(node){.kind = NODE_MERGE,
                              .type = like ? like->type : HLO_NO_TYPE,
                              .op = control->op,
                              .inputs = inputs,
                              .input_count = 1 + count,
                              .dims = dims,
                              .rank = like ? like->rank : 0});
}

static void add_move(move_vector *moves, node *to, size_t index, node *from) {
  to->inputs[1 + index] = from;
  PUSH(scratch(), *moves, (move){to, from});
}

static void close_region(graph *g, region *closed, region *outer) {
  closed->is_open = false;
  g->current = outer;
}

static node_vector flatten_in_memory(graph *g, lowered value) {
  node_vector arrays = {0};
  lowered_flatten(g, value, &arrays);
  for (size_t i = 0; i < arrays.count; i++) arrays.at[i] = array_in_memory(g, arrays.at[i]);
  return arrays;
}

static node *merge_branch_size(graph *g, node *branch, const node_vector *results, size_t index,
                               int d) {
  node *first = results[0].at[index]->dims[d];
  bool is_shared = first->region->is_open;
  for (size_t b = 1; b < branch->region_count; b++)
    is_shared &= results[b].at[index]->dims[d] == first;
  if (is_shared) return first;
  node *size = new_merge(g, branch, branch->region_count, NULL, NULL);
  for (size_t b = 0; b < branch->region_count; b++) {
    node *from = results[b].at[index]->dims[d];
    add_move(&branch->regions[b]->finish, size, b, from);
    if (from->bound > size->bound) size->bound = from->bound;
  }
  return size;
}

static node *merge_branch_array(graph *g, node *branch, const node_vector *results, size_t index,
                                int axis) {
  node *dims[MAX_RANK];
  for (int d = 0; d < results[0].at[index]->rank; d++)
    dims[d] = merge_branch_size(g, branch, results, index, d);
  list_as_stored(dims, axis);
  node *merged = new_merge(g, branch, branch->region_count, results[0].at[index], dims);
  merge_set_growth(merged, axis);
  for (size_t b = 0; b < branch->region_count; b++) {
    region *outer = g->current;
    (g->current = branch->regions[b])->is_open = true;
    add_move(&g->current->finish, merged, b, array_as_stored(g, results[b].at[index], axis));
    close_region(g, g->current, outer);
  }
  return array_as_declared(g, merged, axis);
}

lowered graph_of_conditional(graph *g, const hlo_op *op, const lowered *operands) {
  size_t count = op->callee_count;
  node *index = operands[0].array;
  int64_t known;
  if (array_known_index(g, index, &known)) {
    size_t taken = branch_taken(known, index->type, count);
    return graph_of_computation(g, op->callees[taken], &operands[1 + taken]);
  }
  region *outer = g->current;
  node *branch = new_control(g, NODE_BRANCH, op, array_in_memory(g, index), count);
  node_vector *results = NEW_ARRAY(scratch(), node_vector, count);
  int *axes = NULL;
  for (size_t b = 0; b < count; b++) {
    branch->regions[b] = graph_open_region(g);
    results[b] = flatten_in_memory(g, graph_of_computation(g, op->callees[b], &operands[1 + b]));
    if (!b) axes = NEW_ARRAY(scratch(), int, results[0].count);
    for (size_t i = 0; i < results[0].count; i++)
      if (!b || axes[i] == NO_GROWTH) axes[i] = growth_axis(g, results[b].at[i]);
    close_region(g, branch->regions[b], outer);
  }
  place_control(g, branch);
  node **merged = NEW_ARRAY(scratch(), node *, results[0].count);
  for (size_t i = 0; i < results[0].count; i++)
    merged[i] = merge_branch_array(g, branch, results, i, axes[i]);
  return lowered_assemble(op->shape, &merged);
}

/* What a loop's body does to one array of its state is guessed, then checked on the body built
 * under that guess. Guesses are kept by op and fail only a few times, so nesting stays cheap. */
typedef struct array_guess {
  bool is_invariant, has_changed;
  uint32_t changing_dims;
  int growth_axis;
} array_guess;

typedef struct loop_guess {
  int failures;
  bool knows_growth, has_growth;
  array_guess arrays[];
} loop_guess;

static bool is_element_of_parameter(const hlo_op *op) {
  return op->opcode == OP_GET_TUPLE_ELEMENT && op->operands[0]->opcode == OP_PARAMETER;
}

static loop_guess *guess_for(graph *g, const hlo_op *op, shape_vector shapes, node **initial) {
  loop_guess *guess = map_get_pointer(&g->loop_guesses, op);
  if (guess) return guess;
  guess = arena_allocate(scratch(), 1, sizeof *guess + shapes.count * sizeof *guess->arrays);
  const hlo_op *root = op->callees[1]->root;
  bool is_flat =
      root->opcode == OP_TUPLE && op->shape->depth == 1 && op->shape->count == shapes.count;
  for (size_t i = 0; i < shapes.count; i++) {
    guess->arrays[i].growth_axis = NO_GROWTH;
    guess->arrays[i].is_invariant = is_flat && is_element_of_parameter(root->operands[i]) &&
                                    root->operands[i]->tuple_index == (int64_t)i;
    for (int d = 0; d < shapes.at[i]->rank; d++)
      if (dim_is_dynamic(shapes.at[i], d) && term_is_constant(initial[i]->dims[d]))
        guess->arrays[i].changing_dims |= 1u << d;
  }
  return *map_pointer_slot(&g->loop_guesses, op) = guess;
}

typedef struct loop_builder {
  const hlo_op *op;
  shape_vector shapes;
  loop_guess *guess;
  node *loop, **initial, **state, **next;
  node **merges; /* What holds each array of the state that is not invariant. */
} loop_builder;

static node *guessed_state(graph *g, const loop_builder *l, size_t i) {
  node *initial = l->initial[i], *dims[MAX_RANK];
  array_guess guess = l->guess->arrays[i];
  if (guess.is_invariant) return initial;
  for (int d = 0; d < initial->rank; d++) {
    dims[d] = initial->dims[d];
    if (!set_has(guess.changing_dims, d)) continue;
    dims[d] = new_merge(g, l->loop, 2, NULL, NULL);
    dims[d]->bound = l->shapes.at[i]->dims[d];
  }
  list_as_stored(dims, guess.growth_axis);
  l->merges[i] = new_merge(g, l->loop, 2, initial, dims);
  merge_set_growth(l->merges[i], guess.growth_axis);
  return array_as_declared(g, l->merges[i], guess.growth_axis);
}

/* Leaves the loop's region open and current. */
static void build_body(graph *g, loop_builder *l) {
  region *outer = g->current;
  l->loop = new_control(g, NODE_LOOP, l->op, NULL, 2);
  region *hoisted = l->loop->regions[1] = graph_open_region(g);
  g->current = outer;
  region *body = l->loop->regions[0] = graph_open_region(g);
  for (size_t i = 0; i < l->shapes.count; i++) l->state[i] = guessed_state(g, l, i);
  node **next = l->state;
  lowered state = lowered_assemble(l->op->shape, &next);
  node *predicate = array_in_memory(g, graph_of_computation(g, l->op->callees[0], &state).array);
  node test = {.kind = NODE_TEST, .inputs = &predicate, .input_count = 1, .is_required = true};
  graph_place(graph_new(g, &test), body);
  body->hoisted = hoisted;
  body->has_side_effect = body->may_have_ended = false;
  node_vector results = {0};
  lowered_flatten(g, graph_of_computation(g, l->op->callees[1], &state), &results);
  l->next = results.at;
}

/* A change can pass along the state one array per guess. So in the end every `<=` size is taken to
 * change; and if that fails too, everything is, which cannot fail. */
static void widen_guess(const loop_builder *l) {
  bool is_last = l->guess->failures > MAX_EXACT_GUESSES;
  for (size_t i = 0; i < l->shapes.count; i++) {
    array_guess *guess = &l->guess->arrays[i];
    guess->changing_dims |= is_last ? UINT32_MAX : l->shapes.at[i]->dynamic;
    guess->is_invariant &= !is_last;
  }
}

/* Returns whether the guess held. If not, or if it missed an invariant, improves it. */
static bool check_guess(const loop_builder *l) {
  bool holds = true;
  for (size_t i = 0; i < l->shapes.count; i++) {
    array_guess *guess = &l->guess->arrays[i], before = *guess;
    const node *state = l->state[i], *next = l->next[i];
    guess->has_changed |= next != state;
    if (before.is_invariant || !l->guess->failures) guess->is_invariant = !guess->has_changed;
    for (int d = 0; d < state->rank; d++)
      if (next->dims[d] != state->dims[d]) guess->changing_dims |= 1u << d;
    holds &=
        guess->is_invariant == before.is_invariant && guess->changing_dims == before.changing_dims;
  }
  if (holds) return true;
  if (++l->guess->failures >= MAX_EXACT_GUESSES) widen_guess(l);
  return false;
}

/* Looks once for the arrays that grow. Returns whether the body must be built again for them. */
static bool finds_growth(const loop_builder *l) {
  bool found = false;
  for (size_t i = 0; !l->guess->knows_growth && i < l->shapes.count; i++) {
    array_guess *guess = &l->guess->arrays[i];
    if (!guess->is_invariant) guess->growth_axis = growth_between(l->state[i], l->next[i]);
    found |= guess->growth_axis != NO_GROWTH;
  }
  l->guess->knows_growth = true;
  l->guess->has_growth |= found;
  return found;
}

/* Moves are made one after another, so none may read the state that another writes. */
static node *apart_from_state(graph *g, const loop_builder *l, node *from) {
  const node *base = array_base(from);
  if (base->kind != NODE_MERGE || base->inputs[0] != l->loop) return from;
  if (!node_is_term(from)) return array_copy(g, from, from->dims);
  return graph_add(g, &(node){.kind = TERM_SUM,
                              .inputs = (node *[]){from, g->zero},
                              .input_count = 2,
                              .bound = from->bound});
}

/* Returns the node that has `state`'s last value after the loop. */
static node *carry(graph *g, const loop_builder *l, node *state, node *next, node **final_dims) {
  region *body = l->loop->regions[0];
  add_move(&body->finish, state, 1, apart_from_state(g, l, next));
  node *final = new_merge(g, l->loop, 1, node_is_term(state) ? NULL : state, final_dims);
  final->region = l->loop->region;
  final->bound = state->bound;
  add_move(&body->exit, final, 0, state);
  return final;
}

static node *carry_array(graph *g, const loop_builder *l, size_t i) {
  node *state = l->state[i], *dims[MAX_RANK];
  if (l->guess->arrays[i].is_invariant) return state;
  node *next = array_in_memory(g, l->next[i]);
  for (int d = 0; d < state->rank; d++)
    dims[d] = set_has(l->guess->arrays[i].changing_dims, d)
                  ? carry(g, l, state->dims[d], next->dims[d], NULL)
                  : state->dims[d];
  int axis = l->guess->arrays[i].growth_axis;
  list_as_stored(dims, axis);
  return carry(g, l, l->merges[i], array_as_stored(g, next, axis), dims);
}

/* The loop's regions must be closed, or an initial value could merge with a node inside them. */
static void enter_array(graph *g, const loop_builder *l, size_t i) {
  if (l->guess->arrays[i].is_invariant) return;
  move_vector *enter = &l->loop->regions[0]->enter;
  node *state = l->state[i], *initial = array_in_memory(g, l->initial[i]);
  add_move(enter, l->merges[i], 0, array_as_stored(g, initial, l->guess->arrays[i].growth_axis));
  for (int d = 0; d < state->rank; d++)
    if (set_has(l->guess->arrays[i].changing_dims, d))
      add_move(enter, state->dims[d], 0, initial->dims[d]);
}

/* The ops in a computation if they are all fit to fuse, or else more than may be unrolled. */
static size_t fusible_size(const hlo_computation *computation, size_t limit) {
  size_t size = 0;
  for (size_t i = 0; i < computation->op_count && size <= limit; i++) {
    const hlo_op *op = computation->ops[i];
    switch (op->opcode) {
    case OP_CALL:
    case OP_FUSION: size += 1 + fusible_size(op->callees[0], limit - size); break;
    case OP_BITCAST_CONVERT:
    case OP_BROADCAST:
    case OP_CONSTANT:
    case OP_COPY:
    case OP_GET_DIMENSION_SIZE:
    case OP_GET_TUPLE_ELEMENT:
    case OP_PARAMETER:
    case OP_RESHAPE:
    case OP_SET_DIMENSION_SIZE:
    case OP_SLICE:
    case OP_TUPLE: size++; break;
    default: size += op_row(op)->flags & ELEMENTWISE ? 1 : limit + 1;
    }
  }
  return size;
}

/* How many passes to unroll: all of a short counted loop of element-wise ops on large arrays, such
 * as ThreeFry's, which then fuses into one chain. */
static int64_t trips_to_unroll(graph *g, const hlo_op *op, lowered state) {
  const hlo_op *test = op->callees[0]->root;
  if (test->opcode != OP_COMPARE || test->compare.direction != COMPARE_LT ||
      !is_element_of_parameter(test->operands[0]) || test->operands[1]->opcode != OP_CONSTANT ||
      !type_is(operand_shape(test, 0)->type, KINDS_INTEGER) || op_has_side_effect(op))
    return 0;
  const hlo_literal *limit = test->operands[1]->literal;
  int64_t first, trips, largest = 0;
  if (!array_known_index(g, state.elements[test->operands[0]->tuple_index].array, &first) ||
      __builtin_sub_overflow(scalar_load_index(limit->shape.type, limit->data, 0), first, &trips) ||
      trips <= 0 || trips > MAX_UNROLLED_TRIPS)
    return 0;
  for (size_t i = 0; i < op->shape->count; i++) {
    const hlo_shape *element = op->shape->elements[i];
    if (shape_is_array(element) && shape_element_count(element) > largest)
      largest = shape_element_count(element);
  }
  size_t most = MAX_UNROLLED_OPS / (size_t)trips;
  return largest >= MIN_UNROLLED_ELEMENTS && fusible_size(op->callees[1], most) <= most ? trips : 0;
}

/* Returns whether the loop has then ended. */
static bool unroll(graph *g, const hlo_op *op, lowered *state) {
  int64_t trips = trips_to_unroll(g, op, *state), goes_on;
  for (int64_t i = 0; trips && i <= trips; i++) {
    if (!array_known_index(g, graph_of_computation(g, op->callees[0], state).array, &goes_on))
      break;
    if (!goes_on) return true;
    *state = graph_of_computation(g, op->callees[1], state);
  }
  return false;
}

lowered graph_of_while(graph *g, const hlo_op *op, lowered state) {
  if (unroll(g, op, &state)) return state;
  region *outer = g->current;
  node_vector initial = {0};
  lowered_flatten(g, state, &initial);
  loop_builder l = {.op = op, .initial = initial.at};
  shape_collect_arrays(op->shape, &l.shapes);
  l.guess = guess_for(g, op, l.shapes, initial.at);
  l.state = NEW_ARRAY(scratch(), node *, initial.count);
  l.merges = NEW_ARRAY(scratch(), node *, initial.count);
  node **final = NEW_ARRAY(scratch(), node *, initial.count);
  for (bool holds = false; !holds;) {
    build_body(g, &l);
    holds = check_guess(&l) && !finds_growth(&l);
    for (size_t i = 0; holds && i < initial.count; i++) final[i] = carry_array(g, &l, i);
    close_region(g, l.loop->regions[0], outer);
    close_region(g, l.loop->regions[1], outer);
  }
  /* No result refers to a loop that changes nothing, yet it never ends if it starts. */
  l.loop->is_required = true;
  for (size_t i = 0; i < initial.count; i++) {
    l.loop->is_required &= l.guess->arrays[i].is_invariant;
    enter_array(g, &l, i);
  }
  if (l.guess->has_growth) put_reads_first(g, l.loop);
  place_control(g, l.loop);
  for (size_t i = 0; i < initial.count; i++)
    if (!l.guess->arrays[i].is_invariant)
      final[i] = array_as_declared(g, final[i], l.guess->arrays[i].growth_axis);
  return lowered_assemble(op->shape, &final);
}
