/* Every observation of a job over some time, in a file that can be judged afresh. docs/recordings.md gives
 * the format, which later releases must go on reading. */
#pragma once

#include "backend/judge/judge.h"
#include "backend/model/model.h"
#include "backend/model/observation.h"

#define RECORDING_FORMAT "ranktop-recording"

enum {
    RECORDING_VERSION = 1,
    RECORDING_LOOK_BYTES = 256 << 20, /* before compression; a recorder stops there */
};

typedef struct Recorder Recorder;

Recorder *recorder_new(void);
void recorder_free(Recorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recorder, recorder_free)

/* The observation is the one behind the rank's latest look. */
void recorder_add(Recorder *recorder, const Rank *rank, const Observation *observation);

gboolean recorder_is_full(const Recorder *recorder);

/* The file's bytes, with the job as it is now. */
GString *recorder_finish(const Recorder *recorder, const Model *model, const Job *job);

/* Either callback may be NULL. */
typedef struct {
    JudgeLimits limits;
    void (*edit)(Observation *observation, gpointer data);       /* before it is judged */
    void (*looked)(const Step *step, double now, gpointer data); /* after each report of a node */
    gpointer data;
} Replay;

/* Reads a recording, with its steps judged as at its end, or a snapshot. `origin` names the input in errors.
 */
Model *recording_parse(GBytes *bytes, const char *origin, const Replay *replay, GError **error);
Model *recording_load(const char *path, const Replay *replay, GError **error);
