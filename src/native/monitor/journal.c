// Records each change to a writable tree before it is made. src/undo/records.ts describes the records.
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "monitor.h"

enum { OWN_SLOTS = 1 << 16 };

// The start of a journal. The supervisor changes the epoch when it wants to be asked for the journal again.
typedef struct {
  double epoch, is_per_process, room, largest_copy;
} Header;

pthread_mutex_t journal_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool is_recording;
static atomic_bool is_off;
static int store = -1, journal = -1;
static const volatile Header *header;
static double epoch, copied;
static uint32_t asked_for;
// What this change has linked into the store, which must go again if the change fails.
static Version linked;
static bool is_kept;
// The journal already has this file as one that the command is writing.
static bool is_repeated;

// The files whose content the command wrote, and which therefore need no keeping.
static struct Own {
  double epoch;
  uint64_t inode, size;
  Time modified;
  bool is_open;
} own[OWN_SLOTS];

static bool add_record(int fd, const char *kind, const char *path, const Status *status, const char *extra) {
  char state[160] = "";
  if (status->mode) {
    snprintf(state, sizeof state, "%u %u:%u %llu %s", status->mode, status->user, status->group, (unsigned long long)status->blocks, version_of(status).text);
  }
  Message record = {0};
  const char *words[] = {kind, path, state, extra};
  for (int i = 0; i < 4; i++) add_word(&record, words[i]);
  const ssize_t length = write(fd, record.bytes, record.length);
  free(record.bytes);
  const bool is_whole = length == (ssize_t)record.length;
  // Half a record would spoil those after it.
  if (!is_whole && length > 0) require(ftruncate(fd, lseek(fd, 0, SEEK_CUR) - length) == 0, "mend", "the journal");
  return is_whole;
}

static bool describe(const char *kind, const Place *place, int file, const Status *status) {
  char text[PATH_MAX];
  const ssize_t length = S_ISLNK(status->mode) ? readlinkat(file, "", text, sizeof text - 1) : 0;
  text[MAX(length, 0)] = '\0';
  return add_record(journal, kind, place->path, status, text);
}

static struct Own *own_slot(const Status *status) { return &own[status->inode % OWN_SLOTS]; }

static void mark_own(const Status *status, bool is_open) {
  *own_slot(status) = (struct Own){epoch, status->inode, status->size, status->modified, is_open};
}

static bool is_own(const Status *status) {
  const struct Own *known = own_slot(status);
  const bool is_as_left = known->size == status->size && known->modified.seconds == status->modified.seconds &&
                          known->modified.nanoseconds == status->modified.nanoseconds;
  return known->epoch == epoch && known->inode == status->inode && (known->is_open || is_as_left);
}

void record_ending(int fd, Ending ending, const Status *status) {
  struct Own *known = own_slot(status);
  if (known->inode == status->inode) *known = (struct Own){ending == CLOSED ? known->epoch : 0, status->inode, status->size, status->modified};
  // Without a record, the supervisor looks when the command ends.
  if (ending != UNSEEN) add_record(fd, ending == CLOSED ? "closed" : "mixed", "", status, "");
}

// 0, DONE if this change is not to be recorded, or an error.
static int find_journal(const Call *call) {
  if (header && header->epoch == epoch && (!header->is_per_process || asked_for == call->pid)) return 0;
  if (header) munmap((void *)header, sizeof *header), close(journal), close(store);
  header = NULL;
  store = ask(call, (Question){.kind = "journal"});
  is_off = store == DONE;
  if (store < 0) return store == GO_ON ? DONE : store;
  journal = openat(store, "journal", O_RDWR | O_APPEND | O_CLOEXEC);
  const Header *mapped = mmap(NULL, sizeof *header, PROT_READ, MAP_SHARED, journal, 0);
  if (mapped == MAP_FAILED) return close(journal), close(store), -EIO;
  header = mapped;
  if (header->epoch != epoch) copied = 0;
  epoch = header->epoch;
  asked_for = call->pid;
  return 0;
}

static double bytes_of(const Status *status) { return MIN(status->blocks * 512, status->size); }
static bool is_large(const Status *status) { return bytes_of(status) > header->largest_copy; }
static bool has_room_for(const Status *status) { return copied + bytes_of(status) <= header->room; }

static bool keep(const Place *place, Change change) {
  const Status *status = &place->status;
  if (is_own(status)) return true;
  if ((change == REMOVING || change == REPLACING) && keep_by_link(store, place)) return linked = version_of(status), true;
  if (keep_as_known(store, status, is_large(status))) return true;
  const bool has_room = has_room_for(status);
  if (!keep_by_copy(store, place, has_room)) return false;
  if (has_room) copied += bytes_of(status);
  Status now;
  const bool is_torn = status_of(place->file, "", &now) == 0 && strcmp(version_of(&now).text, version_of(status).text) != 0;
  if (is_torn && !is_watched(status, false)) record_ending(journal, MIXED, status);
  return true;
}

// The kernel will refuse such a change, so nothing need be kept for it, or asked.
static bool is_denied(const Place *place, Change change) {
  const int fd = change == REMOVING || change == REPLACING ? place->directory : place->file;
  return syscall(CALL_FACCESSAT2, fd, "", W_OK, AT_EMPTY_PATH | AT_EACCESS) < 0;
}

static int record(const Call *call, const Place *place, Change change) {
  static const char *const KINDS[] = {[REMOVING] = "remove", [REPLACING] = "replace", [WRITING] = "empty",
                                      [EXTENDING] = "empty", [MAKING] = "before",     [MARKING] = "before"};
  const Status *status = &place->status;
  const bool has_content = S_ISREG(status->mode) && status->size > 0 && change != MAKING && change != MARKING;
  const bool is_written_again = (change == WRITING || change == EXTENDING) && status->links == 1;
  if ((is_repeated = header && is_written_again && is_watched(status, false) && is_own(status))) return is_kept = true, 0;
  look_for_close(status);
  const bool needs_keeping = header && has_content && !is_own(status);
  // Its old content will still be there, as the start of the new.
  if (needs_keeping && change == EXTENDING && (is_large(status) || !has_room_for(status)) && describe("extend", place, place->file, status))
    return is_kept = false, 0;
  const bool takes_long = needs_keeping && change == WRITING && is_large(status) && has_room_for(status) && !is_denied(place, change);
  if (takes_long && is_lock_shared && !keep_as_known(store, status, true)) {
    // Other commands must not wait for the copy. The call starts again, and finds it or says why not.
    unlock_trees(call);
    if (keep_by_copy(store, place, true)) copied += bytes_of(status);
    return START_AGAIN;
  }
  const bool is_recorded = header && describe(KINDS[change], place, place->file, status);
  is_kept = is_recorded && (!has_content || keep(place, change));
  // Copying takes time. If the caller was killed meanwhile, its step may have been ended.
  if (has_content && !*linked.text && ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->id) < 0) return -ESRCH;
  if (is_kept || (has_content && is_denied(place, change))) return 0;
  const int answer = ask(call, (Question){"unkept", place, .flags = has_content && change != EXTENDING});
  if (is_recorded) add_record(journal, answer == GO_ON ? "unkept" : "failed", place->path, &(Status){0}, "");
  return answer == GO_ON ? 0 : answer;
}

int begin_change(const Call *call, const Place *place, Change change) {
  const bool reaches_host = place->tree && place->tree->is_writable;
  if (!reaches_host && change != REMOVING) report_private_change(call, place->path);
  if (is_off || !reaches_host || place->directory < 0) return 0;
  pthread_mutex_lock(&journal_lock);
  *linked.text = '\0';
  const int result = find_journal(call) == DONE ? 0 : record(call, place, change);
  is_recording = result == 0 && header;
  if (!is_recording) pthread_mutex_unlock(&journal_lock);
  return result;
}

void record_source(const Place *source, const Place *place, const char *kind) {
  if (!is_recording || !source->tree || source->file < 0) return;
  describe("seen", source, source->file, &source->status);
  if (kind) add_record(journal, kind, source->path, &source->status, place->path);
}

// What was made is looked up by its name, since we have no handle on it yet.
static void record_outcome(const Place *place, Outcome outcome, int file) {
  Status now = {0};
  const int made = file >= 0 ? file : openat(place->directory, place->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
  status_of(made, "", &now);
  const bool is_open = outcome == OPENED || is_watched(&now, outcome == REWRITTEN);
  if (!is_repeated) describe(is_open ? "opened" : "after", place, made, &now);
  if (outcome != CHANGED && S_ISREG(now.mode) && is_kept) mark_own(&now, is_open);
  if (outcome == OPENED) watch_writer(made, place->directory, &now, journal, epoch);
  if (made >= 0 && made != file) close(made);
}

long end_change(const Place *place, Outcome outcome, long result) {
  if (!is_recording) return result;
  if (result < 0 && !is_repeated) add_record(journal, "failed", place->path, &(Status){0}, "");
  if (result < 0 && *linked.text) unlinkat(store, linked.text, 0);
  if (result >= 0 && outcome != AS_RECORDED) record_outcome(place, outcome, outcome == OPENED ? result : place->file);
  is_recording = false;
  pthread_mutex_unlock(&journal_lock);
  return result;
}

void forget_kept_name(Place *place) {
  if (place->directory >= 0 || !S_ISREG(place->status.mode) || place->status.links != 1) return;
  pthread_mutex_lock(&journal_lock);
  if (header) unshare_kept(store, place);
  pthread_mutex_unlock(&journal_lock);
}
