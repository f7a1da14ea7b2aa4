// Guesses the state directory and the workspace, as src/boundary/places.ts finds them, and finds a Node to trust.
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "../name-filter.h"
#include "client.h"

const char *setting(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

unsigned long long hash_of(const char *path) { return hash_more(HASH_START, path, strlen(path)); }

bool find_state_directory(char path[PATH_MAX]) {
  const char *base;
  if ((base = setting("AGINT_STATE_DIR"))) snprintf(path, PATH_MAX, "%s", base);
  else if ((base = setting("XDG_STATE_HOME"))) snprintf(path, PATH_MAX, "%s/agint", base);
  else if ((base = setting("HOME"))) snprintf(path, PATH_MAX, "%s/.local/state/agint", base);
  return base && *base == '/';
}

// False at a directory just below the root.
static bool go_up(char *path) {
  *strrchr(path, '/') = '\0';
  return *path;
}

static bool is_within(const char *path, const char *directory) {
  return strncmp(path, directory, strlen(directory)) == 0 && strchr("/", path[strlen(directory)]);
}

static bool is_too_wide(const char *directory) {
  char home[PATH_MAX];
  const bool holds_home = setting("HOME") && realpath(setting("HOME"), home) && is_within(home, directory);
  return holds_home || !strchr(directory + 1, '/') || !strcmp(directory, "/usr/local") || is_within(directory, "/usr/bin") ||
         is_within(directory, "/usr/local/bin");
}

bool guess_workspace(char path[PATH_MAX]) {
  char directory[PATH_MAX], git[PATH_MAX + 8];
  if (setting("AGINT_WORKSPACE")) return realpath(setting("AGINT_WORKSPACE"), path);
  if (!getcwd(path, PATH_MAX) || *path != '/') return false;
  for (strcpy(directory, path); snprintf(git, sizeof git, "%s/.git", directory), access(git, F_OK) < 0;) {
    if (!go_up(directory)) return true;
  }
  if (!is_too_wide(directory)) strcpy(path, directory);
  return true;
}

// Whether a real path lies in this workspace, or in a tree that src/sandbox/written-trees.ts has marked.
static bool may_be_written(const char *real) {
  char path[PATH_MAX], state[PATH_MAX], mark[PATH_MAX + 32];
  if (guess_workspace(path) && !is_too_wide(path) && is_within(real, path)) return true;
  if (!find_state_directory(state)) return false;
  strcpy(path, real);
  do snprintf(mark, sizeof mark, "%s/written/%016llx", state, hash_of(path));
  while (access(mark, F_OK) < 0 && go_up(path));
  return *path;
}

// A command that can write any directory on the way can also choose where the links in it lead.
static bool is_trusted(const char *program) {
  char start[PATH_MAX], real[PATH_MAX];
  strcpy(start, program);
  do {
    if (!realpath(start, real) || may_be_written(real)) return false;
  } while (go_up(start));
  return true;
}

bool find_node(char path[PATH_MAX]) {
  char *directories;
  struct stat found;
  if (asprintf(&directories, "%s:/usr/local/bin:/usr/bin", setting("PATH") ?: "") < 0) return false;
  for (char *directory; (directory = strsep(&directories, ":"));) {
    if (*directory != '/' || snprintf(path, PATH_MAX, "%s/node", directory) >= PATH_MAX) continue;
    if (access(path, X_OK) == 0 && stat(path, &found) == 0 && S_ISREG(found.st_mode) && is_trusted(path)) return true;
  }
  return false;
}
