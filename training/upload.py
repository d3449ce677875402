"""`--push_to_hub`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from transformers import TrainingArguments

from ritornello.hub_cards.model_repository import upload_model
from ritornello.hub_cards.repository import Repository
from ritornello.training.run_folder import RECORD, read_json


def upload(output: Path, args: TrainingArguments, overwrite: bool) -> None:
    """Publish a finished run. A model of another run is replaced only with `overwrite`."""
    name, private = args.hub_model_id or output.resolve().name, args.hub_private_repo is not False
    try:
        repository = Repository(name, private=private, token=args.hub_token, revision=args.hub_revision)
        if "config.json" in repository.files and not overwrite:
            with TemporaryDirectory() as folder:
                held = read_json(repository.download([RECORD], Path(folder)) / RECORD)
            if held != read_json(output / RECORD):
                raise FileExistsError(
                    f"{repository.id} holds another model; pass another --hub_model_id, or --overwrite_output_dir"
                )
        upload_model(output, repository)
    except Exception as error:
        raise OSError(
            f"the upload failed: {error}\nThe model is whole in {output}; add --resume to try the upload again"
        ) from error
