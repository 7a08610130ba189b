"""Reads and writes a host's settings, each under one flat name.

mtu  offload.FEATURE  sysctl.NAME  governor.CPU  irq.NUMBER
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import host
from .host import HostError, run

Settings = dict[str, Any]

OFFLOADS = {
    "gso": ["tx-generic-segmentation"],
    "gro": ["rx-gro"],
    "tso": ["tx-tcp-segmentation", "tx-tcp6-segmentation"],
    "uso": ["tx-udp-segmentation"],
    "lro": ["rx-lro"],
    "hwgro": ["rx-gro-hw"],
}
# ethtool takes the kernel's name of every feature, and prints its own for some.
_PRINTED_AS = {
    "tx-generic-segmentation": "generic-segmentation-offload",
    "rx-gro": "generic-receive-offload",
    "rx-lro": "large-receive-offload",
}
SYSCTLS = ("net.core.rmem_max", "net.core.rmem_default", "net.core.wmem_max", "net.core.wmem_default")


def offload_settings(offload: str) -> Settings:
    """Return what `default`, `none` or features joined by + stand for. A feature that is not named is off."""
    if offload == "default":
        return {}
    named = set() if offload == "none" else set(offload.split("+"))
    if not named <= set(OFFLOADS):
        raise HostError(f"offload: {offload!r} is not default, none, or some of {'+'.join(OFFLOADS)}.")
    return {f"offload.{feature}": name in named for name, features in OFFLOADS.items() for feature in features}


def _features(interface: str) -> dict[str, tuple[bool, bool]]:
    """Return whether each feature is on, and whether it is fixed. A feature that the kernel lacks is fixed to off."""
    printed = dict(re.findall(r"(?m)^\s*([\w-]+): (.+)$", run("ethtool", "--show-features", interface)))
    features = (feature for group in OFFLOADS.values() for feature in group)
    states = {feature: printed.get(_PRINTED_AS.get(feature, feature), "off [fixed]") for feature in features}
    return {f"offload.{feature}": (state.startswith("on"), "[fixed]" in state) for feature, state in states.items()}


def fixed(interface: str) -> Settings:
    """Return the offloads that the card cannot change, with their values."""
    return {name: on for name, (on, is_fixed) in _features(interface).items() if is_fixed}


def device(interface: str) -> Path:
    """Return the card's directory in sysfs. A virtio interface's interrupts and node are those of the PCI device."""
    own = (host.SYS / "class/net" / interface / "device").resolve()
    return own.parent if own.name.startswith("virtio") else own


def interrupts(interface: str) -> list[str]:
    return sorted(path.name for path in device(interface).glob("msi_irqs/*"))


def _files(interface: str) -> dict[str, Path]:
    """Return the settings that are files, of those that this host has."""
    # An offline CPU keeps its governor's file, which answers with EBUSY.
    cpus = (cpu for cpu in host.SYS.glob("devices/system/cpu/cpu[0-9]*") if host.read_text(cpu / "online") != "0")
    files = {
        **{f"sysctl.{name}": host.PROC / "sys" / name.replace(".", "/") for name in SYSCTLS},
        **{f"governor.{cpu.name}": cpu / "cpufreq/scaling_governor" for cpu in cpus},
        **{f"irq.{number}": host.PROC / "irq" / number / "smp_affinity_list" for number in interrupts(interface)},
    }
    return {name: path for name, path in sorted(files.items()) if path.exists()}


def exists(interface: str) -> bool:
    return (host.SYS / "class/net" / interface).exists()


def mtu(interface: str) -> int:
    return int((host.SYS / "class/net" / interface / "mtu").read_text())


def read(interface: str) -> Settings:
    if not exists(interface):
        raise HostError(f"quiclab_interface: this host has no interface '{interface}'.")
    texts = {name: path.read_text().strip() for name, path in _files(interface).items()}
    return {
        "mtu": mtu(interface),
        **{name: on for name, (on, __) in _features(interface).items()},
        **{name: int(text) if name.startswith("sysctl.") else text for name, text in texts.items()},
    }


def cpu_list(cpus: list[int]) -> str:
    """Spell CPUs as the kernel does, so that a value compares equal to what is read back."""
    starts = sorted(cpu for cpu in set(cpus) if cpu - 1 not in cpus)
    ends = sorted(cpu for cpu in set(cpus) if cpu + 1 not in cpus)
    return ",".join(str(start) if start == end else f"{start}-{end}" for start, end in zip(starts, ends))


def resolve(interface: str, request: Mapping[str, Any]) -> tuple[Settings, list[str]]:
    """Return the settings that a request stands for here, and a sentence for each part that the host cannot have."""
    wanted = offload_settings(request.get("offload") or "default")
    if request.get("skip_fixed"):
        wanted = {name: wanted[name] for name in sorted(wanted.keys() - fixed(interface).keys())}
    if request.get("mtu"):
        wanted["mtu"] = request["mtu"]
    writable = [name for name, path in _files(interface).items() if os.access(path, os.W_OK)]
    machine_wide = "the buffer limits are the machine's, and out of this host's reach; endpoints force their own"
    optional = [
        ("rcvbuf", "sysctl.net.core.rmem_", request.get("rcvbuf"), machine_wide),
        ("sndbuf", "sysctl.net.core.wmem_", request.get("sndbuf"), machine_wide),
        ("governor", "governor.", request.get("governor"), "this host does not control its CPUs' frequency"),
        ("irq_cpus", "irq.", cpu_list(request.get("irq_cpus") or []), f"{interface} has no interrupts to place"),
    ]
    left_out = []
    for part, prefix, value, why in optional:
        names = [name for name in writable if name.startswith(prefix)]
        if value and not names:
            left_out.append(f"{part} is not set: {why}.")
        elif value:
            wanted.update(dict.fromkeys(names, value))
    return wanted, left_out


def check(interface: str, wanted: Settings) -> None:
    """Refuse what the interface is known not to take."""
    for name, on in fixed(interface).items():
        if wanted.get(name, on) != on:
            raise HostError(f"offload: {interface} has {name.partition('.')[2]} fixed to {word(on)}.")
    link = json.loads(run("ip", "-json", "-details", "link", "show", "dev", interface))[0]
    if link.get("max_mtu") and wanted.get("mtu", 0) > link["max_mtu"]:
        raise HostError(f"mtu: {interface} takes at most {link['max_mtu']}, not {wanted['mtu']}.")


def differing(wanted: Settings, current: Settings) -> Settings:
    return {name: value for name, value in wanted.items() if current.get(name) != value}


def word(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return str(value)


def write(interface: str, wanted: Settings) -> None:
    """Set all that can be set, and then judge by reading back: a failed write often looks successful."""
    changes, files, complaints = differing(wanted, read(interface)), _files(interface), []
    for name, value in changes.items():
        try:
            if name == "mtu":
                run("ip", "link", "set", "dev", interface, "mtu", str(value))
            elif name.startswith("offload."):
                run("ethtool", "--features", interface, name.partition(".")[2], word(value))
            elif name in files:
                files[name].write_text(f"{value}\n")
        except (HostError, OSError) as error:
            complaints.append(f" {name}: {error}.")
    effective = read(interface) if changes else wanted
    wrong = [
        f"{name} is {word(effective.get(name))}, not {word(value)}"
        for name, value in differing(wanted, effective).items()
    ]
    if wrong:
        raise HostError(f"A setting of {interface} did not take effect: {'; '.join(wrong)}.{''.join(complaints)}")
