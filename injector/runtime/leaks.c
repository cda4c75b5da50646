#include "injector/runtime/leaks.h"

#include <dlfcn.h>

static void (*disable)(void), (*enable)(void);

void leaks_start(void)
{
    disable = (void (*)(void))dlsym(RTLD_DEFAULT, "__lsan_disable");
    enable = (void (*)(void))dlsym(RTLD_DEFAULT, "__lsan_enable");
}

void leaks_excuse(bool is_on)
{
    if (disable && enable) {
        (is_on ? disable : enable)();
    }
}
