/* What function and library names mean: the communication calls, and what is not user code. */
#pragma once

#include "backend/model/call_kind.h"
#include "backend/model/frame.h"

/* "MPI_Barrier" for PMPI_Barrier, pmpi_barrier_, ompi_barrier_f and the like; NULL for any other symbol.
 * The caller frees. */
char *call_canonical_name(const char *symbol);

/* CALL_NONE unless the frame, with its canonical name, is an entry into a communication library. */
CallKind call_kind(const Frame *frame);

/* Whether a thread with this frame may be making or destroying one of NCCL's communicators. */
gboolean call_may_change_communicators(const Frame *frame);

/* The role of a frame that lies outside every communication call. */
FrameRole call_plain_role(const Frame *frame);

/* In a stack with a Python frame of the user's own, installed code is not the user's: packages, generated
 * code, extension modules and libraries without source lines. Without one, the installed program is. */
gboolean call_is_own_python(const Frame *frame);
gboolean call_is_installed(const Frame *frame);

/* For a file of Python's standard library, the end of its path: "/json/decoder.py". NULL for any other. */
const char *call_python_standard_part(const char *file);

/* Whether a program or library of this base name holds no code of the user's. */
gboolean call_is_system_module(const char *module);

/* What a function of the system or of a run-time does with its caller's time. */
typedef enum {
    HABIT_NONE,
    HABIT_SLEEP, /* blocks in the kernel */
    HABIT_YIELD, /* spins, or gives its turn away */
    HABIT_TEAM,  /* an OpenMP run-time, where threads wait for each other */
    HABIT_CLOCK,
    HABIT_COPY, /* moves a message from another process's memory */
    HABIT_GPU,
} Habit;

Habit call_habit(const Frame *frame);

typedef enum {
    LIBRARY_OTHER,
    LIBRARY_MPI,     /* its own globals change when it is polled */
    LIBRARY_NETWORK, /* what lies below MPI and its like */
    LIBRARY_GPU,
} Library;

/* By a module's base name, which may be NULL. */
Library call_library(const char *module);

/* Whether it is a function of the system or of a library that reads, writes or looks up files. */
gboolean call_does_io(const Frame *frame);
