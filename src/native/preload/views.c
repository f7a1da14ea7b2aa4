// An open may give a view of a file, or a draft, while the calls that the monitor does not hold find the host's file.
// `cp` compares the two, `chmod` looks before it changes, and git runs a hook by its name. So these are asked for here.
#include "preload.h"

#include <dirent.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CALL_FACCESSAT2 = 439, LONGEST_FIRST_LINE = 256 };

// The C library's own function cannot be looked up here: the lookup may need it.
static long system_call(long number, long a, long b, long c, long d, long e, long f) {
#ifdef __x86_64__
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
  long result = number;
  __asm__ volatile("syscall" : "+a"(result) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9) : "rcx", "r11", "memory");
#else
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
  register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  const long result = x0;
#endif
  return result < 0 && result > -4096 ? (errno = -result, -1) : result;
}

static int open_at(int directory, const char *path, int flags, int mode) {
  return RETRY(system_call(SYS_openat, directory, (long)path, flags | O_CLOEXEC, mode, 0, 0));
}

static void close_quietly(int fd) {
  const int before = errno;
  system_call(SYS_close, fd, 0, 0, 0, 0, 0);
  errno = before;
}

static bool may_have_view(const char *path) {
  static const char *filter;
  if (!filter) {
    const int before = errno, fd = open_at(AT_FDCWD, NAME_FILTER, O_RDONLY, 0);
    const long mapped = fd < 0 ? -1 : system_call(SYS_mmap, 0, NAME_FILTER_BYTES, PROT_READ, MAP_SHARED, fd, 0);
    if (fd >= 0) close_quietly(fd);
    errno = before;
    if (mapped == -1) return false;
    filter = (const char *)mapped;
  }
  const char *slash = strrchr(path, '/');
  return may_be_in_filter(filter, slash ? slash + 1 : path);
}

int open_view(int directory, const char *path, int flags) {
  // Some programs pass no path in order to see whether a call exists.
  if (!*(const char *volatile *)&path || !*path || !may_have_view(path)) return NO_VIEW;
  const int before = errno, fd = open_at(directory, path, O_RDONLY | flags, PROBE_MODE);
  return fd >= 0 || errno == ENOENT ? fd : (errno = before, NO_VIEW);
}

// Returns `on_view`, for the descriptor `view`, if the path has one.
#define IF_VIEW(directory, path, flags, on_view)                                              \
  const int view = open_view(directory, path, (flags) & AT_SYMLINK_NOFOLLOW ? O_NOFOLLOW : 0); \
  if (view != NO_VIEW) {                                                                      \
    const long outcome = view < 0 ? -1 : on_view;                                             \
    if (view >= 0) close_quietly(view);                                                       \
    return outcome;                                                                           \
  }

#define FSTAT system_call(SYS_fstat, view, (long)found, 0, 0, 0, 0)
#define STATX system_call(SYS_statx, view, (long)"", AT_EMPTY_PATH, mask, (long)found, 0)
#define ACCESS system_call(CALL_FACCESSAT2, view, (long)"", mode, AT_EMPTY_PATH, 0, 0)

// Before glibc 2.33, these were macros for the ones that take a version.
#define REPLACE_LOOKERS(bits)                                                                        \
  REPLACE(int, stat##bits, const char *path, void *found) {                                          \
    IF_VIEW(AT_FDCWD, path, 0, FSTAT) return NEXT(stat##bits)(path, found);                          \
  }                                                                                                  \
  REPLACE(int, __xstat##bits, int version, const char *path, void *found) {                          \
    IF_VIEW(AT_FDCWD, path, 0, FSTAT) return NEXT(__xstat##bits)(version, path, found);              \
  }                                                                                                  \
  REPLACE(int, lstat##bits, const char *given, void *found) {                                        \
    const char *path = SHOWN(given);                                                                 \
    IF_VIEW(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, FSTAT) return NEXT(lstat##bits)(path, found);       \
  }                                                                                                  \
  REPLACE(int, __lxstat##bits, int version, const char *given, void *found) {                        \
    const char *path = SHOWN(given);                                                                 \
    IF_VIEW(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, FSTAT) return NEXT(__lxstat##bits)(version, path, found); \
  }                                                                                                  \
  REPLACE(int, fstatat##bits, int directory, const char *path, void *found, int flags) {             \
    IF_VIEW(directory, path, flags, FSTAT) return NEXT(fstatat##bits)(directory, path, found, flags); \
  }                                                                                                  \
  REPLACE(int, __fxstatat##bits, int version, int directory, const char *path, void *found, int flags) { \
    IF_VIEW(directory, path, flags, FSTAT) return NEXT(__fxstatat##bits)(version, directory, path, found, flags); \
  }                                                                                                  \
  REPLACE(int, scandir##bits, const char *path, void *entries, void *select, void *compare) {        \
    land_drafts();                                                                                   \
    return NEXT(scandir##bits)(path, entries, select, compare);                                      \
  }

static bool has_written_draft;

void note_written(const char *path) { has_written_draft = has_written_draft || may_have_view(path); }

// A finished draft lands before the next held call, and only then shows in a listing.
static void land_drafts(void) {
  const int before = errno;
  if (has_written_draft) open_at(AT_FDCWD, "/", O_RDONLY, PROBE_MODE);
  errno = before;
}

REPLACE_LOOKERS()
REPLACE_LOOKERS(64)

REPLACE(DIR *, opendir, const char *path) {
  land_drafts();
  DIR *directory = NEXT(opendir)(path);
  if (in_git && directory) note_git_directory(dirfd(directory), path);
  return directory;
}

REPLACE(int, statx, int directory, const char *path, int flags, unsigned mask, void *found) {
  if (!is_mask_in_jj(directory, path)) { IF_VIEW(directory, path, flags, STATX) }
  return system_call(SYS_statx, directory, (long)path, flags, mask, (long)found, 0);
}

// Node makes that call by its number.
REPLACE(long, syscall, long number, ...) {
  long given[6];
  va_list rest;
  va_start(rest, number);
  for (int i = 0; i < 6; i++) given[i] = va_arg(rest, long);
  va_end(rest);
  if (number == SYS_statx) return replace_statx(given[0], (const char *)given[1], given[2], given[3], (void *)given[4]);
  return system_call(number, given[0], given[1], given[2], given[3], given[4], given[5]);
}

#define REPLACE_ACCESS(name) \
  REPLACE(int, name, const char *path, int mode) { IF_VIEW(AT_FDCWD, path, 0, ACCESS) return NEXT(name)(path, mode); }
REPLACE_ACCESS(access)
REPLACE_ACCESS(eaccess)
REPLACE_ACCESS(euidaccess)

REPLACE(int, faccessat, int directory, const char *path, int mode, int flags) {
  IF_VIEW(directory, path, flags, ACCESS) return NEXT(faccessat)(directory, path, mode, flags);
}

// As the kernel would run a script, so that it knows its own name. Its interpreter then opens that, and gets the view.
int execute_view(int view, const char *path, char *const argv[], char *const envp[]) {
  char line[LONGEST_FIRST_LINE] = "";
  const int mode = X_OK;
  if (ACCESS < 0 || pread(view, line, sizeof line - 1, 0) < 0) return close_quietly(view), -1;
  if (strncmp(line, "#!", 2) != 0) return fexecve(view, argv, envp), close_quietly(view), -1;
  close_quietly(view);
  char *end = strchrnul(line, '\n');
  while (strchr(" \t", end[-1])) end--;
  *end = '\0';
  char *program = line + 2 + strspn(line + 2, " \t"), *option = program + strcspn(program, " \t");
  if (*option) *option++ = '\0';
  option += strspn(option, " \t");

  size_t count = 0;
  while (argv[count]) count++;
  const char *words[count + 4], **word = words;
  *word++ = program;
  if (*option) *word++ = option;
  *word++ = path;
  for (size_t i = 1; i < count; i++) *word++ = argv[i];
  *word = NULL;
  return RETRY(system_call(SYS_execve, (long)program, (long)words, (long)envp, 0, 0, 0));
}
