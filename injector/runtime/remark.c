#include "injector/runtime/remark.h"

#include "injector/runtime/rank.h"
#include "injector/runtime/visit.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void remark_locate(remark_t *remark, uint64_t site)
{
    struct link_map *module = NULL;
    Dl_info found;

    memset(remark->module, 0, sizeof(remark->module));
    if (!dladdr1((void *)(uintptr_t)site, &found, (void **)&module, RTLD_DL_LINKMAP)) {
        return;
    }
    remark->offset = site - module->l_addr;
    if (*module->l_name) {
        strncpy(remark->module, module->l_name, sizeof(remark->module) - 1);
    } else if (readlink("/proc/self/exe", remark->module, sizeof(remark->module) - 1) < 0) {
        remark->module[0] = '\0';
    }
}

void remark_write(remark_kind_t kind, const char *call, uint64_t site, uint32_t spec,
                  const char *format, ...)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static uint64_t located[REMARK_COUNT];
    static const origin_t *origins[REMARK_COUNT];
    remark_t *remark = &record->head.remarks[kind];
    va_list arguments;

    pthread_mutex_lock(&lock);
    if (located[kind] != site) {
        located[kind] = site;
        remark_locate(remark, site);
    }
    const origin_t *origin = thread_state.visit ? thread_state.visit->origin : NULL;

    if (origin != origins[kind]) {
        origins[kind] = origin;
        record->head.origins[kind] = origin ? *origin : (origin_t){0};
    }
    remark->spec = spec;
    strncpy(remark->call, call, sizeof(remark->call) - 1);
    va_start(arguments, format);
    vsnprintf(remark->text, sizeof(remark->text), format, arguments);
    va_end(arguments);
    remark->time = clock_now();
    pthread_mutex_unlock(&lock);
}
