// Tells the command's writes to a file from anyone else's. The kernel holds neither a write nor a close, but inotify
// gives their order, and we know how often the command has opened the file. The journal's lock guards all this.
#include <poll.h>
#include <signal.h>
#include <sys/inotify.h>
#include <sys/param.h>

#include "monitor.h"

// The kernel reports a close just before it stops counting the writer, so a file is looked at more than once.
enum { MOST_WATCHED = 256, LOOKS = 4, LAST_LOOKS = 50, PAUSE_US = 1000 };

typedef struct {
  // The kernel merges equal events in a row. The directory's report of each close comes between two of the file's.
  int watch, directory_watch;
  int file, journal;
  double epoch;
  Status status;
  unsigned opens, closes, looks_left;
} Watched;

static Watched watched[MOST_WATCHED];
static int count, events = -1;

static Watched *find(const Status *status) {
  for (Watched *each = watched + count; each-- > watched;) {
    if (is_same_file(&each->status, status)) return each;
  }
  return NULL;
}

static void forget(Watched *file, Ending ending, const Status *status) {
  record_ending(file->journal, ending, status);
  inotify_rm_watch(events, file->watch);
  close(file->file);
  close(file->journal);
  const int directory_watch = file->directory_watch;
  *file = watched[--count];
  for (int i = 0; i < count; i++) {
    if (watched[i].directory_watch == directory_watch) return;
  }
  inotify_rm_watch(events, directory_watch);
}

// We have just changed `excused` ourselves.
static void read_events(const Watched *excused) {
  const int excused_watch = excused ? excused->watch : -1;
  _Alignas(struct inotify_event) char bytes[16384];
  const struct inotify_event *event;
  for (long length = sizeof bytes; length > (long)sizeof bytes / 2 && (length = read(events, bytes, sizeof bytes)) > 0;) {
    for (long at = 0; at < length; at += sizeof *event + event->len) {
      event = (const struct inotify_event *)(bytes + at);
      Watched *file = watched;
      while (file < watched + count && file->watch != event->wd) file++;
      if (file == watched + count || !(event->mask & (IN_MODIFY | IN_CLOSE_WRITE))) continue;
      if (file->closes >= file->opens && file->watch != excused_watch) forget(file, MIXED, &file->status);
      else if (event->mask & IN_CLOSE_WRITE) file->closes++, file->looks_left = LOOKS;
    }
  }
}

// The kernel grants a read lease only while nobody has the file open, or mapped, for writing. The count cannot tell
// that, since the latest close may have been someone else's. Gives the status that the file had with no writer.
static bool is_closed(const Watched *file, Status *status) {
  const int fd = open(name_of(file->file).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  const bool is_leased = fd >= 0 && fcntl(fd, F_SETLEASE, F_RDLCK) == 0;
  const bool is_free = is_leased || (errno != EAGAIN && file->closes >= file->opens);
  const bool is_known = is_free && status_of(file->file, "", status) == 0;
  if (fd >= 0) close(fd);
  return is_known;
}

void look_for_close(const Status *status) {
  Status now;
  Watched *file = find(status);
  if (!file || !is_closed(file, &now)) return;
  // What was written before we looked has its event by now.
  read_events(NULL);
  if ((file = find(&now))) forget(file, CLOSED, &now);
}

// Whether one is to be looked at again.
static bool look_for_closes(void) {
  bool is_awaited = false;
  read_events(NULL);
  for (int i = count; i-- > 0;) {
    if (i >= count || watched[i].looks_left == 0) continue;
    is_awaited |= --watched[i].looks_left > 0;
    look_for_close(&watched[i].status);
  }
  return is_awaited && count > 0;
}

static void *await_events(void *unused) {
  begin_thread();
  for (bool is_awaited = false;; usleep(PAUSE_US)) {
    if (!is_awaited) poll(&(struct pollfd){events, POLLIN, 0}, 1, -1);
    pthread_mutex_lock(&journal_lock);
    is_awaited = look_for_closes();
    pthread_mutex_unlock(&journal_lock);
  }
  return unused;
}

// The last processes may still be closing their files. That matters where one more close would be one too many.
void finish_watching(void) {
  bool is_awaited = count > 0;
  for (int looks = 0; is_awaited && looks < LAST_LOOKS; looks++) {
    if (looks > 0) usleep(PAUSE_US);
    // A thread that has the lock may be waiting for a supervisor that has gone.
    if (pthread_mutex_trylock(&journal_lock) != 0) continue;
    for (int i = 0; i < count; i++) watched[i].looks_left = watched[i].closes >= watched[i].opens ? LOOKS : 0;
    is_awaited = look_for_closes();
    pthread_mutex_unlock(&journal_lock);
  }
}

bool is_watched(const Status *status, bool has_just_changed) {
  const Watched *file = find(status);
  if (file) read_events(has_just_changed ? file : NULL);
  return file && find(status);
}

static bool start_watching(void) {
  if (events >= 0 || (events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) < 0) return events >= 0;
  // A writer who comes during a lease sends this.
  signal(SIGIO, SIG_IGN);
  pthread_create(&(pthread_t){0}, NULL, await_events, NULL); // without it, events wait for the next change
  return true;
}

void watch_writer(int fd, int directory, const Status *status, int journal, double epoch) {
  Watched *known = find(status);
  if (known && known->epoch == epoch) return (void)known->opens++;
  // Two commands of one session have it open.
  if (known) return forget(known, MIXED, status), record_ending(journal, MIXED, status);
  // Each takes two of our descriptors, and calls need the rest.
  static int most;
  if (!most) most = MIN(getdtablesize() / 8 + 1, MOST_WATCHED);
  if (count >= most) look_for_closes();
  if (count >= most) forget(watched, UNSEEN, &watched->status);
  const int watch = start_watching() ? inotify_add_watch(events, name_of(fd).text, IN_MODIFY | IN_CLOSE_WRITE) : -1;
  if (watch < 0) return record_ending(journal, UNSEEN, status);
  const int directory_watch = inotify_add_watch(events, name_of(directory).text, IN_CLOSE_WRITE);
  const int handle = open(name_of(fd).text, O_PATH | O_CLOEXEC);
  watched[count++] = (Watched){watch, directory_watch, handle, fcntl(journal, F_DUPFD_CLOEXEC, 0), epoch, *status, 1};
}
