#include "cli/system.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

bool has_suffix(const char *text, const char *suffix) {
  return strlen(text) >= strlen(suffix) &&
         strcasecmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  remove(path);
  return 0;
}

static void remove_folder(void *path) { nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS); }

const char *temporary_folder(void) {
  const char *parent = getenv("TMPDIR") && *getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp";
  char *path = formatted("%s/dynhlo-XXXXXX", parent);
  if (!mkdtemp(path)) die("cannot make a folder in %s: %s", parent, strerror(errno));
  return hold(remove_folder, path);
}

static void close_file(void *file) { fclose(file); }

char *read_file(const char *path, size_t *size) {
  struct stat status;
  FILE *file = hold(close_file, fopen(path, "rbe"));
  if (!file || fstat(fileno(file), &status) != 0) die("%s: %s", path, strerror(errno));
  char *bytes = allocate((size_t)status.st_size + 1, 1);
  size_t count = fread(bytes, 1, (size_t)status.st_size, file);
  if (ferror(file)) die("%s: %s", path, strerror(errno));
  if (size) *size = count;
  return bytes;
}

static bool write_and_close(FILE *file, const char *bytes, size_t size) {
  if (!file) return false;
  bool is_whole = fwrite(bytes, 1, size, file) == size;
  return fclose(file) == 0 && is_whole;
}

static void remove_file(void *path) { unlink(path); }

void write_file(const char *path, const char *bytes, size_t size) {
  struct stat status;
  bool is_written;
  if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
    is_written = fwrite(bytes, 1, size, stdout) == size;
  } else if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
    is_written = write_and_close(fopen(path, "wb"), bytes, size);
  } else {
    const char *linked = hold(free, realpath(path, NULL)), *target = linked ? linked : path;
    const char *draft = hold(remove_file, formatted("%s.%ld.part", target, (long)getpid()));
    is_written = (!linked || access(target, W_OK) == 0) &&
                 write_and_close(fopen(draft, "wbx"), bytes, size) &&
                 (!linked || chmod(draft, status.st_mode) == 0) && rename(draft, target) == 0;
  }
  if (!is_written) die("%s: cannot write: %s", path, strerror(errno));
}

static volatile sig_atomic_t interruption;
static void note_interruption(int number) { interruption = number; }

/* While a child runs, a signal that would end this process must first end the child. */
static void catch_interruptions(bool catches) {
  static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
    if (signal(numbers[i], catches ? note_interruption : SIG_DFL) == SIG_IGN)
      signal(numbers[i], SIG_IGN);
}

static int spawn(pid_t *child, const char *const *words, const char *log, bool has_own_group) {
  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log, O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, has_own_group ? POSIX_SPAWN_SETPGROUP : 0);
  int error = posix_spawnp(child, words[0], &files, &attributes, (char *const *)words, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

/* The child is reaped last, so that its number cannot pass to another process before the kill. */
static ending await_end(pid_t child, double timeout_seconds) {
  double deadline = seconds_now() + timeout_seconds;
  siginfo_t info = {0};
  while (waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && !info.si_pid &&
         !interruption && (!timeout_seconds || seconds_now() < deadline))
    usleep(1000);
  kill(timeout_seconds ? -child : child, SIGKILL);
  waitpid(child, NULL, 0);
  if (!info.si_pid) return (ending){.how = TIMED_OUT};
  return (ending){.how = info.si_code == CLD_EXITED ? EXITED : KILLED, .number = info.si_status};
}

static const char *last_line(const char *text) {
  size_t end = strlen(text);
  while (end && (unsigned char)text[end - 1] <= ' ') end--;
  size_t start = end;
  while (start && text[start - 1] != '\n') start--;
  return formatted("%.*s", end - start < 400 ? (int)(end - start) : 400, text + start);
}

ending run_program(const char *const *words, double timeout_seconds) {
  const char *log = formatted("%s/log", temporary_folder());
  pid_t child;
  signal(SIGCHLD, SIG_DFL); /* If it is ignored, children leave no status. */
  catch_interruptions(true);
  int error = spawn(&child, words, log, timeout_seconds > 0);
  ending end =
      error ? (ending){.how = NOT_STARTED, .number = error} : await_end(child, timeout_seconds);
  catch_interruptions(false);
  if (interruption) {
    clear_progress();
    fflush(stdout);
    release_to(0);
    raise(interruption);
  }
  end.output = error ? "" : read_file(log, NULL);
  end.last_words = last_line(end.output);
  return end;
}

ending run_shell(const char *script, const char *first, const char *second,
                 double timeout_seconds) {
  enum { CANNOT_EXECUTE = 126, NOT_FOUND = 127, SIGNAL_BASE = 128 };
  bool names_paths = strstr(script, "$1") || strstr(script, "${1") || strstr(script, "$@");
  const char *words[] = {"/bin/sh", "-c",  names_paths ? script : formatted("%s \"$@\"", script),
                         "sh",      first, second,
                         NULL};
  ending end = run_program(words, timeout_seconds);
  bool has_exited = end.how == EXITED;
  if (end.how == NOT_STARTED ||
      (has_exited && (end.number == CANNOT_EXECUTE || end.number == NOT_FOUND)))
    die("cannot run `%s`: %s", script, has_exited ? end.last_words : strerror(end.number));
  if (has_exited && end.number > SIGNAL_BASE && end.number < SIGNAL_BASE + SIGRTMIN) {
    end.how = KILLED;
    end.number -= SIGNAL_BASE;
    const char *name = strsignal(end.number); /* The shell's own last line only repeats this. */
    if (strncmp(end.last_words, name, strlen(name)) == 0)
      end.last_words = last_line(
          formatted("%.*s", (int)(strlen(end.output) - strlen(end.last_words) - 1), end.output));
  }
  return end;
}

bool succeeded(ending end) { return end.how == EXITED && end.number == 0; }

const char *ending_text(ending end) {
  const char *how = end.how == EXITED      ? formatted("exited with status %d", end.number)
                    : end.how == KILLED    ? formatted("crashed (%s)", strsignal(end.number))
                    : end.how == TIMED_OUT ? "timed out"
                                           : formatted("did not start: %s", strerror(end.number));
  return *end.last_words ? formatted("%s: %s", how, end.last_words) : how;
}
