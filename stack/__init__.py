"""Real servers on loopback, for development and tests. `python -m stack` runs Kafka, Redis and Triton."""

from stack.certificates import Certificates
from stack.errors import StackError
from stack.kafka import Kafka
from stack.redis import Redis
from stack.server import Server, free_port
from stack.triton import Triton

__all__ = ["Certificates", "Kafka", "Redis", "Server", "StackError", "Triton", "free_port"]
