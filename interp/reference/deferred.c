#include "interp/reference/deferred.h"

#include "hlo/base/memory.h"

enum {
  MOST_OPERANDS = 3,
  FEWEST_ELEMENTS = 64, /* Smaller arrays cost less to compute than to defer. */
  MOST_OPS = 16         /* Bounds the recursion, and the work that shared operands repeat. */
};

/* Each op here gives a corner of its result when it is run on that corner of its operands. */
typedef struct recipe {
  const hlo_op *op;
  hlo_literal *operands[MOST_OPERANDS];
  int op_count;
  hlo_literal *computed; /* Replaces the operands once the whole array has been wanted. */
} recipe;

static void release_operands(recipe *steps) {
  for (int i = 0; i < MOST_OPERANDS; i++) slot_set(&steps->operands[i], NULL);
}

static void free_recipe(void *context) {
  recipe *steps = context;
  release_operands(steps);
  hlo_literal_release(steps->computed);
  memory_free(steps);
}

static recipe *recipe_of(const hlo_literal *value) {
  return value->release == free_recipe ? value->context : NULL;
}

static hlo_literal *defer(const hlo_op *op, hlo_literal *const *operands, int op_count,
                          const hlo_shape *shape) {
  recipe *steps = memory_allocate(sizeof *steps);
  *steps = (recipe){.op = op, .op_count = op_count};
  for (size_t i = 0; i < op->operand_count; i++) slot_set(&steps->operands[i], operands[i]);
  return literal_wrap(shape, NULL, free_recipe, steps);
}

hlo_literal *value_deferred(const static_op *task) {
  const hlo_op *op = task->op;
  bool is_elementwise = op_row(op)->flags & ELEMENTWISE && op->opcode != OP_MAP;
  if (!is_elementwise && op->opcode != OP_BROADCAST && op->opcode != OP_IOTA) return NULL;
  if (task->self->is_observed || op->range_check ||
      shape_element_count(task->shape) < FEWEST_ELEMENTS)
    return NULL;
  int op_count = 1;
  for (size_t i = 0; i < op->operand_count; i++) {
    const recipe *steps = recipe_of(task->operands[i]);
    if (steps) op_count += steps->op_count;
    if (!steps && is_elementwise && task->operands[i]->shape.rank > 0) return NULL;
  }
  return op_count <= MOST_OPS ? defer(op, task->operands, op_count, task->shape) : NULL;
}

hlo_literal *value_resized(interpreter *self, hlo_literal *array, const hlo_shape *shape) {
  if (int_list_equal(shape_dims(&array->shape), shape_dims(shape))) return array;
  const recipe *steps = recipe_of(array);
  if (!steps) return array_resized(self->run, array, shape);
  if (steps->computed) return array_resized(self->run, steps->computed, shape);
  hlo_shape corner = array->shape;
  for (int d = 0; d < corner.rank; d++) corner.dims[d] = lesser(corner.dims[d], shape->dims[d]);
  hlo_literal *cut = defer(steps->op, steps->operands, steps->op_count, &corner);
  if (int_list_equal(shape_dims(&corner), shape_dims(shape))) return cut;
  return array_resized(self->run, value_settled(self, cut), shape);
}

static void follow(interpreter *self, recipe *steps, const hlo_shape *shape) {
  const hlo_op *op = steps->op, *user = self->current;
  self->current = op;
  arena_mark mark = arena_position(scratch());
  hlo_literal *operands[MOST_OPERANDS] = {0};
  for (size_t i = 0; i < op->operand_count; i++) {
    hlo_shape corner = steps->operands[i]->shape;
    for (int d = 0; d < corner.rank; d++) {
      int64_t in_result = op->opcode == OP_BROADCAST ? op->dimensions.at[d] : d;
      corner.dims[d] = lesser(corner.dims[d], shape->dims[in_result]);
    }
    operands[i] = value_settled(self, value_resized(self, steps->operands[i], &corner));
  }
  slot_set(&steps->computed, static_op_run(&(static_op){self, self->run, op, operands, shape}));
  arena_rewind(scratch(), mark);
  release_operands(steps);
  self->current = user;
}

hlo_literal *value_settled(interpreter *self, hlo_literal *value) {
  recipe *steps = recipe_of(value);
  if (steps && !steps->computed) follow(self, steps, &value->shape);
  if (steps) return steps->computed;
  size_t count = value->shape.count;
  run_spend(self->run, (int64_t)count);
  hlo_literal **elements = NULL;
  for (size_t i = 0; i < count; i++) {
    hlo_literal *element = value_settled(self, value->elements[i]);
    if (element == value->elements[i]) continue;
    if (!elements) elements = arena_copy(scratch(), value->elements, count, sizeof *elements);
    elements[i] = element;
  }
  return elements ? literal_tuple(elements, count) : value;
}
