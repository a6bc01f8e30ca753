import pytest

from zapcore.errors import Invalid
from zapcore.formats.yamlio import load_yaml


@pytest.mark.parametrize("typed", ["a: &more text", "a: &more", "a: [x, &more text]"])
def test_an_anchor_that_nothing_uses_is_taken_for_lost_text(typed):
    with pytest.raises(Invalid, match="&more is an anchor that nothing uses"):
        load_yaml(typed)
    assert load_yaml(typed, strict=False)
    assert load_yaml(f"{typed}\nb: *more")
