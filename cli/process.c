#include "cli/process.h"

#include "cli/files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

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
         !is_interrupted() && (!timeout_seconds || seconds_now() < deadline))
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

/* A NUL must not hide what follows it. */
static const char *read_log(const char *path) {
  size_t size;
  char *log = read_file(path, &size);
  for (size_t i = 0; i < size; i++)
    if (!log[i]) log[i] = ' ';
  return log;
}

ending run_program(const char *const *words, double timeout_seconds) {
  char *folder = temporary_folder(), *log = formatted("%s/log", folder);
  pid_t child;
  signal(SIGCHLD, SIG_DFL); /* If it is ignored, children leave no status. */
  int error = spawn(&child, words, log, timeout_seconds > 0);
  ending end =
      error ? (ending){.how = NOT_STARTED, .number = error} : await_end(child, timeout_seconds);
  if (is_interrupted()) quit(STATUS_FAILED); /* The signal comes once the folders are gone. */
  end.output = error ? "" : read_log(log);
  remove_folder(folder);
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
