"""A Celery application. Run as a script, it uses a worker of its own kind, and prints one line of JSON."""
import json
import os
import time

from celery import Celery
from kombu import Exchange, Queue

WAIT_SECONDS = 60
COUNTDOWN_SECONDS = 1.5

app = Celery("celery_app", broker=os.environ["BROKER_URL"], backend="rpc://")
app.conf.update(
    broker_transport_options={"confirm_publish": True},
    task_acks_late=True,
    task_queues=[Queue("celery", Exchange("celery"), "celery", max_priority=5)],
    worker_send_task_events=True,
)


@app.task(name="add")
def add(a, b):
    return a + b


@app.task(name="clock")
def clock():
    return time.time()


@app.task(name="flaky", bind=True, max_retries=3)
def flaky(self, failures):
    if self.request.retries < failures:
        raise self.retry(exc=ValueError("not yet"), countdown=0.1)
    return self.request.retries


def outcome(result):
    return result.get(timeout=WAIT_SECONDS, propagate=False)


def control(command, **arguments):
    """The worker's answer. It hears nothing until it has bound its queue."""
    while True:
        replies = app.control.broadcast(command, arguments=arguments, reply=True, limit=1, timeout=1)
        if replies:
            return next(iter(replies[0].values()))


if __name__ == "__main__":
    seen = {"ping": control("ping")}
    seen["sums"] = [outcome(result) for result in [add.apply_async((n, n), priority=n % 5) for n in range(20)]]
    sent_at = time.time()
    delayed = clock.apply_async(countdown=COUNTDOWN_SECONDS)
    seen["retries"] = outcome(flaky.delay(2))
    seen["givenUp"] = repr(outcome(flaky.delay(9)))
    seen["waited"] = outcome(delayed) - sent_at >= COUNTDOWN_SECONDS
    seen["chained"] = outcome((add.s(1, 2) | add.s(4)).delay())
    seen["registered"] = control("registered")
    seen["addedConsumer"] = control("add_consumer", queue="extra")
    seen["fromExtra"] = outcome(add.apply_async((2, 3), queue="extra"))
    app.control.shutdown()
    print(json.dumps(seen))
