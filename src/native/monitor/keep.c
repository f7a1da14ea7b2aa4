// Puts a file's content into the undo store: by a link if it is about to lose its only name, or else by a copy.
#include <sys/ioctl.h>
#include <sys/sendfile.h>

#include "monitor.h"

// A link cannot cross mounts, so it is made from the host's own mount of the tree.
typedef struct {
  const char *path;
  int directory;
} HostTree;

static HostTree *host_trees;

void open_host_trees(void) {
  size_t count = 0;
  EACH_STEP(step, "tree") count++;
  HostTree *tree = host_trees = calloc(count + 1, sizeof *host_trees);
  require(tree, "read", "the plan");
  EACH_STEP(step, "tree") {
    if (number(step->words[1])) *tree++ = (HostTree){step->words[0], open(step->words[0], O_PATH | O_DIRECTORY | O_CLOEXEC)};
  }
}

Version version_of(const Status *status) {
  Version version;
  const unsigned long long modified = status->modified.seconds * 1000000000ULL + status->modified.nanoseconds;
  snprintf(version.text, sizeof version.text, "%llu-%llu-%llu", (unsigned long long)status->inode, (unsigned long long)status->size, modified);
  return version;
}

static bool is_kept_by_link(int store, const Status *status) {
  Status kept;
  return status_of(store, version_of(status).text, &kept) == 0 && is_same_file(&kept, status);
}

bool keep_by_link(int store, const Place *place) {
  const HostTree *tree = host_trees;
  while (tree->path && strcmp(tree->path, place->tree->path) != 0) tree++;
  const Version name = version_of(&place->status);
  if (!tree->path || tree->directory < 0 || place->status.links != 1) return false;
  if (linkat(tree->directory, place->path + place->tree->length + 1, store, name.text, 0) < 0) return false;
  // The host may have put another file there meanwhile.
  if (is_kept_by_link(store, &place->status)) return true;
  unlinkat(store, name.text, 0);
  return false;
}

bool keep_as_known(int store, const Status *status, bool may_have_spare) {
  const Version name = version_of(status);
  char spare[sizeof name + 16];
  snprintf(spare, sizeof spare, "../../spare/%s", name.text);
  return faccessat(store, name.text, F_OK, 0) == 0 || (may_have_spare && renameat(store, spare, store, name.text) == 0);
}

// Holes stay holes.
static bool copy_data(int from, int to) {
  const off_t size = lseek(from, 0, SEEK_END);
  for (off_t at = 0; at < size && (at = lseek(from, at, SEEK_DATA)) >= 0;) {
    const off_t end = lseek(from, at, SEEK_HOLE);
    if (end < 0 || lseek(to, at, SEEK_SET) < 0) return false;
    while (at < end) {
      if (sendfile(to, from, &at, end - at) <= 0) return false;
    }
    errno = 0;
  }
  return size >= 0 && (errno == 0 || errno == ENXIO) && ftruncate(to, size) == 0;
}

// Its owner may remove or empty a file without being able to read it.
static int open_to_read(const Place *place) {
  const Name name = name_of(place->file);
  int fd = open(name.text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (fd >= 0 || errno != EACCES || chmod(name.text, (place->status.mode & 07777) | S_IRUSR) < 0) return fd;
  fd = open(name.text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  chmod(name.text, place->status.mode & 07777);
  return fd;
}

bool keep_by_copy(int store, const Place *place, bool has_room) {
  static const char PARTIAL[] = "partial";
  const int from = open_to_read(place);
  if (from < 0) return false;
  const int to = openat(store, PARTIAL, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  // The umask is some caller's.
  bool is_kept = to >= 0 && fchmod(to, 0600) == 0;
  is_kept = is_kept && (ioctl(to, CLONE_FILE, from) == 0 || (errno = 0, has_room && copy_data(from, to)));
  is_kept = is_kept && renameat(store, PARTIAL, store, version_of(&place->status).text) == 0;
  if (!is_kept) unlinkat(store, PARTIAL, 0);
  if (to >= 0) close(to);
  close(from);
  return is_kept;
}

void unshare_kept(int store, Place *place) {
  if (is_kept_by_link(store, &place->status) && keep_by_copy(store, place, true)) status_of(place->file, "", &place->status);
}
