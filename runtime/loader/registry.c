#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tdsl/runtime.h"

typedef struct Entry {
  struct Entry* older;
  const struct tdsl_function_info* function;
  char name[];
} Entry;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Entry* newest;

static int add(const char* scope, const char* separator, const char* name, const struct tdsl_function_info* function) {
  const size_t size = strlen(scope) + strlen(separator) + strlen(name) + 1;
  Entry* entry = malloc(sizeof(Entry) + size);
  if (!entry) return -1;
  snprintf(entry->name, size, "%s%s%s", scope, separator, name);
  entry->function = function;
  pthread_mutex_lock(&lock);
  entry->older = newest;
  newest = entry;
  pthread_mutex_unlock(&lock);
  return 0;
}

int tdsl_register(const char* name, const struct tdsl_function_info* function) { return add("", "", name, function); }

void tdsl_unregister(const struct tdsl_function_info* function) {
  pthread_mutex_lock(&lock);
  Entry** link = &newest;
  while (*link && (*link)->function != function) link = &(*link)->older;
  Entry* entry = *link;
  if (entry) *link = entry->older;
  pthread_mutex_unlock(&lock);
  free(entry);
}

int tdsl_register_module(const struct tdsl_module_info* module) {
  for (int32_t i = 0; i < module->function_count; ++i) {
    if (add(module->name, ".", module->functions[i].name, &module->functions[i]) == 0) continue;
    while (i > 0) tdsl_unregister(&module->functions[--i]);
    return -1;
  }
  return 0;
}

void tdsl_unregister_module(const struct tdsl_module_info* module) {
  for (int32_t i = 0; i < module->function_count; ++i) tdsl_unregister(&module->functions[i]);
}

const struct tdsl_function_info* tdsl_lookup(const char* name) {
  pthread_mutex_lock(&lock);
  const Entry* entry = newest;
  while (entry && strcmp(entry->name, name) != 0) entry = entry->older;
  const struct tdsl_function_info* function = entry ? entry->function : NULL;
  pthread_mutex_unlock(&lock);
  return function;
}

const struct tdsl_function_info* tdsl_find(const struct tdsl_module_info* module, const char* name) {
  for (int32_t i = 0; i < module->function_count; ++i) {
    if (strcmp(module->functions[i].name, name) == 0) return &module->functions[i];
  }
  return NULL;
}
