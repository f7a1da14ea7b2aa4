// Conversions to and from JavaScript, and the registration of the module.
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

const char *uv_err_name(int error);

napi_value throw_errno(napi_env env) {
  const int error = errno;
  napi_throw_error(env, uv_err_name(-error), strerror(error));
  return NULL;
}

Export *exports_list;

NAPI_MODULE_EXPORT napi_value napi_register_module_v1(napi_env env, napi_value exports) {
  for (const Export *each = exports_list; each; each = each->next) {
    napi_value function;
    napi_create_function(env, each->name, NAPI_AUTO_LENGTH, each->function, NULL, &function);
    napi_set_named_property(env, exports, each->name, function);
  }
  return exports;
}
