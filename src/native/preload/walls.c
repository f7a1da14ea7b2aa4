// Tells the supervisor of calls that a wall of the sandbox may have stopped, so that a note can name the wall. A report
// is the text of a symlink that is never made: see src/sandbox/sightings.ts. No call's result is changed.
#include "preload.h"

#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

// Each report waits for the supervisor, and a port scan would make thousands.
enum { MOST_REPORTS = 32, FIRST_EPHEMERAL_PORT = 32768, LONGEST_REPORT = 512 };

static void report(const char *kind, const char *value, size_t length) {
  // Missing files are by far the commonest, and must not use up the others' share.
  static unsigned missing, others, latest;
  unsigned *count = strcmp(kind, "missing") == 0 ? &missing : &others;
  if (*count >= MOST_REPORTS || length > LONGEST_REPORT) return;
  char text[LONGEST_REPORT + 16], *end = mempcpy(text, kind, strlen(kind));
  *end++ = ' ';
  *(char *)mempcpy(end, value, length) = '\0';
  unsigned hash = 0;
  for (const char *each = text; *each; each++) hash = 31 * hash + *each;
  if (hash == latest) return;
  latest = hash;
  ++*count;
  const int before = errno;
  while (syscall(SYS_symlinkat, text, AT_FDCWD, "/etc/agint/report") < 0 && errno == EINTR) continue;
  errno = before;
}

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

static bool is_within(const char *path, const char *tree) { return starts_with(path, tree) && strchr("/", path[strlen(tree)]); }

// Programs try a great many names that do not exist. Those among their own files and settings are passed over.
static bool may_be_missed(const char *path) {
  static const char *const SYSTEM[] = {"/usr/", "/etc/", "/proc/", "/sys/", "/dev/", "/opt/", "/run/", "/nix/"};
  static const char *const OWN[] = {"/.", "/lib/", "/lib64/", "/share/", "/include/", "/node_modules/", "cache/"};
  const bool is_relative = *path != '/';
  if (is_relative && !starts_with(path, "../")) return false;
  const char *workspace = getenv("AGINT_WORKSPACE"), *rest = path;
  if (!workspace || is_within(path, workspace)) return false;
  for (size_t i = 0; i < sizeof SYSTEM / sizeof *SYSTEM; i++) {
    if (starts_with(path, SYSTEM[i])) return false;
  }
  while (starts_with(rest, "../")) rest += 3;
  for (size_t i = 0; i < sizeof OWN / sizeof *OWN; i++) {
    if (strstr(rest - is_relative, OWN[i])) return false;
  }
  if (!is_relative) return true;
  char cwd[LONGEST_REPORT];
  if (syscall(SYS_getcwd, cwd, sizeof cwd) < 0) return errno = ENOENT, false;
  for (char *slash; starts_with(path, "../") && (slash = strrchr(cwd, '/')); path += 3) *slash = '\0';
  return !is_within(cwd, workspace);
}

void report_path(const char *if_read_only, int directory, const char *path) {
  if ((errno != EROFS && errno != EBUSY && errno != ENOENT) || (directory != AT_FDCWD && *path != '/')) return;
  if (errno != ENOENT) report(errno == EBUSY ? "busy" : if_read_only, path, strlen(path));
  else if (may_be_missed(path)) report("missing", path, strlen(path));
}

// Ports and hosts.

static void report_port(const char *kind, int port) {
  char text[8];
  report(kind, text, snprintf(text, sizeof text, "%d", port));
}

// 0 unless the address is the loopback's, or the wildcard.
static int local_port(const struct sockaddr *address) {
  const struct sockaddr_in *v4 = (const void *)address;
  const struct sockaddr_in6 *v6 = (const void *)address;
  const unsigned char *first = (const void *)&v4->sin_addr;
  if (address->sa_family == AF_INET6) {
    if (IN6_IS_ADDR_LOOPBACK(&v6->sin6_addr) || IN6_IS_ADDR_UNSPECIFIED(&v6->sin6_addr)) return ntohs(v6->sin6_port);
    if (!IN6_IS_ADDR_V4MAPPED(&v6->sin6_addr)) return 0;
    first = v6->sin6_addr.s6_addr + 12;
  } else if (address->sa_family != AF_INET) return 0;
  return *first == 127 || *first == 0 ? ntohs(v4->sin_port) : 0;
}

// The loopback has answered by the time that a non-blocking connect returns, and poll leaves the error to be read.
static bool has_failed(int socket) {
  struct pollfd state = {socket, POLLOUT, 0};
  return poll(&state, 1, 0) == 1 && (state.revents & POLLERR);
}

REPLACE(int, connect, int socket, const struct sockaddr *address, socklen_t length) {
  const int result = NEXT(connect)(socket, address, length), error = errno;
  if (result == 0 || (error != ECONNREFUSED && error != EINPROGRESS && error != ENOENT)) return result;
  const int port = local_port(address);
  const char *path = ((const struct sockaddr_un *)address)->sun_path;
  if (address->sa_family == AF_UNIX) report("socket", path, strnlen(path, length - offsetof(struct sockaddr_un, sun_path)));
  else if (port && (error == ECONNREFUSED || has_failed(socket))) report_port("port", port);
  return errno = error, result;
}

// Waiting for a server of the sandbox's own is no wall, even if the host has one on the same port.
REPLACE(int, listen, int socket, int backlog) {
  struct sockaddr_storage own;
  const int result = NEXT(listen)(socket, backlog);
  if (result < 0 || getsockname(socket, (struct sockaddr *)&own, &(socklen_t){sizeof own}) < 0) return result;
  const int port = local_port((struct sockaddr *)&own);
  if (port && port < FIRST_EPHEMERAL_PORT) report_port("listen", port);
  return result;
}

REPLACE(int, getaddrinfo, const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **found) {
  const int result = NEXT(getaddrinfo)(name, service, hints, found);
  const bool was_looked_up = name && !(hints && (hints->ai_flags & AI_NUMERICHOST));
  if (was_looked_up && (result == EAI_NONAME || result == EAI_AGAIN)) report("host", name, strlen(name));
  return result;
}

// Calls that the filter refuses.

#define REPORT_REFUSAL(type, name, parameters, ...)                                 \
  REPLACE(type, name, __VA_ARGS__) {                                                \
    const type result = NEXT(name) parameters;                                      \
    if (result == -1 && errno == EPERM) report("call", #name, sizeof #name - 1);    \
    return result;                                                                  \
  }

REPORT_REFUSAL(long, ptrace, (request, pid, address, data), int request, int pid, void *address, void *data)
REPORT_REFUSAL(ssize_t, process_vm_readv, (pid, here, count, there, their_count, flags), int pid, const void *here,
               unsigned long count, const void *there, unsigned long their_count, unsigned long flags)
REPORT_REFUSAL(int, unshare, (flags), int flags)
REPORT_REFUSAL(int, setns, (namespace, kind), int namespace, int kind)
REPORT_REFUSAL(int, chroot, (path), const char *path)
REPORT_REFUSAL(int, klogctl, (action, text, size), int action, char *text, int size)
REPORT_REFUSAL(int, mount, (source, target, type, flags, options), const char *source, const char *target,
               const char *type, unsigned long flags, const void *options)
