import pytest

from perfdb.runners.machine.rapl import ProcessorEnergy

ZONES = {
    "intel-rapl:0": ("package-0", 100),
    "intel-rapl:0:0": ("core", 70),
    "intel-rapl:0:1": ("uncore", 10),
    "intel-rapl:0:2": ("dram", 8),
    "intel-rapl:1": ("package-1", 50),
    "intel-rapl:2": ("psys", 300),
    "intel-rapl-mmio:0": ("package-0", 100),
}


def test_each_package_and_its_memory_count_once(zone):
    for place, (name, _) in ZONES.items():
        zone(place, name, 1)
    energy = ProcessorEnergy()
    for place, (name, joules) in ZONES.items():
        zone(place, name, 1 + joules)
    assert energy.joules() == 158


def test_a_counter_may_wrap_round_again_and_again(zone):
    zone("intel-rapl:0", "package-0", 900)
    energy, totals = ProcessorEnergy(), []
    for count in (100, 800, 50):
        zone("intel-rapl:0", "package-0", count)
        totals.append(energy.joules())
    assert totals == [200, 900, 1150]


@pytest.mark.parametrize("from_the_start", [True, False])
def test_one_counter_that_cannot_be_read_leaves_no_figure(zone, folder, from_the_start):
    zone("intel-rapl:0", "package-0", 1)
    zone("intel-rapl:1", "package-1", 1)
    earlier, counter = ProcessorEnergy(), folder / "powercap/intel-rapl:1/energy_uj"
    counter.unlink()
    counter.mkdir()  # Unlike a file's mode, this stops root too.
    assert (ProcessorEnergy() if from_the_start else earlier).joules() is None


def test_a_machine_without_rapl_has_no_figure(zone):
    assert ProcessorEnergy().joules() is None
