"""The part of confluent-kafka in `transactions.test.ts`, which describes it."""
import sys

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer

bootstrap, name = sys.argv[1:]


def start_producer():
    producer = Producer({"bootstrap.servers": bootstrap, "transactional.id": name})
    producer.init_transactions()
    return producer


first = start_producer()
for value in ["a", "aborted", "b", "fenced"]:
    first.begin_transaction()
    for partition in range(2):
        first.produce(f"{name}-in", value, partition=partition)
    first.flush()
    if value == "aborted":
        first.abort_transaction()
    elif value != "fenced":
        first.commit_transaction()
second = start_producer()
try:
    first.commit_transaction()
except KafkaException as error:
    print("fenced" if error.args[0].code() == KafkaError._FENCED else error)

config = {"group.id": name, "auto.offset.reset": "earliest", "enable.auto.commit": False}
consumer = Consumer({"bootstrap.servers": bootstrap, **config})
consumer.subscribe([f"{name}-in"])
for _ in range(4):
    message = consumer.poll()
    second.begin_transaction()
    second.produce(f"{name}-out", message.value().upper())
    second.send_offsets_to_transaction(consumer.position(consumer.assignment()), consumer.consumer_group_metadata())
    second.commit_transaction()
consumer.close()
