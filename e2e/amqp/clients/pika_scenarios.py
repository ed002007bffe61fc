"""Takes a broker's URL, and prints one line of JSON with what happened."""
import datetime
import decimal
import json
import sys

import pika

connection = pika.BlockingConnection(pika.URLParameters(sys.argv[1]))
seen = {}


def refusal(work):
    try:
        work()
    except pika.exceptions.ChannelClosedByBroker as error:
        return error.reply_code
    except pika.exceptions.AMQPChannelError as error:
        return type(error).__name__


channel = connection.channel()
channel.confirm_delivery()
channel.queue_declare("pika", durable=True, arguments={"x-max-length": 3, "x-overflow": "reject-publish"})
headers = {
    "price": decimal.Decimal("-12.34"),
    "at": datetime.datetime(2020, 1, 2, 3, 4, 5, tzinfo=datetime.timezone.utc),
    "big": -(2**40),
    "raw": b"\xff\x00",
    "nested": {"list": [1, "two", None, True]},
}
for body in ("a", "b", "c"):
    channel.basic_publish("", "pika", body, pika.BasicProperties(delivery_mode=2, headers=headers))
seen["full"] = refusal(lambda: channel.basic_publish("", "pika", "d"))
seen["unroutable"] = refusal(lambda: channel.basic_publish("", "nowhere", "e", mandatory=True))

channel.basic_qos(prefetch_count=1)
seen["deliveries"] = []
for method, properties, body in channel.consume("pika"):
    seen["deliveries"].append([body.decode(), method.redelivered])
    seen["headersKept"] = properties.headers == headers
    if body == b"b" and not method.redelivered:
        channel.basic_nack(method.delivery_tag)
    else:
        channel.basic_ack(method.delivery_tag)
    if body == b"c":
        break
channel.cancel()

server = connection.channel()
requests = server.queue_declare("", exclusive=True).method.queue
server.basic_consume(
    requests, lambda _, __, properties, body: server.basic_publish("", properties.reply_to, body.upper()), True
)
channel.basic_consume("amq.rabbitmq.reply-to", lambda *delivery: seen.update(reply=delivery[3].decode()), True)
channel.basic_publish("", requests, "ping", pika.BasicProperties(reply_to="amq.rabbitmq.reply-to"))
while "reply" not in seen:
    connection.process_data_events(0.1)

seen["left"] = channel.queue_delete("pika").method.message_count
seen["missing"] = refusal(lambda: channel.queue_declare("pika", passive=True))
connection.close()
print(json.dumps(seen))
