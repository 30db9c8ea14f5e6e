/* The steps on small arrays, which have no set-up. */
#include "interp/fast/run/program.h"

/* Up to this many elements, a plain loop beats a vector kernel's prologue. */
enum { FEW_ELEMENTS = 12 };

/* Counters, and the arithmetic of tiny loops. Integers are unsigned where they wrap. */
#define ARITHMETIC(X, type, T)                                                                     \
  X(add_##type, OP_ADD, 0, type, T, T, a + b)                                                      \
  X(subtract_##type, OP_SUBTRACT, 0, type, T, T, a - b)                                            \
  X(multiply_##type, OP_MULTIPLY, 0, type, T, T, (a * b))
#define DIVIDE(X, type, T) X(divide_##type, OP_DIVIDE, 0, type, T, T, a / b)
#define LESS(X, type, T) X(less_##type, OP_COMPARE, COMPARE_LT, type, T, bool, a < b)
/* clang-format off */
#define PLAIN_OPS(X)                                                                               \
  ARITHMETIC(X, S32, uint32_t)                                                                     \
  LESS(X, S32, int32_t)                                                                            \
  ARITHMETIC(X, S64, uint64_t)                                                                     \
  LESS(X, S64, int64_t)                                                                            \
  ARITHMETIC(X, F32, float)                                                                        \
  DIVIDE(X, F32, float)                                                                            \
  ARITHMETIC(X, F64, double)                                                                       \
  DIVIDE(X, F64, double)
/* clang-format on */

/* The detail is each operand's stride, which is 0 or 1. */
#define PLAIN_STEP(name, code, direction, type, T, Result, expression)                             \
  static void name(workspace *w, const step *s) {                                                  \
    const T *left = (const T *)(w->frame + s->frame_in[0]);                                        \
    const T *right = (const T *)(w->frame + s->frame_in[1]);                                       \
    Result *out = (Result *)(w->frame + s->frame_out), *end = out + s->count;                      \
    const int64_t *strides = s->detail, left_stride = strides[0], right_stride = strides[1];       \
    for (; out < end; out++, left += left_stride, right += right_stride) {                         \
      T a = *left, b = *right;                                                                     \
      *out = expression;                                                                           \
    }                                                                                              \
  }
PLAIN_OPS(PLAIN_STEP)

static const struct plain_op {
  step_function *run;
  opcode code;
  int64_t direction;
  hlo_type type;
} plain_ops[] = {
#define PLAIN_ROW(name, code, direction, type, ...) {name, code, direction, HLO_##type},
    PLAIN_OPS(PLAIN_ROW)};

static void run_in_frame(workspace *w, const step *s) {
  const tile_kernel *kernel = s->detail;
  char *frame = w->frame;
  kernel->run(kernel, frame + s->frame_out, frame + s->frame_in[0], frame + s->frame_in[1],
              frame + s->frame_in[2], s->count);
}

static void run_tile_kernel(workspace *w, const step *s) {
  const tile_kernel *kernel = s->detail;
  kernel->run(kernel, array_allocate(w, s->node), place_address(w, s->in[0]),
              place_address(w, s->in[1]), place_address(w, s->in[2]), s->count);
}

/* The input as [outer, length, inner], reduced along its middle. */
typedef struct small_reduction {
  const tile_reducer *reducer;
  const tile_kernel *with_initial;
  int64_t outer, length, inner;
} small_reduction;

static void run_small_reduction(workspace *w, const step *s) {
  const small_reduction *r = s->detail;
  const char *in = place_address(w, s->in[0]), *initial = place_address(w, s->in[1]);
  char *out = array_allocate(w, s->node);
  int64_t size = s->in[0].element_size;
  if (r->inner == 1 && r->length && s->count) {
    r->reducer->rows(out, in, r->outer, r->length, r->length);
    r->with_initial->run(r->with_initial, out, out, initial, NULL, r->outer);
    return;
  }
  tile_fill(out, initial, (size_t)size, s->count);
  for (int64_t i = 0; r->length && s->count && i < r->outer; i++)
    r->reducer->columns(out + i * r->inner * size, in + i * r->length * r->inner * size, r->length,
                        r->inner, r->inner);
}

static const small_reduction *plan_small_reduction(graph *g, const node *n) {
  const node *input = n->inputs[0];
  int begin = (int)n->number;
  small_reduction *r = NEW(g->memory, small_reduction);
  *r =
      (small_reduction){.reducer = tile_reducer_for(g->isa, n->code, n->type),
                        .with_initial = tile_prepare_simple(g->memory, g->isa, n->code, n->type, 2),
                        .outer = terms_static_count(n->dims, begin),
                        .length = terms_static_count(input->dims + begin, input->rank - n->rank),
                        .inner = terms_static_count(n->dims + begin, n->rank - begin)};
  return r;
}

/* Returns whether the step's result and inputs all have fixed places in the frame. */
static bool locate_operands(graph *g, step *s) {
  const node *n = s->node;
  bool is_in_frame = find_in_frame(n, &s->frame_out);
  size_t count = n->kind == NODE_KERNEL ? n->op->operand_count : n->input_count;
  for (size_t i = 0; i < COUNT_OF(s->in); i++) {
    const node *input = n->inputs[i < count ? i : 0];
    s->in[i] = place_of(g, input);
    is_in_frame &= find_in_frame(input, &s->frame_in[i]);
  }
  s->count = terms_static_count(n->dims, n->rank);
  return is_in_frame;
}

void prepare_tile_call(graph *g, step *s, const tile_kernel *kernel) {
  s->detail = kernel;
  s->run = locate_operands(g, s) ? run_in_frame : run_tile_kernel;
}

static bool prepare_plain_op(graph *g, step *s, unsigned scalars) {
  static const int64_t strides[4][2] = {{1, 1}, {0, 1}, {1, 0}, {0, 0}};
  const node *n = s->node;
  if (!locate_operands(g, s) || s->count > FEW_ELEMENTS) return false;
  for (const struct plain_op *row = plain_ops; row < plain_ops + COUNT_OF(plain_ops); row++) {
    if (row->code != n->code || row->type != n->inputs[0]->type ||
        (n->code == OP_COMPARE &&
         (n->op->compare.direction != row->direction || n->op->compare.order == ORDER_UNSIGNED)))
      continue;
    s->run = row->run;
    s->detail = strides[scalars];
    return true;
  }
  return false;
}

void prepare_small(graph *g, step *s) {
  const node *n = s->node;
  s->kind = "small";
  if (n->kind == NODE_REDUCE) {
    locate_operands(g, s);
    s->run = run_small_reduction;
    s->detail = plan_small_reduction(g, n);
    return;
  }
  unsigned scalars = 0;
  for (size_t i = 0; n->rank && i < n->input_count; i++)
    scalars |= (unsigned)array_is_splat(n->inputs[i]) << i;
  if (!prepare_plain_op(g, s, scalars)) prepare_tile_call(g, s, elementwise_kernel(g, n, scalars));
}
