import pytest

import kavosh


@pytest.fixture(params=[{}, {"runner": "inline", "nodes": 3}], ids=["embedded", "job"])
def mine(request):
    return lambda data, **options: kavosh.mine_itemsets(data, **{"min_count": 2, **options, **request.param})


@pytest.fixture
def file_of(tmp_path):
    def write(content, name="input.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write
