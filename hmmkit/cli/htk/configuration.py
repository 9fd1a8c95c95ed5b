"""Which configuration keys the tools act on, which they refuse, and which HTK would ignore."""

from collections.abc import Iterable

from hmmkit.cli.htk.reporting import warn
from hmmkit.errors import HmmkitError, closest
from hmmkit.formats.configurations import Configuration, Setting, read_configuration

_SUPPORTED = """
    SOURCEFORMAT SOURCEKIND SOURCERATE TARGETFORMAT TARGETKIND TARGETRATE SAVECOMPRESSED SAVEWITHCRC
    BYTEORDER NATURALREADORDER NATURALWRITEORDER HWAVEFILTER HPARMFILTER
    WINDOWSIZE USEHAMMING PREEMCOEF ZMEANSOURCE ADDDITHER USEPOWER NUMCHANS LOFREQ HIFREQ NUMCEPS CEPLIFTER
    LPCORDER COMPRESSFACT ENORMALISE ESCALE SILFLOOR RAWENERGY DELTAWINDOW ACCWINDOW THIRDWINDOW SIMPLEDIFFS
    CMEANDIR CMEANMASK VARSCALEDIR VARSCALEMASK VARSCALEFN
    NONUMESCAPES SAVEBINARY TRACE
    FORCECXTEXP ALLOWCXTEXP ALLOWXWRDEXP FORCEOUT RAWMITFORMAT DISCOUNT
"""
# These cannot change a result, or matter only under a flag that is refused.
_HARMLESS = """
    MAXTRYOPEN ABORTONERR EXTENDFILENAMES KEEPDISTINCT CHKHMMDEFS
    TRANSKIND ADAPTKIND BASECLASS REGTREE USEBIAS SPLITTHRESH KEEPXFORMDISTINCT SAVESPKRMODELS BLOCKSIZE
"""
# HTK acts on these and we do not. Each is accepted at the value given here, which leaves its feature off.
_REFUSED = {
    **dict.fromkeys(
        """
        V1COMPAT DOUBLEFFT USESILDET MEASURESIL AUDIOSIG SAVEASVQ STRIPTRIPHONES FORCELEFTBI FORCERIGHTBI FACTORLM
        DISCRETELZERO ALIGNCOMPLEVEL UPDATEMEANS BINARYACCFORMAT
        """.split(),  # noqa: SIM905
        "F",
    ),
    **dict.fromkeys(["WARPFREQ", "CEPSCALE"], "1"),
    **dict.fromkeys(["SOURCELABEL", "TARGETLABEL"], "HTK"),
    **dict.fromkeys(["TRANSALT", "TRANSLEV", "VARFLOORPERCENTILE", "NSTREAMS"], "0"),
    **dict.fromkeys(["CFWORDBOUNDARY", "APPLYVFLOOR", "REMDUPPRON"], "T"),
    **dict.fromkeys(
        """
        STEREOMODE HEADERSIZE
        VQTABLE MATTRANFN CMEANPATHMASK VARSCALEPATHMASK SIDEXFORMMASK WARPLCUTOFF WARPUCUTOFF LABELSQUOTE
        HLABELFILTER HMMLISTFILTER HMMDEFFILTER HNETFILTER HDICTFILTER HLANGMODFILTER HWAVEOFILTER HPARMOFILTER
        HLABELOFILTER HMMLISTOFILTER HMMDEFOFILTER HNETOFILTER HDICTOFILTER HLANGMODOFILTER
        PRUNEINIT PRUNEINC PRUNELIM MINFORPROB UPDATEMODE TIEDMIXNAME
        """.split(),  # noqa: SIM905
        "",
    ),
}
KEYS = frozenset([*_SUPPORTED.split(), *_HARMLESS.split(), *_REFUSED])


def load_configuration(tool: str, paths: Iterable[str], show: bool = False) -> Configuration:
    """The settings of some files, later ones winning. A misspelt key gets a warning and, as in HTK, has no effect."""
    config = Configuration(setting for path in paths for setting in read_configuration(path))
    if show:
        print(f"\nHTK Configuration Parameters[{len(config.settings)}]\n  Module/Tool     Parameter{'Value':>23}")
        for setting in reversed(config.settings):
            print(f"  {setting.module:15} {setting.key:15} {setting.value:>16}")
        print()
    for setting in config.settings:
        if setting.key not in KEYS:
            warn(tool, 5072, f"{setting.place}: the unknown key {setting.key} is ignored{closest(setting.key, KEYS)}")
        elif setting.key in _REFUSED and not _is_off(setting):
            raise HmmkitError(f"{setting.place}: {setting.key} = {setting.value} is not supported")
    return config


def _is_off(setting: Setting) -> bool:
    off = _REFUSED[setting.key]
    if off in ("T", "F"):
        return setting.boolean() == (off == "T")
    return setting.number() == float(off) if off.isdecimal() else setting.value.upper() == off
