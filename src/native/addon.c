// System calls that Node lacks. No policy lives here.
#include <errno.h>
#include <node_api.h>
#include <string.h>
#include <sys/file.h>

// lockFile(fd): waits for an exclusive lock, which the kernel releases when the descriptor closes.
static napi_value lock_file(napi_env env, napi_callback_info info) {
  size_t count = 1;
  napi_value argument;
  int fd = -1, result;
  napi_get_cb_info(env, info, &count, &argument, NULL, NULL);
  napi_get_value_int32(env, argument, &fd);
  do result = flock(fd, LOCK_EX);
  while (result < 0 && errno == EINTR);
  if (result < 0) napi_throw_error(env, NULL, strerror(errno));
  return NULL;
}

NAPI_MODULE_INIT() {
  const napi_property_descriptor functions[] = {{.utf8name = "lockFile", .method = lock_file}};
  napi_define_properties(env, exports, sizeof functions / sizeof *functions, functions);
  return exports;
}
