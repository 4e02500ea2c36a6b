/* Whether a stop could cost a thread data.
 *
 * A stop acts as a signal: a large read, write or getrandom that is under way returns short, and a program
 * that ignores the count loses the rest. Where a running thread is cannot be seen without stopping it, so
 * this goes by what it has done lately. */
#pragma once

#include "backend/agent/capture/capture_sample.h"

typedef enum {
    RISK_UNDECIDED, /* it has not been watched for long enough */
    RISK_LOW,
    RISK_HIGH,
} StopRisk;

/* A thread's counters, or their growth. Times are in microseconds. */
typedef struct {
    gint64 time;
    gint64 bytes; /* read and written; the kernel leaves out send, recv and getrandom */
    gint64 calls; /* that moved those */
    gint64 user_time;
    gint64 kernel_time;
    gint64 sleeps;
    gint64 preemptions;
    gint64 exact_time; /* user and kernel, not rounded to clock ticks */
} Activity;

/* Kept for a thread from one capture to the next. Starts as zeros. */
typedef struct {
    Activity older, newer;
    gint64 stops;     /* our own, which the kernel counts as sleeps */
    gint64 bulk_at;   /* when it was last seen to move bulk data */
    gint64 waited_at; /* when it was last found asleep in a call that moves none */
} RiskHistory;

/* Notes how the thread was just taken, and in which system call. */
void risk_note_call(RiskHistory *history, const Sample *sample);

/* Reads the thread's counters; its result is SAMPLE_TAKEN if it was just found asleep. Ask again while it is
 * undecided. */
StopRisk risk_of_stop(RiskHistory *history, const Sample *sample);
