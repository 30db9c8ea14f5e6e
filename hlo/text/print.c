#include "hlo/text/syntax.h"

typedef struct printer {
  text *out;
  const char **computation_names, **op_names; /* By index. */
} printer;

static void emit_name(text *out, const char *name) {
  text_add_char(out, '%');
  text_add(out, name);
}

static void emit_op_names(const printer *p, hlo_op *const *ops, size_t count) {
  for (size_t i = 0; i < count; i++) {
    emit_separator(p->out, ", ", i);
    emit_name(p->out, p->op_names[ops[i]->index]);
  }
}

static void emit_callees(const printer *p, const hlo_op *op) {
  callee_keys keys = callee_keys_of(op->opcode);
  bool is_on_predicate = op->opcode == OP_CONDITIONAL && operand_shape(op, 0)->type == HLO_PRED;
  bool is_list = keys.list && !is_on_predicate;
  for (size_t i = 0; i < op->callee_count; i++) {
    text_add(p->out, ", ");
    if (!is_list)
      text_printf(p->out, "%s=", keys.each[i]);
    else if (i == 0)
      text_printf(p->out, "%s={", keys.list);
    emit_name(p->out, p->computation_names[op->callees[i]->index]);
  }
  if (is_list && op->callee_count) text_add_char(p->out, '}');
}

/* backend_config goes last, among the annotations. */
static bool is_written_as_attribute(attribute which) {
  return attribute_table[which].name && which != ATTRIBUTE_BACKEND_CONFIG;
}

static void emit_attributes(text *out, const hlo_op *op) {
  const compact_groups *groups = annotations_of(op)->compact_groups;
  for (const attribute *which = op_row(op)->attributes; *which; which++) {
    if (*which == ATTRIBUTE_REPLICA_GROUPS && groups) {
      text_add(out, ", replica_groups=");
      emit_compact_groups(out, groups);
    } else if (*which == ATTRIBUTE_REPLICA_GROUPS && op->opcode == OP_COLLECTIVE_BROADCAST &&
               !op->collective.groups.count) {
      text_add(out, ", replica_groups={}"); /* XLA requires it of this op alone. */
    } else if (*which == ATTRIBUTE_ORDER && op->compare.order == ORDER_WEAK) {
      text_printf(out, ", order=%s", order_words[ORDER_WEAK]); /* It has no `type`. */
    } else if (is_written_as_attribute(*which)) {
      emit_op_attribute(out, *which, op);
    }
  }
}

static void emit_annotations(const printer *p, const hlo_op *op) {
  op_annotations notes = annotations_to_write(op);
  if (op->opcode == OP_CUSTOM_CALL) notes.backend_config = op->custom.config;
  if (notes.control_predecessors.count) {
    text_add(p->out, ", control-predecessors={");
    emit_op_names(p, notes.control_predecessors.at, notes.control_predecessors.count);
    text_add_char(p->out, '}');
  }
  for (const field_syntax *field = op_annotation_fields; field->name; field++)
    if (field_belongs_on(field, op->opcode)) emit_attribute(p->out, field, &notes);
}

/* XLA's text has no way to write the padding of a scalar. */
static const hlo_op *as_written(const hlo_op *op) {
  if (op->opcode != OP_PAD || op->shape->rank) return op;
  hlo_op *copy = arena_copy(scratch(), op, 1, sizeof *op);
  copy->opcode = OP_COPY;
  copy->operand_count = 1;
  return copy;
}

static void emit_op(const printer *p, const hlo_op *op, bool is_root) {
  text *out = p->out;
  text_add(out, is_root ? "  ROOT " : "  ");
  emit_name(out, p->op_names[op->index]);
  text_add(out, " = ");
  emit_shape(out, op->shape);
  text_add_char(out, ' ');
  text_add(out, op_row(op)->name);
  text_add_char(out, '(');
  if (op->opcode == OP_PARAMETER) emit_integer(out, op->parameter_number);
  if (op->opcode == OP_CONSTANT) emit_constant(out, op->literal);
  emit_op_names(p, op->operands, op->operand_count);
  text_add_char(out, ')');
  emit_attributes(out, op);
  emit_callees(p, op);
  emit_annotations(p, op);
  text_add_char(out, '\n');
}

static void emit_signature(const printer *p, const hlo_computation *computation) {
  text_add(p->out, " (");
  for (size_t i = 0; i < computation->parameter_count; i++) {
    const hlo_op *parameter = computation->parameters[i];
    text_printf(p->out, "%s%s: ", i ? ", " : "", p->op_names[parameter->index]);
    shape_write(p->out, parameter->shape);
  }
  text_add(p->out, ") -> ");
  shape_write(p->out, computation->root->shape);
}

static void emit_computation(printer *p, const hlo_computation *computation, bool is_entry) {
  p->op_names = NEW_ARRAY(scratch(), const char *, computation->op_count);
  for (size_t i = 0; i < computation->op_count; i++) {
    const hlo_op *op = computation->ops[i];
    p->op_names[i] = op->name && *op->name ? op->name : op_row(op)->name;
  }
  make_names_readable(p->op_names, computation->op_count);

  text_add(p->out, is_entry ? "\nENTRY " : "\n");
  emit_name(p->out, p->computation_names[computation->index]);
  emit_signature(p, computation);
  text_add(p->out, " {\n");
  for (size_t i = 0; i < computation->op_count; i++)
    emit_op(p, as_written(computation->ops[i]), computation->ops[i] == computation->root);
  text_add_char(p->out, '}');
  for (const field_syntax *field = computation_fields; computation->annotations && field->name;
       field++)
    emit_attribute(p->out, field, computation->annotations);
  text_add_char(p->out, '\n');
}

void print_module(text *out, const hlo_module *module) {
  if (module->as_read) module = module->as_read;
  size_t count = module->computation_count;
  printer p = {out, NEW_ARRAY(scratch(), const char *, count), NULL};
  for (size_t i = 0; i < count; i++) p.computation_names[i] = module->computations[i]->name;
  make_names_readable(p.computation_names, count);

  emit_module_header(out, module);
  for (size_t i = 0; i < count; i++)
    emit_computation(&p, module->computations[i], module->computations[i] == module->entry);
}
