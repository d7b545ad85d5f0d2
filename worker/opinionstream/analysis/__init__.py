"""From records to events. Knows nothing of Kafka."""
