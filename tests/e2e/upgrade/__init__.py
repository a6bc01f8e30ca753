import pytest

for _module in ("stored_data", "user", "waiting_runs"):
    pytest.register_assert_rewrite(f"{__name__}.{_module}")
