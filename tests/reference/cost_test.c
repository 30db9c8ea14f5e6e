/* What programs cost, in counted work and in bytes, and how a run ends at a limit. */
#include "hlo/base/memory.h"
#include "interp/reference/reference.h"
#include "tests/reference/checks.h"
#include "tests/support/files.h"

static hlo_error *call_entry(run_context *run, const hlo_module *module, hlo_literal **result) {
  trap attempt;
  TRY (attempt) *result = hlo_literal_retain(reference_call(run, module->entry, NULL));
  return trap_end(&attempt);
}

static void expect_within(int64_t work, const char *text, const char *want) {
  hlo_module *module = module_of_ops(text);
  hlo_literal *result = NULL;
  OK(call_entry(&(run_context){.work_limit = work}, module, &result));
  TAKE_EXPECTING(result, want);
  hlo_module_release(module);
}

static const char cut_at_a_huge_bound[] = "two = s32[] constant(2)\n"
                                          "i = s32[1000000,1000000] iota(), iota_dimension=1\n"
                                          "b = s32[1000000,1000000] broadcast(two), dimensions={}\n"
                                          "sum = add(i, b)\n"
                                          "pair = tuple(sum, two)\n"
                                          "again = get-tuple-element(pair), index=0\n"
                                          "rows = set-dimension-size(again, two), dimensions={0}\n"
                                          "x = set-dimension-size(rows, two), dimensions={1}\n"
                                          "tied = multiply(x, b)\n"
                                          "corner = slice(i), slice={[0:1], [0:3]}\n"
                                          "ROOT t = tuple(tied, corner)";

Test(cost, broadcasts_and_iotas_cost_only_what_is_kept) {
  expect_within(1000, cut_at_a_huge_bound, "(s32[2,2] {{4, 6}, {4, 6}}, s32[1,3] {{0, 1, 2}})");
}

Test(cost, a_deferred_array_grows_with_zeros) {
  GIVES("i = s32[100] iota(), iota_dimension=0\n"
        "two = s32[] constant(2)\n"
        "four = s32[] constant(4)\n"
        "short = set-dimension-size(i, two), dimensions={0}\n"
        "ROOT long = set-dimension-size(short, four), dimensions={0}",
        "s32[4] {0, 1, 0, 0}", 0);
}

/* The loop's tuple is read again after the update, and the array passes through a reshape, a
 * branch and a call. */
static const char updating_loop[] = REDUCER(
    "sum", "s32",
    "add") "write {\n"
           " p = (s32[5000], s32[]) parameter(0)\n"
           " x = get-tuple-element(p), index=0\n"
           " i = get-tuple-element(p), index=1\n"
           " one = s32[1] reshape(i)\n"
           " y = dynamic-update-slice(x, one, i)\n"
           " ROOT z = scatter(y, one, one), update_window_dims={}, inserted_window_dims={0}, "
           "scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=sum\n"
           "}\n"
           "body {\n"
           " s = (s32[50,100], s32[]) parameter(0)\n"
           " x = get-tuple-element(s), index=0\n"
           " i = get-tuple-element(s), index=1\n"
           " flat = s32[5000] reshape(x)\n"
           " p = tuple(flat, i)\n"
           " y = conditional(i, p, p), branch_computations={write, write}\n"
           " z = s32[50,100] reshape(y)\n"
           " late = get-tuple-element(s), index=1\n"
           " one = s32[] constant(1)\n"
           " next = call(late, one), to_apply=sum\n"
           " ROOT r = tuple(z, next)\n"
           "}\n"
           "more {\n"
           " s = (s32[50,100], s32[]) parameter(0)\n"
           " i = get-tuple-element(s), index=1\n"
           " n = s32[] constant(5000)\n"
           " ROOT p = compare(i, n), direction=LT\n"
           "}\n"
           "ENTRY main {\n"
           " zero = s32[] constant(0)\n"
           " x = s32[50,100] broadcast(zero), dimensions={}\n"
           " s = tuple(x, zero)\n"
           " w = while(s), condition=more, body=body\n"
           " y = get-tuple-element(w), index=0\n"
           " ROOT total = reduce(y, zero), dimensions={0,1}, to_apply=sum\n"
           "}";

Test(cost, loops_update_in_place) { expect_within(5000 * 1000, updating_loop, "s32[] 24995000"); }

Test(cost, arguments_are_never_written) {
  hlo_module *module = module_of_ops("x = s32[2] parameter(0)\n"
                                     "u = s32[1] constant({9})\n"
                                     "i = s32[] constant(0)\n"
                                     "y = dynamic-update-slice(x, u, i)\n"
                                     "ROOT z = s32[1,2] reshape(y)");
  hlo_literal *argument = literal_of("s32[2] {1, 2}"), *result;
  OK(run_on(HLO_ENGINE_REFERENCE, module, &argument, 1, &result));
  TAKE_EXPECTING(result, "s32[1,2] {{9, 2}}");
  TAKE_EXPECTING(argument, "s32[2] {1, 2}");
  hlo_module_release(module);
}

Test(cost, cumulative_sums_are_linear) {
  expect_within(
      20000 * 20,
      REDUCER(
          "sum", "s32",
          "add") "ENTRY main {\n"
                 " zero = s32[] constant(0)\n"
                 " one = s32[] constant(1)\n"
                 " n = s32[] constant(20000)\n"
                 " all = s32[9000000] broadcast(one), dimensions={}\n"
                 " x = set-dimension-size(all, n), dimensions={0}\n"
                 " up = reduce-window(x, zero), window={size=9000000 pad=8999999_0}, to_apply=sum\n"
                 " down = reduce-window(up, zero), window={size=9000000 pad=0_8999999}, "
                 "to_apply=sum\n"
                 " ROOT y = slice(down), slice={[0:2]}\n"
                 "}",
      "s32[2] {200010000, 200009999}");
}

Test(cost, values_are_freed_at_their_last_use) {
  uint64_t peak;
  OK(run_text("i = f32[100000] iota(), iota_dimension=0\n"
              "a = reverse(i), dimensions={0}\n"
              "unused = negate(a)\n"
              "b = negate(a)\n"
              "c = negate(b)\n"
              "ROOT d = negate(c)",
              NULL, &(hlo_run_options){.peak_bytes = &peak}, NULL));
  cr_assert_lt(peak, 3 * 400000);
}

Test(cost, limits_name_the_op) {
  RUN_FAILS("ROOT huge = f32[1000000,1000000] iota(), iota_dimension=0", "huge = iota(): ");
  FAILS(run_text("i = f32[100000] iota(), iota_dimension=0\n"
                 "ROOT twice = concatenate(i, i), dimensions={0}",
                 NULL, &(hlo_run_options){.memory_limit = 1000000}, NULL),
        "twice = concatenate(f32[100000], f32[100000]): ");
  FAILS(run_text("same {\n ROOT p = pred[] parameter(0)\n}\n"
                 "ENTRY main {\n"
                 " yes = pred[] constant(true)\n"
                 " ROOT w = while(yes), condition=same, body=same\n"
                 "}",
                 NULL, &(hlo_run_options){.timeout_seconds = 0.01}, NULL),
        "): the run passed its time limit");
}

static hlo_error *call_and_release(void *module) {
  hlo_literal *result = NULL;
  hlo_error *error = call_entry(&(run_context){0}, module, &result);
  hlo_literal_release(result);
  return error;
}

Test(cost, every_failed_allocation_is_an_error_that_leaks_nothing) {
  hlo_module *module = module_of_ops(cut_at_a_huge_bound);
  fail_each_allocation(call_and_release, module);
  hlo_module_release(module);
}
