/* A schema lists a struct's fields once, and from that the struct is written, read, copied and
 * freed. A field's JSON key is its name in C, and its kind comes from its type.
 *
 * A struct owns all that it points to. After schema_fill(), and after reading, no text is NULL. */
#ifndef CHAOS_BASE_SCHEMA_H
#define CHAOS_BASE_SCHEMA_H

#include "runner/base/list.h"

#include <stddef.h>

typedef enum {
    FIELD_BOOL,
    FIELD_INT32,
    FIELD_INT64,
    FIELD_REAL,
    FIELD_TEXT,
    FIELD_ENUM,   /* written by its name */
    FIELD_COUNTS, /* an int64_t for each name, written as an object of those that are not 0 */
    FIELD_STRUCT
} field_kind_t;

enum {
    AS_LIST = 1 << 0,
    OPTIONAL = 1 << 1, /* left out when it is zero or empty */
    NULLABLE = 1 << 2, /* null when it is negative or empty */
    KEYED = 1 << 3,    /* a list of structs, written as an object with their first field as key */
    INTERNAL_ONLY = 1 << 4 /* it passes between our own processes, and is never stored */
};

typedef struct schema schema_t;

typedef struct {
    const char *key;
    size_t offset;
    field_kind_t kind;
    unsigned flags;
    const schema_t *schema;
    const char *const *names; /* ended by NULL */
} field_t;

struct schema {
    size_t size, count;
    const field_t *fields;
};

/* clang-format off */
#define KIND_OF(value) _Generic(value, bool: FIELD_BOOL, int32_t: FIELD_INT32, \
                                int64_t: FIELD_INT64, double: FIELD_REAL, char *: FIELD_TEXT)

/* These make the rows of SCHEMA(). SELF must name the struct. */
#define FIELD_AT(name)               #name, offsetof(SELF, name)
#define VALUE(name, flags)           {FIELD_AT(name), KIND_OF(((SELF *)0)->name), flags, NULL, NULL}
#define VALUES(name, flags)          {FIELD_AT(name), KIND_OF(*((SELF *)0)->name.items), AS_LIST | (flags), NULL, NULL}
#define ENUM(name, names, flags)     {FIELD_AT(name), FIELD_ENUM, flags, NULL, names}
#define COUNTS(name, names)          {FIELD_AT(name), FIELD_COUNTS, 0, NULL, names}
#define STRUCT(name, schema, flags)  {FIELD_AT(name), FIELD_STRUCT, flags, &(schema), NULL}
#define STRUCTS(name, schema, flags) {FIELD_AT(name), FIELD_STRUCT, AS_LIST | (flags), &(schema), NULL}
#define SCHEMA(...) \
    {sizeof(SELF), sizeof((field_t[]){__VA_ARGS__}) / sizeof(field_t), (const field_t[]){__VA_ARGS__}}
/* clang-format on */

typedef enum {
    STYLE_DOCUMENT, /* indented, with its format */
    STYLE_LINE,     /* on one line, with its format */
    STYLE_INTERNAL  /* on one line, with every field and every byte of its texts */
} style_t;

void schema_fill(const schema_t *schema, void *object);
/* Frees what the object owns, and zeroes it. */
void schema_clear(const schema_t *schema, void *object);
/* `copy` must be zeroed. */
void schema_copy(const schema_t *schema, void *copy, const void *object);

/* It ends with a newline. The caller frees it. */
char *schema_write(const schema_t *schema, const void *object, style_t style);
void schema_print(FILE *out, const schema_t *schema, const void *object);
bool schema_save(const char *directory, const char *name, const schema_t *schema,
                 const void *object, problem_t *problem);

/* Both fill a zeroed object, also when they fail. They refuse a format that is missing or later
 * than this release's. */
bool schema_read(const char *text, style_t style, const schema_t *schema, void *object,
                 problem_t *problem);
bool schema_load(const char *directory, const char *name, const schema_t *schema, void *object,
                 problem_t *problem);

#endif
