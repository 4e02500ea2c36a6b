#include "backend/inspect/unwind/symbols.h"

#include "backend/model/calls.h"

/* A job's stacks touch few of a program's functions, so a scan for each costs less than sorting them all. */
struct Symbols {
    const Elf64_Sym *entries;
    gsize count;
    const char *names; /* ends with a NUL */
    gsize names_size;
    GTree *found;      /* of Symbol */
    GHashTable *named; /* a name that was asked for -> its address */
};

static gboolean set_table(Symbols *symbols, const void *entries, gsize count, const char *names, gsize size)
{
    if (!entries || (guintptr)entries % G_ALIGNOF(Elf64_Sym) || !names || size == 0 ||
        names[size - 1] != '\0')
        return FALSE;
    *symbols = (Symbols){.entries = entries, .count = count, .names = names, .names_size = size};
    return TRUE;
}

static gboolean use_section(Symbols *symbols, const Image *image, const char *name)
{
    Elf_Scn *section = image_section(image, name);
    if (!section)
        return FALSE;
    const Elf_Data *entries = elf_getdata(section, NULL);
    const Elf_Data *names = elf_getdata(elf_getscn(image->elf, elf64_getshdr(section)->sh_link), NULL);
    return entries && names &&
           set_table(symbols, entries->d_buf, entries->d_size / sizeof(Elf64_Sym), names->d_buf,
                     names->d_size);
}

static guint64 dynamic_value(const Image *image, gint64 tag)
{
    const Elf64_Phdr *dynamic = image_segment(image, PT_DYNAMIC);
    const char *entries = dynamic ? image_bytes(image, dynamic->p_vaddr, dynamic->p_filesz) : NULL;
    Elf64_Dyn entry;
    for (gsize at = 0; entries && at + sizeof entry <= dynamic->p_filesz; at += sizeof entry) {
        memcpy(&entry, entries + at, sizeof entry);
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    }
    return 0;
}

/* The loader may have moved these addresses in place. */
static guint64 dynamic_address(const Image *image, gint64 tag)
{
    const guint64 address = dynamic_value(image, tag);
    return address >= image->load_bias ? address - image->load_bias : address;
}

static guint32 word_at(const Image *image, guint64 table, guint64 index, guint32 absent)
{
    const void *bytes = image_bytes(image, table + index * sizeof absent, sizeof absent);
    if (bytes)
        memcpy(&absent, bytes, sizeof absent);
    return absent;
}

/* Only the hash table tells: the last symbol ends the chain that starts last. */
static gsize dynamic_symbol_count(const Image *image)
{
    const guint64 table = dynamic_address(image, DT_GNU_HASH);
    if (!table)
        return word_at(image, dynamic_address(image, DT_HASH), 1, 0);
    const guint64 bucket_count = MIN(word_at(image, table, 0, 0), image->size);
    const guint64 first_hashed = word_at(image, table, 1, 0);
    const guint64 buckets = 4 + 2 * (guint64)word_at(image, table, 2, 0);
    guint64 last = 0;
    for (guint64 i = 0; i < bucket_count; i++)
        last = MAX(last, word_at(image, table, buckets + i, 0));
    if (last < first_hashed)
        return first_hashed;
    while (!(word_at(image, table, buckets + bucket_count + last - first_hashed, 1) & 1))
        last++;
    return last + 1;
}

static void use_dynamic_segment(Symbols *symbols, const Image *image)
{
    const gsize count = dynamic_symbol_count(image);
    const gsize size = dynamic_value(image, DT_STRSZ);
    set_table(symbols, image_bytes(image, dynamic_address(image, DT_SYMTAB), count * sizeof(Elf64_Sym)),
              count, image_bytes(image, dynamic_address(image, DT_STRTAB), size), size);
}

static int compare_starts(gconstpointer first, gconstpointer second, gpointer unused G_GNUC_UNUSED)
{
    const Symbol *a = first;
    const Symbol *b = second;
    return (a->start > b->start) - (a->start < b->start);
}

static int compare_to_address(gconstpointer key, gconstpointer wanted)
{
    const Symbol *symbol = key;
    const guint64 address = *(const guint64 *)wanted;
    return address < symbol->start ? -1 : address - symbol->start >= symbol->size;
}

Symbols *symbols_new(const Image *image, const Image *debug)
{
    Symbols *symbols = g_new0(Symbols, 1);
    if (!use_section(symbols, image, ".symtab") && !use_section(symbols, debug, ".symtab") &&
        !use_section(symbols, image, ".dynsym"))
        use_dynamic_segment(symbols, image);
    symbols->found = g_tree_new_full(compare_starts, NULL, g_free, NULL);
    symbols->named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return symbols;
}

void symbols_free(Symbols *symbols)
{
    g_hash_table_unref(symbols->named);
    g_tree_unref(symbols->found);
    g_free(symbols);
}

static const char *name_of(const Symbols *symbols, const Elf64_Sym *entry)
{
    return entry->st_name < symbols->names_size ? symbols->names + entry->st_name : "";
}

/* Among aliases the least wins: "read" over "__libc_read", and "pmpi_send_" over "mpi_send". */
static gsize obscurity(const char *name)
{
    g_autofree char *canonical = call_canonical_name(name);
    return canonical ? 0 : 1000 * strspn(name, "_") + strcspn(name, "@");
}

/* On aarch64, glibc 2.28 gives _start no size. This is enough to reach past its call. */
static guint64 size_of(const Symbols *symbols, const Elf64_Sym *entry)
{
    enum {
        START_SIZE = 64
    };
    return !entry->st_size && g_str_equal(name_of(symbols, entry), "_start") ? START_SIZE : entry->st_size;
}

static const Elf64_Sym *scan_for_function(const Symbols *symbols, guint64 address)
{
    const Elf64_Sym *best = NULL;
    for (gsize i = 0; i < symbols->count; i++) {
        const Elf64_Sym *entry = &symbols->entries[i];
        const guint type = ELF64_ST_TYPE(entry->st_info);
        if (address - entry->st_value >= size_of(symbols, entry) || entry->st_shndx == SHN_UNDEF ||
            (type != STT_FUNC && type != STT_GNU_IFUNC) || !*name_of(symbols, entry))
            continue;
        if (!best || entry->st_value > best->st_value ||
            (entry->st_value == best->st_value &&
             obscurity(name_of(symbols, entry)) < obscurity(name_of(symbols, best))))
            best = entry;
    }
    return best;
}

const Symbol *symbols_function_at(Symbols *symbols, guint64 address)
{
    Symbol *symbol = g_tree_search(symbols->found, compare_to_address, &address);
    const Elf64_Sym *entry = symbol ? NULL : scan_for_function(symbols, address);
    if (entry) {
        symbol = g_new(Symbol, 1);
        *symbol = (Symbol){
            .name = name_of(symbols, entry), .start = entry->st_value, .size = size_of(symbols, entry)};
        g_tree_replace(symbols->found, symbol, symbol);
    }
    return symbol;
}

static guint64 scan_for_name(const Symbols *symbols, const char *name)
{
    const gsize length = strlen(name);
    for (gsize i = 0; i < symbols->count; i++) {
        const Elf64_Sym *entry = &symbols->entries[i];
        const char *candidate = name_of(symbols, entry);
        if (entry->st_shndx != SHN_UNDEF && strncmp(candidate, name, length) == 0 &&
            (candidate[length] == '\0' || candidate[length] == '@'))
            return entry->st_value;
    }
    return 0;
}

guint64 symbols_address_of(const Symbols *symbols, const char *name)
{
    gpointer address = NULL;
    if (!g_hash_table_lookup_extended(symbols->named, name, NULL, &address)) {
        address = GSIZE_TO_POINTER(scan_for_name(symbols, name));
        g_hash_table_insert(symbols->named, g_strdup(name), address);
    }
    return GPOINTER_TO_SIZE(address);
}
