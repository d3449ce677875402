"""How the readers grow, and how fast they refuse: `python benchmarks/scaling.py MIDI_FILE TUNEBOOK SCORE`.

Give it the largest real files. Each is read as it is and at ten times its size, then files past each limit
are tried. Every reading has its own process, capped at 2 GB of address space. Times are CPU seconds.
"""

import copy
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from ritornello.notation import NotationError, Performance, limits, parse_abc, read_abc, read_midi
from ritornello.notation.loading import read_music


def peak_megabytes():
    """Not `getrusage`, which starts from the parent's peak."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def measure(path):
    warm = Path(path).with_name("warm" + Path(path).suffix.replace("mxl", "musicxml"))
    parse_abc("K:C\nC|")[0].save(warm)
    read_music(warm)
    resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30, 2 * 2**30))
    memory, start = peak_megabytes(), time.process_time()
    try:
        pieces = read_music(path, on_error=None if Path(path).stem.startswith("past") else lambda error: None)
        outcome = f"{len(pieces):,} pieces" if len(pieces) > 1 else repr(pieces[0])[:50]
    except NotationError as error:
        outcome = error.cause
    size = Path(path).stat().st_size / 2**20
    seconds, growth = time.process_time() - start, peak_megabytes() - memory
    print(f"{Path(path).name:22} {size:6.2f} MB {seconds:7.3f} s +{growth:5.0f} MB  {outcome}")


def grown(midi, book, score):
    piece, text = read_midi(midi), Path(book).read_bytes()
    tune = max(read_abc(book, on_error=lambda error: None), key=lambda tune: len(tune.abc)).abc
    body = tune[tune.index("\n", tune.index("\nK:") + 1) + 1 :]
    with zipfile.ZipFile(score) as archive:
        xml = ElementTree.fromstring(
            archive.read(max(archive.infolist(), key=lambda member: member.file_size))
        )
    for times in (1, 10):
        notes = np.tile(piece.notes, times)
        notes["onset"] += np.repeat(np.arange(times), len(piece)) * piece.seconds
        yield f"piece-x{times}.mid", Performance(notes).to_midi()
        yield f"book-x{times}.abc", (text + b"\n\n") * times
        yield f"tune-x{times}.abc", (tune + body * (times - 1)).encode()
        longer = copy.deepcopy(xml)
        for part in longer.iter("part"):
            part.extend(list(part) * (times - 1))
        yield f"score-x{times}.musicxml", ElementTree.tostring(longer)


def oversized():
    def midi(track):
        return b"MThd\0\0\0\6\0\0\0\1\0\x60MTrk" + len(track).to_bytes(4) + track

    yield "past-bytes.mid", bytes(limits.MIDI_BYTES + 1)
    yield "past-notes.mid", midi(b"\0\x90\x3c\x40" + b"\0\x3c\x40" * (limits.MIDI_BYTES // 3 - 20))
    yield "past-seconds.mid", midi(b"\0\x90\x3c\x40\xff\xff\xff\x7f\x3c\0")
    yield "past-bytes.abc", bytes(limits.TUNEBOOK_BYTES + 1)
    yield "past-tunes.abc", b"X:1\n" * (limits.TUNES + 1)
    yield "past-line.abc", b"X:1\nK:C\n" + b"C" * (limits.TUNEBOOK_BYTES - 20)
    yield "past-lines.abc", b"X:1\nK:C\n" + b"C|\n" * (limits.TUNEBOOK_BYTES // 3 - 20)
    yield "past-bars.abc", b"X:1\nK:C\n" + b"C|" * (limits.WRITTEN_BARS + 1)
    yield "past-sections.abc", b"X:1\nK:C\n" + b"C||" * (limits.SECTIONS + 1)
    yield "past-nesting.abc", b"X:1\nP:" + b"(" * 999 + b"A\nK:C\nC"
    yield "past-repeats.abc", b"X:1\nP:A999\nK:C\nP:A\n" + b"CDEF|" * 9999
    yield "past-bytes.musicxml", bytes(limits.SCORE_BYTES + 1)


def main(*files):
    with tempfile.TemporaryDirectory() as folder:
        for name, content in (*grown(*files), *oversized()):
            Path(folder, name).write_bytes(content)
            subprocess.run([sys.executable, __file__, Path(folder, name)], check=True)


if __name__ == "__main__":
    (measure if len(sys.argv) == 2 else main)(*sys.argv[1:])
