/* Steps as machine code, with what the run must do before and after it. */
#ifndef INTERP_FAST_CODEGEN_PASSAGE_H
#define INTERP_FAST_CODEGEN_PASSAGE_H

#include "interp/fast/codegen/machine.h"
#include "interp/fast/run/workspace.h"

typedef enum argument_kind {
  BIND_FRAME,
  BIND_TERMS,
  BIND_SLOT,
  BIND_OWN_SLOT, /* The code writes there, so no other slot may share it. */
  BIND_LAST,     /* The last index in the slot. */
} argument_kind;

typedef struct argument_source {
  argument_kind kind;
  uint32_t slot;
  int unit;
} argument_source;

/* A pooled slot that the code leaves empty, in the memory that `source` had on entry, or else at
 * `local` among the code's own areas. */
typedef struct slot_result {
  uint32_t slot, source;
  int64_t local; /* Or -1. */
} slot_result;

typedef struct passage {
  sequence steps; /* What it stands for, unless that is the passes of a loop. */
  const machine_code *code;
  const argument_source *arguments; /* From the second on. */
  const slot_result *results;
  const step *const *checks; /* By outcome, from 1: the step that fails. */
  size_t argument_count, result_count;
} passage;

typedef struct slot_uses {
  uint32_t first, last;   /* The lowest and highest indices of the steps that read it. */
  const step *first_move; /* Or NULL. For a loop's state, the one ahead of the loop. */
} slot_uses;

typedef struct translation_request {
  const plan *plan;
  const processor *target;
  const slot_uses *uses;
  arena *memory; /* Owns the passage. */
  size_t most_bytes;
  sequence steps;
  const step *loop; /* Or NULL. In place of `steps`: its passes, once LOOP_HOISTED has run. */
  size_t reached;   /* Set to how many of `steps` were translated. */
} translation_request;

/* translate.c: raises if some step cannot be generated. The passage has no code if the system
 * forbids that. */
const passage *passage_new(translation_request *request);

/* passage.c: returns false, having done nothing, if an array that the code reads is empty. */
bool passage_run(workspace *w, const passage *r);

#endif
