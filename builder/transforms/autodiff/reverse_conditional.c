/* Reverse mode through a conditional. Each branch also returns its residuals, in slots that the
 * branches share. A second conditional takes the same branch backwards. */
#include "builder/transforms/autodiff/pullback.h"

#include <string.h>

typedef struct reversed_branch {
  const char *name;
  pullback part;
  size_t *slots;                   /* By residual. */
  op_vector read_again, residuals; /* In the outer sketch, as the next is. */
  hlo_op *const *input_tangents;
} reversed_branch;

typedef struct reversed_conditional {
  linear_call call;
  hlo_op *selector;
  reversed_branch *branches;
  size_t count;
  op_vector output_tangents;
  VECTOR(const hlo_shape *) slot_shapes;
} reversed_conditional;

/* Branches that are undone by one conditional, and the distinct tangents that they take. Every
 * branch returns something for each of those, so a wide switch is undone in several groups. */
typedef struct branch_group {
  size_t first, end;
  op_vector tangents;
  map positions;  /* From a tangent to its place among them. */
  op_vector sums; /* By tangent: its cotangent so far, if the branches add to that. */
} branch_group;

enum { FEW_ARRAYS = 16 };

static hlo_op *tangent_taken(const reversed_branch *branch, size_t input) {
  return branch->part.cotangents.at[input] ? branch->input_tangents[input] : NULL;
}

static size_t position_of(const branch_group *group, const hlo_op *tangent) {
  return *(const size_t *)map_get_pointer(&group->positions, tangent);
}

static branch_group group_from(sketch *sk, const reversed_conditional *c, size_t first) {
  branch_group group = {.first = first, .end = first, .positions = {.memory = scratch()}};
  for (size_t widest = 0;
       group.end < c->count && group.tangents.count <= 2 * widest + FEW_ARRAYS;) {
    const reversed_branch *branch = &c->branches[group.end++];
    if (branch->part.inputs.count > widest) widest = branch->part.inputs.count;
    for (size_t i = 0; i < branch->part.inputs.count; i++) {
      hlo_op *tangent = tangent_taken(branch, i), *sum = NULL;
      if (!tangent || map_get_pointer(&group.positions, tangent)) continue;
      *map_pointer_slot(&group.positions, tangent) =
          arena_copy(scratch(), &group.tangents.count, 1, sizeof(size_t));
      APPEND(group.tangents, tangent);
      if (branch->part.sums.at[i] && !(sum = take_cotangent(sk, tangent)))
        sum = filled_as(sk, tangent, 0);
      APPEND(group.sums, sum);
    }
  }
  return group;
}

/* The operands are the inputs that are read again, the residuals, the seeds and the group's sums. A
 * NULL branch stands for those of other groups. */
static const hlo_computation *backward_branch(sketch *outer, const branch_group *group,
                                              const reversed_branch *branch, op_vector seeds,
                                              op_vector *operands) {
  if (branch) {
    op_vector_extend(operands, branch->read_again);
    op_vector_extend(operands, branch->residuals);
    op_vector_extend(operands, seeds);
  }
  size_t next = operands->count, inputs = branch ? branch->part.inputs.count : 0;
  for (size_t i = 0; i < group->sums.count; i++)
    if (group->sums.at[i]) APPEND(*operands, group->sums.at[i]);
  op_vector in, sums = op_vector_new(group->sums.count), starts = op_vector_new(inputs);
  const char *name = arena_printf(scratch(), "%s_back", branch ? branch->name : "others");
  sketch *sk = sketch_open(outer->builder, name, *operands, &in);
  for (size_t i = 0; i < sums.count; i++)
    if (group->sums.at[i]) sums.at[i] = in.at[next++];

  for (size_t i = 0; i < inputs; i++) {
    if (!branch->part.sums.at[i]) continue;
    hlo_op **sum = &sums.at[position_of(group, branch->input_tangents[i])];
    starts.at[i] = *sum;
    *sum = NULL;
  }
  if (branch) {
    size_t read = branch->read_again.count, kept = branch->residuals.count;
    for (size_t i = 0; i < kept; i++)
      in.at[read + i] =
          hlo_conform(sk->builder, in.at[read + i], branch->part.residuals.at[i]->shape);
    op_vector cotangents =
        pullback_backward(sk, &branch->part, op_range(in, 0, read), op_range(in, read, kept),
                          op_range(in, read + kept, seeds.count), starts);
    for (size_t i = 0; i < inputs; i++) {
      if (!tangent_taken(branch, i)) continue;
      hlo_op **sum = &sums.at[position_of(group, branch->input_tangents[i])];
      *sum = tangent_sum(sk->builder, *sum, cotangents.at[i]);
    }
  }
  for (size_t i = 0; i < sums.count; i++)
    if (!sums.at[i]) sums.at[i] = empty_array(sk, group->tangents.at[i]->shape);
  return sketch_close(sk, sums);
}

static void transpose_conditional(sketch *sk, linear_call *call) {
  const reversed_conditional *c = (reversed_conditional *)call;
  hlo_builder *b = sk->builder;
  op_vector seeds = output_cotangents(sk, c->output_tangents);
  for (size_t first = 0; first < c->count;) {
    branch_group group = group_from(sk, c, first);
    size_t own = group.end - first, count = own + (own < c->count);
    const hlo_computation **branches = NEW_ARRAY(scratch(), const hlo_computation *, count);
    op_vector *operands = NEW_ARRAY(scratch(), op_vector, count);
    for (size_t k = 0; k < count; k++)
      branches[k] = backward_branch(sk, &group, k < own ? &c->branches[first + k] : NULL, seeds,
                                    &operands[k]);
    hlo_op *selector = own == c->count ? c->selector
                                       : hlo_sub(b, branch_numbers(sk, c->selector, c->count),
                                                 s32_constant(b, (int64_t)first));
    op_vector cotangents = flat_conditional(sk, selector, branches, operands, count);
    for (size_t i = 0; i < cotangents.count; i++)
      add_cotangent(sk, group.tangents.at[i], cotangents.at[i]);
    first = group.end;
  }
}

/* The slots of one kind, and how many of them the latest branch to need any has taken. */
typedef struct slot_pool {
  VECTOR(size_t) slots;
  const reversed_branch *user;
  size_t taken;
} slot_pool;

/* The least shape that holds both, or NULL if that would have too many elements. */
static const hlo_shape *shape_for_both(const hlo_shape *a, const hlo_shape *b) {
  hlo_shape both = *a;
  double elements = 1;
  for (int d = 0; d < a->rank; d++) {
    if (a->dims[d] != b->dims[d] || dim_is_dynamic(b, d))
      shape_set_dim(&both, d, greater(a->dims[d], b->dims[d]), true);
    if (both.dims[d] > MAX_DYNAMIC_BOUND) return NULL;
    elements *= (double)greater(both.dims[d], 1);
  }
  return elements < (double)MAX_ELEMENTS ? shape_keep(scratch(), both) : NULL;
}

/* Only one branch runs, so residuals share slots: those of one shape, or of one type and rank. */
static void assign_slots(reversed_conditional *c, bool mixes_sizes) {
  map pools = {.memory = scratch()};
  c->slot_shapes.count = 0;
  for (reversed_branch *branch = c->branches; branch < c->branches + c->count; branch++) {
    op_vector residuals = branch->part.residuals;
    branch->slots = NEW_ARRAY(scratch(), size_t, residuals.count);
    for (size_t i = 0; i < residuals.count; i++) {
      const hlo_shape *shape = residuals.at[i]->shape;
      const char *key = mixes_sizes ? arena_printf(scratch(), "%d %d", shape->type, shape->rank)
                                    : shape_string(shape);
      void **entry = map_slot(&pools, key, strlen(key));
      if (!*entry) *entry = NEW(scratch(), slot_pool);
      slot_pool *pool = *entry;
      if (pool->user != branch) pool->taken = 0;
      pool->user = branch;
      const hlo_shape *both = NULL;
      while (!both) {
        if (pool->taken == pool->slots.count) {
          PUSH(scratch(), pool->slots, c->slot_shapes.count);
          PUSH(scratch(), c->slot_shapes, shape);
        }
        branch->slots[i] = pool->slots.at[pool->taken++];
        const hlo_shape *slot = c->slot_shapes.at[branch->slots[i]];
        both = shape_equal(slot, shape) ? slot : shape_for_both(slot, shape);
      }
      c->slot_shapes.at[branch->slots[i]] = both;
    }
  }
}

/* A slot of mixed sizes is slower to run, but every branch must fill every slot. */
static void assign_few_slots(reversed_conditional *c) {
  size_t most = 0;
  for (size_t k = 0; k < c->count; k++)
    if (c->branches[k].part.residuals.count > most) most = c->branches[k].part.residuals.count;
  assign_slots(c, false);
  if (c->slot_shapes.count > 2 * most + FEW_ARRAYS) assign_slots(c, true);
}

static const hlo_computation *forward_branch(jvp_site *s, const reversed_conditional *c,
                                             const reversed_branch *branch, op_vector operands) {
  op_vector in, slots = op_vector_new(c->slot_shapes.count);
  sketch *sk = sketch_open(s->b, branch->name, operands, &in);
  op_vector own = pullback_forward(sk, &branch->part, in);
  op_vector results = op_range(own, 0, s->equation->outputs.count);
  for (size_t i = 0; i < branch->part.residuals.count; i++)
    slots.at[branch->slots[i]] = own.at[results.count + i];
  for (size_t i = 0; i < slots.count; i++)
    APPEND(results, slots.at[i] ? hlo_conform(sk->builder, slots.at[i], c->slot_shapes.at[i])
                                : empty_array(sk, c->slot_shapes.at[i]));
  return sketch_close(sk, results);
}

static void **slot_for_bounds(map *bounds, const hlo_shape *shape) {
  return map_slot(bounds, shape->dims, (size_t)shape->rank * sizeof *shape->dims);
}

/* By input, whether the branch adds to its cotangent so far, so that reading a row in a loop costs
 * only the row. Not one that has the bounds of a result, whose cotangent it may take as it is. */
static const bool *inputs_taking_sums(const jvp_site *s, const routine *r, size_t first,
                                      map *result_bounds) {
  bool *takes_sum = NEW_ARRAY(scratch(), bool, r->inputs.count);
  map seen = {.memory = scratch()};
  for (size_t i = 0; s->sk->repeats && i < r->inputs.count; i++) {
    hlo_op *tangent = s->dx[first + i];
    if (!tangent || !is_active(r->inputs.at[i]) || !is_linear(s->sk, tangent) ||
        !tangent->shape->rank || map_get_pointer(&seen, tangent))
      continue;
    *map_pointer_slot(&seen, tangent) = tangent;
    takes_sum[i] =
        notes_of(s->sk, tangent)->has_sum || !*slot_for_bounds(result_bounds, tangent->shape);
  }
  return takes_sum;
}

hlo_op *linearize_conditional(jvp_site *s) {
  size_t count = s->equation->routine_count;
  reversed_conditional *c = NEW(scratch(), reversed_conditional);
  *c = (reversed_conditional){.call = {transpose_conditional},
                              .selector = s->x[0],
                              .branches = NEW_ARRAY(scratch(), reversed_branch, count),
                              .count = count,
                              .output_tangents = s->outputs.tangents};
  map result_bounds = {.memory = scratch()};
  for (size_t i = 0; i < s->equation->outputs.count; i++) {
    variable *result = s->equation->outputs.at[i];
    if (result->shape->rank) *slot_for_bounds(&result_bounds, result->shape) = result;
  }
  op_vector *operands = NEW_ARRAY(scratch(), op_vector, count);
  for (size_t k = 0, first = 1; k < count; first += s->equation->routines[k++].inputs.count) {
    const routine *r = &s->equation->routines[k];
    operands[k] = with_marks_of(s->sk, (op_vector){s->x + first, r->inputs.count, 0}, r->inputs);
    routine_entry entry = {operands[k].at,
                           .takes_sum = inputs_taking_sums(s, r, first, &result_bounds)};
    pullback part = pullback_of(s, r, entry, s->equation->outputs);
    c->branches[k] =
        (reversed_branch){.name = r->name,
                          .part = part,
                          .read_again = inputs_read_again(s->sk, &part, operands[k].at),
                          .input_tangents = s->dx + first};
  }
  assign_few_slots(c);
  const hlo_computation **branches = NEW_ARRAY(scratch(), const hlo_computation *, count);
  for (size_t k = 0; k < count; k++)
    branches[k] = forward_branch(s, c, &c->branches[k], operands[k]);
  op_vector results = flat_conditional(s->sk, c->selector, branches, operands, count);
  for (reversed_branch *branch = c->branches; branch < c->branches + count; branch++)
    for (size_t i = 0; i < branch->part.residuals.count; i++)
      APPEND(branch->residuals, results.at[s->equation->outputs.count + branch->slots[i]]);
  add_linear_call(s->sk, &c->call);
  return site_outputs_from(s, results, s->equation->outputs);
}
