#include "hlo/annotations.h"
#include "tests/proto/assemble.h"

#include <glob.h>
#include <string.h>

TestSuite(module, .init = enter_test_folder, .fini = leave_test_folder);

#define HIGH_ID(id) (INT64_C(7) << 32 | (id))

static byte_string instruction(const char *name, const char *opcode, int64_t id, byte_string rest) {
  return FIELD(2, bytes_field(1, (byte_string){name, strlen(name)}),
               bytes_field(2, (byte_string){opcode, strlen(opcode)}), FIELD(3, SHAPE(HLO_S32, "")),
               number_field(35, id), rest);
}

/* x has the id 0, which is absent on the wire; y is the root. */
static byte_string module_with(const char *opcode, byte_string of_y, byte_string of_module) {
  byte_string x = FIELD(2, STRING(1, "x"), STRING(2, "parameter"), FIELD(3, SHAPE(HLO_S32, "")));
  return JOIN(STRING(1, "m"),
              FIELD(3, STRING(1, "main"), instruction("y", opcode, HIGH_ID(1), of_y), x,
                    number_field(5, 7), number_field(6, HIGH_ID(1))),
              number_field(6, 7), of_module);
}

static byte_string negation(byte_string of_y, byte_string of_module) {
  return module_with("negate", JOIN(number_field(36, 0), of_y), of_module);
}

#define NOTHING BYTES("")

static hlo_module *read_module(byte_string source) {
  hlo_module *module;
  OK(hlo_module_read(source.at, source.size, NULL, &module));
  return module;
}

static void expect_negation(byte_string source) {
  hlo_module *module = read_module(source);
  hlo_literal *result;
  OK(run_on_text(HLO_ENGINE_REFERENCE, module, ARGS("s32[] 5"), &result));
  expect_literal(result, "s32[] -5");
  hlo_literal_release(result);
  hlo_module_release(module);
}

static void expect_refusal(byte_string source, const char *words) {
  hlo_module *module;
  hlo_read_options options = {.struct_size = sizeof options, .name = "given"};
  hlo_error *error = hlo_module_read(source.at, source.size, &options, &module);
  cr_assert_eq(strncmp(hlo_error_message(error), "given: ", 7), 0, "%s", words);
  FAILS(error, words);
  cr_assert_null(module);
}

static byte_string written(const hlo_module *module, hlo_format format) {
  char *bytes;
  size_t size;
  OK(hlo_module_write(module, format, &bytes, &size));
  arena_defer(test_memory(), hlo_free, bytes);
  return (byte_string){bytes, size};
}

static bool holds(byte_string whole, byte_string part) {
  return memmem(whole.at, whole.size, part.at, part.size);
}

Test(module, the_messages_are_told_apart_by_content) {
  byte_string module = negation(NOTHING, NOTHING);
  byte_string literal = JOIN(FIELD(1, SHAPE(HLO_S32, "")), number_field(4, 5));
  expect_negation(module);
  expect_negation(JOIN(FIELD(1, module), FIELD(3, FIELD(2, number_field(1, 4)))));
  expect_negation(JOIN(FIELD(1, FIELD(1, module)), FIELD(2, literal), STRING(4, "cpu")));
  expect_refusal(literal, "holds a literal, not a module");
  byte_string computation = instruction("x", "parameter", 1, NOTHING);
  expect_refusal(JOIN(FIELD(1, number_field(2, HLO_U8), number_field(3, (int64_t)computation.size)),
                      FIELD(3, computation)),
                 "holds a literal, not a module");
  expect_refusal(FIELD(2, literal), "holds no module");
  expect_refusal(JOIN(STRING(1, "name"), number_field(2, 1)), "not an HloModuleProto");
  expect_refusal((byte_string){module.at, module.size - 5}, "cut short");
  expect_refusal(NOTHING, "empty");
}

Test(module, unknown_fields_do_not_stop_a_load) {
  byte_string unknown = JOIN(number_field(900, 1), STRING(901, "\xff\xff"), BYTES("\xb5\x38zzzz"),
                             BYTES("\xb9\x38zzzzzzzz"));
  expect_negation(negation(unknown, unknown));
}

Test(module, device_fields_are_carried_over) {
  byte_string devices = FIELD(15, number_field(1, 2), number_field(2, 1));
  hlo_module *module = read_module(negation(NOTHING, devices));
  cr_assert(holds(written(module, HLO_FORMAT_PROTO), devices));
  hlo_module_release(module);
}

Test(module, stack_frames_give_the_source) {
  hlo_module *module = read_module(
      negation(FIELD(7, STRING(2, "neg"), number_field(15, 1)),
               FIELD(17, STRING(1, "model.py"), FIELD(3, number_field(1, 1), number_field(3, 12)),
                     FIELD(4, number_field(1, 1)))));
  int32_t line;
  cr_assert_str_eq(hlo_op_source(module->entry->root, &line), "model.py");
  cr_assert_eq(line, 12);
  cr_assert_str_eq(hlo_op_source_name(module->entry->root), "neg");
  hlo_module_release(module);
}

static byte_string schedule(byte_string ids) {
  return FIELD(7, FIELD(1, number_field(1, 7), FIELD(2, bytes_field(1, ids))));
}

Test(module, malformed_ones_are_refused_by_name) {
  expect_refusal(module_with("negat", NOTHING, NOTHING), "in main: y: unknown opcode `negat`");
  expect_refusal(module_with("negate", number_field(36, 9), NOTHING), "y: the computation has no");
  expect_refusal(module_with("negate", number_field(36, 1), NOTHING), "cycle");
  expect_refusal(module_with("call", number_field(38, 3), NOTHING), "no computation with the id 3");
  expect_refusal(module_with("call", number_field(38, 7), NOTHING), "recursive");
  expect_refusal(module_with("compare", STRING(63, "UP"), NOTHING), "`UP` is not a comparison's");
  expect_refusal(module_with("fft", number_field(31, 9), NOTHING), "9 is not a value of");
  expect_refusal(module_with("iota", STRING(14, "\0\1"), NOTHING), "must be one number");
  expect_refusal(negation(number_field(35, 0), NOTHING), "its id is also that of y");
  expect_refusal(negation(FIELD(40, FIELD(5, number_field(1, 2))), NOTHING), "each leaf");
  expect_refusal(negation(NOTHING, FIELD(3, number_field(5, 7))), "two computations");
  expect_refusal(negation(NOTHING, schedule(BYTES("\0"))), "the schedule has 1");
  expect_refusal(negation(NOTHING, schedule(BYTES("\1\1"))), "the schedule has y twice");
  expect_negation(negation(NOTHING, schedule(BYTES("\0\1"))));
}

Test(module, a_while_has_its_body_first_and_a_constant_its_layout) {
  hlo_module *module =
      module_of("HloModule m\n"
                "test { x = u8[2,2] parameter(0)\n ROOT no = pred[] constant(false) }\n"
                "body { ROOT x = u8[2,2] parameter(0) }\n"
                "ENTRY main { c = u8[2,2]{0,1} constant({{1, 2}, {3, 4}})\n"
                "  ROOT w = u8[2,2] while(c), condition=test, body=body }");
  byte_string bytes = written(module, HLO_FORMAT_PROTO);
  cr_assert(holds(bytes, STRING(38, "\2\1")));
  cr_assert(holds(bytes, STRING(3, "\1\3\2\4")));
  hlo_module *back = read_module(bytes);
  cr_assert_str_eq(back->entry->root->callees[0]->name, "test");
  cr_assert_str_neq(back->computations[0]->ops[0]->name, back->computations[1]->ops[0]->name);
  hlo_module_release(back);
  hlo_module_release(module);
}

Test(module, what_only_text_and_rare_ops_say_survives) {
  const char *const kept[] = {"num_partitions=2", "slice_sizes={{1,2},{1,2}}", "constant({...})"};
  hlo_module *module =
      module_of("HloModule m, num_partitions=2\n"
                "ENTRY main { x = f32[2,2] constant({...})\n i = s32[] parameter(0)\n"
                "  t = (s32[], s32[]) tuple(i, i)\n"
                "  ROOT y = f32[2,2] collective-permute(x, x, t, t), source_target_pairs={{0,1}}, "
                "slice_sizes={{1,2},{1,2}} }");
  hlo_module *back = read_module(written(module, HLO_FORMAT_PROTO));
  const char *printed = written(back, HLO_FORMAT_TEXT).at;
  for (size_t i = 0; i < COUNT_OF(kept); i++) cr_assert(strstr(printed, kept[i]), "%s", printed);
  hlo_module_release(back);
  hlo_module_release(module);
}

/* The samples of the text tests hold every opcode and annotation between them. */
static void for_each_sample(void (*check)(const hlo_module *module, byte_string proto)) {
  glob_t samples;
  cr_assert_eq(glob(PROJECT_DIRECTORY "/tests/text/data/*.hlo", 0, NULL, &samples), 0);
  for (size_t i = 0; i < samples.gl_pathc; i++) {
    hlo_module *module;
    OK(hlo_module_load(samples.gl_pathv[i], NULL, &module));
    check(module, written(module, HLO_FORMAT_PROTO));
    hlo_module_release(module);
  }
  globfree(&samples);
}

/* A proto always has the entry's layout, so a header that lacks it gains it. */
static void check_round_trip(const hlo_module *module, byte_string proto) {
  hlo_module *back = read_module(proto);
  const char *before = written(module, HLO_FORMAT_TEXT).at;
  const char *after = written(back, HLO_FORMAT_TEXT).at;
  bool gains_layout = !annotations_of_module(module)->entry_result;
  cr_assert_str_eq(after + (gains_layout ? strcspn(after, "\n") : 0),
                   before + (gains_layout ? strcspn(before, "\n") : 0));
  hlo_module_release(back);
}

Test(module, every_opcode_and_annotation_survives) { for_each_sample(check_round_trip); }

static hlo_error *read_and_write(byte_string source) {
  hlo_module *module;
  char *proto = NULL, *printed = NULL;
  hlo_read_options options = {.struct_size = sizeof options, .format = HLO_FORMAT_PROTO};
  hlo_error *error = hlo_module_read(source.at, source.size, &options, &module);
  if (!error) error = hlo_module_write(module, HLO_FORMAT_PROTO, &proto, NULL);
  if (!error) error = hlo_module_write(module, HLO_FORMAT_TEXT, &printed, NULL);
  hlo_free(proto);
  hlo_free(printed);
  hlo_module_release(module);
  return error;
}

static void check_corruptions(const hlo_module *module, byte_string proto) {
  (void)module;
  read_corruptions(proto, 600, read_and_write);
}

Test(module, corrupted_ones_do_no_harm) { for_each_sample(check_corruptions); }

static hlo_error *convert(void *proto) { return read_and_write(*(byte_string *)proto); }

static void check_exhaustion(const hlo_module *module, byte_string proto) {
  (void)module;
  fail_each_allocation(convert, &proto);
}

Test(module, any_allocation_may_fail) { for_each_sample(check_exhaustion); }

Test(module, unknown_fields_keep_their_place_at_any_depth) {
  byte_string in_metadata = JOIN(STRING(2, "neg"), number_field(900, 1)), in_op = STRING(901, "op");
  byte_string in_second_frame = FIELD(4, number_field(1, 2), STRING(902, "frame"));
  hlo_module *module =
      read_module(negation(JOIN(FIELD(7, in_metadata), in_op),
                           FIELD(17, FIELD(4, number_field(1, 1)), in_second_frame)));
  byte_string again = written(module, HLO_FORMAT_PROTO);
  cr_expect(holds(again, FIELD(7, in_metadata)) && holds(again, in_op));
  cr_expect(holds(again, JOIN(FIELD(4, number_field(1, 1)), in_second_frame)));
  expect_negation(again);
  hlo_module_release(module);
}

Test(module, payloads_are_looked_up) {
  byte_string of_y = JOIN(FIELD(99, number_field(2, 1)), FIELD(7, FIELD(20, number_field(2, 0))));
  hlo_module *module = read_module(negation(of_y, JOIN(STRING(22, "note"), STRING(22, "config"))));
  cr_expect(holds(written(module, HLO_FORMAT_TEXT),
                  BYTES("metadata={metadata_payload=\"note\"}, backend_config=\"config\"")));
  hlo_module_release(module);
  expect_refusal(negation(of_y, STRING(22, "note")), "no payload 1");
}

static byte_string comparison_of_nans(byte_string order) {
  byte_string x = FIELD(2, STRING(1, "x"), STRING(2, "parameter"), FIELD(3, SHAPE(HLO_F32, "")));
  byte_string y = FIELD(2, STRING(1, "y"), STRING(2, "compare"), FIELD(3, SHAPE(HLO_PRED, "")),
                        number_field(35, 1), STRING(36, "\0\0"), STRING(63, "EQ"), order);
  return JOIN(STRING(1, "m"), FIELD(3, STRING(1, "main"), x, y, number_field(6, 1)));
}

Test(module, a_comparison_has_its_order_in_either_field) {
  const byte_string orders[] = {STRING(102, "PARTIAL"), STRING(102, "TOTAL"), STRING(102, "WEAK"),
                                STRING(72, "TOTALORDER")};
  for (size_t i = 0; i < COUNT_OF(orders); i++) {
    hlo_module *module = read_module(comparison_of_nans(orders[i]));
    EXPECT_RUN(module, ARGS("f32[] nan"), i ? "pred[] true" : "pred[] false", 0);
    cr_expect(!i || holds(written(module, HLO_FORMAT_PROTO), orders[i]));
    hlo_module_release(module);
  }
  expect_refusal(comparison_of_nans(STRING(102, "LOOSE")), "comparison_order `LOOSE`");
}

Test(module, what_would_change_a_result_is_refused_by_name) {
  expect_refusal(negation(FIELD(98, FIELD(1, number_field(1, 2))), NOTHING), "sparsity_config");
  expect_refusal(negation(FIELD(101, FIELD(1, number_field(1, 2))), NOTHING),
                 "block_scaling_config");
  expect_refusal(module_with("shuffle", NOTHING, NOTHING), "`shuffle` is not supported");
  expect_refusal(negation(FIELD(7, STRING(2, "a\0b")), NOTHING),
                 "`op_name` of a Metadata holds a NUL");
  expect_negation(negation(STRING(98, ""), NOTHING));
}

Test(module, iota_groups_are_written_where_each_release_looks) {
  hlo_module *module = module_of(
      "e { x = f32[2] parameter(0) y = f32[2] all-to-all(x), replica_groups=[2,2]<=[4] }");
  byte_string iota = JOIN(number_field(1, 2), number_field(2, 2), STRING(3, "\4"), STRING(4, "\0"));
  byte_string proto = written(module, HLO_FORMAT_PROTO);
  cr_expect(holds(proto, FIELD(92, iota)) && holds(proto, FIELD(49, STRING(1, "\2\3"))));
  hlo_module_release(module);
}

Test(module, a_topk_without_the_flag_stays_so) {
  byte_string x = FIELD(2, STRING(1, "x"), STRING(2, "parameter"), FIELD(3, SHAPE(HLO_S32, "\1")));
  byte_string pair = FIELD(3, number_field(2, HLO_TUPLE), FIELD(4, SHAPE(HLO_S32, "\1")),
                           FIELD(4, SHAPE(HLO_S32, "\1")));
  byte_string y = FIELD(2, STRING(1, "y"), STRING(2, "topk"), pair, number_field(35, 1),
                        STRING(36, "\0"), number_field(81, 1));
  hlo_module *module =
      read_module(JOIN(STRING(1, "m"), FIELD(3, STRING(1, "main"), x, y, number_field(6, 1))));
  cr_expect_not(holds(written(module, HLO_FORMAT_TEXT), BYTES("is_stable")));
  cr_expect_not(holds(written(module, HLO_FORMAT_PROTO), number_field(60, 1)));
  hlo_module_release(module);
}
