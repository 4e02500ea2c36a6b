/* Reading /proc. Safe from any thread. A `tid` of 0 means the process as a whole. */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct {
    char name[16];
    char state; /* the kernel's letter */
    pid_t parent;
    pid_t session;
    guint flags;        /* the kernel's PF_* */
    guint64 faults;     /* minor and major */
    guint64 cpu;        /* user and system, in clock ticks */
    guint64 kernel_cpu; /* the system part of it */
    guint64 child_cpu;  /* as `cpu`, of the children that it has waited for */
    guint thread_count;
    guint64 start_time; /* in clock ticks since boot */
    guint64 rss_pages;
    guint64 environment_address; /* moves with each exec; 0 where it is hidden */
    int exit_status;             /* of a zombie, as waitpid gives it */
} ProcStat;

/* The whole of /proc/PID/NAME or /proc/PID/task/TID/NAME, with a NUL after it. `length` may be NULL.
 * NULL with errno set on failure. The caller frees.
 * `cmdline`, `environ` and `maps` block for as long as the process holds its memory lock. */
char *proc_read(pid_t pid, pid_t tid, const char *name, gsize *length);

/* The target of the link /proc/PID/NAME, or NULL. The caller frees. */
char *proc_link(pid_t pid, const char *name);

/* The same for a descriptor; a negative one, such as AT_FDCWD, stands for the working folder. */
char *proc_descriptor(pid_t pid, int fd);

gboolean proc_parse_stat(const char *text, ProcStat *stat);
gboolean proc_stat(pid_t pid, pid_t tid, ProcStat *stat);

typedef struct {
    gint64 cpu;   /* nanoseconds */
    gint64 delay; /* nanoseconds in which it was ready to run and had no processor */
    gint64 turns; /* times that it was given a processor */
} ProcSchedule;

/* From `schedstat`. Zeros if the thread has gone, or the kernel keeps no such figures. */
ProcSchedule proc_schedule(pid_t pid, pid_t tid);
ProcSchedule proc_parse_schedule(const char *text);

/* From lines of "Name: value", as in `status`, `io` and `fdinfo`. `text` may be NULL.
 * The value, or NULL; the caller frees. */
char *proc_field(const char *text, const char *name);
/* The decimal number that the value starts with, or `absent`. */
gint64 proc_number(const char *text, const char *name, gint64 absent);

/* From lines of "name 12.5", as in `vmstat`; 0 if there is none. `text` may be NULL. */
double proc_figure(const char *text, const char *name);

/* The words of `cmdline` or `environ`. */
GStrv proc_split(const char *bytes, gsize length);

/* Arrays of pid_t or int, never NULL. */
GArray *proc_list(pid_t pid, const char *folder); /* the numbered entries of "task" or "fd", rising */
GArray *proc_all(void);                           /* every visible process, rising */
GArray *proc_children(pid_t pid);                 /* those of all its threads */
