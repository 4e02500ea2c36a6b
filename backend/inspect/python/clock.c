/* Finds out whether a Python loop reads the clock. Only the loop's own bytecode counts, since code that polls
 * for ever often times itself just outside the loop. */
#include "backend/inspect/python/bytecode.h"
#include "backend/inspect/python/interpreter.h"
#include "backend/model/calls.h"

enum {
    CALL_DEPTH = 4,
    SCOPE_LIMIT = 256,
    ENTRY_LIMIT = 2048,
    CALLEE_LIMIT = 256,
    BASE_LIMIT = 8,
    FLAG_HEAP_TYPE = 1 << 9,
    TYPE_BASE = 240, /* from the end of the object's header, as is the next */
    TYPE_DICT = 248,
};

/* Names are interned, so their addresses stand for them. */
typedef struct {
    Heap heap;
    GHashTable *names;   /* that the loop and its callees use */
    GHashTable *scopes;  /* dictionaries in which those may be defined */
    GHashTable *callees; /* code objects */
    gboolean found;
} Search;

typedef struct {
    guint first;
    guint last;
} Span;

static const char *const clock_names[] = {
    "time",     "time_ns",       "monotonic",        "monotonic_ns",  "perf_counter", "perf_counter_ns",
    "clock",    "clock_gettime", "clock_gettime_ns", "default_timer", "localtime",    "gmtime",
    "strftime", "now",           "utcnow",           "today",         "Wtime",        "timefunc",
    NULL,
};

static gboolean is_among(Heap *heap, guint64 name, const char *const *names)
{
    g_autofree char *text = heap_string(heap, name);
    return text && g_strv_contains(names, text);
}

/* The module `time` has the name of a clock. */
static gboolean is_owner_of_sleep(Heap *heap, const GArray *operations, guint index)
{
    const Operation *next = &g_array_index(operations, Operation, index) + 1;
    return index + 1 < operations->len && next->kind == OPERATION_ATTRIBUTE &&
           next[-1].kind == OPERATION_VARIABLE &&
           is_among(heap, next->name, (const char *const[]){"sleep", NULL});
}

static void add_names(Search *search, const GArray *operations, Span span)
{
    for (guint i = 0; i < operations->len && !search->found; i++) {
        const Operation *operation = &g_array_index(operations, Operation, i);
        if (operation->offset < span.first || operation->offset > span.last)
            continue;
        search->found = operation->kind == OPERATION_HIDDEN;
        if (!operation->name || is_owner_of_sleep(&search->heap, operations, i))
            continue;
        if (g_hash_table_add(search->names, GSIZE_TO_POINTER(operation->name)))
            search->found = is_among(&search->heap, operation->name, clock_names);
    }
}

static void add_scope(Search *search, guint64 dict)
{
    if (g_hash_table_size(search->scopes) < SCOPE_LIMIT && heap_is_a(&search->heap, dict, "dict"))
        g_hash_table_add(search->scopes, GSIZE_TO_POINTER(dict));
}

/* `object` is a class, or one of its instances. */
static void add_class(Search *search, guint64 object)
{
    Heap *heap = &search->heap;
    const guint64 header = heap->layout->at.object_size;
    const gboolean is_class = heap_is_a(heap, object, "type");
    ObjectType type;
    if (!heap_type(heap, object, &type) || !(is_class || type.flags & FLAG_HEAP_TYPE))
        return;
    guint64 class = is_class ? object : heap_word(heap, object + header - WORD);
    for (guint i = 0; class && i < BASE_LIMIT; i++, class = heap_word(heap, class + header + TYPE_BASE))
        add_scope(search, heap_word(heap, class + header + TYPE_DICT));
}

/* But for its scheduler, the standard library reads the clock for time-outs and logs, which end no loop. */
static void add_function(Search *search, guint64 body)
{
    Heap *heap = &search->heap;
    const gboolean code_first = heap->layout->minor < 10;
    const guint64 code = heap_word(heap, body + (code_first ? 0 : 4 * WORD));
    if (g_hash_table_size(search->callees) >= CALLEE_LIMIT ||
        !g_hash_table_add(search->callees, GSIZE_TO_POINTER(code)) || !heap_is_a(heap, code, "code"))
        return;
    g_autofree char *file = heap_string(heap, heap_word(heap, code + heap->layout->at.code_file));
    if (!file || (call_python_standard_part(file) && !g_str_has_suffix(file, "/sched.py")))
        return;
    g_autoptr(GArray) operations = bytecode_read(heap, code);
    add_names(search, operations, (Span){0, G_MAXUINT});
    add_scope(search, heap_word(heap, body + (code_first ? WORD : 0)));
}

/* A built-in function keeps its own name under any alias. */
static gboolean is_builtin_clock(Heap *heap, guint64 body)
{
    char name[32] = "";
    heap_read(heap, heap_word(heap, heap_word(heap, body)), name, sizeof name - 1);
    return g_strv_contains(clock_names, name);
}

static void add_value(Search *search, guint64 object)
{
    Heap *heap = &search->heap;
    const guint64 header = heap->layout->at.object_size;
    if (heap_is_a(heap, object, "property") || heap_is_a(heap, object, "staticmethod") ||
        heap_is_a(heap, object, "classmethod") || heap_is_a(heap, object, "method") ||
        heap_is_a(heap, object, "cell"))
        object = heap_word(heap, object + header);
    if (heap_is_a(heap, object, "function"))
        add_function(search, object + header);
    else if (heap_is_a(heap, object, "builtin_function_or_method"))
        search->found |= is_builtin_clock(heap, object + header);
    else if (heap_is_a(heap, object, "module"))
        add_scope(search, heap_word(heap, object + header));
    else
        add_class(search, object);
}

static void follow_names(Search *search)
{
    Heap *heap = &search->heap;
    g_autoptr(GList) scopes = g_hash_table_get_keys(search->scopes);
    for (const GList *scope = scopes; scope && !search->found; scope = scope->next) {
        const Entries entries = heap_dict_entries(heap, GPOINTER_TO_SIZE(scope->data));
        for (guint64 i = 0; i < MIN(entries.count, ENTRY_LIMIT); i++) {
            const guint64 value = entries.first_value + i * entries.stride;
            if (g_hash_table_contains(search->names, GSIZE_TO_POINTER(heap_word(heap, value - WORD))))
                add_value(search, heap_word(heap, value));
        }
    }
}

/* Loads of locals are not decoded, so any function that one holds is taken to be called. */
static void add_variables(Search *search, const PythonFrame *frame)
{
    add_scope(search, frame->globals);
    for (guint i = 0; i < frame->local_count; i++)
        add_value(search, heap_untag(frame->slots[i]));
}

static guint first_offset_of(const GArray *operations, OperationKind kind)
{
    for (guint i = 0; i < operations->len; i++)
        if (g_array_index(operations, Operation, i).kind == kind)
            return g_array_index(operations, Operation, i).offset;
    return G_MAXUINT;
}

/* The innermost loop around `offset`, of those that end before `limit`. Its `last` is 0 if there is none. */
static Span loop_around(const GArray *operations, guint offset, guint limit)
{
    Span loop = {0};
    for (guint i = 0; i < operations->len; i++) {
        const Operation *jump = &g_array_index(operations, Operation, i);
        if (jump->kind == OPERATION_JUMP_BACK && jump->offset >= offset && jump->offset < limit &&
            jump->target <= offset && jump->target >= loop.first)
            loop = (Span){jump->target, jump->offset};
    }
    return loop;
}

/* Takes the names of the innermost loop and of the frames inside it. Returns whether there may be a loop:
 * a jump out of a handler may close one or not, so it does not end the search. */
static gboolean add_loop(Search *search, const GArray *frames)
{
    gboolean may_loop = FALSE;
    for (guint i = frames->len; i-- > 0;) {
        const PythonFrame *frame = &g_array_index(frames, PythonFrame, i);
        if (call_python_standard_part(frame->file))
            continue;
        g_autoptr(GArray) operations = bytecode_read(&search->heap, frame->code);
        const guint handlers = first_offset_of(operations, OPERATION_HANDLER);
        const Span loop = loop_around(operations, frame->offset, handlers);
        add_variables(search, frame);
        add_names(search, operations, (Span){loop.last ? handlers : 0, G_MAXUINT});
        if (loop.last) {
            add_names(search, operations, loop);
            return TRUE;
        }
        may_loop |= loop_around(operations, frame->offset, G_MAXUINT).last != 0 ||
                    first_offset_of(operations, OPERATION_HIDDEN) != G_MAXUINT;
    }
    return may_loop;
}

gboolean python_loop_reads_clock(const Trace *trace)
{
    const PythonThread *thread = trace->python;
    if (!thread)
        return FALSE;
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) scopes = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) callees = g_hash_table_new(NULL, NULL);
    Search search = {.names = names, .scopes = scopes, .callees = callees};
    heap_init(&search.heap, thread->python->target, &thread->python->layout);
    const gboolean loops = add_loop(&search, thread->frames);
    g_autoptr(GArray) objects = loops && !search.found ? python_nearby_objects(thread) : NULL;
    for (guint i = 0; objects && i < objects->len; i++)
        add_class(&search, g_array_index(objects, guint64, i));
    for (guint depth = 0; objects && depth < CALL_DEPTH; depth++)
        follow_names(&search);
    heap_clear(&search.heap);
    return loops && search.found;
}
