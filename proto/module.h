/* What the module reader and writer agree on. Both take a module an instruction at a time, since
 * an unpacked Instruction is many times the size of an op. */
#ifndef PROTO_MODULE_H
#define PROTO_MODULE_H

#include "hlo/ir.h"

enum { MODULE_COMPUTATIONS = 3, COMPUTATION_INSTRUCTIONS = 2 };

/* Our position for a called computation, from the proto's, and back: a while's body is first. */
static inline size_t callee_position(const hlo_op *op, size_t position) {
  return op->opcode == OP_WHILE ? op->callee_count - 1 - position : position;
}

void module_append_proto(text *out, const hlo_module *module);

#endif
