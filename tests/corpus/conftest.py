import pytest


@pytest.fixture
def write(tmp_path):
    """Saves text or bytes under a name, and gives the path."""

    def save(content, name="corpus.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save
