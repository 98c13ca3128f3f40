"""A web server and an SFTP server for a folder, each on a free loopback port."""

import os
import socket
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import paramiko

from tests.support.servers import HOST


@contextmanager
def web_server(folder):
    """`answers` overrides the folder by request path: a status, or a function that gives a page."""

    class Handler(SimpleHTTPRequestHandler):
        def send_head(self):
            server.requests.append((self.command, self.path))
            answer = server.answers.get(self.path)
            if answer is None:
                return super().send_head()
            if isinstance(answer, int):
                return self.send_error(answer)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(answer().encode())
            return None

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((HOST, 0), partial(Handler, directory=folder)) as server:
        server.answers, server.requests, server.url = {}, [], f"http://{HOST}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def sftp_server(folder, password, forbidden=()):
    """Gives the port and the host key. The paths in `forbidden` cannot be listed."""

    class Login(paramiko.ServerInterface):
        def check_auth_password(self, user, given):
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
                session.add_server_key(key)
                session.set_subsystem_handler("sftp", paramiko.SFTPServer, Files)
                session.start_server(threading.Event(), Login())

    key, sessions = paramiko.ECDSAKey.generate(), []
    with socket.create_server((HOST, 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        try:
            yield listener.getsockname()[1], key
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            for session in sessions:
                session.close()
