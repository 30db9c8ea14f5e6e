/* What steps are called. */
#include "interp/fast/plan/chain.h"

static const char *chain_label(const chain *c) {
  if (c->producer) return c->producer->kernel->kind;
  return c->fold ? "reduce" : c->row_rank >= 0 ? "rows" : "elementwise";
}

const char *step_label(const step *s) {
  if (s->is_move) return "move";
  switch (s->kind) {
  case STEP_COMPUTE:
  case STEP_SMALL_REDUCE: return "small";
  case STEP_SMALL_DOT: return "dot";
  case STEP_SMALL_COPY:
  case STEP_SMALL_GATHER:
  case STEP_COPY:
  case STEP_DETACH: return "copy";
  case STEP_SMALL_CONCATENATE:
  case STEP_BEGIN_CONCATENATE:
  case STEP_CONCATENATE: return "concatenate";
  case STEP_EXTEND: return "extend";
  case STEP_BEGIN_PAD:
  case STEP_PAD: return "pad";
  case STEP_UPDATE:
  case STEP_CONTIGUOUS_UPDATE: return "update";
  case STEP_CHAIN: return chain_label(s->chain);
  case STEP_KERNEL: return s->kernel->kind;
  case STEP_PACK: return "pack";
  case STEP_REFERENCE: return "reference";
  case STEP_BRANCH:
  case STEP_LOOP: return NULL;
  default: return "sizes";
  }
}

const hlo_op *const *step_origins(const step *s, size_t *count) {
  *count = s->kind == STEP_CHAIN ? s->chain->origin_count : s->op != NULL;
  return s->kind == STEP_CHAIN ? s->chain->origins : &s->op;
}
