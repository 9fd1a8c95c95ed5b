"""What a beam saves and costs, on music that the timing workload's models have not heard."""

from collections.abc import Iterator

import numpy as np

from benchmarks.timing import Row, data_folder
from hmmkit.benchmarking import Workload, sweep
from hmmkit.features import FeatureSettings, FrontEnd
from hmmkit.formats import read_mmf
from hmmkit.graphs import loop_graph

FEATURES = FeatureSettings.htk(22050, window=0.025, filters=26, c0=True, deltas=2)  # as in the workload's mfcc.cfg


def run() -> Iterator[Row]:
    models, front_end = read_mmf(data_folder() / "htk-workload/models.mmf"), FrontEnd(FEATURES)
    clips = sorted((data_folder() / "music/allmusic-4q/audio").iterdir())[::25]
    workload = Workload(models, loop_graph(models), {clip.stem: front_end.file(clip) for clip in clips})
    exact, *pruned = sweep(workload, [np.inf, 80, 60, 45, 30])
    for row in exact, *pruned:
        yield Row(
            f"Beam {row.beam:g}, {len(clips)} clips",
            f"{row.frames_per_second:,.0f} frames/s, {row.frames_per_second / exact.frames_per_second:.2f} x exact; "
            f"{row.changed_frames:.3%} of frames changed, {row.failed} clips failed",
        )
