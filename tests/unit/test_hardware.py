"""Servers that no namespace and no QEMU can be, as files laid out by the kernel's documentation of sysfs."""

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils import host, managers, settings, topology
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.module_utils.runner import counters
from ansible_collections.quiclab.testbed.plugins.plugin_utils.placement import CpuRequest, place

CARD = "sys/devices/pci0000:80/0000:81:00.0"
CPUS = "sys/devices/system/cpu"


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Gives a function that writes the files of a server with two nodes of four cores, each with two threads."""

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    for name in ("SYS", "PROC", "RUN"):
        monkeypatch.setattr(host, name, tmp_path / name.lower())
    write({f"{CARD}/numa_node": 0, f"{CARD}/msi_irqs/70": "msix", "proc/irq/70/smp_affinity_list": "0-15"})
    write({"sys/class/net/eth0/mtu": 1500, "sys/class/net/eth0/ifindex": 4, f"{CPUS}/online": "0-15"})
    (tmp_path / "sys/class/net/eth0/device").symlink_to(tmp_path / CARD)
    for cpu in range(16):
        write({f"{CPUS}/cpu{cpu}/topology/thread_siblings_list": f"{cpu % 8},{cpu % 8 + 8}"})
        write({f"{CPUS}/cpu{cpu}/node{cpu % 8 // 4}/cpulist": "", f"{CPUS}/cpu{cpu}/online": 1})
    return write


def placed(machines=("a", "b"), workers=0, **named):
    cpus, interrupt_cpus = topology.read("eth0", range(16)), topology.interrupt_cpus("eth0")
    requests = [
        CpuRequest(side, side, "default", machine, cpus, interrupt_cpus, **named)
        for side, machine in zip(("client", "server"), machines, strict=True)
    ]
    return [place(request, requests, workers) for request in requests]


@pytest.mark.usefixtures("write")
def test_a_cpu_that_the_host_lacks_is_refused():
    with pytest.raises(UserError, match=r"measure_cpus: client has the CPUs \[0, .*not \[16\]"):
        placed(measure_cpus=[16])


@pytest.mark.parametrize(
    ("files", "cpu"),
    [
        ({}, 11),
        ({f"{CARD}/numa_node": 1}, 15),
        ({f"{CARD}/numa_node": -1}, 15),
        ({f"{CPUS}/isolated": "1-2,6"}, 2),
        ({"proc/irq/70/smp_affinity_list": 3}, 10),
        ({"sys/devices/cpu_atom/cpus": "2-3,10-11"}, 9),
        ({f"{CPUS}/cpu11/cpu_capacity": 600, f"{CPUS}/cpu10/cpu_capacity": 1000}, 10),
    ],
)
def test_the_cpu_is_near_the_card_isolated_if_it_can_be_fast_and_on_a_quiet_core(write, files, cpu):
    write(files)
    assert [side["cpus"] for side in placed()] == [[cpu], [cpu]]


@pytest.mark.usefixtures("write")
def test_two_hosts_on_one_machine_get_different_cores_and_a_shared_one_is_recorded():
    assert [(side["cpus"], side["placement"][0]["shared"]) for side in placed("aa")] == [([10], False), ([11], False)]
    assert placed(tuning_irq_cpus="3,2")[0]["cpus"] == [9]
    expected = {"cpu": 12, "siblings": [4], "node": 1, "isolated": False, "efficiency": False, "near_card": False}
    assert placed(measure_cpus="12", tuning_irq_cpus="4")[0]["placement"] == [expected | {"shared": True}]


@pytest.mark.usefixtures("write")
def test_a_loads_workers_get_whole_cores_and_its_client_the_rest():
    client, server = (side["cpus"] for side in placed("aa", workers=3))
    assert len({cpu % 8 for cpu in server}) == 3
    assert sorted(client) == [cpu for cpu in range(16) if cpu % 8 not in {taken % 8 for taken in server}]
    assert len(placed(workers=3)[0]["cpus"]) == 16
    with pytest.raises(UserError, match="workers: 3 need as many CPUs"):
        placed(workers=3, measure_cpus="1,2")


def test_the_governor_of_an_offline_cpu_is_neither_read_nor_set(write, tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "run", lambda *_: "")
    write({f"{CPUS}/cpu0/cpufreq/scaling_governor": "powersave", f"{CPUS}/cpu1/online": 0})
    # Reading it fails, as with the kernel's EBUSY.
    (tmp_path / CPUS / "cpu1/cpufreq/scaling_governor").mkdir(parents=True)
    assert [name for name in settings.read("eth0") if name.startswith("governor")] == ["governor.cpu0"]
    assert settings.resolve("eth0", {"governor": "performance"}) == ({"governor.cpu0": "performance"}, [])


def test_a_fixed_offload_is_left_alone_unless_it_was_asked_for(write, monkeypatch):
    monkeypatch.setattr(settings, "run", lambda *_: "generic-receive-offload: on\nrx-gro-hw: on [fixed]\n")
    assert settings.resolve("eth0", {"offload": "none", "skip_fixed": True})[0] == {"offload.rx-gro": False}
    with pytest.raises(host.HostError, match="rx-gro-hw fixed to on"):
        settings.check("eth0", settings.resolve("eth0", {"offload": "none"})[0])


def test_services_are_found_if_they_run_and_have_a_say(write):
    write({"run/NetworkManager/devices/4": "[device]\nmanaged=true", "proc/1/comm": "systemd"})
    assert managers.of("eth0") == []
    write({"proc/700/comm": "irqbalance", "proc/701/comm": "NetworkManager", "proc/irq/70/smp_affinity_list": 3})
    assert (managers.of("eth0"), topology.interrupt_cpus("eth0")) == (["irqbalance", "NetworkManager"], [])
    write({"run/NetworkManager/devices/4": "[device]\nmanaged=false"})
    assert managers.of("eth0") == ["irqbalance"]


def test_interrupt_time_counts_on_the_other_cpus_that_the_card_interrupted(write):
    def at(taken, ticks):
        rows = f"CPU0 CPU1 CPU3\n9: {ticks} {ticks} {ticks} acpi\n70: 5 {taken} {taken} PCI-MSI eth0\nERR: 0"
        times = "\n".join(f"cpu{cpu} 1 1 1 1 1 {ticks} {3 * ticks} 0" for cpu in (0, 1, 3))
        write({"proc/interrupts": rows, "proc/stat": times})

    at(10, 100)
    interrupts = counters.Interrupts("eth0", [3])
    at(900, 150)
    assert interrupts.seconds_elsewhere() == 2
