// System calls that Node lacks. No policy lives here; src/base/native.ts describes each function.
#pragma once
#include "../linux.h"
#include "napi.h"

#define FUNCTION(name) napi_value name(napi_env env, __attribute__((unused)) napi_callback_info info)
#define ARGUMENTS(count)       \
  napi_value arguments[count]; \
  napi_get_cb_info(env, info, &(size_t){count}, arguments, NULL, NULL)

int to_int(napi_env env, napi_value value);
char *to_bytes(napi_env env, napi_value buffer, size_t *length);
napi_value from_int(napi_env env, int value);
napi_value from_ints(napi_env env, const int *values, int count);
napi_value from_text(napi_env env, const char *text, size_t length);
napi_value from_bool(napi_env env, bool value);
napi_value throw_errno(napi_env env);

FUNCTION(lock_file);
FUNCTION(try_lock_file);
FUNCTION(scratch_file);
FUNCTION(memory_file);
FUNCTION(has_no_writer);
FUNCTION(rename_with);
FUNCTION(stamp_paths);
FUNCTION(paths_are_as);
FUNCTION(socket_is_bound);

FUNCTION(sha256);

FUNCTION(make_pipe);
FUNCTION(make_socket_pair);
FUNCTION(spawn_program);
FUNCTION(reap);
FUNCTION(receive);
FUNCTION(watch);
FUNCTION(unwatch);
FUNCTION(unref_watcher);

FUNCTION(open_pty);
FUNCTION(resize_pty);

FUNCTION(inotify_open);
FUNCTION(inotify_add);
FUNCTION(inotify_remove);
FUNCTION(poll_now);

FUNCTION(listen_at);
FUNCTION(connect_to);
FUNCTION(accept_from);
FUNCTION(send_to);
FUNCTION(peer_of);
FUNCTION(relay_output);

FUNCTION(answer_call);
FUNCTION(borrow_stderr);
