"""If these fail, run `python -m apps.integrations.reference`."""

import pytest
from django.urls import resolve

from apps.integrations import reference
from apps.integrations.library import app_keys, get_app


@pytest.mark.parametrize("key", app_keys())
def test_an_apps_page_is_current_and_says_what_it_was_tested_against(key):
    app = get_app(key)
    assert (reference.FOLDER / f"{key}.md").read_text() == reference.page(app)
    assert app.tested or not (app.base_url or app.hosts or app.connection)
    assert app.setup or not (app.connection and app.connection.required)


def test_the_index_is_current_and_no_page_is_left_over():
    assert (reference.FOLDER / "README.md").read_text() == reference.index()
    assert {path.stem for path in reference.FOLDER.iterdir()} == {"README", *app_keys()}


def test_the_redirect_url_that_pages_give_is_served():
    assert resolve(reference.CALLBACK).func.__module__ == "apps.api.oauth"
