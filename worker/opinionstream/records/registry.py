"""Avro and JSON Schema values in Confluent's wire format, and the registry that holds their schemas."""

import asyncio
import io
import ssl
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

import fastavro
import msgspec
import urllib3

from opinionstream.errors import SettingsError, UnavailableError
from opinionstream.records.limits import Refusal, check_nesting
from opinionstream.records.payloads import parse
from opinionstream.records.settings import ReadSettings
from opinionstream.secret_files import read_secret

_TIMEOUT_SECONDS = 10
_MOST_SCHEMAS = 10_000


class _Reference(msgspec.Struct):
    subject: str
    version: int


class _Schema(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: str = "AVRO"
    references: list[_Reference] | None = None


class Registry:
    """A schema is named by its place in the registry's API: `ids/7` or `guids/...`."""

    def __init__(self, settings: ReadSettings) -> None:
        written = settings.schema_registry or ""
        try:
            url = urllib3.util.parse_url(written)
        except ValueError:
            url = urllib3.util.Url()
        # An @ after the host means that a password holds an unescaped / ? or #, and would show as part of the address.
        if url.scheme not in ("http", "https") or not url.host or "@" in url._replace(auth=None).url:
            raise SettingsError("--schema-registry must be a URL such as https://registry.example.com:8081")
        if settings.schema_registry_ca and url.scheme != "https":
            raise SettingsError("--schema-registry-ca needs an https:// address in --schema-registry")
        self._address = url._replace(auth=None, query=None, fragment=None).url.rstrip("/")
        user, _, password = map(unquote, (url.auth or "").partition(":"))
        if settings.schema_registry_password_file:
            password = read_secret(settings.schema_registry_password_file, "--schema-registry-password-file")
        else:
            password = settings.schema_registry_password or password
        try:
            context = ssl.create_default_context(cafile=settings.schema_registry_ca)
        except OSError as error:
            raise SettingsError(f"--schema-registry-ca holds no usable certificate: {error}") from error
        user = settings.schema_registry_user or user
        if password and not user:
            raise SettingsError("the schema registry's password needs --schema-registry-user")
        headers = urllib3.make_headers(basic_auth=f"{user}:{password}") if user else {}
        # Without retries no redirect is followed, so the password goes to this address only.
        self._http = urllib3.PoolManager(ssl_context=context, headers=headers, retries=False, timeout=_TIMEOUT_SECONDS)
        self._decoders: dict[str, Callable[[bytes], Any]] = {}

    async def fetch(self, schemas: Iterable[str]) -> None:
        """A schema that the registry lacks is asked for again with the next batch that needs it."""
        if len(self._decoders) > _MOST_SCHEMAS:
            self._decoders.clear()
        for schema in set(schemas) - self._decoders.keys():
            if decoder := await asyncio.to_thread(self._decoder, schema):
                self._decoders[schema] = decoder

    def decode(self, schema: str, payload: bytes) -> Any:
        decoder = self._decoders.get(schema)
        if decoder is None:
            reason = f"the schema registry has no schema {schema.partition('/')[2]}: check --schema-registry"
            raise Refusal("unknown-schema", reason, "--schema-registry")
        return decoder(payload)

    def _decoder(self, name: str) -> Callable[[bytes], Any] | None:
        schema = self._get(f"schemas/{name}")
        if schema is None:
            return None
        if schema.schema_type == "JSON":
            return parse
        if schema.schema_type != "AVRO":
            return partial(_refuse, f"the schema is {schema.schema_type[:20]}: only Avro and JSON Schema are read")
        try:
            return partial(_decode_avro, self._parse_avro(schema, {}, set()))
        except (SettingsError, UnavailableError):
            raise
        except Exception:  # fastavro raises whatever a malformed schema runs into
            return partial(_refuse, "the registry's schema, or one that it refers to, is not valid Avro")

    def _parse_avro(self, schema: _Schema, named: dict[str, Any], fetched: set[str]) -> Any:
        for reference in schema.references or ():
            path = f"subjects/{quote(reference.subject, safe='')}/versions/{reference.version}?deleted=true"
            if path not in fetched:
                fetched.add(path)
                if referred := self._get(path):
                    self._parse_avro(referred, named, fetched)
        return fastavro.parse_schema(msgspec.json.decode(schema.schema), named)

    def _get(self, path: str) -> _Schema | None:
        registry = f"the schema registry at {self._address}"
        try:
            response = self._http.request("GET", f"{self._address}/{path}")
        except urllib3.exceptions.HTTPError as error:
            cause = error.args[0] if error.args else None
            if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError | ssl.SSLZeroReturnError):
                advice = "check --schema-registry and --schema-registry-ca"
                raise SettingsError(f"TLS with {registry} failed ({cause}): {advice}") from None
            why = getattr(error.__cause__, "strerror", None) or type(error).__name__
            raise UnavailableError(f"{registry} does not answer ({why}): check --schema-registry") from None
        if response.status in (401, 403):
            advice = "check --schema-registry-user, its password and its permissions"
            raise SettingsError(f"{registry} refused access (HTTP {response.status}): {advice}")
        if response.status >= 500 or response.status in (408, 429):
            raise UnavailableError(f"{registry} is not ready (HTTP {response.status}): check --schema-registry")
        if response.status == 404:
            return None
        try:
            return msgspec.json.decode(response.data, type=_Schema)
        except ValueError:
            raise SettingsError(
                f"{registry} gave no schema (HTTP {response.status}): check --schema-registry"
            ) from None


def _decode_avro(schema: Any, payload: bytes) -> Any:
    try:
        record = fastavro.schemaless_reader(io.BytesIO(payload), schema, None, handle_unicode_errors="replace")
        value = msgspec.to_builtins(record, builtin_types=[bytes])
    except Exception:  # fastavro raises whatever damaged bytes run into
        raise Refusal(
            "bad-avro", "the value does not fit its schema in --schema-registry", "--schema-registry"
        ) from None
    check_nesting(value)
    return value


def _refuse(reason: str, _payload: bytes) -> None:
    raise Refusal("unsupported-schema", reason, "--schema-registry")
