/* The modules that follow a buffer, in the real life cycle, over a fake ABI that has only bytes. */
#include "injector/mpi/device.h"
#include "injector/mpi/held.h"
#include "injector/mpi/operation.h"
#include "runner/base/unit.h"

enum { BYTE = 1, COMM = 2, SIZE = 8 };

extern const module_t audit_buffers_module, late_data_module, late_completion_module,
    unbuffered_send_module;
const module_t *const module_list[] = {&audit_buffers_module, &late_data_module,
                                       &late_completion_module, &unbuffered_send_module, NULL};
bool modules_audit;

static jmp_buf on_violation;
static bool is_in_device, has_completed;
static const void *sent_synchronously;
static handle_t request;

const effect_t *module_hits(call_t call, uint64_t site, point_t point, uint64_t size,
                            action_t action, firing_t *firing)
{
    static const effect_t for_long = {.duration = 3600 * SECOND};

    (void)call, (void)site, (void)size, (void)action, (void)firing;
    return point_is_armed(point) ? &for_long : NULL;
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

void module_buffer_written(const operation_t *operation)
{
    module_violation(operation->call, operation->site, "", "written");
}

object_t *objects_find(handle_t handle)
{
    (void)handle;
    return NULL;
}

bool held_accepts(const operation_t *operation, const mpi_call_t *call)
{
    (void)operation, (void)call;
    return false;
}

void held_add(const operation_t *operation, mpi_call_t *call, const shadow_t *copy)
{
    (void)operation, (void)call, (void)copy;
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

static bool is_complete(handle_t handle)
{
    (void)handle;
    return has_completed;
}

static int reset(void **state)
{
    static record_t own_record;

    (void)state;
    record = &own_record;
    abi = (abi_t){
        .handle_mask = UINTPTR_MAX, .no_process = -2, .in_place = &abi, .is_complete = is_complete};
    mpi = (mpi_functions_t){.Type_size_x = size_of,
                            .Type_get_extent = extent_of,
                            .Type_get_envelope = envelope_of,
                            .Issend = send_synchronously};
    for (size_t point = 0; point < POINT_MAX; point++) {
        point_gates[point] = 0;
    }
    modules_audit = is_in_device = has_completed = false;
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
    assert_null(operation_post(&call));
    assert_ptr_equal(call.args.in, data);
    assert_string_equal(data, "0123456");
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

#define TEST(name) cmocka_unit_test_setup(name, reset)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(late_data_delivers_at_each_completion_and_keeps_what_a_short_message_leaves),
        TEST(a_buffer_in_a_device_is_left_alone),
        TEST(a_source_must_not_change_unless_its_request_was_freed),
        TEST(a_result_overlaps_another_only_while_that_is_pending),
        TEST(an_unbuffered_send_goes_from_a_copy_so_that_it_can_be_cancelled),
        TEST(a_late_completion_is_withheld_after_mpi_is_done)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
