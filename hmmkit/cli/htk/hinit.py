"""HInit: start one model from examples of it, by segmental k-means."""

from hmmkit.cli.htk.arguments import Call, Flag, Tool
from hmmkit.cli.htk.estimation import ITERATION_FLAGS, UPDATE_FLAGS, examples_of, library_warnings, updater_for
from hmmkit.cli.htk.one_model import ONE_MODEL_FLAGS, ONE_MODEL_REFUSALS, OneModel
from hmmkit.training import train_isolated, uniform_start

TOOL = Tool(
    "HInit",
    2100,
    "model file...",
    {
        **ONE_MODEL_FLAGS,
        **ITERATION_FLAGS,
        **UPDATE_FLAGS,
        "-n": Flag("", "start from the model as it is, and not from equal shares of the frames"),
        "-o": Flag("s", "the name of the new model"),
    },
    ONE_MODEL_REFUSALS,
)


def run(call: Call) -> None:
    model = OneModel(call)
    examples, updater = examples_of(call, model), updater_for(call, model.models, min_variance=0.01)
    models = model.models if "-n" in call else uniform_start(model.models, examples, updater)
    passes = call.get("-i", 20)
    with library_warnings(call, 2126):
        models, history, _ = train_isolated(models, examples, "segmental", updater, passes, call.get("-e", 1e-4))
    model.save(models)
    if call.trace & 1:
        print(f"{len(examples)} Observation Sequences Loaded")
        for index, score in enumerate(history):
            change = f"  Change ={score - history[index - 1]:12.5f}" if index else ""
            print(f"Iteration {index + 1}: Average LogP ={score:12.5f}{change}")
        print(f"Estimation {'converged' if len(history) < passes else 'aborted'} at iteration {len(history) + 1}")
        print(f"Output written to directory {call.get('-M', 'current')}")
