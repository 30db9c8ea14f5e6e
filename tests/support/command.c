#include "tests/support/command.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

const char *dynhlo(const char *arguments, int status, const char *words) {
  int ended = system(arena_printf(
      test_memory(), "PATH='" BUILD_DIRECTORY "':$PATH; { dynhlo %s; } >out 2>err", arguments));
  const char *out = get_file("out").at, *err = get_file("err").at;
  cr_assert(WIFEXITED(ended) && WEXITSTATUS(ended) == status, "%s: status %#x: %s%s", arguments,
            ended, out, err);
  cr_assert_null(strstr(err, "Sanitizer"), "%s: %s", arguments, err);
  cr_assert(strstr(*words == '!' ? err : out, words + (*words == '!')), "%s: no \"%s\" in %s%s",
            arguments, words, out, err);
  return out;
}
