/* Groups nodes in one backward pass. A node joins the group of its earliest user, so its other
 * users all come after that group, and no cycle can form. */
#include "interp/fast/plan/planner.h"

enum { MAX_MEMBERS = 512, MAX_PIECES = 16 };

/* What is known of a node's users. Time runs backward. */
typedef struct usage {
  size_t time;      /* Of the earliest. */
  group *group;     /* Of the earliest, or NULL. */
  bool is_indirect; /* That group reads it at other places than its own. */
  bool is_partial;  /* That group reads it other than whole and in order. */
  bool has_others;
  size_t count;        /* In that group. */
  const node *reduced; /* If it is, or is computed from, a reduction of rows: what that reduces. */
} usage;

typedef struct fuser {
  const graph *g;
  usage *of; /* By id. */
  membership *members;
  uint32_t *readers; /* By id: how many inputs and results are the array or views of it. */
  /* By id: for a part of a concatenation that nothing else reads, the group that such parts share.
   */
  group ***siblings;
  size_t time;
} fuser;

static bool reduces_rows(const node *n) {
  return n->kind == NODE_REDUCE && n->number == n->rank && n->inputs[0]->rank > n->rank;
}

/* Bounds are often generous, so rows of dynamic length that are used again are taken to be short.
 */
static bool has_short_rows(node *const *dims, int rank, int row_rank, bool trusts_dynamic) {
  int64_t length = 1;
  for (int d = row_rank; d < rank; d++) {
    if (trusts_dynamic && row_rank > 0 && !term_is_constant(dims[d])) continue;
    if (dims[d]->bound > MAX_ROW_LENGTH || (length *= dims[d]->bound) > MAX_ROW_LENGTH)
      return false;
  }
  return true;
}

static void find_reduced(fuser *f, const node *n) {
  if (reduces_rows(n)) f->of[n->id].reduced = n->inputs[0];
  for (size_t i = 0; n->kind == NODE_ELEMENTWISE && i < n->input_count; i++)
    if (f->of[n->inputs[i]->id].reduced) f->of[n->id].reduced = f->of[n->inputs[i]->id].reduced;
}

static void note_use(fuser *f, node *array, group *user, size_t time) {
  usage *use = &f->of[array_base(array)->id];
  bool is_view = array->kind == NODE_VIEW;
  if (time > use->time)
    *use = (usage){time, user, .has_others = use->time != 0, .reduced = use->reduced};
  if (user != use->group || !user) {
    use->has_others = true;
    return;
  }
  use->count++;
  use->is_indirect |= is_view && !array->is_spread;
  use->is_partial |= is_view && !array->is_whole;
}

/* Whether the node reads this input from memory, and never as a tile. */
static bool needs_whole_input(const node *n, size_t index) {
  if (n->kind == NODE_LOOKUP) return index == 0 || !lookup_is_elementwise(n);
  return n->kind == NODE_REDUCE ? index == 1 : n->kind == NODE_CONCATENATE || n->kind == NODE_PAD;
}

static void note_inputs(fuser *f, const node *n, group *user, size_t time) {
  for (size_t i = 0; i < n->input_count; i++) {
    note_use(f, n->inputs[i], user, time);
    usage *use = &f->of[array_base(n->inputs[i])->id];
    if (needs_whole_input(n, i)) use->is_indirect = use->is_partial = true;
  }
}

static void note_moves(fuser *f, move_vector moves) {
  for (size_t i = 0; i < moves.count; i++)
    if (node_is_used(f->g, moves.at[i].to)) note_use(f, moves.at[i].from, NULL, ++f->time);
}

/* Makes room in the group for a node that has one element per row of `reduced`. */
static bool take_rows(group *into, const node *n, const node *reduced) {
  if (!reduced || !has_short_rows(reduced->dims, reduced->rank, n->rank, into->rank > n->rank))
    return false;
  if (into->rank == n->rank && into->row_rank < 0 && !into->folds && !into->producer) {
    into->dims = reduced->dims;
    into->rank = reduced->rank;
  }
  if (into->rank != reduced->rank || !terms_equal(into->dims, reduced->dims, into->rank))
    return false;
  if (into->row_rank >= 0) return into->row_rank == n->rank;
  /* A fold may cut its work anywhere in the dimensions that it reduces, so rows lie past those. */
  const node *last = into->members.at[0];
  if (into->folds && n->rank < last->number + into->rank - last->rank) return false;
  into->row_rank = n->rank;
  return true;
}

static bool can_join(const usage *use, const node *n) {
  group *into = use->group;
  if (!into || use->is_indirect || into->members.at[0]->region != n->region ||
      into->members.count >= MAX_MEMBERS)
    return false;
  if (n->kind == NODE_REDUCE) return take_rows(into, n, use->reduced);
  return n->rank == into->rank || n->rank == into->row_rank || take_rows(into, n, use->reduced);
}

static group *start_group(fuser *f, const node *last) {
  const node *space = last->kind == NODE_REDUCE ? last->inputs[0] : last;
  group *started = NEW(scratch(), group);
  *started = (group){.dims = space->dims, .rank = space->rank, .row_rank = -1, .time = f->time};
  if (reduces_rows(last) && has_short_rows(space->dims, space->rank, last->rank, false))
    started->row_rank = last->rank;
  else
    started->folds = last->kind == NODE_REDUCE;
  return started;
}

static void join_group(fuser *f, node *n, group *into) {
  const usage *use = &f->of[n->id];
  membership *in = &f->members[n->id];
  in->group = into;
  in->is_stored = into != use->group || use->has_others;
  in->has_one_use = !in->is_stored && use->count == 1;
  PUSH(scratch(), into->members, n);
}

/* Parts of one shape are often computed from the same values, which one group need not store. */
static group *group_of_siblings(fuser *f, const node *n) {
  group **shared = f->siblings[n->id], *into = shared ? *shared : NULL;
  const node *other = into ? into->members.at[0] : NULL;
  bool is_alike = other && other->kind == n->kind && other->rank == n->rank && !into->folds &&
                  terms_equal(other->dims, n->dims, n->rank) && into->members.count < MAX_MEMBERS;
  if (is_alike && (n->kind != NODE_REDUCE || (reduces_rows(n) && take_rows(into, n, n->inputs[0]))))
    return into;
  into = start_group(f, n);
  if (shared) *shared = into;
  return into;
}

static void note_siblings(fuser *f, const node *n) {
  group **shared = NEW(scratch(), group *);
  for (size_t i = 0; i < n->input_count; i++) {
    const node *base = array_base(n->inputs[i]);
    if (f->readers[base->id] == 1 && base->region == n->region) f->siblings[base->id] = shared;
  }
}

static void assign_group(fuser *f, node *n) {
  const usage *use = &f->of[n->id];
  membership *in = &f->members[n->id];
  if (n->kind == NODE_KERNEL) {
    group *into = use->group;
    const array_kernel *kernel = n->data;
    if (kernel->takes_epilogue && into && !use->is_partial && !into->producer && !into->folds &&
        into->row_rank < 0 && into->members.at[0]->region == n->region) {
      in->group = into;
      into->producer = n;
    }
  } else if (!in->group &&
             (n->kind == NODE_ELEMENTWISE || n->kind == NODE_REDUCE || n->kind == NODE_LOOKUP)) {
    bool joins = can_join(use, n);
    if (joins || !n->is_small) join_group(f, n, joins ? use->group : group_of_siblings(f, n));
  }
}

static bool keeps_operand_whole(const node *n) {
  for (size_t d = 0; n->kind == NODE_PAD && d < n->op->padding.count; d++)
    if (n->op->padding.at[d].low < 0 || n->op->padding.at[d].high < 0) return false;
  return true;
}

static bool has_few_pieces(const node *n) {
  for (size_t d = 0; n->kind == NODE_PAD && d < n->op->padding.count; d++)
    if (n->op->padding.at[d].interior) return false;
  return n->input_count <= MAX_PIECES;
}

/* Starts a group for each part of a concatenation or a pad that is computed for that alone. If
 * there is none, the group that uses it may read it from its parts. */
static void group_parts(fuser *f, node *n) {
  if ((n->kind != NODE_CONCATENATE && n->kind != NODE_PAD) || !keeps_operand_whole(n) ||
      n->op->opcode != (n->kind == NODE_PAD ? OP_PAD : OP_CONCATENATE) ||
      shape_element_count(n->op->shape) < MIN_FUSED_ELEMENTS)
    return;
  size_t before = f->time;
  for (size_t i = n->kind == NODE_PAD ? 1 : n->input_count; i-- > 0;) {
    node *part = n->inputs[i], *base = array_base(part);
    if ((base->kind != NODE_ELEMENTWISE && base->kind != NODE_LOOKUP) || base->is_small ||
        (part != base && !part->is_whole) || base->region != n->region || f->readers[base->id] != 1)
      continue;
    group *started = f->members[base->id].group = start_group(f, base);
    started->joins = n;
    started->part = i;
    PUSH(scratch(), started->members, base);
    f->time += 2;
  }
  if (f->time == before && has_few_pieces(n) && can_join(&f->of[n->id], n))
    join_group(f, n, f->of[n->id].group);
}

/* Each node takes two ticks, so that a producer has a time of its own, just before its group's. */
static void fuse_region(fuser *f, const region *r) {
  for (size_t i = 0; i < r->nodes.count; i++) find_reduced(f, r->nodes.at[i]);
  note_moves(f, r->finish);
  for (size_t i = r->nodes.count; i-- > 0;) {
    node *n = r->nodes.at[i];
    if (!node_is_used(f->g, n) || n->kind == NODE_VIEW) continue;
    for (size_t j = 0; j < n->region_count; j++) fuse_region(f, n->regions[j]);
    f->time++;
    if (n->kind == NODE_CONCATENATE) note_siblings(f, n);
    group_parts(f, n);
    assign_group(f, n);
    const membership *in = &f->members[n->id];
    if (!in->group)
      note_inputs(f, n, NULL, f->time);
    else if (n == in->group->producer)
      note_inputs(f, n, NULL, in->group->time + 1);
    else
      note_inputs(f, n, in->group, in->group->time);
    f->time++;
  }
  note_moves(f, r->enter);
}

const membership *fuse(const graph *g) {
  fuser f = {.g = g,
             .of = NEW_ARRAY(scratch(), usage, g->node_count + 1),
             .members = NEW_ARRAY(scratch(), membership, g->node_count + 1)};
  f.siblings = NEW_ARRAY(scratch(), group **, g->node_count + 1);
  f.readers = NEW_ARRAY(scratch(), uint32_t, g->node_count + 1);
  for (size_t i = 0; i < g->used.count; i++)
    for (size_t j = 0; g->used.at[i]->kind != NODE_VIEW && j < g->used.at[i]->input_count; j++)
      f.readers[array_base(g->used.at[i]->inputs[j])->id]++;
  for (size_t i = 0; i < g->results.count; i++) f.readers[array_base(g->results.at[i])->id]++;
  for (size_t i = 0; i < g->results.count; i++) note_use(&f, g->results.at[i], NULL, ++f.time);
  fuse_region(&f, g->entry);
  return f.members;
}
