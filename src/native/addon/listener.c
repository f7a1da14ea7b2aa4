// The supervisor's side of a seccomp listener. The monitor receives the calls, and passes on those that are ours to answer.
#include <linux/seccomp.h>
#include <sys/ioctl.h>

#include "addon.h"

enum { LET_IT_RUN = -1 };

FUNCTION(answerCall) {
  ARGUMENTS(3);
  uint64_t id = 0;
  napi_get_value_bigint_uint64(env, arguments[1], &id, &(bool){0});
  struct seccomp_notif_resp response = {.id = id};
  const int error = to_int(env, arguments[2]);
  if (error == LET_IT_RUN) response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  else response.error = -error;
  // Any other failure means that the caller is gone.
  while (ioctl(to_int(env, arguments[0]), SECCOMP_IOCTL_NOTIF_SEND, &response) < 0 && errno == EINTR) continue;
  return NULL;
}

FUNCTION(borrowStderr) {
  ARGUMENTS(1);
  int process = syscall(CALL_PIDFD_OPEN, to_int(env, arguments[0]), 0);
  if (process < 0) return NULL;
  int fd = syscall(CALL_PIDFD_GETFD, process, STDERR_FILENO, 0);
  close(process);
  return fd < 0 ? NULL : from_int(env, fd);
}
