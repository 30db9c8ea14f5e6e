/* What slots and terms hold, and views of that. */
#include "interp/fast/codegen/translator.h"

#include "interp/fast/kernels/strides.h"

static ssa_value bind(translator *t, argument_kind kind, uint32_t slot, int unit) {
  PUSH(scratch(), t->arguments, (argument_source){kind, slot, unit});
  return ssa_new_argument(t->f);
}

void translator_start(translator *t) {
  t->by_key.memory = scratch();
  t->frame = bind(t, BIND_FRAME, NOWHERE, 0);
  t->terms = ssa_new_area(t->f, (ssa_area){.base = bind(t, BIND_TERMS, NOWHERE, 0),
                                           .size = 8 * (int64_t)t->plan->term_count,
                                           .unit = 8});
}

variable *variable_of(translator *t, bool is_term, uint32_t index) {
  uint32_t key[] = {is_term, index};
  void **found = map_slot(&t->by_key, key, sizeof key);
  if (*found) return *found;
  variable *made = *found = NEW(scratch(), variable);
  *made = (variable){is_term, .index = index};
  PUSH(scratch(), t->variables, made);
  return made;
}

bool variable_is_pooled(const translator *t, const variable *v) {
  return !v->is_term && t->plan->slots[v->index].kind == SLOT_POOLED;
}

/* Where the interpreter has it. */
static ssa_place home_of(translator *t, const variable *v, hlo_type type) {
  if (v->is_term) return (ssa_place){t->terms, 0, v->index};
  const slot_info *slot = &t->plan->slots[v->index];
  ssa_area area = {t->frame, 0, slot->frame, slot->size, .unit = part_size(type)};
  if (slot->kind != SLOT_FRAME) {
    area.base = bind(t, BIND_SLOT, v->index, 0);
    area.start = 0;
  }
  if (slot->size < 0) {
    area.last = bind(t, BIND_LAST, v->index, area.unit);
    area.size = area.unit;
  }
  return (ssa_place){.area = ssa_new_area(t->f, area)};
}

static array *value_on_entry(translator *t, const variable *v, hlo_type type) {
  if (v->is_term) return array_at(type, 1, home_of(t, v, type), NULL);
  const slot_info *slot = &t->plan->slots[v->index];
  if (slot->kind == SLOT_IOTA) refuse("a whole iota");
  storage *reused = slot->kind == SLOT_POOLED ? NEW(scratch(), storage) : NULL;
  if (reused) reused->slot = v->index;
  array *made = array_at(type, slot->size < 0 ? -1 : slot->size / (int64_t)type_size(type),
                         home_of(t, v, type), reused);
  made->data = slot->data;
  return made;
}

array *variable_value(translator *t, variable *v, hlo_type type) {
  if (v->now.is_released) refuse("a released slot");
  if (!v->now.value && !v->on_entry) v->on_entry = value_on_entry(t, v, type);
  return array_as(t->f, v->now.value ? v->now.value : v->on_entry, type);
}

void variable_write_back(translator *t, const variable *v, array *value) {
  array_write(t->f, home_of(t, v, value->type), value);
}

int storage_holders(const translator *t, const storage *memory) {
  int holders = 0;
  for (size_t i = 0; i < t->variables.count; i++) {
    const variable *v = t->variables.at[i];
    const array *value = v->now.value ? v->now.value : v->on_entry;
    holders += !v->now.is_released && value && value->reused == memory;
  }
  return holders;
}

ssa_value term_value(translator *t, term_ref term) {
  term_info info = t->plan->terms[term];
  if (info.is_constant) return ssa_constant(t->f, SSA_WORD, info.value);
  return array_element(t->f, variable_value(t, variable_of(t, true, term), HLO_S64), 0).part[0];
}

void set_term(translator *t, term_ref term, ssa_value word) {
  variable_of(t, true, term)->now = (holding){.value = array_splat((number){HLO_S64, {word}}, 1)};
}

int64_t fixed_size(const translator *t, term_ref term) {
  if (!t->plan->terms[term].is_constant) refuse("a size that varies");
  return t->plan->terms[term].value;
}

int64_t fixed_count(const translator *t, const term_ref *dims, int rank) {
  int64_t count = 1;
  for (int d = 0; d < rank; d++) {
    int64_t size = fixed_size(t, dims[d]);
    if (!size) refuse("an empty array");
    if (size > t->most_elements || (count *= size) > t->most_elements) refuse("a large array");
  }
  return count;
}

int64_t unrolled_count(const translator *t, const term_ref *dims, int rank) {
  int64_t count = fixed_count(t, dims, rank);
  if (count > MOST_UNROLLED) refuse("a large array");
  return count;
}

array *slot_value(translator *t, const array_ref *ref) {
  return variable_value(t, variable_of(t, false, ref->slot), ref->type);
}

bool is_whole_slot(const translator *t, const array_ref *ref) {
  const term_info *terms = t->plan->terms;
  if (!ref->is_dense || !terms[ref->offset].is_constant || terms[ref->offset].value) return false;
  int64_t size = ref->element_size;
  for (int d = 0; d < ref->rank; d++) {
    if (!terms[ref->dims[d]].is_constant) return !ref->strides;
    size = (int64_t)((uint64_t)size * (uint64_t)terms[ref->dims[d]].value);
  }
  return size == t->plan->slots[ref->slot].size;
}

void set_array(translator *t, const array_ref *ref, array *value) {
  if (ref->slot == NOWHERE) return;
  int64_t size = t->plan->slots[ref->slot].size;
  if (size != value->count * ref->element_size) refuse("a size that varies");
  if (value->reused) value = array_loaded(t->f, value);
  variable_of(t, false, ref->slot)->now = (holding){.value = value};
}
