#include "tests/support/files.h"

#include "hlo/base/memory.h"
#include "hlo/literal.h"

#include <dirent.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder[] = P_tmpdir "/dynhlo-test-XXXXXX";
static arena memory;

arena *test_memory(void) { return &memory; }

void enter_test_folder(void) { cr_assert(mkdtemp(folder) && chdir(folder) == 0); }

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  return remove(path);
}

void leave_test_folder(void) {
  arena_free(&memory);
  if (chdir(BUILD_DIRECTORY) == 0) nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void put_file(const char *path, byte_string contents) {
  FILE *file = fopen(path, "wb");
  cr_assert(file && fwrite(contents.at, 1, contents.size, file) == contents.size, "%s", path);
  cr_assert_eq(fclose(file), 0);
}

void put_text(const char *path, const char *contents) {
  put_file(path, (byte_string){contents, strlen(contents)});
}

byte_string get_file(const char *path) {
  FILE *file = fopen(path, "rb");
  cr_assert(file, "%s", path);
  text contents = {.memory = &memory};
  char chunk[4096];
  for (size_t size; (size = fread(chunk, 1, sizeof chunk, file));)
    text_append(&contents, chunk, size);
  fclose(file);
  return (byte_string){text_string(&contents), contents.size};
}

size_t files_in_folder(void) {
  DIR *listing = opendir(".");
  size_t count = 0;
  while (readdir(listing)) count++;
  closedir(listing);
  return count - 2;
}

void expect_literal(const hlo_literal *got, const char *want) {
  hlo_literal *wanted = literal_of(want);
  char *written;
  OK(hlo_literal_write(got, HLO_FORMAT_TEXT, &written, NULL));
  cr_assert(literal_equal(got, wanted), "got %s, want %s", written, want);
  hlo_free(written);
  hlo_literal_release(wanted);
}

void fail_each_allocation(hlo_error *(*work)(void *context), void *context) {
  for (int64_t allowed = 0, live = memory_live_blocks();; allowed++) {
    memory_fail_after(allowed);
    hlo_error *error = work(context);
    bool finished = memory_failure_pending();
    memory_fail_after(-1);
    cr_assert_eq(hlo_error_code(error), finished ? HLO_OK : HLO_OUT_OF_MEMORY, "%d: %s",
                 (int)allowed, hlo_error_message(error));
    hlo_error_free(error);
    cr_assert_eq(memory_live_blocks(), live, "allocation %d leaks", (int)allowed);
    if (finished) return;
  }
}

void read_corruptions(byte_string original, int count, hlo_error *(*read)(byte_string source)) {
  uint64_t seed = 1;
  int refused = 0;
  for (int i = 0; i < count; i++) {
    size_t size = i % 8 ? original.size : 1 + random_bits(&seed) % original.size;
    char *bytes = memcpy(malloc(size), original.at, size); /* Exact, so that ASan sees overruns. */
    for (int changes = 1 + i % 3; changes; changes--) {
      char *place = bytes + random_bits(&seed) % size;
      *place =
          (char)(i % 2 ? *place + random_between(&seed, -2, 2) : random_between(&seed, 0, 255));
    }
    int64_t live = memory_live_blocks();
    hlo_error *error = read((byte_string){bytes, size});
    refused += error != NULL;
    hlo_error_free(error);
    free(bytes);
    if (memory_live_blocks() != live) cr_assert_fail("corruption %d leaks", i);
  }
  cr_assert_gt(refused, 0);
}
