/* Which instructions are needed, and where their values are used. A position counts those. */
#ifndef INTERP_FAST_CODEGEN_LIVENESS_H
#define INTERP_FAST_CODEGEN_LIVENESS_H

#include "interp/fast/codegen/processor.h"

typedef struct value_use {
  uint32_t position, next; /* `next` is in `uses`, or 0. */
} value_use;

/* The positions of LOOP, EXIT and REPEAT, or of IF, ELSE and END. */
typedef struct control_span {
  uint32_t begin, middle, end;
} control_span;

typedef struct value_life {
  uint32_t defined;   /* 0 for constants and arguments. */
  uint32_t first_use; /* In `uses`. A phi's operands are used where control leaves for it. */
  uint32_t last;      /* A value from outside a loop lasts to the end of that. */
  ssa_value phi;      /* One that it is an operand of, or 0. */
} value_life;

typedef struct liveness {
  const ssa *f;
  ssa_values code;     /* By position, from 1. */
  control_span *spans; /* By the position of any of the three. */
  value_life *of;      /* By value. */
  VECTOR(value_use) uses;
} liveness;

void liveness_find(liveness *l, const ssa *f);

/* Whether the operand is encoded in the instruction, and so is no use of a value. */
bool is_immediate(const ssa *f, const ssa_instruction *at, int operand);

/* How many phis follow this position. */
uint32_t phis_after(const liveness *l, uint32_t position);

/* The most values of a bank that are both computed and held at once, within a span. */
int span_pressure(const liveness *l, control_span span, ssa_bank bank);

#endif
