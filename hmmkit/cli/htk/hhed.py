"""HHEd: edit a model set by a script."""

from functools import partial

from hmmkit.cli.htk.arguments import Call, Flag, Tool
from hmmkit.cli.htk.model_files import LOAD_FLAGS, SAVE_FLAGS, load_models, save_models
from hmmkit.training.editor import COMMANDS, ModelEditor

TOOL = Tool(
    "HHEd",
    2600,
    "script modelList",
    {
        **LOAD_FLAGS,
        **SAVE_FLAGS,
        "-o": Flag("s", "the extension of the new model files"),
        "-w": Flag("s", "write all the models to this one file"),
        "-Q": Flag("", "list the commands"),
    },
    refused={"-z": "removing aliases"},
)


def run(call: Call) -> None:
    if "-Q" in call:
        print(*(f"{name}  {meaning}" for name, (_, meaning) in COMMANDS.items()), sep="\n")
        return
    script, model_list = call.take("an edit script"), call.take("a model list")
    call.finish()
    models, macros = load_models(call, model_list)
    editor = ModelEditor(models, partial(call.warn, 2631), call.trace)
    models = editor.run(script)
    save_models(call, models, {call.get("-w"): []} if "-w" in call else macros, call.get("-o"))
    if editor.trace:
        print(*editor.report, "Edit Complete", sep="\n")
