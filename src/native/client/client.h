// Usage: agint-client PROGRAM NODE SCRIPT [ARGUMENT]...
// Has the daemon play PROGRAM, or else becomes `NODE SCRIPT ARGUMENT...`, which does the same. It decides nothing.
// src/engine/daemon/protocol.ts describes the messages.
#pragma once
#include <stdbool.h>

#include "../linux.h"

enum { NOT_LISTENING = -1, NOT_TO_BE_USED = -2 };

// A connection to the daemon of this installation and state directory, or one of the two above.
int connect_to_daemon(void);

// A file in memory with the current directory, then the arguments, then the environment, each ended by NUL. Or -1.
int describe_call(char **arguments);
// A file in memory with stdin: all of it, or what one read gives. Or -1.
int read_input(bool whole);
void copy_out(int from, int to);
// Starts the launcher as a child of ours, with these descriptors as its 0, 1, 2...
pid_t spawn_launcher(const int *fds, int count);
