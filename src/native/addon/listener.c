// The supervisor's side of a seccomp listener. A thread of its own receives each held call at once, lets through the
// file calls whose names cannot matter, and queues the rest for JavaScript, which takes and answers them.
#include <fnmatch.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/ioctl.h>

#include "held-call.h"

enum { LET_IT_RUN = -1, SWAPS_NAMES = 1 << 1 };

// As struct seccomp_notif_addfd, which older headers lack.
typedef struct {
  uint64_t id;
  uint32_t flags, ours, theirs, their_flags;
} NewDescriptor;
#define ADD_DESCRIPTOR _IOW('!', 3, NewDescriptor)

typedef struct {
  int listener, root;
  // JavaScript's end of the queue, and the thread's. A notification without a process says that a period has ended.
  int taken, queued;
  pthread_t thread;
  Activity activity;
  // Globs in which only `*` is special, each ended by NUL, and then an empty one.
  char names[];
} Receiver;

static void answer(int listener, uint64_t id, int error, int result) {
  struct seccomp_notif_resp response = {.id = id, .val = result};
  if (error == LET_IT_RUN) response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  else response.error = -error;
  // Any other failure means that the caller is gone.
  while (ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response) < 0 && errno == EINTR) continue;
}

// Takes the path apart.
static bool has_name_among(char *path, const char *globs) {
  char *rest;
  for (const char *name = strtok_r(path, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
    for (const char *glob = globs; *glob; glob += strlen(glob) + 1) {
      if (*glob != '*' && (*glob | 0x20) != (*name | 0x20)) continue;
      if (fnmatch(glob, name, FNM_CASEFOLD | FNM_NOESCAPE) == 0) return true;
    }
  }
  return false;
}

// The kernel has its own error for a call that cannot be read.
static bool may_matter(const Receiver *receiver, const struct seccomp_notif *held) {
  FileCall call;
  if (read_file_call(receiver->root, held, &call) != 0) return false;
  const bool swaps = call.kind == RENAME && (call.flags & SWAPS_NAMES);
  if (call.source_is_directory || swaps || call.kind == SYMLINK) return true;
  return has_name_among(call.path, receiver->names) || has_name_among(call.source, receiver->names);
}

static void *receive_calls(void *argument) {
  Receiver *receiver = argument;
  struct pollfd sources[] = {{receiver->listener, POLLIN, 0}, {receiver->queued, POLLIN, 0}};
  while (!sources[1].revents) {
    struct seccomp_notif held = {0};
    // There is no harm in dropping this one when the queue is full.
    if (check_activity(&receiver->activity)) send(receiver->queued, &held, sizeof held, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (poll(sources, 2, time_to_check(&receiver->activity)) <= 0) continue;
    if (sources[0].revents & POLLHUP) sources[0].fd = -1; // no process is left
    if (sources[0].revents != POLLIN || ioctl(receiver->listener, SECCOMP_IOCTL_NOTIF_RECV, &held) < 0) continue;

    const bool is_file_call = kind_of(held.data.nr) != NO_FILE_CALL;
    if (is_file_call && !note_file_call(&receiver->activity, &held)) answer(receiver->listener, held.id, ENOMEM, 0);
    else if (is_file_call && !may_matter(receiver, &held)) answer(receiver->listener, held.id, LET_IT_RUN, 0);
    else if (send(receiver->queued, &held, sizeof held, MSG_NOSIGNAL) < 0) answer(receiver->listener, held.id, errno, 0);
  }
  return NULL;
}

static void end_receiver(void *argument) {
  Receiver *receiver = argument;
  shutdown(receiver->taken, SHUT_RDWR);
  close(receiver->taken);
  pthread_join(receiver->thread, NULL);
  close(receiver->queued);
  free(receiver->activity.calls);
  free(receiver);
}

static Receiver *to_receiver(napi_env env, napi_value value) {
  void *receiver = NULL;
  napi_get_value_external(env, value, &receiver);
  return receiver;
}

FUNCTION(start_receiver) {
  ARGUMENTS(4);
  size_t length;
  const char *names = to_bytes(env, arguments[3], &length);
  int ends[2];
  Receiver *receiver = calloc(1, sizeof *receiver + length + 2);
  if (!receiver || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) return free(receiver), throw_errno(env);
  *receiver = (Receiver){to_int(env, arguments[0]), to_int(env, arguments[1]), ends[0], ends[1]};
  receiver->activity.journal = to_int(env, arguments[2]);
  memcpy(receiver->names, names, length);

  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const int error = pthread_create(&receiver->thread, NULL, receive_calls, receiver);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (error) {
    close(ends[0]);
    close(ends[1]);
    free(receiver);
    return errno = error, throw_errno(env);
  }
  napi_add_env_cleanup_hook(env, end_receiver, receiver); // a worker thread may end while it supervises
  napi_value result, handle;
  napi_create_object(env, &result);
  napi_create_external(env, receiver, NULL, NULL, &handle);
  napi_set_named_property(env, result, "receiver", handle);
  napi_set_named_property(env, result, "queue", from_int(env, ends[0]));
  return result;
}

FUNCTION(stop_receiver) {
  ARGUMENTS(1);
  napi_remove_env_cleanup_hook(env, end_receiver, to_receiver(env, arguments[0]));
  end_receiver(to_receiver(env, arguments[0]));
  return NULL;
}

static napi_value from_bytes(napi_env env, const char *text) {
  napi_value buffer = NULL;
  void *data;
  if (napi_create_buffer(env, strlen(text), &data, &buffer) == 0) memcpy(data, text, strlen(text));
  return buffer;
}

static int describe_file_call(napi_env env, int root, const struct seccomp_notif *held, napi_value described) {
  static const char *const KINDS[] = {"", "open", "truncate", "rename", "link", "symlink", "node"};
  FileCall call;
  if (read_file_call(root, held, &call) != 0) return LET_IT_RUN;
  napi_set_named_property(env, described, "kind", from_text(env, KINDS[call.kind], strlen(KINDS[call.kind])));
  napi_set_named_property(env, described, "path", from_bytes(env, call.path));
  napi_set_named_property(env, described, "source", from_bytes(env, call.source));
  napi_set_named_property(env, described, "flags", from_int(env, call.flags));
  napi_set_named_property(env, described, "mode", from_int(env, call.mode));
  return 0;
}

FUNCTION(take_call) {
  ARGUMENTS(2);
  const Receiver *receiver = to_receiver(env, arguments[0]);
  struct seccomp_notif held;
  if (recv(receiver->taken, &held, sizeof held, MSG_DONTWAIT) != sizeof held) return NULL;
  if (held.pid == 0) return from_text(env, "quiet", 5);

  napi_value call, id;
  napi_create_object(env, &call);
  const bool is_exec = held.data.nr == SYS_execve || held.data.nr == SYS_execveat;
  int error = 0;
  if (is_exec && to_int(env, arguments[1])) error = read_exec(env, receiver->root, &held, call);
  else if (kind_of(held.data.nr) != NO_FILE_CALL) error = describe_file_call(env, receiver->root, &held, call);
  if (error) answer(receiver->listener, held.id, error, 0);
  // If the caller has died, its id may be another process's by now, and what was read means nothing.
  if (error || ioctl(receiver->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &held.id) < 0) return NULL;
  napi_create_bigint_uint64(env, held.id, &id);
  napi_set_named_property(env, call, "id", id);
  napi_set_named_property(env, call, "pid", from_int(env, held.pid));
  napi_set_named_property(env, call, "number", from_int(env, held.data.nr));
  napi_set_named_property(env, call, "secondArgument", from_int(env, held.data.args[1]));
  return call;
}

static uint64_t to_id(napi_env env, napi_value value) {
  uint64_t id = 0;
  napi_get_value_bigint_uint64(env, value, &id, &(bool){0});
  return id;
}

FUNCTION(answer_call) {
  ARGUMENTS(3);
  answer(to_int(env, arguments[0]), to_id(env, arguments[1]), to_int(env, arguments[2]), 0);
  return NULL;
}

FUNCTION(answer_with_file) {
  ARGUMENTS(4);
  const int listener = to_int(env, arguments[0]);
  NewDescriptor added = {to_id(env, arguments[1]), .ours = to_int(env, arguments[2])};
  added.their_flags = to_int(env, arguments[3]) & O_CLOEXEC;
  int theirs;
  do theirs = ioctl(listener, ADD_DESCRIPTOR, &added);
  while (theirs < 0 && errno == EINTR);
  if (theirs >= 0) answer(listener, added.id, 0, theirs);
  return from_bool(env, theirs >= 0);
}

FUNCTION(borrow_stderr) {
  ARGUMENTS(1);
  int process = syscall(CALL_PIDFD_OPEN, to_int(env, arguments[0]), 0);
  if (process < 0) return NULL;
  int fd = syscall(CALL_PIDFD_GETFD, process, STDERR_FILENO, 0);
  close(process);
  return fd < 0 ? NULL : from_int(env, fd);
}
