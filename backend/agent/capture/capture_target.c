#include "backend/agent/capture/capture_target.h"

#include "backend/agent/capture/mapped_files.h"
#include "backend/system/proc.h"

#include <sys/sysmacros.h>
#include <sys/uio.h>

#define DELETED_MARK " (deleted)"

/* Reads a number and passes the character after it. */
static guint64 take_number(const char **text, const char *end, guint base)
{
    guint64 value = 0;
    for (; *text < end && g_ascii_isxdigit(**text); (*text)++)
        value = value * base + (guint64)g_ascii_xdigit_value(**text);
    *text += *text < end;
    return value;
}

static gboolean parse_mapping(const char *text, const char *end, Mapping *mapping)
{
    *mapping = (Mapping){0};
    mapping->start = take_number(&text, end, 16);
    mapping->end = take_number(&text, end, 16);
    if (end - text < (gssize)strlen("rwxp ") || mapping->end <= mapping->start)
        return FALSE;
    mapping->writable = text[1] == 'w';
    mapping->executable = text[2] == 'x';
    text += strlen("rwxp ");
    mapping->offset = take_number(&text, end, 16);
    const guint major_number = (guint)take_number(&text, end, 16);
    mapping->device = makedev(major_number, (guint)take_number(&text, end, 16));
    mapping->inode = take_number(&text, end, 10);
    text += strspn(text, " ");
    const gsize mark = strlen(DELETED_MARK);
    if (end - text > (gssize)mark && memcmp(end - mark, DELETED_MARK, mark) == 0)
        end -= mark;
    mapping->path = text < end ? g_strndup(text, (gsize)(end - text)) : NULL;
    return TRUE;
}

GArray *mappings_parse(const char *text)
{
    GArray *mappings = mappings_new();
    while (*text) {
        const char *end = strchrnul(text, '\n');
        Mapping mapping;
        if (parse_mapping(text, end, &mapping))
            g_array_append_val(mappings, mapping);
        text = *end ? end + 1 : end;
    }
    return mappings;
}

static gboolean read_memory(Target *target, guint64 address, void *buffer, gsize length)
{
    const struct iovec local = {buffer, length};
    const struct iovec remote = {GSIZE_TO_POINTER(address), length};
    return process_vm_readv(((LiveTarget *)target)->reader, &local, 1, &remote, 1, 0) == (ssize_t)length;
}

static int open_mapped(Target *target, const Mapping *mapping)
{
    return mapped_file_open(((LiveTarget *)target)->reader, mapping);
}

void live_target_init(LiveTarget *live, pid_t pid)
{
    *live = (LiveTarget){
        .target = {.mappings = mappings_new(), .read = read_memory, .open = open_mapped},
        .pid = pid,
        .reader = pid,
    };
}

void live_target_clear(LiveTarget *live)
{
    g_array_unref(live->target.mappings);
    python_unref(live->python);
}

static gboolean is_still_loaded(Target *target, const Mapping *first)
{
    return first->head_hash == target_head_hash(target, first);
}

void live_target_refresh(LiveTarget *live)
{
    live->fresh = live->checked = TRUE;
    live->searched = FALSE;
    g_autofree char *text = proc_read(live->reader, 0, "maps", NULL);
    if (!text)
        return;
    g_autoptr(GArray) old = live->target.mappings;
    live->target.mappings = mappings_parse(text);
    for (guint i = 0; i < old->len; i++) {
        const Mapping *known = &g_array_index(old, Mapping, i);
        Mapping *now = known->head_hash ? (Mapping *)target_mapping_at(&live->target, known->start) : NULL;
        if (now && now->start == known->start && now->inode == known->inode)
            now->head_hash = target_head_hash(&live->target, now);
    }
}

void live_target_begin(LiveTarget *live, Unwinder *unwinder, const Sample *sample)
{
    live->reader = sample->tid;
    live->fresh = live->checked = FALSE;
    if (live->target.mappings->len == 0 || (sample->code_size && live->code_size != sample->code_size)) {
        live_target_refresh(live);
        live->code_size = sample->code_size;
    }
    if (!live->searched || live->recoveries != mapped_files_recoveries()) {
        live->recoveries = mapped_files_recoveries();
        python_unref(live->python);
        live->python = python_find(unwinder, &live->target);
        live->searched = TRUE;
    }
    python_begin_look(live->python);
}

/* After exec, or dlclose and dlopen, another file may lie at the very same address. */
static void check_modules(LiveTarget *live)
{
    for (guint i = 0; !live->checked && i < live->target.mappings->len; i++) {
        const Mapping *mapping = &g_array_index(live->target.mappings, Mapping, i);
        if (mapping->head_hash && !is_still_loaded(&live->target, mapping))
            live_target_refresh(live);
    }
    live->checked = TRUE;
}

static guint count_known_modules(const LiveTarget *live)
{
    guint count = 0;
    for (guint i = 0; i < live->target.mappings->len; i++)
        count += g_array_index(live->target.mappings, Mapping, i).head_hash != 0;
    return count;
}

static Trace *unwind(LiveTarget *live, Unwinder *unwinder, const Sample *sample)
{
    Trace *trace =
        unwinder_trace(unwinder, &live->target, &sample->registers, sample->copy_address, sample->copy);
    trace->vector_hash = sample->vector_hash;
    return trace;
}

Trace *live_target_unwind(LiveTarget *live, Unwinder *unwinder, const Sample *sample)
{
    check_modules(live);
    if (!live->fresh) {
        /* Old mappings are trusted only for a whole stack in modules that were just checked. */
        const guint known = count_known_modules(live);
        Trace *trace = unwind(live, unwinder, sample);
        if (!trace->stack->cut && count_known_modules(live) == known)
            return trace;
        trace_free(trace);
        live_target_refresh(live);
    }
    return unwind(live, unwinder, sample);
}
