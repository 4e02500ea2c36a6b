/* What both ends of the line protocol agree on. docs/protocol.md describes the messages. */
#pragma once

/* An agent's first output is a newline, then the line "ranktop-agent PROTOCOL BUILD ADDRESS".
 * BUILD is protocol_build; ADDRESS is one random word. It reads nothing before it has said so. */
#define PROTOCOL_GREETING "ranktop-agent"

/* The version and a digest of the sources that both ends are built from, as one word. */
extern const char protocol_build[];

/* The address of a request that is meant for every agent that hears it. */
#define PROTOCOL_EVERYONE "*"

enum {
    PROTOCOL_VERSION = 1,
    PROTOCOL_LINE_LIMIT = 16 << 20,
    PROTOCOL_HEARTBEAT_SECONDS = 20, /* the dashboard repeats its plan at least this often */
    PROTOCOL_SILENCE_SECONDS = 90,   /* an agent that hears nothing for this long exits */
    PROTOCOL_READ_LIMIT = 1 << 20,   /* bytes of a file in one answer */
    PROTOCOL_THREAD_LIMIT = 4096,    /* threads reported for one rank */
    PROTOCOL_SLOT_LIMIT = 1 << 16,   /* ranks on one node */
    PROTOCOL_LAUNCH_LIMIT = 4096,    /* launches on one node */
    PROTOCOL_PROFILE_DEPTH = 256,    /* frames of a stack in a profile */
    PROTOCOL_STACK_LIMIT = 1 << 16,  /* stack numbers in use on one stream */
};
