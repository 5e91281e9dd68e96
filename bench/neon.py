"""The NEON routines as LLVM sees them: it checks their hand-encoded words, and models their inner loops.

Usage: python3 bench/neon.py [SUFFIX]. It needs llvm-objdump and llvm-mca, whose names may end in a suffix such as -19.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

KERNEL = Path(__file__).parent.parent / "internal/numeric/kernel"
CORES = ("apple-m1", "neoverse-n1", "neoverse-v1", "neoverse-v2")
DEPTH, TILE_PRODUCTS = 64, 24  # columns of the points, and multiply-adds in a step of the register tile
SUFFIX = sys.argv[1] if len(sys.argv) > 1 else ""
Listing = list[tuple[int, str]]  # each instruction's address and text


def run(*command: str | Path, text: str | None = None) -> str:
    return subprocess.run(command, input=text, check=True, capture_output=True, text=True).stdout


def disassemble() -> dict[str, Listing]:
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "kernel.test")
        subprocess.run(["go", "test", "-c", "-o", program, KERNEL], env={**os.environ, "GOOS": "linux", "GOARCH": "arm64"}, check=True)
        names = [name for name in run("go", "tool", "nm", program).split() if re.search(r"NEONF\d\d\.abi0$", name)]
        text = run("llvm-objdump" + SUFFIX, "--no-show-raw-insn", "--disassemble-symbols=" + ",".join(names), program)
    return {
        name: [(int(address, 16), " ".join(line.split())) for address, line in re.findall(r"^ *(\w+): +(.*)$", body, re.MULTILINE)]
        for name, body in re.findall(r"(\w+)\.abi0>:\n(.*?)(?:\n\n|\Z)", text, re.DOTALL)
    }


def check_words(routines: dict[str, Listing]) -> None:
    """Each word must be the instruction that its comment names."""
    checked = 0
    for name, source in re.findall(r"TEXT ·(\w+)\(SB\)(.*?)\tRET", (KERNEL / "routines_arm64.s").read_text(), re.DOTALL):
        words = re.findall(r"WORD .* // VFMLA V(\d+)\.(\w)\[0\], V(\d+)\.\w(\d), V(\d+)", source)
        meant = [f"fmla v{out}.{n}{kind}, v{a}.{n}{kind}, v{factor}.{kind}[0]".lower() for factor, kind, a, n, out in words]
        if meant != [line for _, line in routines[name] if re.fullmatch(r"fmla .*\[0\]", line)]:
            sys.exit(f"{name} is not encoded as its comments say")
        checked += len(meant)
    print(f"{checked} hand-encoded words in {len(routines)} routines are right.")


def tile_trace(listing: Listing) -> list[str]:
    """The instructions for one register tile: the loop over the columns, with the loop over the depth written out."""
    loops = []
    for end, (address, line) in enumerate(listing):
        branch = re.match(r"b(?:\.\w+)? 0x(\w+)", line)
        if branch and int(branch[1], 16) < address:
            loops.append(([at for at, _ in listing].index(int(branch[1], 16)), end + 1))
    (inner, inner_end), (outer, outer_end) = loops[:2]
    lines = [line for _, line in listing]
    # Most passes of the exchange take the one branch forward within the tile, which skips the squares.
    skipped = range(0)
    for k in range(outer, inner):
        if (branch := re.match(r"b\.lt 0x(\w+)", lines[k])) and int(branch[1], 16) < listing[inner][0]:
            skipped = range(k + 1, [at for at, _ in listing].index(int(branch[1], 16)))
    trace = [lines[k] for k in range(outer, inner) if k not in skipped] + lines[inner:inner_end] * DEPTH + lines[inner_end:outer_end]
    return [re.sub(r"0x\w+ <.*", ".", line) for line in trace]


def cycles(trace: list[str], core: str) -> float:
    repeats = 20
    report = run("llvm-mca" + SUFFIX, "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={repeats}", text="\n".join(trace))
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / repeats


def main() -> None:
    routines = disassemble()
    check_words(routines)
    print(f"\nPercent of the modelled multiply-add peak, at a depth of {DEPTH}:\n\n| Routine | " + " | ".join(CORES) + " |")
    print("|---" * (1 + len(CORES)) + "|")
    for name in ("productNEONF32", "productNEONF64", "exchangeNEONF32", "exchangeNEONF64"):
        trace = tile_trace(routines[name])
        products = [line for line in trace if re.fullmatch(r"fmla .*\[0\]", line)][-TILE_PRODUCTS:]
        shares = [100 * cycles(products * DEPTH, core) / cycles(trace, core) for core in CORES]
        print("|", " | ".join([name, *(f"{share:.0f}" for share in shares)]), "|")


if __name__ == "__main__":
    main()
