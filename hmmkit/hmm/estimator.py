"""scikit-learn's estimator protocol, which needs no import of scikit-learn, and saving without pickle."""

import inspect
from collections import deque
from dataclasses import fields
from typing import Any, ClassVar, Self

import numpy as np

from hmmkit.archive import reading_archive, write_archive
from hmmkit.errors import HmmkitError, closest
from hmmkit.files import StrPath
from hmmkit.hmm.monitor import ConvergenceMonitor

_VERSION = 1


class Estimator:
    """Subclasses are dataclasses whose fields are their settings."""

    _kind: ClassVar[str]
    _parameters: ClassVar[dict[str, str]]  # the attribute for each letter of `params`
    _also_saved: ClassVar[tuple[str, ...]] = ("n_features",)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, by name."""
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        """Change some of the constructor's arguments, and return the model."""
        for name in params.keys() - self._defaults().keys():
            raise HmmkitError(f'{type(self).__name__} has no setting "{name}"{closest(name, self._defaults())}')
        vars(self).update(params)
        return self

    def save(self, path: StrPath) -> None:
        """Write the settings and parameters to a file that holds no pickle. Only a whole-number seed is kept."""
        settings = {name: _plain(value) for name, value in self.get_params().items()}
        if not isinstance(settings["random_state"], int):
            settings["random_state"] = None
        fitted = {name: _plain(vars(self)[name]) for name in self._saved() if name in vars(self)}
        content = {"settings": settings, "fitted": fitted}
        if "_monitor" in vars(self):
            monitor = vars(self)["_monitor"]
            content["monitor"] = {each.name: _plain(getattr(monitor, each.name)) for each in fields(ConvergenceMonitor)}
        write_archive(path, self._kind, _VERSION, content)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read what `save` wrote."""
        with reading_archive(path, cls._kind, _VERSION) as content:
            model = cls(**content["settings"])
            vars(model).update({name: value for name, value in content["fitted"].items() if name in cls._saved()})
            if monitor := content.get("monitor"):
                vars(model)["_monitor"] = ConvergenceMonitor(**(monitor | {"history": deque(monitor["history"])}))
            model._check_loaded()
            return model

    def __repr__(self) -> str:
        defaults = self._defaults()
        changed = [f"{name}={v!r}" for name, v in self.get_params().items() if repr(v) != repr(defaults[name])]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type="density_estimator", target_tags=TargetTags(required=False))

    def _check_loaded(self) -> None:
        pass

    @classmethod
    def _saved(cls) -> tuple[str, ...]:
        return *cls._parameters.values(), *cls._also_saved

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {name: parameter.default for name, parameter in inspect.signature(cls).parameters.items()}


def _plain(value: Any) -> Any:
    """A value that an archive can hold."""
    if isinstance(value, list | tuple | range | deque):
        return [_plain(item) for item in value]
    if hasattr(value, "__array__"):
        return np.asarray(value) if np.ndim(value) else np.asarray(value).item()
    return value
