/* Lists of values, and single MLIR ops. */
#include "hlo/text/syntax.h"
#include "stablehlo/forms.h"
#include "stablehlo/write/writer.h"

static void add_leaf_types(type_list *types, const hlo_shape *shape) {
  if (!shape_is_tuple(shape)) PUSH(scratch(), *types, shape);
  for (size_t i = 0; i < shape->count; i++) add_leaf_types(types, shape->elements[i]);
}

type_list leaf_types(const hlo_shape *shape) {
  type_list types = {0};
  add_leaf_types(&types, shape);
  return types;
}

type_list types_of(value_list values) {
  type_list types = {0};
  for (size_t i = 0; i < values.count; i++) PUSH(scratch(), types, values.at[i].type);
  return types;
}

value_list value_range(value_list values, size_t first, size_t count) {
  return (value_list){count ? values.at + first : NULL, count, count};
}

void append_values(value_list *values, value_list more) {
  for (size_t i = 0; i < more.count; i++) PUSH(scratch(), *values, more.at[i]);
}

value_list all_operands(const written_op *at) {
  value_list values = {0};
  for (size_t i = 0; i < at->op->operand_count; i++) append_values(&values, at->in[i]);
  return values;
}

statement start_statement(const hlo_op *origin, const char *name, value_list operands,
                          type_list results) {
  return (statement){name,    origin,
                     false,   value_range(operands, 0, operands.count),
                     results, .attributes.memory = scratch()};
}

statement statement_of(const written_op *at) {
  const hlo_op *op = at->op;
  statement made =
      start_statement(op, op_forms[op->opcode].name, all_operands(at), leaf_types(op->shape));
  made.is_annotated = true;
  add_form_attributes(&made.attributes, op);
  for (size_t i = 0; i < op->callee_count; i++)
    PUSH(scratch(), made.regions, (written_region){op->callees[i], NULL});
  return made;
}

static value_list start_line(writer *w, type_list types) {
  value_list results = {NEW_ARRAY(scratch(), written_value, types.count), types.count, types.count};
  text_printf(w->out, "%*s", 2 * w->indent, "");
  if (!types.count) return results;
  const char *name = arena_printf(scratch(), "%%%zu", w->value_count++);
  for (size_t i = 0; i < types.count; i++)
    results.at[i] = (written_value){
        types.count == 1 ? name : arena_printf(scratch(), "%s#%zu", name, i), types.at[i]};
  text_add(w->out, name);
  if (types.count > 1) text_printf(w->out, ":%zu", types.count);
  text_add(w->out, " = ");
  return results;
}

/* A call names its derivative rules by their functions, which are then written too. */
static string_pairs with_symbols_of_rules(writer *w, const hlo_op *op, string_pairs given) {
  if (!rules_of(op)) return given;
  string_pair *pairs = arena_copy(scratch(), given.at, given.count, sizeof *pairs);
  for (size_t i = 0; i < given.count; i++)
    for (int kind = 0; kind < RULE_KINDS; kind++)
      if (stored_rule(op, kind) && pairs[i].key && !strcmp(pairs[i].key, rule_keys[kind]))
        pairs[i].value = symbol_of(w, stored_rule(op, kind)) + strlen("@");
  return (string_pairs){pairs, given.count};
}

static void write_attributes(writer *w, const statement *op) {
  text all = {.memory = scratch()};
  if (op->attributes.size) text_append(&all, op->attributes.at, op->attributes.size);
  if (op->is_annotated) {
    op_annotations notes = annotations_to_write(op->origin);
    add_sharding(&all, notes.sharding, op->results.count);
    add_frontend_attributes(&all, with_symbols_of_rules(w, op->origin, notes.frontend_attributes));
    w->annotated = op->origin;
  }
  if (!all.size) return;
  text_add(w->out, " {");
  text_append(w->out, all.at, all.size);
  text_add_char(w->out, '}');
}

value_list write_statement(writer *w, const statement *op) {
  text *out = w->out;
  value_list results = start_line(w, op->results);
  text_printf(out, "\"%s\"(", op->name);
  for (size_t i = 0; i < op->operands.count; i++) {
    emit_separator(out, ", ", i);
    text_add(out, op->operands.at[i].name);
  }
  for (size_t i = 0; i < op->regions.count; i++) {
    text_add(out, i ? ", " : ") (");
    write_region(w, op->regions.at[i]);
  }
  text_add_char(out, ')');
  write_attributes(w, op);
  text_add(out, " : (");
  write_types(out, types_of(op->operands));
  text_add(out, op->results.count == 1 ? ") -> " : ") -> (");
  write_types(out, op->results);
  if (op->results.count != 1) text_add_char(out, ')');
  write_location(out, op->origin->source);
  text_add_char(out, '\n');
  return results;
}

value_list write_constant(writer *w, const hlo_op *origin, const hlo_literal *literal,
                          const hlo_shape *shape) {
  if (shape_is_tuple(shape)) {
    value_list leaves = {0};
    for (size_t i = 0; i < shape->count; i++)
      append_values(&leaves, write_constant(w, origin, literal ? literal->elements[i] : NULL,
                                            shape->elements[i]));
    return leaves;
  }
  statement op = start_statement(origin, "stablehlo.after_all", (value_list){0}, leaf_types(shape));
  if (shape->type == HLO_TOKEN) return write_statement(w, &op);
  op.is_annotated = origin->opcode == OP_CONSTANT && origin->shape == shape;
  value_list result = start_line(w, op.results);
  text_add(w->out, "stablehlo.constant");
  write_attributes(w, &op);
  text_add_char(w->out, ' ');
  write_elements(w->out, literal, shape);
  write_location(w->out, origin->source);
  text_add_char(w->out, '\n');
  return result;
}
