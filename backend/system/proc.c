#include "backend/system/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    PATH_SIZE = 128,
    READ_SIZE = 4096,
};

/* The fields of `stat`, numbered as in proc(5). */
enum {
    STAT_PARENT = 4,
    STAT_SESSION = 6,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS = 10,
    STAT_MAJOR_FAULTS = 12,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME = 15,
    STAT_CHILD_USER_TIME = 16,
    STAT_CHILD_SYSTEM_TIME = 17,
    STAT_THREADS = 20,
    STAT_START_TIME = 22,
    STAT_RSS = 24,
    STAT_ENVIRONMENT = 50,
    STAT_EXIT_STATUS = 52,
};

static void format_path(char path[PATH_SIZE], pid_t pid, pid_t tid, const char *name)
{
    if (tid)
        g_snprintf(path, PATH_SIZE, "/proc/%d/task/%d/%s", pid, tid, name);
    else
        g_snprintf(path, PATH_SIZE, "/proc/%d/%s", pid, name);
}

static gboolean read_to_end(int fd, GString *text)
{
    for (;;) {
        gsize used = text->len;
        gsize room = MAX(used, READ_SIZE - 1);
        g_string_set_size(text, used + room);
        ssize_t count = read(fd, text->str + used, room);
        g_string_truncate(text, used + (gsize)MAX(count, 0));
        if (count == 0 || (count < 0 && errno != EINTR))
            return count == 0;
    }
}

char *proc_read(pid_t pid, pid_t tid, const char *name, gsize *length)
{
    char path[PATH_SIZE];
    format_path(path, pid, tid, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    GString *text = g_string_sized_new(READ_SIZE - 1);
    gboolean whole = read_to_end(fd, text);
    int cause = errno;
    close(fd);
    if (length)
        *length = text->len;
    char *bytes = g_string_free(text, !whole);
    errno = cause;
    return bytes;
}

char *proc_link(pid_t pid, const char *name)
{
    char path[PATH_SIZE];
    format_path(path, pid, 0, name);
    return g_file_read_link(path, NULL);
}

char *proc_descriptor(pid_t pid, int fd)
{
    g_autofree char *name = fd < 0 ? g_strdup("cwd") : g_strdup_printf("fd/%d", fd);
    return proc_link(pid, name);
}

gboolean proc_parse_stat(const char *text, ProcStat *stat)
{
    /* The name may itself hold brackets and spaces. */
    const char *name_start = strchr(text, '(');
    const char *name_end = strrchr(text, ')');
    if (!name_start || !name_end || name_end < name_start || name_end[1] != ' ' || !name_end[2])
        return FALSE;

    guint64 fields[STAT_EXIT_STATUS + 1] = {0};
    const char *cursor = name_end + 3;
    guint next = STAT_PARENT;
    while (next < G_N_ELEMENTS(fields) && *cursor == ' ')
        fields[next++] = g_ascii_strtoull(cursor + 1, (char **)&cursor, 10);

    *stat = (ProcStat){
        .state = name_end[2],
        .parent = (pid_t)fields[STAT_PARENT],
        .session = (pid_t)fields[STAT_SESSION],
        .flags = (guint)fields[STAT_FLAGS],
        .faults = fields[STAT_MINOR_FAULTS] + fields[STAT_MAJOR_FAULTS],
        .cpu = fields[STAT_USER_TIME] + fields[STAT_SYSTEM_TIME],
        .kernel_cpu = fields[STAT_SYSTEM_TIME],
        .child_cpu = fields[STAT_CHILD_USER_TIME] + fields[STAT_CHILD_SYSTEM_TIME],
        .thread_count = (guint)fields[STAT_THREADS],
        .start_time = fields[STAT_START_TIME],
        .rss_pages = fields[STAT_RSS],
        .environment_address = fields[STAT_ENVIRONMENT],
        .exit_status = (int)fields[STAT_EXIT_STATUS],
    };
    g_strlcpy(stat->name, name_start + 1, MIN(sizeof stat->name, (gsize)(name_end - name_start)));
    return next > STAT_RSS;
}

gboolean proc_stat(pid_t pid, pid_t tid, ProcStat *stat)
{
    g_autofree char *text = proc_read(pid, tid, "stat", NULL);
    return text && proc_parse_stat(text, stat);
}

ProcSchedule proc_parse_schedule(const char *text)
{
    char *rest = (char *)text;
    ProcSchedule schedule = {.cpu = g_ascii_strtoll(rest, &rest, 10)};
    schedule.delay = g_ascii_strtoll(rest, &rest, 10);
    schedule.turns = g_ascii_strtoll(rest, &rest, 10);
    return schedule;
}

ProcSchedule proc_schedule(pid_t pid, pid_t tid)
{
    g_autofree char *text = proc_read(pid, tid, "schedstat", NULL);
    return proc_parse_schedule(text ? text : "");
}

double proc_figure(const char *text, const char *name)
{
    const gsize length = strlen(name);
    for (const char *at = text; at && (at = strstr(at, name)); at += length)
        if ((at == text || at[-1] == '\n') && at[length] == ' ')
            return g_ascii_strtod(at + length, NULL);
    return 0;
}

char *proc_field(const char *text, const char *name)
{
    gsize length = strlen(name);
    for (const char *line = text; line && *line;) {
        const char *end = strchrnul(line, '\n');
        if (strncmp(line, name, length) == 0 && line[length] == ':') {
            const char *value = line + length + 1;
            return g_strstrip(g_strndup(value, (gsize)(end - value)));
        }
        line = *end ? end + 1 : NULL;
    }
    return NULL;
}

gint64 proc_number(const char *text, const char *name, gint64 absent)
{
    g_autofree char *value = proc_field(text, name);
    char *end = value;
    gint64 number = value ? g_ascii_strtoll(value, &end, 10) : 0;
    return end == value ? absent : number;
}

GStrv proc_split(const char *bytes, gsize length)
{
    GPtrArray *words = g_ptr_array_new();
    for (gsize at = 0; at < length;) {
        gsize size = strnlen(bytes + at, length - at);
        g_ptr_array_add(words, g_strndup(bytes + at, size));
        at += size + 1;
    }
    g_ptr_array_add(words, NULL);
    return (GStrv)g_ptr_array_free(words, FALSE);
}

static GArray *list_numbers(const char *path)
{
    GArray *numbers = g_array_new(FALSE, FALSE, sizeof(int));
    DIR *folder = opendir(path);
    if (!folder)
        return numbers;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (g_ascii_isdigit(entry->d_name[0])) {
            int number = (int)g_ascii_strtoll(entry->d_name, NULL, 10);
            g_array_append_val(numbers, number);
        }
    }
    closedir(folder);
    return numbers;
}

GArray *proc_list(pid_t pid, const char *folder)
{
    char path[PATH_SIZE];
    format_path(path, pid, 0, folder);
    return list_numbers(path);
}

GArray *proc_all(void)
{
    return list_numbers("/proc");
}

GArray *proc_children(pid_t pid)
{
    GArray *children = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GArray) threads = proc_list(pid, "task");
    for (guint i = 0; i < threads->len; i++) {
        g_autofree char *text = proc_read(pid, g_array_index(threads, pid_t, i), "children", NULL);
        pid_t child;
        for (char *cursor = text; cursor && (child = (pid_t)g_ascii_strtoll(cursor, &cursor, 10)) > 0;)
            g_array_append_val(children, child);
    }
    return children;
}
