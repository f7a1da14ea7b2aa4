// What the daemon cannot do from afar, or could not do without waiting on this one caller.
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "client.h"

// More than a hook takes, so that it is Node that refuses endless input, and says why.
enum { MOST_INPUT_BYTES = 64 << 20 };
// As in src/native/launcher/launcher.h.
enum { REPORTS = 2, SELF = 4 };

// Another process may have left a shared descriptor non-blocking.
static bool try_again(int fd, short events) { return errno == EAGAIN && poll(&(struct pollfd){fd, events, 0}, 1, -1) > 0; }

static bool write_all(int fd, const char *bytes, size_t size) {
  while (size > 0) {
    ssize_t step = write(fd, bytes, size);
    if (step < 0 && !try_again(fd, POLLOUT)) return false;
    if (step > 0) bytes += step, size -= step;
  }
  return true;
}

int describe_call(char **arguments) {
  char cwd[PATH_MAX];
  FILE *file = fdopen(memfd_create("agint-call", MFD_CLOEXEC), "w");
  if (!file || !getcwd(cwd, sizeof cwd)) return -1;
  char **lists[] = {(char *[]){cwd, NULL}, arguments, environ};
  for (int i = 0; i < 3; i++) {
    for (char **word = lists[i]; *word; word++) fwrite(*word, strlen(*word) + 1, 1, file);
  }
  return fflush(file) == 0 && !ferror(file) && lseek(fileno(file), 0, SEEK_SET) == 0 ? fileno(file) : -1;
}

int read_input(bool whole) {
  static char buffer[1 << 16];
  const int file = memfd_create("agint-input", MFD_CLOEXEC);
  for (size_t total = 0; file >= 0;) {
    ssize_t size = read(STDIN_FILENO, buffer, whole ? sizeof buffer : 256);
    if (size < 0 && try_again(STDIN_FILENO, POLLIN)) continue;
    if (size < 0 || !write_all(file, buffer, size)) break;
    if (size == 0 || !whole || (total += size) > MOST_INPUT_BYTES) return lseek(file, 0, SEEK_SET) == 0 ? file : -1;
  }
  return -1;
}

// If nobody is listening, the status must still be right.
void copy_out(int from, int to) {
  static char buffer[1 << 16];
  for (ssize_t size; (size = read(from, buffer, sizeof buffer)) > 0 && write_all(to, buffer, size);) continue;
}

pid_t spawn_launcher(const int *fds, int count) {
  const pid_t child = fork();
  if (child < 0) dprintf(fds[REPORTS], "cannot fork the launcher: %s\n", strerror(errno));
  if (child != 0) return child;

  // The launcher starts as it would from Node, which raises this limit for itself and its children.
  struct rlimit files;
  getrlimit(RLIMIT_NOFILE, &files);
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, NULL);
  for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);

  // Each descriptor goes by way of a copy above them all, so that placing one cannot overwrite another.
  int copies[MOST_DESCRIPTORS];
  for (int i = 0; i < count; i++) copies[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, count);
  bool placed = true;
  for (int i = 0; i < count; i++) placed &= dup2(copies[i], i) == i;
  if (placed) fexecve(SELF, (char *[]){"agint-launcher", NULL}, (char *[]){NULL});
  dprintf(copies[REPORTS], "cannot run the launcher: %s\n", strerror(errno));
  _exit(1);
}
