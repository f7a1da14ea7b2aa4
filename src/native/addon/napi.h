// The parts of Node-API and libuv that the addon uses. Both keep a stable ABI, so no Node headers are needed to build.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct napi_env__ *napi_env;
typedef struct napi_value__ *napi_value;
typedef struct napi_ref__ *napi_ref;
typedef struct napi_scope__ *napi_handle_scope;
typedef struct napi_call__ *napi_callback_info;
typedef napi_value (*napi_callback)(napi_env, napi_callback_info);

int napi_get_cb_info(napi_env, napi_callback_info, size_t *count, napi_value *arguments, napi_value *self, void **data);
int napi_get_value_int32(napi_env, napi_value, int32_t *);
int napi_get_value_bigint_uint64(napi_env, napi_value, uint64_t *, bool *lossless);
int napi_get_value_external(napi_env, napi_value, void **);
int napi_get_buffer_info(napi_env, napi_value, void **data, size_t *length);
int napi_get_array_length(napi_env, napi_value, uint32_t *);
int napi_get_element(napi_env, napi_value, uint32_t, napi_value *);
int napi_get_global(napi_env, napi_value *);
int napi_get_boolean(napi_env, bool, napi_value *);
int napi_create_int32(napi_env, int32_t, napi_value *);
int napi_create_bigint_uint64(napi_env, uint64_t, napi_value *);
int napi_create_string_utf8(napi_env, const char *, size_t, napi_value *);
int napi_create_buffer(napi_env, size_t, void **data, napi_value *);
int napi_create_external(napi_env, void *data, void *finalize, void *hint, napi_value *);
int napi_create_array(napi_env, napi_value *);
int napi_create_object(napi_env, napi_value *);
int napi_create_function(napi_env, const char *name, size_t length, napi_callback, void *data, napi_value *);
int napi_set_element(napi_env, napi_value, uint32_t, napi_value);
int napi_set_named_property(napi_env, napi_value, const char *, napi_value);
int napi_create_reference(napi_env, napi_value, uint32_t, napi_ref *);
int napi_delete_reference(napi_env, napi_ref);
int napi_get_reference_value(napi_env, napi_ref, napi_value *);
int napi_open_handle_scope(napi_env, napi_handle_scope *);
int napi_close_handle_scope(napi_env, napi_handle_scope);
int napi_make_callback(napi_env, void *context, napi_value self, napi_value, size_t, const napi_value *, napi_value *);
int napi_throw_error(napi_env, const char *code, const char *message);
int napi_get_and_clear_last_exception(napi_env, napi_value *);
int napi_fatal_exception(napi_env, napi_value);
int napi_add_env_cleanup_hook(napi_env, void (*)(void *), void *);
int napi_remove_env_cleanup_hook(napi_env, void (*)(void *), void *);
int napi_get_uv_event_loop(napi_env, void **loop);
enum { NAPI_PENDING_EXCEPTION = 10 };

enum { UV_READABLE = 1, UV_POLL = 8 };
const char *uv_err_name(int error);
size_t uv_handle_size(int type);
void *uv_handle_get_data(const void *handle);
void uv_handle_set_data(void *handle, void *data);
int uv_poll_init(void *loop, void *handle, int fd);
int uv_poll_start(void *handle, int events, void (*)(void *handle, int status, int events));
void uv_unref(void *handle);
void uv_close(void *handle, void (*)(void *handle));
