/* A ragged dot is one plain dot for each group, on views of that group's rows or depth. */
#include "interp/fast/kernels/families.h"

typedef struct ragged_kernel {
  array_kernel kernel;
  const array_kernel *dot;
  const dot_attributes *dims;
  bool splits_rows;
  /* The dimensions that each dot sees: free ones and then depth on the left, the other way round on
   * the right. The ragged one comes first of its kind. Loops go over the `outer` ones. */
  int_list left, right, outer;
  int ragged; /* In `left`. */
} ragged_kernel;

/* Lends each dot the temporaries that the one before it had, which are still in cache. */
enum { MOST_KEPT = 12 };
typedef struct lender {
  const kernel_context *source;
  void *kept[MOST_KEPT];
  size_t sizes[MOST_KEPT], next;
} lender;

static void *lend_again(void *owner, size_t size) {
  lender *self = owner;
  const kernel_context *source = self->source;
  size_t slot = self->next++;
  if (slot >= MOST_KEPT) return source->temporary(source->owner, size);
  if (size > self->sizes[slot]) {
    self->sizes[slot] = size > 2 * self->sizes[slot] ? size : 2 * self->sizes[slot];
    self->kept[slot] = source->temporary(source->owner, self->sizes[slot]);
  }
  return self->kept[slot];
}

static void pick(array_view *part, const array_view *whole, int_list dimensions) {
  view_begin(part, whole->data, whole->type);
  for (size_t i = 0; i < dimensions.count; i++) view_append_from(part, whole, dimensions.at[i]);
}

static void move_view(array_view *view, const void *origin, int64_t offset) {
  view->data = element_at(origin, offset, type_size(view->type));
}

typedef struct ragged_job {
  const ragged_kernel *ragged;
  const kernel_call *call;
  kernel_context context;
  lender temporaries;
  array_view left_outer, right_outer, sides[2];
  int64_t outers, length, groups, block; /* `block` counts the results of one row, or one group. */
} ragged_job;

static void multiply_groups(ragged_job *job, int64_t outer) {
  const ragged_kernel *ragged = job->ragged;
  const array_view *operands = job->call->operands, *sizes = &operands[2];
  array_view *left = &job->sides[0], *right = &job->sides[1], out;
  int64_t step =
      operands[1]
          .strides[ragged->splits_rows ? ragged->dims->rhs_group.at[0] : ragged->right.at[0]];
  int64_t first = 0;
  for (int64_t group = 0; group < job->groups; group++) {
    run_spend(job->context.run, 1);
    int64_t place = view_offset(sizes, (sizes->rank > 1 ? outer * job->groups : 0) + group);
    const char *size = element_at(sizes->data, place, type_size(sizes->type));
    int64_t count = clamped(scalar_load_index(sizes->type, size, 0), 0, job->length - first);
    if (!count && ragged->splits_rows) continue;
    left->dims[ragged->ragged] = count;
    if (!ragged->splits_rows) right->dims[0] = count;
    int64_t start = count ? first : 0;
    move_view(left, operands[0].data,
              view_offset(&job->left_outer, outer) + start * left->strides[ragged->ragged]);
    move_view(right, operands[1].data,
              view_offset(&job->right_outer, outer) + (ragged->splits_rows ? group : start) * step);
    view_begin(&out, NULL, job->call->results->type);
    view_append(&out, (ragged->splits_rows ? count : 1) * job->block, 1);
    move_view(&out, job->call->results->data,
              job->block * (ragged->splits_rows ? outer * job->length + first
                                                : group * job->outers + outer));
    job->temporaries.next = 0;
    ragged->dot->run(ragged->dot, &job->context, &(kernel_call){.operands = job->sides, &out});
    first += count;
  }
  if (!ragged->splits_rows || first == job->length) return;
  view_begin(&out, NULL, job->call->results->type);
  view_append(&out, (job->length - first) * job->block, 1);
  move_view(&out, job->call->results->data, (outer * job->length + first) * job->block);
  kernel_fill(&job->context, &out, NULL);
}

static void run_ragged(const array_kernel *self, const kernel_context *context,
                       const kernel_call *call) {
  const ragged_kernel *ragged = (const ragged_kernel *)self;
  const array_view *operands = call->operands;
  int64_t count = view_element_count(call->results);
  if (!count || !view_element_count(&operands[0]) || !view_element_count(&operands[1])) {
    kernel_fill(context, call->results, NULL);
    return;
  }
  ragged_job job = {ragged, call, *context, .temporaries = {.source = context}};
  job.context.temporary = lend_again;
  job.context.owner = &job.temporaries;
  pick(&job.sides[0], &operands[0], ragged->left);
  pick(&job.sides[1], &operands[1], ragged->right);
  pick(&job.left_outer, &operands[0], ragged->outer);
  pick(&job.right_outer, &operands[1], ragged->dims->rhs_batch);
  for (int d = job.right_outer.rank; d < job.left_outer.rank; d++)
    view_append(&job.right_outer, job.left_outer.dims[d], 0);
  job.outers = view_element_count(&job.left_outer);
  job.length = job.sides[0].dims[ragged->ragged];
  job.groups = operands[2].dims[operands[2].rank - 1];
  job.block = count / job.outers / (ragged->splits_rows ? job.length : job.groups);
  for (int64_t outer = 0; outer < job.outers; outer++) multiply_groups(&job, outer);
}

typedef VECTOR(int64_t) dimension_vector;

static int_list list_of(dimension_vector dimensions) {
  return (int_list){dimensions.at, dimensions.count};
}

/* Of the operands, the dot's kernel reads only the types when it is prepared. */
static const array_kernel *prepare_group_dot(arena *memory, const kernel_isa *isa, const hlo_op *op,
                                             size_t free_rank) {
  dimension_vector left = {0}, right = {0};
  for (size_t i = 0; i < op->dot.lhs_contracting.count; i++) {
    PUSH(memory, left, (int64_t)(free_rank + i));
    PUSH(memory, right, (int64_t)i);
  }
  hlo_op *dot = arena_copy(memory, op, 1, sizeof *op);
  dot->dot = (dot_attributes){.lhs_contracting = list_of(left), .rhs_contracting = list_of(right)};
  return prepare_dot_kernel(memory, isa, dot);
}

const array_kernel *prepare_ragged_dot_kernel(arena *memory, const kernel_isa *isa,
                                              const hlo_op *op) {
  const dot_attributes *dims = &op->dot;
  int64_t along = dims->lhs_ragged.at[0];
  if (int_list_find(dims->lhs_batch, along) >= 0) return prepare_dot_kernel(memory, isa, op);
  int in_depth = int_list_find(dims->lhs_contracting, along);
  if (in_depth > 0 && operand_shape(op, 2)->rank > 1) return NULL;
  dimension_vector left = {0}, right = {0}, outer = {0};
  for (size_t i = 0; i < dims->lhs_batch.count; i++) PUSH(memory, outer, dims->lhs_batch.at[i]);
  uint32_t named = dimension_set(dims->lhs_batch) | dimension_set(dims->lhs_contracting);
  for (int64_t d = 0; d < operand_shape(op, 0)->rank; d++) {
    dimension_vector *kind = in_depth < 0 && d < along ? &outer : &left;
    if (!set_has(named, d)) PUSH(memory, *kind, d);
  }
  size_t free_rank = left.count, depth_rank = dims->lhs_contracting.count;
  for (size_t i = 0; i < depth_rank; i++) {
    size_t turned = (i + (size_t)greater(in_depth, 0)) % depth_rank;
    PUSH(memory, left, dims->lhs_contracting.at[turned]);
    PUSH(memory, right, dims->rhs_contracting.at[turned]);
  }
  named = dimension_set(dims->rhs_batch) | dimension_set(dims->rhs_contracting) |
          dimension_set(dims->rhs_group);
  for (int64_t d = 0; d < operand_shape(op, 1)->rank; d++)
    if (!set_has(named, d)) PUSH(memory, right, d);
  ragged_kernel ragged = {{.kind = "ragged dot", run_ragged},
                          prepare_group_dot(memory, isa, op, free_rank),
                          dims,
                          in_depth < 0,
                          list_of(left),
                          list_of(right),
                          list_of(outer),
                          in_depth < 0 ? 0 : (int)free_rank};
  return ragged.dot ? arena_copy(memory, &ragged, 1, sizeof ragged) : NULL;
}
