/* HLO's element-wise ops in SSA form, with the very results of the tile kernels. */
#ifndef INTERP_FAST_CODEGEN_ARITHMETIC_H
#define INTERP_FAST_CODEGEN_ARITHMETIC_H

#include "interp/fast/codegen/processor.h"
#include "interp/fast/plan/chain.h"

/* One element, or one in each lane. Only a complex number has a second part. A pred is a truth of
 * any type, a short integer is extended to 32 bits, and a small float is its bits. */
typedef struct number {
  hlo_type type;
  ssa_value part[2];
} number;

static inline int type_parts(hlo_type type) { return 1 + type_is(type, KIND_COMPLEX); }
static inline int part_size(hlo_type type) { return (int)type_size(type) / type_parts(type); }

/* Whether vectors of it can be loaded and stored. */
static inline bool type_has_lanes(hlo_type type) {
  return type == HLO_PRED || (type_size(type) >= 4 && type_parts(type) == 1);
}

static inline hlo_type operand_type(const instruction *at, int operand) {
  return at->kind == COMPUTE && at->formula.code == OP_SELECT && !operand ? HLO_PRED
                                                                          : at->operand_type;
}

ssa_type part_type(hlo_type type, int lanes);

number number_constant(ssa *f, hlo_type type, const void *element);

/* Stands for any value, to try whether an op is generated. Code that needs it is refused. */
number number_unknown(ssa *f, hlo_type type, int lanes);

number number_load(ssa *f, hlo_type type, int lanes, ssa_place from);
void number_store(ssa *f, ssa_place to, number value);
number number_splat(ssa *f, number value, int lanes);
number number_select(ssa *f, ssa_value truth, number a, number b);

/* An integer as a word. As in scalar_load_index, u64 saturates. */
ssa_value number_as_index(ssa *f, number value);

/* The result has no first part if the op is left to its kernel. */
number number_compute(ssa *f, const formula *how, hlo_type result, const number *in);
number number_combine(ssa *f, opcode code, number a, number b);
number number_convert(ssa *f, opcode code, hlo_type to, number from);

/* divide.c: a quotient or remainder of integers, with HLO's results for 0 and -1. */
ssa_value integer_division(ssa *f, opcode code, bool is_signed, ssa_value a, ssa_value b);

#endif
