// What the monitor and the preloaded library share about files that an open gives something else for: a view or a draft.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// A "1" at the hash of each such file's last name. src/sandbox/monitor/name-filter.ts writes it.
#define NAME_FILTER "/etc/agint/names"
enum { NAME_FILTER_BYTES = 1 << 16 };

// The kernel ignores the mode of an open that creates nothing. With this one, the monitor gives the view or draft if
// there is one, and otherwise fails with ENOMSG.
enum { PROBE_MODE = 0x61676e74 };

// 64-bit FNV-1a.
#define HASH_START 0xcbf29ce484222325
static inline uint64_t hash_more(uint64_t hash, const char *text, size_t length) {
  while (length--) hash = (hash ^ (unsigned char)*text++) * 0x100000001b3;
  return hash;
}

static inline bool may_be_in_filter(const char *filter, const char *name) {
  return filter[hash_more(HASH_START, name, strlen(name)) % NAME_FILTER_BYTES] == '1';
}
