/* Correct: unmaps a region of a registration cache of its own, and counts the deregistrations. */
#include "mpi-jobs/plain_ucp.h"

#include <sys/mman.h>
#include <ucm/api/ucm.h>
#include <ucp/api/ucp_version.h>
#include <ucs/memory/rcache.h>

enum { PAGE = 4096 };

static int deregistered;

static ucs_status_t on_register(void *context, ucs_rcache_t *cache, void *argument,
                                ucs_rcache_region_t *region, uint16_t flags)
{
    (void)context, (void)cache, (void)argument, (void)region, (void)flags;
    return UCS_OK;
}

static void on_deregister(void *context, ucs_rcache_t *cache, ucs_rcache_region_t *region)
{
    (void)context, (void)cache, (void)region;
    deregistered++;
}

static void on_dump(void *context, ucs_rcache_t *cache, ucs_rcache_region_t *region, char *text,
                    size_t room)
{
    (void)context, (void)cache, (void)region, (void)room;
    *text = '\0';
}

static void use(ucs_rcache_t *cache, char *page)
{
    ucs_rcache_region_t *region;

#if UCP_API_MINOR < 17
    require(ucs_rcache_get(cache, page, PAGE, PROT_READ, NULL, &region), "ucs_rcache_get");
#else
    require(ucs_rcache_get(cache, page, PAGE, PAGE, PROT_READ, NULL, &region), "ucs_rcache_get");
#endif
    ucs_rcache_region_put(cache, region);
}

int main(void)
{
    static const ucs_rcache_ops_t ops = {
        .mem_reg = on_register, .mem_dereg = on_deregister, .dump_region = on_dump};
    ucs_rcache_params_t params = {.region_struct_size = sizeof(ucs_rcache_region_t),
                                  .ucm_events = UCM_EVENT_VM_UNMAPPED,
                                  .ops = &ops,
                                  .max_regions = SIZE_MAX,
                                  .max_size = SIZE_MAX,
                                  .max_unreleased = SIZE_MAX};
    peer_t peer = peer_open(UCP_FEATURE_TAG);
    char *pages =
        mmap(NULL, 3 * (size_t)PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ucs_rcache_t *cache;

#if UCP_API_MINOR < 17
    params.alignment = params.max_alignment = PAGE;
#endif
    require(ucs_rcache_create(&params, "own", NULL, &cache), "ucs_rcache_create");
    use(cache, pages);
    munmap(pages, PAGE);
    use(cache, pages + 2 * (size_t)PAGE);

    int before = deregistered;
    ucs_rcache_destroy(cache);
    printf("%d deregistered before the close, %d after\n", before, deregistered);
    peer_close(&peer);
    return 0;
}
