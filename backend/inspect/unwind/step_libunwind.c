/* libunwind is started afresh for each frame, so one address space serves every process. Its own cache goes
 * by a process's addresses; instead, what it did at a place in a file is kept as a recipe, which all ranks
 * share. */
#include "backend/inspect/unwind/step.h"

#include "backend/inspect/unwind/frame_index.h"
#include "backend/inspect/unwind/processor.h"

#include <libunwind.h>

/* Exported for remote unwinders, but absent from libunwind's headers. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
extern int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
                               unw_proc_info_t *procedure, int need_unwind_info, void *data);

enum {
    RECIPE_LIMIT = 8192,
};

struct Stepper {
    unw_addr_space_t space;
    GHashTable *recipes; /* a set of Recipe */
};

/* Where an ordinary frame keeps its caller's registers, as distances from one of its own. */
typedef struct {
    const Module *module; /* these two are the key */
    guint64 address;
    guint base;
    guint64 sp_offset;
    Registers saved; /* the other callee-saved ones are unchanged */
    gboolean outermost;
} Recipe;

/* What libunwind has asked about the frame since it found the rules. */
typedef struct {
    Cursor *cursor;
    guint64 registers_read;
    guint words_read;
    guint64 last_address;
} Step;

static gboolean describe_index(const Cursor *cursor, unw_dyn_info_t *table)
{
    const FrameIndex index = frame_index_of(module_image(cursor->module));
    *table = (unw_dyn_info_t){
        .end_ip = G_MAXUINT64,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = index.base + cursor->bias,
                  .table_data = index.rows + cursor->bias,
                  .table_len = index.count},
    };
    return index.count > 0;
}

/* Never answers UNW_ENOINFO, on which libunwind would guess. */
static int find_procedure(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *procedure, int need_rules,
                          void *data)
{
    Step *step = data;
    Cursor *cursor = step->cursor;
    unw_dyn_info_t table;
    if (!describe_index(cursor, &table) ||
        search_unwind_table(space, ip, &table, procedure, need_rules, data) < 0)
        return -UNW_EINVAL;
    cursor->function = ip == cursor->address ? procedure->start_ip : cursor->function;
    *step = (Step){.cursor = cursor};
    return 0;
}

static void release_procedure(unw_addr_space_t space G_GNUC_UNUSED, unw_proc_info_t *procedure G_GNUC_UNUSED,
                              void *data G_GNUC_UNUSED)
{
}

static int find_dynamic_list(unw_addr_space_t space G_GNUC_UNUSED, unw_word_t *address,
                             void *data G_GNUC_UNUSED)
{
    *address = 0;
    return -UNW_ENOINFO;
}

static int read_word(unw_addr_space_t space G_GNUC_UNUSED, unw_word_t address, unw_word_t *value, int write,
                     void *data)
{
    Step *step = data;
    const Cursor *cursor = step->cursor;
    if (write)
        return -UNW_EINVAL;
    const void *bytes =
        image_constant_bytes(module_image(cursor->module), address - cursor->bias, sizeof *value);
    if (bytes) {
        memcpy(value, bytes, sizeof *value);
        return 0;
    }
    step->words_read++;
    step->last_address = address;
    return cursor->memory->read(cursor->memory, address, value, sizeof *value) ? 0 : -UNW_EINVAL;
}

static int read_register(unw_addr_space_t space G_GNUC_UNUSED, unw_regnum_t number, unw_word_t *value,
                         int write, void *data)
{
    Step *step = data;
    const Cursor *cursor = step->cursor;
    step->registers_read |= G_GUINT64_CONSTANT(1) << MIN((guint)number, REGISTER_COUNT);
    if (write || !registers_have(&cursor->registers, (guint)number))
        return -UNW_EBADREG;
    *value = number == REGISTER_PC ? cursor->address : cursor->registers.values[number];
    return 0;
}

static int read_float_register(unw_addr_space_t space G_GNUC_UNUSED, unw_regnum_t number G_GNUC_UNUSED,
                               unw_fpreg_t *value, int write G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    *value = 0;
    return -UNW_EBADREG;
}

static guint recipe_hash(gconstpointer recipe)
{
    return (guint)((const Recipe *)recipe)->address;
}

static gboolean recipe_equal(gconstpointer first, gconstpointer second)
{
    const Recipe *a = first;
    const Recipe *b = second;
    return a->module == b->module && a->address == b->address;
}

Stepper *stepper_new(void)
{
    unw_accessors_t accessors = {
        .find_proc_info = find_procedure,
        .put_unwind_info = release_procedure,
        .get_dyn_info_list_addr = find_dynamic_list,
        .access_mem = read_word,
        .access_reg = read_register,
        .access_fpreg = read_float_register,
    };
    Stepper *stepper = g_new(Stepper, 1);
    stepper->space = unw_create_addr_space(&accessors, 0);
    unw_set_caching_policy(stepper->space, UNW_CACHE_NONE);
    stepper->recipes = g_hash_table_new_full(recipe_hash, recipe_equal, g_free, NULL);
    return stepper;
}

void stepper_free(Stepper *stepper)
{
    unw_destroy_addr_space(stepper->space);
    g_hash_table_unref(stepper->recipes);
    g_free(stepper);
}

/* Notes how libunwind finds each of the caller's registers. Returns whether a recipe can say it. */
static gboolean read_caller(unw_cursor_t *frame, Step *step, Registers *caller, Recipe *recipe)
{
    const guint64 base = step->cursor->registers.values[recipe->base];
    gboolean simple = TRUE;
    *caller = (Registers){0};
    for (guint number = 0; number < REGISTER_COUNT; number++) {
        unw_word_t value = 0;
        *step = (Step){.cursor = step->cursor};
        const gboolean known = unw_get_reg(frame, (int)number, &value) == 0;
        if (known)
            registers_set(caller, number, value);
        if (!register_is_callee_saved(number))
            continue;
        if (step->words_read > 0)
            registers_set(&recipe->saved, number, step->last_address - base);
        else
            simple &= step->registers_read == G_GUINT64_CONSTANT(1) << number;
    }
    recipe->sp_offset = caller->values[REGISTER_SP] - base;
    return simple;
}

static void keep(Stepper *stepper, const Recipe *recipe)
{
    if (g_hash_table_size(stepper->recipes) >= RECIPE_LIMIT)
        g_hash_table_remove_all(stepper->recipes);
    g_hash_table_add(stepper->recipes, g_memdup2(recipe, sizeof *recipe));
}

static gboolean ask_libunwind(Stepper *stepper, Cursor *cursor, Registers *caller)
{
    Step step = {.cursor = cursor};
    unw_cursor_t frame;
    if (unw_init_remote(&frame, stepper->space, &step) < 0 || unw_step(&frame) <= 0)
        return FALSE;
    const guint64 others = step.registers_read & ~(G_GUINT64_CONSTANT(1) << REGISTER_SP);
    const gboolean by_frame_pointer = step.registers_read == G_GUINT64_CONSTANT(1) << REGISTER_FP;
    const gboolean ordinary = (!others || by_frame_pointer) && step.words_read == 1;
    Recipe recipe = {cursor->module, cursor->address - cursor->bias,
                     by_frame_pointer ? REGISTER_FP : REGISTER_SP};
    registers_set(&recipe.saved, REGISTER_PC, step.last_address - cursor->registers.values[recipe.base]);
    const gboolean simple = read_caller(&frame, &step, caller, &recipe);
    if (!registers_have(caller, REGISTER_PC) || !registers_have(caller, REGISTER_SP))
        return FALSE;
    if (ordinary && simple)
        keep(stepper, &recipe);
    return TRUE;
}

static gboolean follow_recipe(const Recipe *recipe, const Cursor *cursor, Registers *caller)
{
    const Registers *own = &cursor->registers;
    const guint64 base = own->values[recipe->base];
    *caller = (Registers){0};
    for (guint number = 0; number < REGISTER_COUNT; number++) {
        guint64 value = own->values[number];
        if (registers_have(&recipe->saved, number)
                ? cursor->memory->read(cursor->memory, base + recipe->saved.values[number], &value,
                                       sizeof value)
                : register_is_callee_saved(number) && registers_have(own, number))
            registers_set(caller, number, value);
    }
    registers_set(caller, REGISTER_SP, base + recipe->sp_offset);
    return registers_have(caller, REGISTER_PC);
}

StepResult stepper_step(Stepper *stepper, Cursor *cursor, Registers *caller)
{
    if (!PROCESSOR_USES_LIBUNWIND)
        return STEP_FAILED;
    const Recipe *recipe =
        g_hash_table_lookup(stepper->recipes, &(Recipe){cursor->module, cursor->address - cursor->bias});
    if (recipe && recipe->outermost)
        return STEP_OUTERMOST;
    const gboolean done = recipe && registers_have(&cursor->registers, recipe->base)
                              ? follow_recipe(recipe, cursor, caller)
                              : ask_libunwind(stepper, cursor, caller);
    return done ? STEP_DONE : STEP_FAILED;
}

void stepper_note_outermost(Stepper *stepper, const Cursor *cursor)
{
    keep(stepper, &(Recipe){cursor->module, cursor->address - cursor->bias, .outermost = TRUE});
}
