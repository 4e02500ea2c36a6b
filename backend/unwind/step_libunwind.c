/* libunwind is started afresh for each frame and keeps no cache, so one address space serves every process.
 */
#include "backend/unwind/step.h"

#include "backend/unwind/processor.h"

#include <dwarf.h>
#include <libunwind.h>

/* Exported for remote unwinders, but absent from libunwind's headers. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
extern int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
                               unw_proc_info_t *procedure, int need_unwind_info, void *data);

struct Stepper {
    unw_addr_space_t space;
};

/* The start of .eh_frame_hdr, as every linker writes it. */
typedef struct {
    guint8 version;
    guint8 pointer_encoding;
    guint8 count_encoding;
    guint8 table_encoding;
    gint32 eh_frame;
    guint32 count;
} IndexHeader;

static gboolean describe_index(const Cursor *cursor, unw_dyn_info_t *table)
{
    const Image *image = module_image(cursor->module);
    const Elf64_Phdr *segment = image_segment(image, PT_GNU_EH_FRAME);
    const void *bytes = segment ? image_bytes(image, segment->p_vaddr, sizeof(IndexHeader)) : NULL;
    if (!bytes)
        return FALSE;
    IndexHeader header;
    memcpy(&header, bytes, sizeof header);
    const guint64 start = segment->p_vaddr + cursor->bias;
    *table = (unw_dyn_info_t){
        .end_ip = G_MAXUINT64,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = start, .table_data = start + sizeof header, .table_len = header.count},
    };
    return header.version == 1 && (header.pointer_encoding & 0xf) == DW_EH_PE_sdata4 &&
           header.count_encoding == DW_EH_PE_udata4 &&
           header.table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4);
}

/* Never answers UNW_ENOINFO, on which libunwind would guess. */
static int find_procedure(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *procedure, int need_rules,
                          void *data)
{
    Cursor *cursor = data;
    unw_dyn_info_t table;
    if (!describe_index(cursor, &table) ||
        search_unwind_table(space, ip, &table, procedure, need_rules, data) < 0)
        return -UNW_EINVAL;
    cursor->function = ip == cursor->address ? procedure->start_ip : cursor->function;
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
    const Cursor *cursor = data;
    if (write)
        return -UNW_EINVAL;
    const void *bytes =
        image_constant_bytes(module_image(cursor->module), address - cursor->bias, sizeof *value);
    if (!bytes)
        return cursor->memory->read(cursor->memory, address, value, sizeof *value) ? 0 : -UNW_EINVAL;
    memcpy(value, bytes, sizeof *value);
    return 0;
}

static int read_register(unw_addr_space_t space G_GNUC_UNUSED, unw_regnum_t number, unw_word_t *value,
                         int write, void *data)
{
    const Cursor *cursor = data;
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
    return stepper;
}

void stepper_free(Stepper *stepper)
{
    unw_destroy_addr_space(stepper->space);
    g_free(stepper);
}

gboolean stepper_step(Stepper *stepper, Cursor *cursor, Registers *caller)
{
    unw_cursor_t frame;
    if (unw_init_remote(&frame, stepper->space, cursor) < 0 || unw_step(&frame) <= 0)
        return FALSE;
    *caller = (Registers){0};
    for (int number = 0; number < REGISTER_COUNT; number++) {
        unw_word_t value = 0;
        if (unw_get_reg(&frame, number, &value) == 0)
            registers_set(caller, (guint)number, value);
    }
    return registers_have(caller, REGISTER_PC) && registers_have(caller, REGISTER_SP);
}
