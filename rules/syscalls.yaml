# System calls that no profile allows, beside the boundary's own denied_syscalls.

# These fail with EPERM.
refused:
  other processes: [ptrace, process_vm_readv, process_vm_writev, process_madvise, pidfd_getfd, kcmp]
  namespaces and mounts:
    [setns, mount, umount2, pivot_root, chroot, open_tree, open_tree_attr, move_mount, fsopen, fsconfig, fsmount,
     fspick, mount_setattr, open_by_handle_at]
  the kernel itself:
    [kexec_load, kexec_file_load, init_module, finit_module, delete_module, reboot, swapon, swapoff, syslog, acct,
     iopl, ioperm, quotactl, quotactl_fd, settimeofday, clock_settime, vhangup]
  the user's keyrings, which no namespace hides: [add_key, keyctl, request_key]
  much kernel code that ordinary work does not need: [bpf, perf_event_open, userfaultfd, fanotify_init, uselib]

# workspace_permissions.debugging allows these all the same. They reach only processes of the command's own namespace.
debugging: [ptrace, process_vm_readv, process_vm_writev, kcmp]

# These fail with ENOSYS, so that programs fall back to older calls. A filter cannot see what they are asked to do.
absent: [clone3, openat2, setxattrat, removexattrat, io_uring_setup, io_uring_enter, io_uring_register, memfd_secret]

# The flags of clone and unshare that make a namespace: mount, cgroup, UTS, IPC, user, PID, network and time.
namespace_flags: 0x7e020080

# The ioctls that type into a terminal or take over its input: TIOCSTI, TIOCLINUX, TIOCSETD and TIOCCONS.
terminal_ioctls: [0x5412, 0x541c, 0x5423, 0x541d]

# The only socket families: Unix, IPv4, IPv6 and netlink. Others, such as vsock, reach past a network namespace.
socket_families: [1, 2, 10, 16]
