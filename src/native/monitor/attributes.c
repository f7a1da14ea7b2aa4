// Changes a file's mode, owner, length, times and extended attributes.
#include <sys/resource.h>
#include <sys/xattr.h>

#include "monitor.h"

enum { LONGEST_NAME = 255, LARGEST_VALUE = 1 << 16 };

static int find(const Call *call, Subject subject, Place *place) {
  if (subject.flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)) return -EINVAL;
  char path[PATH_MAX] = "";
  const long length = subject.is_descriptor ? 0 : read_string(call, subject.path, path, sizeof path);
  const int error = length < 0 ? length : lock_trees(call, false);
  if (error) return error;
  if (!subject.is_descriptor && (length > 0 || !(subject.flags & AT_EMPTY_PATH))) {
    return resolve(call, subject.start, path, subject.flags & AT_SYMLINK_NOFOLLOW ? NO_FOLLOW : FOLLOW, place);
  }
  const int fd = subject.start == AT_FDCWD && !subject.is_descriptor ? open_start(call, AT_FDCWD) : copy_descriptor(call, subject.start);
  if (fd < 0) return fd;
  place->opened_for = fcntl(fd, F_GETFL);
  return resolve_descriptor(fd, place) ?: subject.is_descriptor && (place->opened_for & O_PATH) ? -EBADF : 0;
}

// What has no name in the sandbox may be a file or a device of the host's that was given as a stream.
static bool may_change_nameless(const Place *place) {
  const bool is_written = !(place->opened_for & O_PATH) && (place->opened_for & O_ACCMODE) != O_RDONLY;
  return (*place->path && *place->path != '/') || place->status.links == 0 || (S_ISREG(place->status.mode) && is_written);
}

// Leaves in the place the file that the change is to go to, which may be a draft.
static int prepare(const Call *call, Subject subject, Question question, Place *place) {
  const int error = find(call, subject, place);
  if (error) return error;
  forget_kept_name(place);
  if (place->directory < 0 && may_change_nameless(place)) return 0;
  if (place->directory < 0 && !has_lost_name(place)) return -EROFS;
  question.place = place;
  const bool matters = place->directory < 0 || needs_asking(place, CHANGING) || may_be_linked_outside(place) || (!subject.is_descriptor && may_be_key_file(place));
  const int answer = matters ? ask(call, question) : GO_ON;
  if (answer == LOOK_AGAIN) look_again(place);
  else if (answer >= 0) {
    if (place->file >= 0) close(place->file);
    place->file = answer;
    place->tree = NULL; // a draft is journaled when it lands
  } else if (answer != GO_ON) return answer;
  return place->file < 0 ? place->file : 0;
}

static long finish(const Call *call, const Place *place, long result) {
  if (result == -EROFS) report_failure(call, result, place, "write");
  return result == DONE ? 0 : result;
}

long change_mode(const Call *call, Subject subject, mode_t mode) {
  PLACE(place);
  int result = prepare(call, subject, (Question){"chmod", .mode = mode & 07777}, &place);
  if (result == 0 && S_ISLNK(place.status.mode)) return -EOPNOTSUPP;
  if (result == 0 && raises_privilege(mode, place.status.mode)) return report(call, "privilege", place.path), -EPERM;
  return finish(call, &place, result ?: JOURNALED(call, &place, MARKING, CHANGED, or_errno(chmod(name_of(place.file).text, mode))));
}

long change_owner(const Call *call, Subject subject, uid_t user, gid_t group) {
  PLACE(place);
  int result = prepare(call, subject, (Question){.kind = "touch"}, &place);
  if (result == 0) result = JOURNALED(call, &place, MARKING, CHANGED, or_errno(fchownat(place.file, "", user, group, AT_EMPTY_PATH)));
  // No other user exists in the sandbox, which the kernel calls invalid. Outside, it would not be permitted.
  return finish(call, &place, result == -EINVAL && place.file >= 0 ? -EPERM : result);
}

// The kernel would apply our `ulimit -f`, and not the caller's.
static bool exceeds_limit(const Call *call, const Place *place, off_t length) {
  struct rlimit limit;
  const bool grows = length > (off_t)place->status.size;
  return grows && prlimit(call->pid, RLIMIT_FSIZE, NULL, &limit) == 0 && (rlim_t)length > limit.rlim_cur;
}

long change_length(const Call *call, Subject subject, off_t length) {
  if (length < 0) return -EINVAL;
  PLACE(place);
  const int result = prepare(call, subject, (Question){"open", .flags = O_WRONLY}, &place);
  if (result == 0 && exceeds_limit(call, &place, length)) return -EFBIG;
  const Change change = (uint64_t)length < place.status.size ? WRITING : EXTENDING;
  return finish(call, &place, result ?: JOURNALED(call, &place, change, REWRITTEN, or_errno(truncate(name_of(place.file).text, length))));
}

// With a mode, this is fallocate, and otherwise ftruncate. The descriptor was judged when it was opened, but a large file
// that was opened to append has not been kept for undo yet.
long discard_content(const Call *call, int number, int mode, off_t from, off_t length) {
  PLACE(place);
  const int fd = copy_descriptor(call, number);
  if (fd < 0) return fd;
  const int flags = fcntl(fd, F_GETFL), error = resolve_descriptor(fd, &place);
  if (error) return error;
  const bool is_written = (flags & O_ACCMODE) != O_RDONLY && S_ISREG(place.status.mode);
  if (is_written && !mode && exceeds_limit(call, &place, from)) return -EFBIG;
  const bool discards = is_written && (uint64_t)from < place.status.size;
  if (discards) forget_kept_name(&place);
  const int result = discards ? begin_change(call, &place, WRITING) : 0;
  return result ?: end_change(&place, REWRITTEN, or_errno(mode ? fallocate(fd, mode, from, length) : ftruncate(fd, from)));
}

// The call lets a descriptor that only appended write anywhere. It was judged when it was opened, so only undo cares.
long stop_appending(const Call *call, int number) {
  PLACE(place);
  const int fd = copy_descriptor(call, number);
  if (fd < 0) return CONTINUE;
  if ((fcntl(fd, F_GETFL) & (O_ACCMODE | O_APPEND)) != (O_WRONLY | O_APPEND)) return close(fd), CONTINUE;
  if (resolve_descriptor(fd, &place) < 0 || !S_ISREG(place.status.mode)) return CONTINUE;
  return JOURNALED(call, &place, WRITING, REWRITTEN, 0) ?: CONTINUE;
}

long change_times(const Call *call, Subject subject, uint64_t address, TimeUnit unit) {
  int64_t given[4] = {0};
  if (address && read_memory(call, address, given, unit == IN_SECONDS ? 16 : 32) < 0) return -EFAULT;
  struct timespec times[] = {{given[0], 0}, {given[unit == IN_SECONDS ? 1 : 2], 0}};
  for (int i = 0; i < 2 && unit != IN_SECONDS; i++) {
    const int64_t fraction = given[2 * i + 1];
    if (unit == IN_MICROSECONDS && (fraction < 0 || fraction >= 1000000)) return -EINVAL;
    times[i].tv_nsec = unit == IN_MICROSECONDS ? fraction * 1000 : fraction;
  }
  if (times[0].tv_nsec == UTIME_OMIT && times[1].tv_nsec == UTIME_OMIT) return 0;
  PLACE(place);
  int result = prepare(call, subject, (Question){.kind = "touch"}, &place);
  // The journal knows a file's content by its time.
  if (result == 0 && S_ISREG(place.status.mode)) result = begin_change(call, &place, EXTENDING);
  return finish(call, &place, result ?: end_change(&place, REWRITTEN, or_errno(utimensat(AT_FDCWD, name_of(place.file).text, address ? times : NULL, 0))));
}

static int read_name(const Call *call, uint64_t address, char name[LONGEST_NAME + 1]) {
  const long length = read_string(call, address, name, LONGEST_NAME + 1);
  return length == 0 || length == -ENAMETOOLONG ? -ERANGE : length < 0 ? length : 0;
}

long set_attribute(const Call *call, Subject subject, uint64_t name_address, uint64_t address, size_t size, int flags) {
  char name[LONGEST_NAME + 1], value[LARGEST_VALUE];
  PLACE(place);
  int result = flags & ~(XATTR_CREATE | XATTR_REPLACE) ? -EINVAL : read_name(call, name_address, name);
  if (!result) result = size > sizeof value ? -E2BIG : read_memory(call, address, value, size);
  if (!result) result = prepare(call, subject, (Question){"attribute", .text = name}, &place);
  // An access list sets the mode too.
  return finish(call, &place, result ?: JOURNALED(call, &place, MARKING, CHANGED, or_errno(setxattr(name_of(place.file).text, name, value, size, flags))));
}

long remove_attribute(const Call *call, Subject subject, uint64_t name_address) {
  char name[LONGEST_NAME + 1];
  PLACE(place);
  const int result = read_name(call, name_address, name) ?: prepare(call, subject, (Question){.kind = "touch"}, &place);
  return finish(call, &place, result ?: or_errno(removexattr(name_of(place.file).text, name)));
}
