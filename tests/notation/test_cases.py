import json
from pathlib import Path

import numpy as np
import pytest

from ritornello.notation import NotationError, read_abc, read_midi
from tests.music import pitches

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", [name for name in EXPECTED if "error" in EXPECTED[name]])
def test_a_bad_file_is_refused_with_its_name_and_cause(name):
    with pytest.raises(NotationError, match=EXPECTED[name]["error"]) as caught:
        (read_midi if name.startswith("midi") else read_abc)(CASES / name)
    assert Path(name).name in str(caught.value)


@pytest.mark.parametrize("name", [name for name in EXPECTED if "notes" in EXPECTED[name]])
def test_midi(name):
    notes = read_midi(CASES / name).notes.tolist()
    assert len(notes) == len(EXPECTED[name]["notes"])
    assert np.allclose(notes, EXPECTED[name]["notes"], atol=1e-3)


@pytest.mark.parametrize("name", [name for name in EXPECTED if "tunes" in EXPECTED[name]])
def test_abc(name):
    # An overlay is a further voice to us, which is that case's second acceptable reading.
    expected = EXPECTED[name]["also_acceptable"][0] if "overlay" in name else EXPECTED[name]
    found = [(pitches(tune, repeats=False), tune.form.bars) for tune in read_abc(CASES / name)]
    assert found == [(tune["pitches"], tune["bars_per_section"]) for tune in expected["tunes"]]
