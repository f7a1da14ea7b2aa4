// The memory, descriptors and state of the thread that made a call.
#include <linux/capability.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "monitor.h"

enum { PAGE = 4096, USUAL_PATH = 256, CALLER_SLOTS = 8, OF_A_THREAD = O_EXCL };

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

// Handles on the threads whose calls we served last. Once one has ended they fail, whoever gets its number.
typedef struct {
  unsigned pid;
  int directory, thread;
  // Its umask, as of this many calls to change one.
  bool has_mask;
  unsigned mask, umask_calls;
} Caller;

static _Thread_local Caller callers[CALLER_SLOTS];

static void forget(Caller *caller) {
  if (caller->pid && caller->directory >= 0) close(caller->directory);
  if (caller->pid && caller->thread >= 0) close(caller->thread);
  *caller = (Caller){caller->pid, -1, -1};
}

void forget_callers(void) {
  for (int i = 0; i < CALLER_SLOTS; i++) forget(&callers[i]);
}

static Caller *caller_of(const Call *call) {
  Caller *caller = &callers[call->pid % CALLER_SLOTS];
  if (caller->pid != call->pid) forget(caller);
  caller->pid = call->pid;
  return caller;
}

// Opens an entry of the caller's directory in /proc.
static int open_about(const Call *call, const char *name, int flags) {
  Caller *caller = caller_of(call);
  const int fd = caller->directory < 0 ? -1 : openat(caller->directory, name, flags | O_CLOEXEC);
  if (fd >= 0) return fd;
  if (caller->directory >= 0) forget(caller);
  caller->directory = openat(host_proc, name_of(call->pid).text, O_PATH | O_CLOEXEC);
  return or_errno(caller->directory < 0 ? -1 : openat(caller->directory, name, flags | O_CLOEXEC));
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

// Only the kernel can set a umask, and it does so some time after we have let the call go on.
static pthread_mutex_t umask_lock = PTHREAD_MUTEX_INITIALIZER;
static Call last_umask;
static _Atomic unsigned umask_calls;
static bool has_lost_umask;

static bool are_umasks_set(void) {
  char status[4096];
  const bool is_alive = last_umask.pid && read_about(&last_umask, "status", status) && strstr(status, "\nUmask:");
  return !has_lost_umask && (!is_alive || field_of(status, "\nUmask:", 8) == (last_umask.data.args[0] & 0777));
}

long note_umask(const Call *call) {
  pthread_mutex_lock(&umask_lock);
  if (call->pid != last_umask.pid) has_lost_umask = !are_umasks_set();
  last_umask = *call;
  umask_calls++;
  pthread_mutex_unlock(&umask_lock);
  return CONTINUE;
}

mode_t umask_of(const Call *call) {
  char status[4096];
  Caller *caller = caller_of(call);
  if (caller->has_mask && caller->umask_calls == umask_calls) return caller->mask;
  pthread_mutex_lock(&umask_lock);
  const unsigned calls = umask_calls;
  const bool are_set = are_umasks_set();
  pthread_mutex_unlock(&umask_lock);
  if (!read_about(call, "status", status)) return 0777;
  caller->has_mask = are_set || field_of(status, "\nThreads:", 10) == 1;
  caller->umask_calls = calls;
  return caller->mask = field_of(status, "\nUmask:", 8);
}

int copy_descriptor(const Call *call, int number) {
  Caller *caller = caller_of(call);
  int fd = caller->thread < 0 ? -1 : syscall(CALL_PIDFD_GETFD, caller->thread, number, 0);
  if (fd >= 0) return fd;
  if (caller->thread >= 0) forget(caller);
  caller->thread = syscall(CALL_PIDFD_OPEN, call->pid, OF_A_THREAD);
  // Before Linux 6.9 only a process has such a handle, which may outlive a thread and so is not kept for one.
  if (caller->thread < 0) caller->thread = syscall(CALL_PIDFD_OPEN, call->pid, 0);
  const int handle = caller->thread >= 0 ? caller->thread : syscall(CALL_PIDFD_OPEN, process_of(call), 0);
  if (handle < 0) return -errno;
  fd = or_errno(syscall(CALL_PIDFD_GETFD, handle, number, 0));
  if (handle != caller->thread) close(handle);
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
