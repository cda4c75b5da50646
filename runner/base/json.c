#include "runner/base/json.h"

#include "runner/base/files.h"

#include <stdlib.h>
#include <string.h>

#define DUMP_FLAGS (JSON_INDENT(1) | JSON_REAL_PRECISION(9))

json_t *json_text(const char *text)
{
    if (!text) {
        return json_null();
    }
    json_t *valid = json_string(text);
    if (valid) {
        return valid;
    }
    OWNED char *mended = text_copy(text);
    for (char *c = mended; *c;) {
        unsigned char lead = (unsigned char)*c;
        size_t length = lead < 0x80 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
        OWNED_JSON *character = json_stringn(c, strnlen(c, length));
        if (!character) {
            *c = '?';
        }
        c += character ? length : 1;
    }
    return json_string(mended);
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

json_t *put_array(json_t *object, const char *key)
{
    if (!json_is_array(get(object, key))) {
        json_object_set_new(object, key, json_array());
    }
    return get(object, key);
}

json_t *put_object(json_t *object, const char *key)
{
    if (!json_is_object(get(object, key))) {
        json_object_set_new(object, key, json_object());
    }
    return get(object, key);
}

json_t *add_object(json_t *array)
{
    json_t *object = json_object();
    json_array_append_new(array, object);
    return object;
}

void add_text(json_t *array, const char *text)
{
    json_array_append_new(array, json_text(text));
}

void add_int(json_t *array, int64_t value)
{
    json_array_append_new(array, json_integer(value));
}

bool has_text(const json_t *array, const char *text)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (strcmp(text_at(array, i), text) == 0) {
            return true;
        }
    }
    return false;
}

json_t *get(const json_t *object, const char *key)
{
    return json_object_get(object, key);
}

const char *get_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(get(object, key));
    return text ? text : "";
}

int64_t get_int(const json_t *object, const char *key)
{
    return json_integer_value(get(object, key));
}

double get_real(const json_t *object, const char *key)
{
    return json_number_value(get(object, key));
}

bool get_bool(const json_t *object, const char *key)
{
    return json_is_true(get(object, key));
}

bool text_is(const json_t *object, const char *key, const char *text)
{
    return strcmp(get_text(object, key), text) == 0;
}

const char *text_at(const json_t *array, size_t index)
{
    const char *text = json_string_value(json_array_get(array, index));
    return text ? text : "";
}

char *json_rank_list(const json_t *ranks)
{
    OWNED int32_t *values = zeroed(json_array_size(ranks), sizeof(int32_t));
    EACH (rank, ranks) {
        values[rank_index] = (int32_t)json_integer_value(rank);
    }
    return text_rank_list(values, json_array_size(ranks));
}

void json_print(FILE *out, const json_t *document)
{
    json_dumpf(document, out, DUMP_FLAGS);
    fputc('\n', out);
}

bool json_save(const char *path, const json_t *document, problem_t *problem)
{
    OWNED char *text = json_dumps(document, DUMP_FLAGS);
    text_append(&text, "\n");
    return file_write(path, text, strlen(text), problem);
}

json_t *json_open(const char *directory, const char *name, problem_t *problem)
{
    OWNED char *path = text_format("%s/%s", directory, name);
    json_error_t error;
    OWNED_JSON *document = json_load_file(path, 0, &error);
    int64_t format = get_int(document, "format");

    if (!document) {
        fail(problem, "cannot read %s: %s", path, error.text);
    } else if (format < 1) {
        fail(problem, "%s has no format version", path);
    } else if (format > RESULT_FORMAT) {
        fail(problem, "%s has format %d, and this release reads up to %d", path, (int)format,
             RESULT_FORMAT);
    } else {
        return json_incref(document);
    }
    return NULL;
}
