"""A TCP relay on loopback between a store and a test's server, to count round trips and to lose replies."""

import socket
import threading
import time
from contextlib import suppress

from tests.servers.launch import HOST


class Relay:
    def __init__(self, server):
        self._server = server
        self._listener = socket.create_server((HOST, 0))
        self._sockets = []
        self.url = server.url.replace(f":{server.port}", f":{self._listener.getsockname()[1]}")
        self.round_trips = self.bytes = 0
        self.lose_reply_to = None  # the next request that holds these bytes is applied, but not answered
        self.on_loss = lambda: None
        self.silent = False
        self.delay = 0.0  # seconds added to each round trip

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        _shut(self._listener)
        self.drop_connections()

    def drop_connections(self):
        _shut(*self._sockets)

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                try:
                    upstream = socket.create_connection((HOST, self._server.port))
                except ConnectionError:  # the server is restarting
                    _shut(client)
                    continue
                request = bytearray()
                for end, pump in ((client, self._send_requests), (upstream, self._send_replies)):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    self._sockets.append(end)
                    threading.Thread(target=pump, args=(client, upstream, request), daemon=True).start()

    def _send_requests(self, client, upstream, request):
        with suppress(OSError):
            while data := client.recv(2**16):
                request += data
                self.bytes += len(data)
                upstream.sendall(data)
        _shut(client, upstream)

    def _send_replies(self, client, upstream, request):
        with suppress(OSError):
            while data := upstream.recv(2**16):
                self.bytes += len(data)
                self.round_trips += bool(request) and b"hello\0" not in request  # MongoDB's heartbeat
                if self.lose_reply_to and self.lose_reply_to in request:
                    self.lose_reply_to = None
                    self.on_loss()
                    break
                if request:
                    time.sleep(self.delay)
                request.clear()
                if not self.silent:
                    client.sendall(data)
        _shut(client, upstream)


def _shut(*ends):
    for end in ends:
        with suppress(OSError), end:
            end.shutdown(socket.SHUT_RDWR)
