/* This folder is compiled once for each instruction set, with ISA and VECTOR_BYTES defined. */
#ifndef INTERP_FAST_KERNELS_SIMD_SIMD_H
#define INTERP_FAST_KERNELS_SIMD_SIMD_H

#include "interp/fast/kernels/isa.h"

#define JOIN_NOW(a, b) a##_##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define PER_ISA(name) JOIN(ISA, name)

/* Marks a loop whose turns are independent, for the compiler to vectorize. */
#define EACH_LANE _Pragma("omp simd")

/* With a check at each access, copies of code only slow the compiler. */
#ifdef __SANITIZE_ADDRESS__
#undef ALWAYS_INLINE
#define ALWAYS_INLINE static inline
#define UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

/* Element types, each with the set of HLO types that it holds. The `i` types stand for both signs,
 * and the `b` types for pred too. */
typedef uint8_t pred, u8, i8, b8;
typedef uint16_t u16, i16, b16, f16, bf16;
typedef uint32_t u32, i32, b32;
typedef uint64_t u64, i64, b64;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;
typedef float f32;
typedef double f64;

enum {
  TYPES_pred = 1 << HLO_PRED,
  TYPES_s8 = 1 << HLO_S8,
  TYPES_s16 = 1 << HLO_S16,
  TYPES_s32 = 1 << HLO_S32,
  TYPES_s64 = 1 << HLO_S64,
  TYPES_u8 = 1 << HLO_U8,
  TYPES_u16 = 1 << HLO_U16,
  TYPES_u32 = 1 << HLO_U32,
  TYPES_u64 = 1 << HLO_U64,
  TYPES_i8 = TYPES_s8 | TYPES_u8,
  TYPES_i16 = TYPES_s16 | TYPES_u16,
  TYPES_i32 = TYPES_s32 | TYPES_u32,
  TYPES_i64 = TYPES_s64 | TYPES_u64,
  TYPES_b8 = TYPES_i8 | TYPES_pred,
  TYPES_b16 = TYPES_i16,
  TYPES_b32 = TYPES_i32,
  TYPES_b64 = TYPES_i64,
  TYPES_f16 = 1 << HLO_F16,
  TYPES_bf16 = 1 << HLO_BF16,
  TYPES_f32 = 1 << HLO_F32,
  TYPES_f64 = 1 << HLO_F64,
};

#define FLOAT_HELPERS(F, U)                                                                        \
  ALWAYS_INLINE U bits_of_##F(F value) {                                                           \
    return (union {                                                                                \
             F value;                                                                              \
             U bits;                                                                               \
           }){.value = value}                                                                      \
        .bits;                                                                                     \
  }                                                                                                \
  ALWAYS_INLINE F F##_of_bits(U bits) {                                                            \
    return (union {                                                                                \
             F value;                                                                              \
             U bits;                                                                               \
           }){.bits = bits}                                                                        \
        .value;                                                                                    \
  }                                                                                                \
  /* NaN wins, and -0 is below +0: the two orders of comparing differ only for those. */           \
  ALWAYS_INLINE F maximum_##F(F a, F b) {                                                          \
    F ordered = F##_of_bits(bits_of_##F(a > b ? a : b) & bits_of_##F(b > a ? b : a));              \
    return __builtin_isunordered(a, b) ? a + b : ordered;                                          \
  }                                                                                                \
  ALWAYS_INLINE F minimum_##F(F a, F b) {                                                          \
    F ordered = F##_of_bits(bits_of_##F(a < b ? a : b) | bits_of_##F(b < a ? b : a));              \
    return __builtin_isunordered(a, b) ? a + b : ordered;                                          \
  }
FLOAT_HELPERS(f32, u32)
FLOAT_HELPERS(f64, u64)

extern const tile_row PER_ISA(integer_rows)[], PER_ISA(float_rows)[], PER_ISA(compare_rows)[],
    PER_ISA(convert_rows)[], PER_ISA(maths_rows)[], PER_ISA(complex_rows)[];
extern const fourier_kernels PER_ISA(fourier)[];
extern const compaction_kernels PER_ISA(compaction_kernels);
extern const triangle_kernels PER_ISA(triangles_f32), PER_ISA(triangles_f64);
extern const weight_kernels PER_ISA(weight_kernels);
void PER_ISA(softmax)(f32 *out, const f32 *in, int64_t length, int64_t rows, int64_t stride);
extern const reducer_row PER_ISA(reducer_rows)[];
best_row_function PER_ISA(best_row_f32), PER_ISA(best_row_f64);
extern const product_kernels PER_ISA(products_f32), PER_ISA(products_f64), PER_ISA(products_u32);

#endif
