"""Building the C library for chips with no C library of their own, and running it emulated."""

import re
import subprocess
from dataclasses import dataclass

_WARNINGS = (
    "all extra error conversion sign-conversion shadow cast-qual cast-align strict-prototypes "
    "missing-prototypes undef double-promotion vla logical-op unused-macros"
)
WARNINGS = ["-std=c99", "-pedantic", *(f"-W{name}" for name in _WARNINGS.split())]
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", *WARNINGS]
_SMALL = "-Os -ffreestanding -ffunction-sections -fdata-sections"
COMPILERS = {
    "this computer": ["gcc", "-O2"],
    "Cortex-M0": f"arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb {_SMALL}".split(),
    "Cortex-M4": f"arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb {_SMALL}".split(),
    "RV32": f"riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32 {_SMALL}".split(),
    "AVR": f"avr-gcc -mmcu=atmega1284p {_SMALL}".split(),  # Its int has 16 bits.
}

# The micro:bit's nRF51822.
_MEMORY = """
MEMORY { FLASH : ORIGIN = 0, LENGTH = 256K  RAM : ORIGIN = 0x20000000, LENGTH = 16K }
SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) *(.ARM.exidx*) . = ALIGN(4); } > FLASH
    .data : { data_start = .; *(.data*) . = ALIGN(4); } > RAM AT > FLASH
    .bss : { bss_start = .; *(.bss*) . = ALIGN(4); bss_end = .; } > RAM
    data_image = LOADADDR(.data);
}
"""
_CORTEX_M = """
#include "nidor.h"
#define TOP ((volatile uint32_t *)0x20004000)
#define PAINT 0xC0FFEE11
extern uint32_t data_image[], data_start[], bss_start[], bss_end[];

static void semihost(uint32_t operation, const void *argument) {
    register uint32_t r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

static void leave(void) { semihost(0x18, (void *)0x20026); }

void reset(void) {
    volatile uint32_t *word = data_start, *image = data_image;
    while (word < bss_start) *word++ = *image++;
    while (word < bss_end) *word++ = 0;
    while (word < TOP - 32) *word++ = PAINT;
    semihost(4, nidor_self_test() ? "passed " : "failed ");
    for (word = bss_end; *word == PAINT; word++) {}
    for (; word < TOP; word++) semihost(4, "....");  // A dot for each byte of stack.
    leave();
}

__attribute__((section(".vectors")))
const volatile void *const vectors[] = {TOP, reset, leave, leave};
"""
_AVR = """
#include <avr/io.h>
#include "nidor.h"
int main(void) {
    UCSR0B = 1 << TXEN0;
    for (const char *text = nidor_self_test() ? "passed\\n" : "failed\\n"; *text; text++) {
        while (!(UCSR0A & 1 << UDRE0)) {}
        UDR0 = *text;
    }
    __asm__ volatile("cli\\nsleep");  // This ends the simulation.
}
"""


@dataclass(frozen=True)
class Run:
    passed: bool
    flash_bytes: int  # Of every function of nidor.h, with the compiler's own helpers.
    static_bytes: int
    stack_bytes: int


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def unpack(library, folder):
    for path, text in library.files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="ascii")
    return folder


def compile_for(chip, folder):
    run(folder, *COMPILERS[chip], *WARNINGS, "-c", "src/nidor.c", "-o", "nidor.o")


def on_cortex_m0(folder):
    compile_for("Cortex-M0", folder)
    (folder / "memory.ld").write_text(_MEMORY)
    (folder / "start.c").write_text(_CORTEX_M)
    link = "-Isrc -nostdlib -T memory.ld start.c nidor.o -lgcc -o test.elf"
    run(folder, *COMPILERS["Cortex-M0"], *link.split())
    text, data, bss = map(int, run(folder, "arm-none-eabi-size", "test.elf").split()[6:9])
    emulate = "qemu-system-arm -M microbit -nodefaults -display none -semihosting -kernel test.elf"
    printed = run(folder, *emulate.split())
    stack = re.search(r"passed (\.+)", printed)
    return Run(bool(stack), text + data, data + bss, len(stack[1]) if stack else 0)


def passes_on_avr(folder):
    compile_for("AVR", folder)
    (folder / "start.c").write_text(_AVR)
    run(folder, *COMPILERS["AVR"], "-std=gnu99", "-Isrc", "start.c", "nidor.o", "-o", "test.elf")
    return "passed" in run(folder, "simavr", "-m", "atmega1284p", "-f", "16000000", "test.elf")
