// What the files about a seccomp listener share.
#pragma once
#include <limits.h>
#include <linux/seccomp.h>

#include "addon.h"

// held-call.c reads a held call from its process. Where these return an int, it is 0 or an errno.

typedef enum { NO_FILE_CALL, OPEN, TRUNCATE, RENAME, LINK, SYMLINK, NODE } FileCallKind;

// A call that would make a name, or change a file's content. Paths are real ones, as the sandbox sees them.
typedef struct {
  FileCallKind kind;
  int flags, mode;
  bool source_is_directory;
  char path[PATH_MAX];
  // What is renamed or linked, or a symlink's text.
  char source[PATH_MAX];
} FileCall;

FileCallKind kind_of(int number);
int read_file_call(int root, const struct seccomp_notif *held, FileCall *call);
int read_exec(napi_env env, int root, const struct seccomp_notif *held, napi_value call);

// activity.c notes in a journal the periods in which some file call may have been under way.

typedef struct {
  pid_t thread;
  int number;
} UnfinishedCall;

typedef struct {
  int journal;
  UnfinishedCall *calls;
  size_t count, room;
  bool is_busy, has_moved;
  long long began, check_at, periods;
} Activity;

// False if it could not be noted, and so must not run.
bool note_file_call(Activity *activity, const struct seccomp_notif *held);
// How long to wait for the next `check_activity`, as poll takes it.
int time_to_check(const Activity *activity);
// True if a period has just ended.
bool check_activity(Activity *activity);
