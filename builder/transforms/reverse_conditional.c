/* Reverse mode through a conditional. Each branch also returns its residuals, and blanks for the
 * others'. A second conditional takes the same branch backwards. */
#include "builder/transforms/pullback.h"

typedef struct reversed_branch {
  const char *name;
  pullback part;
  op_vector read_again, residuals; /* In the outer graph, as the next is. */
  hlo_op *const *input_tangents;
} reversed_branch;

typedef struct reversed_conditional {
  linear_call call;
  hlo_op *selector;
  reversed_branch *branches;
  size_t count;
  op_vector output_tangents;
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

static const hlo_computation *backward_branch(graph *outer, const reversed_branch *branch,
                                              op_vector operands, op_vector tangents,
                                              const map *positions) {
  op_vector in, sums = op_vector_new(tangents.count);
  graph *g =
      graph_open(outer->builder, arena_printf(scratch(), "%s_back", branch->name), operands, &in);
  size_t first_residual = branch->read_again.count,
         first_seed = first_residual + branch->residuals.count;
  op_vector cotangents = pullback_backward(g, &branch->part, op_range(in, 0, first_residual),
                                           op_range(in, first_residual, branch->residuals.count),
                                           op_range(in, first_seed, in.count - first_seed));
  for (size_t i = 0; i < cotangents.count; i++) {
    if (!cotangents.at[i] || !branch->input_tangents[i]) continue;
    hlo_op **sum = &sums.at[*(const size_t *)map_get_pointer(positions, branch->input_tangents[i])];
    *sum = tangent_sum(g->builder, *sum, cotangents.at[i]);
  }
  for (size_t i = 0; i < sums.count; i++)
    if (!sums.at[i]) sums.at[i] = empty_array(g, tangents.at[i]->shape);
  return graph_close(g, sums);
}

static void transpose_conditional(graph *g, linear_call *call) {
  const reversed_conditional *c = (reversed_conditional *)call;
  map positions = {.memory = scratch()};
  op_vector tangents = tangents_taken(c, &positions),
            seeds = output_cotangents(g, c->output_tangents);
  const hlo_computation **branches = NEW_ARRAY(scratch(), const hlo_computation *, c->count);
  op_vector *operands = NEW_ARRAY(scratch(), op_vector, c->count);
  for (size_t k = 0; k < c->count; k++) {
    op_vector_extend(&operands[k], c->branches[k].read_again);
    op_vector_extend(&operands[k], c->branches[k].residuals);
    op_vector_extend(&operands[k], seeds);
    branches[k] = backward_branch(g, &c->branches[k], operands[k], tangents, &positions);
  }
  op_vector cotangents = flat_conditional(g, c->selector, branches, operands, c->count);
  for (size_t i = 0; i < tangents.count; i++) add_cotangent(g, tangents.at[i], cotangents.at[i]);
}

static const hlo_computation *forward_branch(jvp_site *s, const reversed_conditional *c,
                                             size_t taken, op_vector operands) {
  op_vector in;
  graph *g = graph_open(s->b, c->branches[taken].name, operands, &in);
  op_vector own = pullback_forward(g, &c->branches[taken].part, in);
  op_vector results = op_range(own, 0, s->step->outputs.count);
  for (size_t k = 0; k < c->count; k++) {
    op_vector residuals = c->branches[k].part.residuals;
    for (size_t i = 0; i < residuals.count; i++)
      APPEND(results, k == taken ? own.at[s->step->outputs.count + i]
                                 : empty_array(g, residuals.at[i]->shape));
  }
  return graph_close(g, results);
}

hlo_op *linearize_conditional(jvp_site *s) {
  size_t count = s->step->region_count;
  reversed_conditional *c = NEW(scratch(), reversed_conditional);
  *c = (reversed_conditional){{transpose_conditional},
                              s->x[0],
                              NEW_ARRAY(scratch(), reversed_branch, count),
                              count,
                              s->outputs.tangents};
  op_vector *operands = NEW_ARRAY(scratch(), op_vector, count);
  for (size_t k = 0, first = 1; k < count; first += s->step->regions[k++].inputs.count) {
    const region *r = &s->step->regions[k];
    operands[k] = with_marks_of(s->g, (op_vector){s->x + first, r->inputs.count, 0}, r->inputs);
    pullback part = pullback_of(s, r, operands[k].at, s->step->outputs);
    c->branches[k] = (reversed_branch){
        r->name, part, inputs_read_again(&part, operands[k].at), {0}, s->dx + first};
  }
  const hlo_computation **branches = NEW_ARRAY(scratch(), const hlo_computation *, count);
  for (size_t k = 0; k < count; k++) branches[k] = forward_branch(s, c, k, operands[k]);
  op_vector results = flat_conditional(s->g, c->selector, branches, operands, count);
  for (size_t k = 0, next = s->step->outputs.count; k < count;
       next += c->branches[k++].residuals.count)
    c->branches[k].residuals = op_range(results, next, c->branches[k].part.residuals.count);
  add_linear_call(s->g, &c->call);
  return site_outputs_from(s, results, s->step->outputs);
}
