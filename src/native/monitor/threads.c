// The threads that receive calls, and the calls that block one of them.
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "monitor.h"

enum { MOST_THREADS = 8, STACK_BYTES = 2 << 20, WATCH_EVERY_MS = 10 };
// The kernel's own result for a call that a signal interrupted. It restarts the call, or makes this EINTR.
enum { RESTART_AFTER_SIGNAL = 512 };

typedef struct Wait {
  const Call *call;
  pthread_t thread;
  atomic_int error;
  bool had_signal;
  struct Wait *next;
} Wait;

// Neither counts the threads that are in a wait.
static atomic_int threads, idle;
static atomic_int started;
static atomic_uint last_caller;
static int wanted, doorbell;
static pthread_mutex_t waits_lock = PTHREAD_MUTEX_INITIALIZER;
static Wait *waits;
static bool is_watching;

static void answer(const Call *call, long result) {
  struct seccomp_notif_resp response = {.id = call->id};
  if (result == CONTINUE) response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  else if (result < 0) response.error = result;
  else response.val = result;
  // Any other failure means that the caller is gone.
  while (ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response) < 0 && errno == EINTR) continue;
}

// Until now it has shared its directory and umask with the thread that started it, which may be in any directory.
void begin_thread(void) {
  bind_to_core(-1);
  require(unshare(CLONE_FS) == 0 && fchdir(own_descriptors) == 0, "prepare", "a thread of the monitor");
}

static bool add_thread(void);

static void *serve(void *unused) {
  const int number = started++;
  begin_thread();
  for (;;) {
    Call call = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0) {
      // With no process left, the kernel would go on saying so at once.
      struct pollfd state = {listener, POLLIN, 0};
      if (poll(&state, 1, 0) > 0 && (state.revents & POLLHUP)) finish_watching(), _exit(0);
      continue;
    }
    // Most commands make one call at a time, and a second thread would only be woken in vain.
    const bool is_another = atomic_exchange(&last_caller, call.pid) != call.pid;
    if (--idle == 0 && threads < wanted && is_another && poll(&(struct pollfd){listener, POLLIN, 0}, 1, 0) > 0) add_thread();
    note_caller(is_another, number, threads);
    const long result = perform(&call);
    idle++;
    if (result != ANSWERED) answer(&call, result);
    int count = threads;
    if (count > wanted + 1 && atomic_compare_exchange_strong(&threads, &count, count - 1)) break;
  }
  idle--;
  close_lock_file();
  forget_callers();
  return unused;
}

static bool add_thread(void) {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  threads++;
  idle++;
  const bool is_started = (errno = pthread_create(&thread, &attributes, serve, NULL)) == 0;
  if (is_started) return true;
  threads--;
  idle--;
  return false;
}

static void do_nothing(int signal) { (void)signal; }

void start_serving(void) {
  wanted = MIN(MAX(count_cores(), 2), MOST_THREADS);
  doorbell = eventfd(0, EFD_CLOEXEC);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = do_nothing}, NULL);
  require(doorbell >= 0 && add_thread(), "start", "the monitor");
}

static void let_interrupt(int how) {
  sigset_t interrupt;
  sigemptyset(&interrupt);
  sigaddset(&interrupt, SIGUSR1);
  pthread_sigmask(how, &interrupt, NULL);
}

long wait_for(const Call *call, long (*attempt)(void *), void *argument) {
  if (--threads == 0 && !add_thread()) {
    threads++;
    return -EAGAIN;
  }
  Wait wait = {.call = call, .thread = pthread_self()};
  pthread_mutex_lock(&waits_lock);
  wait.next = waits;
  waits = &wait;
  if (!is_watching) eventfd_write(doorbell, 1);
  is_watching = true;
  pthread_mutex_unlock(&waits_lock);

  long result;
  let_interrupt(SIG_UNBLOCK);
  do result = attempt(argument);
  while (result == -EINTR && !wait.error);
  let_interrupt(SIG_BLOCK);

  pthread_mutex_lock(&waits_lock);
  Wait **entry = &waits;
  while (*entry != &wait) entry = &(*entry)->next;
  *entry = wait.next;
  pthread_mutex_unlock(&waits_lock);
  threads++;
  return result == -EINTR ? -wait.error : result;
}

static bool is_abandoned(const Wait *wait) { return ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &wait->call->id) < 0; }

// The kernel holds a received call through any signal that does not kill, so the signal has to be looked for.
static int reason_to_end(Wait *wait) {
  char status[4096];
  if (is_abandoned(wait) || !read_about(wait->call, "status", status)) return ESRCH;
  const unsigned long long allowed = ~field_of(status, "\nSigBlk:", 16);
  const bool for_process = field_of(status, "\nShdPnd:", 16) & allowed, had_signal = wait->had_signal;
  const bool is_alone = field_of(status, "\nThreads:", 10) == 1;
  if ((field_of(status, "\nSigPnd:", 16) & allowed) || (for_process && is_alone)) return RESTART_AFTER_SIGNAL;
  // The kernel gives such a signal to the first thread, unless that blocks it. Any other thread would have taken it.
  wait->had_signal = for_process;
  return for_process && had_signal && process_of(wait->call) == (pid_t)wait->call->pid ? EINTR : 0;
}

// The open of a FIFO for a caller that has died must not pass for the other end of a later one.
void end_abandoned_waits(void) {
  for (bool is_left = true; is_left;) {
    is_left = false;
    pthread_mutex_lock(&waits_lock);
    for (Wait *wait = waits; wait; wait = wait->next) {
      if (!is_abandoned(wait)) continue;
      wait->error = ESRCH;
      is_left = pthread_kill(wait->thread, SIGUSR1) == 0;
    }
    pthread_mutex_unlock(&waits_lock);
    if (is_left) usleep(100);
  }
}

// Returns when the sandbox or its supervisor has gone.
void watch_waits(int supervisor, int link) {
  struct pollfd sources[] = {{supervisor, 0, 0}, {link, 0, 0}, {doorbell, POLLIN, 0}};
  for (int timeout = -1; poll(sources, 3, timeout) >= 0 || errno == EINTR;) {
    if (sources[0].revents || sources[1].revents) return;
    if (sources[2].revents) {
      eventfd_read(doorbell, &(eventfd_t){0});
      timeout = WATCH_EVERY_MS;
      continue;
    }
    pthread_mutex_lock(&waits_lock);
    for (Wait *wait = waits; wait; wait = wait->next) {
      if (wait->error || (wait->error = reason_to_end(wait))) pthread_kill(wait->thread, SIGUSR1);
    }
    is_watching = waits != NULL;
    timeout = is_watching ? WATCH_EVERY_MS : -1;
    pthread_mutex_unlock(&waits_lock);
  }
}
