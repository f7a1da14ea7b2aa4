// The processes beneath this one, found through /proc.
#include <dirent.h>
#include <signal.h>
#include <stdio.h>

#include "launcher.h"

// 0 for a process that has gone, or whose parent is outside the namespace.
static pid_t parent_of(pid_t pid) {
  char path[32], text[256] = "";
  snprintf(path, sizeof path, "/proc/%d/stat", pid);
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  const char *name_end = read(fd, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
  close(fd);
  return name_end ? number(name_end + strlen(") S ")) : 0;
}

int visit_descendants(int signal, pid_t group) {
  const pid_t self = getpid();
  DIR *proc = opendir("/proc");
  int count = 0;
  for (struct dirent *entry; proc && (entry = readdir(proc));) {
    pid_t pid = number(entry->d_name), ancestor = pid;
    while (ancestor > 0 && ancestor != self) ancestor = parent_of(ancestor);
    if (pid == self || ancestor != self) continue;
    count++;
    if (signal && (group == ANY_GROUP || getpgid(pid) == group)) kill(pid, signal);
  }
  if (proc) closedir(proc);
  return count;
}
