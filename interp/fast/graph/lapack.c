/* A LAPACK target's signature, folded into terms and checks. */
#include "interp/custom_calls/lapack.h"
#include "interp/fast/graph/lower.h"

typedef struct named_sizes {
  graph *g;
  lapack_problem problem;
  node *batch[MAX_RANK], *by_name[128];
} named_sizes;

static node *lesser_term(graph *g, node *a, node *b) {
  if (a == b || term_is_at_most(a, b)) return a;
  if (term_is_at_most(b, a)) return b;
  return term_function(g, SIZE_MINIMUM, (node *[4]){a, b}, lesser(a->bound, b->bound));
}

static node *one_less(graph *g, node *size) {
  int64_t bound = greater(size->bound - 1, 0);
  if (term_is_constant(size)) return term_constant(g, bound);
  return term_function(g, SIZE_MAXIMUM, (node *[4]){term_difference(g, size, g->one), g->zero},
                       bound);
}

static node **size_of(named_sizes *sizes, const char *word, int dimension) {
  int own = dimension - sizes->problem.batch.rank;
  if (own < 0) return &sizes->batch[dimension];
  return &sizes->by_name[(int)lapack_size_name(&sizes->problem, word, own)];
}

static void tie_size(graph *g, const hlo_op *op, node **tied, node *size) {
  static const size_requirement equality = {SIZES_EQUAL,
                                            .message = "sizes {0} and {1} must be equal"};
  if (*tied && (g->strict || op->size_checks)) graph_require(g, op, &equality, *tied, size);
  *tied = *tied ? lesser_term(g, *tied, size) : size;
}

static void find_sizes(named_sizes *sizes, const hlo_op *op, const lowered *operands) {
  for (size_t i = 0; i < op->operand_count; i++)
    for (int d = 0; d < operands[i].array->rank; d++)
      tie_size(sizes->g, op, size_of(sizes, sizes->problem.operands.at[i], d),
               operands[i].array->dims[d]);
  node **named = sizes->by_name;
  if (!named['m']) named['m'] = named['n'];
  named['k'] = lesser_term(sizes->g, named['m'], named['n']);
  named['p'] = one_less(sizes->g, named['n']);
}

static node **dims_of(named_sizes *sizes, const char *word, int rank) {
  node **dims = NEW_ARRAY(scratch(), node *, (size_t)rank);
  for (int d = 0; d < rank; d++) dims[d] = *size_of(sizes, word, d);
  return dims;
}

lowered graph_of_lapack(graph *g, const hlo_op *op, const lowered *operands) {
  named_sizes sizes = {g, .problem = lapack_read(op)};
  find_sizes(&sizes, op, operands);
  shape_vector shapes = {0};
  shape_collect_arrays(op->shape, &shapes);
  node **dims[LAPACK_MOST_ARRAYS] = {0}, *inputs[LAPACK_MOST_ARRAYS];
  for (size_t i = 0; i < shapes.count; i++) {
    dims[i] = dims_of(&sizes, sizes.problem.results.at[i], shapes.at[i]->rank);
    for (int d = 0; d < shapes.at[i]->rank; d++)
      if (dims[i][d]->bound > shapes.at[i]->dims[d]) return (lowered){0};
  }
  for (size_t i = 0; i < op->operand_count; i++) {
    node *array = operands[i].array;
    node **read = dims_of(&sizes, sizes.problem.operands.at[i], array->rank);
    inputs[i] = array_in_memory(g, array_resize(g, array, read));
  }
  node pattern = {.kind = NODE_KERNEL,
                  .op = op,
                  .data = kernel_prepare(g->kept, g->isa, op),
                  .inputs = inputs,
                  .input_count = op->operand_count};
  if (!shape_is_tuple(op->shape)) {
    pattern.type = op->shape->type;
    pattern.dims = dims[0];
    pattern.rank = op->shape->rank;
    return (lowered){.array = graph_add(g, &pattern)};
  }
  /* The call comes after every size of its outputs; the others are its inputs' own. */
  pattern.type = HLO_NO_TYPE;
  pattern.dims = (node *[]){sizes.by_name['k'], sizes.by_name['p']};
  pattern.rank = 2;
  node *call = graph_add(g, &pattern);
  if (!call->outputs) {
    call->outputs = NEW_ARRAY(scratch(), node *, shapes.count);
    call->output_count = shapes.count;
    for (size_t i = 0; i < shapes.count; i++)
      call->outputs[i] = output_of(g, call, shapes.at[i]->type, dims[i], shapes.at[i]->rank);
  }
  node **next = call->outputs;
  return lowered_assemble(op->shape, &next);
}
