/* Kernels over contiguous tiles of any length. They touch exactly `count` elements, need only the
 * elements' alignment, and never allocate or raise, so workers may call them. */
#ifndef INTERP_FAST_KERNELS_TILES_H
#define INTERP_FAST_KERNELS_TILES_H

#include "hlo/ir.h"

/* The kernels compiled for one instruction set. */
typedef struct kernel_isa kernel_isa;

/* By name; for NULL by DYNHLO_ISA, or else the best. Raises if the processor lacks it. */
const kernel_isa *isa_choose(const char *name);
const char *isa_name(const kernel_isa *isa);

typedef struct tile_kernel tile_kernel;

/* Operands that the op lacks are ignored. `out` may be the very tile of an operand that is not
 * scalar and has elements of the same size; no other overlap is allowed. */
typedef void tile_function(const tile_kernel *self, void *out, const void *a, const void *b,
                           const void *c, int64_t count);

struct tile_kernel {
  tile_function *run;
  int cost; /* Per element, as parallel_for counts it. */
};

/* Any ELEMENTWISE op but map, at any type, or a bitcast-convert between types of equal bits. What
 * has no vector form goes through reference_scalar. Bit i of `scalars` says that operand i is one
 * element, which stands for all. `op` and its operands outlive the kernel. */
const tile_kernel *tile_prepare(arena *memory, const kernel_isa *isa, const hlo_op *op,
                                unsigned scalars);

/* The same for an op that has no attributes, and operands and a result of one type. */
const tile_kernel *tile_prepare_simple(arena *memory, const kernel_isa *isa, opcode code,
                                       hlo_type type, unsigned scalars);
const tile_kernel *tile_prepare_convert(arena *memory, const kernel_isa *isa, hlo_type from,
                                        hlo_type to);

/* `(a first b) second c` in one pass, rounded after each op; NULL if there is no such kernel. Two
 * pairs differ: << with >> stands for `a << b | a >> c`, and << with ^ rotates a left by b. */
const tile_kernel *tile_prepare_pair(arena *memory, const kernel_isa *isa, opcode first,
                                     opcode second, hlo_type type, unsigned scalars);

/* False for a kernel that goes through reference_scalar. */
bool tile_is_vectorized(const tile_kernel *kernel);

/* Repeats one element of `size` bytes. */
void tile_fill(void *out, const void *element, size_t size, int64_t count);

/* out[i] = (first + i) / repeat % period, in any type. */
void tile_iota(void *out, hlo_type type, int64_t first, int64_t count, int64_t repeat,
               int64_t period);

/* Both read a matrix whose rows are `stride` elements apart, and are quick on narrow ones too. */
typedef struct tile_reducer {
  /* out[r] = the reduction of row r. There is at least one column. */
  void (*rows)(void *out, const void *in, int64_t rows, int64_t columns, int64_t stride);
  /* Folds every row into totals[0..columns]. */
  void (*columns)(void *totals, const void *in, int64_t rows, int64_t columns, int64_t stride);
} tile_reducer;

/* The type in which to reduce: f32 for f16 and bf16, c128 for c64, and f64 for any product of
 * floats, whose roundings no order of the factors makes small. */
hlo_type tile_reducer_type(opcode code, hlo_type type);

/* For add, multiply, maximum, minimum, and, or and xor, on pred, f32, f64 and integers of a byte or
 * more, and for add on c128; otherwise NULL. */
const tile_reducer *tile_reducer_for(const kernel_isa *isa, opcode code, hlo_type type);

#endif
