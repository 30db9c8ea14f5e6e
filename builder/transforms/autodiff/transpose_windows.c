/* The toolkit takes a window at a run-time place by cutting, turning, cutting and turning back.
 * Undone one by one, those ops would cost as much as the whole array, on every trip of a loop. */
#include "builder/transforms/autodiff/derivatives.h"
#include "builder/transforms/flat/indexing.h"

/* Longer chains are undone in pieces, which keeps the search linear. */
enum { LONGEST_CHAIN = 16 };

static bool is_view(const hlo_op *op) {
  for (size_t d = 0; op->opcode == OP_SLICE && d < op->slice.count; d++)
    if (op->slice.at[d].stride != 1) return false;
  return op->opcode == OP_SLICE || op->opcode == OP_REVERSE || op->opcode == OP_SET_DIMENSION_SIZE;
}

static hlo_op *array_viewed(const hlo_op *op, int *turns) {
  hlo_op *array = op->operands[0];
  *turns = op->opcode == OP_REVERSE;
  for (int length = 1; length < LONGEST_CHAIN && is_view(array); length++) {
    *turns += array->opcode == OP_REVERSE;
    array = array->operands[0];
  }
  return array;
}

/* Makes a part of the view's elements, which starts at `starts`, a part of its operand's. */
static hlo_op *part_of_operand(sketch *sk, const hlo_op *view, hlo_op *part, hlo_op **starts) {
  hlo_builder *b = sk->builder;
  form whole = form_of(sk, view->operands[0]), seen = form_of(sk, view), own = form_of(sk, part);
  for (int d = 0; d < whole.shape.rank; d++) {
    int64_t skipped = view->opcode == OP_SLICE ? view->slice.at[d].start : 0;
    bool turns = view->opcode == OP_REVERSE && int_list_find(view->dimensions, d) >= 0;
    if (skipped) starts[d] = hlo_add(b, starts[d], s32_constant(b, skipped));
    if (!turns && (!whole.sizes[d] || whole.sizes[d] == seen.sizes[d])) continue;
    hlo_op *rest = hlo_sub(b, form_size(sk, &whole, d), starts[d]), *size = form_size(sk, &own, d);
    if (turns)
      starts[d] = hlo_sub(b, rest, size);
    else /* The view may reach past its operand's end. */
      part = hlo_set_dimension_size(b, part, hlo_min(b, size, rest), d);
  }
  return view->opcode == OP_REVERSE ? hlo_copy_op(b, view, &part, 1, NULL, NULL) : part;
}

static void add_window(sketch *sk, const hlo_op *op, hlo_op *part) {
  hlo_op *array = array_viewed(op, &(int){0}), *starts[MAX_RANK];
  int rank = array->shape->rank;
  for (int d = 0; d < rank; d++) starts[d] = s32_constant(sk->builder, 0);
  for (; op != array; op = op->operands[0]) part = part_of_operand(sk, op, part, starts);
  int_list all = dimensions_in(first_dimensions(rank));
  indexing_attributes window = {.window_dims = all, .index_map = all, .unique_indices = true};
  hlo_op *sum = take_cotangent(sk, array);
  sum = scatter_by(sk, "add", sum ? sum : filled_as(sk, array, 0),
                   hlo_size_vector(sk->builder, starts, (size_t)rank), part, &window);
  add_cotangent(sk, array, sum);
}

bool transposes_as_window(sketch *sk, const hlo_op *op, hlo_op *cotangent) {
  if (!sk->repeats || !is_view(op) || !op->shape->rank) return false;
  int turns;
  const hlo_op *array = array_viewed(op, &turns);
  int64_t elements = shape_element_count(array->shape);
  bool is_dynamic = op->shape->dynamic || array->shape->dynamic;
  bool is_part = shape_element_count(op->shape) <= elements / 8 ||
                 (is_dynamic && (turns >= 2 || notes_of(sk, array)->has_sum));
  /* A broadcast is as large as its bounds, and has its own way round that. */
  if (!is_part || !elements || array->opcode == OP_BROADCAST) return false;
  for (int d = 0; d < array->shape->rank; d++)
    if (array->shape->dims[d] > INT32_MAX) return false;
  add_part(sk, array, (waiting_part){add_window, op, cotangent});
  return true;
}
