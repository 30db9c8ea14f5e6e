/* A module's lifetime, and the ordering and checking of what a reader has put in one. */
#include "hlo/annotations.h"
#include "hlo/base/memory.h"
#include "hlo/mixed_precision.h"
#include "hlo/shape_rule.h"
#include "hlo/shared_module.h"

static void release_module(void *module) { hlo_module_release(module); }

hlo_module *module_new(void) {
  hlo_module *module = memory_allocate(sizeof *module);
  *module = (hlo_module){.references = 1, .name = "module"};
  arena_defer(scratch(), release_module, module);
  return module;
}

void module_hold(arena *memory, const hlo_module *module) {
  arena_defer(memory, release_module, hlo_module_retain(module));
}

hlo_module *module_sharing(const hlo_module *module) {
  hlo_module *shared = module_new();
  module_hold(&shared->memory, module);
  shared->name = module->name;
  shared->computations = module->computations;
  shared->computation_count = module->computation_count;
  shared->entry = module->entry;
  shared->annotations = module->annotations;
  shared->rule_source = module->rule_source;
  shared->as_read = module->as_read;
  return shared;
}

hlo_module *hlo_module_retain(const hlo_module *module) {
  hlo_module *shared = (hlo_module *)module;
  if (shared) atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
  return shared;
}

void hlo_module_release(hlo_module *module) {
  if (!module || atomic_fetch_sub(&module->references, 1) > 1) return;
  arena_free(&module->memory);
  memory_free(module);
}

typedef enum progress { UNSEEN, ENTERED, PLACED } progress;

/* Operands, then control predecessors. NULL past the last. */
static hlo_op *prerequisite(const hlo_op *op, size_t index) {
  if (index < op->operand_count) return op->operands[index];
  index -= op->operand_count;
  if (!op->annotations || index >= op->annotations->control_predecessors.count) return NULL;
  return op->annotations->control_predecessors.at[index];
}

/* A depth-first walk from each op in turn, which leaves a valid order as it is. It keeps its own
 * stack, since a chain of ops can be as long as the computation. */
static void order_ops(hlo_computation *computation) {
  size_t count = computation->op_count, placed = 0;
  arena_mark mark = arena_position(scratch());
  hlo_op **given = arena_copy(scratch(), computation->ops, count, sizeof(void *));
  uint8_t *state = NEW_ARRAY(scratch(), uint8_t, count);
  struct visit {
    hlo_op *op;
    size_t next;
  } *stack = arena_allocate_uninitialized(scratch(), count, sizeof *stack);
  for (size_t i = 0; i < count; i++) given[i]->index = i;
  for (size_t i = 0; i < count; i++) {
    size_t height = 0;
    if (state[i] == UNSEEN) stack[height++] = (struct visit){given[i], 0};
    while (height) {
      hlo_op *op = stack[height - 1].op, *needed = prerequisite(op, stack[height - 1].next++);
      state[op->index] = needed ? ENTERED : PLACED;
      if (!needed) {
        computation->ops[placed++] = op;
        height--;
      } else if (needed->index >= count || given[needed->index] != needed) {
        fail_at(op, HLO_INVALID, "it uses %s, which is not in %s", needed->name, computation->name);
      } else if (state[needed->index] == ENTERED) {
        fail_at(op, HLO_INVALID, "it is in a cycle: it uses %s, which depends on it", needed->name);
      } else if (state[needed->index] == UNSEEN) {
        stack[height++] = (struct visit){needed, 0};
      }
    }
  }
  arena_rewind(scratch(), mark);
}

typedef struct call_walk {
  hlo_module *module;
  hlo_computation **given;
  uint8_t *state;
  size_t placed;
} call_walk;

static void place_computation(call_walk *walk, size_t index, int depth) {
  hlo_computation *computation = walk->given[index];
  walk->state[index] = ENTERED;
  for (size_t i = 0; i < computation->op_count; i++) {
    const hlo_op *op = computation->ops[i];
    for (size_t k = 0; k < op->callee_count + RULE_KINDS; k++) {
      const hlo_computation *needed = callee_or_rule(op, k);
      if (!needed) continue;
      size_t callee = needed->index;
      if (walk->state[callee] == ENTERED)
        fail_at(op, HLO_INVALID, "the call to %s is recursive", needed->name);
      if (depth == MAX_CALL_DEPTH)
        fail_at(op, HLO_LIMIT, "calls are nested deeper than the limit of %d", MAX_CALL_DEPTH);
      if (walk->state[callee] == UNSEEN) place_computation(walk, callee, depth + 1);
    }
  }
  walk->state[index] = PLACED;
  walk->module->computations[walk->placed++] = computation;
}

static void order_computations(hlo_module *module) {
  size_t count = module->computation_count;
  call_walk walk = {.module = module,
                    .given = arena_copy(scratch(), module->computations, count, sizeof(void *)),
                    .state = NEW_ARRAY(scratch(), uint8_t, count)};
  for (size_t i = 0; i < count; i++) walk.given[i]->index = i;
  for (size_t i = 0; i < count; i++)
    if (walk.state[i] == UNSEEN) place_computation(&walk, i, 1);
  for (size_t i = 0; i < count; i++) module->computations[i]->index = i;
}

/* XLA's verifier takes a pred for a byte, as did our first release. No pair of shapes fits both. */
static bool takes_pred_for_byte(const hlo_op *op) {
  if (op->operand_count != 1) return false;
  const hlo_shape *flags = operand_shape(op, 0), *other = op->shape;
  if (flags->type != HLO_PRED) flags = op->shape, other = operand_shape(op, 0);
  if (flags->type != HLO_PRED || other->type == HLO_PRED) return false;
  int bits = type_table[other->type].bits;
  if (bits <= 8) return other->rank == flags->rank + (bits < 8);
  return flags->rank && flags->dims[flags->rank - 1] == bits / 8;
}

static void settle_implied(const hlo_computation *computation) {
  for (size_t i = 0; i < computation->op_count; i++) {
    hlo_op *op = computation->ops[i];
    if (op->opcode == OP_CUSTOM_CALL && op->custom.target)
      op->custom.builtin = target_named(op->custom.target);
    if (op->opcode == OP_BITCAST_CONVERT) op->pred_is_byte = takes_pred_for_byte(op);
    read_checks(op);
  }
}

static void verify_ops(hlo_module *module, const hlo_computation *computation, size_t *leaves) {
  for (size_t i = 0; i < computation->op_count; i++) {
    module->faulty_op = computation->ops[i];
    op_count_tuple_leaves(computation->ops[i], leaves);
    op_verify(computation->ops[i]);
  }
  module->faulty_op = NULL;
}

void module_finish(hlo_module *module) {
  if (!module->entry) fail(HLO_INVALID, "the module has no entry computation");
  read_derivative_rules(module);
  order_computations(module);
  for (size_t i = 0; i < module->computation_count; i++) {
    order_ops(module->computations[i]);
    settle_implied(module->computations[i]);
    computation_finish(&module->memory, module->computations[i]);
  }
  spell_out_mixed_precision(module);
  size_t leaves = 0;
  for (size_t i = 0; i < module->computation_count; i++)
    verify_ops(module, module->computations[i], &leaves);
}
