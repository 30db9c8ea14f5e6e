/* Adds one op to a builder, with its own copy of everything that it points to. */
#include "builder/state.h"
#include "hlo/conventions.h"
#include "hlo/shape_rule.h"

#include <string.h>

const hlo_shape *own_shape(hlo_builder *builder, const hlo_shape *shape) {
  REQUIRE_ARGUMENT(shape);
  hlo_shape copy = *shape;
  copy.layout = NULL;
  if (!shape_is_tuple(shape)) {
    shape_check(&copy);
    return shape_keep(builder_memory(builder), copy);
  }
  const hlo_shape **elements = NEW_ARRAY(scratch(), const hlo_shape *, shape->count);
  for (size_t i = 0; i < shape->count; i++) elements[i] = own_shape(builder, shape->elements[i]);
  return shape_tuple(builder_memory(builder), elements, shape->count);
}

/* `known` is a string that the arena has already, or NULL. */
static const char *own_string(arena *memory, const char *string, const char *known) {
  if (!string || !*string) return NULL;
  return known && strcmp(string, known) == 0 ? known : arena_string(memory, string, strlen(string));
}

const op_source *own_source(hlo_builder *builder, const op_source *source) {
  const op_source *current = builder->root->source;
  if (!source || source == current) return source;
  if (!source->name && !source->file) return NULL;
  arena *memory = builder_memory(builder);
  op_source *copy = arena_copy(memory, source, 1, sizeof *copy);
  copy->name = own_string(memory, source->name, current ? current->name : NULL);
  copy->file = own_string(memory, source->file, current ? current->file : NULL);
  return copy;
}

#define OWN_ITEMS(memory, list)                                                                    \
  ((list)->at = arena_copy(memory, (list)->at, (list)->count, sizeof *(list)->at))

static void own_lists(arena *memory, int_lists *lists) {
  int_list *rows = arena_copy(memory, lists->at, lists->count, sizeof *rows);
  for (size_t i = 0; i < lists->count; i++) OWN_ITEMS(memory, &rows[i]);
  lists->at = rows;
}

static void own_labels(arena *memory, const convolution_labels **labels) {
  if (!*labels) return;
  convolution_labels *copy = arena_copy(memory, *labels, 1, sizeof *copy);
  OWN_ITEMS(memory, &copy->input_spatial);
  OWN_ITEMS(memory, &copy->kernel_spatial);
  OWN_ITEMS(memory, &copy->output_spatial);
  *labels = copy;
}

static void own_attribute(arena *memory, attribute_kind kind, void *field) {
  const char **string = field;
  byte_string *bytes = field;
  const hlo_literal **literal = field;
  switch (kind) {
  case HOLDS_INT:
  case HOLDS_ENUM:
  case HOLDS_BOOL:
  case HOLDS_FLOAT: break;
  case HOLDS_INT_LIST:
  case HOLDS_ONE_DIMENSION: OWN_ITEMS(memory, (int_list *)field); break;
  case HOLDS_WINDOW: OWN_ITEMS(memory, (window *)field); break;
  case HOLDS_SLICE: OWN_ITEMS(memory, (slice_list *)field); break;
  case HOLDS_PADDING: OWN_ITEMS(memory, (pad_list *)field); break;
  case HOLDS_INT_LISTS: own_lists(memory, field); break;
  case HOLDS_LABELS: own_labels(memory, field); break;
  case HOLDS_STRING:
    if (*string) *string = arena_string(memory, *string, strlen(*string));
    break;
  case HOLDS_BYTES:
    if (bytes->at) bytes->at = arena_string(memory, bytes->at, bytes->size);
    break;
  case HOLDS_LITERAL:
    if (*literal) literal_hold(memory, *literal);
    break;
  }
}

static hlo_op *own_op(hlo_builder *builder, const hlo_op *prototype) {
  arena *workspace = builder_workspace(builder);
  check_array_argument(prototype->operands, prototype->operand_count, MAX_TUPLE_LEAVES, "operands");
  check_array_argument(prototype->callees, prototype->callee_count, MAX_TUPLE_LEAVES,
                       "computations");
  hlo_op *op = arena_copy(workspace, prototype, 1, sizeof *op);
  for (size_t i = 0; i < op->operand_count; i++) checked_shape(builder, op->operands[i]);
  for (size_t i = 0; i < op->callee_count; i++) check_computation(builder, op->callees[i]);
  op->operands = arena_copy(workspace, op->operands, op->operand_count, sizeof *op->operands);
  op->callees = arena_copy(workspace, op->callees, op->callee_count, sizeof *op->callees);
  op->name = own_string(builder_memory(builder), op->name, NULL);
  if (op->range_check)
    op->range_check = arena_printf(builder_memory(builder), "%s", op->range_check);
  op->source = op->source ? own_source(builder, op->source) : builder->root->source;
  op->annotations = NULL;
  if (rules_of(op)) {
    derivative_rules *rules = arena_copy(workspace, op->rules, 1, sizeof *rules);
    rules->function = own_string(builder_memory(builder), rules->function, NULL);
    for (int kind = 0; kind < RULE_KINDS; kind++)
      if (rules->stored[kind]) check_computation(builder, rules->stored[kind]);
    op->rules = rules;
  }
  for (const attribute *id = op_row(op)->attributes; *id; id++)
    own_attribute(builder_memory(builder), attribute_table[*id].kind,
                  (char *)op + attribute_table[*id].offset);
  return op;
}

/* As in XLA, setting a size to its bound under a shape that lacks the `<=` removes the mark. */
static bool makes_static(const hlo_op *op) {
  if (op->opcode != OP_SET_DIMENSION_SIZE || !op->shape) return false;
  const hlo_op *size = op->operands[1];
  int64_t d = op->dimensions.at[0];
  return !dim_is_dynamic(op->shape, d) && size->opcode == OP_CONSTANT && size->literal &&
         scalar_load_index(size->shape->type, size->literal->data, 0) ==
             operand_shape(op, 0)->dims[d];
}

static const hlo_shape *result_shape(hlo_builder *builder, hlo_op op) {
  hlo_shape hint;
  if (op.shape && shape_is_tuple(op.shape)) {
    op.shape = own_shape(builder, op.shape);
  } else if (op.shape) {
    hint = *op.shape;
    hint.layout = NULL;
    shape_check(&hint);
    op.shape = &hint;
  }
  const hlo_shape *shape = shape_infer(builder_memory(builder), &op);
  if (!makes_static(&op)) return shape;
  hlo_shape fixed = *shape;
  fixed.dynamic &= ~only_dimension(op.dimensions.at[0]);
  return own_shape(builder, &fixed);
}

static hlo_op *append(hlo_builder *builder, hlo_op *op) {
  hlo_computation *open = &builder->computation;
  if (open->op_count == builder->capacity)
    open->ops =
        arena_grow(builder_workspace(builder), open->ops, &builder->capacity, sizeof *open->ops);
  /* Where sizes are trusted, a check can only be one that a transform carries over or asks for. */
  bool keeps_checks = builder->root->keeps_unused_checks || !builder_checks(builder);
  PUSH(builder_workspace(builder), builder->notes,
       (op_notes){.filler = find_filler(builder, op),
                  .kept_with = open->op_count,
                  .is_always_kept = keeps_checks && op_has_check(op)});
  op->parent = open;
  op->index = op->last_use = open->op_count;
  return open->ops[open->op_count++] = op;
}

hlo_op *builder_add(hlo_builder *builder, const hlo_op *prototype) {
  arena_mark mark = arena_position(scratch());
  hlo_op *op = own_op(builder, prototype);
  op->shape = result_shape(builder, *op);
  if (op->opcode == OP_CUSTOM_CALL) inherit_convention(builder_memory(builder), op, prototype);
  arena_rewind(scratch(), mark);
  return append(builder, op);
}

hlo_op *builder_add_on(hlo_builder *builder, hlo_op *prototype, hlo_op *const *operands,
                       size_t count) {
  prototype->operands = operands;
  prototype->operand_count = count;
  return builder_add(builder, prototype);
}

hlo_op *add_plain(hlo_builder *builder, opcode code, hlo_op *const *operands, size_t count) {
  return add_along(builder, code, (int_list){0}, operands, count);
}

hlo_op *add_along(hlo_builder *builder, opcode code, int_list dimensions, hlo_op *const *operands,
                  size_t count) {
  hlo_op op = op_blank(code);
  op.dimensions = dimensions;
  return builder_add_on(builder, &op, operands, count);
}
