"""Against a stand-in that serves the registry's documented paths."""

import base64
import io
import json
import socket
import ssl
import threading
import traceback
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from uuid import UUID

import fastavro
import pytest
import trustme

from opinionstream.errors import SettingsError, UnavailableError
from opinionstream.records.messages import MessageReader
from opinionstream.records.record import Origin
from opinionstream.records.settings import ReadSettings

WHEN = datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC)
GUID = UUID(int=7)
PASSWORD = "s3cret/pass"
SHOP = {"type": "record", "name": "Shop", "fields": [{"name": "city", "type": "string"}]}
KEY = {"type": "record", "name": "Key", "fields": [{"name": "id", "type": "long"}]}
FIELDS = [
    *KEY["fields"],
    {"name": "text", "type": ["null", "string"]},
    {"name": "time", "type": {"type": "long", "logicalType": "timestamp-millis"}},
]
REVIEW = {"type": "record", "name": "Review", "fields": [*FIELDS, {"name": "shop", "type": "Shop"}]}
REFERRING = {"schema": json.dumps(REVIEW), "references": [{"name": "Shop", "subject": "a/shop", "version": 2}]}
PAGES = {
    "/schemas/ids/1": REFERRING,
    f"/schemas/guids/{GUID}": REFERRING,
    "/subjects/a%2Fshop/versions/2": {"schema": json.dumps(SHOP)},
    "/schemas/ids/2": {"schema": "{}", "schemaType": "JSON"},
    "/schemas/ids/3": {"schema": "", "schemaType": "PROTOBUF"},
    "/schemas/ids/4": {"schema": json.dumps(KEY)},
    "/schemas/ids/5": {"schema": '{"type": "record"}'},
}


def avro(schema, value):
    file = io.BytesIO()
    fastavro.schemaless_writer(file, schema, value)
    return file.getvalue()


def framed(schema_id, payload):
    return b"\0" + schema_id.to_bytes(4) + payload


PAYLOAD = avro(
    {**REVIEW, "fields": [*FIELDS, {"name": "shop", "type": SHOP}]},
    {"id": 2**62 + 1, "text": "Too loud", "time": WHEN, "shop": {"city": "Oslo"}},
)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        page = PAGES.get(self.path.partition("?")[0])
        allowed = self.headers["Authorization"] == self.server.authorization
        self.send_response(self.server.fault or (401 if not allowed else 200 if page else 404))
        self.end_headers()
        self.wfile.write(json.dumps(page or {"error_code": 40403}).encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving(context=None, authorization=None):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.url = f"http{'s' if context else ''}://127.0.0.1:{server.server_port}"
        server.requests, server.fault, server.authorization = [], None, authorization
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def registry():
    with serving() as server:
        yield server


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with serving(context, "Basic " + base64.b64encode(f"reader:{PASSWORD}".encode()).decode()) as server:
        server.ca = tmp_path_factory.mktemp("registry") / "ca.pem"
        authority.cert_pem.write_to_path(server.ca)
        yield server


def reader_of(url, **settings):
    return MessageReader(ReadSettings(schema_registry=url, **settings))


async def fetch_and_read(reader, value, key=None, headers=()):
    await reader.fetch_schemas([SimpleNamespace(key=key, value=value, headers=headers)])
    return reader.read(value, key=key, headers=headers, source="topic", origin=Origin())


@pytest.mark.parametrize(
    ("value", "headers"), [(framed(1, PAYLOAD), ()), (PAYLOAD, [("__value_schema_id", b"\1" + GUID.bytes)])]
)
async def test_avro_is_read_with_its_references_and_each_schema_is_fetched_once(registry, value, headers):
    reader = reader_of(registry.url, keep=("shop.city",))
    for _ in range(2):
        record = await fetch_and_read(reader, value, headers=headers)
        assert (record.record_id, record.text, record.time) == (str(2**62 + 1), "Too loud", WHEN)
        assert record.attributes == {"shop.city": "Oslo"}
    assert len(registry.requests) == 2


async def test_a_json_schema_value_is_read(registry):
    assert (await fetch_and_read(reader_of(registry.url), framed(2, b'{"text": "Too loud"}'))).text == "Too loud"


async def test_a_tombstones_avro_key_gives_the_id(registry):
    deletion = await fetch_and_read(reader_of(registry.url), None, key=framed(4, avro(KEY, {"id": 801})))
    assert deletion.record_id == "801"


async def test_without_a_registry_the_reason_names_the_option():
    outcome = await fetch_and_read(reader_of(None), framed(1, PAYLOAD))
    assert outcome.option == "--schema-registry"
    assert "--schema-registry" in outcome.reason


@pytest.mark.parametrize(
    ("schema_id", "code"),
    [(1, "bad-avro"), (3, "unsupported-schema"), (5, "unsupported-schema"), (9, "unknown-schema")],
)
async def test_a_value_that_cannot_be_decoded_is_a_dead_letter(registry, schema_id, code):
    outcome = await fetch_and_read(reader_of(registry.url), framed(schema_id, PAYLOAD[:12]))
    assert (outcome.code, outcome.option) == (code, "--schema-registry")


@pytest.mark.parametrize("status", [429, 500, 503])
async def test_an_outage_blames_no_record_and_passes(registry, status):
    reader, registry.fault = reader_of(registry.url), status
    with pytest.raises(UnavailableError, match=registry.url):
        await fetch_and_read(reader, framed(1, PAYLOAD))
    registry.fault = None
    assert (await fetch_and_read(reader, framed(1, PAYLOAD))).text == "Too loud"


async def test_a_registry_that_does_not_listen_is_an_outage():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(UnavailableError, match="--schema-registry"):
            await fetch_and_read(reader_of(f"http://127.0.0.1:{closed.getsockname()[1]}"), framed(1, PAYLOAD))


@pytest.mark.parametrize("place", ["variable", "file", "url"])
async def test_tls_with_an_own_authority_and_a_password(secured, tmp_path, place):
    (tmp_path / "password").write_text(PASSWORD + "\n")
    url = secured.url.replace("//", "//reader:s3cret%2Fpass@") if place == "url" else secured.url
    credentials = {
        "variable": {"schema_registry_user": "reader", "schema_registry_password": PASSWORD},
        "file": {"schema_registry_user": "reader", "schema_registry_password_file": tmp_path / "password"},
    }
    reader = reader_of(url, schema_registry_ca=secured.ca, **credentials.get(place, {}))
    assert (await fetch_and_read(reader, framed(1, PAYLOAD))).text == "Too loud"


async def test_an_unknown_authority_is_refused_before_the_password_is_sent(secured):
    secured.requests.clear()
    reader = reader_of(secured.url, schema_registry_user="reader", schema_registry_password=PASSWORD)
    with pytest.raises(SettingsError, match="--schema-registry-ca"):
        await fetch_and_read(reader, framed(1, PAYLOAD))
    assert not secured.requests


@pytest.mark.parametrize("password", ["hunter2", "hunter2/x"])
async def test_a_wrong_password_is_a_settings_error_that_does_not_show_it(secured, password):
    url = secured.url.replace("//", f"//reader:{password}@")
    with pytest.raises(SettingsError, match="--schema-registry") as caught:
        await fetch_and_read(reader_of(url, schema_registry_ca=secured.ca), framed(1, PAYLOAD))
    assert password not in "".join(traceback.format_exception(caught.value)) + repr(ReadSettings(schema_registry=url))
