"""The temporary key of dask's workers."""

from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509

from genofit.cluster.keys import write_temporary_keys


def test_a_node_whose_clock_lags_finds_the_certificate_valid(tmp_path):
    with ExitStack() as lifetime:
        path = Path(write_temporary_keys(tmp_path, lifetime)["distributed.comm.tls.ca-file"])
        certificate = x509.load_pem_x509_certificate(path.read_bytes())
        assert certificate.not_valid_before_utc < datetime.now(UTC) - timedelta(hours=14)
        assert path.stat().st_mode & 0o077 == 0
    assert not path.exists()
