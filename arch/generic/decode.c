/* With no traps, no instruction is a place for one. */
#include "runner/places/decode.h"

strings_t undecoded_functions;

instructions_t decode_function(const module_t *module, const function_t *function)
{
    (void)module, (void)function;
    return (instructions_t){0};
}

memory_use_t decode_memory_use(const uint8_t *code, size_t size)
{
    (void)code, (void)size;
    return (memory_use_t){.size = 1};
}
