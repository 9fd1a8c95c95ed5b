import os
import struct
import tracemalloc

import av
import numpy as np
import pytest
import soundfile

from hmmkit import HmmkitError
from hmmkit.features import find_audio, read_audio, read_blocks

FFMPEG_CODECS = {".mp3": "libmp3lame", ".m4a": "aac", ".aac": "aac", ".webm": "libopus", ".oga": "flac"}
SOUNDFILE_FORMATS = {".sph": {"format": "NIST"}, ".opus": {"format": "OGG", "subtype": "OPUS"}}


def tone(rate, seconds=2.0):
    return (0.4 * np.sin(2 * np.pi * 440 * np.arange(int(rate * seconds)) / rate)).astype(np.float32)


def write_with_libsndfile(path, samples, rate, channels=1):
    soundfile.write(path, np.tile(samples[:, None], channels), rate, **SOUNDFILE_FORMATS.get(path.suffix, {}))
    return path


def write(path, samples, rate, channels=1, variable=False, cover=False, **options):
    if path.suffix not in FFMPEG_CODECS:
        return write_with_libsndfile(path, samples, rate, channels)
    layout = {1: "mono", 2: "stereo", 8: "7.1"}[channels]
    with av.open(str(path), "w", "mp4" if path.suffix == ".m4a" else None, container_options=options) as container:
        stream = container.add_stream(FFMPEG_CODECS[path.suffix], rate, layout=layout)
        if variable:
            stream.codec_context.options = {"flags": "+qscale", "global_quality": "236"}
        if cover:
            picture = container.add_stream("mjpeg", width=16, height=16, pix_fmt="yuvj420p")
            picture.disposition = av.stream.Disposition.attached_pic.value
            container.mux(picture.encode(av.VideoFrame(16, 16, "yuvj420p")) + picture.encode())
        frame = av.AudioFrame.from_ndarray(samples.repeat(channels)[None], "flt", layout)
        frame.rate, frame.pts = rate, 0
        container.mux(stream.encode(frame) + stream.encode())
    return path


@pytest.fixture(autouse=True)
def no_chatter(capfd):
    yield
    assert capfd.readouterr() == ("", "")


def refusal(path):
    with pytest.raises(HmmkitError) as caught:
        read_audio(path)
    name, cause = str(caught.value).split(": ", 1)
    assert name == str(path) and "\n" not in cause
    return cause


@pytest.mark.parametrize(
    ("suffix", "rate", "channels"),
    [
        (".wav", 8000, 1), (".wav", 96000, 6), (".flac", 96000, 2), (".ogg", 44100, 2), (".opus", 48000, 2),
        (".aiff", 22050, 1), (".sph", 16000, 1), (".au", 8000, 1), (".caf", 44100, 2), (".w64", 48000, 2),
        (".mp3", 8000, 1), (".mp3", 44100, 2), (".m4a", 96000, 2), (".aac", 44100, 1), (".webm", 48000, 2),
        (".oga", 16000, 8),
    ],
)  # fmt: skip
def test_formats_are_read_whole(tmp_path, suffix, rate, channels):
    # PyAV's MP3 encoder fails on stereo at 44.1 kHz, and below 32 kHz understates its delay, which lengthens the file.
    writer = write_with_libsndfile if suffix == ".mp3" else write
    path = writer(tmp_path / f"tone{suffix}", tone(rate), rate, channels)
    assert read_audio(path).rate == rate
    samples, found_rate = read_audio(path, 22050)
    assert (found_rate, samples.dtype, samples.ndim) == (22050, np.float32, 1)
    padding = 2048 if suffix in (".aac", ".m4a", ".webm") else 0
    assert 44100 <= len(samples) <= 44100 + padding
    middle = samples[11025:33075]
    assert np.abs(np.fft.rfft(middle)).argmax() == 440
    assert middle.std() == pytest.approx(0.4 / np.sqrt(2), rel=0.06)


@pytest.mark.parametrize("suffix", [".flac", ".ogg", ".opus", ".oga"])
def test_blocks_join_without_a_seam(tmp_path, suffix):
    path = write(tmp_path / f"long{suffix}", tone(8000, 35), 8000)
    assert len(list(read_blocks(path))) > 1
    expected = tone(8000, 35) if suffix == ".oga" else soundfile.read(path)[0]
    np.testing.assert_allclose(read_audio(path).samples, expected, atol=1e-4)


def test_channels_are_averaged(tmp_path, rng):
    channels = rng.uniform(-1, 1, (1000, 3))
    soundfile.write(tmp_path / "three.wav", channels, 8000, "FLOAT")
    np.testing.assert_allclose(read_audio(tmp_path / "three.wav").samples, channels.mean(axis=1), atol=1e-6)


def test_blocks_take_little_memory(tmp_path):
    soundfile.write(tmp_path / "long.wav", np.zeros(8_000_000, np.int16), 16000)
    tracemalloc.start()
    count = sum(len(block.samples) for block in read_blocks(tmp_path / "long.wav", 8000))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 4_000_000 and peak < 8e6


@pytest.mark.parametrize("loud_first", [True, False])
def test_variable_rate_mp3_without_a_xing_header(tmp_path, rng, loud_first):
    samples = np.zeros(22050 * 10, np.float32)
    samples[:44100] = rng.uniform(-0.5, 0.5, 44100)
    samples = samples if loud_first else samples[::-1]
    path = write(tmp_path / "vbr.mp3", samples, 22050, variable=True, write_xing="0")
    with av.open(str(path)) as container:
        assert abs(container.duration / 1e6 - 10) > 1  # FFmpeg's guess is far out
    assert len(read_audio(path).samples) / 22050 == pytest.approx(10.05, abs=0.05)


@pytest.mark.parametrize("suffix", [".mp3", ".m4a"])
def test_cover_art(tmp_path, suffix):
    path = write(tmp_path / f"art{suffix}", tone(22050), 22050, cover=True)
    assert len(read_audio(path).samples) == pytest.approx(44100, abs=1024)


@pytest.mark.parametrize("suffix", [".mp3", ".m4a"])
def test_tags_need_not_be_utf8(tmp_path, suffix):
    path = write(tmp_path / f"titled{suffix}", tone(48000), 48000)
    expected = read_audio(path).samples
    content = path.read_bytes()
    assert b"Lavf" in content  # the encoder's name, which is among the tags
    path.write_bytes(content.replace(b"Lavf", "Café".encode("latin-1"), 1))
    np.testing.assert_array_equal(read_audio(path).samples, expected)


@pytest.mark.parametrize("id3v1", [b"", b"TAG" + bytes(125)], ids=["alone", "id3v1"])
def test_cover_art_in_an_ape_tag(tmp_path, rng, id3v1):
    path = write(tmp_path / "art.mp3", tone(22050), 22050)
    expected = read_audio(path).samples
    footer = b"APETAGEX" + struct.pack("<4I8x", 2000, 200_032, 1, 1 << 31)
    path.write_bytes(path.read_bytes() + footer + rng.bytes(200_000) + footer + id3v1)
    np.testing.assert_array_equal(read_audio(path).samples, expected)


@pytest.mark.parametrize(("suffix", "second_rate"), [(".mp3", 22050), (".mp3", 44100), (".ogg", 22050)])
def test_joined_files_are_read_whole(tmp_path, suffix, second_rate):
    parts = [write(tmp_path / f"part{suffix}", tone(rate), rate).read_bytes() for rate in (22050, second_rate)]
    (tmp_path / f"both{suffix}").write_bytes(b"".join(parts))
    samples, rate = read_audio(tmp_path / f"both{suffix}")
    assert rate == 22050 and len(samples) / rate == pytest.approx(4, abs=0.15)


@pytest.mark.parametrize(
    ("suffix", "start", "unknown"),
    [(".wav", 40, b"\xff" * 4), (".wav", 40, struct.pack("<I", 0x7FFFF000)), (".flac", 22, bytes(4))],
)
def test_files_written_to_a_pipe_state_no_length(tmp_path, suffix, start, unknown):
    path = write(tmp_path / f"piped{suffix}", tone(8000), 8000)
    content = path.read_bytes()
    path.write_bytes(content[:start] + unknown + content[start + 4 :])
    np.testing.assert_allclose(read_audio(path).samples, tone(8000), atol=1e-4)


@pytest.mark.parametrize("suffix", [".wav", ".mp3"])
@pytest.mark.parametrize("name", ["x.wav", "x.mp3", "x.raw", "x.m3u8", "-", "concat:a|b", "caf\xe9 %d.mp3"])
def test_names_do_not_matter(tmp_path, monkeypatch, suffix, name):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / f"tone{suffix}", tone(32000), 32000).rename(name)
    assert len(read_audio(name).samples) == 64000


@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile tone.mp3\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\ntone.mp3\n#EXT-X-ENDLIST\n",
        "These are the lyrics.\n" * 500,
    ],
    ids=["concat", "playlist", "prose"],
)
def test_text_is_not_audio_and_is_not_followed(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "tone.mp3", tone(8000), 8000)
    for name in "text.mp3", "text.m3u8", "text.wav":
        (tmp_path / name).write_text(text)
        assert "not audio" in refusal(tmp_path / name)


@pytest.mark.parametrize(
    "suffix",
    [".wav", ".aiff", ".au", ".w64", ".rf64", ".sph", ".flac", ".ogg", ".opus", ".mp3", ".m4a", ".webm"],
)
@pytest.mark.parametrize("kept", [0.01, 0.5, 0.9])
def test_cut_files(tmp_path, rng, suffix, kept):
    path = write(tmp_path / f"cut{suffix}", rng.uniform(-0.5, 0.5, 64000).astype(np.float32), 16000)
    os.truncate(path, int(path.stat().st_size * kept))
    assert "cut short" in refusal(path)


@pytest.mark.parametrize("variable", [False, True])
@pytest.mark.parametrize("rate", [8000, 22050, 32000, 44100, 48000])
def test_a_cut_mp3_that_states_no_length(tmp_path, rng, rate, variable):
    path = write(tmp_path / "cut.mp3", rng.uniform(-0.5, 0.5, rate).astype("f"), rate, 2, variable, write_xing="0")
    content = path.read_bytes()
    with av.open(str(path)) as container:
        starts = [packet.pos for packet in container.demux() if packet.size]
    for start in starts[5:13]:
        path.write_bytes(content[:start])
        assert len(read_audio(path).samples)
        for end in start - 2, start + 20:
            path.write_bytes(content[:end])
            assert "cut short" in refusal(path)
    path.write_bytes(content[:-140] + b"TAG" + bytes(125))  # some taggers write over the last frame
    assert len(read_audio(path).samples) == pytest.approx(rate, abs=2400)


@pytest.mark.parametrize("suffix", [".flac", ".ogg", ".opus", ".mp3", ".m4a"])
@pytest.mark.parametrize("seconds", [10, 40])
def test_a_hole_in_the_middle(tmp_path, rng, suffix, seconds):
    path = write(tmp_path / f"hole{suffix}", rng.uniform(-0.5, 0.5, 8000 * seconds).astype(np.float32), 8000)
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 2000] = bytes(2000)
    path.write_bytes(content)
    assert "damaged" in refusal(path)


def test_each_fault_has_its_own_message(tmp_path):
    (tmp_path / "empty.mp3").touch()
    (tmp_path / "header.wav").write_bytes(b"RIFF" + bytes(100))
    soundfile.write(tmp_path / "none.wav", np.zeros(0), 8000)
    soundfile.write(tmp_path / "slow.wav", np.zeros(10), 1)
    soundfile.write(tmp_path / "nan.wav", [[0, 0], [np.inf, -np.inf]], 8000, "FLOAT")
    assert refusal(tmp_path / "empty.mp3") == "the file is empty"
    assert "header is damaged" in refusal(tmp_path / "header.wav")
    assert "no samples" in refusal(tmp_path / "none.wav")
    assert "rate is 1 Hz" in refusal(tmp_path / "slow.wav")
    assert "sample 1 is nan" in refusal(tmp_path / "nan.wav")
    assert "no such file" in refusal(tmp_path / "missing.wav")
    assert "folder" in refusal(tmp_path)


def test_find_audio(tmp_path):
    for name in "b.MP3", "a/z.wav", "a/._z.wav", ".trash/y.wav", "notes.txt", "art/cover.jpg", "c.flac/d.ogg":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    expected = [tmp_path / name for name in ("a/z.wav", "b.MP3", "c.flac/d.ogg")]
    assert find_audio([tmp_path]) == find_audio(str(tmp_path)) == expected
    assert find_audio([tmp_path / "notes.txt", tmp_path]) == [tmp_path / "notes.txt", *expected]
    with pytest.raises(HmmkitError, match="art: this folder holds no audio"):
        find_audio([tmp_path / "art"])
