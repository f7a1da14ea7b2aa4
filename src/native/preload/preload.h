// The library that the sandbox's /etc/ld.so.preload puts into every dynamically linked program. It is a convenience
// and no defence: a program that goes without it is confined just the same.
#pragma once
#undef _FORTIFY_SOURCE
#include <alloca.h>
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

// While `redirects_paths` is set, each path that is opened, renamed or linked goes through `redirect_path`, which
// returns the path itself, or another that it has put in `buffer`. Both are weak, for another file to define.
extern bool redirects_paths;
const char *redirect_path(int directory, const char *path, char buffer[PATH_MAX]);

// Other programs are spared the buffer, since a signal handler's stack can be small.
#define REDIRECT(directory, path) \
  if (redirects_paths && path) path = redirect_path(directory, path, alloca(PATH_MAX))
