import ast
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "notation": set(),
    "tokenization": {"notation"},
    "modeling": {"tokenization"},
    "evaluation": {"notation"},
    "generation": {"notation", "tokenization", "modeling"},
    "hub_cards": {"evaluation"},
    "training": {
        "notation",
        "tokenization",
        "modeling",
        "evaluation",
        "generation",
        "hub_cards",
        "checkpoints",
    },
}


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_go_one_way(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("ritornello"):
                names = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                assert set(names) <= MAY_IMPORT[folder] | {folder}, path


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = [
        path.parent.relative_to(ROOT)
        for folder in (*MAY_IMPORT, "checkpoints")
        for path in (ROOT / folder).rglob("__init__.py")
    ]
    found += [
        path.parent.relative_to(ROOT / "src/ritornello") for path in (ROOT / "src").rglob("__init__.py")
    ]
    assert sorted(listed) == sorted(".".join(("ritornello", *path.parts)) for path in found)


@pytest.mark.parametrize(
    "imports",
    [
        "ritornello, transformers",
        "transformers, ritornello",
        "ritornello.tokenization.base, transformers",
        "ritornello.generation, transformers",
    ],
)
def test_the_task_is_registered_in_any_order_of_imports(imports):
    subprocess.run(
        [sys.executable, "-c", f"import {imports}; transformers.pipelines.check_task('music-generation')"],
        check=True,
    )


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(
            f"docs/{name}.md"
            for name in ("generating", "formats", "tokens", "models", "scores", "app", "metrics")
        ),
    ],
)
def test_the_docs_code_runs(page, tmp_path, monkeypatch):
    from tests.music import random_abc, random_performance

    monkeypatch.chdir(tmp_path)
    for name in ("song.mid", "a.mid", "b.mid", "a_folder/c.mid"):
        Path(name).parent.mkdir(exist_ok=True)
        random_performance(0, notes=200, seconds=10).save(name)
    for name in ("book.abc", "tune.abc", "training_tunes/one.abc"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(random_abc(0))
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})
