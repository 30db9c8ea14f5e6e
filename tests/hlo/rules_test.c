/* The shape rules: what they infer, what the verifier refuses, and sizes at run time. */
#include "hlo/shape_rule.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <string.h>

static const char frame[] =
    "sum { a = f32[] parameter(0) b = f32[] parameter(1) ROOT c = add(a, b) }\n"
    "less { a = f32[] parameter(0) b = f32[] parameter(1) ROOT c = compare(a, b), direction=LT }\n"
    "same { ROOT a = f32[<=8] parameter(0) }\n"
    "ENTRY e { v = f32[<=8] parameter(0) w = f32[8] parameter(1) m = f32[<=8,3] parameter(2)\n"
    "i = s32[] parameter(3) k = s32[<=4,1] parameter(4) z = f32[] parameter(5) u = f32[<=8] "
    "parameter(6)\n"
    "square = f32[<=3,3] parameter(7) image = f32[<=2,<=8,3] parameter(8) taps = f32[3,3,5] "
    "parameter(9)\n"
    "q = pred[] parameter(10)\nROOT r = %s }";

static hlo_error *read_op(const char *op, hlo_module **module) {
  char source[2048];
  int size = snprintf(source, sizeof source, frame, op);
  return hlo_module_read(source, (size_t)size, NULL, module);
}

#define ROWS "offset_dims={1}, collapsed_slice_dims={0}, start_index_map={0}, index_vector_dim=1"
#define LABELS "dim_labels=b0f_0io->b0f"

Test(rules, mark_exactly_the_dimensions_that_can_vary) {
  static const char *const cases[][2] = {
      {"f32[8] add(v, w)", "f32[<=8]"},
      {"f32[<=8] add(w, w)", "f32[8]"},
      {"f32[4,2] reshape(v)", "f32[<=4,2]"},
      {"f32[2,<=4] reshape(v)", "f32[2,<=4]"},
      {"f32[1,24] reshape(m)", "f32[1,<=24]"},
      {"f32[16] concatenate(w, v), dimensions={0}", "f32[<=16]"},
      {"f32[1] slice(v), slice={[2:3]}", "f32[1]"},
      {"f32[3] slice(v), slice={[2:7:2]}", "f32[<=3]"},
      {"f32[3] dynamic-slice(v, i), dynamic_slice_sizes={3}", "f32[3]"},
      {"f32[8] dynamic-update-slice(w, v, i)", "f32[<=8]"},
      {"f32[4,3] gather(m, k), " ROWS ", slice_sizes={1,3}", "f32[<=4,3]"},
      {"f32[3] dot(v, m), lhs_contracting_dims={0}, rhs_contracting_dims={0}", "f32[3]"},
      {"f32[2,3,5] convolution(image, taps), window={size=3 stride=2}, " LABELS, "f32[<=2,<=3,5]"},
      {"f32[3,3] cholesky(square)", "f32[<=3,<=3]"},
      {"(f32[2], s32[2]) topk(v), k=2", "(f32[2], s32[2])"},
      {"u8[8,4] bitcast-convert(v)", "u8[<=8,4]"},
      {"c64[5] fft(v), fft_type=RFFT, fft_length={8}", "c64[5]"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    hlo_module *module;
    OK(read_op(cases[i][0], &module));
    trap attempt;
    TRY (attempt)
      cr_expect_str_eq(shape_string(shape_infer(scratch(), module->entry->root)), cases[i][1], "%s",
                       cases[i][0]);
    OK(trap_end(&attempt));
    hlo_module_release(module);
  }
}

Test(verifier, names_the_op_and_the_cause) {
  static const char *const cases[][2] = {
      {"f32[8] add(v, m)",
       "r = add(f32[<=8], f32[<=8,3]): operands 0 and 1 differ in their dimensions"},
      {"f32[] add(z, i)", "differ in element type"},
      {"f32[7] negate(v)", "its result is f32[<=8], but is declared as f32[7]"},
      {"f32[8] negate(v, v)", "operand"},
      {"s32[] sine(i)", "not defined on s32"},
      {"pred[] compare(i, i), direction=LT, type=TOTALORDER", "does not suit s32"},
      {"f32[7] reshape(v)", "has 7 elements"},
      {"f32[8,3] broadcast(v), dimensions={1}", "must equal dimension 1"},
      {"f32[3,8] transpose(m), dimensions={1,1}", "a second time"},
      {"f32[8] reverse(v), dimensions={40}", "out of range"},
      {"f32[9] slice(v), slice={[0:9]}", "does not lie within"},
      {"f32[8] slice(v), slice={[0:8:0]}", "stride"},
      {"f32[8] pad(v, z), padding=0_0_9223372036854775807", "too large"},
      {"f32[0] pad(v, z), padding=-9_0", "negative"},
      {"f32[9] dynamic-slice(v, i), dynamic_slice_sizes={9}", "do not fit"},
      {"f32[3] dynamic-slice(v, z), dynamic_slice_sizes={3}", "integer scalar"},
      {"f32[4,3] gather(m, k), " ROWS ", slice_sizes={2,3}", "must be 1"},
      {"f32[] reduce(v, z), dimensions={0}, to_apply=less", "less must return f32[]"},
      {"f32[8] sort(v), dimensions={0}, to_apply=sum", "sum must return pred[]"},
      {"f32[8] reduce-window(v, z), window={size=1 stride=0}, to_apply=sum", "must be positive"},
      {"f32[8] dot(v, m), lhs_contracting_dims={0}, rhs_contracting_dims={1}", "must be equal"},
      {"f32[2,7,5] convolution(image, taps), window={size=2}, " LABELS, "the kernel's size"},
      {"f32[2,6,5] convolution(image, taps), window={size=3}, feature_group_count=3, " LABELS,
       "feature_group_count"},
      {"f32[8] call(m), to_apply=same", "parameter 0 of same"},
      {"f32[8] while(v), condition=same, body=same", "same must return pred[]"},
      {"f32[8] conditional(i, v), branch_computations={same, same}", "takes 3 operands"},
      {"f32[8] get-tuple-element(v), index=0", "must be a tuple"},
      {"f32[8,3]{0,0} copy(m)", "layout"},
      {"f32[] parameter(12)", "numbered from 0"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    hlo_module *module;
    hlo_error *error = read_op(cases[i][0], &module);
    cr_expect_not_null(strstr(hlo_error_message(error), cases[i][1]), "%s: %s", cases[i][0],
                       hlo_error_message(error));
    hlo_error_free(error);
    hlo_module_release(module);
  }
}

typedef struct first_sizes {
  const hlo_op *op;
  int64_t at[2];
} first_sizes;

static known_size first_size(const void *context, size_t operand, int dimension) {
  const first_sizes *given = context;
  int64_t size = dimension == OPERAND_VALUE ? given->at[1]
                 : dimension == 0 && operand < 2
                     ? given->at[operand]
                     : operand_shape(given->op, operand)->dims[dimension];
  return (known_size){.least = size, .most = size};
}

/* The sizes of the result, when the first dimensions of the first two operands are as given. */
static const char *resolved(const hlo_op *op, bool strict, int64_t first, int64_t second) {
  first_sizes given = {op, {first, second}};
  const size_rule *rule = size_rule_of(
      op, &(size_question){first_size, &given, strict ? SIZES_STRICT : SIZES_CUT, false});
  const size_requirement *unmet = rule->requirements.at;
  if (unmet) size_requirement_fail(op, unmet, unmet->a->least, unmet->b->least);
  hlo_shape result = shape_scalar(op->shape->type);
  for (int d = 0; d < op->shape->rank; d++) shape_append(&result, rule->result[d]->least, false);
  return shape_string(&result);
}

/* Comments give the rules' numbers in docs/dynamic-shapes.md. */
Test(rules, give_actual_sizes) {
  static const struct {
    const char *op;
    int64_t first, second;
    const char *result, *strict_error;
  } cases[] = {
      /* S3, S5 */
      {"add(v, u)", 3, 5, "f32[3]", "sizes 3 and 5 of dimension 0 must be equal"},
      /* S4 */
      {"add(v, u)", 1, 5, "f32[5]", NULL},
      {"add(v, u)", 1, 0, "f32[0]", NULL},
      {"add(v, w)", 1, 8, "f32[1]", NULL},
      /* S1 */
      {"add(v, w)", 1, 4, "f32[4]", NULL},
      /* S12 */
      {"f32[4,2] reshape(v)", 5, 0, "f32[2,2]", NULL},
      /* S15 */
      {"pad(v, z), padding=1_-3_1", 4, 0, "f32[5]", NULL},
      {"pad(v, z), padding=1_-3_1", 1, 0, "f32[0]", NULL},
      /* S16 */
      {"slice(v), slice={[2:7:2]}", 5, 0, "f32[2]", NULL},
      {"slice(v), slice={[2:7:2]}", 1, 0, "f32[0]", NULL},
      {"slice(v), slice={[2:3]}", 0, 0, "f32[1]", NULL},
      /* S17 */
      {"dynamic-slice(v, i), dynamic_slice_sizes={8}", 3, 0, "f32[3]", NULL},
      /* S18 */
      {"dynamic-update-slice(v, u, i)", 3, 6, "f32[6]", NULL},
      /* S6, S31 */
      {"set-dimension-size(v, i), dimensions={0}", 3, -2, "f32[0]", NULL},
      /* S21 */
      {"reduce-window(v, z), window={size=3 stride=2}, to_apply=sum", 6, 0, "f32[2]", NULL},
      {"reduce-window(v, z), window={size=3 stride=2}, to_apply=sum", 2, 0, "f32[0]", NULL},
      /* S25 */
      {"dot(v, m), lhs_contracting_dims={0}, rhs_contracting_dims={0}", 2, 4, "f32[3]",
       "in a strict run"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    hlo_module *module;
    OK(read_op(cases[i].op, &module));
    for (int strict = 0; strict < 2; strict++) {
      trap attempt;
      TRY (attempt)
        cr_expect_str_eq(resolved(module->entry->root, strict, cases[i].first, cases[i].second),
                         cases[i].result, "case %zu", i);
      if (strict && cases[i].strict_error)
        FAILS(trap_end(&attempt), cases[i].strict_error);
      else
        OK(trap_end(&attempt));
    }
    hlo_module_release(module);
  }
}

Test(rules, a_size_above_its_bound_names_the_op_the_size_and_the_bound) {
  hlo_module *module = module_of("ENTRY e { x = f32[2] parameter(0) n = s32[] parameter(1)\n"
                                 "ROOT cut = f32[<=2] set-dimension-size(x, n), dimensions={0} }");
  EXPECT_RUN_FAILS(
      module, ARGS("f32[2] {1, 2}", "s32[] 3"),
      "cut = set-dimension-size(f32[2], s32[]): size 3 of dimension 0 is above its bound 2");
  hlo_module_release(module);
}
