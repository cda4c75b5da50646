/* The freedom late_write: a blocking write of MPI-IO is copied, and reaches the file only when MPI
 * promises that: at a sync or a close, or before the same rank could see its absence. A collective
 * write still takes place, with no data. Any thread may be in these hooks; the writes have a lock.
 */
#include "injector/mpi/module.h"
#include "injector/runtime/trial.h"

#include <pthread.h>
#include <stdlib.h>

/* As with a client's cache, all is written out once it is full. */
enum { CACHE_BYTES = 256 << 20, CACHE_WRITES = 4096 };

typedef struct write {
    struct write *next;
    uintptr_t file;
    int64_t start, end; /* in the units of its view */
    int count;
    handle_t type;
    buffer_t original; /* it owns the layout */
    shadow_t copy;
} write_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static write_t *oldest;
static uint64_t held_bytes, held_count;
static _Thread_local int (*make_for_real)(const mpi_call_t *call);

/* With no file, those of all. */
static void write_out(uintptr_t file)
{
    pthread_mutex_lock(&lock);
    for (write_t **place = &oldest, *each; (each = *place);) {
        if (file && each->file != file) {
            place = &each->next;
            continue;
        }
        if (mpi.File_write_at(each->file, each->start, each->copy.view.base, each->count,
                              each->type, abi.no_status) != MPI_SUCCESS) {
            trial_report(
                DOUBTS_FILE,
                "a write that late_write had put off failed, and the program was not told");
        }
        *place = each->next;
        held_bytes -= each->original.bytes;
        held_count--;
        shadow_destroy(&each->copy);
        buffer_close(&each->original);
        free(each);
    }
    pthread_mutex_unlock(&lock);
}

static void find_range(const mpi_call_t *call, const object_t *file, int64_t *start, int64_t *end)
{
    const call_args_t *args = &call->args;
    uint64_t bytes = args->out_type ? type_bytes(args->out_type, args->out_count)
                                    : type_bytes(args->in_type, args->in_count);

    *start = args->at;
    if (call_form(call->call) == FORM_AT_POINTER) {
        mpi.File_get_position(args->file, start);
    }
    *end = *start + (int64_t)(bytes / (file->unit ? file->unit : 1));
}

static bool reads_held(const mpi_call_t *call, const object_t *file)
{
    int64_t start, end;
    bool reads = false;

    find_range(call, file, &start, &end);
    pthread_mutex_lock(&lock);
    for (const write_t *each = oldest; each; each = each->next) {
        reads = reads || (each->file == call->args.file && each->start < end && start < each->end);
    }
    pthread_mutex_unlock(&lock);
    return reads;
}

static bool keep(write_t *write, const mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    extent_t source = {args->out, 1, args->out_count, args->out_type, .counts = NULL};
    write_t **last = &oldest;

    if (buffer_open(&write->original, &source) ||
        !shadow_create(&write->copy, &write->original, false)) {
        buffer_close(&write->original);
        return false;
    }
    buffer_copy(&write->copy.view, &write->original);
    write->count = write->original.layout ? 1 : (int)args->out_count;
    write->type = write->original.layout ? write->original.layout : args->out_type;
    pthread_mutex_lock(&lock);
    while (*last) {
        last = &(*last)->next;
    }
    *last = write;
    held_bytes += write->original.bytes;
    held_count++;
    pthread_mutex_unlock(&lock);
    return true;
}

static int hold(const mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    write_t *write = allocate(sizeof(*write));
    mpi_call_t empty = *call;

    *write = (write_t){.file = args->file};
    find_range(call, objects_find(args->file), &write->start, &write->end);

    int64_t length = write->end - write->start;
    if (!keep(write, call)) {
        free(write);
        write_out(args->file);
        return make_for_real(call);
    }
    empty.args.out_count = 0;

    int result = call_is_collective(call->call) ? make_for_real(&empty) : MPI_SUCCESS;
    if (call_form(call->call) == FORM_AT_POINTER) {
        mpi.File_seek(args->file, length, MPI_SEEK_CUR);
    }
    if (args->status != abi.no_status) {
        mpi.Status_set_cancelled(args->status, 0);
        mpi.Status_set_elements(args->status, abi.byte,
                                (int)type_bytes(args->out_type, args->out_count));
    }
    return result;
}

static bool may_hold(const mpi_call_t *call)
{
    uint64_t bytes = type_bytes(call->args.out_type, call->args.out_count);
    int mode = 0, is_atomic = 0;

    mpi.File_get_amode(call->args.file, &mode);
    mpi.File_get_atomicity(call->args.file, &is_atomic);
    return !is_atomic && !(mode & MPI_MODE_RDONLY) && bytes && bytes < CACHE_BYTES &&
           call->args.at >= 0 && module_fires(call, POINT_MPI_WRITE, bytes, ACTION_POSTPONE);
}

static void before(mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    const object_t *file = point_is_armed(POINT_MPI_WRITE) && (args->file || args->closed)
                               ? objects_find(call_object(call))
                               : NULL;
    bool is_placed =
        call_form(call->call) == FORM_AT_POINTER || call_form(call->call) == FORM_AT_OFFSET;

    if (!file || (call->call == CALL_MPI_File_seek && args->code != MPI_SEEK_END) ||
        (is_placed && (args->in_type ? !reads_held(call, file) : !args->out_count))) {
        return;
    }
    if (held_bytes > CACHE_BYTES || held_count > CACHE_WRITES) {
        write_out(0);
    }
    if (is_placed && args->out_type && may_hold(call)) {
        make_for_real = call->make;
        call->make = hold;
    } else {
        write_out(call_object(call));
    }
}

static void after(const mpi_call_t *call)
{
    object_t *file = call->call == CALL_MPI_File_set_view ? objects_find(call->args.file) : NULL;

    if (file) {
        file->unit = type_bytes(call->args.target_type, 1);
    }
}

static void finalize(bool has_world)
{
    (void)has_world;
    write_out(0);
}

const module_t late_write_module = {
    .fault = "late_write", .before = before, .after = after, .finalize = finalize};
