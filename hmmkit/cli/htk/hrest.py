"""HRest: re-estimate one model from examples of it, by Baum-Welch."""

from hmmkit.cli.htk.arguments import Call, Flag, Tool
from hmmkit.cli.htk.estimation import ITERATION_FLAGS, UPDATE_FLAGS, examples_of, library_warnings, updater_for
from hmmkit.cli.htk.one_model import ONE_MODEL_FLAGS, ONE_MODEL_REFUSALS, OneModel
from hmmkit.training import train_isolated

TOOL = Tool(
    "HRest",
    2200,
    "model file...",
    {
        **ONE_MODEL_FLAGS,
        **ITERATION_FLAGS,
        **UPDATE_FLAGS,
        "-t": Flag("", "keep examples that have fewer frames than the model has states"),
    },
    refused={**ONE_MODEL_REFUSALS, "-c": "tied mixtures"},
)


def run(call: Call) -> None:
    model, passes = OneModel(call), call.get("-i", 20)
    examples = examples_of(call, model, keep_short="-t" in call)
    updater, tolerance = updater_for(call, model.models), call.get("-e", 1e-4)
    with library_warnings(call, 2226):
        models, history, used = train_isolated(model.models, examples, "baum-welch", updater, passes, tolerance)
    model.save(models)
    if call.trace & 1:
        lengths = list(map(len, examples))
        print(f"{len(examples)} Examples loaded, Max length = {max(lengths)}, Min length = {min(lengths)}")
        for index, score in enumerate(history):
            change = f"  change = {score - history[index - 1]:10.5f}" if index else ""
            print(f"Ave LogProb at iter {index + 1} = {score:10.5f} using {used} examples{change}")
        print(f"Estimation {'converged' if len(history) < passes else 'aborted'} at iteration {len(history)}")
