import numpy as np
import pytest
from scipy.sparse import csr_matrix

from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.store.packing import PackedShard, PackedShards
from maxent_nlp.store.shard import Shard


@pytest.mark.parametrize("choices", [[0], [0, 1], [0, 1, 1, 1, -1, 2.5, 1 + 1e-12]])
def test_packed_shards_read_back_as_they_were(choices):
    tables = np.random.default_rng(0).choice(choices, (3, 5, 7))
    shards = [Shard(Matrix.from_scipy(csr_matrix(table)), np.arange(5), np.full(5, 0.5)) for table in tables]
    packed = PackedShards([PackedShard.of(shard) for shard in shards])
    assert sum(len(shard.positions) for shard in packed.packed) == np.count_nonzero((tables != 0) & (tables != 1))
    for shard, table in zip(packed[1:], tables[1:], strict=True):
        assert (shard.matrix.to_scipy().toarray() == table).all()
        assert shard.targets.tolist() == [0, 1, 2, 3, 4] and shard.weights.tolist() == [0.5] * 5
