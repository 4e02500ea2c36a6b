/* What function and library names mean: the one table of communication calls, and what is not user code. */
#pragma once

#include "rmgr/model/stack.h"

typedef enum {
    CALL_NONE,
    CALL_INIT,
    CALL_FINALIZE,
    CALL_COLLECTIVE,
    CALL_SEND,
    CALL_RECEIVE,
    CALL_WAIT, /* for requests of any kind */
    CALL_POLL, /* returns at once, so the user's loop does the waiting */
    CALL_FILE, /* MPI-IO */
    CALL_OTHER,
} CallKind;

/* "MPI_Barrier" for PMPI_Barrier, pmpi_barrier_, ompi_barrier_f and the like; NULL for any other symbol.
 * The caller frees. */
char *call_canonical_name(const char *symbol);

/* CALL_NONE unless the frame, with its canonical name, is an entry into a communication library. */
CallKind call_kind(const Frame *frame);

/* The role of a frame that lies outside every communication call. */
FrameRole call_plain_role(const Frame *frame);

/* In a stack with a Python frame of the user's own, installed code is not the user's: packages, generated
 * code, extension modules and libraries without source lines. Without one, the installed program is. */
gboolean call_is_own_python(const Frame *frame);
gboolean call_is_installed(const Frame *frame);

/* Whether a program or library of this base name holds no code of the user's. */
gboolean call_is_system_module(const char *module);
