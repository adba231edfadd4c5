import tempfile

import numpy as np
import pytest

from comoment import InputError
from comoment.sources import spool
from comoment.sources.arrays import as_rows

ROWS = as_rows(np.arange(60_000.0).reshape(-1, 2), np.arange(30_000), 1 + np.arange(30_000))


@pytest.mark.parametrize("pile_cells", [10_000, 1 << 22])
def test_piles_hold_every_row_once_and_each_samples_a_sorted_stream(pile_cells, monkeypatch, rng):
    monkeypatch.setattr(spool, "PILE_CELLS", pile_cells)
    with spool.spooled(ROWS.pieces(3000), rng) as dealt:
        piles = list(dealt)
    for pile in piles:
        assert 4 * len(pile) <= 1.2 * pile_cells
        assert pile.y.mean() == pytest.approx(15_000, rel=0.02)
        np.testing.assert_array_equal(pile.X[:, 0], 2 * (pile.weights - 1))
    np.testing.assert_array_equal(np.sort(np.vstack([pile.y for pile in piles]), 0), ROWS.y)


def test_an_unusable_temporary_folder_is_named(monkeypatch, tmp_path, rng):
    monkeypatch.setattr(spool, "PILE_CELLS", 100)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(InputError, match="TMPDIR"), spool.spooled(ROWS.pieces(), rng):
        pass
