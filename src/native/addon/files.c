// Locks, sealed files and facts about many paths at once.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "addon.h"

FUNCTION(tryLockFile) {
  ARGUMENTS(1);
  int result = flock(to_int(env, arguments[0]), LOCK_EX | LOCK_NB);
  return result < 0 && errno != EWOULDBLOCK ? throw_errno(env) : from_bool(env, result == 0);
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

typedef struct {
  double device, inode, changed_seconds, changed_nanoseconds, links;
} Stamp;

typedef struct {
  int directory;
  const char *paths;
  Stamp *stamps;
  size_t count;
} Batch;

static void *stamp_batch(void *argument) {
  const Batch *batch = argument;
  const char *path = batch->paths;
  for (size_t i = 0; i < batch->count; i++, path += strlen(path) + 1) {
    struct stat found;
    if (fstatat(batch->directory, path, &found, AT_SYMLINK_NOFOLLOW) < 0) memset(&found, 0, sizeof found);
    batch->stamps[i] = (Stamp){found.st_dev, found.st_ino, found.st_ctim.tv_sec, found.st_ctim.tv_nsec, found.st_nlink};
  }
  return NULL;
}

enum { MOST_THREADS = 4, PATHS_WORTH_A_THREAD = 1000 };

FUNCTION(stampPaths) {
  ARGUMENTS(2);
  size_t length, count = 0;
  const char *paths = to_bytes(env, arguments[1], &length);
  for (size_t i = 0; i < length; i++) count += paths[i] == '\0';
  Stamp *stamps;
  napi_value result;
  if (napi_create_buffer(env, count * sizeof(Stamp), (void **)&stamps, &result) != 0) return NULL;

  size_t shares = 1 + count / PATHS_WORTH_A_THREAD;
  if (shares > MOST_THREADS) shares = MOST_THREADS;
  Batch batches[MOST_THREADS];
  pthread_t threads[MOST_THREADS];
  size_t started = 0;
  for (size_t share = 0, first = 0; share < shares; share++) {
    size_t end = count * (share + 1) / shares;
    batches[share] = (Batch){to_int(env, arguments[0]), paths, stamps + first, end - first};
    for (; first < end; first++) paths += strlen(paths) + 1;
    if (end < count && pthread_create(&threads[started], NULL, stamp_batch, &batches[share]) == 0) started++;
    else stamp_batch(&batches[share]);
  }
  while (started > 0) pthread_join(threads[--started], NULL);
  return result;
}

FUNCTION(pathsAreAs) {
  ARGUMENTS(2);
  size_t length, size;
  const char *path = to_bytes(env, arguments[0], &length);
  const double *facts = (const double *)to_bytes(env, arguments[1], &size);
  for (const double *end = facts + size / sizeof *facts; facts < end; facts += 4, path += strlen(path) + 1) {
    struct stat found;
    if (fstatat(AT_FDCWD, path, &found, AT_SYMLINK_NOFOLLOW) < 0) memset(&found, 0, sizeof found);
    const double changed = facts[3] ? found.st_ctim.tv_sec * 1e3 + found.st_ctim.tv_nsec / 1e6 : 0;
    bool is_same = facts[0] == found.st_dev && facts[1] == found.st_ino && facts[2] == found.st_mode && facts[3] == changed;
    if (!is_same) return from_bool(env, false);
  }
  return from_bool(env, true);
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
  return from_bool(env, granted);
}

FUNCTION(renameWith) {
  ARGUMENTS(3);
  size_t length;
  const char *from = to_bytes(env, arguments[0], &length), *to = to_bytes(env, arguments[1], &length);
  return syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, to_int(env, arguments[2])) < 0 ? throw_errno(env) : NULL;
}
