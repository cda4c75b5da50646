#include "runner/base/schema.h"

#include "runner/base/files.h"
#include "runner/base/json.h"

#include <errno.h>
#include <string.h>

typedef LIST_OF(char) any_list_t;

#define EACH_FIELD(field, schema)                                                                  \
    for (const field_t *field = (schema)->fields; field < (schema)->fields + (schema)->count;      \
         field++)

static size_t element_size(const field_t *field)
{
    return field->kind == FIELD_STRUCT  ? field->schema->size
           : field->kind == FIELD_INT32 ? sizeof(int32_t)
                                        : sizeof(int64_t);
}

/* The field's values: those of its list, or itself alone. */
static any_list_t elements(const field_t *field, const void *object)
{
    any_list_t list = {(char *)object + field->offset, 1};

    if (field->flags & AS_LIST) {
        memcpy(&list, list.items, sizeof(list));
    }
    return list;
}

void schema_fill(const schema_t *schema, void *object)
{
    EACH_FIELD (field, schema) {
        any_list_t list = elements(field, object);

        for (size_t i = 0; i < list.count; i++) {
            void *value = list.items + i * element_size(field);

            if (field->kind == FIELD_STRUCT) {
                schema_fill(field->schema, value);
            } else if (field->kind == FIELD_TEXT && !*(char **)value) {
                *(char **)value = g_strdup("");
            }
        }
    }
}

void schema_clear(const schema_t *schema, void *object)
{
    EACH_FIELD (field, schema) {
        any_list_t list = elements(field, object);

        for (size_t i = 0; i < list.count; i++) {
            void *value = list.items + i * element_size(field);

            if (field->kind == FIELD_STRUCT) {
                schema_clear(field->schema, value);
            } else if (field->kind == FIELD_TEXT) {
                g_free(*(char **)value);
            }
        }
        g_free(field->flags & AS_LIST ? list.items : NULL);
    }
    memset(object, 0, schema->size);
}

static void encode_fields(json_t *json, const schema_t *schema, const void *object, style_t style);

static json_t *encode_text(const char *text, style_t style)
{
    g_autofree char *escaped = style == STYLE_INTERNAL ? g_strescape(text, NULL) : NULL;

    return json_text(escaped ? escaped : text);
}

static json_t *encode_value(const field_t *field, const void *value, style_t style)
{
    bool is_nullable = field->flags & NULLABLE;
    json_t *json;

    switch (field->kind) {
    case FIELD_BOOL:
        return json_boolean(*(const bool *)value);
    case FIELD_INT32:
        return is_nullable && *(const int32_t *)value < 0 ? json_null()
                                                          : json_integer(*(const int32_t *)value);
    case FIELD_INT64:
        return json_integer(*(const int64_t *)value);
    case FIELD_REAL:
        return is_nullable && *(const double *)value < 0 ? json_null()
                                                         : json_real(*(const double *)value);
    case FIELD_TEXT:
        return is_nullable && !*or_empty(*(char *const *)value)
                   ? json_null()
                   : encode_text(or_empty(*(char *const *)value), style);
    case FIELD_ENUM:
        return json_text(*(const int *)value < 0 ? NULL : field->names[*(const int *)value]);
    case FIELD_COUNTS:
        json = json_object();
        for (size_t i = 0; field->names[i]; i++) {
            if (((const int64_t *)value)[i]) {
                put_int(json, field->names[i], ((const int64_t *)value)[i]);
            }
        }
        return json;
    default:
        json = json_object();
        encode_fields(json, field->schema, value, style);
        return json;
    }
}

static json_t *encode_list(const field_t *field, any_list_t list, style_t style)
{
    json_t *json = field->flags & KEYED ? json_object() : json_array();

    for (size_t i = 0; i < list.count; i++) {
        json_t *item = encode_value(field, list.items + i * element_size(field), style);

        if (field->flags & KEYED) {
            json_object_set_new(
                json, json_string_value(json_object_get(item, field->schema->fields->key)), item);
        } else {
            json_array_append_new(json, item);
        }
    }
    return json;
}

static bool is_empty(const json_t *json)
{
    return !json_is_true(json) && json_number_value(json) == 0 && !json_string_length(json) &&
           !json_array_size(json) && !json_object_size(json);
}

static void encode_fields(json_t *json, const schema_t *schema, const void *object, style_t style)
{
    EACH_FIELD (field, schema) {
        if (!(field->flags & INTERNAL_ONLY) || style == STYLE_INTERNAL) {
            any_list_t list = elements(field, object);
            OWNED_JSON *value = field->flags & AS_LIST ? encode_list(field, list, style)
                                                       : encode_value(field, list.items, style);

            if (!(field->flags & OPTIONAL) || !is_empty(value)) {
                json_object_set(json, field->key, value);
            }
        }
    }
}

static void decode_fields(json_t *json, const schema_t *schema, void *object, style_t style);

/* A name that this release does not know reads as the first, or as none. */
static int decode_enum(const field_t *field, const char *name)
{
    for (int i = 0; field->names[i]; i++) {
        if (strcmp(field->names[i], name) == 0) {
            return i;
        }
    }
    return field->flags & NULLABLE ? -1 : 0;
}

static void decode_value(json_t *json, const field_t *field, void *value, style_t style)
{
    const char *text = or_empty(json_string_value(json));

    switch (field->kind) {
    case FIELD_BOOL:
        *(bool *)value = json_is_true(json);
        break;
    case FIELD_INT32:
        *(int32_t *)value = field->flags & NULLABLE && !json_is_integer(json)
                                ? -1
                                : (int32_t)json_integer_value(json);
        break;
    case FIELD_INT64:
        *(int64_t *)value = json_integer_value(json);
        break;
    case FIELD_REAL:
        *(double *)value =
            field->flags & NULLABLE && !json_is_number(json) ? -1 : json_number_value(json);
        break;
    case FIELD_TEXT:
        *(char **)value = style == STYLE_INTERNAL ? g_strcompress(text) : g_strdup(text);
        break;
    case FIELD_ENUM:
        *(int *)value = decode_enum(field, text);
        break;
    case FIELD_COUNTS:
        for (size_t i = 0; field->names[i]; i++) {
            ((int64_t *)value)[i] = json_integer_value(json_object_get(json, field->names[i]));
        }
        break;
    default:
        decode_fields(json, field->schema, value, style);
    }
}

static void decode_list(json_t *json, const field_t *field, void *place, style_t style)
{
    any_list_t list = {0};
    size_t count = field->flags & KEYED ? json_object_size(json) : json_array_size(json);
    void *entry = json_object_iter(json);

    for (size_t i = 0; i < count; i++, entry = json_object_iter_next(json, entry)) {
        decode_value(entry ? json_object_iter_value(entry) : json_array_get(json, i), field,
                     array_extend(&list.items, &list.count, element_size(field)), style);
    }
    if (field->kind == FIELD_TEXT && list.count) {
        array_extend(&list.items, &count, element_size(field)); /* the NULL that ends a strings_t */
    }
    memcpy(place, &list, sizeof(list));
}

static void decode_fields(json_t *json, const schema_t *schema, void *object, style_t style)
{
    EACH_FIELD (field, schema) {
        json_t *value = json_object_get(json, field->key);

        (field->flags & AS_LIST ? decode_list : decode_value)(
            value, field, (char *)object + field->offset, style);
    }
}

void schema_copy(const schema_t *schema, void *copy, const void *object)
{
    OWNED_JSON *json = json_object();

    encode_fields(json, schema, object, STYLE_INTERNAL);
    decode_fields(json, schema, copy, STYLE_INTERNAL);
}

char *schema_write(const schema_t *schema, const void *object, style_t style)
{
    OWNED_JSON *json = json_document();

    encode_fields(json, schema, object, style);

    char *text = json_dumps(json, JSON_REAL_PRECISION(9) |
                                      (style == STYLE_DOCUMENT ? JSON_INDENT(1) : JSON_COMPACT));
    text_append(&text, "\n");
    return text;
}

void schema_print(FILE *out, const schema_t *schema, const void *object)
{
    g_autofree char *text = schema_write(schema, object, STYLE_DOCUMENT);

    fputs(text, out);
}

bool schema_save(const char *directory, const char *name, const schema_t *schema,
                 const void *object, problem_t *problem)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autofree char *text = schema_write(schema, object, STYLE_DOCUMENT);

    return file_write(path, text, strlen(text), problem);
}

bool schema_read(const char *text, style_t style, const schema_t *schema, void *object,
                 problem_t *problem)
{
    json_error_t error;
    OWNED_JSON *json = json_loads(text, 0, &error);
    json_int_t format = json_integer_value(json_object_get(json, "format"));
    bool is_known = format >= 1 && format <= RESULT_FORMAT;

    decode_fields(is_known ? json : NULL, schema, object, style);
    return is_known     ? true
           : !json      ? fail(problem, "%s", error.text)
           : format < 1 ? fail(problem, "it has no format version")
                        : fail(problem, "it has format %d, and this release reads up to %d",
                               (int)format, RESULT_FORMAT);
}

bool schema_load(const char *directory, const char *name, const schema_t *schema, void *object,
                 problem_t *problem)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autofree char *text = file_read(path, SIZE_MAX / 8, NULL);
    int error = errno;

    if (schema_read(or_empty(text), STYLE_DOCUMENT, schema, object, problem)) {
        return true;
    }
    return text ? fail_within(problem, "cannot read %s", path)
                : fail(problem, "cannot read %s: %s", path, strerror(error));
}
