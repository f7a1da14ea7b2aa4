// The library that the sandbox's /etc/ld.so.preload puts into every dynamically linked program. It is a convenience
// and no defence: a program that goes without it is confined just the same.
#pragma once
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>

#include "../name-filter.h"

// Begins the definition of a replacement for a function of the C library. Only its symbol has the library's name, so
// that the headers' own declarations and macros do not get in the way.
#define REPLACE(type, name, ...)                                                             \
  __attribute__((visibility("default"))) type replace_##name(__VA_ARGS__) __asm__(#name); \
  type replace_##name(__VA_ARGS__)

// The function that `name` would have been without this library.
#define NEXT(name)                                                             \
  ({                                                                           \
    static void *next;                                                         \
    (__typeof__(&replace_##name))(next ? next : (next = dlsym(RTLD_NEXT, #name))); \
  })

// Until the monitor has received a held call, a signal interrupts it: see retry.c. A call that succeeds leaves errno as
// it found it.
#define RETRY_IF(condition, failure, call)                  \
  ({                                                        \
    const int before = errno;                               \
    __auto_type result = call;                              \
    while (result == failure && errno == EINTR) {           \
      const bool may_retry = condition;                     \
      errno = may_retry ? before : EINTR;                   \
      if (!may_retry) break;                                \
      result = call;                                        \
    }                                                       \
    result;                                                 \
  })
#define RETRY(call) RETRY_IF(true, -1, call)

// views.c makes calls that the monitor does not hold see what an open would give.
enum { NO_VIEW = -2 };
// A descriptor of the path's view or draft; NO_VIEW; or -1 if the sandbox is to find nothing there.
int open_view(int directory, const char *path, int flags);
void note_written(const char *path);
// Returns -1 if it ran nothing.
int execute_view(int view, const char *path, char *const argv[], char *const envp[]);

// Inside git, these take the place of the C library's functions: see git-view.c.
extern bool in_git;
typedef struct {
  char text[64];
} Name;
// The path of the file's shadow, kept in `shadow`, if it has one; otherwise its own.
const char *shown_as(const char *path, Name *shadow);
#define SHOWN(path) shown_as(path, &(Name){0})
void note_git_directory(int fd, const char *path);
int git_open(const char *path, int flags, int mode);
int git_rename(const char *from, const char *to);
int git_symlink(const char *text, const char *path);
// Jj is shown the times and size of the real file, so that it need not read one that has not changed.
bool is_mask_in_jj(int directory, const char *name);
int attributes_with_masks(const char *path);
