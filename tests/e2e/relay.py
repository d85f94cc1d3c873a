"""A loopback TCP relay that can misbehave as the network does."""

import contextlib
import socket
import threading

TLS_INTERNAL_ERROR = bytes([21, 3, 3, 0, 2, 2, 80])


class Relay:
    """Forwards to `port`. Its first `alerts` connections get a TLS alert instead."""

    def __init__(self, port, alerts=0):
        self.port, self.alerts = port, alerts
        self.connections = self.forgotten = 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.sockets = [self.listener]
        threading.Thread(target=self.serve, daemon=True).start()

    def forget(self):
        """As a NAT does: the connections so far stay open, and carry nothing."""
        self.forgotten = self.connections

    def serve(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                self.sockets.append(client)
                self.connections += 1
                if self.connections <= self.alerts:
                    client.recv(1 << 16)
                    client.sendall(TLS_INTERNAL_ERROR)
                    continue
                server = socket.create_connection(("127.0.0.1", self.port))
                self.sockets.append(server)
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=self.copy, args=(self.connections, *ends),
                                     daemon=True).start()

    def copy(self, number, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if number > self.forgotten:
                    target.sendall(data)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for end in self.sockets:
            with contextlib.suppress(OSError), end:
                end.shutdown(socket.SHUT_RDWR)
