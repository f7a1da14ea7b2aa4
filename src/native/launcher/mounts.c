// Lays out the sandbox's files from what bubblewrap staged, before anything runs there. The host's root is gone by
// now and no symlink is followed, so nothing that a command planted can lead a mount elsewhere. Bubblewrap would
// leave placeholder files, and reads the whole mount table again for each mount.
#include <limits.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>

#include "launcher.h"

static int handle_on(const char *path) { return open_path(AT_FDCWD, path, O_NOFOLLOW, WITHOUT_SYMLINKS); }

static void bind_handles(int source, int target, const char *path) {
  bool bound = mount(name_of(source).text, name_of(target).text, NULL, MS_BIND | MS_REC, NULL) == 0;
  require(bound, "mount", path);
  close(source);
  close(target);
}

// A handle on `path`, made with its parents if it is missing. A symlink or file where a directory belongs gives way.
static int make_path(char *path, bool directory) {
  int fd = open_path(AT_FDCWD, path, directory ? O_DIRECTORY : 0, WITHOUT_SYMLINKS);
  if (fd >= 0) return fd;
  char *slash = strrchr(path, '/'), *parent_path = strndup(path, slash == path ? 1 : slash - path);
  int parent = make_path(parent_path, true);
  if (errno = 0, (fd = open_path(parent, slash + 1, O_DIRECTORY, WITHOUT_SYMLINKS)) >= 0) close(fd);
  else if (errno == ELOOP || (errno == ENOTDIR && directory)) unlinkat(parent, slash + 1, 0);
  int made = directory ? mkdirat(parent, slash + 1, 0755) : mknodat(parent, slash + 1, S_IFREG | 0644, 0);
  require(made == 0 || errno == EEXIST, "create", path);
  fd = open_path(parent, slash + 1, 0, WITHOUT_SYMLINKS);
  require(fd >= 0, "open", path);
  close(parent);
  free(parent_path);
  return fd;
}

// directory PATH
static void make_directory(char **words) { close(make_path(words[0], true)); }

// file PATH TEXT
static void make_file(char **words) {
  int handle = make_path(words[0], false), fd = open(name_of(handle).text, O_WRONLY);
  ssize_t length = strlen(words[1]);
  require(fd >= 0 && write(fd, words[1], length) == length, "write", words[0]);
  close(fd);
  close(handle);
}

// script PATH TEXT
static void make_script(char **words) {
  make_file(words);
  int handle = handle_on(words[0]);
  require(chmod(name_of(handle).text, 0755) == 0, "write", words[0]);
  close(handle);
}

// symlink PATH TARGET
static void make_symlink(char **words) {
  char *slash = strrchr(words[0], '/'), *parent_path = strndup(words[0], slash - words[0] + (slash == words[0]));
  int parent = make_path(parent_path, true);
  require(symlinkat(words[1], parent, slash + 1) == 0 || errno == EEXIST || errno == EROFS, "create", words[0]);
  close(parent);
  free(parent_path);
}

// graft PATH SOURCE: shows SOURCE, if there is one, at PATH.
static void graft(char **words) {
  struct stat found;
  int source = handle_on(words[1]);
  if (source < 0 && (errno == ENOENT || errno == EACCES)) return;
  require(source >= 0 && fstat(source, &found) == 0, "open", words[0]);
  if (!S_ISLNK(found.st_mode)) return bind_handles(source, make_path(words[0], S_ISDIR(found.st_mode)), words[0]);
  char target[PATH_MAX] = "";
  require(readlinkat(source, "", target, sizeof target - 1) > 0, "read", words[0]);
  make_symlink((char *[]){words[0], target});
  close(source);
}

// alias PATH TARGET: makes PATH a symlink to TARGET. What has that name in a private directory is moved aside, since
// the monitor would not know a tree that is mounted twice.
static void make_alias(char **words) {
  char *slash = strrchr(words[0], '/'), *parent_path = strndup(words[0], slash - words[0] + (slash == words[0]));
  char target[PATH_MAX] = "", aside[PATH_MAX];
  int parent = make_path(parent_path, true);
  bool is_link = readlinkat(parent, slash + 1, target, sizeof target - 1) > 0;
  if (is_link && strcmp(target, words[1]) != 0) unlinkat(parent, slash + 1, 0);
  snprintf(aside, sizeof aside, "%s.private-%ld", slash + 1, (long)time(NULL));
  if (!is_link && unlinkat(parent, slash + 1, AT_REMOVEDIR) < 0 && errno != ENOENT) renameat(parent, slash + 1, parent, aside);
  const bool is_made = symlinkat(words[1], parent, slash + 1) == 0 || errno == EROFS || readlinkat(parent, slash + 1, target, 1) > 0;
  require(is_made, "make the link", words[0]);
  close(parent);
  free(parent_path);
}

// cover PATH SOURCE: mounts SOURCE over PATH, unless PATH has gone since the plan was made.
static void cover(char **words) {
  int target = handle_on(words[0]);
  if (target < 0 && errno == ENOENT) return;
  int source = target < 0 ? -1 : handle_on(words[1]);
  require(source >= 0, "protect", words[0]);
  bind_handles(source, target, words[0]);
}

// overlay PATH LOWER UPPER WORK [SCREEN]. SCREEN is a layer above LOWER. Where the kernel or the file system has no
// overlays for us, PATH stays as it is.
static void mount_overlay(char **words) {
  int lower = handle_on(words[1]);
  if (lower < 0) return;
  int upper = make_path(words[2], true), work = make_path(words[3], true), target = make_path(words[0], true);
  char options[128], above[16] = "";
  const int screen = words[4] ? make_path(words[4], true) : -1;
  if (screen >= 0) snprintf(above, sizeof above, "%d:", screen);
  // Without `volatile`, unmounting would flush the whole file system.
  snprintf(options, sizeof options, "lowerdir=%s%d,upperdir=%d,workdir=%d,userxattr,index=off,volatile", above, lower,
           upper, work);
  mount("overlay", name_of(target).text, "overlay", MS_NOSUID | MS_NODEV, options);
  for (int i = 0, handles[] = {lower, upper, work, target, screen}; i < 5; i++) close(handles[i]);
}

// tmpfs PATH OPTIONS
static void mount_tmpfs(char **words) {
  int target = make_path(words[0], true);
  require(mount("tmpfs", name_of(target).text, "tmpfs", MS_NOSUID | MS_NODEV, words[1]) == 0, "mount", words[0]);
  close(target);
}

// seal PATH: makes one mount read-only.
static void seal(char **words) {
  struct statvfs found;
  require(statvfs(words[0], &found) == 0, "seal", words[0]);
  unsigned long kept = found.f_flag & (MS_NOSUID | MS_NODEV | MS_NOEXEC);
  require(mount(NULL, words[0], NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | kept, NULL) == 0, "seal", words[0]);
}

static const struct {
  const char *name;
  void (*perform)(char **words);
} ACTIONS[] = {
    {"script", make_script}, {"overlay", mount_overlay},
    {"cover", cover}, {"graft", graft},       {"file", make_file},       {"directory", make_directory},
    {"seal", seal},   {"tmpfs", mount_tmpfs}, {"symlink", make_symlink}, {"alias", make_alias},
};

// Whoever made a user namespace holds every capability in it. The sandbox's own processes never hold any.
static bool enter(int namespace) {
  const int owner = ioctl(namespace, NS_GET_USERNS);
  // EINVAL says that we are in that one already.
  const bool entered = owner >= 0 && (setns(owner, CLONE_NEWUSER) == 0 || errno == EINVAL) && setns(namespace, 0) == 0;
  return entered && close(owner) == 0 && close(namespace) == 0;
}

int run_mounts(int link) {
  char text;
  int received[MOST_DESCRIPTORS], count, descriptors = open("/proc/self/fd", O_PATH);
  prepare_monitor();
  // If nothing comes, bubblewrap has said why.
  if (receive_message(link, &text, 1, received, &count, 0) <= 0 || count != NAMESPACE_COUNT) return 1;
  write_cgroup_files();
  for (int i = 0; i < count - 1; i++) require(enter(received[i]), "enter", "the sandbox's namespaces");
  require(fchdir(descriptors) == 0, "enter", "the sandbox's namespaces");
  umask(022);
  for (const Step *step = plan; step->name; step++) {
    for (size_t i = 0; i < sizeof ACTIONS / sizeof *ACTIONS; i++) {
      if (strcmp(step->name, ACTIONS[i].name) == 0) ACTIONS[i].perform(step->words);
    }
  }
  return run_monitor(link, received[count - 1]);
}
