// Until the daemon has said `taken`, it has done nothing, and Node can do the work instead. After that, nobody else may.
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "client.h"

// A daemon that is starting, or busy with a large tree, answers within this. One that is stopped never does.
enum { PATIENCE_MS = 1000 };
// For a daemon that is stopped after it has taken the command.
enum { TELL_AFTER_SECONDS = 3, GIVE_UP_AFTER_SECONDS = 15 };
static const char REPLY[] = "{\"type\":\"reply\"}";
static const int FORWARDED[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

static char **command;
static sigset_t forwarded, original_mask;
static pid_t launcher;
static int failure_status;

static _Noreturn void become_node(void) {
  char node[PATH_MAX];
  sigprocmask(SIG_SETMASK, &original_mask, NULL);
  if (strcmp(command[0], "node") == 0 && !find_node(node)) {
    dprintf(STDERR_FILENO, "agint-bash: PATH has no node that commands cannot write\n  Fix: install Node outside the workspace, and outside the trees named in the state directory's written/\n");
    _exit(strcmp(command[-1], "agint-bash") == 0 ? 125 : 2);
  }
  execv(*command[0] == '/' ? command[0] : node, command);
  dprintf(STDERR_FILENO, "agint-bash: cannot run %s: %s\n", command[0], strerror(errno));
  _exit(127);
}

static _Noreturn void die_of(int number) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, number);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  signal(number, SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &one, NULL);
  raise(number);
  _exit(128 + number);
}

static _Noreturn void end(int status, int signal) {
  // Left to process 1, it might stay a zombie.
  if (launcher > 0) waitpid(launcher, NULL, 0);
  if (signal) die_of(signal);
  _exit(status);
}

// A signal may end the wait for input, as it would end Node's.
static void give_input(int daemon, bool whole) {
  sigprocmask(SIG_SETMASK, &original_mask, NULL);
  const int input = read_input(whole);
  sigprocmask(SIG_BLOCK, &forwarded, NULL);
  if (whole && input >= 0) dup2(input, STDIN_FILENO); // for Node, should the daemon then decline
  send_message(daemon, REPLY, &input, input >= 0);
}

static void obey(int daemon, const char *message, const int *fds, int count) {
  int first, second;
  if (sscanf(message, "{\"type\":\"taken\",\"failureStatus\":%d}", &first) == 1) failure_status = first;
  else if (sscanf(message, "{\"type\":\"exit\",\"status\":%d,\"signal\":%d}", &first, &second) == 2) end(first, second);
  else if (sscanf(message, "{\"type\":\"print\",\"stream\":%d}", &first) == 1 && count == 1) copy_out(fds[0], first);
  else if (strcmp(message, "{\"type\":\"spawn\"}") == 0) launcher = spawn_launcher(fds, count);
  // Only on request: left unread in the socket of a stopped daemon, they would keep our caller waiting for their end.
  else if (strcmp(message, "{\"type\":\"streams\"}") == 0) send_message(daemon, REPLY, (int[]){0, 1, 2}, 3);
  else if (strcmp(message, "{\"type\":\"read-all\"}") == 0) give_input(daemon, true);
  else if (strcmp(message, "{\"type\":\"read-line\"}") == 0) give_input(daemon, false);
  else if (strcmp(message, "{\"type\":\"elsewhere\"}") == 0) ask_for_daemon(), become_node();
  else if (!failure_status) become_node();
  for (int i = 0; i < count; i++) close(fds[i]);
}

static _Noreturn void on_daemon_gone(void) {
  if (!failure_status) become_node();
  dprintf(STDERR_FILENO, "agint-bash: the daemon died, and the command with it; it may have run in part, and is not run again\n"
                         "  Fix: none is needed: the next command starts a new daemon\n");
  end(failure_status, 0);
}

static bool is_stopped(pid_t pid) {
  char text[512] = "";
  snprintf(text, sizeof text, "/proc/%d/status", pid);
  const int fd = open(text, O_RDONLY | O_CLOEXEC);
  const bool is_read = read(fd, text, sizeof text - 1) > 0;
  close(fd);
  return is_read && strcasestr(text, "\nState:\tT");
}

static void watch_daemon(int daemon) {
  static int seconds;
  seconds = is_stopped(daemon_pid) ? seconds + 1 : 0;
  if (seconds == TELL_AFTER_SECONDS) dprintf(STDERR_FILENO, "agint-bash: waiting for the daemon, process %d, which is stopped\n", daemon_pid);
  if (seconds < GIVE_UP_AFTER_SECONDS) return;
  dprintf(STDERR_FILENO, "agint-bash: the daemon was stopped, so the command is ended; it may have run in part\n");
  // Only the daemon can end the command, and close the streams that our caller is reading.
  close(daemon);
  kill(daemon_pid, SIGCONT);
  _exit(failure_status);
}

static _Noreturn void converse(int daemon, int signals) {
  struct pollfd sources[] = {{daemon, POLLIN, 0}, {signals, POLLIN, 0}};
  for (;;) {
    const int ready = poll(sources, 2, PATIENCE_MS);
    // Either `taken` is here already and is read next, or the daemon's sending of it fails. Never both.
    if (ready == 0 && !failure_status) shutdown(daemon, SHUT_RD);
    else if (ready == 0) watch_daemon(daemon);
    if (ready <= 0) continue;
    if (sources[0].revents) {
      char message[256] = "";
      int fds[MOST_DESCRIPTORS], count;
      const ssize_t size = receive_message(daemon, message, sizeof message - 1, fds, &count, 0);
      // A peer that left without reading is reported once, ahead of the messages that it did send.
      if (size > 0) obey(daemon, message, fds, count);
      else if (size == 0 || errno != ECONNRESET) on_daemon_gone();
      continue;
    }
    struct signalfd_siginfo info;
    char message[48];
    if (read(signals, &info, sizeof info) <= 0) continue;
    if (!failure_status) die_of(info.ssi_signo);
    snprintf(message, sizeof message, "{\"type\":\"signal\",\"number\":%u}", info.ssi_signo);
    send_message(daemon, message, NULL, 0);
  }
}

int main(int argc, char **argv) {
  if (argc < 4) return 2;
  command = argv + 2;
  sigemptyset(&forwarded);
  for (size_t i = 0; i < sizeof FORWARDED / sizeof *FORWARDED; i++) sigaddset(&forwarded, FORWARDED[i]);
  sigprocmask(SIG_BLOCK, &forwarded, &original_mask);
  signal(SIGPIPE, SIG_IGN); // as Node does
  for (int fd = 0; fd <= STDERR_FILENO; fd++) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR); // likewise
  }

  const int daemon = strcmp(argv[1], "-") == 0 ? NOT_TO_BE_USED : connect_to_daemon();
  if (daemon == NOT_LISTENING) ask_for_daemon();
  if (daemon < 0) become_node();

  const int signals = signalfd(-1, &forwarded, SFD_CLOEXEC), call = describe_call(argv + 4);
  const mode_t mask = umask(0);
  umask(mask);
  char message[128];
  snprintf(message, sizeof message, "{\"type\":\"invoke\",\"program\":\"%.32s\",\"umask\":%d,\"count\":%d}", argv[1],
           (int)mask, argc - 4);
  if (signals < 0 || call < 0 || send_message(daemon, message, &call, 1) < 0) become_node();
  converse(daemon, signals);
}
