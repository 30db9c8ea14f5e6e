#include "tests/codegen/random_loop.h"

#include "hlo/base/text.h"
#include "tests/codegen/helpers.h"

enum { SCALAR = 0, MOST_DEPTH = 3 };

/* On either side of each length at which the generator changes its ways. */
static const int64_t lengths[] = {SCALAR, SCALAR, SCALAR, 2,   4,   6,   8,    16,  20,
                                  36,     64,     100,    256, 300, 520, 1000, 2100};
static const hlo_type types[] = {HLO_F32,  HLO_F32, HLO_F64,  HLO_S32, HLO_S32, HLO_U32, HLO_S64,
                                 HLO_PRED, HLO_S8,  HLO_BF16, HLO_F64, HLO_U64, HLO_C64, HLO_C128};

typedef struct value {
  const char *name;
  hlo_type type;
  int64_t length;
} value;

typedef VECTOR(value) value_vector;

typedef struct writer {
  uint64_t seed;
  int names;
  VECTOR(const char *) computations;
} writer;

typedef struct body {
  writer *w;
  int depth;
  VECTOR(const char *) lines;
  value_vector values;
} body;

static int64_t below(body *b, int64_t limit) { return random_between(&b->w->seed, 0, limit - 1); }
#define ONE_OF(b, array) ((array)[below(b, COUNT_OF(array))])

static const char *shape_of(hlo_type type, int64_t length) {
  return length ? FORMAT("%s[%d]", type_name(type), (int)length) : FORMAT("%s[]", type_name(type));
}

static const char *joined(const char *const *parts, size_t count, const char *between) {
  if (count < 2) return count ? *parts : "";
  return FORMAT("%s%s%s", joined(parts, count / 2, between), between,
                joined(parts + count / 2, count - count / 2, between));
}

static const char *line(body *b, const char *shape, const char *text) {
  const char *name = FORMAT("v%d", b->w->names++);
  PUSH(scratch(), b->lines, FORMAT("  %s = %s %s", name, shape, text));
  return name;
}

static value add(body *b, hlo_type type, int64_t length, const char *text) {
  value made = {line(b, shape_of(type, length), text), type, length};
  PUSH(scratch(), b->values, made);
  return made;
}

static const char *finish(body *b) {
  const char *name = FORMAT("c%d", b->w->names++);
  b->lines.at[b->lines.count - 1] = FORMAT("  ROOT%s", b->lines.at[b->lines.count - 1]);
  const char *text = FORMAT("%s%s {\n%s\n}", b->depth ? "" : "ENTRY ", name,
                            joined(b->lines.at, b->lines.count, "\n"));
  PUSH(scratch(), b->w->computations, text);
  return name;
}

static const char *constant(body *b, hlo_type type, int64_t number) {
  const char *text = type == HLO_PRED ? (number % 2 ? "true" : "false") : FORMAT("%d", (int)number);
  if (type_is(type, KIND_COMPLEX)) text = FORMAT("(%s, 0)", text);
  return line(b, shape_of(type, SCALAR), FORMAT("constant(%s)", text));
}

static value any(body *b) {
  int64_t count = (int64_t)b->values.count;
  return b->values.at[below(b, 2) ? below(b, count) : count - 1 - below(b, count < 5 ? count : 5)];
}

static value pick(body *b, hlo_type type, int64_t length);

static const char *index_below(body *b, int64_t limit) {
  return below(b, 4) ? pick(b, HLO_S32, SCALAR).name : constant(b, HLO_S32, below(b, limit));
}

static value window_of(body *b, value from, int64_t length) {
  int64_t size = length ? length : 1;
  const char *window = line(b, shape_of(from.type, size),
                            FORMAT("dynamic-slice(%s, %s), dynamic_slice_sizes={%d}", from.name,
                                   index_below(b, from.length), (int)size));
  return add(b, from.type, length, FORMAT("reshape(%s)", window));
}

static value pick(body *b, hlo_type type, int64_t length) {
  for (int tries = 0; tries < 12; tries++) {
    value v = any(b);
    if (v.length == length && v.type == type) return v;
    if (v.length == length && v.type + type == HLO_S32 + HLO_U32 && type_size(v.type) == 4 &&
        type_size(type) == 4)
      return add(b, type, length, FORMAT("bitcast-convert(%s)", v.name));
    if (v.length == length && tries > 5) return add(b, type, length, FORMAT("convert(%s)", v.name));
    if (v.length > length && v.type == type && tries > 3) return window_of(b, v, length);
  }
  if (!length) return (value){constant(b, type, below(b, 9)), type, SCALAR};
  if (type != HLO_PRED && !below(b, 3)) return add(b, type, length, "iota(), iota_dimension=0");
  return add(b, type, length, FORMAT("broadcast(%s), dimensions={}", pick(b, type, SCALAR).name));
}

static value element_wise(body *b, value a) {
  static const char *const on_floats[] = {"add",     "subtract", "multiply", "add",
                                          "maximum", "minimum",  "divide",   "atan2"};
  static const char *const on_integers[] = {"add",       "subtract",   "multiply",
                                            "xor",       "maximum",    "divide",
                                            "remainder", "shift-left", "shift-right-logical"};
  static const char *const on_truths[] = {"and", "or", "xor"}, *const functions[] = {"tanh", "sine",
                                                                                     "negate",
                                                                                     "floor"};
  if (type_is(a.type, KIND_FLOAT) && !below(b, 5))
    return add(b, a.type, a.length, FORMAT("%s(%s)", ONE_OF(b, functions), a.name));
  const char *op = a.type == HLO_PRED              ? ONE_OF(b, on_truths)
                   : type_is(a.type, KIND_COMPLEX) ? on_floats[below(b, 3)]
                   : type_is(a.type, KIND_FLOAT)   ? ONE_OF(b, on_floats)
                                                   : ONE_OF(b, on_integers);
  return add(b, a.type, a.length, FORMAT("%s(%s, %s)", op, a.name, pick(b, a.type, a.length).name));
}

static value compared(body *b, value a) {
  static const char *const directions[] = {"LT", "GE", "EQ", "NE"};
  const char *other = pick(b, a.type, a.length).name;
  return add(b, HLO_PRED, a.length,
             FORMAT("compare(%s, %s), direction=%s", a.name, other,
                    type_is(a.type, KIND_COMPLEX) ? "NE" : ONE_OF(b, directions)));
}

static value selected(body *b, value a) {
  const char *truth = compared(b, pick(b, ONE_OF(b, types), a.length)).name;
  return add(b, a.type, a.length,
             FORMAT("select(%s, %s, %s)", truth, a.name, pick(b, a.type, a.length).name));
}

static const char *combiner(body *b, hlo_type type, const char *op) {
  body inner = {b->w, .depth = 1};
  const char *shape = shape_of(type, SCALAR), *x = line(&inner, shape, "parameter(0)");
  line(&inner, shape, FORMAT("%s(%s, %s)", op, x, line(&inner, shape, "parameter(1)")));
  return finish(&inner);
}

static const char *any_combiner(body *b, hlo_type type) {
  static const char *const ops[] = {"add", "add", "maximum", "multiply"};
  return combiner(b, type, type_is(type, KIND_COMPLEX) ? ops[3 * below(b, 2)] : ONE_OF(b, ops));
}

static value updated(body *b, value a) {
  int64_t length = ONE_OF(b, lengths);
  if (length > a.length || !length) length = 1;
  const char *update = pick(b, a.type, length).name, *index = index_below(b, a.length);
  return add(b, a.type, a.length,
             FORMAT("dynamic-update-slice(%s, %s, %s)", a.name, update, index));
}

static value scattered(body *b, value a) {
  const char *index = pick(b, HLO_S32, 1).name, *update = pick(b, a.type, SCALAR).name;
  return add(b, a.type, a.length,
             FORMAT("scatter(%s, %s, %s), update_window_dims={}, inserted_window_dims={0}, "
                    "scatter_dims_to_operand_dims={0}, index_vector_dim=0, to_apply=%s",
                    a.name, index, update, any_combiner(b, a.type)));
}

static value gathered(body *b, value a) {
  value indices = pick(b, HLO_S32, 2 + 2 * below(b, 10));
  return add(
      b, a.type, indices.length,
      FORMAT("gather(%s, %s), offset_dims={}, collapsed_slice_dims={0}, start_index_map={0}, "
             "index_vector_dim=1, slice_sizes={1}",
             a.name, indices.name));
}

static value rolled(body *b, value a) {
  int n = (int)a.length, cut = 1 + (int)below(b, n - 1);
  const char *head =
      line(b, shape_of(a.type, cut), FORMAT("slice(%s), slice={[0:%d]}", a.name, cut));
  const char *tail =
      line(b, shape_of(a.type, n - cut), FORMAT("slice(%s), slice={[%d:%d]}", a.name, cut, n));
  return add(b, a.type, n, FORMAT("concatenate(%s, %s), dimensions={0}", tail, head));
}

static value padded(body *b, value a) {
  int low = (int)below(b, 5) - 2, interior = !below(b, 3),
      high = -low - interior * ((int)a.length - 1);
  const char *padding = pick(b, a.type, SCALAR).name;
  return add(b, a.type, a.length,
             FORMAT("pad(%s, %s), padding=%d_%d_%d", a.name, padding, low, high, interior));
}

static value reversed(body *b, value a) {
  return add(b, a.type, a.length, FORMAT("reverse(%s), dimensions={0}", a.name));
}

static value scanned(body *b, value a) {
  const char *zero = constant(b, a.type, 0);
  return add(b, a.type, a.length,
             FORMAT("reduce-window(%s, %s), window={size=%d pad=%d_0}, to_apply=%s", a.name, zero,
                    (int)a.length, (int)a.length - 1, any_combiner(b, a.type)));
}

static const char *as_matrix(body *b, value a, int *rows, int *columns) {
  do *rows = 1 + (int)below(b, a.length < 20 ? a.length : 20);
  while (a.length % *rows);
  *columns = (int)a.length / *rows;
  return line(b, FORMAT("%s[%d,%d]", type_name(a.type), *rows, *columns),
              FORMAT("reshape(%s)", a.name));
}

static value transposed(body *b, value a) {
  int rows, columns;
  const char *matrix = as_matrix(b, a, &rows, &columns);
  matrix = line(b, FORMAT("%s[%d,%d]", type_name(a.type), columns, rows),
                FORMAT("transpose(%s), dimensions={1,0}", matrix));
  return add(b, a.type, a.length, FORMAT("reshape(%s)", matrix));
}

/* Repeats a vector along one dimension of a matrix. */
static value spread(body *b, value a) {
  int sizes[2], axis = (int)below(b, 2);
  as_matrix(b, a, sizes, sizes + 1);
  const char *vector = pick(b, a.type, sizes[axis]).name;
  const char *matrix = line(b, FORMAT("%s[%d,%d]", type_name(a.type), sizes[0], sizes[1]),
                            FORMAT("broadcast(%s), dimensions={%d}", vector, axis));
  return element_wise(b, add(b, a.type, a.length, FORMAT("reshape(%s)", matrix)));
}

/* Puts the first columns of a matrix last, or writes them over others. */
static value with_columns_moved(body *b, value a) {
  int rows, columns;
  const char *matrix = as_matrix(b, a, &rows, &columns), *type = type_name(a.type), *text;
  int cut = 1 + (int)below(b, columns);
  const char *head = line(b, FORMAT("%s[%d,%d]", type, rows, cut),
                          FORMAT("slice(%s), slice={[0:%d], [0:%d]}", matrix, rows, cut));
  if (below(b, 2)) {
    const char *tail =
        line(b, FORMAT("%s[%d,%d]", type, rows, columns - cut),
             FORMAT("slice(%s), slice={[0:%d], [%d:%d]}", matrix, rows, cut, columns));
    text = FORMAT("concatenate(%s, %s), dimensions={1}", tail, head);
  } else {
    const char *index = index_below(b, columns);
    text = FORMAT("dynamic-update-slice(%s, %s, %s, %s)", matrix, head, index, index);
  }
  matrix = line(b, FORMAT("%s[%d,%d]", type, rows, columns), text);
  return add(b, a.type, a.length, FORMAT("reshape(%s)", matrix));
}

/* Combines each element with the reduction of its row or column. */
static value centred(body *b, value a) {
  int sizes[2], axis = (int)below(b, 2);
  const char *matrix = as_matrix(b, a, sizes, sizes + 1), *initial = pick(b, a.type, SCALAR).name;
  const char *shape = FORMAT("%s[%d,%d]", type_name(a.type), sizes[0], sizes[1]);
  value totals = add(b, a.type, sizes[1 - axis],
                     FORMAT("reduce(%s, %s), dimensions={%d}, to_apply=%s", matrix, initial, axis,
                            any_combiner(b, a.type)));
  const char *repeated = line(
      b, shape, FORMAT("broadcast(%s), dimensions={%d}", element_wise(b, totals).name, 1 - axis));
  matrix = line(b, shape, FORMAT("add(%s, %s)", matrix, repeated));
  return add(b, a.type, a.length, FORMAT("reshape(%s)", matrix));
}

/* JAX's argmax, along either dimension. */
static value best_places(body *b, value a) {
  if (type_is(a.type, KIND_COMPLEX)) return a;
  int sizes[2], axis = (int)below(b, 2);
  const char *matrix = as_matrix(b, a, sizes, sizes + 1), *type = type_name(a.type);
  const char *reducer = FORMAT("c%d", b->w->names++), *kept = shape_of(a.type, sizes[1 - axis]);
  PUSH(
      scratch(), b->w->computations,
      FORMAT(
          "%s { a = %s[] parameter(0)\n i = s32[] parameter(1)\n b = %s[] parameter(2)\n"
          " j = s32[] parameter(3)\n gt = pred[] compare(a, b), direction=GT\n"
          " nan = pred[] compare(a, a), direction=NE\n wins = pred[] or(gt, nan)\n"
          " eq = pred[] compare(a, b), direction=EQ\n lt = pred[] compare(i, j), direction=LT\n"
          " tie = pred[] and(eq, lt)\n stays = pred[] or(wins, tie)\n v = %s[] select(wins, a, b)\n"
          " k = s32[] select(stays, i, j)\n ROOT r = (%s[], s32[]) tuple(v, k) }",
          reducer, type, type, type, type));
  const char *places =
      line(b, FORMAT("s32[%d,%d]", sizes[0], sizes[1]), FORMAT("iota(), iota_dimension=%d", axis));
  const char *least = constant(b, a.type, 0), *zero = constant(b, HLO_S32, 0);
  const char *pair = line(b, FORMAT("(%s, s32[%d])", kept, sizes[1 - axis]),
                          FORMAT("reduce(%s, %s, %s, %s), dimensions={%d}, to_apply=%s", matrix,
                                 places, least, zero, axis, reducer));
  add(b, a.type, sizes[1 - axis], FORMAT("get-tuple-element(%s), index=0", pair));
  return add(b, HLO_S32, sizes[1 - axis], FORMAT("get-tuple-element(%s), index=1", pair));
}

static value reduced(body *b, value a) {
  int sizes[2], axis = (int)below(b, 2);
  const char *matrix = as_matrix(b, a, sizes, sizes + 1), *initial = pick(b, a.type, SCALAR).name;
  return add(b, a.type, sizes[1 - axis],
             FORMAT("reduce(%s, %s), dimensions={%d}, to_apply=%s", matrix, initial, axis,
                    any_combiner(b, a.type)));
}

static value multiplied(body *b, value a) {
  if (a.type == HLO_PRED) return a;
  int sizes[2], axis = (int)below(b, 2);
  const char *matrix = as_matrix(b, a, sizes, sizes + 1),
             *vector = pick(b, a.type, sizes[axis]).name;
  bool is_left = below(b, 2);
  return add(b, a.type, sizes[1 - axis],
             FORMAT("dot(%s, %s), lhs_contracting_dims={%d}, rhs_contracting_dims={%d}",
                    is_left ? matrix : vector, is_left ? vector : matrix, is_left ? axis : 0,
                    is_left ? 0 : axis));
}

static const char *tuple_shape(value_vector values) {
  const char **shapes = NEW_ARRAY(scratch(), const char *, values.count);
  for (size_t i = 0; i < values.count; i++)
    shapes[i] = shape_of(values.at[i].type, values.at[i].length);
  return FORMAT("(%s)", joined(shapes, values.count, ", "));
}

static const char *tuple_of(body *b, value_vector values) {
  const char **names = NEW_ARRAY(scratch(), const char *, values.count);
  for (size_t i = 0; i < values.count; i++) names[i] = values.at[i].name;
  return line(b, tuple_shape(values), FORMAT("tuple(%s)", joined(names, values.count, ", ")));
}

static value_vector unpack(body *b, const char *tuple, value_vector like) {
  value_vector parts = {0};
  for (size_t i = 0; i < like.count; i++) {
    value part = add(b, like.at[i].type, like.at[i].length,
                     FORMAT("get-tuple-element(%s), index=%zu", tuple, i));
    PUSH(scratch(), parts, part);
  }
  return parts;
}

static value changed(body *b, value a);

/* A computation from the state to the next. A loop's adds `stride` to its first element. */
static const char *transition(writer *w, int depth, value_vector like, int64_t stride) {
  bool counts = stride;
  body b = {w, .depth = depth};
  value_vector state = unpack(&b, line(&b, tuple_shape(like), "parameter(0)"), like);
  for (int64_t ops = 2 + below(&b, 8); ops > 0; ops--) {
    size_t i = (size_t)(counts + below(&b, (int64_t)state.count - counts));
    value next = changed(&b, below(&b, 3) ? state.at[i] : any(&b));
    if (next.type == like.at[i].type && next.length == like.at[i].length)
      state.at[i] = next;
    else
      state.at[i] =
          add(&b, like.at[i].type, like.at[i].length,
              FORMAT("copy(%s)", below(&b, 2) ? element_wise(&b, state.at[i]).name
                                              : pick(&b, like.at[i].type, like.at[i].length).name));
  }
  if (counts)
    state.at[0] = add(&b, HLO_S32, SCALAR,
                      FORMAT("add(%s, %s)", state.at[0].name, constant(&b, HLO_S32, stride)));
  tuple_of(&b, state);
  return finish(&b);
}

static value_vector state_with(body *b, value first, value a) {
  value_vector state = {0};
  PUSH(scratch(), state, first);
  PUSH(scratch(), state, a);
  for (int64_t more = below(b, b->depth ? 5 : 12); more > 0; more--) {
    value other = any(b);
    PUSH(scratch(), state, other);
  }
  return state;
}

static value looped(body *b, value a) {
  if (b->depth >= MOST_DEPTH) return a;
  value trips = {constant(b, HLO_S32, b->depth ? below(b, 5) : 4 + below(b, 7)), HLO_S32, SCALAR};
  if (b->depth && below(b, 2))
    trips = add(b, HLO_S32, SCALAR,
                FORMAT("and(%s, %s)", pick(b, HLO_S32, SCALAR).name, constant(b, HLO_S32, 3)));
  int64_t stride = below(b, 2) ? -1 : 1 + below(b, 2);
  if (stride > 0)
    trips = add(b, HLO_S32, SCALAR,
                FORMAT("subtract(%s, %s)", constant(b, HLO_S32, b->depth ? 3 : 8), trips.name));
  value_vector state = state_with(b, trips, a);
  body test = {b->w, .depth = 1};
  value left = unpack(&test, line(&test, tuple_shape(state), "parameter(0)"), state).at[0];
  line(&test, "pred[]",
       FORMAT("compare(%s, %s), direction=%s", left.name,
              constant(&test, HLO_S32, stride > 0 ? (b->depth ? 3 : 10) + below(b, 3) : 0),
              stride > 0 ? "LT" : "GT"));
  const char *condition = finish(&test), *step = transition(b->w, b->depth + 1, state, stride);
  const char *text =
      FORMAT("while(%s), condition=%s, body=%s", tuple_of(b, state), condition, step);
  return unpack(b, line(b, tuple_shape(state), text), state).at[1];
}

static value branched(body *b, value a) {
  if (b->depth >= MOST_DEPTH) return a;
  value_vector state = state_with(b, any(b), a);
  const char *operand = tuple_of(b, state), *arms[3], *operands[] = {operand, operand, operand};
  size_t count = 2 + (size_t)below(b, 2);
  value chooser = count == 2 ? compared(b, pick(b, HLO_F32, SCALAR)) : pick(b, HLO_S32, SCALAR);
  for (size_t i = 0; i < count; i++) arms[i] = transition(b->w, b->depth + 1, state, 0);
  const char *text = FORMAT("conditional(%s, %s), branch_computations={%s}", chooser.name,
                            joined(operands, count, ", "), joined(arms, count, ", "));
  return unpack(b, line(b, tuple_shape(state), text), state).at[1];
}

static value changed(body *b, value a) {
  static value (*const on_any[])(body *, value) = {element_wise, element_wise, element_wise,
                                                   element_wise, element_wise, selected,
                                                   selected,     looped,       branched};
  static value (*const on_arrays[])(body *, value) = {
      updated,    updated,    updated,    scattered, scattered,
      gathered,   rolled,     padded,     reversed,  scanned,
      transposed, reduced,    multiplied, spread,    with_columns_moved,
      centred,    best_places};
  return (a.length > 1 && below(b, 3) ? ONE_OF(b, on_arrays) : ONE_OF(b, on_any))(b, a);
}

const char *random_loop(uint64_t seed) {
  writer w = {.seed = seed};
  body entry = {.w = &w};
  value_vector like = {0};
  int64_t kinds = 4 + below(&entry, COUNT_OF(lengths) - 3);
  for (int i = 0; i < 10; i++) {
    value part = {NULL, ONE_OF(&entry, types), SCALAR};
    part.length = lengths[below(&entry, kinds)];
    PUSH(scratch(), like, part);
  }
  unpack(&entry, line(&entry, tuple_shape(like), "parameter(0)"), like);
  looped(&entry, any(&entry));
  tuple_of(&entry, entry.values);
  finish(&entry);
  return joined(w.computations.at, w.computations.count, "\n");
}
