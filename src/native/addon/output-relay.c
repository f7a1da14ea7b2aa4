// Copies a command's output to its caller, on a thread of its own and without the bytes passing through this process.
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "addon.h"

enum { ORDER_FLUSH = 'f', ORDER_FINISH = 'e' };
// A user's pipes share a quota, so only one that carries this much is made larger.
enum { BUSY_BYTES = 4 << 20, BUSY_PIPE_BYTES = 1 << 20 };
// Such a pipe is left to fill for this long when it is low. Waking for each write would take a core from the command.
enum { BUSY_REST_MICROSECONDS = 100 };

typedef struct {
  int source, target, control;
  // A splice to a socket cannot be told not to wait, and would keep the pipe locked. This much fits when poll says so.
  size_t most_at_once;
  size_t moved;
} Relay;

static void close_if_open(int *fd) {
  if (*fd >= 0) close(*fd);
  *fd = -1;
}

static int bytes_in(int pipe) {
  int count = 0;
  return ioctl(pipe, FIONREAD, &count) == 0 ? count : 0;
}

// If the caller has closed its end, so does the pipe, and its writers get SIGPIPE as they would have.
static ssize_t move_some(Relay *relay) {
  const ssize_t step = splice(relay->source, NULL, relay->target, NULL, relay->most_at_once, SPLICE_F_NONBLOCK);
  if (step == 0 || (step < 0 && errno != EAGAIN)) close_if_open(&relay->source);
  if (step <= 0) return 0;
  if (relay->moved < BUSY_BYTES && (relay->moved += step) >= BUSY_BYTES) {
    fcntl(relay->source, F_SETPIPE_SZ, BUSY_PIPE_BYTES);
    if (fcntl(relay->target, F_GETPIPE_SZ) < BUSY_PIPE_BYTES) fcntl(relay->target, F_SETPIPE_SZ, BUSY_PIPE_BYTES);
  }
  return step;
}

// Until it is finished, or abandoned. An order is answered once all that was written before it has been delivered.
static void deliver(Relay *relay) {
  char order = 0;
  for (ssize_t owed = 0;;) {
    if (order && (owed <= 0 || relay->source < 0)) {
      if (order == ORDER_FINISH) close_if_open(&relay->target);
      if (send(relay->control, &order, 1, MSG_NOSIGNAL) < 0 || order == ORDER_FINISH) return;
      order = 0;
    }
    if (relay->moved >= BUSY_BYTES && bytes_in(relay->source) < BUSY_PIPE_BYTES / 8) usleep(BUSY_REST_MICROSECONDS);
    const bool has_output = bytes_in(relay->source) > 0;
    struct pollfd sources[] = {{relay->control, order ? 0 : POLLIN, 0},
                               {has_output ? relay->target : relay->source, has_output ? POLLOUT : POLLIN, 0},
                               {relay->source < 0 ? -1 : relay->target, 0, 0}};
    poll(sources, 3, -1);
    if (sources[0].revents) {
      if (order || read(relay->control, &order, 1) != 1) return;
      owed = bytes_in(relay->source);
    } else if (sources[2].revents) close_if_open(&relay->source);
    else if (has_output) owed -= move_some(relay);
    else if (sources[1].revents == POLLHUP) close_if_open(&relay->source);
  }
}

static void *run_relay(void *argument) {
  Relay *relay = argument;
  deliver(relay);
  close_if_open(&relay->target);
  close(relay->control);
  // Jobs may go on writing.
  for (char ignored[1 << 14]; relay->source >= 0 && read(relay->source, ignored, sizeof ignored) > 0;) continue;
  close_if_open(&relay->source);
  free(relay);
  return NULL;
}

static int start_thread(Relay *relay) {
  pthread_t thread;
  pthread_attr_t attributes;
  sigset_t all, before;
  sigfillset(&all);
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, 256 << 10);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const int error = pthread_create(&thread, &attributes, run_relay, relay);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pthread_attr_destroy(&attributes);
  return error;
}

FUNCTION(relayOutput) {
  ARGUMENTS(1);
  int ends[] = {-1, -1, -1, -1}, buffer = 0, *pipe = ends, *control = ends + 2;
  int target = fcntl(to_int(env, arguments[0]), F_DUPFD_CLOEXEC, 0);
  Relay *relay = malloc(sizeof *relay);
  if (relay && target >= 0 && pipe2(pipe, O_CLOEXEC) == 0 &&
      socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, control) == 0) {
    const bool is_socket = getsockopt(target, SOL_SOCKET, SO_SNDBUF, &buffer, &(socklen_t){sizeof buffer}) == 0;
    *relay = (Relay){pipe[0], target, control[0], is_socket ? buffer / 2 : BUSY_PIPE_BYTES, 0};
    if ((errno = start_thread(relay)) == 0) return from_ints(env, (int[]){pipe[1], control[1]}, 2);
  }
  throw_errno(env);
  for (int i = 0; i < 4; i++) close_if_open(&ends[i]);
  close_if_open(&target);
  free(relay);
  return NULL;
}
