#include "backend/model/stack.h"

#include "backend/model/calls.h"

/* One block: this, the frames, then their strings. */
typedef struct {
    Stack stack;
    guint hash;
    gint references; /* atomic; it reaches and leaves 0 only under the lock */
} SharedStack;

G_LOCK_DEFINE_STATIC(shared);
static GHashTable *shared_stacks;

gboolean frame_equal(const Frame *a, const Frame *b)
{
    return a->line == b->line && a->flags == b->flags && strcmp(a->function, b->function) == 0 &&
           g_strcmp0(a->file, b->file) == 0 && g_strcmp0(a->module, b->module) == 0;
}

guint frame_hash(const Frame *frame)
{
    return g_str_hash(frame->function) * 31 + frame->line;
}

char *frame_place(const Frame *frame)
{
    if (!frame->file)
        return g_strdup(frame->module && !frame_offset(frame) ? frame->module : "");
    g_autofree char *name = g_path_get_basename(frame->file);
    return frame->line ? g_strdup_printf("%s:%u", name, frame->line) : g_steal_pointer(&name);
}

static guint shared_hash(gconstpointer shared)
{
    return ((const SharedStack *)shared)->hash;
}

static gboolean shared_equal(gconstpointer first, gconstpointer second)
{
    const Stack *a = first;
    const Stack *b = second;
    gboolean equal = a->depth == b->depth && a->cut == b->cut && g_strcmp0(a->exception, b->exception) == 0;
    for (guint i = 0; equal && i < a->depth; i++)
        equal = frame_equal(&a->frames[i], &b->frames[i]);
    return equal;
}

static gsize text_size(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static const char *keep_text(char **space, const char *text)
{
    if (!text)
        return NULL;
    char *kept = *space;
    *space = g_stpcpy(kept, text) + 1;
    return kept;
}

static void assign_roles(Stack *stack, Frame *frames)
{
    gboolean scripted = FALSE;
    for (const Frame *frame = frames; !scripted && frame < frames + stack->depth; frame++)
        scripted = call_is_own_python(frame);
    for (Frame *frame = frames; frame < frames + stack->depth; frame++) {
        if (stack->call) {
            frame->role = ROLE_INSIDE_CALL;
        } else if (call_kind(frame) != CALL_NONE) {
            frame->role = ROLE_CALL;
            stack->call = frame;
        } else {
            frame->role = call_plain_role(frame);
            if (scripted && frame->role == ROLE_USER && call_is_installed(frame))
                frame->role = ROLE_SYSTEM;
            stack->user = frame->role == ROLE_USER ? frame : stack->user;
        }
    }
}

static SharedStack *shared_copy(const SharedStack *original)
{
    const Frame *from = original->stack.frames;
    const guint depth = original->stack.depth;
    gsize size = sizeof(SharedStack) + depth * sizeof(Frame) + text_size(original->stack.exception);
    for (guint i = 0; i < depth; i++)
        size += text_size(from[i].function) + text_size(from[i].file) + text_size(from[i].module);

    SharedStack *copy = g_malloc(size);
    Frame *frames = (Frame *)(copy + 1);
    char *space = (char *)(frames + depth);
    for (guint i = 0; i < depth; i++) {
        frames[i] = from[i];
        frames[i].function = keep_text(&space, from[i].function);
        frames[i].file = keep_text(&space, from[i].file);
        frames[i].module = keep_text(&space, from[i].module);
    }
    *copy = *original;
    copy->stack.frames = frames;
    copy->stack.exception = keep_text(&space, original->stack.exception);
    assign_roles(&copy->stack, frames);
    copy->stack.time_kind = time_kind_of_frames(frames, depth);
    return copy;
}

static Stack *intern_locked(const Frame *frames, guint depth, gboolean cut, const char *exception)
{
    SharedStack wanted = {
        .stack = {.frames = frames, .depth = depth, .cut = cut != FALSE, .exception = exception}};
    for (guint i = 0; i < depth; i++)
        wanted.hash = wanted.hash * 33 + frame_hash(&frames[i]);
    SharedStack *found = g_hash_table_lookup(shared_stacks, &wanted);
    if (!found) {
        found = shared_copy(&wanted);
        g_hash_table_add(shared_stacks, found);
        Stack *stack = &found->stack;
        const guint class_depth = stack->call ? (guint)(stack->call - stack->frames) + 1 : depth;
        stack->class = class_depth < depth ? intern_locked(frames, class_depth, cut, exception) : stack;
    }
    g_atomic_int_inc(&found->references);
    return &found->stack;
}

Stack *stack_intern(const Frame *frames, guint depth, gboolean cut)
{
    return stack_intern_handling(frames, depth, cut, NULL);
}

Stack *stack_intern_handling(const Frame *frames, guint depth, gboolean cut, const char *exception)
{
    G_LOCK(shared);
    if (!shared_stacks)
        shared_stacks = g_hash_table_new_full(shared_hash, shared_equal, g_free, NULL);
    Stack *stack = intern_locked(frames, depth, cut, exception);
    G_UNLOCK(shared);
    return stack;
}

Stack *stack_ref(Stack *stack)
{
    if (stack)
        g_atomic_int_inc(&((SharedStack *)stack)->references);
    return stack;
}

void stack_unref(Stack *stack)
{
    if (!stack)
        return;
    gint *references = &((SharedStack *)stack)->references;
    const gint held = g_atomic_int_get(references);
    if (held > 1 && g_atomic_int_compare_and_exchange(references, held, held - 1))
        return;
    G_LOCK(shared);
    while (stack && g_atomic_int_dec_and_test(&((SharedStack *)stack)->references)) {
        Stack *class = stack->class == stack ? NULL : stack->class;
        g_hash_table_remove(shared_stacks, stack);
        stack = class;
    }
    G_UNLOCK(shared);
}
