/* Random programs, run on every pair of sizes, against what inference says of each of their ops. */
#include "hlo/ir.h"
#include "tests/support/observer.h"

#include <inttypes.h>

enum { N_BOUND = 5, M_BOUND = 3, MOST_VALUES = 64 };

static const hlo_type types[] = {HLO_S32, HLO_S32,  HLO_S32,     HLO_S8,  HLO_U8,
                                 HLO_S4,  HLO_U32,  HLO_S64,     HLO_U64, HLO_PRED,
                                 HLO_F32, HLO_BF16, HLO_F8E4M3FN};

/* A computation being written. Value i is named v<i>; a bound below 0 marks a scalar. */
typedef struct program {
  uint64_t *seed;
  text *callees, body;
  int *names;
  struct value {
    hlo_type type;
    int64_t bound;
  } values[MOST_VALUES * 8];
  int count;
} program;

static int64_t pick(program *p, int64_t lowest, int64_t highest) {
  return random_between(p->seed, lowest, highest);
}

#define ANY_OF(p, array) (array)[pick(p, 0, (int64_t)COUNT_OF(array) - 1)]

static int emit(program *p, hlo_type type, int64_t bound, const char *format, ...) {
  const char *dims =
      bound < 0 ? "" : arena_printf(scratch(), "%s%" PRId64, pick(p, 0, 3) ? "<=" : "", bound);
  text_printf(&p->body, "v%d = %s[%s] ", p->count, type_name(type), dims);
  va_list arguments;
  va_start(arguments, format);
  text_vprintf(&p->body, format, arguments);
  va_end(arguments);
  text_add_char(&p->body, '\n');
  p->values[p->count] = (struct value){type, bound};
  return p->count++;
}

static int constant(program *p, hlo_type type) {
  static const int64_t numbers[] = {0,  1,  1,  2,   2,   3,    4,   7,         -1,
                                    -2, -3, 31, 100, 127, -128, 257, INT32_MAX, INT32_MIN};
  int number = emit(p, HLO_S32, -1, "constant(%" PRId64 ")", ANY_OF(p, numbers));
  return type == HLO_S32 ? number : emit(p, type, -1, "convert(v%d)", number);
}

/* An existing value, usually a recent one, made to have this type and bound. */
static int operand(program *p, hlo_type type, int64_t bound) {
  int v = -1;
  for (int tries = 0; tries < 6 && (v < 0 || p->values[v].bound != bound); tries++)
    v = (int)pick(p, tries % 2 || p->count < 6 ? 0 : p->count - 6, p->count - 1);
  if (pick(p, 0, 4) == 0 || (p->values[v].bound != bound && p->values[v].bound >= 0))
    v = constant(p, type);
  if (p->values[v].type != type) v = emit(p, type, p->values[v].bound, "convert(v%d)", v);
  return p->values[v].bound == bound ? v : emit(p, type, bound, "broadcast(v%d), dimensions={}", v);
}

static int elementwise(program *p, hlo_type type, int64_t bound) {
  static const char *const directions[] = {"EQ", "NE", "LT", "LE", "GT", "GE"};
  static const opcode common[] = {OP_ADD,     OP_SUBTRACT, OP_MULTIPLY,
                                  OP_MINIMUM, OP_MAXIMUM,  OP_DIVIDE};
  int a = operand(p, type, bound), b = operand(p, type, bound);
  for (;;) {
    opcode code = pick(p, 0, 9) ? (opcode)pick(p, 0, OPCODE_COUNT - 1) : ANY_OF(p, common);
    const op_info *row = &op_table[code];
    if (code == OP_SELECT)
      return emit(p, type, bound, "select(v%d, v%d, v%d)", operand(p, HLO_PRED, bound), a, b);
    if (code == OP_CLAMP)
      return emit(p, type, bound, "clamp(v%d, v%d, v%d)", operand(p, type, -1), a, b);
    if (code == OP_COMPARE)
      return emit(p, HLO_PRED, bound, "compare(v%d, v%d), direction=%s", a, b,
                  ANY_OF(p, directions));
    if (!(row->flags & ELEMENTWISE) || !type_is(type, row->kinds) || row->attributes[0] ||
        code == OP_COMPLEX || code == OP_STOCHASTIC_CONVERT)
      continue;
    if (row->arity == 1)
      return emit(p, code == OP_IS_FINITE ? HLO_PRED : type, bound, "%s(v%d)", row->name, a);
    if (row->arity == 3) return emit(p, type, bound, "%s(v%d, v%d, v%d)", row->name, a, b, a);
    return emit(p, type, bound, "%s(v%d, v%d)", row->name, a, b);
  }
}

static int reducer(program *p, hlo_type type) {
  static const char *const ops[] = {"add", "add", "multiply", "maximum", "minimum"};
  text_printf(p->callees, "f%d { a = %s[] parameter(0) b = %s[] parameter(1) c = %s(a, b) %s }\n",
              *p->names, type_name(type), type_name(type), ANY_OF(p, ops),
              pick(p, 0, 3) ? "" : "d = maximum(c, b)");
  return (*p->names)++;
}

static int array_op(program *p, hlo_type type, int64_t bound) {
  int x = operand(p, type, bound), index = operand(p, HLO_S32, -1), fill = operand(p, type, -1);
  int64_t part = pick(p, 1, bound), start = pick(p, 0, bound - part), low = pick(p, -1, 2);
  switch (pick(p, 0, 13)) {
  case 0:
    return emit(p, type, bound, "set-dimension-size(v%d, v%d), dimensions={0}", x,
                emit(p, HLO_S32, -1, "remainder(v%d, v%d)", index,
                     emit(p, HLO_S32, -1, "constant(%" PRId64 ")", bound + 1)));
  case 1: return emit(p, HLO_S32, -1, "get-dimension-size(v%d), dimensions={0}", x);
  case 2:
    return emit(p, type, (part + 1) / 2, "slice(v%d), slice={[%" PRId64 ":%" PRId64 ":2]}", x,
                start, start + part);
  case 3:
    return emit(p, type, bound + M_BOUND, "concatenate(v%d, v%d), dimensions={0}", x,
                operand(p, type, M_BOUND));
  case 4:
    return emit(p, type, 2 * bound + low, "pad(v%d, v%d), padding=%" PRId64 "_1_1", x, fill, low);
  case 5: return emit(p, type, bound, "reverse(v%d), dimensions={0}", x);
  case 6:
    return emit(p, type, part, "dynamic-slice(v%d, v%d), dynamic_slice_sizes={%" PRId64 "}", x,
                index, part);
  case 7:
    return emit(p, type, bound, "dynamic-update-slice(v%d, v%d, v%d)", x, operand(p, type, part),
                index);
  case 8:
    return emit(p, type, -1, "reduce(v%d, v%d), dimensions={0}, to_apply=f%d", x, fill,
                reducer(p, type));
  case 9:
    return emit(p, type, bound, "reduce-window(v%d, v%d), window={size=2 pad=1_0}, to_apply=f%d", x,
                fill, reducer(p, type));
  case 10:
    return emit(p, type, M_BOUND,
                "gather(v%d, v%d), offset_dims={}, collapsed_slice_dims={0}, "
                "start_index_map={0}, index_vector_dim=1, slice_sizes={1}",
                x, operand(p, HLO_S32, M_BOUND));
  case 11:
    return emit(p, type, bound,
                "scatter(v%d, v%d, v%d), update_window_dims={}, inserted_window_dims={0}, "
                "scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=f%d",
                x, operand(p, HLO_S32, M_BOUND), operand(p, type, M_BOUND), reducer(p, type));
  case 12:
    return emit(p, type, pick(p, 0, 1) ? bound : -1, "rng(v%d, v%d), distribution=rng_uniform",
                fill, operand(p, type, -1));
  default:
    return emit(p, type, -1, "dot(v%d, v%d), lhs_contracting_dims={0}, rhs_contracting_dims={0}", x,
                operand(p, type, bound));
  }
}

static void add_ops(program *p, int count, int depth);

#define STATE "(s32[], s32[], s32[], s32[<=5])"

static void unpack_state(program *p, const char *tuple) {
  for (int i = 0; i < 4; i++)
    emit(p, HLO_S32, i < 3 ? -1 : N_BOUND, "get-tuple-element(%s), index=%d", tuple, i);
}

/* A computation on the state. In a loop's body, its first two elements are a counter and a limit.
 */
static int state_function(program *outer, int64_t step, int depth) {
  program *p = NEW(scratch(), program);
  *p = (program){outer->seed, outer->callees, {.memory = scratch()}, outer->names, .count = 0};
  unpack_state(p, "state");
  add_ops(p, 3, depth + 1);
  int counter = step ? emit(p, HLO_S32, -1, "add(v0, v%d)",
                            emit(p, HLO_S32, -1, "constant(%" PRId64 ")", step))
                     : operand(p, HLO_S32, -1);
  int other = operand(p, HLO_S32, -1), array = operand(p, HLO_S32, N_BOUND);
  text_printf(p->callees,
              "f%d {\nstate = " STATE " parameter(0)\n%sROOT r = tuple(v%d, v1, v%d, v%d)\n}\n",
              *p->names, p->body.at, counter, other, array);
  return (*p->names)++;
}

static void control_flow(program *p, int depth) {
  int name = (*p->names)++;
  int limit = emit(p, HLO_S32, -1, "remainder(v%d, v%d)", operand(p, HLO_S32, -1),
                   emit(p, HLO_S32, -1, "constant(6)"));
  int start = emit(p, HLO_S32, -1, "constant(%" PRId64 ")", pick(p, -2, 3));
  int other = operand(p, HLO_S32, -1), array = operand(p, HLO_S32, N_BOUND),
      truth = operand(p, HLO_PRED, -1);
  text_printf(&p->body, "t%d = tuple(v%d, v%d, v%d, v%d)\n", name, start, limit, other, array);
  if (pick(p, 0, 2)) {
    static const char *const tests[][2] = {{"GT", "GE"}, {"LT", "LE"}};
    bool rises = pick(p, 0, 1);
    text_printf(p->callees,
                "f%d { s = " STATE " parameter(0) i = get-tuple-element(s), index=0 "
                "n = get-tuple-element(s), index=1 c = compare(i, n), direction=%s }\n",
                name, ANY_OF(p, tests[rises]));
    int body = state_function(p, (rises ? 1 : -1) * pick(p, 1, 2), depth);
    text_printf(&p->body, "w%d = while(t%d), condition=f%d, body=f%d\n", name, name, name, body);
  } else {
    int first = state_function(p, 0, depth), second = state_function(p, 0, depth);
    text_printf(&p->body,
                "w%d = conditional(v%d, t%d, t%d), true_computation=f%d, false_computation=f%d\n",
                name, truth, name, name, first, second);
  }
  unpack_state(p, arena_printf(scratch(), "w%d", name));
}

static void add_ops(program *p, int count, int depth) {
  while (count-- > 0) {
    struct value model = p->values[pick(p, 0, p->count - 1)];
    hlo_type type = pick(p, 0, 2) ? model.type : ANY_OF(p, types);
    int64_t kind = pick(p, 0, 19);
    if (kind == 0 && depth < 2)
      control_flow(p, depth);
    else if (kind < 9)
      array_op(p, type, model.bound > 0 && model.bound < 40 ? model.bound : N_BOUND);
    else
      elementwise(p, type, model.bound);
  }
}

static const char *random_program(uint64_t seed) {
  text callees = {.memory = scratch()};
  int names = 0;
  program *p = NEW(scratch(), program);
  *p = (program){&seed, &callees, {.memory = scratch()}, &names, .count = 0};
  emit(p, HLO_S32, -1, "get-dimension-size(x), dimensions={0}");
  emit(p, HLO_S32, -1, "get-dimension-size(y), dimensions={0}");
  emit(p, HLO_S32, -1, "parameter(2)");
  emit(p, HLO_S32, N_BOUND, "copy(x)");
  emit(p, HLO_S32, M_BOUND, "copy(y)");
  emit(p, HLO_S32, N_BOUND, "copy(table)");
  /* Short arrays whose elements are known, and not zero, show up a wrong position or a missed zero.
   */
  emit(p, HLO_S32, N_BOUND, "set-dimension-size(long, v0), dimensions={0}");
  emit(p, HLO_S32, M_BOUND, "set-dimension-size(short, v1), dimensions={0}");
  emit(p, HLO_S32, N_BOUND, "set-dimension-size(long, v1), dimensions={0}");
  add_ops(p, 14, 0);
  return arena_printf(
      scratch(),
      "%sENTRY main {\nx = s32[<=5] parameter(0)\ny = s32[<=3] parameter(1)\n"
      "table = s32[5] constant({4, -7, 0, 2, 90})\nlong = s32[5] constant({3, 9, 4, 6, 5})\n"
      "short = s32[3] constant({-2, -8, -5})\n%s}\n",
      text_string(&callees), p->body.at);
}

static void check_every_size(const char *source, uint64_t seed, size_t *checked) {
  static const int32_t extremes[] = {0, 1, -1, 3, 127, -129, 300, INT32_MAX, INT32_MIN};
  hlo_module *module = module_of(source);
  hlo_inference *inference;
  OK(hlo_inference_new(&inference));
  for (int64_t n = 0; n <= N_BOUND; n++)
    for (int64_t m = 0; m <= M_BOUND; m++) {
      hlo_literal *arguments[3] = {random_literal(&seed, HLO_S32, &n, 1),
                                   random_literal(&seed, HLO_S32, &m, 1)};
      OK(hlo_literal_new(HLO_S32, NULL, 0, &extremes[random_bits(&seed) % COUNT_OF(extremes)],
                         &arguments[2]));
      hlo_error *error = run_against_inference(module, inference, arguments, 3, checked);
      if (error)
        cr_assert_fail("%s at n=%d m=%d in\n%s", hlo_error_message(error), (int)n, (int)m, source);
      for (size_t i = 0; i < COUNT_OF(arguments); i++) hlo_literal_release(arguments[i]);
    }
  hlo_inference_free(inference);
  hlo_module_release(module);
}

Test(inference, is_sound_on_random_programs) {
  enum { PROGRAMS = 1000 };
  size_t checked = 0;
  for (uint64_t seed = 1; seed <= PROGRAMS; seed++) {
    trap attempt;
    TRY (attempt) check_every_size(random_program(seed), seed, &checked);
    OK(trap_end(&attempt));
  }
  cr_assert_gt(checked, (size_t)PROGRAMS * 24 * 14);
}
