#include "io/file.h"

#include "hlo/base/integers.h"
#include "hlo/base/machine.h"
#include "hlo/base/memory.h"
#include "hlo/base/trap.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Below this, reading costs less than the page faults of a mapping. */
enum { SMALLEST_MAPPING = 1 << 16 };

static _Noreturn void fail_with_errno(const char *action) {
  fail(HLO_IO, "cannot %s: %s", action, strerror(errno));
}

typedef struct open_file {
  int descriptor;
  const char *unfinished_path; /* Removed when the file is let go. */
} open_file;

static void let_go(void *object) {
  open_file *file = object;
  if (file->descriptor >= 0) close(file->descriptor);
  if (file->unfinished_path) unlink(file->unfinished_path);
}

static open_file *no_file_yet(void) {
  open_file *file = NEW(scratch(), open_file);
  file->descriptor = -1;
  arena_defer(scratch(), let_go, file);
  return file;
}

static hlo_shape shape_of_bytes(int64_t size) { return shape_array(HLO_U8, &size, 1); }

static void check_size(int64_t size, int64_t limit) {
  if (size > limit)
    fail(HLO_LIMIT, "the file is larger than the limit of %" PRId64 " bytes", limit);
}

typedef struct file_mapping {
  void *address;
  size_t size;
} file_mapping;

static void unmap(void *context) {
  file_mapping *mapping = context;
  munmap(mapping->address, mapping->size);
  memory_free(mapping);
}

/* NULL where the file system cannot map. */
static hlo_literal *map_whole(int descriptor, int64_t size) {
  hlo_shape shape = shape_of_bytes(size);
  file_mapping *mapping = memory_allocate(sizeof *mapping);
  mapping->size = (size_t)size;
  mapping->address = mmap(NULL, mapping->size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (mapping->address != MAP_FAILED) return literal_wrap(&shape, mapping->address, unmap, mapping);
  memory_free(mapping);
  return NULL;
}

static hlo_literal *read_whole(int descriptor, int64_t expected, int64_t limit) {
  hlo_shape shape = shape_of_bytes(expected ? expected + 1 : SMALLEST_MAPPING);
  hlo_literal *buffer = literal_new(&shape);
  for (int64_t size = 0;;) {
    if (size == shape.dims[0]) {
      shape = shape_of_bytes(2 * size > limit ? limit + 1 : 2 * size);
      hlo_literal *larger = literal_new(&shape);
      memcpy(larger->data, buffer->data, (size_t)size);
      buffer = larger;
    }
    ssize_t got = read(descriptor, (char *)buffer->data + size, (size_t)(shape.dims[0] - size));
    if (got < 0 && errno != EINTR) fail_with_errno("read");
    if (got > 0) check_size(size += got, limit);
    if (got == 0) {
      buffer->shape.dims[0] = size;
      return buffer;
    }
  }
}

/* The open descriptor that a path stands for, or -1. Opening it afresh would lose its position,
 * and fails on a socket, which is what some parents give a child for its standard streams. */
static int descriptor_named(const char *path) {
  if (strcmp(path, "/dev/stdin") == 0) return STDIN_FILENO;
  if (strcmp(path, "/dev/stdout") == 0) return STDOUT_FILENO;
  if (strcmp(path, "/dev/stderr") == 0) return STDERR_FILENO;
  int descriptor, length = 0;
  return sscanf(path, "/dev/fd/%9d%n", &descriptor, &length) == 1 && !path[length] ? descriptor
                                                                                   : -1;
}

/* A device such as /dev/zero has no end, and must not take all of the machine's memory. */
static hlo_literal *read_stream(int descriptor, int64_t limit) {
  return read_whole(descriptor, 0, lesser((int64_t)(machine_memory() / 8), limit));
}

static hlo_literal *contents_of(const char *path, int64_t limit, bool may_map) {
  struct stat status;
  int named = descriptor_named(path);
  if (named >= 0 && fstat(named, &status) == 0 && !S_ISREG(status.st_mode))
    return read_stream(named, limit);
  open_file *file = no_file_yet();
  file->descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0) fail_with_errno("open");
  if (!S_ISREG(status.st_mode)) return read_stream(file->descriptor, limit);
  check_size(status.st_size, limit);
  bool maps = may_map && status.st_size >= SMALLEST_MAPPING;
  hlo_literal *mapped = maps ? map_whole(file->descriptor, status.st_size) : NULL;
  return mapped ? mapped : read_whole(file->descriptor, status.st_size, limit);
}

hlo_literal *file_read(const char *path, int64_t limit) { return contents_of(path, limit, false); }
hlo_literal *file_map(const char *path, int64_t limit) { return contents_of(path, limit, true); }

static void write_pieces(int descriptor, const byte_string *pieces, size_t count) {
  for (size_t i = 0; i < count; i++) {
    for (size_t done = 0; done < pieces[i].size;) {
      ssize_t written = write(descriptor, pieces[i].at + done, pieces[i].size - done);
      if (written < 0 && errno != EINTR) fail_with_errno("write");
      if (written > 0) done += (size_t)written;
    }
  }
}

static void finish_writing(open_file *file) {
  int descriptor = file->descriptor;
  file->descriptor = -1;
  if (close(descriptor) != 0) fail_with_errno("write");
}

static const char *last_part(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

static void restore_signals(void *mask) { pthread_sigmask(SIG_SETMASK, mask, NULL); }

/* Until the trap ends. */
static void hold_back_signals(void) {
  sigset_t all, *before = NEW(scratch(), sigset_t);
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, before);
  arena_defer(scratch(), restore_signals, before);
}

/* A draft in `folder`: a new file, or else a name for the nameless one that `source` leads to. No
 * signal reaches this thread until the draft has been renamed or removed. */
static open_file *named_draft(const char *folder, const char *source) {
  static atomic_uint counter;
  hold_back_signals();
  open_file *draft = no_file_yet();
  while (!draft->unfinished_path) {
    const char *name = arena_printf(scratch(), "%s/.dynhlo-%ld-%u", folder, (long)getpid(),
                                    atomic_fetch_add(&counter, 1));
    if (!source) draft->descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (source ? linkat(AT_FDCWD, source, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0
               : draft->descriptor >= 0)
      draft->unfinished_path = name;
    else if (errno != EEXIST)
      fail_with_errno("write");
  }
  return draft;
}

/* The file has no name while it is written, so that it goes with the process however that ends.
 * Some file systems, such as NFS, cannot do that. */
static void replace_file(const char *path, const struct stat *old, const byte_string *pieces,
                         size_t count) {
  const char *folder = arena_printf(scratch(), "%.*s.", (int)(last_part(path) - path), path);
  open_file *file = no_file_yet();
  file->descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  const char *nameless = arena_printf(scratch(), "/proc/self/fd/%d", file->descriptor);
  if (access(nameless, F_OK) != 0) file = named_draft(folder, NULL);
  if (old) (void)fchmod(file->descriptor, old->st_mode & 0777);
  write_pieces(file->descriptor, pieces, count);
  open_file *draft = file->unfinished_path ? file : named_draft(folder, nameless);
  finish_writing(file);
  if (rename(draft->unfinished_path, path) != 0) fail_with_errno("write");
  draft->unfinished_path = NULL;
}

void file_write(const char *path, const byte_string *pieces, size_t count) {
  int descriptor = descriptor_named(path);
  if (descriptor >= 0) {
    write_pieces(descriptor, pieces, count);
    return;
  }
  struct stat status;
  bool exists = stat(path, &status) == 0;
  if (!exists && lstat(path, &status) == 0)
    fail(HLO_IO, "cannot write: it is a symbolic link that leads to no file");
  if (exists && !S_ISREG(status.st_mode)) {
    open_file *device = no_file_yet();
    device->descriptor = open(path, O_WRONLY | O_CLOEXEC);
    if (device->descriptor < 0) fail_with_errno("write");
    write_pieces(device->descriptor, pieces, count);
    finish_writing(device);
    return;
  }
  /* Replacing a file keeps the symbolic links to it, and keeps and respects its permissions. */
  char resolved[PATH_MAX];
  if (exists && (access(path, W_OK) != 0 || !(path = realpath(path, resolved))))
    fail_with_errno("write");
  replace_file(path, exists ? &status : NULL, pieces, count);
}

bool has_extension(const char *path, const char *extension) {
  const char *dot = strrchr(last_part(path), '.');
  return strcasecmp(dot ? dot : "", extension) == 0;
}

hlo_error *error_about(const char *name, hlo_error *error) {
  return name ? error_prefix(error, "%s: ", name) : error;
}
