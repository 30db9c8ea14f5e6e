#include "hlo/base/map.h"
#include "hlo/base/memory.h"
#include "hlo/base/text.h"
#include "hlo/base/trap.h"
#include "tests/support/support.h"

#include <string.h>

static void note(void *log) { text_add_char(*(text **)log, *((char **)log)[1]); }

static void defer_two_and_fail(void *first, void *second) {
  arena_defer(scratch(), note, first);
  arena_defer(scratch(), note, second);
  fail(HLO_RUN_FAILED, "size %d", 9);
}

Test(trap, a_raise_runs_cleanups_latest_first_and_leaks_nothing) {
  char letters[8];
  text log = {.at = letters, .capacity = sizeof letters};
  int64_t blocks = memory_live_blocks();
  trap attempt;
  TRY (attempt) defer_two_and_fail((void *[]){&log, "a"}, (void *[]){&log, "b"});
  hlo_error *error = error_prefix(trap_end(&attempt), "%s: ", "op");
  cr_assert_eq(hlo_error_code(error), HLO_RUN_FAILED);
  FAILS(error, "op: size 9");
  cr_assert_str_eq(letters, "ba");
  cr_assert_eq(memory_live_blocks(), blocks);
}

Test(memory, a_budget_refuses_what_would_pass_it_and_keeps_the_peak) {
  memory_budget budget = {.limit = 3000};
  memory_use_budget(&budget);
  void *first = memory_try_allocate(2000), *second = memory_try_allocate(2000);
  memory_free(first);
  memory_use_budget(NULL);
  cr_assert(first && !second && (uintptr_t)first % 64 == 0);
  cr_assert(budget.peak == 2000 && budget.used == 0);
}

Test(map, finds_short_and_long_keys_as_it_grows) {
  arena memory = {0};
  map table = {.memory = &memory};
  char *keys[500];
  for (int i = 0; i < 500; i++) {
    keys[i] = arena_printf(&memory, "%0*d", 1 + i % 40, i);
    *map_slot(&table, keys[i], strlen(keys[i])) = keys[i];
  }
  int found = 0;
  for (int i = 0; i < 500; i++) found += map_get(&table, keys[i], strlen(keys[i])) == keys[i];
  cr_assert_eq(found, 500);
  cr_assert_null(map_get(&table, "absent", 6));
  arena_free(&memory);
}

Test(text, suggests_only_near_words) {
  const char *words[] = {"multiply", NULL, "maximum", "exponential"};
  cr_assert_str_eq(closest_word("mutliply", words, 4), "multiply");
  cr_assert_str_eq(closest_word("exp", words, 4), "exponential");
  cr_assert_null(closest_word("zebra", words, 4));
}

Test(options, older_structs_work_and_newer_fields_are_refused) {
  hlo_module *module = module_of("ENTRY e { ROOT c = s32[] constant(1) }");
  hlo_executable *executable;
  struct {
    hlo_compile_options known;
    int64_t newer;
  } options = {.known = {.struct_size = offsetof(hlo_compile_options, threads), .threads = -1}};
  OK(hlo_compile(module, &options.known, &executable));
  hlo_executable_release(executable);
  options.known = (hlo_compile_options){.struct_size = sizeof options};
  OK(hlo_compile(module, &options.known, &executable));
  hlo_executable_release(executable);
  options.newer = 1;
  FAILS(hlo_compile(module, &options.known, &executable), "newer than dynhlo");
  options.known.struct_size = 0;
  FAILS(hlo_compile(module, &options.known, &executable), "struct_size");
  cr_assert_null(executable);
  hlo_module_release(module);
}
