#include "runner/base/json.h"

#include <stdlib.h>
#include <string.h>

#define DUMP_FLAGS (JSON_INDENT(1) | JSON_REAL_PRECISION(9))

json_t *json_text(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

    return valid ? json_string(valid) : json_null();
}

json_t *json_document(void)
{
    return json_pack("{si}", "format", RESULT_FORMAT);
}

void put_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, json_text(text));
}

void put_int(json_t *object, const char *key, int64_t value)
{
    json_object_set_new(object, key, json_integer(value));
}

void put_real(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, json_real(value));
}

void put_bool(json_t *object, const char *key, bool value)
{
    json_object_set_new(object, key, json_boolean(value));
}

void put_strings(json_t *object, const char *key, const strings_t *list)
{
    json_t *array = put_array(object, key);

    EACH (item, *list) {
        json_array_append_new(array, json_text(*item));
    }
}

json_t *put_array(json_t *object, const char *key)
{
    if (!json_is_array(json_object_get(object, key))) {
        json_object_set_new(object, key, json_array());
    }
    return json_object_get(object, key);
}

json_t *put_object(json_t *object, const char *key)
{
    if (!json_is_object(json_object_get(object, key))) {
        json_object_set_new(object, key, json_object());
    }
    return json_object_get(object, key);
}

json_t *add_object(json_t *array)
{
    json_t *object = json_object();
    json_array_append_new(array, object);
    return object;
}

void json_print(FILE *out, const json_t *document)
{
    json_dumpf(document, out, DUMP_FLAGS);
    fputc('\n', out);
}
