/* TensorFlow's unique of an integer vector is four sorts and a loop at static sizes. It is
 * recognized by comparing it, op for op, with the same program. */
#include "hlo/text/hlo_text.h"
#include "interp/fast/graph/patterns.h"

#include <inttypes.h>

/* {0} is the keys' type, {1} their count and {2} one less. Lists of one number have spaces. */
static const char unique_text[] =
    "by_key { a = {0}[] parameter(0)  b = {0}[] parameter(1)"
    "  i = s32[] parameter(2)  j = s32[] parameter(3)  ties = compare(a, b), direction=EQ"
    "  earlier = compare(i, j), direction=LT  less = compare(a, b), direction=LT"
    "  ROOT r = select(ties, earlier, less) }"
    "rising { a = s32[] parameter(0)  b = s32[] parameter(1)  c = s32[] parameter(2)"
    "  d = s32[] parameter(3)  ROOT r = compare(a, b), direction=LT }"
    "falling { a = s32[] parameter(0)  b = s32[] parameter(1)  c = s32[] parameter(2)"
    "  d = s32[] parameter(3)  ROOT r = compare(a, b), direction=GT }"
    "rising_three { a = s32[] parameter(0)  b = s32[] parameter(1)  c = s32[] parameter(2)"
    "  d = s32[] parameter(3)  e = s32[] parameter(4)  f = s32[] parameter(5)"
    "  ROOT r = compare(a, b), direction=LT }"
    "any { a = pred[] parameter(0)  b = pred[] parameter(1)  ROOT r = or(a, b) }"
    "sum { a = s32[] parameter(0)  b = s32[] parameter(1)  ROOT r = add(a, b) }"
    "goes_on { s = (s32[], s32[{1}], s32[{1}], s32[{1}]) parameter(0)"
    "  i = get-tuple-element(s), index=0  n = s32[] constant({1})"
    "  ROOT r = compare(i, n), direction=LT }"
    "spread { s = (s32[], s32[{1}], s32[{1}], s32[{1}]) parameter(0)"
    "  i = get-tuple-element(s), index=0  origins = get-tuple-element(s), index=1"
    "  leads = get-tuple-element(s), index=2  firsts = get-tuple-element(s), index=3"
    "  zero = s32[] constant(0)  one = s32[] constant(1)  next = add(i, one)"
    "  lead1 = dynamic-slice(leads, i), dynamic_slice_sizes={ 1 }  lead = s32[] reshape(lead1)"
    "  own1 = dynamic-slice(origins, i), dynamic_slice_sizes={ 1 }  own = s32[] reshape(own1)"
    "  starts = compare(i, zero), direction=EQ  back = subtract(i, one)"
    "  j = select(starts, zero, back)  is_lead = pred[] convert(lead)"
    "  last1 = dynamic-slice(firsts, j), dynamic_slice_sizes={ 1 }  last = s32[] reshape(last1)"
    "  first = select(is_lead, own, last)  first1 = s32[1] reshape(first)"
    "  updated = dynamic-update-slice(firsts, first1, i)"
    "  ROOT r = tuple(next, origins, leads, updated) }"
    "ENTRY unique { rows = {0}[{1},1] parameter(0)  keys = {0}[{1}] reshape(rows)"
    "  zero = s32[] constant(0)  one = s32[] constant(1)  no = pred[] constant(false)"
    "  zeros = s32[{1}] broadcast(zero), dimensions={}"
    "  ones = s32[{1}] broadcast(one), dimensions={}  at = s32[{1}] iota(), iota_dimension=0"
    "  by_keys = sort(keys, at), dimensions={ 0 }, is_stable=true, to_apply=by_key"
    "  origins = get-tuple-element(by_keys), index=1"
    "  sorted = gather(rows, origins), offset_dims={ 1 }, collapsed_slice_dims={ 0 },"
    "    start_index_map={ 0 }, index_vector_dim=1, slice_sizes={ 1,1 }"
    "  later = slice(sorted), slice={[1:{1}], [0:1]}  prior = slice(sorted), slice={[0:{2}], [0:1]}"
    "  differ = compare(later, prior), direction=NE"
    "  differs = reduce(differ, no), dimensions={ 1 }, to_apply=any"
    "  steps = s32[{2}] convert(differs)  leads = pad(steps, one), padding=1_0"
    "  start = tuple(zero, origins, leads, zeros)"
    "  end = while(start), condition=goes_on, body=spread  firsts = get-tuple-element(end), index=3"
    "  runs = sort(firsts, leads, origins), dimensions={ 0 }, is_stable=true, to_apply=rising_three"
    "  run_leads = get-tuple-element(runs), index=1  run_origins = get-tuple-element(runs), index=2"
    "  front = sort(run_leads, run_origins), dimensions={ 0 }, is_stable=true, to_apply=falling"
    "  chosen = get-tuple-element(front), index=1"
    "  taken = gather(rows, chosen), offset_dims={ 1 }, collapsed_slice_dims={ 0 },"
    "    start_index_map={ 0 }, index_vector_dim=1, slice_sizes={ 1,1 }"
    "  all = {0}[{1}] reshape(taken)  count = reduce(run_leads, zero), dimensions={ 0 }, "
    "to_apply=sum"
    "  distinct = set-dimension-size(all, count), dimensions={ 0 }"
    "  so_far = reduce-window(run_leads, zero), window={size={1} pad={2}_0}, to_apply=sum"
    "  places = subtract(so_far, ones)"
    "  undone = sort(run_origins, places), dimensions={ 0 }, to_apply=rising"
    "  numbers = get-tuple-element(undone), index=1  ROOT r = tuple(distinct, numbers) }";

/* What parsing that costs, in nodes. */
enum { COST_OF_MODEL = 200 };

typedef struct comparison {
  const matcher *m;       /* NULL in a callee, whose ops have no nodes. */
  const hlo_op **matched; /* By the index of the model's op. */
} comparison;

static comparison start_comparison(const matcher *m, const hlo_computation *model) {
  return (comparison){m, NEW_ARRAY(scratch(), const hlo_op *, model->op_count)};
}

/* Recursion is bounded by the model. The entry's parameter stands for any one array. */
static bool is_like(comparison c, const hlo_op *model, const hlo_op *op) {
  const hlo_op **matched = &c.matched[model->index];
  if (*matched == op) return true;
  if (!shape_equal(model->shape, op->shape)) return false;
  if (c.m && model->opcode == OP_PARAMETER) {
    if (!*matched) *matched = op;
    return value_of(c.m, *matched) == value_of(c.m, op);
  }
  if (!op_attributes_equal(model, op) || model->operand_count != op->operand_count ||
      model->callee_count != op->callee_count)
    return false;
  for (size_t i = 0; i < op->callee_count; i++)
    if (!is_like(start_comparison(NULL, model->callees[i]), model->callees[i]->root,
                 op->callees[i]->root))
      return false;
  for (size_t i = 0; i < op->operand_count; i++)
    if (!is_like(c, model->operands[i], c.m ? source_of(c.m, op->operands[i]) : op->operands[i]))
      return false;
  *matched = op;
  return true;
}

/* The shape of the keys, if the op might be one of the two results; or NULL. */
static const hlo_shape *likely_keys(const matcher *m, bool wants_numbers) {
  const hlo_op *of_runs =
      wants_numbers ? operand_of(m, tuple_of(m, m->op, 1), OP_SORT, 0)
                    : operand_of(m, operand_of(m, m->op, OP_SET_DIMENSION_SIZE, 1), OP_REDUCE, 0);
  const hlo_op *origins = operand_of(m, tuple_of(m, of_runs, wants_numbers ? 2 : 1), OP_SORT, 2);
  const hlo_op *keys = operand_of(m, tuple_of(m, origins, 1), OP_SORT, 0);
  bool suits = keys && keys->shape->rank == 1 && type_is(keys->shape->type, KINDS_INTEGER) &&
               keys->shape->dims[0] > 1 && keys->shape->dims[0] <= MAX_DYNAMIC_BOUND;
  return suits ? keys->shape : NULL;
}

const char *tensorflow_unique_text(hlo_type type, int64_t count) {
  const char *words[] = {type_name(type), arena_printf(scratch(), "%" PRId64, count),
                         arena_printf(scratch(), "%" PRId64, count - 1)};
  return message_of_words(unique_text, words, COUNT_OF(words));
}

node *graph_of_tensorflow_unique(const matcher *m) {
  bool wants_numbers = m->op->opcode == OP_GET_TUPLE_ELEMENT;
  const hlo_shape *shape = likely_keys(m, wants_numbers);
  if (!shape || m->g->budget <= 0) return NULL;
  m->g->budget -= COST_OF_MODEL;
  const char *source = tensorflow_unique_text(shape->type, shape->dims[0]);
  const hlo_computation *model =
      parse_module((byte_string){source, strlen(source)}, &(hlo_read_options){0})->entry;
  comparison c = start_comparison(m, model);
  if (!is_like(c, model->root->operands[wants_numbers], m->op)) return NULL;
  const hlo_op *rows = c.matched[model->parameters[0]->index];
  if (!array_is_full(value_of(m, rows), rows->shape)) return NULL;
  node *keys =
      array_dense(m->g, array_reshape(m->g, value_of(m, rows), value_of(m, rows)->dims, 1));
  node *const *found = distinct_of(m, keys)->outputs;
  return wants_numbers ? found[1] : mask_compress(m, found[0], keys, 0);
}
