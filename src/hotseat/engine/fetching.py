"""Fetches a URL within a limit of time and of size."""

import time
from http.client import HTTPException
from urllib.error import HTTPError, URLError
from urllib.request import HTTPRedirectHandler, ProxyHandler, build_opener

_CHUNK = 1 << 16


class ErrorReply(OSError):
    def __init__(self, status: int, said: str) -> None:
        super().__init__(f"the answer was {status}")
        self.status, self.said = status, said


class NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *reply: object) -> None:
        return None


def fetch(url: str, seconds: float, most_bytes: int, *, direct: bool = False) -> bytes:
    """Raises OSError. A `direct` fetch goes to the URL's own origin: no proxy, and no redirect."""
    opener = build_opener(*([ProxyHandler({}), NoRedirects()] if direct else []))
    deadline, data = time.monotonic() + seconds, bytearray()
    try:
        with opener.open(url, timeout=seconds) as reply:
            while chunk := reply.read1(_CHUNK):
                data += chunk
                if len(data) > most_bytes:
                    raise OSError(f"it is larger than {most_bytes >> 20} MB")
                if time.monotonic() > deadline:
                    raise TimeoutError(f"no whole answer in {seconds:g} seconds")
    except HTTPError as error:
        with error:
            raise ErrorReply(error.code, error.read(300).decode(errors="replace")) from None
    except URLError as error:
        raise OSError(str(error.reason)) from None
    except (HTTPException, ValueError) as error:
        raise OSError(str(error)) from None
    return bytes(data)
