/* Short forms over jansson. A getter gives an empty value for a missing key. */
#ifndef CHAOS_BASE_JSON_H
#define CHAOS_BASE_JSON_H

#include "runner/base/text.h"

#include <jansson.h>

/* The version of every JSON document that the command writes. */
enum { RESULT_FORMAT = 1 };

#define OWNED_JSON json_auto_t

#define EACH(item, array)                                                                          \
    for (size_t item##_index = 0, item##_once = 1;                                                 \
         item##_once && item##_index < json_array_size(array); item##_index++)                     \
        for (json_t * (item) = (item##_once = 0, json_array_get(array, item##_index));             \
             !item##_once; item##_once = 1)

/* Bytes that are not UTF-8 become '?'. NULL gives null. */
json_t *json_text(const char *text);

void put_text(json_t *object, const char *key, const char *text);
void put_int(json_t *object, const char *key, int64_t value);
void put_real(json_t *object, const char *key, double value);
void put_bool(json_t *object, const char *key, bool value);

/* Each gives the container under `key`, making it if need be. */
json_t *put_array(json_t *object, const char *key);
json_t *put_object(json_t *object, const char *key);

json_t *add_object(json_t *array);
void add_text(json_t *array, const char *text);
void add_int(json_t *array, int64_t value);
bool has_text(const json_t *array, const char *text);

const char *get_text(const json_t *object, const char *key);
int64_t get_int(const json_t *object, const char *key);
double get_real(const json_t *object, const char *key);
bool get_bool(const json_t *object, const char *key);
json_t *get(const json_t *object, const char *key);
bool text_is(const json_t *object, const char *key, const char *text);

/* The array's text at `index`, or "". */
const char *text_at(const json_t *array, size_t index);

/* An ascending array of ranks, as 0-3,8. The caller frees it. */
char *json_rank_list(const json_t *ranks);

void json_print(FILE *out, const json_t *document);
bool json_save(const char *path, const json_t *document, problem_t *problem);

/* Refuses a document whose format is missing or later than this release's. */
json_t *json_open(const char *directory, const char *name, problem_t *problem);

#endif
