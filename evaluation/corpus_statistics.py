"""What a folder of music holds, in numbers."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from tqdm.auto import tqdm

from ritornello.notation import NotationError, Report, Tune, to_performance
from ritornello.notation.corpus import find_files, read_file
from ritornello.notation.loading import EXTENSIONS


@dataclass
class CorpusStatistics:
    """Of the pieces that can be read. Notes and seconds are as they sound, with repeats played.

    Attributes:
        files: Those with at least one such piece.
        values: For each measure, its value in every piece that has one.
        shares: For keys and for meters, how many tunes have each.
        left_out: How many pieces could not be read, by cause.
    """

    files: list[Path] = field(default_factory=list)
    values: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    shares: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    left_out: Counter[str] = field(default_factory=Counter)


def is_music_file(name: str) -> bool:
    """Whether a file of this name would be read."""
    return name.lower().endswith(EXTENSIONS)


def corpus_statistics(folder: str | Path) -> CorpusStatistics:
    """Read every piece under a folder, one file at a time."""
    if not Path(folder).is_dir():
        raise NotADirectoryError(f"{folder} is no folder")
    report, found = Report(), CorpusStatistics()
    for path in tqdm(find_files(folder, report), "Reading", unit=" files", disable=None):
        counted = len(found.values["Notes"])
        for piece in read_file(path, report):
            try:
                performance = to_performance(piece)
                if not len(performance):
                    raise NotationError("no notes")
            except NotationError as error:
                report.problems.append(error.with_traceback(None))
                continue
            pitches = performance.notes["pitch"]
            values = {"Notes": len(performance), "Seconds": performance.seconds}
            values |= {"Lowest pitch": int(pitches.min()), "Highest pitch": int(pitches.max())}
            if isinstance(piece, Tune):
                values |= {"Sections": len(piece.form.bars), "Written bars": sum(piece.form.bars)}
                found.shares["Key"][str(piece.key)] += 1
                found.shares["Meter"][str(piece.meter)] += 1
            for measure, value in values.items():
                found.values[measure].append(value)
        if len(found.values["Notes"]) > counted:
            found.files.append(path)
    if not found.files:
        raise ValueError(f"{folder} holds no music that can be read ({report.summary()})")
    found.left_out = report.causes
    return found
