// The pseudo-terminal of the interactive shell.
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "addon.h"

FUNCTION(openPty) {
  enum { MODE = O_RDWR | O_NOCTTY | O_CLOEXEC };
  const int master = posix_openpt(MODE | O_NONBLOCK);
  if (master < 0) return throw_errno(env);
  char name[32];
  const int slave = unlockpt(master) == 0 && ptsname_r(master, name, sizeof name) == 0 ? open(name, MODE) : -1;
  if (slave >= 0) return from_ints(env, (int[]){master, slave}, 2);
  throw_errno(env);
  close(master);
  return NULL;
}

FUNCTION(resizePty) {
  ARGUMENTS(3);
  const struct winsize size = {.ws_col = to_int(env, arguments[1]), .ws_row = to_int(env, arguments[2])};
  return ioctl(to_int(env, arguments[0]), TIOCSWINSZ, &size) < 0 ? throw_errno(env) : NULL;
}
