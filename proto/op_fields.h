/* The attributes and annotations of ops and modules, to and from their messages' fields. */
#ifndef PROTO_OP_FIELDS_H
#define PROTO_OP_FIELDS_H

#include "proto/binding.h"

/* Those in the op's row of the op table. The op has its opcode and defaults already. */
void attributes_from_message(value_store *store, const Dynhlo__Instruction *message, hlo_op *op);
void attributes_to_message(arena *memory, const hlo_op *op, Dynhlo__Instruction *message);

/* All but control predecessors, which are ids. `annotations` starts zeroed. */
void annotations_from_message(value_store *store, const Dynhlo__Instruction *message,
                              const hlo_op *op, op_annotations *annotations);
void annotations_to_message(arena *memory, const hlo_op *op, Dynhlo__Instruction *message);

/* module_annotations as a Module, but for the schedule and `proto_only`. */
extern const bound_record module_annotations_record;
extern const bound_record computation_annotations_record;

#endif
