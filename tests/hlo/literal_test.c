#include "tests/support/support.h"

static void count_release(void *count) { ++*(int *)count; }

Test(literal, wrapped_memory_is_released_with_the_last_reference) {
  const float data[] = {1, 2};
  int releases = 0;
  hlo_literal *array, *tuple;
  OK(hlo_literal_wrap(HLO_F32, (int64_t[]){2}, 1, data, count_release, &releases, &array));
  OK(hlo_literal_tuple((hlo_literal *[]){array, array}, 2, &tuple));
  hlo_literal_release(array);
  cr_assert_eq(hlo_literal_data(hlo_literal_tuple_element(tuple, 1)), data);
  cr_assert_null(hlo_literal_tuple_element(tuple, 2));
  char *shape;
  OK(hlo_shape_to_string(hlo_literal_shape(tuple), &shape));
  cr_assert_str_eq(shape, "(f32[2], f32[2])");
  hlo_free(shape);
  cr_assert_eq(releases, 0);
  hlo_literal_release(tuple);
  cr_assert_eq(releases, 1);
}

Test(literal, bad_arguments_are_errors) {
  _Alignas(8) const uint8_t bytes[16] = {2};
  const int64_t huge[] = {INT64_C(1) << 40, INT64_C(1) << 40}, ones[33] = {0};
  hlo_literal *literal;
  FAILS(hlo_literal_new(77, NULL, 0, NULL, &literal), "not an element type");
  FAILS(hlo_literal_new(HLO_F32, (int64_t[]){-1}, 1, NULL, &literal), "negative");
  FAILS(hlo_literal_new(HLO_F32, huge, 2, NULL, &literal), "more elements than the limit");
  FAILS(hlo_literal_new(HLO_F32, huge, 1, NULL, &literal), "memory limit of this machine");
  FAILS(hlo_literal_new(HLO_F32, ones, 33, NULL, &literal), "rank 33");
  FAILS(hlo_literal_new(HLO_F32, NULL, 0, NULL, NULL), "is NULL");
  FAILS(hlo_literal_wrap(HLO_F32, NULL, 0, bytes + 1, NULL, NULL, &literal), "not aligned");
  FAILS(hlo_literal_wrap(HLO_PRED, NULL, 0, bytes, NULL, NULL, &literal), "bits set");
  FAILS(hlo_literal_tuple((hlo_literal *[]){NULL}, 1, &literal), "element 0");
  cr_assert_null(literal);
}

Test(literal, elements_are_shared_with_other_references_and_with_wrapped_memory) {
  const float data[] = {1, 2};
  hlo_literal *copied, *wrapped, *tuple;
  OK(hlo_literal_new(HLO_F32, (int64_t[]){2}, 1, data, &copied));
  OK(hlo_literal_wrap(HLO_F32, (int64_t[]){2}, 1, data, NULL, NULL, &wrapped));
  OK(hlo_literal_tuple(&copied, 1, &tuple));
  cr_assert(hlo_literal_is_shared(copied) && hlo_literal_is_shared(wrapped));
  hlo_literal_release(tuple);
  cr_assert_not(hlo_literal_is_shared(copied));
  hlo_literal_release(copied);
  hlo_literal_release(wrapped);
}

Test(literal, narrow_elements_are_copied_in_their_stored_form) {
  hlo_literal *narrow, *wide, *want = literal_of("f32[2] {-1, 7}");
  OK(hlo_literal_new(HLO_S4, (int64_t[]){2}, 1, (int8_t[]){-1, 7}, &narrow));
  cr_assert_eq(*(const uint8_t *)hlo_literal_data(narrow), 0x0f);
  OK(hlo_literal_convert(narrow, HLO_F32, &wide));
  EXPECT_CLOSE(wide, want, 0);
  hlo_literal_release(narrow);
  hlo_literal_release(wide);
  hlo_literal_release(want);
}

Test(run, arguments_must_fit_their_parameters) {
  hlo_module *module = module_of("ENTRY e { x = f32[<=2,1] parameter(0) ROOT y = negate(x) }");
  EXPECT_RUN(module, ARGS("f32[1,1] {{3}}"), "f32[1,1] {{-3}}", 0);
  EXPECT_RUN_FAILS(module, NO_ARGS, "takes 1 argument, but was given 0");
  EXPECT_RUN_FAILS(module, ARGS("f64[1,1] {{3}}"), "the types differ");
  EXPECT_RUN_FAILS(module, ARGS("f32[1] {3}"), "the ranks differ");
  EXPECT_RUN_FAILS(module, ARGS("f32[3,1] {{1}, {2}, {3}}"),
                   "size 3 of dimension 0 is above its bound 2");
  EXPECT_RUN_FAILS(module, ARGS("f32[1,0] {{}}"), "size 0 of dimension 1 is not 1");
  hlo_module_release(module);
}

Test(inspect, walks_a_module) {
  hlo_module *module =
      module_of("HloModule m\ntwice { a = s32[] parameter(0) ROOT b = add(a, a) }\n"
                "ENTRY e { x = s32[] parameter(0) ROOT y = call(x), to_apply=twice, "
                "metadata={op_name=\"jit(f)\" source_file=\"f.py\" source_line=7} }");
  const hlo_computation *entry = hlo_module_entry(module);
  const hlo_op *root = hlo_computation_root(entry);
  int32_t line;
  cr_assert_str_eq(hlo_module_name(module), "m");
  cr_assert_eq(hlo_op_callee(root, 0), hlo_module_computation(module, 0));
  cr_assert_str_eq(hlo_computation_name(hlo_op_callee(root, 0)), "twice");
  cr_assert_eq(hlo_op_operand(root, 0), hlo_computation_parameter(entry, 0));
  cr_assert_eq(hlo_computation_op(entry, hlo_op_index(root)), root);
  cr_assert_str_eq(hlo_op_opcode(root), "call");
  cr_assert_str_eq(hlo_op_source(root, &line), "f.py");
  cr_assert_str_eq(hlo_op_source_name(root), "jit(f)");
  cr_assert_eq(line, 7);
  cr_assert_null(hlo_op_name(hlo_op_operand(root, 1)));
  cr_assert_eq(hlo_shape_type(hlo_op_shape(NULL)), HLO_NO_TYPE);
  hlo_module_release(module);
}
