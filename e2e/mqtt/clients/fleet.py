"""A service answers a device's requests, one of which it finds waiting. Prints what each of them gets."""
import queue
import sys

import paho.mqtt.client as mqtt
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

port, transport, version = int(sys.argv[1]), sys.argv[2], int(sys.argv[3])
prefix = f"paho/{transport}/{version}"
TIMEOUT_SECONDS = 45


class Client:
    def __init__(self, name):
        self.events, self.messages = queue.Queue(), queue.Queue()
        self.paho = mqtt.Client(
            mqtt.CallbackAPIVersion.VERSION2,
            f"{prefix}/{name}",
            clean_session=None if version == 5 else False,
            protocol=version,
            transport=transport,
        )
        self.paho.on_connect = lambda _client, _data, flags, *_: self.events.put(flags.session_present)
        self.paho.on_subscribe = lambda *_: self.events.put(None)
        self.paho.on_message = lambda _client, _data, message: self.messages.put(message)
        options = {}
        if version == 5:
            options = {"clean_start": False, "properties": Properties(PacketTypes.CONNECT)}
            options["properties"].SessionExpiryInterval = 3600
        self.paho.connect("127.0.0.1", port, **options)
        self.paho.loop_start()
        print(name, "resumed" if self.events.get(timeout=TIMEOUT_SECONDS) else "new")

    def subscribe(self, topic):
        self.paho.subscribe(f"{prefix}/{topic}", qos=2)
        self.events.get(timeout=TIMEOUT_SECONDS)

    def publish(self, topic, payload, qos):
        self.paho.publish(f"{prefix}/{topic}", payload, qos).wait_for_publish(TIMEOUT_SECONDS)

    def receive(self):
        message = self.messages.get(timeout=TIMEOUT_SECONDS)
        print(message.topic.removeprefix(f"{prefix}/"), message.payload.decode(), message.qos)
        return message

    def close(self):
        self.paho.disconnect()
        self.paho.loop_stop()


service = Client("service")
service.subscribe("requests/+")
service.close()

device = Client("device")
device.subscribe("replies")
device.publish("requests/1", "waiting", 2)
service = Client("service")
for qos in (0, 1, 2):
    service.publish("replies", service.receive().payload.upper(), qos)
    device.receive()
    device.publish("requests/1", f"after {qos}", qos)
device.close()
service.close()
