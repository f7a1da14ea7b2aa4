// Which call is which. src/sandbox/seccomp.ts says which are held.
#include "monitor.h"

enum { CALL_FCHMODAT2 = 452, PAUSE_US = 50000, MOST_PAUSES = 400 };

static Subject named(int start, uint64_t path, int flags) { return (Subject){start, path, flags, false}; }
static Subject followed(uint64_t path) { return named(AT_FDCWD, path, 0); }
static Subject unfollowed(uint64_t path) { return named(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW); }
static Subject opened(int number) { return (Subject){number, 0, 0, true}; }

static long dispatch(const Call *call) {
  const __u64 *a = call->data.args;
  switch (call->data.nr) {
    case SYS_openat: return open_file(call, a[0], a[1], a[2], a[3]);
    case SYS_mkdirat: return create_directory(call, a[0], a[1], a[2]);
    case SYS_mknodat: return create_node(call, a[0], a[1], a[2], a[3]);
    case SYS_symlinkat: return create_symlink(call, a[0], a[1], a[2]);
    case SYS_unlinkat: return remove_entry(call, a[0], a[1], a[2]);
    case SYS_renameat: return rename_entry(call, a[0], a[1], a[2], a[3], 0);
    case SYS_renameat2: return rename_entry(call, a[0], a[1], a[2], a[3], a[4]);
    case SYS_linkat: return link_entry(call, a[0], a[1], a[2], a[3], a[4]);
    case SYS_fchmod: return change_mode(call, opened(a[0]), a[1]);
    case SYS_fchmodat: return change_mode(call, named(a[0], a[1], 0), a[2]);
    case CALL_FCHMODAT2: return change_mode(call, named(a[0], a[1], a[3]), a[2]);
    case SYS_fchown: return change_owner(call, opened(a[0]), a[1], a[2]);
    case SYS_fchownat: return change_owner(call, named(a[0], a[1], a[4]), a[2], a[3]);
    case SYS_truncate: return change_length(call, followed(a[0]), a[1]);
    case SYS_ftruncate: return discard_content(call, a[0], 0, a[1], 0);
    case SYS_fallocate: return discard_content(call, a[0], a[1], a[2], a[3]);
    case SYS_fcntl:
    case SYS_pwritev2: return stop_appending(call, a[0]);
    case SYS_utimensat: return change_times(call, named(a[0], a[1], a[3]), a[2], IN_NANOSECONDS);
    case SYS_setxattr: return set_attribute(call, followed(a[0]), a[1], a[2], a[3], a[4]);
    case SYS_lsetxattr: return set_attribute(call, unfollowed(a[0]), a[1], a[2], a[3], a[4]);
    case SYS_fsetxattr: return set_attribute(call, opened(a[0]), a[1], a[2], a[3], a[4]);
    case SYS_removexattr: return remove_attribute(call, followed(a[0]), a[1]);
    case SYS_lremovexattr: return remove_attribute(call, unfollowed(a[0]), a[1]);
    case SYS_fremovexattr: return remove_attribute(call, opened(a[0]), a[1]);
    case SYS_umask: return note_umask(call);
    case SYS_connect: return connect_socket(call, a[0], a[1], a[2]);
    case SYS_bind: return bind_socket(call, a[0], a[1], a[2]);
    case SYS_listen: return note_listening(call, a[0]);
    case SYS_sendto: return send_to(call);
    case SYS_sendmsg: return send_messages(call, a[0], a[1], false, 1, a[2]);
    case SYS_sendmmsg: return send_messages(call, a[0], a[1], true, a[2], a[3]);
    case SYS_execve: return forward_exec(call, AT_FDCWD, a[0], a[1], a[2], 0);
    case SYS_execveat: return forward_exec(call, a[0], a[1], a[2], a[3], a[4]);
#ifdef SYS_open
    case SYS_open: return open_file(call, AT_FDCWD, a[0], a[1], a[2]);
    case SYS_creat: return open_file(call, AT_FDCWD, a[0], O_WRONLY | O_CREAT | O_TRUNC, a[1]);
    case SYS_mkdir: return create_directory(call, AT_FDCWD, a[0], a[1]);
    case SYS_mknod: return create_node(call, AT_FDCWD, a[0], a[1], a[2]);
    case SYS_symlink: return create_symlink(call, a[0], AT_FDCWD, a[1]);
    case SYS_unlink: return remove_entry(call, AT_FDCWD, a[0], 0);
    case SYS_rmdir: return remove_entry(call, AT_FDCWD, a[0], AT_REMOVEDIR);
    case SYS_rename: return rename_entry(call, AT_FDCWD, a[0], AT_FDCWD, a[1], 0);
    case SYS_link: return link_entry(call, AT_FDCWD, a[0], AT_FDCWD, a[1], 0);
    case SYS_chmod: return change_mode(call, followed(a[0]), a[1]);
    case SYS_chown: return change_owner(call, followed(a[0]), a[1], a[2]);
    case SYS_lchown: return change_owner(call, unfollowed(a[0]), a[1], a[2]);
    case SYS_utime: return change_times(call, followed(a[0]), a[1], IN_SECONDS);
    case SYS_utimes: return change_times(call, followed(a[0]), a[1], IN_MICROSECONDS);
    case SYS_futimesat: return change_times(call, named(a[0], a[1], 0), a[2], IN_MICROSECONDS);
#endif
    default: return forward_call(call);
  }
}

static long rest(__attribute__((unused)) void *unused) { return or_errno(usleep(PAUSE_US)) ?: START_AGAIN; }

long perform(const Call *call) {
  long result = START_AGAIN;
  int pauses = 0;
  for (must_lock_alone = false; result == START_AGAIN; must_lock_alone = true) {
    must_pause = false;
    result = refresh_names(call) ?: dispatch(call);
    unlock_trees(call);
    if (must_pause && ++pauses > MOST_PAUSES) return report(call, "searched", ""), -EBUSY;
    if (must_pause) result = wait_for(call, rest, NULL);
  }
  return result;
}
