/* Recognizes attention at its second dot, by what the nodes compute. All that leads there has been
 * lowered as usual, and goes as dead code. */
#include "interp/fast/graph/score_trace.h"

/* With fewer keys at every size, a row of scores is too short to repay a program of its own. */
enum { LEAST_KEYS = 32 };

enum { FEW_QUERIES = 16, FEATURE_GRAIN = 16 };

enum { MOST_SPLITS = 2 };

/* Views whose first dimensions count the rows of probabilities. */
typedef struct attention_match {
  node *probabilities; /* Then keys. */
  node *inputs[ATTENTION_INPUTS + MOST_SCORE_OPS];
  node *result; /* Then features. */
} attention_match;

static int_list batch_of(const node *dot, size_t side) {
  return side ? dot->op->dot.rhs_batch : dot->op->dot.lhs_batch;
}

static int_list depth_of(const node *dot, size_t side) {
  return side ? dot->op->dot.rhs_contracting : dot->op->dot.lhs_contracting;
}

static int free_rank(const node *dot, size_t side) {
  return dot->inputs[side]->rank - (int)batch_of(dot, side).count - (int)depth_of(dot, side).count;
}

static bool suits_attention(const node *dot) {
  weight_codec codec;
  return depth_of(dot, 0).count == 1 && dot->rank + MOST_SPLITS + 2 <= MAX_RANK &&
         type_is(dot->type, KIND_FLOAT) && weight_codec_of(dot->type, &codec) &&
         weight_codec_of(dot->inputs[0]->type, &codec) &&
         weight_codec_of(dot->inputs[1]->type, &codec);
}

static bool suits_features(const node *size) {
  return term_is_constant(size) && size->number > 1 && size->number <= MOST_FEATURES;
}

/* An operand at the sizes of the dot's result, and then its depth. */
static void spread_operand(graph *g, const node *dot, size_t side, strided *out) {
  strided from;
  strided_of(g, dot->inputs[side], &from);
  *out = from;
  out->rank = dot->rank + 1;
  for (int d = 0; d < dot->rank; d++) out->dims[d] = dot->dims[d], out->strides[d] = g->zero;
  int64_t next = (int64_t)batch_of(dot, 0).count + (side ? free_rank(dot, 0) : 0);
  for (int d = 0; d < from.rank; d++) {
    int64_t place =
        d == depth_of(dot, side).at[0] ? dot->rank : int_list_find(batch_of(dot, side), d);
    if (place < 0) place = next++;
    out->dims[place] = from.dims[d], out->strides[place] = from.strides[d];
  }
}

static void remove_dimension(strided *view, int at) {
  view->rank--;
  for (int d = at; d < view->rank; d++)
    view->dims[d] = view->dims[d + 1], view->strides[d] = view->strides[d + 1];
}

static void move_to_end(strided *view, int at) {
  node *size = view->dims[at], *stride = view->strides[at];
  remove_dimension(view, at);
  view->dims[view->rank] = size, view->strides[view->rank++] = stride;
}

/* An operand of the first dot for each of the trace's scores, and then its features. */
static bool operand_of_scores(score_trace *t, size_t side, strided *out) {
  strided spread;
  spread_operand(t->g, t->dot, side, &spread);
  int depth = --spread.rank;
  node *viewed = same_view_of(t->g, t->scores, strided_finish(t->g, &spread), &t->wanted);
  if (!viewed) return false;
  strided_of(t->g, viewed, out);
  out->dims[out->rank] = spread.dims[depth], out->strides[out->rank++] = spread.strides[depth];
  return true;
}

static bool find_queries_and_keys(score_trace *t, attention_match *m) {
  graph *g = t->g;
  strided sides[2];
  if (!operand_of_scores(t, 0, &sides[0]) || !operand_of_scores(t, 1, &sides[1])) return false;
  int keys = t->scores->rank - 1, asking = sides[0].strides[keys] != g->zero;
  if (sides[asking].strides[keys] != g->zero) return false;
  remove_dimension(&sides[asking], keys);
  node *queries = strided_finish(g, &sides[asking]);
  strided_of(g, queries = as_stored(g, queries, &(dimension_split){0}), &sides[asking]);
  m->inputs[ATTENTION_QUERIES] =
      sides[asking].strides[keys] == g->one ? queries : array_dense(g, queries);
  m->inputs[ATTENTION_KEYS] = as_stored(g, strided_finish(g, &sides[!asking]), &t->wanted);
  return true;
}

/* Heads that repeat their keys and values, or that a reshape has merged with the queries, come
 * apart into two dimensions. */
static bool trace_with_splits(score_trace *t, attention_match *m) {
  graph *g = t->g;
  node *values = m->inputs[ATTENTION_VALUES];
  for (int splits = 0;; splits++) {
    *t = (score_trace){g, .dot = t->dot};
    m->inputs[ATTENTION_VALUES] = as_stored(g, values, &t->wanted);
    bool matches = trace_scores(t, m->probabilities) && find_queries_and_keys(t, m);
    if (!t->wanted.inner || t->wanted.dimension >= m->result->rank - 1 || splits == MOST_SPLITS)
      return matches;
    m->probabilities = array_split(g, m->probabilities, t->wanted);
    m->result = array_split(g, m->result, t->wanted);
    values = array_split(g, values, t->wanted);
  }
}

/* The result lies in memory as the queries do, which is how it is usually wanted next. */
static void order_like_queries(graph *g, const attention_match *m, int64_t *order) {
  strided queries;
  strided_of(g, m->inputs[ATTENTION_QUERIES], &queries);
  for (int d = 0; d < MAX_RANK; d++) {
    int at = d;
    for (; d < queries.rank - 1 && at > 0 &&
           queries.strides[order[at - 1]]->bound < queries.strides[d]->bound;
         at--)
      order[at] = order[at - 1];
    order[at] = d;
  }
}

/* Returns a view with the sizes of m->result. */
static node *add_attention(score_trace *t, attention_match *m, const node *dot) {
  graph *g = t->g;
  size_t count = ATTENTION_INPUTS;
  finish_trace(t, m->inputs, &count);
  int64_t order[MAX_RANK], inverse[MAX_RANK];
  order_like_queries(g, m, order);
  for (int d = 0; d < MAX_RANK; d++) inverse[order[d]] = d;
  for (size_t i = 0; i < count; i++) m->inputs[i] = array_transpose(g, m->inputs[i], order);
  node *plain = array_transpose(g, m->result, order);
  node *fused = graph_add(
      g, &(node){.kind = NODE_KERNEL,
                 .type = dot->type,
                 .op = dot->op,
                 .number = OWN_OPERANDS,
                 .data = prepare_attention_kernel(g->kept, g->isa, &t->program, dot->type),
                 .inputs = m->inputs,
                 .input_count = count,
                 .dims = plain->dims,
                 .rank = plain->rank});
  PUSH(scratch(), g->attentions, ((attention_choice){fused, plain, t->dot}));
  return array_transpose(g, fused, inverse);
}

/* A regression's gradient and a small gated layer have the same form, with no heads or with their
 * keys for values. A few rows that fill no whole vectors are several times quicker as plain dots.
 */
static bool is_better_unfused(const node *scores, const node *dot, size_t side, int features) {
  int heads = (int)batch_of(dot, 0).count;
  double queries = 1;
  for (int d = heads; d < dot->rank; d++)
    queries *= d == features ? 1 : (double)dot->dims[d]->bound;
  const node *values = array_base(dot->inputs[!side]);
  return queries <= FEW_QUERIES && dot->dims[features]->number % FEATURE_GRAIN &&
         (!heads || values == array_base(scores->inputs[0]) ||
          values == array_base(scores->inputs[1]));
}

/* `side` is the operand that may be the probabilities. */
static node *attention_by(graph *g, node *dot, size_t side) {
  node *keys = dot->inputs[side]->dims[depth_of(dot, side).at[0]];
  int features = side ? (int)batch_of(dot, 0).count : dot->rank - 1;
  if (free_rank(dot, !side) != 1 || keys->bound < LEAST_KEYS ||
      !suits_features(dot->dims[features]))
    return NULL;
  score_trace t = {g, .dot = scores_behind(g, dot->inputs[side])};
  if (!t.dot || !suits_attention(t.dot) || is_better_unfused(t.dot, dot, side, features) ||
      !suits_features(t.dot->inputs[0]->dims[depth_of(t.dot, 0).at[0]]))
    return NULL;
  strided probabilities, values, result;
  spread_operand(g, dot, side, &probabilities);
  spread_operand(g, dot, !side, &values);
  strided_of(g, dot, &result);
  remove_dimension(&probabilities, features);
  move_to_end(&values, features);
  move_to_end(&result, features);
  attention_match m = {strided_finish(g, &probabilities), .result = strided_finish(g, &result)};
  m.inputs[ATTENTION_VALUES] = strided_finish(g, &values);
  if (!trace_with_splits(&t, &m)) return NULL;
  strided_of(g, array_reshape(g, add_attention(&t, &m, dot), result.dims, result.rank), &result);
  for (int d = features; d < result.rank - 1; d++) move_to_end(&result, features);
  return strided_finish(g, &result);
}

node *graph_of_attention(graph *g, node *dot) {
  if (!node_is_plain_dot(dot) || !suits_attention(dot)) return dot;
  node *fused = attention_by(g, dot, 0);
  if (!fused) fused = attention_by(g, dot, 1);
  return fused ? fused : dot;
}

void unfuse_needed_scores(graph *g) {
  if (g->attentions.count) graph_mark_used(g);
  for (size_t i = 0; i < g->attentions.count; i++) {
    attention_choice choice = g->attentions.at[i];
    node *n = choice.fused;
    if (!node_is_used(g, n) || !node_is_used(g, choice.scores)) continue;
    n->kind = NODE_COPY;
    n->inputs = n->dims - 1;
    n->inputs[0] = choice.plain;
    n->input_count = 1;
    n->edge_count = 1 + (size_t)n->rank;
  }
}
