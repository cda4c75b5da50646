/* The modules in the real life cycle, over a fake ABI that has only bytes, one communicator and one
 * window. */
#include "injector/mpi/epochs.h"
#include "injector/mpi/held.h"
#include "injector/mpi/orphans.h"
#include "injector/mpi/requests.h"
#include "injector/runtime/device.h"
#include "runner/base/unit.h"

enum { BYTE = 1, COMM, WINDOW, SUM, SIZE = 8, PEER = 1, RANKS = 3, MOST_ISSUED = 8192 };

extern const module_t audit_buffers_module, audit_partitions_module, audit_leftovers_module,
    late_data_module, late_put_module, late_probe_module, late_completion_module,
    unbuffered_send_module;
static const module_t *const tested[] = {
    &audit_buffers_module,   &audit_partitions_module, &audit_leftovers_module,
    &late_data_module,       &late_put_module,         &late_probe_module,
    &late_completion_module, &unbuffered_send_module,  NULL};
bool modules_audit;
request_t *_Atomic request_buckets[REQUEST_BUCKETS];

static jmp_buf on_violation;
static bool is_in_device, has_completed, has_message;
static const void *sent_synchronously;
static handle_t request;
static object_t world, window;
static uint64_t hold;
static size_t looks, ended;

/* The one-sided operations that have reached MPI, in their order. */
static struct {
    intptr_t at;
    char first_byte;
} issued[MOST_ISSUED];
static size_t issued_count;

const effect_t *module_hits(call_t call, uint64_t site, point_t point, uint64_t size,
                            action_t action, firing_t *firing)
{
    static effect_t effect;

    effect.duration = hold;
    (void)call, (void)site, (void)size, (void)action, (void)firing;
    return point_is_armed(point) ? &effect : NULL;
}

bool module_fires(const mpi_call_t *call, point_t point, uint64_t size, action_t action)
{
    return module_hits(call->call, call->site, point, size, action, NULL);
}

bool module_is_asked(point_t point, action_t action)
{
    (void)action;
    return point_is_armed(point);
}

void module_violation(call_t call, uint64_t site, const char *remedy, const char *format, ...)
{
    (void)call, (void)site, (void)remedy, (void)format;
    longjmp(on_violation, 1);
}

void module_breach(breach_t breach, call_t call, uint64_t site, const char *remedy,
                   const char *format, ...)
{
    (void)breach;
    module_violation(call, site, remedy, "%s", format);
}

void module_buffer_written(const operation_t *operation)
{
    module_violation(operation->call, operation->site, "", "written");
}

object_t *objects_find(handle_t handle)
{
    return handle == COMM ? &world : handle == WINDOW ? &window : NULL;
}

object_t *objects_next(const object_t *object)
{
    return !object ? &world : object == &world ? &window : NULL;
}

handle_t requests_make_complete(const status_t *status)
{
    (void)status;
    abort();
}

void device_look_for_drivers(void)
{
}

const char *device_objection(const void *address)
{
    (void)address;
    return is_in_device ? "it is in a device" : NULL;
}

static int size_of(handle_t type, int64_t *size)
{
    *size = type == BYTE;
    return MPI_SUCCESS;
}

static int extent_of(handle_t type, intptr_t *lower, intptr_t *extent)
{
    *lower = 0;
    *extent = type == BYTE;
    return MPI_SUCCESS;
}

static int envelope_of(handle_t type, int *integers, int *addresses, int *types, int *combiner)
{
    *integers = *addresses = *types = 0;
    *combiner = type == BYTE ? abi.combiner_named : -1;
    return MPI_SUCCESS;
}

static int send_synchronously(const void *data, int count, handle_t type, int peer, int tag,
                              handle_t comm, void *made)
{
    (void)count, (void)type, (void)peer, (void)tag, (void)comm, (void)made;
    sent_synchronously = data;
    return MPI_SUCCESS;
}

static int put(const void *data, int count, handle_t type, int peer, intptr_t at, int target_count,
               handle_t target_type, handle_t handle)
{
    (void)count, (void)type, (void)peer, (void)target_count, (void)target_type, (void)handle;
    assert_true(issued_count < MOST_ISSUED);
    issued[issued_count].at = at;
    issued[issued_count++].first_byte = *(const char *)data;
    return MPI_SUCCESS;
}

static int accumulate(const void *data, int count, handle_t type, int peer, intptr_t at,
                      int target_count, handle_t target_type, handle_t op, handle_t handle)
{
    (void)op;
    return put(data, count, type, peer, at, target_count, target_type, handle);
}

static int probe(int peer, int tag, handle_t comm, int *found, status_t *status)
{
    (void)peer, (void)tag, (void)comm;
    *found = has_message;
    *status = (status_t){{PEER, 0}};
    return MPI_SUCCESS;
}

static int count_of(const status_t *status, handle_t type, int *count)
{
    (void)status, (void)type;
    *count = SIZE;
    return MPI_SUCCESS;
}

static int reduce_alone(const void *out, void *in, int count, handle_t type, handle_t op,
                        handle_t comm)
{
    (void)out, (void)in, (void)count, (void)type, (void)op, (void)comm;
    return MPI_SUCCESS;
}

static int succeed(const mpi_call_t *call)
{
    (void)call;
    return MPI_SUCCESS;
}

/* A request is complete once all are, or if its handle is odd. */
static bool is_complete(handle_t handle)
{
    looks++;
    return has_completed || handle % 2;
}

static int reset(void **state)
{
    static record_t own_record;
    static board_t own_board;
    static comm_entry_t entries[] = {{.handle = COMM, .id = 1}, {.handle = WINDOW, .id = 2}};

    (void)state;
    record = &own_record;
    record->head.world_size = RANKS;
    board = &own_board;
    rank_self = 0;
    world = (object_t){.entry = &entries[0], .is_comm = true};
    window = (object_t){.entry = &entries[1], .window = {.open_epochs = 1}};
    abi = (abi_t){.handle_mask = UINTPTR_MAX,
                  .tag_word = 1,
                  .any_source = -1,
                  .no_process = -2,
                  .in_place = &abi,
                  .is_complete = is_complete};
    mpi = (mpi_functions_t){.Type_size_x = size_of,
                            .Type_get_extent = extent_of,
                            .Type_get_envelope = envelope_of,
                            .Issend = send_synchronously,
                            .Iprobe = probe,
                            .Get_count = count_of,
                            .Allreduce = reduce_alone,
                            .Put = put,
                            .Accumulate = accumulate};
    for (size_t point = 0; point < POINT_MAX; point++) {
        point_gates[point] = 0;
    }
    modules_audit = is_in_device = has_completed = has_message = false;
    issued_count = looks = ended = 0;
    hold = 3600 * SECOND;
    operations_use(tested);
    operations_start();
    return 0;
}

static mpi_call_t receive(call_t call, char *data)
{
    return (mpi_call_t){
        .call = call,
        .args = {.in = data, .in_count = SIZE, .in_type = BYTE, .comm = COMM, .request = &request}};
}

static mpi_call_t send(const char *data)
{
    return (mpi_call_t){
        .call = CALL_MPI_Isend,
        .args = {
            .out = data, .out_count = SIZE, .out_type = BYTE, .comm = COMM, .request = &request}};
}

static bool release_is_refused(operation_t *operation)
{
    if (setjmp(on_violation)) {
        /* The later modules must hear of its end too. */
        operation->is_active = operation->is_abandoned = true;
        operation->holders = 1;
        operation_release(operation);
        return true;
    }
    operation_release(operation);
    return false;
}

static bool post_is_refused(mpi_call_t call)
{
    if (setjmp(on_violation)) {
        return true;
    }
    operation_release(operation_post(&call));
    return false;
}

static bool finalize_is_refused(void)
{
    if (setjmp(on_violation)) {
        return true;
    }
    modules_finalize(true);
    return false;
}

static mpi_call_t update(const char *data, int target, int64_t at, handle_t op)
{
    return (mpi_call_t){.call = op ? CALL_MPI_Accumulate : CALL_MPI_Put,
                        .make = succeed,
                        .args = {.out = data,
                                 .out_count = SIZE,
                                 .out_type = BYTE,
                                 .peer = target,
                                 .at = at,
                                 .target_count = SIZE,
                                 .target_type = BYTE,
                                 .op = op,
                                 .win = WINDOW}};
}

static bool access_is_refused(mpi_call_t call)
{
    if (setjmp(on_violation)) {
        windows_unlock(); /* the audit of conflicts holds the lock */
        return true;
    }

    operation_t *operation = operation_post(&call);
    epochs_access(operation, &call);
    operation_release(operation);
    return false;
}

static void synchronise(call_t call, int target)
{
    epochs_synchronise(
        &(mpi_call_t){.call = call, .make = succeed, .args = {.win = WINDOW, .peer = target}},
        &window);
}

static int make_probe(const mpi_call_t *call)
{
    return probe(call->args.peer, call->args.tag, call->args.comm, call->args.flag,
                 call->args.status);
}

static bool program_finds_message(void)
{
    int found = -1;
    mpi_call_t call = {.call = CALL_MPI_Iprobe,
                       .make = make_probe,
                       .args = {.comm = COMM, .peer = PEER, .flag = &found}};

    modules_before(&call);
    call.make(&call);
    modules_after(&call);
    return found;
}

UNIT(late_data_delivers_at_each_completion_and_keeps_what_a_short_message_leaves)
{
    char data[SIZE] = "0123456";
    mpi_call_t call = receive(CALL_MPI_Recv_init, data);

    point_gates[POINT_MPI_RESULT] = 1;
    operation_t *operation = operation_post(&call);
    assert_string_equal(data, "0123456");
    for (int letter = 'a'; letter <= 'b'; letter++) {
        operation_start(operation);
        *(char *)call.args.in = (char)letter;
        assert_true(*data != letter && data[1] != '1');
        operation_complete(operation);
        assert_int_equal(*data, letter);
        assert_string_equal(data + 1, "123456");
    }
    operation_release(operation);
}

UNIT(a_buffer_in_a_device_is_left_alone)
{
    char data[SIZE] = "0123456";
    mpi_call_t call = receive(CALL_MPI_Irecv, data);

    point_gates[POINT_MPI_RESULT] = modules_audit = is_in_device = true;
    operation_t *operation = operation_post(&call);
    assert_ptr_equal(call.args.in, data);
    assert_string_equal(data, "0123456");
    operation_release(operation);
}

UNIT(a_source_must_not_change_unless_its_request_was_freed)
{
    char data[SIZE] = "";

    modules_audit = true;
    for (int is_freed = 0; is_freed <= 1; is_freed++) {
        mpi_call_t call = send(data);
        operation_t *operation = operation_post(&call);

        if (is_freed) {
            operation_abandon(operation);
        }
        data[SIZE - 1]++;
        assert_int_equal(release_is_refused(operation), !is_freed);
    }
}

UNIT(a_result_overlaps_another_only_while_that_is_pending)
{
    char data[2 * SIZE] = "";
    mpi_call_t call = receive(CALL_MPI_Irecv, data);

    modules_audit = true;
    operation_t *first = operation_post(&call);
    assert_false(post_is_refused(receive(CALL_MPI_Irecv, data + SIZE)));
    assert_true(post_is_refused(receive(CALL_MPI_Irecv, data + SIZE - 1)));
    assert_true(post_is_refused(send(data)));
    operation_release(first);
    assert_false(post_is_refused(receive(CALL_MPI_Irecv, data + SIZE - 1)));
}

UNIT(an_unbuffered_send_goes_from_a_copy_so_that_it_can_be_cancelled)
{
    char data[SIZE] = "0123456";
    mpi_call_t call = send(data);

    point_gates[POINT_MPI_STANDARD_SEND] = 1;
    operation_t *operation = operation_post(&call);
    call.make(&call);
    assert_ptr_not_equal(sent_synchronously, data);
    assert_string_equal(sent_synchronously, data);
    operation_cancel(operation);
    assert_true(operation->is_excused);
    operation_release(operation);
}

UNIT(a_late_completion_is_withheld_after_mpi_is_done)
{
    mpi_call_t call = send("0123456");

    assert_null(operation_post(&call));
    point_gates[POINT_MPI_REQUEST] = has_completed = true;
    operation_t *operation = operation_post(&call);
    assert_true(operation_is_withheld(operation, false));
    operation_release(operation);
}

UNIT(a_late_completion_is_due_after_its_time_and_a_look_ends_it)
{
    mpi_call_t call = send("0123456");

    point_gates[POINT_MPI_REQUEST] = true;
    hold = 1;
    operation_t *brief = operation_post(&call);
    hold = 3600 * SECOND;
    operation_t *lasting = operation_post(&call);

    assert_true(operation_is_withheld(brief, false)); /* its time starts when MPI is done */
    has_completed = true;
    operation_is_withheld(brief, false);
    clock_sleep(1);
    assert_false(operation_is_withheld(brief, false));
    assert_true(operation_is_withheld(lasting, false));
    modules_before(&(mpi_call_t){.call = CALL_MPI_Request_get_status, .args.handle = 2});
    assert_false(operation_is_withheld(lasting, false));
    modules_before(&call);
    operation_release(brief);
    operation_release(lasting);
}

UNIT(a_late_put_is_a_copy_that_waits_for_a_flush_of_its_target)
{
    char data[SIZE] = "a";

    point_gates[POINT_MPI_UPDATE] = true;
    assert_false(access_is_refused(update(data, PEER, 0, 0)));
    synchronise(CALL_MPI_Win_flush_local, PEER);
    *data = 'b';
    synchronise(CALL_MPI_Win_flush, PEER + 1);
    assert_int_equal(issued_count, 0);
    synchronise(CALL_MPI_Win_flush, PEER);
    assert_int_equal(issued_count, 1);
    assert_int_equal(issued[0].first_byte, 'a');
}

UNIT(a_full_queue_issues_its_oldest_and_accumulates_keep_their_order)
{
    size_t count = 0;

    point_gates[POINT_MPI_UPDATE] = true;
    while (issued_count < 2 && count < MOST_ISSUED) {
        assert_false(access_is_refused(update("0123456", PEER, (int64_t)count++, SUM)));
    }
    assert_int_equal(issued_count, 2);
    synchronise(CALL_MPI_Win_flush, PEER);
    assert_int_equal(issued_count, count);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(issued[i].at, i);
    }
}

UNIT(a_probe_misses_only_a_message_that_the_program_has_not_seen)
{
    mpi_call_t taken = {.call = CALL_MPI_Recv, .args = {.comm = COMM, .peer = PEER}};

    point_gates[POINT_MPI_PROBE] = has_message = true;
    hold = 0;
    assert_true(program_finds_message());
    hold = 3600 * SECOND;
    assert_true(program_finds_message());
    modules_after(&taken);
    assert_false(program_finds_message()); /* the next one with that envelope */
}

UNIT(no_request_access_or_message_may_be_left_at_the_end)
{
    mpi_call_t call = send("0123456");

    modules_audit = true;
    operation_t *operation = operation_post(&call);
    assert_true(finalize_is_refused());
    operation_abandon(operation);
    assert_false(finalize_is_refused());
    operation_release(operation);

    assert_false(access_is_refused(update("0123456", PEER, 0, 0)));
    assert_true(finalize_is_refused());
    synchronise(CALL_MPI_Win_unlock, PEER);
    assert_false(finalize_is_refused());

    has_message = true;
    assert_true(finalize_is_refused());
}

UNIT(only_a_partition_that_is_ready_must_not_change)
{
    char data[2 * SIZE] = "";

    modules_audit = true;
    for (int changed = 0; changed <= 1; changed++) {
        mpi_call_t call = send(data);

        call.call = CALL_MPI_Psend_init;
        call.args.parts = 2;
        operation_t *operation = operation_post(&call);
        operation_start(operation);
        operation_hand_over(operation, 1);
        data[changed ? SIZE : SIZE - 1]++;
        operation_hand_over(operation, 0);
        assert_int_equal(release_is_refused(operation), changed);
    }
}

static void end_orphan(operation_t *orphan)
{
    ended++;
    free(orphan);
}

UNIT(of_freed_receives_with_one_envelope_only_the_first_are_looked_at)
{
    enum { ORPHANS = 10000, OVERTAKER = 3, OTHER_TAG = ORPHANS - 1 };

    for (int i = 0; i < ORPHANS; i++) {
        operation_t *orphan = allocate(sizeof(*orphan));

        *orphan = (operation_t){
            .call = CALL_MPI_Irecv, .object = &world, .request = i == OVERTAKER || i == OTHER_TAG};
        orphans_note_start(orphan);
        orphans_adopt(orphan, i == OTHER_TAG);
    }
    assert_false(orphans_are_crowded());
    orphans_serve(end_orphan);
    assert_int_equal(ended, 2);
    assert_true(looks < ORPHANS / 10);
    has_completed = true;
    orphans_serve(end_orphan);
    assert_int_equal(ended, ORPHANS);
}

UNIT(a_hash_changes_with_each_byte_of_any_length)
{
    char data[80] = "";

    for (size_t length = 1; length <= sizeof(data); length++) {
        buffer_t buffer = {data, length, .is_open = true};
        uint64_t hash = buffer_hash(&buffer);

        for (size_t i = 0; i < length; i++) {
            data[i] = 1;
            assert_int_not_equal(buffer_hash(&buffer), hash);
            data[i] = 0;
        }
    }
}

#define TEST(name) cmocka_unit_test_setup(name, reset)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(late_data_delivers_at_each_completion_and_keeps_what_a_short_message_leaves),
        TEST(a_buffer_in_a_device_is_left_alone),
        TEST(a_source_must_not_change_unless_its_request_was_freed),
        TEST(a_result_overlaps_another_only_while_that_is_pending),
        TEST(an_unbuffered_send_goes_from_a_copy_so_that_it_can_be_cancelled),
        TEST(a_late_completion_is_withheld_after_mpi_is_done),
        TEST(a_late_completion_is_due_after_its_time_and_a_look_ends_it),
        TEST(a_late_put_is_a_copy_that_waits_for_a_flush_of_its_target),
        TEST(a_full_queue_issues_its_oldest_and_accumulates_keep_their_order),
        TEST(a_probe_misses_only_a_message_that_the_program_has_not_seen),
        TEST(no_request_access_or_message_may_be_left_at_the_end),
        TEST(only_a_partition_that_is_ready_must_not_change),
        TEST(of_freed_receives_with_one_envelope_only_the_first_are_looked_at),
        TEST(a_hash_changes_with_each_byte_of_any_length)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
