"""The headline tile kernels, as compiled for an H100: their inner loops, their idle lanes, and how
many of their work-groups share a multiprocessor. The limits are those of kernels timed on one."""

import re
import struct
from dataclasses import dataclass
from pathlib import Path

import pytest
from test_kernel_budgets import run_benchmark

# The low nine bits of an sm_90 instruction, as nvdisasm names them.
FADD, FFMA, VABSDIFF4, IMMA, BRA = 0x021, 0x023, 0x015, 0x037, 0x147
HEADLINE_WINDOWS = 23 * 23


@dataclass
class Kernel:
    defines: dict[str, str]
    code: list[int]  # the low half of each instruction
    registers: int
    local_bytes: int

    def inner_loop(self, formula: set[int]) -> tuple[int, int]:
        """The formula's instructions and all of them, in the innermost loop that has the most."""
        loops = []
        previous_end = -1
        for end, word in enumerate(self.code):
            if word & 0x1FF == BRA and word >> 63:
                words_back = (1 << 38) - (word >> 34 << 8 | word >> 16 & 0xFF)
                start = end + 1 - words_back // 4
                if start > previous_end:
                    body = self.code[start : end + 1]
                    loops.append((sum(each & 0x1FF in formula for each in body), len(body)))
                previous_end = end
        return max(loops)

    def resident_warps(self) -> int:
        warps = -(-int(self.defines["GROUP"]) // 32)
        by_registers = 4 * (16384 // (32 * 8 * -(-self.registers // 8))) // warps
        return warps * min(by_registers, (228 << 10) // (self.local_bytes + 1024))


def read_code(cubin: bytes, name: str) -> list[int]:
    (table,) = struct.unpack_from("<Q", cubin, 0x28)
    size, count, names = struct.unpack_from("<3H", cubin, 0x3A)
    sections = [struct.unpack_from("<I20xQQ", cubin, table + at * size) for at in range(count)]
    for label, offset, length in sections:
        if cubin.startswith(f".text.{name}\0".encode(), sections[names][1] + label):
            return [low for (low,) in struct.iter_unpack("<Q8x", cubin[offset : offset + length])]
    return []


def compile_headline(title: str, name: str, folder: Path) -> Kernel:
    """Runs one benchmark, and takes its kernel from Ferry's cache."""
    usage = folder / "usage"
    run_benchmark(
        "on-test-driver",
        "tiles",
        "cuda",
        [title],
        FERRY_SPECIALIZE="1",
        FERRY_TEST_CUDA_SM="90",
        FERRY_TEST_CUDA_USAGE=str(usage),
        FERRY_TEST_CUDA_CACHE=str(folder),
    )
    report = usage.read_text()
    assert not re.search(r" [1-9]\d* bytes (stack frame|spill)", report)
    used = re.search(rf"properties for {name}\n.*\n.*Used (\d+) reg.* (\d+) bytes smem", report)
    assert used
    for path in sorted(folder.glob("*.bin"), key=lambda path: path.stat().st_mtime_ns):
        entry = path.read_bytes()
        (key_bytes,) = struct.unpack_from("<q", entry, 16)
        if code := read_code(entry[entry.index(b"\x7fELF") :], name):
            preamble = entry[-key_bytes:].decode().split("#line")[0]
            defines = dict(re.findall(r"#define (\w+) (\S+)", preamble))
            return Kernel(defines, code, int(used[1]), int(used[2]))
    raise AssertionError(f"{name} was not compiled")


@pytest.mark.parametrize(
    ("title", "formula", "instructions", "warps"),
    [
        ("sad float32 planar top 10 resident", {FADD}, 2 * 230, 24),
        ("sad float32 interleaved top 10 resident", {FADD}, 2 * 230, 15),
        ("sad uint8 interleaved top 10 resident", {VABSDIFF4}, 230, 18),
        ("ncc float32 planar resident", {FADD, FFMA}, 3 * 120, 15),
    ],
    ids=str,
)
def test_the_direct_kernel_is_nine_tenths_formula(title, formula, instructions, warps, tmp_path):
    kernel = compile_headline(title, "tiles_score", tmp_path)
    useful, length = kernel.inner_loop(formula)
    images = int(kernel.defines["SHAPE"].split(",")[9])
    lanes = int(kernel.defines["GROUP"]) * int(kernel.defines["STRIP"])
    print(title, useful, "of", length, kernel.registers, "registers", kernel.local_bytes, "bytes")
    assert useful == instructions and useful >= 0.9 * length
    assert images * HEADLINE_WINDOWS >= 0.9 * lanes
    assert kernel.resident_warps() >= warps and kernel.local_bytes <= 32 << 10


def test_a_batch_keeps_its_queries_in_registers_for_the_tensor_cores(tmp_path):
    kernel = compile_headline("ssd uint8 batch of 64", "tiles_products", tmp_path)
    products, length = kernel.inner_loop({IMMA})
    print(products, "of", length, kernel.registers, "registers", kernel.local_bytes, "bytes")
    assert products == 13 * 4 and length <= 7 * products
    assert kernel.resident_warps() >= 8 and kernel.local_bytes <= 32 << 10
