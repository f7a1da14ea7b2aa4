// Process 1 of an enclosure: namespaces that outlast a sandbox, or that are reached from outside it. It runs nothing.
// Each command has a user namespace beneath this one's, so none can read it, and as process 1 none can signal it.
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "launcher.h"

enum { REQUESTS = FIRST_PASSED, MOST_ROUNDS = 2000 };

// A socket on which `attach`, bind or connect, has succeeded with a port of the loopback; or -1.
static int on_loopback(int family, int port, __typeof__(connect) attach) {
  const struct sockaddr_in v4 = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  const struct sockaddr_in6 v6 = {AF_INET6, htons(port), .sin6_addr = IN6ADDR_LOOPBACK_INIT};
  const struct timeval patience = {.tv_sec = 1};
  const struct sockaddr *address = family == AF_INET ? (const void *)&v4 : &v6;
  int fd = socket(family, SOCK_STREAM, 0);
  setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  if (attach(fd, address, family == AF_INET ? sizeof v4 : sizeof v6) == 0) return fd;
  close(fd);
  return -1;
}

// Every command's init adopts its orphans, so this process has children only when an init has died.
static void kill_orphans(void) {
  for (int round = 0;; round++) {
    pid_t ended;
    while ((ended = waitpid(-1, NULL, WNOHANG | __WALL)) > 0) continue;
    if (ended < 0) return;
    if (round == MOST_ROUNDS) _exit(1); // they fork faster than they are found: the kernel ends the whole namespace
    visit_descendants(SIGKILL, ANY_GROUP);
    usleep(1000);
  }
}

// Answers "bind PORT", "connect PORT" and "orphans", with a socket if there is one to give.
int run_holder(void) {
  const char *shown[] = {"/proc/1/ns/user", "/proc/1/ns/net", "/proc/1/ns/pid", "/proc/1/net"};
  int views[4];
  for (int i = 0; i < 4; i++) require((views[i] = open(shown[i], O_RDONLY)) >= 0, "open", shown[i]);
  require(send_message(REQUESTS, "ready", views, 4) > 0, "reach", "the supervisor");
  for (;;) {
    char request[32] = "";
    if (read(REQUESTS, request, sizeof request - 1) <= 0) return 0;
    int port = number(request + strcspn(request, " ")), fd = -1;
    if (request[0] == 'o') kill_orphans();
    else if (request[0] == 'b') fd = on_loopback(AF_INET, port, bind);
    else if ((fd = on_loopback(AF_INET, port, connect)) < 0) fd = on_loopback(AF_INET6, port, connect);
    send_message(REQUESTS, "done", &fd, fd >= 0);
    close(fd);
  }
}
