#include "backend/inspect/mpi/inquiry.h"

#include "backend/inspect/mpi/agreement.h"
#include "backend/inspect/mpi/arguments.h"
#include "backend/inspect/mpi/communicators.h"
#include "backend/inspect/mpi/families.h"
#include "backend/inspect/mpi/pending.h"
#include "backend/model/calls.h"

static const Family *const families[] = {&open_mpi_family, &mpich_family};

/* A replica has no other thread that would give these back. */
static const char *const lock_functions[] = {"pthread_mutex_lock", "pthread_mutex_trylock",
                                             "pthread_mutex_unlock", "pthread_spin_lock",
                                             "pthread_spin_trylock"};

struct MpiKnowledge {
    Unwinder *unwinder;
    GHashTable *learnt;
    GHashTable *calls;
};

struct Inquiry {
    MpiLibrary library;
    RequestForms *forms;
};

MpiKnowledge *mpi_knowledge_new(Unwinder *unwinder)
{
    MpiKnowledge *knowledge = g_new(MpiKnowledge, 1);
    *knowledge = (MpiKnowledge){
        unwinder, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref),
        known_calls_new()};
    return knowledge;
}

void mpi_knowledge_free(MpiKnowledge *knowledge)
{
    g_hash_table_unref(knowledge->learnt);
    g_hash_table_unref(knowledge->calls);
    g_free(knowledge);
}

/* The base name of the file whose code this is, or NULL. */
static const char *code_name(const Mapping *mapping)
{
    const char *slash = mapping->executable && mapping->path ? strrchr(mapping->path, '/') : NULL;
    return slash ? slash + 1 : NULL;
}

static void comm_clear(gpointer comm)
{
    g_free(((Comm *)comm)->peers);
}

/* The first mapping of the library, or of a program that has it linked in; or NULL. */
static const Mapping *find_library(Unwinder *unwinder, Target *original)
{
    for (guint i = 0; i < original->mappings->len; i++) {
        const Mapping *mapping = &g_array_index(original->mappings, Mapping, i);
        const char *name = code_name(mapping);
        if (name && (g_str_has_prefix(name, "libmpi") || !strstr(name, ".so")) &&
            unwinder_symbol_address(unwinder, original, mapping, "PMPI_Comm_rank") &&
            unwinder_symbol_address(unwinder, original, mapping, "PMPI_Comm_size"))
            return target_first_mapping(original, mapping);
    }
    return NULL;
}

Inquiry *inquiry_new(MpiKnowledge *knowledge, Target *original)
{
    const Mapping *first = find_library(knowledge->unwinder, original);
    if (!first)
        return NULL;
    Inquiry *inquiry = g_new0(Inquiry, 1);
    MpiLibrary *library = &inquiry->library;
    *library = (MpiLibrary){.unwinder = knowledge->unwinder,
                            .original = original,
                            .learnt = knowledge->learnt,
                            .calls = knowledge->calls,
                            .start = first->start,
                            .comms = g_array_new(FALSE, FALSE, sizeof(Comm))};
    g_array_set_clear_func(library->comms, comm_clear);
    library->parts = g_array_new(FALSE, FALSE, sizeof(Comm));
    for (guint i = 0; i < G_N_ELEMENTS(families) && !library->family; i++)
        library->family = library_symbol(library, families[i]->symbol) ? families[i] : NULL;
    inquiry->forms = request_forms_new();
    return inquiry;
}

void inquiry_free(Inquiry *inquiry)
{
    if (!inquiry)
        return;
    request_forms_free(inquiry->forms);
    g_array_unref(inquiry->library.comms);
    g_array_unref(inquiry->library.parts);
    g_free(inquiry);
}

gboolean inquiry_is_possible(const Inquiry *inquiry)
{
    return inquiry->library.family != NULL;
}

static void disable_locks(const MpiLibrary *library)
{
    const GArray *mappings = library->original->mappings;
    for (guint i = 0; i < mappings->len; i++) {
        const Mapping *mapping = &g_array_index(mappings, Mapping, i);
        const char *name = code_name(mapping);
        if (!name || !(g_str_has_prefix(name, "libc.so") || g_str_has_prefix(name, "libpthread")))
            continue;
        for (guint j = 0; j < G_N_ELEMENTS(lock_functions); j++)
            replica_disable(library->replica, unwinder_symbol_address(library->unwinder, library->original,
                                                                      mapping, lock_functions[j]));
    }
}

static CallKind kind_of(const char *call)
{
    return call ? call_kind(&(Frame){.function = call, .module = "libmpi.so"}) : CALL_NONE;
}

/* Leaves the replica where the library can be asked, if it can. `loop` is set if there is one. */
static void follow_thread(MpiLibrary *library, const Trace *trace, glong syscall, gboolean with_call,
                          BlockedCall *call, PollingLoop *loop)
{
    library->family->release(library, FALSE);
    replica_save(library->replica);
    const gboolean settled = resume_call(library, trace, syscall, call);
    const CallKind kind = kind_of(call->name);
    const gboolean brief = kind == CALL_NONE || kind == CALL_POLL || kind == CALL_CLOCK || kind == CALL_OTHER;
    if (with_call && settled && brief && call->frames.depth == 0 && syscall_is_brief(syscall)) {
        replica_save(library->replica);
        polling_find(library, kind == CALL_NONE && syscall >= 0, loop);
    }
    if (!with_call || (brief && call->frames.depth == 0 && settled))
        *call = (BlockedCall){.name = loop->name};
    library->family->release(library, TRUE);
    replica_save(library->replica);
}

static void read_wait(Inquiry *inquiry, const BlockedCall *call, const PollingLoop *loop, MpiState *state)
{
    MpiLibrary *library = &inquiry->library;
    Pending *pending = pending_new(library, inquiry->forms, call, state);
    if (loop->name) {
        pending_await_loop(pending, loop);
    } else if (g_strcmp0(call->name, "MPI_Finalize") == 0) {
        state->communicator = 0;
        state->partial = FALSE;
    } else if (call->name) {
        const Arguments arguments = arguments_read(library, call);
        pending_await_call(pending, &arguments);
    } else {
        state->partial = FALSE;
    }
    pending_finish(pending);
}

static gboolean is_set(MpiLibrary *library, const char *question)
{
    const guint64 result = library_scratch(library, SCRATCH_RESULT);
    return CALL_MPI(library, question, result) && replica_int(library->replica, result);
}

static const char *explain_silence(MpiLibrary *library, const BlockedCall *call)
{
    replica_restore(library->replica);
    if (replica_failure(library->replica))
        return replica_failure(library->replica);
    if (kind_of(call->name) == CALL_FINALIZE || is_set(library, "Finalized"))
        return "its MPI library is shutting down";
    const guint64 result = library_scratch(library, SCRATCH_RESULT);
    if (kind_of(call->name) == CALL_INIT ||
        (CALL_MPI(library, "Initialized", result) && !replica_int(library->replica, result)))
        return "its MPI library has not started yet";
    return "its MPI library gave no answer in the replica";
}

MpiState *inquiry_look(Inquiry *inquiry, Replica *replica, const Trace *trace, glong syscall,
                       gboolean with_call)
{
    MpiLibrary *library = &inquiry->library;
    library->replica = replica;
    replica_begin(replica, trace, syscall);
    disable_locks(library);
    BlockedCall call;
    PollingLoop loop = {0};
    follow_thread(library, trace, syscall, with_call, &call, &loop);

    MpiState *state = mpi_state_new();
    state->call = g_strdup(call.name);
    gboolean all_comms = FALSE;
    if (kind_of(call.name) != CALL_INIT && is_set(library, "Initialized") &&
        communicators_read(library, state, &all_comms)) {
        const gboolean drained = communicators_drain(library, state);
        state->queue_read = drained && all_comms;
        if (drained || state->messages->len >= UNEXPECTED_LIMIT)
            replica_save(replica);
        else
            replica_restore(replica);
        read_wait(inquiry, &call, &loop, state);
        state->partial |= !call.name && (trace->stack->cut || (!with_call && trace->stack->call));
        mpi_state_sort(state);
    } else {
        state->obstacle = g_strdup(explain_silence(library, &call));
    }
    polling_clear(&loop);
    return state;
}
