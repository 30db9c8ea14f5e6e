#include "interp/fast/kernels/simd/simd.h"

#define QUOTE_NOW(word) #word
#define QUOTE(word) QUOTE_NOW(word)

const kernel_isa PER_ISA(isa) = {
    .name = QUOTE(ISA),
    .tiles = {PER_ISA(float_rows), PER_ISA(maths_rows), PER_ISA(compare_rows),
              PER_ISA(convert_rows), PER_ISA(integer_rows), PER_ISA(complex_rows)},
    .reducers = PER_ISA(reducer_rows),
    .best_row_f32 = PER_ISA(best_row_f32),
    .best_row_f64 = PER_ISA(best_row_f64),
    .products = {&PER_ISA(products_f32), &PER_ISA(products_f64), &PER_ISA(products_u32)},
    .triangles = {&PER_ISA(triangles_f32), &PER_ISA(triangles_f64)},
    .fourier = PER_ISA(fourier),
    .weights = &PER_ISA(weight_kernels),
    .softmax = PER_ISA(softmax),
    .compaction = &PER_ISA(compaction_kernels),
};
