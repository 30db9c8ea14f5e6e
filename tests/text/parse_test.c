#include "tests/text/support.h"

#include <stdio.h>
#include <stdlib.h>

#define SUM "sum { a = f32[] parameter(0) b = f32[] parameter(1) ROOT c = f32[] add(a, b) }\n"

#define EXPECT_LIST(list, ...) cr_expect(int_list_equal(list, INTS(__VA_ARGS__)))

Test(parse, print_styles_give_one_module) {
  static const char *const styles[] = {
      "HloModule m ENTRY e { x = f32[2]{0} parameter(0) ROOT y = f32[2]{0} add(x, x) }",
      ("HloModule %m:\nENTRY %e (x: f32[2]) -> f32[2] {\n%x = f32[2]{0} parameter(0)\n"
       "ROOT %y = f32[2]{0} add(f32[2]{0} %x, /*index=1*/f32[2] x)\n}"),
      "HloModule m e(p:f32[2]{0})->f32[2]{0}{x=f32[2] {0} parameter(0) y=f32[ 2 ]{ 0 }add(x,%x)}"};
  for (size_t i = 0; i < COUNT_OF(styles); i++)
    cr_expect_str_eq(reprinted(styles[i]), "HloModule m\n\n"
                                           "ENTRY %e (x: f32[2]) -> f32[2] {\n"
                                           "  %x = f32[2]{0} parameter(0)\n"
                                           "  ROOT %y = f32[2]{0} add(%x, %x)\n"
                                           "}\n");
}

Test(parse, entry_and_root_need_not_be_last) {
  hlo_module *module = module_of("ENTRY first { ROOT a = s32[] constant(1) b = s32[] negate(a) }"
                                 "second { ROOT = s32[] constant(2) a = s32[] negate(ROOT) }");
  cr_expect_str_eq(module->name, "module");
  cr_expect_str_eq(module->entry->root->name, "a");
  cr_expect_eq(module->computations[1]->root->opcode, OP_NEGATE);
  hlo_module_release(module);
}

Test(parse, nested_expressions_inline_computations_and_omitted_shapes) {
  hlo_module *module = module_of(
      "ENTRY { x = f32[<=4] parameter(0)\n"
      "  total = reduce(multiply(x, f32[<=4] negate(x)), f32[] constant(0)), dimensions={0},\n"
      "    to_apply={ a = f32[] parameter(0) b = f32[] parameter(1) ROOT x = add(a, b) }\n"
      "  y = conditional(s32[] constant(1), total, total), branch_computations={\n"
      "    { x = f32[] parameter(0) }, { x = f32[] parameter(0) y = abs(x) }}\n"
      "  ROOT z = f32[2] broadcast(y) }");
  hlo_literal *result;
  OK(run_on_text(HLO_ENGINE_REFERENCE, module, ARGS("f32[3] {1, 2, 3}"), &result));
  hlo_literal *want = literal_of("f32[2] {14, 14}");
  EXPECT_CLOSE(result, want, 0);
  hlo_literal_release(result);
  hlo_literal_release(want);
  OK(check_text(printed(module)));
  hlo_module_release(module);
}

Test(parse, attributes_land_in_their_fields) {
  hlo_module *module = module_of(sample_text("arrays"));
  const hlo_op *convolution = op_called(module, "features");
  window_dimension want[] = {{3, 2, 1, 2, 2, 1, 0}, {3, 1, -1, 2, 1, 2, 1}};
  cr_expect_arr_eq(convolution->window.at, want, sizeof want);
  cr_expect_eq(convolution->labels->input_feature, 3);
  cr_expect_eq(convolution->labels->kernel_output_feature, 3);
  EXPECT_LIST(convolution->labels->output_spatial, 2, 3);
  pad_dimension padding[] = {{1, -1, 0}, {0, 2, 1}};
  cr_expect_arr_eq(op_called(module, "padded")->padding.at, padding, sizeof padding);
  slice_dimension ranges[] = {{1, 3, 1}, {0, 6, 2}};
  cr_expect_arr_eq(op_called(module, "part")->slice.at, ranges, sizeof ranges);
  cr_expect_eq(op_called(module, "trained")->batch_norm.epsilon, (double)0.001f);
  cr_expect_str_eq(op_called(module, "unpooled")->callees[0]->name, "less");
  cr_expect_eq(op_called(module, "x")->shape, op_called(module, "spread")->shape);
  hlo_module_release(module);
}

Test(parse, a_scans_carries_are_given_or_inferred) {
  hlo_module *module = module_of(sample_text("control"));
  cr_expect_eq(op_called(module, "scanned")->scan.carry_count, 1);
  hlo_module_release(module);
  OK(check_text(
      entry_with("y = scan(x, f32[] constant(0)), dimensions={0}, num_carries=1, to_apply="
                 "{ a = f32[] parameter(0) b = f32[] parameter(1) c = tuple(a, b) }")));
}

Test(parse, a_domains_entry_in_text_is_its_exit_in_a_proto) {
  hlo_module *module = module_of(sample_text("control"));
  EXPECT_LIST(op_called(module, "bounded")->annotations->domain_exit->devices, 0);
  hlo_module_release(module);
}

Test(parse, sources_come_from_metadata_and_stack_frames) {
  hlo_module *module = module_of(sample_text("annotations"));
  const op_source *framed = op_called(module, "x")->source, *plain = op_called(module, "a")->source;
  cr_expect_str_eq(framed->file, "caf\xc3\xa9.py");
  cr_expect_eq(framed->line, 12);
  cr_expect_str_eq(plain->name, "it's \"quoted\"\n\\");
  cr_expect(plain->line == 1 && plain->column == 3);
  cr_expect_null(op_called(module, "b")->source);
  cr_expect_eq(module->annotations->stack_frames.frames.at[1].parent_frame_id, 1);
  hlo_module_release(module);
}

Test(parse, string_escapes) {
  EXPECT_HOLDS(reprinted(entry_with("y = copy(x), metadata={op_name='\\x41\\101\\u00e9\\U0001F600"
                                    "\\a\\?\\u20ac\xc3\xa9\"'}")),
               "op_name=\"AA\\303\\251\\360\\237\\230\\200\\007?\\342\\202\\254\\303\\251\\\"\"");
}

static void expect_groups(const char *compact, const char *written_out) {
  char source[400];
  snprintf(source, sizeof source,
           SUM "e { x = f32[] parameter(0) a = all-reduce(x), to_apply=sum, replica_groups=%s "
               "b = all-reduce(x), to_apply=sum, replica_groups=%s }",
           compact, written_out);
  hlo_module *module = module_of(source);
  cr_expect(op_attributes_equal(op_called(module, "a"), op_called(module, "b")), "%s", compact);
  hlo_module_release(module);
}

Test(parse, compact_replica_groups_are_written_out) {
  expect_groups("[2,3]<=[6]", "{{0,1,2},{3,4,5}}");
  expect_groups("[3,2]<=[2,3]T(1,0)", "{{0,3},{1,4},{2,5}}");
  expect_groups("[2,4]<=[2,2,2]T(2,0,1)", "{{0,2,4,6},{1,3,5,7}}");
  expect_groups("mesh['x'=2,'y'=3] {'x'}", "{{0,3},{1,4},{2,5}}");
  expect_groups("mesh['x'=2,'y'=2] {'y','x'}", "{{0,2,1,3}}");
  expect_groups("mesh['x'=2,'y'=4] {'y':(1)2}", "{{0,2},{1,3},{4,6},{5,7}}");
  expect_groups("mesh['x'=2,'y'=2], device_ids=(3,2,1,0) {'y'}", "{{3,2},{1,0}}");
  expect_groups("mesh['x'=2,'y'=2], device_ids=([2,2]T(1,0)) {'y'}", "{{0,2},{1,3}}");
}

Test(parse, short_forms_of_async_ops) {
  hlo_module *module = module_of(entry_with(
      "s = ((f32[4]), f32[2]) slice-start(x), slice={[1:3]}, async_execution_thread=\"t\",\n"
      "  sharding={replicated}, metadata={op_name=\"cut\"}\n"
      "u = ((f32[4]), f32[2]) slice-update(s)\n"
      "d = f32[2] slice-done(u)"));
  const hlo_op *start = op_called(module, "s"), *inner = start->callees[0]->root;
  cr_expect(start->opcode == OP_ASYNC_START && inner->opcode == OP_SLICE);
  cr_expect(op_called(module, "d")->opcode == OP_ASYNC_DONE);
  cr_expect(inner->slice.at[0].limit == 3 && inner->shape->dims[0] == 2);
  cr_expect(start->annotations->sharding && !inner->annotations->sharding);
  cr_expect_str_eq(inner->source->name, "cut");
  EXPECT_HOLDS(printed(module), "}, execution_thread=\"t\"");
  hlo_module_release(module);
}

Test(parse, what_other_releases_of_xla_write) {
  static const char *const lines[][2] = {
      {"y = compare(x, x), direction=LT, order=TOTAL", "direction=LT, type=TOTALORDER\n"},
      {"y = compare(x, x), direction=LT, order=PARTIAL", "direction=LT\n"},
      {"y = topk(x), k=1, is_stable=true", "k=1, largest=true\n"},
      {"y = f32[4]{} copy(x), metadata={preserve_layout=true}", "f32[4] copy(%x)\n"},
      {"y = copy(x), origin={((), {\"a\"})}", "origin={((), {\"a\"})}\n"},
      {"y = copy(x), sharding={mesh['a'=2], manual}", "{mesh['a'=2], [], manual={'a'}}"},
      {"y = f32[] custom-call(), custom_call_target=\"f\", api_version=API_VERSION_UNSPECIFIED",
       "custom_call_target=\"f\"\n"},
      {"y = f32[] custom-call(), custom_call_target=\"f\", to_apply={a = s32[] constant(1)}",
       "called_computations={%"},
      {"y = f32[] custom-call(), calls=\n{a = s32[] constant(1)}, {a = s32[] constant(2)}, "
       "custom_call_target=\"f\"",
       "called_computations={%computation.anon.1, %computation.anon.2}"},
      {"z = f32[] constant(-0) y = negate(z)", "constant(-0.0)"},
      {"z = f32[] constant(1) y = pad(z, z), padding=", "%y = f32[] copy(%z)\n"}};
  for (size_t i = 0; i < COUNT_OF(lines); i++)
    EXPECT_HOLDS(reprinted(entry_with(lines[i][0])), lines[i][1]);
  EXPECT_HOLDS(reprinted("HloModule m, num_partitions=2, backend_config=\"a, b\", "
                         "allow_spmd_sharding_propagation_to_output={true,false}\n" SUM),
               "m, backend_config=\"a, b\", num_partitions=2, "
               "allow_spmd_sharding_propagation_to_output={true,false}\n");
}

Test(parse, constants_that_were_left_out) {
  hlo_module *module = module_of(entry_with("a = f32[1000000000000] constant({...})\n"
                                            "b = (f32[], s8[9]) constant((1, {...}))\n"
                                            "c = f32[1000000000,0] constant({...})"));
  cr_expect(!op_called(module, "a")->literal && !op_called(module, "b")->literal);
  cr_expect(op_called(module, "c")->literal);
  EXPECT_HOLDS(printed(module), "f32[1000000000000] constant({...})");
  EXPECT_HOLDS(printed(module), "f32[1000000000,0] constant({...})");
  hlo_module_release(module);
}

/* Looking for the end of each result's shape beyond its computation would take minutes. */
Test(parse, many_computations_with_open_brackets_in_strings, .timeout = 60) {
  enum { COUNT = 50000 };
  char *source = malloc(100 * COUNT), *to = source;
  for (int i = 0; i < COUNT; i++)
    to += sprintf(to, "c%d () -> s8[]{ x = s8[] constant(0), metadata={op_name=\"((\"} }\n", i);
  OK(check_text(source));
  free(source);
}

Test(parse, a_long_chain) {
  enum { LENGTH = 100000 };
  char *source = malloc(40 * LENGTH), *to = stpcpy(source, "e { v0 = f32[] parameter(0)\n");
  for (int i = 1; i < LENGTH; i++) to += sprintf(to, "v%d = f32[] negate(v%d)\n", i, i - 1);
  strcpy(to, "}");
  hlo_module *module = module_of(source);
  cr_expect_eq(module->entry->root->operands[0]->index, LENGTH - 2);
  hlo_module_release(module);
  free(source);
}
