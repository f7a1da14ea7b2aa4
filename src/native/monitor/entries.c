// Makes, removes, renames and links names.
#include "monitor.h"

enum { NO_REPLACE = 1, EXCHANGE = 1 << 1 };

// The name as the caller wrote it, for the kernel to find fault with a final slash.
static const char *spelt(Place *place) { return place->has_slash ? strcat(place->name, "/") : place->name; }

static bool is_in_writable_tree(const Place *place) { return place->tree && place->tree->is_writable; }

// Any call on `.` or `..` fails in the kernel.
static bool is_dots(const Place *place) { return !strcmp(place->name, ".") || !strcmp(place->name, "..") || *place->name == '/'; }

// GO_ON, or the call's result.
static int consult(const Call *call, Question question, bool is_needed) {
  if (!is_needed || is_dots(question.place) || (question.source && question.source->directory >= 0 && is_dots(question.source))) return GO_ON;
  const int answer = ask(call, question);
  return answer == DONE ? 0 : answer;
}

static long finish(const Call *call, const Place *place, const char *kind, long result) {
  report_failure(call, result, place, kind);
  return result;
}

static int resolve_entry(const Call *call, int start, uint64_t path, Place *place) {
  return lock_trees(call, false) ?: resolve_at(call, start, path, ENTRY, place);
}

long create_directory(const Call *call, int start, uint64_t path, mode_t mode) {
  PLACE(place);
  int result = resolve_entry(call, start, path, &place);
  if (result == 0 && place.file >= 0) return -EEXIST;
  if (result == 0) result = consult(call, (Question){.kind = "mkdir", &place}, needs_asking(&place, CHANGING));
  if (result == GO_ON) adopt_umask(call), result = JOURNALED(call, &place, MAKING, CHANGED, or_errno(mkdirat(place.directory, spelt(&place), mode)));
  return finish(call, &place, "mkdir", result);
}

long create_node(const Call *call, int start, uint64_t path, mode_t mode, unsigned device) {
  // The kernel checks the kind before it looks at the path.
  if (syscall(SYS_mknodat, AT_FDCWD, "", mode, device) < 0 && errno != ENOENT) return -errno;
  PLACE(place);
  int result = resolve_entry(call, start, path, &place);
  if (result == 0 && place.file >= 0) return -EEXIST;
  if (result == 0 && (S_ISREG(mode) || !(mode & S_IFMT)) && raises_privilege(mode, 0)) return report(call, "privilege", place.path), -EPERM;
  if (result == 0) result = consult(call, (Question){"node", &place, .mode = mode}, !place.has_slash && needs_asking(&place, CHANGING));
  if (result == GO_ON) {
    adopt_umask(call);
    result = JOURNALED(call, &place, MAKING, REWRITTEN, or_errno(syscall(SYS_mknodat, place.directory, spelt(&place), mode, device)));
  }
  return finish(call, &place, "write", result);
}

// A symlink gives further names to all that lies beneath its target, so the supervisor sees each one.
long create_symlink(const Call *call, uint64_t address, int start, uint64_t path) {
  char text[PATH_MAX];
  const long length = read_string(call, address, text, sizeof text);
  if (length <= 0) return length ?: -ENOENT;
  PLACE(place);
  // Two links that are judged at once could each seem harmless, and together not be.
  int result = lock_trees(call, true) ?: resolve_at(call, start, path, ENTRY, &place);
  if (result == 0 && place.file >= 0) return -EEXIST;
  if (result == 0) result = consult(call, (Question){"symlink", &place, .text = text}, !place.has_slash && is_in_writable_tree(&place));
  if (result == GO_ON) result = JOURNALED(call, &place, MAKING, CHANGED, or_errno(symlinkat(text, place.directory, spelt(&place))));
  return finish(call, &place, "write", result);
}

long remove_entry(const Call *call, int start, uint64_t path, int flags) {
  if (flags & ~AT_REMOVEDIR) return -EINVAL;
  PLACE(place);
  int result = resolve_entry(call, start, path, &place);
  if (result) return result;
  const bool is_fitting = flags ? S_ISDIR(place.status.mode) : !S_ISDIR(place.status.mode) && !place.has_slash;
  // What packages ship is no secret, and reading it all would slow its removal.
  const bool matters = is_fitting && place.tree && (is_listed(place.path, CHANGING) || (!strstr(place.path, "/node_modules/") && may_be_key_file(&place)));
  result = consult(call, (Question){.kind = "remove", &place}, matters);
  if (result == GO_ON) {
    result = is_fitting && place.file >= 0 ? begin_change(call, &place, REMOVING) : 0;
    if (result == 0) result = end_change(&place, AS_RECORDED, or_errno(unlinkat(place.directory, spelt(&place), flags)));
  }
  return result == -EROFS ? finish(call, &place, "write", result) : result;
}

static bool are_on_one_mount(int one, int other) {
  Status first, second;
  return status_of(one, "", &first) == 0 && status_of(other, "", &second) == 0 && first.mount == second.mount;
}

static bool changes_meanings(const Place *place) {
  const bool leads_further = S_ISDIR(place->status.mode) || S_ISLNK(place->status.mode);
  return place->tree && (leads_further || is_listed(place->path, CHANGING) || *place->alias || may_be_key_file(place));
}

static int perform_rename(const Call *call, Place *source, Place *place, int flags) {
  const bool does_nothing = source->file < 0 || (place->file >= 0 && ((flags & NO_REPLACE) || place->status.inode == source->status.inode));
  const int error = does_nothing ? 0 : begin_change(call, place, flags & EXCHANGE ? MARKING : REPLACING);
  if (error) return error;
  record_source(source, place, flags & EXCHANGE ? "swap" : "move");
  return end_change(place, AS_RECORDED, or_errno(syscall(SYS_renameat2, source->directory, spelt(source), place->directory, spelt(place), flags)));
}

long rename_entry(const Call *call, int from_start, uint64_t from, int start, uint64_t path, int flags) {
  if (flags && syscall(SYS_renameat2, AT_FDCWD, "", AT_FDCWD, "", flags) < 0 && errno != ENOENT) return -errno;
  PLACE(source);
  PLACE(place);
  int result = lock_trees(call, true) ?: resolve_at(call, from_start, from, ENTRY, &source) ?: resolve_at(call, start, path, ENTRY, &place);
  if (result) return finish(call, &place, "write", result);
  if (!are_on_one_mount(source.directory, place.directory)) return -EXDEV;
  // A tree would go with the directory that it is mounted beneath.
  if (holds_tree(source.path) || ((flags & EXCHANGE) && holds_tree(place.path))) return -EBUSY;
  const bool has_wrong_slash = !S_ISDIR(source.status.mode) && (source.has_slash || (place.has_slash && !(flags & EXCHANGE)));
  const bool matters = !has_wrong_slash && (changes_meanings(&source) || changes_meanings(&place));
  result = consult(call, (Question){"rename", &place, &source, .flags = flags}, matters);
  // The supervisor may have put another file there, as it does with git's index.
  if (result == GO_ON && matters) look_again(&source);
  if (result == GO_ON) result = perform_rename(call, &source, &place, flags);
  return result == -EROFS ? finish(call, &place, "write", result) : result;
}

long link_entry(const Call *call, int from_start, uint64_t from, int start, uint64_t path, int flags) {
  if (flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)) return -EINVAL;
  PLACE(source);
  PLACE(place);
  char text[PATH_MAX];
  const long length = read_string(call, from, text, sizeof text);
  int result = length < 0 ? length : lock_trees(call, false);
  if (result) return result;
  if (length == 0 && (flags & AT_EMPTY_PATH)) result = resolve_descriptor(open_start(call, from_start), &source);
  else result = resolve(call, from_start, text, flags & AT_SYMLINK_FOLLOW ? FOLLOW : NO_FOLLOW, &source);
  const bool may_be_draft = source.tree && is_listed(source.path, CHANGING);
  if (result == 0 && source.file < 0 && !may_be_draft) return source.file;
  if (result) return result;
  if ((result = resolve_at(call, start, path, ENTRY, &place))) return source.file < 0 ? source.file : result;
  const bool can_succeed = place.file < 0 && !place.has_slash && !S_ISDIR(source.status.mode);
  forget_kept_name(&source);
  // Such a file has lost the name by which we knew it, and only its other names can tell what it is.
  if (source.directory < 0 && source.status.links > 0 && can_succeed) {
    if ((result = has_lost_name(&source) ? ask(call, (Question){.kind = "touch", &source}) : -EXDEV) != GO_ON) return result;
  }
  result = consult(call, (Question){.kind = "link", &place, &source}, can_succeed && (changes_meanings(&source) || changes_meanings(&place)));
  if (result == GO_ON && source.file < 0) return source.file;
  if (result == GO_ON && (result = can_succeed ? begin_change(call, &place, MAKING) : 0) == 0) {
    record_source(&source, &place, NULL);
    result = or_errno(linkat(AT_FDCWD, name_of(source.file).text, place.directory, spelt(&place), AT_SYMLINK_FOLLOW));
    // A file that O_TMPFILE made is still open, and its writer may go on.
    end_change(&place, source.status.links ? CHANGED : OPENED, result ?: source.file);
    if (result == 0) note_link(&source.status);
  }
  return result == -EROFS ? finish(call, &place, "write", result) : result;
}
