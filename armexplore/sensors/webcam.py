"""Pictures from a webcam, never from its queue of old ones."""

import sys
import time
from abc import abstractmethod
from typing import Protocol

from armexplore.errors import SensorError
from armexplore.sensors.pictures import Picture, opencv

_WIDTH, _HEIGHT = 1280, 720
_QUEUED = 6
"""A driver holds four finished frames, and the camera is part of the way through another."""
_WARM_UP = 1.0
"""The exposure takes this long to settle, s."""
_OPENINGS, _PAUSE = 8, 1.0
"""On macOS an opening fails while the owner is asked for permission. So many tries, s apart."""


class FrameSource(Protocol):
    """Where a `Camera` gets its pictures."""

    @abstractmethod
    def capture(self) -> Picture:
        """A picture taken after this call began. Raises `SensorError` if the camera is gone."""

    def close(self) -> None:
        """Let go of the camera. Safe to call twice."""
        return


class Webcam(FrameSource):
    """A camera by its number. A frame may be `latency` seconds old on reaching the driver."""

    def __init__(self, number: int, latency: float) -> None:
        cv2 = opencv()
        self._number, self._latency = number, latency
        for attempt in range(_OPENINGS if sys.platform == "darwin" else 1):
            time.sleep(_PAUSE * bool(attempt))
            self._device = cv2.VideoCapture(number)
            if self._device.isOpened():
                break
        else:
            raise SensorError(
                f"Camera {number} cannot be opened. Plug it in, close other programs that use it, "
                "let this terminal use cameras, or try another `camera` number."
            )
        # Raw frames, which Linux would pick, may come only a few times a second at this size.
        self._device.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        self._device.set(cv2.CAP_PROP_FRAME_WIDTH, _WIDTH)
        self._device.set(cv2.CAP_PROP_FRAME_HEIGHT, _HEIGHT)
        self._device.set(cv2.CAP_PROP_AUTOFOCUS, 0)  # focusing changes the focal length
        self._warm_at = time.monotonic() + _WARM_UP

    def capture(self) -> Picture:
        fresh_at, dropped = max(time.monotonic() + self._latency, self._warm_at), 0
        while (dropped < _QUEUED or time.monotonic() < fresh_at) and self._device.grab():
            dropped += 1
        taken, picture = self._device.read()
        if not taken or dropped < _QUEUED:
            raise SensorError(f"Camera {self._number} gives no more pictures. Check its cable.")
        return picture

    def close(self) -> None:
        self._device.release()
