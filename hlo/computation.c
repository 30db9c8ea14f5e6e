#include "hlo/ir.h"

#include "hlo/base/map.h"
#include "hlo/base/trap.h"

#include <inttypes.h>
#include <string.h>

static void number_parameters(arena *memory, hlo_computation *computation) {
  size_t count = 0;
  for (size_t i = 0; i < computation->op_count; i++)
    count += computation->ops[i]->opcode == OP_PARAMETER;
  hlo_op **parameters = NEW_ARRAY(memory, hlo_op *, count);
  for (size_t i = 0; i < computation->op_count; i++) {
    hlo_op *op = computation->ops[i];
    if (op->opcode != OP_PARAMETER) continue;
    if (op->parameter_number < 0 || (size_t)op->parameter_number >= count)
      fail_at(op, HLO_INVALID,
              "its number is %" PRId64 ", but the %zu parameters of %s must be numbered from 0",
              op->parameter_number, count, computation->name);
    if (parameters[op->parameter_number])
      fail_at(op, HLO_INVALID, "%s has two parameters numbered %" PRId64, computation->name,
              op->parameter_number);
    parameters[op->parameter_number] = op;
  }
  computation->parameters = parameters;
  computation->parameter_count = count;
}

void computation_finish(arena *memory, hlo_computation *computation) {
  if (!computation->root) fail(HLO_INVALID, "%s has no root instruction", computation->name);
  for (size_t i = 0; i < computation->op_count; i++) {
    hlo_op *op = computation->ops[i];
    op->parent = computation;
    op->index = op->last_use = i;
  }
  computation->depth = 1;
  computation->has_side_effect = computation->has_foreign_call = computation->has_check = false;
  for (size_t i = 0; i < computation->op_count; i++) {
    const hlo_op *op = computation->ops[i];
    for (size_t k = 0; k < op->operand_count; k++) {
      hlo_op *operand = op->operands[k];
      if (operand->index >= i || computation->ops[operand->index] != operand)
        fail_at(op, HLO_INVALID, "operand %zu is not an earlier instruction of %s", k,
                computation->name);
      operand->last_use = i;
    }
    for (size_t k = 0; op->callee_count && k < op->callee_count + RULE_KINDS; k++) {
      const hlo_computation *below = callee_or_rule(op, k);
      if (below && below->depth >= computation->depth) computation->depth = below->depth + 1;
    }
    if (computation->depth > MAX_CALL_DEPTH)
      fail_at(op, HLO_LIMIT, "calls are nested deeper than the limit of %d", MAX_CALL_DEPTH);
    computation->has_side_effect |= op_has_side_effect(op);
    computation->has_foreign_call |= op_has_foreign_call(op);
    computation->has_check |= op_has_check(op);
  }
  hlo_op *root = computation->root;
  if (root->index >= computation->op_count || computation->ops[root->index] != root)
    fail_at(root, HLO_INVALID, "it is the root of %s, but not one of its instructions",
            computation->name);
  root->last_use = computation->op_count;
  number_parameters(memory, computation);
}

const hlo_op *computation_as_binary_op(const hlo_computation *computation) {
  const hlo_op *root = computation->root;
  if (computation->parameter_count != 2 || root->operand_count != 2 || root->callee_count ||
      computation->has_side_effect || computation->has_check ||
      !(op_row(root)->flags & ELEMENTWISE))
    return NULL;
  hlo_op *const *parameters = computation->parameters;
  if (root->operands[0] == parameters[0] && root->operands[1] == parameters[1]) return root;
  bool swapped = root->operands[0] == parameters[1] && root->operands[1] == parameters[0];
  return swapped && op_row(root)->flags & COMMUTATIVE ? root : NULL;
}

static void name_parameters(const hlo_computation *computation, const char **names) {
  REQUIRE_ARGUMENT(computation);
  if (computation->parameter_count) REQUIRE_ARGUMENT(names);
  map first_with_name = {.memory = scratch()};
  for (size_t i = 0; i < computation->parameter_count; i++) {
    hlo_op *parameter = computation->parameters[i];
    const char *name = parameter->source ? parameter->source->name : NULL;
    names[i] = parameter->name;
    if (!name || !*name) continue;
    void **slot = map_slot(&first_with_name, name, strlen(name));
    const hlo_op *first = *slot;
    if (first) {
      names[first->parameter_number] = first->name;
    } else {
      names[i] = name;
      *slot = parameter;
    }
  }
}

hlo_error *hlo_computation_parameter_names(const hlo_computation *computation, const char **names) {
  trap attempt;
  TRY (attempt) name_parameters(computation, names);
  return trap_end(&attempt);
}
