// Finds the daemon, as src/engine/daemon/address.ts lays it out. A wrong guess does no harm: that daemon declines.
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "client.h"

pid_t daemon_pid;
static char link_name[48];

// The inode of the directory that holds this program, which stands for the installation.
static bool find_installation(ino_t *inode) {
  char path[PATH_MAX] = "";
  struct stat found;
  if (readlink("/proc/self/exe", path, sizeof path - 1) <= 0) return false;
  *strrchr(path, '/') = '\0';
  if (stat(path, &found) < 0) return false;
  *inode = found.st_ino;
  return true;
}

// Our streams and variables go only to a process of our own user. The kernel shows another's namespaces to no process
// that is more confined than that one, which is the only sign that Landlock gives.
static bool is_our_equal(int socket) {
  struct ucred peer;
  char link[32], target[64];
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0) return false;
  if (peer.uid != geteuid() || peer.pid == 0) return false;
  daemon_pid = peer.pid;
  snprintf(link, sizeof link, "/proc/%d/ns/mnt", peer.pid);
  return readlink(link, target, sizeof target) > 0 || errno == ENOENT; // until it listens, the peer is its starter
}

int connect_to_daemon(void) {
  const char *choice = setting("AGINT_DAEMON");
  char state[PATH_MAX], workspace[PATH_MAX];
  ino_t installation;
  if (choice && strcmp(choice, "off") == 0) return NOT_TO_BE_USED;
  if (!find_state_directory(state) || !find_installation(&installation) || !guess_workspace(workspace)) return NOT_TO_BE_USED;
  snprintf(link_name, sizeof link_name, "%llx-%llx", (unsigned long long)installation, hash_of(workspace));

  // The address of a socket holds only 107 bytes.
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  const int directory = open(state, O_PATH | O_CLOEXEC), fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/daemon/%s.link", directory, link_name);
  if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0) return is_our_equal(fd) ? fd : NOT_TO_BE_USED;
  return errno == ENOENT || errno == ECONNREFUSED ? NOT_LISTENING : NOT_TO_BE_USED;
}

void ask_for_daemon(void) {
  char value[64];
  snprintf(value, sizeof value, "start:%s", link_name);
  setenv("AGINT_DAEMON", value, 1);
}
