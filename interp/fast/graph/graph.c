#include "interp/fast/graph/graph.h"

#include <string.h>

/* Nodes that differ only in attributes hash alike. Comparing with few of them keeps time linear. */
enum { MAX_COMPARISONS = 8, MAX_COMPARED_BYTES = 256 };

void graph_start(graph *g) {
  g->loop_guesses.memory = scratch();
  g->entry = graph_open_region(g);
  g->zero = term_constant(g, 0);
  g->one = term_constant(g, 1);
}

region *graph_open_region(graph *g) {
  region *opened = NEW(scratch(), region);
  opened->depth = g->current ? g->current->depth + 1 : 0;
  opened->is_open = true;
  return g->current = opened;
}

static size_t edge_count_of(const node *n) {
  return n->input_count + (size_t)n->rank * (n->kind == NODE_VIEW ? 2 : 1);
}

static node *edge_of(const node *n, size_t index) {
  if (index < n->input_count) return n->inputs[index];
  index -= n->input_count;
  return index < (size_t)n->rank ? n->dims[index] : n->strides[index - (size_t)n->rank];
}

/* Large constants are told apart by address. */
static size_t compared_bytes(const node *n) {
  if (n->kind != NODE_CONSTANT) return 0;
  size_t size = (size_t)terms_static_count(n->dims, n->rank) * type_size(n->type);
  return size <= MAX_COMPARED_BYTES ? size : 0;
}

static uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
  return hash ^ hash >> 32;
}

static uint64_t hash_of(const node *n) {
  uint64_t hash = mix((uint64_t)n->kind << 32 | (uint64_t)n->code << 8 | (uint64_t)n->type, 0);
  hash = mix(hash, (uint64_t)n->number);
  for (size_t i = 0, count = edge_count_of(n); i < count; i++) hash = mix(hash, edge_of(n, i)->id);
  if (n->kind != NODE_CONSTANT) return hash;
  size_t size = compared_bytes(n);
  return size ? hash_bytes(hash, n->data, size) : mix(hash, (uintptr_t)n->data);
}

static bool same_computation(const hlo_op *a, const hlo_op *b) {
  if (!op_attributes_equal(a, b) || a->size_checks != b->size_checks ||
      a->callee_count != b->callee_count)
    return false;
  for (size_t i = 0; i < a->callee_count; i++)
    if (a->callees[i] != b->callees[i]) return false;
  return true;
}

/* Sizes depend on what is declared `<=`. A bitcast depends on layouts too, which shape_equal
 * ignores. */
static bool same_op(const hlo_op *x, const hlo_op *y) {
  if (x == y) return true;
  if (x->operand_count != y->operand_count || x->opcode == OP_BITCAST) return false;
  for (size_t i = 0; i < x->operand_count; i++)
    if (!shape_equal(operand_shape(x, i), operand_shape(y, i))) return false;
  return shape_equal(x->shape, y->shape) && same_computation(x, y);
}

static bool same_node(const node *a, const node *b) {
  if (a->kind != b->kind || a->type != b->type || a->code != b->code || a->rank != b->rank ||
      a->number != b->number || a->input_count != b->input_count)
    return false;
  for (size_t i = 0; i < a->edge_count; i++)
    if (a->inputs[i] != edge_of(b, i)) return false;
  switch (a->kind) {
  case NODE_CONSTANT:
    return a->data == b->data ||
           (compared_bytes(a) && !memcmp(a->data, b->data, compared_bytes(a)));
  case NODE_ELEMENTWISE: return a->code == OP_CONVERT || op_attributes_equal(a->op, b->op);
  case NODE_KERNEL:
    return kernel_is_pattern(a) || kernel_is_pattern(b) ? a->data == b->data
                                                        : same_op(a->op, b->op);
  case NODE_REDUCE: return a->data == b->data;
  case NODE_PAD:
  case NODE_PACK:
  case NODE_REFERENCE: return same_op(a->op, b->op);
  default: return true;
  }
}

static node *find_equal(graph *g, const node *pattern, uint64_t hash) {
  if (!g->bucket_count) return NULL;
  int comparisons = 0;
  for (node **link = &g->buckets[hash & (g->bucket_count - 1)]; *link;) {
    node *candidate = *link;
    if (!candidate->region->is_open) {
      *link = candidate->next_in_bucket;
      continue;
    }
    if (candidate->hash == hash) {
      if (same_node(candidate, pattern)) return candidate;
      if (++comparisons == MAX_COMPARISONS) break;
    }
    link = &candidate->next_in_bucket;
  }
  return NULL;
}

static void link_into(node **buckets, size_t count, node *n) {
  node **bucket = &buckets[n->hash & (count - 1)];
  n->next_in_bucket = *bucket;
  *bucket = n;
}

static void remember(graph *g, node *n) {
  if (g->node_count > g->bucket_count) {
    size_t count = g->bucket_count ? 4 * g->bucket_count : 256;
    node **buckets = NEW_ARRAY(scratch(), node *, count);
    for (size_t i = 0; i < g->bucket_count; i++)
      for (node *moved = g->buckets[i], *next; moved; moved = next) {
        next = moved->next_in_bucket;
        link_into(buckets, count, moved);
      }
    g->buckets = buckets;
    g->bucket_count = count;
  }
  link_into(g->buckets, g->bucket_count, n);
}

node *graph_new(graph *g, const node *pattern) {
  size_t count = edge_count_of(pattern);
  node *n = arena_allocate_uninitialized(scratch(), 1, sizeof *n + count * sizeof n);
  *n = *pattern;
  n->inputs = (node **)(n + 1);
  for (size_t i = 0; i < count; i++) n->inputs[i] = edge_of(pattern, i);
  n->dims = n->inputs + n->input_count;
  n->strides = n->kind == NODE_VIEW ? n->dims + n->rank : NULL;
  n->edge_count = count;
  n->id = ++g->node_count;
  n->region = g->current;
  return n;
}

void graph_place(node *n, region *place) {
  n->region = place;
  place->may_have_ended |= n->is_required || n->calls_back;
  PUSH(scratch(), place->nodes, n);
}

/* What is hoisted runs after the loop's first test has passed, so only if the body would run. A
 * check could end the run, so it does not overtake a side effect. A callback may count on all that
 * precedes it, so it overtakes no check, side effect or other callback. */
static region *home_of(const graph *g, const node *n) {
  if (n->kind == TERM_CONSTANT || n->kind == NODE_CONSTANT || n->kind == NODE_IOTA) return g->entry;
  if (!g->current->hoisted || (n->is_required && g->current->has_side_effect)) return g->current;
  if (n->calls_back && g->current->may_have_ended) return g->current;
  for (size_t i = 0; i < n->edge_count; i++)
    if (n->inputs[i]->region == g->current) return g->current;
  return g->current->hoisted;
}

node *graph_add(graph *g, const node *pattern) {
  uint64_t hash = hash_of(pattern);
  node *n = find_equal(g, pattern, hash);
  if (n) return n;
  n = graph_new(g, pattern);
  n->hash = hash;
  graph_place(n, home_of(g, n));
  remember(g, n);
  return n;
}

static void mark(graph *g, node *n) {
  if (g->is_used[n->id]) return;
  g->is_used[n->id] = true;
  PUSH(scratch(), g->used, n);
}

static void mark_required(graph *g, const region *r) {
  for (size_t i = 0; i < r->nodes.count; i++)
    if (r->nodes.at[i]->is_required) mark(g, r->nodes.at[i]);
}

void graph_mark_used(graph *g) {
  g->is_used = NEW_ARRAY(scratch(), bool, g->node_count + 1);
  g->used.count = 0;
  mark(g, g->zero);
  mark_required(g, g->entry);
  for (size_t i = 0; i < g->results.count; i++) mark(g, g->results.at[i]);
  for (size_t next = 0; next < g->used.count; next++) {
    node *n = g->used.at[next];
    for (size_t i = 0; i < n->edge_count; i++) mark(g, n->inputs[i]);
    for (size_t i = 0; i < n->region_count; i++) mark_required(g, n->regions[i]);
  }
}
