/* What the files of the reference interpreter share. */
#ifndef INTERP_REFERENCE_INTERPRETER_H
#define INTERP_REFERENCE_INTERPRETER_H

#include "hlo/base/map.h"
#include "interp/reference/arrays.h"
#include "interp/reference/reference.h"

typedef struct interpreter {
  run_context *run;
  const hlo_op *current; /* The op that an error is blamed on, or NULL. */
  bool is_observed;
  arena *memory;          /* Lasts as long as the interpreter. */
  map schedules, widened; /* By computation. */
} interpreter;

/* Slots, in scratch(), each of which is NULL or owns a reference. Operands are passed in slots so
 * that an op can take them over, and can write to an array that nothing else refers to. */
hlo_literal **slots_new(size_t count);

static inline void slot_set(hlo_literal **slot, const hlo_literal *value) {
  hlo_literal *replaced = *slot;
  *slot = hlo_literal_retain(value);
  hlo_literal_release(replaced);
}

/* It may empty or change the slots. The result lives until scratch() is rewound, and may be
 * or hold deferred arrays (deferred.h). */
hlo_literal *interpret_computation(interpreter *self, const hlo_computation *computation,
                                   hlo_literal **arguments);

/* Raises a callback's error, if there is one, as it is. */
void interpreter_pass_on(interpreter *self, hlo_error *error);

/* control.c */
hlo_literal *interpret_conditional(interpreter *self, const hlo_op *op, hlo_literal **operands);
hlo_literal *interpret_while(interpreter *self, const hlo_op *op, hlo_literal **state);
hlo_literal *interpret_scan(interpreter *self, const hlo_op *op, hlo_literal **operands);

/* transfers.c: collectives, feeds and asynchronous pairs. The operands are not deferred. */
hlo_literal *interpret_transfer(interpreter *self, const hlo_op *op, hlo_literal **operands);

/* `has_peers` is whether the module says that it runs on several devices. */
void require_one_device(const hlo_op *op, bool has_peers);

/* static_ops.c: any op that has a size rule. */
hlo_literal *interpret_array_op(interpreter *self, const hlo_op *op, hlo_literal **operands);

#endif
