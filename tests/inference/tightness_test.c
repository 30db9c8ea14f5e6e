/* Random scalar expressions: inference must hold of every run, and be no looser than plain interval
 * arithmetic, which is worked out here independently. */
#include "hlo/ir.h"
#include "tests/support/observer.h"

#include <inttypes.h>

typedef struct span {
  int64_t low, high;
} span;

static const span any_s32 = {INT32_MIN, INT32_MAX};
static const char *const ops[] = {"add",    "subtract", "multiply", "minimum", "maximum",
                                  "divide", "negate",   "abs",      "narrow"};

static int64_t apply(size_t op, int64_t a, int64_t b) {
  const int64_t results[] = {
      a + b, a - b, a * b, a < b ? a : b, a > b ? a : b, b ? a / b : -1, -a, a < 0 ? -a : a, a};
  return results[op];
}

/* Each op is monotonic between the ends of its operands' ranges and the points around zero. */
static span plain_interval(size_t op, span a, span b) {
  const int64_t lefts[] = {a.low, a.high, 0}, rights[] = {b.low, b.high, -1, 0, 1};
  span result = {INT64_MAX, INT64_MIN};
  for (size_t i = 0; i < COUNT_OF(lefts); i++)
    for (size_t k = 0; k < COUNT_OF(rights); k++) {
      if (lefts[i] < a.low || lefts[i] > a.high || rights[k] < b.low || rights[k] > b.high)
        continue;
      int64_t value = apply(op, lefts[i], rights[k]);
      result = (span){value < result.low ? value : result.low,
                      value > result.high ? value : result.high};
    }
  span limits = op + 1 == COUNT_OF(ops) ? (span){INT8_MIN, INT8_MAX} : any_s32;
  return result.low < limits.low || result.high > limits.high ? limits : result;
}

enum { LEAVES = 7, VALUES = 24 };

static const char *random_expression(uint64_t *seed, span *spans) {
  text out = {.memory = scratch()};
  text_add(&out,
           "ENTRY e { x = s32[<=8] parameter(0) y = s32[<=5] parameter(1)\n"
           "v0 = get-dimension-size(x), dimensions={0} v1 = get-dimension-size(y), dimensions={0}\n"
           "v2 = s32[] parameter(2)\n");
  spans[0] = (span){0, 8}, spans[1] = (span){0, 5}, spans[2] = any_s32;
  for (int v = 3; v < LEAVES; v++) {
    int64_t value = v == 3 ? INT32_MAX - random_between(seed, 0, 9) : random_between(seed, -40, 40);
    text_printf(&out, "v%d = s32[] constant(%" PRId64 ")\n", v, value);
    spans[v] = (span){value, value};
  }
  for (int v = LEAVES; v < VALUES; v++) {
    size_t op = random_bits(seed) % COUNT_OF(ops);
    int a = (int)random_between(seed, 0, v - 1), b = (int)random_between(seed, 0, v - 1);
    if (op + 1 == COUNT_OF(ops))
      text_printf(&out, "b%d = s8[] convert(v%d) v%d = s32[] convert(b%d)\n", v, a, v, v);
    else if (op + 3 >= COUNT_OF(ops))
      text_printf(&out, "v%d = %s(v%d)\n", v, ops[op], a);
    else
      text_printf(&out, "v%d = %s(v%d, v%d)\n", v, ops[op], a, b);
    spans[v] = plain_interval(op, spans[a], spans[b]);
  }
  text_add(&out, "}");
  return out.at;
}

static int32_t bound_of(hlo_inference *inference, const hlo_op *op, hlo_question question) {
  hlo_literal *answer;
  OK(hlo_infer(inference, op, question, &answer));
  int32_t bound = *(const int32_t *)hlo_literal_data(answer);
  hlo_literal_release(answer);
  return bound;
}

static void check_expression(uint64_t seed) {
  static const int32_t extremes[] = {0, -1, 200, INT32_MAX, INT32_MIN};
  span spans[VALUES];
  const char *source = random_expression(&seed, spans);
  hlo_module *module = module_of(source);
  hlo_inference *inference;
  OK(hlo_inference_new(&inference));
  size_t v = 0, checked = 0;
  for (size_t i = 0; i < module->entry->op_count; i++) {
    const hlo_op *op = module->entry->ops[i];
    if (op->name[0] != 'v') continue;
    cr_assert(bound_of(inference, op, HLO_LOWER_BOUND) >= spans[v].low &&
                  bound_of(inference, op, HLO_UPPER_BOUND) <= spans[v].high,
              "%s is looser than plain intervals in\n%s", op->name, source);
    v++;
  }
  for (int64_t n = 0; n <= 8; n++)
    for (int64_t m = 0; m <= 5; m++) {
      hlo_literal *arguments[] = {
          literal_zeros(&(hlo_shape){.type = HLO_S32, .rank = 1, .dims = {n}}),
          literal_zeros(&(hlo_shape){.type = HLO_S32, .rank = 1, .dims = {m}}),
          literal_scalar(HLO_S32,
                         (scalar){.s = extremes[random_bits(&seed) % COUNT_OF(extremes)]})};
      hlo_error *error = run_against_inference(module, inference, arguments, 3, &checked);
      if (error) cr_assert_fail("%s in\n%s", hlo_error_message(error), source);
    }
  cr_assert(v == VALUES && checked > 0);
  hlo_inference_free(inference);
  hlo_module_release(module);
}

Test(inference, is_sound_and_no_looser_than_plain_intervals) {
  for (uint64_t seed = 1; seed <= 100; seed++) {
    trap attempt;
    TRY (attempt) check_expression(seed);
    OK(trap_end(&attempt));
  }
}
