"""HCopy: code audio as parameters, or copy, cut and join files."""

from hmmkit.cli.htk.arguments import Call, Tool
from hmmkit.cli.htk.data_files import DATA_FLAGS
from hmmkit.cli.htk.reporting import numbered
from hmmkit.formats import Observations, write_parameters

TOOL = Tool("HCopy", 1000, "source [+ source]... target ...", DATA_FLAGS)


def run(call: Call) -> None:
    load = Observations(call.config, call.get("-F"))
    while call.arguments:
        source, target = call.take("a source"), call.take("a target")
        with numbered(1013):
            data = load(source)
        compressed, checksum = call.config.boolean("SAVECOMPRESSED", False), call.config.boolean("SAVEWITHCRC", True)
        write_parameters(target, *data, compressed=compressed, checksum=checksum)
