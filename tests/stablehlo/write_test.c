/* The writer. Values come from arithmetic; spellings from StableHLO's specification and from JAX.
 */
#include "hlo/ir.h"
#include "tests/stablehlo/helpers.h"

#include <string.h>

static hlo_error *write_text(const char *hlo, char **written) {
  hlo_module *module = module_of(hlo);
  hlo_error *error = hlo_module_write(module, HLO_FORMAT_STABLEHLO, written, NULL);
  hlo_module_release(module);
  return error;
}

static hlo_module *through_stablehlo(const char *hlo) {
  char *written;
  OK(write_text(hlo, &written));
  hlo_module *module = mlir_module_of(written, 0);
  hlo_free(written);
  return module;
}

static void expect_written(const char *hlo, const char *const *words, int line) {
  char *written;
  expect_no_error(write_text(hlo, &written), __FILE__, line);
  for (; *words; words++)
    cr_expect(strstr(written, *words), "line %d: no `%s` in:\n%s", line, *words, written);
  hlo_module *again;
  expect_no_error(read_mlir(written, 0, &again), __FILE__, line);
  hlo_module_release(again);
  hlo_free(written);
}

static void expect_kept(const char *hlo, const char *const *arguments, const char *want, int line) {
  hlo_module *module = through_stablehlo(hlo);
  expect_run(module, arguments, want, 1e-6, __FILE__, line);
  hlo_module_release(module);
}

#define ENTRY(ops) "ENTRY e { " ops " }"
#define SUM "sum { a = s32[] parameter(0) b = s32[] parameter(1) ROOT c = add(a, b) } "
#define WRITES(hlo, ...) expect_written(hlo, ARGS(__VA_ARGS__), __LINE__)
#define KEEPS(hlo, arguments, want) expect_kept(hlo, arguments, want, __LINE__)
#define REFUSES(hlo, words) FAILS(write_text(hlo, &(char *){0}), words)

Test(write, a_whole_module) {
  char *written;
  OK(write_text("HloModule twice-f32\n" ENTRY(
                    "x.1 = f32[2] parameter(0) ROOT y = add(x.1, x.1), "
                    "metadata={op_name=\"f/add\" source_file=\"f.py\" source_line=3}"),
                &written));
  cr_expect_str_eq(
      written,
      "module @twice_f32 attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} "
      "{\n"
      "  func.func public @main(%arg0: tensor<2xf32> loc(\"x\")) -> (tensor<2xf32>) {\n"
      "    %1 = \"stablehlo.add\"(%arg0, %arg0) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32> "
      "loc(\"f/add\"(\"f.py\":3:0))\n"
      "    return %1 : tensor<2xf32>\n"
      "  }\n"
      "}\n");
  hlo_free(written);
}

Test(write, dynamic_modules_are_sent_to_pad) {
  REFUSES(ENTRY("ROOT x = f32[<=2] parameter(0)"), "`dynhlo pad`");
  REFUSES(ENTRY("x = f32[2] parameter(0) n = s32[] parameter(1) "
                "ROOT y = f32[2] set-dimension-size(x, n), dimensions={0}"),
          "`dynhlo pad`");
  KEEPS(ENTRY("x = s32[2] parameter(0) n = s32[] get-dimension-size(x), dimensions={0} "
              "y = s32[2] set-dimension-size(x, n), dimensions={0} ROOT t = tuple(y, n)"),
        ARGS("s32[2] {4, 5}"), "(s32[2] {4, 5}, s32[] 2)");
}

Test(write, what_stablehlo_cannot_say) {
  REFUSES(ENTRY("ROOT x = u1[2] parameter(0)"), "no type for u1");
  REFUSES(ENTRY("ROOT x = f32[] custom-call(), custom_call_target=\"f\", window={size=2}"),
          "has no window");
}

Test(write, constants) {
  WRITES(ENTRY("a = f32[4] constant({1, 1e30, -0.0, -inf}) b = pred[2] constant({true, false}) "
               "c = c64[] constant((1, nan)) d = s4[2,2] constant({{-8, -8}, {-8, -8}}) "
               "e = f8e4m3fn[0] constant({}) f = u64[] constant(18446744073709551615) "
               "ROOT t = tuple(a, b, c, d, e, f)"),
         "dense<[1.0, 1.0e+30, -0.0, 0xFF800000]> : tensor<4xf32>",
         "dense<[true, false]> : tensor<2xi1>", "dense<(1.0,0x7FC00000)> : tensor<complex<f32>>",
         "dense<-8> : tensor<2x2xi4>", "dense<> : tensor<0xf8E4M3FN>",
         "dense<18446744073709551615> : tensor<ui64>");
}

static void expect_same_bits(uint64_t *seed, hlo_type type, int64_t count) {
  hlo_shape shape = shape_array(type, &count, 1);
  hlo_literal *value = literal_new(&shape);
  int bits = type == HLO_PRED ? 1 : type_table[type].bits;
  for (size_t i = 0; i < shape_byte_size(&shape); i++)
    ((uint8_t *)value->data)[i] =
        (uint8_t)(random_bits(seed) & (bits < 8 ? (1u << bits) - 1 : 255));
  for (int64_t i = 0; type_is(type, KINDS_INTEGER) && i < count; i++)
    literal_set(value, i, literal_get(value, i));
  char *written;
  OK(hlo_literal_write(value, HLO_FORMAT_TEXT, &written, NULL));
  char *elements = strchr(written, '{');
  hlo_module *module = through_stablehlo(
      arena_printf(scratch(), ENTRY("ROOT c = %s constant(%s)"), shape_string(&shape), elements));
  cr_expect(literal_equal(module->entry->root->literal, value), "%s", written);
  hlo_module_release(module);
  hlo_free(written);
}

Test(write, constants_of_every_type_keep_their_bits) {
  uint64_t seed = 1;
  trap attempt;
  TRY (attempt)
    for (hlo_type type = HLO_PRED; type < TYPE_COUNT; type++)
      for (int64_t count = 90;
           type_is(type, KINDS_ALL) && type != HLO_S1 && type != HLO_U1 && count < 200;
           count += 100)
        expect_same_bits(&seed, type, count);
  OK(trap_end(&attempt));
}

Test(write, tuples_are_flat_and_come_back) {
  const char *nested =
      ENTRY("p = (s32[], (f32[2], s32[])) parameter(0) q = s32[] parameter(1) "
            "i = get-tuple-element(p), index=1 v = get-tuple-element(i), index=1 s = add(v, q) "
            "one = tuple(s) none = tuple() ROOT t = tuple(one, none, i)");
  WRITES(nested, "(%arg0: tensor<i32> loc(\"p[0]\"), %arg1: tensor<2xf32> loc(\"p[1]\"), ",
         "-> (tensor<i32>, tensor<2xf32>, tensor<i32>)");
  KEEPS(nested, ARGS("(s32[] 1, (f32[2] {2, 3}, s32[] 4))", "s32[] 10"),
        "((s32[] 14), (), (f32[2] {2, 3}, s32[] 4))");
  KEEPS(ENTRY("x = s32[] parameter(0) ROOT t = tuple(x)"), ARGS("s32[] 3"), "(s32[] 3)");
  hlo_module *module = through_stablehlo(nested);
  cr_expect_str_eq(module->entry->parameters[0]->source->name, "p");
  cr_expect_str_eq(module->entry->parameters[1]->source->name, "q");
  hlo_module_release(module);
  EXPECT_REFUSED("func.func @main() attributes {dynhlo.signature = \"(f32[], ())\"} { return }",
                 "does not fit the function");
}

Test(write, control_flow) {
  KEEPS(
      "more { s = (s32[], s32[]) parameter(0) i = get-tuple-element(s), index=0 "
      "n = s32[] constant(3) ROOT p = compare(i, n), direction=LT } "
      "twice { a = s32[] parameter(0) ROOT b = add(a, a) } "
      "minus { a = s32[] parameter(0) ROOT b = negate(a) } "
      "step { s = (s32[], s32[]) parameter(0) i = get-tuple-element(s), index=0 "
      "x = get-tuple-element(s), index=1 k = s32[] constant(1) j = add(i, k) "
      "y = conditional(i, x, x), branch_computations={minus, twice} ROOT t = tuple(j, y) } " ENTRY(
          "x = s32[] parameter(0) p = pred[] parameter(1) z = s32[] constant(0) "
          "y = conditional(p, x, x), true_computation=twice, false_computation=minus "
          "f = s32[] fusion(y), kind=kLoop, calls=twice s = tuple(z, f) "
          "ROOT w = while(s), condition=more, body=step"),
      ARGS("s32[] 5", "pred[] true"), "(s32[] 3, s32[] -80)");
}

Test(write, shared_computations_are_not_multiplied) {
  char *written;
  trap attempt;
  TRY (attempt) {
    text hlo = {.memory = scratch()};
    text_add(&hlo, "c0 { ROOT p = pred[] parameter(0) } ");
    for (int i = 1; i <= 40; i++)
      text_printf(&hlo,
                  "%sc%d { p = pred[] parameter(0) ROOT w = while(p), condition=c%d, body=c%d } ",
                  i == 40 ? "ENTRY " : "", i, i - 1, i - 1);
    OK(write_text(text_string(&hlo), &written));
    cr_expect_lt(strlen(written), 40000);
    hlo_free(written);
  }
  OK(trap_end(&attempt));
}

Test(write, windows_and_indexing) {
  KEEPS(SUM ENTRY("x = s32[1,4,1] parameter(0) k = s32[2,1,1] constant({{{1}}, {{10}}}) "
                  "z = s32[] constant(0) "
                  "c = convolution(x, k), window={size=2 stride=2 pad=1_1 rhs_reversal=1}, "
                  "dim_labels=b0f_0io->0bf v = s32[4] reshape(x) "
                  "w = reduce-window(v, z), window={size=2 rhs_dilate=2 pad=0_1}, to_apply=sum "
                  "p = pad(v, z), padding=1_-3_1 s = slice(v), slice={[1:4:2]} "
                  "i = s32[2,1] constant({{3}, {0}}) "
                  "g = gather(v, i), offset_dims={}, collapsed_slice_dims={0}, "
                  "start_index_map={0}, index_vector_dim=1, slice_sizes={1} "
                  "u = scatter(v, i, s), update_window_dims={}, inserted_window_dims={0}, "
                  "scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=sum "
                  "ROOT t = tuple(c, w, p, s, g, u)"),
        ARGS("s32[1,4,1] {{{1}, {2}, {3}, {4}}}"),
        "(s32[3,1,1] {{{1}}, {{23}}, {{40}}}, s32[3] {4, 6, 3}, s32[5] {0, 1, 0, 2, 0}, "
        "s32[2] {2, 4}, s32[2] {4, 1}, s32[4] {5, 2, 3, 6})");
}

Test(write, types_that_stablehlo_keeps_from_an_op) {
  KEEPS(
      ENTRY("u = u32[2] parameter(0) c = c64[2] parameter(1) p = pred[3] iota(), iota_dimension=0 "
            "a = abs(u) s = sign(u) r = real(u) i = imag(u) f = s32[2] convert(c) "
            "n = pred[2] convert(c) o = add(n, n) ROOT t = tuple(a, s, r, i, f, o, p)"),
      ARGS("u32[2] {0, 7}", "c64[2] {(0, 1), (2.5, 0)}"),
      "(u32[2] {0, 7}, u32[2] {0, 1}, u32[2] {0, 7}, u32[2] {0, 0}, s32[2] {0, 2}, "
      "pred[2] {true, true}, pred[3] {false, true, true})");
  KEEPS(ENTRY("x = s32[2,2] parameter(0) i = u64[] parameter(1) j = s8[] parameter(2) "
              "ROOT y = dynamic-slice(x, i, j), dynamic_slice_sizes={1,1}"),
        ARGS("s32[2,2] {{1, 2}, {3, 4}}", "u64[] 18446744073709551615", "s8[] -1"),
        "s32[1,1] {{3}}");
  KEEPS(ENTRY("x = s8[1,1] parameter(0) k = s16[1,1] parameter(1) "
              "ROOT y = s32[1,1] convolution(x, k), dim_labels=bf_io->bf"),
        ARGS("s8[1,1] {{100}}", "s16[1,1] {{1000}}"), "s32[1,1] {{100000}}");
}

Test(write, bitcasts) {
  KEEPS(ENTRY("x = s32[2,3]{0,1} parameter(0) ROOT y = s32[3,2]{1,0} bitcast(x)"),
        ARGS("s32[2,3] {{1, 2, 3}, {4, 5, 6}}"), "s32[3,2] {{1, 4}, {2, 5}, {3, 6}}");
  KEEPS(ENTRY("x = u8[2,2]{0,1} parameter(0) y = u16[2] bitcast(x) z = u8[4] bitcast(y) "
              "p = pred[4] bitcast(z) ROOT t = tuple(y, z, p)"),
        ARGS("u8[2,2] {{1, 0}, {1, 1}}"),
        "(u16[2] {257, 256}, u8[4] {1, 1, 0, 1}, pred[4] {true, true, false, true})");
  KEEPS(
      ENTRY("x = c64[1] parameter(0) f = f32[1,2] bitcast-convert(x) "
            "u = u64[1] bitcast-convert(x) c = c64[1] bitcast-convert(u) ROOT t = tuple(f, u, c)"),
      ARGS("c64[1] {(1, 2)}"),
      "(f32[1,2] {{1, 2}}, u64[1] {4611686019492741120}, c64[1] {(1, 2)})");
}

Test(write, ops_that_stablehlo_lacks) {
  WRITES(ENTRY("x = f32[3] parameter(0) y = erf(x) ROOT z = topk(y), k=2"), "\"chlo.erf\"",
         "\"chlo.top_k\"(%1) {k = 2 : i64}");
  KEEPS(ENTRY("x = f32[4] parameter(0) ROOT z = topk(x), k=3, largest=false"),
        ARGS("f32[4] {3, 1, 9, 1}"), "(f32[3] {1, 1, 3}, s32[3] {1, 3, 0})");
  KEEPS(ENTRY("x = f32[4] parameter(0) r = u32[4] parameter(1) "
              "i = s8[4] stochastic-convert(x, r) h = f8e5m2[4] stochastic-convert(x, r) "
              "ROOT t = tuple(i, h)"),
        ARGS("f32[4] {4.25, 4.25, -8.5, inf}", "u32[4] {1073741823, 1073741824, 0, 0}"),
        "(s8[4] {5, 4, -9, 127}, f8e5m2[4] {5, 4, -10, inf})");
  KEEPS("step { x = s32[] parameter(0) c = s32[] parameter(1) s = add(x, c) ROOT t = tuple(s, s) "
        "} " ENTRY("x = s32[3] parameter(0) z = s32[] constant(10) ROOT s = (s32[3], s32[]) "
                   "scan(x, z), dimensions={0}, is_reverse=true, num_carries=1, to_apply=step"),
        ARGS("s32[3] {1, 2, 3}"), "(s32[3] {16, 15, 13}, s32[] 16)");
  KEEPS(ENTRY("x = f32[1,4] parameter(0) y = f32[4,1] reshape(x) a = f32[1,2] constant({{1, 10}}) "
              "b = f32[] constant(2) ROOT d = f32[1,1] scaled-dot(x, y, a, b), "
              "lhs_contracting_dims={1}, rhs_contracting_dims={0}"),
        ARGS("f32[1,4] {{1, 2, 3, 4}}"), "f32[1,1] {{510}}");
  KEEPS(ENTRY("x = f32[3,1] parameter(0) w = f32[2,1,1] constant({{{10}}, {{100}}}) "
              "n = s32[2] parameter(1) ROOT d = f32[3,1] ragged-dot(x, w, n), "
              "lhs_contracting_dims={1}, rhs_contracting_dims={1}, lhs_ragged_dims={0}, "
              "rhs_group_dims={0}"),
        ARGS("f32[3,1] {{1}, {2}, {3}}", "s32[2] {1, 2}"), "f32[3,1] {{10}, {200}, {300}}");
}

Test(write, asynchronous_pairs) {
  KEEPS(SUM "minus { a = s32[2] parameter(0) ROOT b = negate(a) } " ENTRY(
            "x = s32[2] parameter(0) a = ((s32[2]), s32[2], s32[]) async-start(x), calls=minus "
            "b = s32[2] async-done(a) c = copy-start(b) d = copy-done(c) "
            "e = all-reduce-start(d), to_apply=sum f = all-reduce-done(e) "
            "g = (s32[2], s32[2]) all-gather-start(f), dimensions={0} h = all-gather-done(g) "
            "i = (s32[2], s32[2], u32[], u32[]) collective-permute-start(h), "
            "source_target_pairs={{0,0}} j = collective-permute-done(i) "
            "k = (s32[2]) all-to-all(j) ROOT l = get-tuple-element(k), index=0"),
        ARGS("s32[2] {1, -2}"), "s32[2] {-1, 2}");
}

Test(write, collectives_and_shardings) {
  WRITES(
      "HloModule m, num_partitions=4\n" SUM ENTRY(
          "x = s32[4] parameter(0), sharding={devices=[4]<=[4]} "
          "a = all-reduce(x), replica_groups={{0,1,2},{3}}, channel_id=1, "
          "use_global_device_ids=true, to_apply=sum "
          "b = s32[16] all-gather(a), dimensions={0}, channel_id=2 "
          "c = s32[8] reduce-scatter(b), replica_groups=[2,2]<=[4], dimensions={0}, to_apply=sum "
          "d = all-to-all(c), dimensions={0}, channel_id=3 "
          "e = collective-permute(d), source_target_pairs={{0,1}}, sharding={manual} "
          "ROOT f = copy(e), sharding={replicated}"),
      "mhlo.num_partitions = 4 : i32", "tensor<4xi32> {mhlo.sharding = \"{devices=[4]<=[4]}\"}",
      "{use_global_device_ids, replica_groups = dense<[[0, 1, 2], [3, -1, -1]]> : ",
      "]]> : tensor<2x3xi64>, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>}",
      "replica_groups = dense<> : tensor<0x0xi64>", "dense<[[0, 1], [2, 3]]>",
      "split_count = 4 : i64, replica_groups = dense<[[0, 1, 2, 3]]>",
      "source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>, mhlo.sharding = \"{manual}\"",
      "{call_target_name = \"Sharding\", mhlo.sharding = \"{replicated}\"}",
      "-> (tensor<8xi32> {mhlo.sharding = \"{replicated}\"})");
}

Test(write, feeds_and_messages) {
  WRITES(
      ENTRY("t = after-all() i = ((f32[2], s32[]), token[]) infeed(t) "
            "v = get-tuple-element(i), index=0 o = outfeed(v, t), outfeed_config=\"c\" "
            "r = (s8[], u32[], token[]) recv(o), channel_id=1, is_host_transfer=true "
            "d = recv-done(r), channel_id=1, is_host_transfer=true "
            "x = get-tuple-element(d), index=0 s = send(x, o), channel_id=2 "
            "ROOT e = send-done(s), channel_id=2"),
      "-> (tensor<2xf32>, tensor<i32>, !stablehlo.token)", "{outfeed_config = \"c\"}",
      "{is_host_transfer = true, channel_handle = #stablehlo.channel_handle<handle = 1, type = 3>}",
      "<handle = 2, type = 1>} : (tensor<i8>, !stablehlo.token) -> !stablehlo.token");
}

Test(write, custom_calls) {
  WRITES(ENTRY("x = f32[2,3] parameter(0) ROOT y = (f32[2,3]{0,1}, s32[]) custom-call(x), "
               "custom_call_target=\"mine\", operand_layout_constraints={f32[2,3]{0,1}}, "
               "output_to_operand_aliasing={{0}: (0, {})}, api_version=API_VERSION_TYPED_FFI, "
               "backend_config={n = 3 : i32}"),
         "api_version = 4 : i32, backend_config = {n = 3 : i32}",
         "operand_layouts = [dense<[0, 1]> : tensor<2xindex>]",
         "result_layouts = [dense<[0, 1]> : tensor<2xindex>, dense<> : tensor<0xindex>]",
         "<output_tuple_indices = [0], operand_index = 0, operand_tuple_indices = []>");
  WRITES(SUM ENTRY("x = (f32[], s32[]) parameter(0) ROOT y = (f32[]) custom-call(x), "
                   "custom_call_target=\"old\", called_computations={sum}, "
                   "custom_call_has_side_effect=true, literal=s32[2] {7, 7}"),
         "has_side_effect = true, mhlo.literal = dense<7> : tensor<2xi32>, called_computations = "
         "[@sum]} : (tuple<tensor<f32>, tensor<i32>>) -> tuple<tensor<f32>>");
  const char *factor =
      ENTRY("x = f32[2,2] parameter(0) ROOT y = (f32[2,2], s32[]) custom-call(x), "
            "custom_call_target=\"lapack_spotrf_ffi\", backend_config={uplo = 76 : ui8}");
  WRITES(factor, "api_version = 4 : i32", "operand_layouts = [dense<[0, 1]> : tensor<2xindex>]");
  KEEPS(factor, ARGS("f32[2,2] {{4, 0}, {2, 10}}"), "(f32[2,2] {{2, 0}, {1, 3}}, s32[] 0)");
}

Test(write, a_custom_call_keeps_its_convention_through_the_reader) {
  hlo_module *module = mlir_module_of(
      "func.func @main(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {\n"
      "%y = stablehlo.custom_call @mine(%x) {mhlo.backend_config = {n = 3 : i32}, "
      "operand_layouts = [dense<[0, 1]> : tensor<2xindex>], result_layouts = [dense<[0, 1]> : "
      "tensor<2xindex>], "
      "output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], "
      "operand_index = 0, operand_tuple_indices = []>], mhlo.frontend_attributes = {k = \"v\"}} : "
      "(tensor<2x3xf32>) -> tensor<2x3xf32>\nreturn %y : tensor<2x3xf32>\n}",
      0);
  char *hlo;
  OK(hlo_module_write(module, HLO_FORMAT_TEXT, &hlo, NULL));
  WRITES(hlo, "loc(\"x\")", "api_version = 4 : i32, backend_config = {n = 3 : i32}",
         "operand_layouts = [dense<[0, 1]> : tensor<2xindex>], result_layouts = [dense<[0, 1]>",
         "operand_index = 0", "{\"k\" = \"v\"}", "loc(\"test.mlir\":2:0)");
  hlo_free(hlo);
  hlo_module_release(module);
}

Test(write, newer_ops_and_types) {
  const char *hlo = ENTRY("x = f32[] parameter(0) e = exp2(x) l = log2(e) f = fma(e, l, x) "
                          "n = f6e3m2fn[] convert(e) ROOT t = tuple(f, n)");
  WRITES(hlo, "stablehlo.exp2", "stablehlo.log2", "stablehlo.fma", "tensor<f6E3M2FN>");
  KEEPS(hlo, ARGS("f32[] 3"), "(f32[] 27, f6e3m2fn[] 8)");
  KEEPS(ENTRY("x = f32[2] parameter(0) y = f32[2] parameter(1) ROOT c = compare(x, y), "
              "direction=LT, order=WEAK"),
        ARGS("f32[2] {-0.0, 1}", "f32[2] {0, -nan}"), "pred[2] {false, true}");
}

Test(write, hints) {
  WRITES(ENTRY("x = f32[2] parameter(0) "
               "a = dot(x, x), lhs_contracting_dims={0}, rhs_contracting_dims={0}, "
               "operand_precision={highest,default} "
               "b = dot(x, x), lhs_contracting_dims={0}, rhs_contracting_dims={0}, "
               "algorithm=dot_bf16_bf16_f32_x3 c = exponential(x), result_accuracy={mode=highest} "
               "ROOT t = tuple(a, b, c)"),
         "[#stablehlo<precision HIGHEST>, #stablehlo<precision DEFAULT>]",
         "lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32",
         "num_primitive_operations = 3", "mode = #stablehlo.result_accuracy_mode<HIGHEST>");
  WRITES("f { ROOT x = f32[] parameter(0) } " ENTRY(
             "x = f32[] parameter(0) ROOT y = call(x), to_apply=f, is_composite=true, "
             "frontend_attributes={composite.name=\"my.op\",composite.version=\"2\","
             "composite.attributes={n = 1 : i32}}"),
         "\"stablehlo.composite\"(%arg0) {name = \"my.op\", version = 2 : i32, "
         "composite_attributes = {n = 1 : i32}, decomposition = @f");
}

Test(write, checks_survive) {
  hlo_module *module = through_stablehlo(ENTRY(
      "x = s32[] parameter(0) low = s32[] constant(0) high = s32[] constant(3) "
      "c = clamp(low, x, high), frontend_attributes={dynhlo_check=\"\\\"{0}\\\" is past {2}\"} "
      "p = compare(x, low), direction=NE a = () custom-call(p, x), "
      "custom_call_target=\"shape_assertion\", custom_call_has_side_effect=true, "
      "backend_config=\"it is {0}\" ROOT y = negate(x)"));
  EXPECT_RUN(module, ARGS("s32[] 3"), "s32[] -3", 0);
  EXPECT_RUN_FAILS(module, ARGS("s32[] 4"), "\"4\" is past 3");
  EXPECT_RUN_FAILS(module, ARGS("s32[] 0"), "it is 0");
  hlo_module_release(module);
}

Test(write, text_stays_text) {
  const char *hlo =
      ENTRY("x = f32[] parameter(0), metadata={op_name=\"a\\\") -> \\n\\\\ \xc3\xa9\"} "
            "ROOT y = f32[] custom-call(x), custom_call_target=\"t\\\"}\", "
            "backend_config=\"{a} : () -> ()\", frontend_attributes={k=\"\\\", x = \\\"\"}");
  WRITES(hlo, "call_target_name = \"t\\22}\"", "backend_config = \"{a} : () -> ()\"",
         "{\"k\" = \"\\22, x = \\22\"}");
  hlo_module *module = through_stablehlo(hlo);
  cr_expect_str_eq(module->entry->parameters[0]->source->name, "a\") -> \n\\ \xc3\xa9");
  hlo_module_release(module);
  REFUSES(ENTRY("ROOT y = f32[] custom-call(), custom_call_target=\"t\", "
                "api_version=API_VERSION_TYPED_FFI, backend_config=\"{a} : () -> () // }\""),
          "takes an MLIR dictionary");
}
