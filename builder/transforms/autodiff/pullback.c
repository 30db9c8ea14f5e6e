#include "builder/transforms/autodiff/pullback.h"

#include "builder/inference/inference.h"

/* Whether computing it again costs about as little as keeping it, and keeps no more arrays. */
static bool is_cheap(const hlo_op *op, const bool *is_at_hand) {
  const hlo_op *kept = NULL;
  for (size_t i = 0; i < op->operand_count; i++) {
    const hlo_op *operand = op->operands[i];
    if (is_at_hand[operand->index] || operand->shape->rank < op->shape->rank) continue;
    if (kept && kept != operand) return false;
    kept = operand;
  }
  switch (op->opcode) {
  case OP_ADD:
  case OP_BROADCAST:
  case OP_CONSTANT:
  case OP_CONVERT:
  case OP_DYNAMIC_RESHAPE:
  case OP_IOTA:
  case OP_MULTIPLY:
  case OP_NEGATE:
  case OP_RESHAPE:
  case OP_SELECT:
  case OP_SET_DIMENSION_SIZE:
  case OP_SUBTRACT:
  case OP_TRANSPOSE: return true;
  case OP_DYNAMIC_SLICE:
  case OP_GET_DIMENSION_SIZE:
  case OP_SLICE: return is_at_hand[op->operands[0]->index];
  default: return false;
  }
}

static steady_size *steady_size_given_by(const pullback *p, const hlo_op *op) {
  return op->opcode == OP_GET_DIMENSION_SIZE ? steady_size_of(p, notes_of(p->sk, op)->as_size)
                                             : NULL;
}

/* By op: whether the second part can have it with no residual. A loop keeps nothing invariant,
 * whatever it costs, since engines hoist that. */
static bool *ops_at_hand(const pullback *p, const routine *r, bool is_loop) {
  op_vector ops = sketch_ops(p->sk);
  bool *is_at_hand = NEW_ARRAY(scratch(), bool, ops.count);
  for (size_t i = 0; i < p->inputs.count; i++)
    is_at_hand[p->inputs.at[i]->index] = !is_loop || is_invariant(r, i);
  for (size_t i = p->inputs.count; i < p->boundary; i++) {
    const hlo_op *op = ops.at[i];
    is_at_hand[i] = is_loop ? !op_has_side_effect(op) : is_cheap(op, is_at_hand);
    for (size_t k = 0; k < op->operand_count; k++)
      is_at_hand[i] &= is_at_hand[op->operands[k]->index];
    is_at_hand[i] |= steady_size_given_by(p, op) != NULL;
  }
  return is_at_hand;
}

static void find_residuals(pullback *p, const bool *is_at_hand) {
  op_vector ops = sketch_ops(p->sk);
  bool *is_needed = NEW_ARRAY(scratch(), bool, ops.count);
  for (size_t i = 0; i < p->cotangents.count; i++)
    if (p->cotangents.at[i]) is_needed[p->cotangents.at[i]->index] = true;
  for (size_t i = ops.count; i--;) {
    hlo_op *op = ops.at[i];
    if (!is_needed[i]) continue;
    steady_size *size = steady_size_given_by(p, op);
    if (size) {
      size->is_read = true;
      continue;
    }
    /* A size is kept in place of its array, whenever it was asked for. */
    bool is_first_part = i < p->boundary || (op->opcode == OP_GET_DIMENSION_SIZE &&
                                             op->operands[0]->index < p->boundary);
    if (is_first_part && !is_at_hand[i] && !is_cheap(op, is_at_hand))
      APPEND(p->residuals, op);
    else
      for (size_t k = 0; k < op->operand_count; k++) is_needed[op->operands[k]->index] = true;
  }
  p->is_read_again = NEW_ARRAY(scratch(), bool, p->inputs.count);
  for (size_t i = 0; i < p->inputs.count; i++) p->is_read_again[i] = is_needed[i] && is_at_hand[i];
}

/* Steady sizes that are one outside are one inside too, as are the scalars that gave them. */
static void share_sizes(sketch *outer, pullback *p, const routine *r, routine_entry entry) {
  map inner_of = {.memory = scratch()};
  for (size_t i = 0; i < p->inputs.count; i++) {
    form given = form_of(outer, entry.given[i]);
    run_size **sizes = notes_of(p->sk, p->inputs.at[i])->sizes;
    for (int d = 0; sizes && d < given.shape.rank; d++) {
      if (!sizes[d] || (entry.steady && !is_invariant(r, i) && !set_has(entry.steady[i], d)))
        continue;
      run_size *inner = map_get_pointer(&inner_of, given.sizes[d]);
      if (inner) {
        sizes[d] = inner;
        continue;
      }
      *map_pointer_slot(&inner_of, given.sizes[d]) = sizes[d];
      steady_size *size = NEW(scratch(), steady_size);
      *size = (steady_size){.array = entry.given[i], .dimension = d};
      PUSH(scratch(), p->steady, size);
      *map_pointer_slot(&p->steady_by_size, sizes[d]) = size;
    }
  }
  for (size_t i = 0; i < p->inputs.count; i++) {
    run_size *size = notes_of(outer, entry.given[i])->as_size;
    if (size && (!entry.steady || is_invariant(r, i)))
      notes_of(p->sk, p->inputs.at[i])->as_size = map_get_pointer(&inner_of, size);
  }
}

/* So that inference can count the trips of inner loops, and follow their sizes. */
static void tell_inference(const pullback *p, const routine *r, routine_entry entry) {
  inference *known = builder_inference(p->sk->builder);
  for (size_t i = 0; i < p->inputs.count; i++) {
    uint32_t dynamic = p->inputs.at[i]->shape->dynamic;
    if (!entry.steady || is_invariant(r, i))
      inference_assume_equal(known, p->inputs.at[i], entry.given[i]);
    else if (dynamic && !(dynamic & ~entry.steady[i]))
      inference_assume_sizes(known, p->inputs.at[i], entry.given[i]);
  }
}

pullback pullback_of(jvp_site *s, const routine *r, routine_entry entry, variable_list results) {
  bool is_loop = s->op->opcode == OP_WHILE;
  const bool *takes_sum = entry.takes_sum;
  sketch *sk = sketch_under(s->b, r->name);
  sk->repeats = is_loop || s->sk->repeats;
  size_t count = r->inputs.count;
  pullback p = {.sk = sk,
                .inputs = op_vector_new(count),
                .cotangents = op_vector_new(count),
                .steady_by_size = {.memory = scratch()}};
  for (size_t i = 0; i < count; i++)
    p.inputs.at[i] = sketch_placeholder(sk, r->inputs.at[i]->shape);
  share_sizes(s->sk, &p, r, entry);
  if (r->has_loop) tell_inference(&p, r, entry);
  op_vector tangents = op_vector_new(count);
  for (size_t i = 0; i < count; i++) {
    if (!is_active(r->inputs.at[i])) continue;
    tangents.at[i] = tangent_placeholder(sk, p.inputs.at[i]);
    notes_of(sk, tangents.at[i])->has_sum = is_loop ? is_invariant(r, i) : takes_sum[i];
  }
  duals out = s->differentiate_routine(sk, s->mode, r, (duals){p.inputs, tangents});
  p.outputs = with_marks_of(sk, out.values, results);

  p.boundary = sketch_ops(sk).count;
  p.seeds = op_vector_new(results.count);
  p.sums = op_vector_new(count);
  for (size_t i = 0; takes_sum && i < count; i++) {
    if (!takes_sum[i]) continue;
    p.sums.at[i] = assume_sizes(sk, sketch_placeholder(sk, p.inputs.at[i]->shape), p.inputs.at[i]);
    add_cotangent(sk, tangents.at[i], p.sums.at[i]);
  }
  for (size_t i = 0; i < results.count; i++) {
    if (!is_active(results.at[i])) continue;
    p.seeds.at[i] =
        assume_sizes(sk, sketch_placeholder(sk, p.outputs.at[i]->shape), p.outputs.at[i]);
    add_cotangent(sk, out.tangents.at[i], p.seeds.at[i]);
  }
  transpose_sketch(sk);
  for (size_t i = 0; i < count; i++) {
    p.cotangents.at[i] = cotangent_of(sk, tangents.at[i]);
    if (tangents.at[i] && !p.cotangents.at[i])
      p.cotangents.at[i] = filled_as(sk, p.inputs.at[i], 0);
  }
  find_residuals(&p, ops_at_hand(&p, r, is_loop));
  return p;
}

static op_vector copy_roots(sketch *to, const pullback *p, hlo_op **images, op_vector roots,
                            size_t effects_end) {
  sketch_copy(to, p->sk, images, roots, effects_end);
  op_vector copies = op_vector_new(roots.count);
  for (size_t i = 0; i < roots.count; i++)
    copies.at[i] = roots.at[i] ? images[roots.at[i]->index] : NULL;
  return copies;
}

op_vector pullback_forward(sketch *to, const pullback *p, op_vector inputs) {
  hlo_op **images = op_vector_new(sketch_ops(p->sk).count).at;
  for (size_t i = 0; i < p->inputs.count; i++) images[p->inputs.at[i]->index] = inputs.at[i];
  op_vector roots = {0};
  op_vector_extend(&roots, p->outputs);
  op_vector_extend(&roots, p->residuals);
  return copy_roots(to, p, images, roots, p->boundary);
}

op_vector pullback_backward(sketch *to, const pullback *p, op_vector read_again,
                            op_vector residuals, op_vector seeds, op_vector sums) {
  hlo_op **images = op_vector_new(sketch_ops(p->sk).count).at;
  for (size_t i = 0, next = 0; i < p->inputs.count; i++)
    if (p->is_read_again[i]) images[p->inputs.at[i]->index] = read_again.at[next++];
  op_vector ops = sketch_ops(p->sk);
  for (size_t i = 0; i < ops.count; i++) {
    const steady_size *size = steady_size_given_by(p, ops.at[i]);
    if (size && size->is_read) images[i] = read_again.at[size->position];
  }
  for (size_t i = 0; i < residuals.count; i++) images[p->residuals.at[i]->index] = residuals.at[i];
  for (size_t i = 0, next = 0; i < p->seeds.count; i++)
    if (p->seeds.at[i]) images[p->seeds.at[i]->index] = seeds.at[next++];
  for (size_t i = 0; i < sums.count; i++)
    if (p->sums.at[i]) images[p->sums.at[i]->index] = sums.at[i];
  return copy_roots(to, p, images, p->cotangents, 0);
}

op_vector inputs_read_again(sketch *outer, const pullback *p, hlo_op *const *given) {
  op_vector read = {0};
  for (size_t i = 0; i < p->inputs.count; i++)
    if (p->is_read_again[i]) APPEND(read, given[i]);
  for (size_t i = 0; i < p->steady.count; i++) {
    steady_size *size = p->steady.at[i];
    if (!size->is_read) continue;
    form array = form_of(outer, size->array);
    size->position = read.count;
    APPEND(read, form_size(outer, &array, size->dimension));
  }
  return read;
}

hlo_op *site_outputs_from(jvp_site *s, op_vector values, variable_list variables) {
  s->outputs.values = op_range(values, 0, variables.count);
  for (size_t i = 0; i < variables.count; i++)
    if (is_active(variables.at[i]))
      s->outputs.tangents.at[i] = tangent_placeholder(s->sk, values.at[i]);
  return s->outputs.tangents.at[0];
}

op_vector output_cotangents(sketch *sk, op_vector tangents) {
  op_vector cotangents = {0};
  for (size_t i = 0; i < tangents.count; i++) {
    if (!tangents.at[i]) continue;
    hlo_op *cotangent = cotangent_of(sk, tangents.at[i]);
    APPEND(cotangents, cotangent ? cotangent : filled_as(sk, tangents.at[i], 0));
  }
  return cotangents;
}
