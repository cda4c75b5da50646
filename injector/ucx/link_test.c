#include "injector/ucx/link.h"

#include "protocol/hash.h"
#include "runner/base/unit.h"

enum { MESSAGES = 50 };

typedef struct {
    waiting_t waiting;
    int number;
} numbered_t;

static struct uct_iface transport;
static struct uct_ep endpoint = {&transport};
static uint64_t luck;
static int delivered;

/* The transport is full now and then. */
static bool deliver(link_t *link, waiting_t *item, bool last)
{
    (void)link;
    luck = hash_mix(luck, 1);
    if (!last && luck % 3 == 0) {
        return false;
    }
    assert_int_equal(((numbered_t *)item)->number, delivered++);
    return true;
}

static link_t *open_link(void)
{
    iface_t *iface = pointer_map_get(&ifaces, &transport, sizeof(*iface));

    iface->gate = gate_of(&transport);
    iface->is_driven = true; /* by the test, and not by a worker */
    delivered = 0;
    return link_open(&endpoint, 1);
}

UNIT(messages_leave_in_order_and_never_early_whatever_their_delays)
{
    for (uint64_t seed = 0; seed < 100; seed++) {
        link_t *link = open_link();
        numbered_t messages[MESSAGES];

        luck = seed;
        for (int i = 0; i < MESSAGES; i++) {
            messages[i] =
                (numbered_t){{.due = 1 + hash_mix(seed, (uint64_t)i) % 100, .release = deliver}, i};
            link_enqueue(link, QUEUE_MESSAGES, &messages[i].waiting);
        }
        for (uint64_t now = 0; delivered < MESSAGES; now++) {
            assert_false(link_admit(link, NEED_OPERATION, NULL));
            links_send_overdue(now);
            assert_true(delivered == 0 || messages[delivered - 1].waiting.due <= now);
            assert_true(now < 1000);
        }
        assert_true(link_admit(link, NEED_FLUSH, NULL));
    }
}

UNIT(a_refusal_lasts_through_its_pending_callback)
{
    link_t *link = open_link();
    numbered_t held = {{.due = 1, .release = deliver}, 0};

    link_enqueue(link, QUEUE_MESSAGES, &held.waiting);
    link->dispatcher = &thread_state;
    assert_false(link_admit(link, NEED_FLUSH, NULL));
    link_drain(link);
    assert_false(link_admit(link, NEED_FLUSH, NULL));
    link->dispatcher = NULL;
}

UNIT(the_courier_keeps_out_while_a_thread_is_in_the_transport)
{
    link_t *link = open_link();
    numbered_t held = {{.due = 1, .release = deliver}, 0};
    INSIDE_GATE(link->iface->gate);

    link_enqueue(link, QUEUE_MESSAGES, &held.waiting);
    for (int tries = 0; tries < 20; tries++) {
        links_send_overdue(2);
    }
    assert_int_equal(delivered, 0);
    link_drain(link);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_leave_in_order_and_never_early_whatever_their_delays),
        cmocka_unit_test(a_refusal_lasts_through_its_pending_callback),
        cmocka_unit_test(the_courier_keeps_out_while_a_thread_is_in_the_transport)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
