/* A SPEC as words: a fault and its key=value pairs. Sweeps and shrinking edit
 * this form; spec_compile() turns it into what the ranks get. */
#ifndef CHAOS_PARSE_SPEC_H
#define CHAOS_PARSE_SPEC_H

#include "protocol/plan.h"
#include "runner/base/text.h"

typedef enum {
    /* Every fault takes these. */
    KEY_POINT,
    KEY_AT,
    KEY_SITE,
    KEY_SPARE,
    KEY_RANK,
    KEY_PEER,
    KEY_THREAD,
    KEY_MSG,
    KEY_SIZE,
    KEY_SINCE,
    KEY_PATH,
    KEY_LIFE,
    KEY_NTH,
    KEY_EVERY,
    KEY_AFTER,
    KEY_PROB,
    KEY_TIMES,
    /* A fault lists those that it takes. */
    KEY_POOL,
    KEY_NAME,
    KEY_FOR,
    KEY_UNTIL,
    KEY_UNTIL_RANK,
    KEY_UNTIL_THREAD,
    KEY_UNTIL_HIT,
    KEY_ERRNO,
    KEY_BYTES,
    KEY_BY,
    KEY_OFFSET,
    KEY_VALUE,
    KEY_INSIDE,
    KEY_PART,
    KEY_FROM,
    KEY_DIRECTION,
    KEY_DEVICE,
    KEY_JUMP,
    KEY_HOSTS,
    KEY_LAYOUT,
    KEY_LIMIT,
    KEY_WITH,
    KEY_COUNT
} spec_key_t;

enum { MAX_VALUE_LENGTH = 255 };

/* How split_hosts deals the ranks out. */
typedef enum { LAYOUT_BLOCKS, LAYOUT_CYCLIC, LAYOUT_UNEVEN, LAYOUT_COUNT } layout_t;

extern const char *const layout_names[LAYOUT_COUNT];

/* Each value is parsed once, and lasts as long as the process. Its key says which member it has. */
typedef struct {
    const char *text;
    bool is_place; /* it names a place in the code, and not points */
    union {
        uint64_t number; /* a count, an index, a time or an errno */
        int64_t amount;
        double probability;
        struct {
            uint64_t low, high; /* of sizes; I and N of a part */
        };
        rank_set_t ranks;
        number_list_t list;
        bool is_quiet;
    };
} spec_value_t;

typedef struct {
    size_t fault;
    const spec_value_t *values[KEY_COUNT]; /* NULL: not given. Equal values are one object. */
} spec_words_t;

/* NULL if the text is no value of this key. */
const spec_value_t *spec_value_parse(spec_key_t key, const char *text, problem_t *problem);

extern const char *const spec_key_names[KEY_COUNT];

/* Also checks that the SPEC compiles. */
bool spec_parse(const char *text, spec_words_t *words, problem_t *problem);

/* Fills in the fault's defaults. With `typical`, a SPEC that has no trigger
 * also gets those that show the fault on its own job. */
void spec_complete(spec_words_t *words, bool typical);

/* For words that are complete. `np` is 0 where the rank count is unknown. */
bool spec_compile(const spec_words_t *words, int np, spec_t *spec, problem_t *problem);

/* For a value that is known to be valid. An empty one takes the key away. */
PRINTF(3) void spec_set(spec_words_t *words, spec_key_t key, const char *format, ...);

void spec_set_list(spec_words_t *words, spec_key_t key, const number_list_t *list);

static inline bool spec_has(const spec_words_t *words, spec_key_t key)
{
    return words->values[key] != NULL;
}

static inline void spec_unset(spec_words_t *words, spec_key_t key)
{
    words->values[key] = NULL;
}

/* Empty if it is not given. */
static inline const char *spec_word(const spec_words_t *words, spec_key_t key)
{
    return spec_has(words, key) ? words->values[key]->text : "";
}

/* Its `for`: FOREVER, a time, or 0 if it has none. */
uint64_t spec_duration(const spec_words_t *words);

bool spec_has_trigger(const spec_words_t *words);
bool spec_takes(size_t fault, spec_key_t key);

/* Does this value of this key name a place in the code, and not points? */
bool spec_names_place(spec_key_t key, const char *value);

/* False for a filter or trigger that would make ranks differ where they must not. */
bool spec_key_fits(size_t fault, spec_key_t key);
fault_class_t spec_class(const spec_words_t *words);

/* The caller frees it. */
char *spec_text(const spec_words_t *words);

#endif
