// Which paths the supervisor must be asked about. src/sandbox/monitor/name-table.ts writes the table, and says how.
#include <sys/mman.h>

#include "../name-filter.h"
#include "monitor.h"

enum { LINK_SLOTS = 1 << 16, PATTERN_LISTS = 1 << 10 };

typedef struct Pattern {
  const char *text;
  Use use;
  const struct Pattern *next;
} Pattern;

static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
// The supervisor clears the first byte when it wants to be asked for the table before the next call.
static const volatile char *table;
static size_t table_size;
static Pattern *patterns;
static const Pattern *lists[PATTERN_LISTS];
static bool lists_odd_names;
// The hidden files that have further names, as of this time.
static const char *hidden_inodes;
static int64_t links_known_at;

static const char *name_filter;

// Files all of whose names we have made ourselves.
static struct {
  uint64_t inode;
  Time born;
  uint32_t links;
} linked[LINK_SLOTS];

void map_name_filter(void) {
  const int fd = open(NAME_FILTER, O_RDONLY | O_CLOEXEC);
  name_filter = mmap(NULL, NAME_FILTER_BYTES, PROT_READ, MAP_SHARED, fd, 0);
  require(name_filter != MAP_FAILED, "map", NAME_FILTER);
  close(fd);
}

static const char *next_word(const char *word) { return word + strlen(word) + 1; }

// Patterns are listed by the ends of their first name, each a letter or a star. For those from the root, both are a slash.
static const Pattern **list_of(char first, char last) { return &lists[((unsigned char)first * 31 + (unsigned char)last) % PATTERN_LISTS]; }

static void load_table(int fd) {
  if (table) munmap((void *)table, table_size);
  table_size = lseek(fd, 0, SEEK_END);
  const char *text = mmap(NULL, table_size, PROT_READ, MAP_SHARED, fd, 0), *end = text + table_size;
  free(patterns);
  Pattern *pattern = patterns = calloc(table_size / 2, sizeof *patterns);
  require(text != MAP_FAILED && patterns, "read", "the table of names");
  table = text;
  lists_odd_names = text[1] == '1';
  links_known_at = number(text + 2);
  hidden_inodes = next_word(text + 2);
  memset(lists, 0, sizeof lists);
  for (const char *word = next_word(hidden_inodes); word < end; word = next_word(word)) {
    const Pattern **list = list_of(word[1], word[1] == '/' ? '/' : word[strcspn(word + 1, "/")]);
    *pattern = (Pattern){word + 1, *word == 'r' ? READING : CHANGING, *list};
    *list = pattern++;
  }
}

int refresh_names(const Call *call) {
  pthread_rwlock_rdlock(&table_lock);
  const bool is_current = table && *table == '1';
  pthread_rwlock_unlock(&table_lock);
  if (is_current) return 0;
  // Asking with the lock held keeps an older table from replacing a newer.
  pthread_rwlock_wrlock(&table_lock);
  const int answer = ask(call, (Question){.kind = "names"});
  if (answer >= 0) load_table(answer), close(answer), forget_reports();
  pthread_rwlock_unlock(&table_lock);
  return answer >= 0 || answer == GO_ON ? 0 : answer;
}

static char lower(char letter) { return letter >= 'A' && letter <= 'Z' ? letter + 'a' - 'A' : letter; }

// A star matches within one name. A pattern that ends in a slash covers all beneath what it matches.
static bool matches(const char *pattern, const char *path) {
  for (const char *after_star = NULL, *resumed = NULL;;) {
    if (*pattern == '*') after_star = ++pattern, resumed = path;
    else if (pattern[0] == '/' && !pattern[1] && (!*path || *path == '/')) return true;
    else if (*pattern == lower(*path)) {
      if (!*pattern) return true;
      if (*pattern == '/') after_star = NULL;
      pattern++, path++;
    } else if (after_star && *resumed && *resumed != '/') pattern = after_star, path = ++resumed;
    else return false;
  }
}

static bool any_matches(char first, char last, const char *path, Use use) {
  for (const Pattern *pattern = *list_of(first, last); pattern; pattern = pattern->next) {
    if (*pattern->text == first && pattern->use <= use && matches(pattern->text, path)) return true;
  }
  return false;
}

// A file system that ignores case has further spellings of a name: by Unicode, as a short name, or with a final dot.
static bool has_odd_name(const char *path) {
  for (; *path; path++) {
    if ((*path & 128) || *path == '~' || (strchr(". ", *path) && strchr("/", path[1]))) return true;
  }
  return false;
}

bool is_listed(const char *path, Use use) {
  pthread_rwlock_rdlock(&table_lock);
  bool is_found = (lists_odd_names && has_odd_name(path)) || any_matches('/', '/', path, use);
  for (const char *name = path; !is_found && (name = strchr(name, '/')) && *++name;) {
    const char firsts[] = {lower(*name), '*'}, lasts[] = {lower(strchrnul(name, '/')[-1]), '*'};
    for (int i = 0; i < 4 && !is_found; i++) is_found = any_matches(firsts[i / 2], lasts[i % 2], name, use);
  }
  pthread_rwlock_unlock(&table_lock);
  return is_found;
}

static pthread_mutex_t links_lock = PTHREAD_MUTEX_INITIALIZER;

static bool has_unknown_names(const Status *status) {
  if (!S_ISREG(status->mode) || status->links < 2) return false;
  pthread_mutex_lock(&links_lock);
  const __auto_type known = linked[status->inode % LINK_SLOTS];
  pthread_mutex_unlock(&links_lock);
  const bool is_same = known.inode == status->inode && known.born.seconds == status->born.seconds &&
                       known.born.nanoseconds == status->born.nanoseconds;
  return !is_same || status->links > known.links;
}

void note_link(const Status *before) {
  // Without a time of birth, a later file could pass for this one.
  if (has_unknown_names(before) || before->born.seconds == 0) return;
  pthread_mutex_lock(&links_lock);
  linked[before->inode % LINK_SLOTS] = (__typeof__(*linked)){before->inode, before->born, before->links + 1};
  pthread_mutex_unlock(&links_lock);
}

bool may_be_linked_outside(const Place *place) {
  return place->tree && place->tree->is_writable && has_unknown_names(&place->status);
}

// Making a link sets the file's change time.
static bool may_be_link_to_hidden(const Status *status) {
  if (!has_unknown_names(status)) return false;
  char word[32];
  snprintf(word, sizeof word, " %llu ", (unsigned long long)status->inode);
  pthread_rwlock_rdlock(&table_lock);
  const bool may_be = status->changed.seconds * 1000 + status->changed.nanoseconds / 1000000 >= links_known_at || strstr(hidden_inodes, word);
  pthread_rwlock_unlock(&table_lock);
  return may_be;
}

bool needs_asking(const Place *place, Use use) {
  if (!place->tree) return false;
  // A name in the filter may have a draft, which a reader is to get.
  if (use == READING && may_be_in_filter(name_filter, place->name)) use = CHANGING;
  return is_listed(place->path, use) || (*place->alias && is_listed(place->alias, use)) || may_be_link_to_hidden(&place->status);
}
