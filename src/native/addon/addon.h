// System calls that Node lacks. No policy lives here; src/base/native.ts describes each function.
#pragma once
// The build copies this from the package node-api-headers, so that an installed copy can be built again.
#include "../../../dist/include/node_api.h"
#include "../linux.h"

typedef struct Export {
  const char *name;
  napi_callback function;
  struct Export *next;
} Export;
extern Export *exports_list;

// Defines a function, and adds it to the module's exports when the library is loaded.
#define FUNCTION(name)                                             \
  static napi_value js_##name(napi_env, napi_callback_info);       \
  __attribute__((constructor)) static void export_##name(void) {   \
    static Export entry = {#name, js_##name};                      \
    entry.next = exports_list;                                     \
    exports_list = &entry;                                         \
  }                                                                \
  static napi_value js_##name(napi_env env, __attribute__((unused)) napi_callback_info info)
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
