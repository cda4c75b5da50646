#include "runner/audit/freed_sends.h"

#include "protocol/calls.h"

/* Each of the two stays empty until it is played. */
typedef struct {
    act_t send, reuse;
    instant_t received;
} freed_send_t;

struct freed_sends {
    const traces_t *traces;
    const matching_t *matching;
    vector_clock_t *const *clocks;
    GHashTable *by_event; /* of the send */
};

freed_sends_t *freed_sends_create(traces_t *traces, const matching_t *matching,
                                  vector_clock_t *const *clocks)
{
    g_autoptr(GHashTable) by_event = g_hash_table_new_full(NULL, NULL, NULL, g_free);

    EACH (trace, *traces) {
        EACH_EVENT(event, trace)
        {
            act_t send = {trace, trace_event(trace, event->kind == TRACE_REUSE ? event->link : 0)};

            if (send.event->kind && !((send.event->flags | event->flags) & TRACED_SPARED)) {
                g_hash_table_insert(by_event, (void *)send.event,
                                    g_memdup2(&(freed_send_t){.send = send}, sizeof(freed_send_t)));
            }
        }
    }
    return g_hash_table_size(by_event) == 0
               ? NULL
               : g_memdup2(&(freed_sends_t){traces, matching, clocks, g_steal_pointer(&by_event)},
                           sizeof(freed_sends_t));
}

void freed_sends_free(freed_sends_t *sends)
{
    g_hash_table_unref(sends->by_event);
    g_free(sends);
}

/* The send whose buffer this event uses again, or whose receive it ends. */
static freed_send_t *send_of(const freed_sends_t *sends, act_t act)
{
    const trace_event_t *linked = trace_event(act.trace, act.event->link);

    if (act.event->kind == TRACE_DONE && linked->kind == TRACE_RECEIVE) {
        act_t send = matching_partner(sends->matching, linked);

        return matching_is_sure(act, send) ? g_hash_table_lookup(sends->by_event, send.event)
                                           : NULL;
    }
    return act.event->kind == TRACE_REUSE ? g_hash_table_lookup(sends->by_event, linked) : NULL;
}

static void describe(const freed_send_t *send, breach_report_t *report)
{
    const char *call = call_name(send->send.event->call);
    reuse_t how = (reuse_t)send->reuse.event->tag;

    *report = (breach_report_t){
        send->send,
        send->reuse,
        how == REUSE_RETURN
            ? g_strdup_printf("the function that holds the buffer of a freed %s returned too early",
                              call)
            : g_strdup_printf("the buffer of a freed %s was %s too early", call,
                              how == REUSE_STORE ? "written" : "freed"),
        g_strdup("no message or collective had told the rank that it was received"),
        "the standard forbids this",
        "keep the request and wait for it, or leave the buffer alone until the receiver answers"};
}

/* A send whose receive is not known, or never ends, is not judged. */
bool freed_sends_play(freed_sends_t *sends, act_t act, breach_report_t *report)
{
    freed_send_t *send = send_of(sends, act);
    uint32_t trace = (uint32_t)(act.trace - sends->traces->items);
    bool is_early = false;

    if (send && act.event->kind == TRACE_DONE) {
        send->received = vector_clock_now(sends->clocks[trace], trace);
        is_early = send->reuse.event != NULL;
    } else if (send && !send->reuse.event) {
        send->reuse = act;
        is_early =
            send->received.tick && !vector_clock_has_passed(sends->clocks[trace], send->received);
    }
    if (is_early) {
        describe(send, report);
    }
    return is_early;
}
