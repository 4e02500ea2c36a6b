#include "backend/inspect/variables/dies.h"

enum {
    TYPE_NESTING_LIMIT = 12,
    TYPE_NAME_LIMIT = 120,
};

gboolean die_flag(Dwarf_Die *die, guint name)
{
    Dwarf_Attribute attribute;
    bool flag = false;
    return dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &flag) == 0 && flag;
}

gboolean die_follow(Dwarf_Die *die, guint name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target) != NULL;
}

/* Compilers write a negative number in a signed form, so the forms of fixed size are not extended. */
gboolean die_constant(Dwarf_Die *die, guint name, gint64 *value)
{
    Dwarf_Attribute attribute;
    switch (dwarf_whatform(dwarf_attr_integrate(die, name, &attribute))) {
    case DW_FORM_sdata:
    case DW_FORM_implicit_const:
        return dwarf_formsdata(&attribute, value) == 0;
    case DW_FORM_udata:
    case DW_FORM_data1:
    case DW_FORM_data2:
    case DW_FORM_data4:
    case DW_FORM_data8:
        return dwarf_formudata(&attribute, (Dwarf_Word *)value) == 0;
    default:
        return FALSE;
    }
}

const char *die_name(Dwarf_Die *die)
{
    const char *name = dwarf_diename(die);
    return name ? name : "";
}

gboolean die_plain_type(Dwarf_Die *die, Dwarf_Die *type)
{
    return die_follow(die, DW_AT_type, type) && dwarf_peel_type(type, type) == 0;
}

gboolean die_is_fortran(Dwarf_Die *die)
{
    Dwarf_Die unit;
    const int language = dwarf_srclang(dwarf_diecu(die, &unit, NULL, NULL));
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 || language == DW_LANG_Fortran95 ||
           language == DW_LANG_Fortran03 || language == DW_LANG_Fortran08;
}

static void append_type(GString *out, Dwarf_Die *die, guint depth);

static void append_array_type(GString *out, Dwarf_Die *type, guint depth)
{
    const gboolean fortran = die_is_fortran(type);
    append_type(out, type, depth);
    Dwarf_Die range;
    guint axes = 0;
    FOR_EACH_CHILD (range, type)
        g_string_append(out, !fortran ? "[]" : axes++ ? ",:" : "(:");
    g_string_append(out, axes ? ")" : "");
}

static void append_type(GString *out, Dwarf_Die *die, guint depth)
{
    Dwarf_Die type;
    if (++depth > TYPE_NESTING_LIMIT || !die_follow(die, DW_AT_type, &type)) {
        g_string_append(out, "void");
        return;
    }
    const int tag = dwarf_tag(&type);
    Dwarf_Die inner;
    if (*die_name(&type)) {
        g_string_append(out, die_name(&type));
    } else if (tag == DW_TAG_array_type) {
        append_array_type(out, &type, depth);
    } else if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
               tag == DW_TAG_rvalue_reference_type) {
        append_type(out, &type, depth);
        if (!die_is_fortran(&type))
            g_string_append_printf(out, "%s%c", g_str_has_suffix(out->str, "*") ? "" : " ",
                                   tag == DW_TAG_pointer_type ? '*' : '&');
    } else if (tag == DW_TAG_const_type || tag == DW_TAG_volatile_type || tag == DW_TAG_restrict_type ||
               tag == DW_TAG_atomic_type) {
        const gboolean of_value = die_follow(&type, DW_AT_type, &inner) && *die_name(&inner);
        g_string_append(out, tag == DW_TAG_const_type && of_value && !die_is_fortran(&type) ? "const " : "");
        append_type(out, &type, depth);
    } else {
        g_string_append(out, tag == DW_TAG_string_type        ? "character"
                             : tag == DW_TAG_subroutine_type  ? "function"
                             : tag == DW_TAG_enumeration_type ? "enum"
                             : tag == DW_TAG_union_type       ? "union"
                                                              : "struct");
    }
}

char *die_type_name(Dwarf_Die *die)
{
    GString *name = g_string_new(NULL);
    append_type(name, die, 0);
    if (name->len > TYPE_NAME_LIMIT)
        g_string_append(g_string_truncate(name, TYPE_NAME_LIMIT), "...");
    return g_string_free(name, FALSE);
}
