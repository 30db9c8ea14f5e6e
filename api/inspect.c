/* The public, read-only view of modules, computations and ops. */
#include "hlo/ir.h"

const char *hlo_module_name(const hlo_module *module) { return module ? module->name : NULL; }

const hlo_computation *hlo_module_entry(const hlo_module *module) {
  return module ? module->entry : NULL;
}

size_t hlo_module_computation_count(const hlo_module *module) {
  return module ? module->computation_count : 0;
}

const hlo_computation *hlo_module_computation(const hlo_module *module, size_t index) {
  return index < hlo_module_computation_count(module) ? module->computations[index] : NULL;
}

const char *hlo_computation_name(const hlo_computation *computation) {
  return computation ? computation->name : NULL;
}

size_t hlo_computation_parameter_count(const hlo_computation *computation) {
  return computation ? computation->parameter_count : 0;
}

const hlo_op *hlo_computation_parameter(const hlo_computation *computation, size_t number) {
  return number < hlo_computation_parameter_count(computation) ? computation->parameters[number]
                                                               : NULL;
}

const hlo_op *hlo_computation_root(const hlo_computation *computation) {
  return computation ? computation->root : NULL;
}

size_t hlo_computation_op_count(const hlo_computation *computation) {
  return computation ? computation->op_count : 0;
}

const hlo_op *hlo_computation_op(const hlo_computation *computation, size_t index) {
  return index < hlo_computation_op_count(computation) ? computation->ops[index] : NULL;
}

const char *hlo_op_name(const hlo_op *op) { return op ? op->name : NULL; }
const char *hlo_op_opcode(const hlo_op *op) { return op ? op_row(op)->name : NULL; }
const hlo_shape *hlo_op_shape(const hlo_op *op) { return op ? op->shape : NULL; }
size_t hlo_op_index(const hlo_op *op) { return op ? op->index : 0; }
size_t hlo_op_operand_count(const hlo_op *op) { return op ? op->operand_count : 0; }
size_t hlo_op_callee_count(const hlo_op *op) { return op ? op->callee_count : 0; }

const hlo_op *hlo_op_operand(const hlo_op *op, size_t index) {
  return index < hlo_op_operand_count(op) ? op->operands[index] : NULL;
}

const hlo_computation *hlo_op_callee(const hlo_op *op, size_t index) {
  return index < hlo_op_callee_count(op) ? op->callees[index] : NULL;
}

int64_t hlo_op_channel(const hlo_op *op) {
  bool is_transfer = op && (op->opcode == OP_SEND || op->opcode == OP_SEND_DONE ||
                            op->opcode == OP_RECV || op->opcode == OP_RECV_DONE);
  return is_transfer ? op->collective.channel_id : 0;
}

const char *hlo_op_source(const hlo_op *op, int32_t *line) {
  const op_source *source = op ? op->source : NULL;
  if (line) *line = source ? source->line : 0;
  return source ? source->file : NULL;
}

const char *hlo_op_source_name(const hlo_op *op) {
  return op && op->source ? op->source->name : NULL;
}
