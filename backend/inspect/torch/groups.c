/* Python's side has each group's name and members, and leads to the C++ object that counts. Layouts differ
 * in every release, so objects are known by their C++ type names, and a counter's place by the code that
 * reads it. */
#include "backend/inspect/torch/groups.h"

#include "backend/inspect/python/modules.h"
#include "backend/inspect/python/objects.h"
#include "backend/inspect/torch/library.h"

enum {
    GROUP_LIMIT = 1024,
    GROUP_BYTES = 640,  /* of a ProcessGroup, that are searched for its backends */
    BACKEND_BYTES = 96, /* of a backend, for its rank and size */
    BACKENDS_LIMIT = 8,
    CODE_BYTES = 48,
    OFFSET_LIMIT = 1 << 16,
    SEARCH_MICROSECONDS = 2 * G_USEC_PER_SEC, /* between searches for a module that is not imported yet */
};

typedef struct {
    const char *type;   /* mangled */
    const char *reader; /* a method that begins by loading the counter */
    gboolean on_device;
    gsize size;  /* of the counter */
    guint since; /* the first release, as 100 * major + minor, in which it leaves out sends and receives */
} BackendKind;

/* gloo's own sequence number takes in sends and receives, but its tags do not. */
static const BackendKind kinds[] = {
    {"N4c10d16ProcessGroupGlooE", "_ZN4c10d16ProcessGroupGloo7nextTagEv", FALSE, sizeof(guint32), 0},
    {"N4c10d16ProcessGroupNCCLE", "_ZN4c10d16ProcessGroupNCCL25getSequenceNumberForGroupEv", TRUE,
     sizeof(guint64), 206},
};

typedef struct {
    char *name;
    RankSet *members;
    const BackendKind *kind;
    guint64 object;
    guint64 methods; /* its first word, which changes when it is destroyed */
    guint64 counter;
} Backend;

struct TorchGroups {
    gint64 searched_at;
    guint64 globals; /* of torch.distributed.distributed_c10d */
    guint64 names;   /* its dictionaries by group */
    guint64 ranks;
    guint release;
    guint64 listed; /* a hash of the groups that `backends` was made from */
    gint32 rank;
    GArray *backends;
};

static void backend_clear(gpointer backend)
{
    g_free(((Backend *)backend)->name);
    rankset_free(((Backend *)backend)->members);
}

TorchGroups *torch_groups_new(void)
{
    TorchGroups *groups = g_new0(TorchGroups, 1);
    groups->backends = g_array_new(FALSE, FALSE, sizeof(Backend));
    g_array_set_clear_func(groups->backends, backend_clear);
    return groups;
}

void torch_groups_free(TorchGroups *groups)
{
    g_array_unref(groups->backends);
    g_free(groups);
}

static void find_module(TorchGroups *groups, const Python *python, Heap *heap)
{
    const gint64 now = g_get_monotonic_time();
    if (groups->searched_at && now - groups->searched_at < SEARCH_MICROSECONDS)
        return;
    groups->searched_at = now;
    const guint64 modules = torch_library(heap->target, FALSE) ? python_find_modules(python, heap) : 0;
    if (!modules)
        return;
    const guint64 globals =
        object_module_dict(heap, object_dict_find(heap, modules, "torch.distributed.distributed_c10d"));
    const guint64 version = object_module_dict(heap, object_dict_find(heap, modules, "torch.version"));
    g_autofree char *release = heap_string(heap, object_dict_find(heap, version, "__version__"));
    char *rest = NULL;
    const guint64 major = release ? g_ascii_strtoull(release, &rest, 10) : 0;
    groups->release = rest && *rest == '.' ? (guint)(100 * major + g_ascii_strtoull(rest + 1, NULL, 10)) : 0;
    groups->globals = globals;
}

/* The name that C++ keeps for the class of an object with virtual methods; "" for anything else. */
static void read_type(Heap *heap, guint64 object, char *name, gsize size)
{
    memset(name, 0, size);
    const guint64 methods = target_mapping_at(heap->target, object) ? heap_word(heap, object) : 0;
    const Mapping *table = target_mapping_at(heap->target, methods);
    if (table && table->path && strstr(table->path, "/libtorch"))
        heap_read(heap, heap_word(heap, heap_word(heap, methods - WORD) + WORD), name, size - 1);
}

/* FALSE for an object that is no backend. `kind` is NULL for one that cannot be read. */
static gboolean is_backend(Heap *heap, guint64 object, const BackendKind **kind)
{
    char type[40];
    read_type(heap, object, type, sizeof type);
    *kind = NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++)
        *kind = g_str_equal(type, kinds[i].type) ? &kinds[i] : *kind;
    return strstr(type, "ProcessGroup") && !g_str_equal(type, "N4c10d12ProcessGroupE");
}

/* Before 2.0 a group is its own backend. Since then it has hash tables of them, whose nodes hold the next
 * node, a key and a backend. */
static GArray *list_backends(Heap *heap, guint64 group)
{
    GArray *objects = g_array_new(FALSE, FALSE, sizeof(guint64));
    const BackendKind *kind = NULL;
    char type[32];
    read_type(heap, group, type, sizeof type);
    if (is_backend(heap, group, &kind))
        return g_array_append_val(objects, group);
    for (guint64 offset = WORD; strstr(type, "ProcessGroup") && !objects->len && offset < GROUP_BYTES;
         offset += WORD) {
        guint64 node = heap_word(heap, group + offset);
        for (; objects->len < BACKENDS_LIMIT && target_mapping_at(heap->target, node);
             node = heap_word(heap, node)) {
            const guint64 object = heap_word(heap, node + 2 * WORD);
            if (!is_backend(heap, object, &kind))
                break;
            g_array_append_val(objects, object);
        }
    }
    return objects;
}

/* The offset in x86-64's `mov OFFSET(%rdi or %rbx), %eax or %rax`; 0 if the function has none. */
static guint64 find_counter(Unwinder *unwinder, Heap *heap, const BackendKind *kind)
{
    guint8 code[CODE_BYTES];
    heap_read(heap, torch_symbol(unwinder, heap->target, kind->on_device, kind->reader), code, sizeof code);
    for (gsize i = 0; i + 2 + sizeof(guint32) <= sizeof code; i++) {
        guint32 offset = 0;
        memcpy(&offset, code + i + 2, sizeof offset);
        if (code[i] == 0x8b && (code[i + 1] == 0x87 || code[i + 1] == 0x83) && offset < OFFSET_LIMIT)
            return offset;
    }
    return 0;
}

/* A backend begins with its counts of references, and then has its rank and its size. -1 if it has not. */
static gint32 rank_in_group(Heap *heap, guint64 object, guint size)
{
    for (guint64 at = object + 2 * WORD; at < object + BACKEND_BYTES; at += WORD)
        if ((guint)heap_int(heap, at + sizeof(gint32)) == size && (guint)heap_int(heap, at) < size)
            return heap_int(heap, at);
    return -1;
}

/* The dictionary has the world's number of each member, in the order of the group's own numbers. */
static GArray *read_members(Heap *heap, guint64 dict)
{
    GArray *members = g_array_new(FALSE, FALSE, sizeof(RankRange));
    const Entries entries = heap_is_a(heap, dict, "dict") ? heap_dict_entries(heap, dict) : (Entries){0};
    for (guint64 i = 0; i < entries.count && i < RANK_LIMIT; i++) {
        const guint rank =
            (guint)object_small_int(heap, heap_word(heap, entries.first_value + i * entries.stride - WORD));
        if (rank >= RANK_LIMIT)
            return g_array_set_size(members, 0);
        g_array_append_vals(members, &(RankRange){rank, rank}, 1);
    }
    return members;
}

static gboolean has_backend(const TorchGroups *groups, guint64 object)
{
    for (guint i = 0; i < groups->backends->len; i++)
        if (g_array_index(groups->backends, Backend, i).object == object)
            return TRUE;
    return FALSE;
}

/* pybind11 keeps the C++ object's address just after the header. */
static void add_group(TorchGroups *groups, Unwinder *unwinder, Heap *heap, const DictItem *group,
                      const char *name)
{
    g_autoptr(GArray) objects =
        list_backends(heap, heap_word(heap, group->key + heap->layout->at.object_size));
    for (guint i = 0; i < objects->len; i++) {
        Backend backend = {.object = g_array_index(objects, guint64, i)};
        heap->failed = FALSE;
        is_backend(heap, backend.object, &backend.kind);
        if (!backend.kind || groups->release < backend.kind->since || has_backend(groups, backend.object))
            continue;
        g_autoptr(GArray) members = read_members(heap, group->value);
        const gint32 own = members->len > 1 ? rank_in_group(heap, backend.object, members->len) : -1;
        const guint64 offset = find_counter(unwinder, heap, backend.kind);
        if (own < 0 || !offset || heap->failed)
            continue;
        groups->rank = (gint32)g_array_index(members, RankRange, own).first;
        backend.name = g_strdup(torch_group_name(name));
        rankset_add_ranges(backend.members = rankset_new(), members);
        backend.methods = heap_word(heap, backend.object);
        backend.counter = backend.object + offset;
        g_array_append_val(groups->backends, backend);
    }
}

static void list_groups(TorchGroups *groups, Unwinder *unwinder, Heap *heap, const GArray *all)
{
    g_array_set_size(groups->backends, 0);
    g_autoptr(GArray) names = object_dict_items(heap, groups->names, GROUP_LIMIT);
    for (guint i = 0; i < all->len; i++) {
        for (guint j = 0; j < names->len; j++) {
            const DictItem *group = &g_array_index(all, DictItem, i);
            const DictItem *named = &g_array_index(names, DictItem, j);
            g_autofree char *name = named->key == group->key ? heap_string(heap, named->value) : NULL;
            if (name)
                add_group(groups, unwinder, heap, group, name);
        }
    }
}

/* NULL if a backend is no longer where it was. */
static GroupState *read_counts(const TorchGroups *groups, Heap *heap)
{
    g_autoptr(GroupState) state = group_state_new();
    state->rank = groups->rank;
    heap->failed = FALSE;
    for (guint i = 0; i < groups->backends->len; i++) {
        const Backend *backend = &g_array_index(groups->backends, Backend, i);
        gint64 count = 0;
        heap_read(heap, backend->counter, &count, backend->kind->size);
        heap->failed |= heap_word(heap, backend->object) != backend->methods || (guint64)count >> 52;
        group_state_add(state, backend->name, rankset_copy(backend->members), backend->kind->on_device,
                        count);
    }
    return heap->failed || !state->groups->len ? NULL : g_steal_pointer(&state);
}

/* destroy_process_group replaces both dictionaries, and the memory of an old one may be any other's. */
static GArray *current_groups(TorchGroups *groups, Heap *heap)
{
    heap->failed = FALSE;
    if (!groups->backends->len) {
        groups->names = object_dict_find(heap, groups->globals, "_pg_names");
        groups->ranks = object_dict_find(heap, groups->globals, "_pg_group_ranks");
    }
    return heap_is_a(heap, groups->ranks, "dict") && heap_is_a(heap, groups->names, "dict")
               ? object_dict_items(heap, groups->ranks, GROUP_LIMIT)
               : g_array_new(FALSE, FALSE, sizeof(DictItem));
}

GroupState *torch_groups_read(TorchGroups *groups, Unwinder *unwinder, const Trace *trace)
{
    const Python *python = trace->python ? trace->python->python : NULL;
    if (!python || python->refusal)
        return NULL;
    g_auto(Heap) heap;
    heap_init(&heap, python->target, &python->layout);
    if (!groups->globals)
        find_module(groups, python, &heap);
    if (!groups->globals)
        return NULL;
    g_autoptr(GArray) all = current_groups(groups, &heap);
    const guint64 listed = memory_hash(all->data, all->len * sizeof(DictItem));
    if (listed != groups->listed)
        list_groups(groups, unwinder, &heap, all);
    GroupState *state = read_counts(groups, &heap);
    groups->listed = state ? listed : 0;
    if (!state)
        g_array_set_size(groups->backends, 0);
    return state;
}

/* Both begin with the tensor, the peer, the group and the tag. */
MpiState *torch_read_message(const Trace *trace)
{
    const Frame *call = trace->stack->call;
    const gboolean sends = call && g_str_equal(call->function, "send");
    if (!call || !(call->flags & FRAME_PYTHON) || !trace->python ||
        (!sends && !g_str_equal(call->function, "recv")))
        return NULL;
    const Python *python = trace->python->python;
    g_auto(Heap) heap;
    heap_init(&heap, python->target, &python->layout);
    for (guint i = 0; i < trace->python->frames->len; i++) {
        const PythonFrame *frame = &g_array_index(trace->python->frames, PythonFrame, i);
        if (frame->local_count < 4 || !g_str_equal(frame->function, call->function) ||
            g_strcmp0(frame->file, call->file) != 0)
            continue;
        const Envelope message = {sends ? ENVELOPE_SEND : ENVELOPE_RECEIVE,
                                  .awaited = TRUE,
                                  .communicator = VALUE_UNKNOWN,
                                  .peer = object_small_int(&heap, heap_untag(frame->slots[1])),
                                  .tag = object_small_int(&heap, heap_untag(frame->slots[3])),
                                  .bytes = VALUE_UNKNOWN};
        if ((guint)message.peer >= RANK_LIMIT)
            return NULL;
        MpiState *state = mpi_state_new();
        state->call = g_strdup(call->function);
        state->partial = FALSE;
        g_array_append_val(state->messages, message);
        return state;
    }
    return NULL;
}
