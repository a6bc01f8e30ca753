from apps.lifecycle.variables import update_vars
from tests.factories import ZapFactory


def test_comments_outlast_a_save_and_a_change_to_one_name(console, actor):
    console.post("/vars", {"source": "# In euros\r\nlimit: 5\r\nold: gone  # Why\r\n"})
    assert "# In euros\nlimit: 5\n" in console.get("/vars").text
    update_vars(actor=actor, values={"limit": 6}, unset=["old"])
    assert "# In euros\n# Why\nlimit: 6\n</textarea>" in console.get("/vars").text


def test_a_needed_var_is_not_removed_and_what_was_typed_is_kept(console, actor):
    update_vars(actor=actor, values={"gap": "1h"}, unset=[])
    ZapFactory(account_id=actor.account_id, steps=[{"id": "d", "delay": {"for": "{{vars.gap}}"}}])
    page = console.post("/vars", {"source": "other: 1"})
    assert page.status_code == 409
    assert "vars.gap cannot be removed" in page.text and "other: 1</textarea>" in page.text


def test_a_last_value_keeps_its_three_dots(console, actor):
    update_vars(actor=actor, values={"reply": "Working on it..."}, unset=[])
    assert "reply: Working on it...\n</textarea>" in console.get("/vars").text
