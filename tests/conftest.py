import pytest
from hypothesis import settings

pytest.register_assert_rewrite("interrupted", "mock_hosts", "ordeal", "repositories", "shell", "testbed")

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")
