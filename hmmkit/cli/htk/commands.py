"""The tools as subcommands of hmmkit."""

from pathlib import Path

import click

from hmmkit.cli.htk import dispatch


@click.command("link-tools")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def link_tools(folder: Path) -> None:
    """Put HTK's tools in DIR under their own names.

    With DIR first on PATH, scripts written for HTK run as they are. Each tool is also a subcommand, as in
    `hmmkit HCopy -C config a.wav a.mfc`.
    """
    dispatch.link_tools(folder)
    click.echo(f"{len(dispatch.TOOLS)} tools are in {folder}; put that folder first on PATH", err=True)


class _Tool(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.args = args
        return args

    def invoke(self, ctx: click.Context) -> None:
        ctx.exit(dispatch.run(str(self.name), [] if ctx.args == ["--help"] else ctx.args))


tools = [_Tool(name, hidden=True) for name in (*dispatch.TOOLS, *dispatch.LEFT_OUT)]
