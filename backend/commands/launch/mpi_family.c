#include "backend/commands/launch/mpi_family.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

static MpiFamily family_of_library(const char *name)
{
    if (g_str_has_prefix(name, "libmpich") || g_str_has_prefix(name, "libmpifort") ||
        strcmp(name, "libmpi.so.12") == 0)
        return MPI_FAMILY_MPICH;
    return g_pattern_match_simple("libmpi*.so.40", name) ? MPI_FAMILY_OPEN_MPI : MPI_FAMILY_UNKNOWN;
}

static MpiFamily family_of_section(Elf *elf, Elf_Scn *section)
{
    GElf_Shdr header;
    Elf_Data *data =
        gelf_getshdr(section, &header) && header.sh_type == SHT_DYNAMIC ? elf_getdata(section, NULL) : NULL;
    MpiFamily family = MPI_FAMILY_UNKNOWN;
    GElf_Dyn entry;
    for (int i = 0; family == MPI_FAMILY_UNKNOWN && data && gelf_getdyn(data, i, &entry); i++) {
        const char *name =
            entry.d_tag == DT_NEEDED ? elf_strptr(elf, header.sh_link, entry.d_un.d_val) : NULL;
        family = name ? family_of_library(name) : MPI_FAMILY_UNKNOWN;
    }
    return family;
}

MpiFamily mpi_family_of(const char *path)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return MPI_FAMILY_UNKNOWN;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    MpiFamily family = MPI_FAMILY_UNKNOWN;
    for (Elf_Scn *section = NULL; family == MPI_FAMILY_UNKNOWN && (section = elf_nextscn(elf, section));)
        family = family_of_section(elf, section);
    elf_end(elf);
    close(fd);
    return family;
}
