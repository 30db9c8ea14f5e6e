/* The passes of Fourier transforms, on one line or on one line in each lane. */
#include "interp/fast/kernels/simd/simd.h"

/* Wider vectors would only push the lines out of the cache. */
#define FOURIER_BYTES (VECTOR_BYTES < 32 ? VECTOR_BYTES : 32)
typedef f32 f32_lanes __attribute__((vector_size(FOURIER_BYTES), aligned(4)));
typedef f64 f64_lanes __attribute__((vector_size(FOURIER_BYTES), aligned(8)));

#define T f32
#define V f32
#include "interp/fast/kernels/simd/fourier.inc"

#define T f32
#define V f32_lanes
#include "interp/fast/kernels/simd/fourier.inc"

#define T f64
#define V f64
#include "interp/fast/kernels/simd/fourier.inc"

#define T f64
#define V f64_lanes
#include "interp/fast/kernels/simd/fourier.inc"

const fourier_kernels PER_ISA(fourier)[] = {
    {FOURIER_BYTES / sizeof(f32), pass_f32, pass_f32_lanes},
    {FOURIER_BYTES / sizeof(f64), pass_f64, pass_f64_lanes}};
