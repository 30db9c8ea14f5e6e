/* Each op's function, with its implicit broadcasts and matching of bounds. */
#include "tests/builder/fixture.h"

#include <string.h>

BUILDER_SUITE(ops);

static hlo_op *operand_for(const char *opcode) {
  bool takes_floats = op_table[opcode_named(opcode, strlen(opcode))].kinds & KIND_FLOAT;
  return hlo_constant_int(b, takes_floats ? HLO_F32 : HLO_S32, 1);
}

Test(ops, element_wise_functions_make_their_opcodes) {
  const struct {
    hlo_op *(*make)(hlo_builder *, hlo_op *);
    const char *opcode;
  } unary[] = {{hlo_abs, "abs"},
               {hlo_acos, "acos"},
               {hlo_acosh, "acosh"},
               {hlo_asin, "asin"},
               {hlo_asinh, "asinh"},
               {hlo_atan, "atan"},
               {hlo_atanh, "atanh"},
               {hlo_cbrt, "cbrt"},
               {hlo_ceil, "ceil"},
               {hlo_clz, "count-leading-zeros"},
               {hlo_cos, "cosine"},
               {hlo_cosh, "cosh"},
               {hlo_erf, "erf"},
               {hlo_exp, "exponential"},
               {hlo_exp2, "exp2"},
               {hlo_log2, "log2"},
               {hlo_expm1, "exponential-minus-one"},
               {hlo_floor, "floor"},
               {hlo_imag, "imag"},
               {hlo_is_finite, "is-finite"},
               {hlo_log, "log"},
               {hlo_log1p, "log-plus-one"},
               {hlo_logistic, "logistic"},
               {hlo_neg, "negate"},
               {hlo_not, "not"},
               {hlo_population_count, "popcnt"},
               {hlo_real, "real"},
               {hlo_round, "round-nearest-afz"},
               {hlo_round_nearest_even, "round-nearest-even"},
               {hlo_rsqrt, "rsqrt"},
               {hlo_sign, "sign"},
               {hlo_sin, "sine"},
               {hlo_sinh, "sinh"},
               {hlo_sqrt, "sqrt"},
               {hlo_tan, "tan"},
               {hlo_tanh, "tanh"}};
  const struct {
    hlo_op *(*make)(hlo_builder *, hlo_op *, hlo_op *);
    const char *opcode;
  } binary[] = {{hlo_add, "add"},
                {hlo_sub, "subtract"},
                {hlo_mul, "multiply"},
                {hlo_mulhi, "mulhi"},
                {hlo_div, "divide"},
                {hlo_rem, "remainder"},
                {hlo_pow, "power"},
                {hlo_max, "maximum"},
                {hlo_min, "minimum"},
                {hlo_atan2, "atan2"},
                {hlo_complex, "complex"},
                {hlo_and, "and"},
                {hlo_or, "or"},
                {hlo_xor, "xor"},
                {hlo_shift_left, "shift-left"},
                {hlo_shift_right_arithmetic, "shift-right-arithmetic"},
                {hlo_shift_right_logical, "shift-right-logical"}};
  for (size_t i = 0; i < COUNT_OF(unary); i++)
    cr_expect_str_eq(hlo_op_opcode(unary[i].make(b, operand_for(unary[i].opcode))),
                     unary[i].opcode);
  for (size_t i = 0; i < COUNT_OF(binary); i++) {
    hlo_op *x = operand_for(binary[i].opcode);
    cr_expect_str_eq(hlo_op_opcode(binary[i].make(b, x, x)), binary[i].opcode);
  }
}

Test(ops, comparisons) {
  hlo_op *x = constant("s32[3] {1, 2, 3}"), *y = s32(b, 2);
  GIVES(hlo_concat_in_dim(b,
                          OPS(hlo_eq(b, x, y), hlo_ne(b, x, y), hlo_ge(b, x, y), hlo_gt(b, x, y),
                              hlo_le(b, x, y), hlo_lt(b, x, y)),
                          0),
        NO_ARGS, "pred[18] {0, 1, 0, 1, 0, 1, 0, 1, 1, 0, 0, 1, 1, 1, 0, 1, 0, 0}");
  GIVES(hlo_compare(b, constant("f32[] -0.0"), constant("f32[] 0"), HLO_LT, 1), NO_ARGS,
        "pred[] true");
  REFUSED(hlo_compare(b, x, y, 17, 0), "direction");
}

Test(ops, constants) {
  GIVES(hlo_tuple(b, OPS(hlo_constant_int(b, HLO_U8, -1), hlo_constant_float(b, HLO_C64, 1.5),
                         hlo_min_value(b, HLO_F16), hlo_max_value(b, HLO_S4),
                         hlo_constant(b, HLO_S16, DIMS(2), (int16_t[]){3, 4}),
                         constant("(s32[] 1, (f32[1] {2}))"))),
        NO_ARGS,
        "(u8[] 255, c64[] (1.5, 0), f16[] -inf, s4[] 7, s16[2] {3, 4}, (s32[] 1, (f32[1] {2})))");
  REFUSED(hlo_max_value(b, HLO_C64), "no order");
}

Test(ops, scalars_and_ones_broadcast) {
  hlo_op *column = parameter("s32[<=4,1]"), *row = parameter("s32[<=5]");
  hlo_op *table = hlo_mul(b, hlo_add(b, column, row), s32(b, 10));
  HAS_SHAPE(table, "s32[<=4,<=5]");
  GIVES(table, ARGS("s32[2,1] {{1}, {2}}", "s32[3] {0, 3, 6}"),
        "s32[2,3] {{10, 40, 70}, {20, 50, 80}}");
  GIVES(table, ARGS("s32[1,1] {{1}}", "s32[0] {}"), "s32[1,0] {{}}");
  GIVES(hlo_select(b, constant("pred[] true"), hlo_clamp(b, s32(b, 1), row, s32(b, 4)), s32(b, 0)),
        ARGS("s32[0,1] {}", "s32[3] {0, 3, 6}"), "s32[3] {1, 3, 4}");
  REFUSED(hlo_add(b, row, constant("f32[] 1")), "add(s32[<=5], f32[])");
}

Test(ops, a_bound_of_one_is_not_a_size_of_one) {
  hlo_op *x = parameter("s32[1,<=1]");
  hlo_op *sum = hlo_add(b, x, constant("s32[2,3] {{1, 2, 3}, {4, 5, 6}}"));
  HAS_SHAPE(sum, "s32[2,<=3]");
  RUN_FAILS(sum, ARGS("s32[1,0] {{}}"), "sizes 0 and 3 of dimension 1 must be equal");
  GIVES(sum, ARGS("s32[1,1] {{10}}"), "s32[2,3] {{11, 12, 13}, {14, 15, 16}}");
}

Test(ops, different_bounds_meet_at_the_lesser) {
  hlo_op *x = parameter("f32[<=96,2]"), *y = parameter("f32[44,2]");
  HAS_SHAPE(hlo_add(b, x, y), "f32[<=44,2]");
  HAS_SHAPE(hlo_concat_in_dim(b, OPS(x, y), 1), "f32[<=44,4]");
  HAS_SHAPE(hlo_concat_in_dim(b, OPS(x, y), 0), "f32[<=140,2]");
  HAS_SHAPE(hlo_dot(b, hlo_transpose(b, x, DIMS(1, 0)), y), "f32[2,2]");
  HAS_SHAPE(hlo_sort(b, OPS(x, y), hlo_comparator(b, (hlo_type[]){HLO_F32, HLO_F32}, 2, 0), 0, 1),
            "(f32[<=44,2], f32[<=44,2])");
  HAS_SHAPE(hlo_triangular_solve(b, parameter("f32[<=50,<=60]"), x, 1, 1, 0, HLO_NO_TRANSPOSE),
            "f32[<=50,2]");
  REFUSED(hlo_concat_in_dim(b, OPS(x, y, parameter("f32[45,2]")), 1), "must be equal");
}

Test(ops, conversions) {
  GIVES(hlo_convert_element_type(b, constant("f32[2] {2.7, 300}"), HLO_U8), NO_ARGS,
        "u8[2] {2, 255}");
  GIVES(hlo_bitcast_convert_type(b, constant("u16[] 513"), HLO_U8), NO_ARGS, "u8[2] {1, 2}");
  GIVES(hlo_bitcast_convert_type(b, constant("u2[] 2"), HLO_PRED), NO_ARGS, "pred[2] {0, 1}");
  GIVES(hlo_fma(b, constant("f32[2] {1, 2}"), constant("f32[] 3"), constant("f32[] 1")), NO_ARGS,
        "f32[2] {4, 7}");
  GIVES(hlo_stochastic_convert_type(b, constant("f32[2] {1.5, 1.5}"),
                                    constant("u32[2] {0, 4294967295}"), HLO_S32),
        NO_ARGS, "s32[2] {2, 1}");
  GIVES(hlo_reduce_precision(b, constant("f32[] 1.2"), 8, 1), NO_ARGS, "f32[] 1");
  GIVES(hlo_conj(b, constant("c64[] (1, 2)")), NO_ARGS, "c64[] (1, -2)");
  GIVES(hlo_map(b, OPS(constant("s32[2] {5, 7}"), s32(b, 1)), hlo_reducer(b, "subtract", HLO_S32)),
        NO_ARGS, "s32[2] {4, 6}");
}

Test(ops, reshapes_mark_what_can_vary) {
  hlo_op *x = parameter("s32[<=12]");
  HAS_SHAPE(hlo_reshape(b, x, DIMS(6, 2)), "s32[<=6,2]");
  HAS_SHAPE(hlo_reshape(b, x, DIMS(2, -1)), "s32[2,<=6]");
  GIVES(hlo_reshape(b, x, DIMS(2, -1)), ARGS("s32[4] {1, 2, 3, 4}"), "s32[2,2] {{1, 2}, {3, 4}}");
  HAS_SHAPE(hlo_collapse(b, hlo_broadcast(b, x, DIMS(3, 2)), 1, 2), "s32[3,<=24]");
  HAS_SHAPE(hlo_broadcast_in_dim(b, hlo_reshape(b, x, DIMS(12, 1)), DIMS(12, 5, 3), LIST(0, 2)),
            "s32[<=12,5,3]");
  REFUSED(hlo_reshape(b, x, DIMS(5, -1)), "elements");
  REFUSED(hlo_collapse(b, x, 0, 2), "lacks 2 dimensions");
  REFUSED(hlo_broadcast_in_dim(b, x, DIMS(12), LIST(1)), "distinct dimensions below 1");
}

Test(ops, dynamic_reshape_takes_its_sizes_at_run_time) {
  hlo_op *x = parameter("s32[<=6]"), *rows = parameter("s32[]");
  hlo_op *y = hlo_dynamic_reshape(b, x, OPS(rows, s32(b, 2)), hlo_shape_of(b, "s32[<=3,2]"));
  GIVES(y, ARGS("s32[4] {1, 2, 3, 4}", "s32[] 2"), "s32[2,2] {{1, 2}, {3, 4}}");
  RUN_FAILS(y, ARGS("s32[4] {1, 2, 3, 4}", "s32[] 1"),
            "has 4 elements, but the result would have 2");
}

Test(ops, shapes_and_operands_can_be_read_back) {
  const hlo_shape *row = hlo_shape_of(b, "f32[<=8,3]");
  const hlo_shape *pair = hlo_tuple_shape(b, (const hlo_shape *[]){row, row}, 2);
  hlo_op *second = element(b, hlo_parameter(b, 0, pair, NULL), 1);
  HAS_SHAPE(second, "f32[<=8,3]");
  cr_expect_eq(hlo_shape_dims(hlo_shape_tuple_element(pair, 1))[0], 8);
  cr_expect_null(hlo_shape_tuple_element(pair, 2));
  hlo_op *sum = hlo_reduce_by(b, second, "add", DIMS(0));
  cr_expect_eq(hlo_op_operand_count(sum), 2);
  cr_expect_eq(hlo_op_callee_count(sum), 1);
  cr_expect_eq(hlo_op_operand_count(NULL) + hlo_op_callee_count(NULL), 0);
}

Test(ops, slices_and_sizes) {
  hlo_op *x = parameter("s32[<=1,<=4]");
  const char *const *one_row = ARGS("s32[1,3] {{1, 2, 3}}");
  GIVES(hlo_slice_in_dim(b, x, 0, 4, 2, 1), ARGS("s32[0,3] {}"), "s32[0,2] {}");
  GIVES(hlo_pad_in_dim(b, x, s32(b, 9), 1, 1, -1), one_row, "s32[1,3] {{9, 1, 2}}");
  GIVES(hlo_dynamic_slice(b, x, (hlo_op *[]){s32(b, 0), constant("u64[] 18446744073709551615")},
                          DIMS(1, 2)),
        one_row, "s32[1,2] {{2, 3}}");
  GIVES(hlo_set_dimension_size(b, x, s32(b, 2), 1), one_row, "s32[1,2] {{1, 2}}");
  HAS_SHAPE(hlo_set_dimension_size(b, constant("s32[2] {1, 2}"), s32(b, 2), 0), "s32[<=2]");
  HAS_SHAPE(hlo_remove_dynamic_dimension(b, x, 1), "s32[<=1,4]");
  GIVES(hlo_remove_dynamic_dimension(b, x, 1), one_row, "s32[1,4] {{1, 2, 3, 0}}");
}

Test(ops, gather_and_scatter) {
  hlo_op *x = parameter("s32[<=4,2]"), *rows = parameter("s32[<=3]"),
         *updates = parameter("s32[<=5,<=7]");
  const char *const *arguments =
      ARGS("s32[3,2] {{1, 2}, {3, 4}, {5, 6}}", "s32[2] {2, 0}", "s32[2,2] {{10, 20}, {30, 40}}");
  hlo_indexing by_row = {.struct_size = sizeof by_row,
                         .window_dims = LIST(1),
                         .window_dim_count = 1,
                         .collapsed_dims = LIST(0),
                         .collapsed_dim_count = 1,
                         .index_map = LIST(0),
                         .index_map_count = 1,
                         .index_vector_dim = 1};
  GIVES(hlo_gather(b, x, rows, &by_row, DIMS(1, 2)), arguments, "s32[2,2] {{5, 6}, {1, 2}}");
  GIVES(hlo_scatter(b, &x, rows, &updates, 1, hlo_reducer(b, "add", HLO_S32), &by_row), arguments,
        "s32[3,2] {{31, 42}, {3, 4}, {15, 26}}");
  GIVES(element(b,
                hlo_scatter(b, (hlo_op *[]){x, x}, rows, OPS(updates, hlo_neg(b, updates)), NULL,
                            &by_row),
                1),
        arguments, "s32[3,2] {{-30, -40}, {3, 4}, {-10, -20}}");
  hlo_indexing in_row = indexing_within_rows();
  in_row.collapsed_dims = LIST(1);
  in_row.collapsed_dim_count = 1;
  GIVES(hlo_gather(b, hlo_slice_in_dim(b, x, 0, 2, 1, 0), rows, &in_row, DIMS(1, 1)), arguments,
        "s32[2] {2, 3}");
}

Test(ops, reductions) {
  hlo_op *x = parameter("f32[<=6]");
  hlo_op *all = hlo_tuple(b, OPS(hlo_reduce_by(b, x, "multiply", DIMS(0)),
                                 hlo_reduce_by(b, x, "minimum", DIMS(0)),
                                 hlo_reduce_by(b, hlo_is_finite(b, x), "and", DIMS(0)),
                                 hlo_arg_max(b, x, HLO_S32, 0), hlo_arg_min(b, x, HLO_U8, 0)));
  GIVES(all, ARGS("f32[5] {2, 5, -1, 5, -1}"),
        "(f32[] 50, f32[] -1, pred[] true, s32[] 1, u8[] 2)");
  GIVES(all, ARGS("f32[4] {2, nan, 9, nan}"),
        "(f32[] nan, f32[] nan, pred[] false, s32[] 1, u8[] 1)");
  GIVES(all, ARGS("f32[0] {}"), "(f32[] 1, f32[] inf, pred[] true, s32[] 0, u8[] 0)");
  GIVES(hlo_reduce(b, &x, OPS(constant("f32[] 100")), hlo_reducer(b, "add", HLO_F32), DIMS(0)),
        ARGS("f32[2] {1, 2}"), "f32[] 103");
  GIVES(hlo_top_k(b, x, 2, 0), ARGS("f32[3] {3, 1, 2}"), "(f32[2] {1, 2}, s32[2] {1, 2})");
  REFUSED(hlo_reduce_by(b, x, "subtract", DIMS(0)), "no identity");
  REFUSED(hlo_reducer(b, "sum", HLO_F32), "\"sum\" is not");
  REFUSED(hlo_arg_max(b, x, HLO_F32, 0), "positions cannot be f32");
  HAS_SHAPE(hlo_arg_max(b, parameter("f32[256]"), HLO_U8, 0), "u8[]");
  REFUSED(hlo_arg_max(b, parameter("f32[<=257]"), HLO_U8, 0), "do not fit in u8");
}

Test(ops, convolution) {
  hlo_op *image = parameter("f32[1,<=9,1]"),
         *kernel = constant("f32[3,1,1] {{{1}}, {{10}}, {{100}}}");
  hlo_conv_options last = {.struct_size = sizeof last,
                           .input_dims = LIST(0, 2, 1),
                           .kernel_dims = LIST(2, 1, 0),
                           .output_dims = LIST(1, 0, 2)};
  hlo_window same = {.struct_size = sizeof same, .rank = 1, .strides = LIST(2), .same_padding = 1};
  hlo_op *strided = hlo_conv(b, image, kernel, &same, &last);
  HAS_SHAPE(strided, "f32[1,1,<=5]");
  GIVES(strided, ARGS("f32[1,4,1] {{{1}, {2}, {3}, {4}}}"), "f32[1,1,2] {{{321, 43}}}");
  GIVES(strided, ARGS("f32[1,3,1] {{{1}, {2}, {3}}}"), "f32[1,1,2] {{{210, 32}}}");
  hlo_conv_options grouped = {
      .struct_size = sizeof grouped, .feature_group_count = 2, .result_type = HLO_S32};
  GIVES(hlo_conv(b, constant("s8[1,2,2] {{{1, 2}, {3, 4}}}"),
                 constant("s8[2,1,1] {{{100}}, {{-1}}}"), NULL, &grouped),
        ARGS("f32[1,0,1] {{}}"), "s32[1,2,2] {{{100, 200}, {-3, -4}}}");
  same.rank = 2;
  REFUSED(hlo_conv(b, image, kernel, &same, &last), "the window has 2 dimensions");
}

Test(ops, a_shorter_kernel_gives_a_longer_result) {
  hlo_op *y =
      hlo_conv(b, constant("f32[1,1,3] {{{1, 2, 3}}}"), parameter("f32[1,1,<=3]"), NULL, NULL);
  GIVES(y, ARGS("f32[1,1,1] {{{2}}}"), "f32[1,1,3] {{{2, 4, 6}}}");
  GIVES(y, ARGS("f32[1,1,3] {{{1, 1, 1}}}"), "f32[1,1,1] {{{6}}}");
}

Test(ops, same_padding_of_several_inputs) {
  hlo_builder *sub;
  hlo_op *x = parameter("s32[<=5]"), *zero = s32(b, 0),
         *values[4] = {sub_parameter(&sub, "sums", "s32[]")};
  for (int i = 1; i < 4; i++) values[i] = hlo_parameter(sub, i, hlo_op_shape(zero), NULL);
  hlo_op *sums =
      hlo_tuple(sub, OPS(hlo_add(sub, values[0], values[2]), hlo_add(sub, values[1], values[3])));
  hlo_window window = {.struct_size = sizeof window,
                       .rank = 1,
                       .sizes = LIST(3),
                       .strides = LIST(2),
                       .same_padding = 1};
  hlo_op *inputs[] = {x, hlo_broadcast(b, s32(b, 1), DIMS(4))};
  const hlo_computation *add = hlo_build_computation(sub, sums);
  GIVES(hlo_reduce_window(b, inputs, OPS(zero, zero), add, &window), ARGS("s32[3] {1, 2, 3}"),
        "(s32[2] {3, 5}, s32[2] {2, 2})");
  GIVES(hlo_reduce_window(b, (hlo_op *[]){inputs[1], x}, OPS(zero, zero), add, &window),
        ARGS("s32[3] {1, 2, 3}"), "(s32[2] {2, 2}, s32[2] {3, 5})");
  window.strides = LIST(0);
  REFUSED(hlo_reduce_window(b, &x, &zero, 1, hlo_reducer(b, "add", HLO_S32), &window),
          "must be positive");
}

Test(ops, same_padding_is_skipped_at_any_size) {
  hlo_window window = {.struct_size = sizeof window,
                       .rank = 1,
                       .sizes = LIST(3),
                       .strides = LIST(2),
                       .same_padding = 1};
  hlo_op *x = parameter("s32[<=8]"), *ten = s32(b, 10);
  hlo_op *results[3];
  for (int i = 0; i < 3; i++)
    results[i] = hlo_reduce_window(
        b, &x, &ten, 1, hlo_reducer(b, ARGS("add", "multiply", "subtract")[i], HLO_S32), &window);
  hlo_op *all = hlo_tuple(b, results, 3);
  GIVES(all, ARGS("s32[3] {1, 2, 3}"), "(s32[2] {13, 15}, s32[2] {20, 60}, s32[2] {7, 5})");
  GIVES(all, ARGS("s32[4] {1, 2, 3, 4}"), "(s32[2] {16, 17}, s32[2] {60, 120}, s32[2] {4, 3})");
  GIVES(all, ARGS("s32[0] {}"), "(s32[0] {}, s32[0] {}, s32[0] {})");
}

Test(ops, same_padding_does_not_meet_an_infinite_weight) {
  hlo_window window = {
      .struct_size = sizeof window, .rank = 1, .strides = LIST(2), .same_padding = 1};
  hlo_op *x = parameter("f32[1,1,<=8]"),
         *y = hlo_conv(b, x, parameter("f32[1,1,3]"), &window, NULL);
  HAS_SHAPE(y, "f32[1,1,<=4]");
  const char *kernel = "f32[1,1,3] {{{inf, 1, 10}}}";
  GIVES(y, ARGS("f32[1,1,3] {{{1, 2, 3}}}", kernel), "f32[1,1,2] {{{21, inf}}}");
  GIVES(y, ARGS("f32[1,1,4] {{{-1, 2, 3, 4}}}", kernel), "f32[1,1,2] {{{-inf, inf}}}");
  GIVES(y, ARGS("f32[1,1,0] {{{}}}", kernel), "f32[1,1,0] {{{}}}");
}

Test(ops, select_and_scatter) {
  hlo_window pairs = {.struct_size = sizeof pairs,
                      .rank = 1,
                      .sizes = LIST(2),
                      .strides = LIST(2),
                      .same_padding = 1};
  const hlo_computation *greater = hlo_comparator(b, (hlo_type[]){HLO_S32}, 1, 1),
                        *add = hlo_reducer(b, "add", HLO_S32);
  hlo_op *source = constant("s32[2] {7, 8}");
  GIVES(hlo_select_and_scatter(b, constant("s32[3] {1, 5, 2}"), greater, &pairs, source, s32(b, 0),
                               add),
        NO_ARGS, "s32[3] {0, 7, 8}");
  GIVES(hlo_select_and_scatter(b, constant("s32[3] {1, 5, 2}"), greater, &pairs,
                               hlo_set_dimension_bound(b, source, 0, 9), s32(b, 0), add),
        NO_ARGS, "s32[3] {0, 7, 8}");
  GIVES(hlo_select_and_scatter(b, parameter("s32[<=4]"), greater, &pairs, source, s32(b, 0), add),
        ARGS("s32[3] {1, 5, 2}"), "s32[3] {0, 7, 8}");
}

Test(ops, select_and_scatter_pads_by_the_actual_size) {
  hlo_window triples = {.struct_size = sizeof triples,
                        .rank = 2,
                        .sizes = LIST(3, 3),
                        .strides = LIST(2, 2),
                        .same_padding = 1};
  hlo_op *x = parameter("s32[<=4,<=6]"), *source = parameter("s32[<=2,<=3]");
  hlo_op *y = hlo_select_and_scatter(b, x, hlo_comparator(b, (hlo_type[]){HLO_S32}, 1, 1), &triples,
                                     source, s32(b, 0), hlo_reducer(b, "add", HLO_S32));
  HAS_SHAPE(y, "s32[<=4,<=6]");
  /* Windows cover 0..2 and 2..3 of four elements, but 0..1 and 1..2 of three. */
  GIVES(y, ARGS("s32[1,4] {{-4, -3, -2, -1}}", "s32[1,2] {{7, 8}}"), "s32[1,4] {{0, 0, 7, 8}}");
  GIVES(y, ARGS("s32[1,3] {{-3, -2, -1}}", "s32[1,2] {{7, 8}}"), "s32[1,3] {{0, 7, 8}}");
  GIVES(y, ARGS("s32[3,2] {{1, 2}, {3, 4}, {6, 5}}", "s32[2,1] {{7}, {8}}"),
        "s32[3,2] {{0, 0}, {0, 7}, {8, 0}}");
  GIVES(y, ARGS("s32[0,2] {}", "s32[0,1] {}"), "s32[0,2] {}");
}

Test(ops, linear_algebra) {
  hlo_op *a = constant("f32[2,2] {{4, 2}, {2, 10}}"),
         *factor = constant("f32[2,2] {{2, 0}, {1, 3}}");
  GIVES(hlo_cholesky(b, a, 1), NO_ARGS, "f32[2,2] {{2, 0}, {1, 3}}");
  GIVES(hlo_triangular_solve(b, factor, a, 1, 1, 0, HLO_NO_TRANSPOSE), NO_ARGS,
        "f32[2,2] {{2, 1}, {0, 3}}");
  GIVES(hlo_fft(b, constant("f32[4] {1, 2, 3, 4}"), HLO_RFFT, DIMS(4)), NO_ARGS,
        "c64[3] {(10, 0), (-2, 2), (-2, 0)}");
  hlo_dot_options options = {.struct_size = sizeof options,
                             .lhs_contracting = LIST(1),
                             .rhs_contracting = LIST(1),
                             .contracting_count = 1};
  GIVES(hlo_ragged_dot(b, a, constant("f32[2,2,1] {{{1}, {0}}, {{0}, {1}}}"),
                       constant("s32[2] {1, 1}"), &options, 0, 0),
        NO_ARGS, "f32[2,1] {{4}, {10}}");
  GIVES(hlo_scaled_dot(b, factor, factor, constant("f32[2,1] {{1}, {2}}"), constant("f32[] 1"),
                       &options),
        NO_ARGS, "f32[2,2] {{4, 2}, {4, 20}}");
}

Test(ops, batch_normalization) {
  hlo_op *x = constant("f32[2,1] {{1}, {5}}"), *one = constant("f32[1] {1}"),
         *mean = constant("f32[1] {3}"), *variance = constant("f32[1] {4}");
  GIVES(hlo_batch_norm_training(b, x, mean, one, 0, 1), NO_ARGS,
        "(f32[2,1] {{-2}, {4}}, f32[1] {3}, f32[1] {4})");
  GIVES(hlo_batch_norm_inference(b, x, variance, one, mean, variance, 12, 1), NO_ARGS,
        "f32[2,1] {{-1}, {3}}");
  GIVES(hlo_batch_norm_grad(b, x, one, mean, variance, x, 0, 1), NO_ARGS,
        "(f32[2,1] {{0}, {0}}, f32[1] {4}, f32[1] {6})");
}

Test(ops, scan_carries_a_value) {
  hlo_builder *body;
  hlo_op *item = sub_parameter(&body, "step", "s32[]"),
         *total = hlo_parameter(body, 1, hlo_op_shape(item), NULL);
  const hlo_computation *step =
      hlo_build_computation(body, hlo_tuple(body, OPS(total, hlo_add(body, total, item))));
  GIVES(hlo_scan(b, OPS(constant("s32[3] {1, 2, 3}"), s32(b, 0)), 1, step, 0, 1), NO_ARGS,
        "(s32[3] {5, 3, 0}, s32[] 6)");
}

Test(ops, callees_take_on_the_marks_of_their_operands) {
  hlo_builder *sub;
  hlo_op *x = parameter("s32[<=3]"), *inner = sub_parameter(&sub, "negate", "s32[3]");
  HAS_SHAPE(hlo_call(b, hlo_build_computation(sub, hlo_neg(sub, inner)), &x, 1), "s32[<=3]");

  hlo_op *both = sub_parameter(&sub, "shift", "(s32[], s32[3], s32[3])"),
         *count = element(sub, both, 0);
  hlo_op *cut = hlo_set_dimension_size(sub, element(sub, both, 1), count, 0);
  const hlo_computation *body = hlo_build_computation(
      sub, hlo_tuple(sub, OPS(hlo_sub(sub, count, s32(sub, 1)), cut, element(sub, both, 1))));
  const hlo_computation *condition = hlo_build_computation(sub, hlo_gt(sub, count, s32(sub, 0)));
  hlo_op *all = constant("s32[3] {1, 2, 3}"),
         *loop = hlo_while(b, condition, body, hlo_tuple(b, OPS(s32(b, 2), all, all)));
  HAS_SHAPE(loop, "(s32[], s32[<=3], s32[<=3])");
  GIVES(loop, ARGS("s32[0] {}"), "(s32[] 0, s32[1] {1}, s32[2] {1, 2})");
}

Test(ops, identities_and_collectives_of_one) {
  hlo_op *x = constant("s32[2] {1, 2}"), *zero = constant("s32[1] {0}");
  const hlo_computation *add = hlo_reducer(b, "add", HLO_S32);
  hlo_replica_groups self = {
      .struct_size = sizeof self, .ids = LIST(0, 0), .group_count = 1, .group_size = 2};
  x = hlo_optimization_barrier(
      b, hlo_domain(b, hlo_copy(b, hlo_add_dependency(b, x, hlo_after_all(b, NULL, 0)))));
  x = hlo_reduce_scatter(b, hlo_all_reduce(b, hlo_all_gather(b, x, 0, NULL), add, NULL), add, 0,
                         NULL);
  x = hlo_collective_permute(b, hlo_collective_broadcast(b, hlo_all_to_all(b, x, 0, NULL), NULL),
                             &self);
  x = hlo_ragged_all_to_all(b, hlo_collective_reduce(b, x, add, NULL), hlo_zeros_like(b, x), zero,
                            constant("s32[1] {2}"), zero, constant("s32[1] {2}"), NULL);
  GIVES(hlo_tuple(b, OPS(x, hlo_replica_id(b), hlo_partition_id(b))), NO_ARGS,
        "(s32[2] {1, 2}, u32[] 0, u32[] 0)");

  cr_expect(emits(x, "collective-broadcast(%all-to-all), replica_groups={}"));

  hlo_replica_groups pairs = {
      .struct_size = sizeof pairs, .ids = LIST(0, 1, 2, 3), .group_count = 2, .group_size = 2};
  HAS_SHAPE(hlo_all_gather(b, x, 0, &pairs), "s32[4]");
  cr_expect(emits(hlo_reduce_scatter(b, x, add, 0, &pairs), "s32[1] reduce-scatter"));
  cr_expect(emits(hlo_all_reduce(b, x, add, &pairs), "replica_groups={{0,1},{2,3}}"));
  REFUSED(hlo_all_to_all(b, zero, 0, &pairs), "does not suit 2 devices");
}

Test(ops, effects) {
  const hlo_shape *three = hlo_shape_of(b, "f32[3]");
  GIVES(hlo_rng_normal(b, constant("f32[] 2"), constant("f32[] 0"), three), NO_ARGS,
        "f32[3] {2, 2, 2}");
  GIVES(hlo_rng_uniform(b, s32(b, 4), s32(b, 5), hlo_shape_of(b, "s32[2]")), NO_ARGS,
        "s32[2] {4, 4}");
  HAS_SHAPE(hlo_rng_bit_generator(b, HLO_RNG_THREE_FRY, constant("u64[2] {1, 2}"),
                                  hlo_shape_of(b, "u32[5]")),
            "(u64[2], u32[5])");
  hlo_op *token = hlo_after_all(b, NULL, 0), *received = hlo_recv(b, token, three, 1, 1);
  HAS_SHAPE(hlo_infeed(b, token, three), "(f32[3], token[])");
  HAS_SHAPE(received, "(f32[3], token[])");
  cr_expect(emits(hlo_send(b, element(b, received, 0), token, 2, 1),
                  "channel_id=2, is_host_transfer=true"));
  hlo_custom_call_options options = {
      .struct_size = sizeof options, .config = "abc", .config_size = 2, .has_side_effect = 1};
  hlo_custom_call(b, "mine", &token, 1, three, &options);
  cr_expect(emits(token, "backend_config=\"ab\""));
}
