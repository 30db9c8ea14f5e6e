/* Concatenates around the longest part, which stays where it is if its block has room. */
#include "interp/fast/kernels/strides.h"
#include "interp/fast/run/steps.h"

/* In bytes. */
typedef struct spans {
  size_t longest; /* Which part. */
  size_t before, kept, after;
} spans;

static size_t bytes_of(const workspace *w, const array_ref *array) {
  return (size_t)terms_count(w, array->dims, array->rank) * array->element_size;
}

static spans spans_of(const workspace *w, const step *s) {
  spans l = {0};
  size_t total = 0;
  for (size_t i = 0; i < s->in_count; i++) {
    size_t size = bytes_of(w, &s->in[i]);
    if (size > l.kept) l = (spans){i, .before = total, .kept = size};
    total += size;
  }
  l.after = total - l.before - l.kept;
  return l;
}

/* Whether nothing but this part will read its block again. */
static bool has_block_to_itself(const workspace *w, const step *s, size_t part) {
  uint32_t slot = s->in[part].slot;
  for (size_t i = 0; i < s->in_count; i++)
    if (i != part && s->in[i].slot == slot) return false;
  for (size_t i = 0; i < s->released_count; i++)
    if (s->released[i] == slot) return w->slots[slot].owner->references == 1;
  return false;
}

/* Takes the bytes on either side of the longest part, if they are free. */
static bool claim_room(const workspace *w, const step *s, const spans *l) {
  const array_ref *part = &s->in[l->longest];
  block *owner = w->slots[part->slot].owner;
  if (!l->before && !l->after) return true;
  if (!owner) return false;
  size_t begin = (size_t)(array_address(w, part) - block_data(owner)), end = begin + l->kept;
  if (l->before > begin || l->after > owner->size - end) return false;
  bool is_taken = (l->before && begin != owner->front) || (l->after && end != owner->back);
  if (is_taken && !has_block_to_itself(w, s, l->longest)) return false;
  if (l->before) owner->front = begin - l->before;
  if (l->after) owner->back = end + l->after;
  return true;
}

/* Room for half as much again makes appending cost a constant for each element. An end that is not
 * growing now keeps the room that it had. Under a limit, most of what is free is left to others. */
static void allocate_with_room(workspace *w, const step *s, const spans *l) {
  const block *old = w->slots[s->in[l->longest].slot].owner;
  size_t size = l->before + l->kept + l->after, spare = memory_left();
  spare = spare > size ? (spare - size) / 4 : 0;
  int64_t room =
      l->before + l->after > l->kept / 2 ? 0 : (int64_t)(spare < size / 2 ? spare : size / 2);
  int64_t front = l->before ? room : old ? lesser(room, (int64_t)old->front) : 0;
  int64_t back = l->after ? room : old ? lesser(room, (int64_t)(old->size - old->back)) : 0;
  front -= front % BLOCK_HEADER;
  back -= back % BLOCK_HEADER;
  array_allocate_elements(w, s->out, (front + (int64_t)size + back) / s->out->element_size);
  slot_memory *made = &w->slots[s->out->slot];
  made->data += front;
  made->owner->front = (size_t)front;
  made->owner->back = (size_t)front + size;
}

void run_extend(workspace *w, const step *s) {
  spans l = spans_of(w, s);
  const array_ref *longest = &s->in[l.longest];
  array_view to, from;
  array_view_of(w, longest, &from);
  bool stays = l.kept && !longest->is_in_frame && !s->out->is_in_frame && view_is_dense(&from) &&
               claim_room(w, s, &l);
  if (stays) {
    array_share(w, s->out, longest);
    w->slots[s->out->slot].data -= l.before;
  } else if (!s->out->is_in_frame) {
    allocate_with_room(w, s, &l);
  }
  char *next = array_address(w, s->out);
  for (size_t i = 0; i < s->in_count; next += bytes_of(w, &s->in[i++])) {
    if (stays && i == l.longest) continue;
    array_view_of(w, &s->in[i], &from);
    view_set_dense(&to, next, from.type, from.dims, from.rank);
    copy_fitted(w, &to, &from);
  }
}
