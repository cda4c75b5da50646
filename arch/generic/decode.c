/* With no traps, no instruction is a place for one. */
#include "runner/places/decode.h"

strings_t undecoded_functions;

instructions_t decode_function(const module_t *module, const function_t *function)
{
    (void)module, (void)function;
    return (instructions_t){0};
}
