// The library that the sandbox's /etc/ld.so.preload puts into every dynamically linked program. It is a convenience
// and no defence: a program that goes without it is confined just the same.
#pragma once
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>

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

// After a call on this path has failed: see walls.c. `if_read_only` is what to report then. It leaves errno as it is.
void report_path(const char *if_read_only, int directory, const char *path);

// Inside git, these take the place of the C library's functions: see git-view.c.
extern bool in_git;
int git_open(const char *path, int flags, int mode);
int git_rename(const char *from, const char *to);
int git_symlink(const char *text, const char *path);
int attributes_with_masks(const char *path);
