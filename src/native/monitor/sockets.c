// The calls that can name a socket in the file system. In the host's trees, only those that were bound inside answer.
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <sys/param.h>
#include <sys/un.h>

#include "monitor.h"

enum { DNS_PORT = 53, DNS_HEADER = 12, FIRST_EPHEMERAL_PORT = 32768 };
enum { MOST_PIECES = 1024, LARGEST_SEND = 16 << 20, LARGEST_CONTROL = 1 << 14, ZERO_COPY = 0x4000000 };

typedef struct {
  union {
    struct sockaddr any;
    struct sockaddr_un local;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    char bytes[sizeof(struct sockaddr_storage) + 1];
  };
  socklen_t length;
} Address;

static void close_at(const int *fd) {
  if (*fd >= 0) close(*fd);
}
#define CLOSING __attribute__((cleanup(close_at)))

static int option_of(int socket, int option) {
  int value = -1;
  getsockopt(socket, SOL_SOCKET, option, &value, &(socklen_t){sizeof value});
  return value;
}

static int read_address(const Call *call, uint64_t from, socklen_t length, Address *address) {
  *address = (Address){.length = length};
  return length >= sizeof address->bytes ? -EINVAL : read_memory(call, from, address->bytes, length);
}

static bool names_file(int socket, const Address *address) {
  const bool has_path = address->length > offsetof(struct sockaddr_un, sun_path) && address->length <= sizeof address->local;
  return address->any.sa_family == AF_UNIX && has_path && *address->local.sun_path && option_of(socket, SO_DOMAIN) == AF_UNIX;
}

static const char *path_in(const Address *address) { return address->bytes + offsetof(struct sockaddr_un, sun_path); }

// 0 unless the address is the loopback's, or the wildcard.
static int local_port(const Address *address) {
  const unsigned char *first = (const void *)&address->v4.sin_addr;
  if (address->any.sa_family == AF_INET6) {
    const struct in6_addr *host = &address->v6.sin6_addr;
    if (IN6_IS_ADDR_LOOPBACK(host) || IN6_IS_ADDR_UNSPECIFIED(host)) return ntohs(address->v6.sin6_port);
    if (!IN6_IS_ADDR_V4MAPPED(host)) return 0;
    first = host->s6_addr + 12;
  } else if (address->any.sa_family != AF_INET) return 0;
  return *first == 127 || *first == 0 ? ntohs(address->v4.sin_port) : 0;
}

// Makes the address lead to the very socket that was judged, for as long as `place` is held.
static int aim(const Call *call, int socket, Address *address, Place *place) {
  if (!names_file(socket, address)) return 0;
  const int error = resolve(call, AT_FDCWD, path_in(address), FOLLOW, place) ?: MIN(place->file, 0);
  if (error == -ENOENT) report(call, "socket", *place->path ? place->path : path_in(address));
  if (error) return error;
  if (S_ISSOCK(place->status.mode) && (place->tree || place->directory < 0)) {
    const int answer = ask(call, (Question){.kind = "connect", place});
    if (answer != GO_ON) return answer;
  }
  strcpy(address->local.sun_path, name_of(place->file).text);
  address->length = offsetof(struct sockaddr_un, sun_path) + strlen(address->local.sun_path) + 1;
  return 0;
}

typedef struct {
  int socket, flags;
  Address address;
  struct msghdr message;
} Attempt;

static long try_connect(void *argument) {
  const Attempt *attempt = argument;
  return or_errno(connect(attempt->socket, &attempt->address.any, attempt->address.length));
}

static long try_send(void *argument) {
  const Attempt *attempt = argument;
  return or_errno(sendmsg(attempt->socket, &attempt->message, attempt->flags));
}

static long make_attempt(const Call *call, long (*try)(void *), Attempt *attempt) {
  const bool may_block = !(attempt->flags & MSG_DONTWAIT) && !(fcntl(attempt->socket, F_GETFL) & O_NONBLOCK);
  return may_block ? wait_for(call, try, attempt) : try(attempt);
}

long connect_socket(const Call *call, int number, uint64_t from, socklen_t length) {
  CLOSING const int socket = copy_descriptor(call, number);
  if (socket < 0) return socket;
  PLACE(place);
  Attempt attempt = {.socket = socket};
  const int error = read_address(call, from, length, &attempt.address) ?: aim(call, socket, &attempt.address, &place);
  if (error) return error;
  const long result = make_attempt(call, try_connect, &attempt);

  // The loopback has answered by the time that a non-blocking connect returns, and poll leaves the error to be read.
  const int port = local_port(&attempt.address);
  struct pollfd state = {socket, POLLOUT, 0};
  const bool is_refused = result == -ECONNREFUSED || (result == -EINPROGRESS && poll(&state, 1, 0) == 1 && (state.revents & POLLERR));
  if (result == -ENETUNREACH || port == DNS_PORT) report(call, "network", "");
  else if (port && is_refused) report(call, "port", name_of(port).text);
  return result;
}

long bind_socket(const Call *call, int number, uint64_t from, socklen_t length) {
  CLOSING const int socket = copy_descriptor(call, number);
  Address address;
  int result = socket < 0 ? socket : read_address(call, from, length, &address);
  if (result) return result;
  if (!names_file(socket, &address)) return or_errno(bind(socket, &address.any, length));

  // A socket tells others the name that it was given, so the kernel must resolve that again. The lock keeps commands
  // from changing what it means in between.
  PLACE(place);
  if ((result = lock_trees(call, true) ?: resolve(call, AT_FDCWD, path_in(&address), ENTRY, &place))) return result;
  if (place.file >= 0) return -EADDRINUSE;
  if (needs_asking(&place, CHANGING) && (result = ask(call, (Question){"node", &place, .mode = S_IFSOCK})) != GO_ON) return result;
  CLOSING const int start = place.is_through_proc ? dup(place.directory) : open_start(call, AT_FDCWD);
  if (place.is_through_proc) memmove(address.local.sun_path, place.name, strlen(place.name) + 1);
  adopt_umask(call);
  if ((result = begin_change(call, &place, MAKING))) return result;
  result = *address.local.sun_path == '/' || fchdir(start) == 0 ? or_errno(bind(socket, &address.any, length)) : -errno;
  require(fchdir(own_descriptors) == 0, "return to", "the monitor's directory");
  end_change(&place, CHANGED, result);
  look_again(&place);
  if (result == 0 && place.tree && S_ISSOCK(place.status.mode)) ask(call, (Question){.kind = "bound", &place});
  return result;
}

// Only for the notes: waiting for a server of the sandbox's own is no fault. So nothing rests on what is read here.
long note_listening(const Call *call, int number) {
  CLOSING const int socket = copy_descriptor(call, number);
  Address address = {0};
  const int port = getsockname(socket, &address.any, &(socklen_t){sizeof address.v6}) == 0 ? local_port(&address) : 0;
  if (port && port < FIRST_EPHEMERAL_PORT) report(call, "listen", name_of(port).text);
  return CONTINUE;
}

// For the notes: the name in a DNS query, which is a series of labels that each start with their length.
static void report_lookup(const Call *call, const Attempt *attempt) {
  Address peer = attempt->address;
  if (!peer.length && getpeername(attempt->socket, &peer.any, &(socklen_t){sizeof peer.v6}) < 0) return;
  const struct iovec *query = attempt->message.msg_iov;
  if (local_port(&peer) != DNS_PORT || query->iov_len <= DNS_HEADER) return;
  char name[256] = "";
  memcpy(name, (char *)query->iov_base + DNS_HEADER, MIN(query->iov_len - DNS_HEADER, sizeof name - 1));
  for (size_t at = 0, size; at < sizeof name && (size = (unsigned char)name[at]); at += size + 1) name[at] = '.';
  report(call, "network", name + 1);
}

// Replaces the caller's descriptors in a control message by copies, which it lists in `copies`.
static int translate_control(const Call *call, struct msghdr *message, int *copies, int *count) {
  const char *end = (char *)message->msg_control + message->msg_controllen;
  // As the kernel steps through them, so that none that it will read is passed over.
  for (char *at = message->msg_control; at + sizeof(struct cmsghdr) <= end;) {
    struct cmsghdr *header = (void *)at;
    size_t length;
    memcpy(&length, at, sizeof length);
    if (length < sizeof *header || length > (size_t)(end - at)) return -EINVAL;
    int *values = (int *)CMSG_DATA(header);
    const size_t value_count = header->cmsg_level == SOL_SOCKET ? (length - sizeof *header) / sizeof(int) : 0;
    if (header->cmsg_type == SCM_CREDENTIALS && value_count > 0) *values = getpid();
    for (size_t i = 0; header->cmsg_type == SCM_RIGHTS && i < value_count; i++) {
      if ((values[i] = copy_descriptor(call, values[i])) < 0) return values[i];
      copies[(*count)++] = values[i];
    }
    at += CMSG_ALIGN(length);
  }
  return 0;
}

// `given` and `pieces` hold the caller's addresses.
static long send_one(const Call *call, int socket, const struct msghdr *given, const struct iovec *pieces, int flags) {
  PLACE(place);
  _Alignas(struct cmsghdr) char control[LARGEST_CONTROL];
  int copies[LARGEST_CONTROL / sizeof(int)], copy_count = 0;
  struct iovec body = {NULL, 0};
  for (size_t i = 0; i < (size_t)given->msg_iovlen; i++) body.iov_len = MIN(body.iov_len + MIN(pieces[i].iov_len, LARGEST_SEND), LARGEST_SEND);
  if (given->msg_controllen > sizeof control || !(body.iov_base = malloc(body.iov_len + 1))) return -ENOBUFS;
  Attempt attempt = {.socket = socket, .flags = (flags & ~ZERO_COPY) | MSG_NOSIGNAL};
  attempt.message = (struct msghdr){.msg_iov = &body, .msg_iovlen = 1, .msg_control = control, .msg_controllen = given->msg_controllen};

  long result = read_address(call, (uint64_t)given->msg_name, given->msg_name ? given->msg_namelen : 0, &attempt.address);
  if (!result) result = aim(call, socket, &attempt.address, &place);
  for (size_t i = 0, done = 0, size; !result && done < body.iov_len; i++, done += size) {
    size = MIN(pieces[i].iov_len, body.iov_len - done);
    result = read_memory(call, (uint64_t)pieces[i].iov_base, (char *)body.iov_base + done, size);
  }
  if (!result) result = read_memory(call, (uint64_t)given->msg_control, control, given->msg_controllen);
  if (!result) result = translate_control(call, &attempt.message, copies, &copy_count);
  if (!result) {
    attempt.message.msg_name = attempt.address.length ? &attempt.address : NULL;
    attempt.message.msg_namelen = attempt.address.length;
    report_lookup(call, &attempt);
    result = make_attempt(call, try_send, &attempt);
  }
  if (result == -ENETUNREACH) report(call, "network", "");
  if (result == -EPIPE && !(flags & MSG_NOSIGNAL) && option_of(socket, SO_TYPE) == SOCK_STREAM) syscall(SYS_tgkill, process_of(call), call->pid, SIGPIPE);
  while (copy_count > 0) close(copies[--copy_count]);
  free(body.iov_base);
  return result;
}

long send_to(const Call *call) {
  const __u64 *given = call->data.args;
  CLOSING const int socket = copy_descriptor(call, given[0]);
  const struct msghdr message = {.msg_name = (void *)given[4], .msg_namelen = given[5], .msg_iovlen = 1};
  return socket < 0 ? socket : send_one(call, socket, &message, &(struct iovec){(void *)given[1], given[2]}, given[3]);
}

static bool has_one_thread(const Call *call) {
  char name[32];
  Status threads;
  snprintf(name, sizeof name, "%u/task", call->pid);
  return status_of(host_proc, name, &threads) == 0 && threads.links == 3;
}

long send_messages(const Call *call, int number, uint64_t messages, bool is_several, unsigned count, int flags) {
  // Only a datagram goes to the address in its message, and without a second thread no other socket can be put in this
  // one's place. The receiver may want to know the sender's process, which it would not learn from us.
  const bool is_alone = has_one_thread(call);
  CLOSING const int socket = copy_descriptor(call, number);
  if (socket < 0) return socket;
  if (is_alone && option_of(socket, SO_TYPE) != SOCK_DGRAM) return CONTINUE;

  unsigned sent = 0;
  for (; sent < MIN(count, MOST_PIECES); sent++, messages += sizeof(struct mmsghdr)) {
    struct msghdr message;
    struct iovec pieces[MOST_PIECES];
    long result = read_memory(call, messages, &message, sizeof message);
    if (!result && (size_t)message.msg_iovlen > MOST_PIECES) result = -EMSGSIZE;
    if (!result) result = read_memory(call, (uint64_t)message.msg_iov, pieces, message.msg_iovlen * sizeof *pieces);
    if (!result) result = send_one(call, socket, &message, pieces, flags);
    if (!is_several) return result;
    if (result >= 0) result = write_memory(call, messages + offsetof(struct mmsghdr, msg_len), &(unsigned){result}, sizeof(unsigned));
    if (result < 0) return sent > 0 ? sent : result;
  }
  return sent;
}
