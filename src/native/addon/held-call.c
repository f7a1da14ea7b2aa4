// Reads what a held call would do. Its process can still change that, so this informs, and contains nothing.
#include "held-call.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>

enum { PAGE = 4096, LONGEST_ARGUMENT = 128 * 1024, MOST_ARGUMENT_BYTES = 6 * 1024 * 1024, MOST_SYMLINKS = 40 };

// Another process's memory, read a page at a time.
typedef struct {
  pid_t pid;
  uint64_t start;
  char page[PAGE];
} Memory;

static int read_byte(Memory *memory, uint64_t address) {
  uint64_t start = address - address % PAGE;
  if (start != memory->start || start == 0) {
    struct iovec here = {memory->page, PAGE}, there = {(void *)start, PAGE};
    if (process_vm_readv(memory->pid, &here, 1, &there, 1, 0) != PAGE) return -1;
    memory->start = start;
  }
  return (unsigned char)memory->page[address % PAGE];
}

// The length of the string, or -1 and errno.
static ssize_t read_string(Memory *memory, uint64_t address, char *text, size_t size) {
  for (size_t length = 0; length < size; length++) {
    int byte = read_byte(memory, address + length);
    if (byte < 0) return -1;
    if ((text[length] = byte) == '\0') return length;
  }
  errno = E2BIG;
  return -1;
}

static int read_arguments(napi_env env, pid_t pid, uint64_t address, napi_value list) {
  static _Thread_local char text[LONGEST_ARGUMENT];
  Memory pointers = {.pid = pid}, strings = {.pid = pid};
  for (size_t index = 0, total = 0; address != 0; index++) {
    uint64_t pointer = 0;
    for (int i = 0; i < 8; i++) {
      int byte = read_byte(&pointers, address++);
      if (byte < 0) return errno;
      pointer |= (uint64_t)byte << 8 * i;
    }
    if (pointer == 0) break;
    ssize_t length = read_string(&strings, pointer, text, sizeof text);
    if (length < 0) return errno;
    if ((total += length + 1 + sizeof pointer) > MOST_ARGUMENT_BYTES) return E2BIG;
    napi_set_element(env, list, index, from_text(env, text, length));
  }
  return 0;
}

static int read_link(pid_t pid, const char *name, char target[PATH_MAX]) {
  char link[64];
  snprintf(link, sizeof link, "/proc/%d/%s", pid, name);
  ssize_t length = readlink(link, target, PATH_MAX - 1);
  if (length < 0) return errno;
  target[length] = '\0';
  return 0;
}

static const char *after(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

// Finds a file as the process would, from its descriptor `directory`. With an empty path, that is the file itself.
static int open_as(int root, pid_t pid, int directory, const char *path) {
  char full[2 * PATH_MAX + 64], start[PATH_MAX], base[32] = "cwd";
  const char *rest;
  if (directory != AT_FDCWD) snprintf(base, sizeof base, "fd/%d", directory);
  if (*path == '\0') snprintf(full, sizeof full, "/proc/%d/%s", pid, base);
  else if ((rest = after(path, "/proc/self/"))) snprintf(full, sizeof full, "/proc/%d/%s", pid, rest);
  else if ((rest = after(path, "/dev/fd/"))) snprintf(full, sizeof full, "/proc/%d/fd/%s", pid, rest);
  else if (*path == '/') return open_path(root, path, 0, INSIDE_ROOT);
  else {
    if ((errno = read_link(pid, base, start))) return -1;
    snprintf(full, sizeof full, "%s/%s", start, path);
    return open_path(root, full, 0, INSIDE_ROOT);
  }
  return open(full, O_PATH | O_CLOEXEC);
}

static int name_of(int fd, char path[PATH_MAX]) {
  char name[32];
  snprintf(name, sizeof name, "fd/%d", fd);
  return read_link(getpid(), name, path);
}

int read_exec(napi_env env, int root, const struct seccomp_notif *held, napi_value call) {
  const bool at = held->data.nr == SYS_execveat;
  const int directory = at ? (int)held->data.args[0] : AT_FDCWD;
  char path[PATH_MAX];
  if (read_string(&(Memory){.pid = held->pid}, held->data.args[at], path, sizeof path) < 0) return errno;
  if (*path == '\0' && !at) return ENOENT;

  int file = open_as(root, held->pid, directory, path);
  if (file < 0) return errno;
  struct stat found;
  bool runnable = fstat(file, &found) == 0 && S_ISREG(found.st_mode) && (found.st_mode & 0111);
  int error = runnable ? name_of(file, path) : EACCES;
  close(file);
  if (error) return error;
  napi_set_named_property(env, call, "executable", from_text(env, path, strlen(path)));

  if ((error = read_link(held->pid, "cwd", path))) return error;
  napi_set_named_property(env, call, "cwd", from_text(env, path, strlen(path)));
  napi_value list;
  napi_create_array(env, &list);
  napi_set_named_property(env, call, "argv", list);
  return read_arguments(env, held->pid, held->data.args[at + 1], list);
}

// Turns `path` into a real one, whose last name need not exist. `type` is what it is now, as in st_mode, or 0.
static int resolve(int root, pid_t pid, int directory, bool follows, char path[PATH_MAX], mode_t *type) {
  char parent[PATH_MAX], name[PATH_MAX];
  for (int links = 0; links < MOST_SYMLINKS; links++) {
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/';) path[--end] = '\0';
    char *last = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    strcpy(name, last);
    *last = '\0';
    const int fd = open_as(root, pid, directory, path);
    if (fd < 0) return errno;
    struct stat found;
    *type = fstatat(fd, name, &found, AT_SYMLINK_NOFOLLOW) == 0 ? found.st_mode & S_IFMT : 0;
    const ssize_t length = follows && S_ISLNK(*type) ? readlinkat(fd, name, path, PATH_MAX - 1) : 0;
    const int error = length < 0 ? errno : name_of(fd, parent);
    close(fd);
    if (error) return error;
    if (length > 0) {
      path[length] = '\0';
      if (*path == '/') continue;
      strcpy(name, path);
    }
    // With an empty name, the descriptor was the file itself.
    const char *slash = *name && parent[1] ? "/" : "";
    if (snprintf(path, PATH_MAX, "%s%s%s", parent, slash, name) >= PATH_MAX) return ENAMETOOLONG;
    if (length == 0) return 0;
  }
  return ELOOP;
}

// Which argument is which, counted from 1. A call lacks those that are 0.
typedef struct {
  int number;
  FileCallKind kind;
  char directory, path, source_directory, source, flags, mode;
  int fixed_flags;
} Signature;

static const Signature SIGNATURES[] = {
    {SYS_openat, OPEN, .directory = 1, .path = 2, .flags = 3, .mode = 4},
    {CALL_OPENAT2, OPEN, .directory = 1, .path = 2},
    {SYS_truncate, TRUNCATE, .path = 1},
    {SYS_renameat, RENAME, .source_directory = 1, .source = 2, .directory = 3, .path = 4},
    {SYS_renameat2, RENAME, .source_directory = 1, .source = 2, .directory = 3, .path = 4, .flags = 5},
    {SYS_linkat, LINK, .source_directory = 1, .source = 2, .directory = 3, .path = 4, .flags = 5},
    {SYS_symlinkat, SYMLINK, .source = 1, .directory = 2, .path = 3},
    {SYS_mknodat, NODE, .directory = 1, .path = 2, .mode = 3},
#ifdef SYS_open
    {SYS_open, OPEN, .path = 1, .flags = 2, .mode = 3},
    {SYS_creat, OPEN, .path = 1, .mode = 2, .fixed_flags = O_WRONLY | O_CREAT | O_TRUNC},
    {SYS_rename, RENAME, .source = 1, .path = 2},
    {SYS_link, LINK, .source = 1, .path = 2},
    {SYS_symlink, SYMLINK, .source = 1, .path = 2},
    {SYS_mknod, NODE, .path = 1, .mode = 2},
#endif
    {0, NO_FILE_CALL},
};

static const Signature *signature_of(int number) {
  const Signature *signature = SIGNATURES;
  while (signature->kind != NO_FILE_CALL && signature->number != number) signature++;
  return signature;
}

FileCallKind kind_of(int number) { return signature_of(number)->kind; }

int read_file_call(int root, const struct seccomp_notif *held, FileCall *call) {
#define ARGUMENT(name, otherwise) (signature->name ? held->data.args[signature->name - 1] : (otherwise))
  const Signature *signature = signature_of(held->data.nr);
  Memory memory = {.pid = held->pid};
  mode_t type = 0;
  call->kind = signature->kind;
  call->flags = ARGUMENT(flags, signature->fixed_flags);
  call->mode = ARGUMENT(mode, 0);
  *call->source = '\0';
  if (held->data.nr == CALL_OPENAT2) {
    uint64_t how[2];
    const struct iovec here = {how, sizeof how}, there = {(void *)held->data.args[2], sizeof how};
    if (process_vm_readv(held->pid, &here, 1, &there, 1, 0) != sizeof how) return EFAULT;
    call->flags = how[0];
    call->mode = how[1];
    if (!(call->flags & (O_ACCMODE | O_CREAT | O_TRUNC))) return EBADF;
  }
  if (signature->source && read_string(&memory, ARGUMENT(source, 0), call->source, PATH_MAX) < 0) return errno;
  if (call->kind == RENAME || call->kind == LINK) {
    const bool follows = call->kind == LINK && (call->flags & AT_SYMLINK_FOLLOW);
    const int error = resolve(root, held->pid, ARGUMENT(source_directory, AT_FDCWD), follows, call->source, &type);
    if (error) return error;
  }
  call->source_is_directory = S_ISDIR(type);
  if (read_string(&memory, ARGUMENT(path, 0), call->path, PATH_MAX) < 0) return errno;
  const bool is_exclusive = (call->flags & O_CREAT) && (call->flags & O_EXCL);
  const bool follows = call->kind == TRUNCATE || (call->kind == OPEN && !(call->flags & O_NOFOLLOW) && !is_exclusive);
  return resolve(root, held->pid, ARGUMENT(directory, AT_FDCWD), follows, call->path, &type);
}
