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

/* The symbols of such functions so far. */
extern strings_t undecoded_functions;

#endif
