// Opens a file for the caller.
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

#include "../name-filter.h"
#include "monitor.h"

enum { TTY_MAJOR = 5, PTS_MAJOR = 136, SEND_WITH_DESCRIPTOR = 1 << 1, MOST_TRIES = 100 };

static bool writes(int flags) { return (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC); }
static bool reads(int flags) { return (flags & O_ACCMODE) != O_WRONLY; }
static bool is_temporary(int flags) { return (flags & O_TMPFILE) == O_TMPFILE; }

bool raises_privilege(mode_t mode, mode_t before) {
  const bool sets_group = (mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP);
  return !S_ISDIR(before) && ((mode & S_ISUID) || sets_group) && (mode & 07777) != (before & 07777);
}

static _Atomic int writable_hand_overs;

void await_hand_overs(void) {
  for (int tries = 0; writable_hand_overs > 0 && tries < 10000; tries++) usleep(20);
}

// Takes over `fd`. While we have it open, a FIFO does not end and a draft is not finished. So unless it `is_plain`, the
// caller goes on only when our descriptor is closed.
static long hand_over(const Call *call, int fd, int flags, bool is_plain) {
  if (fd < 0) return fd;
  // An answer of its own brings the caller back to our core.
  is_plain &= !is_bound;
  struct seccomp_notif_addfd added = {call->id, is_plain ? SEND_WITH_DESCRIPTOR : 0, fd, 0, flags & O_CLOEXEC};
  note_hand_over();
  if (writes(flags)) writable_hand_overs++;
  const long result = or_errno(ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &added));
  close(fd);
  if (writes(flags)) writable_hand_overs--;
  return result >= 0 && is_plain ? ANSWERED : result;
}

typedef struct {
  int file, flags, mode;
} Opening;

static long reopen(void *argument) {
  const Opening *opening = argument;
  const int flags = (opening->flags & ~O_NOFOLLOW) | O_NOCTTY | O_CLOEXEC;
  return or_errno(open(name_of(opening->file).text, flags, opening->mode));
}

// /dev/tty is the caller's controlling terminal: one of the sandbox's own, or the one that it was started on.
static int open_terminal(const Call *call, int flags) {
  char text[4096];
  unsigned device = 0;
  if (!read_about(call, "stat", text) || sscanf(strrchr(text, ')'), ") %*c %*d %*d %*d %u", &device) != 1 || !device) return -ENXIO;
  const unsigned major = device >> 8 & 0xfff, minor = (device & 0xff) | (device >> 12 & 0xfff00);
  // The two can have the same number. One of our own has been taken by a session that began inside.
  read_about(call, "status", text);
  const bool is_inherited = field_of(text, "\nNSsid:", 10) == 0 || (pid_t)field_of(text, "\nNSsid:", 10) == first_session;
  snprintf(text, sizeof text, "/dev/pts/%u", (major - PTS_MAJOR) * 256 + minor);
  const char *names[] = {is_inherited ? "" : text, "/dev/console"};
  Status found;
  for (int i = 0; i < 2; i++) {
    const bool is_it = *names[i] && status_of(AT_FDCWD, names[i], &found) == 0 && found.device_major == major && found.device_minor == minor;
    const int fd = is_it ? open(names[i], (flags & ~O_CREAT) | O_NOCTTY | O_CLOEXEC) : -1;
    if (fd >= 0) return fd;
  }
  // After su, the terminal is another user's to open.
  for (int stream = STDERR_FILENO; stream >= 0; stream--) {
    const int fd = copy_descriptor(call, stream);
    if (fd >= 0 && status_of(fd, "", &found) == 0 && found.device_major == major && found.device_minor == minor) return fd;
    if (fd >= 0) close(fd);
  }
  return -ENXIO;
}

static int open_existing(const Call *call, const Place *place, int flags, int mode) {
  const Status *status = &place->status;
  Opening opening = {place->file, flags, mode};
  const bool is_plain = !(flags & O_DIRECTORY) && !((flags & O_CREAT) && (flags & O_EXCL));
  if (S_ISCHR(status->mode) && status->device_major == TTY_MAJOR && status->device_minor == 0 && is_plain) return open_terminal(call, flags);
  const bool changes = S_ISREG(status->mode) && writes(flags) && is_plain;
  // What is open for reading too can be mapped, and so written anywhere.
  const bool appends = (flags & (O_ACCMODE | O_APPEND | O_TRUNC)) == (O_WRONLY | O_APPEND);
  const int error = changes ? begin_change(call, place, appends ? EXTENDING : WRITING) : 0;
  if (error) return error;
  // The kernel drops these bits on a write, but not on one through a mapping.
  if (changes && place->tree && raises_privilege(status->mode, 0)) {
    if (access(name_of(place->file).text, W_OK) == 0) chmod(name_of(place->file).text, status->mode & 01777);
  }
  unlock_trees(call);
  if (S_ISFIFO(status->mode) && *place->path == '/') {
    end_abandoned_waits();
    if (!(flags & O_NONBLOCK) && (flags & O_ACCMODE) != O_RDWR) return wait_for(call, reopen, &opening);
  }
  if (strncmp(place->path, "/proc/", 6) != 0) return end_change(place, OPENED, reopen(&opening));
  use_ptrace(is_callers_entry(call, place->path));
  const int fd = reopen(&opening);
  use_ptrace(true);
  return fd;
}

static int create(const Call *call, const Place *place, int flags, int mode) {
  if (raises_privilege(mode, 0)) return report(call, "privilege", place->path), -EPERM;
  adopt_umask(call);
  if (is_temporary(flags)) return reopen(&(Opening){place->file, flags, mode});
  return JOURNALED(call, place, MAKING, OPENED, or_errno(openat(place->directory, place->name, flags | O_EXCL | O_NOCTTY | O_CLOEXEC, mode)));
}

// Whether a descriptor that the caller has already gives all that the open asks for.
static bool is_granted(const Place *place, int flags) {
  const int has = place->opened_for;
  if (has == NOT_A_DESCRIPTOR || (has & O_PATH) || (has & O_ACCMODE) == O_ACCMODE) return false;
  return (!writes(flags) || writes(has & O_ACCMODE)) && (!reads(flags) || reads(has));
}

// What has no name cannot be judged, so it opens for no more than it did: unless it is a pipe or a device, or a file
// that the command could use and that has since been removed.
static bool may_open_nameless(const Place *place) {
  if (*place->path != '/' && *place->path) return true;
  const bool is_removed = place->status.links == 0 && !(place->opened_for & O_PATH);
  return S_ISCHR(place->status.mode) || S_ISDIR(place->status.mode) || is_removed;
}

// The supervisor decides whether it really is a private key: see src/tokens/private-keys.ts.
static bool may_hold_key(int fd) {
  // PEM's label, and the same in base64 at each of three offsets.
  static const char MARKS[][9] = {"VATE KEY", "VRFIEtFW", "VkFURSBL", "VZBVEUgS"};
  char start[16384];
  const long length = fd < 0 ? -1 : pread(fd, start, sizeof start, 0);
  if (length < 16) return false;
  for (const char *at = start; (at = memchr(at, 'V', start + length - 8 - at)); at++) {
    for (size_t i = 0; i < sizeof MARKS / sizeof *MARKS; i++) {
      if (!memcmp(at, MARKS[i], 8)) return true;
    }
  }
  const long head = MIN(length, 512);
  const bool may_be_der = *start == 0x30 && memmem(start, 6, "\2\1", 2);
  return may_be_der || !memcmp(start, "PuTTY-", 6) || memmem(start, head, "AGE-SECRET-KEY-", 15) || memmem(start, head, "\"kty\"", 5);
}

bool may_be_key_file(const Place *place) {
  if (!place->tree || place->file < 0 || !S_ISREG(place->status.mode) || place->status.size < 48 || place->status.size > 1 << 20) return false;
  if (place->is_open) return may_hold_key(place->file);
  // Only its owner may leave its access time alone.
  int fd = reopen(&(Opening){place->file, O_RDONLY | O_NONBLOCK | O_NOATIME, 0});
  if (fd == -EPERM) fd = reopen(&(Opening){place->file, O_RDONLY | O_NONBLOCK, 0});
  const bool may_be = may_hold_key(fd);
  if (fd >= 0) close(fd);
  return may_be;
}

static int open_place(const Call *call, Place *place, int flags, int mode) {
  const bool creates = flags & O_CREAT, changes = writes(flags) || (creates && place->file < 0);
  if (creates && place->has_slash && strcmp(place->name, ".") && strcmp(place->name, "..")) return -EISDIR;
  if (is_granted(place, flags)) return open_existing(call, place, flags, mode);
  forget_kept_name(place);
  if (place->directory < 0 && !may_open_nameless(place)) {
    const int answer = has_lost_name(place) ? ask(call, (Question){"open", place, .flags = flags}) : -EACCES;
    return answer == GO_ON ? open_existing(call, place, flags, mode) : answer;
  }

  const bool has_content = !S_ISDIR(place->status.mode) && !S_ISLNK(place->status.mode) && !(flags & O_DIRECTORY);
  if (has_content && (needs_asking(place, changes ? CHANGING : READING) || (changes && may_be_linked_outside(place)) || may_be_key_file(place))) {
    const int mask = creates ? umask_of(call) : 0;
    const int answer = ask(call, (Question){"open", place, .flags = flags, .mode = mode & ~mask & 0777});
    if (answer == LOOK_AGAIN) look_again(place);
    else if (answer != GO_ON) return answer;
  }
  const int file = place->file;
  if (place->is_open) return place->file = -ENOENT, file;
  if (file < 0) return creates ? create(call, place, flags, mode) : file;
  return is_temporary(flags) ? create(call, place, flags, mode) : open_existing(call, place, flags, mode);
}

static long probe(const Call *call, int start, const char *path, int flags) {
  PLACE(place);
  const bool is_found = resolve(call, start, path, flags & O_NOFOLLOW ? NO_FOLLOW : FOLLOW, &place) == 0;
  const bool may_differ = is_found && !place.has_slash && !S_ISDIR(place.status.mode) && needs_asking(&place, READING);
  const int answer = may_differ ? ask(call, (Question){.kind = "probe", &place}) : GO_ON;
  return answer == GO_ON ? -ENOMSG : hand_over(call, answer, flags, true);
}

long open_file(const Call *call, int start, uint64_t address, int flags, int mode) {
  const bool creates = flags & O_CREAT, is_exclusive = creates && (flags & O_EXCL);
  // The kernel checks the flags before it looks at the path.
  if (creates || (flags & O_TMPFILE & ~O_DIRECTORY)) {
    if ((flags & O_TMPFILE) && open("", flags, 0) < 0 && errno != ENOENT) return -errno;
  }
  char path[PATH_MAX];
  const long length = read_string(call, address, path, sizeof path);
  if (length < 0) return length;
  if (mode == PROBE_MODE && !creates && !writes(flags)) return probe(call, start, path, flags);

  const bool is_entry = is_exclusive || (creates && length > 0 && path[length - 1] == '/');
  const Lookup lookup = is_entry ? ENTRY : flags & O_NOFOLLOW ? NO_FOLLOW : FOLLOW;
  PLACE(place);
  int fd = creates || writes(flags) ? lock_trees(call, false) : 0;
  if (fd < 0) return fd;
  // Another process may create the file between the look and the open.
  for (int tries = 0; tries < MOST_TRIES; tries++) {
    release_place(&place);
    if (!writes(flags) && !(flags & (O_CREAT | O_DIRECT | O_DIRECTORY | O_ASYNC))) place.read_flags = flags;
    fd = resolve(call, start, path, lookup, &place);
    if (fd == -ENOTDIR && creates && place.has_slash && place.file >= 0) fd = -EISDIR;
    if (fd == 0) fd = open_place(call, &place, flags, mode & 07777);
    if (fd != -EEXIST || is_exclusive) break;
  }
  unlock_trees(call);
  report_failure(call, fd, &place, "write");
  const bool may_be_draft = writes(flags) && must_lock_alone;
  const bool is_plain = !may_be_draft && !S_ISFIFO(place.status.mode) && !S_ISCHR(place.status.mode);
  release_place(&place);
  return hand_over(call, fd, flags, is_plain);
}
