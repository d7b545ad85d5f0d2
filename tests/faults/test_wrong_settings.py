"""A setting that makes every message unreadable stops the worker. A registry that is away does not."""

import io
import json
import ssl
import threading
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fastavro

from stack import free_port
from tests.faults.rig import command, message, review

SCHEMA = {"type": "record", "name": "Review", "fields": [{"name": name, "type": "string"} for name in ("id", "text")]}
PASSWORD = "registry-secret"


class _Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        allowed = self.headers["Authorization"] == "Basic " + b64encode(f"me:{PASSWORD}".encode()).decode()
        self.send_response(200 if allowed else 401)
        self.end_headers()
        self.wfile.write(json.dumps({"schema": json.dumps(SCHEMA)} if allowed else {}).encode())

    def log_message(self, *_):
        pass


@contextmanager
def registry(port, certificates):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificates.server_cert, certificates.server_key)
    with ThreadingHTTPServer(("127.0.0.1", port), _Registry) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def avro_reviews(count):
    for number in range(count):
        value = io.BytesIO()
        fastavro.schemaless_writer(value, SCHEMA, {"id": f"r{number}", "text": "The price is fine."})
        yield message(f"r{number}", b"\0\0\0\0\1" + value.getvalue(), "events")


def test_a_wrong_text_field_stops_the_worker_and_leaves_the_backlog(rig):
    rig.create().feed(review(f"r{number}", "The price is fine.") for number in range(300))
    assert "--text-field" in rig.start_worker("--text-field", "body").last_words()
    assert (rig.committed(), rig.read(rig.dead_letters)) == ({}, [])
    rig.start_worker()
    assert rig.finish().inputs == 300


def test_a_burst_of_unreadable_messages_among_good_ones_does_not_stop_it(rig):
    burst = [message(f"b{number}", {"id": number, "colour": "red"}, "dead-letter") for number in range(100)]
    rig.create(partitions=1).feed([*burst, review("r1", "The price is fine."), *burst])
    rig.start_worker()
    assert rig.finish().inputs == 201


def test_the_registry_must_be_given_and_let_us_in_but_may_be_away(rig):
    rig.create().feed(avro_reviews(100))
    assert "--schema-registry" in rig.start_worker().last_words()

    port, certificates = free_port(), rig.kafka.certificates
    options = ["--schema-registry", f"https://127.0.0.1:{port}", "--schema-registry-ca", certificates.ca]
    options += ["--schema-registry-user", "me"]
    with registry(port, certificates):
        refused = rig.start_worker(*options, env={"OPINIONSTREAM_SCHEMA_REGISTRY_PASSWORD": "wrong-secret"})
        assert "refused access" in refused.last_words()

    worker = rig.start_worker(*options, env={"OPINIONSTREAM_SCHEMA_REGISTRY_PASSWORD": PASSWORD})
    worker.wait_for_outage("schema_registry")
    assert (worker.get("/readyz")[0], rig.committed()) == (503, {})
    with registry(port, certificates):
        rig.wait_done()
        for password, status in ((PASSWORD, 0), ("wrong-secret", 1)):
            env = {"OPINIONSTREAM_SCHEMA_REGISTRY_PASSWORD": password}
            assert command("check", *rig.options(), "--topics", rig.topic, *options, env=env).returncode == status
    assert sorted(event["record_id"] for event in rig.events()) == sorted(f"r{number}" for number in range(100))
    assert rig.read(rig.dead_letters) == []
    assert "secret" not in refused.log + worker.log
