// Watches directories and the mount table. Node's own watcher cannot be drained, and hides overflows.
#include <poll.h>
#include <sys/inotify.h>

#include "addon.h"

FUNCTION(inotifyOpen) {
  int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
  return fd < 0 ? throw_errno(env) : from_int(env, fd);
}

FUNCTION(inotifyAdd) {
  ARGUMENTS(3);
  size_t length;
  const int mask = to_int(env, arguments[2]) | IN_MASK_ADD | IN_ONLYDIR | IN_DONT_FOLLOW | IN_EXCL_UNLINK;
  int watch = inotify_add_watch(to_int(env, arguments[0]), to_bytes(env, arguments[1], &length), mask);
  return watch < 0 ? throw_errno(env) : from_int(env, watch);
}

FUNCTION(inotifyRemove) {
  ARGUMENTS(2);
  inotify_rm_watch(to_int(env, arguments[0]), to_int(env, arguments[1])); // fails if its directory has gone
  return NULL;
}

FUNCTION(pollNow) {
  ARGUMENTS(2);
  struct pollfd source = {.fd = to_int(env, arguments[0]), .events = to_int(env, arguments[1])};
  int ready;
  do ready = poll(&source, 1, 0);
  while (ready < 0 && errno == EINTR);
  return ready < 0 ? throw_errno(env) : from_bool(env, ready > 0);
}
