// Until the supervisor has received a held call, a signal interrupts it. If the handler lacks SA_RESTART, as dash's
// for SIGCHLD does, the call fails with an EINTR that no program expects of it. It has not begun by then, so making it
// again is just as if the signal had come a moment sooner. src/sandbox/seccomp.ts says which calls are held.
#include "preload.h"

#include <linux/magic.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

// A call that succeeds leaves errno as it found it.
#define RETRY_IF(condition, failure, call)                                         \
  for (const int before = errno;; errno = before) {                                \
    const __auto_type result = call;                                               \
    if (result != failure || errno != EINTR) return result;                        \
    if (!(condition)) return errno = EINTR, result;                                \
  }
#define RETRY(call) RETRY_IF(true, -1, call)

// For functions that cannot be called twice, such as those that fill in a template. None of them waits for anything.
#define WITHOUT_SIGNALS(call)                 \
  sigset_t all, before;                       \
  sigfillset(&all);                           \
  sigprocmask(SIG_BLOCK, &all, &before);      \
  const __auto_type result = call;            \
  sigprocmask(SIG_SETMASK, &before, NULL);    \
  return result

// Running programs. The C library's functions call each other directly, so each needs its own replacement.

typedef char *const Strings[];

REPLACE(int, execve, const char *path, Strings argv, Strings envp) { RETRY(NEXT(execve)(path, argv, envp)); }
REPLACE(int, execv, const char *path, Strings argv) { RETRY(NEXT(execv)(path, argv)); }
REPLACE(int, execvp, const char *name, Strings argv) { RETRY(NEXT(execvp)(name, argv)); }
REPLACE(int, execvpe, const char *name, Strings argv, Strings envp) { RETRY(NEXT(execvpe)(name, argv, envp)); }
REPLACE(int, fexecve, int fd, Strings argv, Strings envp) { RETRY(NEXT(fexecve)(fd, argv, envp)); }
REPLACE(int, execveat, int directory, const char *path, Strings argv, Strings envp, int flags) {
  RETRY(NEXT(execveat)(directory, path, argv, envp, flags));
}

// Declares `argv`, and leaves `rest` at what follows its final null.
#define COLLECT_ARGUMENTS(first)                                 \
  va_list rest;                                                  \
  size_t count = 1;                                              \
  va_start(rest, first);                                         \
  for (char *word = first; word; count++) word = va_arg(rest, char *); \
  va_end(rest);                                                  \
  char *argv[count];                                             \
  va_start(rest, first);                                         \
  for (size_t i = 0; i < count; i++) argv[i] = i ? va_arg(rest, char *) : first

REPLACE(int, execl, const char *path, char *first, ...) {
  COLLECT_ARGUMENTS(first);
  va_end(rest);
  return replace_execv(path, argv);
}

REPLACE(int, execlp, const char *name, char *first, ...) {
  COLLECT_ARGUMENTS(first);
  va_end(rest);
  return replace_execvp(name, argv);
}

REPLACE(int, execle, const char *path, char *first, ...) {
  COLLECT_ARGUMENTS(first);
  char **envp = va_arg(rest, char **);
  va_end(rest);
  return replace_execve(path, argv, envp);
}

// Opening files.

// Opening a named pipe waits for its other end, and programs count on a signal to end that wait.
static bool never_waits(int directory, const char *path, int flags) {
  struct stat file;
  struct statfs system;
  if ((flags & O_ACCMODE) == O_RDWR || (flags & O_NONBLOCK)) return true;
  if (fstatat(directory, path, &file, 0) < 0 || !S_ISFIFO(file.st_mode)) return true;
  return statfs(path, &system) == 0 && system.f_type == PIPEFS_MAGIC; // as /dev/stderr may be
}

static int flags_of(const char *mode) { return strchr(mode, '+') ? O_RDWR : *mode == 'r' ? O_RDONLY : O_WRONLY; }

#define REPORTING(directory, path, failure, call)                  \
  ({                                                               \
    const __auto_type outcome = call;                              \
    if (outcome == failure) report_path("write", directory, path); \
    outcome;                                                       \
  })

#define RETRY_OPEN(directory, flags, failure, call) \
  RETRY_IF(never_waits(directory, path, flags), failure, REPORTING(directory, path, failure, call))

#define DECLARE_MODE                                                                          \
  va_list rest;                                                                               \
  va_start(rest, flags);                                                                      \
  const int mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, int) : 0; \
  va_end(rest)

// Each has a twin whose name ends in 64. Those that end in _2 are what _FORTIFY_SOURCE makes of a call.
#define REPLACE_OPENERS(bits)                                                                                   \
  REPLACE(int, open##bits, const char *path, int flags, ...) {                                                  \
    DECLARE_MODE;                                                                                               \
    RETRY_OPEN(AT_FDCWD, flags, -1, in_git ? git_open(path, flags, mode) : NEXT(open##bits)(path, flags, mode));\
  }                                                                                                             \
  REPLACE(int, openat##bits, int directory, const char *path, int flags, ...) {                                 \
    DECLARE_MODE;                                                                                               \
    RETRY_OPEN(directory, flags, -1, NEXT(openat##bits)(directory, path, flags, mode));                         \
  }                                                                                                             \
  REPLACE(int, __open##bits##_2, const char *path, int flags) {                                                 \
    RETRY_OPEN(AT_FDCWD, flags, -1, in_git ? git_open(path, flags, 0) : NEXT(__open##bits##_2)(path, flags));   \
  }                                                                                                             \
  REPLACE(int, __openat##bits##_2, int directory, const char *path, int flags) {                                \
    RETRY_OPEN(directory, flags, -1, NEXT(__openat##bits##_2)(directory, path, flags));                         \
  }                                                                                                             \
  REPLACE(int, creat##bits, const char *path, mode_t mode) {                                                    \
    RETRY_OPEN(AT_FDCWD, O_WRONLY, -1, NEXT(creat##bits)(path, mode));                                          \
  }                                                                                                             \
  REPLACE(FILE *, fopen##bits, const char *path, const char *mode) {                                            \
    const int attributes = *mode == 'r' ? attributes_with_masks(path) : -1;                                     \
    if (attributes >= 0) return fdopen(attributes, mode);                                                       \
    RETRY_OPEN(AT_FDCWD, flags_of(mode), NULL, NEXT(fopen##bits)(path, mode));                                  \
  }                                                                                                             \
  REPLACE(FILE *, freopen##bits, const char *path, const char *mode, FILE *stream) {                            \
    if (path && !never_waits(AT_FDCWD, path, flags_of(mode))) return NEXT(freopen##bits)(path, mode, stream);   \
    WITHOUT_SIGNALS(NEXT(freopen##bits)(path, mode, stream));                                                   \
  }                                                                                                             \
  REPLACE(int, truncate##bits, const char *path, off_t size) { RETRY(NEXT(truncate##bits)(path, size)); }       \
  REPLACE(FILE *, tmpfile##bits, void) { WITHOUT_SIGNALS(NEXT(tmpfile##bits)()); }                              \
  REPLACE(int, mkstemp##bits, char *name) { WITHOUT_SIGNALS(NEXT(mkstemp##bits)(name)); }                       \
  REPLACE(int, mkostemp##bits, char *name, int flags) { WITHOUT_SIGNALS(NEXT(mkostemp##bits)(name, flags)); }   \
  REPLACE(int, mkstemps##bits, char *name, int kept) { WITHOUT_SIGNALS(NEXT(mkstemps##bits)(name, kept)); }     \
  REPLACE(int, mkostemps##bits, char *name, int kept, int flags) {                                              \
    WITHOUT_SIGNALS(NEXT(mkostemps##bits)(name, kept, flags));                                                  \
  }

REPLACE_OPENERS()
REPLACE_OPENERS(64)

REPLACE(int, shm_open, const char *name, int flags, mode_t mode) { RETRY(NEXT(shm_open)(name, flags, mode)); }
REPLACE(void *, sem_open, const char *name, int flags, mode_t mode, unsigned value) {
  RETRY_IF(true, NULL, NEXT(sem_open)(name, flags, mode, value));
}
REPLACE(int, posix_openpt, int flags) { RETRY(NEXT(posix_openpt)(flags)); }
REPLACE(int, openpty, int *master, int *slave, char *name, const void *settings, const void *size) {
  RETRY(NEXT(openpty)(master, slave, name, settings, size));
}
REPLACE(int, forkpty, int *master, char *name, const void *settings, const void *size) {
  RETRY(NEXT(forkpty)(master, name, settings, size));
}

// Making names.

REPLACE(int, rename, const char *from, const char *to) {
  RETRY(REPORTING(AT_FDCWD, to, -1, in_git ? git_rename(from, to) : NEXT(rename)(from, to)));
}
REPLACE(int, renameat, int here, const char *from, int there, const char *to) {
  RETRY(REPORTING(there, to, -1, NEXT(renameat)(here, from, there, to)));
}
REPLACE(int, renameat2, int here, const char *from, int there, const char *to, unsigned flags) {
  RETRY(REPORTING(there, to, -1, NEXT(renameat2)(here, from, there, to, flags)));
}
REPLACE(int, link, const char *from, const char *to) { RETRY(NEXT(link)(from, to)); }
REPLACE(int, linkat, int here, const char *from, int there, const char *to, int flags) {
  RETRY(NEXT(linkat)(here, from, there, to, flags));
}
REPLACE(int, symlink, const char *text, const char *path) {
  RETRY(in_git ? git_symlink(text, path) : NEXT(symlink)(text, path));
}
REPLACE(int, symlinkat, const char *text, int directory, const char *path) {
  RETRY(NEXT(symlinkat)(text, directory, path));
}
REPLACE(int, mkfifo, const char *path, mode_t mode) { RETRY(NEXT(mkfifo)(path, mode)); }
REPLACE(int, mkfifoat, int directory, const char *path, mode_t mode) { RETRY(NEXT(mkfifoat)(directory, path, mode)); }
REPLACE(int, mknod, const char *path, mode_t mode, dev_t device) { RETRY(NEXT(mknod)(path, mode, device)); }
REPLACE(int, mknodat, int directory, const char *path, mode_t mode, dev_t device) {
  RETRY(NEXT(mknodat)(directory, path, mode, device));
}
