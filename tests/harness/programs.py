"""Builds the programs of tests/programs/ in the cache, where every user can read them and their source."""

import os
import shutil

from .conda import conda_environment
from .places import SOURCE, cache, check_call, digest, locked

PROGRAMS = SOURCE / "tests/programs"
COMPILERS = {".c": ("gcc", "mpicc"), ".cpp": ("g++", "mpicxx"), ".f90": ("gfortran", "mpifort")}


def openmpi5():
    return conda_environment("openmpi=5")


def line_of(name, text):
    """The number of the one line of tests/programs/NAME that holds `text`."""
    lines = (PROGRAMS / name).read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if text in line]
    return number


def readable_copy(name):
    """A copy of tests/programs/NAME, a script for instance."""
    source = PROGRAMS / name
    copy = cache("programs", digest(source.read_bytes())) / source.name
    with locked(copy.parent.name):
        if not copy.exists():
            shutil.copyfile(source, copy)
            copy.chmod(0o755)
    return copy


def compile_program(name, mpi=None, flags=("-g", "-O0"), cheap_wait=True):
    """Returns the program built from tests/programs/NAME and the headers in its folder.

    `mpi` is None, "openmpi", "openmpi5" or "mpich". With `cheap_wait`, ranks nap inside MPI instead of spinning.
    """
    source = PROGRAMS / name
    inputs = [source, *sorted(source.parent.glob("*.h"))]
    if mpi and cheap_wait:
        library = compile_program(SOURCE / "demo/cheap_wait.c", flags=("-O2", "-shared", "-fPIC"))
        flags = (*flags, "-Wl,--push-state,--no-as-needed", str(library), "-Wl,--pop-state")
    folder = cache("programs", digest([path.read_bytes() for path in inputs], name, mpi, tuple(flags)))
    program = folder / source.stem
    with locked(folder.name):
        if not program.exists():
            for path in inputs:
                shutil.copyfile(path, folder / path.name)
            _compile(folder / source.name, mpi, flags, folder / "unfinished")
            (folder / "unfinished").rename(program)
    return program


def _compile(source, mpi, flags, output):
    plain, wrapper = COMPILERS[source.suffix]
    compiler = openmpi5() / "bin" / wrapper if mpi == "openmpi5" else f"{wrapper}.{mpi}" if mpi else plain
    check_call(compiler, source.name, *flags, "-pthread", "-lm", "-o", output, cwd=source.parent,
               env={**os.environ, "OMPI_CC": "gcc", "OMPI_CXX": "g++", "OMPI_FC": "gfortran"})
