/* The graph that the fast engine plans on. It has no tuples and no calls. Sizes are nodes too,
 * called terms, so one mechanism merges, hoists and removes both arrays and size arithmetic, and
 * two dimensions that are the same term are equal on every run.
 *
 * An array node is held in row-major order. A view takes no step and no memory: it is an offset and
 * strides, all terms, into an array node. */
#ifndef INTERP_FAST_GRAPH_GRAPH_H
#define INTERP_FAST_GRAPH_GRAPH_H

#include "hlo/base/map.h"
#include "interp/fast/kernels/strides.h"
#include "interp/fast/plan/plan.h"

/* A tile holds whole rows, so they must fit the cache. */
enum { MAX_ROW_LENGTH = 32768 };

/* An argmax, a concatenation or a pad of fewer elements gains nothing by fusing. */
enum { MIN_FUSED_ELEMENTS = 4096 };

/* The comments give each kind's inputs. */
typedef enum node_kind {
  TERM_CONSTANT, /* `number` */
  TERM_SUM,      /* Two terms. */
  TERM_PRODUCT,  /* Terms in order of id, times `number`. */
  TERM_FUNCTION, /* The inputs of the size_kind `number`. */
  TERM_REPEAT,   /* A size and a stride: the stride, or 0 where the size is 1. */
  TERM_CLAMP,    /* An integer scalar and a term: the scalar, clamped to 0..max(term, 0). */
  TERM_OUTSIDE,  /* The same two: 1 if the clamp would change the scalar, else 0. */
  TERM_OUTPUT,   /* The node that sets it, as its size `number`. */

  NODE_CONSTANT,    /* `data` */
  NODE_IOTA,        /* Endless, and never in memory: element i is i. Only views refer to it. */
  NODE_VIEW,        /* The array and the offset. */
  NODE_OUTPUT,      /* The node that sets it, as one of its `outputs`. */
  NODE_FROM_TERM,   /* A term, as a scalar. */
  NODE_ELEMENTWISE, /* Operands of its own sizes. */
  /* An array and the initial value. Drops dimensions from `number` on. For an argmax along rows,
   * `data` is its best_of_rows. */
  NODE_REDUCE,
  NODE_LOOKUP,      /* A dense table, and clamped indices along its dimension `number`. */
  NODE_COPY,        /* An array, which is cut or extended with zeros to the node's sizes. */
  NODE_DETACH,      /* An array, copied into memory that it shares with nothing. */
  NODE_CONCATENATE, /* Arrays, along dimension `number`. */
  NODE_EXTEND,      /* The same along dimension 0, in place if there is room: see growth.h. */
  NODE_PAD,         /* An array and the padding value. */
  NODE_UPDATE,      /* An array, the update, its offset, and a term that cancels it if not 0. */
  NODE_KERNEL,      /* The op's operands, as it reads them, then any NODE_PACK. `data` runs it. */
  NODE_PACK,        /* An array, which the kernel `data` rearranges. */

  NODE_ARGUMENTS,   /* Sets the entry's parameters and their sizes. */
  NODE_CHECK_SIZES, /* Two terms, which must meet the size_requirement `data`. */
  NODE_CHECK_RANGE, /* The operands of a clamp with a range check, each dense or a splat. */
  NODE_REFERENCE,   /* The operands' arrays. Calls reference_evaluate. */
  NODE_BRANCH,      /* The index. Runs one of `regions`. */
  NODE_LOOP,        /* Runs regions[0] until its test fails; regions[1] has what was hoisted. */
  NODE_TEST,  /* The predicate. If that is false, makes the loop's exit moves and leaves it. */
  NODE_MERGE, /* An array or a term: its loop or branch, and all that is moved into it. */
} node_kind;

typedef struct node node;
typedef VECTOR(node *) node_vector;

typedef struct move {
  node *to, *from;
} move;
typedef VECTOR(move) move_vector;

/* The entry, a branch, a loop's condition and body, or what is hoisted out of that body. Its nodes
 * may refer to those of the regions around it. */
typedef struct region {
  node_vector nodes;
  move_vector enter, exit; /* Loops only. */
  move_vector finish;      /* Made after the last node. */
  struct region *hoisted;  /* Set once a loop's test is built. */
  int depth;
  /* Still being built, so its nodes may be reused. Only the current region, those around it and
   * what is hoisted from them may be open. */
  bool is_open;
  bool has_side_effect; /* So far; in a loop, since its test. */
  bool may_have_ended;  /* Likewise: it holds a required node or a callback. */
} region;

struct node {
  node_kind kind;
  hlo_type type; /* HLO_NO_TYPE unless it is an array. */
  opcode code;   /* What an element-wise node or a reduction computes. */
  int rank;
  const hlo_op *op; /* Where it came from. */
  int64_t number;
  const void *data;

  /* One allocation of `edge_count` nodes: the inputs, the dims and a view's strides. */
  node **inputs, **dims, **strides;
  size_t input_count, edge_count;

  node **outputs; /* Kernels of several results, NODE_ARGUMENTS and NODE_REFERENCE. */
  size_t output_count;
  region **regions;
  size_t region_count;

  region *region;
  size_t id;
  uint64_t hash;
  node *next_in_bucket;
  int64_t bound;    /* Terms that are sizes never exceed it. */
  node *latest_cut; /* Of a lazy node. */
  /* If not 0, it is made from iotas, constants and broadcasts alone, by a chain this long. */
  uint8_t lazy_depth;
  bool is_required; /* Runs even if nothing uses it. */
  bool calls_back;  /* May run a user's function. */
  bool is_small;    /* Element-wise nodes and reductions: see SMALL_ELEMENTS. */
  bool is_dense;    /* Views: row-major and contiguous. */
  bool is_whole;    /* Views: dense, and of every element of the array. */
  bool is_spread;   /* Views: the array, with any new dimensions after its own. */
};

/* A dot's `number`, if its inputs are not the op's operands at their sizes. */
enum { OWN_OPERANDS = 1 };

static inline bool node_is_plain_dot(const node *n) {
  return n->kind == NODE_KERNEL && n->op->opcode == OP_DOT && n->number != OWN_OPERANDS;
}

/* An attention kernel, the same array from ordinary nodes, and the first dot among those. */
typedef struct attention_choice {
  node *fused, *plain, *scores;
} attention_choice;

/* It lives in scratch(). */
typedef struct graph {
  arena *kept; /* For what the plan will refer to: kernels, and the data of constants. */
  const kernel_isa *isa;
  const hlo_registry *registry;
  bool strict;
  region *entry, *current;
  node *arguments, *zero, *one;
  node_vector results;                        /* The arrays in the entry's result, all dense. */
  const uint8_t *argument_axes, *result_axes; /* As the plan's. */
  node_vector used;
  VECTOR(attention_choice) attentions;
  bool *is_used; /* By id. */
  node **buckets;
  size_t bucket_count, node_count;
  int64_t budget;   /* What is left for inlining, unrolling and other work that grows the graph. */
  map loop_guesses; /* By while op. */
  bool *has_check;  /* By computation: whether it, or one that it calls, checks a size. */
} graph;

static inline bool node_is_term(const node *n) {
  return n->kind <= TERM_OUTPUT || (n->kind == NODE_MERGE && n->type == HLO_NO_TYPE);
}
static inline bool term_is_constant(const node *term) { return term->kind == TERM_CONSTANT; }
static inline bool term_is(const node *term, int64_t value) {
  return term_is_constant(term) && term->number == value;
}
static inline node *array_base(node *array) {
  return array->kind == NODE_VIEW ? array->inputs[0] : array;
}

static inline bool array_is_dense(const node *array) {
  return array->kind != NODE_VIEW || array->is_dense;
}

static inline bool kernel_is_pattern(const node *call) {
  return ((const array_kernel *)call->data)->is_pattern;
}

/* A lookup has one index for each row that it takes. If nothing follows its table's axis, the
 * indices have the lookup's sizes, and may be fused; otherwise they are dense. */
static inline bool lookup_is_elementwise(const node *lookup) {
  const node *table = lookup->inputs[0];
  for (int64_t d = lookup->number + 1; d < table->rank; d++)
    if (!term_is(table->dims[d], 1)) return false;
  return true;
}

/* graph.c */

void graph_start(graph *g);

/* A node like `pattern`, whose lists it copies: an equal one that is in scope, or else a new one in
 * the current region, or hoisted out of it if that is a loop's body and the node is invariant. */
node *graph_add(graph *g, const node *pattern);

/* Always a new node, which is in no region's list until graph_place. */
node *graph_new(graph *g, const node *pattern);
void graph_place(node *n, region *place);

region *graph_open_region(graph *g);

/* Lists in `used` all that the results and the required nodes need. No node may be added after. */
void graph_mark_used(graph *g);

static inline bool node_is_used(const graph *g, const node *n) { return g->is_used[n->id]; }

/* pack.c: turns each NODE_PACK of a constant into the constant that it makes, within a limit. */
void graph_pack_constants(graph *g, int threads);

/* terms.c */

node *term_constant(graph *g, int64_t value);
node *term_sum(graph *g, node *a, node *b);
node *term_difference(graph *g, node *a, node *b);
node *term_product(graph *g, node *a, node *b);
node *term_product_of(graph *g, node *const *terms, int count);
node *term_function(graph *g, size_kind kind, node *const *inputs, int64_t bound);
node *term_repeat(graph *g, node *size, node *stride);
node *term_clamp(graph *g, node *scalar_array, node *limit);
node *term_outside(graph *g, node *scalar_array, node *limit);
node *term_output(graph *g, node *producer, size_t index, int64_t bound);

/* Whether a is never above b, as far as a glance at them tells. */
bool term_is_at_most(const node *a, const node *b);
bool terms_equal(node *const *a, node *const *b, int count);

/* The product of the terms, or -1 unless all are constants. */
int64_t terms_static_count(node *const *terms, int count);

/* views.c */

/* A view that is being made. */
typedef struct strided {
  node *base, *offset;
  hlo_type type;
  int rank;
  node *dims[MAX_RANK], *strides[MAX_RANK];
} strided;

void strided_of(graph *g, node *array, strided *out);
void strided_make_dense(graph *g, strided *view);
node *strided_finish(graph *g, const strided *view);

/* Finds the strides of `to`, whose sizes hold as many elements, or returns false if it needs a
 * copy.
 */
bool strided_reshape(graph *g, const strided *from, strided *to);

node *array_constant(graph *g, hlo_type type, node **dims, int rank, const void *data);
node *array_scalar(graph *g, hlo_type type, scalar value);

/* Whether every element is the same one in memory. */
bool array_is_splat(const node *array);

/* If the array is a constant or a view at a fixed place in one, its first element; or NULL. */
const void *array_constant_data(node *array);

/* If the array is a constant of at most SMALL_ELEMENTS, a row-major copy of it; otherwise NULL. */
const void *array_known_elements(graph *g, node *array);
bool array_known_index(graph *g, node *array, int64_t *value);

/* Fills in a view whose sizes and strides are constants, but for its data; else returns false. */
bool array_static_view(const node *array, array_view *view);

/* The same elements: in memory, and in row-major order. */
node *array_in_memory(graph *g, node *array);
node *array_dense(graph *g, node *array);

/* A row-major copy. At run time it shares the array's memory if it can. */
node *array_copy(graph *g, node *array, node **dims);

node *array_detach(graph *g, node *array);
node *array_detach_at(graph *g, node *array, node **dims);

/* `dims` must not exceed the array's. Lazy arrays are computed at the new sizes only. */
node *array_cut(graph *g, node *array, node **dims);

/* Cuts, or extends with zeros. */
node *array_resize(graph *g, node *array, node **dims);

/* `dims` must hold as many elements as the array has. */
node *array_reshape(graph *g, node *array, node **dims, int rank);
node *array_transpose(graph *g, node *array, const int64_t *order);
node *array_reverse(graph *g, node *array, int_list dimensions);

/* Dimension i of the array becomes dimension places[i]. */
node *array_broadcast(graph *g, node *array, node **dims, int rank, const int64_t *places);

/* arithmetic.c */

/* `pattern` has a type, a code, an op, and inputs of equal sizes. The node that computes it spans
 * only the dimensions along which some input varies. */
node *array_elementwise(graph *g, const node *pattern);

/* The element-wise op on inputs of equal sizes, whatever sizes it is declared at. */
node *array_combine(graph *g, const hlo_op *op, node **inputs);

node *array_convert(graph *g, const hlo_op *origin, node *array, hlo_type type);
node *array_of_term(graph *g, const hlo_op *origin, hlo_type type, node *size);

/* Bit i of `scalars` says that input i is one element. */
const tile_kernel *elementwise_kernel(arena *memory, const kernel_isa *isa, const node *n,
                                      unsigned scalars);

#endif
