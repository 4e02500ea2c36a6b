/* A live process as a Target. Its mappings are kept between captures, and read again when they prove stale.
 */
#pragma once

#include "backend/agent/capture/capture_sample.h"
#include "backend/inspect/unwind/unwinder.h"

typedef struct {
    Target target;
    pid_t pid;
    pid_t reader;      /* a living thread, through which memory and files are reached */
    guint64 code_size; /* when the mappings were read */
    gboolean checked;  /* in this capture: the mappings were compared with memory */
    gboolean fresh;    /* in this capture: they were read anew */
    gboolean searched; /* for an interpreter, since they were */
    guint recoveries;  /* as mapped_files_recoveries was then */
    Python *python;
} LiveTarget;

void live_target_init(LiveTarget *live, pid_t pid);
void live_target_clear(LiveTarget *live);

/* Starts a capture, given a living thread, whose status may be unread. */
void live_target_begin(LiveTarget *live, Unwinder *unwinder, const Sample *sample);

void live_target_refresh(LiveTarget *live);

Trace *live_target_unwind(LiveTarget *live, Unwinder *unwinder, const Sample *sample);

/* An array of Mapping from the text of /proc/PID/maps. */
GArray *mappings_parse(const char *text);
