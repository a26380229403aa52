"""MNIST from its IDX files or from OpenML, and the Colored MNIST environments made from it."""

import gzip
import math
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from causalinv._support.errors import InputError, quote

_SIDE = 28
_UNSIGNED_BYTES = 8
_TRAINING_IMAGES = 60_000
_FEWEST_IMAGES = 600


class Digits(NamedTuple):
    """Images of 28 × 28 bytes, and the digit that each shows."""

    images: NDArray[np.uint8]
    digits: NDArray[np.uint8]


class Mnist(NamedTuple):
    """MNIST's training file and its test file."""

    train: Digits
    test: Digits


class Environment(NamedTuple):
    """Rows of 14 × 14 pixels followed by the colour's channel, and their labels of 0 or 1."""

    inputs: NDArray[np.float32]
    labels: NDArray[np.float32]


@dataclass(frozen=True)
class Task:
    """How often the label disagrees with the digit, and the colour with the label."""

    label_noise: float = 0.25
    train_flips: tuple[float, ...] = (0.2, 0.1)
    test_flip: float = 0.9

    def __post_init__(self) -> None:
        if not 2 <= len(self.train_flips) <= 10:
            raise InputError("Give 2 to 10 colour flip rates, one for each training environment.")
        flips = [("A colour flip rate", flip) for flip in (*self.train_flips, self.test_flip)]
        for name, rate in [("The label noise", self.label_noise), *flips]:
            if not 0 <= rate <= 1:
                raise InputError(f"{name} must be between 0 and 1, not {rate}.")

    def environments(self, mnist: Mnist, seed: int) -> list[Environment]:
        """Return the training environments, the test environment, and another from MNIST's test file.

        As in the thesis, the first five sixths of the training file train and the last sixth tests.
        """
        random = np.random.default_rng(seed)
        total, count = len(mnist.train.digits), len(self.train_flips)
        shuffled = random.permutation(total * 5 // 6)
        parts = [*(shuffled[start::count] for start in range(count)), np.arange(len(shuffled), total)]
        sources = [Digits(mnist.train.images[rows], mnist.train.digits[rows]) for rows in parts]
        flips = (*self.train_flips, self.test_flip, self.test_flip)
        return [self._colour(*pair, random) for pair in zip([*sources, mnist.test], flips, strict=True)]

    def _colour(self, source: Digits, flip: float, random: np.random.Generator) -> Environment:
        count = len(source.digits)
        labels = (source.digits < 5) ^ (random.random(count) < self.label_noise)
        colours = labels ^ (random.random(count) < flip)
        pixels = source.images[:, ::2, ::2].reshape(count, -1) / np.float32(255)
        return Environment(np.column_stack([pixels, colours]), labels.astype(np.float32))


def read_mnist(folder: Path) -> Mnist:
    """Read the four standard IDX files, each gzipped or not."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {quote(folder, 200)} to read MNIST from.")
    return Mnist(_read_digits(folder, "train"), _read_digits(folder, "t10k"))


def fetch_mnist() -> Mnist:
    """Download MNIST from OpenML. scikit-learn keeps it in its data folder for the next time."""
    from http.client import HTTPException

    from sklearn.datasets import fetch_openml

    try:
        pixels, digits = fetch_openml("mnist_784", version=1, return_X_y=True, as_frame=False)
    except (OSError, ValueError, EOFError, HTTPException) as error:
        raise InputError(
            f"Cannot fetch MNIST from OpenML ({error}). Give the folder of its four IDX files with --data."
        ) from None
    images, digits = pixels.astype(np.uint8).reshape(-1, _SIDE, _SIDE), digits.astype(np.uint8)
    train, test = slice(_TRAINING_IMAGES), slice(_TRAINING_IMAGES, None)
    return Mnist(Digits(images[train], digits[train]), Digits(images[test], digits[test]))


def _read_digits(folder: Path, part: str) -> Digits:
    images = _read_idx(_find(folder, f"{part}-images", 3), (_SIDE, _SIDE))
    labels_path = _find(folder, f"{part}-labels", 1)
    digits = _read_idx(labels_path, ())
    name = quote(labels_path, 200)
    if len(images) != len(digits):
        raise InputError(f"{name} has {len(digits):,} labels for {len(images):,} images.")
    if len(digits) < _FEWEST_IMAGES:
        raise InputError(f"{name} has {len(digits):,} labels, and the experiment needs {_FEWEST_IMAGES}.")
    if digits.max() > 9:
        raise InputError(f"{name} holds the label {digits.max()}, which is not a digit.")
    return Digits(images, digits)


def _find(folder: Path, stem: str, dimensions: int) -> Path:
    # Unpacking the original archives on Windows puts a dot before "idx".
    names = [f"{stem}{mark}idx{dimensions}-ubyte{suffix}" for mark in "-." for suffix in (".gz", "")]
    for name in names:
        if (folder / name).is_file():
            return folder / name
    raise InputError(f"The folder {quote(folder, 200)} has neither {names[0]} nor {names[1]}.")


def _read_idx(path: Path, item_shape: tuple[int, ...]) -> NDArray[np.uint8]:
    name = quote(path, 200)
    header = struct.Struct(f">{len(item_shape) + 2}I")
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            magic, count, *shape = header.unpack(file.read(header.size))
            if magic != (_UNSIGNED_BYTES << 8) + len(item_shape) + 1 or tuple(shape) != item_shape:
                raise InputError(f"{name} is not an IDX file of MNIST {'images' if shape else 'labels'}.")
            if count > 10 * _TRAINING_IMAGES:
                raise InputError(f"{name} declares {count:,} items; the limit is {10 * _TRAINING_IMAGES:,}.")
            size = count * math.prod(shape)
            # Asking for one byte more reaches the end, where gzip verifies its checksum.
            content = file.read(size + 1)
    except (EOFError, struct.error):
        raise InputError(f"{name} is truncated. Download it again.") from None
    except (OSError, zlib.error) as error:
        raise InputError(f"Cannot read {name}: {error}.") from None
    if len(content) != size:
        fault = "truncated" if len(content) < size else "longer than its header declares"
        raise InputError(f"{name} is {fault}. Download it again.")
    return np.frombuffer(content, np.uint8).reshape(count, *shape)
