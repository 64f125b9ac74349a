"""Model fields that the database holds only encrypted."""

import base64
from typing import Any

import msgspec
import zstandard
from django.conf import settings
from django.db import models
from django.db.models.query_utils import DeferredAttribute
from django.utils.crypto import salted_hmac

from planner.accounts import crypto

UNREADABLE = "(unreadable: the server's key has changed)"
_MARK_LENGTH = 32


class Locked:
    """What a column gives under a key that the server no longer has. The row can still be listed and deleted."""

    def __init__(self, error: crypto.DecryptionError) -> None:
        self.error = error


class _Unlocking(DeferredAttribute):
    def __get__(self, instance: Any, cls: Any = None) -> Any:
        value = super().__get__(instance, cls)
        if isinstance(value, Locked):
            raise value.error
        return value

    def __set__(self, instance: Any, value: Any) -> None:
        vars(instance)[self.field.attname] = value


class Sealed(models.Field):
    """Using an attribute that cannot be decrypted raises DecryptionError."""

    descriptor_class = _Unlocking

    def seal(self, value: Any) -> Any:
        raise NotImplementedError

    def unseal(self, stored: Any) -> Any:
        raise NotImplementedError

    def get_prep_value(self, value: Any) -> Any:
        return None if value is None else self.seal(value)

    def from_db_value(self, stored: Any, *_: object) -> Any:
        try:
            return None if stored is None else self.unseal(stored)
        except crypto.DecryptionError as error:
            return Locked(error)


class SealedBytes(Sealed, models.BinaryField):
    def seal(self, value: bytes) -> bytes:
        return crypto.encrypt(value)

    def unseal(self, stored: bytes) -> bytes:
        return crypto.decrypt(stored)


class SealedText(Sealed, models.TextField):
    """The column starts with a keyed hash of the text, so that `filter(field=text)` works. No other lookup does."""

    def seal(self, value: str) -> str:
        return value and _mark(value, settings.SECRET_KEY) + _as_text(value.encode(errors="replace"))

    def unseal(self, stored: str) -> str:
        return stored and _from_text(stored[_MARK_LENGTH:]).decode()

    def get_lookup(self, lookup_name: str) -> Any:
        return {"exact": _SameText, "isnull": models.lookups.IsNull}.get(lookup_name)


class SealedNote(SealedText):
    """Text that is only shown, and so can stand in for itself when it cannot be decrypted."""

    def from_db_value(self, stored: Any, *_: object) -> Any:
        value = super().from_db_value(stored)
        return UNREADABLE if isinstance(value, Locked) else value


class SealedJSON(Sealed):
    empty_strings_allowed = False

    def get_internal_type(self) -> str:
        return "TextField"

    def seal(self, value: Any) -> str:
        return _as_text(msgspec.json.encode(value))

    def unseal(self, stored: str) -> Any:
        return msgspec.json.decode(_from_text(stored))


class _SameText(models.Lookup):
    lookup_name = "exact"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        column, params = self.process_lhs(compiler, connection)
        marks = [self.rhs and _mark(self.rhs, key) for key in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)]
        return f"SUBSTR({column}, 1, {_MARK_LENGTH}) IN ({', '.join(['%s'] * len(marks))})", (*params, *marks)


def _mark(text: str, key: str | bytes) -> str:
    mark = salted_hmac("stowplan sealed text", text.encode(errors="replace"), key, algorithm="sha256")
    return mark.hexdigest()[:_MARK_LENGTH]


def _as_text(data: bytes) -> str:
    return base64.b64encode(crypto.encrypt(zstandard.compress(data))).decode()


def _from_text(stored: str) -> bytes:
    try:
        sealed = base64.b64decode(stored)
    except ValueError:
        sealed = b""  # which does not decrypt
    return zstandard.decompress(crypto.decrypt(sealed))


def seal_plain_columns(apps: Any, editor: Any, *names: str) -> None:
    """For a migration, after these "app.Model.field" have become sealed: encrypt what they hold."""
    quote = editor.quote_name
    for name in names:
        label, _, column = name.rpartition(".")
        model = apps.get_model(label)
        field = model._meta.get_field(column)
        table = model._meta.db_table
        key = model._meta.pk.column
        with editor.connection.cursor() as cursor:
            for pk in list(model.objects.values_list("pk", flat=True)):  # one at a time, as each may be megabytes
                cursor.execute(f"SELECT {quote(column)} FROM {table} WHERE {key} = %s", [pk])
                if plain := cursor.fetchone()[0]:
                    sealed = field.seal(msgspec.json.decode(plain) if isinstance(field, SealedJSON) else plain)
                    cursor.execute(f"UPDATE {table} SET {quote(column)} = %s WHERE {key} = %s", [sealed, pk])
