// Conversions, and the table of functions.
#include "addon.h"

int to_int(napi_env env, napi_value value) {
  int32_t result = -1;
  napi_get_value_int32(env, value, &result);
  return result;
}

char *to_bytes(napi_env env, napi_value buffer, size_t *length) {
  void *data = NULL;
  *length = 0;
  napi_get_buffer_info(env, buffer, &data, length);
  return data;
}

napi_value from_int(napi_env env, int value) {
  napi_value result = NULL;
  napi_create_int32(env, value, &result);
  return result;
}

napi_value from_ints(napi_env env, const int *values, int count) {
  napi_value result = NULL;
  napi_create_array(env, &result);
  for (int i = 0; i < count; i++) napi_set_element(env, result, i, from_int(env, values[i]));
  return result;
}

napi_value from_text(napi_env env, const char *text, size_t length) {
  napi_value result = NULL;
  napi_create_string_utf8(env, text, length, &result);
  return result;
}

napi_value from_bool(napi_env env, bool value) {
  napi_value result = NULL;
  napi_get_boolean(env, value, &result);
  return result;
}

napi_value throw_errno(napi_env env) {
  const int error = errno;
  napi_throw_error(env, uv_err_name(-error), strerror(error));
  return NULL;
}

__attribute__((visibility("default"))) napi_value napi_register_module_v1(napi_env env, napi_value exports) {
  const struct {
    const char *name;
    napi_callback function;
  } table[] = {
      {"lockFile", lock_file},
      {"tryLockFile", try_lock_file},
      {"scratchFile", scratch_file},
      {"renameWith", rename_with},
      {"memoryFile", memory_file},
      {"stampPaths", stamp_paths},
      {"pathsAreAs", paths_are_as},
      {"socketIsBound", socket_is_bound},
      {"sha256", sha256},
      {"pipe", make_pipe},
      {"socketPair", make_socket_pair},
      {"spawn", spawn_program},
      {"reap", reap},
      {"receive", receive},
      {"watch", watch},
      {"unwatch", unwatch},
      {"unrefWatcher", unref_watcher},
      {"openPty", open_pty},
      {"resizePty", resize_pty},
      {"inotifyOpen", inotify_open},
      {"inotifyAdd", inotify_add},
      {"inotifyRemove", inotify_remove},
      {"pollNow", poll_now},
      {"listenAt", listen_at},
      {"connectTo", connect_to},
      {"accept", accept_from},
      {"send", send_to},
      {"peerOf", peer_of},
      {"relayOutput", relay_output},
      {"hasNoWriter", has_no_writer},
      {"answerCall", answer_call},
      {"borrowStderr", borrow_stderr},
  };
  for (size_t i = 0; i < sizeof table / sizeof *table; i++) {
    napi_value function;
    napi_create_function(env, table[i].name, strlen(table[i].name), table[i].function, NULL, &function);
    napi_set_named_property(env, exports, table[i].name, function);
  }
  return exports;
}
