"""Group members on confluent-kafka. `members.ts` describes the lines in and out."""
import os
import sys
import threading

from confluent_kafka import Consumer

running = set()


def say(*words):
    os.write(1, (" ".join(map(str, words)) + "\n").encode())


def consume(name, group, topic, *settings):
    config = {"bootstrap.servers": sys.argv[1], "client.id": name, "group.id": group}
    consumer = Consumer({**config, **dict(setting.split("=") for setting in settings)})
    consumer.subscribe([topic], on_revoke=lambda _, partitions: partitions and say(name, "revoked", len(partitions)))
    while name in running:
        message = consumer.poll(0.2)
        if message is None:
            continue
        if message.error():
            say(name, "failed", message.error())
        else:
            say(name, "read", message.value().decode())
    consumer.close()
    say(name, "stopped")


for line in sys.stdin:
    command, name, *rest = line.split()
    if command == "stop":
        running.discard(name)
    else:
        running.add(name)
        threading.Thread(target=consume, args=(name, *rest), daemon=True).start()
os._exit(0)
