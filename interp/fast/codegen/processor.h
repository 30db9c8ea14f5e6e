/* All that differs between processors: their registers, and the bytes of their instructions. */
#ifndef INTERP_FAST_CODEGEN_PROCESSOR_H
#define INTERP_FAST_CODEGEN_PROCESSOR_H

#include "interp/fast/codegen/ssa.h"

enum { MAX_REGISTERS = 32 };

typedef enum location_kind { NOT_PLACED, IN_REGISTER, IN_MEMORY, IMMEDIATE } location_kind;

/* Memory is `number` bytes past the register. A value there takes at least 16 bytes, unless it is
 * of the general bank. */
typedef struct location {
  uint8_t kind, reg;
  int32_t number;
} location;

static inline location in_register(int reg) { return (location){IN_REGISTER, (uint8_t)reg, 0}; }
static inline location in_memory(int base, int64_t offset) {
  return (location){IN_MEMORY, (uint8_t)base, (int32_t)offset};
}
static inline int held_bytes(ssa_type type) {
  return type.bank == GENERAL ? 8 : ssa_bytes(type) < 16 ? 16 : ssa_bytes(type);
}

typedef struct assembly {
  const ssa *f;
  VECTOR(uint8_t) bytes;
} assembly;

/* Appends the lowest bytes of `bits`. */
static inline void assembly_put(assembly *out, uint64_t bits, int count) {
  for (int i = 0; i < count; i++) PUSH(scratch(), out->bytes, (uint8_t)(bits >> 8 * i));
}

/* Generated code is called as this. The state's first word is the budget. */
typedef int machine_entry(void *state, const void *constants);

struct processor {
  int vector_bytes;
  uint32_t allocatable[BANKS], preserved; /* Sets of registers. Calls keep those general ones. */
  uint8_t spare[BANKS];                   /* Any instruction may change these. */
  uint8_t state, constants, arguments[SSA_OPERANDS];

  bool (*has)(const ssa *f, const ssa_instruction *at);
  /* Whether operand b may be this constant, which fits a byte; and whether it may be in memory. */
  bool (*takes_immediate)(const ssa_instruction *at, int64_t number);
  bool (*takes_memory)(const ssa_instruction *at);

  /* Any op from SSA_ADD to SSA_CALL. The result's register may be an operand's. */
  void (*encode)(assembly *out, const ssa_instruction *at, int result, const location *in);
  /* One of the two is a register. */
  void (*move)(assembly *out, ssa_type type, location to, location from);

  void (*enter)(assembly *out);
  void (*leave)(assembly *out, int outcome);
  /* Each appends a jump, and returns what `aim` needs. The first is taken unless `test` holds, or
   * always if that is NULL. The second draws on the budget, and is taken if some is left. */
  size_t (*jump_unless)(assembly *out, const ssa_instruction *test, const location *in);
  size_t (*spend)(assembly *out, int work);
  void (*aim)(assembly *out, size_t jump, size_t destination);
};

static inline bool has_encoding(const ssa *f, const ssa_instruction *at) {
  return ssa_bytes(at->type) <= f->target->vector_bytes && f->target->has(f, at);
}

enum { MAX_SPENT_WORK = 4095 };

extern const processor avx2_processor, avx512_processor, aarch64_processor;

/* NULL if no code is generated beside these kernels. */
const processor *processor_for(const kernel_isa *isa);

#endif
