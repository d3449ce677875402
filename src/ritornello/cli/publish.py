"""`ritornello publish`."""

from typing import Annotated

from typer import Argument, Option

from ritornello.cli.console import say
from ritornello.cli.outputs import Force


def publish(
    source: Annotated[str, Argument(help="A model's folder, a folder of music, or a metric's name.")],
    repository: Annotated[str | None, Argument(help="Such as you/my-model.")] = None,
    dataset: Annotated[
        bool, Option("--dataset", help="SOURCE is music. With no repository, only write its card.")
    ] = False,
    metric: Annotated[bool, Option("--metric", help="SOURCE is a metric, such as structureness.")] = False,
    credit: Annotated[str, Option(help="Who made the music, and on what terms it may be used.")] = "",
    license: Annotated[str | None, Option(help="The music's licence id, such as cc-by-4.0.")] = None,
    public: Annotated[bool, Option("--public", help="Let everyone see it.")] = False,
    force: Force = False,
) -> None:
    """Upload a model, a corpus or a metric to the Hub, privately. Log in first with `hf auth login`.

    ritornello publish my-model you/my-model

    ritornello publish tunes you/tunes --dataset --credit "Collected by A. Fiddler" --license cc0-1.0

    ritornello publish structureness you/structureness --metric --public
    """
    if dataset and metric:
        raise ValueError("give --dataset or --metric, not both")
    if (credit or license) and not dataset:
        raise ValueError("--credit and --license are for --dataset")
    if dataset and not credit:
        raise ValueError("a corpus needs --credit: who made it, and on what terms it may be used")
    if repository is None and not dataset:
        raise ValueError("name a repository, such as you/my-model")

    from ritornello import hub_cards

    if repository is None:
        say(f"Wrote {hub_cards.write_dataset_card(source, credit, license, force=force)}")
        return
    if dataset:
        commit = hub_cards.publish_dataset(source, repository, credit, license, not public, replace=force)
    else:
        upload = hub_cards.publish_metric if metric else hub_cards.publish
        commit = upload(source, repository, not public, replace=force)
    say(f"Published {commit.repo_url}{'' if public else ' (private)'}")
