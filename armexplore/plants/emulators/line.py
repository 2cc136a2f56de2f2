"""The cable to an emulated device, with the faults that real ones have."""

import random
from bisect import insort
from dataclasses import dataclass

from armexplore.plants.emulators.device import Device
from armexplore.plants.serial.wire import unplugged

LATENCY = 0.001
BOOT_NOISE = b"\x00\xf8\xa5\x5a\x03boot\r\n"


@dataclass
class Faults:
    """Shares are of replies, apart from `unheard`. They can be changed at any time."""

    dropped: float = 0.0
    corrupted: float = 0.0
    split: float = 0.0
    late: float = 0.0
    lateness: float = 0.12
    """Seconds."""
    unheard: float = 0.0
    """The share of the host's writes that never reach the device."""
    echo: bool = False
    """The adapter hears itself."""
    deaf_until: float = 0.0
    """The board is starting up until this time, and then sends noise."""
    unplugged: bool = False


class Line:
    """Carries bytes both ways, in order. Times are seconds since it was plugged in."""

    def __init__(self, device: Device, faults: Faults | None = None, seed: int = 0) -> None:
        self.device, self.faults = device, faults or Faults()
        self.received = bytearray()
        """Everything that the host has written."""
        self._luck = random.Random(seed)
        self._time = self._free = 0.0
        self._due = [(self.faults.deaf_until, BOOT_NOISE)] if self.faults.deaf_until else []

    def write(self, data: bytes, now: float) -> None:
        self._advance(now)
        self.received += data
        if self.faults.echo:
            insort(self._due, (now, data), key=lambda due: due[0])
        if now >= self.faults.deaf_until and not self._happens(self.faults.unheard):
            for reply in self.device.hear(data):
                self._reply(reply, now)

    def read(self, now: float) -> bytes:
        self._advance(now)
        arrived = b"".join(data for time, data in self._due if time <= now)
        self._due = [due for due in self._due if due[0] > now]
        return arrived

    def _reply(self, reply: bytes, now: float) -> None:
        faults, data = self.faults, bytearray(reply)
        if self._happens(faults.dropped):
            return
        if self._happens(faults.corrupted):
            data[self._luck.randrange(len(data))] ^= self._luck.randrange(1, 256)
        self._free = max(self._free, now + self._happens(faults.late) * faults.lateness)
        if self._happens(faults.split):
            cut = self._luck.randrange(len(data))
            self._due.append((self._free, bytes(data[:cut])))
            self._free, data = self._free + 0.016, data[cut:]
        self._due.append((self._free, bytes(data)))

    def _happens(self, share: float) -> bool:
        return self._luck.random() < share

    def _advance(self, now: float) -> None:
        if now > self._time:
            self.device.advance(now - self._time)
            self._time = now


class EmulatedWire:
    """A `Wire` to a line in this process. Its clock is its own, so waiting takes no time."""

    name = "the emulator"

    def __init__(self, line: Line, baud: int = 1_000_000) -> None:
        self.line, self.baud = line, baud
        self.closed = False
        self._now = 0.0

    def write(self, data: bytes) -> None:
        self._check()
        self.line.write(data, self._now)

    def read(self) -> bytes:
        self._check()
        self._now += LATENCY
        return self.line.read(self._now)

    def discard(self) -> None:
        self._check()
        self.line.read(self._now)

    def close(self) -> None:
        self.closed = True

    def now(self) -> float:
        return self._now

    def sleep(self, seconds: float) -> None:
        self._now += seconds

    def _check(self) -> None:
        if self.closed or self.line.faults.unplugged:
            raise unplugged(self.name)
