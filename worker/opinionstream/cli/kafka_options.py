"""The options of every command that talks to Kafka."""

from pathlib import Path

import click

from opinionstream.cli.options import option, settings_group
from opinionstream.stream.settings import SASL_MECHANISMS, KafkaSettings, TopicSettings, WorkerSettings

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

kafka_options = settings_group(
    "kafka",
    KafkaSettings,
    option("--brokers", default=KafkaSettings.brokers, metavar="HOST:PORT,...", help="Kafka's bootstrap servers."),
    option(
        "--kafka-tls/--no-kafka-tls",
        default=None,
        help="Reach Kafka over TLS.  [default: on with a certificate or SASL]",
    ),
    option("--kafka-ca", type=_FILE, help="Authority that signed the brokers' certificates.  [default: the system's]"),
    option("--kafka-cert", type=_FILE, help="Client certificate for mutual TLS."),
    option("--kafka-key", type=_FILE, help="Its private key.  [default: in the certificate's file]"),
    option(
        "--kafka-sasl",
        type=click.Choice(SASL_MECHANISMS, case_sensitive=False),
        metavar="MECHANISM",
        help=f"One of {', '.join(SASL_MECHANISMS)}.",
    ),
    option("--kafka-username", metavar="NAME", help="User for PLAIN and SCRAM."),
    option("--kafka-password", hidden=True),  # meant as a variable: other users can see a command line
    option("--kafka-password-file", type=_FILE, help="File with the password. Or set OPINIONSTREAM_KAFKA_PASSWORD."),
    option("--kafka-token-file", type=_FILE, help="File with the OAUTHBEARER token, read at each connection."),
)

_new_topic_options = (
    option(
        "--partitions",
        type=click.IntRange(min=1),
        default=TopicSettings.partitions,
        metavar="N",
        help="Partitions of a topic that has to be created.",
    ),
    option(
        "--retention-days",
        type=click.IntRange(min=1),
        default=TopicSettings.retention_days,
        metavar="N",
        help="Retention of a topic that has to be created.",
    ),
)

new_topic_options = settings_group("new_topics", TopicSettings, *_new_topic_options)

output_prefix_option = option(
    "--output-prefix", default=TopicSettings.output_prefix, metavar="NAME", help="Start of the output topics' names."
)
output_options = settings_group("outputs", TopicSettings, output_prefix_option, *_new_topic_options)

topics_option = option(
    "--topics",
    default=",".join(WorkerSettings.topics),
    metavar="NAME,...",
    callback=lambda _context, _option, names: tuple(dict.fromkeys(names.replace(",", " ").split())),
    help="Topics to read.",
)
group_option = option("--group", default=WorkerSettings.group, metavar="NAME", help="The workers' consumer group.")
exactly_once_option = option("--exactly-once", is_flag=True, help="Put events and offsets in one transaction.")

log_level_option = option(
    "--log-level", type=click.Choice(["debug", "info", "warning", "error"], case_sensitive=False), default="info"
)
