"""Prints this interpreter's row for backend/inspect/python/bytecode.c, which explains the letters. Then it waits."""

import dis
import opcode
import sys

NUMBERS = getattr(dis, "_all_opmap", dis.opmap)
BASES = {special: base for base, specials in getattr(opcode, "_specializations", {}).items() for special in specials}
LETTERS = {"LOAD_NAME": "n", "LOAD_GLOBAL": "g", "LOAD_ATTR": "a", "LOAD_METHOD": "m", "EXTENDED_ARG": "x",
           "INSTRUMENTED_LINE": "h", "INSTRUMENTED_INSTRUCTION": "h", "ENTER_EXECUTOR": "h"}


def cache_size(name):
    sizes = getattr(opcode, "_inline_cache_entries", {})
    return sizes[NUMBERS.get(name, 0)] if isinstance(sizes, list) else sizes.get(name, 0)


def letter(name):
    if name in LETTERS:
        return LETTERS[name]
    if name in BASES or name.startswith("INSTRUMENTED_"):
        return letter(BASES.get(name) or name.removeprefix("INSTRUMENTED_"))
    if "JUMP_BACKWARD" in name or NUMBERS.get(name) in dis.hasjabs:
        return "J" if cache_size(name) else "j"
    return "e" if name == "PUSH_EXC_INFO" and sys.version_info >= (3, 12) else str(cache_size(name))


names = {number: name for name, number in NUMBERS.items()}
print("".join(letter(names[number]) if number in names else "0" for number in range(256)), flush=True)
sys.stdin.read()
