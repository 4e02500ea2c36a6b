/* A rank whose main thread moves costs one fingerprint. Only one that seems still gets a vigil. */
#include "backend/agent/life.h"

#include "backend/agent/life/holder.h"
#include "backend/agent/life/vigil.h"
#include "backend/system/proc.h"

struct LifeProbe {
    pid_t pid;
    guint generation;
    Crew *crew;
    Holder holder;
    Vigil *vigil;  /* NULL while it moves */
    GArray *whole; /* pid_t, for Capture.whole */
};

LifeProbe *life_probe_new_descendant(pid_t pid, guint generation)
{
    LifeProbe *probe = g_new0(LifeProbe, 1);
    probe->pid = pid;
    probe->generation = generation;
    probe->crew = crew_new(pid);
    probe->whole = g_array_new(FALSE, FALSE, sizeof(pid_t));
    return probe;
}

LifeProbe *life_probe_new(pid_t pid)
{
    return life_probe_new_descendant(pid, 0);
}

void life_probe_free(LifeProbe *probe)
{
    g_clear_pointer(&probe->vigil, vigil_free);
    holder_clear(&probe->holder);
    crew_free(probe->crew);
    g_array_unref(probe->whole);
    g_free(probe);
}

void life_probe_prepare(const LifeProbe *probe, Capture *capture)
{
    capture->all_threads |= probe->vigil != NULL;
    capture->whole = probe->whole;
}

static guint16 marks_of_threads(const Crew *crew)
{
    const Strand *first = crew->strands->pdata[0];
    const Strand *lead = crew->lead;
    const gboolean runs = first->pose.kind != POSE_UNREAD && first->pose.thread->state == 'R';
    g_autofree char *status = runs ? NULL : proc_read(crew->pid, 0, "status", NULL);
    guint16 marks = proc_number(status, "CoreDumping", 0) ? MARK_DUMPING_CORE : 0;
    for (guint i = 0; i < crew->strands->len; i++)
        marks |= pose_has_crashed(&((Strand *)crew->strands->pdata[i])->pose, crew->pid) ? MARK_CRASHED : 0;
    const gboolean delegated =
        lead != first && (lead->pose.kind == POSE_CALL || lead->pose.kind == POSE_POLL);
    return marks | (delegated ? MARK_DELEGATED : 0) | (first->pose.callback ? MARK_CALLBACK : 0) |
           (lead->wait.shared ? MARK_SHARED : 0) | (first->wait.frozen ? MARK_FROZEN : 0);
}

/* How a communication library passes the time is its own affair. */
static gboolean wait_matters(const Strand *lead)
{
    const WaitKind kind = lead->wait.kind;
    const gboolean in_call = lead->pose.kind == POSE_CALL || lead->pose.kind == POSE_POLL;
    return !in_call || kind == WAIT_DISK || kind == WAIT_FILE_LOCK || kind == WAIT_GPU;
}

static char *follow_wait(LifeProbe *probe, Target *target, Look *look)
{
    const Strand *lead = probe->crew->lead;
    const Wait wait = wait_matters(lead) ? lead->wait : (Wait){.fd = -1};
    look->wait = wait.kind == WAIT_NONE && probe->crew->chain->len > 1 ? WAIT_THREAD : wait.kind;
    char *detail = holder_describe(&probe->holder, &wait, probe->pid, target, &lead->pose);
    const pid_t holder = wait.kind == WAIT_FUTEX && wait.shared ? wait.target : probe->holder.pid;
    /* The launcher, at the other end of the standard streams, only passes things on. */
    if (holder && holder != probe->pid && !process_descends_from(probe->pid, holder))
        look->holder_pid = holder;
    if (wait.kind == WAIT_CHILD) {
        g_autofree char *label = wait.target ? process_label(wait.target) : NULL;
        detail = label ? g_strconcat("its child, ", label, NULL) : g_strdup("a child");
    }
    return detail;
}

static void describe_wait(const LifeProbe *probe, const char *detail, Look *look)
{
    const Wait *wait = &probe->crew->lead->wait;
    const pid_t wanted = wait->kind == WAIT_CHILD ? wait->target : 0;
    const gboolean elsewhere = look->holder_pid && !process_descends_from(look->holder_pid, probe->pid);
    const gboolean may_be_child =
        wait->kind == WAIT_CHILD || wait->kind == WAIT_POLL || look->marks & MARK_LONG_SLEEP ||
        (wait->kind == WAIT_FUTEX && !wait->target) ||
        ((wait->kind == WAIT_PIPE || wait->kind == WAIT_SOCKET) && look->holder_pid);
    g_autofree char *chain = crew_describe_chain(probe->crew);
    g_autofree char *child = probe->vigil && may_be_child && !elsewhere && wait->kind != WAIT_SLEEP
                                 ? kin_describe_child(vigil_kin(probe->vigil), wanted)
                                 : NULL;
    const char *end = child ? child : detail;
    g_autofree char *both = chain && end ? g_strconcat(chain, ", waiting for ", end, NULL) : NULL;
    interned_set(&look->wait_detail, both ? both : chain ? chain : end);
}

/* Stopping a thread makes it look as if it had run, so only those that carry the verdict are stopped. */
static void order_registers(LifeProbe *probe)
{
    const Crew *crew = probe->crew;
    const gboolean open = crew_wait_is_open(crew);
    g_array_set_size(probe->whole, 0);
    for (guint i = 0; i < crew->strands->len; i++) {
        const Strand *strand = crew->strands->pdata[i];
        if (strand->wants_registers &&
            (strand == crew->lead || (strand->pose.own && (open || strand->pose.kind == POSE_RUNNING))))
            g_array_append_val(probe->whole, strand->tid);
    }
}

static void look_for_life(LifeProbe *probe, const Capture *capture, Look *look)
{
    const Crew *crew = probe->crew;
    Strand *first = crew->strands->pdata[0];
    for (guint i = 0; i < crew->strands->len; i++)
        strand_compare(crew->strands->pdata[i], probe->pid, tracee_target(capture->tracee));
    order_registers(probe);
    if (first->motion == MOTION_MOVED) {
        look->moved = 1 << SIGN_STACK;
        g_clear_pointer(&probe->vigil, vigil_free);
        return;
    }
    const gboolean may_be_computing =
        first->motion == MOTION_UNSURE && first->pose.kind == POSE_RUNNING && !first->lacks_registers;
    if (!probe->vigil && first->looks > 1 && !may_be_computing)
        probe->vigil = vigil_new(probe->pid, probe->generation);
    if (probe->vigil)
        vigil_look(probe->vigil, crew, capture, look);
}

void life_probe_look(LifeProbe *probe, const Capture *capture, Depth depth, Look *look)
{
    if (!crew_see(probe->crew, capture))
        return;
    look->marks |= marks_of_threads(probe->crew);
    g_autofree char *detail = follow_wait(probe, tracee_target(capture->tracee), look);
    if (depth == DEPTH_LIFE)
        look_for_life(probe, capture, look);
    else
        g_clear_pointer(&probe->vigil, vigil_free);
    describe_wait(probe, detail, look);
}
