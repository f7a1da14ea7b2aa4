// Messages to the supervisor: words that each end in NUL. src/sandbox/monitor/protocol.ts reads them.
#include <stdatomic.h>
#include <sys/mman.h>

#include "../name-filter.h"
#include "monitor.h"

enum { LONGEST_DATAGRAM = 4096, REPORT_SLOTS = 1024, MOST_MISSING = 256, MOST_OTHERS = 128 };

int supervisor;
_Thread_local bool must_pause;
static _Thread_local bool must_confirm;

void add_word(Message *message, const char *word) {
  const size_t size = strlen(word) + 1;
  if (message->length + size > message->room) {
    message->room = 2 * message->room + size + 512;
    message->bytes = realloc(message->bytes, message->room);
    require(message->bytes, "write", "a message");
  }
  memcpy(message->bytes + message->length, word, size);
  message->length += size;
}

void add_number(Message *message, unsigned long long number) {
  char text[24];
  snprintf(text, sizeof text, "%llu", number);
  add_word(message, text);
}

Message begin_message(const Call *call, const char *kind) {
  Message message = {0};
  add_word(&message, kind);
  add_number(&message, call->id);
  add_number(&message, call->pid);
  return message;
}

// A long message goes in a file, as the last descriptor. `fds` has room for it.
int send_to_supervisor(Message *message, int *fds, int count) {
  int error = 0;
  if (message->length <= LONGEST_DATAGRAM) error = send_bytes(supervisor, message->bytes, message->length, fds, count) < 0 ? -errno : 0;
  else if ((fds[count] = memfd_create("agint-message", MFD_CLOEXEC)) < 0) error = -errno;
  else {
    const bool is_written = pwrite(fds[count], message->bytes, message->length, 0) == (ssize_t)message->length;
    if (!is_written || send_message(supervisor, "file", fds, count + 1) < 0) error = -EIO;
    close(fds[count]);
  }
  free(message->bytes);
  return error;
}

static int lacks(int fd, int permission) {
  return fd >= 0 && syscall(CALL_FACCESSAT2, fd, "", permission, AT_EMPTY_PATH | AT_EACCESS) < 0 ? errno : 0;
}

// The supervisor may have more rights than the command, so it is told which the command lacks.
static void add_place(Message *message, const Place *place, int *fds, int *count) {
  add_word(message, place->directory >= 0 ? place->path : "");
  add_word(message, place->alias);
  add_number(message, place->file >= 0);
  add_number(message, lacks(place->file, R_OK));
  add_number(message, lacks(place->file, W_OK));
  add_number(message, lacks(place->directory, W_OK | X_OK));
  if (place->file >= 0) fds[(*count)++] = place->file;
}

int ask(const Call *call, Question question) {
  static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
  if (question.place && is_lock_shared) return START_AGAIN;
  int fds[MOST_DESCRIPTORS], count = 0;
  char answer[24] = "";
  Message message = begin_message(call, question.kind);
  add_number(&message, (unsigned)question.flags);
  add_number(&message, (unsigned)question.mode);
  add_word(&message, question.text ?: "");
  if (question.place) add_place(&message, question.place, fds, &count);
  if (question.source) add_place(&message, question.source, fds, &count);

  pthread_mutex_lock(&one_at_a_time);
  int error = send_to_supervisor(&message, fds, count);
  if (!error && receive_message(supervisor, answer, sizeof answer - 1, fds, &count, 0) <= 0) error = -EIO;
  pthread_mutex_unlock(&one_at_a_time);
  if (error) return error;
  if (!strcmp(answer, "file")) return count == 1 ? fds[0] : -EMFILE;
  must_confirm |= !strcmp(answer, "go, and confirm");
  if (!strncmp(answer, "go", 2)) return GO_ON;
  if (!strcmp(answer, "again")) return LOOK_AGAIN;
  if (!strcmp(answer, "later")) return must_pause = true, START_AGAIN;
  if (!strcmp(answer, "done")) return DONE;
  return number(answer) > 0 ? -number(answer) : -EIO;
}

void confirm(const Call *call) {
  if (!must_confirm) return;
  must_confirm = false;
  ask(call, (Question){.kind = "performed"});
}

static _Atomic uint64_t reported[REPORT_SLOTS];
// Missing files are by far the commonest, and must not use up the others' share.
static atomic_int missing, others;

void forget_reports(void) {
  for (int i = 0; i < REPORT_SLOTS; i++) reported[i] = 0;
  missing = others = 0;
}

void report(const Call *call, const char *kind, const char *value) {
  const uint64_t hash = hash_more(hash_more(HASH_START, kind, strlen(kind)), value, strlen(value));
  if (atomic_exchange(&reported[hash % REPORT_SLOTS], hash) == hash) return;
  if (!strcmp(kind, "missing") ? missing++ >= MOST_MISSING : others++ >= MOST_OTHERS) return;
  Message message = begin_message(call, "report");
  add_word(&message, kind);
  add_word(&message, value);
  send_to_supervisor(&message, (int[1]){0}, 0); // it fails only if the supervisor has gone, which ends us too
}

// private DIRECTORY: a change beneath it is told by the name that it has there
void report_private_change(const Call *call, const char *path) {
  EACH_STEP(step, "private") {
    const size_t length = strlen(step->words[0]);
    if (strncmp(path, step->words[0], length) != 0 || path[length] != '/') continue;
    char top[PATH_MAX];
    snprintf(top, sizeof top, "%.*s", (int)(strchrnul(path + length + 1, '/') - path), path);
    report(call, "private", top);
  }
}

// Programs try a great many names that do not exist, mostly among the system's files and their own settings.
static bool is_tried_in_passing(const char *path) {
  static const char *const SYSTEM[] = {"/etc/", "/proc/", "/sys/", "/dev/", "/run/"};
  static const char *const OWN[] = {"/lib/", "/lib64/", "/share/", "/include/", "/node_modules/", "cache/"};
  for (size_t i = 0; i < sizeof SYSTEM / sizeof *SYSTEM; i++) {
    if (strncmp(path, SYSTEM[i], strlen(SYSTEM[i])) == 0) return true;
  }
  for (size_t i = 0; i < sizeof OWN / sizeof *OWN; i++) {
    if (strstr(path, OWN[i])) return true;
  }
  return false;
}

// What a symlink leads to is wanted, whichever file in it was looked for. The sandbox may be gone when the report is read.
static void report_first_missing(const Call *call, const char *path) {
  char wanted[PATH_MAX];
  snprintf(wanted, sizeof wanted, "%s", path);
  for (char *slash; (slash = strrchr(wanted, '/')) != wanted;) {
    *slash = 0;
    if (access(wanted, F_OK) < 0) continue;
    *slash = '/';
    break;
  }
  report(call, "linked", wanted);
}

// `kind` is what to call it if the place is read-only.
void report_failure(const Call *call, long result, const Place *place, const char *kind) {
  const char *path = place->path;
  if (*path != '/') return;
  if (result == -EROFS) report(call, kind, path);
  if (result != -ENOENT || (tree_of(path) && !strstr(path, "/../"))) return;
  if (place->is_through_link) report_first_missing(call, path);
  else if (!is_tried_in_passing(path)) report(call, "missing", path);
}
