import struct

import numpy as np
import pytest

from hmmkit.errors import HmmkitError
from hmmkit.formats import kind_code, kind_name, read_parameter_header, read_parameters, write_parameters


def test_kinds_take_qualifiers_in_any_order():
    assert kind_code("MFCC_0_D_A") == kind_code("mfcc_A_D_0") == 0x2306
    assert kind_name(0x2B06) == "MFCC_0_D_A_Z"
    assert kind_name(0x2B06, htk_order=True) == "MFCC_D_A_Z_0"
    with pytest.raises(HmmkitError, match='closest: "MFCC"'):
        kind_code("MFC_E")
    with pytest.raises(HmmkitError, match="qualifier _Q"):
        kind_code("MFCC_Q")


@pytest.mark.parametrize("count", [0, 1, 7, 525, 700])
def test_layout_and_checksum_match_a_plain_twin(tmp_path, rng, count):
    frames = rng.normal(size=(count, 3)).astype(np.float32)
    write_parameters(tmp_path / "a", frames, 0.01, "PLP_D", checksum=True)
    body = struct.pack(f">{frames.size}f", *frames.ravel())
    header = struct.pack(">iihH", count, 100_000, 12, 11 + 0o400 + 0o10000)
    assert (tmp_path / "a").read_bytes() == header + body + (int.from_bytes(body) % 36897).to_bytes(2)


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("count", [0, 1, 300])
def test_round_trip(tmp_path, rng, count, compressed, byte_order):
    frames = (rng.normal(size=(count, 5)) * [1, 100, 1e-3, 0, 1] + [0, 0, 0, 7, 50]).astype(np.float32)
    options = {"compressed": compressed, "checksum": True, "byte_order": byte_order}
    write_parameters(tmp_path / "a", frames, 0.0125, "MFCC_D_0", **options)
    found, period, kind = read_parameters(tmp_path / "a", byte_order=byte_order)
    assert (found.dtype, found.shape, period, kind) == (np.float32, frames.shape, 0.0125, "MFCC_0_D")
    step = np.ptp(frames, axis=0) / 65534 if count and compressed else 0
    assert (abs(found - frames) <= step).all()
    header = read_parameter_header(tmp_path / "a", byte_order=byte_order)
    assert header == (count, 5, 0.0125, "MFCC_0_D", compressed, True)


def test_waveforms_are_int16(tmp_path):
    write_parameters(tmp_path / "a", [-32768, 5, 32767], 1 / 16000, "WAVEFORM")
    assert (tmp_path / "a").read_bytes() == struct.pack(">iihH3h", 3, 625, 2, 0, -32768, 5, 32767)
    frames = read_parameters(tmp_path / "a").frames
    assert frames.dtype == np.float32
    assert frames.tolist() == [[-32768], [5], [32767]]


@pytest.mark.parametrize(
    ("frames", "period", "kind", "message"),
    [
        ([[np.nan]], 0.01, "USER", "frame 0 holds nan"),
        ([[1e300]], 0.01, "USER", "frame 0 holds inf"),
        ([1.0], 0.01, "USER", "shape"),
        ([[1.0]], 100_000, "USER", "period"),
        (np.zeros((1, 9000)), 0.01, "USER", "9000 columns"),
        ([40_000], 0.01, "WAVEFORM", "cannot hold 40000"),
        ([1], 0.01, "WAVEFORM_C", "cannot be compressed"),
    ],
)
def test_what_the_format_cannot_hold_is_refused(tmp_path, frames, period, kind, message):
    with pytest.raises(HmmkitError, match=f"a.htk: .*{message}"):
        write_parameters(tmp_path / "a.htk", frames, period, kind)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["USER_K", "USER_C_K"])
def test_every_cut_and_every_damaged_byte_is_noticed(tmp_path, rng, kind):
    path = tmp_path / "a.htk"
    write_parameters(path, rng.normal(size=(6, 3)), 0.01, kind)
    good = path.read_bytes()
    checked = [*range(4), 8, 9, *range(12, len(good))]  # another period or kind is still a sound file
    flipped = [good[:at] + bytes([good[at] ^ rng.integers(1, 256)]) + good[at + 1 :] for at in checked]
    for bad in [good[:size] for size in range(len(good))] + flipped + [b"RIFF" + rng.bytes(99)]:
        path.write_bytes(bad)
        with pytest.raises(HmmkitError, match=r"a\.htk: .*offset \d+"):
            read_parameters(path)


def test_htk_files_are_rewritten_byte_for_byte(data, tmp_path):
    paths = sorted((data / "htk-reference/features").glob("*.htk"))
    assert len(paths) == 42
    for path in paths:
        header = read_parameter_header(path)
        source = read_parameters(str(path).replace("_c_k", ""))
        write_parameters(tmp_path / "a", *source, compressed=header.compressed, checksum=header.checksum)
        assert (tmp_path / "a").read_bytes() == path.read_bytes(), path


def test_expansion_equals_htks(data):
    folder = data / "htk-reference/features"
    ours = read_parameters(folder / "yes16k.mfcc_0_d_a_c_k.htk")
    assert np.array_equal(ours.frames, read_parameters(folder / "yes16k.decompressed.htk").frames)
