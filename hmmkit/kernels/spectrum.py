"""From samples to filter-bank outputs: window, FFT, filters, log and a linear map, fused while in cache.

Each vector lane holds a different frame. So the FFT is the textbook scalar one, with no shuffles, and a
frame's result does not depend on which others are computed with it. Scratch arrays are (rows, lanes).
"""

from typing import NamedTuple

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.kernels.elementary import log
from hmmkit.kernels.jit import helper, kernel
from hmmkit.kernels.simd import Vector, fma, lanes, load, maximum, splat, sqrt, store


class Framing(NamedTuple):
    """How frames are cut and prepared."""

    hop: int
    taper: Floats  # (window,)
    preemphasis: float
    isolated: bool  # pre-emphasis takes a frame's first sample as its own predecessor
    remove_offset: bool
    raw_energy: bool


class Fourier(NamedTuple):
    """Tables for a real FFT of 2n points, done as a complex one of n."""

    rows: Ints  # (2n,) the row of each sample: pairs are complex numbers, in bit-reversed order
    cosines: Floats  # (n,) of pi k / n
    sines: Floats


class Banded(NamedTuple):
    """A matrix whose row r has weights[offsets[r]:offsets[r + 1]] from column starts[r] on."""

    starts: Ints
    offsets: Ints
    weights: Floats


class Filtering(NamedTuple):
    """What is done with each spectrum."""

    power: bool  # else magnitude
    bank: Banded
    floor: float
    logarithm: bool
    mix: Banded


@helper
def _row(scratch: Floats, row: int) -> Vector:
    return load(scratch, row * lanes(scratch))


@helper
def _cut_frames(samples: Floats, start: int, hop: int, count: int, length: int, frames: Floats) -> None:
    for position in range(length):
        for lane in range(count):
            # Unsigned, so that Numba adds no test for a negative index.
            frames[np.uintp(position), np.uintp(lane)] = samples[np.uintp(start + lane * hop + position)]


@helper
def _prepare(frames: Floats, framing: Framing, rows: Ints, work: Floats) -> Vector:
    """Fill `work` with the FFT's input, and return the energy. frames[0] is the sample before each frame."""
    width, window = lanes(work), len(framing.taper)
    zero = offset = energy = splat(work, 0.0)
    if framing.remove_offset:
        for position in range(window):
            offset += _row(frames, position + 1)
        offset /= window
    previous = _row(frames, 1 if framing.isolated else 0) - offset
    for position in range(window):
        sample = _row(frames, position + 1) - offset
        tapered = fma(previous, -framing.preemphasis, sample) * framing.taper[position]
        store(work, rows[position] * width, tapered)
        counted = sample if framing.raw_energy else tapered
        energy = fma(counted, counted, energy)
        previous = sample
    for position in range(window, len(rows)):
        store(work, rows[position] * width, zero)
    return energy


@helper
def _complex_fft(work: Floats, cosines: Floats, sines: Floats) -> None:
    """Radix 2, in place. Blocks are merged as soon as both halves are done, so most merges stay in L1."""
    width, size = lanes(work), len(cosines)
    for end in range(2, size + 1, 2):
        span, stride = 1, size
        while end & (2 * span - 1) == 0:
            for step in range(span):
                low, high = 2 * width * (end - 2 * span + step), 2 * width * (end - span + step)
                cosine, sine = cosines[np.uintp(step * stride)], sines[np.uintp(step * stride)]
                real, imaginary = load(work, high), load(work, high + width)
                real, imaginary = real * cosine + imaginary * sine, imaginary * cosine - real * sine
                low_real, low_imaginary = load(work, low), load(work, low + width)
                store(work, low, low_real + real)
                store(work, low + width, low_imaginary + imaginary)
                store(work, high, low_real - real)
                store(work, high + width, low_imaginary - imaginary)
            span, stride = span * 2, stride >> 1


@helper
def _strength(real: Vector, imaginary: Vector, power: bool) -> Vector:
    square = fma(real, real, imaginary * imaginary) * 0.25
    return square if power else sqrt(square)


@helper
def _real_spectrum(work: Floats, cosines: Floats, sines: Floats, power: bool, spectrum: Floats) -> None:
    """Untangle the transforms of the even and the odd samples: bins k and n - k come from the same pair."""
    width, size = lanes(work), len(cosines)
    for k in range(size // 2 + 1):
        mirror = (size - k) & (size - 1)
        a, b = _row(work, 2 * k), _row(work, 2 * k + 1)
        c, d = _row(work, 2 * mirror), _row(work, 2 * mirror + 1)
        odd_real = (b + d) * cosines[k] + (c - a) * sines[k]
        odd_imaginary = (c - a) * cosines[k] - (b + d) * sines[k]
        store(spectrum, k * width, _strength(a + c + odd_real, b - d + odd_imaginary, power))
        store(spectrum, (size - k) * width, _strength(a + c - odd_real, b - d - odd_imaginary, power))


@helper
def _weighted_sum(matrix: Banded, row: int, scratch: Floats) -> Vector:
    result = splat(scratch, 0.0)
    shift = matrix.starts[row] - matrix.offsets[row]
    for entry in range(matrix.offsets[row], matrix.offsets[row + 1]):
        result = fma(_row(scratch, entry + shift), matrix.weights[np.uintp(entry)], result)
    return result


@kernel
def analyse(
    samples: Floats,
    framing: Framing,
    fourier: Fourier,
    filtering: Filtering,
    work: Floats,
    spare: Floats,
    out: Floats,
) -> None:
    """Fill `out` (frames, outputs + 1) with mix @ log(bank @ spectrum), then the energy.

    Frame t starts at samples[1 + t * hop]. Both scratch arrays need a row more than the largest of the FFT
    size, the filters and the outputs.
    """
    width, outputs = lanes(work), len(filtering.mix.starts)
    for first in range(0, len(out), width):
        count = min(width, len(out) - first)
        _cut_frames(samples, first * framing.hop, framing.hop, count, len(framing.taper) + 1, spare)
        energy = _prepare(spare, framing, fourier.rows, work)
        _complex_fft(work, fourier.cosines, fourier.sines)
        _real_spectrum(work, fourier.cosines, fourier.sines, filtering.power, spare)
        for band in range(len(filtering.bank.starts)):
            level = maximum(_weighted_sum(filtering.bank, band, spare), filtering.floor)
            store(work, band * width, log(level) if filtering.logarithm else level)
        for output in range(outputs):
            store(spare, output * width, _weighted_sum(filtering.mix, output, work))
        store(spare, outputs * width, energy)
        for lane in range(count):
            for column in range(outputs + 1):
                out[np.uintp(first + lane), np.uintp(column)] = spare[np.uintp(column), np.uintp(lane)]
