# AVX-512's vector width and tile shapes without its instructions, so that any machine tests them.
dynhlo_simd(test_kernels "products.c;reduce.c;triangles.c" wide 64 -O1)
