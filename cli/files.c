#include "cli/files.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool has_suffix(const char *path, const char *suffix) {
  return strlen(path) >= strlen(suffix) &&
         strcasecmp(path + strlen(path) - strlen(suffix), suffix) == 0;
}

bool has_no_extension(const char *path) { return !strchr(basename(path), '.'); }

const char *input_path(const char *given) { return strcmp(given, "-") ? given : "/dev/stdin"; }
const char *output_path(const char *given) { return strcmp(given, "-") ? given : "/dev/stdout"; }

bool is_regular_file(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool is_stream(const char *path) {
  if (strncmp(path, "/dev/std", 8) == 0 || strncmp(path, "/dev/fd/", 8) == 0) return true;
  return access(path, F_OK) == 0 && !is_regular_file(path);
}

/* With its slash; "" for the current one. */
static const char *folder_of(const char *path) {
  return formatted("%.*s", (int)(basename(path) - path), path);
}

static _Noreturn void cannot_write(const char *path, int error) {
  die("%s: cannot write: %s", path, strerror(error));
}

void check_writable(const char *path) {
  struct stat status;
  if (stat(path, &status) == 0) {
    if (S_ISDIR(status.st_mode)) cannot_write(path, EISDIR);
    if (!is_stream(path) && access(path, W_OK) != 0) cannot_write(path, errno);
  } else if (lstat(path, &status) == 0) {
    die("%s: cannot write: it is a symbolic link that leads to no file", path);
  } else if (access(formatted("%s.", folder_of(path)), W_OK) != 0) {
    cannot_write(path, errno);
  }
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  remove(path);
  return 0;
}

static size_t folder_count;
static volatile sig_atomic_t interruption;
static void note_interruption(int number) { interruption = number; }
bool is_interrupted(void) { return interruption; }

static void catch_interruptions(bool catches) {
  static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
    if (signal(numbers[i], catches ? note_interruption : SIG_DFL) == SIG_IGN)
      signal(numbers[i], SIG_IGN);
}

void remove_folder(char *path) {
  if (!*path) return;
  nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
  *path = 0;
  if (--folder_count) return;
  catch_interruptions(false);
  if (!interruption) return;
  clear_progress();
  fflush(stdout);
  raise(interruption);
}

static void release_folder(void *path) { remove_folder(path); }

char *temporary_folder(void) {
  const char *parent = getenv("TMPDIR") && *getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp";
  char *path = formatted("%s/dynhlo-XXXXXX", parent);
  if (!folder_count++) catch_interruptions(true);
  if (!mkdtemp(path)) die("cannot make a folder in %s: %s", parent, strerror(errno));
  return hold(release_folder, path);
}

static void close_file(void *file) { fclose(file); }

char *read_file(const char *path, size_t *size) {
  struct stat status;
  FILE *file = hold(close_file, fopen(path, "rbe"));
  if (!file || fstat(fileno(file), &status) != 0) die("%s: %s", path, strerror(errno));
  char *bytes = allocate((size_t)status.st_size + 1, 1);
  *size = fread(bytes, 1, (size_t)status.st_size, file);
  if (ferror(file)) die("%s: %s", path, strerror(errno));
  return bytes;
}
