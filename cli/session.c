#include "cli/session.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static struct held_object {
  void (*release)(void *);
  void *object;
} * held;
static size_t held_size, held_capacity;

size_t held_count(void) { return held_size; }

void release_to(size_t mark) {
  while (held_size > mark) {
    held_size--;
    held[held_size].release(held[held_size].object);
  }
}

void quit(int status) {
  clear_progress();
  if ((fflush(stdout) != 0 || ferror(stdout)) && status == STATUS_OK) {
    fprintf(stderr, "dynhlo: cannot write to standard output: %s\n", strerror(errno));
    status = STATUS_FAILED;
  }
  release_to(0);
  free(held);
  exit(status);
}

void die(const char *format, ...) {
  clear_progress();
  va_list arguments;
  va_start(arguments, format);
  fputs("dynhlo: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  quit(STATUS_FAILED);
}

void must(hlo_error *error) {
  if (error) die("%s", hlo_error_message(hold_error(error)));
}

void must_for(const char *path, hlo_error *error) {
  if (error) die("%s: %s", path, hlo_error_message(hold_error(error)));
}

void *hold(void (*release)(void *), void *object) {
  if (!object) return NULL;
  if (held_size == held_capacity) {
    struct held_object *larger = realloc(held, (2 * held_capacity + 64) * sizeof *held);
    if (!larger) {
      release(object);
      die("out of memory");
    }
    held = larger;
    held_capacity = 2 * held_capacity + 64;
  }
  held[held_size++] = (struct held_object){release, object};
  return object;
}

static void free_error(void *error) { hlo_error_free(error); }
static void release_module(void *module) { hlo_module_release(module); }
static void release_literal(void *literal) { hlo_literal_release(literal); }
static void release_executable(void *executable) { hlo_executable_release(executable); }
static void free_arrays(void *arrays) { hlo_arrays_free(arrays); }

hlo_error *hold_error(hlo_error *error) { return hold(free_error, error); }
hlo_module *hold_module(hlo_module *module) { return hold(release_module, module); }
hlo_literal *hold_literal(hlo_literal *literal) { return hold(release_literal, literal); }
hlo_arrays *hold_arrays(hlo_arrays *arrays) { return hold(free_arrays, arrays); }
hlo_executable *hold_executable(hlo_executable *executable) {
  return hold(release_executable, executable);
}

static void free_builder(void *builder) { hlo_builder_free(builder); }
hlo_builder *new_builder(const char *name) {
  return hold(free_builder, hlo_builder_new(name, NULL));
}

void *allocate(size_t count, size_t size) {
  void *block = calloc(count ? count : 1, size);
  if (!block) die("out of memory");
  return hold(free, block);
}

void *grown(void *elements, size_t count, size_t size) {
  if (count & (count - 1)) return elements; /* The capacity is a power of two. */
  void *larger = allocate(count ? 2 * count : 1, size);
  if (count) memcpy(larger, elements, count * size);
  return larger;
}

char *formatted(const char *format, ...) {
  char *string;
  va_list arguments;
  va_start(arguments, format);
  int length = vasprintf(&string, format, arguments);
  va_end(arguments);
  if (length < 0) die("out of memory");
  return hold(free, string);
}

typedef struct memory_stream {
  FILE *file;
  char *bytes;
  size_t size;
} memory_stream;

static void close_stream(void *object) {
  memory_stream *stream = object;
  fclose(stream->file);
  free(stream->bytes);
}

char *printed(void (*print)(FILE *out, const void *subject), const void *subject, size_t *size) {
  memory_stream *stream = allocate(1, sizeof *stream);
  stream->file = open_memstream(&stream->bytes, &stream->size);
  if (!stream->file) die("out of memory");
  hold(close_stream, stream);
  print(stream->file, subject);
  if (fflush(stream->file) != 0 || ferror(stream->file)) die("out of memory");
  *size = stream->size;
  return stream->bytes;
}

double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static bool is_progress_shown;

void show_progress(const char *format, ...) {
  const double patience = 0.5, interval = 0.1;
  static double next_time;
  double now = seconds_now();
  if (next_time == 0) next_time = now + patience;
  if (now < next_time) return;
  next_time = now + interval;
  if (!isatty(STDERR_FILENO)) return;

  char line[72]; /* A line that wraps could not be erased. */
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  fprintf(stderr, "\r%s\033[K", line);
  fflush(stderr);
  is_progress_shown = true;
}

void clear_progress(void) {
  if (!is_progress_shown) return;
  fputs("\r\033[K", stderr);
  fflush(stderr);
  is_progress_shown = false;
}
