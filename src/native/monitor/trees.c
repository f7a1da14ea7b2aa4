// The host's trees in the sandbox, and the lock on them.
#include <sys/param.h>

#include "monitor.h"

enum { MOST_MOUNTS = 16384, FIRST_PAUSE_US = 20, LONGEST_PAUSE_US = 2000, PATIENCE_US = 20000000 };

static Tree *trees;
static size_t tree_count;

// A rename in the private /tmp or home could move a tree to a path by which it is not known. So a mount may lie
// outside the trees only if it did at the start.
static struct {
  uint64_t id;
  bool is_private;
} mounts[MOST_MOUNTS];
static _Atomic size_t mount_count;
static pthread_mutex_t mounts_lock = PTHREAD_MUTEX_INITIALIZER;

static int lock_file;
// Each thread opens the file for itself, since a lock belongs to an open file.
static _Thread_local int own_lock = -1;
static _Thread_local bool is_locked;
_Thread_local bool must_lock_alone, is_lock_shared;

const Tree *tree_of(const char *path) {
  for (const Tree *tree = trees + tree_count; tree-- > trees;) {
    if (strncmp(path, tree->path, tree->length) == 0 && (path[tree->length] == '/' || !path[tree->length])) return tree;
  }
  return NULL;
}

bool holds_tree(const char *path) {
  const size_t length = strlen(path);
  for (const Tree *tree = trees; tree < trees + tree_count; tree++) {
    if (strncmp(tree->path, path, length) == 0 && tree->path[length] == '/') return true;
  }
  return false;
}

static long find_mount(uint64_t id) {
  for (long i = mount_count; i-- > 0;) {
    if (mounts[i].id == id) return i;
  }
  return -1;
}

// The kernel writes blanks and backslashes as three octal digits.
static void unescape(char *text) {
  for (const char *from = text; (*text = *from); text++, from++) {
    if (*from != '\\') continue;
    *text = (from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0');
    from += 3;
  }
}

// Returns how many of the trees are mounts.
static size_t read_mounts(bool is_start) {
  FILE *table = fdopen(openat(host_proc, "self/mountinfo", O_RDONLY | O_CLOEXEC), "r");
  require(table, "read", "the sandbox's mounts");
  char *line = NULL;
  bool seen[tree_count + 1];
  size_t found = 0;
  memset(seen, 0, sizeof seen);
  for (size_t room = 0; getline(&line, &room, table) > 0 && mount_count < MOST_MOUNTS;) {
    char *point = line;
    for (int field = 0; field < 4; field++) point = strchr(point, ' ') + 1;
    *strchr(point, ' ') = '\0';
    unescape(point);
    const Tree *tree = tree_of(point);
    if (tree && !point[tree->length] && !seen[tree - trees]) seen[tree - trees] = true, found++;
    if (!is_start && find_mount(number(line)) >= 0) continue;
    mounts[mount_count].id = number(line);
    mounts[mount_count].is_private = is_start && !tree;
    mount_count++;
  }
  free(line);
  fclose(table);
  return found;
}

// tree PATH WRITABLE, each before those within it
void learn_trees(void) {
  EACH_STEP(step, "tree") tree_count++;
  Tree *tree = trees = calloc(tree_count + 1, sizeof *trees);
  require(trees, "read", "the plan");
  EACH_STEP(step, "tree") *tree++ = (Tree){step->words[0], strlen(step->words[0]), number(step->words[1])};
  const bool are_in_place = read_mounts(true) == tree_count;
  errno = ESTALE;
  require(are_in_place, "find", "every tree in its place");
}

// The host may mount more within a tree at any time.
bool is_our_mount(uint64_t id) {
  if (find_mount(id) >= 0) return true;
  pthread_mutex_lock(&mounts_lock);
  read_mounts(false);
  pthread_mutex_unlock(&mounts_lock);
  return find_mount(id) >= 0;
}

int check_mount(uint64_t id, const Tree *tree) {
  return is_our_mount(id) && (tree || mounts[find_mount(id)].is_private) ? 0 : -ESTALE;
}

// lock-file PATH
void open_lock_file(void) {
  const char *path = find_step("lock-file")[0];
  lock_file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  require(lock_file >= 0, "open", path);
}

void close_lock_file(void) {
  if (own_lock >= 0) close(own_lock);
}

// lock START LENGTH, in rising order
int lock_trees(const Call *call, bool alone) {
  if (own_lock < 0 && (own_lock = open(name_of(lock_file).text, O_RDWR | O_CLOEXEC)) < 0) return -errno;
  is_locked = true;
  is_lock_shared = !alone && !must_lock_alone;
  EACH_STEP(step, "lock") {
    struct flock range = {.l_type = is_lock_shared ? F_RDLCK : F_WRLCK};
    range.l_start = number(step->words[0]);
    range.l_len = number(step->words[1]);
    // Its holder may be waiting for a supervisor that has been suspended, so this wait has an end.
    for (int waited = 0, pause = FIRST_PAUSE_US; fcntl(own_lock, F_OFD_SETLK, &range) < 0; waited += pause) {
      if (errno != EAGAIN && errno != EACCES) return -errno;
      if (waited > PATIENCE_US) return report(call, "locked", ""), -EBUSY;
      usleep(pause = MIN(pause + pause / 4, LONGEST_PAUSE_US));
    }
  }
  // Whoever had the lock may have changed which names matter.
  return refresh_names(call);
}

void unlock_trees(const Call *call) {
  confirm(call);
  if (is_locked) require(fcntl(own_lock, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK}) == 0, "unlock", "the trees");
  is_locked = is_lock_shared = false;
}
