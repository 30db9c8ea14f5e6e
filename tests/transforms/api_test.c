#include "builder/transforms/autodiff/derivatives.h"
#include "builder/transforms/pad/padding.h"
#include "builder/transforms/vmap/batching.h"
#include "hlo/base/memory.h"
#include "tests/transforms/laws.h"

#include <string.h>

static hlo_builder *b;
static hlo_module *made;

static void begin(void) { b = hlo_builder_new("test", NULL); }

static void end(void) {
  hlo_module_release(made);
  hlo_builder_free(b);
}

TestSuite(api, .init = begin, .fini = end);

static const hlo_computation *function_with(const char *entry, const char *callees) {
  hlo_module *module = module_around(entry, callees);
  const hlo_computation *imported = hlo_import(b, module);
  hlo_module_release(module);
  return imported;
}

static const hlo_computation *function(const char *entry) { return function_with(entry, NULL); }

/* Lasts until the next. */
static const hlo_module *built(const hlo_computation *entry) {
  hlo_module_release(made);
  OK(hlo_build_module(b, entry, &made));
  return made;
}

static size_t count_of(const hlo_module *module, opcode code) {
  size_t count = 0;
  for (size_t c = 0; c < module->computation_count; c++)
    for (size_t i = 0; i < module->computations[c]->op_count; i++)
      count += module->computations[c]->ops[i]->opcode == code;
  return count;
}

#define OPTIONS(...) (&(hlo_derivative_options){sizeof(hlo_derivative_options), __VA_ARGS__})
#define WRT(...) .wrt = INTS(__VA_ARGS__).at, .wrt_count = INTS(__VA_ARGS__).count
#define AXES(is_dynamic, ...)                                                                      \
  (&(hlo_vmap_options){sizeof(hlo_vmap_options), DIMS(__VA_ARGS__), is_dynamic})
#define REFUSED(call, words)                                                                       \
  do {                                                                                             \
    cr_expect_null(call);                                                                          \
    FAILS(hlo_builder_take_error(b), words);                                                       \
  } while (0)

static const char product[] = "x = f32[] parameter(0); y = f32[] parameter(1); z = multiply(x, y)";

Test(api, batched_tangents_share_one_primal) {
  EXPECT_RUN(built(hlo_jvp(b, function(product), OPTIONS(.batch = 3))),
             ARGS("f32[] 2", "f32[] 5", "f32[3] {1, 0, 1}", "f32[3] {0, 1, 1}"),
             "(f32[] 10, f32[3] {5, 2, 7})", 0);
  built(hlo_jvp(b, function("x = f32[] parameter(0); y = exponential(x)"), OPTIONS(.batch = 3)));
  cr_expect_eq(count_of(made, OP_EXPONENTIAL), 1);
  cr_expect_eq(made->entry->root->operands[0]->opcode, OP_EXPONENTIAL);
}

Test(api, wrt_chooses_and_orders) {
  const hlo_computation *f = function(product);
  EXPECT_RUN(built(hlo_grad(b, f, OPTIONS(WRT(1, 0)))), ARGS("f32[] 2", "f32[] 5"),
             "(f32[] 10, f32[] 2, f32[] 5)", 0);
  EXPECT_RUN(built(hlo_jvp(b, f, OPTIONS(WRT(1)))), ARGS("f32[] 2", "f32[] 5", "f32[] 3"),
             "(f32[] 10, f32[] 6)", 0);
  cr_expect_eq(count_of(made, OP_MULTIPLY), 2, "a zero tangent makes no op");
  cr_expect_eq(count_of(made, OP_ADD), 0);
}

Test(api, types_may_mix) {
  const hlo_computation *f = function(
      "x = bf16[2] parameter(0); y = f16[2] parameter(1); w = bf16[2] convert(y);"
      "d = f32[] dot(x, w), lhs_contracting_dims={0}, rhs_contracting_dims={0}; r = tuple(d)");
  EXPECT_RUN(built(hlo_grad(b, f, NULL)), ARGS("bf16[2] {1, 2}", "f16[2] {3, 4}"),
             "(f32[] 11, bf16[2] {3, 4}, f16[2] {1, 2})", 0);
}

Test(api, a_narrow_product_does_not_narrow_its_gradient) {
  const char *arguments[] = {"f32[1,1,2] {{{1, 0}}}", "f32[1,1,2] {{{0, 1.0009765625}}}", NULL};
  const char *want = "(f32[] 0, f32[1,1,2] {{{0, 1.0009765625}}}, f32[1,1,2] {{{1, 0}}})";
#define NARROW_PRODUCT(op)                                                                         \
  "x = f32[1,1,2] parameter(0); y = f32[1,1,2] parameter(1); p = " op                              \
  "; s = bf16[] reshape(p); r = f32[] convert(s)"
  const char *dot =
      NARROW_PRODUCT("bf16[1,1,1,1] dot(x, y), lhs_contracting_dims={2}, rhs_contracting_dims={2}");
  const char *convolution =
      NARROW_PRODUCT("bf16[1,1,1] convolution(x, y), window={size=2}, dim_labels=bf0_oi0->bf0");
  EXPECT_RUN(built(hlo_grad(b, function(dot), NULL)), arguments, want, 0);
  EXPECT_RUN(built(hlo_grad(b, function(convolution), NULL)), arguments, want, 0);
}

Test(api, ties_and_zeros_follow_jax) {
  const char *prefix = "x = f64[3] parameter(0); y = f64[3] parameter(1);", *x = "f64[3] {0, 2, 2}",
             *y = "f64[3] {0, 1, 3}";
  const struct {
    const char *rest, *want;
  } cases[] = {
      {"r = maximum(x, y)", "(f64[3] {0, 2, 3}, f64[3] {0.5, 1, 0})"},
      {"c = f64[3] constant({1, 1, 1}); k = f64[3] constant({4, 400, -400}); u = multiply(x, k); e "
       "= exponential(u); s = add(c, e); r = divide(c, s)",
       "(f64[3] {0.5, 0, 1}, f64[3] {-1, 0, 0})"},
      {"r = abs(x)", "(f64[3] {0, 2, 2}, f64[3] {1, 1, 1})"},
      {"k = f64[3] constant({0, 1.5, -1.5}); z = complex(x, k); r = abs(z)",
       "(f64[3] {0, 2.5, 2.5}, f64[3] {0, 0.8, 0.8})"},
      {"r = power(x, y)", "(f64[3] {1, 2, 8}, f64[3] {0, 1, 12})"},
      {"h = f64[] constant(5); r = clamp(y, x, h)", "(f64[3] {0, 2, 3}, f64[3] {0, 1, 0})"},
      {"v = f64[] constant(-inf); m = reduce(x, v), dimensions={0}, to_apply=most; r = f64[3] "
       "broadcast(m), dimensions={}",
       "(f64[3] {2, 2, 2}, f64[3] {0, 1.5, 1.5})"},
      {"v = f64[] constant(1); m = reduce(x, v), dimensions={0}, to_apply=product; r = f64[3] "
       "broadcast(m), dimensions={}",
       "(f64[3] {0, 0, 0}, f64[3] {12, 0, 0})"},
      {"i = s32[3] constant({1, 1, 2}); r = scatter(y, i, x), update_window_dims={}, "
       "inserted_window_dims={0},"
       " scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=product",
       "(f64[3] {0, 0, 6}, f64[3] {2, 0, 3})"}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    char entry[512];
    const hlo_computation *f = function(strcat(strcpy(entry, prefix), cases[i].rest));
    EXPECT_RUN(built(hlo_vjp(b, f, OPTIONS(WRT(0)))), ARGS(x, y, "f64[3] {1, 1, 1}"), cases[i].want,
               1e-12);
  }
}

Test(api, jacobians) {
  const hlo_computation *f = function("x = f64[<=3] parameter(0); t = (f64[], s32[]) parameter(1); "
                                      "s = get-tuple-element(t), index=0;"
                                      "w = f64[3] broadcast(s), dimensions={}; m = multiply(x, w); "
                                      "y = pad(m, s), padding=0_1; r = tuple(y, s)");
  for (int reverse = 0; reverse < 2; reverse++) {
    EXPECT_RUN(built(hlo_jacobian(b, f, OPTIONS(.reverse = reverse))),
               ARGS("f64[2] {2, 3}", "(f64[] 5, s32[] 7)"),
               "((f64[3,2] {{5, 0}, {0, 5}, {0, 0}}, (f64[3] {2, 3, 1}, f64[3] {0, 0, 0})), "
               "(f64[2] {0, 0}, (f64[] 1, f64[] 0)))",
               0);
    EXPECT_RUN(built(hlo_jacobian(
                   b, function("x = f64[1,2] parameter(0); r = transpose(x), dimensions={1,0}"),
                   OPTIONS(.reverse = reverse))),
               ARGS("f64[1,2] {{2, 3}}"), "f64[2,1,1,2] {{{{1, 0}}}, {{{0, 1}}}}", 0);
  }
}

Test(api, a_complex_function_of_a_real_keeps_its_imaginary_derivative) {
  const hlo_computation *cube =
      function("x = f64[] parameter(0); z = complex(x, x); s = multiply(z, z); r = multiply(s, z)");
  EXPECT_RUN(built(hlo_jacobian(b, cube, OPTIONS(.reverse = true))), ARGS("f64[] 1"),
             "c128[] (-6, 6)", 0);
  EXPECT_RUN(built(hlo_hessian(b, cube, NULL)), ARGS("f64[] 1"), "c128[] (-12, 12)", 0);
}

Test(api, batch_norm_sums_do_not_overflow_a_narrow_type) {
  const hlo_computation *mean =
      function("v = f16[1] parameter(0); x = f16[1000,1] broadcast(v), dimensions={1};"
               "t = batch-norm-training(x, v, v), epsilon=1, feature_index=1; r = "
               "get-tuple-element(t), index=1");
  EXPECT_RUN(built(hlo_jvp(b, mean, NULL)), ARGS("f16[1] {100}", "f16[1] {200}"),
             "(f16[1] {100}, f16[1] {200})", 0);
}

Test(api, hessians) {
  const hlo_computation *f = function("x = f64[<=4] parameter(0); v = f64[] constant(1); r = "
                                      "reduce(x, v), dimensions={0}, to_apply=product");
  EXPECT_RUN(built(hlo_hessian(b, f, NULL)), ARGS("f64[3] {2, 0, 5}"),
             "f64[3,3] {{0, 5, 0}, {5, 0, 2}, {0, 2, 0}}", 0);
  EXPECT_RUN(made, ARGS("f64[0] {}"), "f64[0,0] {}", 0);
  EXPECT_RUN(built(hlo_hessian(b, function(product), NULL)), ARGS("f32[] 2", "f32[] 5"),
             "((f32[] 0, f32[] 1), (f32[] 1, f32[] 0))", 0);
}

static const hlo_computation *squares_until_large(void) {
  return function_with(
      "x = f64[] parameter(0); r = while(x), condition=small, body=square",
      "small {;x = f64[] parameter(0); c = f64[] constant(100); r = compare(x, c), direction=LT;};"
      "square {;x = f64[] parameter(0); r = multiply(x, x);}");
}

Test(api, a_loop_takes_its_trip_bound_from_the_caller) {
  const hlo_computation *f = squares_until_large();
  REFUSED(hlo_grad(b, f, NULL), "give a trip bound");
  EXPECT_RUN(built(hlo_jvp(b, f, NULL)), ARGS("f64[] 2", "f64[] 1"), "(f64[] 256, f64[] 1024)", 0);
  EXPECT_RUN(built(hlo_grad(b, f, OPTIONS(.trip_bound = 3))), ARGS("f64[] 2"),
             "(f64[] 256, f64[] 1024)", 0);
  EXPECT_RUN_FAILS(made, ARGS("f64[] 1.5"), "more often than its trip bound of 3");
  EXPECT_RUN(built(hlo_vmap(b, hlo_grad(b, f, OPTIONS(.trip_bound = 3)), 3, NULL)),
             ARGS("f64[3] {2, 200, 10}"), "(f64[3] {256, 200, 100}, f64[3] {1024, 1, 20})", 0);
}

Test(api, a_generous_trip_bound_costs_no_memory) {
  built(hlo_grad(b, squares_until_large(), OPTIONS(.trip_bound = 1000000000)));
  hlo_literal *x = literal_of("f64[] 1.001"), *result;
  for (hlo_engine engine = 0; engine < 2; engine++) {
    hlo_executable *executable;
    OK(hlo_compile(made, &(hlo_compile_options){sizeof(hlo_compile_options), engine}, &executable));
    OK(hlo_run(executable, &x, 1,
               &(hlo_run_options){sizeof(hlo_run_options), .memory_limit = 1 << 20}, &result));
    hlo_literal_release(result);
    hlo_executable_release(executable);
  }
  hlo_literal_release(x);
}

Test(api, residuals_too_large_for_their_trips_ask_for_a_bound) {
  const hlo_computation *f =
      function_with("x = f64[100000000] parameter(0); r = while(x), condition=always, body=step",
                    "always {;x = f64[100000000] parameter(0); r = pred[] constant(true);};"
                    "step {;x = f64[100000000] parameter(0); r = sine(x);}");
  REFUSED(hlo_vjp(b, f, OPTIONS(.trip_bound = INT32_MAX)), "give a smaller trip bound");
}

Test(api, a_mapped_predicate_masks_one_loop) {
  EXPECT_RUN(built(hlo_vmap(b, squares_until_large(), 4, AXES(true, 0))),
             ARGS("f64[3] {2, 200, 10}"), "f64[3] {256, 200, 100}", 0);
  cr_expect_eq(count_of(made, OP_WHILE), 1);
}

Test(api, branches_share_the_room_for_their_residuals) {
  enum { BRANCHES = 50 };
  hlo_op *which = hlo_parameter(b, 0, hlo_shape_of(b, "s32[]"), "which"), *operands[BRANCHES];
  hlo_op *x = hlo_parameter(b, 1, hlo_shape_of(b, "f64[]"), "x");
  const hlo_computation *branches[BRANCHES],
      *exponential = function("x = f64[] parameter(0); r = exponential(x)");
  for (int i = 0; i < BRANCHES; i++) branches[i] = exponential, operands[i] = x;
  hlo_op *y = hlo_switch(b, which, branches, operands, BRANCHES);
  EXPECT_RUN(built(hlo_grad(b, hlo_build_computation(b, y), NULL)), ARGS("s32[] 7", "f64[] 0"),
             "(f64[] 1, f64[] 1)", 0);
  for (size_t i = 0; i < made->entry->op_count; i++)
    if (made->entry->ops[i]->opcode == OP_CONDITIONAL)
      cr_expect_leq(made->entry->ops[i]->shape->count, 2, "one result and one residual");
}

Test(api, a_known_branch_is_taken_when_building) {
  const char *branches =
      "f {;x = f32[] parameter(0); r = negate(x);};g {;x = f32[] parameter(0); r = add(x, x);}";
  const char *entries[] = {"x = f32[] parameter(0); a = s32[] constant(-1); z = s32[] constant(0); "
                           "p = compare(a, z), direction=LT;"
                           "r = conditional(p, x, x), true_computation=g, false_computation=f",
                           "x = f32[] parameter(0); i = s32[] constant(-1); r = conditional(i, x, "
                           "x), branch_computations={f, g}"};
  for (size_t i = 0; i < COUNT_OF(entries); i++) {
    EXPECT_RUN(built(hlo_vmap(b, function_with(entries[i], branches), 2, NULL)),
               ARGS("f32[2] {1, 2}"), "f32[2] {2, 4}", 0);
    cr_expect_eq(count_of(made, OP_CONDITIONAL), 0);
  }
}

Test(api, a_branch_is_not_known_from_a_size_that_only_looks_static) {
  const hlo_computation *f = function_with(
      "x = f64[<=3] parameter(0); r = call(x), to_apply=pick",
      "f {;x = f64[3] parameter(0); r = negate(x);};g {;x = f64[3] parameter(0); r = add(x, x);};"
      "pick {;x = f64[3] parameter(0); n = get-dimension-size(x), dimensions={0};"
      "r = conditional(n, x, x, x), branch_computations={f, f, g};}");
  EXPECT_RUN(built(hlo_jvp(b, f, NULL)), ARGS("f64[1] {5}", "f64[1] {1}"),
             "(f64[1] {-5}, f64[1] {-1})", 0);
}

Test(api, a_branch_that_an_element_does_not_take_adds_no_nan_to_a_gradient) {
  const hlo_computation *f = function_with(
      "w = f64[] parameter(0); x = f64[] parameter(1); z = f64[] constant(0); t = tuple(w, x);"
      "p = compare(x, z), direction=GT;"
      "r = conditional(p, t, x), true_computation=root, false_computation=same",
      "root {;t = (f64[], f64[]) parameter(0); w = get-tuple-element(t), index=0;"
      "x = get-tuple-element(t), index=1; s = sqrt(x); r = multiply(w, s);};"
      "same {;x = f64[] parameter(0);}");
  built(hlo_vjp(b, hlo_vmap(b, f, 3, AXES(true, HLO_NOT_MAPPED, 0)), NULL));
  EXPECT_RUN(made, ARGS("f64[] 8", "f64[3] {-1, 4, 0}", "f64[3] {1, 1, 1}"),
             "(f64[3] {-1, 16, 0}, f64[] 2, f64[3] {1, 2, 1})", 0);
  EXPECT_RUN(made, ARGS("f64[] 8", "f64[2] {-1, 0}", "f64[2] {1, 1}"),
             "(f64[2] {-1, 0}, f64[] 0, f64[2] {1, 1})", 0);
}

Test(api, a_check_sees_only_the_elements_that_take_its_branch) {
  const hlo_computation *f = function_with(
      "n = s32[] parameter(0); k = s32[] constant(5); p = compare(n, k), direction=LE;"
      "r = conditional(p, n, k), true_computation=checked, false_computation=checked",
      "checked {;n = s32[] parameter(0); r = s32[] custom-call(n), "
      "custom_call_target=\"SetBound\", literal=s32[] 5;}");
  EXPECT_RUN(built(hlo_vmap(b, f, 2, NULL)), ARGS("s32[2] {3, 9}"), "s32[2] {3, 5}", 0);
}

Test(api, any_number_of_sizes_may_tie) {
  hlo_op *x = hlo_parameter(b, 0, hlo_shape_of(b, "f64[<=3]"), "x"), *sum = x;
  for (int i = 0; i < 100; i++) {
    hlo_op *shifted = hlo_tie(b, hlo_concat_in_dim(b, OPS(x, x), 0), x);
    sum = hlo_add(b, sum, hlo_mul(b, x, shifted));
  }
  const hlo_computation *f = hlo_build_computation(b, hlo_reduce_by(b, sum, "add", DIMS(0)));
  EXPECT_RUN(built(hlo_grad(b, f, NULL)), ARGS("f64[2] {1, 2}"), "(f64[] 503, f64[2] {201, 401})",
             0);
}

Test(api, an_op_with_no_batching_rule_runs_once_per_element) {
  const hlo_computation *f = function("n = s32[] parameter(0); r = s32[] custom-call(n), "
                                      "custom_call_target=\"SetBound\", literal=s32[] 5");
  EXPECT_RUN(built(hlo_vmap(b, f, 3, AXES(true, 0))), ARGS("s32[2] {5, 1}"), "s32[2] {5, 1}", 0);
  EXPECT_RUN_FAILS(made, ARGS("s32[2] {1, 6}"), "6");
  EXPECT_RUN(built(hlo_vmap(b, f, 0, NULL)), ARGS("s32[0] {}"), "s32[0] {}", 0);
}

Test(api, each_element_draws_its_own_random_numbers) {
  built(hlo_vmap(b,
                 function("a = f64[] constant(0); c = f64[] constant(1); r = f64[] rng(a, c), "
                          "distribution=rng_uniform"),
                 2, NULL));
  hlo_literal *result;
  OK(run_on(HLO_ENGINE_REFERENCE, made, NULL, 0, &result));
  cr_expect_neq(literal_get(result, 0).f, literal_get(result, 1).f);
  hlo_literal_release(result);
}

Test(api, mapped_arguments_must_have_one_length) {
  EXPECT_RUN_FAILS(built(hlo_vmap(b, function(product), 4, AXES(true, 0, 0))),
                   ARGS("f32[1] {2}", "f32[3] {3, 4, 5}"),
                   "mapped arguments have the lengths 1 and 3");
}

Test(api, bad_requests_are_explained) {
  const hlo_computation *f =
      function("x = f32[2] parameter(0); n = s32[] parameter(1); r = negate(x)");
  REFUSED(hlo_grad(b, f, NULL), "needs a float scalar, but main returns f32[2]");
  REFUSED(hlo_jvp(b, f, OPTIONS(WRT(2))), "no parameter 2");
  REFUSED(hlo_jvp(b, f, OPTIONS(WRT(1))), "parameter 1 of main is s32[]");
  REFUSED(hlo_vjp(b, f, OPTIONS(WRT(0, 0))), "listed twice");
  REFUSED(hlo_jvp(b, f, OPTIONS(.batch = -1)), "the batch is -1");
  REFUSED(hlo_hessian(b, function("n = s32[] parameter(0)"), NULL),
          "no float or complex parameter");
  REFUSED(hlo_jacobian(b, NULL, NULL), "NULL");
  REFUSED(hlo_vmap(b, f, -1, NULL), "size of the axis is -1");
  REFUSED(hlo_vmap(b, f, 2, AXES(false, 0)), "2 parameters, but there are 1 axes");
  REFUSED(hlo_vmap(b, f, 2, AXES(false, 0, 1)), "no place 1");
  REFUSED(hlo_vmap(b, f, 2, AXES(true, HLO_NOT_MAPPED, HLO_NOT_MAPPED)),
          "needs a mapped parameter");
}

Test(api, an_op_with_no_derivative_is_named_if_it_matters) {
  const hlo_computation *f = function("x = f32[] parameter(0); y = f32[] parameter(1); u = f32[] "
                                      "custom-call(x), custom_call_target=\"mystery\";"
                                      "v = f32[] custom-call(y), custom_call_target=\"mystery\"; w "
                                      "= floor(v); r = multiply(u, y); s = add(r, w)");
  REFUSED(hlo_grad(b, f, NULL), "u = custom-call(f32[]): mystery has no derivative");
  cr_expect_not_null(hlo_grad(b, f, OPTIONS(WRT(1))));
  REFUSED(hlo_jvp(b, function("x = f64[2] parameter(0); r = all-reduce(x), to_apply=sum"), NULL),
          "all-reduce has no derivative");
}

/* Ops that never reach a rule with a tangent, and ops that are refused. */
static const char flattened[] =
    " add-dependency batch-norm-grad batch-norm-inference batch-norm-training bitcast call "
    "copy-done copy-start"
    " domain fusion get-tuple-element opt-barrier parameter scaled-dot scan tuple ";
static const char without_floats[] = " after-all and compare constant count-leading-zeros "
                                     "get-dimension-size infeed iota is-finite mulhi not or outfeed"
                                     " partition-id popcnt recv recv-done replica-id "
                                     "rng-bit-generator rng-get-and-update-state send send-done"
                                     " shift-left shift-right-arithmetic shift-right-logical xor ";
static const char refused[] = " all-gather-done all-reduce-done async-done async-start "
                              "async-update collective-permute-done custom-call rng ";

static bool is_among(const char *names, const char *name) {
  char word[64] = " ";
  return strstr(names, strcat(strcat(word, name), " "));
}

Test(api, every_op_has_a_rule_or_a_reason) {
  for (opcode code = 0; code < OPCODE_COUNT; code++) {
    hlo_op op = op_blank(code);
    if (code == OP_CUSTOM_CALL) op.custom.target = "mystery";
    const char *name = op_table[code].name;
    bool is_opaque = op_table[code].flags & COLLECTIVE || is_among(refused, name);
    bool needs_rule = !is_opaque && !is_among(flattened, name) && !is_among(without_floats, name);
    cr_expect_eq(jvp_rule_of(&op) != NULL, needs_rule, "the derivative of %s", name);
    if (needs_rule && code != OP_RAGGED_DOT)
      cr_expect_not_null(batch_rule_of(&op), "the batching of %s", name);
    if (op_has_size_rule(&op) && !is_among(flattened, name))
      cr_expect_not_null(pad_rule_of(code), "the padding of %s", name);
  }
}

Test(api, a_long_chain_needs_no_recursion) {
  enum { LENGTH = 30000 };
  hlo_op *x = hlo_parameter(b, 0, hlo_shape_of(b, "f64[]"), "x"), *sum = x;
  for (int i = 1; i < LENGTH; i++) sum = hlo_add(b, sum, x);
  EXPECT_RUN(built(hlo_vmap(b, hlo_grad(b, hlo_build_computation(b, sum), NULL), 1, NULL)),
             ARGS("f64[1] {2}"), "(f64[1] {60000}, f64[1] {30000})", 0);
}

Test(api, calls_that_double_a_wide_tuple_meet_a_limit) {
  enum { WIDTH = 4096, LEVELS = 16 };
  hlo_op *copies[WIDTH], *x = hlo_parameter(b, 0, hlo_shape_of(b, "f32[]"), "x");
  for (int i = 0; i < WIDTH; i++) copies[i] = x;
  hlo_op *wide = hlo_tuple(b, copies, WIDTH);
  const hlo_computation *callee = NULL;
  for (int level = 0; level < LEVELS; level++) {
    hlo_builder *sub = hlo_builder_new("twice", b);
    hlo_op *value = hlo_parameter(sub, 0, hlo_op_shape(wide), NULL);
    for (int i = 0; callee && i < 2; i++) value = hlo_call(sub, callee, &value, 1);
    callee = hlo_build_computation(sub, value);
  }
  REFUSED(hlo_jvp(b, callee, NULL), "arrays between ops");
}

Test(api, a_failed_allocation_leaks_nothing) {
  hlo_module *module =
      module_around("p = pred[] parameter(0); x = f64[<=2] parameter(1); r = conditional(p, x, x), "
                    "true_computation=f, false_computation=f",
                    "f {;x = f64[<=2] parameter(0); r = sort(x), dimensions={0}, to_apply=lt;}");
  int64_t blocks = memory_live_blocks();
  for (int64_t allowed = 0, is_done = false; !is_done; allowed++) {
    memory_fail_after(allowed);
    hlo_builder *own = hlo_builder_new("own", NULL);
    const hlo_computation *result =
        hlo_vmap(own, hlo_vjp(own, hlo_import(own, module), NULL), 2, NULL);
    is_done = memory_failure_pending();
    memory_fail_after(-1);
    cr_assert(is_done ? result != NULL
                      : result || hlo_error_code(hlo_builder_error(own)) == HLO_OUT_OF_MEMORY);
    hlo_builder_free(own);
    cr_assert_eq(memory_live_blocks(), blocks);
  }
  hlo_module_release(module);
}
