"""Run the benchmarks on one BLAS thread: `python -m benchmarks [NAME...]`."""

import importlib
import logging
import pkgutil
import sys
from pathlib import Path

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the limit below reaches it)
from threadpoolctl import threadpool_limits


def main() -> None:
    logging.disable(logging.WARNING)
    modules = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    names = sys.argv[1:] or [name.removeprefix("bench_") for name in modules if name.startswith("bench_")]
    for name in names:
        print(f"\n{name}")
        try:
            with threadpool_limits(1):
                for row in importlib.import_module(f"benchmarks.bench_{name}").run():
                    print(f"  {row.work:<62} {row.result}", flush=True)
        except (FileNotFoundError, ModuleNotFoundError) as absent:
            print(f"  skipped: {absent}")


main()
