import pytest

from windag_desktop.skills import embedding


@pytest.fixture
def downloaded(home):
    embedding.download()
