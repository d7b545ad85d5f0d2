"""A throw-away authority, with a server and a client certificate that it signed."""

from pathlib import Path

import trustme
from cryptography.hazmat.primitives import serialization


class Certificates:
    """PEM files in `folder`. The server's certificate is for 127.0.0.1 and localhost."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        authority = trustme.CA()
        self.ca = folder / "ca.pem"
        authority.cert_pem.write_to_path(self.ca)
        self.server_cert, self.server_key = _write(authority.issue_cert("127.0.0.1", "localhost"), folder / "server")
        self.client_cert, self.client_key = _write(
            authority.issue_cert("client.invalid", common_name="worker"), folder / "client"
        )


def _write(leaf: trustme.LeafCert, stem: Path) -> tuple[Path, Path]:
    certificate, key = stem.with_suffix(".pem"), stem.with_suffix(".key")
    leaf.cert_chain_pems[0].write_to_path(certificate)
    key.write_bytes(  # Java reads only PKCS #8
        serialization.load_pem_private_key(leaf.private_key_pem.bytes(), None).private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
    )
    return certificate, key
