import numpy as np
import pytest

from hmmkit.formats.scientific import as_printed, format_rows, parse_rows


def test_every_kind_of_float32_prints_as_in_c(rng):
    powers = (10.0 ** np.arange(-45, 39)).astype(np.float32)
    values = np.concatenate(
        [
            rng.integers(2**32, size=60_000, dtype=np.uint32).view(np.float32),
            *(powers, np.nextafter(powers, 0), np.nextafter(powers, np.inf)),
            np.arange(10_000_000, 10_002_000, 5, dtype=np.float32),  # ties
            np.array([0, -0.0, 1.0000005, 2.0**-11, np.finfo(np.float32).max], np.float32),
        ]
    )
    rows = np.resize(values[np.isfinite(values)], (21_000, 3))
    lines = [b" %e %e %e\n" % tuple(row) for row in rows.tolist()]
    assert format_rows(rows) == lines
    assert np.array_equal(as_printed(rows), np.array([line.split() for line in lines], float).astype("f4"))


@pytest.mark.parametrize("width", [1, 39])
def test_rows_are_read_as_python_reads_each_number(rng, width):
    values = rng.integers(2**32, size=39_000, dtype=np.uint32).view(np.float32)
    values = np.where(abs(values) < 3e38, values, np.float32(-0.0)).reshape(-1, width)
    lines = format_rows(values)
    wanted = np.array([list(map(float, line.split())) for line in lines], np.float32)
    assert parse_rows(lines, width).tobytes() == wanted.tobytes()


@pytest.mark.parametrize("odd", [" 1.5", " 1.000000e 00", "x1.000000e+00", " 1.000000e+39", " 1,000000e+00", ""])
def test_any_other_form_is_left_to_the_careful_reader(odd):
    assert parse_rows([b" 1.000000e+00 -2.000000e-01\n", f"{odd} 1.000000e+00\n".encode()], 2) is None
