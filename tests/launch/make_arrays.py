"""Remakes the arrays beside this file with NumPy itself, in the layouts that it really saves."""

from pathlib import Path

import numpy as np


def save(name: str, array: np.ndarray) -> None:
    np.save(Path(__file__).with_name(name), array)


def main() -> None:
    random = np.random.default_rng(1)
    image = random.integers(-999, 999, (2, 5, 7), dtype=np.int32)
    weights = (random.integers(-64, 64, 7) / 16).astype(np.float16)
    # In float64, as NumPy computes it. Every value is exact in float32 too.
    answer = np.cumsum(image * weights.astype(np.float64), axis=2)
    save("image.npy", np.asfortranarray(image.astype(">i4")))
    save("weights.npy", weights)
    save("answer.npy", np.asfortranarray(answer))
    save("answer_f32.npy", answer.astype(np.float32))
    answer[1, 2, 3] += 1
    save("answer_changed.npy", answer)
    save("complex.npy", np.zeros(7, np.complex64))


if __name__ == "__main__":
    main()
