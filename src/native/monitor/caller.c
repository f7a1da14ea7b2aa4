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

bool read_proc(int directory, const char *name, char text[4096]) {
  const int fd = openat(directory, name, O_RDONLY | O_CLOEXEC);
  const ssize_t length = fd < 0 ? 0 : read(fd, text, 4095);
  if (fd >= 0) close(fd);
  text[MAX(length, 0)] = '\0';
  return length > 0;
}

bool read_about(const Call *call, const char *name, char text[4096]) {
  char path[64];
  snprintf(path, sizeof path, "%u/%s", call->pid, name);
  return read_proc(host_proc, path, text);
}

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

void adopt_umask(const Call *call) {
  char status[4096];
  umask(read_about(call, "status", status) ? field_of(status, "\nUmask:", 8) : 0777);
}

int copy_descriptor(const Call *call, int number) {
  int process = syscall(CALL_PIDFD_OPEN, call->pid, OF_A_THREAD); // needs Linux 6.9
  if (process < 0) process = syscall(CALL_PIDFD_OPEN, call->pid, 0);
  if (process < 0) process = syscall(CALL_PIDFD_OPEN, process_of(call), 0);
  if (process < 0) return -errno;
  const int fd = or_errno(syscall(CALL_PIDFD_GETFD, process, number, 0));
  close(process);
  return fd;
}

int open_start(const Call *call, int number) {
  char path[64];
  snprintf(path, sizeof path, number == AT_FDCWD ? "%u/cwd" : "%u/fd/%d", call->pid, number);
  const int fd = or_errno(openat(host_proc, path, O_PATH | O_CLOEXEC));
  // The list of descriptors is root's if their process is not dumpable.
  return fd >= 0 || number == AT_FDCWD ? fd : copy_descriptor(call, number);
}

void use_ptrace(bool is_on) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct sets[2] = {{.effective = is_on << CAP_SYS_PTRACE, .permitted = 1 << CAP_SYS_PTRACE}};
  const int error = errno;
  require(syscall(SYS_capset, &header, sets) == 0, "give up", "the monitor's capabilities");
  errno = error;
}
