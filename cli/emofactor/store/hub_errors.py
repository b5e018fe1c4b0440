"""Why a download from a model hub failed, in words that a user can act on."""

import re
import socket
import ssl
from collections.abc import Iterator
from http.client import responses
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass


class BadAnswer(Exception):
    """The server answered, but not with the file."""

    def __init__(self, problem: str = "", status: int = 0) -> None:
        super().__init__(problem)
        self.status = status


def status_of(error: BaseException) -> int:
    """The HTTP status behind an error, or 0."""
    for link in _chain(error):
        if isinstance(link, BadAnswer):
            return link.status
        if (response := getattr(link, "response", None)) is not None:
            return response.status_code
    return 0


def may_pass(error: BaseException) -> bool:
    """Whether the same request may succeed in a moment."""
    status = status_of(error)
    return status == 429 or status >= 500 or _is_a(error, "NetworkError", "TimeoutException", "RemoteProtocolError")


def route() -> str:
    """The endpoint in use, and the proxy that leads there."""
    from huggingface_hub import constants

    endpoint = urlsplit(constants.ENDPOINT)
    proxies = getproxies()
    proxy = proxies.get(endpoint.scheme) or proxies.get("all")
    if proxy and not proxy_bypass(endpoint.hostname or ""):
        return f"{_without_password(constants.ENDPOINT)} through the proxy {_without_password(proxy)}"
    return _without_password(constants.ENDPOINT)


def cause(error: BaseException) -> str:
    from huggingface_hub import constants

    if constants.HF_HUB_OFFLINE:
        return "HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE is set, so no connection was tried"
    if status := status_of(error):
        return f"the server answered HTTP {status} {responses.get(status, '')}".rstrip() + _advice(status)
    chain = list(_chain(error))
    detail = re.sub(r"//[^/\s]*@", "//", str(chain[-1]) or type(chain[-1]).__name__).partition("\n")[0]
    for link in reversed(chain):
        if isinstance(link, ssl.SSLCertVerificationError):
            return f"its certificate is not trusted ({detail}); SSL_CERT_FILE names the authorities to trust"
        if isinstance(link, socket.gaierror):
            return f"the host's name cannot be looked up ({detail}); is this machine on a network?"
        if isinstance(link, ConnectionRefusedError):
            return "the connection was refused"
        if isinstance(link, TimeoutError):
            return "the server stopped answering; HF_HUB_DOWNLOAD_TIMEOUT sets the seconds to wait"
        if _is_a(link, "RemoteProtocolError", "ReadError"):
            return f"the connection broke off ({detail})"
        if _is_a(link, "ProxyError", "SOCKSError"):
            return f"the proxy made no connection ({detail})"
        if _is_a(link, "FileMetadataError"):
            return "the server does not say which commit the revision is; give a commit as `revision`"
    if "scheme for proxy" in detail:
        return "a proxy's address must start with http://, https://, socks5:// or socks5h://"
    return detail


def _advice(status: int) -> str:
    from huggingface_hub import get_token

    if status in (401, 403) and get_token():
        return "; it does not accept the token in HF_TOKEN or from 'hf auth login', or has no such model"
    if status in (401, 403):
        return "; it wants a token, in HF_TOKEN or from 'hf auth login', or has no such model"
    if status == 404:
        return "; it lacks this model, revision or file"
    if status == 407:
        return "; the proxy wants a user name and a password in its address"
    return "; try again later" if status == 429 or status >= 500 else ""


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    """An error and those behind it, outermost first."""
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _is_a(error: BaseException, *class_names: str) -> bool:
    """By name, because the versions of the hub's client use different HTTP libraries."""
    return any(kind.__name__ in class_names for kind in type(error).__mro__)


def _without_password(address: str) -> str:
    return re.sub(r"^(\w+://)?.*@", r"\1", address)
