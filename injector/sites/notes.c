#include "injector/sites/notes.h"

#include "injector/runtime/pointer_map.h"
#include "injector/runtime/rank.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FIRST_ROOM = 8 << 10, NOTE_ALIGNMENT = 8 };

typedef struct known_module {
    const module_note_t *note;
    struct known_module *next;
} known_module_t;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static char file_path[PATH_MAX], *mapping;
static size_t used = sizeof(sites_head_t), room;
static sites_head_t unread_head;
sites_head_t *notes_head = &unread_head;

/* The whole is mapped at once, and the file grows under it. Its space is taken before it is used,
 * so that a full disk is no SIGBUS. */
static bool grow(size_t wanted)
{
    int file = wanted <= MAX_SITES_BYTES ? open(file_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;

    if (file >= 0 && posix_fallocate(file, 0, (off_t)wanted) == 0) {
        void *memory =
            mapping ? mapping
                    : mmap(NULL, MAX_SITES_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

        mapping = memory == MAP_FAILED ? NULL : memory;
        room = mapping ? wanted : 0;
    }
    if (file >= 0) {
        close(file);
    }
    return room == wanted;
}

void notes_open(const char *run_dir)
{
    snprintf(file_path, sizeof(file_path), "%s/" SITES_PREFIX "%d.%d", run_dir, rank_self,
             getpid());
    if (grow(FIRST_ROOM)) {
        notes_head = (sites_head_t *)mapping;
    }
}

bool notes_are_kept(void)
{
    return mapping && !notes_head->is_cut;
}

void *notes_add(note_kind_t kind, const void *note, size_t size)
{
    size_t padded = (size + NOTE_ALIGNMENT - 1) & -(size_t)NOTE_ALIGNMENT;

    pthread_mutex_lock(&lock);
    if (notes_are_kept() && used + padded > room && !grow(2 * room)) {
        notes_head->is_cut = true;
    }

    note_t *copy = notes_are_kept() ? (note_t *)(mapping + used) : allocate(padded);

    used += padded;
    memcpy(copy + 1, (const note_t *)note + 1, size - sizeof(note_t));
    copy->size = (uint32_t)padded;
    __atomic_store_n(&copy->kind, kind, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&lock);
    return copy;
}

uint32_t notes_offset(const void *note)
{
    return (uint32_t)((uintptr_t)note - (uintptr_t)mapping);
}

typedef struct {
    uint64_t address;
    union {
        module_note_t note;
        char bytes[sizeof(module_note_t) + PATH_MAX];
    };
} sought_t;

static int take_if_holder(struct dl_phdr_info *library, size_t size, void *context)
{
    sought_t *sought = context;

    (void)size;
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        uint64_t start = library->dlpi_addr + segment->p_vaddr;

        if (segment->p_type == PT_LOAD && sought->address - start <= segment->p_memsz) {
            sought->note = (module_note_t){.bias = library->dlpi_addr,
                                           .start = start,
                                           .end = start + segment->p_memsz,
                                           .is_program = !*library->dlpi_name};
            return realpath(*library->dlpi_name ? library->dlpi_name : "/proc/self/exe",
                            sought->bytes + offsetof(module_note_t, path)) != NULL;
        }
    }
    return 0;
}

const module_note_t *notes_module_at(uint64_t address)
{
    static known_module_t *_Atomic modules;

    for (const known_module_t *known = modules; known; known = known->next) {
        if (address >= known->note->start && address <= known->note->end) {
            return known->note;
        }
    }

    sought_t *sought = allocate(sizeof(*sought));
    known_module_t *known = NULL;

    sought->address = address;
    if (dl_iterate_phdr(take_if_holder, sought)) {
        known = allocate(sizeof(*known));
        known->note = notes_add(NOTE_MODULE, &sought->note,
                                sizeof(module_note_t) + strlen(sought->note.path) + 1);
        known->next = modules;
        while (!atomic_compare_exchange_weak(&modules, &known->next, known)) {
        }
    }
    free(sought);
    return known ? known->note : NULL;
}
