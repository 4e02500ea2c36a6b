/* Hashes a thread's variables. A Python loop keeps its counters on the heap, where the native stack's
 * fingerprint does not see them. Numbers and strings count by value, since their addresses are reused. */
#include "backend/inspect/python/interpreter.h"
#include "backend/model/calls.h"

enum {
    DEPTH = 5,            /* steps from a variable, as in self.trainer.state.counts["step"] */
    OBJECT_LIMIT = 10000, /* for one thread */
    ENTRY_LIMIT = 1024,   /* of one dictionary */
    END_ITEMS = 4,        /* at each end of a list or tuple */
    ARRAY_SAMPLES = 8,
    VALUE_BYTES = 128, /* of a number, string, buffer or iterator */
    TAGGED_INDEX = 3,  /* from 3.15, a loop over a list keeps its index in a slot, with these low bits */

    FLAG_INLINE_VALUES = 1 << 2,
    FLAG_MANAGED_DICT = 1 << 4,
    FLAG_HEAP_TYPE = 1 << 9,
    FLAG_INT = 1 << 24,
    FLAG_LIST = 1 << 25,
    FLAG_TUPLE = 1 << 26,
    FLAG_BYTES = 1 << 27,
    FLAG_STRING = 1 << 28,
    FLAG_DICT = 1 << 29,
    FLAG_TYPE_BIT = 31,
};

typedef struct {
    Heap heap;
    guint64 header;
    guint64 hash;
    GArray *queue; /* Pending; nearest first, so that the limit costs only the farthest objects */
    GHashTable *seen_globals;
} Hasher;

typedef struct {
    guint64 object;
    guint depth;
} Pending;

/* They count down time-outs while nothing happens. */
static const char *const waiting_files[] = {
    "/threading.py",        "/queue.py",         "/selectors.py",        "/subprocess.py",
    "/socket.py",           "/multiprocessing/", "/concurrent/futures/", "/genericpath.py",
    "<frozen genericpath>", "/pathlib",
};

/* A Condition lists those who wait for it at the moment. */
static const char *const opaque_types[] = {"module", "Condition", NULL};

static void mix(Hasher *hasher, guint64 value)
{
    hasher->hash = (hasher->hash ^ value) * 0x9e3779b97f4a7c15;
    hasher->hash ^= hasher->hash >> 29;
}

static void mix_memory(Hasher *hasher, guint64 address, guint64 length)
{
    guint64 words[VALUE_BYTES / sizeof(guint64)] = {0};
    heap_read(&hasher->heap, address, words, MIN(length, sizeof words));
    for (gsize i = 0; i < G_N_ELEMENTS(words); i++)
        mix(hasher, words[i]);
}

static guint64 word(Hasher *hasher, guint64 address)
{
    return heap_word(&hasher->heap, address);
}

static void enqueue(Hasher *hasher, guint64 reference, guint depth)
{
    const Pending pending = {heap_untag(reference), depth};
    if (pending.object && depth <= DEPTH && hasher->queue->len < OBJECT_LIMIT)
        g_array_append_val(hasher->queue, pending);
}

static void enqueue_array(Hasher *hasher, guint64 first, guint64 count, guint64 stride, guint depth)
{
    for (guint64 i = 0; depth <= DEPTH && i < MIN(count, ENTRY_LIMIT); i++)
        enqueue(hasher, word(hasher, first + i * stride), depth);
}

static void add_items(Hasher *hasher, guint64 items, guint64 count, guint depth)
{
    mix(hasher, count);
    const guint64 head = MIN(count, END_ITEMS);
    const guint64 tail = MIN(count - head, END_ITEMS);
    enqueue_array(hasher, items, head, WORD, depth);
    enqueue_array(hasher, items + (count - tail) * WORD, tail, WORD, depth);
}

static void add_dict(Hasher *hasher, guint64 dict, guint depth)
{
    const guint64 body = dict + hasher->header;
    const Entries entries = heap_dict_entries(&hasher->heap, dict);
    const guint64 values = word(hasher, body + 3 * WORD);
    const guint64 skipped = entries.count - MIN(entries.count, ENTRY_LIMIT); /* the newest matter most */
    mix(hasher, word(hasher, body));
    if (values)
        enqueue_array(hasher, values + (hasher->heap.layout->attributes == ATTRIBUTES_INLINE ? WORD : 0),
                      entries.count, WORD, depth);
    else
        enqueue_array(hasher, entries.first_value + skipped * entries.stride, entries.count, entries.stride,
                      depth);
}

/* Returns the object's dictionary, unless its attributes lie in an array; then it adds them. */
static guint64 add_managed_attributes(Hasher *hasher, guint64 object, const ObjectType *type, guint depth)
{
    Heap *heap = &hasher->heap;
    const guint64 dict = word(hasher, object - (heap->layout->free_threaded ? 1 : 3) * WORD);
    if (heap->layout->attributes == ATTRIBUTES_INLINE) {
        const guint64 values = object + type->basic_size;
        if (dict || !(type->flags & FLAG_INLINE_VALUES))
            return dict;
        enqueue_array(hasher, values + WORD, heap_byte(heap, values), WORD, depth);
        return 0;
    }
    const guint64 tagged = dict % 2 ? dict + 1 : 0;
    const guint64 values =
        heap->layout->attributes == ATTRIBUTES_TAGGED ? tagged : word(hasher, object - 4 * WORD);
    if (!values)
        return dict;
    /* Before the array stand the number of attributes that are set, and the place of each. */
    for (guint i = 1; i <= heap_byte(heap, values - 2); i++)
        enqueue(hasher, word(hasher, values + heap_byte(heap, values - 2 - i) * WORD), depth);
    return 0;
}

static void add_attributes(Hasher *hasher, guint64 object, const ObjectType *type, guint depth)
{
    guint64 dict = 0;
    if (hasher->heap.layout->attributes != ATTRIBUTES_DICT && (type->flags & FLAG_MANAGED_DICT))
        dict = add_managed_attributes(hasher, object, type, depth);
    else if (type->dict_offset > 0)
        dict = word(hasher, object + (guint64)type->dict_offset);
    else if ((type->flags & FLAG_HEAP_TYPE) && !strchr(type->name, '.')) /* a class with __slots__ */
        enqueue_array(hasher, object + hasher->header, (type->basic_size - hasher->header) / WORD, WORD,
                      depth);
    if (dict)
        add_dict(hasher, dict, depth);
}

static gboolean is_iterator(const ObjectType *type)
{
    return strstr(type->name, "iterator") || g_str_has_prefix(type->name, "itertools.") ||
           g_str_equal(type->name, "enumerate");
}

static gboolean is_generator(const ObjectType *type)
{
    return g_str_equal(type->name, "generator") || g_str_equal(type->name, "coroutine");
}

static gboolean is_plain_value(const ObjectType *type)
{
    static const char *const names[] = {"float",         "complex",       "set",         "collections.deque",
                                        "numpy.float32", "numpy.float64", "numpy.int64", NULL};
    return g_strv_contains(names, type->name) || is_iterator(type);
}

/* It begins with its data, its number of axes, their lengths and their strides. */
static void add_ndarray(Hasher *hasher, guint64 body)
{
    const guint64 axes = MIN((guint64)heap_int(&hasher->heap, body + WORD), ARRAY_SAMPLES);
    for (guint64 sample = 0; sample <= ARRAY_SAMPLES; sample++) {
        guint64 address = word(hasher, body);
        for (guint64 axis = 0; axis < axes; axis++) {
            const guint64 length = word(hasher, word(hasher, body + 2 * WORD) + axis * WORD);
            if (length == 0)
                return;
            address += (length - 1) * sample / ARRAY_SAMPLES *
                       word(hasher, word(hasher, body + 3 * WORD) + axis * WORD);
        }
        const Mapping *mapping = target_mapping_at(hasher->heap.target, address);
        if (!mapping || !mapping->inode) /* reading a mapped file could block */
            mix(hasher, word(hasher, address - address % WORD));
    }
}

static gboolean add_buffer(Hasher *hasher, guint64 body, const ObjectType *type)
{
    if (g_str_equal(type->name, "numpy.ndarray"))
        add_ndarray(hasher, body);
    else if (g_str_equal(type->name, "array.array"))
        mix_memory(hasher, word(hasher, body + WORD), MIN(word(hasher, body), 1) * WORD);
    else if (g_str_equal(type->name, "bytearray"))
        mix_memory(hasher, word(hasher, body + 3 * WORD), word(hasher, body));
    else
        return FALSE;
    return TRUE;
}

/* A suspended generator's frame is an object of its own, or lies at the generator's end; from 3.14 the size
 * of a generator takes in the frame up to its locals. */
static void add_generator(Hasher *hasher, guint64 object, const ObjectType *type, guint depth)
{
    Heap *heap = &hasher->heap;
    const Offsets *at = &heap->layout->at;
    const guint64 end = object + type->basic_size;
    const guint64 places[] = {word(hasher, object + hasher->header), end - at->frame_locals, end};
    for (gsize i = heap->layout->chain != CHAIN_OBJECTS; i < G_N_ELEMENTS(places); i++) {
        const guint64 code = heap_untag(word(hasher, places[i] + at->frame_code));
        if (heap_is_a(heap, code, "code")) {
            enqueue_array(hasher, places[i] + at->frame_locals, python_local_count(heap, code), WORD, depth);
            return;
        }
    }
}

static void add_int(Hasher *hasher, guint64 body)
{
    const gint64 size = (gint64)word(hasher, body);
    mix(hasher, (guint64)size);
    if (hasher->heap.layout->minor < 12 ? size != 0 : size >> 3 != 0)
        mix_memory(hasher, body + WORD, sizeof(guint32));
}

static gboolean add_value(Hasher *hasher, guint64 object, const ObjectType *type)
{
    const guint64 body = object + hasher->header;
    if (type->flags & FLAG_INT) {
        add_int(hasher, body);
    } else if (type->flags & FLAG_STRING) {
        g_autofree char *text = heap_string(&hasher->heap, object);
        mix(hasher, text ? g_str_hash(text) : 0);
    } else if (type->flags & FLAG_BYTES) {
        mix_memory(hasher, body + 2 * WORD, word(hasher, body));
    } else if (is_plain_value(type)) {
        mix_memory(hasher, body, type->basic_size - hasher->header);
    } else {
        return add_buffer(hasher, body, type);
    }
    return TRUE;
}

static void add_object(Hasher *hasher, Pending pending)
{
    const guint64 object = pending.object;
    const guint64 body = object + hasher->header;
    const guint deeper = pending.depth + 1;
    ObjectType type;
    if (!heap_type(&hasher->heap, object, &type) || add_value(hasher, object, &type))
        return;
    if (g_str_equal(type.name, "cell")) {
        enqueue(hasher, word(hasher, body), pending.depth);
    } else if (type.flags & FLAG_LIST) {
        add_items(hasher, word(hasher, body + WORD), word(hasher, body), deeper);
    } else if (type.flags & FLAG_TUPLE) {
        add_items(hasher, object + type.basic_size, word(hasher, body), deeper);
    } else if (type.flags & FLAG_DICT) {
        add_dict(hasher, object, deeper);
    } else if (is_generator(&type)) {
        add_generator(hasher, object, &type, deeper);
    } else {
        mix(hasher, object);
        if (deeper <= DEPTH && !(type.flags >> FLAG_TYPE_BIT) && !g_strv_contains(opaque_types, type.name))
            add_attributes(hasher, object, &type, deeper);
    }
}

static void add_loops(Hasher *hasher, const guint64 *slots)
{
    for (guint i = 0; i < VALUE_STACK_SLOTS; i++) {
        ObjectType type;
        if (!heap_type(&hasher->heap, heap_untag(slots[i]), &type))
            continue;
        if (is_iterator(&type) || is_generator(&type))
            enqueue(hasher, slots[i], 0);
        else if (i + 1 < VALUE_STACK_SLOTS && slots[i + 1] % 4 == TAGGED_INDEX &&
                 (type.flags & (FLAG_LIST | FLAG_TUPLE)))
            mix(hasher, slots[i + 1]);
    }
}

/* None, False, 0, () or []. */
static gboolean is_empty(Hasher *hasher, guint64 object)
{
    ObjectType type;
    if (!heap_type(&hasher->heap, object, &type))
        return TRUE;
    const guint64 size = word(hasher, object + hasher->header);
    if (type.flags & FLAG_INT && hasher->heap.layout->minor >= 12)
        return size >> 3 == 0;
    return type.flags & (FLAG_INT | FLAG_LIST | FLAG_TUPLE) ? size == 0 : g_str_equal(type.name, "NoneType");
}

/* An empty local counts as an unbound one: the first time-out of a loop's wait binds it, and is no progress.
 */
static void add_frame(Hasher *hasher, const PythonFrame *frame)
{
    for (guint i = 0; i < frame->local_count; i++) {
        if (!frame->slots[i] || is_empty(hasher, heap_untag(frame->slots[i])))
            continue;
        mix(hasher, i);
        enqueue(hasher, frame->slots[i], 0);
    }
    add_loops(hasher, frame->slots + frame->local_count);
    if (g_hash_table_add(hasher->seen_globals, GSIZE_TO_POINTER(frame->globals)))
        add_dict(hasher, frame->globals, 0);
}

static gboolean only_waits(const PythonFrame *frame)
{
    const char *library = call_python_standard_part(frame->file);
    for (gsize i = 0; library && i < G_N_ELEMENTS(waiting_files); i++)
        if (strstr(library, waiting_files[i]))
            return TRUE;
    return FALSE;
}

/* `queue` is left with the objects that were hashed. */
static guint64 hash_variables(const PythonThread *thread, GArray *queue)
{
    const Python *python = thread->python;
    g_autoptr(GHashTable) seen_globals = g_hash_table_new(NULL, NULL);
    Hasher hasher = {.header = python->layout.at.object_size, .queue = queue, .seen_globals = seen_globals};
    heap_init(&hasher.heap, python->target, &python->layout);
    for (guint i = 0; i < thread->frames->len; i++)
        if (!only_waits(&g_array_index(thread->frames, PythonFrame, i)))
            add_frame(&hasher, &g_array_index(thread->frames, PythonFrame, i));
    for (guint i = 0; i < queue->len; i++)
        add_object(&hasher, g_array_index(queue, Pending, i));
    heap_clear(&hasher.heap);
    return hasher.hash;
}

guint64 python_fingerprint(const Trace *trace)
{
    const PythonThread *thread = trace->python;
    if (!thread || thread->frames->len == 0)
        return 0;
    g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(Pending));
    return hash_variables(thread, queue) | 1;
}

GArray *python_nearby_objects(const PythonThread *thread)
{
    g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(Pending));
    hash_variables(thread, queue);
    GArray *objects = g_array_sized_new(FALSE, FALSE, sizeof(guint64), queue->len);
    for (guint i = 0; i < queue->len; i++)
        g_array_append_val(objects, g_array_index(queue, Pending, i).object);
    return objects;
}
