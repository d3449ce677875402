"""The app's colours and type. The fonts are the visitor's own, so the page fetches none."""

import gradio as gr

THEME = gr.themes.Base(
    primary_hue="red",
    secondary_hue="stone",
    neutral_hue="stone",
    font=["system-ui", "sans-serif"],
    font_mono=["ui-monospace", "monospace"],
).set(
    body_background_fill="#f6f2ea",
    body_text_color_subdued="*neutral_500",
    block_title_text_color="*neutral_700",
    input_background_fill="*neutral_100",
    button_primary_background_fill="*primary_800",
    button_primary_background_fill_dark="*primary_800",
    button_primary_background_fill_hover="*primary_700",
    button_secondary_background_fill="white",
    button_border_width="1px",
    color_accent="*primary_700",
    slider_color="*primary_800",
    checkbox_background_color_selected="*primary_800",
)
CSS = """
header {display: flex; flex-wrap: wrap; align-items: baseline; gap: 0 1em; font-family: Georgia, Times, serif}
header h1 {font-size: 2.4em; margin: 0}
header p {font-size: 1.2em; font-style: italic; color: var(--body-text-color-subdued)}
.paper .ritornello, .plots, .empty {background: white; border-radius: 6px; box-shadow: 0 1px 5px #0003}
.paper .ritornello {max-width: none; color-scheme: light}
.empty {padding: 9em 2em; text-align: center; font: italic 1.2em Georgia, Times, serif; color: #666}
.notice {color: var(--body-text-color-subdued); overflow-wrap: anywhere}
.notice.error {background: #fdecea; color: #7f1d1d; border-radius: 6px; padding: .8em 1em}
.downloads {gap: .5em; white-space: nowrap}
.html-container {padding: 0 !important}
.block.upload {border: none !important}
.plots {display: flex; flex-wrap: wrap; gap: 1em; padding: 1em; color: #444}
.plots figure {flex: 1 1 18em; margin: 0}
.plots img {width: 100%}
"""
