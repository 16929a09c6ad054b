import os
import sys
import threading
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import truststore
from littlefs import LittleFS, UserContext

from nidor.core.errors import NidorError
from nidor.device import flash_copies, install, partitions, ports, repl
from nidor.device import rom as loader
from nidor.device.errors import NoAnswer
from nidor.device.flash import flash
from nidor.device.link import Device, Link
from nidor.device.partitions import BLOCK, TABLE, Partition, for_files
from nidor.simulation.board.chip.geometry import GEOMETRY
from nidor_codegen.board import load_board
from tests.support.device import served

MB = 1 << 20
LOG = bytes(range(256)) * 40
# MicroPython's partitions-4MiBplus.csv. Before 1.26 a filesystem followed these.
PROGRAMS = [
    Partition(1, 2, 0x9000, 0x6000, "nvs"),
    Partition(1, 1, 0xF000, 0x1000, "phy_init"),
    Partition(0, 0, 0x10000, 0x1F0000, "factory"),
]


def image(chip="esp32", mark=b"", size=40_000, more=()):
    _, address, chip_id = install.CHIPS[chip]
    head = (b"\xe9".ljust(12, b"\0") + bytes([chip_id, 0]) + mark).ljust(TABLE - address, b"\0")
    return (head + partitions.pack([*PROGRAMS, *more])).ljust(size, b"\0")


class Esptool:
    """Stands in for esptool and a chip, with esptool's own words and defaults."""

    def __init__(self):
        self.chip, self.features = "ESP32", "Wi-Fi, BT, Dual Core + LP Core"
        self.flash = bytearray(b"\xff" * 4 * MB)
        self.fastest_baud = 460_800
        self.in_loader, self.auto_resets = False, True
        self.last_reset = None
        self.on_written = lambda: None
        self.stated_size, self.fast_runs = None, 0

    def __call__(self, *arguments, timeout_s):
        def option(name, default=None):
            return arguments[arguments.index(name) + 1] if name in arguments else default

        if option("--before", "default-reset") != "no-reset":
            self.in_loader = self.auto_resets
        if not self.in_loader:
            raise loader._Failed(f"Failed to connect to {self.chip}: No serial data received")
        if option("--chip") != self.chip.lower().replace("-", ""):
            raise loader._Failed(f"This chip is {self.chip}, not ESP32. Wrong chip argument?")
        self.last_reset = option("--after", "hard-reset")  # Which follows a failure too.
        self.in_loader = self.last_reset == "no-reset"
        if option("--baud", 0) > self.fastest_baud:
            raise loader._Failed("Invalid head of packet")
        if "--baud" in arguments:
            self.in_loader = False  # Its stub stays at that rate.
            self.fast_runs += 1
        if "read-flash" in arguments:
            address, size = arguments[arguments.index("read-flash") + 1 :][:2]
            arguments[-1].write_bytes(self.flash[address : address + size])
        elif "write-flash" in arguments:
            assert option("--flash-size") == f"{len(self.flash) // MB}MB"
            for at, path in enumerate(arguments):
                if isinstance(path, Path):
                    self.put(arguments[at - 1], path.read_bytes())
            self.on_written()
        size = self.stated_size or f"{len(self.flash) // MB}MB"
        return f"Features: {self.features}\nMAC:   24:0a:c4:00:00:01\nDetected flash size: {size}\n"

    def put(self, address, content):
        self.flash[address : address + len(content)] = content

    def files(self, place):
        context = UserContext(buffer=self.flash[place.start : place.end])
        return LittleFS(context, mount=False, **GEOMETRY | {"block_count": place.size // BLOCK})

    def write_log(self, place):
        files = self.files(place)
        files.format()
        files.mount()
        with files.open("log", "wb") as file:
            file.write(LOG)
        self.put(place.start, files.context.buffer)

    def log_after_boot(self):
        table = partitions.parse(self.flash[TABLE:][:BLOCK])
        files = self.files(partitions.filesystem(table, len(self.flash)))
        files.mount()
        with files.open("log", "rb") as file:
            return file.read()


@pytest.fixture
def rom(monkeypatch, tmp_path):
    chip = Esptool()
    chip.copies = lambda: sorted((tmp_path / "data").glob("*/240ac4000001-*.bin"))
    monkeypatch.setattr(flash_copies, "user_data_path", lambda name: tmp_path / "data")
    monkeypatch.setattr(loader, "_esptool", chip)
    return chip


def installed(content=None, replace=True, chip="esp32"):
    return install.install_micropython("loop://", chip, content or image(chip), replace)


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    """A folder that is served on this computer in place of the download site."""

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

    folder = tmp_path / "site"
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(install, "SITE", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(install, "user_cache_path", lambda name: tmp_path / "cache")
        yield folder
        server.shutdown()


def publish(site, releases):
    page, folder = site / "download/ESP32_GENERIC", site / "resources/firmware"
    page.mkdir(parents=True)
    folder.mkdir(parents=True)
    links = (f'<a href="/resources/firmware/{name}">' for name in releases)
    (page / "index.html").write_text("\n".join(links))
    for name, content in releases.items():
        (folder / name).write_bytes(content)


def test_the_newest_usable_release_is_downloaded_once(site):
    names = [
        "ESP32_GENERIC-20270301-v1.30.0.bin",
        "ESP32_GENERIC-20261001-v1.29.1-preview.5.gabc.bin",
        "ESP32_GENERIC-SPIRAM-20261001-v1.29.1.bin",
        "ESP32_GENERIC-20261001-v1.29.1.app-bin",
        "ESP32_GENERIC-20260824-v1.29.0.bin",
        "ESP32_GENERIC-20180511-v1.9.4.bin",
    ]
    publish(site, {name: image(mark=name.encode()) for name in names})
    assert b"20260824-v1.29.0" in install.official_image("esp32")
    site.rename(site.with_name("gone"))
    assert b"20260824-v1.29.0" in install.official_image("esp32")


def test_a_failed_download_points_to_the_firmware_option():
    with pytest.raises(NidorError, match=r"Cannot download.*404.*firmware="):
        install.official_image("esp32")


def test_a_download_that_is_no_image_is_not_kept(site, tmp_path):
    publish(site, {"ESP32_GENERIC-20260824-v1.29.0.bin": b"<html>Log in to this network"})
    with pytest.raises(NidorError, match="not a firmware image"):
        install.official_image("esp32")
    assert not list(tmp_path.glob("cache/**/*.bin"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a firmware image"),
        (image("esp32c3"), "another chip"),
        (image()[:20_000], "not a whole image"),
        (image(size=0x1FF001), "overwrite the log"),
    ],
    ids=["empty", "other chip", "short", "long"],
)
def test_a_wrong_file_is_refused_before_any_port_is_opened(cli, tmp_path, content, message):
    (tmp_path / "firmware.bin").write_bytes(content)
    options = ("--firmware", tmp_path / "firmware.bin", "--port", tmp_path / "absent")
    assert message in cli("flash", "--board", "esp32-devkit", *options).error


def test_a_blank_chip_gets_micropython_and_then_the_recorder(rom, site, monkeypatch):
    publish(site, {"ESP32_GENERIC-20260824-v1.29.0.bin": image()})
    monkeypatch.setattr(repl, "ANSWER_TIMEOUT_S", 0.3)
    monkeypatch.setattr(install, "FIRST_BOOT_TIMEOUT_S", 0.2)
    rom.fastest_baud = 115_200
    with served() as (_, port):
        port.unplug()
        rom.on_written = lambda: (port.plug(), setattr(repl, "ANSWER_TIMEOUT_S", 30))
        result = flash(None, load_board("esp32-devkit"), port.name)
    assert result.installed_micropython
    assert not rom.copies()
    assert result.verified
    assert rom.flash[0x1000:].startswith(image())


def test_another_program_is_replaced_only_on_request(rom):
    rom.put(0x1000, image(mark=b"a sketch"))
    with pytest.raises(NidorError, match="install=True"):
        installed(replace=False)
    assert b"a sketch" in rom.flash
    installed()
    assert b"a sketch" not in rom.flash


@pytest.mark.parametrize(
    ("program", "address"),
    [(image(), 2 * MB), (image(), 0x290000), (b"", 2 * MB)],
    ids=["unreadable", "a sketch's files", "no program"],
)
def test_what_cannot_be_kept_in_place_is_saved_before_anything_is_written(rom, program, address):
    rom.put(0x1000, program)
    rom.put(address, LOG)
    before, saved = bytes(rom.flash), []
    rom.on_written = lambda: saved.extend(rom.copies())
    (warning,) = installed()
    assert [copy.read_bytes() == before for copy in saved] == [True]
    assert f"no files. All that the chip held is saved as {saved[0]}" in warning


def test_nothing_is_written_if_no_copy_can_be_saved(rom, tmp_path):
    rom.put(0x1000, image(mark=b"a sketch"))
    (tmp_path / "data").write_text("in the way")
    with pytest.raises(NidorError, match="Cannot save a copy"):
        installed()
    assert b"a sketch" in rom.flash


def test_a_new_modules_at_firmware_is_replaced_unasked_and_said_so(rom):
    rom.put(0x1000, image(more=[Partition(0x40, 0, 0x20000, 0xE0000, "at_customize")]))
    (warning,) = installed(replace=False)
    assert "AT firmware" in warning
    assert rom.flash[0x1000:].startswith(image())


OLD_8MB, OLD_OTA = for_files(2 * MB, 6 * MB), for_files(0x310000, 0xF0000)


@pytest.mark.parametrize(
    ("flash_mb", "files", "old_table", "new_table", "pinned"),
    [
        (4, for_files(2 * MB, 2 * MB), [for_files(2 * MB, 2 * MB)], [], False),
        (16, OLD_8MB, [OLD_8MB], [], True),
        (16, OLD_8MB, [], [], True),
        (16, OLD_8MB, None, [], True),
        (4, OLD_OTA, [OLD_OTA], [], True),
        (8, OLD_8MB, [], [for_files(2 * MB, 2 * MB)], True),
    ],
    ids=["same room", "more room", "upgraded by hand", "cut short", "elsewhere", "downgrade"],
)
def test_the_log_mounts_after_an_install_wherever_it_lay(
    rom, flash_mb, files, old_table, new_table, pinned
):
    rom.flash = bytearray(b"\xff" * flash_mb * MB)
    rom.write_log(files)
    if old_table is not None:
        rom.put(0x1000, image(more=old_table))
    for _ in range(2):
        installed(image(more=new_table))
        assert rom.log_after_boot() == LOG
        assert rom.flash[0x1000:].startswith(image(more=new_table)) != pinned


def test_files_in_an_unusual_place_outlast_an_install_that_was_cut_short_with_no_table(rom):
    def pull_the_cable():
        rom.put(0x1000, b"\xff" * MB)
        raise loader._Failed("No more data to read from the serial port")

    rom.write_log(OLD_OTA)
    rom.put(0x1000, image(more=[OLD_OTA]))
    rom.on_written = pull_the_cable
    with pytest.raises(NidorError, match="could not install"):
        installed()
    rom.on_written = lambda: None
    installed(replace=False)
    assert rom.log_after_boot() == LOG


def test_one_torn_superblock_does_not_cost_the_files(rom):
    files = for_files(2 * MB, 2 * MB)
    rom.write_log(files)
    blocks = [rom.flash[files.start + at :][:BLOCK] for at in (0, BLOCK)]
    (whole,) = [block for block in blocks if b"log" in block]
    rom.put(files.start, whole[:24].ljust(BLOCK, b"\xff") + whole)
    installed()
    assert rom.log_after_boot() == LOG


def test_files_beyond_a_flash_of_unknown_size_are_not_cleared(rom):
    rom.flash, rom.stated_size = bytearray(b"\xff" * 8 * MB), "Unknown"
    rom.write_log(OLD_8MB)
    rom.put(0x1000, image(more=[OLD_8MB]))
    with pytest.raises(NidorError, match="reach to 8 MB, but esptool finds only 4"):
        installed()
    assert rom.log_after_boot() == LOG


def test_fat_keeps_its_place_and_label(rom):
    files = OLD_OTA._replace(label="ffat")
    rom.put(0x1000, image(more=[files]))
    rom.put(files.start + 510, b"\x55\xaa" + LOG)
    before = rom.flash[2 * MB :]
    assert "files are kept" in installed()[0]
    assert partitions.parse(rom.flash[TABLE:][:BLOCK])[-1] == files
    assert rom.flash[2 * MB :] == before


def test_a_python_that_nidor_cannot_talk_to_is_to_be_replaced(monkeypatch):
    monkeypatch.setattr("nidor.device.link._DESCRIBE", "import no_such_module")
    with served() as (_, port), pytest.raises(NidorError, match=r"CircuitPython.*install=True"):
        flash(None, load_board("esp32-devkit"), port.name)


def test_an_image_that_would_cover_the_files_or_exceed_the_flash_is_refused(rom):
    rom.write_log(for_files(2 * MB, 2 * MB))
    rom.put(0x1000, image(more=[for_files(2 * MB, 2 * MB)]))
    before = bytes(rom.flash)
    with pytest.raises(NidorError, match="would overwrite the board's files"):
        installed(image(more=[Partition(0, 0x11, 2 * MB, MB, "ota_1"), OLD_OTA]))
    with pytest.raises(NidorError, match="more than the board's 4 MB"):
        installed(image(more=[OLD_8MB]))
    assert rom.flash == before


def test_a_table_has_the_checksum_of_an_official_images():
    assert (
        partitions.pack(PROGRAMS)[96:128].hex()
        == "ebeb" + "ff" * 14 + "8405a9bb5ce0b84c4f2ca5de9a76b050"
    )


def test_another_programs_leftovers_do_not_stop_micropython_formatting(rom):
    rom.put(install.FILESYSTEM, b"an old sketch's code" * 1000)
    installed()
    assert set(rom.flash[install.FILESYSTEM :][:BLOCK]) == {0xFF}


def test_a_blank_chip_of_the_wrong_kind_is_named(rom):
    rom.chip = "ESP32-S3"
    with pytest.raises(NidorError, match="is esp32s3, but the board file is for esp32"):
        installed(replace=False)


def test_a_board_that_needs_its_boot_button_is_not_reset_until_the_end(rom):
    rom.chip, rom.auto_resets, rom.fastest_baud = "ESP32-C3", False, 115_200
    with pytest.raises(NoAnswer, match="BOOT button"):
        installed(chip="esp32c3")
    rom.in_loader = True
    installed(chip="esp32c3")
    assert rom.flash.startswith(image("esp32c3"))
    assert rom.last_reset == "watchdog-reset"


@pytest.mark.parametrize("auto_resets", [True, False])
def test_the_copy_is_fast_only_on_a_board_that_can_be_reset_without_its_button(rom, auto_resets):
    rom.put(0x1000, image(mark=b"a sketch"))
    rom.auto_resets, rom.in_loader = auto_resets, not auto_resets
    with pytest.raises(NidorError, match="install=True"):
        installed(replace=False)
    installed()
    assert len(rom.copies()) == 1
    assert (rom.fast_runs > 1) == auto_resets


def test_a_chip_with_one_core_gets_the_build_for_it(rom, site):
    names = ("ESP32_GENERIC-20260824-v1.29.0.bin", "ESP32_GENERIC-UNICORE-20260824-v1.29.0.bin")
    publish(site, {name: image(mark=name.encode()) for name in names})
    rom.features = "Wi-Fi, BT, Single Core + LP Core"
    install.install_micropython("loop://", "esp32", None, replace=False)
    assert b"UNICORE" in rom.flash


def test_a_chip_that_stays_in_its_loader_is_to_be_restarted_by_hand(rom, tmp_path, monkeypatch):
    monkeypatch.setattr(repl, "ANSWER_TIMEOUT_S", 0.2)
    monkeypatch.setattr(install, "FIRST_BOOT_TIMEOUT_S", 0.1)
    (tmp_path / "firmware.bin").write_bytes(image())
    with served() as (_, port):
        port.unplug()
        with pytest.raises(NidorError, match=r"MicroPython is installed.*Press EN"):
            flash(None, load_board("esp32-devkit"), port.name, tmp_path / "firmware.bin", True)


@pytest.mark.parametrize(
    ("part", "chip"),
    [
        *((name, "esp32") for name in ("ESP32", "ESP32-PICO-D4", "ESP32-UNICORE", "ESP32-D2WD")),
        *((name, "esp32s3") for name in ("ESP32S3", "ESP32-S3-FN8", "ESP32-S3-PICO-1-N8R2")),
        *((name, "esp32c3") for name in ("ESP32C3", "ESP32-C3FH4")),
        ("ESP32-S2FN4R2", "esp32s2"),
        ("RP2040", "rp2040"),
    ],
)
def test_each_official_builds_name_for_its_chip_is_known(part, chip):
    assert Device(f"A board with PSRAM with {part}", (1, 29, 0), 0, "").chip == chip


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_program_that_never_reads_is_not_taken_for_a_pulled_cable(monkeypatch):
    import tty

    monkeypatch.setattr(ports, "WRITE_TIMEOUT_S", 0.1)
    chip, port = os.openpty()
    tty.setraw(port)
    os.set_blocking(port, False)
    with suppress(BlockingIOError):
        while True:
            os.write(port, b"x")
    try:
        with pytest.raises(NoAnswer, match="takes no input"):  # On which flash turns to esptool.
            Link(os.ttyname(port))
    finally:
        os.close(chip)
        os.close(port)


def test_a_download_trusts_the_systems_certificates(monkeypatch):
    def refusing(url, timeout, context):
        raise OSError(isinstance(context, truststore.SSLContext) and context.check_hostname)

    monkeypatch.setattr(install, "urlopen", refusing)
    with pytest.raises(NidorError, match=": True"):
        install.official_image("esp32")


def test_the_real_esptool_gives_up_on_a_silent_device(cli, monkeypatch):
    monkeypatch.setattr(repl, "ANSWER_TIMEOUT_S", 0.3)
    monkeypatch.setattr(loader, "PROBE_TIMEOUT_S", 1)
    with served() as (_, port):
        port.unplug()
        assert "BOOT button" in cli("flash", "--board", "esp32-devkit", "--port", port.name).error
