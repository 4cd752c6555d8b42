"""A long list in a temporary file."""

import os

import pytest

from stilltrue.base import spool
from stilltrue.errors import OutsideError


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="it needs a device that is always full")
def test_a_full_temporary_folder_is_an_error_that_says_what_to_do(monkeypatch):
    with open("/dev/full", "w+b") as full:
        monkeypatch.setattr(spool, "SpooledTemporaryFile", lambda _: full)
        with pytest.raises(OutsideError, match=r"No space left.*TMPDIR"), spool.Spool() as rows:
            rows.add("a row")
