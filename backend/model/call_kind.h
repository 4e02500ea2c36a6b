/* What a communication call does. */
#pragma once

typedef enum {
    CALL_NONE,
    CALL_INIT,
    CALL_FINALIZE,
    CALL_COLLECTIVE,
    CALL_SEND,
    CALL_RECEIVE,
    CALL_WAIT,  /* for requests of any kind */
    CALL_POLL,  /* returns at once, so the user's loop does the waiting */
    CALL_FILE,  /* MPI-IO */
    CALL_CLOCK, /* MPI_Wtime, which involves no other rank */
    CALL_OTHER,
} CallKind;
