"""A real one-node Kafka broker."""

import base64
import json
import secrets
import socket
import struct
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from aiokafka.client import AIOKafkaClient
from aiokafka.protocol.admin import CreateAclsRequest

from stack import programs
from stack.certificates import Certificates
from stack.errors import StackError
from stack.server import HOST, Server, free_port

VERSION = "4.3.2"

_LIGHT_JVM = ("-Xms64m", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")
_ONE_SMALL_NODE = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAIN",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "share.coordinator.state.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 500,
    # A killed broker cannot register again until its old session has run out.
    "broker.session.timeout.ms": 4000,
    "broker.heartbeat.interval.ms": 500,
    "num.network.threads": 1,
    "num.io.threads": 2,
    "background.threads": 2,
    "group.coordinator.threads": 1,
    "log.cleaner.dedupe.buffer.size": 8 * 2**20,
    "log.cleaner.backoff.ms": 1000,
    "log.index.size.max.bytes": 2**20,
}
_SECURED_LISTENERS = {"TLS": "SSL", "MTLS": "SSL", "SASL": "SASL_SSL", "SASLPLAIN": "SASL_PLAINTEXT"}
_LOGIN_MODULES = {
    "PLAIN": "plain.PlainLoginModule",
    "SCRAM-SHA-256": "scram.ScramLoginModule",
    "SCRAM-SHA-512": "scram.ScramLoginModule",
    "OAUTHBEARER": "oauthbearer.OAuthBearerLoginModule",
}
# Codes of Kafka's protocol.
_RESOURCES = {"topic": 2, "group": 3, "cluster": 4, "transactional-id": 5}
_OPERATIONS = {"all": 2, "read": 3, "write": 4, "create": 5, "describe": 8}
_PREFIXED, _ALLOW = 4, 3


class Kafka(Server):
    """`address` needs no credentials. `secured=True` adds these listeners, which share the same topics:

    - `tls_address`: trust `certificates.ca`.
    - `mtls_address`: also show `certificates.client_cert` and `client_key`.
    - `sasl_address` (over TLS) and `sasl_plaintext_address`: PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512 with `password`, or
      OAUTHBEARER with `token()`. `USER` may do anything, and `LIMITED_USER` only what `allow()` has granted.

    `settings` adds to, or replaces, the broker's properties.
    """

    USER = "worker"
    LIMITED_USER = "limited"

    def __init__(
        self, port: int | None = None, *, secured: bool = False, settings: Mapping[str, object] | None = None
    ) -> None:
        super().__init__(port)
        self.secured = secured
        self.settings = dict(settings or {})
        self.password = secrets.token_hex(12)
        self.certificates = Certificates(self.folder / "tls")
        self._protocols = {"PLAIN": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(_SECURED_LISTENERS if secured else {})}
        self._addresses = {name: f"{HOST}:{free_port()}" for name in self._protocols} | {"PLAIN": self.address}

    @property
    def tls_address(self) -> str:
        return self._addresses["TLS"]

    @property
    def mtls_address(self) -> str:
        return self._addresses["MTLS"]

    @property
    def sasl_address(self) -> str:
        return self._addresses["SASL"]

    @property
    def sasl_plaintext_address(self) -> str:
        return self._addresses["SASLPLAIN"]

    def token(self, user: str = USER, seconds: int = 3600) -> str:
        """An unsigned JWT, as Kafka's built-in validator takes. With negative `seconds` it has expired."""
        now = int(time.time())
        parts = ({"alg": "none"}, {"sub": user, "iat": now - 7200, "exp": now + seconds})
        return "".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts)

    async def allow(self, resource: str, prefix: str, *operations: str, user: str = LIMITED_USER) -> None:
        """Grant operations on every name with a prefix: `await kafka.allow("topic", "reviews", "read")`."""
        client = AIOKafkaClient(bootstrap_servers=self.address)
        await client.bootstrap()
        try:
            for operation in operations:
                grant = CreateAclsRequest(
                    resource_type=_RESOURCES[resource],
                    resource_name=prefix,
                    resource_pattern_type_filter=_PREFIXED,
                    principal=f"User:{user}",
                    host="*",
                    operation=_OPERATIONS[operation],
                    permission_type=_ALLOW,
                )
                for code, message in (await client.send(client.get_random_node(), grant)).creation_responses:
                    if code:
                        raise StackError(f"Kafka refused the grant: {message}")
        finally:
            await client.close()

    def answers(self) -> bool:
        # A Metadata request (version 1) for no topics, by hand because callers may be inside an event loop.
        request = struct.pack(">hhihi", 3, 1, 0, -1, 0)
        try:
            with socket.create_connection((HOST, self.port), timeout=2) as connection:
                connection.sendall(struct.pack(">i", len(request)) + request)
                _size, _correlation, brokers = struct.unpack(">iii", connection.makefile("rb").read(12))
        except (OSError, struct.error):
            return False
        return bool(brokers)

    def _prepare(self) -> Sequence[str | Path]:
        jars = programs.jars(f"org.apache.kafka:kafka_2.13:{VERSION}", "org.slf4j:slf4j-simple:1.7.36")
        java = [str(programs.java()), *_LIGHT_JVM, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", f"{jars}/*"]
        properties = self.folder / "server.properties"
        properties.write_text("".join(f"{name}={value}\n" for name, value in self._properties().items()))
        if not (self.folder / "data").exists():
            scram_users = [
                f"--add-scram={mechanism}=[name={user},password={self.password}]"
                for mechanism in ("SCRAM-SHA-256", "SCRAM-SHA-512")
                for user in ((self.USER, self.LIMITED_USER) if self.secured else ())
            ]
            cluster = f"--cluster-id={secrets.token_urlsafe(16)}"
            programs.call(*java, "kafka.tools.StorageTool", "format", cluster, "--config", properties, *scram_users)
        return [*java, "kafka.Kafka", properties]

    def _properties(self) -> dict[str, object]:
        listeners = ",".join(f"{name}://{address}" for name, address in self._addresses.items())
        return {
            **_ONE_SMALL_NODE,
            "log.dirs": self.folder / "data",
            "listeners": listeners,
            "advertised.listeners": listeners,
            "listener.security.protocol.map": ",".join(f"{name}:{kind}" for name, kind in self._protocols.items()),
            "controller.quorum.voters": f"1@{self._addresses['CONTROLLER']}",
            **(self._security() if self.secured else {}),
            **self.settings,
        }

    def _security(self) -> dict[str, object]:
        keystore = self.folder / "tls" / "keystore.pem"
        keystore.write_text(self.certificates.server_key.read_text() + self.certificates.server_cert.read_text())
        login_options = {
            "PLAIN": f'user_{self.USER}="{self.password}" user_{self.LIMITED_USER}="{self.password}"',
            "OAUTHBEARER": 'unsecuredLoginStringClaim_sub="broker"',
        }
        return {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": keystore,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.certificates.ca,
            "ssl.principal.mapping.rules": "RULE:^.*CN=([^,]*).*$/$1/",
            "listener.name.mtls.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": ",".join(_LOGIN_MODULES),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": f"User:ANONYMOUS;User:{self.USER}",
            **{
                f"listener.name.{listener}.{mechanism.lower()}.sasl.jaas.config": (
                    f"org.apache.kafka.common.security.{module} required {login_options.get(mechanism, '')};"
                )
                for listener in ("sasl", "saslplain")
                for mechanism, module in _LOGIN_MODULES.items()
            },
        }
