"""The values that settings had before they were changed. They stay on disk until they are back in effect.

The layer `run` has what a run changed, and `standing` has what the tuning role changed on its own. A run's changes are
made on top of the standing ones, and are undone first.
"""

from __future__ import annotations

from pathlib import Path

from . import host, settings
from .model.files import write_json
from .settings import Settings


def _path(layer: str) -> Path:
    return host.STATE / f"original-{layer}.json"


def originals(layer: str) -> dict[str, Settings]:
    """Return the values by interface."""
    return host.read_json(_path(layer)) or {}


def apply(layer: str, interface: str, wanted: Settings) -> None:
    """Put the settings in effect: all of them, or none."""
    current = settings.read(interface)
    earlier = {name: current[name] for name in settings.differing(wanted, current)}
    if not earlier:
        return
    kept = originals(layer)
    # A value that was never restored is the true original.
    kept[interface] = {**earlier, **kept.get(interface, {})}
    host.STATE.mkdir(parents=True, exist_ok=True)
    write_json(_path(layer), kept)
    try:
        settings.write(interface, wanted)
    except host.HostError:
        settings.write(interface, earlier)
        raise


def restore(layer: str) -> bool:
    """Return whether there was anything to restore."""
    kept = originals(layer)
    for interface, values in kept.items():
        if settings.exists(interface):
            # Interrupts may have other numbers after a reboot.
            present = settings.read(interface)
            try:
                settings.write(interface, {name: value for name, value in values.items() if name in present})
            except host.HostError as error:
                raise host.HostError(f"Restoring failed. {error} The original values stay in {_path(layer)}.") from None
    _path(layer).unlink(missing_ok=True)
    return bool(kept)
