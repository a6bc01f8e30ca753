"""Sends a request and follows its redirects, all under one deadline."""

from collections.abc import Callable

from zapcore.http import redirects
from zapcore.http.deadline import Deadline
from zapcore.http.messages import CallError, CallFailed, CallRefused, Reply, Request
from zapcore.http.pool import Connection, pool
from zapcore.http.reading import BrokenReply, ReplyReader
from zapcore.http.urls import Address, parse_address
from zapcore.http.writing import encode_request
from zapcore.limits import CALL_SECONDS


def send(
    request: Request,
    *,
    account_id: int,
    ca_cert: str | None = None,
    seconds: float = CALL_SECONDS,
    follow_redirects: bool = True,
    allows_redirect: Callable[[str], bool] | None = None,
    address: Address | None = None,
    before_sending: Callable[[], None] | None = None,
) -> Reply:
    """Make the call once. Any status is a Reply; having none raises CallFailed or CallRefused.

    `ca_cert` is trusted for the URL's own origin only. `address` is the parsed URL, if the caller
    has it. `before_sending` runs once the connection is open, and may raise to call it all off.
    """
    address = address or parse_address(request.url)
    home, first = address.origin, request
    with Deadline(home.authority, seconds) as deadline:
        try:
            for _ in range(redirects.MAX_REDIRECTS + 1):
                message = encode_request(request, address)
                trusted = ca_cert if address.origin == home else None
                connection = pool.take(address.origin, trusted, account_id)
                if before_sending is not None and not deadline.sent:
                    _hold(connection, before_sending)
                deadline.sent = True
                reply = _exchange(connection, message, request, account_id)
                redirected = reply.status in redirects.STATUSES and "location" in reply.headers
                if not (redirected and follow_redirects):
                    redirects.check_result(first, request, reply)
                    return reply
                request, address = redirects.follow(request, address, reply)
                if allows_redirect and not allows_redirect(request.url):
                    raise CallRefused(f"{address.origin} is not one of the app's hosts.")
            raise CallRefused(
                f"{home.authority} redirected more than {redirects.MAX_REDIRECTS} times."
            )
        except CallError as error:
            if deadline.sent and not error.maybe_received:
                message_after = f"{home.authority} received the request and redirected it. {error}"
                raise type(error)(message_after, maybe_received=True) from None
            raise


def _hold(connection: Connection, before_sending: Callable[[], None]) -> None:
    try:
        before_sending()
    except BaseException:
        pool.give_back(connection)
        raise


def _exchange(connection: Connection, message: bytes, request: Request, account_id: int) -> Reply:
    sock = connection.sock
    reusable = False
    try:
        sent_whole = True
        try:
            if (count := sock.send(message)) < len(message):  # cheaper than sendall alone
                sock.sendall(memoryview(message)[count:])
        except OSError:
            sent_whole = False  # a server may refuse a large body early, and its reply says why
        reader = ReplyReader(sock, request.method == "HEAD")
        body = reader.read(account_id)
        reusable = reader.reusable and sent_whole
    except (BrokenReply, OSError) as error:
        fault = error if isinstance(error, BrokenReply) else "dropped the connection"
        raise CallFailed(
            f"{connection.key[0].authority} {fault}. It may have received the request.",
            maybe_received=True,
        ) from None
    finally:
        if reusable:
            pool.give_back(connection)
        else:
            sock.close()
    return Reply(reader.status, reader.headers, body, request.url)
