// Kernel interfaces that older C libraries do not declare, and helpers that the addon and the launcher share.
#pragma once
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CLONE_FILE _IOW(0x94, 9, int)

// These numbers are the same on every architecture.
enum { CALL_PIDFD_OPEN = 434, CALL_CLOSE_RANGE = 436, CALL_OPENAT2 = 437, CALL_PIDFD_GETFD = 438, CALL_FACCESSAT2 = 439 };
enum { WITHOUT_SYMLINKS = 0x04 };
enum { MOST_DESCRIPTORS = 16 };

static inline int open_resolving(int directory, const char *path, int flags, int resolve) {
  const uint64_t how[] = {O_CLOEXEC | flags, 0, resolve};
  int fd;
  // EAGAIN means that a rename or a mount somewhere raced with the lookup.
  do fd = syscall(CALL_OPENAT2, directory, path, how, sizeof how);
  while (fd < 0 && errno == EAGAIN);
  return fd;
}

// A handle on a path that gives no access to its contents.
static inline int open_path(int directory, const char *path, int flags, int resolve) {
  return open_resolving(directory, path, O_PATH | flags, resolve);
}

typedef union {
  struct cmsghdr header;
  char space[CMSG_SPACE(MOST_DESCRIPTORS * sizeof(int))];
} Attachment;

static inline ssize_t send_bytes(int socket, const char *bytes, size_t length, const int *fds, int count) {
  Attachment attachment = {.header = {.cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
  attachment.header.cmsg_len = CMSG_LEN(count * sizeof(int));
  struct iovec body = {(void *)bytes, length};
  struct msghdr message = {.msg_iov = &body, .msg_iovlen = 1};
  if (count > 0) {
    memcpy(CMSG_DATA(&attachment.header), fds, count * sizeof(int));
    message.msg_control = &attachment;
    message.msg_controllen = CMSG_SPACE(count * sizeof(int));
  }
  return sendmsg(socket, &message, MSG_NOSIGNAL);
}

static inline ssize_t send_message(int socket, const char *text, const int *fds, int count) {
  return send_bytes(socket, text, strlen(text), fds, count);
}

// `fds` has room for MOST_DESCRIPTORS. A message that does not fit, or whose descriptors do not, is an error.
static inline ssize_t receive_message(int socket, char *text, size_t size, int *fds, int *count, int flags) {
  Attachment attachment;
  struct iovec body = {text, size};
  struct msghdr message = {.msg_iov = &body, .msg_iovlen = 1, .msg_control = &attachment};
  message.msg_controllen = sizeof attachment;
  ssize_t length = recvmsg(socket, &message, MSG_CMSG_CLOEXEC | flags);
  struct cmsghdr *header = length > 0 ? CMSG_FIRSTHDR(&message) : NULL;
  *count = header ? (header->cmsg_len - CMSG_LEN(0)) / sizeof(int) : 0;
  if (header) memcpy(fds, CMSG_DATA(header), *count * sizeof(int));
  if (length < 0 || !(message.msg_flags & (MSG_TRUNC | MSG_CTRUNC))) return length;
  while (*count > 0) close(fds[--*count]);
  return errno = EMSGSIZE, -1;
}
