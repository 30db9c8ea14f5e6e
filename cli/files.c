#include "cli/files.h"

#include <errno.h>
#include <ftw.h>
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

void remove_folder(const char *path) { nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS); }
static void release_folder(void *path) { remove_folder(path); }

const char *temporary_folder(void) {
  const char *parent = getenv("TMPDIR") && *getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp";
  char *path = formatted("%s/dynhlo-XXXXXX", parent);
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

static bool write_and_close(FILE *file, const char *bytes, size_t size) {
  if (!file) return false;
  bool is_whole = fwrite(bytes, 1, size, file) == size;
  return fclose(file) == 0 && is_whole;
}

static void remove_file(void *path) { unlink(path); }

/* Keeps the symbolic links to the file, and its permissions. */
static bool replace_file(const char *path, const char *bytes, size_t size) {
  struct stat status;
  bool exists = stat(path, &status) == 0;
  if (exists && !(path = hold(free, realpath(path, NULL)))) return false;
  const char *draft =
      hold(remove_file, formatted("%s.dynhlo-%ld", folder_of(path), (long)getpid()));
  return write_and_close(fopen(draft, "wbx"), bytes, size) &&
         (!exists || chmod(draft, status.st_mode & 0777) == 0) && rename(draft, path) == 0;
}

void write_file(const char *path, const char *bytes, size_t size) {
  check_writable(path);
  bool is_written = strcmp(path, "/dev/stdout") == 0 ? fwrite(bytes, 1, size, stdout) == size
                    : is_stream(path) ? write_and_close(fopen(path, "ab"), bytes, size)
                                      : replace_file(path, bytes, size);
  if (!is_written) cannot_write(path, errno);
}
