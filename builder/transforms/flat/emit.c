/* Writes equations and routines back as ops. */
#include "builder/transforms/flat/flat.h"

op_vector values_of(variable_list variables) {
  op_vector values = op_vector_new(variables.count);
  for (size_t i = 0; i < values.count; i++) values.at[i] = variables.at[i]->value;
  return values;
}

void set_values(variable_list variables, op_vector values) {
  for (size_t i = 0; i < variables.count; i++) variables.at[i]->value = values.at[i];
}

op_vector with_marks_of(sketch *sk, op_vector values, variable_list variables) {
  op_vector marked = op_vector_new(variables.count);
  for (size_t i = 0; i < marked.count; i++)
    marked.at[i] = with_marks(sk, values.at[i], variables.at[i]->shape);
  return marked;
}

op_vector emit_equation(sketch *sk, const equation *s, op_vector inputs) {
  op_vector operands = op_vector_new(s->op->operand_count);
  for (size_t i = 0, next = 0; i < operands.count; i++)
    operands.at[i] = nest_leaves(sk, operand_shape(s->op, i), inputs, &next);
  hlo_op *result = hlo_copy_op(sk->builder, s->op, operands.at, operands.count, NULL, NULL);
  return with_marks_of(sk, leaves_of(sk, result), s->outputs);
}

op_vector emit_routine(sketch *sk, const routine *r, op_vector inputs) {
  set_values(r->inputs, with_marks_of(sk, inputs, r->inputs));
  for (size_t i = 0; i < r->equations.count; i++) {
    const equation *s = &r->equations.at[i];
    set_values(s->outputs, emit_equation(sk, s, values_of(s->inputs)));
  }
  return values_of(r->outputs);
}

sketch *sketch_with_parameters(hlo_builder *parent, const char *name, variable_list shapes,
                               op_vector *parameters) {
  sketch *sk = sketch_under(parent, name);
  *parameters = op_vector_new(shapes.count);
  for (size_t i = 0; i < shapes.count; i++)
    parameters->at[i] = hlo_parameter(sk->builder, (int64_t)i, shapes.at[i]->shape, NULL);
  return sk;
}
