"""
The soak's Kafka clients. The argument is the JSON plan of kafka.ts. A line of input stops the writers.

    send STREAM    answer STREAM NUMBER OUTCOME    read READER STREAM NUMBER    failed TEXT    stopped
"""
import contextlib
import itertools
import json
import os
import random
import sys
import threading
import time
import traceback

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Producer, TopicPartition

ROUND_SECONDS = 0.25
PER_ROUND = 3
ABORTED_SHARE = 0.2
MEMBER_SECONDS = (30, 120)
LATE_SECONDS = 45
LATE_PAUSE_SECONDS = 15

plan = json.loads(sys.argv[1])
PADDING = "-" * plan["paddingBytes"]
SHARED = {"bootstrap.servers": plan["brokers"], "reconnect.backoff.max.ms": 1000, "log_level": 4}
PRODUCER = {**SHARED, "enable.idempotence": True, "linger.ms": 20}
CONSUMER = {**SHARED, "isolation.level": "read_committed", "fetch.wait.max.ms": 500}
stopping = threading.Event()
printing = threading.Lock()


def say(*words):
    with printing:
        sys.stdout.write(" ".join(map(str, words)) + "\n")
        sys.stdout.flush()


def send(producer, stream, number, **options):
    say("send", stream["name"])
    value = f"{stream['name']} {number} {PADDING}"
    producer.produce(stream["topic"], value, str(number), stream["partition"], **options)


def write_idempotently():
    producer = Producer({**PRODUCER, "message.timeout.ms": 0})

    def answer(error, message):
        if error:
            say("failed", "an idempotent write:", error)
        else:
            say("answer", *label(message), "acked")

    # A compacted topic's key gets a draft, then the value that must last, and after a retention its tombstone.
    kept = int(plan["retentionMs"] / 1000 / ROUND_SECONDS * PER_ROUND)
    for first in itertools.count(0, PER_ROUND):
        for stream, number in itertools.product(plan["idempotent"], range(first, first + PER_ROUND)):
            if stream["topic"] == "compacted":
                producer.produce("compacted", "draft", str(number), stream["partition"])
                if number >= kept:
                    producer.produce("compacted", None, str(number - kept), stream["partition"])
            send(producer, stream, number, on_delivery=answer)
        producer.poll(0)
        if stopping.wait(ROUND_SECONDS):
            producer.flush()
            return


def retrying(call):
    while True:
        try:
            return call()
        except KafkaException as failure:
            if not failure.args[0].retriable():
                raise


def write_transactions():
    producer = Producer({**PRODUCER, "transactional.id": "soak", "transaction.timeout.ms": 90_000})
    choices = random.Random(plan["seed"])
    retrying(producer.init_transactions)
    for first in itertools.count(0, PER_ROUND):
        messages = list(itertools.product(plan["transactional"], range(first, first + PER_ROUND)))
        outcome = "aborted" if choices.random() < ABORTED_SHARE else "acked"
        producer.begin_transaction()
        for stream, number in messages:
            send(producer, stream, number)
        producer.flush()
        try:
            retrying(producer.commit_transaction if outcome == "acked" else producer.abort_transaction)
        except KafkaException as failure:
            if not failure.args[0].txn_requires_abort():
                raise
            retrying(producer.abort_transaction)
            outcome = "aborted"
        for stream, number in messages:
            say("answer", stream["name"], number, outcome)
        if stopping.wait(4 * ROUND_SECONDS):
            return


def label(message):
    return message.value()[:80].decode().split(" ")[:2]


def report(reader, message):
    if message.value() not in (None, b"draft"):
        say("read", reader, *label(message))


def poll(consumer):
    message = consumer.poll(1)
    if message is None or not message.error():
        return message
    if message.error().fatal() or message.error().code() == KafkaError._AUTO_OFFSET_RESET:
        raise KafkaException(message.error())
    print(time.strftime("%T"), message.error(), file=sys.stderr)


def read_in_group(member):
    """Leaves and joins again now and then, so that the group rebalances and goes on from its commits."""
    choices = random.Random(plan["seed"] + member)
    # Left to itself, librdkafka stores the offset of a transaction's marker while `close` discards the records before it.
    settings = {"group.id": "soak", "auto.offset.reset": "earliest", "enable.auto.offset.store": False}
    while True:
        consumer = Consumer({**CONSUMER, **settings})
        consumer.subscribe(list(plan["partitions"]))
        leave_at = time.monotonic() + choices.uniform(*MEMBER_SECONDS)
        while time.monotonic() < leave_at:
            if (message := poll(consumer)) is not None:
                report("group", message)
                with contextlib.suppress(KafkaException):  # The partition has just been taken away.
                    consumer.store_offsets(message)
        print(time.strftime("%T"), "member", member, "leaves", file=sys.stderr)
        consumer.close()


def read_late():
    """Fetches what has since been through failovers, switches and compaction, or has gone to the cold tier."""
    consumer = Consumer({**CONSUMER, "group.id": "late", "enable.auto.commit": False, "auto.offset.reset": "error"})
    offsets = {(topic, at): OFFSET_BEGINNING for topic, count in plan["partitions"].items() for at in range(count)}
    while True:
        stopping.wait(LATE_PAUSE_SECONDS)
        consumer.assign([TopicPartition(*place, offset) for place, offset in offsets.items()])
        newest_ms = float("inf") if stopping.is_set() else (time.time() - LATE_SECONDS) * 1000
        unfinished = set(offsets)
        end_at = time.monotonic() + LATE_PAUSE_SECONDS
        while unfinished and time.monotonic() < end_at:
            message = poll(consumer)
            if message is None or (place := (message.topic(), message.partition())) not in unfinished:
                continue
            if message.timestamp()[1] > newest_ms:
                unfinished.remove(place)
            else:
                report("late", message)
                offsets[place] = message.offset() + 1
        consumer.unassign()


def start(job, *args):
    thread = threading.Thread(target=job, args=args, daemon=True)
    thread.start()
    return thread


def stop(writers):
    stopping.set()
    for writer in writers:
        writer.join()
    say("stopped")


def fail(crash):
    traceback.print_exception(crash.exc_value)
    say("failed", crash.thread.name, repr(crash.exc_value))


threading.excepthook = fail
writers = [start(write_idempotently), start(write_transactions)]
start(read_in_group, 1)
start(read_in_group, 2)
start(read_late)
if sys.stdin.readline():
    # In a thread, since a writer with no broker left never ends.
    start(stop, writers)
    sys.stdin.read()
os._exit(0)
