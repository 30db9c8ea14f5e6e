/* The registry and the built-in targets. Expected values are worked by hand. */
#include "tests/reference/checks.h"

Test(custom_call, annotations_change_nothing) {
  GIVES("x = s32[3] constant({1, 2, 3})\n"
        "a = s32[3] custom-call(x), custom_call_target=\"Sharding\"\n"
        "b = s32[3] custom-call(a), custom_call_target=\"stop_gradient\"\n"
        "c = s32[2] custom-call(), custom_call_target=\"AllocateBuffer\"\n"
        "ROOT d = (s32[3], s32[2]) custom-call(b, c), "
        "custom_call_target=\"xla.sdy.GlobalToLocalShape\"",
        "(s32[3] {1, 2, 3}, s32[2] {0, 0})", 0);
  REFUSED("x = s32[3] constant({1, 2, 3})\n"
          "ROOT y = s32[1] custom-call(x), custom_call_target=\"SPMDFullToShardShape\"",
          "on one device");
}

Test(custom_call, unknown_targets_are_refused_by_name) {
  REFUSED("ROOT y = s32[] custom-call(), custom_call_target=\"lapack_\"", "\"lapack_\" is unknown");
}

Test(custom_call, topk) {
  GIVES("x = s32[3] constant({1, 2, 3})\n"
        "ROOT y = (s32[2], s32[2]) custom-call(x), custom_call_target=\"TopK\"",
        "(s32[2] {3, 2}, s32[2] {2, 1})", 0);
  REFUSED("x = s32[3] constant({1, 2, 3})\n"
          "ROOT y = (s32[4], s32[4]) custom-call(x), custom_call_target=\"TopK\"",
          "k=4");
  REFUSED("x = s32[3] constant({1, 2, 3})\n"
          "ROOT y = s32[2] custom-call(x), custom_call_target=\"TopK\"",
          "TopK takes");
}

Test(custom_call, assertions_fill_in_their_message) {
  GIVES("p = pred[] constant(true)\n"
        "ROOT y = () custom-call(p), custom_call_target=\"shape_assertion\"",
        "()", 0);
  RUN_FAILS("p = pred[] constant(false)\n"
            "a = s32[] constant(-3)\n"
            "b = u8[] constant(200)\n"
            "ROOT y = () custom-call(p, a, b), custom_call_target=\"shape_assertion\", "
            "backend_config=\"b={1}, a={0}, {2} {%s\"",
            "b=200, a=-3, {2} {%s");
  REFUSED("x = s32[3] constant({1, 2, 3})\n"
          "ROOT y = () custom-call(x), custom_call_target=\"shape_assertion\"",
          "takes a pred[]");
}

Test(custom_call, padding_to_static_and_back) {
  GIVES("x = s32[3] constant({1, 2, 3})\n"
        "y_size = s32[] constant(2)\n"
        "y = set-dimension-size(x, y_size), dimensions={0}\n"
        "a = (s32[3], s32[]) custom-call(y), custom_call_target=\"PadToStatic\"\n"
        "b = s32[<=3] custom-call(x, y_size), custom_call_target=\"SliceToDynamic\"\n"
        "ROOT t = tuple(a, b)",
        "((s32[3] {1, 2, 0}, s32[] 2), s32[2] {1, 2})", 0);
  RUN_FAILS("x = s32[3] constant({1, 2, 3})\n"
            "n = s32[] constant(4)\n"
            "ROOT b = s32[<=3] custom-call(x, n), custom_call_target=\"SliceToDynamic\"",
            "size 4 of dimension 0 is above its bound 3");
  REFUSED("x = s32[3] constant({1, 2, 3})\n"
          "ROOT b = s32[<=3] custom-call(x), custom_call_target=\"SliceToDynamic\"",
          "one size per dimension");
  REFUSED("x = s32[3] constant({1, 2, 3})\n"
          "ROOT b = (s32[3]) custom-call(x), custom_call_target=\"PadToStatic\"",
          "PadToStatic takes");
}

Test(custom_call, set_bound_is_checked) {
  GIVES("x = s32[3] constant({1, 2, 3})\n"
        "ROOT y = s32[3] custom-call(x), custom_call_target=\"SetBound\", literal=s32[] 3",
        "s32[3] {1, 2, 3}", 0);
  RUN_FAILS("x = s32[3] constant({1, 2, 3})\n"
            "ROOT y = s32[3] custom-call(x), custom_call_target=\"SetBound\", literal=s32[3] {1, "
            "1, 9}",
            "2 is above its bound 1");
  REFUSED("x = s32[3] constant({1, 2, 3})\n"
          "ROOT y = s32[3] custom-call(x), custom_call_target=\"SetBound\"",
          "a literal");
}

Test(custom_call, same_padding_follows_the_actual_size) {
  GIVES("x = f32[1,6,1] constant({{{1}, {2}, {3}, {4}, {5}, {6}}})\n"
        "k = f32[3,1,1] constant({{{1}}, {{10}}, {{100}}})\n"
        "y_size = s32[] constant(5)\n"
        "y = set-dimension-size(x, y_size), dimensions={1}\n"
        "ROOT z = f32[1,<=3,1] custom-call(y, k), window={size=3 stride=2 pad=0_1}, "
        "dim_labels=b0f_0io->b0f, padding_type=PADDING_SAME, "
        "custom_call_target=\"DynamicConvolutionForward\"",
        "f32[1,3,1] {{{210}, {432}, {54}}}", 0);
  GIVES(REDUCER(
            "sum", "f32",
            "add") "ENTRY main {\n"
                   "x = f32[1,6,1] constant({{{1}, {2}, {3}, {4}, {5}, {6}}})\n"
                   "y_size = s32[] constant(5)\n"
                   "y = set-dimension-size(x, y_size), dimensions={1}\n"
                   "zero = f32[] constant(0)\n"
                   "ROOT z = f32[1,<=3,1] custom-call(y, zero), window={size=1x3x1 stride=1x2x1}, "
                   "called_computations={sum}, "
                   "custom_call_target=\"DynamicReduceWindowSamePadding\"\n"
                   "}",
        "f32[1,3,1] {{{3}, {9}, {9}}}", 0);
  REFUSED("x = f32[1,6,1] constant({{{1}, {2}, {3}, {4}, {5}, {6}}})\n"
          "k = f32[3,1,1] constant({{{1}}, {{10}}, {{100}}})\n"
          "ROOT z = f32[1,<=3,1] custom-call(x, k), window={size=3}, padding_type=PADDING_SAME, "
          "custom_call_target=\"DynamicConvolutionForward\"",
          "dim_labels");
}

Test(custom_call, convolution_gradients) {
  GIVES("g = f32[1,3,1] constant({{{1}, {2}, {3}}})\n"
        "k = f32[3,1,1] constant({{{1}}, {{10}}, {{100}}})\n"
        "r = reverse(k), dimensions={0}\n"
        "n = s32[3] constant({1, 5, 1})\n"
        "ROOT z = f32[1,<=6,1] custom-call(n, g, r), window={size=3 lhs_dilate=2}, "
        "dim_labels=b0f_0oi->b0f, padding_type=PADDING_SAME, "
        "custom_call_target=\"DynamicConvolutionInputGrad\"",
        "f32[1,5,1] {{{10}, {102}, {20}, {203}, {30}}}", 0);
  GIVES("x = f32[1,6,1] constant({{{1}, {2}, {3}, {4}, {5}, {6}}})\n"
        "y_size = s32[] constant(5)\n"
        "y = set-dimension-size(x, y_size), dimensions={1}\n"
        "g = f32[1,3,1] constant({{{1}, {10}, {100}}})\n"
        "ROOT z = f32[3,1,1] custom-call(y, g), window={size=3 rhs_dilate=2}, "
        "dim_labels=f0b_i0o->0bf, padding_type=PADDING_SAME, "
        "custom_call_target=\"DynamicConvolutionKernelGrad\"",
        "f32[3,1,1] {{{420}}, {{531}}, {{42}}}", 0);
  GIVES("x = f32[1,6,1] constant({{{1}, {2}, {3}, {4}, {5}, {6}}})\n"
        "y_size = s32[] constant(0)\n"
        "y = set-dimension-size(x, y_size), dimensions={1}\n"
        "ROOT z = f32[1,1,1] custom-call(y, y), window={size=6}, dim_labels=f0b_i0o->0bf, "
        "padding_type=PADDING_VALID, custom_call_target=\"DynamicConvolutionKernelGrad\"",
        "f32[1,1,1] {{{0}}}", 0);
}

/* Gives as many of its operand's first elements as the config has bytes; the context counts calls.
 */
static hlo_error *prefix(void *context, const hlo_op *op, const char *config, size_t config_size,
                         hlo_literal *const *operands, size_t operand_count, hlo_literal **result) {
  (void)op, (void)config;
  ++*(int *)context;
  if (operand_count == 0) return hlo_error_new(HLO_INVALID, "nothing to cut");
  int64_t length = (int64_t)config_size;
  return hlo_literal_new(HLO_S32, &length, 1, hlo_literal_data(operands[0]), result);
}

#define SHARDING(operands, config)                                                                 \
  "x = s32[3] constant({1, 2, 3})\n"                                                               \
  "ROOT y = s32[<=2] custom-call(" operands "), custom_call_target=\"Sharding\", "                 \
  "backend_config=\"" config "\""

#define SHORTENED(size)                                                                            \
  "x = s32[3] constant({1, 2, 3})\n"                                                               \
  "n = s32[] constant(" size ")\n"                                                                 \
  "cut = set-dimension-size(x, n), dimensions={0}\n"                                               \
  "ROOT y = s32[3] custom-call(cut), custom_call_target=\"Sharding\", backend_config=\".\""

Test(custom_call, registered_targets_come_first_and_are_checked) {
  int replaced = 0, calls = 0;
  hlo_registry *registry;
  OK(hlo_registry_new(&registry));
  OK(hlo_registry_add(registry, "Sharding", prefix, &replaced));
  OK(hlo_registry_add(registry, "Sharding", prefix, &calls));
  FAILS(hlo_registry_add(registry, "other", NULL, NULL), "`function` is NULL");
  hlo_compile_options options = {.registry = registry};
  hlo_literal *result;
  OK(run_text(SHARDING("x", "."), &options, NULL, &result));
  TAKE_EXPECTING(result, "s32[1] {1}");
  FAILS(run_text(SHARDING("x", "..."), &options, NULL, NULL),
        "gave s32[3] where s32[<=2] is declared");
  FAILS(run_text(SHARDING("", "."), &options, NULL, NULL), "y = custom-call(): nothing to cut");
  cr_assert(calls == 3 && replaced == 0);
  FAILS(run_text(SHORTENED("3"), &options, NULL, NULL), "gave s32[1] where s32[3] is declared");
  OK(run_text(SHORTENED("2"), &options, NULL, NULL));
  hlo_registry_free(registry);
}
