"""The temporary TLS key with which a dask scheduler and its Slurm workers know each other."""

from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

# dask's own temporary certificate is valid from the moment of its making, so a worker on a node
# whose clock lags refuses it. A day also covers a node that keeps local time in place of UTC.
CLOCK_LAG = timedelta(days=1)
VALIDITY = timedelta(days=365)


def write_temporary_keys(folder: Path, lifetime: ExitStack) -> dict[str, Any]:
    """Write a new TLS key and certificate into `folder`, and return dask's settings that use them.

    The file goes when `lifetime` is closed.
    """
    # Only its owner can read such a file.
    key_file = lifetime.enter_context(NamedTemporaryFile(dir=folder, prefix=".keys-"))  # noqa: SIM115
    key_file.write(_new_key_and_certificate())
    key_file.flush()

    settings: dict[str, Any] = {"distributed.comm.tls.ca-file": key_file.name}
    for role in ("client", "scheduler", "worker"):
        settings[f"distributed.comm.tls.{role}.cert"] = key_file.name
        settings[f"distributed.comm.tls.{role}.key"] = key_file.name
    settings["distributed.comm.require-encryption"] = True
    return settings


def _new_key_and_certificate() -> bytes:
    """Return a private key and a certificate that it has signed for itself, in PEM format."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=genofit")
    now = datetime.now(UTC)
    unsigned = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - CLOCK_LAG,
        not_valid_after=now + VALIDITY,
    )
    certificate = unsigned.sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    key_text = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return key_text + certificate.public_bytes(pem)
