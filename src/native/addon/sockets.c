// Unix sockets that keep messages apart and carry descriptors, which Node's own cannot. None of them ever blocks.
#include <stdio.h>
#include <sys/un.h>

#include "addon.h"

static int attach_to(napi_env env, napi_value path, __typeof__(connect) attach) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  size_t length;
  snprintf(address.sun_path, sizeof address.sun_path, "%s", to_bytes(env, path, &length));
  int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (fd < 0 || attach(fd, (const struct sockaddr *)&address, sizeof address) == 0) return fd;
  close(fd);
  return -1;
}

FUNCTION(listenAt) {
  ARGUMENTS(1);
  int fd = attach_to(env, arguments[0], bind);
  return fd < 0 || listen(fd, SOMAXCONN) < 0 ? throw_errno(env) : from_int(env, fd);
}

FUNCTION(connectTo) {
  ARGUMENTS(1);
  int fd = attach_to(env, arguments[0], connect);
  if (fd >= 0) return from_int(env, fd);
  return errno == ENOENT || errno == ECONNREFUSED ? NULL : throw_errno(env);
}

FUNCTION(accept) {
  ARGUMENTS(1);
  int fd = accept4(to_int(env, arguments[0]), NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
  return fd < 0 ? NULL : from_int(env, fd);
}

FUNCTION(send) {
  ARGUMENTS(3);
  size_t length;
  uint32_t count = 0;
  int fds[MOST_DESCRIPTORS];
  napi_get_array_length(env, arguments[2], &count);
  if (count > MOST_DESCRIPTORS) return errno = ETOOMANYREFS, throw_errno(env);
  for (uint32_t i = 0; i < count; i++) {
    napi_value element;
    napi_get_element(env, arguments[2], i, &element);
    fds[i] = to_int(env, element);
  }
  return from_bool(env, send_message(to_int(env, arguments[0]), to_bytes(env, arguments[1], &length), fds, count) > 0);
}

FUNCTION(peerOf) {
  ARGUMENTS(1);
  struct ucred peer;
  if (getsockopt(to_int(env, arguments[0]), SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0) {
    return throw_errno(env);
  }
  return from_ints(env, (int[]){peer.pid, peer.uid}, 2);
}
