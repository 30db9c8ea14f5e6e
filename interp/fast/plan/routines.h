/* Quicker ways to interpret steps whose operands all have fixed places in the frame. They change
 * nothing of what a step computes. */
#ifndef INTERP_FAST_PLAN_ROUTINES_H
#define INTERP_FAST_PLAN_ROUTINES_H

#include "interp/fast/plan/plan.h"

/* Counters, and the arithmetic of tiny loops. Integers are unsigned where they wrap. */
#define ARITHMETIC(X, type, T)                                                                     \
  X(add_##type, OP_ADD, 0, type, T, T, a + b)                                                      \
  X(subtract_##type, OP_SUBTRACT, 0, type, T, T, a - b)                                            \
  X(multiply_##type, OP_MULTIPLY, 0, type, T, T, (a * b))
#define DIVIDE(X, type, T) X(divide_##type, OP_DIVIDE, 0, type, T, T, a / b)
#define LESS(X, type, T) X(less_##type, OP_COMPARE, COMPARE_LT, type, T, bool, a < b)
/* clang-format off */
#define PLAIN_OPS(X)                                                                               \
  ARITHMETIC(X, S32, uint32_t)                                                                     \
  LESS(X, S32, int32_t)                                                                            \
  ARITHMETIC(X, S64, uint64_t)                                                                     \
  LESS(X, S64, int64_t)                                                                            \
  ARITHMETIC(X, F32, float)                                                                        \
  DIVIDE(X, F32, float)                                                                            \
  ARITHMETIC(X, F64, double)                                                                       \
  DIVIDE(X, F64, double)
/* clang-format on */

#define PLAIN_ROUTINE(name, ...) ROUTINE_##name,
enum {
  ROUTINE_KERNEL_IN_FRAME = STEP_KIND_COUNT,
  PLAIN_OPS(PLAIN_ROUTINE) ROUTINE_PASSAGE, /* Generated code. No plan has it. */
  ROUTINE_COUNT
};

#endif
