/* Checks what the interpreter takes on trust: that each step reads only what has been set and not
 * released, and stays within its slots wherever constants decide that. */
#include "interp/fast/plan/chain.h"
#include "interp/fast/plan/routines.h"

#include <string.h>

typedef struct verifier {
  const plan *p;
  const step *at;
  bool *is_set; /* The slots, and then the terms. */
  size_t count, next_index;
} verifier;

#define REQUIRE(v, condition)                                                                      \
  ((condition) ? (void)0                                                                           \
               : fail(HLO_INVALID, "the plan is unsound at step %u: expected %s", (v)->at->index,  \
                      #condition))

static void read_terms(const verifier *v, const term_ref *terms, size_t count) {
  for (size_t i = 0; i < count; i++)
    REQUIRE(v, terms[i] < v->p->term_count && v->is_set[v->p->slot_count + terms[i]]);
}

static void write_term(verifier *v, term_ref term) {
  REQUIRE(v, term < v->p->term_count && !v->p->terms[term].is_constant);
  v->is_set[v->p->slot_count + term] = true;
}

/* Whether constants give the first and last elements that a nonempty array touches in its slot. */
static bool find_extent(const plan *p, const array_ref *array, int64_t *first, int64_t *last) {
  if (!p->terms[array->offset].is_constant) return false;
  *first = *last = p->terms[array->offset].value;
  int64_t dense = 1;
  for (int d = array->rank - 1; d >= 0; d--) {
    term_info size = p->terms[array->dims[d]];
    term_info stride = array->strides ? p->terms[array->strides[d]] : (term_info){true, dense};
    if (!size.is_constant || !size.value || !stride.is_constant) return false;
    *(stride.value < 0 ? first : last) += (size.value - 1) * stride.value;
    dense *= size.value;
  }
  return true;
}

static void check_view(const verifier *v, const array_ref *array) {
  REQUIRE(v, array->slot < v->p->slot_count && array->element_size == type_size(array->type));
  read_terms(v, &array->offset, 1);
  read_terms(v, array->dims, array->rank);
  read_terms(v, array->strides, array->strides ? array->rank : 0);
  const slot_info *slot = &v->p->slots[array->slot];
  term_info offset = v->p->terms[array->offset];
  REQUIRE(v, array->is_in_frame == (slot->kind == SLOT_FRAME));
  if (array->frame != NOWHERE)
    REQUIRE(v, array->is_in_frame && offset.is_constant &&
                   array->frame == slot->frame + offset.value * array->element_size);
  int64_t first, last;
  if (slot->size >= 0 && find_extent(v->p, array, &first, &last))
    REQUIRE(v, first >= 0 && last < slot->size / array->element_size);
}

static void read_array(const verifier *v, const array_ref *array) {
  check_view(v, array);
  REQUIRE(v, v->is_set[array->slot]);
}

static void write_array(verifier *v, const array_ref *array) {
  if (array->slot == NOWHERE) return;
  check_view(v, array);
  const slot_info *slot = &v->p->slots[array->slot];
  REQUIRE(v, !array->strides && slot->kind != SLOT_IOTA && !slot->data);
  v->is_set[array->slot] = true;
}

static bool lists(const array_ref *arrays, size_t count, const array_ref *array) {
  for (size_t i = 0; i < count; i++)
    if (arrays[i].slot == array->slot) return true;
  return false;
}

static void check_chain_read(const verifier *v, const array_ref *array) {
  const step *s = v->at, *producer = s->chain->producer;
  check_view(v, array);
  REQUIRE(v, lists(s->in, s->in_count, array) || (producer && lists(producer->out, 1, array)));
}

static void check_tile(const verifier *v, const int *holders, int index, int user) {
  const instruction *code = v->at->chain->code;
  REQUIRE(v, index >= 0 && index < user);
  if (instruction_needs_register(&code[index]))
    REQUIRE(v, holders[code[index].register_index] == index);
}

static void check_chain(const verifier *v, const chain *c) {
  read_terms(v, c->dims, (size_t)c->rank);
  int *holders = NEW_ARRAY(scratch(), int, (size_t)c->register_count);
  for (int i = 0; i < (int)c->length; i++) {
    const instruction *at = &c->code[i];
    for (int j = 0; j < at->operand_count; j++) check_tile(v, holders, at->operands[j], i);
    for (size_t j = 0; at->joined && j < at->joined->in_count; j++)
      check_chain_read(v, &at->joined->in[j]);
    if (at->source) check_chain_read(v, at->source);
    if (at->indices && !at->operand_count) check_chain_read(v, at->indices);
    if (at->stored) REQUIRE(v, lists(v->at->out, v->at->out_count, at->stored));
    REQUIRE(v, at->element_size <= c->widest && (!at->is_per_row || c->row_rank >= 0));
    if (!instruction_needs_register(at)) continue;
    REQUIRE(v, at->register_index >= 0 && at->register_index < c->register_count);
    holders[at->register_index] = i;
  }
  for (size_t i = 0; c->producer && i < c->producer->in_count; i++)
    check_chain_read(v, &c->producer->in[i]);
  if (c->joins) check_chain_read(v, c->joins->out);
  if (!c->fold) return;
  check_tile(v, holders, c->fold->source, (int)c->length);
  check_chain_read(v, &c->fold->initial);
}

static void check_small(const verifier *v, const step *s) {
  REQUIRE(v, s->out_count == 1 && s->out->slot < v->p->slot_count);
  int64_t size = s->out->element_size, left = s->count * size;
  REQUIRE(v, v->p->slots[s->out->slot].size == left);
  bool uses_frame = s->routine != s->kind || s->kind == STEP_SMALL_CONCATENATE;
  if (uses_frame || s->kind == STEP_SMALL_COPY || s->kind == STEP_SMALL_GATHER)
    REQUIRE(v, s->out->frame != NOWHERE);
  for (size_t i = 0; i < s->in_count; i++) {
    if (uses_frame) REQUIRE(v, s->in[i].frame != NOWHERE);
    if (s->kind == STEP_COMPUTE) REQUIRE(v, s->in[i].is_dense || s->in[i].is_splat);
    if (s->kind == STEP_SMALL_CONCATENATE) left -= s->sizes[i];
  }
  if (s->kind == STEP_SMALL_CONCATENATE) REQUIRE(v, left == 0);
  int64_t first, last, start = v->p->terms[s->in->offset].value;
  if (s->kind != STEP_SMALL_GATHER || !find_extent(v->p, s->in, &first, &last)) return;
  for (int64_t i = 0; i < s->count; i++)
    REQUIRE(v, s->offsets[i] >= (first - start) * size && s->offsets[i] <= (last - start) * size);
}

static void check_sequence(verifier *v, sequence steps);

static bool *snapshot(const verifier *v) { return arena_copy(scratch(), v->is_set, v->count, 1); }

/* What a pass may find from before it must be there for the next pass too. */
static void check_loop(verifier *v, const step *loop) {
  REQUIRE(v, loop->part_count == LOOP_PARTS && loop->in_count == 1);
  REQUIRE(v, loop->count == (int64_t)(loop->index - v->next_index));
  for (size_t i = 0; i < loop->out_count; i++) read_array(v, &loop->out[i]);
  bool *lasts = snapshot(v);
  check_sequence(v, loop->parts[LOOP_TEST]);
  v->at = loop;
  read_array(v, loop->in);
  const bool *tested = snapshot(v);
  check_sequence(v, loop->parts[LOOP_HOISTED]);
  for (size_t i = 0; i < v->count; i++) lasts[i] |= v->is_set[i] && !tested[i];
  check_sequence(v, loop->parts[LOOP_BODY]);
  v->at = loop;
  for (size_t i = 0; i < v->count; i++) REQUIRE(v, v->is_set[i] || !lasts[i]);
  memcpy(v->is_set, tested, v->count);
  check_sequence(v, loop->parts[LOOP_EXIT]);
}

static void check_branch(verifier *v, const step *branch) {
  REQUIRE(v, branch->part_count > 0 && branch->in_count == 1);
  read_array(v, branch->in);
  bool *before = snapshot(v), *after = memset(snapshot(v), true, v->count);
  for (size_t p = 0; p < branch->part_count; p++) {
    memcpy(v->is_set, before, v->count);
    check_sequence(v, branch->parts[p]);
    for (size_t i = 0; i < v->count; i++) after[i] &= v->is_set[i];
  }
  memcpy(v->is_set, after, v->count);
}

static void write_outputs(verifier *v, const step *s) {
  term_ref next = s->target;
  if (s->kind <= STEP_MOVE_TERM) write_term(v, next);
  for (size_t i = 0; i < s->out_count; i++) {
    for (int d = 0; s->target != NOWHERE && d < s->out[i].rank; d++) write_term(v, next++);
    write_array(v, &s->out[i]);
  }
}

static void check_operation(verifier *v, const step *s) {
  read_terms(v, s->terms, s->term_count);
  bool leaves_parts = s->kind == STEP_BEGIN_CONCATENATE || s->kind == STEP_BEGIN_PAD;
  for (size_t i = 0; i < s->in_count; i++)
    if (leaves_parts && s->in[i].slot == NOWHERE)
      read_terms(v, s->in[i].dims, s->in[i].rank);
    else
      read_array(v, &s->in[i]);
  if (s->kind >= STEP_COMPUTE && s->kind <= STEP_SMALL_CONCATENATE) check_small(v, s);
  if (s->kind == STEP_CHAIN) check_chain(v, s->chain);
  write_outputs(v, s);
}

static void check_sequence(verifier *v, sequence steps) {
  for (const step *s = steps.at; s < steps.at + steps.count; s++) {
    arena_mark mark = arena_position(scratch());
    v->at = s;
    REQUIRE(v,
            s->routine == s->kind || (s->routine >= STEP_KIND_COUNT && s->routine < ROUTINE_COUNT));
    (s->kind == STEP_LOOP     ? check_loop
     : s->kind == STEP_BRANCH ? check_branch
                              : check_operation)(v, s);
    v->at = s;
    REQUIRE(v, s->index == v->next_index);
    v->next_index++;
    for (size_t i = 0; i < s->released_count; i++) {
      uint32_t slot = s->released[i];
      REQUIRE(v, slot < v->p->slot_count && v->p->slots[slot].kind == SLOT_POOLED);
      v->is_set[slot] = false;
    }
    if (s->overwritten) REQUIRE(v, s->overwritten->is_dense && !v->is_set[s->overwritten->slot]);
    arena_rewind(scratch(), mark);
  }
}

void plan_verify(const plan *p) {
  verifier v = {p, &p->arguments, .count = p->slot_count + p->term_count};
  v.is_set = NEW_ARRAY(scratch(), bool, v.count);
  size_t frame_end = 0;
  for (size_t i = 0; i < p->slot_count; i++) {
    const slot_info *slot = &p->slots[i];
    v.is_set[i] =
        slot->data || slot->kind == SLOT_IOTA || (slot->kind == SLOT_FRAME && !slot->size);
    if (slot->kind != SLOT_FRAME) continue;
    REQUIRE(&v, slot->frame >= frame_end && slot->size >= 0);
    frame_end = slot->frame + (size_t)slot->size;
  }
  REQUIRE(&v, frame_end <= p->frame_size);
  for (size_t i = 0; i < p->term_count; i++) v.is_set[p->slot_count + i] = p->terms[i].is_constant;
  write_outputs(&v, &p->arguments);
  check_sequence(&v, p->steps);
  REQUIRE(&v, v.next_index == p->step_count);
  for (size_t i = 0; i < p->result_count; i++) read_array(&v, &p->results[i]);
}
