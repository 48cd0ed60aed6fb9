"""The connection to an MQTT broker, which mends itself."""

import logging
import ssl
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from edgeface.address import is_loopback
from edgeface.errors import EdgefaceError, WrongCallError
from edgeface.extras import importing_extra

with importing_extra("mqtt"):
    from paho.mqtt.client import Client, MQTTMessage
    from paho.mqtt.enums import CallbackAPIVersion
    from paho.mqtt.reasoncodes import ReasonCode

log = logging.getLogger(__name__)

PORTS = {"mqtt": 1883, "mqtts": 8883}
# A broker publishes our last will after one and a half times this many seconds of silence.
KEEPALIVE_S = 15
# paho's own longest pause between attempts is two minutes.
LONGEST_RETRY_S = 5


@dataclass(frozen=True, slots=True)
class Login:
    url: str = field(repr=False)
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    ca: Path | None = None
    certificate: Path | None = None
    certificate_key: Path | None = None
    insecure: bool = False


@dataclass(frozen=True, slots=True)
class Letter:
    """A message from the broker."""

    topic: str
    payload: str
    # Whether it dates from before we subscribed.
    retained: bool


class Broker:
    """Follows some topics, and leaves one at `offline`, however the connection ends.

    Messages go at QoS 0. At QoS 1 paho would deliver a sighting after an outage of any length.
    """

    def __init__(
        self, login: Login, client_id: str, availability: str, followed: Sequence[str]
    ) -> None:
        # Rises at each connection, once what the broker retains on the followed topics is here.
        self.connections = 0
        # Whether the broker has ever been out of reach, and so perhaps lost its other clients.
        self.was_away = False
        # paho calls itself connected before that count rises.
        self._counted = False
        self._followed = followed
        self._unasked: list[str] = []
        self._inbox: deque[MQTTMessage] = deque()
        self._availability = availability
        self._fatal = self._logged = ""
        self._client = Client(CallbackAPIVersion.VERSION2, client_id)
        self._client.will_set(availability, "offline", qos=1, retain=True)
        self._client.reconnect_delay_set(1, LONGEST_RETRY_S)
        self._client.on_connect = lambda _client, _data, _flags, code, _: self._answered(code)
        self._client.on_connect_fail = lambda *_: self._unreachable(sys.exception())
        self._client.on_disconnect = lambda _client, _data, _flags, code, _: self._dropped(code)
        self._client.on_subscribe = lambda *_: self._subscribe_next()
        self._client.on_message = lambda _client, _data, message: self._inbox.append(message)
        self._name = _configure(self._client, login)

    def is_connected(self) -> bool:
        """Raises if the broker turned down our first connection, which waiting will not mend."""
        if self._fatal:
            raise EdgefaceError(self._fatal)
        return self._counted and self._client.is_connected()

    def publish(self, topic: str, payload: str | bytes, *, retain: bool = False) -> bool:
        return not self._client.publish(topic, payload, retain=retain).rc

    def receive(self) -> Iterator[Letter]:
        while self._inbox:
            message = self._inbox.popleft()
            yield Letter(message.topic, message.payload.decode(errors="replace"), message.retain)

    def __enter__(self) -> Self:
        self._client.loop_start()
        return self

    def __exit__(self, *_: object) -> None:
        # A broker drops the will of a client that says goodbye.
        self.publish(self._availability, "offline", retain=True)
        self._client.disconnect()
        self._client.loop_stop()

    def _answered(self, code: ReasonCode) -> None:
        if code.is_failure:
            problem = f"{self._name} refused us ({code}): check --username and the password"
            self._report(problem, is_refusal=code != "Server unavailable")
            return
        self._unasked = list(self._followed)
        self._subscribe_next()

    def _subscribe_next(self) -> None:
        # MQTT marks no end to a topic's retained messages, but the next answer comes after them.
        if self._unasked:
            self._client.subscribe(self._unasked.pop(0))
            return
        self.connections += 1
        self._counted, self._logged = True, ""
        log.info("Connected to %s.", self._name)

    def _unreachable(self, error: BaseException | None) -> None:
        if isinstance(error, ssl.SSLCertVerificationError):
            problem = (
                f"{self._name} is not trusted ({error.verify_message}): check --ca and its name"
            )
            self._report(problem, is_refusal=True)
        else:
            self._report(f"cannot reach {self._name} ({getattr(error, 'strerror', None) or error})")

    def _dropped(self, code: ReasonCode) -> None:
        self._counted = False
        if code.is_failure and not self._fatal:
            hint = "" if self.connections else ": does that port need mqtts://, or --cert?"
            self._report(f"{self._name} closed the connection{hint}")

    def _report(self, problem: str, *, is_refusal: bool = False) -> None:
        self.was_away = True
        if is_refusal and not self.connections:
            self._fatal = problem
        elif not self._logged or (is_refusal and problem != self._logged):
            self._logged = problem
            log.warning("Trying again and again, as %s", problem)


def _configure(client: Client, login: Login) -> str:
    """Point the client at the broker, and give a name for it that holds no password."""
    try:
        url = urlsplit(login.url if "://" in login.url else f"mqtt://{login.url}")
        host, port = url.hostname or "", url.port or PORTS[url.scheme]
        # Anything after the host is likely part of a password with a / ? or # in it.
        rest = url.path.strip("/") + url.query + url.fragment
        if rest or not host.encode("idna") or url.scheme not in PORTS:
            raise ValueError
    except (ValueError, KeyError):
        raise WrongCallError(
            "--broker must look like mqtt://HOST:1883 or mqtts://HOST:8883; credentials go in "
            "--username and --password-file"
        ) from None
    if url.scheme == "mqtts":
        client.tls_set_context(_tls(login))
    elif login.ca or login.certificate or login.certificate_key:
        raise WrongCallError("--ca and --cert are for TLS: start --broker with mqtts://")
    elif not (login.insecure or is_loopback(host)):
        raise WrongCallError(
            f"names would cross the network to {host} unencrypted: use mqtts://, or add --insecure"
        )
    username = login.username or unquote(url.username or "")
    password = login.password or unquote(url.password or "")
    if password and not username:
        raise WrongCallError("a password needs its user: give --username")
    client.username_pw_set(username or None, password or None)
    client.connect_async(host, port, KEEPALIVE_S)
    return f"the broker at {host}:{port}"


def _tls(login: Login) -> ssl.SSLContext:
    if login.certificate_key and not login.certificate:
        raise WrongCallError("--cert-key is the key of a certificate: give --cert too")
    try:
        context = ssl.create_default_context(cafile=login.ca)
        if login.certificate:
            context.load_cert_chain(login.certificate, login.certificate_key)
    except OSError as error:
        files = filter(None, (login.ca, login.certificate, login.certificate_key))
        raise EdgefaceError(
            f"cannot use {' or '.join(map(str, files))} ({error.strerror}): give PEM files"
        ) from None
    return context
