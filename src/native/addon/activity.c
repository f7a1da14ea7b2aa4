// Any file call that is let through might do something other than what was read, and the kernel does not say when it
// has finished. So a period lasts from such a call until each caller has been seen doing something else. What changed
// outside every period is not the sandbox's work. src/sandbox/host-run/journal.ts reads what is written here.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "held-call.h"

static long long microseconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

// The wait grows with a period's length, to spare the CPU, and with their number, to keep the journal small.
static void put_off_check(Activity *activity) {
  const long long now = microseconds(CLOCK_MONOTONIC);
  activity->check_at = now + (now - activity->began < 2000000 ? 1000 : 20000) + 16 * activity->periods;
}

// Of a thread that is running, /proc tells nothing.
static bool may_be_under_way(UnfinishedCall call) {
  char text[32] = "";
  snprintf(text, sizeof text, "/proc/%d/syscall", call.thread);
  const int fd = open(text, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return errno != ENOENT && errno != ESRCH;
  memset(text, 0, sizeof text);
  const bool is_gone = read(fd, text, sizeof text - 1) < 0 && errno == ESRCH;
  close(fd);
  int number;
  return !is_gone && (sscanf(text, "%d", &number) != 1 || number == call.number);
}

static void forget_finished(Activity *activity) {
  size_t kept = 0;
  for (size_t i = 0; i < activity->count; i++) {
    if (may_be_under_way(activity->calls[i])) activity->calls[kept++] = activity->calls[i];
  }
  activity->count = kept;
}

static bool make_room(Activity *activity) {
  forget_finished(activity);
  if (2 * activity->count < activity->room) return true;
  const size_t room = 2 * activity->room + 32;
  UnfinishedCall *calls = realloc(activity->calls, room * sizeof *calls);
  if (!calls) return false;
  activity->calls = calls;
  activity->room = room;
  return true;
}

bool note_file_call(Activity *activity, const struct seccomp_notif *held) {
  if (!activity->is_busy) {
    // Files get their times from the coarse clock, which lags.
    if (dprintf(activity->journal, "{\"busy\":%lld}\n", microseconds(CLOCK_REALTIME_COARSE)) < 0) return false;
    activity->is_busy = true;
    activity->has_moved = false;
    activity->began = microseconds(CLOCK_MONOTONIC);
  }
  activity->has_moved |= kind_of(held->data.nr) == RENAME || kind_of(held->data.nr) == SYMLINK;
  put_off_check(activity);
  const UnfinishedCall call = {held->pid, held->data.nr};
  for (size_t i = 0; i < activity->count; i++) {
    if (activity->calls[i].thread == call.thread) return activity->calls[i] = call, true;
  }
  if (activity->count == activity->room && !make_room(activity)) return false;
  activity->calls[activity->count++] = call;
  return true;
}

int time_to_check(const Activity *activity) {
  if (!activity->is_busy) return -1;
  const long long left = activity->check_at - microseconds(CLOCK_MONOTONIC);
  return left > 0 ? (left + 999) / 1000 : 0;
}

bool check_activity(Activity *activity) {
  if (time_to_check(activity) != 0) return false;
  forget_finished(activity);
  put_off_check(activity);
  const char *format = "{\"quiet\":%lld,\"moved\":%d}\n";
  if (activity->count > 0) return false;
  if (dprintf(activity->journal, format, microseconds(CLOCK_REALTIME), activity->has_moved) < 0) return false;
  activity->is_busy = false;
  activity->periods++;
  return true;
}

FUNCTION(open_journal) {
  const int fd = memfd_create("agint-journal", MFD_CLOEXEC);
  return fd < 0 || fcntl(fd, F_SETFL, O_APPEND) < 0 ? throw_errno(env) : from_int(env, fd);
}

// The kernel grants a read lease only while nobody has the file open, or mapped, for writing.
FUNCTION(has_no_writer) {
  ARGUMENTS(1);
  const int fd = to_int(env, arguments[0]);
  // Should a writer come in this instant, the signal must be one that is ignored.
  const bool granted = fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) == 0;
  if (granted) fcntl(fd, F_SETLEASE, F_UNLCK);
  return from_bool(env, granted);
}
