#include "backend/inspect/variables/scopes.h"

#include "backend/inspect/variables/values.h"

enum {
    BLOCK_LIMIT = 64,
    PROLOGUE_LIMIT = 4096, /* bytes */
};

typedef struct {
    Collector *collector;
    const Activation *activation;
    const SourcePlace *place;
    Dwarf_Die unit;
    gboolean in_prologue;
} Search;

gboolean scope_has_variables(Dwarf_Die *scope)
{
    Dwarf_Die unit;
    Dwarf_Die die;
    FOR_EACH_CHILD (die, dwarf_diecu(scope, &unit, NULL, NULL)) {
        const int tag = dwarf_tag(&die);
        if (tag == DW_TAG_base_type || tag == DW_TAG_imported_unit || dwarf_hasattr(&die, DW_AT_type))
            return TRUE;
    }
    return FALSE;
}

typedef struct {
    int line;
    int column;
    bool ends_prologue;
} Row;

static Row row_at(Dwarf_Die *unit, guint64 address)
{
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    Row row = {0};
    dwarf_lineno(line, &row.line);
    dwarf_linecol(line, &row.column);
    dwarf_lineprologueend(line, &row.ends_prologue);
    return row;
}

/* LLVM marks the end of a prologue. GCC gives all of it the position of the function's opening. */
static gboolean is_in_prologue(Dwarf_Die *unit, const Activation *activation)
{
    Dwarf_Die function = activation->function;
    Dwarf_Attribute attribute;
    Dwarf_Addr entry = 0;
    if (dwarf_entrypc(&function, &entry) != 0 || activation->address - entry > PROLOGUE_LIMIT)
        return FALSE;
    const char *producer = dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_producer, &attribute));
    const gboolean marked = producer && strstr(producer, "clang");
    const Row first = row_at(unit, entry);
    for (guint64 address = entry; address <= activation->address; address++) {
        const Row row = row_at(unit, address);
        if (row.ends_prologue || (!marked && (row.line != first.line || row.column != first.column)))
            return FALSE;
    }
    return TRUE;
}

/* One place for all its life says nothing of when that place first holds the value. */
static gboolean has_fixed_place(Dwarf_Die *variable)
{
    Dwarf_Attribute attribute;
    return dwarf_whatform(dwarf_attr(variable, DW_AT_location, &attribute)) == DW_FORM_exprloc;
}

/* The code of a loop ends with its head, where its counter is declared. */
static gboolean ends_on_line(Dwarf_Die *unit, Dwarf_Die *block, int line)
{
    Dwarf_Addr end = 0;
    return dwarf_tag(block) == DW_TAG_lexical_block && dwarf_highpc(block, &end) == 0 &&
           row_at(unit, end - 1).line == line;
}

/* libdw's own dwarf_decl_file aborts on split DWARF. */
static const char *declared_in(Dwarf_Die *variable)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index = 0;
    Dwarf_Die unit;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr_integrate(variable, DW_AT_decl_file, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return dwarf_filesrc(files, index, NULL, NULL);
}

/* In `double sum = reduce(x);` and on the lines above it, the place of `sum` holds nothing yet. */
static gboolean is_not_reached(Search *search, Dwarf_Die *block, Dwarf_Die *variable)
{
    int line = 0;
    const int current = (int)search->place->line;
    if (die_is_fortran(variable) || dwarf_decl_line(variable, &line) != 0 || line < current)
        return FALSE;
    const char *file = declared_in(variable);
    if (file && g_strcmp0(file, search->place->file) != 0)
        return FALSE;
    return line > current || (has_fixed_place(variable) && !ends_on_line(&search->unit, block, line));
}

/* gfortran calls an array argument artificial too. The compiler's own names are none that Fortran allows. */
static gboolean is_hidden(Dwarf_Die *variable, const char *name)
{
    if (!*name || dwarf_hasattr(variable, DW_AT_declaration))
        return TRUE;
    const gboolean written =
        die_is_fortran(variable) ? g_ascii_isalpha(*name) && !strchr(name, '.') : g_str_equal(name, "this");
    return die_flag(variable, DW_AT_artificial) && !written;
}

static void collect_variable(Search *search, Dwarf_Die *block, Dwarf_Die *variable, gboolean is_argument)
{
    const char *name = die_name(variable);
    if (is_hidden(variable, name) || (!is_argument && is_not_reached(search, block, variable)) ||
        !collector_begin_value(search->collector, name))
        return;
    collector_add(search->collector, name, is_argument, die_type_name(variable),
                  search->in_prologue && has_fixed_place(variable)
                      ? g_strdup("<not set yet>")
                      : value_of_variable(search->activation, variable));
}

/* Inner blocks come first, since their names hide those outside. */
static void collect_block(Search *search, Dwarf_Die *block, guint depth)
{
    Dwarf_Die die;
    FOR_EACH_CHILD (die, block)
        if (dwarf_tag(&die) == DW_TAG_lexical_block && depth < BLOCK_LIMIT &&
            dwarf_haspc(&die, search->activation->address) == 1)
            collect_block(search, &die, depth + 1);
    FOR_EACH_CHILD (die, block)
        if (dwarf_tag(&die) == DW_TAG_formal_parameter || dwarf_tag(&die) == DW_TAG_variable)
            collect_variable(search, block, &die, dwarf_tag(&die) == DW_TAG_formal_parameter);
}

void scope_collect(Collector *collector, const Activation *activation, const SourcePlace *place,
                   gboolean interrupted)
{
    Search search = {collector, activation, place, place->unit};
    Dwarf_Die scope = place->scope;
    /* gfortran writes a C `main` that calls the program, and describes its arguments as Fortran's. */
    if (die_is_fortran(&scope) && g_str_equal(die_name(&scope), "main") &&
        !die_flag(&scope, DW_AT_main_subprogram))
        return;
    search.in_prologue = interrupted && is_in_prologue(&search.unit, activation);
    collect_block(&search, &scope, 0);
}
