"""Configuration, script, edit, statistics and normaliser files: round trips and damage."""

import re

import numpy as np
import pytest

from hmmkit import HmmkitError
from hmmkit.formats import read_configuration, read_occupancies, read_script, write_occupancies
from hmmkit.formats.model_edits import read_model_edits
from hmmkit.formats.normalisers import Normaliser, read_normaliser, write_normaliser
from hmmkit.models import left_to_right
from hmmkit.training import flat_start

MODELS = flat_start({"a": left_to_right(2), "'é b": left_to_right(1)}, [np.eye(2)])
SAMPLES = {
    read_configuration: 'HPARM: TARGETKIND = MFCC_0 # c0\nHWAVEFILTER = "cat $"\n',
    read_script: "a.wav \"b c.mfc\"\nd=e[1,2] 'f'\n",
    read_normaliser: "<CEPSNORM> <USER>\n<NFRAMES> 3\n<MEAN> 2\n 1.0 -2e1\n<VARIANCE> 2\n 1 2\n",
    lambda path: read_occupancies(path, MODELS): '1 "a" 3 1.5 2.5\n2 "\'é b" 1 4.0\n',
    lambda path: read_model_edits(path, {"TB": "fsl", "MU": "+l", "RO": "fo"}, {}): (
        'RO 1 stats\nTB 3.5 "a_" {("a",*-a).state[2]}\nMU +2 {*.state[2-4,6].mix}\n'
    ),
}


@pytest.mark.parametrize("read", SAMPLES)
def test_a_damaged_file_is_read_or_refused_by_line(read, rng, tmp_path):
    path, content, refused = tmp_path / "file", SAMPLES[read].encode(), 0
    path.write_bytes(content)
    read(path)
    for trial in range(400):
        damaged = bytearray(content[: trial if trial < len(content) else None])
        for _ in range(rng.integers(1, 4) * (trial >= len(content))):
            damaged[rng.integers(len(damaged))] = rng.choice(list(b"\0\xff\n \"'\\{}()[]<>.,=#-9e"))
        path.write_bytes(damaged)
        try:
            read(path)
        except HmmkitError as error:
            assert re.match(rf"{re.escape(str(path))}:\d+: ", str(error))
            refused += 1
    assert refused > 50


def test_round_trips(rng, tmp_path):
    path = tmp_path / "file"
    for _ in range(30):
        names = ["".join(rng.choice(list("aé/\\ '#."), rng.integers(1, 8))) for _ in range(4)]
        path.write_text('"{}" "{}"\n"{}"\t"{}"'.format(*names), encoding="utf-8")
        assert read_script(path) == names

        occupancy = rng.uniform(0, 1e5, 3)
        write_occupancies(path, MODELS, np.ones(2), occupancy)
        np.testing.assert_allclose(read_occupancies(path, MODELS), occupancy, atol=1e-6)

        write_normaliser(path, written := Normaliser("MFCC_0", 7, rng.normal(size=3), occupancy))
        assert read_normaliser(path)[:2] == written[:2]
        np.testing.assert_allclose(read_normaliser(path)[2:], written[2:], rtol=1e-6)
