/* Machine code: made from SSA, kept in executable pages, and run. */
#ifndef INTERP_FAST_CODEGEN_MACHINE_H
#define INTERP_FAST_CODEGEN_MACHINE_H

#include "interp/fast/codegen/processor.h"
#include "interp/run_context.h"

/* A call's state is the budget, the arguments, spilled values, and then local areas. */
enum { STATE_ALIGNMENT = 64 };

typedef struct assembled {
  assembly code;
  VECTOR(uint8_t) constants;
  VECTOR(uint32_t) entries; /* The start, and where to resume after the outcome -1, -2 and so on. */
  size_t locals_offset;
} assembled;

/* allocate.c: gives values registers, and encodes what is needed of verified code. */
void ssa_assemble(const ssa *f, assembled *out);

typedef struct machine_code {
  char *pages; /* Readable and executable. */
  size_t mapped_size, state_size, locals_offset;
  const void *constants; /* Not executable, so that a module cannot choose bytes of code. */
  const uint32_t *entries;
} machine_code;

/* Verifies and assembles. The code goes with `memory`. NULL if the system refuses executable
 * pages; raises HLO_LIMIT if they would take more than `most_bytes`. */
const machine_code *machine_code_new(arena *memory, ssa *f, size_t most_bytes);

/* Where the caller binds an argument, in a state of `state_size` bytes. */
static inline int64_t *machine_argument(void *state, int64_t index) {
  return (int64_t *)state + 1 + index;
}

/* Runs to the end, and returns the outcome. With a `run`, it counts its work there now and then,
 * and so may raise. */
int machine_code_run(const machine_code *code, void *state, run_context *run);

#endif
