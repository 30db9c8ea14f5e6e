#include "hlo/derived.h"

#include "hlo/base/machine.h"
#include "hlo/base/memory.h"
#include "hlo/base/trap.h"

#include <string.h>

/* All copies together take at most one part in MACHINE_SHARE of the machine's memory. */
enum { MAX_PARTS = 256, MACHINE_SHARE = 4 };

/* An array's parts are a list that only grows at its head, so reading it needs no lock. The copy
 * follows the form, on a cache line of its own. */
typedef struct derived_part {
  struct derived_part *next;
  const void *first;
  size_t size, form_size;
  size_t count, covered; /* With all the later parts. */
  char form[];
} derived_part;

static atomic_size_t total_bytes;

static size_t copy_offset(size_t form_size) {
  return (sizeof(derived_part) + form_size + 63) / 64 * 64;
}

static void *copy_in(derived_part *part) { return (char *)part + copy_offset(part->form_size); }

static const void *find(derived_part *part, const void *first, const derivation *wanted) {
  for (; part; part = part->next)
    if (part->first == first && part->form_size == wanted->form_size &&
        !memcmp(part->form, wanted->form, wanted->form_size))
      return copy_in(part);
  return NULL;
}

static bool has_room(const hlo_literal *array, const derived_part *head, size_t covered) {
  if (head && head->count == MAX_PARTS) return false;
  return covered <= shape_byte_size(&array->shape) - (head ? head->covered : 0);
}

static bool was_asked_before(hlo_literal *array, uint32_t *run) {
  static _Atomic uint32_t latest_run;
  while (!*run) *run = atomic_fetch_add(&latest_run, 1);
  uint32_t asker = 0;
  return !atomic_compare_exchange_strong(&array->first_asker, &asker, *run) && asker != *run;
}

static void free_part(derived_part *part) {
  atomic_fetch_sub(&total_bytes, part->size);
  uncounted_free(part);
}

/* A copy belongs to its array, as an argument's elements do, and so to no run's count. Yet a run
 * makes only one that it has room for. */
static derived_part *make_part(const void *first, const derivation *wanted) {
  size_t size = copy_offset(wanted->form_size) + wanted->size;
  if (size > memory_left() || derived_bytes() + size > machine_memory() / MACHINE_SHARE)
    return NULL;
  derived_part *part = uncounted_try_allocate(size);
  if (!part) return NULL;
  atomic_fetch_add(&total_bytes, size);
  *part = (derived_part){.first = first, .size = size, .form_size = wanted->form_size};
  memcpy(part->form, wanted->form, wanted->form_size);
  trap attempt;
  TRY (attempt) wanted->make(wanted->job, copy_in(part));
  hlo_error *error = trap_end(&attempt);
  if (error) free_part(part);
  raise_if(error);
  return part;
}

const void *derived_copy_of(const hlo_literal *array, const void *first, size_t covered,
                            const derivation *wanted, uint32_t *run) {
  hlo_literal *keeper = (hlo_literal *)array;
  if (array->is_lent || atomic_load(&array->is_exposed)) return NULL;
  derived_part *head = atomic_load(&array->derived);
  const void *found = find(head, first, wanted);
  if (found || !has_room(array, head, covered) || !was_asked_before(keeper, run)) return found;
  derived_part *part = make_part(first, wanted);
  if (!part) return NULL;
  do {
    part->next = head;
    part->count = 1 + (head ? head->count : 0);
    part->covered = covered + (head ? head->covered : 0);
    if (atomic_compare_exchange_strong(&keeper->derived, &head, part)) return copy_in(part);
    found = find(head, first, wanted);
  } while (!found && has_room(array, head, covered));
  free_part(part);
  return found;
}

void derived_drop(hlo_literal *array) {
  if (!atomic_load_explicit(&array->derived, memory_order_relaxed)) return;
  for (derived_part *part = atomic_exchange(&array->derived, NULL), *next; part; part = next) {
    next = part->next;
    free_part(part);
  }
}

size_t derived_bytes(void) { return atomic_load(&total_bytes); }
