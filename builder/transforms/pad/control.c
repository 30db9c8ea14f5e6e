/* Loops and conditionals, whose states gain the sizes and the status. */
#include "builder/transforms/pad/padding.h"

/* A size that passes between computations, one entry per dimension of each array. Those that share
 * a slot are equal. */
enum { NO_SLOT = -1 };

typedef struct crossing {
  int slot;
  bool is_dirty;
} crossing;

typedef struct passage {
  VECTOR(crossing) sizes;
  op_vector slots; /* What each slot holds on the way in. */
  map slot_numbers;
} passage;

static int slot_for(passage *way, const void *a, const void *b, hlo_op *value) {
  const void *key[] = {a, b};
  way->slot_numbers.memory = scratch();
  int **known = (int **)map_slot(&way->slot_numbers, key, sizeof key);
  if (*known) return **known;
  *known = arena_copy(scratch(), &(int){(int)way->slots.count}, 1, sizeof **known);
  APPEND(way->slots, value);
  return **known;
}

static passage passage_of(padded_list values) {
  passage way = {0};
  for (size_t i = 0; i < values.count; i++)
    for (int d = 0; d < values.at[i]->data->shape->rank; d++) {
      hlo_op *size = values.at[i]->sizes[d];
      crossing made = {size ? slot_for(&way, size, NULL, size) : NO_SLOT,
                       set_has(values.at[i]->dirty, d)};
      PUSH(scratch(), way.sizes, made);
    }
  return way;
}

/* The status, the arrays and the slots. */
static op_vector packed(hlo_op *status, padded_list values, op_vector slots) {
  op_vector state = {0};
  APPEND(state, status);
  for (size_t i = 0; i < values.count; i++) APPEND(state, values.at[i]->data);
  op_vector_extend(&state, slots);
  return state;
}

/* Inference does not follow sizes into a computation, so they are clamped again; `sizes` gets them.
 */
static padded_list unpacked(padder *p, const passage *way, op_vector state, op_vector *sizes) {
  size_t count = state.count - 1 - way->slots.count, next = 0;
  int64_t *bounds = NEW_ARRAY(scratch(), int64_t, way->slots.count);
  for (size_t k = 0; k < way->slots.count; k++) bounds[k] = MAX_DYNAMIC_BOUND;
  for (size_t i = 0; i < count; i++)
    for (int d = 0; d < state.at[1 + i]->shape->rank; d++) {
      int slot = way->sizes.at[next++].slot;
      if (slot != NO_SLOT) bounds[slot] = lesser(bounds[slot], state.at[1 + i]->shape->dims[d]);
    }
  if (!sizes->at) *sizes = op_vector_new(way->slots.count);
  for (size_t k = 0; k < sizes->count; k++) {
    if (!sizes->at[k]) sizes->at[k] = as_size(p, state.at[1 + count + k], bounds[k]);
    if (!sizes->at[k]) sizes->at[k] = s32_constant(p->b, bounds[k]);
  }
  padded_list values = {0};
  next = 0;
  for (size_t i = 0; i < count; i++) {
    padded x = {.data = state.at[1 + i]};
    for (int d = 0; d < x.data->shape->rank; d++) {
      crossing size = way->sizes.at[next++];
      if (size.slot != NO_SLOT) x.sizes[d] = sizes->at[size.slot];
      x.dirty |= (uint32_t)size.is_dirty << d;
    }
    PUSH(scratch(), values, padded_new(x.data, x.sizes, x.dirty));
  }
  return values;
}

/* A computation that takes a packed state. */
typedef struct inner {
  padder *p;
  op_vector state, sizes;
  padded_list inputs;
} inner;

static inner inner_open(padder *outer, const char *name, const passage *way, op_vector like) {
  inner in = {0};
  in.p = padder_of(outer->job, sketch_open(outer->b, name, like, &in.state));
  in.inputs = unpacked(in.p, way, in.state, &in.sizes);
  return in;
}

/* ---- conditional ---- */

typedef struct branch {
  inner in;
  passage way;
  padded_list results;
  op_vector slots;
  map outer_sizes; /* From the sizes that it was given to what they are outside. */
} branch;

static branch pad_branch(padder *p, const routine *r, padded_list given, op_vector *operands) {
  branch made = {.way = passage_of(given), .outer_sizes = {.memory = scratch()}};
  *operands = packed(status_of(p), given, made.way.slots);
  made.in = inner_open(p, r->name, &made.way, *operands);
  for (size_t k = 0; k < made.way.slots.count; k++)
    *map_pointer_slot(&made.outer_sizes, made.in.sizes.at[k]) = made.way.slots.at[k];
  if (p->status) made.in.p->status = made.in.state.at[0];
  made.results = pad_routine(made.in.p, r, made.in.inputs);
  return made;
}

/* Adds one dimension of the results to `way`. A slot holds the size outside that every branch hands
 * on, or else NULL. */
static void join_dimension(passage *way, branch *branches, size_t count, size_t result, int d) {
  crossing joined = {NO_SLOT, false};
  hlo_op **sizes = NEW_ARRAY(scratch(), hlo_op *, count), *outer = NULL;
  bool is_short = false;
  for (size_t k = 0; k < count; k++) {
    const padded *x = branches[k].results.at[result];
    is_short |= (sizes[k] = x->sizes[d]) != NULL;
    joined.is_dirty |= set_has(x->dirty, d);
    hlo_op *handed_on = map_get_pointer(&branches[k].outer_sizes, sizes[k]);
    outer = k == 0 || handed_on == outer ? handed_on : NULL;
  }
  if (is_short) {
    for (size_t k = 0; k < count; k++)
      sizes[k] = size_along(branches[k].in.p, branches[k].results.at[result], d);
    void **same = map_slot(&way->slot_numbers, sizes, count * sizeof *sizes);
    if (!*same) {
      *same = arena_copy(scratch(), &(int){(int)way->slots.count}, 1, sizeof(int));
      APPEND(way->slots, outer);
      for (size_t k = 0; k < count; k++) APPEND(branches[k].slots, sizes[k]);
    }
    joined.slot = *(int *)*same;
  }
  PUSH(scratch(), way->sizes, joined);
}

padded_list pad_conditional(padder *p, const equation *s, padded_list inputs) {
  size_t count = s->routine_count;
  int64_t checks_before = p->job->last_status;
  branch *branches = NEW_ARRAY(scratch(), branch, count);
  op_vector *operands = NEW_ARRAY(scratch(), op_vector, count);
  for (size_t k = 0, first = 1; k < count; first += s->routines[k++].inputs.count) {
    size_t taken = s->routines[k].inputs.count;
    branches[k] = pad_branch(p, &s->routines[k], (padded_list){inputs.at + first, taken, taken},
                             &operands[k]);
  }
  passage way = {.slot_numbers = {.memory = scratch()}};
  for (size_t i = 0; i < s->outputs.count; i++)
    for (int d = 0; d < s->outputs.at[i]->shape->rank; d++)
      join_dimension(&way, branches, count, i, d);
  const hlo_computation **callees = NEW_ARRAY(scratch(), const hlo_computation *, count);
  for (size_t k = 0; k < count; k++) {
    padder *own = branches[k].in.p;
    callees[k] =
        sketch_close(own->sk, packed(status_of(own), branches[k].results, branches[k].slots));
  }
  op_vector state = flat_conditional(p->sk, inputs.at[0]->data, callees, operands, count);
  if (p->job->last_status != checks_before) p->status = state.at[0];
  return unpacked(p, &way, state, &way.slots);
}

/* ---- while ---- */

/* What was assumed of a loop's state, against what one trip makes of it: gives the assumption that
 * covers both, and whether that is the same. `ends` gets what the trip leaves in each slot. */
static bool refine(padder *p, passage *way, padded_list entry, const inner *body,
                   padded_list results, op_vector *ends) {
  passage finer = {0};
  bool holds = true;
  for (size_t i = 0, next = 0; i < entry.count; i++)
    for (int d = 0; d < entry.at[i]->data->shape->rank; d++) {
      crossing size = way->sizes.at[next++], assumed = size;
      size.is_dirty |= set_has(results.at[i]->dirty, d);
      if (size.slot != NO_SLOT || results.at[i]->sizes[d]) {
        hlo_op *start = size_along(p, entry.at[i], d), *end = size_along(body->p, results.at[i], d);
        size.slot = slot_for(
            &finer,
            size.slot == NO_SLOT ? start : body->state.at[1 + entry.count + (size_t)size.slot], end,
            start);
        if ((size_t)size.slot == ends->count) APPEND(*ends, end);
      }
      holds &= size.slot == assumed.slot && size.is_dirty == assumed.is_dirty;
      PUSH(scratch(), finer.sizes, size);
    }
  *way = finer;
  return holds;
}

/* Assumes nothing of any size that the loop may change. */
static void assume_least(padder *p, passage *way, padded_list entry, const equation *s) {
  passage plain = {0};
  for (size_t i = 0, next = 0; i < entry.count; i++)
    for (int d = 0; d < entry.at[i]->data->shape->rank; d++) {
      crossing size = way->sizes.at[next++];
      bool stays = is_invariant(&s->routines[1], i);
      if (size.slot != NO_SLOT || (!stays && dim_is_dynamic(s->outputs.at[i]->shape, d))) {
        hlo_op *start = size_along(p, entry.at[i], d);
        size.slot = slot_for(&plain, start, stays ? NULL : &way->sizes.at[next - 1], start);
        size.is_dirty |= !stays;
      }
      PUSH(scratch(), plain.sizes, size);
    }
  *way = plain;
}

/* Sizes that start equal are taken to stay equal, and zeros to stay zeros, until a trip shows
 * otherwise. That is tried a few times, and only while the whole job stays linear. */
static inner pad_body(padder *p, const equation *s, padded_list entry, passage *way,
                      padded_list *results, op_vector *ends) {
  enum { MOST_GUESSES = 4, STEPS_PER_OP = 16 };
  int64_t checks_before = p->job->last_status;
  for (int guesses = 0;; guesses++) {
    if (guesses == MOST_GUESSES ||
        p->job->steps > STEPS_PER_OP * (p->job->flattened.ops + p->job->flattened.arrays))
      assume_least(p, way, entry, s);
    p->job->last_status = checks_before;
    inner body = inner_open(p, s->routines[1].name, way, packed(status_of(p), entry, way->slots));
    *results = pad_routine(body.p, &s->routines[1], body.inputs);
    *ends = (op_vector){0};
    for (size_t i = 0; i < entry.count; i++) {
      if (!is_invariant(&s->routines[1], i)) continue;
      /* Not as the body masked it, so that XLA sees that it is invariant. */
      results->at[i] = padded_new(body.state.at[1 + i], results->at[i]->sizes, entry.at[i]->dirty);
    }
    if (refine(p, way, entry, &body, *results, ends)) return body;
  }
}

static hlo_op *goes_on(padder *p, hlo_op *predicate, hlo_op *status) {
  return hlo_and(p->b, predicate, hlo_eq(p->b, status, zero_of(p, HLO_S32)));
}

/* The values are copied, since the condition's masks must not reach the state. */
static hlo_op *condition_on(padder *p, const equation *s, padded_list values) {
  padded_list copies = {0};
  for (size_t i = 0; i < values.count; i++)
    PUSH(scratch(), copies, (padded *)arena_copy(scratch(), values.at[i], 1, sizeof(padded)));
  return pad_routine(p, &s->routines[0], copies).at[0]->data;
}

padded_list pad_while(padder *p, const equation *s, padded_list inputs) {
  passage way = passage_of(inputs);
  padded_list results;
  op_vector ends;
  inner body = pad_body(p, s, inputs, &way, &results, &ends);
  op_vector entry = packed(status_of(p), inputs, way.slots), known = op_vector_new(ends.count);
  for (size_t k = 0; k < ends.count; k++) {
    if (ends.at[k] != body.sizes.at[k]) continue;
    ends.at[k] = body.state.at[1 + inputs.count + k];
    known.at[k] = way.slots.at[k];
  }

  int64_t checks_before = p->job->last_status;
  inner test = inner_open(p, s->routines[0].name, &way, entry);
  hlo_op *predicate = condition_on(test.p, s, test.inputs);
  if (test.p->status) {
    /* A condition cannot give a status, so it runs before the loop and at the end of each trip.
     * Its answer travels as a status of -1, for a loop that has ended. */
    p->job->last_status = checks_before;
    padder *both[] = {p, body.p};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
      hlo_op *continues = condition_on(both[i], s, i ? results : inputs),
             *status = status_of(both[i]);
      hlo_builder *b = both[i]->b;
      both[i]->status = hlo_select(b, goes_on(both[i], hlo_not(b, continues), status),
                                   s32_constant(b, -1), status);
    }
    entry.at[0] = p->status;
    test = inner_open(p, s->routines[0].name, &way, entry);
    predicate = hlo_eq(test.p->b, test.state.at[0], zero_of(test.p, HLO_S32));
  } else if (p->status || body.p->status) {
    predicate = goes_on(test.p, predicate, test.state.at[0]);
  }

  const hlo_computation *condition = hlo_build_computation(test.p->b, predicate);
  hlo_op *end_status = body.p->status ? body.p->status : body.state.at[0];
  op_vector state = flat_while(p->sk, condition,
                               sketch_close(body.p->sk, packed(end_status, results, ends)), entry);
  if (body.p->status) p->status = hlo_max(p->b, state.at[0], zero_of(p, HLO_S32));
  return unpacked(p, &way, state, &known);
}
