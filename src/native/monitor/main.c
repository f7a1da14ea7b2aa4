// Starts the monitor, in the process that has just laid out the sandbox's files.
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "monitor.h"

enum { WAKE_ON_SAME_CPU = 1 };
#define SET_LISTENER_FLAGS _IOW('!', 4, uint64_t)

int listener, host_proc, own_descriptors;

// Bash cannot send its listener, since that call is held by then. It sends itself first, and then the number.
static bool take_listener(int link) {
  char text[16] = "";
  int received[MOST_DESCRIPTORS], count;
  if (receive_message(link, text, sizeof text - 1, received, &count, 0) <= 0 || count != 2) return false;
  supervisor = received[1];
  if (read(link, text, sizeof text - 1) <= 0) return false;
  listener = syscall(CALL_PIDFD_GETFD, received[0], (int)number(text), 0);
  require(listener >= 0, "take", "the seccomp listener");
  close(received[0]);
  ioctl(listener, SET_LISTENER_FLAGS, WAKE_ON_SAME_CPU); // only saves time, and needs Linux 6.6
  return write(link, "t", 1) == 1 && send_message(supervisor, "listener", &listener, 1) > 0;
}

void prepare_monitor(void) {
  host_proc = open("/proc", O_PATH | O_CLOEXEC);
  own_descriptors = open("/proc/self/fd", O_PATH | O_CLOEXEC);
  require(host_proc >= 0 && own_descriptors >= 0, "open", "/proc");
  open_lock_file();
  open_host_trees();
}

int run_monitor(int link, int user_namespace) {
  prctl(PR_SET_NAME, "agint-monitor");
  learn_trees();
  map_name_filter();
  // EINVAL says that we are in it already.
  require(setns(user_namespace, CLONE_NEWUSER) == 0 || errno == EINVAL, "enter", "the sandbox's namespaces");
  use_ptrace(true);
  if (send_message(link, "go", NULL, 0) < 0 || !take_listener(link)) return 0; // the sandbox has gone
  start_serving();
  watch_waits(supervisor, link);
  finish_watching();
  _exit(0);
}
