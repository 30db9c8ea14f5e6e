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

/* The distinct tangents that branches take. `positions` maps each to its place among them. */
static op_vector tangents_taken(const reversed_conditional *c, map *positions) {
  op_vector tangents = {0};
  for (const reversed_branch *branch = c->branches; branch < c->branches + c->count; branch++) {
    for (size_t i = 0; i < branch->part.inputs.count; i++) {
      hlo_op *tangent = branch->input_tangents[i];
      if (!tangent || !branch->part.cotangents.at[i] || map_get_pointer(positions, tangent))
        continue;
      *map_pointer_slot(positions, tangent) =
          arena_copy(scratch(), &tangents.count, 1, sizeof(size_t));
      APPEND(tangents, tangent);
    }
  }
  return tangents;
}

static const hlo_computation *backward_branch(sketch *outer, const reversed_branch *branch,
                                              op_vector operands, op_vector tangents,
                                              const map *positions) {
  op_vector in, sums = op_vector_new(tangents.count);
  sketch *sk =
      sketch_open(outer->builder, arena_printf(scratch(), "%s_back", branch->name), operands, &in);
  size_t first_residual = branch->read_again.count,
         first_seed = first_residual + branch->residuals.count;
  op_vector cotangents = pullback_backward(sk, &branch->part, op_range(in, 0, first_residual),
                                           op_range(in, first_residual, branch->residuals.count),
                                           op_range(in, first_seed, in.count - first_seed));
  for (size_t i = 0; i < cotangents.count; i++) {
    if (!cotangents.at[i] || !branch->input_tangents[i]) continue;
    hlo_op **sum = &sums.at[*(const size_t *)map_get_pointer(positions, branch->input_tangents[i])];
    *sum = tangent_sum(sk->builder, *sum, cotangents.at[i]);
  }
  for (size_t i = 0; i < sums.count; i++)
    if (!sums.at[i]) sums.at[i] = empty_array(sk, tangents.at[i]->shape);
  return sketch_close(sk, sums);
}

static void transpose_conditional(sketch *sk, linear_call *call) {
  const reversed_conditional *c = (reversed_conditional *)call;
  map positions = {.memory = scratch()};
  op_vector tangents = tangents_taken(c, &positions),
            seeds = output_cotangents(sk, c->output_tangents);
  const hlo_computation **branches = NEW_ARRAY(scratch(), const hlo_computation *, c->count);
  op_vector *operands = NEW_ARRAY(scratch(), op_vector, c->count);
  for (size_t k = 0; k < c->count; k++) {
    op_vector_extend(&operands[k], c->branches[k].read_again);
    op_vector_extend(&operands[k], c->branches[k].residuals);
    op_vector_extend(&operands[k], seeds);
    branches[k] = backward_branch(sk, &c->branches[k], operands[k], tangents, &positions);
  }
  op_vector cotangents = flat_conditional(sk, c->selector, branches, operands, c->count);
  for (size_t i = 0; i < tangents.count; i++) add_cotangent(sk, tangents.at[i], cotangents.at[i]);
}

/* The slots of one shape, and how many of them the latest branch to need any has taken. */
typedef struct slot_pool {
  VECTOR(size_t) slots;
  const reversed_branch *user;
  size_t taken;
} slot_pool;

/* Only one branch runs, so residuals of one shape share slots. */
static void assign_slots(reversed_conditional *c) {
  map pools = {.memory = scratch()};
  for (reversed_branch *branch = c->branches; branch < c->branches + c->count; branch++) {
    op_vector residuals = branch->part.residuals;
    branch->slots = NEW_ARRAY(scratch(), size_t, residuals.count);
    for (size_t i = 0; i < residuals.count; i++) {
      const char *key = shape_string(residuals.at[i]->shape);
      void **entry = map_slot(&pools, key, strlen(key));
      if (!*entry) *entry = NEW(scratch(), slot_pool);
      slot_pool *pool = *entry;
      if (pool->user != branch) pool->taken = 0;
      pool->user = branch;
      if (pool->taken == pool->slots.count) {
        PUSH(scratch(), pool->slots, c->slot_shapes.count);
        PUSH(scratch(), c->slot_shapes, residuals.at[i]->shape);
      }
      branch->slots[i] = pool->slots.at[pool->taken++];
    }
  }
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
    APPEND(results, slots.at[i] ? slots.at[i] : empty_array(sk, c->slot_shapes.at[i]));
  return sketch_close(sk, results);
}

hlo_op *linearize_conditional(jvp_site *s) {
  size_t count = s->equation->routine_count;
  reversed_conditional *c = NEW(scratch(), reversed_conditional);
  *c = (reversed_conditional){.call = {transpose_conditional},
                              .selector = s->x[0],
                              .branches = NEW_ARRAY(scratch(), reversed_branch, count),
                              .count = count,
                              .output_tangents = s->outputs.tangents};
  op_vector *operands = NEW_ARRAY(scratch(), op_vector, count);
  for (size_t k = 0, first = 1; k < count; first += s->equation->routines[k++].inputs.count) {
    const routine *r = &s->equation->routines[k];
    operands[k] = with_marks_of(s->sk, (op_vector){s->x + first, r->inputs.count, 0}, r->inputs);
    pullback part = pullback_of(s, r, operands[k].at, s->equation->outputs);
    c->branches[k] = (reversed_branch){.name = r->name,
                                       .part = part,
                                       .read_again = inputs_read_again(&part, operands[k].at),
                                       .input_tangents = s->dx + first};
  }
  assign_slots(c);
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
