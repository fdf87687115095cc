#!/usr/bin/env python3
"""usage: judge_symbols.py BINARY [DEBUG_FILE] <ADDRESSES

Compares prof-symbolize --exe with llvm-symbolizer: the chain of inlined functions, and the file and
line of each. Where they differ, elfutils' eu-addr2line decides. Prints each difference that it does
not decide for us, then the counts, and fails if there was one.
"""

import os
import re
import subprocess
import sys
from typing import NamedTuple


class Place(NamedTuple):
    function: str
    file: str
    line: int


Chain = list[Place]  # innermost first

COPY_SUFFIX = re.compile(r"(\.(cold|part|isra|constprop|lto_priv|localalias|llvm)\b|@).*")
# Both judges put a relative folder of compilation under itself; symbolize-exact.bats asks gdb.
DOUBLED_FOLDER = re.compile(r"^(\./.*/)\1")
# gcc's LTO marks each unit in .debug_info with a symbol, which llvm-symbolizer takes for code.
UNIT_MARKER = re.compile(r"\.c\.[0-9a-f]{8}$")
RUST_HASH = re.compile(r"::h[0-9a-f]{16}$")


def run(command: list[str], text: str = "") -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def demangled(names: list[str]) -> list[str]:
    """As we spell them: the judges' own demanglers differ in details."""
    stems = "".join(COPY_SUFFIX.sub("", name) + "\n" for name in names)
    lines = run(["c++filt", "--no-verbose", "--no-recurse-limit"], stems).splitlines()
    return [RUST_HASH.sub("", line) for line in lines]


def parse_place(function: str, source: str) -> Place:
    file, line = re.match(r"(.*?):(\d+|\?)", source).groups()
    function = re.sub(r" inlined at .*|@plt$", "", function)
    # Without a line, the judges make do with the name of the unit or of an ELF file symbol.
    if line in ("?", "0"):
        return Place(function, "", 0)
    return Place(function, os.path.normpath(DOUBLED_FOLDER.sub(r"\1", file)), int(line))


def ask(command: list[str], addresses: list[str], mangled: bool = True) -> list[Chain]:
    chains: list[Chain] = []
    lines = iter(run(command, "\n".join(addresses) + "\n").splitlines())
    for line in lines:
        if re.fullmatch(r"0x[0-9a-f]+", line):
            chains.append([])
        else:
            chains[-1].append(parse_place(line, next(lines)))
    assert len(chains) == len(addresses), f"{command[0]} left addresses out"
    if not mangled:
        return chains
    names = iter(demangled([place.function for chain in chains for place in chain]))
    return [[place._replace(function=next(names)) for place in chain] for chain in chains]


class Symbols:
    """The functions of the symbol table, to tell aliases."""

    def __init__(self, path: str) -> None:
        rows = [line.split() for line in run(["nm", "--defined-only", path]).splitlines()]
        rows = [row for row in rows if len(row) == 3]
        self.starts: dict[str, set[str]] = {}
        for row, name in zip(rows, demangled([row[2] for row in rows])):
            self.starts.setdefault(name, set()).add(row[0])

    def are_aliases(self, first: str, second: str) -> bool:
        return bool(self.starts.get(first, set()) & self.starts.get(second, set()))


def agree(ours: Chain, theirs: Chain, symbols: Symbols) -> bool:
    if ours[:-1] != theirs[:-1] or ours[-1][1:] != theirs[-1][1:]:
        return False
    names = ours[-1].function, theirs[-1].function
    return names[0] == names[1] or symbols.are_aliases(*names)


def verdict(llvm: Chain, elfutils: Chain) -> Chain:
    if UNIT_MARKER.search(llvm[-1].function):
        return [*llvm[:-1], llvm[-1]._replace(function=elfutils[-1].function)]
    return elfutils


def main(binary: str, debug_file: str = "") -> int:
    addresses = sys.stdin.read().split()
    symbols = Symbols(debug_file or binary)
    ours = ask(["prof-symbolize", "--exe", binary], addresses, mangled=False)
    llvm = ["llvm-symbolizer", "--output-style=GNU", "--no-demangle", "-afi", "--obj", binary]
    disputed = [
        (address, own, first)
        for address, own, first in zip(addresses, ours, ask(llvm, addresses))
        if not agree(own, first, symbols)
    ]
    elfutils = ["eu-addr2line", "-afiA", "-e", binary]
    seconds = ask(elfutils, [case[0] for case in disputed]) if disputed else []
    wrong = [(*case, second) for case, second in zip(disputed, seconds)
             if not agree(case[1], verdict(case[2], second), symbols)]
    for case in wrong[:5]:
        print("{}\n  ours     {}\n  llvm     {}\n  elfutils {}".format(*case))
    print(f"{len(addresses)} addresses, {sum(chain[0].line > 0 for chain in ours)} with lines, "
          f"{sum(len(chain) > 1 for chain in ours)} inlined, "
          f"{len(disputed) - len(wrong)} decided by elfutils, {len(wrong)} wrong")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
