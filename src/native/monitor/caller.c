// The memory, descriptors and state of the thread that made a call.
#include <linux/capability.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "monitor.h"

enum { PAGE = 4096, USUAL_PATH = 256, OF_A_THREAD = O_EXCL };

int read_memory(const Call *call, uint64_t address, void *bytes, size_t size) {
  const struct iovec here = {bytes, size}, there = {(void *)address, size};
  return size == 0 || process_vm_readv(call->pid, &here, 1, &there, 1, 0) == (ssize_t)size ? 0 : -EFAULT;
}

int write_memory(const Call *call, uint64_t address, void *bytes, size_t size) {
  const struct iovec here = {bytes, size}, there = {(void *)address, size};
  return process_vm_writev(call->pid, &here, 1, &there, 1, 0) == (ssize_t)size ? 0 : -EFAULT;
}

long read_string(const Call *call, uint64_t address, char *text, size_t size) {
  for (size_t length = 0, step; length < size; length += step) {
    step = MIN(MIN(PAGE - (address + length) % PAGE, length ? PAGE : USUAL_PATH), size - length);
    if (read_memory(call, address + length, text + length, step) < 0) return -EFAULT;
    const char *end = memchr(text + length, '\0', step);
    if (end) return end - text;
  }
  return -ENAMETOOLONG;
}

// Takes over `fd`.
static bool read_whole(int fd, char text[4096]) {
  const ssize_t length = fd < 0 ? 0 : read(fd, text, 4095);
  if (fd >= 0) close(fd);
  text[MAX(length, 0)] = '\0';
  return length > 0;
}

bool read_proc(int directory, const char *name, char text[4096]) { return read_whole(openat(directory, name, O_RDONLY | O_CLOEXEC), text); }

// Handles on the thread whose call we served last. Once that has ended they fail, whoever gets its number.
static _Thread_local struct {
  unsigned pid;
  int directory, thread;
  // Its umask, as of this many calls to change one.
  bool has_mask;
  unsigned mask, umask_calls;
} last = {0, -1, -1};

void forget_caller(void) {
  if (last.directory >= 0) close(last.directory);
  if (last.thread >= 0) close(last.thread);
  last.directory = last.thread = -1;
  last.has_mask = false;
}

static void turn_to(const Call *call) {
  if (last.pid != call->pid) forget_caller();
  last.pid = call->pid;
}

// Opens an entry of the caller's directory in /proc.
static int open_about(const Call *call, const char *name, int flags) {
  turn_to(call);
  const int fd = last.directory < 0 ? -1 : openat(last.directory, name, flags | O_CLOEXEC);
  if (fd >= 0) return fd;
  forget_caller();
  last.directory = openat(host_proc, name_of(call->pid).text, O_PATH | O_CLOEXEC);
  return or_errno(last.directory < 0 ? -1 : openat(last.directory, name, flags | O_CLOEXEC));
}

bool read_about(const Call *call, const char *name, char text[4096]) { return read_whole(open_about(call, name, O_RDONLY), text); }

unsigned long long field_of(const char *text, const char *key, int base) {
  const char *line = strstr(text, key);
  if (!line) return 0;
  const char *last = strchrnul(line + 1, '\n');
  while (last > line && last[-1] != '\t') last--;
  return strtoull(last, NULL, base);
}

pid_t process_of(const Call *call) {
  char status[4096];
  read_about(call, "status", status);
  return field_of(status, "\nTgid:", 10);
}

static _Atomic unsigned umask_calls;

long note_umask(void) {
  umask_calls++;
  return CONTINUE;
}

mode_t umask_of(const Call *call) {
  char status[4096];
  const unsigned calls = umask_calls;
  turn_to(call);
  if (last.has_mask && last.umask_calls == calls) return last.mask;
  if (!read_about(call, "status", status)) return 0777;
  // Another thread's call to change it may be under way.
  last.has_mask = field_of(status, "\nThreads:", 10) == 1;
  last.umask_calls = calls;
  return last.mask = field_of(status, "\nUmask:", 8);
}

int copy_descriptor(const Call *call, int number) {
  turn_to(call);
  int fd = last.thread < 0 ? -1 : syscall(CALL_PIDFD_GETFD, last.thread, number, 0);
  if (fd >= 0) return fd;
  forget_caller();
  last.thread = syscall(CALL_PIDFD_OPEN, call->pid, OF_A_THREAD);
  // Before Linux 6.9 only a process has such a handle, which may outlive a thread and so is not kept for one.
  if (last.thread < 0) last.thread = syscall(CALL_PIDFD_OPEN, call->pid, 0);
  const int handle = last.thread >= 0 ? last.thread : syscall(CALL_PIDFD_OPEN, process_of(call), 0);
  if (handle < 0) return -errno;
  fd = or_errno(syscall(CALL_PIDFD_GETFD, handle, number, 0));
  if (handle != last.thread) close(handle);
  return fd;
}

int open_start(const Call *call, int number) {
  if (number == AT_FDCWD) return open_about(call, "cwd", O_PATH);
  const int fd = copy_descriptor(call, number);
  if (fd != -ESRCH && fd != -EBADF) return fd;
  // A process whose first thread has ended has descriptors only by its other threads.
  char name[32];
  snprintf(name, sizeof name, "fd/%d", number);
  const int found = open_about(call, name, O_PATH);
  return found >= 0 ? found : fd;
}

void use_ptrace(bool is_on) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct sets[2] = {{.effective = is_on << CAP_SYS_PTRACE, .permitted = 1 << CAP_SYS_PTRACE}};
  const int error = errno;
  require(syscall(SYS_capset, &header, sets) == 0, "give up", "the monitor's capabilities");
  errno = error;
}
