/* What a fault does when it fires. Each point says which of these its code can carry out. */
#ifndef CHAOS_FAULTS_ACTIONS_H
#define CHAOS_FAULTS_ACTIONS_H

#include <stdint.h>

typedef enum {
    /* The runtime carries these out at any point. */
    ACTION_PAUSE,
    ACTION_FREEZE,
    ACTION_KILL,
    ACTION_SILENCE,
    /* The code at the point carries these out. */
    ACTION_FAIL,
    ACTION_REFUSE,
    ACTION_REFUSE_ONCE,
    ACTION_HOLD,
    ACTION_CLOG,
    ACTION_DUPLICATE,
    ACTION_DROP,
    ACTION_REORDER,
    ACTION_CORRUPT,
    ACTION_STALL_PEER,
    ACTION_RACE,
    ACTION_SHUFFLE,
    ACTION_POISON,
    ACTION_AUDIT,
    ACTION_SHORTEN,
    ACTION_RESET,
    ACTION_AGE,
    ACTION_REENTER,
    ACTION_FILL,
    ACTION_UNBUFFER,
    ACTION_SYNCHRONISE,
    ACTION_STEER,
    ACTION_POSTPONE,
    ACTION_CHECK,
    ACTION_CONFIGURE,
    ACTION_SKIP,
    ACTION_PREEMPT,
    ACTION_SKEW,
    ACTION_LIMIT,
    ACTION_COUNT
} action_t;

typedef uint64_t action_set_t;

_Static_assert(ACTION_COUNT <= 64, "a set of actions is one word");

#define ACTION_BIT(action) ((action_set_t)1 << (action))
#define CAN(action)        ACTION_BIT(ACTION_##action)

enum {
    ACTIONS_ANYWHERE = CAN(PAUSE) | CAN(FREEZE) | CAN(KILL) | CAN(SILENCE),
    ACTIONS_ON_LINK = ACTIONS_ANYWHERE | CAN(REFUSE) | CAN(REFUSE_ONCE) | CAN(CLOG),
    ACTIONS_ON_PACKET = ACTIONS_ANYWHERE | CAN(DUPLICATE) | CAN(DROP) | CAN(REORDER),
    ACTIONS_ON_MESSAGE = ACTIONS_ON_LINK | ACTIONS_ON_PACKET | CAN(HOLD) | CAN(CORRUPT),
    ACTIONS_ON_COMPLETION = ACTIONS_ANYWHERE | CAN(HOLD) | CAN(FAIL) | CAN(DROP),
    ACTIONS_ON_SOCKET =
        ACTIONS_ANYWHERE | CAN(SHORTEN) | CAN(REFUSE) | CAN(REFUSE_ONCE) | CAN(RESET),
    ACTIONS_ON_CALL = ACTIONS_ANYWHERE | CAN(FAIL)
};

#endif
