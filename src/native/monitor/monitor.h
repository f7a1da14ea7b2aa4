// The file monitor performs a sandbox's file calls for it. It copies each call's arguments once, resolves them to
// descriptors, and acts on those, so the caller cannot change what was judged. It answers for ordinary names by itself,
// and asks the supervisor (src/sandbox/monitor) about those in the supervisor's table.
//
// It has the sandbox's namespaces, but for process ids, and no more right to files than the command.
// Functions that return an int or a long give a negative errno on failure.
#pragma once
#include <limits.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "../launcher/launcher.h"

// A real path can be longer than any that a call can be given.
enum { LONGEST_PATH = 8 * PATH_MAX };
// Results beside values and errors: the answer is already sent, or is the supervisor's to send; the kernel may go on.
enum { ANSWERED = -5000, CONTINUE = -5001 };

typedef struct seccomp_notif Call;

extern int listener;
// The host's /proc, and our own descriptors in it. Each thread works in the latter.
extern int host_proc, own_descriptors;

static inline long or_errno(long result) { return result < 0 ? -errno : result; }

// threads.c

void start_serving(void);
// Each thread that uses a descriptor by its name calls this first.
void begin_thread(void);
// For a call that may block for as long as another process likes. `attempt` is given up, with EINTR or as a call to be
// restarted, when the caller dies or gets a signal.
long wait_for(const Call *call, long (*attempt)(void *), void *argument);
void end_abandoned_waits(void);
void watch_waits(int supervisor, int link);

// cores.c

extern _Thread_local bool is_bound;
int count_cores(void);
void bind_to_core(int number);
void note_caller(bool is_another, int thread, int threads);
void note_hand_over(void);

// calls.c

long perform(const Call *call);

// caller.c

int read_memory(const Call *call, uint64_t address, void *bytes, size_t size);
int write_memory(const Call *call, uint64_t address, void *bytes, size_t size);
// The string's length.
long read_string(const Call *call, uint64_t address, char *text, size_t size);
// A copy of one of the caller's descriptors.
int copy_descriptor(const Call *call, int number);
// A handle on the directory from which a relative path starts.
int open_start(const Call *call, int number);
// Reads a small file of /proc into `text`. False if its process has gone.
bool read_proc(int directory, const char *name, char text[4096]);
bool read_about(const Call *call, const char *name, char text[4096]);
// The last number on the line that starts with `key`: for a process id, the one that the sandbox knows.
unsigned long long field_of(const char *text, const char *key, int base);
pid_t process_of(const Call *call);
// Closes the handles that this thread keeps on its last callers.
void forget_callers(void);
mode_t umask_of(const Call *call);
static inline void adopt_umask(const Call *call) { umask(umask_of(call)); }
long note_umask(const Call *call);
// CAP_SYS_PTRACE lets us read callers that are not dumpable. It must be off whenever we act for one on another.
void use_ptrace(bool is_on);

// trees.c

typedef struct {
  const char *path;
  size_t length;
  bool is_writable;
} Tree;

void learn_trees(void);
const Tree *tree_of(const char *path);
bool holds_tree(const char *path);
// 0 if the path is where this mount should be.
int check_mount(uint64_t mount, const Tree *tree);
bool is_our_mount(uint64_t mount);
// Held, by all monitors of a tree, from resolving a name until it has been changed. Renames hold it alone.
int lock_trees(const Call *call, bool alone);
void unlock_trees(const Call *call);
extern _Thread_local bool must_lock_alone, is_lock_shared;
void open_lock_file(void);
void close_lock_file(void);

// resolve.c

// As struct statx, which older C libraries lack.
typedef struct {
  int64_t seconds;
  uint32_t nanoseconds, padding;
} Time;
typedef struct {
  uint32_t mask, block_size;
  uint64_t attributes;
  uint32_t links, user, group;
  uint16_t mode, padding;
  uint64_t inode, size, blocks, attributes_mask;
  Time accessed, born, changed, modified;
  uint32_t device_major, device_minor, major, minor;
  uint64_t mount, spare[13];
} Status;

enum { NOT_A_DESCRIPTOR = -1 };

typedef struct {
  // Without a directory, the file has no name in the sandbox: a pipe, a deleted file, or a stream of the caller's.
  int directory;
  // A handle, or the error that looking for it gave.
  int file;
  Status status;
  // If the path led through a descriptor: the flags that it was opened with.
  int opened_for;
  // Set before resolving, if the file is about to be read. With `is_open`, the handle was opened with these flags.
  int read_flags;
  // The host's tree that it lies in, if any.
  const Tree *tree;
  bool is_open, has_slash, is_through_link, is_through_proc;
  char name[NAME_MAX + 2];
  char path[LONGEST_PATH];
  // The path as spelt from the last symlink on the way that has a name in the table, or empty.
  char alias[LONGEST_PATH];
} Place;

// Whether a last symlink is followed. An entry's is not even with a slash after it, as for unlink and rename.
typedef enum { FOLLOW, NO_FOLLOW, ENTRY } Lookup;

void clear_place(Place *place);
void release_place(Place *place);
#define PLACE(name)                                    \
  __attribute__((cleanup(release_place))) Place name; \
  clear_place(&name)

int status_of(int directory, const char *name, Status *status);
bool is_same_file(const Status *one, const Status *other);
int path_of(int fd, char path[LONGEST_PATH]);
int resolve(const Call *call, int start, const char *path, Lookup lookup, Place *place);
int resolve_at(const Call *call, int start, uint64_t address, Lookup lookup, Place *place);
// Takes over `fd`.
int resolve_descriptor(int fd, Place *place);
void look_again(Place *place);
// Whether it is a file that the command has opened, by a name that has since been removed.
bool has_lost_name(const Place *place);
// Whether a path of the sandbox's /proc is about the caller's own process, or one that it traces.
bool is_callers_entry(const Call *call, const char *path);

// names.c

typedef enum { READING, CHANGING } Use;

void map_name_filter(void);
int refresh_names(const Call *call);
bool is_listed(const char *path, Use use);
// Whether the supervisor must be asked: by the place's names, or because its file has others.
bool needs_asking(const Place *place, Use use);
bool may_be_linked_outside(const Place *place);
void note_link(const Status *before);

// supervisor.c

// With START_AGAIN nothing was decided: the supervisor judges a change only while the call holds the lock alone.
enum { GO_ON = -6000, LOOK_AGAIN = -6001, DONE = -6002, START_AGAIN = -6003 };

typedef struct {
  const char *kind;
  const Place *place, *source;
  int flags, mode;
  // A symlink's.
  const char *text;
} Question;

typedef struct {
  char *bytes;
  size_t length, room;
} Message;

extern int supervisor;
// The supervisor wants the call to start again a little later.
extern _Thread_local bool must_pause;

Message begin_message(const Call *call, const char *kind);
void add_word(Message *message, const char *word);
void add_number(Message *message, unsigned long long number);
// Frees the message.
int send_to_supervisor(Message *message, int *fds, int count);
// An error, one of the answers above, or a descriptor to use in the file's place.
int ask(const Call *call, Question question);
// Tells the supervisor that the call has been performed, if it asked to be.
void confirm(const Call *call);
// Tells of a failed call, for the notes. Each is told once.
void report(const Call *call, const char *kind, const char *value);
void report_failure(const Call *call, long result, const Place *place, const char *kind);
void report_private_change(const Call *call, const char *path);
void forget_reports(void);

// keep.c

// Names a file's content by its inode, size and time.
typedef struct {
  char text[64];
} Version;

Version version_of(const Status *status);
// Call it before leaving the host's mount namespace.
void open_host_trees(void);
bool keep_by_link(int store, const Place *place);
// Whether the store has the content, or has taken it from the spare copies of earlier steps.
bool keep_as_known(int store, const Status *status, bool may_have_spare);
// Without room, only a reflink is tried.
bool keep_by_copy(int store, const Place *place, bool has_room);
// If the store has this very file, gives it a copy instead.
void unshare_kept(int store, Place *place);

// journal.c

// Extending leaves the bytes that a file has as they are. Marking changes the mode or the owner.
typedef enum { MAKING, EXTENDING, WRITING, MARKING, REMOVING, REPLACING } Change;
// With OPENED, the call's result is a descriptor for writing. With REWRITTEN, the file has a new length or time.
typedef enum { AS_RECORDED, CHANGED, REWRITTEN, OPENED } Outcome;

// Unless this fails, end_change must follow.
int begin_change(const Call *call, const Place *place, Change change);
// Between the two: what is linked to the place or, with a kind, moved there.
void record_source(const Place *source, const Place *place, const char *kind);
// Returns `result`.
long end_change(const Place *place, Outcome outcome, long result);
#define JOURNALED(call, place, change, outcome, action) (begin_change(call, place, change) ?: end_change(place, outcome, action))
// A removed file that the command still has open must have no name left, and its changes must not reach the store.
void forget_kept_name(Place *place);
// Held from a change's first record until its last, so that the records are in the order of the changes.
extern pthread_mutex_t journal_lock;
// The command has closed the file; someone else has written it too; or we can no longer tell.
typedef enum { CLOSED, MIXED, UNSEEN } Ending;
void record_ending(int journal, Ending ending, const Status *status);

// writers.c

// The command is about to get `fd`.
void watch_writer(int fd, int directory, const Status *status, int journal, double epoch);
// Whether the command may still have the file open, and nobody else has written it since that began.
bool is_watched(const Status *status, bool has_just_changed);
void look_for_close(const Status *status);
// Call it without the lock, just before exiting.
void finish_watching(void);

// open.c, entries.c, attributes.c, sockets.c and exec.c

long open_file(const Call *call, int start, uint64_t path, int flags, int mode);
// Returns once we hold no file open for writing that a caller already has: until then it could not be run.
void await_hand_overs(void);
// A private key is a secret under any name. The supervisor decides whether it really is one.
bool may_be_key_file(const Place *place);
bool raises_privilege(mode_t mode, mode_t before);

long create_directory(const Call *call, int start, uint64_t path, mode_t mode);
long create_node(const Call *call, int start, uint64_t path, mode_t mode, unsigned device);
long create_symlink(const Call *call, uint64_t text, int start, uint64_t path);
long remove_entry(const Call *call, int start, uint64_t path, int flags);
long rename_entry(const Call *call, int from_start, uint64_t from, int start, uint64_t path, int flags);
long link_entry(const Call *call, int from_start, uint64_t from, int start, uint64_t path, int flags);

// A file by its path and AT_ flags, or by the descriptor `start` alone.
typedef struct {
  int start;
  uint64_t path;
  int flags;
  bool is_descriptor;
} Subject;

typedef enum { IN_SECONDS, IN_MICROSECONDS, IN_NANOSECONDS } TimeUnit;

long change_mode(const Call *call, Subject subject, mode_t mode);
long change_owner(const Call *call, Subject subject, uid_t user, gid_t group);
long change_length(const Call *call, Subject subject, off_t length);
long discard_content(const Call *call, int number, int mode, off_t from, off_t length);
long stop_appending(const Call *call, int number);
long change_times(const Call *call, Subject subject, uint64_t times, TimeUnit unit);
long set_attribute(const Call *call, Subject subject, uint64_t name, uint64_t value, size_t size, int flags);
long remove_attribute(const Call *call, Subject subject, uint64_t name);

long connect_socket(const Call *call, int number, uint64_t address, socklen_t length);
long bind_socket(const Call *call, int number, uint64_t address, socklen_t length);
long note_listening(const Call *call, int number);
long send_to(const Call *call);
long send_messages(const Call *call, int number, uint64_t messages, bool is_several, unsigned count, int flags);

// That of bash, as the sandbox knows it, or -1 if it is the caller's.
extern _Atomic pid_t first_session;
long forward_exec(const Call *call, int start, uint64_t path, uint64_t arguments, uint64_t variables, int flags);
long forward_call(const Call *call);
