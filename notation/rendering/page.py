"""Music with a player: as a page that needs nothing else, or as a piece of someone else's page."""

from base64 import b64encode
from html import escape

from ritornello.notation.errors import NotationError
from ritornello.notation.performance import Performance
from ritornello.notation.rendering.roll import roll
from ritornello.notation.rendering.sheet import Sheet
from ritornello.notation.rendering.sound import mp3_bytes
from ritornello.notation.tune import Tune

NOTEBOOK_SECONDS = 300

_STYLE = """<style>
.ritornello {background: white; color: black; max-width: 62em; margin: 0 auto; padding: 1em; text-align: center}
.ritornello > h1, .ritornello > p {font: 1.1em Times, serif; color: black; margin: .4em; overflow-wrap: anywhere}
.ritornello > h1 {font-size: 2em}
.ritornello > audio {display: block; width: 95%; height: 40px; margin: .8em auto}
.ritornello > div > svg[viewBox] {display: block; width: 100%; height: auto; break-inside: avoid}
@media print {.ritornello {max-width: none; padding: 0} .ritornello > audio {display: none}}
</style>"""
_HEAD = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; media-src data:">
<link rel="icon" href="data:,">
<style>@page {margin: 15mm}</style>
"""


def draw(music: Tune | Performance) -> Sheet:
    """A tune's score, or a performance's piano roll."""
    if isinstance(music, Performance):
        return roll(music)
    from ritornello.notation.rendering.engraving import score

    return score(music)


def figure(sheet: Sheet, mp3: bytes = b"", remark: str = "") -> str:
    """HTML with the title, a player if there is sound, and the picture."""
    pieces = [
        sheet.title and f"<h1>{escape(sheet.title)}</h1>",
        f"<p>{escape(sheet.caption)}</p>",
        f'<audio controls src="data:audio/mpeg;base64,{b64encode(mp3).decode()}"></audio>' if mp3 else "",
        remark and f"<p>{escape(remark)}</p>",
        f'<div role="img" aria-label="The music">{sheet.html()}</div>',
    ]
    # Notebooks would typeset a title with dollar signs as mathematics.
    return f'{_STYLE}<div class="ritornello tex2jax_ignore mathjax_ignore">{"".join(pieces)}</div>'


def page(sheet: Sheet, mp3: bytes) -> str:
    """A whole HTML document."""
    return f"{_HEAD}<title>{escape(sheet.title or sheet.caption)}</title>\n{figure(sheet, mp3)}\n</html>\n"


def notebook_html(music: Tune | Performance) -> str | None:
    """Only the start of long music, since a notebook stores its outputs. None for what is past a limit."""
    try:
        sound, remark = music.to_performance(chords=True) if isinstance(music, Tune) else music, ""
        if sound.seconds > NOTEBOOK_SECONDS:
            remark = f"The first {NOTEBOOK_SECONDS} of {sound.seconds:,.0f} seconds. Save it as .html for the rest."
            sound = sound.excerpt(0, NOTEBOOK_SECONDS)
        return figure(draw(music if isinstance(music, Tune) else sound), mp3_bytes(sound), remark)
    except NotationError:
        return None
