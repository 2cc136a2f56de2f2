"""The built-in parts, by name. Each is imported only when it is asked for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from armexplore.core.settings import FAR, Settings
from armexplore.core.spec import ArmSpec
from armexplore.core.units import parse_length
from armexplore.errors import BadInput, UnknownName
from armexplore.interfaces import Criterion, Learner, LearnerFactory, Planner, Plant
from armexplore.learners.model import BaseModel
from armexplore.run.custom_parts import check_part, with_checked_scores

ARMS = {
    "two-link": "plants.analytic:two_link",
    "pybullet": "plants.bullet:two_link",
    "worn": "plants.analytic:worn",
    "sloppy": "plants.analytic:sloppy",
    "so101": "plants.so101:So101",
}
LEARNERS = {
    "kinematic": "learners.kinematic.learner:KinematicLearner",
    "lwr": "learners.lwr.learner:LwrLearner",
    "gp": "learners.gp.learner:GpLearner",
}
MODELS = {
    "kinematic": "learners.kinematic.model:KinematicModel",
    "lwr": "learners.lwr.model:LwrModel",
    "gp": "learners.gp.learner:GpModel",
}
CRITERIA = {
    "bias": "planners.criteria:bias",
    "variance": "planners.criteria:variance",
    "total": "planners.criteria:total",
    "random": "planners.criteria:indifferent",
    "waypoints": "planners.criteria:indifferent",
}
PLANNERS = {
    "lookahead": "planners.lookahead:Lookahead",
    "greedy": "planners.greedy:Greedy",
    FAR: "planners.far:Far",
}
BASELINES = {
    "random": "planners.greedy:Greedy",
    "waypoints": "planners.waypoints:RandomWaypoints",
}
"""Criteria that ignore the learner, and the planner that each brings in place of the chosen one."""

PlannerFactory = Callable[[ArmSpec, Settings], Planner]
_OWN = "own:"
_READINGS_PER_JOINT, _SPARE_READINGS = 5, 10


@dataclass(frozen=True)
class CustomParts:
    """A user's own parts. Settings hold only their names, which are never imported."""

    learner: LearnerFactory | None = None
    criterion: Criterion | None = None
    planner: PlannerFactory | None = None

    def make_learner(self, spec: ArmSpec, settings: Settings) -> Learner:
        return (self.learner or _load("learner", settings.learner, LEARNERS))(spec, settings)

    def make_criterion(self, settings: Settings) -> Criterion:
        if self.criterion:
            return with_checked_scores(self.criterion)
        return _load("criterion", settings.criterion, CRITERIA)

    def make_planner(self, spec: ArmSpec, settings: Settings) -> Planner:
        planner = self.planner or _load("planner", settings.planner, PLANNERS)
        if settings.criterion in BASELINES:
            planner = _load("criterion", settings.criterion, BASELINES)
        return planner(spec, settings)


def split_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], CustomParts]:
    """Keyword options, as plain values for `Settings` and the parts given as callables."""
    if unknown := set(options) - set(Settings.__dataclass_fields__):
        raise UnknownName("option", min(unknown), Settings.__dataclass_fields__)
    own = {
        key: options[key] for key in CustomParts.__dataclass_fields__ if callable(options.get(key))
    }
    values = dict(options)
    for key, table in (("learner", LEARNERS), ("criterion", CRITERIA), ("planner", PLANNERS)):
        if key in values:
            check_part(key, values[key])
        if key in own:
            values[key] = _OWN + getattr(own[key], "__name__", type(own[key]).__name__)
        elif key in values and values[key] not in table:
            raise UnknownName(key, values[key], table)
    if isinstance(values.get("until"), str):
        values["until"] = parse_length(values["until"])
    return values, CustomParts(**own)


def settings_for(plant: Plant, values: Mapping[str, Any]) -> Settings:
    """With the defaults that suit `plant`: where its readings are dear, few of them, far apart."""
    values = dict(values)
    if getattr(plant, "dear", False) and values.get("criterion") not in BASELINES:
        values.setdefault("planner", FAR)
    if values.get("planner") == FAR:
        values.setdefault("moves", _SPARE_READINGS + _READINGS_PER_JOINT * len(plant.spec.joints))
    return Settings(**values)


def is_urdf(arm: str | PathLike[str]) -> bool:
    return Path(arm).suffix.lower() in (".urdf", ".xacro", ".xml")


def is_arm_file(arm: str | PathLike[str]) -> bool:
    """Whether it describes a physical arm."""
    return Path(arm).suffix.lower() == ".toml"


def built_in_arm(name: str, seed: int) -> Plant:
    return _load("arm", name, ARMS)(seed)


def model_class(kind: str) -> type[BaseModel]:
    return _load("kind of model", kind, MODELS)


def _load(what: str, name: str, table: Mapping[str, str]) -> Any:
    if name.startswith(_OWN):
        raise BadInput(
            f"This run used a {what} that is not built in, {name.removeprefix(_OWN)!r}. "
            f"A log never loads code, so give the {what} again."
        )
    if name not in table:
        raise UnknownName(what, name, table)
    return resolve_name(f"armexplore.{table[name]}")
