"""Completes the chain of a server that leaves out an intermediate certificate, as browsers do (RFC 5280, 4.2.2.1).

A downloaded certificate is never trusted for itself. It is used only once its signature leads to a trusted root, and
OpenSSL then checks the whole chain as usual.
"""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

_MAX_CHAIN = 6
_UNUSABLE = (ValueError, TypeError, InvalidSignature, UnsupportedAlgorithm, x509.InvalidVersion)
_NO_EXTENSION = (*_UNUSABLE, x509.ExtensionNotFound, x509.DuplicateExtension, x509.UnsupportedGeneralNameType)


def read_certificates(data: bytes) -> list[x509.Certificate]:
    """The certificates in DER, PEM or PKCS #7. Anything else gives none."""
    readers = (
        lambda data: [x509.load_der_x509_certificate(data)],
        x509.load_pem_x509_certificates,
        pkcs7.load_der_pkcs7_certificates,
        pkcs7.load_pem_pkcs7_certificates,
    )
    for read in readers:
        # Some roots have a serial number that the library warns of.
        with suppress(*_UNUSABLE), warnings.catch_warnings(action="ignore"):
            return read(data)
    return []


def complete_chain(presented: Sequence[bytes], ca_file: str, downloaded: dict[str, bytes]) -> bytes | str | None:
    """What OpenSSL needs to check a server's chain, in PEM. Failing that, the URL to download next, if there is one."""
    sent = [one for pem in presented for one in read_certificates(pem)]
    chain, added = sent[:1], list[x509.Certificate]()
    while chain and len(chain) < _MAX_CHAIN:
        last = chain[-1]
        if root := _issuer_of(last, _roots(ca_file)):
            return b"".join(one.public_bytes(Encoding.PEM) for one in (*added, root)) if added else None
        issuer = _issuer_of(last, [one for one in sent if one not in chain])
        for url in () if issuer else _issuer_urls(last):
            if url not in downloaded:
                return url
            if issuer := _issuer_of(last, list(filter(_is_intermediate, read_certificates(downloaded[url])))):
                added.append(issuer)
                break
        if issuer is None:
            break
        chain.append(issuer)
    return None


@cache
def _roots(ca_file: str) -> list[x509.Certificate]:
    return read_certificates(Path(ca_file).read_bytes())


def _issuer_of(certificate: x509.Certificate, candidates: Sequence[x509.Certificate]) -> x509.Certificate | None:
    for candidate in candidates:
        with suppress(*_UNUSABLE):
            certificate.verify_directly_issued_by(candidate)
            return candidate
    return None


def _is_intermediate(certificate: x509.Certificate) -> bool:
    """OpenSSL would take one that names itself as its issuer for a root. It ignores case and spaces in names."""
    with suppress(*_NO_EXTENSION):
        names = {"".join(name.rfc4514_string().lower().split()) for name in (certificate.subject, certificate.issuer)}
        return len(names) == 2 and certificate.extensions.get_extension_for_class(x509.BasicConstraints).value.ca
    return False


def _issuer_urls(certificate: x509.Certificate) -> Iterator[str]:
    with suppress(*_NO_EXTENSION):
        ways = certificate.extensions.get_extension_for_class(x509.AuthorityInformationAccess).value
        urls = [way.access_location.value for way in ways if way.access_method == x509.OID_CA_ISSUERS]
        yield from [url for url in urls if isinstance(url, str) and url.startswith(("http://", "https://"))][:2]
