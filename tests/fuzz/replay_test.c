/* Replays every input that fuzzing has found a fault with. A target aborts if it fails again. */
#include "hlo/base/trap.h"
#include "io/file.h"
#include "tests/fuzz/targets.h"
#include "tests/support/support.h"

#include <glob.h>
#include <stdio.h>

static void replay(const fuzz_target *target, const char *path) {
  byte_string input = file_bytes(file_read(path, 1 << 20));
  fuzz_once(target, (const uint8_t *)input.at, input.size);
}

Test(fuzz, findings_stay_fixed, .timeout = 120) {
  for (const fuzz_target *target = fuzz_targets; target->name; target++) {
    char pattern[sizeof TEST_DATA + 32];
    glob_t found;
    snprintf(pattern, sizeof pattern, "%s/%s/*", TEST_DATA, target->name);
    cr_assert_eq(glob(pattern, 0, NULL, &found), 0, "nothing matches %s", pattern);
    for (size_t i = 0; i < found.gl_pathc; i++) {
      trap attempt;
      TRY (attempt) replay(target, found.gl_pathv[i]);
      OK(trap_end(&attempt));
    }
    globfree(&found);
  }
}
