// The supervisor's side of a seccomp listener: take a held system call, read what an exec would run, and answer.
#include <limits.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "addon.h"

enum { PAGE = 4096, LONGEST_ARGUMENT = 128 * 1024, MOST_ARGUMENT_BYTES = 6 * 1024 * 1024, LET_IT_RUN = -1 };

// Another process's memory, read a page at a time.
typedef struct {
  pid_t pid;
  uint64_t start;
  char page[PAGE];
} Memory;

static int read_byte(Memory *memory, uint64_t address) {
  uint64_t start = address - address % PAGE;
  if (start != memory->start || start == 0) {
    struct iovec here = {memory->page, PAGE}, there = {(void *)start, PAGE};
    if (process_vm_readv(memory->pid, &here, 1, &there, 1, 0) != PAGE) return -1;
    memory->start = start;
  }
  return (unsigned char)memory->page[address % PAGE];
}

// The length of the string, or -1 and errno.
static ssize_t read_string(Memory *memory, uint64_t address, char *text, size_t size) {
  for (size_t length = 0; length < size; length++) {
    int byte = read_byte(memory, address + length);
    if (byte < 0) return -1;
    if ((text[length] = byte) == '\0') return length;
  }
  errno = E2BIG;
  return -1;
}

// The functions below return 0, or the error with which the exec is to fail.

static int read_arguments(napi_env env, pid_t pid, uint64_t address, napi_value list) {
  static _Thread_local char text[LONGEST_ARGUMENT];
  Memory pointers = {.pid = pid}, strings = {.pid = pid};
  for (size_t index = 0, total = 0; address != 0; index++) {
    uint64_t pointer = 0;
    for (int i = 0; i < 8; i++) {
      int byte = read_byte(&pointers, address++);
      if (byte < 0) return errno;
      pointer |= (uint64_t)byte << 8 * i;
    }
    if (pointer == 0) break;
    ssize_t length = read_string(&strings, pointer, text, sizeof text);
    if (length < 0) return errno;
    if ((total += length + 1 + sizeof pointer) > MOST_ARGUMENT_BYTES) return E2BIG;
    napi_set_element(env, list, index, from_text(env, text, length));
  }
  return 0;
}

static int read_link(pid_t pid, const char *name, char target[PATH_MAX]) {
  char link[64];
  snprintf(link, sizeof link, "/proc/%d/%s", pid, name);
  ssize_t length = readlink(link, target, PATH_MAX - 1);
  if (length < 0) return errno;
  target[length] = '\0';
  return 0;
}

static const char *after(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

// Finds the file as the process would: `base` is its entry in /proc for the directory that `path` starts from.
static int open_executable(int root, pid_t pid, const char *base, const char *path) {
  char full[2 * PATH_MAX + 64], directory[PATH_MAX] = "";
  const char *rest;
  if (*path == '\0') snprintf(full, sizeof full, "/proc/%d/%s", pid, base);
  else if ((rest = after(path, "/proc/self/"))) snprintf(full, sizeof full, "/proc/%d/%s", pid, rest);
  else if ((rest = after(path, "/dev/fd/"))) snprintf(full, sizeof full, "/proc/%d/fd/%s", pid, rest);
  else {
    if (*path != '/' && (errno = read_link(pid, base, directory))) return -1;
    snprintf(full, sizeof full, "%s/%s", directory, path);
    return open_path(root, full, 0, INSIDE_ROOT);
  }
  return open(full, O_PATH | O_CLOEXEC);
}

static int read_exec(napi_env env, int root, const struct seccomp_notif *held, napi_value call) {
  const bool at = held->data.nr == SYS_execveat;
  const int directory = at ? (int)held->data.args[0] : AT_FDCWD;
  char path[PATH_MAX], name[32] = "cwd";
  if (read_string(&(Memory){.pid = held->pid}, held->data.args[at], path, sizeof path) < 0) return errno;
  if (*path == '\0' && !at) return ENOENT;
  if (directory != AT_FDCWD) snprintf(name, sizeof name, "fd/%d", directory);

  int file = open_executable(root, held->pid, name, path);
  if (file < 0) return errno;
  struct stat found;
  bool runnable = fstat(file, &found) == 0 && S_ISREG(found.st_mode) && (found.st_mode & 0111);
  snprintf(name, sizeof name, "fd/%d", file);
  int error = runnable ? read_link(getpid(), name, path) : EACCES;
  close(file);
  if (error) return error;
  napi_set_named_property(env, call, "executable", from_text(env, path, strlen(path)));

  if ((error = read_link(held->pid, "cwd", path))) return error;
  napi_set_named_property(env, call, "cwd", from_text(env, path, strlen(path)));
  napi_value list;
  napi_create_array(env, &list);
  napi_set_named_property(env, call, "argv", list);
  return read_arguments(env, held->pid, held->data.args[at + 1], list);
}

static void answer(int listener, uint64_t id, int error) {
  struct seccomp_notif_resp response = {.id = id};
  if (error == LET_IT_RUN) response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  else response.error = -error;
  // Any other failure means that the caller is gone.
  while (ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response) < 0 && errno == EINTR) continue;
}

FUNCTION(take_call) {
  ARGUMENTS(2);
  const int listener = to_int(env, arguments[0]), root = to_int(env, arguments[1]);
  struct pollfd ready = {.fd = listener, .events = POLLIN};
  struct seccomp_notif held = {0};
  if (poll(&ready, 1, 0) <= 0) return NULL;
  if (ready.revents & POLLHUP) return from_bool(env, false);
  if (!(ready.revents & POLLIN) || ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &held) < 0) return NULL;

  napi_value call, id;
  napi_create_object(env, &call);
  if (root >= 0 && (held.data.nr == SYS_execve || held.data.nr == SYS_execveat)) {
    int error = read_exec(env, root, &held, call);
    if (error) answer(listener, held.id, error);
    // If the caller has died, its id may be another process's by now, and what was read means nothing.
    if (error || ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &held.id) < 0) return NULL;
  }
  napi_create_bigint_uint64(env, held.id, &id);
  napi_set_named_property(env, call, "id", id);
  napi_set_named_property(env, call, "pid", from_int(env, held.pid));
  napi_set_named_property(env, call, "number", from_int(env, held.data.nr));
  napi_set_named_property(env, call, "secondArgument", from_int(env, held.data.args[1]));
  return call;
}

FUNCTION(answer_call) {
  ARGUMENTS(3);
  uint64_t id = 0;
  napi_get_value_bigint_uint64(env, arguments[1], &id, &(bool){0});
  answer(to_int(env, arguments[0]), id, to_int(env, arguments[2]));
  return NULL;
}

FUNCTION(borrow_stderr) {
  ARGUMENTS(1);
  int process = syscall(CALL_PIDFD_OPEN, to_int(env, arguments[0]), 0);
  if (process < 0) return NULL;
  int fd = syscall(CALL_PIDFD_GETFD, process, STDERR_FILENO, 0);
  close(process);
  return fd < 0 ? NULL : from_int(env, fd);
}
