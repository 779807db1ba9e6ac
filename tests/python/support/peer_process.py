"""Another process, which evaluates what a test sends it."""

import multiprocessing
import os
import traceback
from unittest import mock

import pyarrow as pa

import nock
import nock.sim


def serve(connection):
    names = {"nock": nock, "pa": pa, "os": os}
    while True:
        try:
            code, given = connection.recv()
            names |= given
            del given
            *statements, expression = code.split("; ")
            exec("\n".join(statements), names)
            connection.send((eval(expression, names), None))
        except EOFError:
            return
        except Exception as error:
            traceback.clear_frames(error.__traceback__)
            connection.send((None, error))


class Peer:
    def __init__(self, **environment):
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=[theirs], daemon=True)
        with mock.patch.dict(os.environ, environment):
            self.process.start()
        theirs.close()

    def __call__(self, code, **given):
        """Runs statements joined by semicolons, and returns the value of the last one."""
        self.connection.send((code, given))
        assert self.connection.poll(60), "it hangs"
        result, error = self.connection.recv()
        if error:
            raise error
        return result

    def kill(self):
        self.process.kill()
        self.process.join()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.connection.close()
        self.process.join(30)
        assert self.process.exitcode in (0, -9)
