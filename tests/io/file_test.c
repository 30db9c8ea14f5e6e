#include "dynhlo/arrays.h"
#include "tests/support/files.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(file, .init = enter_test_folder, .fini = leave_test_folder);

static hlo_error *save(const char *value, const char *path) {
  hlo_literal *literal = literal_of(value);
  hlo_error *error = hlo_literal_save(literal, NULL, 0, path);
  hlo_literal_release(literal);
  return error;
}

Test(file, a_failed_write_leaves_the_old_file_and_nothing_else) {
  put_text("out.npy", "old");
  struct rlimit before;
  getrlimit(RLIMIT_FSIZE, &before);
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, before.rlim_max});
  hlo_error *error = save("f32[] 1", "out.npy");
  setrlimit(RLIMIT_FSIZE, &before);
  cr_assert_eq(hlo_error_code(error), HLO_IO);
  FAILS(error, "out.npy: cannot write");
  cr_assert_str_eq(get_file("out.npy").at, "old");
  cr_assert_eq(files_in_folder(), 1);
}

static void end_at_once(int number) {
  (void)number;
  raise(SIGKILL);
}

/* Passing a limit on a file's size brings a signal in the middle of the write. */
Test(file, a_killed_write_leaves_the_old_file_and_nothing_else) {
  put_text("out.txt", "old");
  pid_t writer = fork();
  if (writer == 0) {
    signal(SIGXFSZ, end_at_once);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, 4});
    _exit(hlo_bytes_save("new and longer", 14, "out.txt") != NULL);
  }
  int status;
  cr_assert(waitpid(writer, &status, 0) == writer && WIFSIGNALED(status));
  cr_assert_str_eq(get_file("out.txt").at, "old");
  cr_assert_eq(files_in_folder(), 1);
}

Test(file, writing_leaves_the_signal_mask_as_it_was) {
  OK(hlo_bytes_save("abc", 3, "out.txt"));
  cr_assert_str_eq(get_file("out.txt").at, "abc");
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  cr_assert_not(sigismember(&blocked, SIGINT));
}

Test(file, bad_places_are_reported) {
  cr_assert_eq(mkdir("folder", 0777), 0);
  FAILS(save("f32[] 1", "absent/out.npy"), "No such file");
  FAILS(save("f32[] 1", "folder"), "Is a directory");
  cr_assert_eq(symlink("absent.npy", "link.npy"), 0);
  FAILS(save("f32[] 1", "link.npy"), "leads to no file");
  hlo_arrays *arrays;
  FAILS(hlo_arrays_load("folder", NULL, &arrays), "folder: cannot read");
}

Test(file, replacing_keeps_links_and_permissions) {
  put_text("real.txt", "old");
  cr_assert(chmod("real.txt", 0600) == 0 && symlink("real.txt", "link.txt") == 0);
  OK(save("s32[] 7", "link.txt"));
  struct stat status;
  cr_assert(stat("real.txt", &status) == 0 && (status.st_mode & 0777) == 0600);
  cr_assert_str_eq(get_file("real.txt").at, "s32[] 7\n");
}

Test(file, an_open_descriptor_is_written_where_it_stands) {
  int descriptor = open("log", O_WRONLY | O_CREAT, 0666);
  const char *path = arena_printf(test_memory(), "/dev/fd/%d", descriptor);
  OK(save("s32[] 1", path));
  OK(save("s32[] 2", path));
  close(descriptor);
  cr_assert_str_eq(get_file("log").at, "s32[] 1\ns32[] 2\n");
}

Test(file, an_open_descriptor_may_be_a_socket) {
  int ends[2];
  cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
  OK(save("s32[] 7", arena_printf(test_memory(), "/dev/fd/%d", ends[0])));
  close(ends[0]);
  hlo_arrays *arrays;
  OK(hlo_arrays_load(arena_printf(test_memory(), "/dev/fd/%d", ends[1]), NULL, &arrays));
  expect_literal(hlo_arrays_value(arrays, 0), "s32[] 7");
  hlo_arrays_free(arrays);
  close(ends[1]);
}

Test(file, a_large_array_passes_through_a_pipe) {
  uint64_t seed = 1;
  hlo_literal *sent = random_literal(&seed, HLO_F32, (int64_t[]){100000}, 1);
  cr_assert_eq(mkfifo("pipe.npy", 0666), 0);
  pid_t writer = fork();
  if (writer == 0) _exit(hlo_literal_save(sent, NULL, 0, "pipe.npy") != NULL);
  hlo_arrays *arrays;
  OK(hlo_arrays_load("pipe.npy", NULL, &arrays));
  cr_assert_eq(waitpid(writer, NULL, 0), writer);
  EXPECT_CLOSE(hlo_arrays_value(arrays, 0), sent, 0);
  hlo_arrays_free(arrays);
  hlo_literal_release(sent);
}
