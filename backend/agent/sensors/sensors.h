/* Turns the captures of one process into observations. All sensors share caches, and may capture the
 * process's children: use them from the capturer's thread. */
#pragma once

#include "backend/agent/capture/capture.h"
#include "backend/model/observation.h"

typedef struct Sensors Sensors;

Sensors *sensors_new(pid_t pid);
void sensors_free(Sensors *sensors);

/* Begins a look. The capture, which was made as `wants` asked, must last until sensors_end_look. For a
 * capture that failed, the observation has what /proc allows. The caller frees it after that call. */
Observation *sensors_observe(Sensors *sensors, const Capture *capture, const Wants *wants);

/* Measures what nobody has asked for at this look, so that a recording also serves other rules. */
void sensors_measure_all(Sensors *sensors);

void sensors_end_look(Sensors *sensors);
