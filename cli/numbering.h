/* Numbers a module's computations and ops, so that tools can keep tables about them. */
#ifndef CLI_NUMBERING_H
#define CLI_NUMBERING_H

#include "cli/session.h"

typedef struct numbering {
  const hlo_module *module;
  size_t computation_count, op_count;
  size_t *first_op; /* By computation, and one more. Its ops follow in order. */
  struct numbered_computation *by_address;
} numbering;

/* Held by the session. */
numbering number_module(const hlo_module *module);

/* Its position in the module. */
size_t computation_number(const numbering *numbers, const hlo_computation *computation);

bool has_opcode(const hlo_op *op, const char *opcode);

#endif
