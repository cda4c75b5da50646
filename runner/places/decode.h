/* Decodes functions, and says how each instruction can run behind a trap. arch/ defines it. */
#ifndef CHAOS_PLACES_DECODE_H
#define CHAOS_PLACES_DECODE_H

#include "protocol/places.h"
#include "runner/base/list.h"
#include "runner/places/module.h"

typedef struct {
    code_site_t site;
    bool leaves;         /* it returns, or jumps out of the function */
    bool opens_window;   /* the one before it is a call, or touches memory outside the stack */
    bool stores_pointer; /* it is mov [base], source */
} instruction_t;

typedef LIST_OF(instruction_t) instructions_t;

/* A function with bytes that are no instruction gives only its first. The caller frees the items.
 */
instructions_t decode_function(const module_t *module, const function_t *function);

/* What one instruction does to memory. */
typedef struct {
    uint8_t size; /* of the bytes that it surely touches */
    bool is_atomic;
    bool is_tested;   /* a branch soon depends on what it loads, as in a loop that polls */
    bool may_be_idle; /* the compiler may have loaded ahead of a condition, and drop the value */
} memory_use_t;

/* `code` starts at that instruction. */
memory_use_t decode_memory_use(const uint8_t *code, size_t size);

/* The symbols of such functions so far. */
extern strings_t undecoded_functions;

#endif
