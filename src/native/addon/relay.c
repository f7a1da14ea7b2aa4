// Moves a bulk transfer from one socket to another inside the kernel, on a thread of its own.
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>

#include "addon.h"

enum { PIPE_BYTES = 1 << 19, IDLE_MS = 200, FOREVER = -1, STACK_BYTES = 1 << 17 };

typedef struct {
  int from, to, pipe[2], control;
} Relay;

// False after the time is up, or once the other end of `control` is closed.
static bool becomes_ready(const Relay *relay, int fd, short events, int timeout) {
  struct pollfd watched[] = {{fd, events}, {relay->control, POLLIN}};
  int count;
  while ((count = poll(watched, 2, timeout)) < 0 && errno == EINTR) continue;
  return count > 0 && !watched[1].revents;
}

// True if the source has ended or gone quiet, and all that was taken from it is delivered.
static bool move_all(const Relay *relay) {
  while (becomes_ready(relay, relay->from, POLLIN, IDLE_MS)) {
    ssize_t held = splice(relay->from, NULL, relay->pipe[1], NULL, PIPE_BYTES, SPLICE_F_NONBLOCK);
    if (held <= 0) return held == 0 || errno == EAGAIN;
    while (held > 0) {
      ssize_t sent = splice(relay->pipe[0], NULL, relay->to, NULL, held, SPLICE_F_NONBLOCK);
      if (sent > 0) held -= sent;
      else if (errno != EAGAIN || !becomes_ready(relay, relay->to, POLLOUT, FOREVER)) return false;
    }
  }
  return true;
}

static void release(Relay *relay) {
  const int fds[] = {relay->from, relay->to, relay->pipe[0], relay->pipe[1], relay->control};
  for (size_t i = 0; i < sizeof fds / sizeof *fds; i++) close(fds[i]);
  free(relay);
}

static void *run_relay(void *relay) {
  send_message(((Relay *)relay)->control, move_all(relay) ? "done" : "failed", NULL, 0);
  release(relay);
  return NULL;
}

static bool start_thread(Relay *relay) {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  bool started = pthread_create(&thread, &attributes, run_relay, relay) == 0;
  pthread_attr_destroy(&attributes);
  return started;
}

FUNCTION(start_relay) {
  ARGUMENTS(2);
  int control[2] = {-1, -1};
  Relay *relay = malloc(sizeof *relay);
  if (!relay) return NULL;
  socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, control);
  // The thread has its own copies, since the caller may close a socket at any time.
  *relay = (Relay){fcntl(to_int(env, arguments[0]), F_DUPFD_CLOEXEC, 0),
                   fcntl(to_int(env, arguments[1]), F_DUPFD_CLOEXEC, 0), {-1, -1}, control[1]};
  bool ready = relay->from >= 0 && relay->to >= 0 && relay->control >= 0 && pipe2(relay->pipe, O_CLOEXEC) == 0;
  if (ready && fcntl(relay->pipe[0], F_SETPIPE_SZ, PIPE_BYTES) > 0 && start_thread(relay))
    return from_int(env, control[0]);
  release(relay);
  close(control[0]);
  return NULL;
}
