"""The MPI libraries and transports whose waits are read, and how a program is built and started on each."""

import os
import shutil
from pathlib import Path

from .conda import conda_environment
from .places import SOURCE, cache, check_call, digest, locked
from .programs import PROGRAMS, compile_program, readable_copy

# Those that are not Debian's.
PACKAGES = {"openmpi5": ["openmpi=5"], "mpich43": ["mpich=4.3"], "intel": ["impi_rt"], "mvapich": ["mvapich"]}

_OPEN_MPI = {
    "shm": {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader"},
    "tcp": {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"},
    "ucx": {"OMPI_MCA_pml": "ucx", "OMPI_MCA_pml_ucx_tls": "any", "OMPI_MCA_pml_ucx_devices": "any"},
    "ofi": {"OMPI_MCA_pml": "cm", "OMPI_MCA_mtl": "ofi", "OMPI_MCA_mtl_ofi_provider_include": "tcp;ofi_rxm"},
}
_NO_SHM = {"MPIR_CVAR_NOLOCAL": "1"}
TRANSPORTS = {
    "openmpi": _OPEN_MPI,
    "openmpi5": _OPEN_MPI,
    "mpich": {"shm": {}, "tcp": {"UCX_TLS": "self,tcp", **_NO_SHM}},
    "mpich43": {"shm": {}, "ucx": {"MPIR_CVAR_CH4_NETMOD": "ucx", **_NO_SHM},
                "ofi": {"MPIR_CVAR_CH4_NETMOD": "ofi", **_NO_SHM}},
    "intel": {"shm": {"I_MPI_FABRICS": "shm"}, "ofi": {"I_MPI_FABRICS": "ofi"}},
    "mvapich": {"shm": {}, "ucx": _NO_SHM},
}
LOOPBACK = {"UCX_NET_DEVICES": "lo", "FI_TCP_IFACE": "lo", "FI_PROVIDER": "tcp", "OMPI_MCA_oob_tcp_if_include": "lo"}

# The suffix and flags of each language.
LANGUAGES = {
    "c": (".c", []),
    "c++": (".cpp", []),
    "mpif.h": (".f90", ["-cpp", "-DHEADER", "-fallow-argument-mismatch", "-w"]),
    "mpi": (".f90", ["-cpp", "-fallow-argument-mismatch", "-w"]),
    "mpi_f08": (".f90", ["-cpp", "-DF08"]),
    "python": (".py", []),
}
WRAPPERS = {".c": "mpicc", ".cpp": "mpicxx", ".f90": "mpifort"}
COMPILERS = {"OMPI_CC": "gcc", "OMPI_CXX": "g++", "OMPI_FC": "gfortran", "MPICH_CC": "gcc", "MPICH_CXX": "g++",
             "MPICH_FC": "gfortran"}


def _prefix(library, language):
    return conda_environment(*PACKAGES[library], *["mpi4py", "python=3.12"] * (language == "python"))


def _tool(library, language, name):
    return _prefix(library, language) / "bin" / name if library in PACKAGES else f"{name}.{library}"


def _build(library, source, flags):
    """Optimised and stripped, with no debug information."""
    if library == "intel":  # it comes without headers, and has MPICH's binary interface
        folder = _prefix(library, "c") / "lib"
        compiler, flags = "gcc", [*flags, f"-I{_prefix('mpich43', 'c')}/include", folder / "libmpi.so", f"-Wl,-rpath,{folder}"]
    else:
        compiler = _tool(library, "c", WRAPPERS[source.suffix])
    program = cache("programs", digest(source.read_bytes(), library, flags)) / source.stem
    with locked(program.parent.name):
        if not program.exists():
            shutil.copyfile(source, program.parent / source.name)
            check_call(compiler, source.name, "-O2", "-s", *flags, "-o", "unfinished",
                       cwd=program.parent, env={**os.environ, **COMPILERS})
            (program.parent / "unfinished").rename(program)
    return program


def command_for(library, transport, stem, language, size, spin=False):
    """The words and the environment that start tests/programs/STEM on this machine. Unless they `spin`, ranks
    nap between polls where the library lets them."""
    suffix, flags = LANGUAGES[language]
    if language == "python":
        python = _tool(library, language, "python3") if library in PACKAGES else Path("/usr/bin/python3")
        program = [python, readable_copy(stem + suffix)]
    else:
        program = [_build(library, PROGRAMS / (stem + suffix), flags)]
    env = {**LOOPBACK, **TRANSPORTS[library][transport]}
    if not spin and not (language == "python" and library in PACKAGES):  # which hides UCX from the library that naps
        naps = compile_program(SOURCE / "demo/cheap_wait.c", flags=("-O2", "-shared", "-fPIC"))
        program = ["env", f"LD_PRELOAD={naps}", *program]
    options = []
    if library.startswith("openmpi"):
        options = ["--oversubscribe", "--bind-to", "none"]
        env["OMPI_MCA_mpi_yield_when_idle"] = int(not spin)
    return [_tool(library, language, "mpiexec"), *options, "-n", size, *program], env
