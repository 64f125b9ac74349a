"""Encryption at rest (AES-256-GCM) under a key derived from the server's secret key."""

import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from django.conf import settings

from planner.kube.errors import InputError

FORMAT = b"\x01"
NONCE_SIZE = 12


class DecryptionError(InputError):
    """The data was written under another secret key, or has been altered."""


def encrypt(data: bytes) -> bytes:
    nonce = os.urandom(NONCE_SIZE)
    return FORMAT + nonce + _cipher(settings.SECRET_KEY).encrypt(nonce, data, FORMAT)


def decrypt(sealed: bytes | memoryview) -> bytes:
    view = memoryview(sealed).cast("B")
    header, nonce, body = view[:1], view[1 : 1 + NONCE_SIZE], view[1 + NONCE_SIZE :]
    for secret in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS):
        try:
            return _cipher(secret).decrypt(nonce, body, header)
        except (InvalidTag, ValueError):
            continue
    raise DecryptionError(
        "Stored data cannot be decrypted with this server's secret key. "
        "Add the earlier key to STOWPLAN_OLD_SECRET_KEYS, or enter the data again."
    )


def _cipher(secret: str | bytes) -> AESGCM:
    material = secret.encode() if isinstance(secret, str) else secret
    return AESGCM(HKDF(SHA256(), length=32, salt=None, info=b"stowplan encryption at rest").derive(material))
