#include "injector/ucx/wire.h"

#include "runner/base/unit.h"

UNIT(an_ats_has_the_size_of_its_rts)
{
    ucp_rndv_rts_hdr_t rts = {.tag = 7, .req_id = 0x1000, .size = 1 << 20};
    ucp_reply_hdr_t ats = {.req_id = rts.req_id}, other = {.req_id = 0x2000};

    wire_log(EVENT_RECEIVED, AM_ID_RNDV_RTS, NO_PEER, &rts, sizeof(rts));
    assert_int_equal(wire_transfer_size(AM_ID_RNDV_ATS, &ats, sizeof(ats)), rts.size);
    assert_int_equal(wire_transfer_size(AM_ID_RNDV_ATS, &other, sizeof(other)), sizeof(other));
    assert_int_equal(wire_transfer_size(AM_ID_RNDV_RTS, &rts, sizeof(rts) - 1), 0);
    assert_int_equal(wire_message(AM_ID_AM_MIDDLE_PSN), MESSAGE_USER);
}

UNIT(an_address_of_either_version_names_its_rank)
{
    uint8_t first[16] = {0x20}, second[16] = {0x01, 0x02}, foreign[16] = {0x20, 5};

    rank_count = 300;
    rank_self = 257;

    uint64_t uuid = wire_stamp_uuid(0x123456789, 3);
    memcpy(first + 1, &uuid, sizeof(uuid));
    memcpy(second + 2, &uuid, sizeof(uuid));
    assert_int_equal(wire_owner_of_address(first).rank, 257);
    assert_int_equal(wire_owner_of_address(second).rank, 257);
    assert_int_equal(wire_owner_of_address(second).worker, 3);
    assert_int_equal(wire_owner_of_address(foreign).rank, NO_PEER);
    assert_int_equal(wire_owner_of_wireup(first, sizeof(first)).rank, NO_PEER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_ats_has_the_size_of_its_rts),
        cmocka_unit_test(an_address_of_either_version_names_its_rank)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
