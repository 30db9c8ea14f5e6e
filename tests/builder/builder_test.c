/* A builder's life: errors, ownership, modules, imports and copies. */
#include "hlo/base/memory.h"
#include "tests/builder/fixture.h"

#include <string.h>

BUILDER_SUITE(builder);

Test(builder, keeps_the_first_error_with_its_op_shapes_and_source) {
  hlo_op *x = parameter("f32[2]"), *y = parameter("f32[3]");
  hlo_builder_set_source(b, "layer", "model.py", 12);
  cr_expect_null(hlo_add(b, x, y));
  cr_expect_null(hlo_neg(b, x));
  cr_expect_null(s32(hlo_builder_new("sub", b), 1));
  hlo_builder_fail(b, "a later error");
  hlo_module *module = (hlo_module *)b;
  FAILS(hlo_build(b, x, &module), "hlo_add: add(f32[2], f32[3]) at model.py:12");
  cr_expect_null(module);
  cr_expect_eq(hlo_error_code(hlo_builder_error(b)), HLO_INVALID);
  REFUSED(NULL, "differ in their dimensions");
  REFUSED(hlo_get_dimension_size(b, x, 1),
          "model.py:12: hlo_get_dimension_size: f32[2] has no dimension 1");
  hlo_builder_set_source(b, "layer", NULL, 0);
  REFUSED(hlo_builder_fail(b, "no such axis"), "layer: no such axis");
  GIVES(hlo_neg(b, x), ARGS("f32[2] {1, 2}", "f32[3] {0, 0, 0}"), "f32[2] {-1, -2}");
}

Test(builder, keeps_sources_as_metadata) {
  char file[] = "model.py";
  hlo_builder_set_source(b, "dense", file, 7);
  file[0] = 'x';
  hlo_op *x = hlo_exp(b, parameter("f32[]"));
  cr_expect(emits(x, "op_name=\"dense\" source_file=\"model.py\" source_line=7"));
  hlo_builder_set_source(b, NULL, NULL, 0);
  cr_expect_null(hlo_op_source(hlo_neg(b, x), NULL));
}

Test(builder, refuses_bad_arguments) {
  hlo_builder *sub, *other = hlo_builder_new("other", NULL);
  hlo_op *x = parameter("f32[2]"), *inner = sub_parameter(&sub, "sub", "f32[2]");
  REFUSED(hlo_add(b, x, NULL), "an operand is NULL");
  REFUSED(hlo_add(b, x, inner), "belongs to another builder");
  REFUSED(hlo_neg(sub, x), "pass it as a parameter");
  REFUSED(hlo_call(b, hlo_build_computation(other, s32(other, 1)), NULL, 0), "foreign");
  REFUSED(hlo_call(b, NULL, &x, 1), "a computation is NULL");
  REFUSED(hlo_tuple(b, NULL, 2), "is NULL");
  REFUSED(hlo_tuple(b, &x, SIZE_MAX), "limit");
  REFUSED(hlo_reshape(b, x, LIST(2), SIZE_MAX), "limit");
  REFUSED(hlo_reshape(b, x, NULL, 1), "is NULL");
  REFUSED(hlo_constant_int(b, 99, 0), "not the number of an element type");
  REFUSED(hlo_constant(b, HLO_OPAQUE, NULL, 0, NULL), "not the number of an element type");
  REFUSED(hlo_convert_element_type(b, x, HLO_TUPLE), "not the number of an element type");
  REFUSED(hlo_parameter(b, 0, hlo_op_shape(x), "again"), "is taken");
  REFUSED(hlo_parameter(b, 1, NULL, "shapeless"), "shape");
  REFUSED(hlo_shape_of(b, "f32[2"), "hlo_shape_of");
  REFUSED(hlo_array_shape(b, HLO_F32, LIST(-2), NULL, 1), "negative");
  REFUSED(hlo_dot_general(b, x, x, &(hlo_dot_options){0}), "struct_size");
  REFUSED(hlo_rev(b, hlo_tuple(b, &x, 1), DIMS(0)), "must be an array");
  hlo_builder_free(other);

  hlo_module *module;
  FAILS(hlo_build(b, NULL, &module), "NULL");
  FAILS(hlo_build(b, x, NULL), "`module` is NULL");
  FAILS(hlo_build(NULL, x, &module), "`builder` is NULL");
  cr_expect_null(hlo_add(NULL, x, x));
  hlo_parameter(b, 5, hlo_op_shape(x), "gap");
  FAILS(hlo_build(b, x, &module), "numbered from 0");
}

Test(builder, modules_outlive_it_and_it_can_go_on) {
  hlo_op *sum = hlo_add(b, parameter("s32[2]"), constant("s32[2] {10, 20}"));
  hlo_module *first, *second;
  OK(hlo_build(b, sum, &first));
  hlo_op *twice = hlo_call(b, hlo_import(b, first), &sum, 1);
  OK(hlo_build(b, twice, &second));
  hlo_builder_free(hlo_builder_new("ignored", b));
  restart();
  EXPECT_RUN(first, ARGS("s32[2] {1, 2}"), "s32[2] {11, 22}", 0);
  hlo_module_release(first);
  EXPECT_RUN(second, ARGS("s32[2] {1, 2}"), "s32[2] {21, 42}", 0);
  hlo_module_release(second);
}

Test(builder, drops_dead_ops_but_not_effects) {
  hlo_op *x = parameter("f32[]");
  hlo_exp(b, x);
  hlo_outfeed(b, hlo_sin(b, x), hlo_after_all(b, NULL, 0));
  cr_expect(!emits(x, "exponential"));
  cr_expect(emits(x, "sine"));
}

Test(builder, any_name_survives_as_text) {
  hlo_builder *sub = hlo_builder_new("my \"f\" {", b);
  hlo_op *x = hlo_parameter(sub, 0, hlo_shape_of(b, "s32[]"), "ROOT x = é");
  GIVES(hlo_call(b, hlo_build_computation(sub, x), OPS(s32(b, 3))), NO_ARGS, "s32[] 3");
}

static const hlo_computation *imported(const char *text) {
  hlo_module *module = module_of(text);
  const hlo_computation *entry = hlo_import(b, module);
  cr_expect_eq(hlo_import(b, module), entry);
  hlo_module_release(module);
  return entry;
}

Test(builder, inlines_an_optimized_module) {
  const hlo_computation *entry =
      imported("fused { p = s32[2,3]{0,1} parameter(0) ROOT n = s32[2,3]{0,1} negate(p) }\n"
               "ENTRY e { x = s32[2,3]{0,1} parameter(0)\n"
               "  f = s32[2,3]{0,1} fusion(x), kind=kLoop, calls=fused\n"
               "  ROOT r = s32[2,1,3]{1,2,0} bitcast(f) }");
  hlo_op *x = parameter("s32[2,3]"), *result = hlo_inline(b, entry, &x, 1);
  GIVES(result, ARGS("s32[2,3] {{1, 2, 3}, {4, 5, 6}}"),
        "s32[2,1,3] {{{-1, -4, -2}}, {{-5, -3, -6}}}");
  cr_expect(!emits(result, "fusion"));
  REFUSED(hlo_inline(b, entry, NULL, 0), "takes 1 operands");
  REFUSED(hlo_inline(b, entry, &result, 1), "must be s32[2,3]");

  hlo_module *module;
  OK(hlo_build_module(b, entry, &module));
  restart();
  EXPECT_RUN(module, ARGS("s32[2,3] {{1, 2, 3}, {4, 5, 6}}"),
             "s32[2,1,3] {{{-1, -4, -2}}, {{-5, -3, -6}}}", 0);
  hlo_module_release(module);
}

Test(builder, copies_an_op_out_of_a_module_that_then_goes) {
  hlo_module *module =
      module_of("sum { a = s32[] parameter(0) c = s32[] parameter(1) ROOT s = add(a, c) }\n"
                "ENTRY e { x = s32[2] parameter(0) z = s32[] constant(1)\n"
                "  w = s32[2,2] broadcast(x), dimensions={0}\n"
                "  ROOT r = reduce(w, z), dimensions={1}, to_apply=sum }");
  const hlo_op *root = hlo_computation_root(hlo_module_entry(module));
  hlo_op *one = hlo_copy_op(b, hlo_op_operand(root, 1), NULL, 0, NULL, NULL);
  hlo_op *wide = hlo_copy_op(b, hlo_op_operand(root, 0), OPS(parameter("s32[<=3]")), NULL,
                             hlo_shape_of(b, "s32[3,3]"));
  REFUSED(hlo_copy_op(b, root, OPS(wide, one), NULL, NULL), "hlo_import");
  const hlo_computation *product = hlo_reducer(b, "multiply", HLO_S32);
  hlo_op *cubes = hlo_copy_op(b, root, OPS(wide, one), &product, NULL);
  hlo_module_release(module);
  HAS_SHAPE(cubes, "s32[<=3]");
  GIVES(cubes, ARGS("s32[2] {2, 3}"), "s32[2] {8, 27}");
}

Test(builder, raises_inside_the_library) {
  trap attempt;
  TRY (attempt) hlo_neg(builder_new("inner"), NULL);
  FAILS(trap_end(&attempt), "an operand is NULL");
}

Test(builder, builds_a_long_chain) {
  hlo_op *x = parameter("s32[]"), *one = s32(b, 1);
  for (int i = 0; i < 100000; i++) x = hlo_add(b, x, one);
  hlo_module *module;
  OK(hlo_build(b, x, &module));
  EXPECT_RUN(module, ARGS("s32[] 1"), "s32[] 100001", 0);
  hlo_module_release(module);
}

static hlo_op *has_room(void *context, hlo_builder *builder, hlo_op *x) {
  (void)context;
  return hlo_lt(builder, hlo_get_dimension_size(builder, x, 0), s32(builder, 40));
}

static hlo_op *append_unique(void *context, hlo_builder *builder, hlo_op *x) {
  (void)context;
  hlo_op *distinct = element(builder, hlo_unique(builder, x), 0);
  return hlo_pad_in_dim(builder, distinct, s32(builder, 1), 0, 0, 1);
}

static hlo_error *build_with_everything(void) {
  hlo_builder *own = hlo_builder_new("everything", NULL);
  hlo_builder_set_source(own, "name", "file", 1);
  hlo_op *x = hlo_parameter(own, 0, hlo_shape_of(own, "s32[<=3]"), "x");
  hlo_op *list = hlo_list_empty(own, HLO_S32, DIMS(-1), 2);
  list = hlo_list_push(own, list, hlo_dynamic_while(own, x, has_room, append_unique, NULL, NULL));
  hlo_module *module;
  hlo_error *error = hlo_build(own, hlo_list_concat(own, list), &module);
  hlo_module_release(module);
  hlo_builder_free(own);
  return error;
}

Test(builder, survives_each_allocation_failing) {
  int64_t live = memory_live_blocks();
  for (int64_t count = 0;; count += 1 + count / 32) {
    memory_fail_after(count);
    hlo_error *error = build_with_everything();
    bool is_done = memory_failure_pending();
    memory_fail_after(-1);
    if (error)
      cr_assert_eq(hlo_error_code(error), HLO_OUT_OF_MEMORY, "%s", hlo_error_message(error));
    cr_assert_eq(!error, is_done, "allocation %d", (int)count);
    hlo_error_free(error);
    cr_assert_eq(memory_live_blocks(), live);
    if (is_done) break;
  }
}
