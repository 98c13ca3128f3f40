"""A web server and an SFTP server for a folder, each on a free loopback port."""

import os
import socket
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import paramiko

from tests.support.servers import HOST


@contextmanager
def web_server(folder):
    """`answers` overrides the folder by request path: a status, a `(status, headers, content)`, or a function
    that gives one of those or a page. `headers` has those of every request.
    """

    class Handler(SimpleHTTPRequestHandler):
        def send_head(self):
            server.requests.append((self.command, self.path))
            server.headers.append(self.headers)
            answer = server.answers.get(self.path)
            answer = answer() if callable(answer) else answer
            if answer is None:
                return super().send_head()
            if isinstance(answer, int):
                return self.send_error(answer)
            status, headers, content = (200, {}, answer) if isinstance(answer, str) else answer
            self.send_response(status)
            for name, value in ({"Content-Type": "text/html"} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(content.encode() if isinstance(content, str) else content)
            return None

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((HOST, 0), partial(Handler, directory=folder)) as server:
        server.answers, server.requests, server.url = {}, [], f"http://{HOST}:{server.server_port}"
        server.headers = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def sftp_server(folder, password, forbidden=()):
    """Gives its `port`, its host `key`, which may be replaced, and the `passwords` that it was sent.

    The paths in `forbidden` cannot be listed.
    """

    class Login(paramiko.ServerInterface):
        def check_auth_password(self, user, given):
            server.passwords.append(given)
            return paramiko.AUTH_SUCCESSFUL if given == password else paramiko.AUTH_FAILED

        def check_channel_request(self, kind, channel):
            return paramiko.OPEN_SUCCEEDED

    class Files(paramiko.SFTPServerInterface):
        def list_folder(self, path):
            if path in forbidden:
                return paramiko.SFTP_PERMISSION_DENIED
            children = (folder / path.lstrip("/")).iterdir()
            return [paramiko.SFTPAttributes.from_stat(child.lstat(), child.name) for child in children]

        def stat(self, path):
            file = folder / path.lstrip("/")
            return (
                paramiko.SFTPAttributes.from_stat(file.stat())
                if file.exists()
                else paramiko.SFTP_NO_SUCH_FILE
            )

        def open(self, path, flags, attributes):
            handle = paramiko.SFTPHandle(os.O_RDONLY)
            handle.readfile = (folder / path.lstrip("/")).open("rb")
            return handle

    def serve():
        with suppress(OSError):
            while True:
                sessions.append(session := paramiko.Transport(listener.accept()[0]))
                session.add_server_key(server.key)
                session.set_subsystem_handler("sftp", paramiko.SFTPServer, Files)
                session.start_server(threading.Event(), Login())

    server, sessions = SimpleNamespace(key=paramiko.ECDSAKey.generate(), passwords=[]), []
    with socket.create_server((HOST, 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        server.port = listener.getsockname()[1]
        try:
            yield server
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            for session in sessions:
                session.close()
