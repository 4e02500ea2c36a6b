/* The limits of a process's control groups, of version 1 or 2. */
#pragma once

#include <glib.h>

typedef struct {
    double memory_kb; /* without the caches that would give way */
    double
        memory_limit_kb; /* of the group, its own or one above, that has the least left; 0 if none has one */
    gboolean of_a_job;   /* that group is named as schedulers name a job's */
    double periods;      /* of the nearest quota of CPU, so far */
    double throttled_periods;
} ControlGroup;

/* `membership` is the text of /proc/PID/cgroup, or NULL; `mount` is "/sys/fs/cgroup". */
ControlGroup control_group_read(const char *mount, const char *membership);
