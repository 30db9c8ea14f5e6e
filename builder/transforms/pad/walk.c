/* The walk that pads each equation of a routine. */
#include "builder/transforms/pad/padding.h"

#include "builder/dynamic/toolkit.h"

enum { MOST_STEPS = 1 << 25 };

padder *padder_of(pad_job *job, sketch *sk) {
  padder *p = NEW(scratch(), padder);
  *p = (padder){.job = job, .sk = sk, .b = sk->builder, .known = {.memory = scratch()}};
  return p;
}

static const hlo_shape *without_marks(const hlo_shape *shape) {
  if (!shape_has_dynamic(shape)) return shape;
  if (!shape_is_tuple(shape))
    return shape_keep(scratch(), shape_array(shape->type, shape->dims, (size_t)shape->rank));
  const hlo_shape **elements = NEW_ARRAY(scratch(), const hlo_shape *, shape->count);
  for (size_t i = 0; i < shape->count; i++) elements[i] = without_marks(shape->elements[i]);
  return shape_tuple(scratch(), elements, shape->count);
}

static padded_list full_values(op_vector leaves) {
  padded_list values = {0};
  for (size_t i = 0; i < leaves.count; i++)
    PUSH(scratch(), values, padded_new(leaves.at[i], NULL, 0));
  return values;
}

static op_vector full_data(const hlo_op *op, padded_list values) {
  op_vector data = op_vector_new(values.count);
  for (size_t i = 0; i < values.count; i++) {
    if (short_dimensions(values.at[i]))
      fail_at(op, HLO_UNSUPPORTED,
              "it would take padding for data; give it static arrays, and their sizes as operands");
    data.at[i] = values.at[i]->data;
  }
  return data;
}

/* A reducer, a comparator or the like keeps its signature, and so has no way to give a status. */
static const hlo_computation *padded_callee(padder *outer, const hlo_op *op,
                                            const hlo_computation *callee) {
  const hlo_computation *made = map_get_pointer(&outer->job->callees, callee);
  if (made) return made;
  padder *p = padder_of(outer->job, sketch_under(outer->b, callee->name));
  op_vector leaves = {0};
  for (size_t i = 0; i < callee->parameter_count; i++) {
    const hlo_op *old = callee->parameters[i];
    op_vector_extend(&leaves,
                     leaves_of(p->sk, parameter_like(p->b, old, without_marks(old->shape))));
  }
  const routine *flat = flat_form_of(p->b, callee, &p->job->flattened);
  op_vector results = full_data(op, pad_routine(p, flat, full_values(leaves)));
  if (p->status)
    fail_at(op, HLO_UNSUPPORTED,
            "%s has a check that may fail, which cannot be padded there; check before this op",
            callee->name);
  made =
      hlo_build_computation(p->b, nest_leaves(p->sk, callee->root->shape, results, &(size_t){0}));
  *map_pointer_slot(&p->job->callees, callee) = (void *)made;
  return made;
}

hlo_op static_prototype(padder *p, const hlo_op *op) {
  hlo_op prototype = prototype_of(op);
  prototype.range_check = NULL;
  prototype.shape = without_marks(op->shape);
  const hlo_computation **callees = NEW_ARRAY(scratch(), const hlo_computation *, op->callee_count);
  for (size_t i = 0; i < op->callee_count; i++) callees[i] = padded_callee(p, op, op->callees[i]);
  prototype.callees = callees;
  return prototype;
}

hlo_op *add_static(const pad_site *site, op_vector operands) {
  hlo_op prototype = static_prototype(site->p, site->op);
  return builder_add_on(site->p->b, &prototype, operands.at, operands.count);
}

padded *fitted_input(const pad_site *site, size_t index) {
  padded *x = site->inputs[index];
  for (int d = 0; d < x->data->shape->rank; d++)
    x = resized(site->p, x, d, read_size_of(site, index, d));
  return x;
}

op_vector fitted_data(const pad_site *site) {
  op_vector data = op_vector_new(site->op->operand_count);
  for (size_t i = 0; i < data.count; i++) data.at[i] = fitted_input(site, i)->data;
  return data;
}

/* For ops in which padding reaches only padding. */
static hlo_op *pad_unchanged(pad_site *site) { return add_static(site, fitted_data(site)); }

static hlo_op *pad_get_dimension_size(pad_site *site) {
  return size_along(site->p, site->inputs[0], site->op->dimensions.at[0]);
}

static hlo_op *pad_set_dimension_size(pad_site *site) {
  const padded *fitted = fitted_input(site, 0);
  site->dirty = fitted->dirty;
  return fitted->data;
}

static pad_rule *const rules[OPCODE_COUNT] = {[OP_BITCAST_CONVERT] = pad_unchanged,
                                              [OP_BROADCAST] = pad_placing,
                                              [OP_CHOLESKY] = pad_triangular,
                                              [OP_CONCATENATE] = pad_concatenate,
                                              [OP_CONVOLUTION] = pad_convolution,
                                              [OP_DOT] = pad_dot,
                                              [OP_DYNAMIC_RESHAPE] = pad_dynamic_reshape,
                                              [OP_DYNAMIC_SLICE] = pad_dynamic_slice,
                                              [OP_DYNAMIC_UPDATE_SLICE] = pad_dynamic_update_slice,
                                              [OP_FFT] = pad_unchanged,
                                              [OP_GATHER] = pad_gather,
                                              [OP_GET_DIMENSION_SIZE] = pad_get_dimension_size,
                                              [OP_IOTA] = pad_unchanged,
                                              [OP_PAD] = pad_pad,
                                              [OP_RAGGED_DOT] = pad_dot,
                                              [OP_REDUCE] = pad_reduce,
                                              [OP_REDUCE_WINDOW] = pad_reduce_window,
                                              [OP_RESHAPE] = pad_reshape,
                                              [OP_REVERSE] = pad_reverse,
                                              [OP_RNG] = pad_unchanged,
                                              [OP_RNG_BIT_GENERATOR] = pad_unchanged,
                                              [OP_SCATTER] = pad_scatter,
                                              [OP_SELECT_AND_SCATTER] = pad_select_and_scatter,
                                              [OP_SET_DIMENSION_SIZE] = pad_set_dimension_size,
                                              [OP_SLICE] = pad_slice,
                                              [OP_SORT] = pad_sort,
                                              [OP_TOPK] = pad_topk,
                                              [OP_TRANSPOSE] = pad_placing,
                                              [OP_TRIANGULAR_SOLVE] = pad_triangular};

/* Rules count on a result that has elements. */
static hlo_op *pad_empty(pad_site *site) {
  const hlo_shape *shape = site->op->shape;
  if (!shape_is_tuple(shape)) return builder_filled(site->p->b, shape, 0);
  op_vector arrays = op_vector_new(shape->count);
  for (size_t i = 0; i < arrays.count; i++)
    arrays.at[i] = builder_filled(site->p->b, shape->elements[i], 0);
  return hlo_tuple(site->p->b, arrays.at, arrays.count);
}

pad_rule *pad_rule_of(opcode code) {
  return op_table[code].flags & ELEMENTWISE ? pad_elementwise : rules[code];
}

padded_list pad_array_op(padder *p, const hlo_op *op, padded *const *inputs) {
  pad_site site = {.p = p, .op = op, .inputs = inputs, .dirty = UINT32_MAX};
  apply_size_rule(&site);
  pad_rule *rule = pad_rule_of(op->opcode);
  if (rule != pad_unchanged && !shape_element_count(sized_result(op))) rule = pad_empty;
  op_vector leaves = leaves_of(p->sk, rule(&site));
  padded_list results = {0};
  for (size_t i = 0; i < leaves.count; i++)
    PUSH(scratch(), results, padded_new(leaves.at[i], site.sizes, site.dirty));
  return results;
}

static void append_constants(padder *p, const hlo_literal *literal, const hlo_shape *declared,
                             padded_list *list) {
  for (size_t i = 0; i < declared->count; i++)
    append_constants(p, literal->elements[i], declared->elements[i], list);
  if (shape_is_tuple(declared)) return;
  hlo_op *data = is_size_like(declared)
                     ? builder_scalar(p->b, declared->type, literal_get(literal, 0))
                     : hlo_constant_literal(p->b, literal);
  padded *x = padded_new(data, NULL, 0);
  for (int d = 0; d < declared->rank; d++) x = rebounded(p, x, d, declared->dims[d]);
  PUSH(scratch(), *list, x);
}

padded_list pad_opaque(padder *p, const equation *s, padded_list inputs) {
  const hlo_op *op = s->op;
  op_vector leaves = full_data(op, inputs), operands = op_vector_new(op->operand_count);
  bool brings_sizes =
      op->opcode == OP_CUSTOM_CALL || op->opcode == OP_CONSTANT || op_row(op)->flags & SIDE_EFFECT;
  if (brings_sizes && shape_has_dynamic(op->shape))
    fail_at(op, HLO_UNSUPPORTED,
            "its dynamic result cannot be padded; have it give static arrays, and their sizes");
  for (size_t i = 0, next = 0; i < operands.count; i++)
    operands.at[i] = nest_leaves(p->sk, operand_shape(op, i), leaves, &next);
  hlo_op prototype = static_prototype(p, op);
  return full_values(
      leaves_of(p->sk, builder_add_on(p->b, &prototype, operands.at, operands.count)));
}

/* Flattening has taken its copy-done straight to its operand. */
static padded_list pad_copy_start(padder *p, padded_list inputs) {
  padded_list results = {0};
  for (size_t i = 0; i < 2 * inputs.count; i++)
    PUSH(scratch(), results, inputs.at[i % inputs.count]);
  PUSH(scratch(), results, padded_new(zero_of(p, HLO_U32), NULL, 0));
  return results;
}

static padded_list pad_equation(padder *p, const equation *s, padded_list inputs) {
  const hlo_op *op = s->op;
  if (op_has_size_rule(op)) return pad_array_op(p, op, inputs.at);
  switch (op->opcode) {
  case OP_COPY: return inputs;
  case OP_COPY_START: return pad_copy_start(p, inputs);
  case OP_WHILE: return pad_while(p, s, inputs);
  case OP_CONDITIONAL: return pad_conditional(p, s, inputs);
  case OP_CUSTOM_CALL: return pad_custom_call(p, s, inputs);
  case OP_CONSTANT: {
    if (!op->literal) return pad_opaque(p, s, inputs);
    padded_list constants = {0};
    append_constants(p, op->literal, op->shape, &constants);
    return constants;
  }
  default: return pad_opaque(p, s, inputs);
  }
}

static void refuse_guessed_bounds(const hlo_op *op, const padded *x) {
  for (int d = 0; d < x->data->shape->rank; d++)
    if (x->sizes[d] && x->data->shape->dims[d] >= LAST_RESORT_BOUND)
      fail_at(op, HLO_UNSUPPORTED,
              "no real bound is known for dimension %d, and padding would fill all %" PRId64
              "; limit the size where it is computed, with a minimum or hlo_set_bound",
              d, x->data->shape->dims[d]);
}

static padded_list padded_values(variable_list variables) {
  padded_list values = {NEW_ARRAY(scratch(), padded *, variables.count), variables.count,
                        variables.count};
  for (size_t i = 0; i < values.count; i++) values.at[i] = variables.at[i]->padded;
  return values;
}

padded_list pad_routine(padder *p, const routine *r, padded_list inputs) {
  for (size_t i = 0; i < inputs.count; i++) r->inputs.at[i]->padded = inputs.at[i];
  if ((p->job->steps += r->equations.count + inputs.count) > MOST_STEPS)
    fail(HLO_LIMIT, "its loops nest too deeply to be padded");
  for (size_t i = 0; i < r->equations.count; i++) {
    const equation *s = &r->equations.at[i];
    const op_source *outer = builder_set_source(p->b, s->op->source);
    padded_list results = pad_equation(p, s, padded_values(s->inputs));
    for (size_t k = 0; k < s->outputs.count; k++)
      refuse_guessed_bounds(s->op, s->outputs.at[k]->padded = results.at[k]);
    builder_set_source(p->b, outer);
  }
  return padded_values(r->outputs);
}
