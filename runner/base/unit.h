/* cmocka, with the headers that it needs before it. */
#ifndef CHAOS_BASE_UNIT_H
#define CHAOS_BASE_UNIT_H

/* clang-format off */
#include <stddef.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
/* clang-format on */

#undef fail /* ours reports a problem */
#define UNIT(name) static void name(__attribute__((unused)) void **state)

#endif
