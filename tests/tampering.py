"""Saved models as a stranger might send them: well-formed archives with wrong contents."""

import io
import json
import zipfile

import numpy as np

ODD_VALUES = [None, -1, 0, 2**40, 1e308, "../x", "", [], [[1]], {}, True, {"@array": "0.npy"}]


def tampered(path, rng, count):
    """Yields copies of an archive's bytes, each with one array or one value changed."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    for _ in range(count):
        name = "header.json" if rng.random() < 0.4 else rng.choice(list(parts))
        change = _header if name == "header.json" else _array
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for each, data in (parts | {name: change(parts[name], rng)}).items():
                archive.writestr(each, data)
        yield content.getvalue()


def _header(data, rng):
    holder = header = json.loads(data)
    key = "content"
    while isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.93:
        holder = holder[key]
        key = list(holder)[rng.integers(len(holder))] if isinstance(holder, dict) else rng.integers(len(holder))
    holder[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]
    return json.dumps(header)


def _array(data, rng):
    array = np.atleast_1d(np.load(io.BytesIO(data)))
    one = np.arange(array.size).reshape(array.shape) == rng.integers(max(array.size, 1))
    choices = [
        array[1:],
        array[..., :0],
        array[None],
        array.T,
        array[::-1],
        array + 1,
        array.astype(int),
        array.astype(str),
    ]
    choices += [np.where(one, value, array) for value in (-1, 2**30, np.nan)] if array.itemsize > 2 else []
    content = io.BytesIO()
    np.save(content, choices[rng.integers(len(choices))])
    return content.getvalue()
