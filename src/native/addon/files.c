// Locks, leases, files in memory, reflinks and renames.
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/un.h>

#include "addon.h"

FUNCTION(tryLockFile) {
  ARGUMENTS(1);
  int result = flock(to_int(env, arguments[0]), LOCK_EX | LOCK_NB);
  return result < 0 && errno != EWOULDBLOCK ? throw_errno(env) : from_bool(env, result == 0);
}

FUNCTION(hasRangeLock) {
  ARGUMENTS(1);
  struct flock whole = {.l_type = F_WRLCK};
  return fcntl(to_int(env, arguments[0]), F_OFD_GETLK, &whole) < 0 ? throw_errno(env) : from_bool(env, whole.l_type != F_UNLCK);
}

FUNCTION(scratchFile) {
  const int fd = memfd_create("agint-bash", MFD_CLOEXEC);
  return fd < 0 ? throw_errno(env) : from_int(env, fd);
}

FUNCTION(memoryFile) {
  ARGUMENTS(1);
  size_t length, written = 0;
  const char *bytes = to_bytes(env, arguments[0], &length);
  int fd = memfd_create("agint-bash", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (fd < 0) return throw_errno(env);
  for (ssize_t step; written < length; written += step) {
    if ((step = pwrite(fd, bytes + written, length - written, written)) < 0) break;
  }
  if (written == length && fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) == 0) {
    return from_int(env, fd);
  }
  throw_errno(env);
  close(fd);
  return NULL;
}

// Connecting a datagram socket sends nothing and is never seen by a listener. Only a dead socket refuses it.
FUNCTION(socketIsBound) {
  ARGUMENTS(1);
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", to_int(env, arguments[0]));
  int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  bool dead = connect(probe, (struct sockaddr *)&address, sizeof address) < 0 && errno == ECONNREFUSED;
  close(probe);
  return from_bool(env, !dead);
}

// The kernel grants a read lease only while nobody has the file open, or mapped, for writing.
FUNCTION(hasNoWriter) {
  ARGUMENTS(1);
  const int fd = to_int(env, arguments[0]);
  // Should a writer come in this instant, the signal must be one that is ignored.
  const bool granted = fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) == 0;
  if (granted) fcntl(fd, F_SETLEASE, F_UNLCK);
  return granted || errno == EAGAIN ? from_bool(env, granted) : NULL;
}

FUNCTION(tryReflink) {
  ARGUMENTS(2);
  return from_bool(env, ioctl(to_int(env, arguments[1]), CLONE_FILE, to_int(env, arguments[0])) == 0);
}

FUNCTION(renameWith) {
  ARGUMENTS(3);
  size_t length;
  const char *from = to_bytes(env, arguments[0], &length), *to = to_bytes(env, arguments[1], &length);
  return syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, to_int(env, arguments[2])) < 0 ? throw_errno(env) : NULL;
}
