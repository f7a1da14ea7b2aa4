// Usage: agint-client PROGRAM NODE SCRIPT [ARGUMENT]...
// Has the daemon play PROGRAM, or else becomes `NODE SCRIPT ARGUMENT...`, which does the same. It decides nothing.
// A NODE of `node` is looked for on PATH. With a PROGRAM of `-`, no daemon is asked.
// src/engine/daemon/protocol.ts describes the messages.
#pragma once
#include <limits.h>
#include <stdbool.h>

#include "../linux.h"

enum { NOT_LISTENING = -1, NOT_TO_BE_USED = -2 };

// NULL if the variable is unset or empty.
const char *setting(const char *name);
unsigned long long hash_of(const char *path);
bool find_state_directory(char path[PATH_MAX]);
bool guess_workspace(char path[PATH_MAX]);
// The first on PATH that no command can have written.
bool find_node(char path[PATH_MAX]);

// A connection to the daemon of this installation, state directory and workspace, or one of the two above.
int connect_to_daemon(void);
// Has Node start that daemon, and lead the next caller to it.
void ask_for_daemon(void);
extern pid_t daemon_pid;

// A file in memory with the current directory, then the arguments, then the environment, each ended by NUL. Or -1.
int describe_call(char **arguments);
// A file in memory with stdin: all of it, or what one read gives. Or -1.
int read_input(bool whole);
void copy_out(int from, int to);
// Starts the launcher as a child of ours, with these descriptors as its 0, 1, 2...
pid_t spawn_launcher(const int *fds, int count);
