"""How to reach a broker. SASL and TLS settings come from the environment, and go nowhere but the socket."""

import asyncio
import re
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, Literal, TypeVar

from aiokafka.conn import create_conn
from aiokafka.errors import (
    GroupAuthorizationFailedError,
    KafkaError,
    KafkaTimeoutError,
    TopicAuthorizationFailedError,
)
from aiokafka.helpers import create_ssl_context
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict
from tenacity import (
    AsyncRetrying,
    retry_if_exception,
    retry_if_exception_type,
    stop_after_delay,
    wait_fixed,
)

from recloop_schemas.errors import InputError, RecloopError

PREFIX = "RECLOOP_KAFKA_"
FIRST_CONTACT = 10
"""Seconds for which a command tries to reach a broker that has not answered yet."""
REQUEST_SECONDS = 10
"""After these a client gives up on one broker, which leaves it time to turn to another."""
RIGHTS = (
    "recloop needs Create, Read, Write and Describe on topics, and Read on groups, with the prefix 'recloop.'"
)

T = TypeVar("T")

_ADDRESS = re.compile(r"(?:\[([0-9a-fA-F:]+)\]|([\w.-]+)):(\d{1,5})", re.ASCII)


class BrokerError(RecloopError):
    """The broker is away or has refused something. A service that meets this is worth restarting."""


class SilenceError(BrokerError):
    """The broker has had all the time that it is allowed."""


class Environment(BaseSettings):
    """Each field is a variable: `RECLOOP_KAFKA_` and its name in capitals."""

    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, allow_inf_nan=False)

    timeout: float = Field(60, ge=5, le=86400)
    partitions: int = Field(6, ge=1, le=1000)
    tls: bool = False
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    username: SecretStr | None = None
    password: SecretStr | None = None


class Broker:
    def __init__(self, address: str) -> None:
        found = [_ADDRESS.fullmatch(server) for server in address.split(",")]
        self._servers = {match[0]: (match[1] or match[2], int(match[3])) for match in found if match}
        if not all(found) or not all(0 < port < 65536 for _, port in self._servers.values()):
            # The address is not repeated, since a wrong one may well hold a password.
            raise InputError("a broker is given as HOST:PORT, such as 127.0.0.1:9092, or several with commas")
        self.address = self.answering = address
        self.environment = _environment()
        self.timeout = self.environment.timeout
        self.security = _security(self.environment)

    @property
    def has_secrets(self) -> bool:
        return bool(self.environment.password or self.environment.cert_file)

    @property
    def options(self) -> dict[str, Any]:
        """Keyword arguments for any aiokafka client."""
        timeout = int(min(REQUEST_SECONDS, self.timeout / 2) * 1000)
        return {"bootstrap_servers": self.answering, "request_timeout_ms": timeout, **self.security}

    async def reach(self, patience: float) -> None:
        """Wait for a first answer. aiokafka's clients would hide the reason for getting none."""
        deadline = time.monotonic() + patience
        tries = AsyncRetrying(
            retry=retry_if_exception_type((OSError, KafkaError)),
            stop=stop_after_delay(patience),
            wait=wait_fixed(0.25),
            reraise=True,
        )
        try:
            async for attempt in tries:
                with attempt:
                    await self._race(min(REQUEST_SECONDS, max(1, deadline - time.monotonic())))
        except (OSError, KafkaError) as error:
            raise BrokerError(
                f"cannot reach a Kafka broker at {self.address} in {patience:g} s: {_reason(error)}"
            ) from None

    async def client_options(self) -> dict[str, Any]:
        """`options`, with a broker that answers now. A client would wait in turn for each that is frozen."""
        if len(self._servers) > 1:
            await self.reach(self.timeout)
        return self.options

    async def _race(self, seconds: float) -> None:
        """Make the first broker that answers the one which new clients turn to."""
        calls = [asyncio.create_task(self._connect(server, seconds)) for server in self._servers]
        try:
            waiting = set(calls)
            while waiting:
                done, waiting = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
                for call in done:
                    with suppress(OSError, KafkaError):
                        self.answering = call.result()
                        return
            calls[0].result()
        finally:
            for task in calls:
                task.cancel()
            await asyncio.gather(*calls, return_exceptions=True)

    async def _connect(self, server: str, seconds: float) -> str:
        """What trying again cannot mend is an `InputError`."""
        try:
            async with asyncio.timeout(seconds):
                (await create_conn(*self._servers[server], **self.security)).close()
            return server
        except ssl.SSLError as error:
            raise InputError(f"TLS with {self.address} failed: {error.reason}") from None
        except KafkaError as error:
            if error.retriable:
                raise
            raise InputError(f"the broker at {self.address} refused us: {error}") from None

    @asynccontextmanager
    async def asked(self) -> AsyncIterator[None]:
        """Requests within this end in time, and fail as `BrokerError`."""
        try:
            async with asyncio.timeout(self.timeout):
                yield
        except TimeoutError:
            raise SilenceError(
                f"the broker at {self.address} has not answered for {self.timeout:g} s"
            ) from None
        except (TopicAuthorizationFailedError, GroupAuthorizationFailedError) as error:
            what = "groups" if isinstance(error, GroupAuthorizationFailedError) else "topics"
            raise InputError(
                f"the broker at {self.address} denies access to the run's {what}; {RIGHTS}"
            ) from None
        except KafkaError as error:
            raise BrokerError(f"the broker at {self.address} failed a request: {error}") from None

    async def ask(self, request: Callable[[], Awaitable[T]]) -> T:
        """`asked`, for a request that is safe to repeat. It is retried until the cluster recovers."""
        tries = AsyncRetrying(retry=retry_if_exception(_is_transient), wait=wait_fixed(0.25))
        async with self.asked():
            answer: T = await tries(_called, request)
        return answer


async def _called(request: Callable[[], Awaitable[T]]) -> T:
    return await request()


def _is_transient(error: BaseException) -> bool:
    return isinstance(error, OSError | KafkaTimeoutError) or (
        isinstance(error, KafkaError) and error.retriable
    )


def _reason(error: Exception) -> str:
    if isinstance(error, ConnectionRefusedError):
        return "the connection is refused"
    if isinstance(error, TimeoutError):
        return "there is no answer"
    if isinstance(error, KafkaError | ConnectionResetError):
        return f"it hangs up; check {PREFIX}TLS and {PREFIX}USERNAME"
    return str(error)


def _environment() -> Environment:
    try:
        return Environment()
    except ValidationError as error:
        fault = error.errors()[0]
    name, reason = PREFIX + str(fault["loc"][0]).upper(), fault["msg"]
    raise InputError(f"setting '{name}' cannot be {fault['input']!r}: {reason[0].lower()}{reason[1:]}")


def _security(given: Environment) -> dict[str, Any]:
    options: dict[str, Any] = {"security_protocol": "PLAINTEXT"}
    if given.tls or given.ca_file or given.cert_file:
        try:
            context = create_ssl_context(
                cafile=given.ca_file, certfile=given.cert_file, keyfile=given.key_file
            )
        except OSError as error:
            raise InputError(
                f"cannot load {PREFIX}CA_FILE, _CERT_FILE or _KEY_FILE: {error.strerror}"
            ) from None
        options = {"security_protocol": "SSL", "ssl_context": context}
    if given.username or given.password:
        if not (given.username and given.password):
            raise InputError(f"SASL needs both {PREFIX}USERNAME and {PREFIX}PASSWORD")
        options |= {
            "security_protocol": f"SASL_{options['security_protocol']}",
            "sasl_mechanism": given.sasl_mechanism,
            "sasl_plain_username": given.username.get_secret_value(),
            "sasl_plain_password": given.password.get_secret_value(),
        }
    return options
