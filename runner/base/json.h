/* Short forms over jansson, for the few documents that are only ever written. Whatever is read
 * back has a struct and a schema. */
#ifndef CHAOS_BASE_JSON_H
#define CHAOS_BASE_JSON_H

#include "runner/base/list.h"

#include <jansson.h>

/* The version of every JSON document that the command writes. */
enum { RESULT_FORMAT = 1 };

#define OWNED_JSON json_auto_t

/* Bytes that are not UTF-8 become U+FFFD. NULL gives null. */
json_t *json_text(const char *text);
/* An object that holds only its format. */
json_t *json_document(void);

void put_text(json_t *object, const char *key, const char *text);
void put_int(json_t *object, const char *key, int64_t value);
void put_real(json_t *object, const char *key, double value);
void put_bool(json_t *object, const char *key, bool value);
void put_strings(json_t *object, const char *key, const strings_t *list);
/* Each gives the container under `key`, making it if need be. */
json_t *put_array(json_t *object, const char *key);
json_t *put_object(json_t *object, const char *key);
json_t *add_object(json_t *array);

void json_print(FILE *out, const json_t *document);

#endif
