#!/usr/bin/env python3
"""The `user_data` of the balancers' tests: it answers with its name over HTTP, TLS, TCP and UDP."""

import itertools
import json
import os
import socketserver
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NAME = "@NAME@"
PEM = """@PEM@"""
served = itertools.count()
state = {"well": NAME != "broken"}


class Web(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        _, verb, argument = [*self.path.split("/", 2), ""][:3]
        status, body, headers = 200 if state["well"] else 500, NAME, {}
        if verb == "slow":
            time.sleep(float(argument))
        elif verb == "hold":
            body, headers = "", {"Content-Length": 1, "X-Name": NAME}
        elif verb == "headers":
            body = json.dumps(dict(self.headers))
        elif verb == "count":
            body = f"{NAME} {next(served)}"
        elif verb == "peer":
            body = f"{NAME} {self.client_address[1]}"
        elif verb == "only":
            status = 200 if NAME in argument.split(",") else 500
        elif verb == "late":
            time.sleep(1.5 * (argument == NAME))
        elif verb == "body":
            body = bytes.fromhex(argument).decode() if NAME == "a" else ""
        elif verb == "login":
            headers = {"Set-Cookie": f"{bytes.fromhex(argument).decode()}={next(served)}{NAME}"}
        elif verb == "tell":
            print(json.dumps({"path": self.path, "host": self.headers["Host"], "at": time.time()}))
        elif verb == "turn" and argument.partition("/")[0] == NAME:
            state["well"] = argument.endswith("/well")
        self.send_response(status)
        for name, value in {"Content-Length": len(body.encode()), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Stream(socketserver.BaseRequestHandler):
    """It greets first, answers each line, and says goodbye a moment after the client has."""

    def handle(self):
        self.request.sendall(f"{NAME}\n".encode())
        while self.request.recv(1000):
            self.request.sendall(f"{NAME}\n".encode())
        time.sleep(0.3)
        self.request.sendall(b"goodbye\n")


class Datagram(socketserver.BaseRequestHandler):
    def handle(self):
        question, connection = self.request
        time.sleep(0.15 * (question == b"slow"))
        for _ in range(3 if question == b"thrice" else 1):
            connection.sendto(NAME.encode(), self.client_address)


if __name__ == "__main__":
    socketserver.TCPServer.request_queue_size = 64
    socketserver.BaseServer.handle_error = lambda *_: None
    others = [
        socketserver.ThreadingTCPServer(("", 7000), Stream),
        socketserver.ThreadingUDPServer(("", 5300), Datagram),
    ]
    if PEM.startswith("-"):
        os.write(pem := os.memfd_create("pem"), PEM.encode())
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(f"/proc/self/fd/{pem}")
        others.append(secure := ThreadingHTTPServer(("", 8443), Web))
        secure.socket = context.wrap_socket(secure.socket, True, do_handshake_on_connect=False)
    for other in others:
        threading.Thread(target=other.serve_forever, args=(60,)).start()
    ThreadingHTTPServer(("", 8080), Web).serve_forever(60)
