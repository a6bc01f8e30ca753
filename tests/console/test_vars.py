from apps.lifecycle.variables import update_vars


def test_comments_outlast_a_save_and_a_change_to_one_name(console, actor):
    console.post("/vars", {"source": "# In euros\r\nlimit: 5\r\nold: gone  # Why\r\n"})
    assert "# In euros\nlimit: 5\n" in console.get("/vars").text
    update_vars(actor=actor, values={"limit": 6}, unset=["old"])
    assert "# In euros\n# Why\nlimit: 6\n</textarea>" in console.get("/vars").text


def test_a_last_value_keeps_its_three_dots(console, actor):
    update_vars(actor=actor, values={"reply": "Working on it..."}, unset=[])
    assert "reply: Working on it...\n</textarea>" in console.get("/vars").text
