"""The user's own kernels, and the faults that the test CUDA driver shows as a card would."""

import subprocess
import sys

import ferry
import numpy as np
import pytest

# A statement that is sound where `skip` is 16, the `skip` at which it is not, and the message then.
FAULTS = [
    ("*out = *(GLOBAL u16 *)at", 1, "misaligned"),
    ("*(GLOBAL float *)at = 1", 2, "misaligned"),
    ("float2 pair = *(GLOBAL float2 *)at; *out = pair.x + pair.y", 4, "misaligned"),
    ("*(GLOBAL float4 *)out = read_only((GLOBAL float4 *)at)", 8, "misaligned"),
    ("*(GLOBAL uint4 *)at = make_uint4(1, 2, 3, 4)", 8, "misaligned"),
    ("*(LOCAL float2 *)(shared_at_launch(u8) + skip) = make_float2(1, 2)", 4, "misaligned"),
    ("shared_at_launch(u8)[skip] = 1", 64, "out of bounds"),
    ("if (team_lane() != skip - 17) *out = team_sum(team, 1)", 20, "only some work-items"),
]
TEXT = "".join(
    f"KERNEL void f{number}(GLOBAL u8 *bytes, GLOBAL float *out, i32 skip, SHARED_AT_LAUNCH)"
    f"{{ TEAM(team, 32); GLOBAL u8 *at = bytes + skip; {statement}; }}\n"
    for number, (statement, _, _) in enumerate(FAULTS)
)


def launch(number, skip):
    program = ferry.Program(TEXT, defines={"FERRY_DIALECT": 2}, device="cuda")
    arrays = ferry.upload(np.zeros(64, np.uint8), "cuda"), ferry.empty(64, np.float32, "cuda")
    program.launch(f"f{number}", *arrays, np.int32(skip), groups=1, group_size=32, local_bytes=64)


@pytest.mark.parametrize("number", range(len(FAULTS)))
def test_the_driver_ends_a_kernel_that_would_fault_on_a_card(number):
    _, skip, message = FAULTS[number]
    launch(number, 16)
    command = [sys.executable, __file__, str(number), str(skip)]
    assert message in subprocess.run(command, capture_output=True, text=True, timeout=120).stderr


def test_a_device_says_which_instructions_it_uses():
    assert [(each.name, each.native) for each in ferry.Device("cuda").instructions()] == [
        ("bytes", True),
        ("teams", True),
        ("matrix", True),
    ]
    assert ferry.Device("cuda").info.max_launch_local_bytes == 227 << 10
    assert all(each.problem and not each.failed for each in ferry.Device("cpu").instructions())


if __name__ == "__main__":
    launch(*map(int, sys.argv[1:]))
