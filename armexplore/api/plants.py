"""Opening an arm by name or from a file."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from armexplore.api.models import StrPath
from armexplore.core.settings import Settings
from armexplore.errors import BadInput, UnknownName
from armexplore.interfaces import Plant
from armexplore.run import catalog

if TYPE_CHECKING:
    from armexplore.sensors.webcam import FrameSource


def load_plant(
    arm: StrPath = "two-link",
    *,
    tip: Callable[[], ArrayLike | None] | None = None,
    frames: "FrameSource | None" = None,
    seed: int = 0,
    tip_link: str | None = None,
    window: bool = False,
) -> Plant:
    """Open a built-in arm, a URDF in PyBullet, or the physical arm that a TOML file describes.

    Nothing moves. For a physical arm, `tip()` gives the tip (D,) or None, in place of the file's
    sensor, and `frames` gives pictures in place of its webcam. For a simulated one, `seed` draws
    its flaws, start and noise; `window` shows PyBullet's view; and `tip_link` names a URDF's tip
    where it has several ends.
    """
    if window and not (catalog.is_urdf(arm) or arm == "pybullet"):
        raise BadInput("Only `pybullet` and URDF arms have a window.")
    if tip_link and not catalog.is_urdf(arm):
        raise BadInput(
            f"A tip link is chosen for a URDF, not for {arm}. An arm file has its own `tip_link`."
        )
    if catalog.is_arm_file(arm):
        from armexplore.config.connect import connect

        return connect(Path(arm), tip=tip, frames=frames)
    if tip is not None or frames is not None:
        raise BadInput(
            f"`{'tip' if tip else 'frames'}` is for a physical arm, and {arm} is simulated."
        )
    seed = Settings(seed=seed).seed
    if catalog.is_urdf(arm):
        from armexplore.plants.bullet import from_urdf

        return from_urdf(Path(arm), seed, tip_link=tip_link, window=window)
    if arm == "pybullet":
        from armexplore.plants.bullet import two_link

        return two_link(seed, window=window)
    if str(arm) not in catalog.ARMS:
        raise UnknownName("arm", str(arm), [*catalog.ARMS, "FILE.urdf", "FILE.toml"])
    return catalog.built_in_arm(str(arm), seed)
