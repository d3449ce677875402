import datasets
import pytest

from tests.music import random_abc, random_performance


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", folder)
    monkeypatch.setenv("HF_DATASETS_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my music")
    (folder / "book.abc").write_text("\n".join(map(random_abc, range(20))) + "\nX:9\nK:Q\nC\n")
    for seed in range(4):
        random_performance(seed, notes=400).save(folder / f"{seed}.mid")
    return folder
