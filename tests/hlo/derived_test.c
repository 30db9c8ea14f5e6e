/* The copies that resident arrays keep for kernels. */
#include "hlo/base/memory.h"
#include "hlo/base/trap.h"
#include "hlo/derived.h"
#include "tests/support/support.h"

#include <string.h>

enum { SIZE = 4096 };

static int copies_made;

static void make_copy(void *form, void *copy) {
  if (*(char *)form == '!') fail(HLO_CANCELLED, "stopped");
  memset(copy, *(char *)form, SIZE);
  copies_made++;
}

/* The first byte of the copy of the part that starts at `first`, or 0 if there is none. */
static char ask(const hlo_literal *array, size_t first, size_t covered, char form, uint32_t *run) {
  const char *copy = derived_copy_of(array, (char *)array->data + first, covered,
                                     &(derivation){&form, 1, SIZE, make_copy, &form}, run);
  return copy ? *copy : (char)0;
}

#define NEW_RUN (&(uint32_t){0})

static hlo_literal *bytes(void) {
  hlo_literal *array;
  OK(hlo_literal_new(HLO_U8, (int64_t[]){SIZE}, 1, NULL, &array));
  return array;
}

Test(derived, the_second_run_makes_the_one_copy_which_goes_with_the_array) {
  hlo_literal *array = bytes();
  uint32_t first_run = 0;
  cr_expect(!ask(array, 0, SIZE, 'a', &first_run) && !ask(array, 0, SIZE, 'a', &first_run));
  for (int i = 0; i < 3; i++) cr_expect_eq(ask(array, 0, SIZE, 'a', NEW_RUN), 'a');
  cr_expect_eq(ask(array, 0, SIZE, 'b', NEW_RUN), 0);
  cr_expect(copies_made == 1 && derived_bytes() >= SIZE);
  hlo_literal_release(array);
  cr_expect_eq(derived_bytes(), 0);
}

Test(derived, parts_have_copies_until_they_cover_the_array) {
  hlo_literal *array = bytes();
  ask(array, 0, SIZE / 2, 'a', NEW_RUN);
  cr_expect_eq(ask(array, 0, SIZE / 2, 'a', NEW_RUN), 'a');
  cr_expect_eq(ask(array, SIZE / 2, SIZE / 2, 'a', NEW_RUN), 'a');
  cr_expect_eq(ask(array, 1, SIZE / 2, 'a', NEW_RUN), 0);
  cr_expect_eq(copies_made, 2);
  hlo_literal_release(array);
}

Test(derived, memory_that_a_caller_may_change_has_none) {
  static const char lent[SIZE];
  hlo_literal *arrays[] = {bytes(), NULL};
  OK(hlo_literal_wrap(HLO_U8, (int64_t[]){SIZE}, 1, lent, NULL, NULL, &arrays[1]));
  for (int i = 0; i < 4; i++) ask(arrays[i % 2], 0, SIZE, 'a', NEW_RUN);
  cr_assert_not(hlo_literal_is_shared(arrays[0]));
  for (int i = 0; i < 2; i++) {
    cr_expect_eq(ask(arrays[i], 0, SIZE, 'a', NEW_RUN), 0);
    hlo_literal_release(arrays[i]);
  }
}

Test(derived, none_is_left_by_a_failure_or_made_without_memory) {
  hlo_literal *array = bytes();
  ask(array, 0, SIZE, 'a', NEW_RUN);
  trap attempt;
  TRY (attempt) ask(array, 0, SIZE, '!', NEW_RUN);
  FAILS(trap_end(&attempt), "stopped");
  memory_fail_after(0);
  cr_expect_eq(ask(array, 0, SIZE, 'a', NEW_RUN), 0);
  memory_budget budget = {.limit = SIZE / 2};
  memory_use_budget(&budget);
  cr_expect_eq(ask(array, 0, SIZE, 'a', NEW_RUN), 0);
  cr_expect_eq(derived_bytes(), 0);
  budget.limit = 2 * SIZE;
  cr_expect_eq(ask(array, 0, SIZE, 'a', NEW_RUN), 'a');
  memory_use_budget(NULL);
  hlo_literal_release(array);
}
