"""A piece as the page shows it, and as files to download. All text is escaped here."""

import io
import re
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from pathlib import Path

from matplotlib.figure import Figure

from ritornello.app.studio import Piece
from ritornello.evaluation import chromagram, plot_scape, plot_self_similarity, self_similarity
from ritornello.notation import Tune
from ritornello.notation.rendering.page import draw, figure, page
from ritornello.notation.rendering.sound import mp3_bytes

DOWNLOADS = {
    ".html": "Page",
    ".mid": "MIDI",
    ".wav": "WAV",
    ".musicxml": "MusicXML",
    ".abc": "ABC",
    ".svg": "SVG",
}
_PLOTS = {
    plot_self_similarity: "Every moment against every other. A stripe beside the diagonal is a passage that returns.",
    plot_scape: "How much of the piece each passage explains by returning. Dark peaks are its main themes.",
}


def present(piece: Piece, folder: Path) -> tuple[str, dict[str, Path]]:
    """The HTML of the picture and the player, and by extension the files that are now in `folder`."""
    music = piece.music
    is_tune = isinstance(music, Tune)
    sheet = draw(music)
    sound = mp3_bytes(music.to_performance(chords=True) if isinstance(music, Tune) else music)
    stem = "-".join(re.findall(r"\w+", sheet.title.lower()))[:40] or f"piece-{piece.seed}"
    # A performance's MusicXML keeps the notes, but is not for reading.
    offered = [extension for extension in DOWNLOADS if is_tune or extension not in (".abc", ".musicxml")]
    files = {extension: folder / f"{stem}{extension}" for extension in offered}
    for extension, path in files.items():
        if extension == ".html":
            path.write_text(page(sheet, sound), encoding="utf-8", errors="replace")
        else:
            music.save(path, chords=True)
    return figure(sheet, sound), files


def structure(piece: Piece) -> str:
    """The self-similarity matrix and the scape plot."""
    matrix, figures = self_similarity(chromagram(piece.music)), []
    for plot, caption in _PLOTS.items():
        drawing, content = Figure((5, 4), dpi=160, layout="constrained"), io.BytesIO()
        name = plot(matrix, ax=drawing.subplots()).get_title()
        drawing.savefig(content, format="png")
        source = "data:image/png;base64," + b64encode(content.getvalue()).decode()
        figures.append(
            f'<figure><img alt="{name}" src="{source}"><figcaption>{caption}</figcaption></figure>'
        )
    return f'<div class="plots">{"".join(figures)}</div>'


def notice(remarks: Sequence[str]) -> str:
    return f'<p class="notice" role="status">{escape(" ".join(map(_sentence, remarks)))}</p>'


def complaint(error: Exception) -> str:
    return f'<p class="notice error" role="alert">That did not work: {escape(str(error))}</p>'


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + "." * (not text.endswith("."))
