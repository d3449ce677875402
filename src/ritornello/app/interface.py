"""The page: its controls, and what each does."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gradio as gr

from ritornello.app import views
from ritornello.app.studio import NEW_SECONDS, PRIMER_SECONDS, TEMPERATURES, TITLE_CHARACTERS, Piece, Studio
from ritornello.app.uploads import UPLOAD_MEBIBYTES, read_opening

_FORMS = ["AABA", "AABB", "AB", "ABA", "AA'BB'", "ABACA", "A4A'4B4A'4"]
_KEYS = [
    *(f"{tonic} major" for tonic in ("C", "G", "D", "A", "E", "F", "Bb", "Eb")),
    *(f"{tonic} minor" for tonic in ("A", "E", "B", "D", "G", "C")),
    *("D dorian", "A dorian", "E dorian", "G mixolydian", "D mixolydian", "A mixolydian"),
]
_METERS = ["2/4", "3/4", "4/4", "2/2", "6/8", "9/8", "12/8"]
_CACHE_SECONDS = 600, 6 * 3600  # how often files are cleared away, and at what age


def build(studio: Studio) -> gr.Blocks:
    with gr.Blocks(title="Ritornello", analytics_enabled=False, delete_cache=_CACHE_SECONDS) as blocks:
        _html("<header><h1>Ritornello</h1><p>Music with a form</p></header>")
        with gr.Tab("Write a tune"), gr.Row():
            _tune_tab(studio)
        with gr.Tab("Continue at the piano"), gr.Row():
            _piano_tab(studio)
    return blocks.queue(max_size=32)


def _tune_tab(studio: Studio) -> None:
    with gr.Column(scale=1, min_width=300):
        with gr.Group():
            hint = "A letter is 8 bars, A4 is 4, and A' is a variation of A. Pick one or type your own."
            form = gr.Dropdown(_FORMS, label="Form", info=hint, allow_custom_value=True)
            with gr.Row():
                key = gr.Dropdown(_KEYS, value="D major", label="Key", allow_custom_value=True, min_width=150)
                meter = gr.Dropdown(
                    _METERS, value="6/8", label="Meter", allow_custom_value=True, min_width=90
                )
            chords = gr.Checkbox(True, label="Chord symbols and accompaniment")
            title = gr.Textbox(label="Title", placeholder="Optional", max_length=TITLE_CHARACTERS)
        button = gr.Button("Write a tune", variant="primary")
        with gr.Accordion("Start from your own opening", open=False):
            hint = "In ABC. If it has a K: or an M: line, that sets the key or the meter."
            opening = gr.Textbox(label="Opening", info=hint, placeholder="A | dAF DFA | B2 A", lines=4)
            upload = _upload("Or ABC or MusicXML")
        sampling = _sampling()
    inputs = [form, key, meter, chords, opening, title, *sampling]
    message = _result(studio.write_tune, button, inputs, "Choose a form, a key and a meter.")

    def take_opening(path: str) -> tuple[Any, str]:
        try:
            text, remark = read_opening(path)
        except ValueError as error:
            return gr.skip(), views.complaint(error)
        return text, views.notice([remark])

    upload.upload(take_opening, upload, [opening, message], api_visibility="private")


def _piano_tab(studio: Studio) -> None:
    with gr.Column(scale=1, min_width=300):
        with gr.Group():
            primer = _upload("MIDI or a score")
            kept = gr.Slider(*PRIMER_SECONDS, value=10, step=1, label="Seconds of the primer")
            added = gr.Slider(*NEW_SECONDS, value=30, step=5, label="Seconds to add")
        button = gr.Button("Continue", variant="primary")
        sampling = _sampling()
    advice = "Upload a primer to continue, or let the model start from nothing."
    _result(studio.play_piano, button, [primer, kept, added, *sampling], advice)


def _upload(label: str) -> gr.File:
    return gr.File(label=f"{label}, up to {UPLOAD_MEBIBYTES} MB", height=170, elem_classes="upload")


def _sampling() -> list[Any]:
    with gr.Accordion("Chance", open=False):
        hint = "Lower is safer, and higher is wilder."
        temperature = gr.Slider(*TEMPERATURES, value=1.0, step=0.05, label="Temperature", info=hint)
        hint = "The same seed and choices give the same music. Leave it empty for a new piece each time."
        return [temperature, gr.Textbox(label="Seed", info=hint, max_length=9)]


def _result(make: Callable[..., Piece], button: gr.Button, inputs: list[Any], advice: str) -> gr.HTML:
    """The column that shows what `make` returns when the button is pressed. Returns its place for messages."""
    with gr.Column(scale=3, min_width=320):
        message = _html(views.notice([advice]))
        picture = _html('<p class="empty">The music will appear here.</p>', "paper")
        with gr.Row(elem_classes="downloads"):
            downloads = {
                extension: gr.DownloadButton(f"\u2193 {label}", visible=False, size="md", min_width=90)
                for extension, label in views.DOWNLOADS.items()
            }
        plots = _html()

    def run(*choices: Any) -> Iterator[dict[Any, Any]]:
        with TemporaryDirectory() as folder:  # Gradio has copied the files by the next step
            try:
                piece = make(*choices)
                html, files = views.present(piece, Path(folder))
            except ValueError as error:
                yield {message: views.complaint(error)}  # the last piece stays
                return
            shown = {message: views.notice([*piece.remarks, f"Seed {piece.seed}"]), picture: html, plots: ""}
            yield shown | {
                downloads[kind]: gr.update(value=str(path), visible=True) for kind, path in files.items()
            }
        yield {plots: views.structure(piece)}

    outputs = [message, picture, plots, *downloads.values()]
    button.click(
        run, inputs, outputs, concurrency_id="models", show_progress_on=picture, api_visibility="private"
    )
    return message


def _html(value: str = "", classes: str | None = None) -> gr.HTML:
    return gr.HTML(value, elem_classes=classes, apply_default_css=False, js_on_load=None)
