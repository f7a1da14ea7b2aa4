// Passes on the calls that the supervisor answers itself. Only the kernel can perform an exec, and the caller can change
// it after it has been read, so this informs the rules about programs and contains nothing.
#include "monitor.h"

enum { LONGEST_ARGUMENT = 128 * 1024, MOST_ARGUMENT_BYTES = 6 << 20, PAGE = 4096 };

_Atomic pid_t first_session;

// Gives the number of strings in the list, or an error.
static int add_strings(const Call *call, uint64_t address, Message *message) {
  int added = 0;
  char word[LONGEST_ARGUMENT];
  uint64_t pointers[PAGE / sizeof(uint64_t)], page_at = -1;
  char page[PAGE];
  for (size_t count; address; address += count * sizeof *pointers) {
    count = (PAGE - address % PAGE) / sizeof *pointers ?: 1;
    if (read_memory(call, address, pointers, count * sizeof *pointers) < 0) return -EFAULT;
    for (size_t i = 0; i < count; i++, added++) {
      if (!pointers[i]) return added;
      // The strings mostly lie side by side.
      const size_t offset = pointers[i] % PAGE;
      if (page_at != pointers[i] - offset && read_memory(call, page_at = pointers[i] - offset, page, PAGE) < 0) return -EFAULT;
      const bool is_in_page = memchr(page + offset, '\0', PAGE - offset);
      const long length = is_in_page ? 0 : read_string(call, pointers[i], word, sizeof word);
      if (length < 0) return length == -ENAMETOOLONG ? -E2BIG : length;
      if (message->length > MOST_ARGUMENT_BYTES) return -E2BIG;
      add_word(message, is_in_page ? page + offset : word);
    }
  }
  return 0;
}

// The system call filter will kill such a program at its first call.
static bool is_32_bit(const Place *place) {
  char start[5];
  const int fd = open(name_of(place->file).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  const bool is_read = fd >= 0 && read(fd, start, sizeof start) == sizeof start;
  if (fd >= 0) close(fd);
  return is_read && memcmp(start, "\177ELF\1", sizeof start) == 0;
}

long forward_exec(const Call *call, int start, uint64_t address, uint64_t arguments, uint64_t variables, int flags) {
  char path[PATH_MAX], cwd[LONGEST_PATH];
  if (!first_session) first_session = read_about(call, "status", path) ? (pid_t)field_of(path, "\nNSsid:", 10) ?: -1 : -1;
  const long length = read_string(call, address, path, sizeof path);
  if (length < 0) return length;
  PLACE(place);
  const bool is_descriptor = length == 0 && (flags & AT_EMPTY_PATH);
  int error = is_descriptor ? resolve_descriptor(open_start(call, start), &place) : resolve(call, start, path, FOLLOW, &place);
  if (error || place.file < 0) return error ?: place.file;
  if (!S_ISREG(place.status.mode) || !(place.status.mode & 0111)) return -EACCES;
  await_hand_overs();
  if (is_32_bit(&place)) report(call, "32-bit", place.path);

  const int directory = open_start(call, AT_FDCWD);
  if (directory < 0) return directory;
  error = path_of(directory, cwd);
  close(directory);
  if (error) return error;
  Message message = begin_message(call, "exec");
  add_word(&message, place.path);
  add_word(&message, cwd);
  const int count = add_strings(call, arguments, &message);
  if ((error = count < 0 ? count : add_strings(call, variables, &message)) < 0) return free(message.bytes), error;
  add_number(&message, count);
  return send_to_supervisor(&message, (int[1]){0}, 0) ?: ANSWERED;
}

long forward_call(const Call *call) {
  Message message = begin_message(call, "call");
  add_number(&message, call->data.nr);
  add_number(&message, (unsigned)call->data.args[1]);
  return send_to_supervisor(&message, (int[1]){0}, 0) ?: ANSWERED;
}
