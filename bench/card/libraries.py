"""Arrays to and from CuPy, PyTorch, JAX or Numba, on a card, while their own work is still queued.

`ferry` tries these checks without any of them, by making Ferry itself play the other library.
"""

import importlib
import os
import sys
import traceback
from collections.abc import Callable
from typing import Any

import ferry
import numpy as np
from race import command_line

random = np.random.default_rng(1)

# It gives a missing wait the time to show.
DAWDLE = """KERNEL void fill(GLOBAL float *a, float value, i32 rounds) {
    float x = value;
    for (i32 i = 0; i < rounds; i++)
        x = fma(x, 0.5f, 1.0f);
    if (x > 0)
        a[global_id(0)] = value;
}"""
ITEMS = 1024


class Library:
    """What the checks ask of a library, as most of them spell it."""

    is_mutable = True
    rounds = 20_000_000

    def __init__(self) -> None:
        self.program = ferry.Program(DAWDLE, device="cuda")

    def fill_late(self, queue: ferry.Queue, array: Any, value: float) -> None:
        """Ferry's own slow write."""
        arguments = array, np.float32(value), np.int32(self.rounds)
        self.program.launch("fill", *arguments, items=ITEMS, group_size=32, queue=queue)

    def upload(self, host: np.ndarray) -> Any:
        raise NotImplementedError

    def download(self, array: Any) -> np.ndarray:
        raise NotImplementedError

    def borrowers(self) -> list[Callable[[ferry.Array], Any]]:
        """Each way in which it takes one of Ferry's arrays."""
        raise NotImplementedError

    def write_late(self, array: Any, value: float) -> None:
        """Queue a long wait and then a fill, on the stream that the library uses by default."""
        raise NotImplementedError

    def view(self, array: Any, key: Any) -> Any:
        return array[key]

    def pairs_after_one(self, array: Any) -> Any:
        return array[1:].reshape(len(array) // 2, 2)


class Plain:
    """An array that is known only by its __cuda_array_interface__."""

    def __init__(self, memory: Any, **layout: Any) -> None:
        self.memory = memory
        self.__cuda_array_interface__ = {**memory.__cuda_array_interface__, **layout}


class Understudy(Library):
    def __init__(self) -> None:
        super().__init__()
        self.default_stream = ferry.Queue("cuda", native=1)

    def upload(self, host: np.ndarray) -> Any:
        memory = ferry.upload(np.frombuffer(host.tobytes(), np.uint8), "cuda")
        return Plain(memory, shape=host.shape, typestr=host.dtype.str)

    def download(self, array: Any) -> np.ndarray:
        return ferry.wrap(array).numpy()

    def borrowers(self) -> list[Callable[[ferry.Array], Any]]:
        return [Plain]

    def write_late(self, array: Any, value: float) -> None:
        self.fill_late(self.default_stream, array, value)

    def view(self, array: Any, key: Any) -> Any:
        return Plain(ferry.wrap(array)[key])

    def pairs_after_one(self, array: Any) -> Any:
        rest = ferry.wrap(array)[1:]
        return Plain(rest, shape=(rest.size // 2, 2))


class CuPy(Library):
    def __init__(self) -> None:
        super().__init__()
        self.cupy: Any = importlib.import_module("cupy")
        loop = f"float x = value; for (int i = 0; i < {self.rounds}; i++) x = x * 0.5f + 1;"
        self.fill = self.cupy.ElementwiseKernel(
            "float32 value", "float32 a", loop + "if (x > 0) a = value;", "fill_late"
        )

    def upload(self, host: np.ndarray) -> Any:
        return self.cupy.asarray(host)

    def download(self, array: Any) -> np.ndarray:
        return array.get()

    def borrowers(self) -> list[Callable[[ferry.Array], Any]]:
        return [self.cupy.from_dlpack, self.cupy.asarray]

    def write_late(self, array: Any, value: float) -> None:
        self.fill(np.float32(value), array)


class PyTorch(Library):
    def __init__(self) -> None:
        super().__init__()
        self.torch: Any = importlib.import_module("torch")
        self.last_card = f"cuda:{self.torch.cuda.device_count() - 1}"  # not the current, if it can

    def upload(self, host: np.ndarray) -> Any:
        return self.torch.from_numpy(host).cuda()

    def download(self, array: Any) -> np.ndarray:
        return array.cpu().numpy()

    def view(self, array: Any, key: Any) -> Any:
        """It has no negative strides, and its last card is the one that may not be current."""
        return array.to(self.last_card).flip(0) if key == np.s_[::-1] else array[key]

    def borrowers(self) -> list[Callable[[ferry.Array], Any]]:
        return [self.torch.from_dlpack, lambda array: self.torch.as_tensor(array, device="cuda")]

    def write_late(self, array: Any, value: float) -> None:
        self.torch.cuda._sleep(5 * self.rounds)
        array.fill_(value)


class Jax(Library):
    is_mutable = False

    def __init__(self) -> None:
        super().__init__()
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        self.jax: Any = importlib.import_module("jax")
        self.jax.config.update("jax_enable_x64", True)

    def upload(self, host: np.ndarray) -> Any:
        return self.jax.device_put(host, self.jax.devices("gpu")[0])

    def download(self, array: Any) -> np.ndarray:
        return np.asarray(array)

    def borrowers(self) -> list[Callable[[ferry.Array], Any]]:
        return [self.jax.dlpack.from_dlpack]


class Numba(Library):
    def __init__(self) -> None:
        super().__init__()
        vars(np).setdefault("row_stack", np.vstack)  # which it needs, and NumPy 2.5 has dropped
        cuda: Any = importlib.import_module("numba.cuda")

        def fill(a: Any, value: float, rounds: int) -> None:
            x = value
            for _ in range(rounds):
                x = x * 0.5 + 1
            if x > 0:
                a[cuda.grid(1)] = value

        self.cuda, self.fill = cuda, cuda.jit(fill)

    def upload(self, host: np.ndarray) -> Any:
        return self.cuda.to_device(host)

    def download(self, array: Any) -> np.ndarray:
        return array.copy_to_host()

    def borrowers(self) -> list[Callable[[ferry.Array], Any]]:
        return [self.cuda.as_cuda_array]

    def view(self, array: Any, key: Any) -> Any:
        """It has no negative strides."""
        return self.upload(self.download(array)[key].copy()) if key == np.s_[::-1] else array[key]

    def write_late(self, array: Any, value: float) -> None:
        self.fill[ITEMS // 32, 32](array, float(value), self.rounds)


def check_jobs_read_its_views(library: Library) -> None:
    image = random.integers(0, 256, (33, 35, 3), np.uint8)
    for key in (np.s_[:], np.s_[1:, 1:], np.s_[::-1]):
        found = ferry.tiles.scores(library.view(library.upload(image), key), image[5:15, 5:15])
        wanted = ferry.tiles.scores(image[key], image[5:15, 5:15], device="cpu")
        np.testing.assert_array_equal(found, wanted)


def check_samples_of_each_type_and_address(library: Library) -> None:
    parts = random.integers(-99, 99, 2 * 8192 + 1)
    samples = parts[1::2] + 1j * parts[2::2]
    wanted = ferry.Channelizer(64, device="cpu").process(samples)
    cases = [(library.upload(samples), 1)] + [
        (library.pairs_after_one(library.upload(parts.astype(dtype))), scale)
        for dtype, scale in ((np.float32, 1), (np.int16, 32768), (np.int8, 128))
    ]
    for given, scale in cases:
        found = ferry.Channelizer(64, device="cuda").process(given)
        np.testing.assert_allclose(found * scale, wanted, atol=1e-3)


def check_a_boolean_mask(library: Library) -> None:
    image, mask = random.integers(0, 256, (20, 20), np.uint8), random.random((5, 6)) > 0.5
    found = ferry.tiles.scores(library.upload(image), image[:5, :6], mask=library.upload(mask))
    wanted = ferry.tiles.scores(image, image[:5, :6], mask=mask, device="cpu")
    np.testing.assert_array_equal(found, wanted)


def check_out_is_filled_on_a_queue_or_refused(library: Library) -> None:
    image = random.integers(0, 256, (20, 20)).astype(np.float32)
    images, queue = ferry.ImageSet(image, device="cuda"), ferry.Queue("cuda")
    out = library.upload(np.zeros((1, 16, 15), np.float32))
    if not library.is_mutable:
        np.testing.assert_raises(ValueError, images.scores, image[:5, :6], out=out)
        return
    library.fill_late(queue, ferry.empty(ITEMS, np.float32, "cuda"), 1)
    images.scores(image[:5, :6], out=out, queue=queue)
    found = library.download(out)
    np.testing.assert_array_equal(found, images.scores(image[:5, :6]))


def check_ferry_waits_for_its_writes(library: Library) -> None:
    if not library.is_mutable:
        return
    own = library.upload(np.zeros(ITEMS, np.float32))
    cases = [(own, own)]
    for borrow in library.borrowers():
        lent = ferry.upload(np.zeros(ITEMS, np.float32), "cuda")
        cases.append((borrow(lent), lent))
    for written, read in cases:
        for value in (1, 2):  # the first may be held up by a compiler
            library.write_late(written, value)
            np.testing.assert_array_equal(ferry.wrap(read).numpy(), value)


def check_it_waits_for_ferrys_writes(library: Library) -> None:
    queue = ferry.Queue("cuda")
    for borrow in library.borrowers():
        array = ferry.upload(np.zeros(ITEMS, np.float32), "cuda")
        for value in (1, 2):
            library.fill_late(queue, array, value)
            np.testing.assert_array_equal(library.download(borrow(array)), value)


LIBRARIES = {"cupy": CuPy, "torch": PyTorch, "jax": Jax, "numba": Numba, "ferry": Understudy}


def main() -> int:
    parser = command_line(__doc__)
    parser.add_argument("library", choices=LIBRARIES)
    arguments = parser.parse_args()
    if arguments.small:
        Library.rounds = 10
    library = LIBRARIES[arguments.library]()
    failures = 0
    for name, check in globals().items():
        if name.startswith("check_"):
            try:
                check(library)
                print("ok    ", name, flush=True)
            except Exception:
                failures += 1
                print("FAILED", name, traceback.format_exc(), flush=True)
    return failures


if __name__ == "__main__":
    sys.exit(main())
