"""Serve the app, and keep Gradio from calling anyone."""

from typing import Any

import gradio as gr
from fastapi import Depends, HTTPException, Request
from gradio_client.utils import is_http_url_like

from ritornello.app import interface, look
from ritornello.app.studio import Studio
from ritornello.app.uploads import UPLOAD_MEBIBYTES
from ritornello.model_names import PIANO_MODEL, TUNE_MODEL

_UPLOADS_ONLY = "This app takes uploaded files, and fetches no address."
# Gradio's own message about too large a file would show the file's name as HTML.
_PLAIN_FILE_NAMES = """<script>{
const given = Object.getOwnPropertyDescriptor(File.prototype, "name").get;
Object.defineProperty(File.prototype, "name", {get() { return given.call(this).replace(/[<>]/g, "_"); }});
}</script>"""


def launch(
    tune_model: str = TUNE_MODEL,
    piano_model: str = PIANO_MODEL,
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
    open_browser: bool = False,
) -> gr.Blocks:
    """Start serving in the background, by default on the first free port from 7860.

    Returns:
        The app, which has a `local_url`, `block_thread()` to wait on it, and `close()`.
    """
    blocks = interface.build(Studio(tune_model, piano_model))
    for block in blocks.blocks.values():
        _refuse_addresses_as_input(block)
    try:
        blocks.launch(
            server_name=host,
            server_port=port,
            inbrowser=open_browser,
            prevent_thread_lock=True,
            quiet=True,
            share=False,
            ssr_mode=False,
            mcp_server=False,
            run_history=False,
            enable_monitoring=False,
            footer_links=[],
            max_file_size=UPLOAD_MEBIBYTES * 2**20,
            app_kwargs={"dependencies": [Depends(_refuse_addresses_as_files)]},
            theme=look.THEME,
            css=look.CSS,
            head=_PLAIN_FILE_NAMES,
        )
    except OSError as error:
        place = f"{host}:{port}" if port else host
        raise OSError(
            f"cannot listen on {place}: the port is taken, or the host is not this machine"
        ) from error
    return blocks


def _refuse_addresses_as_input(block: Any) -> None:
    """Gradio downloads an input that names an address, whatever its size, and has no setting against that."""
    keep = block.async_move_resource_to_block_cache

    async def keep_if_local(path: Any) -> Any:
        if is_http_url_like(path):
            raise gr.Error(_UPLOADS_ONLY, print_exception=False)
        return await keep(path)

    block.async_move_resource_to_block_cache = keep_if_local


def _refuse_addresses_as_files(request: Request) -> None:
    """Gradio's route for files would also relay any public address."""
    if any(map(is_http_url_like, request.path_params.values())):
        raise HTTPException(403, _UPLOADS_ONLY)
