// Preloaded into the one bash that runs a script file. When bash opens the script it gets the sealed bytes that were
// judged, whatever the file holds by now, while $0 and BASH_SOURCE keep the script's own name. No option of bash
// can do that. The variables and descriptors that bring this about are gone before the script starts.
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// As in src/sandbox/invocation.ts, which also puts our two variables first.
enum { SCRIPT = 60, THIS_LIBRARY = 61, OUR_VARIABLES = 2 };
static const char NAME_VARIABLE[] = "AGINT_SCRIPT=";

static const char *script_name;

__attribute__((constructor)) static void take_variables(void) {
  script_name = environ[0] + strlen(NAME_VARIABLE);
  // In place, because bash reads the array that main is given.
  for (char **entry = environ; (entry[0] = entry[OUR_VARIABLES]); entry++) continue;
  close(THIS_LIBRARY);
}

static int open_file(const char *path, int flags, ...) {
  if (script_name && strcmp(path, script_name) == 0) {
    script_name = NULL;
    return SCRIPT;
  }
  va_list rest;
  va_start(rest, flags);
  int mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, int) : 0;
  va_end(rest);
  return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

#define EXPORTED_AS(name) __asm__(name) __attribute__((alias("open_file"), visibility("default")))
int replaces_open(const char *, int, ...) EXPORTED_AS("open");
int replaces_open64(const char *, int, ...) EXPORTED_AS("open64");
